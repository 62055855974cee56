"""The Radon–Nikodym derivative dμ/dν, with μ(A) = ∫_A dμ/dν dν, and the divergences made from it.

It is the ratio of the two densities against any base measure that they share.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.answers.results import is_finite, present, total
from bayesmeasure.core.errors import NotDominatedError, NotIntegrableError, UndecidedError
from bayesmeasure.core.text import printable
from bayesmeasure.integration.iterated import integrate
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.densities.pointwise import Pointwise, logarithm
from bayesmeasure.measures.densities.reference import Reference
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.measures.terms.forms import Form, Listed, Power, Product
from bayesmeasure.measures.terms.observations import Observation, of_coordinates
from bayesmeasure.measures.terms.recognition import canonical_pieces
from bayesmeasure.regions.branches import branches
from bayesmeasure.regions.constraints import Case, Constraint, nonnegative, positive
from bayesmeasure.regions.facts import Facts, facts_of, narrowed
from bayesmeasure.regions.pieces import Piece, defined, interior, smoothed
from bayesmeasure.regions.shape import linear
from bayesmeasure.symbolic.algebra import fold
from bayesmeasure.symbolic.nodes import Counted
from bayesmeasure.tables import divergences

_MOST_ENDS = 6


def is_sigma_finite(form: Form) -> bool:
    """False if the measure counts the points of an interval, or gives a set of positive measure
    infinite density.
    """
    if form.normalised or isinstance(form, Listed):
        return True
    if isinstance(form, Product | Power):
        return all(map(is_sigma_finite, form.factors if isinstance(form, Product) else [form.factor]))
    pieces = [part for piece in form.pieces for part in smoothed(piece, form.facts, weight=False)]
    return not any(
        piece.weight is sp.oo or any(isinstance(v, Counted) for v in piece.variables) for piece in pieces
    )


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


def radon_nikodym(mu: Measure, nu: Measure) -> Pointwise:
    """The derivative dμ/dν, as a function of numbers, symbols and arrays. It is 0 off the support of ν.

    Raises
    ------
    NotDominatedError
        Unless μ ≪ ν and ν is σ-finite.

    Examples
    --------
    >>> bm.radon_nikodym(bm.Normal(1, 1), bm.Normal(0, 1))
    x ↦ exp(x - 1/2)
    """
    a, b = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    if not is_sigma_finite(b) and any(set(sheet.kinds) != {"pinned"} for sheet in a.sheets):
        raise NotDominatedError(
            "ν is not σ-finite, and μ has no density against it: every point is null for μ.",
            sp.S.UniversalSet,
        )
    if not (verdict := comparison.absolutely_continuous(a, b)):
        raise NotDominatedError(
            f"There is no derivative: {printable(verdict.witness)} is null for ν and not for μ.",
            verdict.witness,
        )
    reference = Reference([(Piece(), a), (Piece(), b)], facts_of(a.conditions + b.conditions))
    return Pointwise(
        partial(_ratio, a, b, reference),
        a.dimension,
        a.inexact or b.inexact,
        by_formula=not isinstance(a, Listed),
        table=divergences.derivative(*both) if (both := comparison.tables(a, b)) else None,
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


def _with_densities(form: Form, mu: Form, nu: Form, facts: Facts) -> Iterator[tuple[Piece, sp.Expr, sp.Expr]]:
    """The pieces of `form`, on each of which the densities of μ and ν are smooth formulas."""
    for piece in form.pieces if isinstance(form, Listed) else canonical_pieces(form):
        reference = Reference([(Piece(), mu), (Piece(), nu)], facts.given(*piece.where))
        x = of_coordinates(piece.point)
        for part in smoothed(
            piece._replace(point=(density(mu, x, reference), density(nu, x, reference))), facts, weight=False
        ):
            yield part, *part.point  # type: ignore[misc]


def _end_of_range(facts: Facts) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]] | None:
    """A closed bound on a parameter: the gap to it, and the parameter's value there."""
    bounds = [c.expr for c in facts.constraints if c.relation == ">=" and c.expr.free_symbols]
    for gap in bounds if len(bounds) <= _MOST_ENDS else ():
        for p in sp.ordered(gap.free_symbols) if 0 in facts.signs(gap) else ():
            if (line := linear(gap, p)) and 0 not in facts.signs(line[0]):
                return gap, {p: fold(-line[1] / line[0])}
    return None


