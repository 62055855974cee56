"""Yₙ → Z almost surely, or in Lᵖ, gives Yₙ → Z in probability, and that gives Yₙ → Z in law.

No other implication holds. Each mode has a list of arguments about the gap Dₙ = Yₙ − Z, any of which may fail
to settle it, and the first that does gives the verdict.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.analysis.expansions import Split, Unknown
from bayesmeasure.analysis.large_index import IndexExpander
from bayesmeasure.answers.limits import by_signs, diverges, limit_points
from bayesmeasure.answers.probing import is_empty, weakest
from bayesmeasure.answers.results import formula, present
from bayesmeasure.convergence.laws_of_sums import Sample
from bayesmeasure.convergence.limits import law_in, where_it_exists
from bayesmeasure.convergence.recurrence import OUT_OF_REACH, recurs
from bayesmeasure.convergence.rescaling import NoLimit
from bayesmeasure.convergence.statistics import Statistic, by_the_limit_theorems
from bayesmeasure.convergence.sums import worked_out
from bayesmeasure.convergence.tails import Invalid, Tail, Term, pins
from bayesmeasure.convergence.views import View, view_of
from bayesmeasure.convergence.weak import searched, weak_limit
from bayesmeasure.core.budget import rest_on
from bayesmeasure.core.errors import MeasureError, UndecidedError
from bayesmeasure.core.provenance import provenance_of
from bayesmeasure.core.verdict import Verdict
from bayesmeasure.domains import points
from bayesmeasure.domains.functions import indicator
from bayesmeasure.measures.constructors import Dirac
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.notation.printing import text
from bayesmeasure.measures.summaries.moments import require_probability
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.measures.terms.recognition import recognised
from bayesmeasure.regions.branches import alternatives
from bayesmeasure.regions.constraints import as_condition, between, nonzero, positive
from bayesmeasure.regions.facts import Facts
from bayesmeasure.regions.pieces import Piece, interior
from bayesmeasure.regions.shape import linear
from bayesmeasure.spaces import ProbabilitySpace, maximum
from bayesmeasure.spaces.information import Information, common_outcomes
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.outcomes import weakest as weakest_verdict
from bayesmeasure.spaces.variables import RandomVariable, as_variable
from bayesmeasure.symbolic.algebra import substitute
from bayesmeasure.symbolic.nodes import Continuous
from bayesmeasure.symbolic.numbers import exact, is_number
from bayesmeasure.symbolic.vectors import Total, Vector, outermost

Argument = Callable[[], Verdict | None]
#: Only small ε matter, and below this few formulas in ε have cases.
_SMALL = sp.Rational(1, 100)
_MODES = ("law", "probability", "almost surely")


def _first(*arguments: Argument) -> Verdict:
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


def _has_law(find: Callable[[], Form], wanted: Form, subject: str) -> Verdict:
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
        return _first(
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
        return _first(
            lambda: _only("proved", self.along_paths(), "It converges almost surely."),
            lambda: self.by_heavy_tails(one_sided=True),
            lambda: _has_law(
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
                        else _first()
                    )
        return Verdict("proved", "The chance that the gap passes ε tends to 0 for each ε.")

    # In mean

    def in_mean(self, p: sp.Expr) -> Verdict:
        even = sp.S(2 * math.ceil(float(p) / 2))
        is_short = not self.omega.has_formulas or not outermost(self.value, Total) or p == even
        return _first(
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

    return _first(lambda: _has_law(find, wanted, "the terms"))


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


def converges(Y: Callable[[Any], Any], Z: Any, mode: str | float) -> Verdict:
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
