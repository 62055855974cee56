"""When ∫ lim fₙ dμ = lim ∫ fₙ dμ: under an integrable bound, or for a sequence that rises from 0.

Without either, Fatou's lemma still gives ∫ lim inf fₙ dμ ≤ lim inf ∫ fₙ dμ for fₙ ≥ 0.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bayesmeasure.checking import (
    Relation,
    at_most_checked,
    attempted,
    compare,
    conjunction,
    hypotheses_of,
    statement,
)
from bayesmeasure.core import Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.symbolic import Estimate
from bayesmeasure.theorems.sequences import FunctionSequence


def _conclusion(sequence: FunctionSequence, relation: Relation) -> Verdict:
    lower = relation == "≤"
    return statement(
        "∫ lim inf f_n dμ ≤ lim inf ∫ f_n dμ" if lower else "∫ lim f_n dμ = lim ∫ f_n dμ",
        None,
        sequence.integral_of_lower_limit if lower else sequence.integral_of_limit,
        lambda: sequence.limit_of_integrals(lower),
        lambda a, b: compare(a, relation, b, sequence.facts),
    )


def _under(hypotheses: Verdict, conclusion: Verdict, sequence: FunctionSequence) -> Verdict:
    """The conclusion beside its hypotheses.

    Finitely many integrals prove no limit. They refute it only if they settle and a hypothesis fails.
    """
    if sequence.is_extrapolated:
        conclusion = at_most_checked(conclusion)
        convincing = hypotheses.status == "refuted" and isinstance(conclusion.rhs, Estimate)
        if conclusion.status == "refuted" and conclusion.lhs is not None and not convincing:
            reason = "The integrals have no closed form, and may come to their limit only later."
            conclusion = replace(conclusion, status="undecided", reason=reason, rhs=None)
    return replace(conclusion, hypotheses=hypotheses)


def dominated_convergence(f: Callable[..., Any], mu: Measure) -> Verdict:
    """∫ lim fₙ dμ = lim ∫ fₙ dμ, if fₙ converges almost everywhere and |fₙ| ≤ g for an integrable g.

    Parameters
    ----------
    f : callable
        ``f(n, x)`` for n = 1, 2, …, written with SymPy functions and `indicator`.
    mu : Measure

    Returns
    -------
    Verdict
        Its ``lhs`` is the integral of the limit, and its ``rhs`` the limit of the integrals.

    Examples
    --------
    >>> def spike(n, x):
    ...     return n * bm.indicator(n * x < 1)
    >>> verdict = bm.theorems.dominated_convergence(spike, bm.Uniform(0, 1))
    >>> verdict.hypotheses.status, verdict.lhs, verdict.rhs
    ('refuted', 0, 1)
    """
    sequence = FunctionSequence(f, mu)
    converges = attempted(sequence.converges, "The limit")
    verdict = _conclusion(sequence, "=")
    beyond_doubt = verdict.status == "refuted" and not (sequence.is_extrapolated or sequence.has_symbols)
    if beyond_doubt and converges.status in ("proved", "checked"):
        # The theorem itself shows that no bound is integrable, so there is no need to look for one.
        dominated = Verdict(
            "refuted", "No integrable bound exists, since the integrals do not follow the limit."
        )
    else:
        dominated = attempted(sequence.is_dominated, "The bound")
    steps = {"f_n converges": converges, "f_n is dominated": dominated}
    return _under(conjunction(steps, "They all hold."), verdict, sequence)


def monotone_convergence(f: Callable[..., Any], mu: Measure) -> Verdict:
    """∫ lim fₙ dμ = lim ∫ fₙ dμ, if 0 ≤ f₁ ≤ f₂ ≤ … almost everywhere. Both sides may be ∞.

    Parameters
    ----------
    f : callable
        ``f(n, x)`` for n = 1, 2, …, written with SymPy functions and `indicator`.
    mu : Measure

    Returns
    -------
    Verdict
        Its ``lhs`` is the integral of the limit, and its ``rhs`` the limit of the integrals.

    Examples
    --------
    >>> verdict = bm.theorems.monotone_convergence(lambda n, x: bm.indicator(x > n), bm.Lebesgue())
    >>> verdict.hypotheses.status, verdict.lhs, verdict.rhs
    ('refuted', 0, oo)
    """
    sequence = FunctionSequence(f, mu)
    hypotheses = hypotheses_of({"f_n ≥ 0": sequence.is_nonnegative, "f_n increases": sequence.is_increasing})
    return _under(hypotheses, _conclusion(sequence, "="), sequence)


def fatou(f: Callable[..., Any], mu: Measure) -> Verdict:
    """∫ lim inf fₙ dμ ≤ lim inf ∫ fₙ dμ, if each fₙ ≥ 0 almost everywhere.

    Parameters
    ----------
    f : callable
        ``f(n, x)`` for n = 1, 2, …, written with SymPy functions and `indicator`.
    mu : Measure

    Returns
    -------
    Verdict
        Its ``lhs`` is the integral of the lim inf, and its ``rhs`` the lim inf of the integrals.

    Examples
    --------
    >>> verdict = bm.theorems.fatou(lambda n, x: 1 + (-1) ** n * x, bm.Uniform(-1, 1))
    >>> verdict.status, verdict.lhs, verdict.rhs
    ('proved', 1/2, 1)
    """
    sequence = FunctionSequence(f, mu)
    hypotheses = hypotheses_of({"f_n ≥ 0": sequence.is_nonnegative})
    return _under(hypotheses, _conclusion(sequence, "≤"), sequence)
