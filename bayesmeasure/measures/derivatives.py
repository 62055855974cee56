"""The Radon–Nikodym derivative dμ/dν, with μ(A) = ∫_A dμ/dν dν, and the divergences made from it.

It is the ratio of the two densities against any base measure that they share.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.answers import present, total
from bayesmeasure.core import MeasureError, NotIntegrableError
from bayesmeasure.domains import Function, Result, Scalar
from bayesmeasure.measures.densities import (
    Pointwise,
    Reference,
    comparison,
    is_sigma_finite,
    require_derivative,
)
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.measures.signed import SignedMeasure
from bayesmeasure.measures.summaries import divergences, generators, largest_log_ratio, require_probability
from bayesmeasure.measures.terms import Form, Listed, Observation
from bayesmeasure.regions import Case, Facts, Piece, facts_of, narrowed, positive
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import exact, has_float
from bayesmeasure.tables import derivative

__all__ = [
    "f_divergence", "hellinger", "is_sigma_finite", "kl_divergence", "lebesgue_decomposition", "quotient",
    "radon_nikodym", "renyi_divergence", "total_variation",
]  # fmt: skip


def quotient(a: sp.Expr, b: sp.Expr, facts: Facts) -> sp.Expr:
    """a/b case by case, with 0 where b is 0: that set is null for the measure whose density b is."""
    symbols, cases = (a * b).free_symbols | a.free_symbols | b.free_symbols, []
    for below, where in _cases(b, symbols, facts):
        for above, more in _cases(a, symbols, facts.given(*where)):
            value = (
                sp.S.Zero
                if below == 0 or above == 0 or below is sp.oo
                else above
                if above is sp.oo
                else above / below
            )
            cases.append(Case(value, where + more))
    return total(cases, facts)


def _cases(expr: sp.Expr, symbols: set[sp.Symbol], facts: Facts) -> list[Case]:
    return list(branches(expr, symbols, facts)) if isinstance(expr, sp.Piecewise) else [Case(expr)]


def _ratio(mu: Form, nu: Form, reference: Reference, x: Observation) -> sp.Expr:
    return quotient(density(mu, x, reference), density(nu, x, reference), reference.facts)


def _signed_ratio(plus: Form, minus: Form, nu: Form, reference: Reference, x: Observation) -> sp.Expr:
    sides = ((1, plus), (-1, minus))
    ratios = [(side, _ratio(form, nu, reference, x)) for side, form in sides]
    facts = reference.facts
    return total(
        [Case(c * v, w) for c, ratio in ratios for v, w in divergences.cases_in(ratio, facts)], facts
    )


def _weighted_ratio(f: Function, mu: Form, nu: Form, reference: Reference, x: Observation) -> sp.Expr:
    """f·dμ/dν, where f need not be defined off the support of μ."""
    cases = divergences.cases_in(_ratio(mu, nu, reference, x), reference.facts)
    return total([Case(v * f.number_at(x.coordinates), w) for v, w in cases if v != 0], reference.facts)


def _of_signed(s: SignedMeasure, nu: Form) -> Pointwise:
    """The derivatives of any two measures whose difference is s differ by ds/dν, if it exists."""
    if s._weighted is not None and comparison.absolutely_continuous(s._weighted[1], nu).status == "proved":
        f, mu = s._weighted
        require_derivative(mu, nu)
        reference = Reference([(Piece(), mu), (Piece(), nu)], s._facts.given(*nu.conditions))
        value = partial(_weighted_ratio, f, mu, nu, reference)
        return Pointwise(value, nu.dimension, s._inexact or nu.inexact, by_formula=not isinstance(mu, Listed))
    pair = s._pair
    if not all(comparison.absolutely_continuous(form, nu).status == "proved" for form in pair):
        pair = s._jordan
    for form in pair:
        require_derivative(form, nu)
    forms = [*pair, nu]
    reference = Reference([(Piece(), form) for form in forms], s._facts.given(*nu.conditions))
    return Pointwise(
        partial(_signed_ratio, *pair, nu, reference),
        nu.dimension,
        any(form.inexact for form in forms),
        by_formula=not any(isinstance(form, Listed) for form in pair),
    )


def radon_nikodym(mu: Measure | SignedMeasure, nu: Measure) -> Pointwise:
    """The derivative dμ/dν, as a function of numbers, symbols and arrays. It is 0 off the support of ν.

    μ may be a signed measure.

    Raises
    ------
    NotDominatedError
        Unless μ ≪ ν and ν is σ-finite.

    Examples
    --------
    >>> bm.radon_nikodym(bm.Normal(1, 1), bm.Normal(0, 1))
    x ↦ exp(x - 1/2)
    """
    if isinstance(mu, SignedMeasure):
        return _of_signed(mu, form_of_argument(nu, "nu"))
    a, b = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    require_derivative(a, b)
    reference = Reference([(Piece(), a), (Piece(), b)], facts_of(a.conditions + b.conditions))
    return Pointwise(
        partial(_ratio, a, b, reference),
        a.dimension,
        a.inexact or b.inexact,
        by_formula=not isinstance(a, Listed),
        table=derivative(*both) if (both := comparison.tables(a, b)) else None,
    )


def lebesgue_decomposition(mu: Measure, nu: Measure) -> tuple[Measure, Measure]:
    """The parts ``(continuous, singular)`` of μ, with continuous ≪ ν and singular ⊥ ν.

    Examples
    --------
    >>> bm.lebesgue_decomposition(bm.Dirac(0) + bm.Normal(0, 1), bm.Lebesgue())
    (Normal(0, sd=1), Dirac(0))
    """
    continuous, singular = comparison.decomposition(form_of_argument(mu, "mu"), form_of_argument(nu, "nu"))
    return Measure._of(continuous), Measure._of(singular)


def _pair(mu: Measure, nu: Measure, of_laws: str = "") -> tuple[Form, Form, Facts]:
    """The two forms and what is known of their symbols. `of_laws` names a quantity that needs mass 1."""
    a, b = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    facts = comparison.same_space(a, b)
    for form in (a, b) if of_laws else ():
        require_probability(form, of_laws)
    return a, b, facts


def f_divergence(f: Callable[..., Any], mu: Measure, nu: Measure) -> Result:
    """∫ f(dμ/dν) dν, plus the mass of the part of μ that is singular to ν times the limit of f(t)/t at ∞.

    Parameters
    ----------
    f : callable
        A convex function on (0, ∞). Its value at 0 is taken as a limit, and 0·∞ is 0.
    mu, nu : Measure

    Examples
    --------
    >>> bm.f_divergence(lambda t: (t - 1) ** 2, bm.Normal(1, 1), bm.Normal(0, 1))
    -1 + E
    """
    function, (a, b, _) = Function(f, "f"), _pair(mu, nu)
    return present(generators.divergence(function, a, b), a.inexact or b.inexact or function.inexact)


def kl_divergence(mu: Measure, nu: Measure) -> Result:
    """∫ log(dμ/dν) dμ, which is ∞ unless μ ≪ ν.

    Examples
    --------
    >>> bm.kl_divergence(bm.Normal(1, 1), bm.Normal(0, 1))
    1/2
    """
    a, b, facts = _pair(mu, nu)
    return present(divergences.kl(a, b, facts), a.inexact or b.inexact)


def total_variation(mu: Measure, nu: Measure) -> Result:
    """The supremum over sets A of \\|μ(A) − ν(A)\\|, for finite measures.

    Examples
    --------
    >>> bm.total_variation(bm.Uniform(0, 1), bm.Uniform(0, 4))
    3/4
    """
    a, b, facts = _pair(mu, nu)
    if sp.oo in (a.mass, b.mass):
        raise NotIntegrableError("Total variation is for finite measures.")
    return present(divergences.total_variation(a, b, facts), a.inexact or b.inexact)


def hellinger(mu: Measure, nu: Measure) -> Result:
    """The distance √(1 − ∫√(pq)) between probability measures with densities p and q. It is at most 1.

    Examples
    --------
    >>> bm.hellinger(bm.Uniform(0, 1), bm.Uniform(0, 4))
    sqrt(2)/2
    """
    a, b, facts = _pair(mu, nu, "The Hellinger distance")
    return present(divergences.hellinger(a, b, facts), a.inexact or b.inexact)


def renyi_divergence(mu: Measure, nu: Measure, order: Scalar) -> Result:
    """log(∫ pᵅ q^(1−α))/(α − 1), for probability measures with densities p and q.

    Parameters
    ----------
    mu, nu : Measure
    order : number or symbol
        α > 0. Order 1 is `kl_divergence`, and ``sp.oo`` gives the largest log(p/q). From order 1 on, the
        divergence is ∞ unless μ ≪ ν.

    Examples
    --------
    >>> bm.renyi_divergence(bm.Normal(1, 1), bm.Normal(0, 1), 3)
    3/2
    """
    (a, b, facts), alpha = _pair(mu, nu, "The Rényi divergence"), exact(order, "order")
    inexact = a.inexact or b.inexact or has_float(order)
    if alpha is sp.oo:
        found = largest_log_ratio(a, b, facts)
        return found if isinstance(found, float) else present(found, inexact)
    if alpha is -sp.oo or (taken := narrowed([positive(alpha)], facts)) is None:
        raise MeasureError(f"order must be positive, not {order}.")
    return present(divergences.renyi(a, b, alpha, facts.given(*taken)), inexact)
