"""Each event of a finite σ-algebra is a union of atoms, so a claim about all is checked atom by atom."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmeasure.core import Verdict
from bayesmeasure.spaces import results, rounding
from bayesmeasure.spaces.listed.integrals import require_defined
from bayesmeasure.spaces.parameters import first_failure
from bayesmeasure.tables import Column, Floats, Partition, arithmetic, constant, where

if TYPE_CHECKING:
    from bayesmeasure.spaces.listed.space import Listed


_IN_WORDS = {"==": "equal to", ">=": "at least", "<=": "at most"}


def _first_failure(
    omega: Listed, gaps: Column, relation: str, allowance: Any, tolerance: float = rounding.TOLERANCE
) -> tuple[int | None, Verdict]:
    """The first gap that is not in the relation to 0. With floats, `allowance()` bounds their errors."""
    if not gaps.inexact or gaps.free_symbols:
        return first_failure(gaps, relation, omega.measure)
    beyond = arithmetic.compare(">", arithmetic.absolute(gaps), allowance())
    failed = beyond & ~arithmetic.RELATIONS[relation](gaps.signs(), 0)
    if failed.any():
        return int(failed.argmax()), Verdict("refuted", "", tolerance=tolerance)
    return None, Verdict("checked", "", tolerance=tolerance)


def first_difference(omega: Listed, left: Column, right: Column) -> tuple[int | None, Verdict]:
    """The first place where two columns of probabilities differ."""
    return _first_failure(
        omega,
        arithmetic.subtract(left, right),
        "==",
        lambda: arithmetic.multiply(arithmetic.add(left, right), constant(rounding.TOLERANCE)),
    )


def _gaps(omega: Listed, a: Column, b: Column) -> Column:
    """a − b, which is 0 on null outcomes and where both are the same infinity."""
    require_defined(omega, a)
    require_defined(omega, b)
    gaps = omega.full(arithmetic.subtract(a, b))
    return _zero_where_undefined(gaps)


def _noise(omega: Listed, a: Column, b: Column) -> Column:
    """How far rounding can have moved a − b at each outcome."""
    return Floats(np.nan_to_num(2 * (rounding.noise_of(a) + rounding.noise_of(b)) * omega.whole, posinf=0.0))


def _hull(omega: Listed, condition: np.ndarray) -> np.ndarray:
    """The least event of the space that holds the set."""
    if omega.coarse is None:
        return condition
    return np.asarray(np.bincount(omega.coarse.labels, condition)[omega.coarse.labels] > 0)


def almost_surely(omega: Listed, condition: np.ndarray) -> Verdict:
    if not (failed := ~condition & omega.table.charged).any():
        return Verdict("proved", "It holds at each outcome of positive probability.")
    reason = f"It fails at the outcome {omega.outcome(int(failed.argmax()))}, which is not null."
    return Verdict("refuted", reason, _hull(omega, failed))


def equal(omega: Listed, a: Column, b: Column) -> Verdict:
    if a.has_labels or b.has_labels:
        return omega.almost_surely(omega.compare("==", a, b))
    gaps = where(omega.table.charged, _gaps(omega, a, b), constant(0))
    row, verdict = _first_failure(omega, gaps, "==", lambda: _noise(omega, a, b), rounding.EPSILON)
    if row is None:
        return explained(verdict, "They agree at each outcome of positive probability.")
    x, y = (results.shown(omega.full(value).expr(row), value.inexact) for value in (a, b))
    reason = f"They are {x} and {y} at the outcome {omega.outcome(row)}, which is not null."
    return explained(verdict, reason, _hull(omega, np.arange(omega.size) == row))


def integrable(omega: Listed, value: Column) -> Verdict:
    if ((value.infinite() | value.undefined()) & omega.table.charged).any():
        return Verdict("refuted", "It is infinite or undefined with positive probability.")
    return Verdict("proved", "It takes finitely many finite values.")


def compare_integrals(omega: Listed, a: Column, relation: str, b: Column, algebra: Partition) -> Verdict:
    weights, steps = omega.table.weights, _gaps(omega, a, b)
    if steps.infinite().any():  # then the two integrals are taken apart, and ∞ equals ∞
        sums = [arithmetic.dot_by(weights, value, algebra) for value in (a, b)]
        gaps = _zero_where_undefined(arithmetic.subtract(*sums))
    else:
        gaps = arithmetic.dot_by(weights, steps, algebra)

    def allowance() -> Column:
        sizes = where(steps.infinite(), constant(0), steps)
        errors = arithmetic.multiply(arithmetic.absolute(sizes), constant(rounding.TOLERANCE))
        return arithmetic.multiply(weights, arithmetic.add(errors, _noise(omega, a, b))).sum_by(algebra)

    block, verdict = _first_failure(omega, gaps, relation, allowance)
    if block is None:
        return explained(verdict, f"On each atom, the first integral is {_IN_WORDS[relation]} the second.")
    atom = algebra.labels == block
    lhs, rhs = (
        results.shown(arithmetic.dot(weights.take(atom), omega.full(v).take(atom)).expr(), gaps.inexact)
        for v in (a, b)
    )
    reason = f"Over the atom {omega.show_set(atom).text} the integrals are {lhs} and {rhs}."
    return explained(verdict, reason, atom)


def independent(omega: Listed, g: Partition, h: Partition, given: Partition) -> Verdict:
    """Whether ℙ(A ∩ B ∩ C) ℙ(C) = ℙ(A ∩ C) ℙ(B ∩ C) for all atoms A of g, B of h and C of `given`."""
    rows = np.flatnonzero(omega.table.charged)
    weights = omega.table.weights.take(rows)
    c, a, b = (Partition.by_integers(p.labels[rows]) for p in (given, g.join(given), h.join(given)))
    cells = a.join(b)

    def witness(i: int, j: int) -> tuple[np.ndarray, ...]:
        events = (g.labels == g.labels[rows[i]], h.labels == h.labels[rows[j]])
        return (*events, given.labels == given.labels[rows[i]]) if given.count > 1 else events

    # Within an atom of the condition, each possible A must meet each possible B.
    partners = np.bincount(a.labels[cells.firsts])
    lonely = partners < np.bincount(c.labels[b.firsts])[c.labels[a.firsts]]
    if lonely.any():
        i = int(a.firsts[lonely.argmax()])
        met = np.isin(b.labels, b.labels[a.labels == a.labels[i]])
        j = int((~met & (c.labels == c.labels[i])).argmax())
        return Verdict("refuted", "Two events are each possible, but not together.", witness(i, j))
    pc, pa, pb = (weights.sum_by(p).take(p.labels[cells.firsts]) for p in (c, a, b))
    cell, verdict = first_difference(
        omega, arithmetic.multiply(weights.sum_by(cells), pc), arithmetic.multiply(pa, pb)
    )
    if cell is None:
        return explained(verdict, "The probability of each pair of atoms is the product of theirs.")
    i = int(cells.firsts[cell])
    return explained(verdict, "The probability of two events is not the product of theirs.", witness(i, i))


def _zero_where_undefined(gaps: Column) -> Column:
    return where(gaps.undefined(), constant(0), gaps)


def explained(verdict: Verdict, reason: str, witness: Any = None) -> Verdict:
    """The verdict of a column of gaps, in the words of the claim. Its own reason names the parameters."""
    if verdict.status == "undecided":
        return verdict
    return Verdict(verdict.status, f"{reason} {verdict.reason}".strip(), witness, tolerance=verdict.tolerance)
