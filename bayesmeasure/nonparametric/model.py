"""Given draws x₁, …, xₙ from P ~ DP(α), the posterior is DP(α + δ_{x₁} + … + δ_{xₙ}).

This is no case of Bayes' formula unless α is discrete. Each P lives on countably many atoms, and a continuous
part of α scatters them. A σ-finite ν has only countably many atoms, so almost every P has some that ν misses.
"""

from collections import Counter
from functools import cached_property, partial
from typing import Any, NoReturn

import sympy as sp

from bayesmeasure.answers import certified, decide, present
from bayesmeasure.bayes import KINDS, Model
from bayesmeasure.callables import note
from bayesmeasure.core import (
    MeasureError,
    NotDominatedError,
    NullSetError,
    Provenance,
    UndecidedError,
    provenance_of,
)
from bayesmeasure.domains import points
from bayesmeasure.measures import Finite, Measure, form_of, radon_nikodym
from bayesmeasure.measures.interop.conversion import as_kernel, as_measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import Notation, user_point
from bayesmeasure.measures.terms import Form, Observation, Pieces, observed
from bayesmeasure.nonparametric.process import DirichletProcess, mixed, with_atoms
from bayesmeasure.nonparametric.realisation import Reading, count_of_draws
from bayesmeasure.nonparametric.singularity import split
from bayesmeasure.nonparametric.support import outside_support
from bayesmeasure.nonparametric.urn import chance_of_counts
from bayesmeasure.regions import Piece, between, zero
from bayesmeasure.symbolic import Discrete, exact


def rows_of(data: Observation, width: int) -> Counter[Any]:
    """How often each point comes among the data."""
    entries = data.coordinates
    rows = Counter(entries[i : i + width] for i in range(0, len(entries), width))
    return Counter({points.key(row): k for row, k in rows.items()})


def updated(prior: DirichletProcess, data: Observation, count: sp.Expr) -> DirichletProcess:
    """The posterior given `count` draws."""
    base = prior._base._form
    if isinstance(x := data.entries, sp.IndexedBase):
        i = Discrete("i")
        point = tuple(x[base.dimension * i + j] for j in range(base.dimension))
        atoms: Form = Pieces([Piece((i,), between(0, i, count - 1), point=point)], base.dimension)
        return with_atoms(base, atoms)
    if not (rows := rows_of(data, base.dimension)):
        return prior
    if (stray := outside_support(base, list(rows))) is not None:
        raise NullSetError(
            f"{Notation(False, data.inexact).point(stray)} lies outside the support of the base, so no draw "
            "comes near it and the posterior is undefined there.",
            "C0",
        )
    return with_atoms(base, Finite(list(rows), list(rows.values()))._form.marked(inexact=data.inexact))


class _Atoms:
    """P ↦ the set of its atoms, which carries P and is null for almost every other draw."""

    def __call__(self, P: Measure) -> Any:
        return P.atoms

    def __repr__(self) -> str:
        return "P ↦ the atoms of P"


def dominating(process: DirichletProcess) -> Measure:
    """A σ-finite measure that dominates almost every P, or `NotDominatedError`."""
    if split(process._base)[1].mass != 0:
        raise NotDominatedError(
            "No σ-finite measure dominates this model. Each P lives on its own countable set of atoms, and "
            "the continuous part of the base scatters these over uncountably many disjoint sets. So there is "
            "no likelihood, but the posterior needs none.",
            _Atoms(),
        )
    return process._base.base


def _chance_under(rows: Counter[Any], scale: Any, P: Measure) -> Any:
    """∏ P({xᵢ}), times a constant."""
    result = scale
    for key, k in rows.items():
        result = result * P({key}) ** k
    return result


