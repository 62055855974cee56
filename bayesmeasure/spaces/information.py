"""Events, random variables and σ-algebras are all information: each generates a σ-algebra."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bayesmeasure.core import MeasureError, Provenance, provenance_of
from bayesmeasure.domains import points
from bayesmeasure.measures.terms import Region
from bayesmeasure.spaces import names
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Algebra, Outcomes, Values
from bayesmeasure.symbolic import provenance_in


class Information(names.Shown):
    """Something that lives on a probability space, and that one may condition on."""

    _outcomes: Outcomes
    _name: Name
    _inexact: bool
    #: Functions on Ω that generate the same σ-algebra.
    _values: Values

    @cached_property
    def _algebra(self) -> Algebra:
        return self._outcomes.generate(self._values)

    @property
    def _provenance(self) -> Provenance:
        formulas = self._values if self._outcomes.has_formulas else ()
        return provenance_of(self._outcomes.measure) | provenance_in(*formulas)

    @property
    def name(self) -> str:
        """What it is called in print.

        Examples
        --------
        >>> X = bm.joint(X=bm.Uniform(0, 1)).X
        >>> (X**2).name, (X > 0).name, bm.sigma(X).name
        ('X^2', '{X > 0}', 'σ(X)')
        """
        return self._name.braced().text

    def _listed(self) -> "Information":
        """The same, with one value for each entry of a vector whose length is a number."""
        return self

    def _require_measurable(self) -> None:
        if self._outcomes.coarse is not None:
            self._outcomes.require_measurable(self._values, self._name.braced())


def common_outcomes(*items: object) -> Outcomes:
    """The one space on which all the information among `items` lives."""
    spaces = [item._outcomes for item in items if isinstance(item, Information)]
    if not spaces:
        found = ", ".join(type(item).__name__ for item in items) or "nothing"
        raise TypeError(f"An event, a random variable or a σ-algebra is needed here, not {found}.")
    if any(space.identity != spaces[0].identity for space in spaces):
        raise MeasureError(
            "These live on different probability spaces, so they have no joint law. "
            "Build one space for both, as in ProbabilitySpace(mu * nu) or joint(x=mu, y=nu)."
        )
    return spaces[0] if spaces[0].extension is None else spaces[0].extension.suited(items)


def is_inexact(*items: object) -> bool:
    """Whether a float went into any information among `items`."""
    return any(item._inexact for item in items if isinstance(item, Information))


def unpacked(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments of a call that takes either several, or one list of them."""
    return (
        tuple(arguments[0]) if len(arguments) == 1 and isinstance(arguments[0], list | tuple) else arguments
    )


def region_of(members: Any) -> Region:
    """A user's set. A list or an array of points will do for one."""
    if isinstance(members, Information):
        raise TypeError(f"A set of points or a predicate is needed here, not {members.name}.")
    if isinstance(members, np.ndarray) and members.dtype == bool:
        raise TypeError("A mask is not a set of points. Use S.variable(mask) == 1.")
    return Region(set(map(points.key, members)) if isinstance(members, list | np.ndarray) else members)


def pieces_of(given: Any) -> list[Information]:
    """One piece of information, or the several in a tuple or list."""
    pieces = list(given) if isinstance(given, tuple | list) else [given]
    for piece in pieces:
        if not isinstance(piece, Information):
            raise TypeError(
                f"An event, a random variable or a σ-algebra is needed here, not {type(piece).__name__} "
                f"{piece!r}. A set becomes an event through S.event(A) or X.isin(B)."
            )
    return pieces


def algebra_of(outcomes: Outcomes, pieces: list[Information]) -> Algebra:
    """The σ-algebra that the pieces generate together."""
    return reduce(outcomes.join, [piece._algebra for piece in pieces] or [outcomes.generate(())])


def values_of(pieces: Iterable[Information]) -> Values:
    """The coordinates of the pieces, one after another."""
    return tuple(value for piece in pieces for value in piece._listed()._values)


def measurable_together(*items: Any) -> Outcomes:
    """The space of the items, once each is seen to be measurable on it."""
    outcomes = common_outcomes(*items)
    for item in items:
        if isinstance(item, Information):
            item._require_measurable()
    return outcomes
