"""Arithmetic on columns, entry by entry. Exact values stay exact, and no product underflows to 0.

A column of length 1 stands for a constant. An undefined result, such as 1/0, is SymPy's `nan` or
`zoo`, so that a branch which does not apply does no harm. Callers ask a column where it is `undefined`.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import results
from bayesmeasure.callables import ask, is_reading
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import HIGHEST_POWER, is_rounded_to, points
from bayesmeasure.symbolic import algebra, enclosures, meant
from bayesmeasure.tables.column import (
    WORD,
    Column,
    Floats,
    Objects,
    Ratios,
    column_of,
    common_denominator,
    constant,
)
from bayesmeasure.tables.entries import UNKNOWN, as_expr, sign
from bayesmeasure.tables.partition import Partition
from bayesmeasure.tables.rows import concatenate, is_float64, length, row_by_row, where

Operation = Callable[[Any, Any], Any]
RELATIONS: dict[str, Operation] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_CHUNK = 2**16
#: So many entries can be worked out in Python's own integers at no great cost.
_FEW = 4096


def _on_objects(operation: Operation, a: Column, b: Column) -> Column:
    def one(x: Any, y: Any) -> Any:
        if isinstance(x, sp.Expr) or isinstance(y, sp.Expr):
            x, y = as_expr(x, a.inexact), as_expr(y, b.inexact)
        try:
            return operation(x, y)
        except ZeroDivisionError:
            return sp.nan

    left, right, rows = _distinct_pairs(a, b)
    results = list(map(one, left.numbers(), right.numbers()))
    if a.has_formulas or b.has_formulas:  # p·q and q·p become one object, and cost one step from now on
        same = Partition.by_hash(results)
        results, rows = [results[i] for i in same.firsts.tolist()], same.labels[rows]
    return column_of(results, a.inexact or b.inexact).take(rows)


def _distinct_pairs(a: Column, b: Column) -> tuple[Column, Column, np.ndarray]:
    """Pairs of numbers to work on one at a time, without most repeats, and the pair in each row."""
    pair = [column.repeated(length(a, b)) for column in (a, b)]
    rows = pair[0].copies().join(pair[1].copies())
    return pair[0].take(rows.firsts), pair[1].take(rows.firsts), rows.labels


def rounded(column: Column) -> Floats | None:
    """The column in floating point with no limit on its range, or None if it holds labels or symbols."""
    if isinstance(column, Floats):
        return column
    if column.has_labels or column.where_formula(lambda v: not (v.is_number and v.is_finite)).any():
        return None
    if isinstance(column, Ratios) and max(column.bound, column.denominator).bit_length() < 1000:
        return Floats(column.floats())
    data = column.floats()
    exponents = np.zeros(len(data), np.int64)
    for i in np.flatnonzero(~((np.abs(data) > 1e-300) & (np.abs(data) < 1e300))).tolist():
        data[i], exponents[i] = enclosures.context().frexp(enclosures.evaluate(column.expr(i)).centre)
    return Floats.scaled(data, exponents)


def _in_floats(a: Column, b: Column) -> tuple[Floats, Floats] | None:
    """Both columns in floating point, if one is so already and the other can be."""
    if isinstance(a, Floats) or isinstance(b, Floats):
        x, y = rounded(a), rounded(b)
        if x is not None and y is not None:
            return x, y
    return None


def _within_range(operation: Operation, a: Floats, b: Floats) -> Floats | None:
    """The result in plain float64, or None where that overflows, underflows or is undefined."""
    if a.exponents is None and b.exponents is None:
        try:
            with np.errstate(all="raise"):
                return Floats(operation(a.data, b.data))
        except FloatingPointError:
            pass
    return None


def _aligned(a: Ratios, b: Ratios) -> tuple[np.ndarray, np.ndarray, int]:
    """Numerators over one denominator, with room to add them."""
    denominator = math.lcm(a.denominator, b.denominator)
    a, b = a.over(denominator), b.over(denominator)
    return a.holding(a.bound + b.bound), b.holding(a.bound + b.bound), denominator


def add(a: Column, b: Column) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios):
        x, y, denominator = _aligned(a, b)
        return Ratios(x + y, denominator, a.inexact or b.inexact)
    if (pair := _in_floats(a, b)) is None:
        return _on_objects(operator.add, a, b)
    if (result := _within_range(operator.add, *pair)) is not None:
        return result
    n = length(a, b)
    return concatenate([x.repeated(n) for x in pair]).sum_by(Partition(np.tile(np.arange(n), 2), n))


def negative(a: Column) -> Column:
    if isinstance(a, Ratios):
        return Ratios(-a.holding(a.bound), a.denominator, a.inexact)
    if isinstance(a, Floats):
        return Floats(0.0 - a.data, a.exponents)
    return _on_objects(operator.mul, a, constant(-1))


def subtract(a: Column, b: Column) -> Column:
    return add(a, negative(b))


def _times(x: Any, y: Any) -> Any:
    return 0 if x == 0 or y == 0 else x * y  # 0 · ∞ = 0, as always in measure theory


def multiply(a: Column, b: Column) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios):
        bound = a.bound * b.bound
        return Ratios(
            a.holding(bound) * b.holding(bound), a.denominator * b.denominator, a.inexact or b.inexact
        )
    if (pair := _in_floats(a, b)) is None:
        return _on_objects(_times, a, b)
    if (result := _within_range(operator.mul, *pair)) is not None:
        return result
    (x, i), (y, j) = pair[0].split(), pair[1].split()
    return Floats.scaled(x * y, i + j)


def _over(x: Any, y: Any) -> Any:
    return x / y if isinstance(x, sp.Expr) else Fraction(x, y)


def divide(a: Column, b: Column) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios) and b.data.all():
        if (common := common_denominator(set(b.data.tolist()))) is None:
            return _on_objects(_over, a, b)
        inverse = Ratios(common // b.holding(common), common, b.inexact)
        product = multiply(multiply(a, inverse), constant(b.denominator))
        return product.reduced() if isinstance(product, Ratios) else product
    if (pair := _in_floats(a, b)) is None or not pair[1].data.all():
        return _on_objects(_over, a, b)
    if (result := _within_range(operator.truediv, *pair)) is not None:
        return result
    (x, i), (y, j) = pair[0].split(), pair[1].split()
    return Floats.scaled(x / y, i - j)


def floor_divide(a: Column, b: Column) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios) and b.data.all():
        x, y, _ = _aligned(a, b)
        return Ratios(x // y, 1, a.inexact or b.inexact)
    if (pair := _in_floats(a, b)) and (result := _within_range(operator.floordiv, *pair)) is not None:
        return result
    return _on_objects(operator.floordiv, a, b)


def modulo(a: Column, b: Column) -> Column:
    if isinstance(a, Ratios) and isinstance(b, Ratios) and b.data.all():
        x, y, denominator = _aligned(a, b)
        return Ratios(x % y, denominator, a.inexact or b.inexact)
    if (pair := _in_floats(a, b)) and (result := _within_range(operator.mod, *pair)) is not None:
        return result
    return _on_objects(operator.mod, a, b)


def power(a: Column, b: Column) -> Column:
    k = b.key(0) if len(b) == 1 else None
    if isinstance(a, Ratios) and type(k) is int and abs(k) <= algebra.WRITTEN_OUT:
        result = Ratios(a.holding(a.bound ** abs(k)) ** abs(k), a.denominator ** abs(k), a.inexact)
        return result if k >= 0 else divide(constant(1), result)
    if (pair := _in_floats(a, b)) and (floats := _within_range(operator.pow, *pair)) is not None:
        return floats
    if isinstance(a, Floats) and type(k) is int and 0 < k < 1000:
        data, exponents = a.split()
        return Floats.scaled(data**k, exponents * k)
    a.require_numbers()
    b.require_numbers()
    return row_by_row(lambda x, y: _real(algebra.power(as_expr(x), as_expr(y))), a, b)


def _real(value: sp.Expr) -> sp.Expr:
    return sp.nan if value.is_extended_real is False else value


def absolute(a: Column) -> Column:
    if isinstance(a, Ratios):
        return Ratios(np.abs(a.holding(a.bound)), a.denominator, a.inexact)
    if isinstance(a, Floats):
        return Floats(np.abs(a.data), a.exponents)
    a.require_numbers()
    return row_by_row(abs, a)


def decimally(operation: Callable[[Column, Column], Column]) -> Callable[[Column, Column], Column]:
    """The operation on the short fractions that floats stand for, rounded at the end: 3 · 0.1 is 0.3.

    It serves values, whose equality matters. Weights are left to floating point.
    """

    def on_values(a: Column, b: Column) -> Column:
        if isinstance(a, Floats) or isinstance(b, Floats):
            x, y = (c.short if isinstance(c, Floats) else c for c in (a, b))
            if x is not None and y is not None and _stays_short(operation, x, y):
                exactly = operation(x, y)
                if not exactly.has_formulas and (result := rounded(exactly)) is not None:
                    return result
        return operation(a, b)

    return on_values


def _stays_short(operation: Callable[[Column, Column], Column], a: Column, b: Column) -> bool:
    """Whether exact arithmetic on two columns is about as quick as floating point."""
    if a.has_formulas or b.has_formulas:
        return False
    factors = [a, b]
    if operation is power:
        k = b.key(0) if len(b) == 1 else None
        if type(k) is not int or abs(k) > HIGHEST_POWER or (k < 0 and len(a) > _FEW):
            return False
        factors = [a] * abs(k)
    if length(a, b) <= _FEW:
        return True
    sizes = (max(c.bound, c.denominator) if isinstance(c, Ratios) else WORD for c in factors)
    return 2 * math.prod(sizes) < WORD and (operation is not divide or len(b) == 1)


def _side(x: Any, y: Any) -> int:
    if x == y:
        return 0
    if isinstance(x, sp.Expr) or isinstance(y, sp.Expr):
        return sign(as_expr(x) - as_expr(y))
    if type(y) is float and type(x) is not float:
        return -_side(y, x)
    if type(x) is float and type(y) is Fraction and is_rounded_to(y, x):
        return 0
    return sign((meant(x) if type(x) is float else x) - (meant(y) if type(y) is float else y))


def sides(a: Column, b: Column) -> np.ndarray:
    """The sign of a − b, or `UNKNOWN`. A fraction equals the float that it rounds to."""
    if isinstance(a, Ratios) and isinstance(b, Ratios):
        x, y, _ = _aligned(a, b)
        return np.sign(x - y).astype(np.int8)
    n = length(a, b)
    result, unsure = np.zeros(n, np.int8), np.ones(n, bool)
    if not isinstance(a, Objects) and not isinstance(b, Objects):
        # Rounding keeps order, so only ties need a closer look, and those only if something was rounded.
        x, y = a.floats(), b.floats()
        result = (x > y).view(np.int8) - (x < y).view(np.int8)
        unsure = (result == 0) & (not (is_float64(a) and is_float64(b)))
    if unsure.any():
        left, right, rows = _distinct_pairs(a.repeated(n).take(unsure), b.repeated(n).take(unsure))
        left.require_numbers()
        right.require_numbers()
        found = np.array(list(map(_side, left.keys(), right.keys())))
        result[unsure] = found[rows]
        for one, many in ((a, right), (b, left)):
            if isinstance(one, Floats) and len(one) == 1 and np.count_nonzero(found == 0) > 1:
                tied = list({key for key in many.take(found == 0).keys() if type(key) is Fraction})  # noqa: SIM118
                if len(tied) > 1:
                    raise points.ambiguity(one.key(0), *tied[:2])
    return result


def compare(relation: str, a: Column, b: Column) -> np.ndarray:
    """Where a stands in the relation to b."""
    holds = RELATIONS[relation]
    if relation in ("==", "!=") and (a.has_labels or b.has_labels):
        labels = concatenate([a, b]).levels().labels
        return np.asarray(holds(labels[: len(a)], labels[len(a) :]))
    side = sides(a, b)
    truth = np.asarray(holds(side, 0))
    for i in np.flatnonzero(side == UNKNOWN).tolist():
        truth[i] = _decided(relation, a.expr(i % len(a)), b.expr(i % len(b)))
    return truth


def _decided(relation: str, x: sp.Expr, y: sp.Expr) -> bool:
    """Whether a relation holds, where the sign of x − y is not plain to see."""
    if x.has(sp.nan, sp.zoo) or y.has(sp.nan, sp.zoo):
        raise MeasureError("A value that is undefined, as 1/0 is, cannot be compared.")
    if not (x - y).free_symbols:
        return bool(RELATIONS[relation](results.sign(x - y), 0))
    if (truth := sp.Rel(x, y, relation)) not in (sp.true, sp.false):
        if is_reading() and all(symbol.is_Dummy for symbol in truth.free_symbols):
            return ask(truth)  # it is about a function's argument, so each answer is a path
        raise UndecidedError(f"Whether {truth} depends on the symbols. Substitute numbers for them.")
    return bool(truth)


def indicator(mask: np.ndarray) -> Ratios:
    """1 where the mask holds, and 0 elsewhere."""
    return Ratios(mask.astype(np.int64))


def _extreme(function: Any, relation: str, a: Column, b: Column) -> Column:
    if a.free_symbols or b.free_symbols:
        return _on_objects(function, a, b)
    return where(compare(relation, a, b), a, b)


def maximum(a: Column, b: Column) -> Column:
    return _extreme(sp.Max, ">=", a, b)


def minimum(a: Column, b: Column) -> Column:
    return _extreme(sp.Min, "<=", a, b)


def order(a: Column) -> np.ndarray:
    """The indices that sort the values, exactly."""
    if isinstance(a, Ratios):
        return np.argsort(a.data, kind="stable")
    sizes = a.floats()
    indices = np.argsort(sizes, kind="stable")
    if not is_float64(a):  # values that round to one float are put in order by insertion
        values = a.numbers()
        for i in (np.flatnonzero(sizes[indices][1:] == sizes[indices][:-1]) + 1).tolist():
            while i and _side(values[indices[i - 1]], values[indices[i]]) == 1:
                indices[[i - 1, i]] = indices[[i, i - 1]]
                i -= 1
    return indices


def dot_by(a: Column, b: Column, blocks: Partition) -> Column:
    """Σ aᵢ bᵢ over each block."""
    if not (isinstance(a, Floats) and isinstance(b, Floats) and len(a) == len(b) > _CHUNK > 8 * blocks.count):
        return multiply(a, b).sum_by(blocks)
    # A part at a time, the products stay in the cache.
    parts = (slice(start, start + _CHUNK) for start in range(0, len(a), _CHUNK))
    return reduce(
        add, (multiply(a.take(s), b.take(s)).sum_by(Partition(blocks.labels[s], blocks.count)) for s in parts)
    )


def dot(a: Column, b: Column) -> Column:
    """Σ aᵢ bᵢ, as a column of length 1."""
    if isinstance(b, Objects) and len(a) == len(b):
        copies = b.copies()
        a, b = a.sum_by(copies), b.take(copies.firsts)
    return multiply(a, b).total()
