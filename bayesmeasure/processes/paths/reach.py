"""Whether a condition on (n, Xₙ) holds almost surely at every n.

It is proved on a region that the chain never leaves. It is refuted only by a time and a state that the
chain is shown to reach then with positive probability.
"""

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import Finding, is_empty, weakest
from bayesmeasure.core import UndecidedError, check
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.graphs import Graph, atoms_of, explored
from bayesmeasure.measures.kernels.markov.stationary_laws import positive_density
from bayesmeasure.measures.kernels.markov.steps import Step, charged
from bayesmeasure.processes.paths.entries import Course
from bayesmeasure.processes.paths.formulas import Wait, nodes_of
from bayesmeasure.regions import Conjunction, Facts, Piece, alternatives, at, nonnegative, smoothed, zero
from bayesmeasure.spaces.charted import evaluated
from bayesmeasure.symbolic import Counted, Discrete, Entry, Ranged

#: The states that are searched for a witness, where the reach of the chain has no formula.
_MOST_SEARCHED = 1200


def clocks(expr: sp.Basic, own: Any) -> list[sp.Symbol]:
    """The symbols in the times of a formula."""
    times = [
        n.index if isinstance(n, Entry) else n.start if isinstance(n, Wait) else n.high
        for n in expr.atoms(Entry, Ranged, Wait)
    ]
    times += [node for node in expr.atoms(sp.Rel) if node.has(Wait) and not node.has(Entry)]
    return [s for s in sp.ordered(sp.Tuple(*times).free_symbols - own) if s.is_integer]


def _failure(reach: Piece, failing: sp.Basic, facts: Facts) -> Finding:
    """Whether the condition is false all over a piece."""
    pieces = (reach.within(*where) for where in alternatives(failing, facts.given(*reach.where)))
    return weakest(is_empty(part, facts) for piece in pieces for part in smoothed(piece, facts))


def _visits(graph: Graph, start: np.ndarray) -> tuple[list[np.ndarray], int]:
    """The masks of the states at the times 0, 1, …, until they repeat, and the time from which they do."""
    masks, times = [start], {}  # type: list[np.ndarray], dict[bytes, int]
    while times.setdefault(masks[-1].tobytes(), len(masks) - 1) == len(masks) - 1:
        check(len(graph) / 10 + 20)
        masks.append(graph.pattern.T @ masks[-1] > 0)
    return masks[:-1], times[masks[-1].tobytes()]


def _on_graph(course: Course, graph: Graph, failing: sp.Basic, time: sp.Expr, times: Piece) -> Finding:
    start = np.zeros(len(graph), bool)
    start[list(map(graph.place, atoms_of(course.law).keys()))] = True  # type: ignore[union-attr]
    (masks, first), j, findings = _visits(graph, start), Discrete("j"), []
    for i in np.flatnonzero(np.any(masks, axis=0)).tolist():
        point = points.coordinates(graph.states[i])
        if (here := evaluated(failing, course.at(time, point))) is not sp.false:
            for t in (t for t, mask in enumerate(masks) if mask[i]):
                when = (zero(time - t - (len(masks) - first) * j * (t >= first)), nonnegative(j))
                findings.append(_failure(times.then(Piece((j,), when, point=point)), here, course.facts))
                if findings[-1].status == "refuted":
                    return findings[-1]
    return weakest(findings)


def _reach(course: Course, step: Step, time: sp.Expr) -> list[Piece] | None:
    """Pieces whose points are just the states that have mass at a symbolic time, or None."""
    starts = [piece._replace(weight=sp.S.One) for piece in charged(course.law, course.facts)]
    if step.increment is not None and (jumps := atoms_of(step.increment)) is not None and len(jumps) <= 3:
        counts = [Discrete("k") for _ in range(len(jumps) - 1)]
        taken = [*counts, time - sp.Add(*counts)]
        moved = sp.Matrix([taken]) * sp.Matrix([points.coordinates(key) for key in jumps.keys()])  # noqa: SIM118
        walk = Piece(tuple(counts), tuple(map(nonnegative, taken)))
        return [walk.then(p)._replace(point=tuple(map(sp.Add, p.point, moved))) for p in starts]
    if (found := positive_density(step)) is not None and all(m.variables for m in step.moves):
        y, region, _ = found
        return [
            *(p.within(zero(time)) for p in starts),
            Piece((y,), (*region, nonnegative(time - 1)), point=(y,)),
        ]
    return None


