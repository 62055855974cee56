"""The ends of a variable's range, and the one-sided limit of a formula at an end."""

import sympy as sp

from bayesmeasure.regions.facts import Facts, is_constant
from bayesmeasure.regions.shape import linear
from bayesmeasure.symbolic import Held, Numerical, fold, substitute


def known_range(x: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """The tightest constant bounds that the facts put directly on x."""
    ends = {1: -sp.oo, -1: sp.oo}
    for c in facts.constraints:
        line = linear(c.expr, x) if c.relation in (">", ">=") and c.expr.free_symbols == {x} else None
        if line and all(map(is_constant, line)) and line[0] != 0:
            side, end = 1 if facts.is_positive(line[0]) else -1, fold(-line[1] / line[0])
            if ends[side].is_infinite or facts.is_positive(side * (end - ends[side])):
                ends[side] = end
    return ends[1], ends[-1]


def limit(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int) -> sp.Expr:
    """The limit at `end`, from above if `side` is 1 and from below if it is −1, or NaN."""
    if end.is_infinite and any(node.base.has(Held) and node.exp.has(x) for node in expr.atoms(sp.Pow)):
        return sp.nan  # SymPy leaves 0.4**-∞ standing, and would take 0 times that for 0
    value = substitute(expr, {x: end})
    if not value.has(sp.nan, sp.zoo, sp.AccumBounds) and (value.is_Number or not value.has(sp.oo, -sp.oo)):
        return value
    if sp.count_ops(expr) > 60 or expr.has(Numerical):
        return sp.nan
    held = {number: sp.Dummy(positive=True) for number in expr.atoms(Held)}
    rational = expr.xreplace({number: sp.Rational(number.value) for number in held})
    try:
        value = sp.limit(rational, x, end, "+" if side > 0 else "-")
    except (NotImplementedError, ValueError, TypeError):
        return sp.nan
    unclear = value.has(sp.Limit, sp.zoo, sp.AccumBounds) or (
        value.has(sp.oo, -sp.oo) and not value.is_Number
    )
    return sp.nan if unclear else value
