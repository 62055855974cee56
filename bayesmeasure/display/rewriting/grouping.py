"""A rational function as a book groups it: b + S/2 + κn(x̄ − m)²/(2(κ + n)), and not over one denominator."""

from collections.abc import Callable, Iterator, Sequence

import sympy as sp

from bayesmeasure.analysis.tidy import size
from bayesmeasure.core import check
from bayesmeasure.symbolic import factored

#: A definition in more symbols than this is about data, whose order does not matter.
_MOST_PIVOTS = 4
#: A sum of plain terms reads better than one fraction, even if it has this many symbols more.
SLACK = 2


def is_arithmetic(expr: sp.Basic) -> bool:
    """Whether it is a sum, a product or a whole power."""
    return bool(expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer))


def _masked(exprs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], Callable[[sp.Expr], sp.Expr]]:
    """The formulas as rational functions of symbols, and the way back."""
    masks: dict[sp.Expr, sp.Symbol] = {}

    def visit(node: sp.Expr) -> sp.Expr:
        if is_arithmetic(node):
            return node.func(*map(visit, node.args))
        is_plain = node.is_Rational or isinstance(node, sp.Symbol)
        return node if is_plain else masks.setdefault(node, sp.Dummy(real=True))

    return list(map(visit, exprs)), lambda expr: expr.xreplace({mask: node for node, mask in masks.items()})


def grouped(expr: sp.Expr) -> sp.Expr:
    """An equal formula, factored or as a sum of factored parts, whichever is shorter."""
    (rational,), restored = _masked([expr])
    return restored(_grouped(rational))


def _grouped(expr: sp.Expr) -> sp.Expr:
    """Terms are taken off one symbol at a time, the one with the plainest coefficient first."""
    check(20 * size(expr))
    whole = factored(expr)
    if not whole.has(sp.Add):
        return whole
    above, below = sp.fraction(sp.together(whole))
    lines = []
    for v in sorted(above.free_symbols - below.free_symbols, key=sp.default_sort_key):
        polynomial = sp.Poly(above, v)
        if polynomial.length() == 2 and polynomial.nth(0) != 0:
            lines.append(
                (factored(polynomial.LC() / below), v ** polynomial.degree(), polynomial.nth(0) / below)
            )
    if not lines:
        return whole
    slope, term, rest = min(lines, key=lambda line: size(line[0]))
    parts = slope * term + _grouped(rest)
    return parts if size(parts) <= size(whole) + SLACK else whole


def remainder(expr: sp.Expr, gaps: Sequence[sp.Expr], kept: set[sp.Symbol]) -> Iterator[sp.Expr]:
    """Forms of `expr` where each gap is 0, by polynomial division in symbols that are not to be `kept`."""
    (rational, *zeros), restored = _masked([expr, *gaps])
    pivots = sorted(zeros[0].free_symbols - kept, key=sp.default_sort_key)
    for first in pivots if len(pivots) <= _MOST_PIVOTS else pivots[:1]:
        parts, waiting, pivot = list(sp.fraction(sp.together(rational))), list(zeros), first
        while waiting:
            divisor = sp.numer(sp.cancel(waiting.pop(0)))
            unknowns = sorted(divisor.free_symbols - kept, key=sp.default_sort_key)
            if not unknowns:
                continue
            pivot = pivot if pivot in unknowns else unknowns[0]
            parts, waiting = ([_reduced(e, divisor, pivot) for e in some] for some in (parts, waiting))
        if parts[1] != 0:
            yield restored(_grouped(parts[0] / parts[1]))


def _reduced(expr: sp.Expr, divisor: sp.Expr, pivot: sp.Symbol) -> sp.Expr:
    check(40 * size(expr))
    above, below = (sp.rem(part, divisor, pivot) for part in sp.fraction(sp.together(expr)))
    return above / below if below != 0 else expr
