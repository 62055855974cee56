"""A claim about all values of some parameters, tried at the ends of their ranges and in between."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.checking.claims import Claim, Trials, generator_of, progress
from bayesmeasure.checking.counterexample import Parameters
from bayesmeasure.checking.descent import TIE, Found, Move, descend, plainest
from bayesmeasure.checking.trial_points import Domain, choices, domain_of, identity, is_tried_in_full
from bayesmeasure.core import Verdict
from bayesmeasure.domains import Seed

#: How many points have every parameter at an extreme, and the trials of a descent for each parameter.
_CORNERS, _DESCENT = 12, 20
#: A claim that is slow gets fewer of those.
_MOST_STEPS = 3e6


def for_all(claim: Claim, rng: Seed = 0, **domains: sp.Set | Collection[Any]) -> Verdict:
    """Try a claim over ranges of parameters: at closed ends, near open ones, and at random in between.

    Then come extremes, from 10⁻⁸ of a range to 1,000, and the margin of an inequality is followed downhill.

    Parameters
    ----------
    claim : callable
        Takes the parameters by name, and returns a verdict or a bool. Members of SymPy sets reach
        it as exact numbers. It may call `assume`. Its comparisons go by value, however the numbers
        are written, and allow for rounding and for the error of an `Estimate`. Where a failure would
        rest on less than those, the verdict is undecided.
    rng : int or numpy.random.Generator
    **domains : SymPy set, Python set, list or range
        Finite ones are tried in full, up to 2,000 instances.

    Returns
    -------
    Verdict
        Refuted, with a dict of values as witness, whose ``code`` assigns them. Or at best checked, and for
        an inequality `tightest` has the values with the least relative margin.

    Examples
    --------
    >>> fair = bm.Bernoulli(sp.Rational(1, 2))
    >>> bm.for_all(lambda p: fair << bm.Bernoulli(p), p=sp.Interval.Lopen(0, 1)).witness
    {'p': 1}
    """
    trials = Trials(claim)
    if not domains:
        raise TypeError(
            "for_all needs a domain for each parameter, as in for_all(claim, p=sp.Interval(0, 1))."
        )
    trials.require_parameters(domains)
    parts = [domain_of(members, name) for name, members in domains.items()]
    with progress("for_all") as tick:
        search = _Search(trials, list(domains), parts, generator_of(rng), tick)
        try:
            search.run()
        except Found as found:
            point = plainest(found.instance, search.simpler, search.fails)
            trials.outcome(witness := search.instance(point))  # so that the reason speaks of these values
            return trials.refuted(witness)
    tightest = min(search.margins, key=search.margins.__getitem__, default=None)
    return trials.unrefuted("from the domains", tightest and search.instance(tightest))


class _Point(tuple[Any, ...]):
    """A member of each domain. A user's own objects need not be hashable, so they go by identity."""

    def __hash__(self) -> int:
        return hash(identity(self))

    def __eq__(self, other: object) -> bool:
        return bool(identity(self) == identity(other))

    def with_entry(self, i: int, member: Any) -> _Point:
        return _Point((*self[:i], member, *self[i + 1 :]))


class _Search:
    """The search for one claim. Where it fails, `Found` is raised with the point."""

    def __init__(
        self,
        trials: Trials,
        names: list[str],
        domains: list[Domain],
        rng: np.random.Generator,
        tick: Callable[[], Any],
    ) -> None:
        self.trials, self.names, self.domains, self.rng, self.tick = trials, names, domains, rng, tick
        self.margins: dict[_Point, float] = {}

    def instance(self, point: _Point) -> Parameters:
        return Parameters(zip(self.names, point, strict=True))

    def fails(self, point: _Point) -> bool:
        return self.trials.is_confirmed(self.instance(point))

    def simpler(self, point: _Point) -> Iterator[_Point]:
        """The points with one member plainer. A landmark is plain enough."""
        for i, domain in enumerate(self.domains):
            if identity(point[i]) not in map(identity, domain.landmarks):
                yield from (point.with_entry(i, member) for member in domain.plainer(point[i]))

    def _recorded(self, point: _Point) -> float | None:
        self.tick()
        if (margin := self.trials.margin) is not None:
            self.margins[point] = margin
        return margin

    def _measured(self, point: _Point) -> float | None:
        """The margin at a point that may be too extreme for the claim, which is then no fault of it."""
        if self.trials.steps > _MOST_STEPS:
            return None
        outcome = self.trials.scouted(lambda: self.instance(point))
        if outcome == "failed" and self.fails(point):
            raise Found(point)
        self.trials.counts["held"] += outcome == "held"
        return self._recorded(point) if outcome == "held" else None

    def _move(self) -> Move[_Point]:
        """A move of one parameter, or of all at once."""
        size, rng = len(self.domains), self.rng
        speeds = rng.choice((1, 1, -1), size) if rng.random() < 0.3 else np.eye(size)[rng.integers(size)]
        return lambda point, step: _Point(
            domain.moved(member, step * speed) if speed else member
            for domain, member, speed in zip(self.domains, point, speeds.tolist(), strict=True)
        )

    def _ranked(self) -> list[_Point]:
        return sorted((p for p, margin in self.margins.items() if margin > TIE), key=self.margins.__getitem__)

    def run(self) -> None:
        rng = self.rng
        for point in map(_Point, choices(self.domains, rng)):
            if self.trials.fails_on(self.instance(point)):
                raise Found(point)
            self._recorded(point)
        if is_tried_in_full(self.domains):
            return
        moderate = self._ranked()
        bases = [*moderate[:1], *(_Point(domain.draw(rng) for domain in self.domains) for _ in range(2))]
        extremes = [b.with_entry(i, x) for b in bases for i, d in enumerate(self.domains) for x in d.extremes]
        for _ in range(_CORNERS * (len(self.domains) > 1)):
            members = (
                d.extremes[int(rng.integers(len(d.extremes)))] if d.extremes else d.draw(rng)
                for d in self.domains
            )
            extremes.append(_Point(members))
        for point in dict.fromkeys(extremes):
            self._measured(point)
        # The least margin is often that of a trivial case, so other starts get their turn.
        for start in dict.fromkeys([*moderate[:1], *self._ranked()[:1], *moderate[len(moderate) // 8 :][:1]]):
            descend(
                start,
                self.margins[start],
                self._move,
                self._measured,
                _DESCENT * min(len(start), 3) + 10,
                rng,
            )
