"""When ∫ lim fₙ dμ = lim ∫ fₙ dμ: under an integrable bound, or for a sequence that rises from 0.

Without either, Fatou's lemma still gives ∫ lim inf fₙ dμ ≤ lim inf ∫ fₙ dμ for fₙ ≥ 0.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.calculus.branches import ROUNDING, nodes_in
from bayesmeasure.calculus.constraints import Case, nonnegative, nonzero
from bayesmeasure.calculus.nodes import Discrete, Opaque
from bayesmeasure.calculus.numbers import Estimate, substitute
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.probing import Finding, is_empty, is_nonnegative, weakest
from bayesmeasure.calculus.results import approximate, present, total
from bayesmeasure.errors import UndecidedError
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.theorems.envelope import is_dominated
from bayesmeasure.theorems.integrands import Formulas, Integrand, integral_of
from bayesmeasure.theorems.limits import Limits, extrapolated, limits
from bayesmeasure.theorems.quantities import Relation, compare
from bayesmeasure.theorems.statements import (
    Undefined,
    attempted,
    conjunction,
    hypotheses_of,
    statement,
    verdict_of,
)
from bayesmeasure.verdict import Verdict

_CYCLING = (*ROUNDING, sp.sin, sp.cos)
_LIMITS_AGREE = "∫ lim f_n dμ = lim ∫ f_n dμ"


class _Term:
    """f(n, x) as a function of n and then of the coordinates of x, which f may take whole or one by one."""

    def __init__(self, f: Function) -> None:
        self.f = f

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.f.function,)

    def __call__(self, n: Any, *x: Any) -> Any:
        whole = len(self.f.names) == 2 < 1 + len(x) and not self.f.variadic
        return self.f.function(*((n, x) if whole else (n, *x)))


class _Sequence:
    """The functions fₙ, n = 1, 2, …, on a measure."""

    def __init__(self, f: Any, mu: Measure) -> None:
        given, self.form = Function(f, "The sequence"), form_of_argument(mu, "mu")
        if not given.variadic and len(given.names) not in (2, 1 + self.form.dimension):
            raise TypeError("The sequence must be a function f(n, x) of the index and the point.")
        self.f, self.n, self.facts = Formulas(_Term(given), "The sequence"), Discrete("n"), self.form.facts
        self.from_one = nonnegative(self.n - 1)

    @cached_property
    def terms(self) -> Integrand:
        terms = self.f.on(self.form, before=(self.n,))
        if any(self.n in node.free_symbols for _, term in terms for node in term.atoms(Opaque)):
            raise UndecidedError(
                "No number of values shows the limit of an opaque sequence. "
                "Write f(n, x) with SymPy functions and bm.indicator."
            )
        return terms

    @property
    def has_symbols(self) -> bool:
        return any(p.parameters or term.free_symbols - {self.n, *p.variables} for p, term in self.terms)

    def _shown(self, value: sp.Expr) -> Any:
        return present(value, self.f.inexact or self.form.inexact)

    # The two sides

    @cached_property
    def pointwise(self) -> list[tuple[Piece, Limits]]:
        """The limit points of fₙ(x), on regions that cover the measure."""
        return [
            (piece.within(*found.where), found)
            for piece, term in self.terms
            for found in limits(term, self.n, self.facts.given(*piece.where))
        ]

    def converges(self) -> Verdict:
        def agreeing(region: Piece, found: Limits) -> Finding:
            if found.converges(self.facts.given(*region.where)):
                return Finding("proved")
            if any(value.is_infinite for value in found.values):
                return is_empty(region, self.facts)
            return weakest(
                is_empty(region.within(nonzero(v - found.values[0])), self.facts) for v in found.values
            )

        finding = weakest(agreeing(*pair) for pair in self.pointwise)
        return self.f.judged(verdict_of(finding, "f_n converges almost everywhere", "f_n oscillates"))

    def integral_of_lower_limit(self) -> Any:
        return self._shown(
            integral_of(((region, found.lowest) for region, found in self.pointwise), self.facts)
        )

    def integral_of_limit(self) -> Any:
        if not (verdict := self.converges()):
            raise Undefined(verdict.reason)
        return self.integral_of_lower_limit()

    def limit_of_integrals(self, lower: bool = False) -> Any:
        """lim ∫ fₙ dμ, or its lim inf: from a closed form in n if there is one, and else from its values."""
        try:
            closed = integral_of(self.terms, self.facts.given(self.from_one))
            cases = limits(closed, self.n, self.facts)
        except UndecidedError:
            if self.has_symbols:
                raise
            may_cycle = any(nodes_in([term], _CYCLING, {self.n}) for _, term in self.terms)
            return extrapolated(self._integral_at, neighbours=5 if may_cycle else 1)
        if not lower and (split := [found for found in cases if not found.converges(self.facts)]):
            values = ", ".join(str(self._shown(value)) for value in split[0].values)
            raise Undefined(f"The integrals oscillate between {values}.")
        return self._shown(total([Case(found.lowest, found.where) for found in cases], self.facts))

    def _integral_at(self, n: int) -> float:
        terms = ((piece, substitute(term, {self.n: sp.Integer(n)})) for piece, term in self.terms)
        try:
            return float(approximate(integral_of(terms, self.facts)).centre)
        except ArithmeticError:
            raise UndecidedError(f"The integral for n = {n} holds numbers too large to work with.") from None

    # The hypotheses

    def _for_each_n(self, gaps: Integrand, holds: str, fails: str) -> Verdict:
        regions = [(Piece((self.n,), (self.from_one,), point=(self.n,)).then(p), gap) for p, gap in gaps]
        finding = weakest(is_nonnegative(region, gap, self.facts) for region, gap in regions)
        return self.f.judged(verdict_of(finding, holds, f"{fails}, with (n, x)"))

    def is_nonnegative(self) -> Verdict:
        return self._for_each_n(self.terms, "Each f_n ≥ 0 almost everywhere", "f_n(x) < 0")

    def is_increasing(self) -> Verdict:
        gaps = [(piece, substitute(term, {self.n: self.n + 1}) - term) for piece, term in self.terms]
        return self._for_each_n(gaps, "Each f_n ≤ f_(n+1) almost everywhere", "f_(n+1)(x) < f_n(x)")

    def is_dominated(self) -> Verdict:
        return self.f.judged(is_dominated(self.terms, self.n, self.facts))

    def conclusion(self, words: str, relation: Relation) -> Verdict:
        lower = relation == "≤"
        return statement(
            words,
            None,
            self.integral_of_lower_limit if lower else self.integral_of_limit,
            lambda: self.limit_of_integrals(lower),
            lambda a, b: compare(a, relation, b, self.facts),
        )


def _under(hypotheses: Verdict, conclusion: Verdict) -> Verdict:
    """The conclusion beside its hypotheses. An extrapolated limit refutes it only where one of them fails."""
    if (
        conclusion.status == "refuted"
        and isinstance(conclusion.rhs, Estimate)
        and hypotheses.status != "refuted"
    ):
        reason = "The integrals have no closed form, and may come to their limit only later."
        conclusion = replace(conclusion, status="undecided", reason=reason, rhs=None)
    return replace(conclusion, hypotheses=hypotheses)


def dominated_convergence(f: Any, mu: Measure) -> Verdict:
    """∫ lim fₙ dμ = lim ∫ fₙ dμ, if fₙ converges almost everywhere and |fₙ| ≤ g for an integrable g.

    Parameters
    ----------
    f : callable
        ``f(n, x)`` for n = 1, 2, …, written with SymPy functions and `indicator`.
    mu : Measure

    Examples
    --------
    >>> def spike(n, x):
    ...     return n * bm.indicator(n * x < 1)
    >>> verdict = bm.theorems.dominated_convergence(spike, bm.Uniform(0, 1))
    >>> verdict.hypotheses.status, verdict.lhs, verdict.rhs
    ('refuted', 0, 1)
    """
    sequence = _Sequence(f, mu)
    converges = attempted(sequence.converges, "The limit")
    verdict = sequence.conclusion(_LIMITS_AGREE, "=")
    if (
        verdict.status == "refuted"
        and converges.status in ("proved", "checked")
        and not isinstance(verdict.rhs, Estimate)
        and not sequence.has_symbols
    ):
        # The theorem itself shows that no bound is integrable, so there is no need to look for one.
        dominated = Verdict(
            "refuted", "No integrable bound exists, since the integrals do not follow the limit."
        )
    else:
        dominated = attempted(sequence.is_dominated, "The bound")
    steps = {"f_n converges": converges, "f_n is dominated": dominated}
    return _under(conjunction(steps, "They all hold."), verdict)


def monotone_convergence(f: Any, mu: Measure) -> Verdict:
    """∫ lim fₙ dμ = lim ∫ fₙ dμ, if 0 ≤ f₁ ≤ f₂ ≤ … almost everywhere. Both sides may be ∞.

    Examples
    --------
    >>> verdict = bm.theorems.monotone_convergence(lambda n, x: bm.indicator(x > n), bm.Lebesgue())
    >>> verdict.hypotheses.status, verdict.lhs, verdict.rhs
    ('refuted', 0, oo)
    """
    sequence = _Sequence(f, mu)
    hypotheses = hypotheses_of({"f_n ≥ 0": sequence.is_nonnegative, "f_n increases": sequence.is_increasing})
    return _under(hypotheses, sequence.conclusion(_LIMITS_AGREE, "="))


def fatou(f: Any, mu: Measure) -> Verdict:
    """∫ lim inf fₙ dμ ≤ lim inf ∫ fₙ dμ, if each fₙ ≥ 0 almost everywhere.

    Examples
    --------
    >>> verdict = bm.theorems.fatou(lambda n, x: 1 + (-1) ** n * x, bm.Uniform(-1, 1))
    >>> verdict.status, verdict.lhs, verdict.rhs
    ('proved', 1/2, 1)
    """
    sequence = _Sequence(f, mu)
    hypotheses = hypotheses_of({"f_n ≥ 0": sequence.is_nonnegative})
    return _under(hypotheses, sequence.conclusion("∫ lim inf f_n dμ ≤ lim inf ∫ f_n dμ", "≤"))
