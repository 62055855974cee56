"""A closed form must be right at every allowed value of its symbols, also where it reads log 0 or 1/0."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.measures.densities import in_front, with_ends_apart
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import (
    Facts,
    Unsolved,
    defined,
    facts_of,
    linear,
    narrowed,
    zero,
)
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import Numerical, fold

Values = dict[sp.Symbol, sp.Expr]


def zeros(gaps: Iterable[sp.Expr], facts: Facts) -> Iterator[tuple[Values, Facts]]:
    """Values of one symbol at which one of some formulas vanishes, with the facts there."""
    for gap in (gap for gap in gaps if gap.free_symbols and 0 in facts.signs(gap)):
        x, *_ = sp.ordered(gap.free_symbols)
        with suppress(Unsolved):
            for c in (c for where in solve([zero(gap)], x, facts) for c in where if c.relation == "=="):
                symbols = (y for y in sp.ordered(c.expr.free_symbols) if y.is_Symbol)
                for y, (slope, intercept) in [(y, line) for y in symbols if (line := linear(c.expr, y))][:1]:
                    values = {y: fold(-intercept / slope)}
                    there = narrowed(defined(facts.constraints, values), facts_of())
                    if there is not None and sp.Eq(y, values[y]) is not sp.false:
                        yield values, facts_of(there)


def _bases(product: sp.Expr) -> Iterator[sp.Expr]:
    """The formulas whose zeros are those of a product of powers."""
    for factor in sp.Mul.make_args(product):
        base, _ = factor.as_base_exp()
        yield base.args[0] if isinstance(base, sp.Abs) else base


def _singular(formula: sp.Basic) -> Iterator[sp.Expr]:
    """The factors whose logarithm or reciprocal is taken."""
    if isinstance(formula, sp.log) or (formula.is_Pow and formula.exp.is_negative):
        yield from _bases(formula.args[0])
    for part in () if isinstance(formula, Numerical | sp.Piecewise) else formula.args:
        yield from _singular(part)


def _vanishing(form: Form) -> Iterator[sp.Expr]:
    """The factors of the weights that hold parameters only. Where one is 0, the support is smaller."""
    for piece in form.pieces if form.parameters else ():
        yield from (base for base in _bases(piece.weight) if not base.has(*piece.variables))


def _is_right_at(general: sp.Expr, values: Values, special: sp.Expr) -> bool:
    """Whether a formula needs no case for some values of its symbols."""
    try:
        there = sp.nan if general.has(Numerical) else general.subs(values)
    except ValueError:  # a maximum with log 0 in it
        return False
    is_finite = not sp.Tuple(there, special).has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Piecewise)
    return there == special or (is_finite and is_zero(there - special, facts_of()))


def with_special_value(general: sp.Expr, values: Values, special: sp.Expr) -> sp.Expr:
    """A formula with a case for the value of a symbol, unless it is right there as it stands."""
    ((symbol, value),) = values.items()
    if _is_right_at(general, values, special):
        return general
    return in_front(special, sp.Eq(symbol, value), general)


def _without_idle_cases(formula: sp.Piecewise) -> sp.Expr:
    """The formula without cases that no values meet, or in which its last one is right as well."""

    def values_in(test: sp.Basic) -> Values:
        return {e.lhs: e.rhs for e in sp.And.make_args(test) if isinstance(e, sp.Eq) and e.lhs.is_Symbol}

    *cases, last = (
        case
        for case in formula.args
        if all(case.cond.subs(x, value) is not sp.false for x, value in values_in(case.cond).items())
    )
    while (
        cases and last.cond is sp.true and _is_right_at(last.expr, values_in(cases[-1].cond), cases[-1].expr)
    ):
        cases.pop()
    return sp.Piecewise(*cases, last)


def _with_singular_values(quantity: Callable[..., sp.Expr], *arguments: Any) -> sp.Expr:
    *forms, facts = arguments
    found = quantity(*forms, facts)
    for values, there in zeros(dict.fromkeys(chain(_singular(found), *map(_vanishing, forms))), facts):
        special = at_every_value(quantity, [form.at(values) for form in forms], there)
        found = with_special_value(found, values, special)
    return found


def at_every_value(quantity: Callable[..., sp.Expr], forms: Sequence[Form], facts: Facts) -> sp.Expr:
    """quantity(*forms, facts). Ends of a range, and values where the formula fails, are problems apart."""
    symbols = set().union(*(form.parameters for form in forms))  # another factor's ends are no concern here
    facts = facts_of(c for c in facts.constraints if c.relation != ">=" or c.involves(*symbols))
    found = with_ends_apart(partial(_with_singular_values, quantity), forms, facts)
    return _without_idle_cases(found) if isinstance(found, sp.Piecewise) else found
