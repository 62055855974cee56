"""A stationary law is a probability measure with πK = π.

A chain has one for each closed class of states to which it returns in finite mean time, and π(y) is
proportional to the mean number of visits to y between two visits to a fixed state.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_finite, sign
from bayesmeasure.core import MeasureError, Rules, UndecidedError
from bayesmeasure.measures.kernels.markov.flows import Flow
from bayesmeasure.measures.kernels.markov.graphs import Graph, explored, graph_of
from bayesmeasure.measures.kernels.markov.powers import autoregression, normal_like
from bayesmeasure.measures.kernels.markov.recurrences import plain, running_product
from bayesmeasure.measures.kernels.markov.steps import Step, Stretch, is_void, step_of
from bayesmeasure.measures.kernels.markov.transitions import Transition, no_row, shown
from bayesmeasure.measures.operations import normalising
from bayesmeasure.measures.terms import Form, Pieces, recognised, where_positive
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    between,
    example,
    narrowed,
    positive,
    slices,
    smoothed,
    without,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Discrete, Variable, substitute
from bayesmeasure.tables import Table

if TYPE_CHECKING:
    from bayesmeasure.measures.kernels.kernel import Kernel

#: The stationary law of a kernel that has a formula, from its `Step`.
FROM_ONE_STEP = Rules[Form | None]()


def stationary(kernel: Kernel) -> Any:
    transition = kernel._transition
    if (graph := finite_graph(transition)) is not None:
        return transition.measure(_on_graph(graph))
    if (step := step_of(transition, None)) is None or (law := FROM_ONE_STEP(step, transition)) is None:
        raise UndecidedError(
            "No stationary law was found. If the states are integers, say which with domain=; "
            "a guess can be tested with is_invariant."
        )
    return transition.measure(law.marked(step.facts.constraints, step.inexact))


def finite_graph(transition: Transition) -> Graph | None:
    """The graph on the kernel's domain, if that is finite."""
    if transition.states is not None:
        if (graph := graph_of(transition, None)) is None:
            raise MeasureError("The kernel leaves its domain: it is defined at finitely many states only.")
        return graph
    members = transition.region and transition.region.members
    if isinstance(members, sp.Set) and not members.free_symbols and members.is_finite_set:
        return explored(transition, Table.of(list(members)).keys())
    return None


def _none(reason: str) -> MeasureError:
    return MeasureError(f"There is no stationary law: {reason}.")


def _several(first: Any, second: Any) -> MeasureError:
    return MeasureError(
        f"There is more than one stationary law: the states {shown(first)} and {shown(second)} lie in "
        "different closed classes."
    )


def _on_graph(graph: Graph) -> Form:
    members, *others = graph.closed_classes()
    if others:
        raise _several(graph.states[members[0]], graph.states[others[0][0]])
    # The visits to other states would overflow if they were counted from a state that is seldom seen.
    home = (
        members[0] if graph.weights.dtype == object and not graph.inexact else _well_visited(graph, members)
    )
    flow, inside = Flow(graph, Table.of([graph.states[home]], [1])), np.zeros(len(graph), bool)
    inside[members] = members != home
    visits = flow.start + flow.visits(flow.moved(flow.start), inside)
    taken = [
        positive(w)
        for w in set(graph.weights.tolist())
        if graph.is_symbolic and getattr(w, "free_symbols", None)
    ]
    law = flow.law(visits / np.array([visits.sum()]))
    return law.marked(narrowed(taken, law.facts) or ()).changed(normalised=True)


def _well_visited(graph: Graph, members: np.ndarray) -> int:
    """A state at which mass gathers, found from many visits that are slightly discounted."""
    if graph.is_symbolic:
        return int(members[0])
    inside = np.zeros(len(graph), bool)
    inside[members] = True
    flow = Flow(graph, Table.of([graph.states[members[0]]], [1]), 1 - sp.Rational(1, 10**7), rounded=True)
    return int(flow.visits(flow.start, inside).argmax())


@FROM_ONE_STEP.rule(10)
def of_independent_states(step: Step, transition: Transition) -> Form | None:
    return step.form if step.form and step.form.parameters.isdisjoint(step.state) else None


