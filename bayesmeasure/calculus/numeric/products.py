"""log ∏ baseᵢ^pᵢ = Σ pᵢ log baseᵢ, for the factors of an integrand and for rows of data.

Rounding leaves an error of about ε Σ|pᵢ log baseᵢ| in that sum, however small the sum is.
"""

from functools import cached_property

import numpy as np
import sympy as sp

from bayesmeasure.calculus.nodes import Positive, RowProduct, Rows, column
from bayesmeasure.calculus.numeric.arithmetic import (
    Array,
    Coordinate,
    Frame,
    Logged,
    Node,
    Points,
    count,
    select,
)
from bayesmeasure.calculus.numeric.compiler import Compiler, rule
from bayesmeasure.calculus.numeric.effort import spend
from bayesmeasure.calculus.numeric.operations import excluded
from bayesmeasure.calculus.shape import linear

#: Array elements in one step: few enough to stay in the processor's cache.
BLOCK = 2**14


def factors(expr: sp.Expr) -> list[sp.Expr]:
    """Factors whose product is `expr`: one exponential for each set of symbols, and Γ(z + a)/Γ(z) as one."""
    found, waiting = [], [expr]
    exponents: dict[frozenset[sp.Basic], list[sp.Expr]] = {}
    while waiting:
        node = waiting.pop()
        if node.is_Mul or isinstance(node, Positive):
            waiting += node.args
        elif isinstance(node, sp.exp):
            for term in sp.Add.make_args(node.exp):
                exponents.setdefault(frozenset(term.free_symbols), []).append(term)
        elif isinstance(node, sp.betainc) and sp.Add(*node.args[:2]).free_symbols:
            a, b, whole = (sp.gamma(z, evaluate=False) for z in (*node.args[:2], sp.Add(*node.args[:2])))
            found += [sp.betainc_regularized(*node.args), a, b, sp.Pow(whole, -1, evaluate=False)]
        elif node is not sp.S.One:
            found.append(node)
    return _paired(found) + [sp.exp(sp.Add(*terms), evaluate=False) for terms in exponents.values()]


def _paired(found: list[sp.Expr]) -> list[sp.Expr]:
    gammas: list[list[sp.Expr]] = []
    result = []
    for factor in found:
        base, p = factor.args if factor.is_Pow else (factor, sp.S.One)
        if isinstance(base, sp.gamma | sp.factorial) and p.is_Integer and base.free_symbols:
            gammas.append([base.args[0] + int(isinstance(base, sp.factorial)), p])
        else:
            result.append(factor)
    for above in gammas:
        for below in gammas:
            if above[1] > 0 > below[1]:
                step = above[0] - below[0]
                if (above[0].free_symbols & below[0].free_symbols) - step.free_symbols:
                    p = min(above[1], -below[1])
                    result.append(sp.Pow(sp.rf(below[0], step, evaluate=False), p, evaluate=False))
                    above[1], below[1] = above[1] - p, below[1] + p
    return result + [sp.Pow(sp.gamma(z, evaluate=False), p, evaluate=False) for z, p in gammas if p]


