"""The numbers that a user's function receives, whose arithmetic is exact: k/10 + k/5 is 3k/10.

A float that meets one counts as the short fraction that it stands for, so 3 · 0.1 is 0.3, and a fraction
equals the float that it rounds to.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.symbolic import exact, meant

#: A float whose fraction has a longer denominator is itself the result of rounding, as `math.pi` is.
LONGEST_DENOMINATOR = 10**12
#: No higher power of a fraction is short.
HIGHEST_POWER = 40
_INTEGERS = (int, np.int64, np.int32)


def is_rounded_to(value: Fraction, x: float) -> bool:
    """Whether a fraction equals a float. Where either is whole, nothing is rounded."""
    if value.denominator == 1 or not math.isfinite(x) or x.is_integer() or abs(value) > 2**53:
        return Fraction.__eq__(value, x)
    return float(value) == x


class Whole(int):
    """An integer whose quotients stay exact, so that k / 3 in a user's function is a Fraction."""

    __slots__ = ()

    def __pow__(self, other: Any, modulus: Any = None) -> Any:
        return _power(self, other) if modulus is None else pow(int(self), other, modulus)

    def __rpow__(self, other: Any, modulus: Any = None) -> Any:
        return _power(other, self)

    def __neg__(self) -> "Whole":
        return Whole(-int(self))

    def __abs__(self) -> "Whole":
        return Whole(abs(int(self)))


class Ratio(Fraction):
    """A fraction that equals the float that it rounds to, and whose symbolic powers stay exact."""

    __slots__ = ()
    __hash__ = Fraction.__hash__

    def __pow__(self, other: Any, modulus: None = None) -> Any:
        return exact(self) ** other if isinstance(other, sp.Expr) else _power(self, other)

    def __neg__(self) -> "Ratio":
        return type(self)(-self.numerator, self.denominator)

    def __abs__(self) -> "Ratio":
        return type(self)(abs(self.numerator), self.denominator)

    def __round__(self, digits: Any = None) -> Any:
        rounded = round(Fraction(self), digits)
        return Whole(rounded) if digits is None else type(self)(rounded)

    def __repr__(self) -> str:
        return repr(Fraction(self))


class Quotient(Ratio):
    """A fraction where Python has a float, as for k / 10. It is found in sets and dicts of floats."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        near = self.denominator > 1 and abs(self.numerator) < 2**52 * self.denominator
        return hash(float(self)) if near else Fraction.__hash__(self)


class Nearest(float):
    """The float nearest to an exact `value`, from which arithmetic goes on."""

    __slots__ = ("value",)
    __hash__ = float.__hash__
    value: Fraction

    def __pow__(self, other: Any, modulus: None = None) -> Any:
        return _power(self, other)

    def __neg__(self) -> float:
        return nearest(-self.value)

    def __abs__(self) -> float:
        return nearest(abs(self.value))

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)


def nearest(value: Fraction) -> float:
    """The float for an exact value, which remembers that value if it is short."""
    if value.denominator > LONGEST_DENOMINATOR:
        return float(value)
    result = Nearest(value)
    result.value = value
    return result


def _plain(number: Any) -> Any:
    """One of these numbers as Python's own, and anything else as it is."""
    if isinstance(number, Whole | Nearest):
        return int(number) if isinstance(number, Whole) else float(number)
    return Fraction(number) if isinstance(number, Ratio) else number


def _fraction(number: Any) -> Fraction | None:
    """The exact value of an integer, a fraction or a float that stands for a short one."""
    if isinstance(number, Nearest):
        return number.value
    if isinstance(number, float):
        short = math.isfinite(number) and (value := meant(float(number))).denominator <= LONGEST_DENOMINATOR
        return value if short and abs(number) < 2**53 else None
    if isinstance(number, _INTEGERS):
        return Fraction(int(number))
    return Fraction(number) if isinstance(number, Fraction) else None


def _like(value: Fraction | int, *operands: Any) -> Any:
    """An exact result, as the kind of number that Python would give for these operands."""
    if any(isinstance(operand, float) for operand in operands):
        return nearest(Fraction(value))
    if isinstance(value, int):
        return Whole(value)
    written = any(isinstance(operand, Fraction) and not isinstance(operand, Quotient) for operand in operands)
    return Ratio(value) if written else Quotient(value)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, Rational) and isinstance(exponent, Rational):
        if exponent.denominator == 1:
            value = Fraction(int(base.numerator), int(base.denominator)) ** int(exponent.numerator)
            return _like(value.numerator if value.denominator == 1 else value, base)
        if not isinstance(base, Ratio):
            return exact(base) ** exact(exponent)
    elif isinstance(exponent, int) and abs(exponent) <= HIGHEST_POWER and (short := _fraction(base)):
        return nearest(short ** int(exponent))
    return _plain(base) ** _plain(exponent)


def _arithmetic(operation: Callable[[Any, Any], Any], reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        a, b = (other, self) if reflected else (self, other)
        if isinstance(other, _INTEGERS) and isinstance(self, int):
            if operation is operator.truediv:
                return Quotient(int(a), int(b))
            return Whole(operation(int(a), int(b)))
        if (y := _fraction(b)) is None or (x := _fraction(a)) is None:
            return operation(_plain(a), _plain(b))
        return _like(operation(x, y), a, b)

    return method


def _comparison(relation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Ratio, other: Any) -> Any:
        if isinstance(other, float) and is_rounded_to(self, other):
            return relation(0, 0)
        return relation(Fraction(self), _plain(other))

    return method


for _kind in (Whole, Ratio, Nearest):
    for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod"):
        setattr(_kind, f"__{_name}__", _arithmetic(getattr(operator, _name), False))
        setattr(_kind, f"__r{_name}__", _arithmetic(getattr(operator, _name), True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Ratio, f"__{_name}__", _comparison(getattr(operator, _name)))
