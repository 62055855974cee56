"""A measure on the line with a set marked on it, such as a highest-density set."""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import LimitError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.line import Canvas
from bayesmeasure.display.pictures.measures import has_cantor_part, require_drawable
from bayesmeasure.display.pictures.profiles import Profile, spanning
from bayesmeasure.measures import Measure


def draw_with_set(mu: Measure, members: Any, ax: Any) -> None:
    require_drawable(mu._form)
    if mu.dimension != 1 or has_cantor_part(mu._form):
        raise LimitError("A set is marked on a measure on the line that has a density or atoms.")
    part, profile, name = mu.restrict(members), Profile(mu), f"the set, of mass {float(mu(members)):.3g}"
    pieces = sp.Union.make_args(members) if isinstance(members, sp.Set) else ()
    ends = [float(end) for p in pieces if isinstance(p, sp.Interval) for end in p.boundary]
    canvas = Canvas(ax, [profile], spanning([profile.window, *([(min(ends), max(ends))] if ends else [])]))
    if profile.curves:
        x = np.union1d(
            profile.grid(canvas.window), [*ends, *np.nextafter(ends, np.inf), *np.nextafter(ends, -np.inf)]
        )
        canvas.curve(x, y := profile.density(x), style.BLUE, None)
        inside = np.asarray(part.density(x), dtype=float) > 0
        ax.fill_between(
            x,
            np.minimum(y, 2 * canvas.top(ax)),
            where=inside,
            color=style.BLUE,
            alpha=0.3,
            linewidth=0,
            label=name,
        )
    if profile.has_atoms:
        x, mass = canvas.atoms_of(profile)
        places = x.tolist() if profile.labels is None else profile.labels
        inside = np.array([part({place}) != 0 for place in places], dtype=bool)
        for chosen, colour, label in (
            (~inside, style.GREY, None),
            (inside, style.BLUE, None if profile.curves else name),
        ):
            if chosen.any():
                canvas.stems(x[chosen], mass[chosen], colour, label)
    canvas.finish(style.title_of(mu, ""), "x")
