"""A product over rows of data: log ∏ baseᵢ^pᵢ = Σ pᵢ log baseᵢ.

Rounding leaves an error of about ε Σ|pᵢ log baseᵢ| in that sum, however small the sum is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.effort import spend
from bayesmeasure.quadrature.formulas.arithmetic import (
    BLOCK,
    Array,
    Constant,
    Coordinate,
    Formula,
    Frame,
    Logged,
    Node,
    Points,
    count,
    distinct,
    flattened,
    select,
)
from bayesmeasure.quadrature.formulas.compiler import Compiler, rule
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.operations import OnePlus, Power, Scaled, excluded
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import Discrete, RowProduct, Rows, column

Columns = dict[sp.Symbol, np.ndarray]


class Raised(NamedTuple):
    """A base to a power, which is one number or an array with one for each row."""

    base: Node
    power: Array
    #: Whether the bases of several rows may be multiplied before their log is taken.
    quick: bool = False


def _blocks(points: Points, columns: Columns) -> Iterator[tuple[slice, slice, Frame, bool]]:
    """Each point with each row, in blocks: the points, the rows, their frame, and whether it lies sideways.

    Arrays in a frame have a line for each row, or if sideways for each point: NumPy is fastest along the
    longer side.
    """
    length = len(next(iter(columns.values())))
    height = min(length, 2 * BLOCK)
    width = 2 * BLOCK // height
    sideways = height > min(width, count(points))
    for first in range(0, count(points), width):
        some = slice(first, first + width)
        here = select(points, (some, None) if sideways else some)
        for start in range(0, length, height):
            rows = slice(start, start + height)
            data = {x: Coordinate(c[rows] if sideways else c[rows, None]) for x, c in columns.items()}
            yield some, rows, Frame(here | data), sideways


def _log_of_product(values: np.ndarray, sideways: bool) -> np.ndarray:
    """Σ log over the rows, for numbers ≥ 1, with one logarithm for sixteen of them. It may overflow."""
    values = values.T if sideways else values
    whole = len(values) - len(values) % 16
    products = values[:whole].reshape(16, whole // 16, *values.shape[1:]).prod(axis=0)
    return np.log(products).sum(axis=0) + np.log(values[whole:].prod(axis=0))


class RowByRow:
    """Powers whose bases hold data, so that they must be computed anew for each row."""

    def __init__(self, columns: Columns, operations: int) -> None:
        self.columns, self.operations = columns, operations
        self.length = len(next(iter(columns.values())))
        self.powers: list[Raised] = []

    def log(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The log of their product at each point, and the size of what was added up."""
        n = count(points)
        spend(self.operations * self.length * n)
        total, size, outside = np.zeros(n), np.zeros(n), np.zeros(n, dtype=bool)
        for some, rows, frame, sideways in _blocks(points, self.columns):
            for base, power, quick in self.powers:
                if quick and (log := _log_of_product(base.value(frame), sideways)).max() < np.inf:
                    log = power * log
                    size[some] += abs(power) * frame.shape[-1 if sideways else 0]
                else:
                    logs = np.broadcast_to(base.log(frame)[1], frame.shape)
                    log = ((logs if sideways else logs.T) * (power[rows] if np.ndim(power) else power)).sum(
                        axis=-1
                    )
                total[some] += log
                size[some] += np.abs(log)
            if (off := excluded([raised.base for raised in self.powers], frame)) is not False:
                outside[some] |= np.broadcast_to(off, frame.shape).any(axis=-1 if sideways else 0)
        total[outside] = -np.inf
        return total, size


def _running_sums(terms: np.ndarray) -> np.ndarray:
    """0 and the partial sums, with what rounding took from each addition put back."""
    sums = np.concatenate([[0], np.cumsum(terms)])
    added = np.diff(sums)
    sums[1:] += np.cumsum((sums[:-1] - (sums[1:] - added)) + (terms - added))
    return sums


