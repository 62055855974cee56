"""A closed form must be right at every allowed value of its symbols, also where it reads log 0 or 1/0."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.measures.densities import in_front, with_ends_apart
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import Facts, Unsolved, defined, facts_of, linear, narrowed, zero
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import Numerical, fold

Values = dict[sp.Symbol, sp.Expr]


def zeros(gaps: Iterable[sp.Expr], facts: Facts) -> Iterator[tuple[Values, Facts]]:
    """Values of one symbol at which one of some formulas vanishes, with the facts there."""
    for gap in (gap for gap in gaps if gap.free_symbols and 0 in facts.signs(gap)):
        x, *_ = sp.ordered(gap.free_symbols)
        with suppress(Unsolved):
            for c in (c for where in solve([zero(gap)], x, facts) for c in where if c.relation == "=="):
                lines = ((y, linear(c.expr, y)) for y in sp.ordered(c.expr.free_symbols) if y.is_Symbol)
                for y, (slope, intercept) in [pair for pair in lines if pair[1]][:1]:
                    values = {y: fold(-intercept / slope)}
                    there = narrowed(defined(facts.constraints, values), facts_of())
                    if there is not None and sp.Eq(y, values[y]) is not sp.false:
                        yield values, facts_of(there)


def _singular(formula: sp.Basic) -> Iterator[sp.Expr]:
    """The factors whose logarithm or reciprocal is taken."""
    if isinstance(formula, sp.log) or (formula.is_Pow and formula.exp.is_negative):
        bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(formula.args[0]))
        yield from (base.args[0] if isinstance(base, sp.Abs) else base for base in bases)
    for part in () if isinstance(formula, Numerical | sp.Piecewise) else formula.args:
        yield from _singular(part)


def _with_singular_values(quantity: Callable[..., sp.Expr], *arguments: Any) -> sp.Expr:
    *forms, facts = arguments
    general = quantity(*forms, facts)
    for values, there in zeros(dict.fromkeys(_singular(general)), facts):
        ((x, value),) = values.items()
        special = at_every_value(quantity, [form.at(values) for form in forms], there)
        general = in_front(special, sp.Eq(x, value), general)
    return general


def at_every_value(quantity: Callable[..., sp.Expr], forms: Sequence[Form], facts: Facts) -> sp.Expr:
    """quantity(*forms, facts). Ends of a range, and values where the formula fails, are problems apart."""
    symbols = set().union(*(form.parameters for form in forms))  # another factor's ends are no concern here
    facts = facts_of(c for c in facts.constraints if c.relation != ">=" or c.involves(*symbols))
    found = with_ends_apart(partial(_with_singular_values, quantity), forms, facts)
    if isinstance(found, sp.Piecewise) and len(found.args) == 2:
        (special, condition), (general, _) = found.args
        if (
            isinstance(condition, sp.Eq)
            and not general.has(Numerical)
            and general.subs(*condition.args) == special
        ):
            return general
    return found
