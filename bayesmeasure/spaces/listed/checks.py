"""Each event of a finite σ-algebra is a union of atoms, so a claim about all is checked atom by atom."""

from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.finite import Table, arithmetic
from bayesmeasure.measures.finite.column import Column, Floats, Objects, Ratios, constant
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.finite.rows import concatenate, level_sets, where
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces import results, rounding
from bayesmeasure.spaces.listed.integrals import ListedIntegrals
from bayesmeasure.spaces.listed.sets import Columns
from bayesmeasure.spaces.outcomes import as_table
from bayesmeasure.spaces.parameters import first_failure
from bayesmeasure.verdict import Verdict

_IN_WORDS = {"==": "equal to", ">=": "at least", "<=": "at most"}


class Listed(ListedIntegrals):
    """A finite probability space with its outcomes listed."""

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
        return where(gaps.undefined(), constant(0), gaps) if isinstance(gaps, Objects) else gaps

    def _noise(self, a: Column, b: Column) -> Column:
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
        if any(isinstance(value, Objects) and value.has_labels for value in (a, b)):
            return self.almost_surely(self.compare("==", a, b))
        gaps = where(self.table.charged, self._gaps(a, b), constant(0))
        row, verdict = self._first_failure(gaps, "==", lambda: self._noise(a, b), rounding.EPSILON)
        if row is None:
            return _explained(verdict, "They agree at each outcome of positive probability.")
        x, y = (results.shown(self.full(value).expr(row), value.inexact) for value in (a, b))
        reason = f"They are {x} and {y} at the outcome {self.outcome(row)}, which is not null."
        return _explained(verdict, reason, self._hull(np.arange(self.size) == row))

    def integrable(self, value: Column) -> Verdict:
        if ((value.infinite() | value.undefined()) & self.table.charged).any():
            return Verdict("refuted", "It is infinite or undefined with positive probability.")
        return Verdict("proved", "It takes finitely many finite values.")

    def compare_integrals(self, a: Column, relation: str, b: Column, algebra: Partition) -> Verdict:
        weights, steps = self.table.weights, self._gaps(a, b)
        gaps = arithmetic.multiply(weights, steps).sum_by(algebra)
        if gaps.undefined().any() or steps.infinite().any():
            sums = [arithmetic.multiply(weights, value).sum_by(algebra) for value in (a, b)]
            gaps = arithmetic.subtract(*sums)
            gaps = where(gaps.undefined(), constant(0), gaps)

        def allowance() -> Column:
            sizes = where(steps.infinite(), constant(0), steps)
            errors = arithmetic.multiply(arithmetic.absolute(sizes), constant(rounding.TOLERANCE))
            return arithmetic.multiply(weights, arithmetic.add(errors, self._noise(a, b))).sum_by(algebra)

        block, verdict = self._first_failure(gaps, relation, allowance)
        if block is None:
            return _explained(
                verdict, f"On each atom, the first integral is {_IN_WORDS[relation]} the second."
            )
        atom = algebra.labels == block
        lhs, rhs = (
            results.shown(arithmetic.dot(weights.take(atom), self.full(v).take(atom)).expr(), gaps.inexact)
            for v in (a, b)
        )
        reason = f"Over the atom {self.show_set(atom).text} the integrals are {lhs} and {rhs}."
        return _explained(verdict, reason, atom)

    def independent(self, g: Partition, h: Partition, given: Partition) -> Verdict:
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
            return _explained(verdict, "The probability of each pair of atoms is the product of theirs.")
        i = int(cells.firsts[cell])
        return _explained(
            verdict, "The probability of two events is not the product of theirs.", witness(i, i)
        )

    def regular_conditional_steps(
        self, kernel: Kernel, values: Columns, index: Columns, algebra: Partition
    ) -> dict[str, Verdict]:
        levels = self.generate(index)
        arguments = Table(map(self.full, index), self.table.weights).take(levels.firsts).keys()
        masses = self.table.weights.sum_by(levels)
        laws = [
            _law_at(kernel, point, null) for point, null in zip(arguments, masses.signs() == 0, strict=True)
        ]
        atom_of = algebra.labels[levels.firsts]
        return {
            "measurable": self._constant_on_atoms(laws, atom_of, levels.firsts),
            "integrals": self._averages_to_the_law(laws, masses, atom_of, values, algebra),
            "probability": self._has_mass_one(laws, masses, levels),
        }

    def _constant_on_atoms(
        self, laws: list[Measure | None], atom_of: np.ndarray, rows: np.ndarray
    ) -> Verdict:
        first: dict[int, tuple[int, Measure]] = {}
        verdict = Verdict("proved", "The kernel is constant on each atom.")
        for row, atom, law in zip(rows.tolist(), atom_of.tolist(), laws, strict=True):
            if law is not None and (other := first.setdefault(atom, (row, law)))[1] is not law:
                same = law.equals(other[1])
                if same.status in ("refuted", "undecided"):
                    pair = self.outcome(other[0]), self.outcome(row)
                    reason = f"{pair[0]} and {pair[1]} lie in one atom. Its measures there: {same.reason}"
                    return Verdict(same.status, reason, pair)
                verdict = verdict if same.status == "proved" else replace(same, reason=verdict.reason)
        return verdict

    def _averages_to_the_law(
        self,
        laws: list[Measure | None],
        masses: Column,
        atom_of: np.ndarray,
        values: Columns,
        algebra: Partition,
    ) -> Verdict:
        """Whether Σ_{ω ∈ C} ℙ(ω) K(ω)({x}) = ℙ({X = x} ∩ C) for each atom C and value x."""
        truth = self._given((*self.generators(algebra), *values), None)
        # Outcomes of one atom that share a measure are taken together.
        alike = Partition.by_hash(zip(atom_of.tolist(), map(id, laws), strict=True))
        masses, parts = masses.sum_by(alike), []
        for k in np.flatnonzero(masses.signs()).tolist():
            law, atom = laws[alike.firsts[k]], int(atom_of[alike.firsts[k]])
            table = None if law is None else as_table(law)
            if table is None or (len(table) and table.dimension != len(values)):
                reason = f"On an atom the kernel is {law}, which charges values that are never taken."
                return Verdict("refuted", reason, algebra.labels == atom)
            if len(table):
                weights = arithmetic.multiply(table.weights, masses.take([k]))
                parts.append(Table([Ratios(np.full(len(table), atom)), *table.columns], weights))
        columns = [concatenate(c) for c in zip(*(t.columns for t in (truth, *parts)), strict=True)]
        weights = concatenate([t.weights for t in (truth, *parts)])
        if self.coarse is not None and values is self.coordinates:
            columns = self._on_own_atoms(columns)
        cells, true = level_sets(columns, len(weights)), np.arange(len(weights)) < len(truth)
        left, right = (where(side, weights, constant(0)).sum_by(cells) for side in (~true, true))
        cell, verdict = self._first_difference(left, right)
        if cell is None:
            return _explained(verdict, "Over each atom, it integrates to the probability of each value.")
        row, (lhs, rhs) = (
            int(cells.firsts[cell]),
            (results.shown(c.expr(cell), c.inexact) for c in (left, right)),
        )
        atom, value = algebra.labels == columns[0].key(row), Table(columns[1:], weights).key(row)
        reason = f"Over {self.show_set(atom).text} it gives the value {value} probability {lhs}, not {rhs}."
        return _explained(verdict, reason, atom)

    def _on_own_atoms(self, columns: list[Column]) -> list[Column]:
        """The rows with each outcome replaced by the first of its atom, since no event tells them apart."""
        own = self.own_algebra()
        keys = Table(columns[1:], columns[0]).keys()
        rows = np.array([-1 if (row := self.table.index(key)) is None else row for key in keys])
        firsts = self.table.take(own.firsts[own.labels[rows]]).columns
        return [
            columns[0],
            *(where(rows < 0, *pair) for pair in zip(columns[1:], firsts, strict=True)),
        ]

    def _has_mass_one(self, laws: list[Measure | None], masses: Column, levels: Partition) -> Verdict:
        charged = [(k, laws[k]) for k in np.flatnonzero(masses.signs()).tolist()]
        distinct = list({id(law): (k, law.mass) for k, law in charged if law is not None}.values())
        totals = concatenate([constant(mass) for _, mass in distinct])
        failed: int | None
        if (infinite := totals.infinite()).any():
            failed, verdict = int(infinite.argmax()), Verdict("refuted", "")
        else:
            failed, verdict = self._first_difference(totals, constant(sp.S.One))
        if failed is None:
            return _explained(verdict, "It has mass 1 at each outcome of positive probability.")
        level, mass = distinct[failed]
        return _explained(verdict, f"It has mass {mass} with positive probability.", levels.labels == level)


def _law_at(kernel: Kernel, point: Any, null: bool) -> Measure | None:
    """The kernel's measure at a point. At a null one it may be left undefined."""
    try:
        return kernel(point)
    except (MeasureError, ArithmeticError, LookupError):
        if not null:
            raise
    return None


def _explained(verdict: Verdict, reason: str, witness: Any = None) -> Verdict:
    """The verdict of a column of gaps, in the words of the claim. Its own reason names the parameters."""
    if verdict.status == "undecided":
        return verdict
    return Verdict(verdict.status, f"{reason} {verdict.reason}".strip(), witness, tolerance=verdict.tolerance)
