"""The types of what users pass in and get back, for the public signatures."""

from collections.abc import Callable, Hashable, Mapping, Set
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

#: A number of Python, NumPy or SymPy, or a formula in symbols.
Scalar: TypeAlias = float | Fraction | sp.Expr
#: A point: a number, a label, a symbol, or a list, array or data frame of those.
Data: TypeAlias = Hashable | ArrayLike
#: A vector or matrix, of numbers or as a symbol.
Matrix: TypeAlias = ArrayLike | sp.MatrixExpr | sp.MatrixBase
#: A function of a point, or a table of its values.
Map: TypeAlias = Callable[..., Any] | Mapping[Any, Any]
#: A set: one of SymPy's or Python's, or a predicate.
SetLike: TypeAlias = sp.Set | Set[Any] | Callable[..., Any]
#: In quotes, so that importing the library does not load `numpy.random`.
Seed: TypeAlias = "int | np.random.Generator | None"

#: An exact number or a formula, a `float` if floats went in, or an `Estimate`.
Result: TypeAlias = sp.Expr | float
#: The same, or an array or tuple of them, by the shape of the input. `Any` spares callers a test of which.
Results: TypeAlias = sp.Expr | Any
#: A set that comes back is one of SymPy's, unless it holds labels.
SetResult: TypeAlias = sp.Set | frozenset[Hashable]
