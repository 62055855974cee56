"""A and B are independent given C exactly when the law of B given (C, A) is its law given C."""

from functools import partial
from itertools import product
from typing import Any

import sympy as sp

from bayesmeasure.errors import LimitError, UndecidedError
from bayesmeasure.measures import normal
from bayesmeasure.measures.images import reduced
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.checks import ChartedChecks, reworded
from bayesmeasure.spaces.charted.formulas import Formulas, below, related
from bayesmeasure.verdict import Verdict


class ChartedIndependence(ChartedChecks):
    """Independence on a charted space."""

    def independent(self, g: Generated, h: Generated, given: Generated) -> Verdict:
        c = tuple(self.rewriter(given.formulas).basis)
        known = len(self.rewriter(c).basis)  # a and b are what g and h add to that
        a, b = (tuple(self.rewriter(c + side.formulas).basis[known:]) for side in (g, h))
        if not a or not b:
            return Verdict("proved", "One of them is constant, or is known from what is given.")
        if self.are_independent(a + self.relevant(c, *a), b):
            return Verdict("proved", "They depend on different factors of a product measure.")
        c = self.relevant(c, *a, *b)
        if not c and normal.are_orthogonal(*reduced(self.measure._form, self.coordinates, a + b), a, b):
            return Verdict("proved", "They depend on orthogonal projections of a standard normal vector.")
        # The change of variables is made one value at a time, and may succeed in one order only.
        if (verdict := self._factorises(a, b, c)).status == "undecided":
            verdict = self._factorises(b, a, c)
        doubtful = verdict.status in ("refuted", "undecided")
        if witness := (self._dependent_events(a, b, Generated(c)) if doubtful else None):
            verdict = Verdict("refuted", "")
        return reworded(
            verdict,
            "Their joint law is the product of their laws.",
            "Their joint law is not the product of their laws.",
            witness,
        )

    def _factorises(self, a: Formulas, b: Formulas, c: Formulas) -> Verdict:
        """Whether the law of b given (c, a) is its law given c."""
        try:
            first = self.chart.law(c + a)
            second = (
                Kernel(partial(_ignoring, self.chart.conditional_law(b, c), len(c)))
                if c
                else self.chart.law(b)
            )
            return self.chart.law(c + a + b).equals(first * second)
        except (UndecidedError, LimitError) as error:
            return Verdict("undecided", str(error))

    def _dependent_events(self, a: Formulas, b: Formulas, given: Generated) -> tuple[sp.Basic, ...] | None:
        """Events A and B for which the product rule fails, and a given event on which it does."""
        try:
            for s, t in product(self._levels_met(a), self._levels_met(b)):
                A, B = below(a, s), below(b, t)
                both, first, second = (
                    self.conditional_mean(self.indicator(C), given, sp.S.Zero) for C in (A & B, A, B)
                )
                if self.equal(both, first * second).status == "refuted":
                    return (A, B, related(both, "!=", first * second)) if given.formulas else (A, B)
        except (UndecidedError, LimitError):
            pass
        return None


def _ignoring(kernel: Kernel, count: int, *point: Any) -> Measure:
    """A kernel of the first coordinates, as a kernel of more."""
    return kernel(point[:count])
