"""Roots by bisection in the order of the floats: 64 halvings find a root of any size to its last bit."""

from collections.abc import Callable

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import Array, Coordinate, Formula, Frame, Node
from bayesmeasure.quadrature.formulas.compiler import Compiler, rule
from bayesmeasure.symbolic import ARGUMENT, Inverse

_LARGEST = np.finfo(float).max


def _rank(x: np.ndarray) -> np.ndarray:
    """The position of each float among all floats."""
    bits = np.abs(x).view(np.int64)
    return np.where(x < 0, -bits, bits)


def _unrank(rank: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(rank).view(float), rank)


def bisect(past: Callable[[np.ndarray], Array], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The least float in (low, high] that is `past` the root."""
    below, above = (_rank(np.clip(end, -_LARGEST, _LARGEST)) for end in (low, high))
    while np.any(open_ := below + 1 < above):
        middle = below // 2 + above // 2 + (below & above & 1)
        beyond = past(_unrank(middle))
        below, above = np.where(open_ & ~beyond, middle, below), np.where(open_ & beyond, middle, above)
    return _unrank(above)


@rule(Inverse)
def _inverse(compile: Compiler, expr: Inverse) -> Node:
    g = Compiler((*compile.variables, ARGUMENT))(expr.args[0])
    others = [compile(arg) for arg in expr.args[1:]]

    def value(frame: Frame) -> Array:
        parts = [node.value(frame) for node in others] + [c.offset for c in frame.points.values()]
        shape = np.broadcast_shapes((1,), *map(np.shape, parts))
        y, low, high = (np.broadcast_to(np.asarray(part, dtype=float), shape) for part in parts[:3])

        def at(s: np.ndarray) -> Array:
            return g.value(Frame(frame.points | {ARGUMENT: Coordinate(s)}))

        # The direction is read off at two inner points, far enough apart that g is not flat between them.
        left = np.where(np.isfinite(low), low, np.minimum(high, 0) - 2 - np.abs(np.minimum(high, 0)))
        right = np.where(np.isfinite(high), high, np.maximum(low, 0) + 2 + np.abs(np.maximum(low, 0)))
        inner = (left + right) / 2
        rising = at(inner + (right - left) * 0.49) > at(inner - (right - left) * 0.49)

        def past(s: np.ndarray) -> Array:
            gap = at(s) - y
            return np.where(np.isnan(gap), s > inner, np.where(rising, gap >= 0, gap <= 0))

        root = np.where(np.isnan(y), np.nan, bisect(past, low, high))
        root = np.where((at(np.zeros(shape)) == y) & (low <= 0) & (high >= 0), 0.0, root)
        return root.reshape(np.broadcast_shapes(*map(np.shape, parts)))

    return Formula(value)
