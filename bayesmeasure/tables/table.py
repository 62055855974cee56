"""A finite measure as a table: μ = Σᵢ wᵢ δ(xᵢ), with the xᵢ distinct."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import (
    MOST_ENTRIES,
    MOST_OUTCOMES,
    LimitError,
    MeasureError,
    NotIntegrableError,
    UndecidedError,
)
from bayesmeasure.domains import Function, Index, containers, points
from bayesmeasure.symbolic import exact, has_float, is_number
from bayesmeasure.tables import arithmetic, calls
from bayesmeasure.tables.column import (
    Column,
    Consecutive,
    Floats,
    Objects,
    Ratios,
    as_written,
    column_of,
    constant,
)
from bayesmeasure.tables.entries import UNKNOWN
from bayesmeasure.tables.partition import Partition
from bayesmeasure.tables.reading import columns_of
from bayesmeasure.tables.rows import concatenate, level_sets, locate, rows_of, spread, substituted


def require_listable(outcomes: int, dimension: int = 1) -> None:
    """Refuse, before any work is done, to list more than the limits allow."""
    if outcomes > MOST_OUTCOMES or outcomes * dimension > MOST_ENTRIES:
        size = f"{outcomes:,}" if outcomes < 10**15 else f"about 10^{math.log10(outcomes):.0f}"
        raise LimitError(
            f"This would list {size} outcomes, with {dimension} number{'s' * (dimension != 1)} for each. "
            f"The limits are {MOST_OUTCOMES:,} outcomes, and {MOST_ENTRIES:,} numbers in all."
        )


class Table:
    """Distinct points, as one column per coordinate, and their weights. Build one with `Table.of`."""

    def __init__(self, columns: Iterable[Column], weights: Column) -> None:
        self.columns, self.weights = tuple(columns), weights
        self._look_ups = 0

    @classmethod
    def of(cls, points: Any, weights: Any = None) -> Table:
        """The measure with these weights, or the uniform probability. Repeats add up."""
        points = _listed(points, "points")
        n, columns = len(points), columns_of(points, as_written)
        _require_finite(columns, "A point")
        if weights is None:
            return cls.merged(columns, Ratios(np.ones(n, np.int64), max(n, 1)))
        column = _as_weights(column_of(_listed(weights, "weights")))
        if len(column) != n:
            raise MeasureError(f"There are {n} points but {len(column)} weights.")
        return cls.merged(columns, column)

    @classmethod
    def merged(cls, columns: Sequence[Column], weights: Column) -> Table:
        """The table of rows that may repeat, in the order in which they first appear."""
        if columns and _is_monotone(columns[0]):
            return cls(columns, weights)
        rows = level_sets(columns, len(weights))
        if rows.count == len(weights):
            return cls(columns, weights)
        order = np.argsort(rows.firsts)
        return cls([column.take(rows.firsts[order]) for column in columns], weights.sum_by(rows).take(order))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Table, (self.columns, self.weights)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        head = self.take(slice(8))
        rows = [f"{point!r}: {w}" for point, w in zip(head.keys(), head.weights.keys(), strict=True)]
        return f"Table({{{', '.join(rows + ['…'] * (len(self) > 8))}}})"

    @property
    def dimension(self) -> int:
        return len(self.columns)

    @property
    def inexact(self) -> bool:
        """Whether a float is among the points or weights."""
        return self.weights.inexact or any(column.inexact for column in self.columns)

    @cached_property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.weights.free_symbols.union(*(column.free_symbols for column in self.columns))

    @property
    def is_symbolic(self) -> bool:
        return bool(self.free_symbols)

    def keys(self) -> list[Hashable]:
        return rows_of(self.columns, len(self))

    def key(self, i: int) -> Hashable:
        return self.take(slice(i, i + 1)).keys()[0]

    def weights_list(self) -> list[sp.Expr]:
        return self.weights.exprs()

    @cached_property
    def _rows(self) -> Index:
        return Index(self.keys())

    @property
    def has_formulas(self) -> bool:
        """Whether some point could be written in another way, as log 4 is 2 log 2."""
        return any(column.has_formulas for column in self.columns)

    def index(self, key: Hashable) -> int | None:
        """The row of the point with this key, or None."""
        entries = key if isinstance(key, tuple) else (key,)
        if len(entries) != self.dimension:
            return None
        wanted = [constant(entry) for entry in entries]
        by_value = self.has_formulas or any(column.has_formulas for column in wanted)
        self._look_ups += 1
        scan = len(self) > 4096 and self._look_ups <= 50  # which is cheaper than hashing every point
        if not scan and ((known := self._rows.find(key)) is not None or not by_value):
            return known
        if by_value:
            return row if (row := int(locate(wanted, self.columns)[0])) >= 0 else None
        agree = [arithmetic.compare("==", *pair) for pair in zip(self.columns, wanted, strict=True)]
        return next(iter(np.flatnonzero(np.all(agree, axis=0)).tolist()), None)

    def membership(self, other: Table) -> Callable[[Hashable], bool]:
        """Whether a point of `other` is one of this table's, however it is written."""
        if self.has_formulas or other.has_formulas:
            return lambda key: self.index(key) is not None
        if self.inexact and not other.inexact:  # no float here may equal two of its points
            for key in self.keys():
                other.index(key)
        return lambda key: self._rows.find(key) is not None

    def at(self, points: Any) -> Table:
        """The rows (x, μ({x})) for each of a user's points x, which may repeat."""
        columns = columns_of(points)
        _require_finite(columns, "A point")
        rows = locate(columns, self.columns)
        return Table(columns, spread(self.weights.take(rows[rows >= 0]), rows >= 0, constant(0)))

    def weight_at(self, key: Hashable) -> sp.Expr:
        return sp.S.Zero if (i := self.index(key)) is None else self.weights.expr(i)

    @cached_property
    def mass(self) -> sp.Expr:
        return self.weights.total().expr()

    # New tables from old

    def take(self, rows: Any) -> Table:
        """The restriction to some rows, given by indices, a mask or a slice."""
        return Table([column.take(rows) for column in self.columns], self.weights.take(rows))

    @cached_property
    def charged(self) -> np.ndarray:
        """Where the weight is not exactly 0."""
        return np.asarray(
            (self.weights.signs() if isinstance(self.weights, Objects) else self.weights.data) != 0
        )

    def positive(self) -> Table:
        return self if self.charged.all() else self.take(self.charged)

    def scaled(self, c: sp.Expr, inexact: bool = False) -> Table:
        return Table(self.columns, _as_weights(arithmetic.multiply(self.weights, constant(c, inexact))))

    def normalized(self) -> Table:
        """The probability measure proportional to this one, which must have positive mass."""
        return Table(self.columns, arithmetic.divide(self.weights, self.weights.total()))

    def plus(self, other: Table) -> Table:
        if not len(self) or not len(other):
            return self if len(self) else other
        if self.dimension != other.dimension:
            raise MeasureError(
                f"Measures on {self.dimension} and on {other.dimension} coordinates cannot be added."
            )
        columns = [concatenate(pair) for pair in zip(self.columns, other.columns, strict=True)]
        return Table.merged(columns, _as_weights(concatenate([self.weights, other.weights])))

    def times(self, other: Table) -> Table:
        # A long exact weight takes the room of one coordinate for each 64 bits.
        bits = sum(w.bound.bit_length() for w in (self.weights, other.weights) if isinstance(w, Ratios))
        require_listable(len(self) * len(other), self.dimension + other.dimension + bits // 64)
        left = self.take(np.repeat(np.arange(len(self)), len(other)))
        right = other.take(np.tile(np.arange(len(other)), len(self)))
        return Table(left.columns + right.columns, arithmetic.multiply(left.weights, right.weights))

    def marginal(self, indices: Iterable[int]) -> Table:
        return Table.merged([self.columns[i] for i in indices], self.weights)

    def subs(self, mapping: Mapping[Any, Any]) -> Table:
        values = {old: exact(new) for old, new in mapping.items()}
        inexact = has_float(*mapping.values())
        *columns, weights = (substituted(c, values, inexact) for c in (*self.columns, self.weights))
        _require_finite(columns, "A point")
        return Table.merged(columns, _as_weights(weights))

    def same(self, other: Table) -> bool:
        """Whether the two are equal as measures, by exact value."""
        if not (self.charged.any() and other.charged.any()) or self.dimension != other.dimension:
            return not (self.charged.any() or other.charged.any())
        ours, theirs = self.beside(other)
        return not arithmetic.sides(ours.weights, theirs.weights).any()

    def beside(self, other: Table) -> tuple[Table, Table]:
        """The two measures on one list of points, which begins with this table's."""
        if self.columns is other.columns:
            return self, other
        tables = [table for table in (self, other) if len(table)]  # an empty one has any dimension
        columns = [concatenate(parts) for parts in zip(*(table.columns for table in tables), strict=True)]
        ours = np.arange(len(self) + len(other)) < len(self)
        rows = level_sets(columns, len(ours)).in_order()
        points = [column.take(rows.firsts) for column in columns]
        return (
            Table(points, self.weights.sum_by(Partition(rows.labels[ours], rows.count))),
            Table(points, other.weights.sum_by(Partition(rows.labels[~ours], rows.count))),
        )

    def sorted(self) -> Table:
        """The same table in increasing order, if its points are numbers or tuples of them."""
        if any(isinstance(column, Objects) and arithmetic.rounded(column) is None for column in self.columns):
            return self
        rows = np.arange(len(self))
        for column in reversed(self.columns):
            rows = rows[arithmetic.order(column.take(rows))]
        return self.take(rows)

    # With a user's function

    def integral(self, values: Column) -> sp.Expr:
        """Σ wᵢ vᵢ, where 0 · ∞ = 0."""
        total = arithmetic.dot(self.weights, values)
        if total.undefined().any():
            raise NotIntegrableError("The integral is ∞ − ∞.")
        return total.expr()

    def integrate(self, f: Function) -> sp.Expr:
        table = self.positive()
        return table.integral(calls.numbers_from(f, table.columns, len(table)))

    def weighted(self, f: Function) -> Table:
        table = self.positive()
        factors = _as_weights(calls.numbers_from(f, table.columns, len(table)))
        weights = arithmetic.multiply(table.weights, factors)
        if table is not self:  # f need not be defined at a point of weight 0, which stays in its place
            weights = spread(weights, self.charged, constant(0))
        return Table(self.columns, weights)

    def _wherever_defined(self, work: Callable[[Table], Any]) -> Any:
        """The work on all points or, if a function fails at one of weight 0, on the others."""
        try:
            return work(self)
        except (ValueError, ArithmeticError, LookupError):
            if self.charged.all():
                raise
        return work(self.positive())

    def restricted(self, f: Function) -> Table:
        kept: Table = self._wherever_defined(lambda t: t.take(calls.mask_from(f, t.columns, len(t))))
        return kept

    def _mapped(self, f: Function) -> tuple[Table, tuple[Column, ...]]:
        columns = calls.call(f, self.columns, len(self))
        _require_finite(columns, "A point of the image")
        return self, columns

    def image(self, f: Function) -> Table:
        table, columns = self._wherever_defined(lambda t: t._mapped(f))
        return Table.merged(columns, table.weights).sorted()

    def fibres(self, f: Function) -> Fibres:
        return Fibres(*self._wherever_defined(lambda t: t._mapped(f)))

    # Numerical views

    def column(self, i: int) -> np.ndarray:
        view = self.columns[i].floats().view()
        view.flags.writeable = False
        return view

    def log_weights(self) -> np.ndarray:
        weights = arithmetic.rounded(self.weights) or Floats(self.weights.floats())
        with np.errstate(divide="ignore"):
            logs: np.ndarray = np.log(weights.data)
        return logs if weights.exponents is None else logs + weights.exponents * math.log(2)

    def reweighted_by_logs(self, log_factors: np.ndarray) -> tuple[Table, float]:
        """The table with weights ∝ wᵢ·exp(log_factors[i]), and the log of the sum of those.

        Where that sum is 0 or ∞, its log is −∞ or ∞ and the table comes back as it was.
        """
        logs = self.log_weights() + np.where(self.charged, log_factors, 0)
        if np.isnan(logs).any():
            raise MeasureError(f"The factor at the point {self.key(int(np.isnan(logs).argmax()))} is NaN.")
        if not math.isfinite(top := float(logs.max(initial=-np.inf))):
            return self, top
        logs = np.where(np.isfinite(logs), np.maximum(logs - top, -1e17), -np.inf)
        exponents = np.where(np.isfinite(logs) & (logs < -600), np.floor(logs / math.log(2)), 0)
        rest = np.where(exponents < 0, (logs - exponents * math.log(2)).clip(0, 1), logs)
        weights = Floats.scaled(np.exp(rest), exponents.astype(np.int64))
        return Table(self.columns, weights).normalized(), top + math.log(weights.total().floats()[0])

    # Summaries

    def _line(self) -> Column:
        if self.dimension != 1:
            raise MeasureError(f"This needs a measure on the line, not on {self.dimension} coordinates.")
        return self.columns[0]

    def cdf(self, x: sp.Expr) -> sp.Expr:
        side = arithmetic.sides(self._line(), constant(x))
        unsure = self.take(side == UNKNOWN)
        steps = zip(unsure.columns[0].exprs(), unsure.weights_list(), strict=True)
        return sp.Add(self.take(side <= 0).mass, *(sp.Piecewise((w, x >= p), (0, True)) for p, w in steps))

    def quantile(self, q: sp.Expr) -> sp.Expr:
        """inf{x : F(x) ≥ q} among the points of positive weight."""
        if self.is_symbolic or q.free_symbols:
            raise UndecidedError("A quantile of a finite measure needs numbers. Use subs first.")
        table = self.positive()
        table = table.take(arithmetic.order(table._line()))
        # Float weights such as ten times 0.1 are meant to reach 0.8 at the eighth point.
        level = constant(q * (1 - sp.Rational(1, 2**50)) if table.weights.inexact and q != 1 else q)
        level = arithmetic.multiply(level, table.weights.total())

        def reached(i: int) -> bool:
            return q != 1 and bool(
                arithmetic.compare(">=", table.weights.take(slice(i + 1)).total(), level)[0]
            )

        return table.columns[0].expr(bisect_left(range(len(table) - 1), True, key=reached))

    def moment(self, powers: tuple[int, ...], about: tuple[sp.Expr, ...] | None = None) -> sp.Expr:
        """∫ ∏ (xᵢ − aboutᵢ)^powersᵢ dμ."""
        table, values = self.positive(), constant(1)
        for i, k in enumerate(powers):
            if k:
                column = table.columns[i]
                if about is not None:
                    column = arithmetic.subtract(column, constant(about[i]))
                values = arithmetic.multiply(values, arithmetic.power(column, constant(k)))
        return table.integral(values)

    def mode(self) -> Hashable:
        """The first point of the largest weight."""
        if not len(self) or self.weights.free_symbols:
            raise UndecidedError("A mode needs weights that are numbers, and at least one point.")
        return self.key(int(arithmetic.order(arithmetic.negative(self.weights))[0]))

    def sample(self, n: int, generator: np.random.Generator) -> np.ndarray:
        logs = self.log_weights()
        chances = np.exp(logs - logs.max())
        rows = generator.choice(len(self), n, p=chances / chances.sum())
        arrays = [as_array(column)[rows] for column in self.columns]
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1) if arrays else np.empty((n, 0))


