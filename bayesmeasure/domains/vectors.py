"""The point of μ ** n for any n, on which a function's ``x.sum()`` and ``x[0]`` give formulas."""

import operator
from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.callables import METHODS, Point, Unlisted
from bayesmeasure.core import MeasureError
from bayesmeasure.symbolic import Prod, Ranked, Total, Vector, entry_by_entry, exact, power

__all__ = ["METHODS", "AnyPoint", "Point", "whole_number"]


def whole_number(value: Any, role: str) -> sp.Expr:
    """An index, a rank or an end of a slice."""
    if (number := exact(value, role)).is_integer is False and number is not sp.oo:
        raise MeasureError(f"{role} must be a whole number, not {value}.")
    return number


def _arithmetic(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def method(a: Any, b: Any) -> "AnyPoint":
        operands = (x.vector if isinstance(x, AnyPoint) else exact(x) for x in (a, b))
        return (a if isinstance(a, AnyPoint) else b).of(entry_by_entry(operation, *operands))

    return method, lambda self, other: method(other, self)


class AnyPoint(Unlisted):
    """A `Vector` with the methods of a `Point`. ``read(f, term)`` gives f's formula at one term."""

    def __init__(self, vector: Vector, read: Callable[[Any, sp.Expr], sp.Expr]) -> None:
        self.vector, self.read = vector, read

    __sub__, __rsub__ = _arithmetic(operator.sub)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(power)
    __iter__ = None

    def of(self, vector: Vector) -> "AnyPoint":
        return AnyPoint(vector, self.read)

    def _inside(self, *gaps: sp.Expr) -> None:
        if any(gap.is_extended_negative for gap in gaps):
            raise MeasureError(f"This reaches outside a vector of length {self.vector.length}.")

    def __getitem__(self, index: Any) -> Any:
        vector = self.vector
        if not isinstance(index, slice):
            self._inside(i := vector.position(whole_number(index, "An index")), vector.length - 1 - i)
            return vector.at(i)
        if index.step not in (None, 1):
            raise TypeError("A slice of a vector of symbolic length has no step.")
        ends = (index.start or 0, vector.length if index.stop is None else index.stop)
        low, high = (vector.position(whole_number(end, "An index")) for end in ends)
        self._inside(low, high - low, vector.length - high)
        return self.of(vector.part(low, high))

    def each(self, f: Callable[[Any], Any]) -> "AnyPoint":
        return self.of(self.vector.each(lambda term: self.read(f, term)))

    def sum(self) -> sp.Expr:
        return self.vector.reduced(Total)

    def prod(self) -> sp.Expr:
        return self.vector.reduced(Prod)

    def mean(self) -> sp.Expr:
        self._inside(self.vector.length - 1)
        return self.sum() / self.vector.length

    def var(self, ddof: int = 0) -> sp.Expr:
        self._inside(self.vector.length - ddof - 1)
        return ((self**2).sum() - self.sum() * self.mean()) / (self.vector.length - ddof)

    def max(self) -> sp.Expr:
        return self.order(self.vector.length)

    def min(self) -> sp.Expr:
        return self.order(1)

    def order(self, k: Any) -> sp.Expr:
        self._inside((rank := whole_number(k, "A rank")) - 1, self.vector.length - rank)
        return self.vector.reduced(Ranked, rank)

    def cumsum(self) -> "AnyPoint":
        return self.of(self.vector.cumsum())
