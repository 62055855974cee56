"""Means, variances and covariances of probability measures."""

import sympy as sp

from bayesmeasure.calculus.algebra import power
from bayesmeasure.calculus.constraints import Case
from bayesmeasure.calculus.nodes import Numerical
from bayesmeasure.calculus.numbers import exact
from bayesmeasure.calculus.probing import differ
from bayesmeasure.calculus.results import approximate, formula, is_finite, partition, total
from bayesmeasure.calculus.tidy import is_zero
from bayesmeasure.errors import MeasureError, NotIntegrableError
from bayesmeasure.measures.forms import Form, Listed, Power, Product
from bayesmeasure.measures.images import marginal
from bayesmeasure.measures.integration import formula_cases, stand_ins

_X, _Y = stand_ins(2)


def is_probability(form: Form) -> bool:
    """Whether the mass is 1: exactly, or to nine digits if floats or numerical work went into it."""
    mass = form.mass
    if mass.free_symbols:
        return is_zero(mass - 1, form.facts) or form.facts.is_zero(mass - 1)
    return mass is not sp.oo and not differ(mass, sp.S.One, form.inexact)


def require_probability(form: Form, question: str) -> None:
    if not is_probability(form):
        raise MeasureError(
            f"{question} is for probability measures, and this one has mass "
            f"{formula(form.mass, form.inexact)}. "
            "Call normalize() first."
        )


def moment(form: Form, k: sp.Expr) -> sp.Expr:
    """∫ xᵏ dμ on the line."""
    if isinstance(form, Listed) and k.is_Integer and k >= 0:
        return total([Case(form.rows.moment((int(k),)))], form.facts)
    if k == 1 and form.law is not None and (known := form.law.family.mean_of(**form.law.params)) is not None:
        return total([Case(known)], form.facts)
    raw = total(formula_cases(form, [_X], power(_X, k)), form.facts)
    # Far from 0, a numerical mean is found again as an offset, since its relative error would swamp
    # the spread.
    if k == 1 and abs(near := _roughly(raw)) > 1000:
        centre = exact(near)
        return centre + total(formula_cases(form, [_X], _X - centre), form.facts)
    return raw


def _roughly(mean: sp.Expr) -> float:
    """A number near a numerical mean, or 0 for any other.

    Moments are taken about it, so that their errors do not swamp a small variance.
    """
    numerical = mean.has(Numerical) and not mean.free_symbols and is_finite(mean)
    return float(approximate(mean).centre) if numerical else 0.0


def covariance(form: Form, i: int, j: int) -> sp.Expr:
    """Cov(Xᵢ, Xⱼ). A variance is ∞ when the second moment is, provided that the mean exists."""
    form = marginal(form, sorted({i, j}))
    symbols = (_X,) if i == j else (_X, _Y)
    lines = [form] if i == j else [marginal(form, [0]), marginal(form, [1])]
    means = [moment(line, sp.S.One) for line in lines]
    for mean in means:
        if mean.has(Numerical) and not mean.free_symbols:
            approximate(mean)  # raises if it is ∞ − ∞
        if mean is sp.nan:
            raise NotIntegrableError("The mean is ∞ − ∞, so there is no variance or covariance.")
        if is_finite(mean) is False:
            if i != j:
                raise NotIntegrableError("A mean is infinite, so there is no covariance.")
            return sp.oo
    if i != j and isinstance(form, Product | Power):
        return sp.S.Zero
    if isinstance(form, Listed):
        return total([Case(form.rows.moment((2,) if i == j else (1, 1), tuple(means)))], form.facts)
    centres = [exact(_roughly(mean)) for mean in means]
    offsets = [s - c for s, c in zip(symbols, centres, strict=True)]
    cases = []
    for second, where in partition(formula_cases(form, symbols, offsets[0] * offsets[-1]), form.facts):
        if second in (sp.oo, -sp.oo, sp.nan):
            means_here = partition(formula_cases(lines[0].marked(where), [_X], _X), form.facts.given(*where))
            cases += [Case(mean if mean is sp.nan else second, where + more) for mean, more in means_here]
            continue
        firsts = [
            total(formula_cases(line.marked(where), [_X], _X - c), form.facts.given(*where))
            if c != 0 or where
            else mean
            for line, c, mean in zip(lines, centres, means, strict=True)
        ]
        cases.append(Case(second - firsts[0] * firsts[-1], where))
    return total(cases, form.facts)
