"""A and B are independent given C exactly when the law of B given (C, A) is its law given C."""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.core import LimitError, UndecidedError, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.operations import quadratic_forms, reduced
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.checks import levels_met, reworded
from bayesmeasure.spaces.charted.formulas import Formulas, below, related

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


def independent(omega: Charted, g: Generated, h: Generated, given: Generated) -> Verdict:
    c = tuple(omega.rewriter(given.formulas).basis)
    known = len(omega.rewriter(c).basis)  # a and b are what g and h add to that
    a, b = (tuple(omega.rewriter(c + side.formulas).basis[known:]) for side in (g, h))
    if not a or not b:
        return Verdict("proved", "One of them is constant, or is known from what is given.")
    if omega.are_independent(a + omega.relevant(c, *a), b):
        return Verdict("proved", "They depend on different factors of a product measure.")
    c = omega.relevant(c, *a, *b)
    if not c and quadratic_forms.are_orthogonal(
        *reduced(omega.measure._form, omega.coordinates, a + b), a, b
    ):
        return Verdict("proved", "They depend on orthogonal projections of a standard normal vector.")
    # The change of variables is made one value at a time, and may succeed in one order only.
    if (verdict := _factorises(omega, a, b, c)).status == "undecided":
        verdict = _factorises(omega, b, a, c)
    doubtful = verdict.status in ("refuted", "undecided")
    if witness := (_dependent_events(omega, a, b, Generated(c)) if doubtful else None):
        verdict = Verdict("refuted", "")
    return reworded(
        verdict,
        "Their joint law is the product of their laws.",
        "Their joint law is not the product of their laws.",
        witness,
    )


def _factorises(omega: Charted, a: Formulas, b: Formulas, c: Formulas) -> Verdict:
    """Whether the law of b given (c, a) is its law given c."""
    try:
        first = omega.chart.law(c + a)
        second = (
            Kernel(partial(_ignoring, omega.chart.conditional_law(b, c), len(c))) if c else omega.chart.law(b)
        )
        return omega.chart.law(c + a + b).equals(first * second)
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", str(error))


def _dependent_events(
    omega: Charted, a: Formulas, b: Formulas, given: Generated
) -> tuple[sp.Basic, ...] | None:
    """Events A and B for which the product rule fails, and a given event on which it does."""
    try:
        for s, t in product(levels_met(omega, a), levels_met(omega, b)):
            A, B = below(a, s), below(b, t)
            both, first, second = (
                omega.conditional_mean(omega.indicator(C), given, sp.S.Zero) for C in (A & B, A, B)
            )
            if omega.equal(both, first * second).status == "refuted":
                return (A, B, related(both, "!=", first * second)) if given.formulas else (A, B)
    except (UndecidedError, LimitError):
        pass
    return None


def _ignoring(kernel: Kernel, count: int, *point: Any) -> Measure:
    """A kernel of the first coordinates, as a kernel of more."""
    return kernel(point[:count])
