"""Two data say the same about θ when their likelihoods are proportional: f(x|θ) = c·f(y|θ) for all θ."""

import copy
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.answers import TOLERANCE, agree, differ, formula, is_value, sign, weakest
from bayesmeasure.core import MeasureError, Verdict, budgeted
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.notation import text, user_point
from bayesmeasure.regions import Piece, Unsolved, example, value_at
from bayesmeasure.statistics.experiment import Experiment
from bayesmeasure.symbolic import Continuous, Variable, plus, substitute

#: Where T agrees only up to rounding, the end of a support may move by less than this.
_SLIVER = sp.Rational(1, 10**7)
_ANCHORS = 3

#: A branch, and values of its variables.
Place = tuple[int, dict[sp.Symbol, sp.Expr]]


@budgeted
class LikelihoodShape:
    """The likelihood θ ↦ f(x|θ) of some data, up to a constant factor. ``==`` asks whether two are one."""

    def __init__(self, experiment: Experiment, x: Any) -> None:
        self._experiment, data = experiment, experiment.model._observed(x)
        self._inexact = data.inexact or experiment.inexact
        self._terms = experiment.model._likelihood.terms(data)
        self._values = [
            mass_of(terms, experiment.inside(source))
            if any(term.variables or term.where for term in terms)
            else plus(*(term.weight for term in terms))
            for source, terms in self._terms
        ]

    @cached_property
    def _anchors(self) -> list[Place]:
        """Some θ at which the likelihood is positive and finite."""
        found = []
        for k, (source, terms) in enumerate(self._terms):
            regions = [Piece(source.variables + t.variables, source.where + t.where) for t in terms]
            for region, seed in (
                (r, s) for s in range(1, 1 + _ANCHORS) for r in regions if r.variables or s == 1
            ):
                try:
                    values = example(region._replace(weight=self._values[k]), self._experiment.facts, seed)
                except Unsolved:
                    continue
                if values is None or not is_value(value := value_at(self._values[k], values)):
                    continue
                if not value.is_infinite and sign(value) > 0:
                    found.append((k, {v: values[v] for v in source.variables}))
            if len(found) >= _ANCHORS:
                break
        return found

    @property
    def is_possible(self) -> bool:
        """Whether some θ can give the data."""
        return bool(self._anchors)

    def _at(self, place: Place) -> sp.Expr:
        return substitute(self._values[place[0]], place[1])

    def _in_variables_of(self, other: "LikelihoodShape") -> "LikelihoodShape":
        if self._experiment is other._experiment:
            return self
        if len(self._terms) != len(other._terms):
            raise MeasureError("These likelihoods belong to different experiments.")
        pairs = zip(self._terms, other._terms, strict=True)
        names = {v: w for (a, _), (b, _) in pairs for v, w in zip(a.variables, b.variables, strict=False)}
        renamed = copy.copy(self)
        renamed._values = [substitute(value, names) for value in self._values]
        renamed._anchors = [(k, {names[v]: x for v, x in values.items()}) for k, values in self._anchors]
        return renamed

    def equals(self, other: "LikelihoodShape", nearly: bool = False) -> Verdict:
        """Whether the two are proportional. If refuted, the witness is two θ at which their ratios differ."""
        other = other._in_variables_of(self)
        anchor, facts = self._anchors[0], self._experiment.facts
        mine, theirs, inexact = self._at(anchor), other._at(anchor), self._inexact or other._inexact

        def differ_at(k: int, values: dict[sp.Symbol, sp.Expr]) -> bool:
            a, b = self._at((k, values)) * theirs, other._at((k, values)) * mine
            return not (a - b).free_symbols and is_value(a) and is_value(b) and differ(a, b, inexact)

        findings = []
        for k, (source, _) in enumerate(self._terms):
            a, b = self._values[k] * theirs, other._values[k] * mine
            findings.append(finding := agree(source._replace(weight=sp.S.One), a, b, facts, inexact))
            if finding.status != "refuted":
                continue
            there = dict(zip(source.point, finding.point, strict=True))
            place: Place | None = k, there
            moved = (
                {
                    v: x + side * _SLIVER * (1 + abs(x)) * int(isinstance(v, Continuous))
                    for v, x in there.items()
                    if isinstance(v, Variable)
                }
                for side in (1, -1)
            )
            if nearly and not all(differ_at(k, values) for values in moved):
                place = next((p for p in (*self._anchors, *other._anchors) if differ_at(*p)), None)
                findings[-1] = finding._replace(status="checked")
            if place is not None:
                thetas = (
                    tuple(substitute(e, v) for e in self._terms[j][0].point) for j, v in (anchor, place)
                )
                first, second = (user_point(theta, False) for theta in thetas)
                return Verdict(
                    "refuted", f"Their ratio differs between θ = {first} and θ = {second}.", (first, second)
                )
        status = weakest(findings).status
        return Verdict(status, "They are proportional.", tolerance=TOLERANCE if status == "checked" else None)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LikelihoodShape):
            return NotImplemented
        return (
            bool(self.equals(other))
            if self.is_possible and other.is_possible
            else self.is_possible == other.is_possible
        )

    def __hash__(self) -> int:
        return 0  # proportional likelihoods may be written in any form

    def __repr__(self) -> str:
        shown = [text(formula(value, self._inexact)) for value in self._values[:4]]
        return "the likelihood ∝ " + ", ".join(shown) + ", …" * (len(self._values) > len(shown))
