"""The tails μ(−∞, x] and μ(x, ∞), and their logarithms, with all their digits however small they are.

A small tail is integrated directly, since 1 − F(x) would cancel. Near 1, its logarithm is log(1 − the other).
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import approximate, present, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.integration import numerically
from bayesmeasure.measures.densities import logarithm
from bayesmeasure.measures.summaries.cumulative import FEW, X, below, cdf, cdf_on_floats
from bayesmeasure.measures.terms import Form, Listed, for_floats, near_steps
from bayesmeasure.regions import nonnegative, positive
from bayesmeasure.symbolic import Numerical, exact, with_all_digits
from bayesmeasure.tables import constant, sides

#: Above this a tail has its digits as 1 − F.
_SMALL = 0.02
#: Below this, log(1 − t) is −t in floats.
_NEGLIGIBLE = 1e-18
#: A compiled formula is believed between two points where it is this close to the exact value.
_AGREEMENT = 1e-12


def tail(form: Form, x: sp.Expr, side: int) -> sp.Expr:
    """μ(−∞, x] if `side` is 1, and μ(x, ∞) if it is −1."""
    if x.is_infinite:
        return sp.S(int(x is side * sp.oo))
    if isinstance(form, Listed) and not x.free_symbols and not form.rows.is_symbolic:
        return cdf(form, x) if side > 0 else form.rows.take(sides(form.rows.columns[0], constant(x)) > 0).mass
    return total(below(form, x, side), form.facts)


def _with_digits(form: Form, x: sp.Expr, side: int) -> sp.Expr:
    """The tail at a number, in a form that can be evaluated: 1 − 1/(1 + e⁻ˣ) cancels without limit."""
    value = tail(form, x, side)
    if value.has(Numerical) or value.is_Rational:
        return value
    for option in (value, sp.together(value)):
        centre, radius = approximate(option)
        if radius <= 1e-15 * centre:
            return option
    beyond = nonnegative if side > 0 else positive
    parts = (p.within(beyond(side * (x - p.point[0])))._replace(point=(sp.S.One,)) for p in form.pieces)
    return total([case for p in parts for case in numerically(p, form.facts, patient=False)], form.facts)


def tail_at(form: Form, x: sp.Expr, side: int, log: bool, inexact: bool) -> Any:
    """A tail or its logarithm, as the user gets it."""
    if x.free_symbols or form.parameters:
        value = tail(form, x, side)
        return present(logarithm(value, form.facts) if log else value, inexact)
    value = _with_digits(form, x, side)
    if not log:
        options = [value, sp.together(value), value]
    elif value == 0 or value == 1 or approximate(value).centre < 1 - _SMALL:
        options = [logarithm(value, form.facts), sp.log(value)]
    else:
        try:
            rest = _with_digits(form, x, -side)
            is_negligible = approximate(rest).centre < _NEGLIGIBLE
        except UndecidedError:  # quadrature cannot show that the other tail is empty
            rest, is_negligible = 1 - value, False
        options = [-rest if is_negligible and (inexact or rest.has(Numerical)) else sp.log(1 - rest)]
    result = present(options[0], inexact)
    if inexact or not isinstance(result, sp.Expr) or result.is_Number:
        return result
    return with_all_digits(*map(present, options))


def tail_on_floats(form: Form, x: np.ndarray, side: int, log: bool) -> np.ndarray:
    """A tail or its logarithm on an array."""
    F = cdf_on_floats(form, x)
    values, rest = (F, 1 - F) if side > 0 else (1 - F, F)
    small, large = values < _SMALL, (rest < _SMALL) & log
    result = np.log(np.where(small, 1.0, values)) if log else np.array(values)
    logs = _small_logs(form, x[small], side)
    result[small] = logs if log else np.exp(logs)
    result[large] = np.log1p(-np.exp(_small_logs(form, x[large], -side)))
    return result + 0.0  # and not −0


def _small_logs(form: Form, x: np.ndarray, side: int) -> np.ndarray:
    """The logarithm of a tail where it is small. Its formula serves where floats can follow it."""
    places, back = np.unique(x, return_inverse=True)
    exactly = cache(lambda i: float(tail_at(form, exact(places[i]), side, True, True)))
    guesses = _compiled(form, side)(places) if len(places) > FEW else np.full(len(places), np.nan)
    logs, waiting = guesses.copy(), [(0, len(places) - 1)] if len(places) else []
    while waiting:
        i, j = waiting.pop()
        middle = (i + j) // 2
        logs[i], logs[j] = exactly(i), exactly(j)
        if logs[i] == logs[j]:  # a tail is monotone
            logs[i:j] = logs[i]
        elif j - i > 1 and not (
            np.isfinite(guesses[i : j + 1]).all()
            and all(abs(guesses[k] - exactly(k)) <= _AGREEMENT * abs(guesses[k]) for k in (i, middle, j))
        ):
            waiting += [(i, middle), (middle, j)]
    return logs[back]


def _compiled(form: Form, side: int) -> Callable[[np.ndarray], np.ndarray]:
    """The logarithm of the tail in floats, with NaN where there is no formula to go by."""
    with suppress(UndecidedError):
        is_plain = not isinstance(form, Listed) and not any(p.weight.has(Numerical) for p in form.pieces)
        if is_plain and not (formula := tail(form, X, side)).has(Numerical):
            logs = quadrature.log_function(for_floats(formula), (X,), checked=True)
            return lambda x: np.where(near_steps(formula, (X,), [x]), np.nan, logs(x))
    return lambda x: np.full(len(x), np.nan)
