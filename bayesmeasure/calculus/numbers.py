"""How numbers enter expressions: at their exact value, and without making SymPy do vast arithmetic."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.nodes import CANONICAL_ORDER, Held, Largest, Pending, Positive, Variable, renamed
from bayesmeasure.errors import MeasureError

#: Factorials and powers of numbers are written out up to this size while work is under way.
WRITTEN_OUT = 2000
_FACTORIALS = (sp.gamma, sp.factorial, sp.binomial, sp.beta, sp.loggamma, sp.rf)
_SPECIAL = (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)
_INCOMPLETE = (sp.lowergamma, sp.uppergamma)


class Estimate(float):
    """A number found numerically: a `float` whose `error` estimates its absolute error from above.

    Examples
    --------
    >>> model = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1))
    >>> mean = model.posterior(2).mean()
    >>> round(mean, 8), mean.error < 1e-9
    (1.2821951, True)
    """

    error: float

    def __new__(cls, value: float, error: float) -> "Estimate":
        estimate = super().__new__(cls, value)
        object.__setattr__(estimate, "error", float(error))
        return estimate

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An Estimate is immutable.")

    def __reduce__(self) -> tuple[type, tuple[float, float]]:
        return Estimate, (float(self), self.error)

    def __repr__(self) -> str:
        return f"{float(self)!r} ± {self.error:.1e}"

    def __str__(self) -> str:
        return repr(float(self))  # other libraries parse the str of a float


class Estimates(np.ndarray):
    """A float array whose single entries are `Estimate`s.

    Anything computed from it is a plain array of floats.
    """

    error: np.ndarray | None = None

    def __getitem__(self, index: Any) -> Any:
        value = np.asarray(self)[index]
        return Estimate(value, self.error[index]) if self.error is not None and np.ndim(value) == 0 else value

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def is_number(value: object) -> bool:
    """Whether `value` is a Python, NumPy or SymPy number, or a SymPy formula for one."""
    return isinstance(value, Real | Decimal | np.bool_ | sp.Expr) and not getattr(value, "is_Matrix", False)


def has_float(*values: object) -> bool:
    """Whether a float is among the inputs `values`, which makes the result one too."""
    for value in values:
        if isinstance(value, float | np.floating):
            if math.isfinite(value):
                return True
        elif isinstance(value, sp.Basic | sp.MatrixBase):
            if value.has(sp.Float):
                return True
        elif isinstance(value, np.ndarray):
            if value.dtype.kind == "f" or (value.dtype == object and has_float(*value.flat)):
                return True
        elif isinstance(value, list | tuple | set | frozenset) and has_float(*value):
            return True
    return False


def from_fraction(value: Fraction) -> sp.Expr:
    """A plain rational where it is short, like 5/2 or 10⁹, and a held one otherwise."""
    if value.denominator <= 1024 and abs(value.numerator) < 2**40:
        return sp.Rational(value.numerator, value.denominator)
    return Held(value) if value > 0 else -Held(-value)


def exact(value: Any, name: str = "The argument") -> sp.Expr:
    """A user's number or formula as an expression of exactly that value, with no float in it."""
    if isinstance(value, sp.Basic) and isinstance(value, sp.Expr):
        if value.has(sp.nan, sp.zoo) or (value.is_number and value.is_extended_real is False):
            raise MeasureError(f"{name} must be a real number, not {value}.")
        return without_floats(value)
    if isinstance(value, Integral | np.bool_):
        return sp.Integer(int(value))
    if isinstance(value, Rational):
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, Decimal):
        return exact(Fraction(value) if value.is_finite() else float(value), name)
    if isinstance(value, Real):
        if math.isnan(value):
            raise MeasureError(f"{name} must be a real number, not NaN.")
        return (
            (sp.oo if float(value) > 0 else -sp.oo)
            if math.isinf(value)
            else from_fraction(Fraction(float(value)))
        )
    if hasattr(value, "formula") and hasattr(
        type(value), "number"
    ):  # a stand-in, on one path through a function
        return value.number
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return exact(value.item(), name)
    raise TypeError(f"{name} must be a number or a SymPy expression, not {type(value).__name__} {value!r}.")


def without_floats(expr: sp.Basic) -> sp.Basic:
    """`expr` with each float replaced by its exact value."""
    floats = {}
    for number in expr.atoms(sp.Float):
        rational = sp.Rational(number)
        floats[number] = from_fraction(Fraction(rational.p, rational.q))
    return substitute(expr, floats)


