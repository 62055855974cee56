"""Bayes' theorem, dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x), followed step by step (Schervish, Theorem 1.31).

A statement about all sets B and D is an equation between two measures on the pairs (x, θ). One of
them comes from the likelihood and Bayes' formula; the other from the joint measure μ_Θ ⊗ P, its
marginal and its disintegration, which know nothing of densities. Where the measures are too large
to write out, the same equations are tried at data drawn from the marginal.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.bayes import instances
from bayesmeasure.bayes.evidence import evidence, joint_pieces
from bayesmeasure.bayes.model import Model
from bayesmeasure.calculus.integral import integrate
from bayesmeasure.calculus.nodes import Numerical, Opaque
from bayesmeasure.calculus.pieces import Piece, all_smoothed
from bayesmeasure.calculus.results import is_finite, present, sign
from bayesmeasure.errors import LimitError, MeasureError, UndecidedError
from bayesmeasure.measures import applying, binding, comparison, images, operations, points
from bayesmeasure.measures.conversion import as_kernel
from bayesmeasure.measures.density import density
from bayesmeasure.measures.forms import Form, Listed, Pieces
from bayesmeasure.measures.kernel import Kernel, markov
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.observations import of_coordinates
from bayesmeasure.measures.recognition import canonical_pieces
from bayesmeasure.measures.reference import Reference, leaves
from bayesmeasure.measures.sheets import Sheet, where_positive
from bayesmeasure.theorems.quantities import compare
from bayesmeasure.theorems.rectangles import Rectangle, box_of, rounded, sides_of
from bayesmeasure.theorems.statements import (
    Undefined,
    at_most_checked,
    attempted,
    conjunction,
    first_decided,
    hypotheses_of,
)
from bayesmeasure.verdict import Verdict, all_of

#: Measures on (x, θ) are written out for data with at most this many coordinates.
MOST_COORDINATES = 5
#: Up to this many, the joint measure is sliced at drawn data.
MOST_SLICED = 200
_DRAWS = 5
_SIZES = (1, 2, 3)
#: Each step: its name, the method that checks it, and what it says.
_STEPS = {
    "marginal density": ("marginal_density", "μ_X(B) = ∫_B m dν"),
    "C0 is null": ("zero_set_is_null", "μ_X(C₀) = 0"),
    "Cinf is null": ("infinite_set_is_null", "ν(C∞) = 0"),
    "identity (a)": ("identity_a", "∫_B μ(D|x) dμ_X = P(X ∈ B, Θ ∈ D) = ∫_B ∫_D f dμ_Θ dν"),
    "identity (b)": ("identity_b", "∫_B μ(D|x) dμ_X = ∫_B μ(D|x) m dν"),
    "absolutely continuous": ("absolute_continuity", "μ( · |x) ≪ μ_Θ for μ_X-almost every x"),
    "derivative": ("derivative", "dμ( · |x)/dμ_Θ = f(x|θ)/m(x) for μ_X-almost every x"),
}


def _require_on_parameters(dimension: int, prior: Form) -> None:
    if dimension != prior.dimension:
        raise Undefined(
            f"The candidate's measures have {dimension} coordinates, and θ has {prior.dimension}."
        )


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{i + 1}" for i in range(count)]


class _Everywhere:
    """The steps as equations between measures on (x, θ)."""

    def __init__(self, model: Model, candidate: Kernel | None) -> None:
        self.model, self.candidate, self.likelihood = model, candidate, model._likelihood
        self.size, self.prior = self.likelihood.dimension, model.prior._form

    def _measure(self, pieces: list[Piece], dimension: int) -> Form:
        return Pieces(pieces, dimension, self.likelihood.facts.constraints, self.likelihood.inexact)

    # By way of the joint measure

    def _require_few_coordinates(self) -> None:
        if not isinstance(self.size, int) or self.size > MOST_COORDINATES:
            raise LimitError(f"The data have more than {MOST_COORDINATES} coordinates.")

    @cached_property
    def marginal(self) -> Form:
        self._require_few_coordinates()
        form = self.model.marginal._raw
        if isinstance(form, Listed):
            return form
        # θ is integrated out once, here, and not again at each point where two measures are compared.
        sheets = (
            Sheet(kinds, Piece((), where, value))
            for kinds, fibre in form.sheets
            for value, where in integrate(fibre, sp.S.One, form.facts, patient=False)
        )
        pieces = all_smoothed((sheet.unfolded() for sheet in sheets), form.facts, weight=False)
        return Pieces(pieces, form.dimension, form.conditions, form.inexact, form.normalised)

    @cached_property
    def joint(self) -> Form:
        width = self.prior.dimension
        return images.marginal(
            self.model.joint._raw, [*range(width, width + self.marginal.dimension), *range(width)]
        )

    def _along(self, law: Form, kernel: Kernel) -> Form:
        """law ⊗ kernel. It does not exist if the kernel is no measure on a set that is not null."""
        if not isinstance(law, Listed):  # the kernel may be anything where the law has no mass
            parts = all_smoothed(law.pieces, law.facts, point=False)
            pieces = [p._replace(where=where) for p in parts for where in where_positive(p, law.facts)]
            law = Pieces(pieces, law.dimension, law.conditions, law.inexact, law.normalised)
        try:
            return binding.joint(law, binding.bind(law, kernel._function))
        except MeasureError as error:
            if type(error) is not MeasureError:
                raise
            # The library's own posterior exists almost everywhere if the prior is finite.
            missing = self.candidate is not None or not is_finite(self.prior.mass)
            message = str(error).replace("the prior", "the marginal")
            raise (Undefined if missing else UndecidedError)(message) from error

    @cached_property
    def posterior(self) -> Kernel:
        return self.model.posterior_kernel() if self.candidate is None else self.candidate

    @cached_property
    def rebuilt(self) -> Form:
        """μ_X ⊗ posterior."""
        rebuilt = self._along(self.marginal, self.posterior)
        _require_on_parameters(rebuilt.dimension - self.size, self.prior)
        return rebuilt

    @cached_property
    def disintegrated(self) -> Form:
        """μ_X ⊗ posterior, for a posterior that does not come from Bayes' formula."""
        if self.candidate is not None:
            return self.rebuilt
        # Only a finite measure is disintegrated, but μ_X ⊗ posterior is the joint measure by definition.
        if not is_finite(self.prior.mass):
            return self.joint
        return self._along(self.marginal, Kernel(self.model._disintegration))

    # By way of the likelihood

    @cached_property
    def on_nu(self) -> list[Piece]:
        self._require_few_coordinates()
        return [piece.renamed() for piece in self.likelihood.dominating.pieces]

    def _evidence(self, piece: Piece) -> sp.Expr:
        return evidence(self.likelihood, of_coordinates(piece.point))

    @cached_property
    def weighted(self) -> Form:
        """m·ν."""
        pieces = (piece.times(self._evidence(piece)) for piece in self.on_nu)
        return self._measure(all_smoothed(pieces, self.likelihood.facts), self.size)

    def _with_likelihood(self, pieces: list[Piece]) -> Form:
        """f(x|θ)·(a measure on x ⊗ μ_Θ)."""
        found = [
            piece.then(part)
            for piece in pieces
            for part in joint_pieces(self.likelihood.terms(of_coordinates(piece.point)))
        ]
        return self._measure(found, self.size + self.prior.dimension)

    # The steps

    def _same(self, left: Form, right: Form) -> Verdict:
        return self._explained(comparison.equal(left, right), left, right)

    def _explained(self, verdict: Verdict, left: Form, right: Form, null: bool = False) -> Verdict:
        """The verdict with its two measures or, if refuted on a rectangle, with what they give it.

        The rectangle gets round ends if it still tells the two apart, and stays `null` for the right one.
        """
        if verdict.status == "undecided":
            return verdict
        lhs, rhs = self._shown(left), self._shown(right)
        sides = sides_of(verdict.witness) if left.dimension == right.dimension > self.size else None
        if sides is None:
            return replace(verdict, lhs=lhs, rhs=rhs)
        if any(s.fibre.variables or s.fibre.weight.has(Numerical) for f in (left, right) for s in f.sheets):
            return replace(
                verdict, witness=self._rectangle(sides), lhs=lhs, rhs=rhs
            )  # too slow to measure twice
        for tried in (list(map(rounded, sides)), sides):
            a, b = lhs(box_of(tried)), rhs(box_of(tried))
            if compare(a, "=", b, left.facts).status == "refuted" and (b == 0 or not null):
                break
        return replace(verdict, witness=self._rectangle(tried), lhs=a, rhs=b)

    def _shown(self, form: Form) -> Measure:
        """The measure by its density in x and θ, with the variables that it mixes over integrated out."""
        if isinstance(form, Listed):
            return Measure._of(form)
        names = [*_numbered("x", self.size), *_numbered("theta", form.dimension - self.size)]
        pieces = [applying.named(piece, names) for piece in canonical_pieces(form)]
        return Measure._of(Pieces(pieces, form.dimension, form.conditions, form.inexact, form.normalised))

    def _rectangle(self, sides: list[Any]) -> Rectangle:
        return Rectangle(box_of(sides[: self.size]), box_of(sides[self.size :]))

    def marginal_density(self) -> Verdict:
        return self._same(self.marginal, self.weighted)

    def _is_null(self, members: Any, measure: Form) -> Verdict:
        mass = Measure._of(measure)(members)
        verdict = compare(mass, "=", 0, self.likelihood.facts)
        reason = f"The set is {members}, and its measure is {mass}."
        return replace(verdict, reason=reason, lhs=mass, rhs=0, witness=None if verdict else members)

    def zero_set_is_null(self) -> Verdict:
        marginal = self.marginal
        return self._is_null(self.model.C0, marginal)

    def infinite_set_is_null(self) -> Verdict:
        return self._is_null(self.model.Cinf, self._measure(self.on_nu, self.size))

    def identity_a(self) -> Verdict:
        first = attempted(lambda: self._same(self.rebuilt, self.joint), "The posterior")
        second = attempted(
            lambda: self._same(self.joint, self._with_likelihood(self.on_nu)), "The likelihood"
        )
        verdict = conjunction({"definition of the posterior": first, "Fubini": second}, "All three agree.")
        shown = second if verdict.status == second.status != first.status else first
        return replace(
            verdict,
            lhs=shown.lhs,
            rhs=shown.rhs,
            steps={
                name: replace(step, lhs=None, rhs=None, witness=None) for name, step in verdict.steps.items()
            },
        )

    def identity_b(self) -> Verdict:
        return self._same(self.rebuilt, self._along(self.weighted, self.posterior))

    def absolute_continuity(self) -> Verdict:
        # The posterior is ≪ μ_Θ for almost every x exactly when μ_X ⊗ posterior ≪ μ_X ⊗ μ_Θ.
        left, right = self.disintegrated, operations.multiplied([self.marginal, self.prior])
        return self._explained(comparison.absolutely_continuous(left, right), left, right, null=True)

    def derivative(self) -> Verdict:
        facts, over_evidence = self.likelihood.facts, []
        for piece in self.marginal.pieces:
            carried = piece._replace(point=(*piece.point, self._evidence(piece)))
            for part in all_smoothed([carried], facts, weight=False):
                *x, m = part.point
                if m != 0 and m is not sp.oo:
                    over_evidence.append(part._replace(point=tuple(x)).times(1 / m))
        return self._same(self.disintegrated, self._with_likelihood(over_evidence))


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
        try:
            posterior = self.candidate(self.x)
        except MeasureError as error:
            if type(error) is not MeasureError:
                raise
            raise Undefined(str(error)) from error
        _require_on_parameters(posterior.dimension, self.model.prior._form)
        return posterior

    def marginal_density(self) -> Verdict:
        self._require_sliceable()
        marginal, nu = self.model.marginal._raw, self.model._likelihood.dominating
        shared = Reference([(Piece(), marginal), (Piece(), nu)], marginal.facts)
        sides = density(marginal, self.data, shared), self.m * density(nu, self.data, shared)
        lhs, rhs = (present(side, self.model._inexact(self.data)) for side in sides)
        return replace(compare(lhs, "=", rhs), lhs=lhs, rhs=rhs)

    def zero_set_is_null(self) -> Verdict:
        return Verdict("proved" if sign(self.m) > 0 else "refuted", "The evidence should be positive.")

    def infinite_set_is_null(self) -> Verdict:
        return Verdict("proved" if is_finite(self.m) else "refuted", "The evidence should be finite.")

    def identity_a(self) -> Verdict:
        return replace(self.posterior.equals(self.conditional), lhs=self.posterior, rhs=self.conditional)

    def identity_b(self) -> Verdict:
        # Both sides are the posterior at x, times the two densities of μ_X.
        return self.marginal_density()

    def absolute_continuity(self) -> Verdict:
        posterior = self.conditional if self.candidate is None else self.posterior
        return replace(posterior << self.model.prior, lhs=posterior, rhs=self.model.prior)

    def derivative(self) -> Verdict:
        posterior = self.conditional if self.candidate is None else self.posterior
        by_formula = self.model.prior.weight(self.model.derivative(self.x))
        return replace(posterior.equals(by_formula), lhs=posterior, rhs=by_formula)