class Fibres(Mapping[Hashable, Table]):
    """A table's restriction to each level set of some columns. One is cut out only when it is asked for."""

    def __init__(self, table: Table, columns: Sequence[Column]) -> None:
        self.table, self.levels = table, level_sets(columns, len(table)).in_order()
        values = rows_of([column.take(self.levels.firsts) for column in columns], self.levels.count)
        self.index = points.Index(values)
        #: The values whose fibres have mass.
        self.charged = [values[i] for i in np.unique(self.levels.labels[table.charged])]

    def __getitem__(self, value: Hashable) -> Table:
        if (i := self.index.find(value)) is None:
            raise KeyError(value)
        return self.table.take(self.levels.block(i))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.index.positions)

    def __len__(self) -> int:
        return self.levels.count


def as_array(column: Column) -> np.ndarray:
    """Integers as integers, labels as objects, and other numbers as floats."""
    if isinstance(column, Objects) and not column.has_labels and not column.has_formulas:
        column = column_of(column.values, column.inexact).take(
            slice(None) if column.codes is None else column.codes
        )
    if isinstance(column, Ratios) and (whole := column.reduced()).denominator == 1:
        return whole.holding(whole.bound)
    return column.data if column.has_labels else column.floats()


def _listed(values: Any, name: str) -> Any:
    """A user's points or weights as something with a length, once that is seen to be within the limit."""
    iterable = (
        isinstance(values, Iterable)
        and not isinstance(values, str | bytes)
        and getattr(values, "ndim", 1) > 0
    )
    if not (iterable or containers.is_sequence(values)):
        raise TypeError(f"The {name} must be a list or an array, not {values!r}.")
    if isinstance(values, set | frozenset):
        values = containers.in_order(values)
    if not hasattr(values, "__len__"):
        values = list(islice(values, MOST_OUTCOMES + 1))
    # Python cannot give the length of a vast range.
    require_listable(
        (values.stop - values.start) // values.step if isinstance(values, range) else len(values)
    )
    return values


