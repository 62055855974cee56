"""Sums, products, powers and cases as nodes: each in plain form and in log form, with its rounding error."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import (
    EPS,
    NORMAL,
    ONE,
    ZERO,
    Array,
    Constant,
    Frame,
    Logged,
    Node,
    log_sum,
    logged,
)


class Polynomial(Node):
    """Σ cₖ xᵏ, expanded afresh about the anchor of x. `snap` takes a cₖ within rounding of 0 to be 0."""

    def __init__(self, x: Any, coefficients: Sequence[Node], snap: bool = False) -> None:
        self.x, self.coefficients, self.snap = x, coefficients, snap

    def _taylor(self, frame: Frame) -> list[Array]:
        c = [node.value(frame) for node in self.coefficients]
        anchor, degree = frame.points[self.x].anchor, len(c) - 1
        if anchor is None:
            return c
        size = [node.size(frame) for node in self.coefficients] if self.snap else c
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
        size, (root, *rest) = super().log_size(frame), self.coefficients
        if isinstance(root, Constant) and root.residual and rest == [ONE]:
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
            if (unit := np.abs(head) == 1).any():
                small = slope * frame.points[self.x].offset * head
                log = np.where(unit & (np.abs(small) < 0.5), np.log1p(small), log)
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


class NearUnit(Scaled):
    """A polynomial ±(1 + u), whose log is log1p u where u is small."""

    def __init__(self, node: Node, u: Node) -> None:
        super().__init__(node, 1.0)
        self.u = u

    def _log(self, frame: Frame) -> Logged:
        (sign, log), u = self.node.log(frame), self.u.value(frame)
        return sign, np.where(np.abs(u) < 0.5, np.log1p(u), log)

    def log_size(self, frame: Frame) -> Array:
        return np.where(np.abs(self.u.value(frame)) < 0.5, 2 * self.u.size(frame), self.node.log_size(frame))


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
        log, size = self.log(frame)[1], np.zeros(())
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
        losses = (np.fmax(factor.size(frame) / np.abs(factor.value(frame)), 1) for factor in self.factors)
        return super().size(frame) * math.prod(np.where(loss < np.inf, loss, 1) for loss in losses)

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
