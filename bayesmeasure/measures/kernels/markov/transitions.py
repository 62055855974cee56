"""A kernel as the rule of a chain: each K(x) is a probability measure on the states from which K goes on."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.answers import agree, present
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import points
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions import Conjunction, Piece
from bayesmeasure.tables import Table

if TYPE_CHECKING:
    from bayesmeasure.measures.kernels.kernel import Kernel
    from bayesmeasure.measures.kernels.markov.graphs import Graph
    from bayesmeasure.measures.kernels.markov.steps import Step


def shown(state: Hashable) -> str:
    """A state as it stands in a message."""
    return Notation(latex=False).point(points.coordinates(state))


def atom(state: Hashable) -> Form:
    """The unit mass at a state."""
    return Listed(Table.of([state], [1]), normalised=True)


def has_mass_one(form: Form) -> bool:
    """False if the mass is shown not to be 1, beyond the rounding of floats."""
    return (
        form.normalised or agree(Piece(), form.mass, sp.S.One, form.facts, form.inexact).status != "refuted"
    )


def not_markov(state: Hashable, mass: Any) -> MeasureError:
    return MeasureError(
        f"The kernel is not Markov: its measure at the state {shown(state)} has mass {mass}, not 1."
    )


def no_row(state: Hashable) -> MeasureError:
    return MeasureError(f"The chain can reach the state {shown(state)}, where the kernel is not defined.")


class Transition:
    """A kernel, with its rows checked as they are met.

    Attributes
    ----------
    states : list or None
        The domain, if that is a finite list.
    matrix : Graph or None
        All the rows, if they were given as a matrix.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.function, self.region = kernel, kernel._function, kernel._region
        self.states, self.matrix = kernel._points, kernel._matrix
        self._listed = None if self.states is None or self.matrix else points.Index(self.states)
        self._rows: dict[Hashable, Any] = {}
        #: What has been worked out, by the law at the start.
        self.steps: dict[Form | None, Step | None] = {}
        self.graphs: dict[Any, Graph | None] = {}

    def row(self, state: Hashable) -> Form:
        """K(state)."""
        if state not in self._rows:
            if self._listed is not None and self._listed.find(state) is None:
                raise no_row(state)
            is_plain = self.states is not None or (self.region is None and type(state) in (int, str))
            try:
                value = self.function(state) if is_plain else self.kernel(state)
            except (MeasureError, LookupError, ZeroDivisionError) as error:
                if isinstance(error, MeasureError) and type(error) is not MeasureError:
                    raise
                raise MeasureError(f"{no_row(state)} {error}") from error
            if not has_mass_one(form := form_of(value)):
                raise not_markov(state, present(form.mass, form.inexact))
            if form.dimension != (len(state) if isinstance(state, tuple) else 1):
                raise MeasureError(
                    f"The kernel leaves its state space: from the state {shown(state)} it goes to points "
                    f"with {form.dimension} coordinates."
                )
            self._rows[state] = value
        return form_of(self._rows[state])

    def measure(self, form: Form, conditions: Conjunction = ()) -> Any:
        """The user's measure for a form. It is made as the kernel's own values are."""
        if not self._rows and self.states:
            self.row(self.states[0])
        values = [*self._rows.values()][:1] or [step.value for step in self.steps.values() if step]
        return values[0]._of(form.marked(conditions))
