"""A sequence of functions fₙ on a measure: ∫ lim fₙ dμ, lim ∫ fₙ dμ, and what may make them equal."""

import math
from functools import cached_property, partial
from typing import Any

import sympy as sp

from bayesmeasure.answers import Finding, is_empty, is_nonnegative, present, total, weakest
from bayesmeasure.answers.limits import Limits, limits
from bayesmeasure.checking import (
    Formulas,
    Integrand,
    Undefined,
    integral_of,
    probed_far_out,
    verdict_of,
    worked_out,
)
from bayesmeasure.core import NotIntegrableError, UndecidedError, Verdict
from bayesmeasure.domains import Function
from bayesmeasure.measures import Measure, form_of_argument
from bayesmeasure.regions import ROUNDING, Case, Piece, nodes_in, nonnegative, nonzero
from bayesmeasure.symbolic import Discrete, Held, Opaque, as_fraction, substitute
from bayesmeasure.theorems.envelope import is_dominated
from bayesmeasure.theorems.extrapolation import extrapolated

#: Functions that may make a sequence periodic.
_CYCLING = (*ROUNDING, sp.sin, sp.cos)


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


class FunctionSequence:
    """The functions fₙ, n = 1, 2, …, on a measure."""

    def __init__(self, f: Any, mu: Measure) -> None:
        given, self.form = Function(f, "The sequence"), form_of_argument(mu, "mu")
        if not given.variadic and len(given.names) not in (2, 1 + self.form.dimension):
            raise TypeError("The sequence must be a function f(n, x) of the index and the point.")
        self.f, self.n, self.facts = Formulas(_Term(given), "The sequence"), Discrete("n"), self.form.facts
        self.from_one = nonnegative(self.n - 1)
        #: Whether the limit of the integrals has been guessed from some of them.
        self.is_extrapolated = False

    @cached_property
    def terms(self) -> Integrand:
        terms = self.f.on(self.form, before=(self.n,))
        if any(self.n in node.free_symbols for _, term in terms for node in term.atoms(Opaque)):
            raise UndecidedError(
                "No number of values shows the limit of an opaque sequence. "
                "Write f(n, x) with SymPy functions and bm.indicator."
            )
        known = self.facts.given(self.from_one)
        return [(piece, worked_out(term, known.given(*piece.where))) for piece, term in terms]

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
            limit = extrapolated(self._integral_at, 5 if may_cycle else 1, self._scale(), may_cycle)
            self.is_extrapolated = True
            return limit
        if any(sp.nan in found.values for found in cases):
            raise Undefined("From some n on, the integral of f_n is ∞ − ∞.")
        if not lower and (split := [found for found in cases if not found.converges(self.facts)]):
            values = ", ".join(str(self._shown(value)) for value in split[0].values)
            raise Undefined(f"The integrals oscillate between {values}.")
        return self._shown(total([Case(found.lowest, found.where) for found in cases], self.facts))

    def _scale(self) -> int:
        """An eighth of the largest constant in fₙ and in μ, or of its inverse, and at least 1."""
        formulas = sp.Tuple(*(e for piece, term in self.terms for e in (term, *piece.expressions)))
        sizes = (abs(size) for c in formulas.atoms(sp.Rational, Held) if (size := as_fraction(c)))
        return max(1, max((int(max(size, 1 / size)) for size in sizes), default=1) // 8)

    def _integral_at(self, n: int) -> tuple[float, float]:
        """∫ fₙ dμ and its error; NaN if it does not exist, as it need not for the first few n."""
        terms = ((piece, substitute(term, {self.n: sp.Integer(n)})) for piece, term in self.terms)
        try:
            value = present(integral_of(terms, self.facts), inexact=True)
            return float(value), getattr(value, "error", 0.0)
        except NotIntegrableError:
            return math.nan, math.nan
        except ArithmeticError:
            raise UndecidedError(f"The integral for n = {n} holds numbers too large to work with.") from None

    # The hypotheses

    def _for_each_n(self, gaps: Integrand, holds: str, fails: str) -> Verdict:
        """Whether each gap is ≥ 0, for all n and almost all x."""
        regions = [(Piece((self.n,), (self.from_one,), point=(self.n,)).then(p), gap) for p, gap in gaps]
        finding = weakest(
            probed_far_out(partial(is_nonnegative, expr=gap, facts=self.facts), region, [self.n], gap)
            for region, gap in regions
        )
        return self.f.judged(verdict_of(finding, holds, f"{fails}, with (n, x)"))

    def is_nonnegative(self) -> Verdict:
        return self._for_each_n(self.terms, "Each f_n ≥ 0 almost everywhere", "f_n(x) < 0")

    def is_increasing(self) -> Verdict:
        gaps = [(piece, substitute(term, {self.n: self.n + 1}) - term) for piece, term in self.terms]
        return self._for_each_n(gaps, "Each f_n ≤ f_(n+1) almost everywhere", "f_(n+1)(x) < f_n(x)")

    def is_dominated(self) -> Verdict:
        return self.f.judged(is_dominated(self.terms, self.n, self.facts))
