"""Bayes' theorem: the posterior is absolutely continuous with respect to the prior, with

    dμ_{Θ|X}/dμ_Θ (θ|x) = f(x|θ) / m(x),      m(x) = ∫ f(x|θ) dμ_Θ(θ),

for every x outside C₀ = {m = 0} and C∞ = {m = ∞}.
"""

from functools import cached_property, partial
from typing import Any

import sympy as sp

from bayesmeasure.answers import certified, present, require_unrounded, total
from bayesmeasure.bayes.evidence import NullSets, evidence_cases, joint_pieces, off_null_points
from bayesmeasure.bayes.grid import Grid
from bayesmeasure.bayes.likelihoods import Given, Likelihood, OfKernel, chance_of
from bayesmeasure.bayes.versions import Version
from bayesmeasure.callables import note
from bayesmeasure.core import MeasureError, NullSetError, Provenance, Rules, Typeset, provenance_of
from bayesmeasure.domains import Coordinates, Data, Map, Results, SetLike, SetResult, missing
from bayesmeasure.integration import mass_of
from bayesmeasure.measures import Measure, is_sigma_finite, quotient
from bayesmeasure.measures.densities import Disintegration, Pointwise, leaves, logarithm, require_digits
from bayesmeasure.measures.interop.conversion import as_kernel, as_measure
from bayesmeasure.measures.kernels import Kernel, binding, matrices, may_hold_matrices
from bayesmeasure.measures.kernels.kernel import markov
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.operations import Degenerate, normalising
from bayesmeasure.measures.summaries import is_probability
from bayesmeasure.measures.terms import Form, Listed, Observation, Pieces, Product, Region, observed
from bayesmeasure.regions import ROUNDED, Case, Conjunction, Piece
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Label, Opaque

_NO_DATA: Any = object()
#: KINDS(prior) is the subclass of `Model` for a prior whose points are not numbers. These may all decline.
KINDS = Rules[Any]()


