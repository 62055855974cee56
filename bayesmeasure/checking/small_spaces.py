"""Everything on a finite space is a table, with one row for each outcome and one column for each object.

A random variable is a column of numbers, an event one of 0s and 1s, and a σ-algebra one of labels
for its atoms. Tables that differ by an order of the rows are one instance, and deleting a row
gives a smaller one.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import product, takewhile
from typing import Any, Literal, NamedTuple

import numpy as np

from bayesmeasure.bayes import Model
from bayesmeasure.checking.plain_numbers import length, plainer
from bayesmeasure.measures import Finite, Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import Event, ProbabilitySpace, RandomVariable, SigmaAlgebra, sigma

Column = tuple[Any, ...]
_TIMES = 3
#: Weights are rounded to shares of these totals. Those with a small total are made plainer one by one.
_TOTALS, _SMALL_TOTAL = (2, 3, 4, 5, 10, 20, *(10**k for k in range(2, 12))), 19
#: A random variable draws its values from one of these. Between 0 and 1, x² < x.
_POOLS: tuple[Column, ...] = (
    (0, 1),
    (-1, 0, 1),
    (0, 1, 2, 3),
    (-5, -2, -1, Fraction(1, 2), 2, 4, 9),
)


def _relabelled(labels: Iterable[Hashable]) -> Column:
    """Labels of atoms as 0, 1, … in the order of their first appearance."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def _probability(weights: Column) -> Measure:
    """The measure with these weights, scaled to mass 1. It is exact unless they are floats."""
    total = sum(weights)
    share = operator.truediv if isinstance(total, float) else Fraction
    return Finite({outcome: share(weight, total) for outcome, weight in enumerate(weights)})


def _algebra(S: ProbabilitySpace, labels: Column, name: str) -> SigmaAlgebra:
    return sigma(S.variable(list(labels))).named(name)


def _history(column: Column) -> Column:
    """A filtration's rows, in which each entry labels the atom that the entries so far pick out."""
    return tuple(zip(*(_relabelled(row[: n + 1] for row in column) for n in range(_TIMES)), strict=True))


def _weights(size: int, rng: np.random.Generator) -> Column:
    return tuple(rng.choice([0, 1, 1, 1, 2, 3, 5] if rng.random() < 0.5 else [1, 2, 3, 4, 7], size).tolist())


def _values(size: int, rng: np.random.Generator) -> Column:
    pool = _POOLS[rng.integers(len(_POOLS))]
    return tuple(pool[i] for i in rng.integers(len(pool), size=size))


def _labels(size: int, rng: np.random.Generator) -> Column:
    return tuple(rng.integers(rng.integers(1, size + 2), size=size).tolist())


class Kind(NamedTuple):
    """How one type of object is a column."""

    #: The simplest entries on a space of a given size, and a column drawn at random.
    entries: Callable[[int], Iterable[Any]]
    drawn: Callable[[int, np.random.Generator], Column]
    built: Callable[[ProbabilitySpace, Column, str], Any]
    #: One way to write each object, and whether a column is an object at all.
    normal: Callable[[Column], Column] = tuple
    is_valid: Callable[[Column], bool] = lambda column: True
    #: The numbers that read best in a counterexample, the best first.
    preferred: tuple[int, ...] = (0, 1, 2, -1, 3)
    #: What the entries are. Each of "rows" is a tuple of weights.
    holds: Literal["weights", "rows", "values", "labels"] = "labels"
    #: What is left of an entry when an outcome is deleted.
    without: Callable[[Any, int], Any] = lambda entry, outcome: entry


