"""Interval arithmetic with slopes: on a box about c, f(z) ∈ f(c) + ∇f(box) · (z − c).

Plain intervals overstate the range of a long sum by the width of the box times the number of terms.
With slopes the excess falls like the square of the width. Nothing is rounded outward: boxes stay so
much wider than rounding that it moves a bound by far less than the margins with which bounds are used.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy

from bayesmeasure.quadrature.formulas.arithmetic import Array

Range = tuple[Array, Array]
#: Where log Γ is least.
_GAMMA_TURNS = 1.4616321449683623


class Enclosure(NamedTuple):
    """For each box: the range of a function, its value at the centre, and the range of its gradient.

    The gradient has one more axis, in front, and is None for a constant. A jump makes it infinite.
    """

    low: Array
    high: Array
    centre: Array
    slope: Range | None = None

    @classmethod
    def point(cls, value: Array) -> "Enclosure":
        return cls(value, value, value)

    @property
    def range(self) -> Range:
        return self.low, self.high

    def tightened(self, radii: np.ndarray) -> "Enclosure":
        """The range, cut down by the mean value theorem for boxes of these half-widths."""
        if self.slope is None:
            return self
        reach = (np.maximum(-self.slope[0], self.slope[1]) * radii).sum(axis=0)
        centre = self.centre + 0 * self.centre  # NaN if it is infinite, and so of no use
        return self._replace(low=np.fmax(self.low, centre - reach), high=np.fmin(self.high, centre + reach))

    def through(self, values: Range, centre: Array, derivative: Range) -> "Enclosure":
        """The chain rule, for a function with these values and this derivative on the range."""
        return Enclosure(*values, centre, self.slope and _times(self.slope, derivative))


def _times(a: Range, b: Range) -> Range:
    """The product of two ranges, in which 0 · ∞ is 0."""
    if b[0] is b[1] and np.ndim(b[0]) == 0 and 0 < abs(b[0]) < np.inf:
        return (a[0] * b[0], a[1] * b[0])[:: 1 if b[0] > 0 else -1]
    products = [x * y for x in a[: 1 if a[0] is a[1] else 2] for y in b[: 1 if b[0] is b[1] else 2]]
    low, high = reduce(np.fmin, products), reduce(np.fmax, products)
    if np.any(lost := np.isnan(low)):
        return np.where(lost, 0.0, low), np.where(lost, 0.0, high)
    return low, high


def _plus(a: Range | None, b: Range | None) -> Range | None:
    """The sum of two ranges, in which ∞ − ∞ may be anything."""
    if a is None or b is None:
        return a or b
    return np.fmax(a[0] + b[0], -np.inf), np.fmin(a[1] + b[1], np.inf)


def _sizes(a: Range) -> Range:
    return np.maximum(np.maximum(a[0], -a[1]), 0.0), np.maximum(-a[0], a[1])


def add(a: Enclosure, b: Enclosure) -> Enclosure:
    if a.low is a.high and b.low is b.high:
        return Enclosure.point(a.centre + b.centre)
    return Enclosure(*_plus(a.range, b.range) or a.range, a.centre + b.centre, _plus(a.slope, b.slope))


def multiply(a: Enclosure, b: Enclosure) -> Enclosure:
    centre = np.where((a.centre == 0) | (b.centre == 0), 0.0, a.centre * b.centre)
    if a.low is a.high:
        if b.low is b.high:
            return Enclosure.point(centre)
        a, b = b, a
    slope = _plus(a.slope and _times(a.slope, b.range), b.slope and _times(b.slope, a.range))
    return Enclosure(*_times(a.range, b.range), centre, slope)


def negative(a: Enclosure) -> Enclosure:
    return multiply(a, Enclosure.point(-1.0))


def exp(a: Enclosure) -> Enclosure:
    values = np.exp(np.minimum(a.low, 700)), np.exp(a.high)
    return a.through(values, np.exp(a.centre), values)


def absolute(a: Enclosure) -> Enclosure:
    signs = np.where(a.low >= 0, 1.0, -1.0), np.where(a.high < 0, -1.0, 1.0)
    return a.through(_sizes(a.range), np.abs(a.centre), signs)


def log(a: Enclosure) -> Enclosure:
    """log |a|."""
    least, most = _sizes(a.range)
    return a.through((np.log(least), np.log(most)), np.log(np.abs(a.centre)), _reciprocal(a.range))


def _reciprocal(a: Range) -> Range:
    if np.all(a[0] > 0):
        return 1 / a[1], 1 / a[0]
    low = np.where((a[0] < 0) & (a[1] >= 0), -np.inf, 1 / np.where(a[1] == 0, 1e-300, a[1]))
    return low, np.where((a[0] <= 0) & (a[1] >= 0), np.inf, 1 / a[0])


def _raised(a: Range, n: int) -> Range:
    if n < 0:
        return _reciprocal(_raised(a, -n))
    low, high = a if n % 2 else _sizes(a)
    return low**n, high**n


def power(a: Enclosure, n: int) -> Enclosure:
    if a.low is a.high:
        return Enclosure.point(a.centre ** float(n))
    low, high = _times(_raised(a.range, n - 1), (factor := float(n), factor))
    if n < 0 and np.any(pole := (a.low <= 0) & (a.high >= 0)):
        low, high = np.where(pole, -np.inf, low), np.where(pole, np.inf, high)
    return a.through(_raised(a.range, n), a.centre ** float(n), (low, high))


def cos(a: Enclosure, phase: float = 0.0) -> Enclosure:
    """cos(a − phase), from cos(m + δ) = cos m − (1 − cos δ) cos m − sin δ sin m."""
    grouped = np.any(np.isnan(a.centre))
    middle = (a.low + a.high) / 2 if grouped else a.centre
    reach = np.fmin(np.maximum(a.high - middle, middle - a.low), 2)
    value, slope = np.cos(middle - phase), np.sin(phase - middle)
    sag, swing = 1 - reach * reach / 2, np.minimum(reach, 1)

    def around(c: Array, s: Array) -> Range:
        far, aside = c * sag, np.abs(s) * swing
        return np.fmax(np.minimum(c, far) - aside, -1), np.fmin(np.maximum(c, far) + aside, 1)

    return a.through(around(value, slope), value + 0 * a.centre if grouped else value, around(slope, value))


def sigmoid(f: Callable[[Array], Array], derivative: Callable[[Array], Array], a: Enclosure) -> Enclosure:
    """For an odd, increasing f that is steepest at 0."""
    least, most = _sizes(a.range)
    return a.through((f(a.low), f(a.high)), f(a.centre), (derivative(most), derivative(least)))


def log_erfc(a: Enclosure) -> Enclosure:
    def f(x: Array) -> Array:
        return np.log(2) + scipy.special.log_ndtr(-np.sqrt(2) * x)

    steepest, flattest = (-2 / np.sqrt(np.pi) / scipy.special.erfcx(x) for x in (a.high, a.low))
    return a.through((f(a.high), f(a.low)), f(a.centre), (steepest, flattest))


def log_gamma(a: Enclosure) -> Enclosure:
    """log |Γ(a)|, which is convex for a > 0 and unbounded elsewhere."""
    f, psi, positive = scipy.special.gammaln, scipy.special.digamma, a.low > 0
    if a.low is a.high:
        return Enclosure.point(f(a.centre))
    low = np.where(a.low >= 0, f(np.clip(_GAMMA_TURNS, a.low, a.high)), -np.inf)
    high = np.where(positive, np.maximum(f(a.low), f(a.high)), np.inf)
    slopes = (
        np.where(positive, psi(a.low), -np.inf),
        np.where((a.low >= 0) & (a.high > 0), psi(a.high), np.inf),
    )
    return a.through((low, high), f(a.centre), slopes)


def log_sum(a: Enclosure, b: Enclosure) -> Enclosure:
    """log(eᵃ + eᵇ). Its gradient is a weighted mean of theirs."""
    slope = None
    if a.slope or b.slope:
        gaps = _plus(b.range, (-a.high, -a.low)) or a.range
        weights = [(scipy.special.expit(-gap), scipy.special.expit(gap)) for gap in gaps]
        low, high = (
            [np.where(u > 0, u * p, 0) + np.where(v > 0, v * q, 0) for u, v in weights]
            for p, q in zip(a.slope or (0.0, 0.0), b.slope or (0.0, 0.0), strict=True)
        )
        slope = np.fmax(np.minimum(*low), -np.inf), np.fmin(np.maximum(*high), np.inf)
    least, most, centre = map(np.logaddexp, a[:3], b[:3])
    return Enclosure(least, most, centre, slope)


def either(choice: Enclosure, a: Enclosure, b: Enclosure, jump: np.ndarray | None) -> Enclosure:
    """a where the truth value `choice` holds, else b. Where it changes, the slope is ± any `jump`."""

    def hull(first: Range, second: Range) -> Range:
        low, high = np.minimum(first[0], second[0]), np.maximum(first[1], second[1])
        return (
            np.where(choice.low, first[0], np.where(choice.high, low, second[0])),
            np.where(choice.low, first[1], np.where(choice.high, high, second[1])),
        )

    slope = hull(a.slope or (0.0, 0.0), b.slope or (0.0, 0.0)) if a.slope or b.slope else None
    if jump is not None:
        (low, high), changes = slope or (0.0, 0.0), choice.low != choice.high
        slope = np.where(changes, -jump, low), np.where(changes, jump, high)
    return Enclosure(*hull(a.range, b.range), np.where(choice.centre, a.centre, b.centre), slope)
