"""The likelihood f(x|θ) = dP_θ/dν(x), on each piece of the prior.

It comes from a kernel, against the default ν or the user's, or it is the user's own version of f.
"""

from functools import cached_property
from typing import Any, Protocol

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import agree, formula
from bayesmeasure.callables import frozen
from bayesmeasure.core import MeasureError, NotDominatedError
from bayesmeasure.domains import Coordinates, Function, nonnegative_float, points
from bayesmeasure.integration import mass_of
from bayesmeasure.measures import Measure, is_sigma_finite, quotient
from bayesmeasure.measures.densities import (
    Reference,
    bases,
    collapsed,
    comparison,
    density_terms,
    layout,
    leaves,
    product_of_terms,
)
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.kernels import Bound, Branch, Kernel, binding
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.operations import combining, images, measure_of, sides_of
from bayesmeasure.measures.terms import (
    Form,
    Observation,
    Pieces,
    Power,
    Product,
    Region,
    applying,
    as_set,
    of_coordinates,
    positions,
)
from bayesmeasure.regions import Constraint, Facts, Piece, disjoint, facts_of, nonnegative, smoothed
from bayesmeasure.symbolic import Continuous, Numerical, Opaque, Singular

#: A piece of the prior, and the likelihood on it as a sum of pieces.
Terms = list[tuple[Piece, list[Piece]]]


class Likelihood(Protocol):
    """What Bayes' formula needs of a model."""

    dimension: Any
    facts: Facts
    inexact: bool

    @property
    def dominating(self) -> Form: ...

    @property
    def bound(self) -> Bound: ...

    def terms(self, x: Observation) -> Terms:
        """f(x|θ) on each piece of the prior."""

    def terms_at(self, x: Observation, theta: Coordinates) -> tuple[list[Piece], Facts]:
        """f(x|θ) at one θ, which may be symbolic, with what it takes for granted."""


def chance_of(region: Region, form: Form) -> list[Piece]:
    """P_θ(A), the likelihood of knowing only that X ∈ A, as a sum of pieces."""
    # An event in a statistic, such as a sum, is found from the law of that.
    several = isinstance(form, Product | Power) and region.predicate is not None and form.dimension != 1
    if several and not (chance := measure_of(form, region)).has(Numerical):
        return [Piece(weight=chance)]
    chances = []
    for part, side in sides_of(form, region.members) or [(form, region)]:
        inside = combining.restricted(part.marked(form.conditions), side if side is region else Region(side))
        terms = [piece._replace(point=()) for piece in inside.pieces]
        closed = collapsed(terms, form.facts) if terms else Piece(weight=sp.S.Zero)
        if closed.weight.has(Numerical) and side is region:
            chances.append(terms)
        else:
            chances.append([closed._replace(weight=tidy(closed.weight, form.facts.given(*closed.where)))])
    return product_of_terms(chances, form.facts)


