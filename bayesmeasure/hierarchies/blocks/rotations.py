"""Gaussian elimination of a product of normal densities, each of a linear form in the variables.

Two such densities that both hold x are a density of x and one without it:

    N(a x + u; v) N(b x + w; v′) = N(x + (a v′ u + b v w)/D; v v′/D) N(b u − a w; D),   D = a² v′ + b² v.

This is a Givens rotation without square roots. No variance is ever subtracted, and the same steps serve
floats, arrays of floats, fractions and formulas.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

#: A coefficient that is this small a share of the terms that it came from is 0 but for rounding.
_CANCELLED = 1e-13


class Row(NamedTuple):
    """The density of Normal(0, var=variance) at Σ coefficient · variable + constant."""

    terms: dict[Any, Any]
    constant: Any
    variance: Any


def _difference(p: Any, q: Any, simplified: Callable[[Any], Any]) -> Any:
    """p − q, or None if it is 0."""
    gap = p - q
    if isinstance(gap, np.ndarray):
        return np.where(abs(gap) <= _CANCELLED * abs(p), 0.0, gap)
    if isinstance(gap, float):
        return None if abs(gap) <= _CANCELLED * abs(p) else gap
    return None if (gap := simplified(gap)) == 0 else gap


def _is_plain(a: Any, b: Any) -> bool:
    return type(a) is float and type(b) is float and a == b


def _rotated(x: Any, first: Row, second: Row, simplified: Callable[[Any], Any]) -> tuple[Row, Row]:
    """A row in which x has the coefficient 1, and one without x."""
    (us, u, v), (ws, w, other) = first, second
    a, b = us[x], ws[x]
    total = simplified(a * a * other + b * b * v)
    p, q = a * other / total, b * v / total
    kept, left = {x: 1.0 if isinstance(total, float | np.ndarray) else total / total}, {}
    for y in {**us, **ws}:
        if y is x:
            continue
        if y not in ws:
            kept[y], left[y] = simplified(p * us[y]), b * us[y]
        elif y not in us:
            kept[y], left[y] = simplified(q * ws[y]), -a * ws[y]
        elif _is_plain(a, b) and _is_plain(us[y], ws[y]):
            kept[y] = us[y] / a
        else:
            kept[y] = simplified(p * us[y] + q * ws[y])
            if (gap := _difference(b * us[y], a * ws[y], simplified)) is not None:
                left[y] = gap
    pivot = Row(kept, simplified(p * u + q * w), simplified(v * (other / total)))
    return pivot, Row(left, simplified(b * u - a * w), total)


class Solution(NamedTuple):
    """A product of rows as a normal law for each variable given the later ones, and what is left over.

    Attributes
    ----------
    pivots
        For each variable, a row in which its coefficient is 1. One that is missing has infinite mass.
    residuals
        The rows without variables.
    slopes
        The coefficients by which rows have been divided.
    """

    pivots: dict[Any, Row]
    residuals: list[Row]
    slopes: list[Any]

    def log_mass(self) -> Any:
        """The logarithm of the integral over the variables."""
        squares = sum(r * (r / v) + np.log(v) for _, r, v in self.residuals)
        scale = sum(np.log(abs(a)) for a in self.slopes)
        return -(squares + len(self.residuals) * math.log(2 * math.pi)) / 2 - scale

    def expanded(self, form: dict[Any, Any], simplified: Callable[[Any], Any]) -> dict[Any, Any]:
        """A linear form in the variables, as one in their independent innovations."""
        waiting, found = dict(form), {}
        for x, row in self.pivots.items():
            if x in waiting:
                found[x] = c = simplified(waiting.pop(x))
                for y, slope in row.terms.items():
                    if y is not x:
                        waiting[y] = waiting[y] - c * slope if y in waiting else -c * slope
                if not waiting:
                    break
        return found

    def mean(self, expanded: dict[Any, Any]) -> Any:
        return -sum(c * self.pivots[x].constant for x, c in expanded.items())

    def covariance(self, first: dict[Any, Any], second: dict[Any, Any]) -> Any:
        return sum(c * second[x] * self.pivots[x].variance for x, c in first.items() if x in second)


def unchanged(value: Any) -> Any:
    return value


def triangular(
    rows: Iterable[Row], order: Sequence[Hashable], simplified: Callable[[Any], Any] = unchanged
) -> tuple[dict[Any, Row], list[Row]]:
    """Rows with the same product: at most one that starts at each variable, and some without any."""
    place = {x: k for k, x in enumerate(order)}
    buckets: list[list[Row]] = [[] for _ in range(len(order) + 1)]

    def put(row: Row) -> None:
        buckets[min(map(place.__getitem__, row.terms), default=-1)].append(row)

    for row in rows:
        put(row)
    pivots = {}
    for x, bucket in zip(order, buckets, strict=False):
        if bucket:
            # A row whose coefficient may vanish goes last, and a short one first, so that few terms fill in.
            bucket.sort(key=lambda row, x=x: (isinstance(row.terms[x], np.ndarray), len(row.terms)))  # type: ignore[misc]
            pivots[x] = bucket[0]
            for row in bucket[1:]:
                pivots[x], left = _rotated(x, pivots[x], row, simplified)
                put(left)
    return pivots, buckets[-1]


def solved(
    rows: Iterable[Row], order: Sequence[Hashable], simplified: Callable[[Any], Any] = unchanged
) -> Solution:
    """The variables eliminated in this order."""
    pivots, residuals = triangular(rows, order, simplified)
    slopes = []
    for x, (terms, constant, variance) in pivots.items():
        if isinstance(a := terms[x], np.ndarray) or a != 1:
            slopes.append(a)
            terms = {y: simplified(c / a) for y, c in terms.items()}
            pivots[x] = Row(terms, simplified(constant / a), simplified(variance / (a * a)))
    return Solution(pivots, residuals, slopes)
