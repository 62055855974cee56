"""Array arithmetic in two forms at once: a value v, and (sign v, log|v|).

log(ab) = log a + log b and log(a + b) = log a + log1p(b/a) hold where v itself under- or
overflows. Each node of a formula computes the form that it is asked for, and turns to the
other one at the points where the first fails. Callers silence NumPy's warnings.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

Array = Any  # a float64 array, or a scalar that broadcasts like one
Logged = tuple[Array, Array]  # sign and log of the absolute value; at 0 the sign means nothing
EPS = float(np.finfo(float).eps)
#: Within e^±NORMAL a float has all its digits.
NORMAL = 690.0
#: Array elements in one step: few enough to stay in the processor's cache.
BLOCK = 2**14


class Coordinate(NamedTuple):
    """The values anchor + offset of a variable, kept apart so that 1 − 10⁻¹⁰⁰ is not 1.

    `log_offset` is given where the offset may be past the range of floats; the offset then
    keeps its sign as ±0 or ±∞.
    """

    offset: Array
    anchor: Array = None
    log_offset: Array = None

    @property
    def value(self) -> Array:
        return self.offset if self.anchor is None else self.anchor + self.offset

    def __call__(self, index: Any) -> "Coordinate":
        """The values at an index of the arrays."""
        return Coordinate(*[part[index] if isinstance(part, np.ndarray) else part for part in self])


Points = dict[Any, Coordinate]


def select(points: Points, index: Any) -> Points:
    return {symbol: coordinate(index) for symbol, coordinate in points.items()}


def count(points: Points) -> int:
    """How many points there are. Without variables there is one, the empty tuple."""
    return max([coordinate.offset.size for coordinate in points.values()], default=1)


def flattened(points: Points, shape: tuple[int, ...]) -> Points:
    """The points broadcast to a shape, and laid out in one line."""

    def line(part: Array) -> Array:
        return (
            part if part is None else (part if part.shape == shape else np.broadcast_to(part, shape)).ravel()
        )

    return {symbol: Coordinate(*map(line, coordinate)) for symbol, coordinate in points.items()}


def distinct(points: Points, n: int) -> tuple[np.ndarray, np.ndarray]:
    """For a line of n points, where each distinct one first occurs, and which of those each point is."""
    first, which = np.zeros(1, dtype=int), np.zeros(n, dtype=int)
    for part in (part for coordinate in points.values() for part in coordinate if np.ndim(part)):
        # By their bits, since a signed zero may stand for a number past the range of floats.
        levels, codes = np.unique(np.asarray(part, dtype=float).view(np.int64), return_inverse=True)
        if len(levels) > 1:
            _, first, which = np.unique(which * len(levels) + codes, return_index=True, return_inverse=True)
    return first, which


class Frame:
    """Points, and what has been computed at them, so that a common subexpression is computed once."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.values: dict[Node, Array] = {}
        self.logs: dict[Node, Logged] = {}
        #: The relative error of each node that is itself a numerical estimate.
        self.errors: dict[Node, Array] = {}
        #: For a log that is a long sum, the sum of the absolute values of its terms.
        self.sizes: dict[Node, Array] = {}

    @cached_property
    def wide(self) -> bool:
        """Whether a point may lie past the range of floats."""
        return any(coordinate.log_offset is not None for coordinate in self.points.values())

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The shape to which the points broadcast."""
        shapes = {coordinate.offset.shape for coordinate in self.points.values()}
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def logged(value: Array) -> Logged:
    return np.sign(value), np.log(np.abs(value))


def is_normal(log: Array) -> bool:
    """Whether every number with these logs is a float with all its digits."""
    if isinstance(log, np.ndarray):
        return not log.size or bool(log.min() > -NORMAL and log.max() < NORMAL)
    return bool(abs(log) < NORMAL)


def log_one_minus(log: Array) -> Array:
    """log|1 − eˣ|."""
    near = -np.abs(log)
    return np.maximum(log, 0) + np.where(near > -0.7, np.log(-np.expm1(near)), np.log1p(-np.exp(near)))


def log_sum(terms: Sequence[Logged]) -> Logged:
    """The sum of numbers in log form."""
    top = terms[0][1]
    for _, log in terms[1:]:
        top = np.maximum(top, log)
    # Terms near the largest are 1 + expm1, so that the 1s cancel exactly.
    whole: Array = 0.0
    rest: Array = 0.0
    for sign, log in terms:
        gap = np.where(log == top, 0.0, log - top)
        near = gap > -0.7
        whole = whole + sign * near
        rest = rest + sign * np.where(near, np.expm1(gap), np.exp(gap))
    total = whole + rest
    log = top + np.where(np.abs(whole) == 1, np.log1p(np.maximum(rest * whole, -1)), np.log(np.abs(total)))
    log = np.where(total * whole > 0, log, top + np.log(np.abs(total)))
    return np.sign(total), np.where(top == -np.inf, top, log)


class Node:
    """A subexpression. A subclass defines `_value`, `_log`, or both."""

    nonnegative = False
    #: Whether it is free of the variables, though it may hold columns of data.
    fixed = False

    def value(self, frame: Frame) -> Array:
        if (known := frame.values.get(self)) is None:
            known = frame.values[self] = self._value(frame)
        return known

    def log(self, frame: Frame) -> Logged:
        if (known := frame.logs.get(self)) is None:
            known = frame.logs[self] = self._log(frame)
        return known

    def _value(self, frame: Frame) -> Array:
        sign, log = self.log(frame)
        return np.exp(log) if self.nonnegative else sign * np.exp(log)

    def _log(self, frame: Frame) -> Logged:
        value = self.value(frame)
        return (1.0, np.log(value)) if self.nonnegative else logged(value)

    def size(self, frame: Frame) -> Array:
        """The rounding error of the value is about ε times this."""
        return np.abs(self.value(frame))

    def log_size(self, frame: Frame) -> Array:
        """The same for the log."""
        return np.abs(self.log(frame)[1])

    def _log_or(self, frame: Frame, careful: Callable[[], Logged]) -> Logged:
        """The log of the value where that is a normal float, and the careful one elsewhere."""
        sign, log = Node._log(self, frame)
        if is_normal(log):
            return sign, log
        good, (other_sign, other) = np.abs(log) < NORMAL, careful()
        return np.where(good, sign, other_sign), np.where(good, log, other)


class Formula(Node):
    """A node given by functions of the frame."""

    def __init__(
        self,
        value: Callable[[Frame], Array] | None = None,
        log: Callable[[Frame], Logged] | None = None,
        nonnegative: bool = False,
        size: Callable[[Frame], Array] | None = None,
        log_size: Callable[[Frame], Array] | None = None,
    ) -> None:
        self.nonnegative = nonnegative
        methods = {"_value": value, "_log": log, "size": size, "log_size": log_size}
        self.__dict__.update({name: f for name, f in methods.items() if f})


class Constant(Node):
    fixed = True
    #: By how much the float misses the number, in units of ε.
    residual = 0.0

    def __init__(self, number: float, log: float | None = None, sign: float | None = None) -> None:
        self.number = np.float64(number)
        if log is None:
            log = math.log(abs(number)) if number else -math.inf
        self.logged = (math.copysign(1, number) if sign is None else sign, np.float64(log))
        self.nonnegative = self.logged[0] > 0

    def value(self, frame: Frame) -> Array:
        return self.number

    def log(self, frame: Frame) -> Logged:
        return self.logged

    def log_size(self, frame: Frame) -> Array:
        return abs(self.logged[1]) if self.logged[1] > -math.inf else 0.0  # 0 is exact


ZERO, ONE = Constant(0.0), Constant(1.0)
