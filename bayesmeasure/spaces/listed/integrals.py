"""On an atom C of positive probability, E[X | G] = Σ_{ω ∈ C} X(ω) ℙ(ω) / ℙ(C): a grouped sum."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, NotIntegrableError, NullSetError
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import forms
from bayesmeasure.regions import Conjunction
from bayesmeasure.spaces import results, rounding
from bayesmeasure.spaces.listed.functions import Columns
from bayesmeasure.spaces.outcomes import null_event_error
from bayesmeasure.tables import (
    Column,
    Floats,
    Partition,
    Ratios,
    Table,
    arithmetic,
    column_of,
    constant,
    level_sets,
    where,
)

if TYPE_CHECKING:
    from bayesmeasure.spaces.listed.space import Listed


def block_averages(value: Column, weights: Column, blocks: Partition, on_null: Column) -> Column:
    """The weighted average of the value on each block."""
    masses, sums = weights.sum_by(blocks), arithmetic.dot_by(weights, value, blocks)
    null = masses.signs() == 0
    averages = arithmetic.divide(sums, where(null, constant(1), masses))
    return where(null, on_null, _tidied(averages))


def require_defined(omega: Listed, value: Column, rows: np.ndarray | bool = True) -> None:
    if value.has_formulas and (bad := value.undefined() & (omega.table.charged & rows)).any():
        outcome = omega.outcome(int(bad.argmax()))
        raise MeasureError(f"The random variable is undefined, as 1/0 is, at the outcome {outcome}.")


def conditioned(omega: Listed, values: Columns, event: np.ndarray | None) -> Table:
    """The values at each outcome of the event that is not null, with its probability."""
    rows = omega.table.charged if event is None else omega.table.charged & event
    if not rows.any():
        raise null_event_error()
    for value in values:
        require_defined(omega, value, rows)
    table = Table(map(omega.full, values), omega.table.weights)
    return table if rows.all() else table.take(rows)


def _level(omega: Listed, given: Columns, point: tuple[Any, ...]) -> np.ndarray:
    """The event {given = point}, which must not be null."""
    pairs = zip(given, map(omega.constant, point), strict=True)
    event = np.all([omega.compare("==", value, entry) for value, entry in pairs], axis=0)
    if not (event & omega.table.charged).any():
        raise _outside_the_support(points.key(point))
    return np.asarray(event)


def probability(omega: Listed, condition: np.ndarray) -> sp.Expr:
    weights = omega.table.weights
    if not weights.inexact:
        return results.tidied(weights.take(condition).total().expr())
    return arithmetic.divide(weights.take(condition).total(), weights.total()).expr()


def mean(omega: Listed, value: Column, given: np.ndarray | None = None) -> sp.Expr:
    found = _mean(table := conditioned(omega, (value,), given))
    if isinstance(found, Floats) and found.exponents is None:
        size = _mean(Table([arithmetic.absolute(table.columns[0])], table.weights))
        if (
            abs(found.data[0]) <= rounding.EPSILON * size.floats()[0] < np.inf
        ):  # all that is left of 0 is rounding
            return sp.S.Zero
    return found.expr()


def covariance(omega: Listed, a: Column, b: Column, given: np.ndarray | None = None) -> sp.Expr:
    table = conditioned(omega, (a, b), given)
    centred = [arithmetic.subtract(c, _finite(_mean(Table([c], table.weights)))) for c in table.columns]
    return _mean(Table([arithmetic.multiply(*centred)], table.weights)).expr()


def mean_at(omega: Listed, value: Column, given: Columns, point: Any) -> sp.Expr:
    return omega.mean(value, _level(omega, given, point))


def covariance_at(omega: Listed, a: Column, b: Column, given: Columns, point: Any) -> sp.Expr:
    return omega.covariance(a, b, _level(omega, given, point))


def conditional_mean(omega: Listed, value: Column, algebra: Partition, on_null: Column) -> Column:
    require_defined(omega, value)
    averages = _defined(block_averages(value, omega.table.weights, algebra, on_null))
    return rounding.after_averaging(value, omega.table.weights, algebra, averages.take(algebra.labels))


def conditional_covariance(
    omega: Listed, a: Column, b: Column, algebra: Partition, on_null: Column
) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios) and not omega.inexact:
        # Exact numbers lose nothing in E[XY] − E[X] E[Y], which has fractions only atom by atom.
        average = partial(block_averages, weights=omega.table.weights, blocks=algebra, on_null=constant(0))
        product = average(arithmetic.multiply(a, b))
        found = arithmetic.subtract(product, arithmetic.multiply(average(a), average(b)))
        null = omega.table.weights.sum_by(algebra).signs() == 0
        return where(null, on_null, _tidied(found)).take(algebra.labels)

    def centred(value: Column) -> Column:
        return omega.operate("-", value, _finite(omega.conditional_mean(value, algebra, constant(0))))

    first = centred(a)
    return omega.conditional_mean(
        omega.operate("*", first, first if b is a else centred(b)), algebra, on_null
    )


def _law_maker(omega: Listed, inexact: bool) -> Callable[[Table], Measure]:
    return partial(_law, conditions=omega.measure._form.conditions, inexact=inexact or omega.inexact)


def law(omega: Listed, values: Columns, given: np.ndarray | None, inexact: bool) -> Measure:
    return _law_maker(omega, inexact)(conditioned(omega, values, given))


def law_given_values(omega: Listed, values: Columns, given: Columns, inexact: bool) -> Kernel:
    table = conditioned(omega, given + values, None)
    index = Table(table.columns[: len(given)], table.weights)
    blocks = level_sets(index.columns, len(index)).in_order()
    laws = _Laws(Table(table.columns[len(given) :], table.weights), blocks, _law_maker(omega, inexact))
    return _kernel(index.take(blocks.firsts), np.arange(blocks.count), laws)


def law_given_algebra(omega: Listed, values: Columns, algebra: Partition, inexact: bool) -> Kernel:
    table = conditioned(omega, values, None)
    blocks = Partition(algebra.labels[omega.table.charged], algebra.count)
    return _kernel(omega.table, algebra.labels, _Laws(table, blocks, _law_maker(omega, inexact)))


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
