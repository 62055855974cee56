"""The point of a law on tuples, as a function receives it in matrix form.

It is a tuple of entries that also knows itself as one vector w, so ``X @ w + b`` takes no work for each row.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables import is_reading
from bayesmeasure.core import MeasureError
from bayesmeasure.matrices.algebra import values
from bayesmeasure.matrices.algebra.reading import Reader
from bayesmeasure.matrices.algebra.words import Words
from bayesmeasure.symbolic import is_number


class Vector(Sequence[Any]):
    """An affine function of some variables, with the arithmetic of a NumPy array in one dimension."""

    __array_ufunc__ = None  # so that X @ w comes here
    _op_priority = 100.0  # and so does SymPy's A * w

    def __init__(self, words: Words, inexact: bool = False) -> None:
        self._words, self._inexact = words, inexact

    def __len__(self) -> int:
        return int(self._words.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        size = len(self)
        if self._words.shape[1] != 1:
            raise TypeError("This matrix stands for a formula, and has no rows to take.")
        if isinstance(index, Integral):
            return values.trace(Words.unit(size, range(size)[int(index)]).T @ self._words)
        return selection(size, np.arange(size)[index]) @ self

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.fromiter(self, object, len(self)).astype(dtype or object)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.dot and not kwargs:
            return args[0] @ args[1] if args[0] is self else self.__rmatmul__(args[0])
        return function(*(np.asarray(arg) if arg is self else arg for arg in args), **kwargs)

    def _with(self, other: Any, operation: Any) -> Any:
        reader = Reader()
        found = operation(
            Words.ones(len(self)) * reader.scalar(other)
            if is_number(other)
            else reader.matrix(other, rounded=self._words.shape[1] != 1)
        )
        return Vector(found, self._inexact or reader.inexact)

    def __add__(self, other: Any) -> Any:
        return self._with(other, self._words.__add__)

    __radd__ = __add__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self._with(other, self._words.__sub__)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        reader = Reader()
        if is_number(other):
            return Vector(self._words * reader.scalar(other), self._inexact or reader.inexact)
        if isinstance(other, Vector) or np.ndim(other) != 1:
            return np.asarray(self) * np.asarray(other)
        return Vector(reader.matrix(other, diagonal=True) @ self._words, self._inexact or reader.inexact)

    def __rmul__(self, other: Any) -> Any:
        return self.__rmatmul__(other) if getattr(other, "is_Matrix", False) else self * other

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / sp.S(other) if is_number(other) else 1 / np.asarray(other))

    def _product(self, other: Any, transposed: bool) -> Any:
        is_flat = isinstance(other, Vector) or (
            not getattr(other, "is_Matrix", False) and np.ndim(other) == 1
        )
        if is_flat and is_reading() and not isinstance(other, Vector):  # a row of covariates, as formulas
            return sum(a * b for a, b in zip(other, self, strict=True))
        found = self._with(
            other, lambda matrix: (matrix.T if transposed or is_flat else matrix) @ self._words
        )
        return values.trace(found._words) * (sp.Float(1) if found._inexact else 1) if is_flat else found

    def __matmul__(self, other: Any) -> Any:
        return self._product(other, transposed=True)

    def __rmatmul__(self, other: Any) -> Any:
        return self._product(other, transposed=False)


class Factor(sp.Dummy):
    """A scalar variable that multiplies a whole array at once, as in ``v * K``."""

    __slots__ = ()
    __array_ufunc__ = None

    def __mul__(self, other: Any) -> Any:
        return _scaled(other, self) if isinstance(other, np.ndarray) else super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:
        return _scaled(other, self) if isinstance(other, np.ndarray) else super().__rmul__(other)

    def __rtruediv__(self, other: Any) -> Any:
        return _scaled(other, 1 / self) if isinstance(other, np.ndarray) else super().__rtruediv__(other)

    def __add__(self, other: Any) -> Any:
        return (
            self * np.ones(other.shape, int) + other
            if isinstance(other, np.ndarray)
            else super().__add__(other)
        )

    __radd__ = __add__


def _scaled(array: np.ndarray, c: sp.Expr) -> Vector:
    reader = Reader()
    return Vector(reader.matrix(array, rounded=True) * c, reader.inexact)


def selection(size: int, indices: Sequence[int] | np.ndarray) -> np.ndarray:
    """The matrix that picks some entries of a vector."""
    if not len(indices):
        raise MeasureError("A vector needs at least one entry.")
    matrix = np.zeros((len(indices), size), dtype=int)
    matrix[np.arange(len(indices)), indices] = 1
    return matrix
