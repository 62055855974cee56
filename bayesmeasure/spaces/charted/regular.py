"""K is a conditional law of X given Y exactly when law(Y) ⊗ K is the law of (Y, X)."""

from itertools import product

import sympy as sp

from bayesmeasure.calculus.algebra import substitute
from bayesmeasure.calculus.nodes import Variable
from bayesmeasure.calculus.probing import differ
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.formulas import Chart
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.checks import reworded
from bayesmeasure.spaces.charted.formulas import Formulas, below
from bayesmeasure.spaces.charted.independence import ChartedIndependence
from bayesmeasure.verdict import Verdict


class Charted(ChartedIndependence):
    """A probability space that is described by formulas in its coordinates."""

    def regular_conditional_steps(
        self, kernel: Kernel, values: Formulas, index: Formulas, algebra: Generated
    ) -> dict[str, Verdict]:
        law = self.chart.law(index)
        joint = law * kernel
        # μ ⊗ K has the marginal K(·)(ℝ)·μ, which is μ exactly when K has mass 1 almost everywhere.
        markov = joint.marginal(*range(len(index))).equals(law)
        return {
            "measurable": self._kernel_is_measurable(kernel, index, algebra),
            "integrals": self._averages_to_the_law(Chart(joint), values, index, algebra),
            "probability": reworded(
                markov, "It has mass 1 almost surely.", "Its mass is not almost surely 1."
            ),
        }

    def _kernel_is_measurable(self, kernel: Kernel, index: Formulas, algebra: Generated) -> Verdict:
        if all(self.is_known(value, algebra.formulas) for value in index):
            return Verdict("proved", "It depends on the outcome only through the generators.")
        try:
            pieces = kernel(index)._form.pieces
        except (MeasureError, TypeError) as error:
            return Verdict("undecided", f"The kernel has no formula. {error}")
        parts = tuple(
            part for piece in pieces for expr in piece.expressions for part in self._parameters_in(expr)
        )
        verdict = self.measurable(parts, algebra)
        if verdict.status != "refuted":
            return reworded(verdict, "Its parameters are functions of the generators.", "")
        if (
            verdict.witness is not None
            and kernel(verdict.witness[0]).equals(kernel(verdict.witness[1])).status == "refuted"
        ):
            return verdict
        return Verdict("undecided", "Its formula is not measurable, though the measures themselves may be.")

    def _parameters_in(self, expr: sp.Basic) -> list[sp.Expr]:
        """The largest parts of a formula that depend on the outcome alone."""
        if not self.used(expr):
            return []
        if isinstance(expr, sp.Expr) and not any(
            isinstance(s, Variable) for s in expr.free_symbols - self.own
        ):
            return [expr]
        args = list(expr.args)
        if expr.is_Add or expr.is_Mul:
            alone = [arg for arg in args if self._parameters_in(arg) == [arg]]
            args = [expr.func(*alone), *(arg for arg in args if arg not in alone)]
        return [part for arg in args for part in self._parameters_in(arg)]

    def _averages_to_the_law(
        self, joint: Chart, values: Formulas, index: Formulas, algebra: Generated
    ) -> Verdict:
        """Whether (generators, a draw from the kernel) has the law of (generators, values)."""
        given, draws = algebra.formulas, tuple(joint.symbols[len(index) :])
        if len(draws) != len(values):
            return Verdict(
                "refuted", f"Its measures have {len(draws)} coordinates, not {len(values)}.", sp.true
            )
        on_joint = dict(zip(index, joint.symbols, strict=False))
        generators = tuple(substitute(Y, on_joint) for Y in given)
        verdict, witness = joint.law(generators + draws).equals(self.chart.law(given + values)), None
        if verdict.status in ("refuted", "undecided"):
            for s, t in product(self._levels_met(given), self._levels_met(values)):
                C = below(given, s)
                ours = self.probability(C & below(values, t))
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
