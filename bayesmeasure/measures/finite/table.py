"""A finite measure as a table: μ = Σᵢ wᵢ δ(xᵢ), with the xᵢ distinct."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.numbers import exact, has_float, substitute
from bayesmeasure.errors import LimitError, MeasureError, NotIntegrableError, UndecidedError
from bayesmeasure.measures.finite import arithmetic, calls
from bayesmeasure.measures.finite.column import UNKNOWN, Column, Floats, Objects, Ratios, column_of, constant
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.functions import Function

#: The most points that a product is ever written out to.
MOST_OUTCOMES = 20_000_000
#: The most 64-bit numbers, over all its points, that a product is ever written out to.
MOST_ENTRIES = 5 * MOST_OUTCOMES


def require_listable(outcomes: int, dimension: int = 1) -> None:
    """Refuse, before any work is done, to list more than the limits allow."""
    if outcomes > MOST_OUTCOMES or outcomes * dimension > MOST_ENTRIES:
        size = f"{outcomes:,}" if outcomes < 10**15 else f"about 10^{math.log10(outcomes):.0f}"
        raise LimitError(
            f"This would list {size} outcomes, with {dimension} numbers for each. The limits are "
            f"{MOST_OUTCOMES:,} outcomes, and {MOST_ENTRIES:,} numbers in all."
        )


class Table:
    """Distinct points, as one column per coordinate, and their weights. Build one with `Table.of`."""

    def __init__(self, columns: Iterable[Column], weights: Column) -> None:
        self.columns, self.weights = tuple(columns), weights

    @classmethod
    def of(cls, points: Any, weights: Any = None) -> Table:
        """The measure with these weights, or the uniform probability. Repeats add up."""
        for name, given in (("points", points), ("weights", () if weights is None else weights)):
            if isinstance(given, str | bytes) or not isinstance(given, Iterable):
                raise TypeError(f"The {name} must be a list or an array, not {given!r}.")
        points = points if hasattr(points, "__len__") else list(points)
        require_listable(n := len(points))
        columns = calls.columns_of(points)
        _require_finite(columns, "A point")
        if weights is None:
            return cls.merged(columns, Ratios(np.ones(n, np.int64), max(n, 1)))
        column = _as_weights(column_of(weights))
        if len(column) != n:
            raise MeasureError(f"There are {n} points but {len(column)} weights.")
        return cls.merged(columns, column)

    @classmethod
    def merged(cls, columns: Sequence[Column], weights: Column) -> Table:
        """The table of rows that may repeat, in the order in which they first appear."""
        if columns and not isinstance(columns[0], Objects):
            data = columns[0].data
            if (data[1:] > data[:-1]).all():
                return cls(columns, weights)
        rows = arithmetic.levels(columns, len(weights))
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
        return calls.rows_of(self.columns, len(self))

    def key(self, i: int) -> Hashable:
        return self.take(slice(i, i + 1)).keys()[0]

    def weights_list(self) -> list[sp.Expr]:
        return self.weights.exprs()

    @cached_property
    def _rows(self) -> dict[Hashable, int]:
        return {point: i for i, point in enumerate(self.keys())}

    def index(self, key: Hashable) -> int | None:
        """The row of the point with this key, or None."""
        entries = key if isinstance(key, tuple) else (key,)
        if len(entries) != self.dimension:
            return None
        written = [*self.columns, column_of(entries)]
        by_value = any(isinstance(column, Objects) and column.has_formulas for column in written)
        # A scan is cheaper than hashing every point, until the look-ups become many.
        often = next(self.__dict__.setdefault("_look_ups", count())) > 50
        hashed = len(self) <= 4096 or often or any(isinstance(column, Objects) for column in written)
        if hashed and (key in self._rows or not by_value):
            return self._rows.get(key)
        rows = np.arange(len(self))
        for column, entry in zip(self.columns, entries, strict=True):
            if by_value:
                labels = arithmetic.concatenate([column.take(rows), constant(entry)]).levels().labels
                rows = rows[labels[:-1] == labels[-1]]
            else:
                rows = rows[arithmetic.compare("==", column.take(rows), constant(entry))]
        return int(rows[0]) if len(rows) else None

    def membership(self, other: Table) -> Callable[[Hashable], bool]:
        """Whether a point of `other` is one of this table's, however it is written: log 4 is 2 log 2."""
        if any(isinstance(c, Objects) and c.has_formulas for c in (*self.columns, *other.columns)):
            return lambda key: self.index(key) is not None
        return self._rows.__contains__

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
        columns = [arithmetic.concatenate(pair) for pair in zip(self.columns, other.columns, strict=True)]
        return Table.merged(columns, _as_weights(arithmetic.concatenate([self.weights, other.weights])))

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

        def replaced(column: Column) -> Column:
            if column.free_symbols.isdisjoint(values):
                return column
            return column_of([substitute(e, values) for e in column.exprs()], column.inexact or inexact)

        columns = [replaced(column) for column in self.columns]
        _require_finite(columns, "A point")
        return Table.merged(columns, _as_weights(replaced(self.weights)))

    def same(self, other: Table) -> bool:
        """Whether the two are equal as measures, by exact value."""
        a, b = self.positive(), other.positive()
        if len(a) != len(b) or not len(a) or a.dimension != b.dimension:
            return len(a) == len(b) == 0
        both = [arithmetic.concatenate(pair) for pair in zip(a.columns, b.columns, strict=True)]
        rows = arithmetic.levels(both, 2 * len(a))
        if rows.count != len(a):
            return False
        return not arithmetic.sides(a.weights.take(rows.firsts[rows.labels[len(a) :]]), b.weights).any()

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
        if arithmetic.undefined(total).any():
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
            zero = weights.take(slice(0)).total()
            rows = np.where(self.charged, np.cumsum(self.charged), 0)
            weights = arithmetic.concatenate([zero, weights]).take(rows)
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

    def fibres(self, f: Function) -> dict[Hashable, Table]:
        table, columns = self._wherever_defined(lambda t: t._mapped(f))
        rows = arithmetic.levels(columns, len(table)).in_order()
        values = calls.rows_of([column.take(rows.firsts) for column in columns], rows.count)
        return {value: table.take(block) for value, block in zip(values, rows.blocks(), strict=True)}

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

    def blocks(self, partition: Partition) -> list[Table]:
        """The restriction to each block of a partition of the rows."""
        return [self.take(block) for block in partition.blocks()]


