"""The limit of a formula as x approaches a point from one side, case by case in the other symbols.

It is read off the leading term of the expansion in a large X, where x is a ± 1/X or ±X.
"""

import sympy as sp

from bayesmeasure.analysis.expansions import UNIT, Expander, Series, Split, Unknown, X, monomial_times
from bayesmeasure.core import UndecidedError
from bayesmeasure.regions import Case, Facts, endpoints, positive, zero

_MOST_SPLITS = 5


def limit_cases(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int, facts: Facts) -> list[Case]:
    """The limit at `end`, from above if `side` is 1 and from below if it is −1, or `UndecidedError`."""
    try:
        return _by_cases(expr, x, approaching(end, side), facts, _MOST_SPLITS)
    except Unknown:
        value = endpoints.limit(expr, x, end, side)
    if value is sp.nan:
        raise UndecidedError(f"The limit of {expr} as {x.name} → {end} could not be found.")
    return [Case(value)]


def approaching(end: sp.Expr, side: int) -> Series:
    """The series of a variable that tends to `end` from this side."""
    if end.is_infinite:
        return Series(((sp.sign(end), X),))
    step = (sp.S(side), monomial_times(UNIT, X, -1))
    return Series((step,) if end == 0 else ((end, UNIT), step))


def _by_cases(expr: sp.Expr, x: sp.Symbol, variable: Series, facts: Facts, splits: int) -> list[Case]:
    try:
        return [Case(_limit(expr, Expander(facts, x, variable)))]
    except Split as split:
        if not splits:
            raise Unknown from None
        pivot = split.expr
    sides = (positive(side * pivot) if side else zero(pivot) for side in sorted(facts.signs(pivot)))
    return [
        Case(value, (c, *where))
        for c in sides
        for value, where in _by_cases(expr, x, variable, facts.given(c), splits - 1)
    ]


def _limit(expr: sp.Expr, expander: Expander) -> sp.Expr:
    terms, remainder = expander.expand(expr)
    for coefficient, monomial in terms:
        if (growth := expander.growth(monomial)) <= 0:
            return coefficient if growth == 0 else sp.S.Zero
        if side := expander.sign(coefficient):
            return side * sp.oo
    if remainder is not None and expander.growth(remainder) >= 0:
        raise Unknown
    return sp.S.Zero