def as_fraction(expr: sp.Expr) -> Fraction | None:
    """The value of `expr` if it is plain arithmetic on rational and held numbers."""
    if expr.is_Rational:
        return Fraction(expr.p, expr.q)
    if isinstance(expr, Held):
        return expr.value
    if expr.is_Add or expr.is_Mul:
        parts = []
        for arg in expr.args:
            if (part := as_fraction(arg)) is None:
                return None
            parts.append(part)
        return sum(parts, Fraction()) if expr.is_Add else math.prod(parts, start=Fraction(1))
    if expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) <= 64 and (base := as_fraction(expr.base)):
        return base**expr.exp.p
    return None


def fold(expr: sp.Expr) -> sp.Expr:
    """`expr` with its arithmetic on held numbers carried out, exactly."""
    if expr.is_Atom or not expr.has(Held):
        return expr
    if (value := as_fraction(expr)) is not None:
        return from_fraction(value)
    args = [fold(arg) for arg in expr.args]
    if expr.is_Mul:
        coefficient, rest = rational_factor(sp.Mul(*args))
        return from_fraction(coefficient) * rest
    if expr.is_Add:
        terms: dict[sp.Expr, Fraction] = {}
        for term in sp.Add.make_args(sp.Add(*args)):
            coefficient, rest = rational_factor(term)
            terms[rest] = terms.get(rest, 0) + coefficient
        return sp.Add(*(from_fraction(coefficient) * rest for rest, coefficient in terms.items()))
    return build(expr.func, *args)


def rational_factor(term: sp.Expr) -> tuple[Fraction, sp.Expr]:
    """A product as (its rational and held factors, the others)."""
    coefficient, rest = Fraction(1), []
    factors = sp.Mul.make_args(term)
    for factor in factors:
        if (value := as_fraction(factor)) is None:
            rest.append(factor)
        else:
            coefficient *= value
    return coefficient, term if len(rest) == len(factors) else sp.Mul(*rest)


def _held(number: sp.Rational) -> sp.Expr:
    return sp.sign(number) * Held(abs(Fraction(number.p, number.q)))


def times(*factors: sp.Expr) -> sp.Expr:
    """The product. `sp.Mul` evaluates every power in it afresh; this does so only where factors can
    combine.
    """
    groups: dict[Any, list[sp.Expr]] = {}
    for factor in (part for whole in factors for part in sp.Mul.make_args(whole)):
        base, exponent = factor.as_base_exp()
        plain = factor.is_Number or (base.is_Number and factor.is_Pow)
        groups.setdefault(None if plain else (base, exponent.as_coeff_Mul()[1]), []).append(factor)
    parts = [
        p
        for group in groups.values()
        for p in (sp.Mul.make_args(sp.Mul(*group)) if len(group) > 1 else group)
    ]
    numbers, others = (
        [p for p in parts if p.is_Number and p is not sp.S.One],
        [p for p in parts if not p.is_Number],
    )
    if (
        len(others) < 2
        or len(numbers) > 1
        or not all(n.is_Rational and n for n in numbers)
        or sp.zoo in others
        or sp.I in others
    ):
        return others[0] if len(others) == 1 and not numbers else sp.Mul(*parts)
    return sp.Mul._from_args(numbers + sorted(others, key=CANONICAL_ORDER), True)


def power(base: Any, exponent: Any) -> sp.Expr:
    """base**exponent, held where writing it out would take long."""
    base, exponent = sp.S(base), sp.S(exponent)
    if exponent.is_Rational and not base.is_Symbol and not (base.is_Add and base.free_symbols):
        if base not in (0, 1, -1) and (abs(exponent.p) > WRITTEN_OUT or exponent.q > 64):
            exponent = _held(exponent)
    elif base is sp.S.Zero and exponent.is_number and (value := as_fraction(exponent)) is not None:
        return base ** sp.sign(value)
    inert = (base.is_Symbol or (base.is_Add and base.free_symbols)) and not base.has(*_SPECIAL)
    inert = inert or (
        base.is_Pow and isinstance(base.base, Variable) and base.exp == -1 and exponent is sp.S.Half
    )
    return sp.Pow(base, exponent, evaluate=not inert or exponent in (0, 1) or exponent.has(*_SPECIAL))


