"""lim aₙ and lim inf aₙ of a formula in n, by cases in its other symbols.

The limit is read off the leading term of an expansion as n → ∞. A periodic part such as (−1)ⁿ is
removed first, by passing to the subsequences n = m·k + r: lim inf is the least of their limits.
A wave sin(αn + β) that has no period comes back arbitrarily near each of its values (Kronecker).
"""

import math
from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import sympy as sp

from bayesmeasure.analysis import Split, Unknown, monomial_times
from bayesmeasure.analysis.large_index import Fractional, IndexExpander
from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers.probing import is_empty
from bayesmeasure.core import UndecidedError
from bayesmeasure.regions import Conjunction, Facts, Piece, facts_of, linear, positive, zero
from bayesmeasure.symbolic import Continuous, power, substitute

_MOST_SPLITS = 8
_LONGEST_PERIOD = 24
#: The degrees of the Taylor polynomials that are tried in turn.
_DEGREES = (2, 3, 4)

T = TypeVar("T")


class Oscillates(Exception):
    """The sequence has several limit points."""

    def __init__(self, values: tuple[sp.Expr, ...]) -> None:
        self.values = values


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


def limits(term: sp.Expr, n: sp.Symbol, facts: Facts) -> list[Limits]:
    """The limit points as the integer n → ∞, in disjoint cases up to null sets, or `UndecidedError`."""
    try:
        # For a positive integer, SymPy sees by itself that ⌊2ⁿ⌋ is 2ⁿ.
        whole = sp.Dummy(integer=True, positive=True)
        plain = substitute(substitute(term, {n: whole}), {whole: n})
        return [Limits(*case) for case in by_signs(lambda known: limit_points(plain, n, known), facts)]
    except Unknown:
        raise UndecidedError(f"The limit of {term} as {n.name} → ∞ could not be found.") from None


def by_signs(
    find: Callable[[Facts], T], facts: Facts, symbols: Set[sp.Basic] | None = None, splits: int = _MOST_SPLITS
) -> list[tuple[T, Conjunction]]:
    """What `find` gives, in a case for each sign that it asks about, as the limit of xⁿ does.

    If `symbols` are given, a question about none of them is left to the caller.
    """
    try:
        return [(find(facts), ())]
    except Split as split:
        if symbols is not None and split.expr.free_symbols.isdisjoint(symbols):
            raise
        if not splits:
            raise Unknown from None
        pivot = split.expr
    sides = {}
    for side in sorted(facts.signs(pivot)):
        c = positive(side * pivot) if side else zero(pivot)
        diffuse = tuple(s for s in pivot.free_symbols if isinstance(s, Continuous))
        known = tuple(other for other in facts.constraints if other.involves(*diffuse))
        if diffuse and is_empty(Piece(diffuse, (*known, c)), facts_of()).status == "proved":
            continue  # a null set, on which the limit does not matter
        sides[c] = by_signs(find, facts.given(c), symbols, splits - 1)
    first, *others = sides.values() or [[]]
    if all(cases == first for cases in others):
        return first
    return [(found, (c, *where)) for c, cases in sides.items() for found, where in cases]


def limit_points(term: sp.Expr, n: sp.Symbol, facts: Facts) -> tuple[sp.Expr, ...]:
    """Limit points, among them the least and the greatest. It may raise `Split` or `Unknown`."""
    values = (v for part in subsequences(term, n, facts) for v in _limit_points(part, n, facts))
    return tuple(dict.fromkeys(values))


def limit_of(term: sp.Expr, n: sp.Symbol, facts: Facts) -> sp.Expr:
    """The limit in [−∞, ∞]. It may raise `Oscillates`, `Split` or `Unknown`."""
    if n not in term.free_symbols:
        return term
    values = limit_points(term, n, facts)
    if len(values) == 1:
        return values[0]
    signs = IndexExpander.of(term, n, facts)
    if any(v.has(sp.oo, -sp.oo, sp.nan) or signs.sign(v - values[0], only_zero=True) for v in values):
        raise Oscillates(values)
    return values[0]


def expanded(read: Callable[[IndexExpander], T], term: sp.Basic, n: sp.Symbol, facts: Facts) -> T:
    """What `read` finds in an expansion of the term, which is taken further if too much of it cancels."""
    for degree in _DEGREES[:-1]:
        with suppress(Unknown):
            return read(IndexExpander.of(term, n, facts, degree))
    return read(IndexExpander.of(term, n, facts, _DEGREES[-1]))


