"""E[g(Xₙ) | X₀ = x] = (Kⁿg)(x). Where K keeps the span of a few functions, Kⁿ is a matrix power."""

import sympy as sp

from bayesmeasure.core import MOST_IN_RECURRENCE
from bayesmeasure.measures.kernels.markov.recurrences import first_order, plain, times_power
from bayesmeasure.measures.kernels.markov.steps import Step
from bayesmeasure.regions import INFINITE, Facts
from bayesmeasure.symbolic import Discrete, Numerical

#: A span that needs more functions than this that are not monomials is taken not to close.
_MOST_UNUSUAL = 6
#: A polynomial whose degree rises is followed for so many steps, since each may double the degree.
_MOST_STEPS = 3
Combination = dict[sp.Expr, sp.Expr]


def combination(g: sp.Expr, state: tuple[sp.Symbol, ...]) -> Combination:
    """g as Σ coefficient · function, where the coefficients are free of the state."""
    hidden = {node: sp.Dummy() for node in g.atoms(sp.Piecewise, sp.RootSum) if not node.has(*state)}
    g = plain(g.xreplace(hidden))
    found: Combination = {}
    for term in sp.Add.make_args(
        sp.expand(sp.cancel(g) if g.is_rational_function(*state) and not g.is_polynomial(*state) else g)
    ):
        coefficient, function = sp.factor_terms(term).as_independent(*state, as_Add=False)
        function = sp.powsimp(function)
        found[function] = found.get(function, 0) + coefficient.xreplace(
            {new: old for old, new in hidden.items()}
        )
    return {function: c for function, c in found.items() if c != 0}


def span(step: Step, functions: list[sp.Expr]) -> dict[sp.Expr, Combination] | None:
    """Some functions that include these, each with K of it as a combination of them, or None."""
    images: dict[sp.Expr, Combination] = {}
    degree = max(
        (sp.total_degree(f, *step.state) for f in functions if f.is_polynomial(*step.state)), default=0
    )
    for f in (waiting := list(functions)):
        unusual = sum(
            1 for g in waiting if not g.is_polynomial(*step.state) or sp.total_degree(g, *step.state) > degree
        )
        if (
            unusual > _MOST_UNUSUAL + len(functions)
            or len(waiting) > MOST_IN_RECURRENCE
            or f.has(sp.Piecewise, sp.Max, sp.Min, sp.Abs, sp.Mod)
        ):
            return None
        if (image := step.mean(f)).has(Numerical, *INFINITE):
            return None
        images[f] = combination(image, step.state)
        waiting += [g for g in images[f] if g not in waiting]
    return images


def after(step: Step, g: sp.Expr, n: sp.Expr, facts: Facts) -> sp.Expr | None:
    """(Kⁿg)(state) in closed form, or None."""
    if n == 0:
        return g
    if (images := span(step, list(terms := combination(g, step.state)))) is None:
        return None
    basis = list(images)
    matrix = sp.Matrix([[images[f].get(h, 0) for h in basis] for f in basis])
    if matrix.has(sp.Piecewise):
        return None
    # The coefficients may have cases, or hold other entries, so they stand aside as symbols.
    aside = {f: c if c.is_number else sp.Dummy() for f, c in terms.items()}
    row = times_power([aside.get(f, sp.S.Zero) for f in basis], matrix, n, facts, step.inexact)
    return sp.Add(*(c * f for c, f in zip(row, basis, strict=True))).xreplace(
        {c: terms[f] for f, c in aside.items() if c.is_Dummy}
    )


def step_by_step(step: Step, g: sp.Expr, n: sp.Expr, facts: Facts) -> sp.Expr | None:
    """(Kⁿg)(state) for a small n, if it is a polynomial after each step. Else None."""
    if not n.is_Integer or n > _MOST_STEPS or not g.is_polynomial(*step.state):
        return None
    for _ in range(n):
        g = step.mean(sp.expand(g), facts)
        if g.has(Numerical, sp.Piecewise, *INFINITE) or not g.is_polynomial(*step.state):
            return None
    return g


def by_a_clock(
    step: Step, g: sp.Expr, start: tuple[sp.Expr, ...], n: sp.Expr, facts: Facts
) -> sp.Expr | None:
    """E g(Xₙ) from a point, where a sum of coordinates rises by a fixed amount, as the balls in an urn do.

    That sum is then a function of time, and the moments of the rest solve recurrences in which time appears.
    """
    state, k = step.state, Discrete("k")
    if len(state) < 2 or any(move.variables for move in step.moves):
        return None
    jumps = sp.Matrix([[plain(y - x) for y, x in zip(move.point, state, strict=True)] for move in step.moves])
    if jumps.has(*state) or not (clocks := (jumps - sp.ones(jumps.rows, 1) * jumps[0, :]).nullspace()):
        return None
    clock = clocks[0].dot(sp.Matrix(state) - sp.Matrix(start) - k * jumps[0, :].T)
    fixed = next(x for x in reversed(state) if clock.has(x))
    at_time, rest = {fixed: sp.solve(clock, fixed)[0]}, tuple(x for x in state if x != fixed)
    solved: dict[sp.Expr, sp.Expr | None] = {sp.S.One: sp.S.One}

    def mean(h: sp.Expr) -> sp.Expr | None:
        """E h(Xₖ), as a formula in k."""
        if not (h := sp.cancel(plain(h).subs(at_time))).is_polynomial(*rest):
            return None
        parts = [(c, moment(f)) for f, c in combination(h, rest).items()]
        return None if any(m is None for _, m in parts) else sp.factor(sp.Add(*(c * m for c, m in parts)))

    def moment(f: sp.Expr) -> sp.Expr | None:
        if f not in solved:
            solved[f] = None  # if it comes up again below, the system is not triangular
            image = sp.cancel(plain(step.mean(f)).subs(at_time))
            ratio = sp.factor(combination(image, rest).get(f, sp.S.Zero))
            if (
                len(solved) < MOST_IN_RECURRENCE
                and ratio != 0
                and (source := mean(image - ratio * f)) is not None
            ):
                later = sp.Dummy("n", integer=True, positive=True)
                found = first_order(
                    ratio, source, k, sp.S.Zero, f.subs(dict(zip(state, start, strict=True))), later, facts
                )
                solved[f] = (
                    None if found is None or found.has(Numerical) else sp.gammasimp(found).subs(later, k)
                )
        return solved[f]

    return None if (found := mean(g)) is None else found.subs(k, n)
