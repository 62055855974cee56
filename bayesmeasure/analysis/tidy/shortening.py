"""The last step before an answer is shown: the shortest form that a few identities lead to.

Cases that mirror each other become one formula, in |a − b| or in the larger and smaller of a and b.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from bayesmeasure.analysis.tidy.identities import as_constraint, is_zero, solved
from bayesmeasure.analysis.tidy.rewritings import REWRITINGS
from bayesmeasure.analysis.tidy.writing import SEALED, size, tidy
from bayesmeasure.core.budget import FOR_CLOSED_FORM, Exhausted, allowance, remembered
from bayesmeasure.regions.constraints import positive, zero
from bayesmeasure.regions.facts import NEGATIVE, POSITIVE, Facts
from bayesmeasure.symbolic.algebra import substitute
from bayesmeasure.symbolic.ratios import factors_of, has_infinity

_LARGEST = 400  # nodes; no book prints a longer formula
_MOST_STEPS = 6
_KEPT = 2  # forms carried from one step to the next, since the way to the shortest may begin uphill


def shortest(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """An expression that equals `expr` wherever the facts hold and `expr` is real, and is no longer."""
    if (
        isinstance(expr, sp.Expr)
        and expr.args
        and size(expr) <= _LARGEST
        and not expr.has(sp.I, sp.MatrixExpr)
    ):
        with suppress(Exhausted), allowance(FOR_CLOSED_FORM / 4):  # what is left long is still right
            return _shortest(expr, facts)
    return expr


def _length(expr: sp.Expr) -> int:
    """The number of operations, with one more for a function, and two for acos, which books avoid."""
    return int(sp.count_ops(expr)) + len(expr.atoms(sp.Function)) + len(expr.atoms(sp.acos))


@remembered(1024)
def _shortest(expr: sp.Expr, facts: Facts) -> sp.Expr:
    if isinstance(expr, sp.Piecewise):
        tests = {test: _plain_test(test, facts) for test in expr.atoms(sp.Rel)}
        expr = sp.Piecewise(*((_shortest(value, facts), where.xreplace(tests)) for value, where in expr.args))
        forms = list(_without_cases(expr, facts)) if isinstance(expr, sp.Piecewise) else []
        return min(forms, key=_length, default=expr)
    if expr.has(sp.Piecewise, *SEALED[:-1]) or has_infinity(expr):
        return expr
    lengths, latest = dict[sp.Expr, int](), [expr]
    for step in range(_MOST_STEPS):
        found = (
            form
            for start in latest
            for functions, rewriting in REWRITINGS
            if start.has(*functions)
            for form in rewriting(start, facts)
        )
        new = {
            form: _length(form)
            for form in found
            if form != expr and form not in lengths and not has_infinity(form)
        }
        if not new:
            break
        lengths = lengths or {expr: _length(expr)}
        record = min(lengths.values())
        lengths |= new
        if step and min(new.values()) >= record:
            break
        latest = sorted(new, key=new.__getitem__)[:_KEPT]
    return min(lengths, key=lengths.__getitem__, default=expr)


def _plain_test(test: sp.Rel, facts: Facts) -> sp.Basic:
    """A comparison without the factors of known sign that its sides share: m > y, not ms > ys."""
    if not all(side.is_Mul for side in test.args) or has_infinity(test) or test.has(*SEALED):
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


def _branch(cases: sp.Piecewise, facts: Facts) -> sp.Expr | None:
    """The value of the case that applies wherever the facts hold, if there is one."""
    for value, condition in cases.args:
        truths = {test: facts.holds(as_constraint(test)) for test in condition.atoms(sp.Rel)}
        condition = condition.xreplace({test: sp.S(t) for test, t in truths.items() if t is not None})
        if condition is not sp.false:
            return value if condition is sp.true else None
    return None


def _without_cases(cases: sp.Piecewise, facts: Facts) -> Iterator[sp.Expr]:
    """Single formulas for cases that depend on the sign of one difference."""
    tests = sorted(cases.atoms(sp.Rel), key=sp.default_sort_key)
    if (
        not tests
        or has_infinity(cases)
        or cases.has(*SEALED)
        or any(v.has(sp.Piecewise) for v, _ in cases.args)
    ):
        return
    gap = tests[0].lhs - tests[0].rhs
    if not isinstance(gap, sp.Expr) or len(facts.signs(gap)) < 2:
        return
    gap = -gap if gap.could_extract_minus_sign() else gap
    sides = [facts.given(c) for c in (positive(gap), positive(-gap), zero(gap))]
    above, below, between = (_branch(cases, side) for side in sides)
    if above is None or below is None or between is None or 0 in (above, below) or not (root := solved(gap)):
        return
    there = [substitute(value, root) for value in (above, between)]
    if any(map(has_infinity, there)) or not is_zero(there[0] - there[1], facts):
        return
    ((symbol, centre),) = root.items()
    slope, distance = gap.diff(symbol), sp.Dummy(positive=True)
    right, left = (
        substitute(f, {symbol: centre + side * distance / slope}) for f, side in ((above, 1), (below, -1))
    )
    if not has_infinity(left) and not has_infinity(right) and is_zero(right - left, facts):
        formula = _shortest(tidy(right, facts), facts)
        if not has_infinity(substitute(formula, {distance: sp.S.Zero})):
            yield formula.xreplace({distance: sp.Abs(gap)})
    elif centre.is_Symbol and is_zero(above.xreplace({symbol: centre, centre: symbol}) - below, facts):
        high, low = (symbol, centre) if slope > 0 else (centre, symbol)
        yield above.xreplace({high: sp.Max(high, low), low: sp.Min(high, low)})
