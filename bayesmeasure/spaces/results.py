"""Values as a user gets them: exact, or floats where a float went in, and labels as they were typed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import present
from bayesmeasure.core import MeasureError
from bayesmeasure.measures.notation import user_point
from bayesmeasure.regions import facts_of
from bayesmeasure.symbolic import Label, as_fraction, may_be_complex
from bayesmeasure.tables import Column, Floats, Ratios

_UNDEFINED = "The random variable is undefined there, as 1/0 is."


def tidied(expr: sp.Expr) -> sp.Expr:
    """A sum or ratio of weights, written well."""
    plain = expr.is_Atom or as_fraction(expr) is not None or expr.has(sp.nan, sp.zoo)
    return expr if plain else tidy(expr, facts_of())


def shown(expr: sp.Expr, inexact: bool) -> Any:
    """One value as it stands in a table or a sentence, where it may be undefined."""
    if isinstance(expr, Label):
        return expr.value
    if expr.has(sp.nan, sp.zoo):
        return "undefined"
    value = present(expr, inexact)
    return int(value) if isinstance(value, sp.Integer) else value


def _is_complex(expr: sp.Expr) -> bool:
    """SymPy takes seconds over a long formula, so it is asked only if some part may leave the reals."""
    roots = (node for node in expr.atoms(sp.log, sp.Pow) if not (node.is_Pow and node.exp.is_Integer))
    is_suspect = may_be_complex(expr) or not all(facts_of().is_nonnegative(node.args[0]) for node in roots)
    return is_suspect and expr.is_extended_real is False


def as_point(exprs: Sequence[sp.Expr], inexact: bool) -> Any:
    """A number or label, or a tuple of several. NaN stands for an integral that is ∞ − ∞."""
    if len(exprs) == 1 and isinstance(exprs[0], sp.MatrixExpr | np.ndarray):
        return exprs[0]
    if any(expr.has(sp.zoo) or _is_complex(expr) for expr in exprs):
        raise MeasureError(_UNDEFINED)
    return user_point(tuple(exprs), inexact)


def as_value(exprs: Sequence[sp.Expr], inexact: bool) -> Any:
    """The value of a function at a point."""
    if sp.nan in exprs:
        raise MeasureError(_UNDEFINED)
    return as_point(exprs, inexact)


def _one_array(column: Column, inexact: bool) -> np.ndarray:
    numbers = not (column.has_labels or column.has_formulas)
    if isinstance(column, Floats) or (numbers and (inexact or column.inexact)):
        return column.floats()
    if isinstance(column, Ratios) and (whole := column.reduced()).denominator == 1:
        return whole.holding(whole.bound)
    levels = column.levels()
    distinct = [
        e if e.has(sp.nan, sp.zoo) else as_point([e], inexact) for e in column.take(levels.firsts).exprs()
    ]
    return np.fromiter(distinct, object, levels.count)[levels.labels]


def as_array(columns: Sequence[Column], inexact: bool) -> np.ndarray:
    """A read-only array with one row for each entry of the columns."""
    arrays = [_one_array(column, inexact) for column in columns]
    array = arrays[0].view() if len(arrays) == 1 else np.stack(arrays, axis=1)
    array.flags.writeable = False
    return array
