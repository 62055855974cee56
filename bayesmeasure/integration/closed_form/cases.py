"""Reasoning by cases, so that a rule can be written as plain mathematics.

A rule asks ``if holds(positive(a), facts)`` and goes on. Where the facts do not tell, the question
raises `Split`, and `by_cases` does the work again for each possible answer, with that among the facts.
"""

import math
from collections.abc import Callable
from itertools import permutations

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, solved
from bayesmeasure.regions import (
    ALLOWED,
    ANY,
    INFINITE,
    NEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Case,
    Conjunction,
    Constraint,
    Facts,
    Signs,
    integer,
    is_constant,
    narrowed,
    zero,
)
from bayesmeasure.symbolic import algebra, factored, substitute

_MOST_SPLITS = 10
_MOST_ATTEMPTS = 60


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
    signs = (POSITIVE if expr is sp.oo else NEGATIVE) if expr in (sp.oo, -sp.oo) else facts.signs(expr)
    if not any(signs <= part for part in parts):
        signs = _signs_from_factors(expr, signs, parts, facts)
    return next(part for part in parts if signs <= part)


def _signs_from_factors(expr: sp.Expr, signs: Signs, parts: list[Signs], facts: Facts) -> Signs:
    """Put the question about the factors whose sign is open, as a reader would: m > 0, not 2m³/s > 0."""
    odd: list[sp.Expr] = []
    even: list[sp.Expr] = []
    side, others = 1, []
    for factor in sp.Mul.make_args(factored(expr)):
        base, n = factor.as_base_exp()
        if (known := facts.signs(factor)) in (POSITIVE, NEGATIVE):
            side *= min(known)
        elif n.is_Rational and (n > 0 or 0 not in facts.signs(base)):
            (odd if n.p % 2 else even).extend(
                [base.args[0] - 1] if isinstance(base, sp.log) else sp.Mul.make_args(base)
            )
        else:
            others.append(factor)
    if not others and (even or len(odd) > 1):
        if any(holds(zero(base), facts) for base in even + odd * (ZERO in parts)):
            return ZERO
        if NONZERO in parts:
            return NONZERO
        return frozenset({side * math.prod([sign(base, facts) for base in odd])})
    core = side * sp.Mul(*odd, *others, *(base**2 for base in even))
    signs &= facts.signs(core)
    if any(signs <= part for part in parts):
        return signs
    if not is_constant(core):
        if (compared := _sign_with_root(core, facts)) is not None:
            raise Split(core, [frozenset({compared})])  # one case, which puts this among the facts
        raise Split(core, [part for part in parts if part & signs])
    if is_zero(core, facts):
        return ZERO
    raise Declined


def _sign_with_root(expr: sp.Expr, facts: Facts) -> int | None:
    """The sign of a + b, where b has a square root: if their signs differ, a² − b² tells which is larger."""

    def has_root(term: sp.Expr) -> bool:
        return any(f.is_Pow and f.exp == sp.S.Half and f.free_symbols for f in sp.Mul.make_args(term))

    roots, others = sp.sift(sp.Add.make_args(expr), has_root, binary=True)
    if len(roots) != 1 or not others:
        return None
    a, b = sp.Add(*others), roots[0]
    if len(first := facts.signs(a)) != 1 or len(second := facts.signs(b)) != 1:
        return None
    if min(first) * min(second) >= 0:
        return min(first) or min(second)
    return min(first) * sign(a**2 - b**2, facts)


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
    return value in INFINITE


def times(constant: sp.Expr, value: sp.Expr, facts: Facts) -> sp.Expr:
    """constant · value, with 0 · ∞ = 0 as in every integral."""
    if not is_infinite(value):
        return algebra.times(constant, value)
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

    attempts = iter(range(_MOST_ATTEMPTS))

    def explore(known: Facts, fixed: Values, splits: int) -> list[Case]:
        if next(attempts, None) is None:
            raise Declined  # so many cases are no better than the integral itself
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
        if len(outcomes) == 1:
            return list(*outcomes)
        return [
            Case(value, (_constraint(expr, signs), *where))
            for cases, signs in outcomes.items()
            for value, where in cases
        ]

    try:
        cases = explore(facts, {}, 0)
    except Declined:
        return [Case(None)]
    if len(cases) == 1:
        return cases
    return _merged([Case(_comparable(value), _shortened(where, facts)) for value, where in cases], facts)


def _comparable(value: sp.Expr | None) -> sp.Expr | None:
    return factored(value) if value is not None and value.is_rational_function() else value


def _is_defined(expr: sp.Expr, facts: Facts) -> bool:
    """Whether `expr` is a real number wherever the facts hold, as far as roots, fractions and logs go."""
    for node in expr.atoms(sp.Pow, sp.log):
        if node.is_Pow and node.exp.is_integer:
            if not facts.is_nonnegative(node.exp) and 0 in facts.signs(node.base):
                return False
        elif not facts.is_positive(node.args[0]):
            return False
    return True


def _shortened(where: Conjunction, facts: Facts) -> Conjunction:
    """The same conjunction, without what follows from the rest, and with e ≥ 0 and e ≤ 0 as e = 0."""
    if not all(_is_defined(constraint.expr, facts) for constraint in where):
        return where  # the earlier constraints make the later ones meaningful
    known, kept = facts.given(*where), dict[Constraint, None]()
    for constraint in where:
        signs = known.signs(constraint.expr) & ALLOWED[constraint.relation]
        kept[_constraint(constraint.expr, signs) if len(signs) == 1 else constraint] = None
    for constraint in list(kept):
        if facts.given(*(other for other in kept if other != constraint)).holds(constraint):
            del kept[constraint]
    return tuple(kept)


def _merged(cases: list[Case], facts: Facts) -> list[Case]:
    """Fewer cases: two with one value become one where what they share rules out all the others."""
    for first, second in permutations(cases if len(cases) <= 12 else [], 2):
        if first.value == second.value or _extends_to(first.value, second, facts):
            both = [facts.given(*case.where) for case in (first, second)]
            weaker = [c._replace(relation=">=") for c in first.where + second.where if c.relation == ">"]
            candidates = (c for c in (*first.where, *second.where, *weaker) if _is_defined(c.expr, facts))
            shared = tuple(c for c in candidates if all(known.holds(c) for known in both))
            others = [case for case in cases if case not in (first, second)]
            if all(narrowed(case.where, facts.given(*shared)) is None for case in others):
                return _merged([*others, Case(first.value, _shortened(shared, facts))], facts)
    return sorted(cases, key=lambda case: case.value is None or is_infinite(case.value))


def _extends_to(formula: sp.Expr | None, special: Case, facts: Facts) -> bool:
    """Whether a formula is defined, and right, in a case that is an equation."""
    if formula is None or special.value is None or is_infinite(formula) or is_infinite(special.value):
        return False
    values = next((found for e, relation in special.where if relation == "==" and (found := solved(e))), None)
    if values is None or (there := substitute(formula, values)).has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
        return False
    facts = facts.given(*special.where)
    singular = [node.base for node in formula.atoms(sp.Pow) if not facts.is_nonnegative(node.exp)]
    singular += [node.args[0] for node in formula.atoms(sp.log, sp.gamma, sp.lowergamma, sp.betainc)]
    if any(part.has(*values) and 0 in facts.signs(substitute(part, values)) for part in singular):
        return False
    return is_zero(there - special.value, facts)
