"""Exact changes of variable: ∫ f(x) dx = ∫ f(c + x) dx, and Σ f(k) = Σᵣ Σⱼ f(mj + r)."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import sympy as sp

from bayesmeasure.calculus.nodes import Axis, Discrete, RowProduct
from bayesmeasure.calculus.numbers import as_fraction, fold, from_fraction, substitute
from bayesmeasure.calculus.shape import linear, terms_in

Origin = Mapping[sp.Symbol, float]
Cell = tuple[Axis, ...]


def exactly(x: float) -> sp.Expr:
    return from_fraction(Fraction(float(x)))


def recentred(expr: sp.Expr, origin: Origin) -> sp.Expr:
    """`expr` with c + x for each x, and polynomials multiplied out so that their large terms cancel exactly."""
    if not origin:
        return expr
    shifts = {x: x + exactly(c) for x, c in origin.items()}

    def visit(node: sp.Basic) -> sp.Basic:
        if node.free_symbols.isdisjoint(origin):
            return node
        if node.is_Mul and len(exps := [f for f in node.args if isinstance(f, sp.exp)]) > 1:
            rest = (visit(f) for f in node.args if f not in exps)
            return sp.Mul(*rest) * sp.exp(visit(sp.Add(*(f.exp for f in exps))))
        if isinstance(node, sp.exp | RowProduct) or node.is_Pow or node.is_Mul:
            if isinstance(node, sp.exp) and _multiplies_out(node.exp, origin):
                return sp.exp(expanded(node.exp))
            return substitute(
                node, {arg: visit(arg) for arg in node.args if not arg.free_symbols.isdisjoint(origin)}
            )
        if node.is_Add:
            plain = sp.Add(*(term for term in node.args if _multiplies_out(term, origin)))
            return expanded(plain) + sp.Add(*(visit(t) for t in node.args if not _multiplies_out(t, origin)))
        return fold(substitute(node, shifts))

    def expanded(polynomial: sp.Expr) -> sp.Expr:
        terms = terms_in(substitute(polynomial, shifts), *origin)
        return sp.Add(*(fold(sp.expand_mul(c)) * term for term, c in terms.items()))

    return visit(expr)


def _multiplies_out(expr: sp.Expr, origin: Origin) -> bool:
    """Whether `expr` is a polynomial with no column of data under a power, where it would cancel."""
    powers = [p for p in expr.atoms(sp.Pow) if p.base.is_Add and not p.free_symbols.isdisjoint(origin)]
    return bool(expr.is_polynomial(*origin)) and all(
        p.free_symbols <= origin.keys() and p.exp <= 4 for p in powers
    )


def recentred_cell(cell: Cell, origin: Origin) -> Cell:
    return tuple(
        Axis(
            x, *(e if e.is_infinite else fold(recentred(e, origin) - exactly(origin.get(x, 0))) for e in ends)
        )
        for x, *ends in cell
    )


def period(expr: sp.Expr, k: sp.Symbol) -> int:
    """An m such that steps, remainders and signs in `expr` are regular on each class of k modulo m."""
    rates = [p.exp / 2 for p in expr.atoms(sp.Pow) if p.base.is_negative]
    rates += [node.args[0] for node in expr.atoms(sp.floor, sp.ceiling, sp.frac)]
    rates += [node.args[0] / node.args[1] for node in expr.atoms(sp.Mod)]
    rates += [node.args[0] / (2 * sp.pi) for node in expr.atoms(sp.sin, sp.cos)]
    slopes = [as_fraction(line[0]) for rate in rates if (line := linear(rate, k)) is not None]
    return math.lcm(*(slope.denominator for slope in slopes if slope and slope.denominator <= 60))


def residue_classes(exprs: Sequence[sp.Expr], axis: Axis, m: int) -> list[tuple[list[sp.Expr], Axis]]:
    """The expressions and the axis on each class of a discrete variable modulo m."""
    k, low, high = axis
    j = Discrete(k.name)
    return [
        (
            [_with_signs(substitute(expr, {k: m * j + r})) for expr in exprs],
            Axis(j, sp.ceiling((low - r) / m), sp.floor((high - r) / m)),
        )
        for r in range(m)
    ]


def _with_signs(expr: sp.Expr) -> sp.Expr:
    negative = {
        p: sp.S.NegativeOne**p.exp * (-p.base) ** p.exp for p in expr.atoms(sp.Pow) if p.base.is_negative
    }
    waves = {
        node: node.func(sp.expand(node.args[0])) for node in expr.atoms(sp.sin, sp.cos, sp.floor, sp.ceiling)
    }
    return expr.xreplace(negative | waves)