@FROM_ONE_STEP.rule(20)
def of_autoregression(step: Step, transition: Transition) -> Form | None:
    """The mean solves m = Am + b, and the covariance S = ASAᵀ + C. It is positive just if A contracts."""
    if (found := autoregression(step)) is None:
        return None
    A, b, C = found
    lyapunov = sp.eye(len(C)) - sp.kronecker_product(A, A)
    unstable = _none("the mean of the next state does not contract, so the chain spreads out for ever")
    if sp.cancel(lyapunov.det()) == 0:
        raise unstable
    spread = lyapunov.LUsolve(C.vec()).reshape(*C.shape).applyfunc(sp.factor)
    minors = [spread[:k, :k].det() for k in range(1, C.rows + 1)] if len(A) > 1 else [1 - A[0] ** 2]
    if any(not m.free_symbols and sign(m) <= 0 for m in minors):
        raise unstable
    if (conditions := narrowed(map(positive, minors), step.facts)) is None:
        raise unstable
    return normal_like(step, (sp.eye(A.rows) - A).LUsolve(b).applyfunc(sp.factor), spread).marked(conditions)


def _require_staying(step: Step, transition: Transition) -> None:
    for move in step.moves:
        for where in (
            without([()], transition.region.at(move.point, step.facts), step.facts)
            if transition.region
            else ()
        ):
            outside = Piece(step.state, step.region).then(move).within(*where)
            for part in smoothed(outside, step.facts):
                if (values := example(part, step.facts)) is not None:
                    raise no_row(tuple(substitute(e, values) for e in part.point))


@FROM_ONE_STEP.rule(5)
def of_random_walk(step: Step, transition: Transition) -> None:
    _require_staying(step, transition)
    if step.increment is not None and not step.region:
        if all(e == 0 for piece in step.increment.pieces for e in piece.point):
            raise _several(0, 1)
        raise _none("a random walk spreads out for ever")


def products(
    stretches: list[Stretch], x: Discrete, ratio: Callable[[Stretch, Stretch], sp.Expr], facts: Facts
) -> list[tuple[Stretch, sp.Expr]] | None:
    """On each stretch, a formula for a π with π(x + 1) = π(x) · ratio(the stretch of x, that of x + 1)."""
    found: list[tuple[Stretch, sp.Expr]] = []
    for stretch in stretches:
        inner = facts.given(*between(stretch.low, x, stretch.high - 1))
        growth = (
            sp.S.One if stretch.low == stretch.high else running_product(ratio(stretch, stretch), x, inner)
        )
        if growth is None:
            return None
        if found:
            before, weight = found[-1]
            entry = (weight * ratio(before, stretch)).subs(x, before.high) / growth.subs(x, stretch.low)
            growth = sp.factor(entry) * growth
        found.append((stretch, growth))
    return found


def is_positive_on(stretch: Stretch, jump: Any, x: Variable, facts: Facts) -> bool:
    """Whether the jump has a positive probability all along the stretch."""
    weight, where = stretch.jumps.get(jump, sp.S.Zero), between(stretch.low, x, stretch.high)
    return facts.given(*where).is_positive(weight) or is_void(
        Piece((x,), (*where, positive(weight).negated())), facts
    )


