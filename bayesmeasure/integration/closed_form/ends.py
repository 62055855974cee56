"""What a function does at an end of an interval, read from its leading term there.

That term gives the limit of f, and tells whether ∫ f converges and else with which sign, even where f
is a sum whose terms diverge separately.
"""

import sympy as sp

from bayesmeasure.analysis import LOG, UNIT, Expander, Monomial, Series, Unknown, X, monomial_times
from bayesmeasure.integration.closed_form.cases import Declined, holds, sign, total
from bayesmeasure.integration.closed_form.integral import Integral, completed_square
from bayesmeasure.regions import Facts, nonzero
from bayesmeasure.symbolic import substitute

_CONTINUOUS = (sp.exp, sp.erf, sp.erfc, sp.sin, sp.cos, sp.atan, sp.asin, sp.acos, sp.asinh)
_INCOMPLETE = (sp.lowergamma, sp.uppergamma)
_SMALL = monomial_times(UNIT, X, -1)


class _ByCases(Expander):
    """Expansions that ask for signs as the rules do."""

    def sign(self, expr: sp.Expr, only_zero: bool = False) -> int:
        if expr.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise Declined
        return int(holds(nonzero(expr), self.facts)) if only_zero else sign(expr, self.facts)

    def dominant(self, f: sp.Expr, scale: Monomial) -> tuple[sp.Expr, int]:
        """The leading coefficient of f, and the growth of f · scale; (0, −1) if that tends to 0."""
        terms, remainder = self.expand(f)
        for coefficient, monomial in terms:
            if (growth := self.growth(monomial_times(monomial, scale))) < 0:
                return sp.S.Zero, -1
            if (growth == 0 and scale == UNIT) or self.sign(coefficient, only_zero=True):
                return coefficient, growth
        if remainder is not None and self.growth(monomial_times(remainder, scale)) >= 0:
            raise Declined
        return sp.S.Zero, -1


def _near(f: sp.Expr, integral: Integral, side: int, scale: Monomial) -> tuple[sp.Expr, int]:
    """`dominant` at the upper (side 1) or lower (side −1) end, where x is ±X or end ∓ 1/X."""
    end = integral.high if side > 0 else integral.low
    terms = [(sp.S(side), X)] if end.is_infinite else [(end, UNIT)] * (end != 0) + [(sp.S(-side), _SMALL)]
    try:
        return _ByCases(integral.facts, integral.x, Series(tuple(terms))).dominant(f, scale)
    except Unknown:
        raise Declined from None


def _is_continuous_at(f: sp.Expr, integral: Integral, end: sp.Expr) -> bool:
    return not end.is_infinite and is_continuous(f, integral.x, integral.outer, {integral.x: end})


def limit(f: sp.Expr, integral: Integral, side: int) -> sp.Expr:
    """The limit of f at the upper (side 1) or lower (side −1) end of the interval."""
    end = integral.high if side > 0 else integral.low
    if _is_continuous_at(f, integral, end):
        return substitute(f, {integral.x: end})
    coefficient, growth = _near(f, integral, side, UNIT)
    return integral.times(coefficient, sp.oo) if growth > 0 else coefficient


def is_continuous(f: sp.Expr, x: sp.Symbol, facts: Facts, at: dict[sp.Expr, sp.Expr]) -> bool:
    """Whether f is shown continuous in x, at a point or (with `at` empty) wherever the facts hold."""
    if x not in f.free_symbols or f == x:
        return True
    if not all(is_continuous(arg, x, facts, at) for arg in f.args):
        return False
    if f.is_Add or f.is_Mul or isinstance(f, _CONTINUOUS) or (f.is_Pow and facts.is_positive(f.exp)):
        return True
    if isinstance(f, sp.lowergamma | sp.uppergamma) and facts.is_positive(f.args[0]):
        return True
    if f.is_Pow or f.func in (sp.log, *_INCOMPLETE):
        inner = f.base if f.is_Pow else f.args[-1]
        if 0 not in facts.signs(substitute(inner, at)):
            return True
        square = completed_square(inner, x)
        return square is not None and facts.is_positive(square[0]) and facts.is_positive(square[2])
    return False


def divergence(integral: Integral) -> sp.Expr:
    """0 if the integral converges absolutely, and otherwise its value: ∞, −∞ or ∞ − ∞."""
    f, values = integral.integrand, [sp.S.Zero]
    if not is_continuous(f, integral.x, integral.facts, {}):
        raise Declined
    for side, end in ((-1, integral.low), (1, integral.high)):
        if not _is_continuous_at(f, integral, end):
            # ∫ dX/(X log X) is the smallest of these integrals that diverges.
            coefficient, _ = _near(f, integral, side, monomial_times(X if end.is_infinite else _SMALL, LOG))
            values.append(integral.times(coefficient, sp.oo))
    return total(values)
