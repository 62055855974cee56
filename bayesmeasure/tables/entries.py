"""One entry of a column: an int, float or Fraction, a SymPy expression, or a label.

Entries are compared by value, so log 4 and 2 log 2 are one number, as are 1/10 and 0.1.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import approximate
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.regions import facts_of, is_constant
from bayesmeasure.symbolic import Label, as_fraction, exact, from_fraction, is_number, substitute
from bayesmeasure.tables.partition import Partition

#: The sign of a formula that could not be decided.
UNKNOWN = 2


def as_key(value: Any) -> Hashable:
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
            return as_key(sp.Rational(value))
        if (fraction := as_fraction(value)) is not None and not 1e-300 < abs(fraction) < 1e300:
            value = fraction
    return points.key(value)


def quotient(p: int, q: int) -> float:
    """The nearest float to p/q, for q > 0."""
    try:
        return p / q
    except OverflowError:
        return math.inf if p > 0 else -math.inf


def as_float(value: Any) -> float:
    """The nearest float to a number."""
    if type(value) is float:
        return value
    if not isinstance(value, sp.Expr):
        return quotient(value.numerator, value.denominator)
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


def _generic_values(symbols: Iterable[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    """A value for each symbol that fits what it declares, and is unlikely to be special."""
    values = {}
    for i, symbol in enumerate(sorted(symbols, key=sp.default_sort_key)):
        prime = sp.Integer(sp.prime(i + 5))
        choices = (sp.Rational(1009, 211 * prime), prime, 2 * prime, -prime, -2 * prime)
        values[symbol] = next((value for value in choices if sp.check_assumptions(value, symbol)), prime)
    return values


def _size(value: Any, generic: dict[sp.Symbol, sp.Expr]) -> float:
    """A float that equal numbers and identical functions share, or NaN where there is none."""
    if not isinstance(value, sp.Expr):
        return as_float(value) if is_number(value) else math.nan
    if is_constant(value):
        return as_float(value) if value.is_finite else math.nan
    size = substitute(value, generic).evalf(20, chop=True)
    return float(sum(size.as_real_imag())) if size.is_number and size.is_finite else math.nan


def _are_equal(a: sp.Expr, b: sp.Expr) -> bool:
    if (side := sign(a - b)) == UNKNOWN and not (a - b).free_symbols:
        raise UndecidedError(f"Whether {a} equals {b} could not be decided.")
    return side == 0


def equal_to_floats(values: Sequence[Any]) -> Partition:
    """The partition of distinct values in which each float joins the fraction that rounds to it."""
    fractions = [i for i, value in enumerate(values) if type(value) is Fraction]
    index = points.Index(values[i] for i in fractions)
    found = (index.find(value) if type(value) is float else None for value in values)
    return Partition.by_hash(i if j is None else fractions[j] for i, j in enumerate(found))


def equal_numbers(values: Sequence[Any]) -> Partition:
    """The partition into values that are equal, however they are written.

    Only those whose floats all but agree can be, so only they are put to the exact test.
    """
    generic = _generic_values({s for v in values if isinstance(v, sp.Expr) for s in v.free_symbols})
    sizes = np.array([_size(value, generic) for value in values])
    first_equal = list(range(len(values)))
    near: list[int] = []
    for i in np.argsort(sizes).tolist():
        near = [j for j in near if math.isclose(sizes[i], sizes[j], rel_tol=1e-14, abs_tol=1e-300)]
        first_equal[i] = next((j for j in near if _are_equal(as_expr(values[i]), as_expr(values[j]))), i)
        if first_equal[i] == i:
            near.append(i)
    return Partition.by_hash(first_equal)