class _Sampled:
    """The steps at several x, and at several values of the model's symbols."""

    def __init__(self, model: Model, candidate: Kernel | None) -> None:
        self.model, self.candidate = model, candidate

    @cached_property
    def places(self) -> list[tuple[str, _At]]:
        found, rng = [], np.random.default_rng(0)
        for seed, size in enumerate(instances.sizes(self.model, _SIZES), start=1):
            sized = instances.with_values(self.model, size)
            values = instances.some_values(sized, seed)
            model, values = instances.with_values(sized, values), size | values
            candidate = self.candidate
            if candidate is not None and values:
                candidate = Kernel(instances.Substituted(candidate, values))
            when = "".join(f", when {symbol} = {value}" for symbol, value in values.items())
            found += [(when, _At(model, candidate, x.point)) for x in instances.draws(model, _DRAWS, rng)]
        return found

    def step(self, method: str) -> Verdict:
        steps = {}
        for i, (when, place) in enumerate(self.places):
            steps[f"draw {i}"] = verdict = attempted(getattr(place, method))
            if verdict.status == "refuted":
                B = frozenset([points.key(place.x)])
                reason = f"It fails at data drawn from the marginal{when}. {verdict.reason}"
                return replace(verdict, reason=reason, witness=Rectangle(B, verdict.witness))
        verdict = conjunction(steps, f"It holds at {len(steps)} data drawn from the marginal.")
        return at_most_checked(replace(verdict, steps={}, lhs=steps["draw 0"].lhs, rhs=steps["draw 0"].rhs))


