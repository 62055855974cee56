"""lim aₙ and lim inf aₙ of a formula in n, by cases in its other symbols.

The limit is read off the leading term of an expansion as n → ∞. A periodic part such as (−1)ⁿ is
removed first, by passing to the subsequences n = m·k + r: lim inf is the least of their limits.
A wave sin(αn + β) that has no period comes back arbitrarily near each of its values (Kronecker).
"""

import math
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.expansions import Expander, Series, Split, Unknown, X
from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers.probing import is_empty
from bayesmeasure.core.errors import UndecidedError
from bayesmeasure.regions.constraints import Conjunction, positive, zero
from bayesmeasure.regions.facts import Facts, facts_of
from bayesmeasure.regions.pieces import Piece
from bayesmeasure.regions.shape import linear
from bayesmeasure.symbolic.algebra import power, substitute
from bayesmeasure.symbolic.nodes import Continuous, Numerical

_MOST_SPLITS = 8
_LONGEST_PERIOD = 24


class Limits(NamedTuple):
    """Where `where` holds, the sequence has these limit points, among them the least and the greatest."""

    values: tuple[sp.Expr, ...]
    where: Conjunction

    @property
    def lowest(self) -> sp.Expr:
        if sp.nan in self.values:
            raise UndecidedError("The terms are undefined from some n on.")
        return sp.Min(*self.values)

    def converges(self, facts: Facts) -> bool:
        """Whether the limit points are shown to be one."""
        first, *others = self.values
        return all(v == first or is_zero(v - first, facts.given(*self.where)) for v in others)


class _Expander(Expander):
    """Expansions that also know the partial sums and tails of Σ k⁻ˢ, by comparison with ∫ t⁻ˢ dt."""

    def _function(self, expr: sp.Expr) -> Series:
        if not isinstance(expr, sp.zeta):
            return super()._function(expr)
        s, z = (*expr.args, sp.S.One)[:2]
        if self.x in s.free_symbols or self.sign(s) <= 0 or not self.sign(s - 1) or not self._is_large(z):
            raise Unknown
        return self.plus(self.expand(z ** (1 - s) / (s - 1)), Series((), self.leading(self.expand(z**-s))[1]))

    def _expand(self, expr: sp.Expr) -> Series:
        if not isinstance(expr, sp.harmonic) or self.x not in expr.free_symbols:
            return super()._expand(expr)
        z, s = (*expr.args, sp.S.One)[:2]
        if s != 1:
            return self.expand(sp.zeta(s) - sp.zeta(s, z + 1))
        if not self._is_large(z):
            raise Unknown
        return self.plus(
            self.expand(sp.log(z) + sp.EulerGamma), Series((), self.leading(self.expand(1 / z))[1])
        )

    def _is_large(self, z: sp.Expr) -> bool:
        coefficient, monomial, _ = self.leading(self.expand(z))
        return self.growth(monomial) > 0 and self.sign(coefficient) > 0


def limits(term: sp.Expr, n: sp.Symbol, facts: Facts) -> list[Limits]:
    """The limit points as the integer n → ∞, in disjoint cases up to null sets, or `UndecidedError`."""
    try:
        if any(n in node.free_symbols for node in term.atoms(Numerical)):
            raise Unknown
        # For a positive integer, SymPy sees by itself that ⌊2ⁿ⌋ is 2ⁿ.
        whole = sp.Dummy(integer=True, positive=True)
        return _by_cases(substitute(substitute(term, {n: whole}), {whole: n}), n, facts, _MOST_SPLITS)
    except Unknown:
        raise UndecidedError(f"The limit of {term} as {n.name} → ∞ could not be found.") from None


def _by_cases(term: sp.Expr, n: sp.Symbol, facts: Facts, splits: int) -> list[Limits]:
    """Where the limit turns on the sign of some formula, as that of xⁿ does, each sign is a case."""
    try:
        values = (v for part in _subsequences(term, n, facts) for v in _limit_points(part, n, facts))
        return [Limits(tuple(dict.fromkeys(values)), ())]
    except Split as split:
        if not splits:
            raise Unknown from None
        pivot = split.expr
    cases = []
    for side in sorted(facts.signs(pivot)):
        c = positive(side * pivot) if side else zero(pivot)
        diffuse = tuple(s for s in pivot.free_symbols if isinstance(s, Continuous))
        known = tuple(other for other in facts.constraints if other.involves(*diffuse))
        if diffuse and is_empty(Piece(diffuse, (*known, c)), facts_of()).status == "proved":
            continue  # a null set, on which the limit does not matter
        found = _by_cases(term, n, facts.given(c), splits - 1)
        cases += [Limits(values, (c, *where)) for values, where in found]
    return cases


