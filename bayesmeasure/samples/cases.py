"""Results for the two answers to a question about the user's symbols, put together.

Often one answer is an edge, such as n = 1, where the formula for the other still holds.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.core import MeasureError, NotIntegrableError, NullSetError, UndecidedError
from bayesmeasure.measures.terms import Form, by_cases
from bayesmeasure.regions import INFINITE, Facts, alternatives, at, facts_of, zero
from bayesmeasure.regions.branches import branches
from bayesmeasure.samples.design import Design, Side, in_cases, pinned
from bayesmeasure.samples.summary import implied
from bayesmeasure.symbolic import Numerical, Ranged, outermost, substitute, written_out


class Undefined(MeasureError):
    """A formula has no value in the case at hand, as a sample variance has none for n = 1."""


def _in_this_case(design: Design, expr: Any) -> Any:
    """The formula without the cases in the user's symbols that choose between statistics."""

    def holds(condition: sp.Basic) -> bool:
        return any(all(map(design.holds, where)) for where in alternatives(condition, design.facts))

    for node in outermost(expr, sp.Piecewise):
        if node.has(Ranged) and not any(case.cond.has(*design.own) for case in node.args):
            value = next((case.expr for case in node.args if holds(case.cond)), sp.nan)
            return _in_this_case(design, substitute(expr, {node: value}))
    return expr


def asked(work: Callable[..., Any], merge: Callable[..., Any], design: Design, *exprs: Any) -> Any:
    """`in_cases`, with the indices of the formulas taken to lie inside their vectors."""

    def defined(narrower: Design, *exprs: Any) -> Any:
        exprs = tuple(written_out(_in_this_case(narrower, expr), most=1) for expr in exprs)
        if any(expr.has(sp.zoo, sp.nan) and not expr.has(sp.Piecewise) for expr in exprs):
            raise Undefined("The random variable is undefined, as 1/0 is, with positive probability.")
        return work(narrower.given(*implied(narrower, *exprs)), *exprs)

    return in_cases(defined, merge, design.given(*implied(design, *exprs)), *exprs)


def at_edge(side: Side) -> Any:
    """The result on a side, or None at an edge where the question has no meaning."""
    try:
        return side.result()
    except (UndecidedError, NotIntegrableError):
        raise
    except MeasureError:
        if not side.values:
            raise
        return None


def _agree(a: sp.Expr, b: sp.Expr, facts: Facts) -> bool:
    if a == b or a.has(sp.zoo, Numerical) or b.has(Numerical):
        return bool(a == b)
    pair = sp.Tuple(a, b)
    nulls = {p: sp.Piecewise((1, sp.Eq(p.exp, 0)), (0, True)) for p in pair.atoms(sp.Pow) if p.base == 0}
    return all(
        x == y or (not sp.Tuple(x, y).has(*INFINITE, sp.zoo) and is_zero(x - y, facts.given(*where)))
        for (x, y), where in branches(substitute(pair, nulls), pair.free_symbols, facts)
    )


def as_formula(main: Side, other: Side, facts: Facts) -> sp.Expr:
    """One formula for both sides."""
    try:
        first = main.result()
    except NullSetError:  # a sum of n positive whole numbers is 1 only for n = 1
        return other.result()
    if (second := at_edge(other)) is None or first == second:
        return first
    if not other.values:
        for formula, rival, side in ((first, second, other), (second, first, main)):
            if formula.has(sp.Piecewise) and _agree(formula, rival, facts.given(side.constraint)):
                return formula
        return sp.Piecewise((first, main.constraint.condition()), (second, True))
    there = facts_of(c for c in at(facts.constraints, other.values) if c.expr.free_symbols)
    pair = sp.Tuple(substitute(first, other.values), second)
    for constraint in there.constraints:  # with n = 1, a rank k is 1 too
        pair = substitute(pair, pinned(constraint, there))
    general, at_the_edge = written_out(pair, most=2)
    if _agree(general, at_the_edge, there):
        return first
    ((symbol, value),) = other.values.items()
    return sp.Piecewise((second, zero(symbol - value).condition()), (first, True))


def is_size(side: Side) -> bool:
    """Whether the side gives one of the user's symbols its least value."""
    return any(value.is_Integer and not symbol.is_Dummy for symbol, value in side.values.items())


def as_form(main: Side, other: Side, facts: Facts) -> Form:
    """One measure for both sides. A size is taken to lie off its edge, and the conditions say so."""
    if is_size(other) or (second := at_edge(other)) is None:
        return main.result()
    forms = [form.changed(conditions=()) for form in (main.result(), second)]
    return by_cases([(main.constraint,), (other.constraint,)], forms).marked(facts.constraints)


def as_main(main: Side, other: Side, facts: Facts) -> Any:
    """The result away from an edge, for results that cannot be put together."""
    if not other.values:
        raise UndecidedError(f"This depends on whether {main.constraint.condition()}. Use numbers, or at=.")
    return main.result()
