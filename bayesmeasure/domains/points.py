"""Points: real numbers identified by value, labels, and flat tuples of these.

A point has two forms. As a *key* it is a Python value that hashes by exact value, so that
3, 3.0 and np.int64(3) are one key. As *coordinates* it is a tuple of SymPy expressions.
A tuple of length one is the same point as its entry.

A fraction is also the float that it rounds to. No hash can say so, and an `Index` looks keys up by that rule.
"""

import math
from collections.abc import Hashable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.domains.containers import entries_of, is_missing, is_sequence, missing
from bayesmeasure.domains.numerals import Ratio, Whole, is_rounded_to
from bayesmeasure.symbolic import Held, Label, as_fraction, exact, is_number, meant, widened

Coordinates = tuple[sp.Expr, ...]
_NUMPY_TIMES = np.datetime64 | np.timedelta64
#: A key of one of these types may equal a key with another hash.
_ALIASED = float | Fraction | date | timedelta | _NUMPY_TIMES


class _False(sp.core.numbers.Zero):
    """The number 0 as a coordinate that was written False, and that a function receives so."""

    __slots__ = ()


class _True(sp.core.numbers.One):
    """The number 1 as a coordinate that was written True."""

    __slots__ = ()


def plain(entry: sp.Expr) -> sp.Expr:
    """A coordinate for use in a formula, where SymPy knows 0 and 1 by their identity."""
    return sp.Integer(entry.p) if isinstance(entry, _False | _True) else entry


def flatten(point: Any) -> tuple[Any, ...]:
    """The entries of a point, in order, however they were nested."""
    if not is_sequence(point):
        return (point,)
    return tuple(leaf for entry in entries_of(point) for leaf in flatten(entry))


def _entry_key(entry: Any) -> Hashable:
    if type(entry) is int or type(entry) is str or type(entry) is bool:
        return entry
    if isinstance(entry, _False | _True | np.bool_) or entry is sp.true or entry is sp.false:
        return bool(entry)
    if isinstance(entry, Label):
        return entry.value
    if isinstance(entry, sp.Expr):
        if entry.is_Float or entry.is_infinite or entry is sp.nan:
            return _entry_key(float(entry))
        if (value := as_fraction(entry)) is None:
            return entry
        is_float = entry.has(Held) and abs(value) < 1e308 and meant(float(value)) == value
        return float(value) if is_float else _entry_key(value)
    if is_missing(entry):
        raise missing("A point")
    if isinstance(entry, np.timedelta64):  # a label, although NumPy counts it among the integers
        return entry
    if isinstance(entry, Integral):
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
        return float(widened(entry) if isinstance(entry, np.floating) else entry)
    if isinstance(entry, Decimal):
        return _entry_key(exact(entry, "A point"))
    if hasattr(type(entry), "as_py"):  # an entry of an Arrow array
        return _entry_key(entry.as_py())
    if isinstance(entry, complex) or not isinstance(entry, Hashable):
        raise TypeError(f"A point is a real number, a hashable label or a tuple of these, not {entry!r}.")
    return str(entry) if isinstance(entry, np.str_) else entry


def key(point: Any) -> Hashable:
    """The point as a bool, int, float, Fraction, SymPy expression or label, or a flat tuple of these."""
    entries = tuple(map(_entry_key, flatten(point)))
    return entries[0] if len(entries) == 1 else entries


def coordinates(point: Any) -> Coordinates:
    """The point as a tuple of expressions. A label never goes through `sympify`."""
    keys = (
        entry if isinstance(entry, sp.Expr) and entry.free_symbols else _entry_key(entry)
        for entry in flatten(point)
    )
    return tuple(map(_coordinate, keys))


def _coordinate(entry: Any) -> sp.Expr:
    if type(entry) is bool:
        return _True() if entry else _False()
    return exact(entry) if is_number(entry) else Label(entry)


def _rounded(point: Hashable) -> Hashable:
    """The key with each fraction as the float that it equals, and each of NumPy's times as Python's."""
    if isinstance(point, tuple):
        return tuple(map(_rounded, point))
    if type(point) is Fraction and abs(point) < 2**53 and is_rounded_to(point, near := float(point)):
        return near
    if isinstance(point, _NUMPY_TIMES):
        coarse = point.astype(f"{point.dtype.kind}8[us]")
        return coarse.item() if coarse == point and isinstance(coarse.item(), date | timedelta) else point
    return datetime.combine(point, datetime.min.time()) if type(point) is date else point


def _are_one(a: Any, b: Any) -> bool:
    """Whether two keys that round alike are one point. Two fractions may not be."""
    if isinstance(a, tuple):
        return all(map(_are_one, a, b))
    return bool(any(isinstance(entry, float | _NUMPY_TIMES) for entry in (a, b)) or a == b)


def ambiguity(near: Any, first: Any, second: Any) -> MeasureError:
    """The error for a float to which two points round."""
    return MeasureError(
        f"The float {near} equals both of the points {first} and {second}, which round to it. "
        "Write the one that is meant as a fraction."
    )


class Index:
    """The position of each of some distinct keys, where a float finds the fraction that rounds to it."""

    def __init__(self, keys: Iterable[Hashable]) -> None:
        self.positions = {point: i for i, point in enumerate(keys)}

    @cached_property
    def _by_rounding(self) -> dict[Hashable, list[Hashable]]:
        alike: dict[Hashable, list[Hashable]] = {}
        for point in self.positions:
            alike.setdefault(_rounded(point), []).append(point)
        return alike

    def find(self, point: Hashable) -> int | None:
        """The position of the point with this key, or None."""
        if not any(isinstance(e, _ALIASED) for e in (point if isinstance(point, tuple) else (point,))):
            return self.positions.get(point)
        found = [other for other in self._by_rounding.get(_rounded(point), ()) if _are_one(point, other)]
        if len(found) > 1:
            raise ambiguity(_rounded(point), *found[:2])
        return self.positions[found[0]] if found else None


def argument(entry: Hashable) -> Any:
    """One entry of a key, as a user's function receives it."""
    return Whole(entry) if type(entry) is int else Ratio(entry) if type(entry) is Fraction else entry