def _is_monotone(column: Column) -> bool:
    """Whether the values are plainly distinct, since they increase or decrease."""
    if isinstance(column, Consecutive | Objects) or (
        isinstance(column, Floats) and column.exponents is not None
    ):
        return isinstance(column, Consecutive)
    return bool((column.data[1:] > column.data[:-1]).all() or (column.data[1:] < column.data[:-1]).all())


def _is_no_real_number(value: sp.Expr) -> bool:
    return not value.free_symbols and (value.has(sp.nan, sp.zoo) or value.is_real is False)


def _require_finite(columns: Iterable[Column], name: str) -> None:
    for column in columns:
        if column.has_formulas and (bad := column.where_formula(_is_no_real_number)).any():
            value = column.key(int(bad.argmax()))
            raise MeasureError(
                f"{name} must be a finite real number, not {'NaN' if value is sp.nan else value}."
            )


def _as_weights(column: Column) -> Column:
    """The column, once it is seen to hold weights. Fractions among floats become floats."""
    if column.has_labels:
        label = next(value for value in column.data if not is_number(value))
        raise TypeError(f"A weight must be a number, not {label!r}.")
    _require_finite([column], "A weight")
    if isinstance(column, Objects) and column.inexact and not column.has_formulas:
        column = arithmetic.rounded(column) or column
    negative = column.signs() == -1 if isinstance(column, Objects) else column.data < 0
    if negative.any():
        raise MeasureError(f"A weight must not be negative, but one is {column.key(int(negative.argmax()))}.")
    return column
