"""What the calls of this package need from a sample space (Ω, ℙ).

There are two kinds. A `Listed` space holds arrays with one entry per outcome, and a `Charted` one
holds formulas in the coordinates. Each has its own form for the three things that live on it:

=========  =========================  ==================  ======================
Type       Meaning                    Listed              Charted
=========  =========================  ==================  ======================
Value      a function on Ω            a column            a formula
Condition  a subset of Ω              an array of bools   a SymPy condition
Algebra    a σ-algebra on Ω           a partition         generating formulas
=========  =========================  ==================  ======================

Conditions of both kinds combine with ``&``, ``|`` and ``~``.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from bayesmeasure.core import (
    MOST_CASES,
    MOST_OUTCOMES,
    LimitError,
    MeasureError,
    NotMeasurableError,
    NullSetError,
    Verdict,
)
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import Region
from bayesmeasure.spaces import names
from bayesmeasure.spaces.names import Name
from bayesmeasure.symbolic import Smallest, by_extremes, in_order
from bayesmeasure.tables import Table

Value: TypeAlias = Any
Condition: TypeAlias = Any
Algebra: TypeAlias = Any
Values = tuple[Value, ...]


class Outcomes(ABC):
    """A sample space with its probability measure.

    Attributes
    ----------
    coordinates : tuple of Value
    whole : Condition
        Ω itself.
    coarse : Algebra or None
        The space's own σ-algebra, where that is smaller than the one the coordinates generate.
    named : dict
        Where each of the user's named variables lies among the coordinates.
    inexact : bool
        Whether a float went into the measure.
    """

    coordinates: Values
    whole: Condition
    inexact: bool
    #: Whether a function on Ω is a SymPy formula, and not a column of values.
    has_formulas = False
    #: The same space with hitting times added, once there is one. Its `suited` picks which to ask.
    extension: Any = None
    #: The `hierarchy.Graph` of a space that `joint` has built.
    graph: Any = None
    #: The names of the variables that `given` has fixed.
    observed: tuple[str, ...] = ()

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.coarse: Algebra | None = None
        self.named: dict[str, slice] = {}
        self.identity = os.urandom(16)  # kept by a pickled copy, which is still the same space

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "graph"}  # it holds lambdas

    def indices_of(self, values: Values) -> list[int] | None:
        """The places of the values among the coordinates, if they are distinct coordinates."""
        places = {id(coordinate): i for i, coordinate in enumerate(self.coordinates)}
        indices = [places[id(value)] for value in values if id(value) in places]
        return indices if len(set(indices)) == len(values) else None

    def has_few_values(self, values: Values) -> bool:
        """Whether the values are known to be finitely many."""
        return self.measure._form.size is not None

    def show_in_terms_of(self, values: Values, arguments: dict[Name, Value], inexact: bool) -> Name | None:
        """The values as formulas in some named functions on Ω, if this space has such formulas."""
        return None

    # Functions and sets

    @abstractmethod
    def constant(self, value: Any) -> Value: ...

    @abstractmethod
    def operate(self, operator: str, a: Value, b: Value) -> Value:
        """a + b and the like, for one of + - * / // % ** max min."""

    def ranked(self, values: Values, k: int) -> Value:
        """The k-th smallest of the values."""
        if self.has_formulas:
            return by_extremes(Smallest(k, *values))
        return in_order(values, partial(self.operate, "min"), partial(self.operate, "max"), k)

    def is_random(self, length: Any) -> bool:
        """Whether the formula for the length of a vector depends on the outcome."""
        return False

    def require(self, condition: Condition, complaint: str) -> None:
        """Refuse to go on if the condition fails with positive probability."""
        if not self.almost_surely(condition):
            raise MeasureError(complaint)

    @abstractmethod
    def absolute(self, a: Value) -> Value: ...

    @abstractmethod
    def call(self, f: Function, values: Values) -> Values:
        """f ∘ values."""

    @abstractmethod
    def from_array(self, array: Any) -> Values:
        """The function with these values, in the order of the outcomes."""

    @abstractmethod
    def compare(self, relation: str, a: Value, b: Value) -> Condition: ...

    @abstractmethod
    def preimage(self, values: Values, region: Region) -> Condition:
        """{values ∈ region}."""

    @abstractmethod
    def cases(self, branches: Sequence[tuple[Value, Condition]], otherwise: Value) -> Value:
        """The value of the first branch whose condition holds."""

    def indicator(self, condition: Condition) -> Value:
        return self.cases([(self.constant(1), condition)], self.constant(0))

    @abstractmethod
    def at(self, values: Values, outcome: Any) -> tuple[sp.Expr, ...]:
        """The values at one outcome."""

    @abstractmethod
    def array(self, values: Values, inexact: bool) -> np.ndarray:
        """The values at every outcome of a finite space."""

    @abstractmethod
    def members(self, condition: Condition) -> frozenset[Any]:
        """The outcomes in a finite set."""

    @abstractmethod
    def everywhere(self, condition: Condition) -> Verdict:
        """Whether the set is all of Ω. The witness is an outcome."""

    # σ-algebras

    @abstractmethod
    def generate(self, values: Values) -> Algebra: ...

    @abstractmethod
    def generators(self, algebra: Algebra) -> Values: ...

    def is_complete(self, algebra: Algebra) -> bool:
        """Whether it holds null events that its `generators` do not give."""
        return False

    def own_algebra(self) -> Algebra:
        """The σ-algebra of the space."""
        return self.coarse or self.generate(self.coordinates)

    @abstractmethod
    def join(self, g: Algebra, h: Algebra) -> Algebra: ...

    @abstractmethod
    def meet(self, g: Algebra, h: Algebra) -> Algebra: ...

    @abstractmethod
    def completion(self, algebra: Algebra) -> Algebra: ...

    @abstractmethod
    def atoms(self, algebra: Algebra) -> Sequence[Condition]: ...

    @abstractmethod
    def measurable(self, values: Values, algebra: Algebra) -> Verdict:
        """The witness is a pair of outcomes that the values tell apart and the σ-algebra does not."""

    def included(self, g: Algebra, h: Algebra) -> Verdict:
        return self.measurable(self.generators(g), h)

    @abstractmethod
    def factor(self, values: Values, through: Values, inexact: bool) -> Callable[..., Any]:
        """The g with values = g(through), for values that are measurable with respect to those."""

    def require_measurable(self, values: Values, name: Name) -> None:
        """Refuse to integrate what the space's own σ-algebra cannot see."""
        if self.coarse is not None and not (verdict := self.measurable(values, self.coarse)):
            raise NotMeasurableError(f"{name.text} is not measurable on this space. {verdict.reason}")

    # Integrals

    @abstractmethod
    def probability(self, condition: Condition) -> sp.Expr: ...

    @abstractmethod
    def mean(self, value: Value, given: Condition | None = None) -> sp.Expr:
        """E[value], or E[value | given] for an event of positive probability."""

    @abstractmethod
    def covariance(self, a: Value, b: Value, given: Condition | None = None) -> sp.Expr: ...

    @abstractmethod
    def conditional_mean(self, value: Value, algebra: Algebra, on_null: Value) -> Value: ...

    @abstractmethod
    def conditional_covariance(self, a: Value, b: Value, algebra: Algebra, on_null: Value) -> Value: ...

    @abstractmethod
    def mean_at(self, value: Value, given: Values, point: Any) -> sp.Expr:
        """E[value | given = point]."""

    @abstractmethod
    def covariance_at(self, a: Value, b: Value, given: Values, point: Any) -> sp.Expr: ...

    @abstractmethod
    def law(self, values: Values, given: Condition | None, inexact: bool) -> Measure: ...

    @abstractmethod
    def law_given_values(self, values: Values, given: Values, inexact: bool) -> Kernel:
        """The kernel y ↦ ℙ(values ∈ · | given = y)."""

    @abstractmethod
    def law_given_algebra(self, values: Values, algebra: Algebra, inexact: bool) -> Kernel:
        """The kernel ω ↦ ℙ(values ∈ · | algebra)(ω)."""

    # Verdicts that ignore null sets. Their witnesses are conditions.

    @abstractmethod
    def almost_surely(self, condition: Condition) -> Verdict: ...

    @abstractmethod
    def equal(self, a: Value, b: Value) -> Verdict: ...

    @abstractmethod
    def integrable(self, value: Value) -> Verdict: ...

    @abstractmethod
    def compare_integrals(self, a: Value, relation: str, b: Value, algebra: Algebra) -> Verdict:
        """Whether ∫_C a dℙ stands in the relation to ∫_C b dℙ for every C in the σ-algebra."""

    @abstractmethod
    def independent(self, g: Algebra, h: Algebra, given: Algebra) -> Verdict:
        """The witness, if there is one, is a tuple of conditions."""

    @abstractmethod
    def regular_conditional_steps(
        self, kernel: Kernel, values: Values, index: Values, algebra: Algebra
    ) -> dict[str, Verdict]:
        """The three conditions for ω ↦ kernel(index(ω)) to be a law of the values given the σ-algebra."""

    # Printing

    def coordinate_names(self) -> list[Name]:
        """The user's names, or ω, with an index where one name has several coordinates."""
        parts = {names.word(name): part for name, part in self.named.items()} or {names.OMEGA: slice(None)}
        counts = {name: len(self.coordinates[part]) for name, part in parts.items()}
        return [name if n == 1 else names.entry(name, i) for name, n in counts.items() for i in range(n)]

    @abstractmethod
    def show_values(self, values: Values, name: Name, inexact: bool) -> Name: ...

    @abstractmethod
    def show_set(self, condition: Condition) -> Name: ...

    @abstractmethod
    def show_algebra(self, algebra: Algebra, name: Name) -> Name: ...


