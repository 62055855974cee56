"""The standard deviation σ, and the standardised moments E(X − EX)ᵏ/σᵏ, such as skewness and kurtosis."""

import sympy as sp

from bayesmeasure.answers import approximate, is_finite, present, sign, total
from bayesmeasure.core import MeasureError, NotIntegrableError
from bayesmeasure.measures.operations import formula_cases, stand_ins
from bayesmeasure.measures.summaries.divergences import cases_in
from bayesmeasure.measures.summaries.moments import covariance, moment
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import INFINITE, Case
from bayesmeasure.symbolic import Numerical, exact, power

(_X,) = stand_ins(1)


def standard_deviation(form: Form) -> sp.Expr:
    """σ, for a probability measure on the line."""
    cases = cases_in(covariance(form, 0, 0), form.facts)
    roots = [Case(v if is_finite(v) is False else power(v, sp.S.Half), where) for v, where in cases]
    return total(roots, form.facts)


def standardised_moment(form: Form, k: int) -> sp.Expr:
    """E(X − EX)ᵏ/σᵏ. It is NaN for those values of the symbols at which it does not exist."""
    variance = covariance(form, 0, 0)
    if is_finite(variance) is False:
        raise NotIntegrableError("The variance is infinite, so there are no standardised moments.")
    if not variance.free_symbols and sign(variance) == 0:
        raise MeasureError("A point mass has variance 0, so it has no standardised moments.")
    cases = []
    for spread, where in cases_in(variance, form.facts):
        if spread in INFINITE or spread == 0:
            cases.append(Case(sp.nan, where))
            continue
        here = form.marked(where)
        for mean, more in cases_in(moment(here, sp.S.One), here.facts):
            cases += [
                Case(
                    value if value in INFINITE else value * power(spread, sp.Rational(-k, 2)),
                    where + more + rest,
                )
                for value, rest in _central(here.marked(more), mean, k)
            ]
    return total(cases, form.facts)


def _central(form: Form, mean: sp.Expr, k: int) -> list[Case]:
    """E(X − mean)ᵏ."""

    def about(centre: sp.Expr, order: int) -> sp.Expr:
        if isinstance(form, Listed):
            return form.rows.moment((order,), (centre,))
        return total(formula_cases(form, [_X], (_X - centre) ** order), form.facts)

    if not mean.has(Numerical):
        return cases_in(about(mean, k), form.facts)
    # A numerical mean cannot go under the integral. Moments about a number near it lose no digits.
    centre = sp.S.Zero if mean.free_symbols else exact(float(approximate(mean).centre))
    if is_finite(highest := about(centre, k)) is False:
        return [Case(present(highest))]
    offset = about(centre, 1)
    lower = sum(sp.binomial(k, j) * about(centre, j) * (-offset) ** (k - j) for j in range(k))
    return [
        Case(value if value in INFINITE else value + lower, w) for value, w in cases_in(highest, form.facts)
    ]