class DirichletModel(Model):
    """A model whose prior is a Dirichlet process, and whose kernel draws from its point."""

    prior: DirichletProcess

    def __init__(self, prior: Any, kernel: Any, dominating: Any = None) -> None:
        kernel = as_kernel(kernel)
        reading = Reading(prior._base._form, kernel._function)
        value = form_of(reading.result)
        self.__dict__.update(prior=prior, kernel=kernel, _reading=reading, _value=value, _nu=None)
        if dominating is not None:
            self.__dict__["_nu"] = (nu := as_measure(dominating))._form
            if not (verdict := self._counting << nu):
                raise NotDominatedError("This measure does not dominate the kernel.", verdict.witness)

    _reading: Reading
    _value: Form

    @cached_property
    def _provenance(self) -> Provenance:
        return provenance_of(self.prior)

    @cached_property
    def _count(self) -> sp.Expr:
        if (count := count_of_draws(self._value)) is None:
            raise UndecidedError(
                "The posterior is a Dirichlet process only if the data are draws from P, as in lambda P: "
                "P ** n. For data that depend on P(A), take prior.pushforward(lambda P: P(A)) as the prior."
            )
        return count

    @property
    def _likelihood(self) -> NoReturn:
        self._counting  # noqa: B018
        raise UndecidedError("This is not worked out for a parameter that is a measure.")

    def _observed(self, x: Any) -> Observation:
        return observed(x, self._value.dimension, "The data", [self._value])

    @cached_property
    def joint(self) -> Measure:
        """There is none on numbers, since θ is a measure."""
        raise UndecidedError("θ is a measure here. Take marginal for the law of the data.")

    @cached_property
    def marginal(self) -> Measure:
        """The law of the data, from Pólya's urn."""
        return Measure._of(mixed(self._reading))

    @cached_property
    def _counting(self) -> Measure:
        """Counting measure on the data that can come, or `NotDominatedError`."""
        return (dominating(self.prior) if self._count != 0 else self.prior._base) ** self._count

    @property
    def dominating(self) -> Measure:
        """Counting measure on the atoms of a discrete base, and otherwise `NotDominatedError`."""
        return self._counting if self._nu is None else Measure._of(self._nu)

    @cached_property
    def C0(self) -> Any:
        """The data in which some point is no atom of the base."""
        atoms, size = self._counting.atoms, self._value.dimension
        if isinstance(atoms, frozenset):
            return frozenset()
        return sp.Complement(sp.S.Reals if size == 1 else sp.S.Reals**size, atoms, evaluate=size == 1)

    @cached_property
    def Cinf(self) -> Any:
        """The empty set, since m(x) is a probability."""
        return frozenset() if isinstance(self._counting.atoms, frozenset) else sp.S.EmptySet

    def _against_nu(self, data: Observation) -> sp.Expr:
        """The factor that turns a probability into a density against ν."""
        counting = self._counting
        if data.is_symbolic:
            raise UndecidedError("The chance of the data depends on which of them tie, so it needs numbers.")
        if self._nu is None:
            return sp.S.One
        return exact(radon_nikodym(counting, self.dominating)(user_point(data.coordinates, False)))

    def _evidence(
        self, x: Observation, digits: int | None = None, certify: bool = False
    ) -> tuple[sp.Expr, bool]:
        scale, base = self._against_nu(x), self.prior._base
        counts = [(exact(base({key})), k) for key, k in rows_of(x, base.dimension).items()]
        return scale * chance_of_counts(counts, base._form.mass), x.inexact or base._form.inexact

    def log_evidence(self, x: Any, *, digits: int | None = None, certify: bool = False) -> Any:
        """log m(x)."""
        m, inexact = self._evidence(self._observed(x))
        return (certified if certify else present)(-sp.oo if m == 0 else sp.log(m), inexact, digits)

    def likelihood(self, x: Any) -> Any:
        """The function P ↦ ∏ P({xᵢ}), for a discrete base."""
        data = self._observed(x)
        return partial(_chance_under, rows_of(data, self._reading.base.dimension), self._against_nu(data))

    def derivative(self, x: Any) -> Any:
        """The function P ↦ f(x|P)/m(x), for a discrete base."""
        data = self._observed(x)
        if decide(zero(m := self._evidence(data)[0])):
            raise self._undefined(data, infinite=False)
        rows = rows_of(data, self._reading.base.dimension)
        return partial(_chance_under, rows, present(self._against_nu(data) / m, self._reading.inexact))

    def _posterior(self, x: Any) -> Measure:
        note(self._value.conditions)
        return updated(self.prior, self._observed(x), self._count)

    def _given_within(self, region: Any) -> Measure:
        raise UndecidedError(
            "Given only a set that the data lie in, the posterior is a mixture of Dirichlet processes, which "
            "is not worked out."
        )

    def posterior_kernel(self, on_null: Any = None) -> Kernel:
        """The kernel x ↦ posterior. Off the support of the base it is `on_null`, or raises."""
        if on_null is not None and not isinstance(on_null, DirichletProcess):
            raise MeasureError("on_null must be a probability measure on the parameter space.")
        return Kernel(partial(self._version, on_null))

    def _version(self, on_null: Measure | None, x: Any) -> Measure:
        try:
            return self.posterior(x)
        except NullSetError:
            if on_null is None:
                raise
            return on_null

    def _written(self, latex: bool) -> str:
        notation = Notation(latex)
        prior, value = notation.measure(self.prior._form), notation.measure(self._value)
        return notation.choose(
            f"P ~ {prior};  X | P ~ {value}", rf"P \sim {prior},\quad X \mid P \sim {value}"
        )


@KINDS.rule(10, on=DirichletProcess)
def _with_measure_as_parameter(prior: DirichletProcess) -> type[Model]:
    return DirichletModel