def _polynomial_beta(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """An incomplete Beta integral with whole parameters and rational ends: a binomial tail, which
    is rational.
    """
    if not (a.is_Integer and b.is_Integer and low.is_Rational and high.is_Rational) or min(a, b) < 1:
        return None
    if (n := int(a + b) - 1) > WRITTEN_OUT or n * max(low.q, high.q).bit_length() > 10 * WRITTEN_OUT:
        return None

    def tail(x: sp.Rational) -> sp.Rational:
        return sp.Rational(
            sum(math.comb(n, j) * x.p**j * (x.q - x.p) ** (n - j) for j in range(a, n + 1)), x.q**n
        )

    return (tail(high) - tail(low)) / (a * math.comb(n, int(a)))


def build(function: Any, *args: Any) -> Any:
    """function(*args), held where writing it out would take long. Use it for Γ, factorials and the like."""
    if function is sp.Pow:
        return power(*args)
    if function is sp.Mul:
        return times(*args)
    if function is sp.exp and args[0].free_symbols and not args[0].has(sp.log, *_SPECIAL):
        return sp.exp(args[0], evaluate=False)
    if function is sp.betainc and (value := _polynomial_beta(*map(sp.S, args))) is not None:
        return value
    if function in (sp.Sum, sp.Product, Largest) and len(args) == 2:
        (i, first, last), whole = args[1], {sp.Sum: sp.Add, sp.Product: sp.Mul, Largest: sp.Max}[function]
        if first.is_Integer and last.is_Integer and first <= last + 1 < first + WRITTEN_OUT:
            return whole(*(substitute(args[0], {i: sp.Integer(k)}) for k in range(first, last + 1)))
    if function is Positive:
        return args[0] if args[0].is_Atom and args[0].is_positive else Positive(args[0])
    if function in _FACTORIALS:
        args = tuple(sp.S(arg) for arg in args)
        if not (function is sp.binomial and args[1].is_Integer and args[1] <= 64):
            args = tuple(_held(a) if a.is_Rational and abs(a) > WRITTEN_OUT else a for a in args)
        if function is sp.binomial and isinstance(args[0], Held) and args[1].is_Integer and args[1] > 4:
            args = (args[0], _held(args[1]))  # SymPy would multiply out that many factors
        if function is sp.beta and len(args) == 2 and args[0].is_Rational and args[1] == args[0] + 1:
            return build(sp.beta, *args[::-1])  # or SymPy would write it with a Catalan number
    elif function in _INCOMPLETE and sp.S(args[0]).is_Rational and abs(args[0]) > 24:
        args = (_held(sp.S(args[0])), args[1])  # SymPy would expand it into that many terms
    return function(*args)


def _is_renaming(expr: sp.Basic, values: Mapping[Any, Any]) -> bool:
    alike = all(a.is_Symbol and b.is_Symbol and a._assumptions0 == b._assumptions0 for a, b in values.items())
    new = set(values.values()) if alike else set()
    return len(new) == len(values) and not expr.has_xfree(new)


def substitute(expr: Any, values: Mapping[Any, Any]) -> Any:
    """`expr` with subexpressions replaced, like `xreplace`, but rebuilt through `build`."""
    if not values:
        return expr
    if _is_renaming(expr, values):
        return renamed(expr, values)
    done: dict[sp.Basic, sp.Basic] = dict(values)

    def visit(node: sp.Basic) -> sp.Basic:
        if (result := done.get(node)) is not None:
            return result
        if not node.args:
            return node
        if isinstance(node, Pending) and (bound := {a.variable for a in node.cell} & values.keys()):
            return substitute(node, {old: new for old, new in values.items() if old not in bound})
        if isinstance(node, sp.Piecewise):
            result = piecewise(node)
        else:
            args = [visit(arg) for arg in node.args]
            same = all(new is old for new, old in zip(args, node.args, strict=True))
            undefined = node.is_Relational and any(arg.has(sp.I, sp.zoo, sp.nan) for arg in args)
            if undefined and ("<" in node.rel_op or ">" in node.rel_op):
                result = sp.false  # √u > 1 fails where u < 0
            else:
                result = node if same else build(node.func, *args)
        done[node] = result
        return result

    def piecewise(node: sp.Piecewise) -> sp.Basic:
        # A branch that does not apply may be undefined there, so it is never built.
        branches = []
        for value, condition in node.args:
            if (condition := visit(condition)) is not sp.false:
                branches.append((visit(value), condition))
                if condition is sp.true:
                    break
        return sp.Piecewise(*branches) if branches else sp.nan

    return visit(expr)
