"""Sums, compiled in forms that do not cancel.

1 − 1/(1 + u) becomes 1/(1 + 1/u), 1 + erf z becomes erfc(−z), and a polynomial can be expanded
about any point.
"""

import math

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas import special
from bayesmeasure.quadrature.formulas.arithmetic import (
    NORMAL,
    ONE,
    ZERO,
    Array,
    Formula,
    Frame,
    Logged,
    Node,
    log_sum,
)
from bayesmeasure.quadrature.formulas.compiler import Compiler, constant, rule
from bayesmeasure.quadrature.formulas.operations import Exp, NearUnit, OnePlus, Polynomial, Power, Scaled, Sum
from bayesmeasure.regions import polynomial
from bayesmeasure.symbolic import fold, times


@rule(sp.Add)
def _sum(compile: Compiler, expr: sp.Add) -> Node:
    x = next((v for v in reversed(compile.variables) if v in compile.symbols(expr)), None)
    coefficients, others = compile.monomials(expr, x) if x is not None else ({}, [])
    if (
        others
        and compile.symbols(expr).issubset(compile.variables)
        and all(_is_linear(compile, t, x) for t in others)
    ):
        coefficients, others = polynomial(expr, x) or {}, []  # so that 1 − (x − a)/b is exact near a + b
    if max(coefficients, default=0) > 0:
        node = _polynomial(compile, x, coefficients)
        if not others and (unit := expr.as_coeff_Add()[0]) in (1, -1):
            return NearUnit(node, compile(unit * expr - 1))
        return Sum([node, *map(compile, others)]) if others else node
    fixed = sp.Add(*(term for term in expr.args if compile.is_constant(term)))
    varying = [term for term in expr.args if not compile.is_constant(term)]
    if len(varying) == 1 and compile.symbols(varying[0]).intersection(compile.variables):
        if (stable := _constant_plus(compile, fixed, varying[0])) is not None:
            return stable
    elif len(varying) == 2 and fixed == 0:
        (a, u), (b, v) = map(compile.split, varying)
        if u.func is v.func is sp.exp and a + b == 0:  # eᵘ − eᵛ = eᵛ · (eᵘ⁻ᵛ − 1)
            return compile.scaled(compile(v * (sp.exp(u.exp - v.exp) - 1)), a)
        if u.func is v.func and u.func in (sp.erf, sp.erfc) and (a + b == 0 or (a == b and u.func is sp.erf)):
            difference = special.erf_difference(
                compile(u.args[0]), compile(v.args[0] * (-1 if a == b else 1))
            )
            return compile.scaled(difference, a if u.func is sp.erf else -a)
    return Sum([*([] if fixed == 0 else [constant(fixed)]), *map(compile, varying)])


def _is_linear(compile: Compiler, expr: sp.Expr, x: sp.Symbol) -> bool:
    varying = [arg for arg in expr.args if x in compile.symbols(arg)]
    combined = expr.is_Add or (expr.is_Mul and len(varying) == 1)
    return expr == x or (combined and all(_is_linear(compile, arg, x) for arg in varying))


def _polynomial(compile: Compiler, x: sp.Symbol, coefficients: dict[int, sp.Expr]) -> Node:
    degree = max(coefficients)
    slope = coefficients[degree]
    if degree == 1 and compile.is_constant(slope):
        # As slope · (x − root), with the root exact, x − root is exact near it.
        intercept = compile.monic(coefficients.get(0, sp.S.Zero), slope)
        exact = compile.is_constant(intercept) or not compile.symbols(intercept).issubset(compile.variables)
        return compile.scaled(Polynomial(x, [compile(intercept), ONE], snap=not exact), slope)
    nodes = [compile(coefficients.get(k, sp.S.Zero)) for k in range(degree + 1)]
    return Polynomial(
        x, nodes, all(compile.symbols(c).issubset(compile.variables) for c in coefficients.values())
    )


