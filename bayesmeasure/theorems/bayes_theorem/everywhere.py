"""A statement about all sets B and D is an equation between two measures on the pairs (x, θ).

One of them comes from the likelihood and Bayes' formula. The other comes from the joint measure
μ_Θ ⊗ P, its marginal and its disintegration, which know nothing of densities.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Literal

import sympy as sp

from bayesmeasure.answers import is_finite, present
from bayesmeasure.bayes import Model, joint_pieces
from bayesmeasure.bayes.evidence import evidence
from bayesmeasure.checking import Undefined, attempted, compare, conjunction, undefined_if_invalid
from bayesmeasure.core import LimitError, UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.integration import integrate
from bayesmeasure.measures import Measure
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.kernels import Kernel, binding
from bayesmeasure.measures.operations import combining, images
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Pieces,
    Sheet,
    applying,
    canonical_pieces,
    of_coordinates,
    of_keys,
    where_positive,
)
from bayesmeasure.regions import Piece, all_smoothed
from bayesmeasure.statistics import symbols_of
from bayesmeasure.symbolic import Numerical
from bayesmeasure.tables import Fibres, Table
from bayesmeasure.theorems.bayes_theorem.rectangles import (
    Rectangle,
    box_of,
    require_parameters,
    rounded,
    sides_of,
)

#: Measures on (x, θ) are written out for data with at most this many coordinates.
MOST_COORDINATES = 5


def _like(form: Form, pieces: Sequence[Piece]) -> Form:
    """The same measure, written with other pieces."""
    return Pieces(pieces, form.dimension, form.conditions, form.inexact, form.normalised)


def _tabulated(form: Form) -> Form:
    """A sum of atoms as a table, in which two such measures are compared row by row."""
    if isinstance(form, Listed) or any(piece.variables or piece.parameters for piece in form.pieces):
        return form
    if not form.pieces or any(piece.where for piece in form.pieces):
        table = form.table if form.pieces else None
    else:
        weights = [present(piece.weight, form.inexact) for piece in form.pieces]
        table = Table.of([points.key(piece.point) for piece in form.pieces], weights)
    return form if table is None else Listed(table, form.conditions, form.inexact)


def _on_fibres(joint: Form, size: int) -> Kernel:
    """The disintegration of a table along its first coordinates."""
    rows = joint.table.positive()  # type: ignore[union-attr]
    laws = {}
    for x, fibre in Fibres(rows, rows.columns[:size]).items():
        law = fibre.marginal(range(size, joint.dimension)).normalized()
        laws[x] = Measure._of(Listed(law, joint.conditions, joint.inexact, normalised=True))
    return Kernel(laws)


class _ByDensity(Pieces):
    """A measure by its density, with what it mixes over integrated out. That is done when it is shown."""

    def __init__(self, form: Form, names: list[str]) -> None:
        Form.__init__(self, form.conditions, form.inexact, form.normalised)
        self.form, self.names, self.dimension = form, names, form.dimension

    def _written_out(self) -> list[Piece]:
        return [applying.named(piece, self.names) for piece in canonical_pieces(self.form)]


def _has_integral(form: Form) -> bool:
    """Whether the density has no closed form."""
    sheets = () if isinstance(form, Listed) else form.sheets
    return any(sheet.fibre.variables or sheet.fibre.weight.has(Numerical) for sheet in sheets)


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{i + 1}" for i in range(count)]


class Everywhere:
    """The steps as equations between measures on (x, θ)."""

    def __init__(self, model: Model, candidate: Kernel | None) -> None:
        self.model, self.candidate, self.likelihood = model, candidate, model._likelihood
        self.size, self.prior = self.likelihood.dimension, model.prior._form
        self._evidences: dict[tuple[sp.Expr, ...], sp.Expr] = {}
        self._joint_pieces: dict[tuple[sp.Expr, ...], list[Piece]] = {}

    def _measure(self, pieces: list[Piece], dimension: int) -> Form:
        return Pieces(pieces, dimension, self.likelihood.facts.constraints, self.likelihood.inexact)

    # By way of the joint measure

    def _require_few_coordinates(self) -> None:
        if not isinstance(self.size, int) or self.size > MOST_COORDINATES:
            raise LimitError(f"The data have more than {MOST_COORDINATES} coordinates.")

    @cached_property
    def marginal(self) -> Form:
        """μ_X."""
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
        return _like(form, all_smoothed((sheet.unfolded() for sheet in sheets), form.facts, weight=False))

    @cached_property
    def joint(self) -> Form:
        """The law of (X, Θ), with the data first."""
        width = self.prior.dimension
        return images.marginal(
            self.model.joint._raw, [*range(width, width + self.marginal.dimension), *range(width)]
        )

    def _along(self, law: Form, kernel: Kernel) -> Form:
        """law ⊗ kernel. It does not exist if the kernel is no measure on a set that is not null."""
        if not isinstance(law, Listed):  # the kernel may be anything where the law has no mass
            parts = all_smoothed(law.pieces, law.facts, point=False)
            pieces = [p._replace(where=where) for p in parts for where in where_positive(p, law.facts)]
            law = _like(law, pieces)
        try:
            with undefined_if_invalid():
                return binding.joint(law, binding.bind(law, kernel._function))
        except Undefined as error:
            # The library's own posterior exists almost everywhere if the prior is finite.
            missing = self.candidate is not None or not is_finite(self.prior.mass)
            message = str(error).replace("the prior", "the marginal")
            raise (Undefined if missing else UndecidedError)(message) from error

    @cached_property
    def posterior(self) -> Kernel:
        if self.candidate is not None:
            return self.candidate
        return Kernel(cache(self.model.posterior)) if self._is_table else self.model.posterior_kernel()

    @cached_property
    def _is_table(self) -> bool:
        return isinstance(self.joint, Listed) and not self.joint.parameters

    @cached_property
    def rebuilt(self) -> Form:
        """μ_X ⊗ posterior."""
        rebuilt = self._along(self.marginal, self.posterior)
        require_parameters(rebuilt.dimension - self.size, self.prior.dimension)
        return rebuilt

    @cached_property
    def disintegrated(self) -> Form:
        """μ_X ⊗ posterior, for a posterior that does not come from Bayes' formula."""
        if self.candidate is not None:
            return self.rebuilt
        # Only a finite measure is disintegrated, but μ_X ⊗ posterior is the joint measure by definition.
        if not is_finite(self.prior.mass):
            return self.joint
        if self._is_table:
            return self._along(self.marginal, _on_fibres(self.joint, self.size))
        return self._along(self.marginal, Kernel(self.model._disintegration))

    # By way of the likelihood

    @cached_property
    def on_nu(self) -> list[Piece]:
        """The pieces of ν."""
        self._require_few_coordinates()
        return [piece.renamed() for piece in self.likelihood.dominating.pieces]

    def _evidence(self, piece: Piece) -> sp.Expr:
        if piece.point not in self._evidences:
            self._evidences[piece.point] = evidence(self.likelihood, of_coordinates(piece.point))
        return self._evidences[piece.point]

    def _terms(self, piece: Piece) -> list[Piece]:
        """f(x|θ)·μ_Θ, at the piece's point x."""
        if piece.point not in self._joint_pieces:
            self._joint_pieces[piece.point] = joint_pieces(self.likelihood.terms(of_coordinates(piece.point)))
        return self._joint_pieces[piece.point]

    @cached_property
    def weighted(self) -> Form:
        """m·ν."""
        pieces = (piece.times(self._evidence(piece)) for piece in self.on_nu)
        return self._measure(all_smoothed(pieces, self.likelihood.facts), self.size)

    def _with_likelihood(self, pieces: list[Piece]) -> Form:
        """f(x|θ)·(a measure on x ⊗ μ_Θ)."""
        found = [piece.then(part) for piece in pieces for part in self._terms(piece)]
        return self._measure(found, self.size + self.prior.dimension)

    # The steps

    def _same(self, left: Form, right: Form) -> Verdict:
        left, right = _tabulated(left), _tabulated(right)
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
        if _has_integral(left) or _has_integral(right):
            # The rectangle would take too long to measure again.
            return replace(verdict, witness=self._rectangle(sides), lhs=lhs, rhs=rhs)
        for tried in (list(map(rounded, sides)), sides):
            a, b = lhs(box_of(tried)), rhs(box_of(tried))
            if compare(a, "=", b, left.facts).status == "refuted" and (b == 0 or not null):
                break
        return replace(verdict, witness=self._rectangle(tried), lhs=a, rhs=b)

    def _shown(self, form: Form) -> Measure:
        """The measure as a table, or by its density in x and θ."""
        if isinstance(form, Listed):
            return Measure._of(form)
        names = [*_numbered("x", self.size), *_numbered("theta", form.dimension - self.size)]
        return Measure._of(_ByDensity(form, names))

    def _rectangle(self, sides: list[Any]) -> Rectangle:
        return Rectangle(box_of(sides[: self.size]), box_of(sides[self.size :]))

    def marginal_density(self) -> Verdict:
        return self._same(self.marginal, self.weighted)

    def _null_set(self, name: Literal["C0", "Cinf"]) -> tuple[str, Any]:
        """C₀ or C∞, and what to call it. If ν is a table, only its atoms can give the set any mass."""
        if not isinstance(nu := _tabulated(self._measure(self.on_nu, self.size)), Listed) or symbols_of(
            self.model
        ):
            return "The set", getattr(self.model, name)
        value = {"C0": 0, "Cinf": sp.oo}[name]
        atoms = [points.key(atom.point) for atom in nu.pieces if present(self._evidence(atom)) == value]
        return "Among the atoms of ν, the set", of_keys(atoms)

    def _is_null(self, name: Literal["C0", "Cinf"], measure: Form) -> Verdict:
        subject, members = self._null_set(name)
        mass = Measure._of(measure)(members)
        verdict = compare(mass, "=", 0, self.likelihood.facts)
        reason = f"{subject} is {members}, and its measure is {mass}."
        return replace(verdict, reason=reason, lhs=mass, rhs=0, witness=None if verdict else members)

    def zero_set_is_null(self) -> Verdict:
        return self._is_null("C0", self.marginal)

    def infinite_set_is_null(self) -> Verdict:
        return self._is_null("Cinf", self._measure(self.on_nu, self.size))

    def identity_a(self) -> Verdict:
        first = attempted(lambda: self._same(self.rebuilt, self.joint), "The posterior")
        second = attempted(
            lambda: self._same(self.joint, self._with_likelihood(self.on_nu)), "The likelihood"
        )
        parts = {"definition of the posterior": first, "Fubini": second}
        verdict = conjunction(parts, "All three agree.")
        # The sides and the witness are shown once, from the part that settles the verdict.
        shown = first if first.status == verdict.status else second
        bare = {name: replace(part, lhs=None, rhs=None, witness=None) for name, part in parts.items()}
        return replace(verdict, lhs=shown.lhs, rhs=shown.rhs, steps=bare)

    def identity_b(self) -> Verdict:
        return self._same(self.rebuilt, self._along(_tabulated(self.weighted), self.posterior))

    def absolute_continuity(self) -> Verdict:
        # The posterior is ≪ μ_Θ for almost every x exactly when μ_X ⊗ posterior ≪ μ_X ⊗ μ_Θ.
        left = _tabulated(self.disintegrated)
        right = _tabulated(combining.multiplied([self.marginal, self.prior]))
        return self._explained(comparison.absolutely_continuous(left, right), left, right, null=True)

    def derivative(self) -> Verdict:
        # μ_X ⊗ posterior should be f(x|θ)/m(x) · (μ_X ⊗ μ_Θ). The evidence rides along as a last
        # coordinate, so that each piece is split into the cases of its formula.
        facts, over_evidence = self.likelihood.facts, []
        for piece in self.marginal.pieces:
            carried = piece._replace(point=(*piece.point, self._evidence(piece)))
            for part in all_smoothed([carried], facts, weight=False):
                *x, m = part.point
                if m != 0 and m is not sp.oo:
                    over_evidence.append(part._replace(point=tuple(x)).times(1 / m))
        return self._same(self.disintegrated, self._with_likelihood(over_evidence))
