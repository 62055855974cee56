"""Reasoning by cases, so that a rule can be written as plain mathematics.

A rule asks ``if holds(positive(a), facts)`` and goes on. Where the facts do not tell, the question
raises `Split`, and `by_cases` does the work again for each possible answer, with that among the facts.
"""

from collections.abc import Callable
from itertools import combinations

import sympy as sp

from bayesmeasure.calculus.constraints import Case, Conjunction, Constraint, integer, zero
from bayesmeasure.calculus.facts import (
    ALLOWED,
    ANY,
    NEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Facts,
    Signs,
    is_constant,
    narrowed,
)
from bayesmeasure.calculus.numbers import substitute
from bayesmeasure.calculus.tidy import factored, is_zero
from bayesmeasure.calculus.tidy.identities import solved

_MOST_SPLITS = 10


class Declined(Exception):
    """The way that was being tried leads to no closed form."""


class Split(Exception):
    """The answer depends on which of some disjoint sets holds the sign of `expr`."""

    def __init__(self, expr: sp.Expr, parts: list[Signs]) -> None:
        self.expr, self.parts = expr, parts


def _constraint(expr: sp.Expr, signs: Signs) -> Constraint:
    for relation, allowed in ALLOWED.items():
        if signs == allowed:
            return Constraint(expr, relation)  # type: ignore[arg-type]
    return Constraint(-expr, ">" if signs == NEGATIVE else ">=")


def _part_with_sign(expr: sp.Expr, parts: list[Signs], facts: Facts) -> Signs:
    """Which of the sets `parts` holds the sign of `expr`."""
    if expr.is_infinite:
        signs = POSITIVE if expr is sp.oo else NEGATIVE
    else:
        signs = facts.signs(expr)
    if not any(signs <= part for part in parts):
        # The question is put about the factors whose sign is open, which is how a reader would put it.
        side, open_factors = 1, []
        for factor in sp.Mul.make_args(factored(expr)):
            known = facts.signs(factor)
            if known in (POSITIVE, NEGATIVE):
                side *= min(known)
            elif factor.is_Pow and factor.exp.is_Rational and factor.exp > 0 and factor.exp.p % 2:
                open_factors.append(factor.base)
            else:
                open_factors.append(factor)
        core = side * sp.Mul(*open_factors)
        if isinstance(side * core, sp.log):
            core = side * ((side * core).args[0] - 1)
        signs &= facts.signs(core)
        if not any(signs <= part for part in parts):
            if is_constant(core):
                if not is_zero(core, facts):
                    raise Declined
                signs = ZERO
            elif len(open_factors) == 1 and (square := open_factors[0]).is_Pow and square.exp.is_even:
                raise Split(square.base, [ZERO, NONZERO])
            else:
                raise Split(core, [part for part in parts if part & signs])
    return next(part for part in parts if signs <= part)


def holds(constraint: Constraint, facts: Facts) -> bool:
    """Whether an inequality or equation holds in the case at hand."""
    allowed = ALLOWED[constraint.relation]
    return _part_with_sign(constraint.expr, [allowed, ANY - allowed], facts) == allowed


def sign(expr: sp.Expr, facts: Facts) -> int:
    """The sign of `expr` in the case at hand."""
    return min(_part_with_sign(expr, [POSITIVE, NEGATIVE, ZERO], facts))


def is_whole(expr: sp.Expr, facts: Facts) -> bool:
    """Whether `expr` is known to be an integer."""
    return bool(facts.holds(integer(expr)))


def is_infinite(value: sp.Expr) -> bool:
    """Whether `value` is ∞, −∞ or ∞ − ∞."""
    return value in (sp.oo, -sp.oo, sp.nan)


def times(constant: sp.Expr, value: sp.Expr, facts: Facts) -> sp.Expr:
    """constant · value, with 0 · ∞ = 0 as in every integral."""
    if not is_infinite(value):
        return constant * value
    side = sign(constant, facts)
    return side * value if side else sp.S.Zero


def total(values: list[sp.Expr]) -> sp.Expr:
    """A sum in which finite terms vanish beside infinite ones."""
    return sp.Add(*([value for value in values if is_infinite(value)] or values))


