"""The Markov property: given the path up to time m, its future is a chain that starts from Xₘ."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.transitions import atom
from bayesmeasure.measures.terms import Pieces
from bayesmeasure.processes.paths import stopping
from bayesmeasure.processes.paths.entries import Course, Unordered, is_earlier
from bayesmeasure.processes.paths.formulas import (
    Wait,
    cut,
    nodes_of,
    offsets,
    operation_of,
    part_of,
    settled,
    shifted,
)
from bayesmeasure.regions import Facts, Piece, at
from bayesmeasure.spaces import require_few_cases
from bayesmeasure.spaces.charted import by_cases, equal_to
from bayesmeasure.symbolic import Entry, Ranged, Ranked, Vector, new_index, substitute


def horizon(course: Course, generators: Sequence[Any]) -> sp.Expr | None:
    """The m for which the generators hold the whole path up to time m, if they do."""
    for vector in (g for g in generators if isinstance(g, Vector)):
        term = vector.at(j := new_index())
        if tuple(term if isinstance(term, sp.Tuple) else [term]) == course.state(j):
            return vector.length - 1
    count = 0
    while set(course.state(count)) <= set(generators):
        count += 1
    return sp.Integer(count - 1) if count else None


def last_time(node: Any) -> list[sp.Expr]:
    """The latest times at which a node looks."""
    if isinstance(node, Entry):
        return [node.index]
    inner = nodes_of(node.at(node.high - 1))
    return [time for part in inner for time in (last_time(part) if not isinstance(part, Wait) else [sp.oo])]


def is_known(expr: sp.Basic, m: sp.Expr, facts: Facts) -> bool:
    """Whether a formula is shown to depend only on the path up to time m."""
    if m is sp.oo:
        return True
    if (wait := next(iter(expr.atoms(Wait)), None)) is not None:
        # Either the set has been hit by then, or it is hit at any later time.
        ago, later = (sp.Dummy(integer=True, nonnegative=True) for _ in range(2))
        begun = facts.is_nonnegative(m + 1 - wait.start)
        ahead = settled(expr.xreplace({wait: wait + (m + 1 - wait.start if begun else 0)})).xreplace(
            {wait: later}
        )
        return (
            not ahead.has(later)
            and is_known(ahead, m, facts)
            and is_known(expr.xreplace({wait: m - wait.start - ago}), m, facts)
        )
    return all(facts.is_nonnegative(m - time) for node in nodes_of(expr) for time in last_time(node))


def _apart(expr: sp.Expr, m: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula with each sum or extreme cut into its terms before time m and the others."""
    parts = {}
    for node in (n for n in nodes_of(expr) if isinstance(n, Ranged) and operation_of(n) and offsets(n)):
        whole = part_of(node, node.low, node.high)
        first_new = m + 1 - sp.Max(*offsets(whole))
        for index in (first_new - 1, first_new)[isinstance(node, Ranked) :]:
            if facts.is_nonnegative(index) and facts.is_nonnegative(whole.high - index):
                parts[node] = cut(whole, index)
                break
    return expr.xreplace(parts)


def conditional_mean(course: Course, value: sp.Expr, m: sp.Expr) -> sp.Expr:
    """E[value | X₀, …, Xₘ]."""
    facts = course.facts
    if (
        wait := next((w for w in sp.ordered(value.atoms(Wait)) if not is_earlier(m, w.start, facts)), None)
    ) is not None:
        ago, waited = sp.Dummy(integer=True, nonnegative=True), m - wait.start
        over = conditional_mean(course, value.xreplace({wait: waited - 1 - ago}), m).xreplace(
            {ago: waited - 1 - wait}
        )
        going = conditional_mean(course, settled(value.xreplace({wait: waited + wait.starting(m)})), m)
        return over if over == going else by_cases([(over, wait < waited), (going, sp.true)])
    value = _apart(value, m, facts)
    past = [
        n for n in nodes_of(value) if not n.has(Wait) and n not in course.state(m) and is_known(n, m, facts)
    ]
    frozen = {node: sp.Dummy(real=True, integer=node.is_integer) for node in past}
    future = shifted(value.xreplace(frozen), m)
    for node in (n for n in nodes_of(future) if not isinstance(n, Wait)):
        for time in [node.index] if isinstance(node, Entry) else offsets(node):
            if not time.has(Wait) and not facts.is_nonnegative(time):
                raise Unordered(time)
    back, now = {new: old for old, new in frozen.items()}, course.state(m)
    if all(node in course.state(0) for node in nodes_of(future)):
        return value
    if course.chain.transition.states is None and (step := course.chain.step) is not None:
        x = tuple(sp.Dummy("x", real=True, integer=base.is_integer) for base in course.bases)
        region = at(step.region, dict(zip(step.state, x, strict=True)))
        found = stopping.mean(
            course.starting(Pieces([Piece(point=x)], len(x), region, normalised=True)), future
        )
        return substitute(found, back | dict(zip(x, now, strict=True)))
    if (graph := course.chain.graph) is None:
        raise UndecidedError("The kernel is opaque, so its mean cannot be written as a formula in the state.")
    require_few_cases(len(graph))
    means = [stopping.mean(course.starting(atom(state)), future).xreplace(back) for state in graph.states]
    places = [*(equal_to(now, points.coordinates(state)) for state in graph.states[:-1]), sp.true]
    return by_cases(list(zip(means, places, strict=True)))
