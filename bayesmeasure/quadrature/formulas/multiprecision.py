"""An expression as a function of mpmath numbers, at the working precision of this thread's context."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.effort import spend
from bayesmeasure.quadrature.formulas.arrays import function
from bayesmeasure.quadrature.formulas.compiler import COMPARISONS
from bayesmeasure.symbolic import (
    ARGUMENT,
    Ball,
    Inverse,
    Numerical,
    Opaque,
    Pending,
    Positive,
    RowProduct,
    ball,
    column,
    context,
    evaluate,
    meant,
)

Formula = Callable[[dict[sp.Basic, Any]], Any]
#: What an operation in mpmath costs, in operations on an array element.
OPERATION = 1500
_DIRECT = (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.cosh, sp.erf, sp.erfc, sp.gamma, sp.factorial)


def refuse_opaque(expr: sp.Basic) -> None:
    if expr.has(Opaque):
        raise UndecidedError(
            "A Python function of floats has 16 digits at most. Write it with SymPy functions."
        )


def formula(expr: sp.Basic, bits: int, integral: Callable[[Pending], Any]) -> Formula:
    """`expr` as a function of a dict of values, with constants of so many `bits` and inner `integral`s."""
    mp = context()

    def build(node: sp.Basic) -> Formula:
        if node.is_Symbol:
            return operator.itemgetter(node)
        if node is sp.true or node is sp.false:
            return lambda at: bool(node)
        if isinstance(node, sp.Expr) and not node.free_symbols and not node.has(Numerical, sp.Piecewise):
            number = int(node) if node.is_Integer else _centre(evaluate(node, bits))
            return lambda at: number
        if isinstance(node, Pending):
            if node.free_symbols:
                raise UndecidedError("More digits are not computed for an integral inside an integrand.")
            number = integral(node)
            return lambda at: number
        if isinstance(node, RowProduct):
            return _over_rows(build(node.args[0]), node)
        if isinstance(node, Inverse):
            return _inverse(node, *map(build, node.args[:2]))
        if isinstance(node, sp.Piecewise):
            branches = [(build(value), build(condition)) for value, condition in node.args]
            return lambda at: next((value(at) for value, holds in branches if holds(at)), mp.nan)
        if isinstance(node, sp.ITE | sp.Not | sp.Xor) and node.to_nnf() != node:
            return build(node.to_nnf())
        args = [build(arg) for arg in node.args]
        if node.is_Mul:
            return lambda at: mp.fprod(arg(at) for arg in args)
        if node.is_Add:
            return lambda at: mp.fsum(arg(at) for arg in args)
        if isinstance(node, sp.And | sp.Or):
            return lambda at: (all if isinstance(node, sp.And) else any)(arg(at) for arg in args)
        direct = {Positive: operator.pos, sp.Pow: mp.power, sp.Abs: abs, sp.Max: max, sp.Min: min}.get(
            node.func
        )
        if node.is_Relational or node.func in _DIRECT:
            direct = COMPARISONS[node.rel_op] if node.is_Relational else getattr(mp, node.func.__name__)
        if node.is_Pow or node.func in (sp.exp, sp.cosh, sp.erfc, sp.gamma, sp.factorial):
            args[-1] = _bounded(args[-1])
        if direct is not None:
            return lambda at: direct(*(arg(at) for arg in args))
        return lambda at: _centre(
            ball(node, {a: Ball(arg(at), 0) for a, arg in zip(node.args, args, strict=True)})
        )

    return build(expr)


def _centre(value: Ball) -> Any:
    """The centre of a ball, or NaN if the ball is the whole line."""
    return context().nan if context().isinf(value.radius) else value.centre


def _bounded(exponent: Formula) -> Formula:
    """An exponent, unless it is so vast that the power would not fit in memory."""

    def checked(at: dict[sp.Basic, Any]) -> Any:
        if context().mag(value := exponent(at)) > 10**5:
            raise UndecidedError("A power in this formula is too large to compute with more digits.")
        return value

    return checked


def _over_rows(factor: Formula, node: RowProduct) -> Formula:
    mp, (columns, counts) = context(), node.args[1].value
    size = OPERATION * sp.count_ops(node.args[0])

    @cache
    def rows(_bits: int) -> list[dict[sp.Basic, Any]]:
        """The numbers that the floats stand for, at the working precision: 0.1 is 1/10."""
        exact = zip(*(map(meant, data.tolist()) for data in columns), strict=True)
        return [{column(j): mp.mpf(x.numerator) / x.denominator for j, x in enumerate(row)} for row in exact]

    def product(at: dict[sp.Basic, Any]) -> Any:
        result = mp.one
        for i, entries in enumerate(rows(mp.prec)):
            spend(size)
            result *= factor(at | entries) ** (1 if counts is None else int(counts[i]))
        return result

    return product


def _inverse(node: Inverse, g: Formula, y: Formula) -> Formula:
    mp, symbols = context(), sorted(node.free_symbols, key=str)

    def root(at: dict[sp.Basic, Any]) -> Any:
        """The secant method, from the root in floats."""
        target, s = y(at), mp.mpf(float(function(node, symbols)(*(float(at[v]) for v in symbols))))
        previous = s * (1 + mp.ldexp(1, -45))
        gap = g(at | {ARGUMENT: previous}) - target
        for _ in range(40):
            if (new := g(at | {ARGUMENT: s}) - target) == gap or not new:
                break
            s, previous, gap = s - new * (s - previous) / (new - gap), s, new
        return s

    return root