def truths(condition: sp.Basic, n: sp.Symbol, facts: Facts) -> set[bool]:
    """The truth values that a condition has for infinitely many n."""
    if n not in condition.free_symbols:
        return {IndexExpander.of(condition, n, facts).holds(condition)}
    found = set()
    for part in subsequences(condition, n, facts):
        try:
            found.add(expanded(lambda expander, part=part: expander.holds(part), part, n, facts))  # type: ignore[misc]
        except Unknown:
            if not isinstance(part, sp.Rel) or isinstance(part, sp.Eq | sp.Ne):
                raise
            # The gap between the sides may swing, or be known only by its limit.
            gaps = _limit_points(part.gts - part.lts, n, facts)
            signs = IndexExpander.of(part, n, facts)
            sides = {sp.sign(gap) if gap.is_infinite else signs.sign(gap) for gap in gaps}
            if 0 in sides and not {1, -1} <= sides:
                raise
            found |= {side > 0 for side in sides if side}
    return set(map(bool, found))


def diverges(term: sp.Expr, n: sp.Symbol, facts: Facts) -> bool:
    """Whether Σ term = ∞ for terms ≥ 0, by comparison with Σ 1/(n · log n · log log n ⋯)."""

    def too_large(expander: IndexExpander, part: sp.Expr) -> bool:
        border = reduce(monomial_times, expander.logarithms)
        terms, remainder = expander.expand(part)
        for coefficient, monomial in terms:
            if expander.growth(monomial_times(monomial, border)) < 0:
                return False
            if expander.sign(coefficient, only_zero=True):
                return True
        if remainder is not None and expander.growth(monomial_times(remainder, border)) >= 0:
            raise Unknown
        return False

    return any(
        expanded(partial(too_large, part=part), part, n, facts) for part in subsequences(term, n, facts)
    )


def period_of(term: sp.Basic, n: sp.Symbol, facts: Facts) -> int:
    """A period of all that is periodic: waves, remainders, roundings and the powers of negative numbers."""
    periods, roundings, signs = [1], [1], IndexExpander.of(term, n, facts)
    for node in term.atoms(sp.Pow, sp.Mod, sp.sin, sp.cos, sp.floor, sp.ceiling):
        if node.is_Pow:
            periods.append(2 if _is_geometric(node, n) and signs.sign(node.base) < 0 else 1)
        elif line := linear(node.args[0], n):
            is_rounding = isinstance(node, sp.floor | sp.ceiling)
            turn = line[0] / (1 if is_rounding else node.args[1] if isinstance(node, sp.Mod) else 2 * sp.pi)
            if turn.is_Rational:
                (roundings if is_rounding else periods).append(turn.q)
    if (period := math.lcm(*periods)) > _LONGEST_PERIOD:
        raise Unknown
    # An expansion can also do with a rounding as it stands.
    return whole if (whole := math.lcm(period, *roundings)) <= _LONGEST_PERIOD / 2 else period


def _is_geometric(node: sp.Pow, n: sp.Symbol) -> bool:
    return n in node.exp.free_symbols and n not in node.base.free_symbols


def subsequences(term: Any, n: sp.Symbol, facts: Facts) -> list[Any]:
    """The terms at m·n + r for r < m, where m is the period, without their periodic parts."""
    period, signs, powers = period_of(term, n, facts), IndexExpander.of(term, n, facts), {}
    for node in (node for node in term.atoms(sp.Pow) if _is_geometric(node, n)):
        # A power of a negative base alternates, and one of 0 is 0 from some n on.
        if (side := signs.sign(node.base)) < 0:
            powers[node] = sp.S.NegativeOne**node.exp * power(-node.base, node.exp)
        elif side == 0 and _limit(node.exp, n, facts) is sp.oo:
            powers[node] = sp.S.Zero
    term = term.xreplace(powers)
    parts = [term] if period == 1 else [substitute(term, {n: period * n + r}) for r in range(period)]
    return [_without_periods(part, n) for part in parts]


def _without_periods(term: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """The term with n = 0 in each part that a step of n leaves unchanged."""
    steady = {}
    for node in term.atoms(sp.Pow, sp.Mod, sp.sin, sp.cos):
        if node.is_Pow:
            argument, period = node.exp, 2 if node.base == -1 else sp.oo
        else:
            argument, period = node.args[0], node.args[1] if isinstance(node, sp.Mod) else 2 * sp.pi
        if (
            n in argument.free_symbols
            and period is not sp.oo
            and (line := linear(argument, n))
            and (line[0] / period).is_Integer
        ):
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
    return expanded(partial(_read_off, term), term, n, facts)


def _read_off(term: sp.Expr, expander: IndexExpander) -> sp.Expr:
    while term.is_Piecewise:  # from some n on, one branch applies
        term = next((value for value, condition in term.args if expander.holds(condition)), sp.nan)
    if expander.x not in term.free_symbols:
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
    if (level := tidy(level, expander.facts)).has(Fractional):
        raise Unknown
    return level
