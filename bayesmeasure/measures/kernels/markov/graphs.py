"""A chain on finitely many states is a weighted graph, with an edge x → y of weight K(x)({y})."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import sparse
from scipy.sparse import csgraph

from bayesmeasure.core import MOST_STATES, check
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.transitions import Transition, no_row
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import Conjunction
from bayesmeasure.tables import Table

#: A kernel that is a function is followed to this many states before a formula for it is looked for.
FEW_STATES = 150
#: The steps of work that one edge costs.
_FOR_EDGE = 10


class Beyond(NamedTuple):
    """A probability measure on infinitely many states, at all of which the chain stops. It counts as one."""

    form: Form


class Graph:
    """The edges sources[e] → targets[e], by position among the `states`, with their weights.

    The weights are an array of floats, or of exact numbers and formulas.
    """

    def __init__(
        self,
        states: Sequence[Hashable],
        sources: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        conditions: Conjunction = (),
        inexact: bool = False,
    ) -> None:
        self.states, self.sources, self.targets, self.weights = states, sources, targets, weights
        self.conditions, self.inexact = conditions, inexact

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def _index(self) -> points.Index:
        return points.Index(self.states)

    def find(self, state: Hashable) -> int | None:
        """The position of a state."""
        if isinstance(self.states, range) and type(state) is int:
            return state if state in self.states else None
        return self._index.find(state)

    def place(self, state: Hashable) -> int:
        """The position of a state that the chain visits."""
        if (i := self.find(state)) is None:
            raise no_row(state)
        return i

    @cached_property
    def is_symbolic(self) -> bool:
        return self.weights.dtype == object and any(isinstance(w, sp.Expr) for w in self.weights)

    @cached_property
    def pattern(self) -> sparse.csr_array:
        """The adjacency matrix."""
        edges = (np.ones(len(self.sources)), (self.sources, self.targets))
        return sparse.csr_array(edges, shape=(len(self), len(self)))

    def stopped(self, ends: np.ndarray) -> "Graph":
        """The graph without the edges out of some states, given by a mask."""
        kept = ~ends[self.sources]
        edges = (self.sources[kept], self.targets[kept], self.weights[kept])
        return Graph(self.states, *edges, self.conditions, self.inexact)

    def reached(self, starts: Iterable[int], *, backwards: bool = False) -> np.ndarray:
        """The mask of the states to which a path leads from the starts, or from which one leads to them."""
        pattern, mask = self.pattern.T if backwards else self.pattern, np.zeros(len(self), bool)
        if len(first := np.fromiter(starts, int)) == 1:
            mask[csgraph.breadth_first_order(pattern, first[0], return_predecessors=False)] = True
        elif len(first):
            mask = np.isfinite(csgraph.dijkstra(pattern, indices=first, min_only=True, unweighted=True))
        return mask

    def closed_classes(self) -> list[np.ndarray]:
        """The communicating classes that no edge leaves."""
        count, labels = csgraph.connected_components(self.pattern, connection="strong")
        left = np.zeros(count, bool)
        left[labels[self.sources][labels[self.sources] != labels[self.targets]]] = True
        order = np.argsort(labels, kind="stable")
        classes = np.split(order, np.cumsum(np.bincount(labels))[:-1])
        return [members for members, is_left in zip(classes, left, strict=True) if not is_left]

    def law(self, weights: Sequence[Any], places: Iterable[int] | None = None) -> Listed:
        """The measure with these weights on the states, or on those at some positions."""
        states = self.states if places is None else [self.states[i] for i in places]
        return Listed(Table.of(states, weights), self.conditions, self.inexact)


def atoms_of(form: Form) -> Table | None:
    """The points of positive mass, if the measure lives on finitely many that can be told apart."""
    if form.size is None or combining.has_symbolic_points(table := form.table):  # type: ignore[arg-type]
        return None
    return table.positive()  # type: ignore[union-attr]


def explored(
    transition: Transition,
    starts: Iterable[Hashable],
    most: int = MOST_STATES,
    depth: float = np.inf,
    stops: Callable[[Hashable], bool] | None = None,
    split: Callable[[Form], list[tuple[Hashable, Any]] | None] | None = None,
) -> Graph | None:
    """The states that the chain can reach within `depth` steps, going on from none at which it `stops`.

    It is None if they are more than `most`, or if a row has infinitely many that `split` cannot list.
    """
    states = list(dict.fromkeys(starts))
    places, levels = {state: i for i, state in enumerate(states)}, [0] * len(states)
    sources: list[int] = []
    targets: list[int] = []
    weights: list[Any] = []
    conditions: dict[Any, None] = {}
    inexact, by_formula = False, 0
    for i, state in enumerate(states):
        if levels[i] >= depth or isinstance(state, Beyond) or (stops and stops(state)):
            continue
        row = transition.row(state)
        by_formula += 0 if isinstance(row, Listed) else row.size or 0
        if by_formula > most and most <= FEW_STATES:  # listing a family costs far more than reading a table
            return None
        if (table := atoms_of(row)) is not None:
            edges: Any = list(zip(table.keys(), table.weights.keys(), strict=True))
        elif split is None or (edges := split(row)) is None:
            return None
        for target, weight in edges:
            if places.setdefault(target, len(states)) == len(states):
                states.append(target)
                levels.append(levels[i] + 1)
            sources.append(i)
            targets.append(places[target])
            weights.append(weight)
        check(_FOR_EDGE * len(edges))
        conditions |= dict.fromkeys(row.conditions)
        inexact |= row.inexact
        if len(states) > most:
            return None
    array = np.fromiter(weights, object, len(weights))
    return Graph(states, np.array(sources, int), np.array(targets, int), array, tuple(conditions), inexact)


def graph_of(transition: Transition, start: Form | None, most: int = MOST_STATES) -> Graph | None:
    """A finite graph that holds all that the chain can reach from a law, or from anywhere in its domain."""
    if transition.matrix is not None:
        return transition.matrix
    most = most if transition.states is None else MOST_STATES
    if (start, most) not in transition.graphs:
        table = None if start is None else atoms_of(start)
        starts = transition.states if start is None else table and table.keys()
        transition.graphs[start, most] = explored(transition, starts, most) if starts else None
    return transition.graphs[start, most]