def as_table(measure: Measure, most: int = MOST_OUTCOMES) -> Table | None:
    """A finite measure as a table, if it lives on at most this many points, however it was built."""
    if (size := measure._form.size) is not None:
        return measure._table if size <= most else None
    atoms = measure.atoms
    if not isinstance(atoms, frozenset | sp.FiniteSet) or len(atoms) > most:
        return None
    keys = sorted(map(points.key, atoms), key=names.in_order)
    table = Table.of(keys, [measure({key}) for key in keys])
    return table if measure.equals(Measure._of(table)) else None


def weakest(verdicts: Iterable[Verdict], proved: Verdict) -> Verdict:
    """The weakest of some verdicts, or `proved` if all are. None is asked for after a refutation."""
    for verdict in verdicts:
        if verdict.status == "refuted":
            return verdict
        if verdict.status != "proved" and proved.status != "undecided":
            proved = verdict
    return proved


def told_apart(a: Any, b: Any) -> Verdict:
    """The verdict on a function that differs at two outcomes which a σ-algebra confuses."""
    return Verdict("refuted", f"It tells the outcomes {a} and {b} apart, and the σ-algebra does not.", (a, b))


def require_few_cases(count: int) -> None:
    if count > MOST_CASES:
        raise LimitError(
            f"This would be written out in more than {MOST_CASES:,} cases. Ask for one number with at=."
        )


def null_event_error() -> NullSetError:
    return NullSetError(
        "The event has probability 0, so conditioning on it is undefined. Condition on a random "
        "variable instead, as in E(X, given=Y, at=y); the answer depends on which variable it is."
    )
