"""The few kinds of expression that SymPy lacks. Everything else in the library is plain SymPy.

None of them reaches a user: `results.present` turns each into a number or a standard expression.
"""

import os
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, cmp_to_key, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from bayesmeasure.core import Provenance, latex_text

CANONICAL_ORDER = cmp_to_key(sp.Basic.compare)
PLAIN = (sp.exp, sp.log, sp.gamma, sp.factorial, sp.binomial, sp.erf, sp.erfc)

_ASSUMPTIONS: dict[type, Any] = {}


class Variable(sp.Dummy):
    """A variable of integration. Its class says which base measure it carries."""

    def __new__(cls, name: str = "x", dummy_index: int | None = None, **assumptions: Any) -> "Variable":
        variable = super().__new__(
            cls, name, dummy_index, real=True, integer=True if cls is Discrete else None
        )
        # Variables of one kind share what SymPy has found out about any of them.
        variable._assumptions = _ASSUMPTIONS.setdefault(cls, variable._assumptions)
        return variable

    def fresh(self) -> "Variable":
        """Another variable of the same kind and name."""
        return type(self)(self.name)

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)


class Continuous(Variable):
    """Ranges over ℝ with Lebesgue measure."""


class Discrete(Variable):
    """Ranges over ℤ with counting measure."""


class Singular(Variable):
    """Ranges over [0, 1] with the Cantor measure."""


class Counted(Variable):
    """Ranges over ℝ with counting measure, so an interval of its values has measure ∞."""


