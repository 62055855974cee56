"""Fewer cases. Two that mirror each other are one formula: in |a − b|, sign(a − b), or max and min."""

from collections.abc import Callable

import sympy as sp

from bayesmeasure.analysis.tidy.identities import as_constraint, branches_of, is_zero, solved
from bayesmeasure.analysis.tidy.rewritings import under_one_root
from bayesmeasure.analysis.tidy.writing import SEALED, size, tidy
from bayesmeasure.regions import NEGATIVE, POSITIVE, Constraint, Facts, positive, split_logs, zero
from bayesmeasure.symbolic import factors_of, has_infinity, substitute

Shorten = Callable[[sp.Expr, Facts], sp.Expr]


def fewest_cases(cases: sp.Piecewise, facts: Facts, shorten: Shorten) -> sp.Expr:
    """The same function with cases merged where they can be, and each value passed through `shorten`."""
    tests = {test: _plain_test(test, facts) for test in cases.atoms(sp.Rel)}
    cases = cases.xreplace({test: plain for test, plain in tests.items() if plain != test})
    pairs = {both: _needed(both, facts) for both in cases.atoms(sp.And)}
    cases = cases.xreplace({both: one for both, one in pairs.items() if one != both})
    if isinstance(cases, sp.Piecewise) and any(value.has(sp.Piecewise) for value, _ in cases.args):
        cases = _unnested(cases, facts)
    if not isinstance(cases, sp.Piecewise):
        return shorten(cases, facts)
    branches = tuple((shorten(value, facts), condition) for value, condition in cases.args)
    short = cases if branches == cases.args else sp.Piecewise(*branches)
    merged = _merged(short, facts, shorten) if isinstance(short, sp.Piecewise) else None
    return short if merged is None else merged


def _unnested(cases: sp.Piecewise, facts: Facts) -> sp.Expr:
    """Without the cases within a case that its own condition settles."""
    branches = []
    for (value, where), (_, condition) in zip(branches_of(cases) or (), cases.args, strict=True):
        known = facts.given(*where)
        inner = {node: _branch(node, known) for node in value.atoms(sp.Piecewise)}
        settled = {node: branch for node, branch in inner.items() if branch is not None}
        branches.append((tidy(substitute(value, settled), facts) if settled else value, condition))
    return sp.Piecewise(*branches)


def _plain_test(test: sp.Rel, facts: Facts) -> sp.Basic:
    """A comparison without the factors of known sign that its sides share: m > y, not ms > ys."""
    if not all(side.is_Mul or side.is_Pow for side in test.args) or has_infinity(test) or test.has(*SEALED):
        return test
    number, factors = factors_of(test.lhs - test.rhs)
    known, unknown = sp.sift(factors, lambda pair: facts.signs(pair[0]) in (POSITIVE, NEGATIVE), binary=True)
    if not known or len(unknown) != 1 or unknown[0][1] != 1:
        return test
    side = sp.sign(number) * sp.Mul(*(sp.S(min(facts.signs(factor))) ** n for factor, n in known))
    right, left = sp.sift(
        sp.Add.make_args(side * unknown[0][0]), lambda t: t.could_extract_minus_sign(), True
    )
    return min(test, test.func(sp.Add(*left), -sp.Add(*right)), key=size)


def _needed(both: sp.And, facts: Facts) -> sp.Basic:
    """A pair of tests as one, where it implies the other: a < b gives |log a − log b| > 0."""
    if len(both.args) != 2 or not both.has(sp.log) or not all(test.is_Relational for test in both.args):
        return both
    if has_infinity(both) or both.has(*SEALED):
        return both
    plain, other = sorted(both.args, key=size)
    known, (expr, relation) = facts.given(as_constraint(plain)), as_constraint(other)
    return plain if known.holds(Constraint(tidy(expr, known), relation)) else both


def _branch(cases: sp.Piecewise, facts: Facts) -> sp.Expr | None:
    """The value of the case that applies wherever the facts hold, if there is one."""
    for value, condition in cases.args:
        truths = {test: facts.holds(as_constraint(test)) for test in condition.atoms(sp.Rel)}
        condition = condition.xreplace({test: sp.S(t) for test, t in truths.items() if t is not None})
        if condition is not sp.false:
            return value if condition is sp.true else None
    return None


def _merged(cases: sp.Piecewise, facts: Facts, shorten: Shorten) -> sp.Expr | None:
    """Fewer cases than those given, if they depend on the sign of one difference only."""
    tests = sorted(cases.atoms(sp.Rel), key=sp.default_sort_key)
    if not tests or has_infinity(cases) or cases.has(*SEALED) or len(cases.atoms(sp.Piecewise)) > 1:
        return None
    gap = tests[0].lhs - tests[0].rhs
    gap = -gap if gap.could_extract_minus_sign() else gap
    if not facts.signs(gap) >= POSITIVE | NEGATIVE or not (root := solved(gap)):
        return None
    sides = (positive(gap), positive(-gap), zero(gap))
    above, below, between = (_branch(cases, facts.given(side)) for side in sides)
    if above is None or below is None or between is None or 0 in (above, below):
        return None
    there = [substitute(value, root) for value in (above, between)]
    extends = not any(map(has_infinity, there)) and is_zero(there[0] - there[1], facts)
    if extends and (formula := _mirrored(above, below, gap, facts, shorten)) is not None:
        return formula
    if len(cases.args) == 2:
        return None
    ((symbol, centre),) = root.items()
    if extends:
        lower = symbol < centre if gap.diff(symbol) > 0 else symbol > centre
        return sp.Piecewise((below, lower), (above, True))
    if is_zero(above - below, facts):
        return sp.Piecewise((between, sp.Eq(symbol, centre)), (above, True))
    # Roots such as √(σ² − 1) are real on one side only, until they are joined.
    above, below = (under_one_root(v, facts.given(s)) for v, s in zip((above, below), sides, strict=False))
    logs = {node: split_logs(node, facts) for node in (above + below).atoms(sp.log)}
    if is_zero((above + below).xreplace(logs), facts):
        return sp.Piecewise((between, sp.Eq(symbol, centre)), (sp.sign(gap) * above, True))
    return None


def _mirrored(above: sp.Expr, below: sp.Expr, gap: sp.Expr, facts: Facts, shorten: Shorten) -> sp.Expr | None:
    """One formula that is `above` where gap ≥ 0 and `below` where gap < 0."""
    ((symbol, centre),) = solved(gap).items()
    slope, distance = gap.diff(symbol), sp.Dummy(positive=True)
    right = substitute(above, {symbol: centre + distance / slope})
    left = substitute(below, {symbol: centre - distance / slope})
    if not has_infinity(left) and not has_infinity(right) and is_zero(right - left, facts):
        formula = shorten(tidy(right, facts), facts)
        at_centre = substitute(formula, {distance: sp.S.Zero})
        if not has_infinity(at_centre) and not at_centre.has(sp.AccumBounds):  # as atan(1/0) is
            return formula.xreplace({distance: sp.Abs(gap)})
    elif centre.is_Symbol and is_zero(above.xreplace({symbol: centre, centre: symbol}) - below, facts):
        high, low = (symbol, centre) if slope > 0 else (centre, symbol)
        larger, smaller = sp.Max(high, low), sp.Min(high, low)
        return above.xreplace({high: larger, low: smaller}).xreplace({larger - smaller: sp.Abs(high - low)})
    return None
