"""Two measures laid over each other: μ = p·λ and ν = q·λ, for a base measure λ that both share.

The support of μ is cut into disjoint regions, on each of which p and q are smooth formulas.
Divergences and Jordan decompositions are integrals and restrictions over these regions.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import partition
from bayesmeasure.core import NotDominatedError, printable
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.densities.reference import Reference
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Power,
    Product,
    Sheet,
    of_coordinates,
    positions,
    with_plain_bounds,
)
from bayesmeasure.regions import (
    Case,
    Facts,
    Piece,
    defined,
    disjoint,
    facts_of,
    linear,
    narrowed,
    nonnegative,
    positive,
    smoothed,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Counted, Numerical, fold, substitute

_MOST_ENDS = 6


class Overlap(NamedTuple):
    """The base measure on one region, and the densities of μ and ν there."""

    region: Piece
    p: sp.Expr
    q: sp.Expr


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


def require_derivative(mu: Form, nu: Form) -> None:
    """Raise `NotDominatedError` unless dμ/dν exists."""
    if not is_sigma_finite(nu) and any(set(sheet.kinds) != {"pinned"} for sheet in mu.sheets):
        raise NotDominatedError(
            "ν is not σ-finite, and μ has no density against it: every point is null for μ.",
            sp.S.UniversalSet,
        )
    if not (verdict := comparison.absolutely_continuous(mu, nu)):
        raise NotDominatedError(
            f"There is no derivative: {printable(verdict.witness)} is null for ν and not for μ.",
            verdict.witness,
        )


def overlay(mu: Form, nu: Form | None, facts: Facts) -> Iterator[Overlap]:
    """Disjoint regions that cover the support of μ. Without ν, q is 1."""
    if isinstance(mu, Listed) and not mu.rows.is_symbolic:
        reference = Reference([(Piece(), form) for form in (mu, nu or mu)], facts)
        for atom in mu.pieces:
            q = sp.S.One if nu is None else density(nu, of_coordinates(atom.point), reference)
            yield from _smooth(atom._replace(weight=sp.S.One), atom.weight, q, facts)
        return
    for kinds in dict.fromkeys(sheet.kinds for sheet in mu.sheets):
        ours = comparison.density_cases(mu, kinds, facts)
        theirs = [Case(sp.S.One)] if nu is None else comparison.density_cases(nu, kinds, facts)
        for where in disjoint(dict.fromkeys(case.where for case in ours), facts):
            for whole in smoothed(Sheet(kinds, Piece((), where)).unfolded(), facts):
                for region in with_plain_bounds(whole, facts):
                    yield from _on_region(region, ours, theirs, facts)


def _on_region(region: Piece, ours: list[Case], theirs: list[Case], facts: Facts) -> Iterator[Overlap]:
    values = dict(zip(positions(len(region.point)), region.point, strict=True))
    known = facts.given(*region.where)
    # Each term gets a tag, so that the sum on each part of the region shows which terms apply there.
    tags = {
        sp.Dummy(): (side, substitute(value, values), rest)
        for side, cases in enumerate((ours, theirs))
        for value, where in cases
        if (rest := narrowed(defined(where, values), known)) is not None
    }
    for applying, where in partition([Case(tag, rest) for tag, (*_, rest) in tags.items()], known):
        terms = [tags[tag] for tag in applying.free_symbols]
        p, q = (sp.Add(*(value for own, value, _ in terms if own == side)) for side in (0, 1))
        yield from _smooth(region.within(*where), p, q, facts)


def _smooth(region: Piece, p: sp.Expr, q: sp.Expr, facts: Facts) -> Iterator[Overlap]:
    for part in smoothed(region._replace(point=(p, q, *region.point)), facts):
        if part.variables or not sp.Tuple(*part.point[:2]).has(sp.Piecewise):
            if part.point[0] != 0:
                yield Overlap(part._replace(point=part.point[2:]), *part.point[:2])
            continue
        # At an atom, whether a density is 0 may turn on the parameters.
        for both, where in branches(sp.Tuple(*part.point[:2]), part.parameters, facts.given(*part.where)):
            if both[0] != 0:
                yield Overlap(part.within(*where)._replace(point=part.point[2:]), *both)


def with_ends_apart(quantity: Callable[..., sp.Expr], forms: Sequence[Form], facts: Facts) -> sp.Expr:
    """quantity(*forms, facts), with each closed end of a parameter's range as a problem of its own.

    At p = 1 a mass of Bernoulli(p) is 0, which changes the support.
    """
    if (found := _end_of_range(facts)) is None:
        return quantity(*forms, facts)
    gap, p, value = found
    opened = facts_of(positive(gap) if c == nonnegative(gap) else c for c in facts.constraints)
    inside = with_ends_apart(quantity, forms, opened)
    if (rest := narrowed(defined(facts.constraints, {p: value}), facts_of())) is None:
        return inside
    at_end = with_ends_apart(quantity, [form.at({p: value}) for form in forms], facts_of(rest))
    if not inside.has(sp.Piecewise, sp.log, Numerical):
        continued = substitute(inside, {p: value})
        if not sp.Tuple(continued, at_end).has(sp.nan, sp.zoo, sp.oo) and is_zero(
            continued - at_end, facts_of(rest)
        ):
            return inside
    return in_front(at_end, sp.Eq(p, value), inside)


def in_front(special: sp.Expr, condition: sp.Basic, general: sp.Expr) -> sp.Expr:
    """One flat `Piecewise` that is `special` where the condition holds. The general case stays last."""
    first, last = (side.args if side.is_Piecewise else [(side, sp.true)] for side in (special, general))
    return sp.Piecewise(*((value, condition & test) for value, test in first), *last)


def _end_of_range(facts: Facts) -> tuple[sp.Expr, sp.Symbol, sp.Expr] | None:
    """A closed bound on a parameter: the gap to it, the parameter, and its value there."""
    bounds = [c.expr for c in facts.constraints if c.relation == ">=" and c.expr.free_symbols]
    for gap in bounds if len(bounds) <= _MOST_ENDS else ():
        for p in sp.ordered(gap.free_symbols) if 0 in facts.signs(gap) else ():
            if (line := linear(gap, p)) and 0 not in facts.signs(line[0]):
                return gap, p, fold(-line[1] / line[0])
    return None
