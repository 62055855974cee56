"""Passage of a chain that moves by one state at a time, as a network of resistors.

With π a reversible measure, the edge from y to y + 1 has the resistance 1/(π(y) up(y)). The chain leaves on
each side in inverse proportion to the resistance on that side, and its mean visits follow from that.
"""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from bayesmeasure.answers import is_finite
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.recurrences import summed
from bayesmeasure.measures.kernels.markov.stationary_laws import is_positive_on, products
from bayesmeasure.measures.kernels.markov.steps import Step, Stretch
from bayesmeasure.measures.kernels.markov.transitions import atom
from bayesmeasure.processes.passages.barriers import Gap, gaps
from bayesmeasure.processes.passages.passage import (
    FROM_A_POINT,
    Exit,
    Passage,
    Target,
    cases_in,
    coordinates,
    lower_moments,
    unsolved,
)
from bayesmeasure.processes.passages.walks import Stuck
from bayesmeasure.regions import Case, Conjunction, Facts, between
from bayesmeasure.symbolic import Discrete, substitute

#: A formula in the state on each of some ranges of states.
Parts = list[tuple[sp.Expr, sp.Expr, sp.Expr]]
#: So many states between a barrier and the start are gone through one by one.
_FEW_STATES = 30


class _OnLine(Passage):
    """The chain at x, between `low` and `high`. At each end it leaves at a place, or is stuck (None)."""

    def __init__(
        self,
        gap: Gap,
        x: Discrete,
        start: sp.Expr,
        places: dict[sp.Expr, sp.Expr | None],
        side: int,
        facts: Facts,
    ) -> None:
        self.stretches, self.low, self.high = gap.stretches, gap.low, gap.high
        self.x, self.start, self.places, self.side, self.facts = x, start, places, side, facts

    def _sum(self, parts: Parts, factor: sp.Expr, low: sp.Expr, high: sp.Expr, facts: Facts) -> sp.Expr:
        """Σ part · factor, over the states from `low` to `high`."""
        k = self.x.fresh()
        sums = [
            summed(
                substitute(term * factor, {self.x: k}),
                k,
                between(first, k, last) + between(low, k, high),
                facts,
            )
            for first, last, term in parts
        ]
        return sp.oo if sp.oo in sums else sp.Add(*sums)

    def _visits(self, f: sp.Expr, start: sp.Expr, facts: Facts) -> sp.Expr:
        """Σ f(y) · the mean number of visits to y."""
        raise NotImplementedError

    def occupation(self, f: sp.Expr) -> list[Case]:
        return cases_in(
            self._visits(f.subs(coordinates(1)[0], self.side * self.x), self.start, self.facts), self.facts
        )

    def _exits(self, place: sp.Expr | None, weight: sp.Expr) -> list[Exit]:
        return [
            Exit(w, atom(points.key(place)), where)
            for w, where in cases_in(weight, self.facts)
            if place is not None
        ]


class Descent(_OnLine):
    """A chain that never goes up. T is a sum of independent geometric waits."""

    is_quick = is_confined = True

    def _visits(self, f: sp.Expr, start: sp.Expr, facts: Facts) -> sp.Expr:
        return self._sum(
            [(s.low, s.high, 1 / s.jumps[-1]) for s in self.stretches], f, self.low + 1, start, facts
        )

    def escapes(self) -> list[Case]:
        return [Case(sp.S.One)] * (self.places[self.low] is None)

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        if discount != 1 or power > 2:
            raise unsolved("this function of the hitting time")
        moment = self._visits(sp.S.One, self.start, self.facts) ** power if power else sp.S.One
        if power == 2:
            spreads = [(s.low, s.high, (1 - s.jumps[-1]) / s.jumps[-1] ** 2) for s in self.stretches]
            moment += self._sum(spreads, sp.S.One, self.low + 1, self.start, self.facts)
        return self._exits(self.places[self.low], moment)


