"""The transforms of a measure on the line: ∫ exp(itx) dμ, ∫ exp(tx) dμ and ∫ sˣ dμ."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers.complex_numbers import present_complex
from bayesmeasure.answers.results import total
from bayesmeasure.core.errors import MeasureError, NotIntegrableError, UndecidedError
from bayesmeasure.core.rules import Rules
from bayesmeasure.domains import containers, points
from bayesmeasure.measures.operations import complex_integrals  # noqa: F401 (its rules take exp(itx))
from bayesmeasure.measures.operations.integrals import formula_cases, stand_ins
from bayesmeasure.measures.terms.forms import Form, Listed
from bayesmeasure.regions.branches import alternatives
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.symbolic.algebra import exp, power, substitute
from bayesmeasure.symbolic.nodes import Numerical
from bayesmeasure.symbolic.numbers import exact, has_float

(_X,) = stand_ins(1)
#: Up to so many entries of an array are worked out one by one, and more by one formula.
_FEW = 4

#: cf(μ, t), mgf(μ, t) and pgf(μ, s), for a measure on the line and an exact real argument.
cf, mgf, pgf = Rules[sp.Expr](), Rules[sp.Expr](), Rules[sp.Expr]()


@cf.rule(100)
def cf_by_integration(form: Form, t: sp.Expr) -> sp.Expr:
    if form.mass is sp.oo:
        raise NotIntegrableError("Only a finite measure has a characteristic function.")
    return total(formula_cases(form, [_X], sp.exp(sp.I * t * _X)), form.facts)


@mgf.rule(100)
def mgf_by_integration(form: Form, t: sp.Expr) -> sp.Expr:
    return _pruned(total(formula_cases(form, [_X], exp(t * _X)), form.facts))


def _pruned(value: sp.Expr) -> sp.Expr:
    """A result without the branches whose condition gives a parameter a value that refutes the rest of it."""

    def is_possible(condition: sp.Basic) -> bool:
        fixed = {
            c.lhs: c.rhs for c in sp.And.make_args(condition) if isinstance(c, sp.Eq) and c.lhs.is_Symbol
        }
        return not fixed or bool(alternatives(condition.xreplace(fixed), facts_of()))

    return sp.Piecewise(*(b for b in value.args if is_possible(b.cond))) if value.is_Piecewise else value


@pgf.rule(50)
def as_power_series(form: Form, s: sp.Expr) -> sp.Expr | None:
    """A series in s converges absolutely where the one in |s| is finite, and has the same formula there."""
    if form.size is not None or not s.free_symbols or form.facts.is_positive(s):
        return None
    if not all(
        p.point[0].is_integer and form.facts.given(*p.where).is_nonnegative(p.point[0]) for p in form.pieces
    ):
        return None
    r = sp.Dummy("r", positive=True)
    series = _pruned(total(formula_cases(form, [_X], power(r, _X)), form.facts))
    if not isinstance(series, sp.Piecewise) or len(series.args) != 2 or series.args[1][0] is not sp.oo:
        return None
    value, converges = series.args[0]
    at_zero = substitute(value, {r: sp.S.Zero})
    rooted = any(node.base == r and not node.exp.is_integer for node in value.atoms(sp.Pow))
    if rooted or value.has(Numerical, sp.log(r)) or at_zero.has(sp.nan, sp.zoo):
        return None
    inside = (value.xreplace({r: s}), converges.xreplace({r: sp.Abs(s)}))
    return sp.Piecewise(inside, (sp.oo, s > 0), (sp.nan, True))


@pgf.rule(100)
def pgf_by_integration(form: Form, s: sp.Expr) -> sp.Expr:
    if s == 0:  # 0⁰ is 1
        return total(
            formula_cases(form, [_X], sp.Piecewise((0, _X > 0), (1, sp.Eq(_X, 0)), (sp.oo, True))), form.facts
        )
    return total(formula_cases(form, [_X], power(s, _X)), form.facts)


def transform(kind: Rules[sp.Expr], form: Form, argument: Any) -> Any:
    """A transform as the user gets it, at a number, a symbol or an array."""
    if form.dimension != 1:
        raise MeasureError(
            f"A transform is for measures on the line, and this one has {form.dimension} coordinates. "
            "Take a marginal first."
        )
    if not points.is_sequence(argument):
        return present_complex(kind(form, _finite(argument)), form.inexact or has_float(argument))
    if form.parameters:
        raise MeasureError(f"An array of points needs numbers for {form.parameters}; use subs.")
    array = containers.as_array(
        argument if containers.is_array(argument) else np.array(argument), "The points"
    )
    value = _as_function(kind, form) if array.size > _FEW else lambda t: kind(form, t)
    number = complex if kind is cf else float
    values = [number(present_complex(value(_finite(t)), True)) for t in array.flat]
    return np.array(values, dtype=number).reshape(array.shape)


def _finite(argument: Any) -> sp.Expr:
    if (t := exact(argument, "The argument of a transform")).is_infinite:
        raise MeasureError(f"The argument of a transform must be finite, not {argument}.")
    return t


def _as_function(kind: Rules[sp.Expr], form: Form) -> Callable[[sp.Expr], sp.Expr]:
    """The transform by substitution into its formula, wherever that gives a closed form."""
    symbol = sp.Dummy("t", real=True)
    try:
        formula = sp.nan if isinstance(form, Listed) else kind(form, symbol)
    except UndecidedError:
        formula = sp.nan

    def value(t: sp.Expr) -> sp.Expr:
        found = sp.nan if formula.has(Numerical) else substitute(formula, {symbol: t})
        return kind(form, t) if found.has(sp.nan, sp.zoo, sp.Piecewise) else found

    return value
