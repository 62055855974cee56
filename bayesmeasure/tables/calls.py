"""A user's function on every row of some columns: the result is that of calling it point by point."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import FEW_CALLS, Function, indicator, is_condition
from bayesmeasure.symbolic import Label, Numerical
from bayesmeasure.tables import arithmetic, nodes
from bayesmeasure.tables.column import Column, Objects, Ratios, Truths, as_written, column_of, constant
from bayesmeasure.tables.reading import columns_of
from bayesmeasure.tables.rows import rows_of

#: From this many points on, reading a function is quicker than calling it at each, plainly or exactly.
_MANY, _MANY_EXACT = 400, 6
#: Beyond this many points, irrational values of `math` and NumPy are floats: exact ones would be too long.
_MOST_EXACT = 1000


def _all_at_once(f: Function, columns: Sequence[Column], n: int) -> tuple[Column, ...] | None:
    """The results by way of f's formula, or None unless whole columns can work that out."""
    whole = (isinstance(column, Ratios) and column.denominator == 1 for column in columns)
    symbols = tuple(sp.Dummy(real=True, integer=is_whole or None) for is_whole in whole)
    try:
        value = f.made_exact(f.traced(symbols))
    except (Untraceable, MeasureError):
        return None
    results, is_inexact = [], f.inexact or any(column.inexact for column in columns)
    for formula in value if isinstance(value, tuple) else (value,):
        if not formula.free_symbols <= set(symbols) or formula.has(Numerical):
            return None
        if nodes.is_rational(formula) or (n <= _MOST_EXACT and not is_inexact):
            result = nodes.values_of(formula, dict(zip(symbols, columns, strict=True)))
        elif f.rounds and not formula.has(sp.Rel, sp.floor, sp.ceiling, sp.Mod, sp.sign, Label):
            result = column_of(
                quadrature.function(formula, symbols)(*(column.floats() for column in columns))
            )
        else:
            return None
        if result.undefined().any() or result.infinite().any():  # f must meet this point itself
            return None
        results.append((Truths(result.data) if is_condition(formula) else result).repeated(n))
    return tuple(results)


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
    found = columns_of(results, as_written)
    if overflows and any(column.infinite().any() for column in found):
        raise MeasureError(
            f"{f.role} overflows the range of floats. SymPy's functions, such as sp.exp, do not."
        )
    return found


def call(f: Function, columns: Sequence[Column], n: int) -> tuple[Column, ...]:
    """The columns of f's results on n rows."""
    is_many = n >= (_MANY_EXACT if f.rounds else _MANY)
    are_numbers = columns and not any(isinstance(column, Objects) for column in columns)
    results = _all_at_once(f, columns, n) if is_many and are_numbers else None
    results = results or _one_by_one(f if n <= FEW_CALLS else f.rounding(), columns, n)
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
    return column_of(results[0].keys()) if isinstance(results[0], Objects) else results[0]


def mask_from(f: Function, columns: Sequence[Column], n: int) -> np.ndarray:
    """Where a predicate holds."""
    return arithmetic.compare("!=", numbers_from(f, columns, n), constant(0))
