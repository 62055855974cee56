"""∫_C a dℙ = ∫_C b dℙ for every C in G exactly when E[a − b | G] = 0 almost surely.

Where that fails, {E[a − b | G] > 0} or {E[a − b | G] < 0} is an event of G that shows it.
"""

from functools import partial
from itertools import product
from typing import Any

import sympy as sp

from bayesmeasure.calculus.nodes import Held, Label, Variable
from bayesmeasure.calculus.numbers import substitute
from bayesmeasure.calculus.probing import differ
from bayesmeasure.calculus.results import approximate
from bayesmeasure.errors import LimitError, MeasureError, UndecidedError
from bayesmeasure.measures import normal, points
from bayesmeasure.measures.formulas import Chart
from bayesmeasure.measures.images import reduced
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.functions import Formulas, evaluated, related
from bayesmeasure.spaces.charted.integrals import ChartedIntegrals
from bayesmeasure.spaces.rounding import EPSILON, TOLERANCE
from bayesmeasure.verdict import Verdict

_ZERO = sp.S.Zero


def _reworded(verdict: Verdict, holds: str, fails: str, witness: Any = None) -> Verdict:
    """A verdict on an equivalent claim, in the words of the one that was asked."""
    if verdict.status == "refuted":
        return Verdict("refuted", fails, witness, tolerance=verdict.tolerance)
    return Verdict(
        verdict.status,
        verdict.reason if verdict.status == "undecided" else holds,
        tolerance=verdict.tolerance,
    )