def _lowest_terms(weights: Column) -> Column:
    multiple = math.lcm(*(weight.denominator for weight in weights))
    whole = [int(weight * multiple) for weight in weights]
    divisor = math.gcd(*whole) or 1
    return tuple(weight // divisor for weight in whole)


def _kernel_entries(size: int) -> list[Column]:
    return [*(tuple(int(i == j) for j in range(size)) for i in range(size)), (1,) * size]


def _filtration_rows(size: int, rng: np.random.Generator) -> Column:
    start = (0,) * size if rng.random() < 0.7 else _labels(size, rng)
    return tuple(zip(start, *(_labels(size, rng) for _ in range(_TIMES - 1)), strict=True))


def _model(column: Column) -> Model:
    kernel = {theta: _probability(row[1:]) for theta, row in enumerate(column)}
    return Model(_probability(tuple(row[0] for row in column)), kernel)


def _model_rows(size: int, rng: np.random.Generator) -> Column:
    outcomes = int(rng.integers(2, max(size, 3) + 1))
    return tuple((weight, *_weights(outcomes, rng)) for weight in _weights(size, rng))


WEIGHTS = Kind(
    lambda size: (1, 0),
    _weights,
    lambda S, column, name: _probability(column),
    _lowest_terms,
    any,
    (1, 2, 3),
    "weights",
)
KINDS: dict[type, Kind] = {
    ProbabilitySpace: Kind(lambda size: (0,), lambda size, rng: (0,) * size, lambda S, column, name: S),
    RandomVariable: Kind(
        lambda size: (0, 1), _values, lambda S, column, name: S.variable(list(column), name), holds="values"
    ),
    Event: Kind(
        lambda size: (0, 1),
        lambda size, rng: tuple(rng.integers(2, size=size).tolist()),
        lambda S, column, name: S.event({i for i, inside in enumerate(column) if inside}, name),
    ),
    SigmaAlgebra: Kind(range, _labels, _algebra, _relabelled),
    Filtration: Kind(
        lambda size: product((0, 1), repeat=_TIMES),
        _filtration_rows,
        lambda S, column, name: Filtration(
            [_algebra(S, c, f"{name}{n}") for n, c in enumerate(zip(*column, strict=True))]
        ),
        _history,
    ),
    Measure: WEIGHTS,
    Model: Kind(
        lambda size: [(weight, *law) for weight in (1, 0) for law in ((1, 0), (1, 1), (0, 1))],
        _model_rows,
        lambda S, column, name: _model(column),
        is_valid=lambda column: any(row[0] for row in column) and all(any(row[1:]) for row in column),
        preferred=(1, 0, 2, 3),
        holds="rows",
    ),
    Kernel: Kind(
        _kernel_entries,
        lambda size, rng: tuple(_weights(size, rng) for _ in range(size)),
        lambda S, column, name: Kernel(dict(enumerate(map(_probability, column)))),
        lambda column: tuple(map(_lowest_terms, column)),
        lambda column: all(map(any, column)),
        (1, 0, 2, 3),
        "rows",
        lambda row, outcome: row[:outcome] + row[outcome + 1 :],
    ),
}


class Table(NamedTuple):
    """The weights of the outcomes, followed by a column for each parameter of a claim."""

    columns: tuple[Column, ...]
    kinds: tuple[Kind, ...]

    @property
    def size(self) -> int:
        return len(self.columns[0])

    @property
    def is_valid(self) -> bool:
        return all(kind.is_valid(column) for kind, column in zip(self.kinds, self.columns, strict=True))

    def with_rows(self, rows: Iterable[tuple[Any, ...]]) -> Table:
        columns = zip(*rows, strict=True)
        return self._replace(columns=tuple(k.normal(c) for k, c in zip(self.kinds, columns, strict=True)))

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*self.columns, strict=True))

    def in_order(self) -> Table:
        """The table with its rows sorted, the heaviest first, so that most reorderings of it look alike."""
        return self.with_rows(sorted(self.with_rows(self.rows).rows, key=lambda row: (-row[0], row[1:])))

    def with_column(self, j: int, column: Column) -> Table:
        return self._replace(
            columns=(*self.columns[:j], self.kinds[j].normal(column), *self.columns[j + 1 :])
        )

    def simpler(self) -> Iterator[Table]:
        """The valid tables with a row fewer, and then those with plainer numbers."""
        return (table for table in self._simpler() if table.is_valid)

    def _simpler(self) -> Iterator[Table]:
        rows = self.rows
        for i in range(self.size if self.size > 1 else 0):
            kept = rows[:i] + rows[i + 1 :]
            yield self.with_rows(
                tuple(k.without(e, i) for k, e in zip(self.kinds, row, strict=True)) for row in kept
            )
        for total in _TOTALS:  # two measures that are close must be rounded together
            pairs = zip(self.kinds, self.columns, strict=True)
            columns = tuple(
                _rounded(c, total) if k.holds == "weights" and sum(c) > _SMALL_TOTAL else c for k, c in pairs
            )
            yield self._replace(columns=columns)
        for j, (kind, column) in enumerate(zip(self.kinds, self.columns, strict=True)):
            yield from (self.with_column(j, other) for other in _simpler_columns(kind, column))

    def objects(self, parameters: Iterable[str], in_floats: bool = False) -> dict[str, Any]:
        """The objects by name. In floats they give logarithms and exponentials far more quickly."""
        pairs = zip(self.kinds, self.columns, strict=True)
        weights, *columns = (_floats(c) if in_floats and kind.holds != "labels" else c for kind, c in pairs)
        S = _space(*weights)
        triples = zip(parameters, self.kinds[1:], columns, strict=True)
        return {name: kind.built(S, column, name) for name, kind, column in triples}