def _constant_plus(compile: Compiler, a: sp.Expr, term: sp.Expr) -> Node | None:
    """a + term, for a constant a, if it has a form that keeps its digits near a and near 0."""
    b, u = compile.split(term)
    ratio = b if a == 1 else fold(b / a)
    stable = _one_plus(compile, ratio, u)
    if stable is None:
        node = compile.scaled(compile(u), ratio)
        if node.nonnegative:
            stable = OnePlus(node)
        elif u.is_Pow or u.is_Mul or isinstance(u, sp.exp | sp.cos | sp.cosh):
            stable = _near_one(node, compile(u.exp) if isinstance(u, sp.exp) and ratio == -1 else None)
        else:
            return None
    return compile.scaled(stable, a)


def _one_plus(compile: Compiler, ratio: sp.Expr, u: sp.Expr) -> Node | None:
    """1 + ratio · u, where u tends to −1/ratio and the difference has a name of its own."""
    if isinstance(u, sp.erf | sp.tanh) and ratio in (1, -1):
        z = -ratio * u.args[0]
        return compile(sp.erfc(z, evaluate=False) if isinstance(u, sp.erf) else 2 / (1 + sp.exp(2 * z)))
    if isinstance(u, sp.erfc) and ratio in (-1, -sp.S.Half):
        z = u.args[0]
        return compile(sp.erf(z)) if ratio == -1 else Scaled(compile(sp.erfc(-z, evaluate=False)), 1, 2)
    if isinstance(u, sp.atan) and ratio * sp.pi in (2, -2):
        angle = special.apply(sp.atan2, [ONE, compile(-ratio * sp.pi / 2 * u.args[0])])
        return angle and Scaled(angle, 2, math.pi)
    if isinstance(u, sp.lowergamma | sp.uppergamma) and compile.is_constant(u.args[0]):
        if not (shape := constant(u.args[0])).nonnegative or shape is ZERO:
            return None
        whole = constant(-ratio * sp.gamma(u.args[0], evaluate=False))
        if whole.nonnegative and abs(whole.logged[1]) < 1e-17:
            z, upper = compile(u.args[1]), isinstance(u, sp.lowergamma)
            return Formula(
                log=lambda frame: (1.0, special.log_gamma_share(frame, shape, z, upper)), nonnegative=True
            )
    for factor in sp.Mul.make_args(u):
        if factor.is_Pow and factor.exp == -1 and factor.base.is_Add and len(factor.base.args) == 2:
            # 1 − p/(p + q) = 1/(1 + p/q)
            top = times(-ratio, *(other for other in sp.Mul.make_args(u) if other is not factor))
            for p, q in (factor.base.args, factor.base.args[::-1]):
                if p == top and compile(p).nonnegative and compile(q).nonnegative:
                    return _reciprocal(OnePlus(_reciprocal(compile(q)) if p == 1 else compile(p / q)))
                if p == top:
                    return compile(q * factor)
    return None


def _reciprocal(node: Node) -> Node:
    return Exp(Scaled(node.z, -1.0)) if isinstance(node, Exp) else Power(node, constant(sp.S.NegativeOne))


def _near_one(u: Node, exponent: Node | None) -> Node:
    """1 + u from log|u|, which tells u from −1 more finely. If u is −exp z, z is the `exponent`."""

    def log(frame: Frame) -> Logged:
        sign, size = log_sum([(1.0, 0.0), u.log(frame)])
        if exponent is not None and np.any(lost := size < -NORMAL):
            inner_sign, inner = exponent.log(frame)
            return np.where(lost, -inner_sign, sign), np.where(lost, inner, size)
        return sign, size

    def value(frame: Frame) -> Array:
        plain = 1 + u.value(frame)
        if not np.any(close := np.abs(plain) < 1e-3):
            return plain
        return np.where(
            close & ((plain != 0) | (np.abs(u.log(frame)[1]) < 1e-16)), Node._value(node, frame), plain
        )

    def log_size(frame: Frame) -> Array:
        size = node.log(frame)[1]
        return np.abs(size) + np.fmax(np.exp(np.log(u.log_size(frame)) + u.log(frame)[1] - size), 0)

    node = Formula(value, log, size=lambda frame: 1 + u.size(frame), log_size=log_size)
    return node