class Deviations(Node):
    """∏ exp(c · |x − m|) over a column x, from running sums of the sorted data: log n work for each m."""

    nonnegative = True

    def __init__(self, c: Node, m: Node, data: np.ndarray, counts: np.ndarray) -> None:
        order = np.argsort(data)
        self.c, self.m, self.middle = c, m, data[order[len(data) // 2]]
        self.data = data[order] - self.middle
        self.counts, self.sums = map(_running_sums, (counts[order], counts[order] * self.data))

    @classmethod
    def of(cls, compile: Compiler, factor: sp.Expr, columns: Columns, counts: Array) -> Node | None:
        """The product of a factor over the rows, if it has this form."""
        if not isinstance(factor, sp.exp) or len(held := factor.free_symbols & columns.keys()) != 1:
            return None
        (x,) = held
        c, size = factor.exp.as_independent(x, as_Add=False)
        if (
            not isinstance(size, sp.Abs)
            or (line := linear(size.args[0], x)) is None
            or line[0] not in (1, -1)
        ):
            return None
        return cls(
            compile(c), compile(-line[1] * line[0]), columns[x], np.broadcast_to(counts, len(columns[x]))
        )

    def _log(self, frame: Frame) -> Logged:
        m = self.m.value(frame) - self.middle
        below = np.searchsorted(self.data, m)
        total = m * (2 * self.counts[below] - self.counts[-1]) + (self.sums[-1] - 2 * self.sums[below])
        sign, log = self.c.log(frame)
        far = self.m.log(frame)[1] + np.log(self.counts[-1])
        plain = self.c.value(frame) * total
        return 1.0, np.where(
            np.isfinite(plain) & (plain != 0),
            plain,
            sign * np.exp(log + np.where(total < np.inf, np.log(total), far)),
        )


class Likelihood(Node):
    """∏ factor over rows of data. Its factors are sorted by how much work they need."""

    nonnegative = True

    def __init__(self, compile: Compiler, factor: sp.Expr, rows: Rows) -> None:
        self.compile = compile
        self.columns = {column(j): data for j, data in enumerate(rows.columns)}
        self.length = len(rows.columns[0])
        counts = 1.0 if rows.counts is None else np.asarray(rows.counts, dtype=float)
        self.counts = _collapsed(counts)
        self.operations = 4 + compile.size(factor) // 2
        #: Bases without data, each with the sum of its powers over the rows.
        self.common: list[tuple[Node, Node]] = []
        #: Products over all the rows that have a quicker way of their own.
        self.whole: list[Node] = []
        #: The rest, by the rows in which their powers are not 0.
        self.groups: dict[bytes, RowByRow] = {}
        #: The log of what holds no variable, and the size of what was added up for it.
        self.offset, self.offset_size = 0.0, self._summed(1.0)
        for part in factors(factor):
            for base, p in self._cases_as_powers(part) or [self._as_power(part)]:
                self._take(base, p)

    def _has_data(self, expr: sp.Basic) -> bool:
        return not self.compile.symbols(expr).isdisjoint(self.columns)

    def _only_data(self, expr: sp.Basic) -> bool:
        return self.compile.symbols(expr).issubset(self.columns)

    def _summed(self, power: Array) -> float:
        total = self.counts * power
        return float(total.sum() if np.ndim(total) else total * self.length)

    def _as_power(self, part: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        return part.args if part.is_Pow and self._only_data(part.exp) else (part, sp.S.One)

    def _cases_as_powers(self, part: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        """[aᵖ if c, else 1] as a^(p·1[c]), if a holds no data and c only data and discrete variables."""
        if not part.is_Piecewise:
            return []
        values, conditions = zip(*part.args, strict=True)
        if not all(isinstance(x, Discrete) or x in self.columns for x in sp.Tuple(*conditions).free_symbols):
            return []
        powers = []
        for i, value in enumerate(values):
            for base, p in map(self._as_power, factors(value)):
                if isinstance(base, sp.exp) and p == 1:  # exp(g(θ) h(x)) = exp(g(θ))^h(x)
                    g, h = base.exp.as_independent(*self.columns, as_Add=False)
                    base, p = (sp.exp(g), h) if self._only_data(h) else (base, p)
                if self._has_data(base) or base == 0:
                    return []
                powers.append(
                    (base, sp.Piecewise(*((p if i == j else 0, c) for j, c in enumerate(conditions))))
                )
        return powers

    def _take(self, base: sp.Expr, p: sp.Expr) -> None:
        if not self._only_data(p):
            self.common.append((self.compile(base), self._tally(p)))
            return
        power = _collapsed(self.compile(p).value(Frame({x: Coordinate(c) for x, c in self.columns.items()})))
        if not self._has_data(base):
            self.common.append((self.compile(base), Constant(self._summed(power))))
        elif (
            p == 1
            and not self._only_data(base)
            and (node := Deviations.of(self.compile, base, self.columns, self.counts))
        ):
            self.whole.append(node)
        elif np.any(power):
            self._by_rows(self.compile(base), power, self._only_data(base))

    def _by_rows(self, base: Node, power: Array, fixed: bool) -> None:
        # Constant factors and powers come out, so that 1 + u stands bare: its logs are the cheapest.
        if isinstance(base, Scaled) and isinstance(base.node, OnePlus) and base.p > 0:
            scale = self._summed(power) * math.log(base.p / base.q)
            self._add_constant(scale, abs(scale))
            base = base.node
        elif isinstance(base, Power) and base.p is not None and isinstance(base.base, OnePlus):
            power = power * base.p
            base = base.base
        quick = (
            isinstance(base, OnePlus) and np.abs(power).max() < 20
        )  # or it magnifies the rounding of 1 + u
        power, columns, key = self.counts * power, self.columns, b""
        if np.ndim(power) and not (live := power != 0).all():
            power, columns, key = (
                _collapsed(power[live]),
                {x: c[live] for x, c in columns.items()},
                live.tobytes(),
            )
        group = RowByRow(columns, self.operations)
        group = group if fixed else self.groups.setdefault(key, group)
        group.powers.append(Raised(base, power, quick and not np.ndim(power)))
        if fixed:
            self._add_constant(*np.ravel(group.log({})))

    def _add_constant(self, log: float, size: float) -> None:
        self.offset, self.offset_size = self.offset + log, self.offset_size + size

    def _tally(self, p: sp.Expr) -> Node:
        """Σ p over the rows, computed once for each distinct value of the discrete variables in p."""
        node, switches = self.compile(p), self.compile.symbols(p) - self.columns.keys()

        def value(frame: Frame) -> Array:
            points = flattened({k: frame.points[k] for k in switches}, frame.shape)
            first, which = distinct(points, count(points))
            spend(self.operations * self.length * len(first))
            total = np.zeros(len(first))
            for some, rows, block, sideways in _blocks(select(points, first), self.columns):
                terms = np.broadcast_to(node.value(block), block.shape)
                counts = self.counts[rows] if np.ndim(self.counts) else self.counts
                total[some] += ((terms if sideways else terms.T) * counts).sum(axis=-1)
            return total[which].reshape(frame.shape)

        return Formula(value)

    def _log(self, frame: Frame) -> Logged:
        log: Array = self.offset
        size: Array = self.offset_size
        terms = [node.log(frame)[1] for node in self.whole]
        for base, tally in self.common:
            power = tally.value(frame)
            terms.append(np.where(power == 0, 0.0, power * base.log(frame)[1]))
        for term in terms:
            log, size = log + term, size + np.abs(term)
        outside = excluded(
            [base for base, tally in self.common if isinstance(tally, Constant) and tally.number], frame
        )
        points = flattened(frame.points, frame.shape) if self.groups else {}
        for group in self.groups.values():
            rest, rest_size = (part.reshape(frame.shape) for part in group.log(points))
            log, size, outside = log + rest, size + rest_size, outside | (rest == -np.inf)
        frame.sizes[self] = size
        return 1.0, np.where(outside, -np.inf, log)

    def log_size(self, frame: Frame) -> Array:
        self.log(frame)
        return frame.sizes[self]


def _collapsed(values: Array) -> Array:
    """One number for an array whose entries are all the same."""
    return values[0] if np.ndim(values) and (values == values[0]).all() else values


@rule(RowProduct)
def _row_product(compile: Compiler, expr: RowProduct) -> Node:
    with np.errstate(all="ignore"):
        return Likelihood(compile, expr.args[0], expr.args[1].value)
