"""A measure by its density and atoms, and a kernel as a family of such pictures."""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.line import Canvas
from bayesmeasure.display.pictures.plane import draw_on_plane
from bayesmeasure.display.pictures.profiles import Profile, draws, padded, require_numbers, spanning
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import Notation, text
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.symbolic import Singular

_MOST_CURVES = 5
#: Points at which to try a kernel, a list for each kind of domain: (0, 1), (0, ∞), ℝ and ℕ.
_TRIALS = (
    [-2, -1, 0, 1, 2],
    [sp.S.Half, 1, 2, 3, 5],
    [1, 2, 3, 5, 8],
    [sp.Rational(k, 10) for k in range(1, 10, 2)],
)


def require_drawable(form: Form) -> None:
    if form.dimension not in (1, 2):
        raise LimitError(
            f"A picture has one or two coordinates, not {form.dimension}. Take a marginal first."
        )
    require_numbers(form)


def has_cantor_part(form: Form) -> bool:
    return not isinstance(form, Listed) and any(p.point[0].has(Singular) for p in form.pieces)


def draw_distribution_functions(ax: Any, named: list[tuple[Measure, str, str | None]]) -> None:
    """The picture for a singular continuous part, which has neither a density nor atoms to show."""
    ends = [np.quantile(draws(mu), [0.001, 0.999]) for mu, _, _ in named]
    x = np.linspace(*padded(spanning([tuple(pair) for pair in ends]), 0.08), 500)
    for mu, colour, name in named:
        ax.plot(x, float(mu.mass) * mu.normalize().cdf(x), color=colour, label=name, linewidth=1.6)
    ax.set_ylabel("distribution function")


def draw_together(ax: Any, named: list[tuple[Measure, str, str | None]], title: str, x: str = "x") -> None:
    """Some measures on one space, each with its colour and its name for the legend."""
    forms = [mu._form for mu, _, _ in named]
    for form in forms:
        require_drawable(form)
    if forms[0].dimension == 2:
        boxes = [box for mu, colour, name in named if (box := draw_on_plane(ax, mu, colour, name or ""))]
        if boxes:
            ax.set(xlim=spanning([box[0] for box in boxes]), ylim=spanning([box[1] for box in boxes]))
        style.label(ax, title, "first coordinate", "second coordinate")
        style.legend(ax)
    elif any(map(has_cantor_part, forms)):
        draw_distribution_functions(ax, named)
        style.label(ax, title, x)
        if len(named) > 1:
            style.legend(ax)
    else:
        profiles = [Profile(mu) for mu, _, _ in named]
        canvas = Canvas(ax, profiles, spanning([profile.window for profile in profiles]))
        for profile, (_, colour, name) in zip(profiles, named, strict=True):
            canvas.measure(profile, colour, name, fill=len(named) == 1)
        canvas.finish(title, x)


def draw_measure(mu: Measure, ax: Any) -> None:
    draw_together(ax, [(mu, style.BLUE, None)], style.title_of(mu, ""))


def _defined_at(K: Kernel, trials: list[Any]) -> list[Any]:
    valid = []
    for t in trials:
        try:
            K(t)
        except (MeasureError, ZeroDivisionError):
            continue
        valid.append(t)
    return valid


def _some_points(K: Kernel) -> list[Any]:
    """A few points that are spread over the kernel's domain."""
    if (listed := K._points) is not None:
        return [
            listed[i] for i in np.unique(np.linspace(0, len(listed) - 1, _MOST_CURVES).round().astype(int))
        ]
    if len(K._function.shown) > 1:
        raise MeasureError("Say where to draw a kernel of several arguments, as in at=[(0, 1), (2, 1)].")
    trials = list(_TRIALS)
    if isinstance(K.domain, sp.Interval) and K.domain.measure.is_finite:
        trials = [[K.domain.start + K.domain.measure * t for t in _TRIALS[-1]]]
    if not (found := max((_defined_at(K, each) for each in trials), key=len)):
        raise MeasureError("No point of the kernel's domain was found. Say where to draw it, with at=[…].")
    return found


def draw_kernel(K: Kernel, at: Any, ax: Any) -> None:
    places = _some_points(K) if at is None else list(at) if points.is_sequence(at) else [at]
    if not 0 < len(places) <= len(style.SERIES):
        raise LimitError(f"A kernel is drawn at 1 to {len(style.SERIES)} points, not {len(places)}.")
    argument = (
        "" if K._points is not None else ", ".join(text(sp.Symbol(s)) for s in K._function.shown) + " = "
    )
    named: list[tuple[Measure, str, str | None]] = [
        (K(t), colour, style.literal(argument + Notation(False, True).point(points.coordinates(t)), 24))
        for t, colour in zip(places, style.SERIES, strict=False)
    ]
    name = getattr(K._function.function, "__name__", "")
    subject = name if name.isidentifier() and name != "f" else "A kernel"
    draw_together(ax, named, style.title_of(K, f"{subject} at {len(places)} of its points"))
