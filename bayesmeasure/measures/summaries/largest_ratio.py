"""The Rényi divergence of order ∞: the essential supremum of log(p/q) under μ.

A smooth function of one variable comes closest to its supremum at an end, or where it stops rising. Each
such candidate is a function of the remaining variables, so the variables are removed one at a time.
"""

import math
from collections.abc import Iterator

import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis import limit_cases
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import partition, sign, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities import comparison, logarithm
from bayesmeasure.measures.densities.overlay import overlay
from bayesmeasure.measures.summaries.degenerate import at_every_value
from bayesmeasure.measures.summaries.divergences import added, factor_by_factor
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import (
    INFINITE,
    Case,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    between,
    boxed,
    few_values,
    interior,
    listed,
    positive,
    slices,
)
from bayesmeasure.symbolic import Continuous, Discrete, Estimate, Numerical, Singular, substitute
from bayesmeasure.tables import divergences as of_tables

#: A discrete variable with at most this many values is tried at each.
_FEW_VALUES = 30
#: The error of a height that was found by a numerical search.
_ERROR = 1e-10


def largest_log_ratio(mu: Form, nu: Form, facts: Facts) -> sp.Expr | Estimate:
    """The supremum, as a formula if it has one."""
    try:
        return _exactly(mu, nu, facts)
    except (Unsolved, UndecidedError):
        if mu.parameters or nu.parameters:
            raise UndecidedError(
                "The largest ratio of these densities has no closed form. Substitute numbers for the symbols."
            ) from None
    pairs, copies = factor_by_factor(mu, nu) or ([(mu, nu)], 1)
    height = float(copies) * sum(max(_by_search(a, b, facts)) for a, b in pairs)
    return sp.oo if height == math.inf else Estimate(height, _ERROR * (float(copies) + abs(height)))


def _exactly(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    if both := comparison.tables(mu, nu):
        return logarithm(of_tables.largest_ratio(*both), facts)
    if (found := factor_by_factor(mu, nu)) is not None:
        return added([_exactly(a, b, facts) for a, b in found[0]], found[1], facts)
    return at_every_value(_by_candidates, [mu, nu], facts)


def _log_ratios(mu: Form, nu: Form, facts: Facts) -> Iterator[Piece]:
    """The regions, each with the logarithm of the ratio as its point."""
    for region, p, q in overlay(mu, nu, facts):
        known = facts.given(*interior(region.where))
        if q == 0:
            yield from (Piece((), where, point=(sp.oo,)) for _, where in integrate(region, sp.oo, facts))
        else:
            yield region._replace(point=(tidy(logarithm(p, known) - logarithm(q, known), known),))


def _by_candidates(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    regions = sorted(_log_ratios(mu, nu, facts), key=lambda region: len(region.variables))
    candidates = {}
    for case in (case for region in regions for case in _candidates(region, facts)):
        if case == Case(sp.oo):
            return sp.oo
        candidates[sp.Dummy()] = case
    cases = []
    for tags, where in partition([Case(tag, case.where) for tag, case in candidates.items()], facts):
        values = [candidates[tag].value for tag in sp.ordered(tags.free_symbols)]
        cases.append(Case(_largest(values, facts.given(*where)), where))
    return total(cases, facts)


def _largest(values: list[sp.Expr], facts: Facts) -> sp.Expr:
    def beats(a: sp.Expr, b: sp.Expr) -> bool:
        return facts.is_nonnegative(a - b) if (a - b).free_symbols else sign(a - b) >= 0

    if sp.oo in values:
        return sp.oo
    best: list[sp.Expr] = []
    for value in (tidy(v, facts) for v in values if v is not -sp.oo):
        if not any(beats(other, value) for other in best):
            best = [*(other for other in best if not beats(value, other)), value]
    return sp.Max(*best) if best else sp.S.Zero


def _candidates(piece: Piece, facts: Facts) -> Iterator[Case]:
    """Values that the piece's point takes or approaches, among which is its supremum."""
    (height,) = piece.point
    if not piece.variables:
        yield Case(height, piece.where)
        return
    *others, x = piece.variables
    if height not in INFINITE and (height.has(Numerical) or (isinstance(x, Singular) and height.has(x))):
        raise Unsolved
    if (values := few_values(piece, x, facts, _FEW_VALUES)) is not None:
        for part in listed(piece, x, values, facts):
            yield from _candidates(part, facts)
        return
    step = int(isinstance(x, Discrete))
    for where, (low, _), (high, _) in slices(piece.where, x, facts):
        known, inside = facts.given(*where), between(low, x, high - step, strict=not step)
        places: list[tuple[Conjunction, sp.Expr, int]] = [((), low, 1), ((), high, -1)]
        if height.has(x):
            rise = _growth(height, x, known.given(*inside))
            rising = slices((*inside, positive(rise)), x, known)
            places += [(s.where, s.high.value + step, -1) for s in rising if s.high.value + step != high]
        for more, place, side in places:
            if not height.has(x) or (not place.is_infinite and (step or place not in (low, high))):
                found = [Case(substitute(height, {x: place}))]
            else:
                found = limit_cases(height, x, place, side, known.given(*more))
            for value, rest in found:
                yield from _candidates(Piece(tuple(others), where + more + rest, point=(value,)), facts)


def _growth(height: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """Something that is positive exactly where the height rises along x."""
    if isinstance(x, Continuous):
        return tidy(height.diff(x), facts)
    return tidy(sp.exp(sp.expand_mul(substitute(height, {x: x + 1}) - height)), facts) - 1


def _by_search(mu: Form, nu: Form, facts: Facts) -> Iterator[float]:
    for piece in _log_ratios(mu, nu, facts):
        (height,) = piece.point
        if not piece.variables:
            yield float(height)
            continue
        if any(isinstance(v, Singular) for v in piece.variables):
            raise UndecidedError("The largest ratio of two densities on the Cantor set could not be found.")
        for cell, indicator in boxed(piece, facts):
            # A search cannot see how the ratio ends, so the limits come from the formula.
            if len(cell.axes) == 1:
                x, low, high = cell.axes[0]
                for end, side in ((low, 1), (high, -1)):
                    if end.is_infinite or isinstance(x, Continuous):
                        yield float(limit_cases(height, x, end, side, facts)[0].value)
            place, found = quadrature.maximize(sp.exp(height) * indicator, cell.axes)
            if len(cell.axes) > 1 and max(map(abs, place)) > 1e6:
                raise UndecidedError(
                    "The ratio of the densities is largest at infinity, where it has no formula."
                )
            yield found
