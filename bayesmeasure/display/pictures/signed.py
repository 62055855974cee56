"""A signed measure, with its positive part above the axis, its negative part below, and its Hahn sets."""

from typing import Any

import numpy as np

from bayesmeasure.core import MeasureError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.line import Canvas
from bayesmeasure.display.pictures.measures import draw_together, has_cantor_part, require_drawable
from bayesmeasure.display.pictures.profiles import Profile, spanning, top_of
from bayesmeasure.measures import SignedMeasure

_SIDES = ((1, style.BLUE, "positive"), (-1, style.ORANGE, "negative"))


def draw_signed(s: SignedMeasure, ax: Any) -> None:
    title = style.title_of(s, "A signed measure")
    for part in s.jordan():
        require_drawable(part._form)
    parts = [(mu, *side) for mu, side in zip(s.jordan(), _SIDES, strict=True) if mu._form.mass != 0]
    if not parts:
        raise MeasureError("This signed measure is 0, so there is nothing to draw.")
    if any(mu.dimension != 1 or has_cantor_part(mu._form) for mu, *_ in parts):
        draw_together(ax, [(mu, colour, f"{name} part") for mu, _, colour, name in parts], title)
        return
    profiles = [Profile(mu) for mu, *_ in parts]
    canvas = Canvas(ax, profiles, spanning([profile.window for profile in profiles]))
    reach = dict.fromkeys((ax, canvas.for_masses), 0.0)
    for profile, (_, side, colour, name) in zip(profiles, parts, strict=True):
        if profile.curves:
            x = profile.grid(canvas.window)
            height = profile.density(x)
            reach[ax] = max(reach[ax], top := top_of(x, height))
            y = side * np.minimum(height, 1e3 * top)
            ax.plot(x, np.where(height > 0, y, np.nan), color=colour, linewidth=1.8, label=f"{name} part")
            ax.fill_between(x, y, color=colour, alpha=0.25, linewidth=0)
            across = {"transform": ax.get_xaxis_transform(), "alpha": 0.08, "linewidth": 0}
            ax.fill_between(x, 0, 1, where=height > 0, color=colour, label=f"{name} Hahn set", **across)
        if profile.has_atoms:
            x, mass = canvas.atoms_of(profile)
            reach[canvas.for_masses] = max(reach[canvas.for_masses], mass[np.isfinite(mass)].max(initial=0))
            canvas.stems(x, side * mass, colour, f"atoms in the {name} Hahn set")
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    canvas.finish(title, "x")
    for axes, top in reach.items():  # both scales have their 0 in the middle
        axes.set_ylim(-1.08 * (top or 1), 1.08 * (top or 1))
