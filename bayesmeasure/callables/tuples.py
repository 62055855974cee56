"""The point that a function receives on a product: a tuple with the methods of a vector."""

import math
import operator
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import sympy as sp

from bayesmeasure.core import MeasureError

#: The methods that a vector has and a number lacks.
METHODS = frozenset({"sum", "prod", "mean", "var", "max", "min", "order", "cumsum", "each"})


def _arithmetic(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Point", other: Any, operation: Any = operation) -> "Point":
        others = other if isinstance(other, tuple | list) else [other] * len(self)
        if len(others) != len(self):
            raise MeasureError(f"The vectors have the unequal lengths {len(self)} and {len(others)}.")
        return Point(map(operation, self, others))

    return forward, lambda self, other: forward(self, other, lambda a, b: operation(b, a))


class Point(tuple[Any, ...]):
    """A tuple with the methods of a vector. ``-``, ``/`` and ``**`` act entry by entry; ``+`` and ``*`` keep
    their meanings for tuples.

    Examples
    --------
    >>> (bm.Bernoulli(sp.Rational(1, 2)) ** 3).pushforward(lambda x: x.sum())({3})
    1/8
    """

    __slots__ = ()
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __pow__, __rpow__ = _arithmetic(operator.pow)

    def __getitem__(self, index: Any) -> Any:
        found = tuple.__getitem__(self, index)
        return Point(found) if isinstance(index, slice) else found

    def _through(self, on_formulas: Callable[..., Any], on_numbers: Callable[..., Any]) -> Any:
        """A function of all the entries. Stand-ins say how a formula is `applied` to them."""
        for kind in set(map(type, self)):
            if hasattr(kind, "applied"):
                return kind.applied(on_formulas, *self)
        is_formula = any(isinstance(entry, sp.Expr) and entry.free_symbols for entry in self)
        return on_formulas(*self) if is_formula else on_numbers(self)

    def _size(self, least: int = 1) -> int:
        if len(self) < least:
            raise MeasureError(f"This needs a vector of length at least {least}, not {len(self)}.")
        return len(self)

    def each(self, f: Callable[[Any], Any]) -> "Point":
        return Point(map(f, self))

    # NumPy hands its options on to methods of these names.

    def sum(self, axis: None = None, dtype: None = None, out: None = None) -> Any:
        return self._through(sp.Add, sum)

    def prod(self, axis: None = None, dtype: None = None, out: None = None) -> Any:
        return self._through(sp.Mul, math.prod)

    def mean(self, axis: None = None, dtype: None = None, out: None = None) -> Any:
        return self.sum() / self._size()

    def var(self, ddof: int = 0, *, axis: None = None, dtype: None = None, out: None = None) -> Any:
        return ((self - self.mean()) ** 2).sum() / (self._size(ddof + 1) - ddof)

    def max(self, axis: None = None, out: None = None) -> Any:
        return self.order(len(self))

    def min(self, axis: None = None, out: None = None) -> Any:
        return self.order(1)

    def order(self, k: int) -> Any:
        if not 1 <= (k := operator.index(k)) <= (size := self._size()):
            raise MeasureError(f"The rank must lie between 1 and {size}, not {k}.")
        if k in (1, size):
            extreme = partial(sp.Min if k == 1 else sp.Max, evaluate=size <= 3)
            return self._through(extreme, min if k == 1 else max)
        return sorted(self)[k - 1]

    def cumsum(self, axis: None = None, dtype: None = None, out: None = None) -> "Point":
        return Point(accumulate(self))


class Unlisted:
    """A point whose entries are not written out. A function that is being read holds it under guard."""
