"""A formula in the states is integrable at every time if one step keeps its kind of growth finite."""

from typing import Any

import sympy as sp

from bayesmeasure.core import Verdict
from bayesmeasure.measures.kernels.markov.powers import evolved
from bayesmeasure.processes.passages import passage_of, split
from bayesmeasure.processes.paths import markov
from bayesmeasure.processes.paths.bounds import degree, has_moments
from bayesmeasure.processes.paths.entries import Course
from bayesmeasure.processes.paths.formulas import Wait, nodes_of
from bayesmeasure.symbolic import Entry


def integrable(course: Course, value: sp.Expr) -> Verdict | None:
    """A proof that the formula is integrable at all values of its symbolic times, or None."""
    if value.has(Wait):  # which must matter only up to some time, as in X[min(T, n)]
        ends = [
            arg
            for node in value.atoms(sp.Min, sp.Rel)
            if node.has(Wait)
            for arg in node.args
            if not nodes_of(arg)
        ]
        if not any(markov.is_known(value, end, course.facts) for end in ends):
            return None
    chain, step = course.chain, course.chain.step
    if course.law.size is not None and (
        chain.graph is not None or (step is not None and step.has_finite_rows)
    ):
        return Verdict("proved", "It takes finitely many values at each time.")
    if (order := degree(value)) is not None and (order == 0 or has_moments(step, course.law, order)):
        return Verdict("proved", "It grows at most like a power of the states, whose moments stay finite.")
    return None


def dies_out(omega: Any, value: sp.Expr, time: sp.Expr, n: sp.Symbol) -> bool:
    """Whether E[|value|; time > n] is shown to vanish: a geometric tail beats any power of n."""
    if hasattr(omega, "view") and time.has(Wait):
        view = omega.view(time)
        omega, value, time = view.paths, view.there(value), view.there(time)
    hidden = value.xreplace({node: sp.Dummy() for node in nodes_of(value)})
    if not hasattr(omega, "course") or not hidden.is_polynomial(n):
        return False
    course, chain = omega.course, omega.course.chain
    for bound in time.args if isinstance(time, sp.Min) else [time]:
        if not isinstance(wait := bound.as_coeff_Add()[1], Wait):
            continue
        target = wait.target(chain.width)
        law = split(evolved(chain.transition, course.law, wait.start), target)[1]
        if not law.pieces:
            return True
        passage, order, step = passage_of(chain, law, target), degree(value), chain.step
        is_local = bound.as_coeff_Add()[0] <= wait.start and all(
            isinstance(node, Entry) for node in nodes_of(value)
        )
        if passage.is_confined and (
            order is not None or (is_local and (chain.graph or (step and step.has_finite_rows)))
        ):
            return True
        if (
            passage.is_quick
            and step
            and step.increment
            and order is not None
            and has_moments(step, course.law, 2 * order)
        ):
            return True
    return False