class Deviations(Node):
    """∏ exp(c · |x − m|) over a column x, from running sums of the sorted data: log n work for each m."""

    nonnegative = True

    def __init__(self, c: Node, m: Node, data: np.ndarray, counts: np.ndarray) -> None:
        order = np.argsort(data)
        self.c, self.m, self.middle = c, m, data[order[len(data) // 2]]
        self.data = data[order] - self.middle
        self.counts, self.sums = (
            np.concatenate([[0], np.cumsum(terms, dtype=np.longdouble)]).astype(float)
            for terms in (counts[order], counts[order] * self.data)
        )

    @classmethod
    def of(
        cls, compile: Compiler, factor: sp.Expr, columns: dict[sp.Symbol, np.ndarray], counts: np.ndarray
    ) -> Node | None:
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
        return cls(compile(c), compile(-line[1] * line[0]), columns[x], counts)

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


def _sum_of_logs(values: Array) -> np.ndarray | None:
    """Σ log along each row, with one logarithm for eight values.

    None if their product might leave the floats.
    """
    values = np.asarray(values)
    if values.ndim != 2 or values.shape[1] % 8 or not 1e-35 < values.min() <= values.max() < 1e35:
        return None
    return np.log(values.reshape(len(values), 8, -1).prod(axis=1)).sum(axis=1)


class Likelihood(Node):
    """∏ factor over rows of data. What holds no column, or no variable, is computed once."""

    nonnegative = True

    def __init__(self, compile: Compiler, factor: sp.Expr, rows: Rows) -> None:
        self.compile, self.rows, self.length = compile, rows, len(rows.columns[0])
        self.columns = {column(j): data for j, data in enumerate(rows.columns)}
        self.counts = np.ones(self.length) if rows.counts is None else np.asarray(rows.counts, dtype=float)
        self.total = float(self.counts.sum())
        self.common: list[Node] = []
        self.whole: list[Node] = []
        self.of_data: list[tuple[Node, sp.Expr]] = []
        self.varying: list[tuple[Node, sp.Expr]] = []
        self.polynomial: set[Node] = set()
        self.separable: list[tuple[Node, sp.Expr]] = []
        for part in factors(factor):
            symbols = compile.symbols(part)
            base, p = part.args if part.is_Pow else (part, sp.S.One)
            if not compile.symbols(p).issubset(self.columns):
                base, p = part, sp.S.One
            if symbols.isdisjoint(self.columns):
                self.common.append(compile(part))
            elif symbols.issubset(self.columns):
                self.of_data.append((compile(base), p))
            elif compile.symbols(base).isdisjoint(self.columns):
                self.separable.append((compile(base), p))
            elif (node := Deviations.of(compile, part, self.columns, self.counts)) is not None:
                self.whole.append(node)
            else:
                self.varying.append((compile(base), p))
                if rows.counts is None and base.is_polynomial() and p.is_Rational and abs(p) < 20:
                    self.polynomial.add(self.varying[-1][0])
        self.operations = 4 + sum(1 for _ in sp.preorder_traversal(factor)) // 2
        self._exponents: dict[sp.Expr, np.ndarray] = {}

    def exponent(self, p: sp.Expr) -> np.ndarray:
        """The power to which each row raises its base."""
        if p not in self._exponents:
            frame = Frame({symbol: Coordinate(data) for symbol, data in self.columns.items()})
            self._exponents[p] = self.counts if p == 1 else self.counts * self.compile(p).value(frame)
        return self._exponents[p]

    def _over_rows(self, terms: list[tuple[Node, sp.Expr]], points: Points) -> tuple[Array, Array]:
        """Σ over rows and terms of p log base at each point, and the size of what was added."""
        n = count(points)
        height = min(self.length, BLOCK)
        width = max(1, BLOCK // height)
        along_rows = height > width  # NumPy is fastest along the longer side
        starts = range(0, self.length, height)
        sums, outside = np.zeros((len(terms), n, len(starts))), np.zeros(n, dtype=bool)
        nodes = [node for node, _ in terms]
        for first in range(0, n, width):
            block = slice(first, first + width)
            here = select(points, (block, None) if along_rows else block)
            shape = (min(width, n - first),)
            spend(self.operations * self.length * shape[0])
            for i, start in enumerate(starts):
                rows = slice(start, start + height)
                index = rows if along_rows else (rows, None)
                frame = Frame(
                    here | {symbol: Coordinate(data[index]) for symbol, data in self.columns.items()}
                )
                for j, (node, exponent) in enumerate(terms):
                    p = self.exponent(exponent)[rows]
                    if (
                        along_rows
                        and node in self.polynomial
                        and (quick := _sum_of_logs(node.value(frame))) is not None
                    ):
                        sums[j, block, i] = p[0] * quick
                        continue
                    log = np.broadcast_to(
                        node.log(frame)[1], (*shape, len(p)) if along_rows else (len(p), *shape)
                    )
                    log = log if along_rows else log.T
                    total = (log * p).sum(axis=1)
                    if np.isnan(total).any():
                        total = np.where(p == 0, 0.0, log * p).sum(axis=1)
                    sums[j, block, i] = total
                if (off := excluded(nodes, frame)) is not False:
                    size = len(self.counts[rows])
                    off = np.broadcast_to(off, (*shape, size) if along_rows else (size, *shape))
                    outside[block] |= off.any(axis=int(along_rows))
        rounded = sum(abs(float(p)) * self.length for node, p in terms if node in self.polynomial)
        return np.where(outside, -np.inf, sums.sum(axis=2).sum(axis=0)), np.abs(sums).sum(
            axis=(0, 2)
        ) + rounded

    @cached_property
    def _of_data(self) -> tuple[Array, Array]:
        log, size = self._over_rows(self.of_data, {}) if self.of_data else ([0.0], [0.0])
        return log[0], size[0]

    def _log(self, frame: Frame) -> Logged:
        log, size = self._of_data
        terms = [self.total * node.log(frame)[1] for node in self.common]
        terms += [p * node.log(frame)[1] for node, e in self.separable if (p := self.exponent(e).sum())]
        for term in terms + [node.log(frame)[1] for node in self.whole]:
            log, size = log + term, size + np.abs(term)
        if self.varying:
            shape = np.broadcast_shapes(*(np.shape(c.offset) for c in frame.points.values()))
            flat = {symbol: coordinate.flattened(shape) for symbol, coordinate in frame.points.items()}
            rest, rest_size = (part.reshape(shape) for part in self._over_rows(self.varying, flat))
            log, size = np.where(rest == -np.inf, rest, log + rest), size + rest_size
        frame.sizes[self] = size + self.total
        return 1.0, np.where(excluded(self.common, frame), -np.inf, log)

    def log_size(self, frame: Frame) -> Array:
        self.log(frame)
        return frame.sizes[self]


@rule(RowProduct)
def _row_product(compile: Compiler, expr: RowProduct) -> Node:
    return Likelihood(compile, expr.args[0], expr.args[1].value)
