"""lim aₙ and lim inf aₙ of a formula in n, by cases in its other symbols.

The limit is read off the leading term of an expansion as n → ∞. A periodic part such as (−1)ⁿ is
removed first, by passing to the subsequences n = m·k + r: lim inf is the least of their limits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.calculus.constraints import Conjunction, positive, zero
from bayesmeasure.calculus.expansions import Expander, Series, Split, Unknown, X
from bayesmeasure.calculus.facts import Facts, facts_of
from bayesmeasure.calculus.nodes import Continuous, Numerical
from bayesmeasure.calculus.numbers import Estimate, power, substitute
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.probing import is_empty
from bayesmeasure.calculus.shape import linear
from bayesmeasure.calculus.tidy import is_zero, tidy
from bayesmeasure.errors import UndecidedError

_MOST_SPLITS = 8
_LONGEST_PERIOD = 24


class Limits(NamedTuple):
    """Where `where` holds, the sequence has these limit points, one for each subsequence."""

    values: tuple[sp.Expr, ...]
    where: Conjunction

    @property
    def lowest(self) -> sp.Expr:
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
    try:
        return [
            Limits(tuple(dict.fromkeys(_limit(part, n, facts) for part in _subsequences(term, n, facts))), ())
        ]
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


def _limit(term: sp.Expr, n: sp.Symbol, facts: Facts) -> sp.Expr:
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


def extrapolated(term: Callable[[int], float], neighbours: int) -> Estimate:
    """The limit of a sequence that is known by its values alone, or `UndecidedError` if it does not settle.

    Along n = 2, 4, 8, … an error like a sum of powers of n is a sum of geometric sequences, which
    repeated use of Aitken's Δ² removes. Some `neighbours` of these n guard against a period.
    """
    found = [_accelerated(np.array([term(2**k + r) for k in range(3, 14)])) for r in range(1 + neighbours)]
    values, errors = np.array(found).T
    value = float(values[0])
    size = max(abs(value), abs(term(1)), abs(term(2)))
    error = 8 * float(errors.max() + np.ptp(values)) + 1e-9 * size
    if not error <= 1e-4 * size:
        raise UndecidedError("The integrals have no closed form, and their values do not settle.")
    return Estimate(value, error)


def _accelerated(values: np.ndarray) -> tuple[float, float]:
    """The steadiest last entry among the iterated Δ² transforms, and its distance from the two before it."""
    if not np.isfinite(values).all():
        return math.nan, math.inf
    steps = np.abs(np.diff(values))
    if steps[-1] > 0.9 * steps[-2] + 1e-9 * np.abs(values).max():  # Δ² would also "sum" a divergent sequence
        return math.nan, math.inf
    best = (math.nan, math.inf)
    while len(values) >= 3:
        best = min(best, (float(values[-1]), float(np.ptp(values[-3:]))), key=lambda pair: pair[1])
        first, second = np.diff(values)[1:], np.diff(values, 2)
        values = values[2:] - np.divide(first**2, second, out=np.zeros_like(second), where=second != 0)
    return best
