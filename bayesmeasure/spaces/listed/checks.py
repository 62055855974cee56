"""Each event of a finite σ-algebra is a union of atoms, so a claim about all is checked atom by atom."""

from typing import Any

import numpy as np

from bayesmeasure.measures.finite import arithmetic
from bayesmeasure.measures.finite.column import Column, Floats, constant
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.finite.rows import where
from bayesmeasure.spaces import results, rounding
from bayesmeasure.spaces.listed.integrals import ListedIntegrals
from bayesmeasure.spaces.parameters import first_failure
from bayesmeasure.verdict import Verdict

_IN_WORDS = {"==": "equal to", ">=": "at least", "<=": "at most"}


class ListedChecks(ListedIntegrals):
    """The verdicts of a listed space that ignore null sets."""

    def _first_failure(
        self, gaps: Column, relation: str, allowance: Any, tolerance: float = rounding.TOLERANCE
    ) -> tuple[int | None, Verdict]:
        """The first gap that is not in the relation to 0. With floats, `allowance()` bounds their errors."""
        if not gaps.inexact or gaps.free_symbols:
            return first_failure(gaps, relation, self.measure)
        beyond = arithmetic.compare(">", arithmetic.absolute(gaps), allowance())
        failed = beyond & ~arithmetic.RELATIONS[relation](gaps.signs(), 0)
        if failed.any():
            return int(failed.argmax()), Verdict("refuted", "", tolerance=tolerance)
        return None, Verdict("checked", "", tolerance=tolerance)

    def _first_difference(self, left: Column, right: Column) -> tuple[int | None, Verdict]:
        """The first place where two columns of probabilities differ."""
        return self._first_failure(
            arithmetic.subtract(left, right),
            "==",
            lambda: arithmetic.multiply(arithmetic.add(left, right), constant(rounding.TOLERANCE)),
        )

    def _gaps(self, a: Column, b: Column) -> Column:
        """a − b, which is 0 on null outcomes and where both are the same infinity."""
        self._require_defined(a)
        self._require_defined(b)
        gaps = self.full(arithmetic.subtract(a, b))
        return _zero_where_undefined(gaps)

    def _noise(self, a: Column, b: Column) -> Column:
        """How far rounding can have moved a − b at each outcome."""
        return Floats(
            np.nan_to_num(2 * (rounding.noise_of(a) + rounding.noise_of(b)) * self.whole, posinf=0.0)
        )

    def _hull(self, condition: np.ndarray) -> np.ndarray:
        """The least event of the space that holds the set."""
        if self.coarse is None:
            return condition
        return np.asarray(np.bincount(self.coarse.labels, condition)[self.coarse.labels] > 0)

    def almost_surely(self, condition: np.ndarray) -> Verdict:
        if not (failed := ~condition & self.table.charged).any():
            return Verdict("proved", "It holds at each outcome of positive probability.")
        reason = f"It fails at the outcome {self.outcome(int(failed.argmax()))}, which is not null."
        return Verdict("refuted", reason, self._hull(failed))

    def equal(self, a: Column, b: Column) -> Verdict:
        if a.has_labels or b.has_labels:
            return self.almost_surely(self.compare("==", a, b))
        gaps = where(self.table.charged, self._gaps(a, b), constant(0))
        row, verdict = self._first_failure(gaps, "==", lambda: self._noise(a, b), rounding.EPSILON)
        if row is None:
            return explained(verdict, "They agree at each outcome of positive probability.")
        x, y = (results.shown(self.full(value).expr(row), value.inexact) for value in (a, b))
        reason = f"They are {x} and {y} at the outcome {self.outcome(row)}, which is not null."
        return explained(verdict, reason, self._hull(np.arange(self.size) == row))

    def integrable(self, value: Column) -> Verdict:
        if ((value.infinite() | value.undefined()) & self.table.charged).any():
            return Verdict("refuted", "It is infinite or undefined with positive probability.")
        return Verdict("proved", "It takes finitely many finite values.")

    def compare_integrals(self, a: Column, relation: str, b: Column, algebra: Partition) -> Verdict:
        weights, steps = self.table.weights, self._gaps(a, b)
        if steps.infinite().any():  # then the two integrals are taken apart, and ∞ equals ∞
            sums = [arithmetic.dot_by(weights, value, algebra) for value in (a, b)]
            gaps = _zero_where_undefined(arithmetic.subtract(*sums))
        else:
            gaps = arithmetic.dot_by(weights, steps, algebra)

        def allowance() -> Column:
            sizes = where(steps.infinite(), constant(0), steps)
            errors = arithmetic.multiply(arithmetic.absolute(sizes), constant(rounding.TOLERANCE))
            return arithmetic.multiply(weights, arithmetic.add(errors, self._noise(a, b))).sum_by(algebra)

        block, verdict = self._first_failure(gaps, relation, allowance)
        if block is None:
            return explained(
                verdict, f"On each atom, the first integral is {_IN_WORDS[relation]} the second."
            )
        atom = algebra.labels == block
        lhs, rhs = (
            results.shown(arithmetic.dot(weights.take(atom), self.full(v).take(atom)).expr(), gaps.inexact)
            for v in (a, b)
        )
        reason = f"Over the atom {self.show_set(atom).text} the integrals are {lhs} and {rhs}."
        return explained(verdict, reason, atom)

    def independent(self, g: Partition, h: Partition, given: Partition) -> Verdict:
        """Whether ℙ(A ∩ B ∩ C) ℙ(C) = ℙ(A ∩ C) ℙ(B ∩ C) for all atoms A of g, B of h and C of `given`."""
        rows = np.flatnonzero(self.table.charged)
        weights = self.table.weights.take(rows)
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
        cell, verdict = self._first_difference(
            arithmetic.multiply(weights.sum_by(cells), pc), arithmetic.multiply(pa, pb)
        )
        if cell is None:
            return explained(verdict, "The probability of each pair of atoms is the product of theirs.")
        i = int(cells.firsts[cell])
        return explained(
            verdict, "The probability of two events is not the product of theirs.", witness(i, i)
        )


def _zero_where_undefined(gaps: Column) -> Column:
    return where(gaps.undefined(), constant(0), gaps)


def explained(verdict: Verdict, reason: str, witness: Any = None) -> Verdict:
    """The verdict of a column of gaps, in the words of the claim. Its own reason names the parameters."""
    if verdict.status == "undecided":
        return verdict
    return Verdict(verdict.status, f"{reason} {verdict.reason}".strip(), witness, tolerance=verdict.tolerance)
