"""A function to integrate, as ratio · exp(log) ± noise · exp(log) at each point.

For a formula the ratio is its sign. For an inner integral, exp(log) is ∫|f| and the ratio ∫f / ∫|f|.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.effort import spend
from bayesmeasure.quadrature.formulas.arithmetic import BLOCK, EPS, ONE, Frame, Points, count, select
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.operations import Product
from bayesmeasure.symbolic import Numerical, Opaque, Pending, RowProduct, Singular


class Values(NamedTuple):
    """Arrays of one shape. NaN in `log` is a value that could not be computed; NaN in `ratio` is ∞ − ∞."""

    log: np.ndarray
    ratio: np.ndarray
    noise: np.ndarray

    def __call__(self, index: Any) -> "Values":
        return Values(*(part[index] for part in self))

    def reshape(self, *shape: int) -> "Values":
        return Values(*(part.reshape(shape) for part in self))

    def times(self, other: "Values") -> "Values":
        log = np.where(self.log == -np.inf, self.log, self.log + other.log)
        return Values(log, self.ratio * other.ratio, self.noise + other.noise)

    def weighted(self, log_weight: np.ndarray | float) -> "Values":
        return Values(self.log + log_weight, self.ratio, self.noise)

    @staticmethod
    def joined(parts: Sequence["Values"]) -> "Values":
        return parts[0] if len(parts) == 1 else Values(*map(np.concatenate, zip(*parts, strict=True)))

    def summed(self, row: np.ndarray, rows: int) -> "Values":
        """The sum over the entries of each row."""
        top = np.full(rows, -np.inf)
        np.maximum.at(top, row, self.log)
        live = self.log > -np.inf
        size = np.where(live, np.where(self.log == top[row], 1.0, np.exp(self.log - top[row])), 0.0)

        def added(
            terms: np.ndarray,
        ) -> np.ndarray:  # `sum` adds in pairs, so a million terms keep their digits
            return terms.sum(keepdims=True) if rows == 1 else np.bincount(row, terms, rows)

        total = added(size)
        ratio, noise = (added(np.where(size > 0, size * part, 0)) / total for part in self[1:])
        if np.any(infinite := top == np.inf):
            ratio = np.where(infinite & (np.abs(ratio) != 1), np.nan, ratio)
        empty = top == -np.inf
        return Values(top + np.log(total), np.where(empty, 1.0, ratio), np.where(empty, 0.0, noise))


def rows_of_data(expr: sp.Basic) -> int:
    return sum(len(node.args[1].value.columns[0]) for node in expr.atoms(RowProduct))


def black_boxes(expr: sp.Basic) -> list[Opaque]:
    """The calls of Python functions whose arguments vary."""
    return [node for node in expr.atoms(Opaque) if node.free_symbols]


def is_cantor_mass(expr: sp.Basic) -> bool:
    """Whether it is a multiple of the Cantor measure of an interval, which needs no rule."""
    if (
        not isinstance(expr, Pending)
        or len(expr.cell) > 1
        or not isinstance(x := expr.cell[0].variable, Singular)
    ):
        return False
    return x not in (expr.weight * expr.factor).free_symbols


def _parts(expr: sp.Basic) -> list[sp.Basic]:
    found = [expr]
    for part in found:
        found += part.args
    return found


def _cost(node: Numerical) -> int:
    if isinstance(node, RowProduct):
        calls = sum(_cost(box) for box in node.args[0].atoms(Numerical) if box.free_symbols & node.bound)
        return (10 + calls) * len(node.args[1].value.columns[0])
    if isinstance(node, Opaque):
        return getattr(node.args[0].value, "cost", 300)
    if isinstance(node, Pending):
        return 3000 if node.free_symbols and not is_cantor_mass(node) else 300
    return getattr(node, "cost", 300)


class Integrand:
    """A product of factors, compiled."""

    def __init__(self, factors: Sequence[sp.Expr], compile: Compiler) -> None:
        self.factors, self.compile = tuple(factors), compile
        self.node = Product([compile(factor) for factor in factors] or [ONE])
        parts = [part for factor in factors for part in _parts(factor)]
        numerical = [part for part in parts if isinstance(part, Numerical)]
        calls = {part for part in numerical if isinstance(part, Opaque) and part.free_symbols}
        self.opaque = bool(calls)
        #: Whether it may be ∞ on an interval. Otherwise an ∞ is a pole or an overflow, and counts as unknown.
        self.unbounded = any(part is sp.oo or isinstance(part, Pending) for part in parts)
        #: Operations for one point.
        self.cost = 4 + len(parts) / 2 + sum(map(_cost, numerical))
        self._own_cost = min(self.cost, 15 + 10 * len(factors))
        # The parameters of an opaque kernel ask it for the same points in turn, and it keeps only so many.
        self._block = BLOCK // 4 if len(calls) > 1 else BLOCK

    def __call__(self, points: Points) -> Values:
        n = count(points)
        if n > (step := self._block):
            return Values.joined([self(select(points, slice(i, i + step))) for i in range(0, n, step)])
        spend(self._own_cost * (n + 300))
        frame = Frame(points)
        sign, log = self.node.log(frame)
        if points and not self.unbounded:
            log = np.where(log == np.inf, np.nan, log)
        noise = EPS * (4 + 2 * self.node.log_size(frame))
        # An inner estimate passes its error on: move it by that much, and see what happens.
        for node, relative in list(frame.errors.items()):
            moved = Frame(points)
            moved.logs = {other: other.log(frame) for other in frame.errors}
            moved.logs[node] = (node.log(frame)[0], node.log(frame)[1] + np.log1p(relative))
            other_sign, other = self.node.log(moved)
            noise = noise + np.where(log == other, 0, np.abs(other_sign * sign * np.exp(other - log) - 1))
        values = np.empty((3, n))
        values[0], values[1], values[2] = log, sign, np.where(np.isfinite(log), noise, 0)
        return Values(*values)
