"""What NumPy's functions mean on random variables, so that np.exp(X) is as exact as X.map(sp.exp)."""

from collections.abc import Callable

import sympy as sp

OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
    "maximum": "max",
    "minimum": "min",
}
RELATIONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_SAME_NAME = ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "sign")
FORMULAS: dict[str, Callable[..., sp.Expr]] = {
    "absolute": sp.Abs,
    "ceil": sp.ceiling,
    "arctan": sp.atan,
    **{name: getattr(sp, name) for name in _SAME_NAME},
}
