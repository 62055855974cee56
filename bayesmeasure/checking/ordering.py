"""a ≤ b: for numbers by value, for formulas at all values of their symbols, for variables almost surely."""

from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

import sympy as sp

from bayesmeasure.checking.conclusions import at_most_checked
from bayesmeasure.checking.conditions import in_each_case
from bayesmeasure.checking.quantities import compare
from bayesmeasure.core import (
    TOLERANCE,
    LimitError,
    NotIntegrableError,
    Rules,
    UndecidedError,
    Verdict,
    provenance_of,
)
from bayesmeasure.regions import Facts, indicator_of
from bayesmeasure.spaces import Event, RandomVariable, almost_surely
from bayesmeasure.symbolic import Estimate, has_float

Side: TypeAlias = sp.Expr | float | Fraction | RandomVariable | Event
#: LESS_EQUAL(a, b, facts) is the verdict on a ≤ b, for all values of the symbols that the facts allow.
LESS_EQUAL = Rules[Verdict]()


def less_equal(a: Side, b: Side, where: sp.Basic | None = None) -> Verdict:
    """Whether a ≤ b: for numbers, for all values of the symbols in formulas, or almost surely.

    Parameters
    ----------
    a, b : number, formula or random variable
        Symbols keep their declared assumptions, and range over the values at which both sides are real
        or ±∞. Exact numbers get no tolerance, floats get 1e-9, and an `Estimate` its error as well.
    where : SymPy condition, optional
        It may use `Eq`, ``&`` and ``|``. A formula does not remember the conditions of the measures that
        it came from, so state those here.

    Returns
    -------
    Verdict
        Proved by signs, derivatives or interval arithmetic, or checked by a search of every scale for the
        least margin b − a. Then `tightest` gives the values at which the margin was least. If refuted,
        the witness is a dict of exact values, or for random variables an event of positive probability.

    Examples
    --------
    >>> s = sp.Symbol("s", positive=True)
    >>> verdict = bm.less_equal(sp.log(s), s - 1)
    >>> verdict.status, verdict.tightest
    ('proved', {s: 1})
    >>> bm.less_equal(s**2, s).reason
    'The left side is larger at s = 2: they are 4 and 2.'
    >>> bm.less_equal(s**2, s, where=s <= 1).status
    'proved'
    """
    try:
        verdict = in_each_case(where, lambda facts: LESS_EQUAL(a, b, facts))
    except (UndecidedError, LimitError, NotIntegrableError) as error:
        verdict = Verdict("undecided", str(error))
    return replace(verdict, lhs=a, rhs=b)


@LESS_EQUAL.rule(20)
def on_a_space(a: Any, b: Any, facts: Facts) -> Verdict | None:
    X, Y = (side.indicator if isinstance(side, Event) else side for side in (a, b))
    if not (isinstance(X, RandomVariable) or isinstance(Y, RandomVariable)):
        return None
    if facts.constraints:  # elsewhere both sides are 0
        X, Y = (side * indicator_of([facts.constraints]) for side in (X, Y))
    verdict = almost_surely(X <= Y)
    if verdict.status == "refuted" and (provenance_of(a, b) or has_float(a, b)):
        errors = sum(side.error for side in (a, b) if isinstance(side, Estimate))
        slack = sp.Rational(TOLERANCE) * (abs(X) + abs(Y)) + errors
        verdict = at_most_checked(almost_surely(X - slack <= Y))
    words = {
        "proved": "The left side is at most the right, almost surely.",
        "checked": f"The left side is at most the right, almost surely. {verdict.reason}",
        "refuted": f"The left side is larger on an event of positive probability. {_values_in(verdict)}",
    }
    return replace(verdict, reason=words.get(verdict.status, verdict.reason).strip())


def _values_in(refutation: Verdict) -> str:
    """The sentence of its reason that gives the values of the symbols, if there is one."""
    return "".join(refutation.reason.partition("It fails for")[1:])


@LESS_EQUAL.rule(100)
def by_value(a: Any, b: Any, facts: Facts) -> Verdict:
    return compare(a, "≤", b, facts)
