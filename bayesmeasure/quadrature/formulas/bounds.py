"""Bounds on a formula, and on its logarithm, over many boxes at once."""

from collections.abc import Callable, Mapping
from functools import partial, reduce

import numpy as np
import scipy
import sympy as sp

from bayesmeasure.quadrature.formulas import intervals
from bayesmeasure.quadrature.formulas.arithmetic import BLOCK, Array, Frame
from bayesmeasure.quadrature.formulas.compiler import COMPARISONS, Compiler
from bayesmeasure.quadrature.formulas.intervals import Enclosure
from bayesmeasure.symbolic import Numerical, Positive, RowProduct, Rows, column

#: The columns of some rows, or of groups of rows, and how many rows each entry stands for.
Table = tuple[list[Enclosure], np.ndarray]
Tables = Mapping[RowProduct, Table]


class Unbounded(Exception):
    """The formula holds a function for which there is no rule."""


_VALUES: dict[type, Callable[[Enclosure], Enclosure]] = {
    sp.exp: intervals.exp,
    sp.Abs: intervals.absolute,
    sp.cos: intervals.cos,
    sp.sin: partial(intervals.cos, phase=np.pi / 2),
    sp.loggamma: intervals.log_gamma,
    sp.tanh: partial(intervals.sigmoid, np.tanh, lambda x: np.cosh(x) ** -2.0),
    sp.atan: partial(intervals.sigmoid, np.arctan, lambda x: 1 / (1 + x * x)),
    sp.asinh: partial(intervals.sigmoid, np.arcsinh, lambda x: 1 / np.hypot(1, x)),
    sp.erf: partial(
        intervals.sigmoid, lambda x: scipy.special.erf(x), lambda x: np.exp(-x * x) * 2 / np.pi**0.5
    ),
}
_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    Positive: lambda z: z,
    sp.tan: lambda z: sp.Mul(sp.sin(z), 1 / sp.cos(z), evaluate=False),
    sp.cosh: lambda z: sp.exp(z) / 2 + sp.exp(-z) / 2,
    sp.sinh: lambda z: sp.exp(z) / 2 - sp.exp(-z) / 2,
    sp.sech: lambda z: 2 / (sp.exp(z) + sp.exp(-z)),
    sp.sign: lambda z: sp.Piecewise((1, z > 0), (-1, True)),
    sp.Heaviside: lambda z, _: sp.Piecewise((1, z > 0), (0, True)),
    sp.frac: lambda z: z - sp.floor(z),
    sp.Mod: lambda z, m: z - m * sp.floor(z / m),
    sp.ceiling: lambda z: -sp.floor(-z, evaluate=False),
    sp.factorial: lambda n: sp.gamma(n + 1),
    sp.rf: lambda z, a: sp.gamma(z + a) / sp.gamma(z),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.binomial: lambda n, k: sp.gamma(n + 1) / sp.gamma(k + 1) / sp.gamma(n - k + 1),
}


def each_row(rows: Rows) -> Table:
    counts = np.ones(len(rows.columns[0])) if rows.counts is None else np.asarray(rows.counts, dtype=float)
    return [Enclosure.point(data) for data in rows.columns], counts


