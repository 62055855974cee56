"""The transforms of a measure on the line: ∫ exp(itx) dμ, ∫ exp(tx) dμ and ∫ sˣ dμ."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import partition, present_complex, total
from bayesmeasure.core import MeasureError, NotIntegrableError, Rules, UndecidedError
from bayesmeasure.domains import containers, points
from bayesmeasure.measures.operations import (
    complex_integrals,  # noqa: F401 (its rules take exp(itx))
    formula_cases,
    is_complex,
    stand_ins,
)
from bayesmeasure.measures.summaries.divergences import FEW_ROWS
from bayesmeasure.measures.terms import Form, Listed, Pieces
from bayesmeasure.regions import Case, alternatives, between, facts_of, linear
from bayesmeasure.symbolic import (
    Numerical,
    Pending,
    Singular,
    exact,
    exp,
    has_float,
    power,
    substitute,
    without_floats,
)

(_X,) = stand_ins(1)
#: Up to so many entries of an array are worked out one by one, and more by one formula.
_FEW = 4

#: cf(μ, t), mgf(μ, t) and pgf(μ, s), for a measure on the line and an exact real argument.
cf, mgf, pgf = Rules[sp.Expr](), Rules[sp.Expr](), Rules[sp.Expr]()


def _long_table(form: Form, t: sp.Expr) -> tuple[np.ndarray, np.ndarray] | None:
    """t·x and the log of the weight at each atom, if the measure is a long table of floats, such as data."""
    is_long = isinstance(form, Listed) and form.inexact and len(form.rows) > FEW_ROWS
    if not is_long or form.parameters or t.free_symbols or t.has(sp.I):
        return None
    atoms = form.table.positive()  # type: ignore[union-attr]
    return float(t) * atoms.columns[0].floats(), atoms.log_weights()


@cf.rule(20, on=Listed)
def cf_in_arrays(form: Listed, t: sp.Expr) -> sp.Expr | None:
    if (found := _long_table(form, t)) is None:
        return None
    value = np.exp(found[1] + 1j * found[0]).sum()
    return exact(value.real) + sp.I * exact(value.imag)


@mgf.rule(20, on=Listed)
def mgf_in_arrays(form: Listed, t: sp.Expr) -> sp.Expr | None:
    if (found := _long_table(form, t)) is None:
        return None
    logs = found[0] + found[1]
    return exp(exact(logs.max())) * exact(np.exp(logs - logs.max()).sum())


def _on_cantor_set(form: Form, t: sp.Expr, unit: sp.Expr, wave: Any) -> sp.Expr | None:
    """A Cantor variable is 1/2 + Σ ±3⁻ᵏ with independent signs, so its transform is an infinite product."""
    if not t.free_symbols or type(form) is not Pieces or len(form.pieces) != 1:
        return None
    variables, where, weight, (point,) = form.pieces[0]
    if [type(v) for v in variables] != [Singular] or weight.has(*variables):
        return None
    is_whole = all(map(facts_of(between(0, variables[0], 1)).holds, where))
    if not is_whole or not (line := linear(point, variables[0])):
        return None
    k = sp.Dummy("k", integer=True, positive=True)
    factors = sp.Product(wave(line[0] * t / 3**k), (k, 1, sp.oo))
    return weight * sp.exp(unit * t * (line[0] / 2 + line[1])) * factors


cf.rule(50)(partial(_on_cantor_set, unit=sp.I, wave=sp.cos))
mgf.rule(50)(partial(_on_cantor_set, unit=sp.S.One, wave=sp.cosh))


@cf.rule(100)
def cf_by_integration(form: Form, t: sp.Expr) -> sp.Expr:
    if form.mass is sp.oo:
        raise NotIntegrableError("Only a finite measure has a characteristic function.")
    return total(formula_cases(form, [_X], sp.exp(sp.I * t * _X)), form.facts)


@mgf.rule(100)
def mgf_by_integration(form: Form, t: sp.Expr) -> sp.Expr:
    cases = formula_cases(form, [_X], exp(t * _X))
    # With heavy tails on both sides, t = 0 is a case of its own.
    cases = [
        Case(form.mass if value.has(Numerical) and form.facts.given(*where).is_zero(t) else value, where)
        for value, where in partition(cases, form.facts)
    ]
    return _pruned(total(cases, form.facts))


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
    if form.size is not None or s.has(sp.I) or not s.free_symbols or form.facts.is_positive(s):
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
    if isinstance(form, Listed) and form.rows.columns[0].has_labels:
        raise MeasureError("This measure lives on labels, which have no transform.")
    if not points.is_sequence(argument):
        value = kind(
            form, _finite(argument) if kind is cf or not is_complex(argument) else _complex(argument)
        )
        if value.free_symbols and any(isinstance(v, Singular) for p in value.atoms(Pending) for v in p.bound):
            raise UndecidedError("With this Cantor part, the transform needs numbers for the symbols.")
        return present_complex(value, form.inexact or has_float(argument) or isinstance(argument, complex))
    if form.parameters:
        raise MeasureError(f"An array of points needs numbers for {form.parameters}; use subs.")
    array = containers.as_array(
        argument if containers.is_array(argument) else np.array(argument), "The points"
    )
    value = _as_function(kind, form) if array.size > _FEW else lambda t: kind(form, t)
    number = complex if kind is cf else float
    values = [number(present_complex(value(_finite(t)), True)) for t in array.flat]
    return np.array(values, dtype=number).reshape(array.shape)


def _complex(argument: Any) -> sp.Expr:
    return without_floats(sp.sympify(argument))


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
