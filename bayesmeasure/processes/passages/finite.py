"""Passage on finitely many states: with Q the steps that avoid B, the mean visits before T are μ(I − Q)⁻¹."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MOST_STATES
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.flows import Flow
from bayesmeasure.measures.kernels.markov.graphs import FEW_STATES, Beyond, Graph, atoms_of, explored
from bayesmeasure.measures.kernels.markov.transitions import atom
from bayesmeasure.measures.operations import normalising
from bayesmeasure.measures.terms import Form, Listed, Pieces
from bayesmeasure.processes.passages.passage import (
    PASSAGES,
    Exit,
    Passage,
    Target,
    coordinates,
    lower_moments,
    unsolved,
)
from bayesmeasure.processes.trajectories import Trajectory
from bayesmeasure.regions import Case, Conjunction, all_smoothed, facts_of, known_range, narrowed, positive
from bayesmeasure.spaces.charted import evaluated
from bayesmeasure.tables import Table


def split(law: Form, target: Target) -> tuple[Form, Form]:
    """The parts of a measure inside the target and outside it."""
    if not target.is_symbolic and (atoms := atoms_of(law)) is not None:
        mask = np.array([target.holds(state) for state in atoms.keys()], bool)  # noqa: SIM118
        inside, outside = (Listed(atoms.take(rows), law.conditions, law.inexact) for rows in (mask, ~mask))
        return inside, outside

    def part(side: bool) -> Form:
        cut = (
            p.within(*w) for p in law.pieces for w in target.cases(p.point, law.facts.given(*p.where), side)
        )
        return Pieces(
            all_smoothed(cut, law.facts, weight=False, point=False),
            law.dimension,
            law.conditions,
            law.inexact,
        )

    return part(True), part(False)


class OnGraph(Passage):
    """The passage into the states of a mask."""

    is_quick = is_confined = True

    def __init__(self, graph: Graph, start: Table, ends: np.ndarray) -> None:
        self.graph, self.start, self.ends = graph.stopped(ends), start, ends
        self.hopeful = self.graph.reached(np.flatnonzero(ends), backwards=True)
        self.visited = self.graph.reached(map(graph.place, start.keys()))
        self.inside = self.hopeful & self.visited & ~ends
        self._flows: dict[sp.Expr, tuple[Flow, list[np.ndarray]]] = {}

    def _visits(self, power: int, discount: sp.Expr = sp.S.One) -> tuple[Flow, np.ndarray]:
        """Σₙ (n + 1)^power · μ(discount · Q)ⁿ."""
        if discount not in self._flows:
            flow = Flow(self.graph, self.start, discount)
            self._flows[discount] = flow, [flow.visits(flow.start, self.inside)]
        flow, found = self._flows[discount]
        while len(found) <= power:
            found.append(flow.visits(sum(c * found[j] for j, c in lower_moments(len(found))), self.inside))  # type: ignore[arg-type]
        return flow, found[power]

    def _place(self, i: int) -> Form:
        state = self.graph.states[i]
        return state.form if isinstance(state, Beyond) else atom(state)

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        facts = facts_of(self.graph.conditions)
        if not facts.is_nonnegative(discount) and not (discount.is_number and discount >= -1):
            raise unsolved(f"the mean of {discount} to the power of the hitting time, unless that is ≥ 0")
        flow, visits = self._visits(power, discount)
        arrived, places = flow.moved(visits), np.flatnonzero(self.ends & self.visited).tolist()
        where: Conjunction | None = ()
        diverging: list[Conjunction | None] = []
        for pivot in () if facts.is_nonnegative(1 - discount) else map(flow.expr, flow.pivots):
            diverging.append(narrowed((*where, positive(pivot).negated()), facts))  # type: ignore[misc]
            if (where := narrowed((*where, positive(pivot)), facts)) is None:  # type: ignore[misc]
                break
        found = [Exit(flow.expr(arrived[i]), self._place(i), where) for i in places if where is not None]
        return found + [Exit(sp.oo, None, case) for case in diverging if case is not None]

    def escapes(self) -> list[Case]:
        if not (lost := self.visited & ~self.hopeful).any():
            return []
        flow, visits = self._visits(0)
        return [Case(flow.expr((flow.start + flow.moved(visits))[lost].sum()))]

    def at(self, n: sp.Expr) -> list[Exit]:
        found = Flow(self.graph.stopped(~self.hopeful), self.start).at(n, wanted=self.ends)
        return [Exit(found[i], self._place(i)) for i in np.flatnonzero(self.ends & self.visited).tolist()]

    def occupation(self, f: sp.Expr) -> list[Case]:
        def at(i: int) -> sp.Expr:
            point = points.coordinates(self.graph.states[i])
            return evaluated(f, dict(zip(coordinates(len(point)), point, strict=True)))

        if any(at(i) != 0 for i in np.flatnonzero(self.visited & ~self.hopeful).tolist()):
            raise unsolved("a sum that may go on for ever")
        flow, visits = self._visits(0)
        return [Case(sp.Add(*(flow.expr(visits[i]) * at(i) for i in np.flatnonzero(self.inside).tolist())))]


def _on_graph(chain: Trajectory, start: Form, target: Target, most: int) -> Passage | None:
    def listed(row: Form) -> list[tuple[Hashable, Any]] | None:
        """A row with infinitely many states, if all but finitely many lie in the target."""
        inside, outside = split(row, target)
        if (atoms := atoms_of(outside)) is None:
            return None
        ending = [(Beyond(normalising.normalised(inside)), inside.mass)] if inside.mass != 0 else []
        return [*zip(atoms.keys(), atoms.weights.keys(), strict=True), *ending]

    if target.is_symbolic or (atoms := atoms_of(start)) is None:
        return None
    graph = chain.graph if chain.transition.states is not None else None
    graph = graph or explored(chain.transition, atoms.keys(), most, stops=target.holds, split=listed)
    if graph is None:
        return None
    if target.listed and chain.transition.matrix is not None:
        ends = np.zeros(len(graph), bool)
        ends[[i for i in map(graph.find, target.listed.positions) if i is not None]] = True
    else:
        ends = np.array([isinstance(state, Beyond) or target.holds(state) for state in graph.states], bool)
    return OnGraph(graph, atoms, ends)


@PASSAGES.rule(10)
def among_few_states(chain: Trajectory, start: Form, target: Target) -> Passage | None:
    return _on_graph(chain, start, target, FEW_STATES if chain.transition.states is None else MOST_STATES)


@PASSAGES.rule(90)
def among_many_states(chain: Trajectory, start: Form, target: Target) -> Passage | None:
    step = chain.step
    free = [] if step is None else target.cases(step.state, step.known, inside=False)
    ends = (end for where in free for x in step.state for end in known_range(x, step.known.given(*where)))  # type: ignore[union-attr]
    # A chain that may well have infinitely many states is given up on sooner.
    return _on_graph(chain, start, target, MOST_STATES // (10 if any(end.is_infinite for end in ends) else 1))