class MovingAtoms:
    """θ ↦ the set on which P_θ has mass that moves with θ. No σ-finite measure charges them all."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def __call__(self, *theta: Any) -> Any:
        form = self.kernel(*theta)._form
        pinned = [s for s in form.sheets if "pinned" in s.kinds]
        return as_set(
            [w for s in pinned for w in comparison.support(s, form.facts)],
            positions(form.dimension),
            form.facts,
        )

    def __repr__(self) -> str:
        return "θ ↦ the atoms of P_θ"


class OfKernel:
    """The density of a kernel."""

    def __init__(
        self, kernel: Kernel, bound: Bound, nu: Form | None, pooled: tuple[Branch, ...] = ()
    ) -> None:
        self.kernel, self.bound, self.nu, self.pooled = kernel, bound, nu, pooled
        self.dimension = bound.branches[0].form.dimension
        self.facts = facts_of(bound.conditions + (nu.conditions if nu else ()))
        self.inexact = bound.inexact or (nu is not None and nu.inexact)

    @cached_property
    def is_dominated(self) -> bool:
        """False if an atom or a curve of P_θ moves with a continuous parameter."""
        return not any(
            self._moves(c, source)
            for source, form in self.bound.branches
            if any(isinstance(v, Continuous | Singular) for v in source.variables)
            for leaf in leaves(form)
            if leaf.law is None or leaf.dimension > 1
            for sheet in leaf.sheets
            for c in sheet.fibre.where
            if c.relation in ("==", "integer", "cantor") and c.involves(*positions(leaf.dimension))
        )

    def _moves(self, equation: Constraint, source: Piece) -> bool:
        """Whether it varies smoothly with a continuous θ. ⌊θ⌋ does not move, but jumps."""
        diffuse = [v for v in source.variables if isinstance(v, Continuous | Singular)]
        parts = smoothed(source._replace(point=(equation.expr,)), self.facts, weight=False)
        return equation.involves(*diffuse) and any(part.point[0].has(*diffuse) for part in parts)

    @cached_property
    def reference(self) -> Reference:
        if not self.is_dominated:
            raise NotDominatedError(
                "No σ-finite measure dominates this model: P_θ puts mass on a set that moves with θ, and "
                "uncountably many such sets cannot all be charged. So there is no likelihood, although "
                "posterior(x) still works, by disintegration.",
                MovingAtoms(self.kernel),
            )
        if self.nu is None:
            return Reference([*self.bound.branches, *self.pooled], self.facts)
        self._require_domination(self.nu)
        return Reference([*self.bound.branches, (Piece(), self.nu)], self.facts)

    def _require_domination(self, nu: Form) -> None:
        if not is_sigma_finite(nu):
            raise NotDominatedError("The dominating measure must be σ-finite.", sp.S.UniversalSet)
        for source, form in self.bound.branches:
            rows = (
                isinstance(form, Power)
                and isinstance(nu, Power)
                and form.count == nu.count
                and not (form.columns or nu.columns)
            )
            mine, theirs = (form.factor, nu.factor) if rows else (form, nu)  # type: ignore[attr-defined]
            if not rows and len(leaves(form)) + len(leaves(nu)) > 2 and form.dimension > 6:
                mine, theirs = images.marginal(form, [0]), images.marginal(nu, [0])
            # P_θ ≪ ν for almost every θ exactly when prior ⊗ P ≪ prior ⊗ ν.
            prior = Pieces([source._replace(weight=sp.S.One)], len(source.point))
            mixed = binding.mixture(
                prior, Bound([Branch(prior.pieces[0], mine)], self.facts.constraints, False)
            )
            if (verdict := comparison.absolutely_continuous(mixed, theirs)).status == "refuted":
                raise NotDominatedError(
                    f"The kernel has mass on {verdict.witness}, which is null for the dominating measure.",
                    verdict.witness,
                )

    @property
    def dominating(self) -> Form:
        return (
            bases.base_of(self.reference.members, self.facts)
            if self.nu is None or not self.reference
            else self.nu
        )

    def _of(self, form: Form, x: Observation, marks: Any, facts: Facts) -> list[Piece]:
        terms = density_terms(form, x, marks, facts)
        if self.nu is None or not terms:
            return terms
        scale = quotient(sp.S.One, density(self.nu, x, self.reference), self.facts)
        return [] if scale == 0 else [term.times(scale) for term in terms]

    def terms(self, x: Observation) -> Terms:
        marks = self.reference.at(x)
        return [
            (source, self._of(form, x, marks, self.facts.given(*form.conditions)))
            for source, form in self.bound.branches
        ]

    def terms_at(self, x: Observation, theta: Coordinates) -> tuple[list[Piece], Facts]:
        reference = self.reference
        form = self.kernel(points.key(theta))._form
        facts = self.facts.given(*form.conditions)
        marks = reference.at(x)
        if marks is None and layout(form) != layout(self.bound.branches[0].form):
            marks = Reference([*reference.members, (Piece(), form)], self.facts).at(x)
        return self._of(form, x, marks, facts), facts


class Given:
    """The user's own version f(x, *θ) of the density."""

    def __init__(self, prior: Form, f: Any, nu: Form) -> None:
        if not callable(f):
            raise TypeError(f"The likelihood must be a function f(x, *theta), not {f!r}.")
        if not is_sigma_finite(nu):
            raise NotDominatedError("The dominating measure must be σ-finite.", sp.S.UniversalSet)
        self.prior, self.f, self.dominating, self.dimension = prior, frozen(f), nu, nu.dimension
        self.facts, self.inexact = facts_of(prior.conditions + nu.conditions), prior.inexact or nu.inexact
        self.names = Function(f, "The likelihood").names[1:]

    def _value(
        self, x: Observation, pieces: list[Piece], listing: bool = True
    ) -> list[tuple[Piece, sp.Expr]]:
        point = x.coordinates
        f = Function(_AtData(self.f, len(point), len(self.names)), "The likelihood")
        found = []
        for piece, result in applying.applied(
            pieces if listing else [p._replace(variables=()) for p in pieces], self.facts, f, point
        ):
            value = (
                f.opaque(point + piece.point, nonnegative_float) if result is None else f.made_exact(result)
            )
            found.append((piece, applying.as_number(value, f)))
        self.inexact |= f.inexact
        return found

    def terms(self, x: Observation) -> Terms:
        found = self._value(x, binding.sources(self.prior, self.names, self.facts))
        for piece, value in found:
            if not value.has(Opaque) and not x.is_symbolic:
                applying.required(
                    piece,
                    nonnegative(value),
                    self.facts,
                    f"A likelihood must be ≥ 0, but {formula(value, True)} is not.",
                )
        return [(piece, self._on_support(x, sp.oo if value is sp.zoo else value)) for piece, value in found]

    def _on_support(self, x: Observation, value: sp.Expr) -> list[Piece]:
        """A value of f as terms. Where ν has no mass, f is no density of anything, and counts as 0."""
        nu = self.dominating
        terms = [] if value == 0 else density_terms(nu, x, None, self.facts)
        return [
            Piece((), where, value)
            for where in disjoint((t.where for t in terms if not t.variables), self.facts)
        ]

    def terms_at(self, x: Observation, theta: Coordinates) -> tuple[list[Piece], Facts]:
        found = self._value(x, [Piece(point=theta)])
        return [
            t.within(*p.where) for p, value in found for t in self._on_support(x, p.weight * value)
        ], self.facts

    @cached_property
    def bound(self) -> Bound:
        """The kernel f( · |θ)·ν on each piece of the prior."""
        branches = []
        for source in binding.sources(self.prior, self.names, self.facts):
            pieces, theta = [], source._replace(weight=sp.S.One)
            for piece in map(Piece.renamed, self.dominating.pieces):
                for path, value in self._value(of_coordinates(piece.point), [theta], listing=False):
                    pieces.append(piece.within(*path.where[len(source.where) :]).times(path.weight * value))
            conditions = self.facts.constraints + source.where
            branches.append(Branch(source, Pieces(pieces, self.dimension, conditions, self.inexact, True)))
        return Bound(branches, self.facts.constraints, self.inexact)

    def require_markov(self) -> None:
        """Refuse an f that is shown, in closed form, not to integrate to 1."""
        few = isinstance(self.dimension, int) and (self.dimension <= 3 or (self.dominating.size or 99) <= 64)
        if not few or (self.prior.size or 0) > 50:
            return
        for source, form in self.bound.branches:
            if any(piece.weight.has(Opaque) for piece in form.pieces):
                continue
            if (mass := mass_of(form.pieces, form.facts, patient=False)).has(Numerical):
                continue
            if (finding := agree(source, mass, sp.S.One, self.facts, self.inexact)).status == "refuted":
                theta = user_point(finding.point, False)
                raise MeasureError(
                    f"The kernel must be Markov, but f( · |θ) does not integrate to 1 at θ = {theta}."
                )

    def __call__(self, *theta: Any) -> Measure:
        """P_θ = f( · |θ)·ν."""
        call = _AtData(self.f, self.dimension, len(self.names))
        return Measure._of(self.dominating).weight(lambda *x: call(*x, *theta))


class _AtData:
    """f(x, *θ) as a function of the coordinates of x and then of θ."""

    def __init__(self, f: Any, size: int, parameters: int) -> None:
        self.f, self.size, self.parameters = f, size, parameters
        self.__name__ = getattr(f, "__name__", "f")

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.f,)

    def __call__(self, *entries: Any) -> Any:
        x, theta = entries[: self.size], entries[self.size :]
        return self.f(
            x[0] if self.size == 1 else x, *((theta,) if self.parameters == 1 < len(theta) else theta)
        )