def _searched(course: Course, failing: sp.Basic, time: sp.Expr, times: Piece) -> Finding:
    """A witness among the first states that the chain reaches."""
    atoms = atoms_of(course.law)
    level, seen = atoms.keys() if atoms else [], set()
    for t in range(_MOST_SEARCHED):
        for state in level:
            here = evaluated(failing, course.at(time, point := points.coordinates(state)))
            visit = times.within(zero(time - t))._replace(point=(*times.point, *point))
            if here is not sp.false and (found := _failure(visit, here, course.facts)).status == "refuted":
                return found
        seen |= set(level)
        if (
            len(seen) > _MOST_SEARCHED
            or not level
            or (graph := explored(course.chain.transition, level, depth=1)) is None
        ):
            break
        level = [state for state in graph.states if state not in seen]
    return Finding("undecided")


def holds_always(course: Course, condition: sp.Basic) -> Finding:
    """The finding on a condition with symbolic times. A refutation's point is the times and the state."""
    symbols = clocks(condition, set(course.bases))
    ns = {s: Discrete(s.name) for s in symbols}
    bounds: Conjunction = tuple(nonnegative(n - int(bool(s.is_positive))) for s, n in ns.items())
    times, failing = (
        Piece(tuple(ns.values()), bounds, point=tuple(ns.values())),
        sp.Not(condition).xreplace(ns),
    )
    nodes, facts, chain = nodes_of(failing), course.facts, course.chain
    indices = list(dict.fromkeys(node.index for node in nodes if isinstance(node, Entry)))
    time = indices[0] if indices else sp.S.Zero
    is_plain = set(nodes) <= set(course.state(time)) and not time.has(Wait)
    others = {n: (Discrete if n.is_integer else Counted)("z") for n in nodes if n not in course.state(time)}
    unknown = Piece(
        tuple(others.values()), tuple(nonnegative(z) for n, z in others.items() if isinstance(n, Wait))
    )
    failing = failing.xreplace(others)
    if (graph := chain.graph) is not None:
        found = _on_graph(course, graph, failing, time, times.then(unknown))
        return found if is_plain or found.status == "proved" else Finding("undecided")
    if (step := chain.step) is None:
        raise UndecidedError("The kernel is opaque, so nothing can be shown for every n.")
    earlier = tuple(
        c
        for t in indices[1:]
        if set(course.state(t)) <= set(others)
        for c in at(step.region, dict(zip(step.state, map(others.get, course.state(t)), strict=True)))
    )
    anywhere = times.then(Piece(step.state, step.region, point=step.state)).then(unknown).within(*earlier)
    at_state = failing.xreplace(course.at(time, step.state))
    if (found := _failure(anywhere, at_state, facts)).status in ("proved", "checked") or not is_plain:
        return found if found.status != "refuted" else Finding("undecided")
    if found.status == "refuted":  # perhaps it fails at that time wherever the chain is
        values = {s: v for s, v in found.values.items() if s not in step.state}  # type: ignore[union-attr]
        if _failure(
            Piece(step.state, at(step.region, values)), sp.Not(at_state).xreplace(values), facts
        ).status == "proved" and set(values) >= set(ns.values()):
            return found._replace(piece=found.piece._replace(point=times.point))  # type: ignore[union-attr]
    if (reach := _reach(course, step, time)) is not None:
        exact = weakest(
            _failure(times.then(p), failing.xreplace(course.at(time, p.point)), facts) for p in reach
        )
        if exact.status in ("proved", "refuted"):
            return exact
    return _searched(course, failing, time, times)