def in_groups(rows: Rows) -> tuple[Table, Table]:
    """The rows in groups of near neighbours: each group as the box that holds it, and as its mean."""
    levels = int(min(256, 2000 ** (1 / len(rows.columns)))) + 1
    key = np.zeros(len(rows.columns[0]), dtype=int)
    for data in rows.columns:
        low, middle, high = np.quantile(data[:: 1 + len(data) // 1000], [0.1, 0.5, 0.9])
        place = np.arcsinh((data - middle) * (3 / (high - low) if high > low else 1))
        key = key * (levels + 1) + ((place - place.min()) * (levels / (np.ptp(place) or 1))).astype(int)
        if key.max() > len(key):
            key = np.unique(key, return_inverse=True)[1]
    counts, boxes, means = np.bincount(key, rows.counts).astype(float), [], []
    for data in rows.columns:
        low, high = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(low, key, data)
        np.maximum.at(high, key, data)
        mean = np.bincount(key, data if rows.counts is None else data * rows.counts) / counts
        low, high, mean = low[counts > 0], high[counts > 0], mean[counts > 0]
        boxes.append(Enclosure(low, high, np.nan))  # a group has no one centre
        means.append(Enclosure.point(mean.clip(low, high)))
    return (boxes, counts[counts > 0]), (means, counts[counts > 0])


class Bounds:
    """Enclosures of formulas in some symbols. Arrays have a line for each box, and a column for each row.

    `radii` are the half-widths of the boxes along their axes, and `tables` has the rows of each product.
    """

    def __init__(
        self,
        symbols: Mapping[sp.Basic, Enclosure],
        radii: np.ndarray,
        compile: Compiler,
        tables: Tables,
    ) -> None:
        self.symbols, self.radii, self.compile, self.tables = dict(symbols), radii, compile, tables
        self._values: dict[sp.Basic, Enclosure] = {}
        self._logs: dict[sp.Basic, Enclosure] = {}

    def value(self, expr: sp.Basic) -> Enclosure:
        if expr not in self._values:
            self._values[expr] = self.symbols.get(expr) or self._value(expr)
        return self._values[expr]

    def log(self, expr: sp.Basic) -> Enclosure:
        """log |expr|."""
        if expr not in self._logs:
            self._logs[expr] = self._log(expr)
        return self._logs[expr]

    def _value(self, expr: sp.Basic) -> Enclosure:
        kind, args = type(expr), expr.args
        if not self.compile.symbols(expr):
            return Enclosure.point(np.float64(self.compile(expr).value(Frame({}))))
        if expr.is_Add:
            return reduce(intervals.add, map(self.value, args)).tightened(self.radii)
        if expr.is_Mul:
            return reduce(intervals.multiply, map(self.value, args))
        if expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) < 100:
            return intervals.power(self.value(expr.base), expr.exp.p)
        if expr.is_Pow or kind in (sp.gamma, sp.erfc, RowProduct):
            return intervals.exp(self.log(expr))
        if kind is sp.log:
            return self.log(args[0])
        if kind is sp.Abs and expr.has(sp.I, sp.loggamma):  # the argument may be complex
            raise Unbounded
        if kind in _VALUES:
            return _VALUES[kind](self.value(args[0]))
        if kind in _DEFINITIONS:
            return self.value(_DEFINITIONS[kind](*args))
        if kind is sp.Piecewise:
            return self._cases(expr, self.value)
        if kind in (sp.Max, sp.Min):
            return reduce(partial(_extreme, kind is sp.Max), map(self.value, args))
        if kind is sp.floor:
            low, high, centre = map(np.floor, self.value(args[0])[:3])
            jump = np.where(low < high, self._jump, 0)
            return Enclosure(low, high, centre, (-jump, jump))
        raise Unbounded

    def _log(self, expr: sp.Basic) -> Enclosure:
        kind, args = type(expr), expr.args
        if not self.compile.symbols(expr):
            return Enclosure.point(np.float64(self.compile(expr).log(Frame({}))[1]))
        if expr.is_Mul:
            return reduce(intervals.add, map(self.log, args))
        if expr.is_Pow:
            return intervals.multiply(self.log(expr.base), self.value(expr.exp))
        if kind is sp.exp:
            return self.value(args[0])
        if kind in (sp.gamma, sp.erfc):
            return (intervals.log_gamma if kind is sp.gamma else intervals.log_erfc)(self.value(args[0]))
        if kind in _DEFINITIONS:
            return self.log(_DEFINITIONS[kind](*args))
        if kind is sp.Piecewise:
            return self._cases(expr, self.log)
        if isinstance(expr, RowProduct):
            return self._over_rows(expr)
        if expr.is_Add and expr.has(sp.exp, sp.erfc, Numerical) and all(map(self._is_nonnegative, args)):
            return reduce(intervals.log_sum, map(self.log, args))
        return intervals.log(self.value(expr))

    def _is_nonnegative(self, term: sp.Expr) -> bool:
        parts = (part for part in sp.Mul.make_args(term) if not isinstance(part, sp.exp | RowProduct))
        return all(np.all(self.value(part).low >= -1e-15) for part in parts)

    @property
    def _jump(self) -> np.ndarray:
        return np.full(self.radii.shape, np.inf)

    def _cases(self, expr: sp.Basic, of: Callable[[sp.Basic], Enclosure]) -> Enclosure:
        result = of(sp.S.Zero)
        for value, condition in reversed(expr.args):
            moves = not self.compile.symbols(condition).isdisjoint(self.compile.variables)
            result = intervals.either(
                self._truth(condition), of(value), result, self._jump if moves else None
            )
        return result

    def _truth(self, condition: sp.Basic) -> Enclosure:
        """Whether it holds on all of each box, on some of it, and at its centre."""
        if condition in (sp.true, sp.false):
            return Enclosure.point(np.bool_(condition is sp.true))
        if isinstance(condition, sp.And | sp.Or):
            join = np.logical_and if isinstance(condition, sp.And) else np.logical_or
            parts = [self._truth(part)[:3] for part in condition.args]
            return Enclosure(*(reduce(join, same) for same in zip(*parts, strict=True)))
        if (
            isinstance(condition, sp.Not | sp.ITE | sp.Xor)
            and (plain := condition.to_nnf(False)) != condition
        ):
            return self._truth(plain)
        if not condition.is_Relational:
            raise Unbounded
        left, right = map(self.value, condition.args)
        gap, compare = intervals.add(left, intervals.negative(right)), COMPARISONS[condition.rel_op]
        a, b, c = (compare(x, 0) for x in (gap.low, gap.high, np.clip(0, gap.low, gap.high)))
        return Enclosure(a & b & c, a | b | c, compare(gap.centre, 0))

    def _over_rows(self, expr: RowProduct) -> Enclosure:
        columns, counts = self.tables[expr]
        step, total = max(64, BLOCK // self.radii.shape[1]), Enclosure.point(0.0)
        for start in range(0, len(counts), step):
            some = slice(start, start + step)
            data = {column(j): _sliced(entries, some) for j, entries in enumerate(columns)}
            log = Bounds(self.symbols | data, self.radii, self.compile, self.tables).log(expr.args[0])
            low, high, centre = (_summed(part, counts[some]) for part in log[:3])
            slope = log.slope and (_summed(log.slope[0], counts[some]), _summed(log.slope[1], counts[some]))
            high = np.where(np.any(np.atleast_2d(log.high) == -np.inf, -1, keepdims=True), -np.inf, high)
            total = intervals.add(total, Enclosure(low, high, centre, slope))
        return total


def _sliced(entries: Enclosure, some: slice) -> Enclosure:
    if entries.low is entries.high:
        return Enclosure.point(entries.low[some])
    return Enclosure(entries.low[some], entries.high[some], entries.centre)


def _summed(terms: Array, counts: np.ndarray) -> np.ndarray:
    return (terms * counts).sum(axis=-1, keepdims=True)


def _extreme(largest: bool, a: Enclosure, b: Enclosure) -> Enclosure:
    first = Enclosure(a.low >= b.high, a.high > b.low, a.centre >= b.centre)
    low, high = ((np.maximum if largest else np.minimum)(x, y) for x, y in zip(a.range, b.range, strict=True))
    return intervals.either(first, *((a, b) if largest else (b, a)), None)._replace(low=low, high=high)
