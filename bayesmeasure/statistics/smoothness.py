"""Derivatives that pass under an integral sign, and the seams at which a formula's cases meet."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.regions import (
    INFINITE,
    ROUNDING,
    Case,
    Constraint,
    Facts,
    Unsolved,
    defined,
    linear,
    narrowed,
    nonnegative,
)
from bayesmeasure.symbolic import Continuous, Inverse, Pending, numerical_parts, substitute

#: The functions that may jump.
JUMPING = (sp.Piecewise, sp.sign, sp.Heaviside, *ROUNDING)


def may_diverge(expr: sp.Basic) -> bool:
    """Whether a result is ±∞ or ∞ − ∞ in some case. The range of an integral in it does not count."""
    return bool(expr.xreplace({node: sp.Dummy() for node in numerical_parts(expr)}).has(*INFINITE))


def derivative(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """d expr/dx by the chain rule, with Leibniz's rule for the integrals in it."""
    nodes = {
        node: sp.Dummy(real=True)
        for node in numerical_parts(expr)
        if x in node.free_symbols and not isinstance(node, Inverse)
    }
    plain, back = expr.xreplace(nodes), {symbol: node for node, symbol in nodes.items()}
    through = (plain.diff(symbol) * _under_the_sign(node, x) for node, symbol in nodes.items())
    if (result := sp.Add(plain.diff(x), *through).xreplace(back)).has(sp.Derivative):
        raise UndecidedError("This has no derivative that can be written down.")
    return result


def _under_the_sign(node: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if not isinstance(node, Pending):
        raise UndecidedError("An opaque function has no derivative. Write it with SymPy functions.")
    (t, low, high), *inner = node.cell
    whole = node.weight * node.factor
    moving = any(end.has(x) for axis in inner for end in axis[1:]) or (
        (low.has(x) or high.has(x)) and (inner or not isinstance(t, Continuous))
    )
    if moving or any(part.has(x) for part in whole.atoms(*JUMPING)):
        raise UndecidedError("This integral has no closed form, and its region moves.")
    score = sp.Add(*(derivative(factor, x) / factor for factor in sp.Mul.make_args(node.weight)))
    inside = Pending.of(node.weight, derivative(node.factor, x) + node.factor * score, node.cell)
    ends = (
        side * end.diff(x) * substitute(whole, {t: end}) for side, end in ((-1, low), (1, high)) if end.has(x)
    )
    return sp.Add(inside, *ends)


class Seam(NamedTuple):
    """Two cases that meet where `x` is at `place`: the formulas below and above, and what is known there."""

    x: sp.Symbol
    place: sp.Expr
    below: sp.Expr
    above: sp.Expr
    facts: Facts

    def jump(self, order: int = 0) -> sp.Expr:
        """How much the function, or a derivative of it, rises across the seam."""
        return substitute((self.above - self.below).diff(self.x, order), {self.x: self.place})


def _closed(c: Constraint) -> Constraint:
    return nonnegative(c.expr) if c.relation == ">" else c


def seams(cases: Sequence[Case], symbols: Sequence[sp.Symbol], facts: Facts) -> Iterator[Seam]:
    """The seams across any of the symbols. It raises `Unsolved` if one is not linear in any."""
    for first, second in combinations(cases, 2):
        both = tuple(_closed(c) for c in (*first.where, *second.where) if c.relation != "!=")
        for c in first.where:
            if c.relation not in (">", ">=") or not c.involves(*symbols) or c in second.where:
                continue
            lines = ((x, line) for x in symbols if (line := linear(c.expr, x)) and line[0] != 0)
            x, (slope, intercept) = next(lines, (None, (0, 0)))
            if x is None or len(signs := facts.given(*first.where).signs(slope)) != 1:
                raise Unsolved
            if (where := narrowed(defined(both, {x: -intercept / slope}), facts)) is not None:
                below, above = (second.value, first.value)[:: min(signs)]
                yield Seam(x, -intercept / slope, below, above, facts.given(*where))
