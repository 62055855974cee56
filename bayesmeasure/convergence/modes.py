"""Yₙ → Z almost surely, or in Lᵖ, gives Yₙ → Z in probability, and that gives Yₙ → Z in law.

No other implication holds between these modes of convergence.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula
from bayesmeasure.convergence.gaps import Gap, first_verdict, has_law, law_in_the_limit
from bayesmeasure.convergence.limits import law_in, where_it_exists
from bayesmeasure.convergence.tails import Invalid, Tail, Term, pins
from bayesmeasure.convergence.weak import weak_limit
from bayesmeasure.core import MeasureError, UndecidedError, Verdict, provenance_of, rest_on
from bayesmeasure.domains import points
from bayesmeasure.measures import Dirac, Measure
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.summaries import require_probability
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import Facts, as_condition
from bayesmeasure.spaces import (
    Information,
    ProbabilitySpace,
    RandomVariable,
    as_variable,
    common_outcomes,
    maximum,
)
from bayesmeasure.spaces import weakest as weakest_verdict
from bayesmeasure.symbolic import Vector, exact, is_number, substitute

_MODES = ("law", "probability", "almost surely")


def _order_of(mode: Any) -> sp.Expr | None:
    """p for Lᵖ, and None for a mode that has a name."""
    if isinstance(mode, str) and mode in _MODES:
        return None
    if not (is_number(mode) and not isinstance(mode, bool)):
        error = MeasureError if isinstance(mode, str) else TypeError
        raise error(f'mode must be "law", "probability", "almost surely" or a number p ≥ 1, not {mode!r}.')
    if (p := exact(mode, "mode")).free_symbols or p.is_infinite or float(p) < 1:
        raise MeasureError(f"Convergence in Lᵖ needs a finite number p ≥ 1, not {mode}.")
    return p


def _as_variable(item: Any, *others: Any) -> RandomVariable:
    """A term or a limit as a random variable. A constant lives on the others' space, or on one point."""
    anchors = [x for x in (item, *others) if isinstance(x, Information)]
    variable = as_variable(
        item, common_outcomes(*anchors) if anchors else ProbabilitySpace(Dirac(0))._outcomes
    )
    if variable._outcomes.has_formulas and Vector in map(type, variable._values):
        raise MeasureError(f"{variable.name} is a vector of open length. Take an entry or a statistic of it.")
    return variable


def _in_law(term: Term, wanted: Form, n: sp.Symbol, facts: Facts) -> Verdict:
    def find() -> Form:
        if isinstance(term.value, Measure):
            return weak_limit(law_in(term), n, facts)
        Y = _as_variable(term.value)
        values = Y._values
        values = (
            tuple(substitute(v, pins(facts.constraints)) for v in values)
            if Y._outcomes.has_formulas
            else values
        )
        return law_in_the_limit(Y._outcomes, values, n, facts).marked(
            facts.constraints, term.inexact or Y._inexact
        )

    return first_verdict(lambda: has_law(find, wanted, "the terms"))


def _gaps(term: Term, Z: Any, n: sp.Symbol, facts: Facts) -> list[Gap]:
    if isinstance(term.value, Measure) or isinstance(Z, Measure):
        raise TypeError('A measure can converge, or be a limit, only in the mode "law".')
    Y = _as_variable(term.value, Z)
    if is_number(Z) and Z in (sp.oo, -sp.oo, math.inf, -math.inf):
        D = 1 / maximum(Y if Z > 0 else -Y, 1)
    elif len((limit := _as_variable(Z, Y))._values) == len(Y._values):
        D = Y - limit
    else:
        raise MeasureError(
            f"The terms have {len(Y._values)} coordinates, and the limit {len(limit._values)}."
        )
    return [Gap(D._outcomes, value, n, facts) for value in D._values]


def converges(
    Y: Callable[[Any], RandomVariable], Z: RandomVariable | Measure | sp.Expr | float, mode: str | float
) -> Verdict:
    """Whether the random variables Y₁, Y₂, … converge to Z.

    Parameters
    ----------
    Y : callable
        The random variable for each n = 1, 2, ….
    Z : RandomVariable or number
        For convergence in law it may also be a measure.
    mode : {"law", "probability", "almost surely"} or a number p ≥ 1
        A number asks for convergence in Lᵖ.

    Returns
    -------
    Verdict
        It is undecided where no theorem settles the matter. With symbols, it is about all their values.

    Examples
    --------
    >>> U = bm.joint(U=bm.Uniform(0, 1) ** sp.oo).U
    >>> bm.converges(lambda n: U[:n].mean(), sp.Rational(1, 2), "almost surely").status
    'proved'
    >>> def spike(n):
    ...     return n * (U[0] < 1 / n).indicator
    >>> bm.converges(spike, 0, "almost surely").status, bm.converges(spike, 0, 1).status
    ('proved', 'refuted')
    """
    p = _order_of(mode)
    tail = Tail(Y)
    if p is not None and is_number(Z) and Z in (sp.oo, -sp.oo, math.inf, -math.inf):
        raise MeasureError("A limit in Lᵖ must be finite.")
    taken = tail.conditions
    if mode == "law":
        law = (
            Z
            if isinstance(Z, Measure)
            else Z.law()
            if isinstance(Z, RandomVariable)
            else Dirac(points.key(Z))
        )
        require_probability(wanted := law._form, "A limit in law")  # type: ignore[union-attr]
        taken += wanted.conditions

    def verdicts(facts: Facts) -> Iterable[Verdict]:
        for term in tail.terms(facts):
            rest_on(provenance_of(term.value))
            if mode == "law":
                yield _in_law(term, wanted, tail.n, facts)
                continue
            for gap in _gaps(term, Z, tail.n, facts):
                yield (
                    gap.in_mean(p)
                    if p
                    else gap.in_probability()
                    if mode == "probability"
                    else gap.almost_surely()
                )

    def find(facts: Facts) -> Verdict:
        first, *others = verdicts(facts)
        return weakest_verdict([first, *others], first)

    try:
        cases = where_it_exists(find, tail.facts.given(*taken))
    except UndecidedError as error:
        return Verdict("undecided", str(error))
    if all(isinstance(found, Invalid) for found, _ in cases):
        raise cases[0][0]
    results = [_in_case(found, where) for found, where in cases if not isinstance(found, Invalid)]
    if len(results) > 1 and all(verdict.status == "proved" for verdict in results):
        return Verdict(
            "proved",
            "It holds in each case of the symbols.",
            steps={f"case {i + 1}": v for i, v in enumerate(results)},
        )
    return weakest_verdict(results, results[0])


def _in_case(found: Any, where: Any) -> Verdict:
    verdict = found if isinstance(found, Verdict) else Verdict("undecided", str(found))
    condition = text(formula(as_condition([where]), True))
    return replace(verdict, reason=f"Where {condition}: {verdict.reason}") if where else verdict
