"""A number made from matrices, such as yᵀy or |C|, as one symbol.

The rest of the library takes products to commute, so it must never look inside such a number.
"""

from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement


class Hidden(sp.Symbol):
    """A symbol that stands for its `definition`. For a condition, it is positive where that holds."""

    __slots__ = ("definition",)
    definition: Any

    def __new__(cls, definition: sp.Basic, **assumptions: bool) -> "Hidden":
        self = sp.Symbol.__xnew__(cls, str(definition), **(assumptions or {"real": True}))
        self.definition = definition
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, bool]]:
        return (self.definition,), self._assumptions_orig

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self.definition)


def is_expression(value: Any) -> bool:
    """Whether it is a matrix expression, as opposed to a matrix with its entries written down."""
    return isinstance(value, sp.MatrixExpr) and not isinstance(value, sp.MatrixBase)


def hidden(expr: sp.Expr) -> sp.Expr:
    """A scalar formula with a `Hidden` symbol for each number in it that is made from matrix expressions."""
    if isinstance(expr, sp.MatrixExpr):
        return Hidden(sp.Trace(expr))
    if not expr.has(sp.MatrixSymbol):
        return expr
    if isinstance(expr, sp.Trace | sp.Determinant | MatrixElement | sp.Sum):
        return Hidden(expr)
    return expr.func(*map(hidden, expr.args))


def revealed(expr: Any) -> Any:
    """A formula or condition with the definitions in place of its `Hidden` symbols."""
    symbols = expr.atoms(Hidden)
    if len(symbols) == 1 and isinstance(condition := next(iter(symbols)).definition, Boolean):
        return condition
    return expr.xreplace({symbol: symbol.definition for symbol in symbols}) if symbols else expr


def symbols_in(expr: sp.Basic) -> set[sp.Basic]:
    """The free symbols, with those of its definition for each one that is `Hidden`."""
    return {
        inner
        for symbol in expr.free_symbols
        for inner in (symbol.definition.free_symbols if isinstance(symbol, Hidden) else [symbol])
    }
