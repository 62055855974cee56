"""What may be handed a formula, or a stand-in, and still give an answer that holds at every point.

sp.exp(x) is eˣ for each x, but sp.gcd(x, 6) is 1, since it takes x for a polynomial. So nothing is trusted
unless it is listed here, and a function that hands its argument to anything else is opaque.
"""

import builtins
import functools
import itertools
import operator
from numbers import Number
from types import MethodType
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables.code import author_of


def _named(module: Any, names: str) -> list[Any]:
    return [getattr(module, name) for name in names.split()]


#: These treat their arguments through Python's protocols alone, so a stand-in sees all that they ask.
_BUILTINS = _named(
    builtins,
    "abs all any bool dict divmod enumerate filter format frozenset getattr iter len list map next pow range "
    "repr reversed set slice sorted str tuple zip",
)
_BY_PROTOCOL = [
    *_BUILTINS,
    *(sum, max, min, functools.reduce, functools.partial),
    *_named(operator, "abs add and_ eq floordiv ge gt le lt mod mul ne neg not_ or_ pow sub truediv truth"),
    *_named(itertools, "accumulate chain combinations islice pairwise permutations product repeat starmap"),
    *_named(np, "all any append argmax argmin argsort array array_equal asarray atleast_1d average"),
    *_named(np, "column_stack concatenate count_nonzero cumprod cumsum diag diff dot full hstack inner"),
    *_named(np, "ndim outer polyval prod ptp ravel repeat reshape shape size sort stack sum trace vstack"),
    *_named(np, "matmul max mean min std var"),
]
_OF_SYMPY = _named(
    sp,
    "N S cancel cbrt diff expand factor integrate limit prod product real_root root simplify sqrt summation "
    "sympify together",
)
#: The attributes of SymPy's objects, and of other libraries' arrays, that commute with substitution.
_SYMPY_ATTRIBUTES = {
    *("T", "applyfunc", "contains", "det", "diff", "doit", "dot", "evalf", "expand", "factor", "inv", "n"),
    *("norm", "rewrite", "shape", "simplify", "subs", "tolist", "trace", "transpose", "xreplace"),
}
_ARRAY_ATTRIBUTES = {"prod", "sum", "to_numpy", "tolist", "values"}
#: These describe how a measure is written, which may be otherwise at special values of its symbols.
_STRUCTURE = {"atoms", "base", "components", "conditions", "family", "free_symbols"}
_BUILTIN_IDS, _PROTOCOL_IDS, _SYMPY_IDS = (
    set(map(id, group)) for group in (_BUILTINS, _BY_PROTOCOL, _OF_SYMPY)
)


def needs_no_guard(value: Any) -> bool:
    """Whether a function can be handed the value as it is."""
    if isinstance(value, np.ndarray):
        return value.dtype != object
    if isinstance(value, sp.Basic):
        return isinstance(value, sp.Expr) and bool(value.is_number)
    is_error = isinstance(value, type) and issubclass(value, BaseException)
    return isinstance(value, Number | np.generic) or is_error or id(value) in _BUILTIN_IDS


def is_harmless(value: Any) -> bool:
    """Whether a library's value has no state."""
    is_class = isinstance(value, type) and value.__module__ == "builtins"
    return is_class or needs_no_guard(value) or takes_stand_ins(value) or value is isinstance


def takes_stand_ins(function: Any) -> bool:
    return id(function) in _PROTOCOL_IDS


def takes_formulas(function: Any) -> bool:
    """Whether calling it on formulas, and substituting afterwards, is the same as calling it on numbers."""
    if id(function) in _SYMPY_IDS:
        return True
    if isinstance(function, MethodType):
        return shows(function.__self__, function.__name__)
    if isinstance(function, type) and issubclass(function, sp.Basic | sp.MatrixBase):
        return not issubclass(function, sp.Poly)
    # A distribution of SciPy or `sympy.stats` only stores its parameters.
    is_distribution = hasattr(function, "freeze") or (
        isinstance(function, type) and hasattr(function, "icdf")
    )
    return (
        author_of(function) == "own"
        or isinstance(function, sp.Lambda)
        or (is_distribution and author_of(function) == "library")
        or str(getattr(function, "__module__", "")).startswith(
            ("sympy.stats.crv", "sympy.stats.drv", "sympy.stats.frv")
        )
    )


def shows(value: Any, name: str) -> bool:
    """Whether an attribute of an object that depends on the point means the same at every point."""
    author = author_of(value)
    if author == "own":
        return name not in _STRUCTURE
    return name in {"sympy": _SYMPY_ATTRIBUTES, "library": _ARRAY_ATTRIBUTES}.get(author, ())
