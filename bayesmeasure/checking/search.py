"""The search for a counterexample among finite spaces, from one point up.

On each size the plainest instances come first: equal or zero weights, and values 0 and 1. Random
ones follow. A counterexample is then made as small and plain as it can be while it still fails.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import islice, product
from numbers import Integral
from typing import Any

import numpy as np

from bayesmeasure.bayes.model import Model
from bayesmeasure.callables import signature_of
from bayesmeasure.checking.claims import Trials, generator_of, with_progress
from bayesmeasure.checking.counterexample import Counterexample
from bayesmeasure.checking.small_spaces import KINDS, WEIGHTS, Column, Kind, Table
from bayesmeasure.core.errors import LimitError, MeasureError
from bayesmeasure.core.limits import MOST_POINTS
from bayesmeasure.core.verdict import Verdict
from bayesmeasure.measures.measure import Measure

#: For each size: how many plain tables are listed, how many of them are tried, and how many random ones.
_MOST_LISTED, _MOST_PLAIN, _RANDOM = 6000, 400, 120
#: Instances that `assume` discards are cheap, so this many times more may be drawn in their place.
_PATIENCE = 6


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


def _tables(
    kinds: tuple[Kind, ...], weighted: bool, most: int, trials: Trials, rng: np.random.Generator
) -> Iterator[Table]:
    """The instances to try, on spaces of 1, 2, … points."""
    for size in range(1, most + 1):
        seen = set(plain := _plain(kinds, (1,) * size, rng))
        yield from plain
        if weighted and 1 < size <= 3:  # with a null outcome; larger spaces get theirs at random
            seen.update(plain := _plain(kinds, (1,) * (size - 1) + (0,), rng))
            yield from plain
        enough = trials.counts["held"] + _RANDOM
        for _ in range(_RANDOM * (_PATIENCE if size > 1 else 1)):
            if trials.counts["held"] >= enough:
                break
            if (table := _random(kinds, size, weighted, rng)).is_valid and table not in seen:
                seen.add(table)
                yield table


def _smallest(table: Table, fails: Callable[[Table], bool]) -> Table:
    """A table that still fails, and that no one step can make simpler."""
    seen = {table}
    while True:
        for other in table.simpler():
            if other not in seen and other.is_valid:
                seen.add(other)
                if fails(other):
                    table = other
                    break
        else:
            return table


def falsify(claim: Callable[..., Any], max_points: int = 5, rng: Any = 0) -> Verdict:
    """Search small finite spaces for a counterexample, smallest first and null outcomes included.

    Parameters
    ----------
    claim : callable
        Returns a verdict or a bool, and may call `assume`. Each parameter is annotated
        `ProbabilitySpace`, `RandomVariable`, `Event`, `SigmaAlgebra`, `Filtration` (of three times),
        `Measure` (a probability measure on the outcomes 0, 1, …) or `Model`. Instances on which it
        conditions on a null set are left out.
    max_points : int
    rng : int or numpy.random.Generator

    Returns
    -------
    Verdict
        If refuted, the witness maps the parameters to objects on one space and prints as a table.
        If no instance fails it is checked, and if `assume` discards them all, undecided.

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
    kinds = (WEIGHTS, *(KINDS[kind] for kind in types.values()))
    weighted = not set(types.values()) <= {Measure, Model}  # these carry their own weights
    tables = _tables(kinds, weighted, int(max_points), trials, generator_of(rng))
    for table in with_progress(tables, "falsify"):
        if trials.fails_on(table.objects(types)):
            table = _smallest(table, lambda other: trials.outcome(other.objects(types)) == "failed")
            witness = Counterexample(table.objects(types), table)
            trials.outcome(witness)  # so that the claim's own verdict speaks of these very objects
            return trials.refuted(witness)
    return trials.unrefuted(f"on spaces of up to {max_points} point{'s' * (max_points != 1)}")