@FROM_ONE_STEP.rule(30)
def by_cuts(step: Step, transition: Transition) -> Form | None:
    """For a chain that climbs one state at a time, and falls by one or else to its lowest state."""
    stretches, x = step.stretches(), step.state[0]
    if stretches is None:
        return None
    moves = {jump for stretch in stretches for jump in stretch.jumps}
    lowest = stretches[0].low
    restarts = all(
        jump in (0, 1) or (jump + (s.low if s.low == s.high else x)) == lowest
        for s in stretches
        for jump in s.jumps
    )
    if not (moves <= {-1, 0, 1} or restarts):
        return None
    constants = (w for s in stretches for w in s.jumps.values() if not w.has(x))
    facts = step.facts.given(*(positive(w) for w in constants if w.free_symbols))

    def ratio(here: Stretch, above: Stretch) -> sp.Expr:
        down = 1 - above.jumps.get(0, sp.S.Zero) if restarts else above.jumps[-1]
        return here.jumps[1] / down.subs(x, x + 1)

    traps = [s for s in stretches if s.jumps.keys() <= {0}]
    if len(traps) > 1 or any(s.low != s.high for s in traps):
        raise _several(traps[0].low, traps[-1].high)
    climbs = all(is_positive_on(s, 1, x, facts) for s in stretches if s != stretches[-1] or s.low != s.high)
    falls = all(is_positive_on(s, -1, x, facts) for s in stretches if s != stretches[0] or s.low != s.high)
    if len(traps) == 1 and traps[0] is stretches[0] and falls:  # all else leads there, so it is transient
        return Pieces([Piece(point=(lowest,))], 1, normalised=True)
    if not climbs or not (restarts or falls) or traps or not (found := products(stretches, x, ratio, facts)):
        return None
    if restarts and stretches[-1].high is sp.oo:
        staying = Piece((x,), between(stretches[-1].low, x, sp.oo), found[-1][1] * stretches[-1].jumps[1])
        if Pieces([staying], 0, facts.constraints).mass is sp.oo:
            raise _none("the mean time of return to the lowest state is infinite")
    longest = max(found, key=lambda part: part[0].low != part[0].high)[1]
    if all(
        w == longest or (s.low == s.high and sp.simplify(longest.subs(x, s.low) - w) == 0) for s, w in found
    ):
        found = [(Stretch(lowest, stretches[-1].high, {}), longest)]  # one formula may be a family's
    pieces = [Piece((x,), between(s.low, x, s.high), weight, (x,)) for s, weight in found]
    return _normalised(Pieces(pieces, 1, facts.constraints), "the chain does not return in finite mean time")


def _normalised(form: Form, otherwise: str) -> Form:
    """The probability measure that is proportional to this one, where its symbols make its mass finite."""
    cases = branches(form.mass, form.mass.free_symbols, form.facts)
    finite: list[Conjunction] = [where for value, where in cases if is_finite(value) is not False]
    if not finite:
        raise _none(otherwise)
    if len(finite) == 1:
        form = Pieces(form.pieces, form.dimension, form.conditions + finite[0], form.inexact)
    return recognised(normalising.normalised(recognised(form)))


def positive_density(step: Step) -> tuple[Variable, Conjunction, sp.Expr] | None:
    """y, a region and k, if apart from an atom at x the next state has a density k > 0 on a fixed region."""
    moving = [piece for piece in step.moves if piece.point != step.state]
    if len(step.state) > 1 or not moving or any(piece.point != piece.variables for piece in moving):
        return None
    if len({type(piece.variables[0]) for piece in moving}) > 1:
        return None
    y = moving[0].variables[0].fresh()
    moving = [piece.at({piece.variables[0]: y}, y) for piece in moving]
    region = tuple(
        c for c in moving[0].where if not c.involves(*step.state) and all(c in p.where for p in moving)
    )
    covered = [where for piece in moving for where in where_positive(piece, step.known)]
    if not all(
        is_void(Piece((*step.state, y), step.region + w), step.facts)
        for w in without([region], covered, step.known)
    ):
        return None
    terms = (sp.Piecewise((p.weight, sp.And(*(c.condition() for c in p.where))), (0, True)) for p in moving)
    return y, region, sp.Add(*terms)


@FROM_ONE_STEP.rule(50)
def by_detailed_balance(step: Step, transition: Transition) -> Form | None:
    """A reversible chain with a positive density k has π(y) ∝ k(a, y)/k(y, a), for any state a."""
    if (found := positive_density(step)) is None:
        return None
    (x,), (y, region, density) = step.state, found
    if len(slices(region, y, step.facts)) != 1 or not (values := example(Piece((y,), region), step.facts)):
        return None
    there, back = (substitute(density, {x: a, y: b}) for a, b in ((values[y], y), (y, values[y])))
    guess = Piece((y,), region, point=(y, there, back))
    parts = list(smoothed(guess, step.facts))
    pieces = [
        p._replace(weight=sp.simplify(plain(p.point[1] / p.point[2])), point=p.point[:1]) for p in parts
    ]
    if any(piece.weight.has(sp.zoo, sp.nan) for piece in pieces):
        return None
    law = recognised(Pieces(pieces, 1, step.facts.constraints, step.inexact))
    if transition.kernel.is_reversible(transition.measure(law)).status not in ("proved", "checked"):
        return None
    return _normalised(law, "the invariant measure has infinite mass")
