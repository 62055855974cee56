"""One formula, written in each of the ways that users write functions.

A formula is given with bare names: exp(x), Max(x, 0), R(3, 10), Eq(x, 1) and where(condition, a, b).
"""

import ast

import numpy as np

from .judging import LIBRARY

_ELEMENTARY = ("exp", "log", "sqrt", "sin", "cos", "tanh", "floor")


def _calls(module):
    return {name: f"{module}.{name}({{}})" for name in _ELEMENTARY}


_SYMPY = _calls("sp") | {
    "both": "sp.And({}, {})",
    "atan": "sp.atan({})",
    "erf": "sp.erf({})",
    "where": "sp.Piecewise(({1}, {0}), ({2}, True))",
}
_MATH = _calls("math") | {
    "atan": "math.atan({})",
    "erf": "math.erf({})",
    "Max": "max({}, {})",
    "Min": "min({}, {})",
    "Eq": "{} == {}",
    "both": "{} and {}",
    "where": "{1} if {0} else {2}",
}
#: What each call becomes. The bare names that are left out are SymPy's.
_DIALECTS = {
    "SymPy": _SYMPY,
    "math": _MATH | {"abs": "math.fabs({})", "R": "{}/{}"},
    "NumPy": _calls("np")
    | {
        "atan": "np.arctan({})",
        "erf": "special.erf({})",
        "abs": "np.abs({})",
        "Max": "np.maximum({}, {})",
        "Min": "np.minimum({}, {})",
        "Eq": "{} == {}",
        "both": "{} & {}",
        "where": "np.where({}, {}, {})",
        "R": "{}/{}",
    },
    "if": _MATH | {"Max": "{0} if {0} > {1} else {1}", "abs": "-{0} if {0} < 0 else {0}", "R": "{}/{}"},
    "dict": _MATH
    | {"where": "{{True: {1}, False: {2}}}[bool({0})]", "Max": "sorted([{}, {}])[-1]", "R": "{}/{}"},
    "decimals": _MATH | {"R": lambda p, q: repr(ast.literal_eval(p) / ast.literal_eval(q))},
}
#: Ways to dress up a function in the `math` dialect, whose arguments are {0} and whose value is {1}.
_DRESSES = {
    "helper": "defined('def helper({0}): return {1}', 'def f({0}): return helper({0})')",
    "table": "(lambda table: lambda {0}: table['f']({0}))({{'f': lambda {0}: {1}}})",
    "partial": "functools.partial(lambda {0}, g=None: g({0}), g=lambda {0}: {1})",
    "try": "defined('def f({0}):', ' try: return {1}', ' except Exception: return -7')",
    "isinstance": "lambda {0}: ({1}) if all(isinstance(v, numbers.Real) for v in [{0}]) else -7",
    "black box": "lambda {0}: (lambda {0}: {1})(*map(sealed, [{0}]))",
}
SPELLINGS = [*_DIALECTS, *_DRESSES]
#: The spellings that the library must read as formulas.
FORMULAS = ["SymPy", "math", "NumPy", "if", "decimals", "helper"]


class _Translation(ast.NodeTransformer):
    def __init__(self, dialect):
        self.dialect = dialect

    def visit_Call(self, call):
        self.generic_visit(call)
        if (template := self.dialect.get(ast.unparse(call.func))) is None:
            return call
        write = template if callable(template) else template.format
        return ast.parse(write(*(f"({ast.unparse(a)})" for a in call.args)), mode="eval").body


def translated(formula, spelling):
    """The formula as an expression in this spelling."""
    dialect = _DIALECTS.get(spelling, _DIALECTS["math"])
    return ast.unparse(_Translation(dialect).visit(ast.parse(formula, mode="eval")))


def spelt(formula, spelling, arguments="x"):
    """The source of a function with this formula."""
    return _DRESSES.get(spelling, "lambda {0}: {1}").format(arguments, translated(formula, spelling))


def called(source, kind=float):
    """What plain calls of a function give, at each entry of an array."""
    f = eval(source, dict(LIBRARY))
    return np.vectorize(lambda x: float(f(kind(x))) if kind is int or np.isfinite(x) else np.nan, otypes="d")
