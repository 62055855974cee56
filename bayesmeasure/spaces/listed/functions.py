"""On a finite Ω, a function is a column with one entry per outcome, and a set is a mask."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures import points
from bayesmeasure.measures.finite import Table, arithmetic, calls
from bayesmeasure.measures.finite.column import Column, Objects, constant
from bayesmeasure.measures.finite.reading import columns_of
from bayesmeasure.measures.finite.rows import level_sets, spread, where
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.sets import Region
from bayesmeasure.spaces import names, results, rounding
from bayesmeasure.spaces.listed.membership import members_of
from bayesmeasure.spaces.names import SHOWN, Name
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.verdict import Verdict

Columns = tuple[Column, ...]
_OPERATIONS = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "//": arithmetic.floor_divide,
    "%": arithmetic.modulo,
    "**": arithmetic.power,
    "max": arithmetic.maximum,
    "min": arithmetic.minimum,
}


class ListedFunctions(Outcomes):
    """The functions and sets of a listed space."""

    def __init__(self, measure: Measure, table: Table, inexact: bool) -> None:
        super().__init__(measure)
        self.table, self.size, self.inexact = table, len(table), inexact
        self.coordinates, self.whole = table.columns, np.ones(len(table), bool)

    def full(self, column: Column) -> Column:
        """A column with one entry per outcome. That of a constant has one in all."""
        return column.repeated(self.size)

    def outcome(self, row: int) -> Any:
        entries = tuple(results.shown(column.expr(row), column.inexact) for column in self.coordinates)
        return entries[0] if len(entries) == 1 else entries

    def constant(self, value: Any) -> Column:
        column = constant(value)
        if column.undefined().any():
            raise MeasureError("A constant must be a real number or a label, not NaN.")
        return column

    def operate(self, operator: str, a: Column, b: Column) -> Column:
        return rounding.after_arithmetic(operator, a, b, arithmetic.decimally(_OPERATIONS[operator])(a, b))

    def absolute(self, a: Column) -> Column:
        return rounding.after_choice(self.whole[: len(a)], a, a, arithmetic.absolute(a))

    def _where_defined(self, values: Columns, work: Callable[[Columns, int], Columns]) -> Columns:
        """The work at each outcome or, if a function fails at a null one, at all the others."""
        values = tuple(map(self.full, values))
        rows = np.all([self.whole, *(~value.undefined() for value in values)], axis=0)
        try:
            if rows.all():
                return work(values, self.size)
        except (ValueError, ArithmeticError, LookupError):
            if (rows := self.table.charged).all():
                raise
        done = work(tuple(value.take(rows) for value in values), int(rows.sum()))
        return tuple(spread(column, rows, constant(sp.nan)) for column in done)

    def call(self, f: Function, values: Columns) -> Columns:
        def work(columns: Columns, n: int) -> Columns:
            # The function is called once for each distinct argument.
            rows = level_sets(columns, n) if values is not self.coordinates else None
            if rows is None or rows.count == n:
                return calls.call(f, columns, n)
            distinct = calls.call(f, [column.take(rows.firsts) for column in columns], rows.count)
            return tuple(column.take(rows.labels) for column in distinct)

        found = self._where_defined(values, work)
        return found if f.is_table else tuple(map(rounding.after_call, found))

    def from_array(self, array: Any) -> Columns:
        if len(array) != self.size:
            raise MeasureError(f"The space has {self.size} outcomes, but {len(array)} values were given.")
        columns = columns_of(array)
        missing = any(value is None for c in columns if isinstance(c, Objects) for value in c.occurring)
        if missing or any(column.undefined().any() for column in columns):
            raise MeasureError("A value of a random variable must not be NaN or None.")
        return columns

    def compare(self, relation: str, a: Column, b: Column) -> np.ndarray:
        defined = ~(a.undefined() | b.undefined()) & self.whole
        if defined.all():
            return arithmetic.compare(relation, a, b) & self.whole
        # An undefined value, such as that of 1/X where X = 0, is equal to nothing and in no order.
        holds = np.full(self.size, relation == "!=")
        holds[defined] = arithmetic.compare(relation, self.full(a).take(defined), self.full(b).take(defined))
        return holds

    def preimage(self, values: Columns, region: Region) -> np.ndarray:
        def work(columns: Columns, n: int) -> Columns:
            return (arithmetic.indicator(members_of(region, columns, n)),)

        (inside,) = self._where_defined(values, work)
        return self.compare("==", inside, constant(1))

    def cases(self, branches: Sequence[tuple[Column, np.ndarray]], otherwise: Column) -> Column:
        for value, mask in reversed(branches):
            otherwise = rounding.after_choice(mask, value, otherwise, where(mask, value, otherwise))
        return otherwise

    def indicator(self, condition: np.ndarray) -> Column:
        return arithmetic.indicator(condition)

    def row_of(self, outcome: Any) -> int:
        if (row := self.table.index(point := points.key(outcome))) is None:
            raise MeasureError(f"{point!r} is not an outcome of this space.")
        return row

    def at(self, values: Columns, outcome: Any) -> tuple[sp.Expr, ...]:
        row = self.row_of(outcome)
        return tuple(value.expr(row % len(value)) for value in values)

    def array(self, values: Columns, inexact: bool) -> np.ndarray:
        return results.as_array(tuple(map(self.full, values)), inexact)

    def members(self, condition: np.ndarray) -> frozenset[Hashable]:
        return frozenset(self.table.take(condition).keys())

    def everywhere(self, condition: np.ndarray) -> Verdict:
        if condition.all():
            return Verdict("proved", "It holds at each outcome.")
        outcome = self.outcome(int(condition.argmin()))
        return Verdict("refuted", f"It fails at the outcome {outcome}.", outcome)

    # Printing

    def show_values(self, values: Columns, name: Name, inexact: bool) -> Name:
        shown = (self.coordinates, [self.table.weights], list(map(self.full, values)))
        head = (names.OMEGA, names.PROBABILITY, name)
        return names.table(head, list(zip(*map(first_rows, shown), strict=True)), self.size)

    def show_set(self, condition: np.ndarray) -> Name:
        rows = np.flatnonzero(condition)
        return names.set_of(first_rows(self.table.take(rows[:SHOWN]).columns), len(rows))


def first_rows(columns: Iterable[Column]) -> list[Name]:
    """The rows that are printed."""
    heads = [column.take(slice(SHOWN)) for column in columns]
    entries = [[results.shown(e, head.inexact) for e in head.exprs()] for head in heads]
    rows = zip(*entries, strict=True) if heads else [()]
    return [names.of_value(row[0] if len(row) == 1 else row) for row in rows]