def _floats(column: Column) -> Column:
    return tuple(_floats(entry) if isinstance(entry, tuple) else float(entry) for entry in column)


@lru_cache(maxsize=256, typed=True)
def _space(*weights: Any) -> ProbabilitySpace:
    return ProbabilitySpace(_probability(weights))


def _bulk(weights: Column) -> float:
    """How hard some weights are to read, once they are scaled to add up to 1."""
    total = sum(weights) or 1
    return (
        sum(length(Fraction(w, total)) for w in weights)
        + 3 * length(Fraction(total)) * (total > 5)
        + min(total, 6)
    )


def _with_share(weights: Column, shares: dict[int, Fraction]) -> Column:
    """The weights with some shares set and the heaviest taking up the rest, if that makes them plainer."""
    total, heaviest = sum(weights), weights.index(max(weights))
    new = [shares.get(i, Fraction(w, total)) for i, w in enumerate(weights)]
    new[heaviest] += 1 - sum(new)
    other = _lowest_terms(tuple(new))
    return other if min(new) >= 0 and _bulk(other) < _bulk(weights) else weights


def _rounded(weights: Column, total: int) -> Column:
    shares = (Fraction(max(round(Fraction(w * total, sum(weights))), w > 0), total) for w in weights)
    return _with_share(weights, dict(enumerate(shares)))


def _simpler_weights(weights: Column, preferred: tuple[int, ...]) -> Iterator[Column]:
    if not any(weights):
        return
    if sum(weights) > _SMALL_TOTAL:
        yield from (_rounded(weights, total) for total in _TOTALS)
        for i, w in enumerate(weights):
            yield from (_with_share(weights, {i: share}) for share in plainer(Fraction(w, sum(weights))))
    else:
        yield from _simpler_entries(weights, preferred)


def _simpler_columns(kind: Kind, column: Column) -> Iterator[Column]:
    if kind.holds == "weights":
        yield from _simpler_weights(column, kind.preferred)
        return
    if kind.holds == "values" and 0 not in column:  # many a claim is the same after a shift
        yield from (other for x in column if _cost(other := tuple(y - x for y in column)) < _cost(column))
    for i, entry in enumerate(column):
        if kind.holds == "values":
            others: Iterable[Any] = (int(x) if x.denominator == 1 else x for x in plainer(Fraction(entry)))
        elif kind.holds == "rows":
            others = _simpler_row(entry, kind)
        else:
            others = _simpler_entries(entry, kind.preferred)
        yield from ((*column[:i], other, *column[i + 1 :]) for other in others)


def _cost(values: Column) -> float:
    return sum(length(Fraction(x)) for x in values)


def _simpler_row(row: Column, kind: Kind) -> Iterator[Column]:
    """A model's row starts with the weight of the prior, which stands apart."""
    first = int(kind is KINDS[Model])
    yield from ((x, *row[1:]) for x in (plainer(Fraction(row[0])) if first else ()) if x >= 0)
    yield from (row[:first] + other for other in _simpler_weights(row[first:], kind.preferred))


def _simpler_entries(entry: Any, preferred: tuple[int, ...]) -> Iterator[Any]:
    if isinstance(entry, tuple):
        for j, part in enumerate(entry):
            yield from ((*entry[:j], other, *entry[j + 1 :]) for other in _simpler_entries(part, preferred))
    else:
        yield from takewhile(lambda other: other != entry, preferred)
