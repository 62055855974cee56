"""A user's function on every row of some columns: the result is that of calling it point by point."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.finite import arithmetic
from bayesmeasure.measures.finite.column import Column, Floats, Objects, Ratios, column_of, constant
from bayesmeasure.measures.finite.reading import columns_of
from bayesmeasure.measures.finite.rows import rows_of
from bayesmeasure.measures.functions import Function, indicator, is_condition

#: From this many points on, a function is first offered whole columns.
_MANY = 200


def _binary(operation: Callable[[Column, Column], Column], reflected: bool = False) -> Any:
    def method(self: "_Entries", other: Any) -> Any:
        if not isinstance(other, _Entries | Real | sp.Rational):
            raise TypeError("Only numbers combine with whole columns.")
        a, b = self.column, other.column if isinstance(other, _Entries) else constant(other)
        result = operation(b, a) if reflected else operation(a, b)
        if result.undefined().any():
            raise TypeError("The function must meet this point itself.")
        return _Entries(result)

    return method


def _relation(relation: str) -> Any:
    return _binary(lambda a, b: arithmetic.indicator(arithmetic.compare(relation, a, b)))


def _bitwise(ufunc: np.ufunc) -> Any:
    def operation(a: Column, b: Column) -> Column:
        if not all(isinstance(c, Ratios) and c.denominator == 1 for c in (a, b)):
            raise TypeError("Only integers have bits.")
        return Ratios(ufunc(a.data, b.data))

    return _binary(operation)


class _Entries:
    """A column that poses as one number. It does a number's arithmetic, and refuses everything else."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, column: Column) -> None:
        self.column = column

    def __bool__(self) -> bool:
        raise TypeError("A branch is taken point by point.")

    def __repr__(self) -> str:
        raise TypeError("Text is written point by point.")

    def __neg__(self) -> "_Entries":
        return _Entries(arithmetic.negative(self.column))

    def __abs__(self) -> "_Entries":
        return _Entries(arithmetic.absolute(self.column))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1:
            return NotImplemented
        columns = [x.column if isinstance(x, _Entries) else constant(x) for x in inputs]
        # A ufunc that takes integers to integers would lose their exactness in floats.
        if "l" * ufunc.nin + "->l" in ufunc.types and not any(isinstance(c, Floats) for c in columns):
            return NotImplemented
        with np.errstate(all="raise", under="ignore"):
            return _Entries(column_of(ufunc(*(column.floats() for column in columns))))

    __add__, __radd__ = _binary(arithmetic.add), _binary(arithmetic.add, True)
    __sub__, __rsub__ = _binary(arithmetic.subtract), _binary(arithmetic.subtract, True)
    __mul__, __rmul__ = _binary(arithmetic.multiply), _binary(arithmetic.multiply, True)
    __truediv__, __rtruediv__ = _binary(arithmetic.divide), _binary(arithmetic.divide, True)
    __floordiv__, __rfloordiv__ = _binary(arithmetic.floor_divide), _binary(arithmetic.floor_divide, True)
    __mod__, __rmod__ = _binary(arithmetic.modulo), _binary(arithmetic.modulo, True)
    __pow__, __rpow__ = _binary(arithmetic.power), _binary(arithmetic.power, True)
    __lt__, __le__, __gt__, __ge__ = _relation("<"), _relation("<="), _relation(">"), _relation(">=")
    __eq__, __ne__ = _relation("=="), _relation("!=")
    __and__ = __rand__ = _bitwise(np.bitwise_and)
    __or__ = __ror__ = _bitwise(np.bitwise_or)


def _all_at_once(f: Function, columns: Sequence[Column], n: int) -> tuple[Column, ...] | None:
    """The results if f does nothing but arithmetic, which whole columns do in the same order."""
    try:
        result = f.function(*f.arguments(tuple(map(_Entries, columns))))
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, AssertionError):
        return None
    parts = result if isinstance(result, tuple) else (result,)
    if not all(isinstance(part, _Entries) for part in parts):
        return None
    results = tuple(part.column for part in parts)
    # A function that asks for its argument's type, or that keeps a state, gives itself away here.
    some = np.linspace(0, n - 1, 5).astype(np.intp)
    expected = _one_by_one(f, [column.take(some) for column in columns], len(some))
    return results if rows_of(expected, 5) == rows_of([r.take(some) for r in results], 5) else None


def _at(f: Function, point: Hashable) -> Any:
    try:
        result = f(point)
    except ZeroDivisionError:
        raise MeasureError(f"{f.role} divides by zero at the point {point}.") from None
    except OverflowError as error:
        raise MeasureError(f"{f.role} has no finite value at the point {point}: {error}.") from None
    if result is None:
        raise TypeError(f"{f.role} returned None at the point {point}.")
    if isinstance(result, sp.Basic) and is_condition(result):
        return indicator(result)
    if isinstance(result, sp.Expr) and result.is_extended_real is False:
        return sp.nan
    return result.item() if isinstance(result, np.ndarray) and not result.ndim else result


def _one_by_one(f: Function, columns: Sequence[Column], n: int) -> tuple[Column, ...]:
    # NumPy's warnings are not needed: a NaN is refused, and log 0 is −∞. But an overflow is not ∞.
    overflows = []
    with np.errstate(all="ignore", over="call", call=lambda *event: overflows.append(event)):
        results = [_at(f, point) for point in rows_of(columns, n)]
    found = columns_of(results)
    if overflows and any(column.infinite().any() for column in found):
        raise MeasureError(
            f"{f.role} overflows the range of floats. SymPy's functions, such as sp.exp, do not."
        )
    return found


def call(f: Function, columns: Sequence[Column], n: int) -> tuple[Column, ...]:
    """The columns of f's results on n rows. Truth values come back as 0 and 1."""
    plain = n >= _MANY and columns and not any(isinstance(column, Objects) for column in columns)
    results = (_all_at_once(f, columns, n) if plain else None) or _one_by_one(f, columns, n)
    for result in results:
        if (bad := result.undefined()).any():
            point = rows_of([column.take(bad) for column in columns], 1)[0]
            raise MeasureError(f"{f.role} is undefined (NaN) at the point {point}.")
        f.inexact |= result.inexact
    return results


def numbers_from(f: Function, columns: Sequence[Column], n: int) -> Column:
    """The results of a function that must return one number or truth value."""
    results = call(f, columns, n)
    if len(results) != 1 or results[0].has_labels:
        raise TypeError(f"{f.role} must return a number, not {rows_of(results, n)[0]!r}.")
    return results[0]


def mask_from(f: Function, columns: Sequence[Column], n: int) -> np.ndarray:
    """Where a predicate holds."""
    return arithmetic.compare("!=", numbers_from(f, columns, n), constant(0))
