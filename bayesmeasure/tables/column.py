"""A column is a list of values held as an array, in the cheapest of three forms that loses nothing.

`Ratios` are integers over one denominator, `Floats` are float64, and `Objects` are anything else.
Weights, coordinates of points and the values of random variables are all columns.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import LONGEST_DENOMINATOR, Nearest, Whole, containers
from bayesmeasure.symbolic import exact, has_float, is_number, meant, power, widened
from bayesmeasure.tables.entries import (
    as_expr,
    as_float,
    as_key,
    equal_numbers,
    equal_to_floats,
    quotient,
    sign,
)
from bayesmeasure.tables.partition import Partition

#: Integers below this in size are safe in int64, and below `WHOLE_FLOAT` they are floats too.
WORD, WHOLE_FLOAT = 2**63, 2**53
_NO_EXPONENT = -(2**60)


class Column(ABC):
    """Values that are never changed. `inexact` says whether a float went into them."""

    data: np.ndarray
    inexact: bool

    def __len__(self) -> int:
        return len(self.data)

    @abstractmethod
    def take(self, index: Any) -> "Column":
        """The values at an array of indices, a mask or a slice."""

    @abstractmethod
    def keys(self) -> list[Any]:
        """The values as `points.key` writes them."""

    @abstractmethod
    def floats(self) -> np.ndarray:
        """The nearest float64 to each value."""

    @abstractmethod
    def signs(self) -> np.ndarray:
        """−1, 0, 1 or `UNKNOWN` for each value, decided exactly."""

    @abstractmethod
    def levels(self) -> Partition:
        """The partition into indices of equal value."""

    @abstractmethod
    def sum_by(self, blocks: Partition) -> "Column":
        """The sum over each block."""

    def total(self) -> "Column":
        """The sum of all values, as a column of length 1."""
        return self.sum_by(Partition(np.zeros(len(self), np.intp), 1))

    def key(self, i: int) -> Any:
        return self.take(slice(i, i + 1)).keys()[0]

    def exprs(self) -> list[sp.Expr]:
        """The values as expressions without floats."""
        return [as_expr(value, self.inexact) for value in self.keys()]

    def expr(self, i: int = 0) -> sp.Expr:
        return as_expr(self.key(i), self.inexact)

    def repeated(self, n: int) -> "Column":
        """A column of length 1, stretched to length n."""
        return self if len(self) == n else self.take(np.zeros(n, np.intp))

    def copies(self) -> Partition:
        """A partition into indices of equal value that is quick to find, but may be finer than `levels`."""
        return self.levels()

    def where_formula(self, test: Callable[[sp.Expr], bool]) -> np.ndarray:
        """Where the value is a SymPy expression, and passes a test."""
        if not self.has_formulas:
            return np.zeros(len(self), bool)
        return self._each(lambda value: isinstance(value, sp.Expr) and test(value), bool)

    def _each(self, function: Callable[[Any], Any], dtype: type) -> np.ndarray:
        """A function of each value, worked out once for all its copies."""
        copies = self.copies()
        return np.array(list(map(function, self.take(copies.firsts).keys())), dtype)[copies.labels]

    def undefined(self) -> np.ndarray:
        """Where the value is undefined, as 1/0 and ∞ − ∞ are."""
        return self.where_formula(lambda value: value.has(sp.nan, sp.zoo))

    def infinite(self) -> np.ndarray:
        """Where the value is ∞ or −∞."""
        return self.where_formula(lambda value: value is sp.oo or value is -sp.oo)

    def numbers(self) -> list[Any]:
        """The values as exact numbers and formulas, ready for arithmetic."""
        self.require_numbers()
        return [meant(value) if type(value) is float else value for value in self.keys()]

    def require_numbers(self) -> None:
        if self.has_labels:
            label = next(value for value in self.keys() if not is_number(value))
            raise TypeError(f"{label!r} is a label, and a number is needed here.")

    @property
    def has_labels(self) -> bool:
        return False

    @property
    def has_formulas(self) -> bool:
        """Whether some value is a SymPy expression: irrational, symbolic, infinite or undefined."""
        return False

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set()


class Ratios(Column):
    """data / denominator, with data in int64 while they fit and Python integers beyond."""

    def __init__(self, data: np.ndarray, denominator: int = 1, inexact: bool = False) -> None:
        self.data, self.denominator, self.inexact = data, denominator, inexact

    @cached_property
    def bound(self) -> int:
        """The largest size of a numerator, and at least 1."""
        if len(self.data) <= 16:
            return max(map(abs, self.data.tolist()), default=0) or 1
        return max(int(self.data.max()), -int(self.data.min()), 1)

    def holding(self, bound: int) -> np.ndarray:
        """The numerators in a type in which results up to `bound` cannot overflow."""
        return self.data.astype(np.int64 if bound < WORD else object, copy=False)

    def over(self, denominator: int) -> "Ratios":
        """The same values over a multiple of the denominator."""
        if (factor := denominator // self.denominator) == 1:
            return self
        return Ratios(self.holding(self.bound * factor) * factor, denominator, self.inexact)

    def reduced(self) -> "Ratios":
        """The same values over their least common denominator."""
        common = math.gcd(self.denominator, *self.data[:8].tolist())
        if common > 1 and len(self) > 8:
            common = math.gcd(common, int(np.gcd.reduce(self.data)))
        if common == 1:
            return self
        data = self.holding(max(self.bound, common)) // common
        return Ratios(data, self.denominator // common, self.inexact)

    def take(self, index: Any) -> "Ratios":
        return Ratios(self.data[index], self.denominator, self.inexact)

    def keys(self) -> list[Any]:
        if (q := self.denominator) == 1:
            return list(self.data.tolist())
        return [Fraction(p, q) if p % q else p // q for p in self.data.tolist()]

    def floats(self) -> np.ndarray:
        if max(self.bound, self.denominator) <= WHOLE_FLOAT:
            return self.holding(self.bound) / self.denominator
        return np.array([quotient(p, self.denominator) for p in self.data.tolist()], float)

    def signs(self) -> np.ndarray:
        return np.sign(self.data).astype(np.int8)

    def levels(self) -> Partition:
        if self.data.dtype == object and self.bound >= WORD:
            return Partition.by_hash(self.data.tolist())
        return Partition.by_integers(self.data.astype(np.int64, copy=False))

    def sum_by(self, blocks: Partition) -> "Ratios":
        data = self.holding(self.bound * max(len(self), 1))
        sums = np.zeros(blocks.count, data.dtype)
        np.add.at(sums, blocks.labels, data)
        return Ratios(sums, self.denominator, self.inexact)


class Consecutive(Ratios):
    """A range of integers, which is only written out when its values are needed."""

    def __init__(self, values: range, inexact: bool = False) -> None:
        self.range, self.denominator, self.inexact = values, 1, inexact

    def __len__(self) -> int:
        return len(self.range)

    @cached_property
    def data(self) -> np.ndarray:  # type: ignore[override]
        return np.arange(self.range.start, self.range.stop, self.range.step)


class Truths(Ratios):
    """Zeros and ones that were written False and True, and that a function receives so."""

    def take(self, index: Any) -> "Truths":
        return Truths(self.data[index])

    def keys(self) -> list[Any]:
        return list(self.data.astype(bool).tolist())


class Floats(Column):
    """data · 2**exponents. The exponents are None until a value leaves the range of float64."""

    inexact = True

    def __init__(self, data: np.ndarray, exponents: np.ndarray | None = None) -> None:
        self.data, self.exponents = data, exponents

    @classmethod
    def scaled(cls, data: np.ndarray, exponents: np.ndarray) -> "Floats":
        """data · 2**exponents, as plain floats if they all fit."""
        data, more = np.frexp(data)
        exponents = np.where(data == 0, 0, exponents + more)
        if np.abs(exponents).max(initial=0) < 1020:
            return cls(np.ldexp(data, exponents))
        return cls(data, exponents)

    @cached_property
    def short(self) -> Ratios | None:
        """The fractions that the floats stand for, if they share a short denominator, as tenths do."""
        if self.exponents is not None:
            return None
        q = 1
        for part in (self.data[:16], self.data):  # the first few spare most passes over the rest
            largest = max(float(part.max(initial=0)), -float(part.min(initial=0)))
            while True:
                if q > LONGEST_DENOMINATOR or largest * q > WHOLE_FLOAT / 8:
                    return None
                if not (missed := (numerators := np.rint(part * q)) / q != part).any():
                    break
                q = max(math.lcm(q, meant(float(part[missed.argmax()])).denominator), 2 * q)
        return Ratios(numerators.astype(np.int64), q, True)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """Mantissas near 1 in size, and the powers of 2 that go with them."""
        if self.exponents is not None:
            return self.data, self.exponents
        data, exponents = np.frexp(self.data)
        return data, exponents.astype(np.int64)

    def take(self, index: Any) -> "Floats":
        return Floats(self.data[index], None if self.exponents is None else self.exponents[index])

    def keys(self) -> list[Any]:
        if self.exponents is None:
            return list(self.data.tolist())
        return [
            math.ldexp(m, e) if abs(e) < 1020 else exact(m) * power(2, e)
            for m, e in zip(self.data.tolist(), self.exponents.tolist(), strict=True)
        ]

    def floats(self) -> np.ndarray:
        if self.exponents is None:
            return self.data
        with np.errstate(over="ignore", under="ignore"):
            return np.ldexp(self.data, self.exponents.clip(-2000, 2000))

    def signs(self) -> np.ndarray:
        return np.sign(self.data).astype(np.int8)

    def levels(self) -> Partition:
        levels = Partition.by_integers((self.data + 0.0).view(np.int64))  # −0.0 + 0.0 is 0.0
        return levels if self.exponents is None else levels.join(Partition.by_integers(self.exponents))

    def sum_by(self, blocks: Partition) -> "Floats":
        if self.exponents is None:
            sums = np.zeros(blocks.count)
            with np.errstate(over="ignore", invalid="ignore"):
                np.add.at(sums, blocks.labels, self.data)
            if np.isfinite(sums).all():
                return Floats(sums)
        data, exponents = self.split()
        largest = np.full(blocks.count, _NO_EXPONENT)
        np.maximum.at(largest, blocks.labels, np.where(data == 0, _NO_EXPONENT, exponents))
        terms = Floats(data, exponents - largest[blocks.labels]).floats()
        return Floats.scaled(np.bincount(blocks.labels, terms, blocks.count), largest)

    def total(self) -> Column:
        with np.errstate(over="ignore", invalid="ignore"):
            total = self.data.sum(keepdims=True)  # pairwise, so more accurate than a running sum
        return Floats(total) if self.exponents is None and math.isfinite(total[0]) else super().total()


class Mixed(Floats):
    """Integers among floats. A function receives the whole ones as integers."""

    def take(self, index: Any) -> "Mixed":
        return Mixed(self.data[index])

    def keys(self) -> list[Any]:
        return [int(value) if value.is_integer() else value for value in self.data.tolist()]


class Objects(Column):
    """Labels, irrational numbers, formulas, ±∞, and fractions with no short common denominator.

    A long column that repeats a few values holds each once, with the `codes` that say which is where.
    """

    def __init__(
        self, values: Sequence[Any] | np.ndarray, inexact: bool = False, codes: np.ndarray | None = None
    ) -> None:
        self.values = values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
        self.inexact, self.codes = inexact, codes

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @cached_property
    def data(self) -> np.ndarray:  # type: ignore[override]
        return self.values if self.codes is None else self.values[self.codes]

    def take(self, index: Any) -> "Objects":
        if self.codes is not None:
            index = self.codes[index]
        if isinstance(index, np.ndarray) and index.dtype == np.intp and len(index) > len(self.values):
            return Objects(self.values, self.inexact, index)
        return Objects(self.values[index], self.inexact)

    def keys(self) -> list[Any]:
        return list(self.data.tolist())

    def copies(self) -> Partition:
        return self._copies

    @cached_property
    def _copies(self) -> Partition:
        if self.codes is not None:
            return Partition.by_integers(self.codes)
        return Partition.by_integers(np.fromiter(map(id, self.keys()), np.int64, len(self)))

    @cached_property
    def occurring(self) -> list[Any]:
        """The values that occur, though perhaps some more than once."""
        return self.keys() if self.codes is None else self.take(self._copies.firsts).keys()

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.occurring))

    @property
    def has_labels(self) -> bool:
        return not all(issubclass(kind, int | float | Fraction | sp.Expr) for kind in self._types)

    @property
    def has_formulas(self) -> bool:
        return any(issubclass(kind, sp.Expr) for kind in self._types)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        formulas = {v for v in self.occurring if isinstance(v, sp.Expr)} if self.has_formulas else ()
        return set().union(*(formula.free_symbols for formula in formulas))

    def floats(self) -> np.ndarray:
        self.require_numbers()
        return self._each(as_float, float)

    def signs(self) -> np.ndarray:
        self.require_numbers()
        return self._each(sign, np.int8)

    def levels(self) -> Partition:
        levels = self._copies
        mixed = {float, Fraction} <= self._types
        for coarser in (Partition.by_hash, *[equal_to_floats] * mixed, *[equal_numbers] * self.has_formulas):
            merged = coarser(self.take(levels.firsts).keys())
            if merged.count < levels.count:
                levels = Partition(merged.labels[levels.labels], merged.count)
        return levels

    def sum_by(self, blocks: Partition) -> Column:
        terms: list[list[Any]] = [[] for _ in range(blocks.count)]
        # The copies of a value within a block make one term.
        alike = Partition.by_integers(blocks.labels * self._copies.count + self._copies.labels)
        labels, values = blocks.labels[alike.firsts].tolist(), self.take(alike.firsts).numbers()
        for label, value, copies in zip(labels, values, np.bincount(alike.labels).tolist(), strict=True):
            terms[label].append(value if copies == 1 else copies * value)
        return column_of([sp.Add(*t) if self.has_formulas else sum(t) for t in terms], self.inexact)


def _integers(values: Sequence[int]) -> np.ndarray:
    try:
        return np.array(values, np.int64)
    except OverflowError:
        return np.fromiter(values, object, len(values))


def _of_array(array: np.ndarray) -> Column | None:
    kind = array.dtype.kind
    if kind == "f" and np.isfinite(array).all():
        return Floats(widened(array))
    if kind in "bi" or (kind == "u" and array.itemsize < 8):
        return Ratios(array.astype(np.int64))
    return None


def _of_fractions(entries: Sequence[int | Fraction], inexact: bool) -> Column:
    if (common := common_denominator({entry.denominator for entry in entries})) is None:
        return Objects([e.numerator if e.denominator == 1 else e for e in entries], inexact)
    return Ratios(_integers([e.numerator * (common // e.denominator) for e in entries]), common, inexact)


def common_denominator(denominators: set[int]) -> int | None:
    """The least common multiple, or None if it is so long that separate fractions are cheaper."""
    common, longest = 1, max(256, 4 * max(map(abs, denominators), default=1).bit_length())
    for denominator in denominators:
        if (common := math.lcm(common, denominator)).bit_length() > longest:
            return None
    return common


def column_of(values: Iterable[Any], inexact: bool = False) -> Column:
    """A copy of the values, in the cheapest form that keeps each one exactly."""
    if isinstance(values, range) and max(abs(values.start), abs(values.stop)) < WHOLE_FLOAT:
        return Consecutive(values, inexact)
    if containers.is_array(values):
        array = containers.as_array(values, "The values")
        if array.ndim != 1:
            raise MeasureError(f"One value per point is needed, not an array of shape {array.shape}.")
        if (column := _of_array(array)) is not None:
            return column
        values = containers.entries_of(array)
    entries = values if isinstance(values, list) else list(values)
    types = set(map(type, entries))
    if (
        types
        and types <= {float, np.float64, Nearest}
        and (column := _of_array(np.array(entries))) is not None
    ):
        return column
    if types <= {int, bool, Whole, np.int64}:
        return Ratios(_integers(entries if types == {int} else list(map(int, entries))), 1, inexact)
    if not types <= {int, Fraction, str}:
        inexact = inexact or has_float(*entries)
        entries = [int(key) if type(key := as_key(entry)) is bool else key for entry in entries]
        types = set(map(type, entries))
    if types <= {int, Fraction}:
        return _of_fractions(entries, inexact)
    if types <= {int, Fraction, float} and all(abs(e) < 1e308 and float(e) == e for e in entries):
        return (Mixed if int in types else Floats)(np.array(entries, float))
    return Objects([as_key(e) for e in entries] if Fraction in types else entries, inexact or float in types)


def as_written(values: Iterable[Any], inexact: bool = False) -> Column:
    """`column_of`, except that True and False stay what they are."""
    if isinstance(values, range) or (isinstance(values, np.ndarray) and values.dtype.kind not in "bO"):
        return column_of(values, inexact)
    if isinstance(values, np.ndarray) and values.dtype == bool:
        return Truths(values.astype(np.int64))
    entries = values if isinstance(values, list) else list(values)
    types = set(map(type, entries))
    if types.isdisjoint({bool, np.bool_}):
        return column_of(entries, inexact)
    if types <= {bool, np.bool_}:
        return Truths(np.array(entries, np.int64))
    return Objects([as_key(entry) for entry in entries], inexact or has_float(*entries))


def constant(value: Any, inexact: bool = False) -> Column:
    """A column of length 1, which arithmetic stretches to any length."""
    return column_of([value], inexact)
