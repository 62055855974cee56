"""Array arithmetic in two forms at once: a value v, and (sign v, log|v|).

log(ab) = log a + log b and log(a + b) = log a + log1p(b/a) hold where v itself under- or
overflows. Each node of a formula computes the form that it is asked for, and turns to the
other one at the points where the first fails. Callers silence NumPy's warnings.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any  # a float64 array, or a scalar that broadcasts like one
Logged = tuple[Array, Array]  # sign and log of the absolute value; at 0 the sign means nothing
EPS = float(np.finfo(float).eps)
#: Within e^±NORMAL a float has all its digits.
NORMAL = 690.0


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
        return Coordinate(*(part[index] if isinstance(part, np.ndarray) else part for part in self))

    def flattened(self, shape: tuple[int, ...]) -> "Coordinate":
        """The values broadcast to a shape, and laid out in one line."""
        return Coordinate(*(part if part is None else np.broadcast_to(part, shape).ravel() for part in self))


Points = dict[Any, Coordinate]


def select(points: Points, index: Any) -> Points:
    return {symbol: coordinate(index) for symbol, coordinate in points.items()}


def count(points: Points) -> int:
    """How many points there are. Without variables there is one, the empty tuple."""
    return max((np.size(coordinate.offset) for coordinate in points.values()), default=1)


class Frame:
    """Points, and what has been computed at them, so that a common subexpression is computed once."""

    __slots__ = ("errors", "logs", "points", "sizes", "values", "wide")

    def __init__(self, points: Points) -> None:
        self.points = points
        self.values: dict[Node, Array] = {}
        self.logs: dict[Node, Logged] = {}
        #: The relative error of each node that is itself a numerical estimate.
        self.errors: dict[Node, Array] = {}
        #: For a log that is a long sum, the sum of the absolute values of its terms.
        self.sizes: dict[Node, Array] = {}
        self.wide = any(coordinate.log_offset is not None for coordinate in points.values())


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
    ) -> None:
        self.nonnegative = nonnegative
        self.__dict__.update({name: f for name, f in (("_value", value), ("_log", log)) if f})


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


ZERO, ONE = Constant(0.0), Constant(1.0)


class Polynomial(Node):
    """Σ cₖ xᵏ, expanded afresh about the anchor of x. `snap` takes a cₖ within rounding of 0 to be 0."""

    def __init__(self, x: Any, coefficients: Sequence[Node], snap: bool = False) -> None:
        self.x, self.coefficients, self.snap = x, coefficients, snap

    def _taylor(self, frame: Frame) -> list[Array]:
        c = [node.value(frame) for node in self.coefficients]
        anchor, degree = frame.points[self.x].anchor, len(c) - 1
        if anchor is None:
            return c
        size = [np.abs(term) for term in c] if self.snap else c
        for i in range(degree):
            for k in range(degree - 1, i - 1, -1):
                c[k] = (
                    c[k] + np.where(anchor == 0, 0.0, c[k + 1] * anchor)
                    if frame.wide
                    else c[k] + c[k + 1] * anchor
                )
                if self.snap:
                    size[k] = size[k] + size[k + 1] * np.abs(anchor)
            if self.snap:
                c[i] = np.where(np.abs(c[i]) < 4 * EPS * size[i], 0.0, c[i])
        return c

    def _value(self, frame: Frame) -> Array:
        c, offset = self._taylor(frame), frame.points[self.x].offset
        value = offset if self.coefficients[-1] is ONE else c[-1] * offset
        for term in c[-2:0:-1]:
            value = (value + term) * offset
        value = value + c[0]
        if frame.wide and np.isnan(value).any():
            sign, log = self._careful(frame)
            return np.where(np.isnan(value), sign * np.exp(log), value)
        return value

    def size(self, frame: Frame) -> Array:
        if len(self.coefficients) == 2 and self.coefficients[1] is ONE:
            return super().size(frame)
        x = np.abs(frame.points[self.x].value)
        return sum(node.size(frame) * x**k for k, node in enumerate(self.coefficients) if node is not ZERO)

    def log_size(self, frame: Frame) -> Array:
        size, root = super().log_size(frame), self.coefficients[0]
        if (
            len(self.coefficients) == 2
            and isinstance(root, Constant)
            and root.residual
            and self.coefficients[1] is ONE
        ):
            # An anchor at the rounded root stands for the root itself.
            return size + np.where(self._taylor(frame)[0] == 0, 0, root.residual / np.abs(self.value(frame)))
        return size

    def _careful(self, frame: Frame) -> Logged:
        offset, anchor, log = frame.points[self.x]
        side, log = np.copysign(1.0, offset), np.log(np.abs(offset)) if log is None else log
        terms = []
        for k, (node, c) in enumerate(zip(self.coefficients, self._taylor(frame), strict=True)):
            sign, size = logged(c)
            if not isinstance(node, Constant) or abs(node.logged[1]) > NORMAL:
                unshifted = True if anchor is None or k == len(self.coefficients) - 1 else anchor == 0
                sign, size = (
                    np.where(unshifted, node.log(frame)[0], sign),
                    np.where(unshifted, node.log(frame)[1], size),
                )
            terms.append((sign * side**k, size + k * log) if k else (sign, size))
        return log_sum(terms)

    def _log(self, frame: Frame) -> Logged:
        sign, log = self._log_or(frame, lambda: self._careful(frame))
        if len(self.coefficients) == 2 and all(isinstance(c, Constant) for c in self.coefficients):
            head, slope = self._taylor(frame)
            small = slope * frame.points[self.x].offset * head
            log = np.where((np.abs(head) == 1) & (np.abs(small) < 0.5), np.log1p(small), log)
        return sign, log


class Scaled(Node):
    """node · p/q, with a true division so that 49 · (1/49) is 1."""

    def __init__(self, node: Node, p: float, q: float = 1.0) -> None:
        self.node, self.p, self.q = node, p, q
        self.nonnegative = node.nonnegative and p > 0

    def _value(self, frame: Frame) -> Array:
        value = self.node.value(frame)
        value = value if self.p == 1 else value * self.p
        return value if self.q == 1 else value / self.q

    def _log(self, frame: Frame) -> Logged:
        sign, log = self.node.log(frame)
        shift = math.log(abs(self.p) / self.q)
        return (sign if self.p > 0 else -sign), (log + shift if shift else log)

    def size(self, frame: Frame) -> Array:
        return self.node.size(frame) * abs(self.p / self.q)

    def log_size(self, frame: Frame) -> Array:
        return self.node.log_size(frame) + abs(math.log(abs(self.p) / self.q))


class Sum(Node):
    def __init__(self, terms: Sequence[Node]) -> None:
        self.terms = terms
        self.nonnegative = all(term.nonnegative for term in terms)

    def _value(self, frame: Frame) -> Array:
        total = self.terms[0].value(frame)
        for term in self.terms[1:]:
            total = total + term.value(frame)
        if not self.nonnegative and np.isnan(total).any():
            sign, log = self._careful(frame)
            return np.where(np.isnan(total), sign * np.exp(log), total)
        return total

    def size(self, frame: Frame) -> Array:
        return sum(term.size(frame) for term in self.terms)

    def log_size(self, frame: Frame) -> Array:
        log, size = self.log(frame)[1], 0.0
        for term in self.terms:
            share = np.exp(term.log(frame)[1] - log)
            size = size + np.where(share > 0, share * (1 + term.log_size(frame)), 0)
        return size

    def _careful(self, frame: Frame) -> Logged:
        return log_sum([term.log(frame) for term in self.terms])

    def _log(self, frame: Frame) -> Logged:
        return self._log_or(frame, lambda: self._careful(frame))


class OnePlus(Node):
    """1 + u, for u ≥ 0."""

    nonnegative = True

    def __init__(self, u: Node) -> None:
        self.u = u

    def _value(self, frame: Frame) -> Array:
        return 1 + self.u.value(frame)

    def _log(self, frame: Frame) -> Logged:
        log = np.log1p(self.u.value(frame))
        if np.size(log) and not np.max(log) < NORMAL:
            log = np.where(log < NORMAL, log, self.u.log(frame)[1])
        return 1.0, log


class Product(Node):
    def __init__(self, factors: Sequence[Node]) -> None:
        self.factors = factors
        self.nonnegative = all(factor.nonnegative for factor in factors)

    def _value(self, frame: Frame) -> Array:
        value: Array = 1.0
        lost: Array = False
        for factor in self.factors:
            part = factor.value(frame)
            value = value * part
            if not isinstance(factor, Polynomial) or frame.wide:
                lost = lost | (np.abs(part) < 1e-300) | (np.abs(value) < 1e-300)
        lost = lost | ~np.isfinite(value)
        return np.where(lost, Node._value(self, frame), value) if np.any(lost) else value

    def _log(self, frame: Frame) -> Logged:
        sign, log = self.factors[0].log(frame)
        for factor in self.factors[1:]:
            other_sign, other = factor.log(frame)
            sign, log = sign * other_sign, log + other
        if np.isnan(log).any():
            log = np.where(excluded(self.factors, frame), -np.inf, log)
        return sign, log

    def size(self, frame: Frame) -> Array:
        return np.fmax(math.prod(factor.size(frame) for factor in self.factors), super().size(frame))

    def log_size(self, frame: Frame) -> Array:
        return sum(factor.log_size(frame) for factor in self.factors)


class Exp(Node):
    nonnegative = True

    def __init__(self, z: Node) -> None:
        self.z = z

    def _log(self, frame: Frame) -> Logged:
        return 1.0, self.z.value(frame)

    def log_size(self, frame: Frame) -> Array:
        return self.z.size(frame)


class Cases(Node):
    """The value of the first branch whose condition holds."""

    def __init__(self, branches: Sequence[tuple[Node, Node]]) -> None:
        self.branches = branches
        self.nonnegative = all(value.nonnegative for value, _ in branches)

    def _choose(self, frame: Frame, part: Callable[[Node], Array], otherwise: Array = np.nan) -> Array:
        result = otherwise
        for value, condition in reversed(self.branches):
            holds = condition.value(frame)
            if np.any(holds):
                result = np.where(holds, part(value), result)
        return result

    def _value(self, frame: Frame) -> Array:
        return self._choose(frame, lambda node: node.value(frame))

    def _log(self, frame: Frame) -> Logged:
        sign = 1.0 if self.nonnegative else self._choose(frame, lambda node: node.log(frame)[0])
        return sign, self._choose(frame, lambda node: node.log(frame)[1])

    def log_size(self, frame: Frame) -> Array:
        return self._choose(frame, lambda node: node.log_size(frame))

    def vanishes(self, frame: Frame) -> Array:
        return self._choose(frame, lambda node: node is ZERO, False)


def excluded(factors: Sequence[Node], frame: Frame) -> Array:
    """Where an indicator among the factors is 0. The product is 0 there, whatever the others are."""
    result: Array = False
    for factor in factors:
        while isinstance(factor, Scaled):
            factor = factor.node
        if isinstance(factor, Cases):
            result = result | factor.vanishes(frame)
    return result


class Power(Node):
    def __init__(self, base: Node, exponent: Node) -> None:
        self.base, self.exponent = base, exponent
        self.p = float(exponent.number) if isinstance(exponent, Constant) else None
        self.nonnegative = base.nonnegative or (self.p is not None and self.p % 2 != 1)

    def _value(self, frame: Frame) -> Array:
        base = self.base.value(frame)
        if self.p == 2:
            return base * base
        if self.p == -1:
            return 1 / base
        value = np.power(base, self.exponent.value(frame))
        if self.p is not None and abs(self.p) >= 1 and abs(self.p) < 64:
            return value
        # A root of a number past the range of floats is within it; a high power magnifies rounding.
        size = np.abs(base)
        plain = (size > 1e-300) & (size < np.inf) & (np.abs(self.exponent.value(frame)) < 64)
        plain = plain | ((base == np.rint(base)) & (size > 0) & (size < np.inf) & (size != 1))
        return value if np.all(plain) else np.where(plain, value, Node._value(self, frame))

    def _log(self, frame: Frame) -> Logged:
        sign, log = self.base.log(frame)
        p = self.exponent.value(frame)
        result = p * log
        if self.p is None and np.isnan(result).any():
            result = np.where((p == 0) | (log == 0), 0.0, result)  # 0⁰ = 1, and 1 to any power is 1
        if self.base.nonnegative or (self.p is not None and self.p % 2 == 0):
            return 1.0, result
        if self.p is not None and self.p % 2 == 1:
            return sign, result
        negative = (sign < 0) & (log > -np.inf)
        if not np.any(negative):
            return 1.0, result
        sign = np.where(negative, np.power(-1.0, p), 1.0)
        return sign, np.where(np.isnan(sign), np.nan, result)

    def log_size(self, frame: Frame) -> Array:
        return np.fmax(
            np.abs(self.exponent.value(frame)) * self.base.log_size(frame), super().log_size(frame)
        )