class Model(Typeset):
    """A prior μ_Θ and a kernel θ ↦ P_θ.

    Parameters
    ----------
    prior : Measure
        It may be improper, but must be σ-finite.
    kernel : Kernel, callable or dict
        The law of the data given θ. Independent data are one point of a product measure.
    dominating : Measure, optional
        The measure ν that likelihoods are taken against. By default it is Lebesgue measure for
        continuous parts plus counting measure on all atoms, coordinate by coordinate.

    Examples
    --------
    >>> model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
    >>> model.posterior(7), model.evidence(7)
    (Beta(9, 6), 80/1001)
    """

    prior: Measure
    kernel: Kernel
    _nu: Form | None = None
    _grid: Grid | None = None
    _in_matrices = False

    def __new__(cls, prior: Any = None, kernel: Any = None, dominating: Any = None) -> "Model":
        is_plain = kernel is not None and dominating is None
        if (
            is_plain
            and may_hold_matrices(prior, kernel)
            and (found := matrices.model_of(_as_prior(prior), kernel))
        ):
            return found
        return object.__new__(KINDS(prior) or cls)

    def __init__(self, prior: Measure, kernel: Kernel | Map, dominating: Measure | None = None) -> None:
        prior, kernel = _as_prior(prior), as_kernel(kernel)
        nu = None if dominating is None else as_measure(dominating)._form
        self.__dict__.update(prior=prior, kernel=kernel, _nu=nu)
        self.__dict__["_grid"] = Grid.of(prior._form, kernel) if nu is None else None
        size = self._quick.dimension  # binding the kernel to the prior checks it
        if nu is not None and nu.dimension != size:
            raise MeasureError(
                f"The data have {size} coordinates, but the dominating measure has {nu.dimension}."
            )

    @classmethod
    def from_likelihood(cls, prior: Measure, f: Map, dominating: Measure) -> "Model":
        """The model with the user's own version ``f(x, *theta)`` of the density against `dominating`.

        C₀ and C∞ depend on the version. The posterior does not, almost everywhere.

        Examples
        --------
        >>> def f(x, theta):
        ...     return bm.indicator((0 < x) & (x < theta)) / theta
        >>> bm.Model.from_likelihood(bm.Uniform(0, 1), f, bm.Lebesgue()).Cinf
        EmptySet
        """
        prior, model = _as_prior(prior), object.__new__(cls)
        given = Given(prior._form, f, as_measure(dominating)._form)
        kernel = Kernel(given)
        kernel._function.shown = given.names
        model.__dict__.update(prior=prior, kernel=kernel, _likelihood=given)
        given.require_markov()
        return model

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A model is immutable.")

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        # What has been worked out may hold closures, so the model is built again from what was given.
        if isinstance(given := self.__dict__.get("_likelihood"), Given):
            return Model.from_likelihood, (self.prior, given.f, self.dominating)
        return Model, (self.prior, self.kernel, self._nu and Measure._of(self._nu))

    @cached_property
    def _likelihood(self) -> Likelihood:
        bound = self.kernel._along(self.prior)
        if not bound.branches:
            raise MeasureError("The prior has no mass.")
        if (verdict := markov(bound.branches)).status == "refuted":
            raise MeasureError(f"The kernel must be Markov. {verdict.reason}")
        return OfKernel(self.kernel, bound, self._nu)

    @property
    def _quick(self) -> Likelihood:
        """The likelihood, without binding the kernel to each point of a grid."""
        return self._likelihood if self._grid is None else self._grid.likelihood

    @cached_property
    def _provenance(self) -> Provenance:
        return provenance_of(self.prior, self._nu, [form for _, form in self._quick.bound.branches])

    @cached_property
    def _bound(self) -> binding.Bound:
        return self._likelihood.bound

    def _evidence(
        self, x: Observation, digits: int | None = None, certify: bool = False
    ) -> tuple[sp.Expr, bool]:
        """m(x), and whether floats went into it."""
        if digits is None and not certify and (found := self._grid and self._grid.update(x)):
            return found[1], self._inexact(x) or (found[0] is not None and found[0].inexact)
        likelihood = self._likelihood
        pieces = joint_pieces(likelihood.terms(x))
        rounded = likelihood.facts.is_rounded or any(ROUNDED in piece.where for piece in pieces)
        require_digits(digits, rounded)
        require_unrounded(certify and rounded)
        cases = evidence_cases(likelihood, x, likelihood.facts, pieces=pieces)
        return total(cases, likelihood.facts), self._inexact(x) or rounded

    @cached_property
    def joint(self) -> Measure:
        """The joint measure of (θ, x)."""
        return Measure._of(
            binding.joint(self.prior._form, self._bound).nested_as(
                Product([self.prior._raw, self._outcomes[0]])
            )
        )

    @cached_property
    def marginal(self) -> Measure:
        """μ_X, the law of the data."""
        return Measure._of(binding.mixture(self.prior._form, self._bound).nested_as(self._outcomes[0]))

    @property
    def dominating(self) -> Measure:
        """ν, or `NotDominatedError` if no σ-finite measure dominates the kernel."""
        return Measure._of(self._likelihood.dominating)

    @cached_property
    def C0(self) -> SetResult:
        """The set {x : m(x) = 0}."""
        return NullSets(self._likelihood, self.prior._form).zero()

    @cached_property
    def Cinf(self) -> SetResult:
        """The set {x : m(x) = ∞}."""
        return NullSets(self._likelihood, self.prior._form).infinite()

    @property
    def _outcomes(self) -> list[Form]:
        """The measures whose points the data are, as they were written."""
        if isinstance(likelihood := self._quick, Given):
            return [likelihood.dominating]
        return [branch.form for branch in likelihood.bound.branches]

    def _observed(self, x: Any) -> Observation:
        data = observed(x, self._quick.dimension, "The data", self._outcomes)
        if (labels := data.labels) and not self._has_labels():
            if labels[0] is None:
                raise missing("The data")
            raise TypeError(
                f"The data must be numbers, since the kernel has no labels, but they hold {labels[0]!r}."
            )
        return data

    def _has_labels(self) -> bool:
        """Whether some outcomes of the kernel may be labels."""
        entries = (
            e
            for form in self._outcomes
            for leaf in leaves(form)
            for piece in leaf.pieces
            for e in piece.point
        )
        return bool(self.kernel._points) or any(isinstance(entry, Label) for entry in entries)

    def _inexact(self, x: Observation) -> bool:
        return self._quick.inexact or x.inexact

    def _f(self, x: Observation, theta: Observation) -> sp.Expr:
        terms, facts = self._likelihood.terms_at(x, theta.coordinates)
        return mass_of(terms, facts)

    def _of_theta(self, value: Any, x: Observation) -> Pointwise:
        names = self.kernel._function.shown if self.kernel._points is None else ()
        traceable = not isinstance(self.prior._form, Listed) and not any(
            p.weight.has(Opaque) for p in joint_pieces(self._likelihood.terms(x))
        )
        return Pointwise(
            value,
            self.prior.dimension,
            self._inexact(x),
            names or ("theta",),
            by_formula=traceable,
            domain=partial(self._domain, x),
        )

    def _domain(self, x: Observation, theta: Coordinates) -> Conjunction:
        """What the kernel needs of θ."""
        taken = self._likelihood.terms_at(x, theta)[1].constraints
        return tuple(c for c in taken if c.involves(*theta) and c.expr.free_symbols <= set(theta))

    def likelihood(self, x: Data) -> Pointwise:
        """The function θ ↦ f(x|θ) = dP_θ/dν(x).

        Examples
        --------
        >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
        >>> model.likelihood(2)(sp.Rational(1, 2))
        3/8
        """
        data = self._observed(x)
        return self._of_theta(partial(self._f, data), data)

    def evidence(self, x: Data, *, digits: int | None = None, certify: bool = False) -> Results:
        """m(x) = ∫ f(x|θ) dμ_Θ(θ): exactly 0 on C₀ and ∞ on C∞, and for a symbol right at every x.

        With `certify`, the error of an `Estimate` is a proved bound, or else the call is an `UndecidedError`.

        Examples
        --------
        >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))
        >>> model.evidence(sp.Rational(1, 2)), model.evidence(0), model.evidence(2)
        (log(2), oo, 0)
        """
        return (certified if certify else present)(
            *self._evidence(self._observed(x), digits, certify), digits
        )

    def log_evidence(self, x: Data, *, digits: int | None = None, certify: bool = False) -> Results:
        """log m(x).

        Examples
        --------
        >>> bm.Model(bm.Uniform(0, 1), lambda theta: bm.Bernoulli(theta)).log_evidence(1)
        -log(2)
        """
        m, inexact = self._evidence(self._observed(x), digits, certify)
        return (certified if certify else present)(logarithm(m, self._quick.facts), inexact, digits)

    def _undefined(self, x: Observation, infinite: bool) -> NullSetError:
        short = not isinstance(x.entries, sp.IndexedBase) and len(x.entries) <= 8
        place = Notation(False, x.inexact).point(x.coordinates) if short else "This x"
        why = (
            "C∞: the integral m(x) = ∫ f(x|θ) dμ_Θ(θ) diverges"
            if infinite
            else "C₀: f(x|θ) = 0 for almost every θ under the prior, so m(x) = 0"
        )
        return NullSetError(
            f"{place} lies in {why}, and f(x|θ)/m(x) is undefined. posterior_kernel(on_null=…) picks "
            "a version of the posterior there.",
            "Cinf" if infinite else "C0",
        )

    def derivative(self, x: Data) -> Pointwise:
        """The function θ ↦ dμ_{Θ|X}/dμ_Θ = f(x|θ)/m(x), or `NullSetError` on C₀ and C∞.

        Examples
        --------
        >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
        >>> model.derivative(2)(sp.Rational(1, 2))
        3/2
        """
        data, facts = self._observed(x), self._likelihood.facts
        m, inexact = self._evidence(data)
        data = data._replace(inexact=inexact)
        try:
            m, taken = normalising.normaliser(
                list(branches(m, m.free_symbols, facts)) if m.is_Piecewise else [Case(m)], facts
            )
        except Degenerate as error:
            raise self._undefined(data, error.infinite) from None
        note(taken)
        return self._of_theta(partial(self._ratio, data, m, taken), data)

    def _ratio(self, x: Observation, m: sp.Expr, taken: Any, theta: Observation) -> sp.Expr:
        return quotient(self._f(x, theta), m, self._likelihood.facts.given(*taken))

    def posterior(self, x: Data = _NO_DATA, *, within: SetLike | None = None) -> Measure:
        """The posterior given X = x, or given only that X lies `within` a set.

        A symbolic x is taken to lie outside C₀ and C∞. An undominated model is disintegrated.

        Raises
        ------
        NullSetError
            On C₀ and C∞.

        Examples
        --------
        >>> model = bm.Model(bm.Gamma(3, rate=2), lambda rate: bm.Exponential(rate))
        >>> model.posterior(4), model.posterior(within=sp.Interval(4, sp.oo))
        (Gamma(4, rate=6), Gamma(3, rate=6))
        """
        if (x is _NO_DATA) == (within is None):
            raise TypeError("posterior takes either the data x or within=, the set that they lie in.")
        return self._posterior(x) if within is None else self._given_within(Region(within))

    def _posterior(self, x: Any) -> Measure:
        data = self._observed(x)
        if found := self._grid and self._grid.update(data):
            if found[0] is None:
                raise self._undefined(data, infinite=False)
            return Measure._of(Listed(found[0], inexact=self._inexact(data), normalised=True))
        likelihood = self._likelihood
        if isinstance(likelihood, OfKernel) and not likelihood.is_dominated:
            return Measure._of(self._disintegration.at(data.coordinates, data.inexact))
        try:
            pieces = joint_pieces(likelihood.terms(data))
            taken = off_null_points(likelihood, data, pieces)
            return self._normalised([piece.within(*taken) for piece in pieces], self._inexact(data))
        except Degenerate as error:
            raise self._undefined(data, error.infinite) from None

    def _normalised(self, pieces: list[Piece], inexact: bool) -> Measure:
        rounded = (ROUNDED,) * any(ROUNDED in piece.where for piece in pieces)
        conditions, inexact = self._likelihood.facts.constraints + rounded, inexact or bool(rounded)
        form: Form = Pieces(pieces, self.prior.dimension, conditions, inexact)
        form, prior = normalising.normalised(form, self.prior.family), self.prior._form
        if isinstance(prior, Listed) and isinstance(form, Listed) and len(form.rows) < len(prior.rows):
            # The prior's points keep their places, at weight 0.
            form = Listed(prior.rows.scaled(sp.S.Zero).plus(form.rows), form.conditions, inexact)
        return Measure._of(form)

    @cached_property
    def _disintegration(self) -> Disintegration:
        joint, size = self.joint._raw, self.prior.dimension
        return Disintegration(
            joint, [(p._replace(point=p.point[:size]), p.point[size:]) for p in joint.pieces], Measure._of
        )

    def _given_within(self, region: Region) -> Measure:
        region.require_shape(self._outcomes)
        pieces = [
            source.then(term) for source, form in self._bound.branches for term in chance_of(region, form)
        ]
        try:
            return self._normalised(pieces, self._likelihood.inexact or region.inexact)
        except Degenerate as error:
            problem = (
                "infinite measure under the marginal"
                if error.infinite
                else "probability 0. For an exact observation, use posterior(x)"
            )
            raise NullSetError(f"This set has {problem}.", "Cinf" if error.infinite else "C0") from None

    def posterior_kernel(self, on_null: Measure | None = None) -> Kernel:
        """The kernel x ↦ posterior. On C₀ ∪ C∞ it is `on_null`, and without that it raises there.

        Examples
        --------
        >>> model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))
        >>> model.posterior_kernel(on_null=model.prior)(2)
        Uniform(0, 1)
        """
        if on_null is not None:
            on_null = as_measure(on_null)
            if not is_probability(on_null._form) or on_null.dimension != self.prior.dimension:
                raise MeasureError("on_null must be a probability measure on the parameter space.")
        kernel, size = Kernel(Version(self.posterior, on_null)), self._likelihood.dimension
        kernel._function.shown = (
            tuple(f"x_{i + 1}" for i in range(size)) if isinstance(size, int) and 1 < size <= 6 else ("x",)
        )
        return kernel

    def _written(self, latex: bool) -> str:
        notation = Notation(latex)
        theta = r"\Theta \sim " if latex else "Θ ~ "
        return (
            theta
            + notation.measure(self.prior._form)
            + notation.choose(";  X | Θ: ", r",\quad X \mid \Theta \colon\; ")
            + self.kernel._written(latex)
        )

    def __repr__(self) -> str:
        return self._written(latex=False)

    def _latex(self, printer: Any) -> str:
        return self._written(latex=True)


def _as_prior(prior: Any) -> Measure:
    measure = as_measure(prior)
    if not measure._raw.is_whole and not is_sigma_finite(measure._form):
        raise MeasureError("The prior must be σ-finite.")
    return measure
