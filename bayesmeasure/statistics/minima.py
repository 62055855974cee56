"""The action a at which an expected loss ρ(a) is least.

On each smooth stretch of ρ the candidates are the ends and the zeros of ρ′. An end that is not allowed
counts by its limit, and if that is the least, no action is best. Where ρ′ = 0 has no closed form, a grid
finds every valley and Brent's method its bottom.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import approximate, is_finite, sign, total
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    Deferred,
    Exhausted,
    MeasureError,
    NotIntegrableError,
    Provenance,
    UndecidedError,
    allowance,
)
from bayesmeasure.measures.terms import for_floats
from bayesmeasure.regions import (
    BRANCHING,
    INFINITE,
    Case,
    Conjunction,
    Facts,
    Slice,
    Unsolved,
    as_condition,
    between,
    bound_of,
    limit,
    nodes_in,
    nonnegative,
    positive,
    slices,
    without,
    zero,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.regions.solve import solve
from bayesmeasure.statistics.experiment import met
from bayesmeasure.symbolic import (
    Estimate,
    Inverse,
    exact,
    numerical_parts,
    numerical_symbols,
    precision,
    provenance_in,
    substitute,
)
from bayesmeasure.symbolic.programs import Program, at_points, derivative

scipy = Deferred("scipy")

#: With more kinks than this, ρ is searched on a grid and not split into stretches.
_MOST_KINKS = 40
#: So many of a grid's valleys are followed to the bottom.
_VALLEYS = 6
#: A formula that mentions the action more often than this is not solved for it.
_MOST_MENTIONS = 24
_INCOMPLETE = (sp.lowergamma, sp.uppergamma, sp.betainc, sp.betainc_regularized)
_BITS = (192, 768, 6144)
#: The steps away from the bulk of the grid, in units of its width.
_FAR = 4.0 ** np.arange(-2, 16)


def no_minimum(why: str) -> MeasureError:
    return MeasureError(f"No action attains the least posterior loss: {why}.")


def _is_below(a: sp.Expr, b: sp.Expr) -> bool:
    """Whether one constant is shown to be less than another."""
    x, y = (v if v in INFINITE else sp.oo * sign(v) if is_finite(v) is False else v for v in (a, b))
    if sp.nan in (x, y):
        raise NotIntegrableError("The posterior loss of an action is ∞ − ∞.")
    if x.is_infinite or y.is_infinite:
        return bool(x != y and (x is -sp.oo or y is sp.oo))
    centre, radius = approximate(y - x)
    return bool(centre > radius)


def best_of(actions: Sequence[Any], losses: Sequence[sp.Expr], facts: Facts) -> Any:
    """The first action of least loss, by cases if the losses hold symbols."""
    if not any(loss.free_symbols for loss in losses):
        best = 0
        for i in range(len(losses)):
            best = i if _is_below(losses[i], losses[best]) else best
        if losses[best] is sp.oo or (is_finite(losses[best]) is False and sign(losses[best]) > 0):
            raise no_minimum("it is infinite for them all")
        return actions[best]
    finite = [(a, loss) for a, loss in zip(actions, losses, strict=True) if loss is not sp.oo]
    if not finite:
        raise no_minimum("it is infinite for them all")
    if isinstance(actions[0], tuple):
        return tuple(best_of(column, losses, facts) for column in zip(*actions, strict=True))
    cases = []
    for i, (action, loss) in enumerate(finite):
        gaps = (sp.factor_terms(sp.together(other - loss)) for _, other in finite[i + 1 :])
        if (where := met(tuple(map(nonnegative, gaps)), {}, facts)) is not None:
            cases.append((action, as_condition([where])))
    return sp.Piecewise(*cases)


class Problem(NamedTuple):
    """ρ, the union of the allowed values of its argument `a`, and whether it is known to be convex."""

    rho: sp.Expr
    a: sp.Symbol
    allowed: list[Conjunction]
    facts: Facts
    is_convex: bool

    def at(self, action: sp.Expr) -> sp.Expr:
        return substitute(self.rho, {self.a: action})

    def allows(self, action: sp.Expr) -> bool:
        return any(met(where, {self.a: action}, self.facts) == () for where in self.allowed)

    @property
    def has_symbols(self) -> bool:
        others = (c.expr for where in self.allowed for c in where)
        return any(expr.free_symbols - {self.a} for expr in (self.rho, *others))

    def intervals(self, where: Conjunction) -> tuple[list[Slice], list[tuple[sp.Expr, sp.Expr]]]:
        """The intervals of a region, and (origin, step) for each lattice that it keeps to."""
        lattices = [c.expr for c in where if c.relation == "integer" and c.involves(self.a)]
        rest = tuple(c for c in where if not c.relation.endswith("integer") or not c.involves(self.a))
        if not all(e.diff(self.a).is_Rational for e in lattices):
            raise Unsolved
        steps = [(self.a - e / e.diff(self.a), abs(1 / e.diff(self.a))) for e in lattices]
        return slices(rest, self.a, self.facts), [(sp.expand(origin), step) for origin, step in steps]


def _neighbours(place: sp.Expr, origin: sp.Expr, step: sp.Expr, reach: int = 1) -> list[sp.Expr]:
    """The points of a lattice around a place."""
    position = (place - origin) / step
    k = sp.floor(position) if position.free_symbols else math.floor(approximate(position).centre)
    return [origin + step * (k + i) for i in range(1 - reach, 1 + reach)]


def _is_unwieldy(value: sp.Expr, a: sp.Symbol) -> bool:
    """Whether solving value′ = 0 could only end in a numerical root, and would take long to get there."""
    if value.free_symbols != {a}:
        return False
    is_cubic = value.is_polynomial(a) and all(p.exp <= 3 for p in value.atoms(sp.Pow) if p.has(a))
    is_plain = is_cubic or value.count(a) <= _MOST_MENTIONS
    return not is_plain or any(node.has(a) for node in value.atoms(*_INCOMPLETE))


def _stationary(value: sp.Expr, a: sp.Symbol, where: Conjunction, facts: Facts) -> list[Case]:
    """The zeros of the derivative in a region, each with what it asks of the symbols."""
    if _is_unwieldy(value, a):
        raise Unsolved
    slope = value.diff(a).replace(sp.exp, lambda exponent: sp.exp(sp.expand(exponent)))
    slope = tidy(sp.expand_mul(slope), facts.given(*where))
    if slope.has(sp.Derivative):
        raise Unsolved
    found = []
    for solution in solve([zero(slope)], a, facts.given(*where)) if slope.has(a) else []:
        root = next((c for c in solution if c.relation == "==" and c.involves(a)), None)
        if root is not None:
            place = bound_of(root, a)[1]
            if place.has(sp.CRootOf) or (
                place.has(Inverse) and not place.free_symbols
            ):  # the grid does better
                raise Unsolved
            rest = tuple(c for c in (*solution, *where) if c != root)
            if (needs := met(rest, {a: place}, facts)) is not None:
                found.append(Case(place, needs))
    return found


def _cases(problem: Problem, where: Conjunction = ()) -> list[Case]:
    rho, a = problem.rho, problem.a
    if a in numerical_symbols(rho) or len(nodes_in([rho], BRANCHING, {a})) > _MOST_KINKS:
        raise Unsolved
    return [Case(value, where + more) for value, more in branches(rho, {a}, problem.facts.given(*where))]


def _among_stretches(problem: Problem) -> sp.Expr:
    """The best of all ends and stationary points."""
    a, facts = problem.a, problem.facts
    candidates: list[sp.Expr] = []
    limits: list[tuple[sp.Expr, sp.Expr]] = []
    for value, where in (case for allowed in problem.allowed for case in _cases(problem, allowed)):
        if value is sp.nan:
            raise NotIntegrableError("The posterior loss of some actions is ∞ − ∞.")
        parts, lattices = problem.intervals(where) if value is not sp.oo else ([], [])
        for others, low, high in parts:
            inside = between(low.value, a, high.value, strict=True)
            roots = [] if low.value == high.value else _stationary(value, a, inside, facts)
            if others or any(root.where for root in roots):
                raise Unsolved
            places = [*(root.value for root in roots), *(e.value for e in (low, high) if e.value.is_finite)]
            if not value.has(a):
                ends = [end.value for end in (low, high) if end.value.is_finite] or [sp.S.Zero]
                places += [
                    sum(ends) / len(ends) + shift for shift in (0, sp.Rational(1, 3), -sp.Rational(1, 3))
                ]
            for lattice in lattices:
                places = [near for place in places for near in _neighbours(place, *lattice, reach=2)]
            candidates += [place for place in places if met(where, {a: place}, facts) == ()]
            for side, end in ((1, low), (-1, high)) if value.has(a) else ():
                is_open = end.value.is_infinite or not (end.closed or lattices)
                if is_open and not (problem.is_convex and roots):
                    limits.append((end.value, limit(value, a, end.value, side)))
    if any(value is sp.nan for _, value in limits) or (
        problem.has_symbols and {v for _, v in limits} - {sp.oo}
    ):
        raise Unsolved
    candidates = list(dict.fromkeys(candidates))
    best = best_of(candidates, list(map(problem.at, candidates)), facts) if candidates else None
    if limits and not problem.has_symbols:
        end, value = min(
            limits, key=lambda pair: float(pair[1] if pair[1] in INFINITE else approximate(pair[1]).centre)
        )
        if _is_below(value, sp.oo if best is None else problem.at(best)):
            raise no_minimum(f"it keeps falling as the action tends to {end}")
    if best is None:
        raise no_minimum("it is infinite for them all")
    return best


def _falls_then_rises(problem: Problem, cases: list[Case], root: sp.Expr) -> bool:
    if len(cases) != 1:
        return False
    (value, where), a = cases[0], problem.a
    slope = tidy(value.diff(a), facts := problem.facts.given(*where))
    return not any(slices((positive(-s * slope), positive(s * (a - root))), a, facts) for s in (1, -1))


def _from_the_valley(problem: Problem, guesses: Callable[[], Iterator[sp.Expr]]) -> sp.Expr:
    """The allowed action nearest to the bottom, for a ρ with one valley. It works with symbols too."""
    a, facts = problem.a, problem.facts
    cases = [case for case in _cases(problem) if case.value not in INFINITE]
    try:
        roots = [root for value, where in cases for root in _stationary(value, a, where, facts)]
    except Unsolved:
        roots = []
    if problem.is_convex and all(root.value.has(Inverse) for root in roots):  # as by a symmetry
        slopes = (
            (g, derivative(value, a)) for g in guesses() for value, w in cases if met(w, {a: g}, facts) == ()
        )
        level = (Case(g) for g, slope in slopes if is_zero(substitute(slope, {a: g}), facts))
        roots = [root] if (root := next(level, None)) else roots
    roots = [root for root in roots if not root.where][:1] or roots
    if not roots or not (problem.is_convex or _falls_then_rises(problem, cases, roots[0].value)):
        raise Unsolved
    if without([()], [root.where for root in roots], facts):
        raise Unsolved
    bottom = total(roots, facts)
    if problem.allows(bottom):
        return bottom
    if len(problem.allowed) != 1 or not problem.has_symbols:
        raise Unsolved
    ((others, low, high),), lattices = problem.intervals(problem.allowed[0])
    for lattice in lattices:
        near = _neighbours(bottom, *lattice)
        bottom = best_of(near, list(map(problem.at, near)), facts)
    for side, end in ((1, low), (-1, high)):
        if end.value.is_finite and not facts.is_positive(gap := side * (bottom - end.value)):
            if others or not end.closed or met(problem.allowed[0], {a: end.value}, facts) != ():
                raise Unsolved
            bottom = (
                end.value
                if facts.is_nonnegative(-gap)
                else (sp.Max if side > 0 else sp.Min)(bottom, end.value)
            )
    return bottom


def _to_all_digits(program: Program, a: float) -> float:
    """The value at a float, in ball arithmetic whose precision rises until cancellation is overcome."""
    for bits in _BITS:
        with precision(bits):
            (value,) = program(arb(a))
        if value.is_exact() or value.rel_accuracy_bits() >= 53:
            break
    return float(value) if value.rel_accuracy_bits() > 0 or value.rad() < 1e-300 else math.nan


class _Landscape:
    """ρ on floats. It is ∞ where it has no value."""

    def __init__(self, problem: Problem) -> None:
        self.problem, rho, a = problem, problem.rho, problem.a
        self.compiled = quadrature.function(for_floats(rho), (a,))
        # The terms of a closed form may cancel past all a float's digits. Incomplete functions take the
        # place of such terms, and in balls they are slow.
        if a not in numerical_symbols(rho) and not rho.has(*_INCOMPLETE):
            constants = {part: exact(float(approximate(part).centre)) for part in numerical_parts(rho)}
            program = Program([rho.xreplace(constants)], [a], at_points)
            self.compiled = np.vectorize(partial(_to_all_digits, program), otypes=[float])

    def __call__(self, a: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.compiled(a), nan=np.inf, posinf=np.inf, neginf=-np.inf)

    def bottom(self, low: float, high: float) -> float:
        options = {"xatol": 1e-9 * (high - low)}
        with np.errstate(all="ignore"):
            step = scipy.optimize.minimize_scalar(
                lambda h: self(low + h), bounds=(0, high - low), options=options
            )
        return float(low + step.x)

    def polished(self, a: float, low: float, high: float) -> Estimate:
        """A minimum with its error. Values fix it to half their digits, and slopes to nearly all."""
        least, radius = map(float, approximate(self.problem.at(exact(a))))
        noise = 2 * radius + 4 * math.ulp(least)
        steps = max(high - low, abs(a) * 1e-6) * 2.0 ** np.arange(-40, 3, 2)
        rises = np.minimum(self(a - steps), self(a + steps)) - least
        width = float(steps[np.argmax(rises > 2 * noise)]) if (rises > 2 * noise).any() else high - low
        sampled = Provenance.SAMPLED in provenance_in(self.problem.rho)
        found = []
        for h in (2000 * width, 1000 * width):  # Newton's step, from five values
            far_left, left, middle, right, far_right = self(a + h * np.arange(-2, 3))
            with np.errstate(all="ignore"):
                slope, bend = (8 * (right - left) - far_right + far_left) / 12, left - 2 * middle + right
                found.append((a - h * slope / bend, abs(2 * h * noise / bend)))
        (rough, _), (fine, error) = found
        error += abs(rough - fine) + math.ulp(a)
        if error < width / 10 and abs(fine - a) <= width:
            return Estimate(fine, error, sampled)
        return Estimate(a, 2 * width, sampled)


def _on_a_grid(problem: Problem, places: np.ndarray, atoms: Sequence[sp.Expr]) -> Any:
    """The best action by a search. `places` are where the loss has its features, and `atoms` its spikes."""
    rho, width = _Landscape(problem), float(np.ptp(places)) or max(1.0, float(np.abs(places).max()))
    places = np.concatenate([places, places.min() - width * _FAR, places.max() + width * _FAR])
    exactly = [atom for atom in atoms if problem.allows(atom)]
    valleys: list[tuple[float, float, float, float]] = []
    barred: list[tuple[float, Any]] = []
    for where in problem.allowed:
        parts, lattices = problem.intervals(where)
        for _, low, high in parts:
            ends = [float(end.value) for end in (low, high)]
            near = (
                e + s * min(width, ends[1] - ends[0]) / _FAR[2:] for e, s in zip(ends, (1, -1), strict=True)
            )
            first, last = np.clip(ends, places.min(), places.max())
            grid = np.concatenate([places, *near, np.linspace(first, last, 9)])
            for origin, step in lattices:
                grid = float(origin) + float(step) * np.round((grid - float(origin)) / float(step))
            grid = np.unique(grid[(ends[0] < grid) & (grid < ends[1])])
            exactly += [end.value for end in (low, high) if end.value.is_finite and problem.allows(end.value)]
            values = rho(grid)
            for i, end in ((0, low), (-1, high)) if len(grid) else ():
                if end.value.is_infinite or not (end.closed or lattices):
                    barred.append((values[i], end.value))
            padded = np.concatenate([[np.inf], values, [np.inf]])
            lows = np.flatnonzero((values <= padded[:-2]) & (values <= padded[2:]) & (values < np.inf))
            for i in lows[np.argsort(values[lows], kind="stable")][:_VALLEYS]:
                around = grid[max(i - 1, 0)], grid[min(i + 1, len(grid) - 1)]
                a = rho.bottom(*around) if around[0] < around[1] else grid[i]
                a = a if rho(a) <= values[i] else grid[i]
                for lattice in lattices:
                    exactly += [
                        p for z in (a, grid[i]) for p in _neighbours(exact(z), *lattice) if problem.allows(p)
                    ]
                valleys += [] if lattices else [(float(rho(a)), a, *around)]
    has_spikes = problem.rho.has(sp.Eq, sp.Ne)  # a float may miss one
    heights = [
        _height(problem, place) if has_spikes and exact(float(place)) != place else float(rho(float(place)))
        for place in exactly
    ]
    level, *valley = min(valleys, default=(math.inf,))
    least = min([level, *heights])
    if least == math.inf:
        raise no_minimum("it is infinite for them all")
    slack = 1e-12 * abs(least) if least > -math.inf else 0
    if not barred or any(v > least + slack for v in (*(b for b, _ in barred), *heights, *rho(places))):
        for value, end in barred:
            if value <= least + slack and not any(h <= least + slack for h in heights):
                raise no_minimum(f"it keeps falling as the action tends to {end}")
    if close := [place for place, height in zip(exactly, heights, strict=True) if height <= least + slack]:
        return best_of(close, list(map(problem.at, close)), problem.facts)
    return rho.polished(*valley)


def _height(problem: Problem, place: sp.Expr) -> float:
    value = problem.at(place)
    return (
        math.inf
        if value.has(sp.nan, sp.zoo)
        else float(value if value in INFINITE else approximate(value).centre)
    )


def least(
    problem: Problem,
    guesses: Callable[[], Iterator[sp.Expr]],
    features: Callable[[], tuple[np.ndarray, Sequence[sp.Expr]]],
) -> Any:
    """An action of least loss: a formula if one is found, and otherwise an `Estimate`.

    `guesses` gives exact actions that may be best by symmetry, and `features` the places for a grid.
    """
    for route in (lambda: _from_the_valley(problem, guesses), lambda: _among_stretches(problem)):
        try:
            with allowance(FOR_CLOSED_FORM):
                return route()
        except (Unsolved, Exhausted):
            continue
    if problem.has_symbols:
        raise UndecidedError("The best action has no closed form. Substitute numbers for the symbols first.")
    try:
        return _on_a_grid(problem, *features())
    except Unsolved:
        raise UndecidedError("The actions must be intervals, integers or finitely many points.") from None