def bare_power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base**exponent as it stands, for a caller who knows that nothing in it simplifies."""
    node = sp.Expr.__new__(sp.Pow, base, exponent)
    node.is_commutative = True
    return node


@cache
def _arity(function: type) -> sp.Set:
    return function.nargs  # type: ignore[attr-defined]


def bare_call(function: type, *args: sp.Expr) -> sp.Expr:
    """function(*args) as it stands, for one of the `PLAIN` functions."""
    node = sp.Expr.__new__(function, *args)
    node.nargs = _arity(function)
    return node


def renamed(expr: Any, names: Mapping[sp.Symbol, sp.Symbol]) -> Any:
    """`expr` with new symbols for old ones that assume the same.

    Nothing can simplify, so nothing is evaluated.
    """
    if not expr.args:
        return names.get(expr, expr)
    args = [renamed(arg, names) for arg in expr.args]
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if expr.is_Add or expr.is_Mul:
        start = int(args[0].is_Number)
        return expr._from_args(args[:start] + sorted(args[start:], key=CANONICAL_ORDER), True)
    if expr.is_Pow:
        return bare_power(*args)
    return bare_call(expr.func, *args) if expr.func in PLAIN else expr.func(*args)


class Axis(NamedTuple):
    """A variable and its closed range. A discrete one has integer or infinite bounds.

    A *cell* is a sequence of axes, outermost first, whose bounds may hold the earlier variables.
    """

    variable: Variable
    low: sp.Expr
    high: sp.Expr


class _Leaf(sp.AtomicExpr):
    """A Python object inside an expression, which SymPy carries about and never looks into."""

    __slots__ = ("value",)
    is_commutative = True
    value: Any

    def __new__(cls, value: Any) -> Any:
        leaf = super().__new__(cls)
        leaf.value = value
        return leaf

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.value,)

    def _sympystr(self, printer: Any) -> str:
        return str(self.value)


class Held(_Leaf):
    """A nonzero rational number, held like π so that SymPy does not compute with it.

    Floats enter as these, at their exact value: 12**0.3 as a power of two rationals never
    returns, and a rounded 0.3 would decide null sets by accident. So do exponents and
    factorials too large to write out.
    """

    value: Fraction
    is_number = is_real = is_finite = True
    is_zero = False

    def _hashable_content(self) -> tuple[Fraction]:
        return (self.value,)

    def _eval_is_extended_positive(self) -> bool:
        return self.value > 0

    def _eval_is_extended_negative(self) -> bool:
        return self.value < 0

    def _eval_is_integer(self) -> bool:
        return self.value.denominator == 1

    def _eval_evalf(self, prec: int) -> sp.Float:
        return sp.Rational(self.value)._eval_evalf(prec)

    def _sympystr(self, printer: Any) -> str:
        if not 1e-300 < abs(self.value) < 1e300:  # beyond floats, and perhaps too long to write out
            return str(self._eval_evalf(53))
        return str(self.value if self.value.denominator == 1 else float(self.value))

    def _latex(self, printer: Any) -> str:
        written = self._sympystr(printer)
        return str(printer._print(sp.Float(written))) if "e" in written else written

    @property
    def precedence(self) -> int:
        """A sign or a power of ten needs brackets under an exponent."""
        is_plain = self._sympystr(None).replace(".", "").isdigit()
        return int(PRECEDENCE["Atom" if is_plain else "Add"])


class Label(_Leaf):
    """A point that is not a number. It equals itself and compares with nothing."""

    value: Hashable
    is_number = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Label) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)

    def _hashable_content(self) -> tuple[str]:
        return (repr(self.value),)

    def _eval_Eq(self, other: sp.Basic) -> sp.Basic | None:
        return sp.S(self == other) if isinstance(other, Label) or other.is_number else None

    def _latex(self, printer: Any) -> str:
        return latex_text(str(self.value))


class Payload(_Leaf):
    """A function or a block of data. It equals only itself, and its copies in other processes."""

    __slots__ = ("identity",)
    identity: str
    is_number = True  # it holds no symbol, so it does not stop a constant from being one

    def __new__(cls, value: Any, identity: str | None = None) -> Any:
        payload = super().__new__(cls, value)
        payload.identity = identity or os.urandom(16).hex()
        return payload

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.value, self.identity

    def _hashable_content(self) -> tuple[str]:
        return (self.identity,)

    def _sympystr(self, printer: Any) -> str:
        return str(getattr(self.value, "__name__", "data")).replace("<lambda>", "f")

    def _latex(self, printer: Any) -> str:
        return latex_text(self._sympystr(printer))


class Numerical(sp.Expr):
    """A real quantity that only numerical work can evaluate."""

    is_commutative = is_extended_real = True

    @property
    def is_number(self) -> bool:
        return False  # or SymPy would try to evaluate it whenever it wonders about a sign

    @property
    def bound(self) -> set[sp.Symbol]:
        """The symbols that have a meaning only inside it."""
        return set()

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set(self._free_symbols)

    @cached_property
    def _free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(arg.free_symbols for arg in self.args)) - self.bound

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr | None:
        return None if symbol in self.free_symbols else sp.S.Zero


def numerical_parts(expr: sp.Basic) -> list[Numerical]:
    """The outermost `Numerical` nodes."""
    if isinstance(expr, Numerical):
        return [expr]
    return [part for arg in expr.args if arg.args for part in numerical_parts(arg)]


def numerical_symbols(*exprs: sp.Basic) -> set[sp.Symbol]:
    """The symbols on which the expressions depend in a way that only numerical work can follow."""
    return set().union(*(part.free_symbols for expr in exprs for part in numerical_parts(expr)))


class Opaque(Numerical):
    """``Opaque(Payload(f), *arguments)`` is f(*arguments), for a Python function of floats."""

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return getattr(self.args[0].value, "nonnegative", None) or None

    def _sympystr(self, printer: Any) -> str:
        return f"{printer._print(self.args[0])}({', '.join(map(printer._print, self.args[1:]))})"

    def _latex(self, printer: Any) -> str:
        return rf"{printer._print(self.args[0])}\left({', '.join(map(printer._print, self.args[1:]))}\right)"


def provenance_in(*exprs: sp.Basic) -> Provenance:
    """What some formulas rest on. Each `Opaque` node says, so this cannot be lost on the way to a result."""
    functions = (node.args[0].value for expr in exprs if expr.has(Opaque) for node in expr.atoms(Opaque))
    return reduce(or_, (getattr(f, "provenance", Provenance.SAMPLED) for f in functions), Provenance.EXACT)


class Rows(NamedTuple):
    """Read-only float64 columns of one length, and how often each row occurs (None: once)."""

    columns: tuple[np.ndarray, ...]
    counts: np.ndarray | None = None


@cache
def column(j: int) -> sp.Symbol:
    """The entry of column `j` in the current row of a `RowProduct`."""
    return sp.Dummy(f"x{j}" if j else "x", dummy_index=-1 - j, real=True)


class RowProduct(Numerical):
    """``RowProduct(factor, Payload(rows))`` is ∏ factor over the `Rows`, for a factor ≥ 0 in
    `column` symbols.
    """

    is_extended_nonnegative = True

    @property
    def bound(self) -> set[sp.Symbol]:
        return {column(j) for j in range(len(self.args[1].value.columns))}

    def _sympystr(self, printer: Any) -> str:
        return f"∏[data]({printer._print(self.args[0])})"

    def _latex(self, printer: Any) -> str:
        return rf"\prod_{{\text{{data}}}} \left({printer._print(self.args[0])}\right)"


ARGUMENT = sp.Dummy("s", dummy_index=0, real=True)


class Inverse(Numerical):
    """``Inverse(g, y, low, high)`` is the s in [low, high] with g = y, for g strictly monotone in
    `ARGUMENT`.
    """

    @property
    def bound(self) -> set[sp.Symbol]:
        return {ARGUMENT}

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        g, y = self.args[:2]
        return ((y.diff(symbol) - g.diff(symbol)) / g.diff(ARGUMENT)).xreplace({ARGUMENT: self})

    def _sympystr(self, printer: Any) -> str:
        return f"root({printer._print(self.args[0])} = {printer._print(self.args[1])})"

    def _latex(self, printer: Any) -> str:
        equation = " = ".join(map(printer._print, self.args[:2]))
        return rf"\operatorname{{root}}\left({equation}\right)"


class Pending(Numerical):
    """∫ factor · weight over a cell, for which no closed form was found.

    The weight is where the mass lies, so integrals that share it share one quadrature rule.
    """

    @classmethod
    def of(cls, weight: sp.Expr, factor: sp.Expr, cell: Sequence[Axis]) -> "Pending":
        """The integral with its variables renamed by position, so that equal integrals cancel."""
        inner = {p for part in (weight, factor) if part.has(Pending) for p in part.atoms(Pending)}
        depth = 1 + max((-axis.variable.dummy_index // 1000 for p in inner for axis in p.cell), default=0)
        names = {
            axis.variable: type(axis.variable)("tuvw"[i % 4] + "'" * (i // 4 + depth - 1), -1000 * depth - i)
            for i, axis in enumerate(cell)
        }
        return renamed(cls(weight, factor, *(sp.Tuple(*axis) for axis in cell)), names)

    @property
    def weight(self) -> sp.Expr:
        return self.args[0]

    @property
    def factor(self) -> sp.Expr:
        return self.args[1]

    @property
    def cell(self) -> tuple[Axis, ...]:
        return tuple(Axis(*axis) for axis in self.args[2:])

    @property
    def bound(self) -> set[sp.Symbol]:
        return {axis[0] for axis in self.args[2:]}

    def standard(self) -> sp.Expr:
        """The same integral as nested `sp.Integral` and `sp.Sum`."""
        taken = {getattr(symbol, "name", "") for symbol in self.free_symbols}
        # LaTeX writes a variable just as it writes a user's symbol of the same name.
        if clashing := [v for v in self.bound if v.name in taken]:
            return renamed(self, {v: type(v)(v.name + "0") for v in clashing}).standard()
        result = self.weight * self.factor
        for axis in reversed(self.cell):
            result = (sp.Sum if isinstance(axis.variable, Discrete) else sp.Integral)(result, tuple(axis))
        return result

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(self.standard()))

    _latex = _sympystr


class Positive(sp.Expr):
    """A constant that is known to lie in (0, ∞), such as a normaliser, however it is written."""

    is_commutative = is_positive = True

    @property
    def is_number(self) -> bool:
        return False

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return self.args[0].diff(symbol)

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.args[0])}\right)"
