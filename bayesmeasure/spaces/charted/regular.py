"""K is a conditional law of X given Y exactly when law(Y) ⊗ K is the law of (Y, X)."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import sympy as sp

from bayesmeasure.answers import differ
from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.checks import levels_met, reworded
from bayesmeasure.spaces.charted.formulas import Formulas, below
from bayesmeasure.symbolic import Variable, substitute

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


def regular_conditional_steps(
    omega: Charted, kernel: Kernel, values: Formulas, index: Formulas, algebra: Generated
) -> dict[str, Verdict]:
    law = omega.chart.law(index)
    joint = law * kernel
    # μ ⊗ K has the marginal K(·)(ℝ)·μ, which is μ exactly when K has mass 1 almost everywhere.
    markov = joint.marginal(*range(len(index))).equals(law)
    return {
        "measurable": _kernel_is_measurable(omega, kernel, index, algebra),
        "integrals": _averages_to_the_law(omega, Chart(joint), values, index, algebra),
        "probability": reworded(markov, "It has mass 1 almost surely.", "Its mass is not almost surely 1."),
    }


def _kernel_is_measurable(omega: Charted, kernel: Kernel, index: Formulas, algebra: Generated) -> Verdict:
    if all(omega.is_known(value, algebra.formulas) for value in index):
        return Verdict("proved", "It depends on the outcome only through the generators.")
    try:
        pieces = kernel(index)._form.pieces
    except (MeasureError, TypeError) as error:
        return Verdict("undecided", f"The kernel has no formula. {error}")
    parts = tuple(
        part for piece in pieces for expr in piece.expressions for part in _parameters_in(omega, expr)
    )
    verdict = omega.measurable(parts, algebra)
    if verdict.status != "refuted":
        return reworded(verdict, "Its parameters are functions of the generators.", "")
    if (
        verdict.witness is not None
        and kernel(verdict.witness[0]).equals(kernel(verdict.witness[1])).status == "refuted"
    ):
        return verdict
    return Verdict("undecided", "Its formula is not measurable, though the measures themselves may be.")


def _parameters_in(omega: Charted, expr: sp.Basic) -> list[sp.Expr]:
    """The largest parts of a formula that depend on the outcome alone."""
    if not omega.used(expr):
        return []
    if isinstance(expr, sp.Expr) and not any(isinstance(s, Variable) for s in expr.free_symbols - omega.own):
        return [expr]
    args = list(expr.args)
    if expr.is_Add or expr.is_Mul:
        alone = [arg for arg in args if _parameters_in(omega, arg) == [arg]]
        args = [expr.func(*alone), *(arg for arg in args if arg not in alone)]
    return [part for arg in args for part in _parameters_in(omega, arg)]


def _averages_to_the_law(
    omega: Charted, joint: Chart, values: Formulas, index: Formulas, algebra: Generated
) -> Verdict:
    """Whether (generators, a draw from the kernel) has the law of (generators, values)."""
    given, draws = algebra.formulas, tuple(joint.symbols[len(index) :])
    if len(draws) != len(values):
        return Verdict("refuted", f"Its measures have {len(draws)} coordinates, not {len(values)}.", sp.true)
    on_joint = dict(zip(index, joint.symbols, strict=False))
    generators = tuple(substitute(Y, on_joint) for Y in given)
    verdict, witness = joint.law(generators + draws).equals(omega.chart.law(given + values)), None
    if verdict.status in ("refuted", "undecided"):
        for s, t in product(levels_met(omega, given), levels_met(omega, values)):
            C = below(given, s)
            ours = omega.probability(C & below(values, t))
            theirs = joint.probability(below(generators + draws, s + t))
            if not (ours - theirs).free_symbols and differ(ours, theirs, joint.measure._form.inexact):
                verdict, witness = Verdict("refuted", ""), C
                break
    holds = "Over each event of the σ-algebra it integrates to the joint probability."
    return reworded(
        verdict,
        holds,
        "Over some event of the σ-algebra it does not integrate to the joint probability.",
        witness,
    )
