"""Exact changes of variable: ∫ f(x) dx = ∫ f(c + x) dx, and Σ f(k) = Σᵣ Σⱼ f(mj + r)."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import sympy as sp

from bayesmeasure.quadrature.cells import Cell
from bayesmeasure.regions import linear, terms_in
from bayesmeasure.symbolic import Axis, Discrete, Pending, as_fraction, build, fold, from_fraction, substitute

Origin = Mapping[sp.Symbol, float]


def exactly(x: float) -> sp.Expr:
    return from_fraction(Fraction(float(x)))


def recentred(expr: sp.Expr, origin: Origin) -> sp.Expr:
    """`expr` with c + x for each x, and polynomials multiplied out so that large terms cancel exactly."""
    if not origin:
        return expr
    shifts = {x: x + exactly(c) for x, c in origin.items()}

    def visit(node: sp.Basic) -> sp.Basic:
        if node.free_symbols.isdisjoint(origin):
            return node
        if node.is_Add and not all(term.is_nonnegative for term in node.args):  # or nothing could cancel
            return multiplied_out(node, False)
        if node.is_Symbol or isinstance(node, Pending) or not isinstance(node, sp.Expr) or node.is_Piecewise:
            return fold(substitute(node, shifts))
        return build(node.func, *map(visit, node.args))

    def multiplied_out(total: sp.Expr, powers: bool) -> sp.Expr:
        """A sum, with its monomials multiplied out, and if `powers` its powers of sums too."""
        plain: list[sp.Expr] = []
        others: list[sp.Expr] = []
        for term in sp.Add.make_args(total):
            sums = [node for node in term.atoms(sp.Add) if not node.free_symbols.isdisjoint(origin)]
            low = all(p.exp <= 4 for p in term.atoms(sp.Pow) if p.exp.is_Integer)
            (plain if term.is_polynomial(*origin) and low and (powers or not sums) else others).append(term)
        terms = terms_in(substitute(sp.Add(*plain), shifts), *origin)
        return sp.Add(*(fold(sp.expand_mul(c)) * term for term, c in terms.items()), *map(visit, others))

    # In the exponent of the whole, the constant term comes out as an exact factor.
    parts = sp.Mul.make_args(expr)
    exponent = sp.Add(*(part.exp for part in parts if isinstance(part, sp.exp)))
    rest = (visit(part) for part in parts if not isinstance(part, sp.exp))
    return sp.Mul(*rest) * sp.exp(multiplied_out(exponent, exponent.free_symbols <= origin.keys()))


def recentred_cell(cell: Cell, origin: Origin) -> Cell:
    return tuple(
        Axis(
            x, *(e if e.is_infinite else fold(recentred(e, origin) - exactly(origin.get(x, 0))) for e in ends)
        )
        for x, *ends in cell
    )


def unsigned(expr: sp.Expr, cell: Cell) -> sp.Expr:
    """`expr` with x for |x| where the cell makes x positive, so that it is seen to be smooth."""
    if not expr.has(sp.Abs):
        return expr
    return substitute(expr, {sp.Abs(x): x for x, low, _ in cell if low.is_extended_nonnegative})


def period(expr: sp.Expr, axis: Axis) -> int:
    """An m such that steps, remainders and signs in a long sum are regular on each class modulo m."""
    k, low, high = axis
    if not isinstance(k, Discrete) or (high - low > 1000) is sp.false:
        return 1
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
