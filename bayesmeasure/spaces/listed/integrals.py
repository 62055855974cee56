"""On an atom C of positive probability, E[X | G] = Σ_{ω ∈ C} X(ω) ℙ(ω) / ℙ(C): a grouped sum."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.constraints import Conjunction
from bayesmeasure.errors import MeasureError, NotIntegrableError, NullSetError
from bayesmeasure.measures import forms, points
from bayesmeasure.measures.finite import Table, arithmetic
from bayesmeasure.measures.finite.column import Column, Ratios, column_of, constant
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.finite.rows import level_sets, where
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces import results, rounding
from bayesmeasure.spaces.listed.algebras import ListedAlgebras
from bayesmeasure.spaces.listed.functions import Columns
from bayesmeasure.spaces.outcomes import null_event_error


def block_averages(value: Column, weights: Column, blocks: Partition, on_null: Column) -> Column:
    """The weighted average of the value on each block."""
    masses, sums = weights.sum_by(blocks), arithmetic.dot_by(weights, value, blocks)
    null = masses.signs() == 0
    averages = arithmetic.divide(sums, where(null, constant(1), masses))
    return where(null, on_null, _tidied(averages))


class ListedIntegrals(ListedAlgebras):
    """The expectations and laws of a listed space."""

    def _require_defined(self, value: Column, rows: np.ndarray | bool = True) -> None:
        if value.has_formulas and (bad := value.undefined() & (self.table.charged & rows)).any():
            outcome = self.outcome(int(bad.argmax()))
            raise MeasureError(f"The random variable is undefined, as 1/0 is, at the outcome {outcome}.")

    def _given(self, values: Columns, event: np.ndarray | None) -> Table:
        """The values at each outcome of the event that is not null, with its probability."""
        rows = self.table.charged if event is None else self.table.charged & event
        if not rows.any():
            raise null_event_error()
        for value in values:
            self._require_defined(value, rows)
        table = Table(map(self.full, values), self.table.weights)
        return table if rows.all() else table.take(rows)

    def _level(self, given: Columns, point: tuple[Any, ...]) -> np.ndarray:
        """The event {given = point}, which must not be null."""
        pairs = zip(given, map(self.constant, point), strict=True)
        event = np.all([self.compare("==", value, entry) for value, entry in pairs], axis=0)
        if not (event & self.table.charged).any():
            raise _outside_the_support(points.key(point))
        return np.asarray(event)

    def probability(self, condition: np.ndarray) -> sp.Expr:
        weights = self.table.weights
        if not weights.inexact:
            return results.tidied(weights.take(condition).total().expr())
        return arithmetic.divide(weights.take(condition).total(), weights.total()).expr()

    def mean(self, value: Column, given: np.ndarray | None = None) -> sp.Expr:
        return _mean(self._given((value,), given)).expr()

    def covariance(self, a: Column, b: Column, given: np.ndarray | None = None) -> sp.Expr:
        table = self._given((a, b), given)
        centred = [arithmetic.subtract(c, _finite(_mean(Table([c], table.weights)))) for c in table.columns]
        return _mean(Table([arithmetic.multiply(*centred)], table.weights)).expr()

    def mean_at(self, value: Column, given: Columns, point: Any) -> sp.Expr:
        return self.mean(value, self._level(given, point))

    def covariance_at(self, a: Column, b: Column, given: Columns, point: Any) -> sp.Expr:
        return self.covariance(a, b, self._level(given, point))

    def conditional_mean(self, value: Column, algebra: Partition, on_null: Column) -> Column:
        self._require_defined(value)
        averages = _defined(block_averages(value, self.table.weights, algebra, on_null))
        return rounding.after_averaging(value, self.table.weights, algebra, averages.take(algebra.labels))

    def conditional_covariance(self, a: Column, b: Column, algebra: Partition, on_null: Column) -> Column:
        if isinstance(a, Ratios) and isinstance(b, Ratios) and not self.inexact:
            # Exact numbers lose nothing in E[XY] − E[X] E[Y], which has fractions only atom by atom.
            average = partial(block_averages, weights=self.table.weights, blocks=algebra, on_null=constant(0))
            product = average(arithmetic.multiply(a, b))
            found = arithmetic.subtract(product, arithmetic.multiply(average(a), average(b)))
            null = self.table.weights.sum_by(algebra).signs() == 0
            return where(null, on_null, _tidied(found)).take(algebra.labels)

        def centred(value: Column) -> Column:
            return self.operate("-", value, _finite(self.conditional_mean(value, algebra, constant(0))))

        first = centred(a)
        return self.conditional_mean(
            self.operate("*", first, first if b is a else centred(b)), algebra, on_null
        )

    def _law_maker(self, inexact: bool) -> Callable[[Table], Measure]:
        return partial(_law, conditions=self.measure._form.conditions, inexact=inexact or self.inexact)

    def law(self, values: Columns, given: np.ndarray | None, inexact: bool) -> Measure:
        return self._law_maker(inexact)(self._given(values, given))

    def law_given_values(self, values: Columns, given: Columns, inexact: bool) -> Kernel:
        table = self._given(given + values, None)
        index = Table(table.columns[: len(given)], table.weights)
        blocks = level_sets(index.columns, len(index)).in_order()
        laws = _Laws(Table(table.columns[len(given) :], table.weights), blocks, self._law_maker(inexact))
        return _kernel(index.take(blocks.firsts), np.arange(blocks.count), laws)

    def law_given_algebra(self, values: Columns, algebra: Partition, inexact: bool) -> Kernel:
        table = self._given(values, None)
        blocks = Partition(algebra.labels[self.table.charged], algebra.count)
        return _kernel(self.table, algebra.labels, _Laws(table, blocks, self._law_maker(inexact)))


def _mean(table: Table) -> Column:
    total = _tidied(arithmetic.dot(table.weights, table.columns[0]))
    return _defined(_tidied(arithmetic.divide(total, _tidied(table.weights.total()))))


def _tidied(column: Column) -> Column:
    return column_of(map(results.tidied, column.exprs()), column.inexact) if column.has_formulas else column


def _defined(averages: Column) -> Column:
    if averages.undefined().any():
        raise NotIntegrableError("The expectation is ∞ − ∞.")
    return averages


def _finite(mean: Column) -> Column:
    if mean.infinite().any():
        raise NotIntegrableError("The mean is infinite, so there is no variance.")
    return mean


def _law(table: Table, conditions: Conjunction, inexact: bool) -> Measure:
    if any(column.infinite().any() for column in table.columns):
        raise MeasureError(
            "The random variable is infinite with positive probability, so it has no law on ℝ."
        )
    law = Table.merged(table.columns, table.weights).sorted()
    law = Table(law.columns, _tidied(arithmetic.divide(law.weights, _tidied(law.weights.total()))))
    return Measure._of(forms.Listed(law, conditions, inexact))


def _outside_the_support(point: Any) -> NullSetError:
    return NullSetError(f"The value {point!r} lies outside the support of the random variable that is given.")


class _Laws:
    """The conditional law on each block, made when it is first asked for."""

    def __init__(self, table: Table, blocks: Partition, make: Callable[[Table], Measure]) -> None:
        self.table, self.blocks, self.make = table, blocks, make
        self.made: dict[int, Measure] = {}

    @cached_property
    def _rows(self) -> list[np.ndarray]:
        return self.blocks.blocks()

    def on(self, block: int) -> Measure:
        if block not in self.made:
            rows = self._rows[block]  # on a null block any law will do, and the unconditional one is taken
            self.made[block] = self.make(self.table.take(rows) if len(rows) else self.table)
        return self.made[block]


def _kernel(index: Table, block_of_row: np.ndarray, laws: _Laws) -> Kernel:
    return Kernel.on_points(partial(_law_at, index, block_of_row, laws), index.keys())


def _law_at(index: Table, block_of_row: np.ndarray, laws: _Laws, point: Any) -> Measure:
    if (row := index.index(points.key(point))) is not None:
        return laws.on(int(block_of_row[row]))
    if any(entry.free_symbols for entry in points.coordinates(point)):
        raise TypeError("The conditional laws of a finite space are looked up at points, not at symbols.")
    raise _outside_the_support(point)