Values = dict[sp.Expr, sp.Expr]


def by_cases(work: Callable[[Facts, Values], sp.Expr], facts: Facts) -> list[Case]:
    """The value of `work` in each case that it tells apart, or None as the value where it declines.

    `work` also receives the values of the symbols that the case at hand fixes.
    """

    def explore(known: Facts, fixed: Values, splits: int) -> list[Case]:
        try:
            return [Case(work(known, fixed))]
        except Declined:
            return [Case(None)]
        except Split as split:
            expr, parts = split.expr, split.parts
        if splits == _MOST_SPLITS:
            return [Case(None)]
        outcomes: dict[tuple[Case, ...], Signs] = {}
        for part in parts:
            given, values = known.given(_constraint(expr, part)), fixed
            if part & known.signs(expr) == ZERO and (more := solved(expr)):
                given = given.given(*(c.at(more) for c in known.constraints if c.involves(*more)))
                values = {symbol: substitute(value, more) for symbol, value in fixed.items()} | more
            elif part & known.signs(expr) == ZERO:
                given = given.given(zero(expr))
            cases = tuple(explore(given, values, splits + 1))
            outcomes[cases] = outcomes.get(cases, frozenset()) | part
        _absorb_boundary(outcomes, expr, known)
        if len(outcomes) == 1:
            return list(*outcomes)
        return [
            Case(value, (_constraint(expr, signs), *where))
            for cases, signs in outcomes.items()
            for value, where in cases
        ]

    return _merged(explore(facts, {}, 0), facts)


def _shortened(where: Conjunction, facts: Facts) -> Conjunction:
    """The same conjunction, without what follows from the rest, and with e ≥ 0 and e ≤ 0 as e = 0."""
    if len(where) == 1:
        return where
    known, kept = facts.given(*where), {}
    for constraint in where:
        signs = known.signs(constraint.expr) if constraint.relation in (">=", "!=") else ANY
        kept[_constraint(constraint.expr, signs) if len(signs) == 1 else constraint] = None
    for constraint in list(kept):
        if facts.given(*(other for other in kept if other != constraint)).holds(constraint):
            del kept[constraint]
    return tuple(kept)


def _merged(cases: list[Case], facts: Facts) -> list[Case]:
    """Fewer cases: two with one value become one where what they share rules out all the others."""
    for first, second in combinations(cases, 2):
        if first.value == second.value:
            both = [facts.given(*case.where) for case in (first, second)]
            weaker = [c._replace(relation=">=") for c in first.where + second.where if c.relation == ">"]
            shared = tuple(c for c in (*first.where, *second.where, *weaker) if all(f.holds(c) for f in both))
            others = [case for case in cases if case not in (first, second)]
            if all(narrowed(case.where, facts.given(*shared)) is None for case in others):
                return _merged([*others, Case(first.value, shared)], facts)
    cases = sorted(cases, key=lambda case: case.value is None or is_infinite(case.value))
    return [Case(value, _shortened(where, facts)) for value, where in cases]


def _absorb_boundary(outcomes: dict[tuple[Case, ...], Signs], expr: sp.Expr, facts: Facts) -> None:
    """Drop the case expr = 0 if the formula of a neighbouring case is right there too."""
    special = next((cases for cases, signs in outcomes.items() if signs == ZERO), ())
    if len(special) != 1 or special[0].value is None or is_infinite(special[0].value):
        return
    if not (values := solved(expr)):
        return
    for cases in outcomes:
        if cases is not special and len(cases) == 1 and cases[0].value is not None:
            there = substitute(cases[0].value, values)
            defined = not there.has(sp.nan, sp.zoo, sp.oo, -sp.oo) and all(
                0 not in facts.signs(substitute(node.base, values))
                for node in cases[0].value.atoms(sp.Pow)
                if node.base.has(*values) and not facts.is_nonnegative(node.exp)
            )
            if defined and is_zero(there - special[0].value, facts):
                outcomes[cases] |= outcomes.pop(special)
                return
