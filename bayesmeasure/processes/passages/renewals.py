"""Passage where the chain starts afresh at each step: independent states, and sums of independent steps."""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.measures.kernels.markov.recurrences import summed
from bayesmeasure.measures.kernels.markov.steps import Step
from bayesmeasure.measures.operations import formula_cases, normalising
from bayesmeasure.measures.terms import Form, Pieces, recognised
from bayesmeasure.processes.passages.finite import split
from bayesmeasure.processes.passages.passage import (
    FROM_A_POINT,
    Exit,
    Passage,
    Target,
    cases_in,
    coordinates,
    unsolved,
)
from bayesmeasure.processes.passages.walks import Stuck
from bayesmeasure.regions import Case, Conjunction, Facts, between, narrowed, slices
from bayesmeasure.symbolic import Counted, Discrete


class _ByItsLaw(Passage):
    """A passage whose time is finite and has a known law, and whose place is independent of it."""

    is_quick = True

    def __init__(self, n: Discrete, mass: sp.Expr, place: Form | None, facts: Facts) -> None:
        self.n, self.mass, self.place, self.facts = n, mass, place, facts

    def at(self, n: sp.Expr) -> list[Exit]:
        return [Exit(self.mass.subs(self.n, n), self.place)]

    def escapes(self) -> list[Case]:
        return []

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        n = self.n
        mean = (
            summed(n**power * discount**n * self.mass, n, between(1, n, sp.oo), self.facts)
            if power or discount != 1
            else sp.S.One
        )
        return [Exit(value, self.place, where) for value, where in cases_in(mean, self.facts)]


class Trials(_ByItsLaw):
    """Independent states: the time is geometric."""

    def __init__(self, start: Sequence[sp.Expr], inside: Form, outside: Form, facts: Facts) -> None:
        n, self.start, self.outside, self.chance = Discrete("n"), start, outside, inside.mass
        super().__init__(
            n, self.chance * (1 - self.chance) ** (n - 1), recognised(normalising.normalised(inside)), facts
        )

    def occupation(self, f: sp.Expr) -> list[Case]:
        symbols = coordinates(len(self.start))
        first = Case(f.subs(dict(zip(symbols, self.start, strict=True))))
        return [first, *(Case(v / self.chance, w) for v, w in formula_cases(self.outside, symbols, f))]


@FROM_A_POINT.rule(5)
def of_independent_states(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    if not step.form or not step.form.parameters.isdisjoint(step.state):
        return None
    found: list[tuple[Conjunction, Passage]] = []
    for chance, where in cases_in(split(step.form.marked(facts.constraints), target)[0].mass, facts):
        known = facts.given(*where)
        found.append(
            (
                where,
                Stuck()
                if chance == 0
                else Trials(start, *split(step.form.marked(known.constraints), target), known),
            )
        )
    return found


@FROM_A_POINT.rule(35)
def of_constant_hazard(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    """From each state outside the set, the chain enters it in the same way, as a bet that is doubled does."""
    entries = []
    for outside in target.cases(step.state, facts.given(*step.region), inside=False):
        for case, form in step.cases:
            if (where := narrowed(step.region + outside + case, facts)) is not None:
                entering = recognised(split(form.marked(facts.constraints + where), target)[0])
                entries.append(Pieces(entering.pieces, form.dimension, facts.constraints, form.inexact))
    if not entries or any(
        e.pieces != entries[0].pieces or not e.parameters.isdisjoint(step.state) for e in entries
    ):
        return None
    if not facts.is_positive(chance := entries[0].mass):
        return None
    n, place = Discrete("n"), recognised(normalising.normalised(entries[0]))
    return [((), _ByItsLaw(n, chance * (1 - chance) ** (n - 1), place, facts))]


class Crossing(Passage):
    """A random walk that surely leaves an interval. Its mean time may be known to be infinite."""

    def __init__(self, is_quick: bool, is_slow: bool) -> None:
        self.is_quick = self.is_confined = is_quick
        self.is_slow = is_slow

    def escapes(self) -> list[Case]:
        return []

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        if discount != 1 or (power and not self.is_slow):
            raise unsolved("this function of the hitting time")
        return [Exit(sp.oo if power else sp.S.One, None)]


def _renewal(increment: Form, level: sp.Expr, distance: sp.Expr, facts: Facts) -> Passage | None:
    """The law of T for exponential steps, and for uniform ones that can cover the distance at once."""
    law, n = increment.law, Discrete("n")
    name = law.family.__name__ if law else ""
    if law and name == "Exponential":
        mean = law.params["rate"] * distance
        overshoot = Pieces(
            [p._replace(point=(level + p.point[0],)) for p in increment.pieces],
            1,
            facts.constraints,
            normalised=True,
        )
        return _ByItsLaw(
            n, sp.exp(-mean) * mean ** (n - 1) / sp.factorial(n - 1), recognised(overshoot), facts
        )
    if (
        law
        and name == "Uniform"
        and law.params["low"] == 0
        and facts.is_nonnegative(1 - (share := distance / law.params["high"]))
    ):
        return _ByItsLaw(n, share ** (n - 1) * (n - share) / sp.factorial(n), None, facts)
    return None


@FROM_A_POINT.rule(40)
def of_sums(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    if (
        len(start) > 1
        or step.increment is None
        or (
            step.increment.size is not None and isinstance(step.state[0], Discrete) and not target.is_symbolic
        )
    ):
        return None
    x, increment = Counted("x"), recognised(step.increment)
    free = [part for where in target.cases([x], facts, inside=False) for part in slices(where, x, facts)]
    if len(free) != 1 or free[0].where or all(p.point == (0,) for p in increment.pieces):
        return None
    low, high = free[0].low.value, free[0].high.value
    if (
        high.is_finite
        and (low.is_infinite or low == 0)
        and (found := _renewal(increment, high, high - start[0], facts))
    ):
        return [((), found)]
    if low.is_finite and high.is_finite:
        return [((), Crossing(is_quick=True, is_slow=False))]
    (y,) = coordinates(1)
    drift = total(formula_cases(increment, [y], y if high.is_finite else -y), facts)
    if drift.has(sp.nan, sp.Piecewise) or not (drift is sp.oo or facts.is_nonnegative(drift)):
        return None
    if drift != 0 and drift is not sp.oo and not facts.is_positive(drift):
        return None
    return [((), Crossing(is_quick=False, is_slow=drift == 0))]
