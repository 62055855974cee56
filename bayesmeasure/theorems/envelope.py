"""A sequence has an integrable bound exactly when its envelope g = supₙ |fₙ| is integrable.

On a stretch of n where |fₙ(x)| is monotone, its supremum is at an end. Letting n be real gives a
bound from above, which may prove domination. Keeping it whole, or stopping one short of the end,
gives a bound from below, which may refute it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import approximate, is_finite
from bayesmeasure.answers.limits import limits
from bayesmeasure.checking import Integrand, finite_integral, first_decided, integral_of
from bayesmeasure.core import UndecidedError, Verdict, all_of
from bayesmeasure.regions import (
    BRANCHING,
    ROUNDING,
    Facts,
    Piece,
    Unsolved,
    linear,
    nodes_in,
    nonnegative,
    positive,
    slices,
    smoothed,
)
from bayesmeasure.symbolic import Continuous, Counted, Discrete, Opaque, Payload, Variable, substitute

_GROWTH = 1e-3
_MOST_CALLS = 40_000
_NOT_FOUND = Verdict("undecided", "No integrable bound was found.")


def is_dominated(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    """Whether |fₙ| ≤ g for one integrable g and all n ≥ 1."""
    routes = (_from_above, _exactly, _from_below, _by_summands, _by_first_term, _numerically)
    return first_decided((partial(route, terms, n, facts) for route in routes), "The bound")


def _suprema(
    piece: Piece, term: sp.Expr, n: Variable, facts: Facts, short: bool
) -> Iterator[tuple[Piece, sp.Expr]]:
    """For each stretch of n on which |fₙ(x)| is monotone: the x that have it, and the supremum over it.

    If `short`, the value one step before the end instead, which some whole n in the stretch exceeds.
    """
    # x is held fixed, so only n may be solved for.
    known = facts.given(*piece.where)
    for part in smoothed(Piece((n,), (nonnegative(n - 1),), point=(sp.Abs(term),)), known):
        (size,) = part.point
        if not part.variables:
            yield piece.within(*part.where), sp.S.Zero if short else size
            continue
        if len(part.variables) > 1:  # rounding has tied a new variable to n
            raise Unsolved
        (m,) = part.variables
        slope = sp.factor_terms(tidy(size.diff(m), known.given(*part.where)))
        for rising, monotone in ((False, nonnegative(-slope)), (True, positive(slope))):
            for where, low, high in slices((*part.where, monotone), m, known):
                region, end = piece.within(*where), (high if rising else low).value
                if end.is_infinite:
                    for found in limits(size, m, known.given(*where)):
                        yield region.within(*found.where), found.lowest
                    continue
                if short:
                    region = _long_enough(region, high.value - low.value, end)
                    end += -1 if rising else 1
                yield region, tidy(substitute(size, {m: end}), known.given(*where))


def _long_enough(region: Piece, length: sp.Expr, end: sp.Expr) -> Piece:
    """The part of the region where a stretch holds a whole number within one step of its end."""
    if length.is_infinite:
        return region
    # An open stretch of length 1 holds a whole number for almost every x, if it moves with x.
    moves = end.has(Continuous) and not nodes_in([end], BRANCHING + ROUNDING, end.free_symbols)
    return region.within((nonnegative if moves else positive)(sp.together(length - 1)))


def _has_formula(region: Piece, value: sp.Expr) -> bool:
    """Whether the supremum is defined, and rounds nothing worse than a linear function of x."""
    roundings = nodes_in([value, *region.expressions], ROUNDING, set(region.variables))
    plain = all(linear(node.args[0], x) for node in roundings for x in region.variables)
    return plain and not value.has(sp.nan, sp.zoo, sp.I, sp.Derivative)


def _needs_whole(piece: Piece, term: sp.Expr, n: Discrete, facts: Facts) -> bool:
    """Whether the term has a remainder, or a power such as (−1)ⁿ."""
    known = facts.given(*piece.where, nonnegative(n - 1))
    bases = [node.base for node in term.atoms(sp.Pow) if node.exp.has(n)]
    return term.has(sp.Mod) or not all(map(known.is_nonnegative, bases))


def _envelope(
    terms: Integrand, n: Discrete, kind: type[Variable], facts: Facts, short: bool = False
) -> Integrand:
    """supₙ |fₙ| piece by piece, with n whole if its `kind` is `Discrete` and real if it is `Counted`."""
    m = kind("n")
    if kind is Counted and any(_needs_whole(piece, term, n, facts) for piece, term in terms):
        raise UndecidedError("The terms make sense only for whole n.")
    try:
        parts = (
            p for piece, term in terms for p in smoothed(piece._replace(point=(term,)), facts, point=False)
        )
        found = [pair for p in parts for pair in _suprema(p, substitute(p.point[0], {n: m}), m, facts, short)]
    except Unsolved:
        raise UndecidedError("The largest of the |f_n(x)| could not be located.") from None
    if not all(_has_formula(*pair) for pair in found):
        raise UndecidedError("The largest of the |f_n(x)| has no formula.")
    return found


def _bounds(term: sp.Expr, n: Discrete) -> list[sp.Expr]:
    """Formulas that are at least |term| in size, by |sin u| ≤ 1 and |sin u| ≤ |u| on its factors."""
    factors = sp.Mul.make_args(term)
    waves = [f for f in factors if f.has(n) and (isinstance(f, sp.sin | sp.cos) or f.as_base_exp()[0] == -1)]
    if not waves:
        return [term]
    rest = sp.Mul(*(f for f in factors if f not in waves))
    return [rest, rest * sp.Mul(*(f.args[0] for f in waves if isinstance(f, sp.sin)))]


def _from_above(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    def bounded(piece: Piece, bound: sp.Expr) -> Verdict:
        verdict = finite_integral(_envelope([(piece, bound)], n, Counted, facts), facts, "g")
        return _NOT_FOUND if verdict.status == "refuted" else verdict

    found = {
        f"piece {i}": first_decided(partial(bounded, piece, bound) for bound in _bounds(term, n))
        for i, (piece, term) in enumerate(terms)
    }
    verdict = all_of(found, "The envelope sup |f_n| lies below an integrable function.")
    return replace(verdict, steps={}) if verdict.status in ("proved", "checked") else _NOT_FOUND


def _by_summands(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    """By the triangle inequality, it is enough to bound each summand."""
    summands = [(piece, summand) for piece, term in terms for summand in sp.Add.make_args(term)]
    return _from_above(summands, n, facts) if len(summands) > len(terms) else _NOT_FOUND


def _exactly(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    verdict = finite_integral(_envelope(terms, n, Discrete, facts), facts, "g")
    if verdict.status == "undecided":
        return verdict
    integrable = "is not" if verdict.status == "refuted" else "is"
    reason = f"The least bound g = sup |f_n| {integrable} integrable."
    return Verdict(verdict.status, reason, tolerance=verdict.tolerance)


def _from_below(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    if finite_integral(_envelope(terms, n, Counted, facts, short=True), facts, "g").status == "refuted":
        return Verdict("refuted", "The envelope sup |f_n| lies above a function that is not integrable.")
    return _NOT_FOUND


def _by_first_term(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    first = [(piece, substitute(term, {n: sp.S.One})) for piece, term in terms]
    if any(term.has(sp.zoo) for _, term in first) or is_finite(integral_of(first, facts)) is False:
        return Verdict("refuted", "Not even f_1 is integrable.")
    return _NOT_FOUND


class _Largest:
    """x ↦ the largest |fₙ(x)| among some n up to 2ᵏ. These lie closer together the larger k is."""

    cost = 300_000  # it is our own and has no narrow features, so quadrature may ask for few values

    def __init__(self, term: sp.Expr, n: Discrete, variables: tuple[Variable, ...], k: int) -> None:
        self.f, self.calls = quadrature.function(term, (n, *variables)), 0
        self.indices = np.unique(np.geomspace(1, 2**k, 3 * k**2).round())

    def __call__(self, *x: float) -> float:
        self.calls += 1
        if self.calls > _MOST_CALLS:
            raise UndecidedError("No integrable bound was found.")
        values = self.f(self.indices, *(np.full(len(self.indices), entry, dtype=float) for entry in x))
        return float(np.max(np.abs(values), initial=0.0, where=~np.isnan(values)))


def _numerically(terms: Integrand, n: Discrete, facts: Facts) -> Verdict:
    """Whether ∫ max |fₙ| over n ≤ N has stopped growing with N."""
    if any(piece.parameters or term.free_symbols - {n, *piece.variables} for piece, term in terms):
        raise UndecidedError("The sequence depends on symbols.")

    def mass(k: int) -> float:
        largest = ((p, Opaque(Payload(_Largest(f, n, p.variables, k)), *p.variables)) for p, f in terms)
        return float(approximate(integral_of(largest, facts)).centre)

    early, late = mass(14), mass(20)
    if not abs(late - early) <= _GROWTH * early < np.inf:
        return _NOT_FOUND
    return Verdict("checked", f"∫ max |f_n| over n ≤ N settles at {late:.4g} as N grows.", tolerance=_GROWTH)
