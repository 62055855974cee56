"""Everything on a finite space is a table, with one row for each outcome and one column for each object.

A random variable is a column of numbers, an event one of 0s and 1s, and a σ-algebra one of labels
for its atoms. Tables that differ by an order of the rows are one instance, and deleting a row
gives a smaller one.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np

from bayesmeasure.bayes.model import Model
from bayesmeasure.measures.constructors import Finite
from bayesmeasure.measures.measure import Measure
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import Event, ProbabilitySpace, RandomVariable, SigmaAlgebra, sigma

Column = tuple[Any, ...]
_TIMES = 3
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
    return Finite({outcome: Fraction(weight, sum(weights)) for outcome, weight in enumerate(weights)})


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


def _lowest_terms(weights: Column) -> Column:
    divisor = math.gcd(*weights) or 1
    return tuple(weight // divisor for weight in weights)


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
    lambda size: (1, 0), _weights, lambda S, column, name: _probability(column), _lowest_terms, any, (1, 2, 3)
)
KINDS: dict[type, Kind] = {
    ProbabilitySpace: Kind(lambda size: (0,), lambda size, rng: (0,) * size, lambda S, column, name: S),
    RandomVariable: Kind(
        lambda size: (0, 1), _values, lambda S, column, name: S.variable(list(column), name)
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

    def simpler(self) -> Iterator[Table]:
        """The tables with a row fewer, and then those with one number plainer."""
        rows = self.rows
        for i in range(self.size if self.size > 1 else 0):
            yield self.with_rows(rows[:i] + rows[i + 1 :])
        for i, row in enumerate(rows):
            for j, kind in enumerate(self.kinds):
                for entry in _simpler_entries(row[j], kind.preferred):
                    yield self.with_rows([*rows[:i], (*row[:j], entry, *row[j + 1 :]), *rows[i + 1 :]])

    def objects(self, parameters: Iterable[str]) -> dict[str, Any]:
        S = _space(self.columns[0])
        triples = zip(parameters, self.kinds[1:], self.columns[1:], strict=True)
        return {name: kind.built(S, column, name) for name, kind, column in triples}


@lru_cache(maxsize=256)
def _space(weights: Column) -> ProbabilitySpace:
    return ProbabilitySpace(_probability(weights))


def _simpler_entries(entry: Any, preferred: tuple[int, ...]) -> Iterator[Any]:
    if isinstance(entry, tuple):
        for j, part in enumerate(entry):
            yield from ((*entry[:j], other, *entry[j + 1 :]) for other in _simpler_entries(part, preferred))
    else:
        yield from takewhile(lambda other: other != entry, preferred)
