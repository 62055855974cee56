"""A witness is easier to check by hand at 1/10 than at 0.10371. These are the plainer numbers near one."""

import math
from collections.abc import Iterator
from fractions import Fraction

_PLAINEST = tuple(
    map(Fraction, ("0", "1", "2", "-1", "1/2", "3", "-2", "1/3", "1/4", "2/3", "3/4", "4", "5"))
)


def decade(x: Fraction) -> int:
    """The k with 10ᵏ ≤ |x| < 10ᵏ⁺¹, up to rounding."""
    return math.floor(math.log10(abs(x.numerator)) - math.log10(x.denominator))


def rounded(x: Fraction, digits: int) -> Fraction:
    """x to some significant digits."""
    return round(x, digits - 1 - decade(x)) if x else x


def length(x: Fraction) -> float:
    """How hard a number is to read. A trailing zero costs less than another digit."""
    if x in _PLAINEST:
        return _PLAINEST.index(x) / len(_PLAINEST)
    total = 1.0 + (x < 0) / 10
    for whole in (abs(x.numerator), x.denominator):
        while whole % 10 == 0:
            whole, total = whole // 10, total + 0.3
        total += math.log10(whole)
    return total


def plainer(x: Fraction) -> Iterator[Fraction]:
    """Numbers that may do in place of x, the plainest first."""
    found = set(_PLAINEST)
    if x:
        size, side = decade(x), 1 if x > 0 else -1
        decades = {*range(min(abs(size), 9) + 1), *(abs(size) * k // 8 for k in range(1, 9))}
        found |= {side * Fraction(10) ** (k if size > 0 else -k) for k in decades}
        for digits in range(1, 7):
            unit = Fraction(10) ** (size + 1 - digits)
            found |= {unit * (x // unit), unit * (x // unit + 1)}
        found |= {x.limit_denominator(10), x.limit_denominator(100)}
    return (y for y in sorted(found, key=lambda y: (length(y), y)) if length(y) < length(x))