class Network(_OnLine):
    """A chain that goes both ways, with a barrier below. Above, it may be reflected or be free."""

    masses: Parts

    @cached_property
    def _edges(self) -> Parts:
        """The resistance of the edge below each state."""
        edges = [
            (a, b, 1 / (mass * s.jumps[-1]))
            for (a, b, mass), s in zip(self.masses, self.stretches, strict=True)
        ]
        if self.high.is_finite:
            last = (self.masses[-1][2] * self.stretches[-1].jumps[1]).subs(self.x, self.high - 1)
            edges.append((self.high, self.high, 1 / last))
        return edges

    def _resistance(self, low: sp.Expr, high: sp.Expr, facts: Facts) -> sp.Expr:
        return self._sum(self._edges, sp.S.One, low + 1, high, facts)

    @cached_property
    def whole(self) -> sp.Expr:
        """The resistance between the barriers. It is ∞ if the chain surely comes down."""
        return (
            sp.oo
            if self.high.is_infinite and self.stretches[-1].high.is_finite
            else self._resistance(self.low, self.high, self.facts)
        )

    def _chance(self, end: sp.Expr, start: sp.Expr, facts: Facts) -> sp.Expr:
        """The probability of leaving at an end."""
        upwards = sp.S.Zero if self.whole is sp.oo else self._resistance(self.low, start, facts) / self.whole
        return 1 - upwards if end == self.low else upwards

    def _visits(self, f: sp.Expr, start: sp.Expr, facts: Facts) -> sp.Expr:
        y = self.x.fresh()
        inside = facts.given(*between(self.low + 1, y, self.stretches[-1].high))
        near, far = (
            substitute(e, {y: self.x})
            for e in (self._resistance(self.low, y, inside), self._chance(self.low, y, inside))
        )
        spans = [(near, self.low + 1, start)]
        if (start - self.low).is_Integer and start - self.low <= _FEW_STATES:
            # A resistance may have no closed form up to a symbol, but it has one up to each number.
            states = (self.low + i for i in range(1, start - self.low + 1))
            spans = [(self._resistance(self.low, state, facts), state, state) for state in states]
        below = sp.Add(*(self._sum(self.masses, r * f, first, last, facts) for r, first, last in spans))
        below *= self._chance(self.low, start, facts)
        above = self._sum(self.masses, far * f, start + 1, self.high - 1, facts)
        return above if above is sp.oo else below + above * self._resistance(self.low, start, facts)

    def _moment(self, end: sp.Expr, power: int, start: sp.Expr, facts: Facts) -> sp.Expr:
        if not power:
            return self._chance(end, start, facts)
        if power > 1 and self._moment(end, power - 1, start, facts) is sp.oo:
            return sp.oo
        y = self.x.fresh()
        inside = facts.given(*between(self.low + 1, y, self.stretches[-1].high))
        source = sp.Add(*(c * self._moment(end, j, y, inside) for j, c in lower_moments(power)))
        return self._visits(substitute(source, {y: self.x}), start, facts)

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        if discount != 1:
            raise unsolved("the generating function of the hitting time")
        places = {end: place for end, place in self.places.items() if place is not None}
        return [
            e
            for end, place in places.items()
            for e in self._exits(place, self._moment(end, power, self.start, self.facts))
        ]

    def escapes(self) -> list[Case]:
        ends = [self.low] if self.whole is sp.oo else [self.low, self.high]
        return [
            Case(self._chance(end, self.start, self.facts)) for end in ends if self.places.get(end) is None
        ]


def _mirrored(gap: Gap, x: Discrete) -> Gap:
    stretches = [
        Stretch(-s.high, -s.low, {-j: w.subs(x, -x) for j, w in s.jumps.items()})
        for s in reversed(gap.stretches)
    ]
    return Gap(gap.where, -gap.high, -gap.low, stretches)


def _passages(
    gap: Gap, x: Discrete, start: sp.Expr, target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    moves = {jump for stretch in gap.stretches for jump in stretch.jumps}
    if not moves <= {-1, 0, 1}:
        return None
    is_open = (
        {
            -1: gap.low.is_finite and -1 in gap.stretches[0].jumps,
            1: gap.high.is_finite and 1 in gap.stretches[-1].jumps,
        }
        if moves
        else {}
    )
    if not any(is_open.values()):
        return [((), Stuck())]
    side = 1 if is_open[-1] else -1
    gap = gap if side == 1 else _mirrored(gap, x)
    gap = gap if is_open[side] else gap._replace(high=sp.oo)
    places: dict[sp.Expr, sp.Expr | None] = {}
    for end in (end for end in (gap.low, gap.high) if end.is_finite):
        if (inside := bool(target.cases([side * end], facts))) and target.cases(
            [side * end], facts, inside=False
        ):
            return None
        places[end] = side * end if inside else None
    if not all(is_positive_on(s, -1, x, facts) for s in gap.stretches):
        return None
    if side not in moves:
        return [((), Descent(gap, x, side * start, places, side, facts))]
    reflects = gap.high.is_infinite and (last := gap.stretches[-1]).low == last.high
    if not all(is_positive_on(s, 1, x, facts) for s in gap.stretches[: -1 if reflects else None]):
        return None
    if not (
        masses := products(gap.stretches, x, lambda a, b: a.jumps[1] / b.jumps[-1].subs(x, x + 1), facts)
    ):
        return None

    def network(known: Facts) -> Network:
        found = Network(gap, x, side * start, places, side, known)
        found.masses = [(s.low, s.high, mass) for s, mass in masses]
        return found

    found: list[tuple[Conjunction, Passage]] = []
    for value, where in cases_in(network(facts).whole, facts):
        if (finite := gap.high.is_finite or is_finite(value)) is None:
            return None
        found.append((where, passage := network(facts.given(*where))))
        passage.whole = value if finite else sp.oo
        passage.is_quick = passage.is_confined = bool(gap.stretches[-1].high.is_finite)
    return found


@FROM_A_POINT.rule(20)
def of_birth_and_death(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    found = []
    for gap in gaps(step, start[0], target, facts) or ():
        if (
            gap.stretches
            and (gap.stretches[-1].high - gap.stretches[0].low).is_Integer
            and not target.is_symbolic
            and start[0].is_Integer
        ):
            return None  # finitely many states are better listed
        if (passages := _passages(gap, step.state[0], start[0], target, facts.given(*gap.where))) is None:
            return None
        found += [(gap.where + where, passage) for where, passage in passages]
    return found or None
