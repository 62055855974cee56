"""If K|y|ᵖ ≤ C(1 + |x|ᵖ), then each moment up to the p-th that is finite at the start stays finite."""

import sympy as sp

from bayesmeasure.answers import is_finite, total
from bayesmeasure.measures.kernels.markov.steps import Step
from bayesmeasure.measures.operations import formula_cases
from bayesmeasure.measures.terms import Form
from bayesmeasure.processes.paths import moments
from bayesmeasure.processes.paths.formulas import Wait, nodes_of
from bayesmeasure.regions import INFINITE
from bayesmeasure.symbolic import Entry, Numerical, Ranked, Total, new_index

_BOUNDED = (sp.sin, sp.cos, sp.atan, sp.tanh, sp.sign, sp.erf)


def degree(expr: sp.Basic) -> sp.Expr | None:
    """A k with |expr| ≤ C(1 + the largest entry)ᵏ, or None."""
    if not nodes_of(expr) or isinstance(expr, (Wait, *_BOUNDED)):
        return sp.S.Zero
    if isinstance(expr, Entry):
        return sp.S.One
    if isinstance(expr, Total | Ranked):
        return degree(expr.at(new_index()))
    if expr.is_Pow:
        inner = degree(expr.base)
        return inner * expr.exp if inner is not None and expr.exp.is_Rational and expr.exp > 0 else None
    if not isinstance(expr, sp.Add | sp.Mul | sp.Max | sp.Min | sp.Abs | sp.floor | sp.Piecewise):
        return None
    degrees = [degree(arg.expr if expr.is_Piecewise else arg) for arg in expr.args]
    return None if None in degrees else sum(degrees) if expr.is_Mul else max(degrees)  # type: ignore[arg-type, type-var]


def is_shown_finite(mean: sp.Expr) -> bool:
    return not mean.has(sp.nan, *INFINITE) and bool(is_finite(mean))


def has_few_points(law: Form) -> bool:
    """Whether a law is on finitely many points, which may be symbolic."""
    return law.size is not None or not any(piece.variables for piece in law.pieces)


def _has_mean(law: Form, f: sp.Expr, state: tuple[sp.Symbol, ...]) -> bool:
    if has_few_points(law):
        return True
    x = tuple(sp.Dummy(real=True) for _ in state)
    f = f.xreplace(dict(zip(state, x, strict=True)))
    return is_shown_finite(total(formula_cases(law, x, f), law.facts))


def _keeps_growth(step: Step, power: sp.Expr) -> bool:
    """Whether K takes this power of the state to a function that grows no faster."""
    entries = {y: Entry(sp.Dummy(), 0) for y in step.state}
    for image in (step.mean(y**power) for y in step.state):
        if image.has(Numerical, sp.nan, *INFINITE):
            return False
        degrees = (degree(f.xreplace(entries)) for f in moments.combination(image, step.state))
        if any(k is None or k > power for k in degrees):
            return False
    return True


def has_moments(step: Step | None, start: Form, order: sp.Expr) -> bool:
    """Whether E|Xₙ|^order is shown to be finite at every n."""
    if step is None or not _has_mean(
        start, size := sp.Add(*(abs(y) ** order for y in step.state)), step.state
    ):
        return False
    if step.increment is not None:
        return _has_mean(step.increment, size, step.state)
    is_positive = all(map(step.known.is_nonnegative, step.state))
    power = sp.ceiling(order) if is_positive else 2 * sp.ceiling(order / 2)
    if _keeps_growth(step, power):  # and so each lower power, by Jensen's inequality
        return True
    images = moments.span(step, [y**power for y in step.state])
    if images is None or not all(f.is_polynomial(*step.state) for f in images):
        return False
    # The mean of a signed function shows nothing, unless powers that are nonnegative bound it.
    bounds = [f for f in images if step.known.is_nonnegative(f)]
    return all(
        (f in bounds or f**2 in bounds or sp.total_degree(f, *step.state) <= power)
        and _has_mean(start, f, step.state)
        for f in images
    )
