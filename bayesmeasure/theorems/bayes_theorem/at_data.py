"""A statement about almost every x, tried at a few x drawn from the marginal.

At each, the posterior from Bayes' formula is set against the slice of the joint measure.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_finite, present, sign
from bayesmeasure.bayes import Model
from bayesmeasure.bayes.evidence import evidence
from bayesmeasure.checking import at_most_checked, attempted, compare, conjunction, undefined_if_invalid
from bayesmeasure.core import LimitError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import Reference
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.regions import Piece
from bayesmeasure.statistics import instances
from bayesmeasure.theorems.bayes_theorem.candidates import Search, at_values, searched
from bayesmeasure.theorems.bayes_theorem.rectangles import Rectangle, require_parameters

#: The joint measure is sliced at data with at most this many coordinates.
MOST_SLICED = 200
_DRAWS = 5
#: The steps that a wrong candidate can fail.
ON_THE_CANDIDATE = ("identity_a", "absolute_continuity", "derivative")


class _At:
    """The steps at one x, for a model without symbols."""

    def __init__(self, model: Model, candidate: Kernel | None, x: Any) -> None:
        self.model, self.candidate, self.x, self.data = model, candidate, x, model._observed(x)

    @cached_property
    def m(self) -> sp.Expr:
        return evidence(self.model._likelihood, self.data)

    def _require_sliceable(self) -> None:
        if len(self.data.entries) > MOST_SLICED:
            raise LimitError(f"The joint measure is sliced for data with up to {MOST_SLICED} coordinates.")

    @cached_property
    def conditional(self) -> Measure:
        """The law of θ given x, by slicing the joint measure."""
        if len(self.data.entries) > MOST_SLICED and self.candidate is not None:
            return self.model.posterior(self.x)  # Bayes' formula is still another route than the user's
        self._require_sliceable()
        return Measure._of(self.model._disintegration.at(self.data.coordinates, self.data.inexact))

    @cached_property
    def posterior(self) -> Measure:
        if self.candidate is None:
            return self.model.posterior(self.x)
        with undefined_if_invalid():
            posterior = self.candidate(self.x)
        require_parameters(posterior.dimension, self.model.prior.dimension)
        return posterior

    @property
    def not_by_formula(self) -> Measure:
        """A posterior that does not come from Bayes' formula."""
        return self.conditional if self.candidate is None else self.posterior

    @cached_property
    def _densities_agree(self) -> Verdict:
        self._require_sliceable()
        marginal, nu = self.model.marginal._raw, self.model._likelihood.dominating
        shared = Reference([(Piece(), marginal), (Piece(), nu)], marginal.facts)
        sides = density(marginal, self.data, shared), self.m * density(nu, self.data, shared)
        lhs, rhs = (present(side, self.model._inexact(self.data)) for side in sides)
        return replace(compare(lhs, "=", rhs), lhs=lhs, rhs=rhs)

    def marginal_density(self) -> Verdict:
        return self._densities_agree

    def zero_set_is_null(self) -> Verdict:
        return Verdict("proved" if sign(self.m) > 0 else "refuted", "The evidence should be positive.")

    def infinite_set_is_null(self) -> Verdict:
        return Verdict("proved" if is_finite(self.m) else "refuted", "The evidence should be finite.")

    def identity_a(self) -> Verdict:
        return replace(self.posterior.equals(self.conditional), lhs=self.posterior, rhs=self.conditional)

    def identity_b(self) -> Verdict:
        # Both sides are the posterior at x, times the two densities of μ_X.
        return self._densities_agree

    def absolute_continuity(self) -> Verdict:
        posterior = self.not_by_formula
        return replace(posterior << self.model.prior, lhs=posterior, rhs=self.model.prior)

    def derivative(self) -> Verdict:
        posterior = self.not_by_formula
        by_formula = self.model.prior.weight(self.model.derivative(self.x))
        return replace(posterior.equals(by_formula), lhs=posterior, rhs=by_formula)


class AtDrawnData:
    """The steps at several x, and at several values of the model's symbols."""

    def __init__(self, model: Model, candidate: Kernel | None) -> None:
        self.model, self.candidate = model, candidate
        self.searched: Search | None = None

    @cached_property
    def places(self) -> list[tuple[str, _At]]:
        """The data, each with words for the values that the symbols were given."""
        found, rng = [], np.random.default_rng(0)
        for seed, size in enumerate(instances.sizes(self.model, instances.FEW), start=1):
            values = size | instances.some_values(instances.with_values(self.model, size), seed)
            model, candidate = at_values(self.model, self.candidate, values)
            with suppress(IndexError):  # the candidate needs more data than these
                places = [_At(model, candidate, x.point) for x in instances.draws(model, _DRAWS, rng)]
                if size and candidate is not None:
                    attempted(places[0].absolute_continuity)
                found += [(_when(values), place) for place in places]
        return found

    @property
    def search(self) -> Search:
        assert self.candidate is not None
        self.searched = self.searched or searched(self.model, self.candidate)
        return self.searched

    def if_wrong(self, method: str, otherwise: Verdict) -> Verdict:
        """The step, if the search has found data at which the candidate is wrong."""
        return otherwise if self.search.x is None else self.step(method)

    def step(self, method: str) -> Verdict:
        steps, places = {}, self.places
        search = self.search if self.candidate is not None and method in ON_THE_CANDIDATE else None
        if search is not None and search.x is not None:
            wrong = _At(*at_values(self.model, self.candidate, search.values), search.x)
            places = [(_when(search.values), wrong), *places]
        if not places:
            return Verdict("undecided", "No data were found at which to try it.")
        for i, (when, place) in enumerate(places):
            steps[f"draw {i}"] = verdict = attempted(getattr(place, method))
            if verdict.status == "refuted":
                B = frozenset([points.key(place.x)])
                reason = f"It fails at data around which the marginal has mass{when}. {verdict.reason}"
                return replace(verdict, reason=reason, witness=Rectangle(B, verdict.witness))
        verdict = conjunction(steps, f"It holds at {len(steps)} data from the support of the marginal.")
        verdict = replace(verdict, steps={}, lhs=steps["draw 0"].lhs, rhs=steps["draw 0"].rhs)
        return at_most_checked(verdict, "" if search is None else search.shown)


def _when(values: dict[sp.Symbol, sp.Expr]) -> str:
    return "".join(f", when {symbol} = {value}" for symbol, value in values.items())
