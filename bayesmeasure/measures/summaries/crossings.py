"""inf{x : F(x) − q ≥ 0}, for a distribution function F of which each value takes work and has an error."""

import math
import sys
from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.core import Deferred, UndecidedError
from bayesmeasure.symbolic import Ball, context, exact

scipy = Deferred("scipy")

_SMALLEST, _LARGEST = sys.float_info.min, 1e300


def _rising(gap: Ball, q: float) -> float:
    """A number with the sign of the gap: the difference in normal scores, which is nearly linear in x."""
    if abs(gap.centre) < gap.radius:
        return 0.0
    side, tail = (1, q) if q <= 0.5 else (-1, 1 - q)
    score = float(gap.centre)
    if tail > 1e-12:
        scores = scipy.special.ndtri([min(max(tail + side * score, 1e-16), 1 - 1e-16), tail])
        slope = math.sqrt(2 * math.pi) * math.exp(scores[1] ** 2 / 2)
        score = side * (scores[0] - scores[1]) if abs(score) > 1e-8 * tail else score * slope
    # Where F is flat at q, the quantile is the left end.
    return min(score, -1e-300) if gap.centre < 0 else max(score, 1e-300)


def _bracket(gap: Callable[[float], Ball], low: float, high: float) -> tuple[float, float]:
    """Two points, below the root and at or above it, by ever longer steps. They are infinite past floats."""
    growth = 2.0
    while low > -math.inf and gap(low).centre >= 0:
        further = low - growth * (high - low)
        low, high, growth = further if further > -_LARGEST else -math.inf, low, min(growth**2, 1e20)
    while high < math.inf and gap(high).centre < 0:
        further = high + growth * (high - low)
        low, high, growth = high, further if further < _LARGEST else math.inf, min(growth**2, 1e20)
    return low, high


def _root(gap: Callable[[float], Ball], q: float, low: float, high: float) -> tuple[float, float]:
    """The root within a bracket, and a distance at which the gap is sure to have each of its signs."""
    root = scipy.optimize.brentq(
        lambda x: _rising(gap(x), q), low, high, xtol=1e-320, rtol=1e-14, maxiter=3000
    )
    slope = (gap(high).centre - gap(low).centre) / (high - low)
    error = max(abs(root) * 2e-14, 5e-324, min(float(6 * gap(root).radius / slope), 1e-6 * abs(root)))
    while not (sum(gap(root - error)) < 0 <= (above := gap(root + error))[0] - above[1]):
        if (error := max(error * 16, 1e-17 * (high - low) * (not root))) > 1e-3 * (high - low) + abs(root):
            raise UndecidedError("The distribution function is too flat near q to locate the quantile.")
    return root, error


def _past_floats(gap: Callable[[sp.Expr], Ball], q: float, side: int, start: float) -> tuple[Any, Any]:
    """A root side · eˢ, where s lies further from 0 than `start`."""

    def in_logs(s: float) -> Ball:
        if abs(s) > 1e9:
            raise UndecidedError("The quantile lies too far beyond the range of floats.")
        return gap(side * sp.exp(exact(side * s)))

    ends = sorted(side * start * stretch for stretch in (1, 2))
    s, error = _root(in_logs, q, *_bracket(in_logs, *ends))
    root = side * context().exp(side * s)
    return root, abs(root) * error


def crossing(gap: Callable[[sp.Expr], Ball], q: float, guess: tuple[float, float]) -> tuple[Any, Any]:
    """Where `gap` = F − q reaches 0, and the error: floats, or mpmath numbers past their range."""

    def at(x: float) -> Ball:
        return gap(exact(x))

    low, high = _bracket(at, *guess)
    if math.isinf(high - low):
        return _past_floats(gap, q, 1 if high > 0 else -1, math.log(min(abs(low), abs(high))))
    if low <= 0 <= high:  # 0 is where atoms and singular ends tend to be, so it is approached in steps
        side = 1 if at(0.0).centre < 0 else -1
        outer = high if side > 0 else low
        for inner in (outer / 1e3, outer / 1e12, side * 1e-100, side * _SMALLEST):
            if (at(inner).centre < 0) == (side > 0) and at(inner).radius <= abs(at(inner).centre):
                return _root(at, q, *sorted((inner, outer)))
            if abs(at(inner).centre) < at(inner).radius:  # F cannot be told from q so near 0
                return _root(at, q, low, high)
            outer = inner
        if side < 0 and gap(-sp.exp(-(10**6))).centre < 0:
            return 0.0, 5e-324
        return _past_floats(gap, q, side, math.log(_SMALLEST))
    return _root(at, q, low, high)