def as_array(column: Column) -> np.ndarray:
    """Integers as integers, labels as objects, and other numbers as floats."""
    if isinstance(column, Ratios) and (whole := column.reduced()).denominator == 1:
        return whole.holding(whole.bound)
    return column.data if isinstance(column, Objects) and column.has_labels else column.floats()


def _require_finite(columns: Iterable[Column], name: str) -> None:
    for column in columns:
        if isinstance(column, Objects) and column.has_formulas:
            for value in column.data.tolist():
                number = isinstance(value, sp.Expr) and not value.free_symbols
                if number and (value.has(sp.nan, sp.zoo) or value.is_real is False):
                    shown = "NaN" if value is sp.nan else value
                    raise MeasureError(f"{name} must be a finite real number, not {shown}.")


def _as_weights(column: Column) -> Column:
    """The column, once it is seen to hold weights. Fractions among floats become floats."""
    if isinstance(column, Objects):
        if column.has_labels:
            label = next(v for v in column.data if not isinstance(v, int | float | Fraction | sp.Expr))
            raise TypeError(f"A weight must be a number, not {label!r}.")
        _require_finite([column], "A weight")
        if column.inexact and not column.has_formulas:
            column = arithmetic.rounded(column) or column
    negative = column.signs() == -1 if isinstance(column, Objects) else column.data < 0
    if negative.any():
        raise MeasureError(f"A weight must not be negative, but one is {column.key(int(negative.argmax()))}.")
    return column
