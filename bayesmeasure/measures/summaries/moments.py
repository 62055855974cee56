"""Means, variances and covariances of probability measures."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import approximate, differ, formula, is_finite, present, total
from bayesmeasure.core import MeasureError, NotIntegrableError, printable
from bayesmeasure.measures.operations import formula_cases, in_range, marginal, stand_ins
from bayesmeasure.measures.operations.combining import terms_of
from bayesmeasure.measures.terms import Form, Listed, Power, Product
from bayesmeasure.regions import INFINITE, Case, Facts
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Numerical, exact, fold, power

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
            f"{printable(formula(form.mass, form.inexact))}. "
            "Call normalize() first."
        )


def moment(form: Form, k: sp.Expr) -> sp.Expr:
    """∫ xᵏ dμ on the line."""
    if isinstance(form, Listed) and k.is_Integer and k >= 0:
        return total([Case(form.rows.moment((int(k),)))], form.facts)
    if k == 1:
        means = [(c, part.law and part.law.family.mean_of(**part.law.params)) for c, part in terms_of(form)]
        if all(mean is not None for _, mean in means):
            return total([Case(fold(sp.Add(*(c * mean for c, mean in means))))], form.facts)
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
    if not (mean.has(Numerical) and not mean.free_symbols and is_finite(mean)):
        return 0.0
    centre, radius = map(float, approximate(mean))
    if not math.isfinite(centre):
        return 0.0
    # A function that saturates, as tanh does at 1, keeps its digits only about the limit itself.
    simple = float(Fraction(centre).limit_denominator(1000))
    return simple if abs(simple - centre) <= radius + math.ulp(centre) else centre


def covariance(form: Form, i: int, j: int) -> sp.Expr:
    """Cov(Xᵢ, Xⱼ) for two coordinates."""
    form = marginal(form, sorted({i, j}))
    symbols = (_X,) if i == j else (_X, _Y)
    lines = {_X: form} if i == j else {x: marginal(form, [k]) for k, x in enumerate(symbols)}
    if isinstance(form, Listed):
        means = tuple(moment(lines[x], sp.S.One) for x in (_X, symbols[-1]))
        if not sp.Tuple(*means).has(*INFINITE):
            centred = form.rows.moment((2,) if i == j else (1, 1), means[: len(symbols)])
            return total([Case(centred)], form.facts)

    @cache
    def mean(expr: sp.Expr) -> sp.Expr:
        if expr in lines:
            return moment(lines[expr], sp.S.One)
        return total(formula_cases(form, symbols, expr), form.facts)

    if i != j and isinstance(form, Product | Power):
        return from_means(mean(_X) * mean(_Y), mean(_X), mean(_Y), form.facts, variance=False)
    return covariance_under(mean, _X, symbols[-1], form.facts)


def covariance_under(mean: Callable[[sp.Expr], sp.Expr], a: sp.Expr, b: sp.Expr, facts: Facts) -> sp.Expr:
    """Cov(a, b) = E[ab] − E[a] E[b], where `mean` is E."""
    first = _settled(mean(a))
    second = first if a == b else _settled(mean(b))
    if first in INFINITE or second in INFINITE:
        return from_means(sp.oo, first, second, facts, variance=a == b)
    if (centres := (exact(_roughly(first)), exact(_roughly(second)))) != (0, 0):
        a, b = a - centres[0], b - centres[1]
        first, second = mean(a), mean(b)
    found = from_means(mean(a * b), first, second, facts, variance=a == b)
    return in_range(found, "A variance") if a == b else found


def _settled(mean: sp.Expr) -> sp.Expr:
    """A mean, as ±∞ if it is a numerical integral that diverges."""
    diverges = mean.has(Numerical) and not mean.free_symbols and not is_finite(mean)
    return present(mean) if diverges else mean


def from_means(product: sp.Expr, a: sp.Expr, b: sp.Expr, facts: Facts, *, variance: bool) -> sp.Expr:
    """E[XY] − E[X] E[Y] from the three means, case by case where one of them may be infinite.

    A mean of ±∞ makes a variance ∞ and leaves a covariance undefined. One of ∞ − ∞ leaves both undefined.
    """
    if sp.nan in (a, b):
        raise NotIntegrableError("The mean is ∞ − ∞, so there is no variance or covariance.")
    if not variance and (a in INFINITE or b in INFINITE):
        raise NotIntegrableError("A mean is infinite, so there is no covariance.")
    cases = []
    for first, here in _cases(a, facts):
        for second, there in _cases(b, facts.given(*here)):
            where = here + there
            if first in INFINITE or second in INFINITE:
                cases.append(Case(sp.oo if variance and first is not sp.nan else sp.nan, where))
                continue
            cases += [
                Case(both if both in INFINITE else fold(both - first * second), where + more)
                for both, more in _cases(_settled(product), facts.given(*where))
            ]
    return total(cases, facts)


def _cases(mean: sp.Expr, facts: Facts) -> list[Case]:
    if not (mean.has(*INFINITE) and mean.has(sp.Piecewise)):
        return [Case(mean)]
    return list(branches(mean, mean.free_symbols, facts))
