"""Convergence from local exponents: ∫^∞ Xᵖ (log X)^q dX/X < ∞ if and only if p < 0, or p = 0 and q < −1.

Near an end or a pole the variable is written with a large X, as a ± 1/X or ±X, and the
integrand is expanded in *monomials* exp(Σ cᵢ mᵢ), where each mᵢ is a simpler unbounded
monomial: X is exp(log X), and exp(−X²/2) is one too. A sign that depends on free symbols
splits the work into cases.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import sympy as sp

from bayesmeasure.analysis.expansions import LOG, Expander, Series, Split, Term, Unknown, X, monomial_times
from bayesmeasure.core import FOR_CLOSED_FORM, Exhausted, allowance
from bayesmeasure.regions import (
    Conjunction,
    Constraint,
    Facts,
    linear,
    nonnegative,
    nonzero,
    polynomial,
    positive,
    zero,
)
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Numerical, Positive, fold

_MOST_SPLITS = 7
_WITH_POLES = (
    sp.tan,
    sp.cot,
    sp.sec,
    sp.csc,
    sp.coth,
    sp.csch,
    sp.zeta,
    sp.polygamma,
    sp.besselk,
    sp.bessely,
)


def diverges(integrand: sp.Expr, axis: Axis, facts: Facts) -> list[Conjunction] | None:
    """The disjoint cases of the other symbols in which ∫|integrand| over the axis is ∞, or None.

    Examples
    --------
    >>> from bayesmeasure.regions.facts import facts_of
    >>> t, a = Continuous("t"), sp.Symbol("a", real=True)
    >>> [[where]] = diverges(t**a * sp.exp(-t) / (1 + t**3), Axis(t, sp.S(0), sp.oo), facts_of())
    >>> where.condition()
    a <= -1
    """
    if not isinstance(axis.variable, Continuous | Discrete):
        return None
    try:
        with allowance(FOR_CLOSED_FORM / 4):
            return _cases(lambda known: _diverges(integrand, axis, known), facts, _MOST_SPLITS)
    except (Unknown, Exhausted):
        return None


def _cases(decide: Callable[[Facts], bool], facts: Facts, splits: int) -> list[Conjunction]:
    """Where `decide` says yes, splitting on each sign that it asks for."""
    try:
        return [()] if decide(facts) else []
    except Split as split:
        if not splits:
            raise Unknown from None
        expr = split.expr
    sides = {1: positive(expr), 0: zero(expr), -1: positive(-expr)}
    outcomes: dict[tuple[Conjunction, ...], set[int]] = {}
    for side in sorted(facts.signs(expr)):
        outcomes.setdefault(tuple(_cases(decide, facts.given(sides[side]), splits - 1)), set()).add(side)
    if len(outcomes) == 1:
        return list(*outcomes)
    merged: dict[frozenset[int], Constraint] = {frozenset({side}): c for side, c in sides.items()} | {
        frozenset({0, 1}): nonnegative(expr),
        frozenset({0, -1}): nonnegative(-expr),
        frozenset({-1, 1}): nonzero(expr),
    }
    return [(merged[frozenset(signs)], *where) for cases, signs in outcomes.items() for where in cases]


def _diverges(integrand: sp.Expr, axis: Axis, facts: Facts) -> bool:
    x, low, high = axis
    expander, decided = Expander(facts, x), True
    places = (
        [(low, 1), (high, -1)] if isinstance(x, Continuous) else [(e, 0) for e in axis[1:] if e.is_infinite]
    )
    try:
        for pole in _poles(integrand, axis, expander):
            if isinstance(x, Discrete):
                raise Unknown
            places += [(pole, 1), (pole, -1)]
    except Unknown:
        decided = False
    for place, side in places:
        try:
            if _diverges_at(integrand, place, side, expander):
                return True
        except Unknown:
            decided = False
    if not decided:
        raise Unknown
    return False


def _diverges_at(integrand: sp.Expr, place: sp.Expr, side: int, outer: Expander) -> bool:
    small = monomial_times(frozenset(), X, -1)
    if place.is_infinite:
        variable, jacobian = Series(((sp.sign(place), X),)), X
    else:
        head: tuple[Term, ...] = () if place == 0 else ((place, frozenset()),)
        variable, jacobian = Series((*head, (sp.S(side), small))), small
    expander = Expander(outer.facts, outer.x, variable)
    parts = [expander.expand(_magnitude(factor, outer.x, place)) for factor in _factors(integrand)]
    terms, remainder = reduce(expander.times, parts)

    def too_large(monomial: frozenset) -> bool:
        # Against dX/X, the borderline is 1/log X.
        return expander.growth(monomial_times(monomial_times(monomial, jacobian), LOG)) >= 0

    for coefficient, monomial in terms:
        if not too_large(monomial):
            return False
        if expander.sign(coefficient, only_zero=True):
            return True
    if remainder is not None and too_large(remainder):
        raise Unknown
    return False


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [part for arg in expr.args for part in _factors(arg)] if expr.is_Mul else [expr]


def _magnitude(factor: sp.Expr, x: sp.Symbol, place: sp.Expr) -> sp.Expr:
    """Something of the same size as the factor on average."""
    base, p = factor.as_base_exp()
    if isinstance(base, sp.Abs):
        base = base.args[0]
    if x in p.free_symbols and base.is_negative:
        return (-base) ** p
    if (
        place.is_infinite
        and isinstance(base, sp.sin | sp.cos)
        and isinstance(x, Continuous)
        and p.is_positive
    ):
        line = linear(base.args[0], x)
        return sp.S.One if line is not None and line[0].is_nonzero else factor
    return factor


def _poles(integrand: sp.Expr, axis: Axis, expander: Expander) -> Iterator[sp.Expr]:
    """The points within the axis near which the integrand may be unbounded."""
    x, low, high = axis
    between = positive if isinstance(x, Continuous) else nonnegative
    inside = expander.facts.given(*(between(e) for e in (x - low, high - x) if not e.has(sp.oo, -sp.oo)))
    for node in sp.preorder_traversal(integrand):
        if x not in node.free_symbols or not isinstance(node, sp.Expr) or isinstance(node, Positive):
            continue
        if isinstance(node, Numerical):
            raise Unknown
        if isinstance(node, sp.gamma | sp.factorial | sp.beta | sp.loggamma):
            shift = int(isinstance(node, sp.factorial))
            if not all(inside.is_positive(arg + shift) for arg in node.args):
                raise Unknown
        elif isinstance(node, _WITH_POLES) and not (
            isinstance(node, sp.besselk) and inside.is_positive(node.args[1])
        ):
            raise Unknown
        elif isinstance(node, sp.log) or (node.is_Pow and not inside.is_nonnegative(node.exp)):
            for root in _zeros(node.args[0], inside, expander):
                gaps = [gap for gap in (root - low, high - root) if not gap.has(sp.oo, -sp.oo)]
                if all(expander.sign(gap) > -isinstance(x, Discrete) for gap in gaps):
                    yield root


def _zeros(expr: sp.Expr, inside: Facts, expander: Expander) -> list[sp.Expr]:
    x = expander.x
    if x not in expr.free_symbols or 0 not in inside.signs(expr):
        return []
    if expr.is_Mul or expr.is_Pow or isinstance(expr, sp.Abs):
        parts = expr.args if expr.is_Mul else expr.args[:1]
        return [root for part in parts for root in _zeros(part, inside, expander)]
    if isinstance(expr, sp.log):
        return _zeros(expr.args[0] - 1, inside, expander)
    if (coefficients := polynomial(expr, x)) is None or max(coefficients, default=0) > 2:
        raise Unknown
    c, b, a = (coefficients.get(k, sp.S.Zero) for k in range(3))
    if not expander.sign(a, only_zero=True):
        return [fold(-c / b)] if expander.sign(b, only_zero=True) else []
    square = sp.expand(b * b - 4 * a * c)
    side = expander.sign(square)
    return [fold((s * sp.sqrt(square) - b) / (2 * a)) for s in ([], [0], [-1, 1])[side + 1]]
