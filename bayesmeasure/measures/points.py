"""Points: real numbers identified by exact value, labels, and flat tuples of these.

A point has two forms. As a *key* it is a Python value that hashes by exact value, so that
3, 3.0 and np.int64(3) are one key. As *coordinates* it is a tuple of SymPy expressions.
A tuple of length one is the same point as its entry.
"""

import math
from collections.abc import Callable, Hashable
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import as_fraction
from bayesmeasure.calculus.nodes import Held, Label
from bayesmeasure.calculus.numbers import exact, is_number
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.paths import StandIn

Coordinates = tuple[sp.Expr, ...]


def is_sequence(value: object) -> bool:
    """Whether `value` holds several coordinates or data: a tuple, list, range, array or Series."""
    listed = isinstance(value, tuple | list | range | sp.Tuple | sp.MatrixBase)
    return listed or getattr(value, "ndim", 0) > 0


def flatten(point: Any) -> tuple[Any, ...]:
    """The entries of a point, in order, however they were nested."""
    if not is_sequence(point):
        return (point,)
    entries = np.asarray(point).tolist() if hasattr(point, "ndim") else point
    return tuple(leaf for entry in entries for leaf in flatten(entry))


def _entry_key(entry: Any) -> Hashable:
    if type(entry) is int or type(entry) is str:
        return entry
    if isinstance(entry, Label):
        return entry.value
    if isinstance(entry, sp.Expr):
        if entry.is_Float or entry.is_infinite or entry is sp.nan:
            return _entry_key(float(entry))
        if (value := as_fraction(entry)) is None:
            return entry
        return float(value) if entry.has(Held) and float(value) == value else _entry_key(value)
    if isinstance(entry, Integral | np.bool_):
        return int(entry)
    if isinstance(entry, Rational):
        return (
            int(entry.numerator)
            if entry.denominator == 1
            else Fraction(int(entry.numerator), int(entry.denominator))
        )
    if isinstance(entry, Real):
        if not math.isfinite(entry):
            raise MeasureError(f"A point must be finite, not {entry}.")
        return float(entry)
    if entry is sp.true or entry is sp.false:
        return int(bool(entry))
    if isinstance(entry, Decimal):
        return _entry_key(exact(entry, "A point"))
    if isinstance(entry, StandIn):
        return _entry_key(entry.number)
    if isinstance(entry, complex) or not isinstance(entry, Hashable):
        raise TypeError(f"A point is a real number, a hashable label or a tuple of these, not {entry!r}.")
    return str(entry) if isinstance(entry, np.str_) else entry


def key(point: Any) -> Hashable:
    """The point as an int, float, Fraction, SymPy expression or label, or a flat tuple of these."""
    entries = tuple(map(_entry_key, flatten(point)))
    return entries[0] if len(entries) == 1 else entries


def coordinates(point: Any) -> Coordinates:
    """The point as a tuple of expressions. A label never goes through `sympify`."""
    keys = (
        entry if isinstance(entry, sp.Expr) and entry.free_symbols else _entry_key(entry)
        for entry in flatten(point)
    )
    return tuple(exact(entry) if is_number(entry) else Label(entry) for entry in keys)


class Whole(int):
    """An integer whose quotients stay exact, so that k / 3 in a user's function is a Fraction."""

    __slots__ = ()

    def __truediv__(self, other: Any) -> Any:
        return Fraction(int(self)) / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / Fraction(int(self))

    def __pow__(self, other: Any, modulus: Any = None) -> Any:
        if modulus is not None:
            return pow(int(self), other, modulus)
        return _power(self, other)

    def __rpow__(self, other: Any, modulus: Any = None) -> Any:
        return _power(other, self)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, Rational) and isinstance(exponent, Rational):
        if exponent.denominator == 1:
            return argument(_entry_key(Fraction(base) ** int(exponent.numerator)))
        return exact(base) ** exact(exponent)
    return int(base) ** exponent if isinstance(base, Whole) else base ** int(exponent)


def _staying_whole(operation: Callable[..., Any]) -> Callable[..., Any]:
    def method(*args: Any) -> Any:
        result = operation(*args)
        return Whole(result) if type(result) is int else result

    return method


for _name in (
    "add",
    "radd",
    "sub",
    "rsub",
    "mul",
    "rmul",
    "floordiv",
    "rfloordiv",
    "mod",
    "rmod",
    "neg",
    "abs",
):
    setattr(Whole, f"__{_name}__", _staying_whole(getattr(int, f"__{_name}__")))


class Ratio(Fraction):
    """A fraction whose symbolic powers stay exact. Before Python 3.13, a `Fraction` would turn to a float."""

    __slots__ = ()

    def __pow__(self, other: Any, modulus: None = None) -> Any:
        return exact(self) ** other if isinstance(other, sp.Expr) else Fraction(self) ** other

    def __repr__(self) -> str:
        return repr(Fraction(self))


def argument(entry: Hashable) -> Any:
    """One entry of a key, as a user's function receives it."""
    return Whole(entry) if type(entry) is int else Ratio(entry) if type(entry) is Fraction else entry
