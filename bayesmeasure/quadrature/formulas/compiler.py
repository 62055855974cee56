"""From a SymPy expression to a graph of array operations, with one rule for each kind of node."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.formulas import special
from bayesmeasure.quadrature.formulas.arithmetic import (
    EPS,
    NORMAL,
    ONE,
    ZERO,
    Array,
    Constant,
    Formula,
    Frame,
    Logged,
    Node,
)
from bayesmeasure.quadrature.formulas.foreign import Elementwise, by_mpmath
from bayesmeasure.quadrature.formulas.operations import Cases, Exp, Polynomial, Power, Product, Scaled
from bayesmeasure.symbolic import (
    Numerical,
    Opaque,
    Positive,
    as_fraction,
    context,
    evaluate,
    fold,
    rational_factor,
)

#: How each kind of node is compiled. Sums, products over data, roots and integrals add theirs.
RULES: dict[type, Callable[["Compiler", Any], Node]] = {}
COMPARISONS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_CONNECTIVES = {sp.And: np.logical_and, sp.Or: np.logical_or, sp.Xor: np.logical_xor}


def rule(*kinds: type) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


@lru_cache(maxsize=4096)
def constant(expr: sp.Expr) -> Constant:
    """A number with a closed form, whose log is right even where it is past the range of floats."""
    if expr in (0, 1):
        return ONE if expr else ZERO
    if expr is sp.nan or expr is sp.zoo:
        return Constant(math.nan, math.nan)
    fraction = as_fraction(expr)
    if (
        fraction is not None
        and abs(fraction.numerator.bit_length() - fraction.denominator.bit_length()) < 900
    ):
        node = Constant(float(fraction), math.log1p(abs(fraction) - 1) if 1 < 2 * abs(fraction) < 4 else None)
        node.residual = float(abs(fraction - Fraction(float(fraction)))) / EPS
        return node
    mp, (centre, radius) = context(), evaluate(expr, bits=64)
    if radius and radius >= abs(centre):
        return ZERO if radius < 1e-300 else Constant(math.nan, math.nan)
    return Constant(float(centre), float(mp.log(abs(centre))), -1.0 if centre < 0 else 1.0)


class Compiler:
    """Compiles expressions in some variables, outermost first. Other symbols are columns of data."""

    def __init__(self, variables: Sequence[sp.Symbol]) -> None:
        self.variables = tuple(variables)
        self.nodes: dict[sp.Basic, Node] = {}
        self._symbols: dict[sp.Basic, frozenset[sp.Basic]] = {}

    def symbols(self, expr: sp.Basic) -> frozenset[sp.Basic]:
        """The free symbols of `expr`, which SymPy would work out afresh each time."""
        if (known := self._symbols.get(expr)) is None:
            if expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function:
                known = frozenset().union(*map(self.symbols, expr.args))
            else:
                known = frozenset(expr.free_symbols)
            self._symbols[expr] = known
        return known

    def size(self, expr: sp.Basic) -> int:
        """The number of nodes in `expr`."""
        return 1 + sum(map(self.size, expr.args))

    def __call__(self, expr: sp.Basic) -> Node:
        if (node := self.nodes.get(expr)) is None:
            node = self.nodes[expr] = self._compile(expr)
            node.fixed |= self.symbols(expr).isdisjoint(self.variables)
        return node

    def is_constant(self, expr: sp.Basic) -> bool:
        return expr.is_Number or not (self.symbols(expr) or expr.has(Numerical, sp.Piecewise))

    def _compile(self, expr: sp.Basic) -> Node:
        if expr.is_Symbol:
            if expr in self.variables:
                return Polynomial(expr, [ZERO, ONE])
            return Formula(lambda frame: frame.points[expr].offset)
        if not isinstance(expr, sp.Expr):
            return _condition(self, expr)
        if self.is_constant(expr):
            return constant(expr)
        if (special_rule := RULES.get(type(expr))) is not None:
            return special_rule(self, expr)
        if all(isinstance(arg, sp.Expr) for arg in expr.args):
            if (node := special.apply(expr.func, [self(arg) for arg in expr.args])) is not None:
                return node
            if expr.is_Function:
                return self.pointwise(expr, [arg for arg in expr.args if not self.is_constant(arg)])
        return self.pointwise(expr, [*self.symbols(expr), *expr.atoms(Numerical)])

    def pointwise(self, expr: sp.Expr, parts: Sequence[sp.Expr]) -> Node:
        nodes = {part: self(part) for part in parts}
        return Formula(log=lambda frame: by_mpmath(expr, {p: node.value(frame) for p, node in nodes.items()}))

    def scaled(self, node: Node, factor: sp.Expr) -> Node:
        """node times a constant."""
        if factor.is_Rational and 0 < abs(factor.p) < 2**53 and factor.q < 2**53:
            return node if factor is sp.S.One else Scaled(node, float(factor.p), float(factor.q))
        number = constant(factor)
        return Scaled(node, float(number.number)) if abs(number.logged[1]) < 100 else Product([number, node])

    def split(self, term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """A product as (its constant factors, the others)."""
        if not term.is_Mul:
            return (term, sp.S.One) if self.is_constant(term) else (sp.S.One, term)
        fixed = [factor for factor in term.args if self.is_constant(factor)]
        return term._new_rawargs(*fixed), term._new_rawargs(*(f for f in term.args if f not in fixed))

    @staticmethod
    def monic(intercept: sp.Expr, slope: sp.Expr) -> sp.Expr:
        """intercept/slope, term by term."""
        if slope is sp.S.One:
            return intercept
        return sp.Add(*(-term if slope == -1 else fold(term / slope) for term in sp.Add.make_args(intercept)))

    def monomials(self, expr: sp.Expr, x: sp.Symbol) -> tuple[dict[int, sp.Expr], list[sp.Expr]]:
        """A sum as ({k: the coefficient of xᵏ}, the terms that are no such monomials)."""
        parts: dict[int, list[sp.Expr]] = {}
        others = []
        for term in sp.Add.make_args(expr):
            factors = sp.Mul.make_args(term)
            varying = [factor for factor in factors if x in self.symbols(factor)]
            base, degree = varying[0].as_base_exp() if varying else (x, sp.S.Zero)
            if len(varying) <= 1 and base == x and degree.is_Integer and 0 <= degree.p <= 32:
                parts.setdefault(degree.p, []).append(
                    sp.Mul._from_args([f for f in factors if f not in varying])
                )
            else:
                others.append(term)
        return {k: sp.Add(*terms) for k, terms in parts.items()}, others


def _condition(compile: Compiler, expr: sp.Basic) -> Node:
    if expr is sp.true or expr is sp.false:
        return Formula(lambda frame: np.bool_(expr is sp.true))
    if expr.is_Relational:
        compare = COMPARISONS[expr.rel_op]
        if expr.has(sp.oo, -sp.oo, sp.floor, sp.ceiling) or not isinstance(expr.lhs, sp.Expr):
            left, right = map(compile, expr.args)
            return Formula(lambda frame: compare(left.value(frame), right.value(frame)))
        gap = compile(expr.lhs - expr.rhs)
        if all(side.is_integer or (side.is_Symbol and side not in compile.variables) for side in expr.args):
            return Formula(lambda frame: compare(gap.value(frame), 0))  # integers and data cannot underflow

        def holds(frame: Frame) -> Array:
            value = gap.value(frame)
            if not np.all(value):  # it may only have underflowed
                sign, log = gap.log(frame)
                value = np.where((value == 0) & (log < -NORMAL) & (log > -np.inf), sign, value)
            return compare(value, 0)

        return Formula(holds)
    if expr.func in _CONNECTIVES:
        parts = [compile(arg) for arg in expr.args]
        return Formula(lambda frame: reduce(_CONNECTIVES[expr.func], (part.value(frame) for part in parts)))
    if isinstance(expr, sp.Not):
        inner = compile(expr.args[0])
        return Formula(lambda frame: np.logical_not(inner.value(frame)))
    if isinstance(expr, sp.ITE | sp.Implies | sp.Equivalent):
        return compile(expr.to_nnf(simplify=False))
    if isinstance(expr, sp.Contains) and hasattr(expr.args[1], "as_relational"):
        return compile(expr.args[1].as_relational(expr.args[0]))
    raise UndecidedError(f"The condition {expr} cannot be evaluated numerically.")


@rule(sp.Mul)
def _product(compile: Compiler, expr: sp.Mul) -> Node:
    fixed, rest = compile.split(expr)
    nodes = [compile(factor) for factor in sp.Mul.make_args(rest)]
    if len(nodes) > 1 and fixed is not sp.S.One and abs(constant(fixed).logged[1]) >= 100:
        return Product([constant(fixed), *nodes])
    if (value := rational_factor(fixed))[1] == 1 and not fixed.is_Rational:
        fixed = sp.Rational(value[0])
    return compile.scaled(nodes[0] if len(nodes) == 1 else Product(nodes), fixed)


@rule(sp.Pow)
def _power(compile: Compiler, expr: sp.Pow) -> Node:
    return Power(compile(expr.base), compile(expr.exp))


@rule(sp.exp)
def _exp(compile: Compiler, expr: sp.exp) -> Node:
    return Exp(compile(expr.exp))


@rule(sp.log)
def _log(compile: Compiler, expr: sp.log) -> Node:
    z = compile(expr.args[0])

    def value(frame: Frame) -> Array:
        sign, log = z.log(frame)
        return log if z.nonnegative else np.where((sign < 0) & (log > -np.inf), np.nan, log)

    def log(frame: Frame) -> Logged:
        sign, size = Node._log(node, frame)
        if np.any(lost := size < -NORMAL):  # log z ~ z − 1
            near_sign, near = less_one().log(frame)
            return np.where(lost, near_sign, sign), np.where(lost, near, size)
        return sign, size

    def less_one() -> Node:
        return compile(expr.args[0] - 1)

    node = Formula(value, log, size=z.log_size)
    return node


@rule(sp.Piecewise)
def _cases(compile: Compiler, expr: sp.Piecewise) -> Node:
    return Cases([(compile(value), compile(condition)) for value, condition in expr.args])


@rule(Positive, sp.conjugate, sp.UnevaluatedExpr)
def _identity(compile: Compiler, expr: sp.Expr) -> Node:
    return compile(expr.args[0])


_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.factorial: lambda n: sp.gamma(n + 1, evaluate=False),
    sp.ff: lambda n, k: sp.rf(n - k + 1, k, evaluate=False),
    sp.betainc: lambda a, b, *ends: sp.betainc_regularized(a, b, *ends) * sp.beta(a, b, evaluate=False),
    sp.sech: lambda z: 1 / sp.cosh(z),
    sp.csch: lambda z: 1 / sp.sinh(z),
    sp.expint: lambda n, z: z ** (n - 1) * sp.uppergamma(1 - n, z, evaluate=False),
    sp.harmonic: lambda n, m=1: (
        sp.polygamma(0, n + 1) + sp.EulerGamma if m == 1 else sp.zeta(m) - sp.zeta(m, n + 1)
    ),
}


@rule(*_DEFINITIONS)
def _defined(compile: Compiler, expr: sp.Expr) -> Node:
    return compile(_DEFINITIONS[type(expr)](*expr.args))


@rule(sp.lowergamma, sp.uppergamma)
def _incomplete_gamma(compile: Compiler, expr: sp.Expr) -> Node:
    shape, z = map(compile, expr.args)
    slow = compile.pointwise(expr, [arg for arg in expr.args if not compile.is_constant(arg)])

    def log(frame: Frame) -> Logged:
        if np.any(shape.value(frame) <= 0) and np.all(shape.value(frame) <= 0):
            return slow.log(frame)
        share = special.log_gamma_share(frame, shape, z, isinstance(expr, sp.uppergamma))
        return 1.0, share + special.LOGS[sp.gamma](frame, shape)[1]

    return Formula(log=log)


@rule(Opaque)
def _opaque(compile: Compiler, expr: Opaque) -> Node:
    function, args = Elementwise(expr.args[0].value), [compile(arg) for arg in expr.args[1:]]

    def value(frame: Frame) -> Array:
        values = function(*(arg.value(frame) for arg in args))
        if np.any(
            faint := (np.abs(values) < 1e-310) & (values != 0)
        ):  # about to underflow, it has few digits
            frame.errors[node] = np.where(faint, 5e-324 / np.abs(values), 0)
        return values

    node = Formula(value)
    return node
