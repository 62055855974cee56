"""A formula in the states is integrable at every time if one step keeps its kind of growth finite."""

from typing import Any

import sympy as sp

from bayesmeasure.answers.results import is_finite, total
from bayesmeasure.core.verdict import Verdict
from bayesmeasure.measures.kernels.markov.powers import evolved
from bayesmeasure.measures.operations.integrals import formula_cases
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.processes.passages import passage_of
from bayesmeasure.processes.passages.finite import split
from bayesmeasure.processes.passages.passage import coordinates
from bayesmeasure.processes.paths import markov, moments
from bayesmeasure.processes.paths.entries import Course
from bayesmeasure.processes.paths.formulas import Wait, nodes_of
from bayesmeasure.symbolic.vectors import Entry, Ranked, Total, new_index

_BOUNDED = (sp.sin, sp.cos, sp.atan, sp.tanh, sp.sign, sp.erf)


def degree(expr: sp.Basic) -> sp.Expr | None:
    """A k with |expr| ≤ C(1 + the largest entry)ᵏ, or None."""
    if not nodes_of(expr) or isinstance(expr, (Wait, *_BOUNDED)):
        return sp.S.Zero
    if isinstance(expr, Entry):
        return sp.S.One
    if isinstance(expr, Total | Ranked):
        return degree(expr.at(new_index()))
    if expr.is_Pow:
        inner = degree(expr.base)
        return inner * expr.exp if inner is not None and expr.exp.is_Rational and expr.exp > 0 else None
    if not isinstance(expr, sp.Add | sp.Mul | sp.Max | sp.Min | sp.Abs | sp.floor | sp.Piecewise):
        return None
    degrees = [degree(arg.expr if expr.is_Piecewise else arg) for arg in expr.args]
    return None if None in degrees else sum(degrees) if expr.is_Mul else max(degrees)  # type: ignore[arg-type, type-var]


def _has_mean(law: Form, f: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> bool:
    if law.size is not None:
        return True
    mean = total(formula_cases(law, symbols, f), law.facts)
    return not mean.has(sp.oo, -sp.oo, sp.nan) and bool(is_finite(mean))


def has_moments(course: Course, order: sp.Expr) -> bool:
    """Whether E|Xₙ|^order is shown to be finite at every n."""
    step, x = course.chain.step, coordinates(course.chain.width)
    if step is None or not _has_mean(course.law, size := sp.Add(*(abs(y) ** order for y in x)), x):
        return False
    if step.increment is not None:
        return _has_mean(step.increment, size, x)
    is_positive = all(map(step.known.is_nonnegative, step.state))
    power = sp.ceiling(order) if is_positive else 2 * sp.ceiling(order / 2)
    images = moments.span(step, [y**power for y in step.state])
    return images is not None and all(
        f.is_polynomial(*step.state) and _has_mean(course.law, f, step.state) for f in images
    )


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
    if (order := degree(value)) is not None and (order == 0 or has_moments(course, order)):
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
            and has_moments(course, 2 * order)
        ):
            return True
    return False