class Charted(ChartedIntegrals):
    """A probability space that is described by formulas in its coordinates."""

    def almost_surely(self, condition: sp.Basic) -> Verdict:
        verdict = self.chart.almost_everywhere(condition)
        return _reworded(verdict, "Its complement is null.", "Its complement is not null.", ~condition)

    def equal(self, a: sp.Expr, b: sp.Expr) -> Verdict:
        if a.has(Label) or b.has(Label):
            return self.almost_surely(related(a, "==", b))
        verdict = self._allowing_for_floats(self.chart.equal(a, b), a - b, "==", a, b)
        return _reworded(
            verdict,
            "They agree almost surely.",
            f"They differ with positive probability. {verdict.reason}",
            related(a, "!=", b),
        )

    def _allowing_for_floats(
        self, verdict: Verdict, gap: sp.Expr, relation: str, a: sp.Expr, b: sp.Expr
    ) -> Verdict:
        """The verdict on gap ∘ 0, unless it was refuted by no more than rounding can explain."""
        if verdict.status != "refuted" or not (self.inexact or a.has(Held) or b.has(Held)):
            return verdict
        if not gap.free_symbols <= self.own or not (a - b).free_symbols <= self.own:
            return verdict
        places = [dict(zip(self.coordinates, point, strict=True)) for point in self.chart.examples]
        if verdict.witness is not None:
            places.append(dict(zip(self.coordinates, points.coordinates(verdict.witness), strict=True)))
        rows = [[float(approximate(evaluated(e, place)).centre) for e in (gap, a, b)] for place in places]
        step = 0 if gap == a - b else sum(abs(x - y) for _, x, y in rows) / len(rows)
        for value, x, y in rows:
            allowance = TOLERANCE * step + 64 * EPSILON * (abs(x) + abs(y))
            if (value > allowance and relation != ">=") or (value < -allowance and relation != "<="):
                return verdict
        return Verdict("checked", "", tolerance=TOLERANCE)

    def compare_integrals(self, a: sp.Expr, relation: str, b: sp.Expr, algebra: Generated) -> Verdict:
        if self.is_known(a, algebra.formulas):
            gap = a - self.conditional_mean(b, algebra, _ZERO)
        elif self.is_known(b, algebra.formulas):
            gap = self.conditional_mean(a, algebra, _ZERO) - b
        else:
            gap = self.conditional_mean(a - b, algebra, _ZERO)
        if relation == "==":
            verdict = self.chart.equal(gap, _ZERO)
        else:
            verdict = self.chart.almost_everywhere(
                related(sp.expand_mul(sp.expand_multinomial(gap)), relation, _ZERO)
            )
        verdict = self._allowing_for_floats(verdict, gap, relation, a, b)
        witness = None
        if verdict.status == "refuted":
            too_large = relation == "<=" or (
                relation == "==" and self._is_ever_positive(gap, verdict.witness)
            )
            witness = related(gap, ">" if too_large else "<", _ZERO)
            self.known_to.setdefault(self.indicator(witness), set()).add(algebra.formulas)
        holds = "The conditional means compare so almost surely, and so do the integrals over each event."
        return _reworded(
            verdict, holds, "The integrals over an event of the σ-algebra do not compare so.", witness
        )

    def _is_ever_positive(self, gap: sp.Expr, outcome: Any) -> bool:
        """Whether a gap that is not almost surely 0 is positive on an event that is not null."""
        if outcome is not None and gap.free_symbols <= self.own:
            at_outcome = evaluated(gap, dict(zip(self.coordinates, points.coordinates(outcome), strict=True)))
            return bool(approximate(at_outcome).centre > 0)
        return self.chart.almost_everywhere(related(gap, "<=", _ZERO)).status == "refuted"

    def independent(self, g: Generated, h: Generated, given: Generated) -> Verdict:
        c = tuple(self.rewriter(given.formulas).basis)
        a, b = (
            tuple(Y for Y in self.rewriter(c + side.formulas).basis[len(self.rewriter(c).basis) :])
            for side in (g, h)
        )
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
        witness = None
        if verdict.status in ("refuted", "undecided") and (
            witness := self._dependent_events(a, b, Generated(c))
        ):
            verdict = Verdict("refuted", "")
        return _reworded(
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

    def _levels_met(self, values: Formulas) -> list[Formulas]:
        """The values at a few outcomes."""
        places = (dict(zip(self.coordinates, point, strict=True)) for point in self.chart.examples[:4])
        return list(dict.fromkeys(tuple(evaluated(value, place) for value in values) for place in places))

    def _dependent_events(self, a: Formulas, b: Formulas, given: Generated) -> tuple[sp.Basic, ...] | None:
        """Events A and B for which the product rule fails, and a given event on which it does."""
        try:
            for s, t in product(self._levels_met(a), self._levels_met(b)):
                A, B = _below(a, s), _below(b, t)
                both, first, second = (
                    self.conditional_mean(self.indicator(C), given, _ZERO) for C in (A & B, A, B)
                )
                if self.equal(both, first * second).status == "refuted":
                    return (A, B, related(both, "!=", first * second)) if given.formulas else (A, B)
        except (UndecidedError, LimitError):
            pass
        return None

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
            "probability": _reworded(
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
            return _reworded(verdict, "Its parameters are functions of the generators.", "")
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
                C = _below(given, s)
                ours, theirs = (
                    self.probability(C & _below(values, t)),
                    joint.probability(_below(generators + draws, s + t)),
                )
                if not (ours - theirs).free_symbols and differ(ours, theirs, joint.measure._form.inexact):
                    verdict, witness = Verdict("refuted", ""), C
                    break
        holds = "Over each event of the σ-algebra it integrates to the joint probability."
        return _reworded(
            verdict,
            holds,
            "Over some event of the σ-algebra it does not integrate to the joint probability.",
            witness,
        )


def _below(values: Formulas, bounds: Formulas) -> sp.Basic:
    """The event {values ≤ bounds}. Such events determine a law. A label is matched exactly."""
    return sp.And(
        *(related(v, "==" if isinstance(t, Label) else "<=", t) for v, t in zip(values, bounds, strict=True))
    )


def _ignoring(kernel: Kernel, count: int, *point: Any) -> Measure:
    """A kernel of the first coordinates, as a kernel of more."""
    return kernel(point[:count])