def _with_end(inside: sp.Expr, at_end: sp.Expr, end: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """A formula with branches in front for one value of a parameter. The general case stays last."""
    ((p, value),) = end.items()
    special, general = (
        side.args if isinstance(side, sp.Piecewise) else [(side, sp.true)] for side in (at_end, inside)
    )
    return sp.Piecewise(*((v, sp.Eq(p, value) & test) for v, test in special), *general)


def _kl(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    if both := comparison.tables(mu, nu):
        return total([Case(divergences.kl_divergence(*both))], facts)
    if (pairs := comparison.aligned(mu, nu, above=1)) is not None and mu.normalised and nu.normalised:
        copies = mu.count if isinstance(mu, Power) and len(pairs) == 1 else 1
        parts = [_kl(a, b, facts) for a, b in pairs]
        if any(part.has(sp.Piecewise) for part in parts) and sp.oo not in parts:
            return copies * sp.Add(*parts)
        return total([Case(copies * part) for part in parts], facts)
    if (found := _end_of_range(facts)) is not None:
        # At p = 1 a mass is 0, which changes the support. So that value is a problem of its own.
        gap, values = found
        inside = _kl(
            mu, nu, facts_of(positive(gap) if c == nonnegative(gap) else c for c in facts.constraints)
        )
        rest = narrowed(defined(facts.constraints, values), facts_of())
        if rest is None:
            return inside
        return _with_end(inside, _kl(mu.at(values), nu.at(values), facts_of(rest)), values)
    cases = []
    for piece, f, g in _with_densities(mu, mu, nu, facts):
        known = facts.given(*interior(piece.where))
        if g == 0:
            cases += integrate(piece, sp.oo, facts)
        elif f != 0:
            cases += integrate(piece, logarithm(f, known) - logarithm(g, known), facts)
    return total(cases, facts)


def kl_divergence(mu: Measure, nu: Measure) -> Any:
    """∫ log(dμ/dν) dμ, which is ∞ unless μ ≪ ν.

    Examples
    --------
    >>> bm.kl_divergence(bm.Normal(1, 1), bm.Normal(0, 1))
    1/2
    """
    a, b = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    return present(_kl(a, b, comparison.same_space(a, b)), a.inexact or b.inexact)


def _mass_where(piece: Piece, constraint: Constraint, facts: Facts) -> list[Case]:
    """The mass where a constraint holds. Quadrature cannot show a set empty, but it can weigh the rest."""
    try:
        cases = integrate(piece.within(constraint), sp.S.One, facts)
        for case in cases:
            is_finite(case.value)
    except UndecidedError:
        rest = integrate(piece.within(constraint.negated()), sp.S.NegativeOne, facts)
        return integrate(piece, sp.S.One, facts) + rest
    return cases


def total_variation(mu: Measure, nu: Measure) -> Any:
    """The supremum over sets A of \\|μ(A) − ν(A)\\|, for finite measures.

    Examples
    --------
    >>> bm.total_variation(bm.Uniform(0, 1), bm.Uniform(0, 4))
    3/4
    """
    a, b = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    facts = comparison.same_space(a, b)
    if sp.oo in (a.mass, b.mass):
        raise NotIntegrableError("Total variation is for finite measures.")
    if both := comparison.tables(a, b):
        return present(total([Case(divergences.total_variation(*both))], facts), a.inexact or b.inexact)
    # The supremum is at A = {f > g} or its complement, where f and g are the two densities.
    cases = [
        Case(side * value, where)
        for side, form in ((1, a), (-1, b))
        for piece, f, g in _with_densities(form, a, b, facts)
        for value, where in _mass_where(piece, positive(f - g), facts)
    ]
    shortfall = b.mass - a.mass
    return present(total([*cases, Case(shortfall, (positive(shortfall),))], facts), a.inexact or b.inexact)
