"""A column is a list of values held as an array, in the cheapest of three forms that loses nothing.

`Ratios` are integers over one denominator, `Floats` are float64, and `Objects` are anything else.
Weights, coordinates of points and the values of random variables are all columns.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.facts import facts_of, is_constant
from bayesmeasure.calculus.nodes import Label
from bayesmeasure.calculus.numbers import as_fraction, exact, from_fraction, has_float, is_number, power
from bayesmeasure.calculus.results import approximate
from bayesmeasure.calculus.tidy import is_zero
from bayesmeasure.errors import MeasureError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.finite.partition import Partition

#: Integers below this in size are safe in int64, and below `WHOLE_FLOAT` they are floats too.
WORD, WHOLE_FLOAT = 2**63, 2**53
#: The sign of a formula that could not be decided.
UNKNOWN = 2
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
        return np.array([_quotient(p, self.denominator) for p in self.data.tolist()], float)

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
            sums = np.bincount(blocks.labels, self.data, blocks.count).astype(float, copy=False)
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


class Objects(Column):
    """Labels, irrational numbers, formulas, ±∞, and fractions with no short common denominator."""

    def __init__(self, values: Sequence[Any] | np.ndarray, inexact: bool = False) -> None:
        self.data = values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
        self.inexact = inexact

    def take(self, index: Any) -> "Objects":
        return Objects(self.data[index], self.inexact)

    def keys(self) -> list[Any]:
        return list(self.data.tolist())

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.data.tolist()))

    @property
    def has_labels(self) -> bool:
        return not all(issubclass(kind, int | float | Fraction | sp.Expr) for kind in self._types)

    @property
    def has_formulas(self) -> bool:
        return any(issubclass(kind, sp.Expr) for kind in self._types)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        formulas = {value for value in self.keys() if isinstance(value, sp.Expr)} if self.has_formulas else ()
        return set().union(*(formula.free_symbols for formula in formulas))

    def numbers(self) -> list[Any]:
        """The values as exact numbers and formulas, ready for arithmetic."""
        if self.has_labels:
            label = next(value for value in self.keys() if not is_number(value))
            raise TypeError(f"{label!r} is a label, and a number is needed here.")
        return [Fraction(value) if type(value) is float else value for value in self.keys()]

    def floats(self) -> np.ndarray:
        return np.array([_as_float(value) for value in self.numbers()], float)

    def signs(self) -> np.ndarray:
        return np.array([sign(value) for value in self.numbers()], np.int8)

    def levels(self) -> Partition:
        levels = self.copies()
        for names in (list, _one_name_each) if self.has_formulas else (list,):
            merged = Partition.by_hash(names(self.data[levels.firsts].tolist()))
            levels = Partition(merged.labels[levels.labels], merged.count)
        return levels

    def copies(self) -> Partition:
        """The partition into entries that are one object. Long columns tend to repeat a few."""
        return Partition.by_integers(np.fromiter(map(id, self.data.tolist()), np.int64, len(self)))

    def sum_by(self, blocks: Partition) -> Column:
        terms: list[list[Any]] = [[] for _ in range(blocks.count)]
        for label, value in zip(blocks.labels.tolist(), self.numbers(), strict=True):
            terms[label].append(value)
        return column_of([sp.Add(*t) if self.has_formulas else sum(t) for t in terms], self.inexact)


def _quotient(p: int, q: int) -> float:
    try:
        return p / q
    except OverflowError:
        return math.inf if p > 0 else -math.inf


def _as_float(value: Any) -> float:
    if not isinstance(value, sp.Expr):
        return _quotient(value.numerator, value.denominator)
    if value.free_symbols:
        raise TypeError(f"{value} holds a symbol, and a number is needed here. Use subs first.")
    return float(approximate(value).centre)


def as_expr(value: Any, inexact: bool = False) -> sp.Expr:
    """A key as an expression. Long fractions that came from floats are held, as floats are."""
    if isinstance(value, sp.Expr):
        return value
    if inexact and type(value) is Fraction:
        return from_fraction(value)
    return exact(value) if is_number(value) else Label(value)


def sign(value: Any) -> int:
    """The sign of a number or formula, or `UNKNOWN`."""
    if not isinstance(value, sp.Expr):
        return int(value > 0) - int(value < 0)
    if value.has(sp.nan, sp.zoo):
        return UNKNOWN
    if len(signs := facts_of().signs(value)) == 1:
        return next(iter(signs))
    return 0 if 0 in signs and not value.has(Label) and is_zero(value, facts_of()) else UNKNOWN


def _one_name_each(distinct: list[Any]) -> list[Any]:
    """The values, with those that are written differently but are equal under one name."""
    names = [sp.expand(v) if isinstance(v, sp.Expr) and v.free_symbols else v for v in distinct]
    constants = sorted(
        (_as_float(Fraction(v) if type(v) is float else v), i)
        for i, v in enumerate(distinct)
        if is_number(v) and (not isinstance(v, sp.Expr) or (is_constant(v) and v.is_finite))
    )
    near: list[int] = []
    for position, (size, i) in enumerate(constants):
        if position and not math.isclose(size, constants[position - 1][0], rel_tol=1e-14, abs_tol=1e-300):
            near = []
        for j in near:
            side = sign(as_expr(distinct[i]) - as_expr(distinct[j]))
            if side == UNKNOWN:
                raise UndecidedError(f"Whether {distinct[i]} equals {distinct[j]} could not be decided.")
            if side == 0:
                names[i] = names[j]
                break
        else:
            near.append(i)
    return names


def _key(value: Any) -> Hashable:
    """`points.key` of one value, except that it may be infinite or undefined."""
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return sp.S(value)
    if isinstance(value, sp.Expr) and not isinstance(value, Label):
        if value.is_Rational:
            return value.p if value.q == 1 else Fraction(value.p, value.q)
        if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) and not value.free_symbols:
            return value
        if value.has(sp.Float) and not value.is_Float:
            value = exact(value)
        elif value.is_Float and not 1e-300 < abs(value) < 1e300:
            return _key(sp.Rational(value))
        if (fraction := as_fraction(value)) is not None and not 1e-300 < abs(fraction) < 1e300:
            value = fraction
    return points.key(value)


def _integers(values: Sequence[int]) -> np.ndarray:
    try:
        return np.array(values, np.int64)
    except OverflowError:
        return np.fromiter(values, object, len(values))


def _of_array(array: np.ndarray) -> Column | None:
    kind = array.dtype.kind
    if kind == "f" and np.isfinite(array).all():
        return Floats(array.astype(float))
    if kind in "bi" or (kind == "u" and array.itemsize < 8):
        return Ratios(array.astype(np.int64))
    return None


def column_of(values: Iterable[Any], inexact: bool = False) -> Column:
    """A copy of the values, in the cheapest form that keeps each one exactly."""
    if isinstance(values, range) and max(abs(values.start), abs(values.stop)) < WHOLE_FLOAT:
        return Ratios(np.arange(values.start, values.stop, values.step), 1, inexact)
    if hasattr(values, "dtype"):
        array = np.asarray(values)
        if array.ndim != 1:
            raise MeasureError(f"One value per point is needed, not an array of shape {array.shape}.")
        if (column := _of_array(array)) is not None:
            return column
        values = list(array) if array.dtype.kind in "mM" else array.tolist()
    entries = values if isinstance(values, list) else list(values)
    types = set(map(type, entries))
    if types and types <= {float, np.float64} and (column := _of_array(np.array(entries))) is not None:
        return column
    if types <= {int, bool, points.Whole, np.int64}:
        return Ratios(_integers(entries if types == {int} else list(map(int, entries))), 1, inexact)
    if not types <= {int, Fraction, str}:
        inexact = inexact or has_float(*entries)
        entries = [_key(entry) for entry in entries]
        types = set(map(type, entries))
    if types <= {int, Fraction}:
        denominators = {entry.denominator for entry in entries}
        common, longest = 1, max(256, 4 * max(denominators).bit_length())
        for denominator in denominators:
            if (common := math.lcm(common, denominator)).bit_length() > longest:
                return Objects([e.numerator if e.denominator == 1 else e for e in entries], inexact)
        return Ratios(_integers([e.numerator * (common // e.denominator) for e in entries]), common, inexact)
    if types <= {int, Fraction, float} and all(abs(e) < 1e308 and float(e) == e for e in entries):
        return Floats(np.array(entries, float))
    return Objects([_key(e) for e in entries] if Fraction in types else entries, inexact or float in types)


def constant(value: Any, inexact: bool = False) -> Column:
    """A column of length 1, which arithmetic stretches to any length."""
    return column_of([value], inexact)
