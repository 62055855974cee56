"""Posterior ∝ likelihood × prior as a picture in θ, and the evidence m(x) as a picture in x."""

from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_finite
from bayesmeasure.bayes import Model
from bayesmeasure.bayes.evidence import evidence
from bayesmeasure.core import LimitError, NotDominatedError, UndecidedError, allowance
from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.line import Canvas
from bayesmeasure.display.pictures.measures import draw_together, has_cantor_part, require_drawable
from bayesmeasure.display.pictures.plane import contours, draw_on_plane, has_density
from bayesmeasure.display.pictures.profiles import Profile, Window, spanning, top_of, where_defined
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import Pointwise
from bayesmeasure.measures.notation import Notation, text
from bayesmeasure.measures.terms import Listed

#: The prior is shown whole only if the posterior keeps at least this share of the width.
_NARROWEST = 1 / 12
#: Steps for each of C₀ and C∞, since the picture can do without.
_FOR_NULL_SET = 2.5e6


def _named(role: str, mu: Measure) -> str:
    return f"{role}: {style.literal(repr(mu))}" if mu.family and len(repr(mu)) <= 28 else role


def draw_update(model: Model, x: Any, ax: Any) -> None:
    prior, posterior, data = model.prior, model.posterior(x), model._observed(x)
    require_drawable(posterior._form)
    size = len(data.entries)
    shown = f"x = {Notation(False, data.inexact).point(data.coordinates)}" if size <= 6 else f"{size:,} data"
    title = f"Given {shown}"
    names = [text(sp.Symbol(name)) for name in model.kernel._function.shown if model.kernel._points is None]
    if prior.dimension == 2:
        box = draw_on_plane(ax, posterior, style.BLUE, "posterior")
        if box is not None and is_finite(prior._form.mass) and has_density(prior._form):
            contours(ax, prior, box, style.GREY, "prior", fill=False)
        style.label(ax, title, *(names if len(names) == 2 else ("θ₁", "θ₂")))
        style.legend(ax)
    elif has_cantor_part(prior._form):
        draw_together(ax, [(prior, style.GREY, "prior"), (posterior, style.BLUE, "posterior")], title, "θ")
    else:
        proper = is_finite(prior._form.mass)
        before, after = Profile(prior if proper else _beneath(prior, posterior)), Profile(posterior)
        canvas = Canvas(ax, [before, after], _window(before, after))
        canvas.measure(before, style.GREY, _named("prior" if proper else "prior (improper)", prior))
        canvas.measure(after, style.BLUE, _named("posterior", posterior), fill=True)
        _likelihood(model, x, canvas)
        canvas.finish(title, names[0] if len(names) == 1 else "θ")


def _beneath(prior: Measure, posterior: Measure) -> Measure:
    """An improper prior has no scale of its own, so it gets one at which it does not squash the posterior."""
    middle = posterior.median()
    if not 0 < (ratio := float(posterior.density(middle) / prior.density(middle))) < np.inf:
        return prior
    return ratio / 4 * prior


def _window(prior: Profile, posterior: Profile) -> Window:
    low, high = posterior.window
    wide = spanning([prior.window, posterior.window])
    if is_finite(prior.measure._form.mass) and (
        not posterior.curves or high - low >= _NARROWEST * (wide[1] - wide[0])
    ):
        return wide
    return max(wide[0], low - (high - low) / 3), min(wide[1], high + (high - low) / 3)


def _likelihood(model: Model, x: Any, canvas: Canvas) -> None:
    """The likelihood has no scale of its own, so it is drawn a little lower than the picture."""
    try:
        ratio = model.derivative(x)  # f/m, which does not underflow as f may
    except NotDominatedError:
        return
    prior, posterior = canvas.profiles
    name = "likelihood (rescaled)"
    if prior.curves:
        theta = np.union1d(prior.grid(canvas.window), posterior.grid(canvas.window))
        theta = theta[np.any([(p.support[0] < theta) & (theta < p.support[1]) for p in prior.curves], axis=0)]
        height = where_defined(ratio, theta)
        height *= 0.8 * canvas.top(canvas.ax) / top_of(theta, height)
        canvas.ax.plot(theta, height, "--", color=style.ORANGE, linewidth=1.4, label=name)
    else:
        theta, _ = canvas.atoms_of(prior)
        height = prior.at_atoms(ratio, canvas.window)
        height *= 0.8 * canvas.top(canvas.ax) / np.nanmax(height)
        canvas.ax.plot(
            theta, height, "x", color=style.ORANGE, markersize=7 if len(theta) < 30 else 3, label=name
        )


def draw_evidence(model: Model, ax: Any) -> None:
    if model._likelihood.dimension != 1:
        raise LimitError("m(x) is drawn for one observation. For the update, give the data: plot(model, x).")
    model.dominating  # noqa: B018  an undominated model has no m
    profile = Profile(model.marginal)
    low, high = profile.window
    canvas = Canvas(ax, [profile], (low - (high - low) / 5, high + (high - low) / 5))
    m = Pointwise(
        partial(evidence, model._likelihood), 1, True, by_formula=not isinstance(model.marginal._form, Listed)
    )
    places, _ = canvas.atoms_of(profile)
    if profile.curves:
        x = np.setdiff1d(profile.grid(canvas.window), places)
        canvas.curve(x, m(x), style.BLUE, "m(x)", fill=True)
    if profile.has_atoms:
        canvas.stems(places, profile.at_atoms(m, canvas.window), style.BLUE, "m(x)")
    for attribute, name, colour in (("C0", "C₀", style.GREY), ("Cinf", "C∞", style.ORANGE)):
        try:
            with allowance(_FOR_NULL_SET):
                members = getattr(model, attribute)
            _mark(canvas, members, name, colour)
        except UndecidedError:
            ax.plot([], [], " ", label=f"{name} could not be worked out")
    ax.set_ylabel("m(x)")
    canvas.finish("The evidence m(x) = ∫ f(x|θ) dμ(θ)", "x")


def _mark(canvas: Canvas, members: Any, name: str, colour: str) -> None:
    """Shade the intervals of a set and draw lines at its points. Other parts are only in the legend."""
    ax, shown = canvas.ax, style.literal(f"{name} = {Notation(False).set(members)}", 40)
    ax.plot([], [], " ", label=shown)
    for part in members.args if isinstance(members, sp.Union) else [members]:
        if isinstance(part, sp.Interval):
            low, high = np.clip([float(part.start), float(part.end)], *canvas.window)
            ax.axvspan(low, high, color=colour, alpha=0.2, linewidth=0, label=shown)
        elif isinstance(part, sp.FiniteSet):
            for point in part:
                ax.axvline(float(point), color=colour, linestyle=":", linewidth=2.5, zorder=3, label=shown)
