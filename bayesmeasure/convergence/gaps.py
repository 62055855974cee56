"""Arguments for and against Dₙ → 0, for the gap Dₙ = Yₙ − Z between a sequence and its supposed limit.

Each mode of convergence has a list of them. Any may fail to settle the matter, and the first that does settle
it gives the verdict.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.analysis import Split, Unknown
from bayesmeasure.analysis.large_index import IndexExpander
from bayesmeasure.answers import formula, is_empty, present, weakest
from bayesmeasure.answers.limits import by_signs, diverges, limit_points
from bayesmeasure.convergence.laws_of_sums import Sample
from bayesmeasure.convergence.recurrence import OUT_OF_REACH, recurs
from bayesmeasure.convergence.rescaling import NoLimit
from bayesmeasure.convergence.statistics import Statistic, by_the_limit_theorems
from bayesmeasure.convergence.sums import worked_out
from bayesmeasure.convergence.tails import pins
from bayesmeasure.convergence.views import View, view_of
from bayesmeasure.convergence.weak import searched, weak_limit
from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.domains import indicator
from bayesmeasure.measures import Dirac, Measure
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.terms import Form, recognised
from bayesmeasure.regions import Facts, Piece, alternatives, between, interior, linear, nonzero, positive
from bayesmeasure.spaces import Outcomes
from bayesmeasure.symbolic import Continuous, Total, outermost, substitute

Argument = Callable[[], Verdict | None]
#: Only small ε matter, and below this few formulas in ε have cases.
_SMALL = sp.Rational(1, 100)


def first_verdict(*arguments: Argument) -> Verdict:
    """The verdict of the first argument that settles the matter."""
    for argument in arguments:
        try:
            if (verdict := argument()) is not None and verdict.status != "undecided":
                return verdict
        except Split as split:
            if not any(symbol.is_Dummy for symbol in split.expr.free_symbols):
                raise  # it is a question about the user's symbols
        except OUT_OF_REACH:
            continue
    return Verdict("undecided", "No argument was found for the convergence or against it.")


def _only(status: str, verdict: Verdict, reason: str) -> Verdict | None:
    """What the verdict on another mode implies, if it has this status."""
    holds = verdict.status == status or (status, verdict.status) == ("proved", "checked")
    return replace(verdict, reason=f"{reason} {verdict.reason}") if holds else None


def law_in_the_limit(omega: Outcomes, values: tuple[Any, ...], n: sp.Symbol, facts: Facts) -> Form:
    """The weak limit of the laws of some values. It may raise `NoLimit`."""
    try:
        view = view_of(omega, sp.Tuple(*values) if omega.has_formulas else None, n)
        statistic = Statistic(view.design, view.formula)
        if (found := by_the_limit_theorems(statistic, n, facts)) is not None:
            return recognised(found)
    except OUT_OF_REACH:
        pass
    except Split as split:
        if not any(symbol.is_Dummy for symbol in split.expr.free_symbols):
            raise
    return weak_limit(omega.law(values, None, False)._form, n, facts)


def has_law(find: Callable[[], Form], wanted: Form, subject: str) -> Verdict:
    try:
        found = find()
    except NoLimit as failure:
        return Verdict("refuted", f"Of the laws of {subject}: {failure}", subject)
    shown = Measure._of(found)
    if found.dimension != wanted.dimension:
        raise MeasureError(f"The terms have {found.dimension} coordinates, and the limit {wanted.dimension}.")
    verdict = comparison.equal(found, wanted.at(pins(found.conditions)) if wanted.parameters else wanted)
    reason = f"The law of {subject} tends to {shown!r}."
    return replace(verdict, reason=reason, witness=shown if verdict.status == "refuted" else None, steps={})


class Gap:
    """One coordinate of Dₙ = Yₙ − Z, which is to tend to 0."""

    def __init__(self, omega: Outcomes, value: Any, n: sp.Symbol, facts: Facts) -> None:
        self.omega, self.n, self.facts = omega, n, facts
        self.value = substitute(value, pins(facts.constraints)) if omega.has_formulas else value
        self.epsilon = sp.Dummy("epsilon", positive=True)
        self.with_epsilon = facts.given(positive(_SMALL - self.epsilon))

    @cached_property
    def view(self) -> View:
        return view_of(self.omega, self.value, self.n)

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.view.design, self.n, self.facts)

    @cached_property
    def formula(self) -> sp.Expr:
        return self.sample.linear(self.view.formula)

    def moment(self, p: sp.Expr) -> sp.Expr:
        """E|Dₙ|ᵖ."""
        omega = self.omega
        size = self.value if p.is_even else omega.absolute(self.value)
        found = searched(lambda: omega.mean(omega.operate("**", size, omega.constant(p))))
        if found is sp.nan:
            raise Unknown
        return worked_out(found, self.n, self.facts)

    def _nonzero(self, values: Iterable[sp.Expr]) -> sp.Expr | None:
        """One of some limit points that is not 0."""
        signs = IndexExpander.of(self.n, self.n, self.facts)
        if sp.nan in (values := list(values)):
            raise Unknown
        return next((v for v in values if v.is_infinite or signs.sign(v, only_zero=True)), None)

    # Almost surely

    def almost_surely(self) -> Verdict:
        return first_verdict(
            self.along_paths,
            self.by_swings,
            lambda: self.by_heavy_tails(one_sided=False),
            self.by_borel_cantelli,
            self.by_summable_moments,
            lambda: _only("refuted", self.in_probability(), "It does not even converge in probability."),
        )

    def _on_pieces(self, pieces: Iterable[Piece], holds: str, fails: str) -> Verdict:
        """Whether the point tends to 0 almost everywhere on each piece."""
        findings = []
        for piece in pieces:
            known, (gap,) = self.facts.given(*interior(piece.where)), piece.point
            for values, where in by_signs(lambda facts, gap=gap: limit_points(gap, self.n, facts), known):  # type: ignore[misc]
                if any(value.has(sp.nan, sp.zoo) for value in values):
                    raise Unknown
                findings += [
                    is_empty(
                        piece._replace(point=(v,)).within(*where, *[nonzero(v)] * (not v.is_infinite)),
                        self.facts,
                    )
                    for v in values
                    if v != 0
                ]
        if (finding := weakest(findings)).status != "refuted":
            return Verdict(finding.status, holds)
        return Verdict("refuted", fails, present(finding.point[0], self.omega.inexact))

    def along_paths(self) -> Verdict:
        holds = "The gap tends to 0 at almost every outcome"
        fails = "With positive probability the gap has a limit point other than 0, such as the witness."
        if not self.omega.has_formulas:
            return self._on_pieces(self.omega.law((self.value,), None, False)._raw.pieces, holds + ".", fails)
        holds += ", by the strong law." if self.sample.moving(self.formula) else "."
        return self._on_pieces(self.sample.pieces(sp.Tuple(self.sample.pathwise(self.formula))), holds, fails)

    def by_swings(self) -> Verdict | None:
        swing = Continuous("swing")
        part = Piece((swing,), between(-1, swing, 1, strict=True))
        reason = "By the law of the iterated logarithm, the gap has limit points other than 0."
        for swung in self.sample.along_swings(self.formula, swing):
            pieces = (piece.then(part) for piece in self.sample.pieces(sp.Tuple(swung)))
            if (verdict := self._on_pieces(pieces, "", reason)).status == "refuted":
                return verdict
        return None

    @cached_property
    def _as_average(self) -> tuple[sp.Expr, sp.Expr]:
        """(g, a), if the gap is aₙ times the average of the g(Xⱼ), plus a constant bₙ, and both converge."""
        sample, nodes = self.sample, outermost(self.formula)
        if len(nodes) != 1 or not isinstance(node := nodes[0], Total) or sample.design.symbols:
            raise Unknown
        term, s = sample.term_of(node), sp.Dummy(real=True)
        line = linear(substitute(self.formula, {node: s * node.length}), s)
        if line is None or not sample.is_stationary(term) or len({e.index for e in outermost(term)}) != 1:
            raise Unknown
        if sample.is_moving(node.low) or not linear(node.high, self.n):
            raise Unknown
        slope, level = map(sample.limit, line)
        if slope.is_infinite or level.is_infinite or self._nonzero([slope]) is None:
            raise Unknown
        return term, slope

    def by_heavy_tails(self, one_sided: bool) -> Verdict | None:
        mean = self.sample.mean(self._as_average[0])
        if mean.is_infinite:
            return Verdict("refuted", "The terms have an infinite mean, to which their averages tend.", mean)
        if mean is sp.nan and not one_sided:
            return Verdict("refuted", "The terms have no mean, so their averages are unbounded.", sp.oo)
        return None

    def by_borel_cantelli(self) -> Verdict:
        gap, findings = self.value, []
        for far in (gap > self.epsilon, gap < -self.epsilon):
            if (often := recurs(self.omega, far, self.n, self.with_epsilon)) is not sp.false:
                pieces = self.sample.pieces(sp.Tuple(often))
                cases = (
                    (p, w)
                    for p in pieces
                    for w in alternatives(p.point[0], self.with_epsilon.given(*p.where))
                )
                findings += [
                    is_empty(p._replace(point=(self.epsilon,)).within(*w), self.with_epsilon)
                    for p, w in cases
                ]
                if (finding := weakest(findings)).status == "refuted":
                    reason = "With positive probability the gap passes ε infinitely often, for the witness ε."
                    return Verdict("refuted", f"{reason} That is by Borel and Cantelli.", finding.point[0])
        return Verdict(
            weakest(findings).status, "By Borel and Cantelli, the gap passes each ε finitely often."
        )

    def by_summable_moments(self) -> Verdict | None:
        for p in map(sp.S, (2, 4)):
            if not (moment := self.moment(p)).has(sp.oo) and not diverges(moment, self.n, self.facts):
                return Verdict("proved", f"The means of the gaps to the power {p} have a finite sum.")
        return None

    # In probability

    def in_probability(self) -> Verdict:
        return self._in_probability

    @cached_property
    def _in_probability(self) -> Verdict:
        return first_verdict(
            lambda: _only("proved", self.along_paths(), "It converges almost surely."),
            lambda: self.by_heavy_tails(one_sided=True),
            lambda: has_law(
                lambda: law_in_the_limit(self.omega, (self.value,), self.n, self.facts),
                Dirac(0)._form,
                "the gap",
            ),
            lambda: _only("proved", self.by_moment(sp.S(2)), "It converges in L²."),
            self.by_chances,
            lambda: _only("proved", self.by_moment(sp.S.One), "It converges in L¹."),
        )

    def by_chances(self) -> Verdict:
        chance = self.omega.mean(sp.S(indicator(sp.Abs(self.value) > self.epsilon)))
        for values, where in by_signs(
            lambda f: limit_points(chance, self.n, f), self.with_epsilon, {self.epsilon}
        ):
            for value in (value for value in values if value != 0):
                region = Piece((), (*where, nonzero(value)), point=(self.epsilon,))
                if (finding := is_empty(region, self.with_epsilon)).status != "proved":
                    reason = "The chance that the gap passes ε does not tend to 0, for the witness ε."
                    return (
                        Verdict("refuted", reason, finding.point[0])
                        if finding.status == "refuted"
                        else first_verdict()
                    )
        return Verdict("proved", "The chance that the gap passes ε tends to 0 for each ε.")

    # In mean

    def in_mean(self, p: sp.Expr) -> Verdict:
        even = sp.S(2 * math.ceil(float(p) / 2))
        is_short = not self.omega.has_formulas or not outermost(self.value, Total) or p == even
        return first_verdict(
            lambda: self.by_moment(p) if is_short else None,
            lambda: _only("proved", self.by_moment(even), "A higher moment vanishes."),
            lambda: _only("refuted", self.in_probability(), "It does not even converge in probability."),
            lambda: self.by_the_law_of_large_numbers(p),
            lambda: self.by_moment(p),
            lambda: self.by_uniform_integrability(sp.S(2 * (math.floor(float(p) / 2) + 1))),
        )

    def by_moment(self, p: sp.Expr) -> Verdict:
        subject = f"The mean of the gap's size to the power {text(formula(p, True))}"
        if (value := self._nonzero(limit_points(self.moment(p), self.n, self.facts))) is None:
            return Verdict("proved", f"{subject} tends to 0.")
        witness = present(value, self.omega.inexact)
        return Verdict("refuted", f"{subject} has the limit point {witness}.", witness)

    def by_the_law_of_large_numbers(self, p: sp.Expr) -> Verdict | None:
        """Averages of terms in Lᵖ have uniformly integrable powers."""
        if self.sample.mean(size := sp.Abs(self._as_average[0]) ** p) is sp.oo:
            return Verdict("refuted", "The terms are not in Lᵖ, and so neither are their averages.", sp.oo)
        if self.sample.finite_mean(size) is None:
            return None
        return _only("proved", self.in_probability(), "These are averages of terms in Lᵖ.")

    def by_uniform_integrability(self, higher: sp.Expr) -> Verdict | None:
        if any(v.has(sp.oo, sp.nan) for v in limit_points(self.moment(higher), self.n, self.facts)):
            return None
        return _only("proved", self.in_probability(), "A higher moment stays bounded.")
