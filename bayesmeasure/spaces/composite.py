"""A function f(X) with complex or matrix values. Its mean is the integral of f against the law of X."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import Function
from bayesmeasure.measures.operations import is_complex, is_matrix, stand_ins, telling_value
from bayesmeasure.spaces.information import Information, common_outcomes, is_inexact
from bayesmeasure.spaces.ufuncs import FORMULAS

#: A matrix with fewer entries is a row or a column, which is taken as a tuple.
_SMALLEST_MATRIX = 4
OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}


class _Applied:
    """operation(f₁(X₁), f₂(X₂), …), as a function of all the coordinates."""

    def __init__(self, operation: Callable[..., Any], parts: list[tuple[Function, int]]) -> None:
        self.operation, self.parts = operation, parts

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.operation, *(f.function for f, _ in self.parts))

    def __call__(self, *point: Any) -> Any:
        arguments = []
        for f, size in self.parts:
            arguments.append(f.function(*f.arguments(point[:size])))
            point = point[size:]
        return self.operation(*arguments)


def combined(operation: Callable[..., Any], *operands: Any) -> Any:
    """An operation on random variables, constants and `Composite` values, as a function of one vector."""
    varying = [isinstance(item, Information | Composite) for item in operands]
    pairs = [
        (item.variable, item.function) if isinstance(item, Composite) else (item, Function(lambda x: x))
        for item, varies in zip(operands, varying, strict=True)
        if varies
    ]

    def with_constants(*values: Any) -> Any:
        rest = iter(values)
        return operation(*[next(rest) if varying[i] else operands[i] for i in range(len(operands))])

    first, *_ = variables = [X for X, _ in pairs]
    values = tuple(value for X in variables for value in X._values)
    whole = type(first)(common_outcomes(*variables), values, first._name, is_inexact(*variables))
    return whole.map(_Applied(with_constants, [(f, len(X._values)) for X, f in pairs]))


def _both_ways(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return (
        lambda self, other: combined(operation, self, other),
        lambda self, other: combined(operation, other, self),
    )


class Composite:
    """f(X), where f takes complex or matrix values. It can be mapped and combined, and `bm.E` takes it."""

    _op_priority = 20.0  # so that a SymPy number on the left leaves the operation to us

    def __init__(self, X: Any, f: Function) -> None:
        self.variable, self.function = X, f

    def __repr__(self) -> str:
        return f"a complex or matrix function of {self.variable.name}"

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __pow__, __rpow__ = _both_ways(operator.pow)

    def map(self, g: Callable[[Any], Any]) -> Any:
        """g(f(X)), which is an ordinary random variable if it is real."""
        return combined(Function(g).function, self)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return self.map(abs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return (
            combined(FORMULAS.get(ufunc.__name__, ufunc), *inputs)
            if method == "__call__" and not options
            else NotImplemented
        )

    def mean(self, given: Any, at: Any, is_number: bool) -> Any:
        """E[f(X) | given]: a number given nothing, an event or `at`, and else a function of `given`."""
        f = self.function.function
        if is_number:
            law = self.variable.law(given)
            return (law if at is None else law(at)).integrate(f)
        if not hasattr(given, "map"):
            raise MeasureError(
                "A complex or matrix value can be averaged given an event or one random variable."
            )
        kernel = self.variable.law(given)
        return Composite(given, Function(lambda y: kernel(y).integrate(f)))


def mapped(X: Any, f: Function) -> Any:
    """The values of f(X) on the space of X, or a `Composite` if they are complex numbers or matrices."""
    try:
        values = X._outcomes.call(f, X._values)
    except (TypeError, MeasureError):
        if telling_value(X.law()._form, f) is None:
            raise
        return Composite(X, f)
    if any(is_complex(value) for value in values if isinstance(value, sp.Expr)) or _holds_i(values):
        return Composite(X, f)
    if len(values) >= _SMALLEST_MATRIX and not f.is_table:
        try:
            result = f.traced(stand_ins(len(X._values)))
        except (Untraceable, TypeError, MeasureError):
            return values
        if is_matrix(result) and max(result.shape) < len(values):
            return Composite(X, f)
    return values


def _holds_i(columns: Any) -> bool:
    """Whether the values on a finite space are formulas with i in them."""
    return any(getattr(c, "has_formulas", False) and c.where_formula(is_complex).any() for c in columns)