def _is_opaque(model: Model) -> bool:
    forms = [model.prior._form, *(leaf for _, form in model._bound.branches for leaf in leaves(form))]
    return any(e.has(Opaque) for form in forms for piece in form.pieces for e in piece.expressions)


def _is_dominated(model: Model) -> Verdict:
    model._likelihood.dominating  # noqa: B018
    return Verdict("proved", "Almost every P_θ has a density against one σ-finite ν.")


def _has_sigma_finite_marginal(model: Model, infinite_set: Verdict) -> Verdict:
    if is_finite(model.prior._form.mass):
        return Verdict("proved", "The prior is finite, and so is the marginal.")
    reason = f"The prior is improper, so this says that C∞ is null. {infinite_set.reason}"
    return replace(infinite_set, reason=reason, lhs=None, rhs=None)


def bayes(model: Model, posterior: Any = None) -> Verdict:
    """Bayes' theorem on a model, with a verdict on each step of its proof.

    Parameters
    ----------
    model : Model
    posterior : Kernel, callable or dict, optional
        A candidate for x ↦ μ( · |x), to check in place of the library's own. It may be anything on
        a set that is null for the marginal.

    Returns
    -------
    Verdict
        Its steps are "marginal density", "C0 is null", "Cinf is null", "identity (a)",
        "identity (b)", "absolutely continuous" and "derivative". A wrong candidate is refuted by
        sets ``witness.B`` of data and ``witness.D`` of parameters. For data with more than five
        coordinates, or a symbolic number of them, the steps are checked at drawn data.

    Examples
    --------
    >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
    >>> bm.theorems.bayes(model, posterior=lambda k: bm.Beta(1 + k, 4 - k)).status
    'proved'
    >>> verdict = bm.theorems.bayes(model, posterior=lambda k: model.prior)
    >>> [name for name, step in verdict.steps.items() if not step]
    ['identity (a)', 'derivative']
    """
    if not isinstance(model, Model):
        raise TypeError(f"bayes takes a bm.Model, not {type(model).__name__}.")
    candidate = None if posterior is None else as_kernel(posterior)
    everywhere, sampled, steps = _Everywhere(model, candidate), _Sampled(model, candidate), {}
    for name, (method, words) in _STEPS.items():
        verdict = first_decided([getattr(everywhere, method), partial(sampled.step, method)])
        steps[name] = replace(verdict, reason=f"{words}. {verdict.reason}")
    hypotheses = {
        "the kernel is Markov": lambda: markov(model._bound.branches),
        "the kernel is dominated": lambda: _is_dominated(model),
        "the marginal is σ-finite": lambda: _has_sigma_finite_marginal(model, steps["Cinf is null"]),
    }
    verdict = all_of(steps, "The posterior has the derivative f(x|θ)/m(x) against the prior.")
    assumed = hypotheses_of(hypotheses)
    return replace(verdict, hypotheses=at_most_checked(assumed) if _is_opaque(model) else assumed)
