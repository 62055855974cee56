"""The value of one node of a SymPy formula on whole columns, given the values of its arguments.

Truth values are 0 and 1, so that a condition and its indicator are one column.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import indicator, is_condition
from bayesmeasure.symbolic import Held, Opaque, build, substitute
from bayesmeasure.tables import arithmetic
from bayesmeasure.tables.column import Column, constant
from bayesmeasure.tables.entries import as_expr
from bayesmeasure.tables.rows import length, row_by_row, where

#: The operations whose arguments may be taken in any order, and a few at a time.
ASSOCIATIVE: dict[type, Callable[[Column, Column], Column]] = {
    sp.Add: arithmetic.decimally(arithmetic.add),
    sp.Mul: arithmetic.decimally(arithmetic.multiply),
    sp.Max: arithmetic.maximum,
    sp.Min: arithmetic.minimum,
    sp.Or: arithmetic.maximum,
    sp.And: arithmetic.minimum,
}
_FUNCTIONS: dict[type, Callable[..., Column]] = {
    sp.Pow: arithmetic.decimally(arithmetic.power),
    sp.Mod: arithmetic.decimally(arithmetic.modulo),
    sp.Abs: arithmetic.absolute,
    sp.floor: lambda a: arithmetic.floor_divide(a, constant(1)),
    sp.ceiling: lambda a: arithmetic.negative(arithmetic.floor_divide(a, constant(-1))),
    sp.Not: lambda a: arithmetic.subtract(constant(1), a),
}


def is_rational(formula: sp.Basic) -> bool:
    """Whether it takes fractions to fractions, by operations that whole columns do at once."""
    if formula.is_Pow:
        return bool(formula.exp.is_integer) and all(map(is_rational, formula.args))
    if not formula.args:
        return not isinstance(formula, sp.NumberSymbol) and formula is not sp.I
    is_case = isinstance(formula, sp.Piecewise | ExprCondPair | sp.Rel)
    return (is_case or type(formula) in ASSOCIATIVE | _FUNCTIONS) and all(map(is_rational, formula.args))


def arguments(node: sp.Basic, symbols: Any) -> tuple[sp.Basic, ...]:
    """The formulas whose values determine that of the node."""
    if isinstance(node, sp.Piecewise):
        return tuple(part for branch in node.args for part in branch.args)
    if isinstance(node, Opaque):
        return tuple(node.args[1:])
    plain = type(node) in ASSOCIATIVE or node.is_Pow or node.is_Relational or isinstance(node, sp.Not)
    if plain or (isinstance(node, sp.Function) and all(isinstance(arg, sp.Expr) for arg in node.args)):
        return tuple(node.args)
    return tuple(sorted((s for s in node.free_symbols if s in symbols), key=sp.default_sort_key))


def fixed(node: sp.Basic) -> Column:
    """The value of a formula in which no coordinate occurs."""
    if isinstance(node, Held) and node.value.denominator == 1:
        return constant(node.value)
    return constant(indicator(node) if is_condition(node) else node)


def _number(result: Any) -> Any:
    if is_condition(result):
        return indicator(result)
    return sp.nan if result.is_extended_real is False else result


def _symbolic_choice(*row: Any) -> sp.Expr:
    exprs = list(map(as_expr, row))
    return sp.Piecewise(
        *((value, sp.Ne(holds, 0)) for value, holds in zip(exprs[::2], exprs[1::2], strict=True))
    )


def _choice(values: Sequence[Column]) -> Column:
    """A `Piecewise`, given its values and conditions in turn."""
    if any(condition.free_symbols for condition in values[1::2]):
        return row_by_row(_symbolic_choice, *values)
    result, n = constant(sp.nan), length(*values)
    for value, condition in reversed(list(zip(values[::2], values[1::2], strict=True))):
        unknown = (condition := condition.repeated(n)).undefined()
        holds = arithmetic.compare("!=", where(unknown, constant(0), condition), constant(0))
        result = where(unknown, constant(sp.nan), where(holds, value, result))
    return result


def apply(node: sp.Basic, parts: Sequence[sp.Basic], values: Sequence[Column]) -> Column:
    """The node's value, where its `arguments` are `parts` and have these `values`."""
    kind = type(node)
    if isinstance(node, sp.Piecewise):
        return _choice(values)
    if any(value.undefined().any() for value in values):  # then so is the result, in those rows
        bad = reduce(np.logical_or, (value.undefined() for value in values))
        defined = [where(bad, constant(1), value) for value in values]
        return where(bad, constant(sp.nan), apply(node, parts, defined))
    if kind in ASSOCIATIVE:
        return reduce(ASSOCIATIVE[kind], values)
    if kind in _FUNCTIONS:
        return _FUNCTIONS[kind](*values)
    if node.is_Relational:
        try:
            return arithmetic.indicator(arithmetic.compare(node.rel_op, *values))
        except UndecidedError:
            if not any(value.free_symbols for value in values):
                raise

    def at(*row: Any) -> Any:
        if isinstance(node, Opaque):
            return node.args[0].value(*(float(x) if isinstance(x, Fraction | sp.Expr) else x for x in row))
        if tuple(parts) == node.args:
            return _number(build(kind, *map(as_expr, row)))
        return _number(substitute(node, dict(zip(parts, map(as_expr, row), strict=True))))

    return row_by_row(at, *values)


def values_of(formula: sp.Basic, columns: Mapping[sp.Symbol, Column]) -> Column:
    """A formula on every row of the columns that its symbols stand for."""
    done: dict[sp.Basic, Column] = dict(columns)

    def visit(node: sp.Basic) -> Column:
        if node not in done:
            if node.free_symbols.isdisjoint(columns) and not node.has(Opaque):
                done[node] = fixed(node)
            else:
                parts = arguments(node, columns)
                done[node] = apply(node, parts, [visit(part) for part in parts])
        return done[node]

    return visit(formula)