def _subsequences(term: sp.Expr, n: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    """The terms at m·n + r for r < m, where m is a period of all that is periodic."""
    periods, signs, powers = [1], Expander(facts, n), {}
    for node in term.atoms(sp.Pow, sp.Mod, sp.sin, sp.cos):
        if node.is_Pow and n in node.exp.free_symbols and n not in node.base.free_symbols:
            # A power of a negative base alternates, and one of 0 is 0 from some n on.
            side = signs.sign(node.base)
            if side < 0:
                powers[node] = sp.S.NegativeOne**node.exp * power(-node.base, node.exp)
                periods.append(2)
            elif side == 0 and _limit(node.exp, n, facts) is sp.oo:
                powers[node] = sp.S.Zero
        elif not node.is_Pow and (line := linear(node.args[0], n)):
            turn = line[0] / (node.args[1] if isinstance(node, sp.Mod) else 2 * sp.pi)
            if turn.is_Rational:
                periods.append(turn.q)
    term, period = term.xreplace(powers), math.lcm(*periods)
    if period > _LONGEST_PERIOD:
        raise Unknown
    if period == 1:
        return [term]
    return [_without_periods(term.xreplace({n: period * n + r}), n) for r in range(period)]


def _without_periods(term: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """The term with n = 0 in each part that a step of n leaves unchanged."""
    steady = {}
    for node in term.atoms(sp.Pow, sp.Mod, sp.sin, sp.cos):
        if node.is_Pow:
            argument, period = node.exp, 2 if node.base == -1 else sp.oo
        else:
            argument, period = node.args[0], node.args[1] if isinstance(node, sp.Mod) else 2 * sp.pi
        if period is not sp.oo and (line := linear(argument, n)) and (line[0] / period).is_Integer:
            steady[node] = node.xreplace({n: sp.S.Zero})
    return substitute(term, steady)


def _limit_points(term: sp.Expr, n: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    """The limit, or the extreme limit points of a polynomial in one wave that has no period."""
    try:
        return [_limit(term, n, facts)]
    except Unknown:
        waves = [node for node in term.atoms(sp.sin, sp.cos) if _is_aperiodic(node.args[0], n)]
        if len(waves) != 1:
            raise
    s = sp.Dummy(real=True)
    wave, least = (abs(waves[0]), 0) if term.has(abs(waves[0])) else (waves[0], -1)
    if (polynomial := term.xreplace({wave: s}).as_poly(s)) is None:
        raise Unknown
    coefficients = [_limit(c, n, facts) for c in polynomial.all_coeffs()]
    if any(c.has(sp.oo, -sp.oo, sp.nan) for c in coefficients):
        raise Unknown
    # The limit points are the values of a polynomial over those of the wave: extreme at an end or a turn.
    limit = sp.Poly(coefficients, s)
    slope = limit.diff(s).primitive()[1]
    if not all(c.is_Rational for c in slope.all_coeffs()):
        raise Unknown
    turns = [root for root in ([] if slope.is_ground else slope.real_roots()) if least < root < 1]
    return [tidy(limit.as_expr().subs(s, at), facts) for at in (least, 1, *turns)]


def _is_aperiodic(angle: sp.Expr, n: sp.Symbol) -> bool:
    """Whether the angle is αn + β with α/π irrational, at least for almost every point."""
    if not (line := linear(angle, n)):
        return False
    alpha = line[0]
    diffuse = (linear(alpha, x) for x in alpha.free_symbols if isinstance(x, Continuous))
    return (alpha / sp.pi).is_rational is False or any(rate and rate[0].is_nonzero for rate in diffuse)


def _limit(term: sp.Expr, n: sp.Symbol, facts: Facts) -> sp.Expr:
    """The limit in [−∞, ∞], from the leading terms of the expansion, or `Unknown`."""
    expander = _Expander(facts, n, Series(((sp.S.One, X),)))
    while term.is_Piecewise:  # from some n on, one branch applies
        term = next((value for value, condition in term.args if expander.holds(condition)), sp.nan)
    if n not in term.free_symbols:
        return term
    if sp.oo in sp.Mul.make_args(term):
        raise Unknown
    terms, remainder = expander.expand(term)
    level = sp.S.Zero
    for coefficient, monomial in terms:
        growth = expander.growth(monomial)
        if growth > 0 and (side := expander.sign(coefficient)):
            return side * sp.oo
        if growth == 0:
            level += coefficient
    if remainder is not None and expander.growth(remainder) >= 0:
        raise Unknown
    return tidy(level, facts)
