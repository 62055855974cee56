"""On a finite Ω, a σ-algebra is the unions of its atoms, and measurable means constant on each atom."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures import points
from bayesmeasure.measures.finite import Table, arithmetic, calls
from bayesmeasure.measures.finite.column import Column, Objects, Ratios, constant
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.finite.reading import columns_of
from bayesmeasure.measures.finite.rows import concatenate, level_sets, where
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.sets import Region
from bayesmeasure.spaces import names, results, rounding
from bayesmeasure.spaces.listed.membership import members_of
from bayesmeasure.spaces.names import SHOWN, Name
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.parameters import first_failure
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


class ListedSets(Outcomes):
    """The functions, sets and σ-algebras of a listed space."""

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

    # Functions and sets

    def constant(self, value: Any) -> Column:
        column = constant(value)
        if column.undefined().any():
            raise MeasureError("A constant must be a real number or a label, not NaN.")
        return column

    def operate(self, operator: str, a: Column, b: Column) -> Column:
        return rounding.after_arithmetic(operator, a, b, _OPERATIONS[operator](a, b))

    def absolute(self, a: Column) -> Column:
        return rounding.after_choice(self.whole[: len(a)], a, a, arithmetic.absolute(a))

    def _where_defined(self, values: Columns, work: Callable[[Columns, int], Columns]) -> Columns:
        """The work at each outcome or, if a function fails at a null one, at all the others."""
        values = tuple(map(self.full, values))
        rows = ~np.any([~self.whole, *map(Column.undefined, values)], axis=0)
        try:
            if rows.all():
                return work(values, self.size)
        except (ValueError, ArithmeticError, LookupError):
            if (rows := self.table.charged).all():
                raise
        done = work(tuple(value.take(rows) for value in values), int(rows.sum()))
        position = np.where(rows, np.cumsum(rows), 0)
        return tuple(concatenate([constant(sp.nan), column]).take(position) for column in done)

    def call(self, f: Function, values: Columns) -> Columns:
        def work(columns: Columns, n: int) -> Columns:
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
        (inside,) = self._where_defined(
            values, lambda c, n: (arithmetic.indicator(members_of(region, c, n)),)
        )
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

    # σ-algebras

    def generate(self, values: Columns) -> Partition:
        return level_sets(values, self.size)

    def generators(self, algebra: Partition) -> Columns:
        return (Ratios(algebra.labels.astype(np.int64, copy=False)),)

    def join(self, g: Partition, h: Partition) -> Partition:
        return g.join(h)

    def meet(self, g: Partition, h: Partition) -> Partition:
        return g.meet(h)

    def own_algebra(self) -> Partition:
        return self.coarse or Partition.discrete(self.size)

    def completion(self, algebra: Partition) -> Partition:
        own = self.own_algebra()
        null = np.bincount(own.labels, self.table.charged)[own.labels] == 0
        return algebra.join(Partition.by_integers(np.where(null, own.labels + 1, 0)))

    def atoms(self, algebra: Partition) -> "_Blocks":
        return _Blocks(algebra.in_order())

    def measurable(self, values: Columns, algebra: Partition) -> Verdict:
        verdict = Verdict("proved", "It is constant on each atom.")
        for value in map(self.full, values):
            plain = isinstance(value, Ratios)
            if (pair := algebra.split_by(value.data if plain else value.levels().labels)) is None:
                continue
            first = algebra.firsts[algebra.labels]
            if isinstance(value, rounding.Rounded):
                beyond = np.abs(value.floats() - value.floats()[first]) > 2 * (
                    value.noise + value.noise[first]
                )
                if not beyond.any():
                    verdict = Verdict(
                        "checked", "It is constant on each atom, up to rounding.", tolerance=rounding.EPSILON
                    )
                    continue
                pair = int(first[beyond.argmax()]), int(beyond.argmax())
            elif value.free_symbols and isinstance(value, Objects) and not value.has_labels:
                row, found = first_failure(arithmetic.subtract(value, value.take(first)), "==", self.measure)
                if row is None:
                    verdict = verdict if found.status == "proved" else found
                    if found.status == "undecided":
                        return found
                    continue
                pair = int(first[row]), row
            a, b = map(self.outcome, pair)
            reason = f"It tells the outcomes {a} and {b} apart, and the σ-algebra does not."
            return Verdict("refuted", reason, (a, b))
        return verdict

    def factor(self, values: Columns, through: Columns, inexact: bool) -> "TabledFunction":
        rows = self.generate(through).in_order().firsts
        arguments = Table(
            [self.full(column).take(rows) for column in through], Ratios(np.ones(len(rows), int))
        )
        return TabledFunction(arguments, tuple(self.full(value).take(rows) for value in values), inexact)

    # Printing

    def show_values(self, values: Columns, name: Name, inexact: bool) -> Name:
        shown = (self.coordinates, [self.table.weights], list(map(self.full, values)))
        head = (names.OMEGA, names.PROBABILITY, name)
        return names.table(head, list(zip(*map(_first_rows, shown), strict=True)), self.size)

    def show_set(self, condition: np.ndarray) -> Name:
        rows = np.flatnonzero(condition)
        return names.set_of(_first_rows(self.table.take(rows[:SHOWN]).columns), len(rows))

    def show_algebra(self, algebra: Partition, name: Name) -> Name:
        atoms = self.atoms(algebra)
        shown = names.listing((self.show_set(atoms[i]) for i in range(min(len(atoms), SHOWN))), len(atoms))
        return names.equation(name, shown.inside("σ({})", r"\sigma\left({}\right)"))


def _first_rows(columns: Iterable[Column]) -> list[Name]:
    heads = [column.take(slice(SHOWN)) for column in columns]
    rows = zip(*([results.shown(e, head.inexact) for e in head.exprs()] for head in heads), strict=True)
    return (
        [names.of_value(row[0] if len(row) == 1 else row) for row in rows] if heads else [names.of_value(())]
    )


class _Blocks(Sequence[np.ndarray]):
    """The blocks of a partition as masks, each made when it is asked for."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition

    def __len__(self) -> int:
        return self.partition.count

    def __getitem__(self, i: Any) -> Any:
        return self.partition.labels == range(len(self))[i]


class TabledFunction(names.Shown):
    """A function on finitely many points."""

    def __init__(self, arguments: Table, values: Columns, inexact: bool) -> None:
        self._arguments, self._values, self._inexact = arguments, values, inexact

    def __call__(self, *point: Any) -> Any:
        entries = points.coordinates(point)
        if (row := self._arguments.index(points.key(point))) is not None:
            return results.as_value([value.expr(row) for value in self._values], self._inexact)
        if not any(entry.free_symbols for entry in entries) or len(entries) != self._arguments.dimension:
            raise MeasureError(
                f"The function is defined on the values of its variable, and {points.key(point)!r} is none."
            )
        rows = zip(*(column.exprs() for column in self._arguments.columns), strict=True)
        where = [sp.And(*map(sp.Eq, entries, row)) for row in rows]
        formulas = [sp.Piecewise(*zip(value.exprs(), where, strict=True)) for value in self._values]
        return results.as_value(formulas, self._inexact)

    def _shown(self) -> Name:
        rows = zip(_first_rows(self._arguments.columns), _first_rows(self._values), strict=True)
        y = names.word("y")
        return names.table((y, names.applied(names.word("g"), y)), list(rows), len(self._arguments))
