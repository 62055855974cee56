"""The search for a counterexample among finite spaces, from one point up.

On each size the plainest instances come first: equal or zero weights, and values 0 and 1. Random
ones follow, then extreme ones, and the margin of an inequality is followed downhill. That is done in
floats, but only exact numbers refute. A counterexample is then made as small and plain as it can be
while it still fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, product
from numbers import Integral
from typing import Any

import numpy as np

from bayesmeasure.bayes import Model
from bayesmeasure.callables import signature_of
from bayesmeasure.checking.claims import Claim, Trials, generator_of, progress
from bayesmeasure.checking.counterexample import Counterexample
from bayesmeasure.checking.descent import TIE, Found, descend, plainest
from bayesmeasure.checking.extremes import extreme, moves
from bayesmeasure.checking.small_spaces import KINDS, WEIGHTS, Column, Kind, Table
from bayesmeasure.core import MOST_POINTS, LimitError, MeasureError, Verdict
from bayesmeasure.domains import Seed
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel

#: For each size: how many plain tables are listed and kept, and how many random ones are drawn.
_MOST_LISTED, _MOST_PLAIN, _MOST_DRAWN = 6000, 400, 600
#: On how many of those a claim must hold. An inequality, which comes second, is better tested by its margin.
_PLAIN_HELD, _RANDOM_HELD = (120, 30), (70, 30)
#: By size, the number of extreme tables, which is also the length of a descent.
_EFFORT, _LEAST_EFFORT = {2: 90, 3: 70}, 30
#: Instances that `assume` discards are cheap, so this many times more may be drawn in their place.
_PATIENCE = 5
#: A relative margin that rounding cannot explain, and how often on each size floats may cry wolf.
_CLEAR, _MOST_ALARMS = 1e-6, 40


def _types(claim: Callable[..., Any]) -> dict[str, type]:
    """The annotated type of each parameter without a default. It may be a string or an unbound name."""
    by_name, found = {kind.__name__: kind for kind in KINDS}, {}
    for name, parameter in signature_of(claim).parameters.items():
        if parameter.default is not parameter.empty:
            continue
        kind = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
        if isinstance(kind, str):
            kind = by_name.get(kind.strip("'\"").rpartition(".")[2])
        if kind not in by_name.values():
            choices = ", ".join(f"bm.{choice}" for choice in by_name)
            raise TypeError(f"The parameter {name} of the claim must be annotated with one of {choices}.")
        found[name] = kind
    if not found:
        raise TypeError("The claim needs a parameter to search over, as in def claim(X: bm.RandomVariable).")
    return found


def _plain_columns(kind: Kind, size: int) -> list[Column]:
    """The objects of one kind that are made of its simplest entries."""
    columns = (
        kind.normal(column) for column in islice(product(kind.entries(size), repeat=size), _MOST_LISTED)
    )
    return [column for column in dict.fromkeys(columns) if kind.is_valid(column)]


def _plain(kinds: tuple[Kind, ...], weights: Column, rng: np.random.Generator) -> list[Table]:
    """The plainest tables with these weights, up to the order of their rows: all, or as many as are tried."""
    choices = [_plain_columns(kind, len(weights)) for kind in kinds[1:]]
    picks: Iterator[tuple[Column, ...]] = product(*choices)
    if math.prod(map(len, choices)) > _MOST_LISTED:
        picks = (tuple(c[rng.integers(len(c))] for c in choices) for _ in range(_MOST_PLAIN))
    tables = list(dict.fromkeys(Table((weights, *columns), kinds).in_order() for columns in picks))
    if len(tables) > _MOST_PLAIN:
        return [tables[i] for i in sorted(rng.choice(len(tables), _MOST_PLAIN, replace=False))]
    return tables


def _random(kinds: tuple[Kind, ...], size: int, weighted: bool, rng: np.random.Generator) -> Table:
    """A table in which objects are often related, so that assumptions such as H ≤ G are often met."""
    columns = [WEIGHTS.drawn(size, rng) if weighted and rng.random() < 0.75 else (1,) * size]
    for kind in kinds[1:]:
        column = kind.drawn(size, rng)
        if len(columns) > 1 and rng.random() < 0.3:  # a function of an earlier object
            earlier = columns[rng.integers(1, len(columns))]
            column = tuple(column[earlier.index(entry)] for entry in earlier)
        columns.append(column)
    order = rng.permutation(len(kinds) - 1) + 1 if len(set(kinds[1:])) == 1 else range(1, len(kinds))
    return Table((columns[0], *(columns[i] for i in order)), kinds).in_order()


class _Search:
    """The search for one claim. Where it fails, `Found` is raised with the table."""

    def __init__(
        self, trials: Trials, types: dict[str, type], rng: np.random.Generator, tick: Callable[[], Any]
    ) -> None:
        self.trials, self.names, self.rng, self.tick = trials, list(types), rng, tick
        self.kinds = (WEIGHTS, *(KINDS[kind] for kind in types.values()))
        self.weighted = not set(types.values()) <= {Measure, Model, Kernel}  # these carry their own weights
        self.margins: dict[Table, float] = {}
        self.alarms = 0

    def _holds_clearly(self, table: Table) -> bool:
        """Whether floats show that an inequality holds, by far more than their rounding."""
        trials = self.trials
        if not trials.is_inequality or trials.scouted(partial(table.objects, self.names, True)) != "held":
            return False
        return trials.margin is not None and trials.margin > _CLEAR

    def fails(self, table: Table) -> bool:
        return not self._holds_clearly(table) and self.trials.is_confirmed(table.objects(self.names))

    def _try(self, tables: Iterable[Table], enough: int) -> None:
        """Try ordinary tables until the claim has held on enough. What is close is decided exactly."""
        counts, goal = self.trials.counts, self.trials.counts["held"] + enough
        for table in tables:
            self.tick()
            if self._holds_clearly(table):
                counts["held"] += 1
            elif self.trials.fails_on(table.objects(self.names)):
                raise Found(table)
            if (margin := self.trials.margin) is not None and margin > TIE:
                self.margins[table] = margin
            if counts["held"] >= goal:
                break

    def _measured(self, table: Table) -> float | None:
        """The margin on an extreme table. One that seems to fail is tried exactly."""
        self.tick()
        trials = self.trials
        outcome = trials.scouted(partial(table.objects, self.names, trials.is_inequality))
        margin = trials.margin
        if outcome == "failed" or (margin is not None and margin < -TIE / 100):
            self.alarms += 1
            if self.alarms <= _MOST_ALARMS and trials.is_confirmed(table.objects(self.names)):
                raise Found(table)
            return None
        trials.counts["held"] += outcome == "held"
        if margin is not None and margin > TIE:
            self.margins[table] = margin
        return margin

    def on(self, size: int) -> None:
        """Search the spaces of one size."""
        rng, trials, seen = self.rng, self.trials, set()
        self.margins, self.alarms = {}, 0
        # Larger spaces get their null outcomes at random.
        for weights in [(1,) * size] + [(1,) * (size - 1) + (0,)] * (self.weighted and 1 < size <= 3):
            seen.update(plain := _plain(self.kinds, weights, rng))
            enough = _PLAIN_HELD[trials.is_inequality]
            self._try(
                plain if len(plain) <= enough else [plain[i] for i in rng.permutation(len(plain))], enough
            )
        drawn = (
            _random(self.kinds, size, self.weighted, rng) for _ in range(_MOST_DRAWN if size > 1 else 60)
        )
        fresh = (table for table in drawn if table.is_valid and not (table in seen or seen.add(table)))  # type: ignore[func-returns-value]
        self._try(fresh, _RANDOM_HELD[trials.is_inequality])
        moderate = sorted(self.margins, key=self.margins.__getitem__)
        effort = (_EFFORT.get(size, _LEAST_EFFORT) if trials.is_inequality else _LEAST_EFFORT) // (
            1 + (size == 1)
        )
        goal = trials.counts["held"] + effort
        for _ in range(_PATIENCE * effort):
            table = extreme(self.kinds, size, self.weighted, rng)
            if trials.counts["held"] < goal and table.is_valid and table not in seen:
                seen.add(table)
                self._measured(table)
        if ranked := sorted(self.margins, key=self.margins.__getitem__):
            # The least margin is often that of a trivial case, so other starts get their turn.
            middling = ranked[len(ranked) // 6]
            plan = [
                (ranked[0], "weights"),
                ((moderate or ranked)[0], None),
                (middling, "values"),
                (middling, None),
            ]
            for start, only in plan[1:2] if effort <= _LEAST_EFFORT else plan:
                source = moves(start, self.weighted, only, rng)
                descend(
                    start,
                    self.margins[start],
                    source,
                    self._measured,
                    effort * (1 + (only is None)) // 2,
                    rng,
                )


def falsify(claim: Claim, max_points: int = 5, rng: Seed = 0) -> Verdict:
    """Search small finite spaces for a counterexample, smallest first and null outcomes included.

    Parameters
    ----------
    claim : callable
        Returns a verdict or a bool, and may call `assume`. Each parameter is annotated
        `ProbabilitySpace`, `RandomVariable`, `Event`, `SigmaAlgebra`, `Filtration` (of three times),
        `Measure` (a probability measure on the outcomes 0, 1, …), `Kernel` (a Markov kernel from
        them to themselves) or `Model`. Instances on which it conditions on a null set are left out.
    max_points : int
    rng : int or numpy.random.Generator

    Returns
    -------
    Verdict
        If refuted, the witness maps the parameters to objects on one space and prints as a table, and its
        ``code`` builds them. If no instance fails it is checked, and for an inequality `tightest` is the
        instance with the least relative margin. If `assume` discards them all, it is undecided.

    Examples
    --------
    >>> def projections_commute(X: bm.RandomVariable, G: bm.SigmaAlgebra, H: bm.SigmaAlgebra):
    ...     return bm.E(bm.E(X, given=G), given=H).equals(bm.E(bm.E(X, given=H), given=G))
    >>> bm.falsify(projections_commute).witness
    ω  P    X  G       H
    0  1/3  0  {0, 1}  {0, 2}
    1  1/3  0  {0, 1}  {1}
    2  1/3  1  {2}     {0, 2}
    """
    trials, types = Trials(claim), _types(claim)
    trials.require_parameters(types)
    if not isinstance(max_points, Integral) or isinstance(max_points, bool):
        raise TypeError(f"max_points must be an integer, not {max_points!r}.")
    if max_points < 1:
        raise MeasureError(f"max_points must be at least 1, not {max_points}.")
    if max_points > MOST_POINTS:
        raise LimitError(f"falsify searches spaces of up to {MOST_POINTS} points, not {max_points}.")
    tightest: list[tuple[float, Table]] = []
    with progress("falsify") as tick:
        search = _Search(trials, types, generator_of(rng), tick)
        try:
            for size in range(1, int(max_points) + 1):
                search.on(size)
                tightest += [(margin, table) for table, margin in search.margins.items()]
        except Found as found:
            table = plainest(found.instance, Table.simpler, search.fails)
            witness = Counterexample(table.objects(types), table)
            trials.outcome(witness)  # so that the claim's own verdict speaks of these very objects
            return trials.refuted(witness)
    table = min(tightest, key=lambda pair: pair[0], default=(0, None))[1]
    closest = None if table is None else Counterexample(table.objects(types), table)
    return trials.unrefuted(f"on spaces of up to {max_points} point{'s' * (max_points != 1)}", closest)
