"""False bounds fail at extremes, or by a hair. These are tables at extremes, and the moves between tables.

Weights go down to 10⁻⁹ of the largest, and values range from 10⁻⁴ to 10⁴ in size.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from bayesmeasure.checking.descent import Move
from bayesmeasure.checking.small_spaces import Column, Kind, Table

_LIGHTEST, _SMALLEST, _LARGEST = 1e-9, 1e-4, 1e4
#: The place of a number in a table: its column, its row, and its place in the entry if that is a tuple.
Slot = tuple[int, int, int | None]


def _short(x: float) -> Fraction:
    return Fraction(f"{x:.4e}")


def _weights(size: int, rng: np.random.Generator) -> Column:
    """Weights that are equal, moderate, or many powers of ten apart."""
    kind = rng.random()
    if kind < 0.2:
        return (1,) * size
    depth = 0 if kind < 0.4 else int(rng.choice((1, 2, 3, 5, 8)))
    shares = (int(rng.integers(1, 10)) * 10 ** (depth * int(rng.random() < 0.5)) for _ in range(size))
    return tuple(0 if size > 2 and rng.random() < 0.08 else share for share in shares)


def _values(size: int, rng: np.random.Generator) -> Column:
    """Values on one scale, or each on its own. They are often ≥ 0, or in [0, 1], as claims assume."""
    scale, least = (
        Fraction(10) ** int(rng.choice((-3, -2, -2, -1, -1, -1, 0, 0, 1, 2))),
        int(rng.choice((-10, 0, 1))),
    )
    scales = [
        scale * Fraction(10) ** int(rng.integers(-3, 2)) if rng.random() < 0.2 else scale for _ in range(size)
    ]
    return tuple(int(rng.integers(least, 11)) * scale for scale in scales)


def extreme(kinds: tuple[Kind, ...], size: int, weighted: bool, rng: np.random.Generator) -> Table:
    """A table at random, with extreme weights and scales. A measure is often close to an earlier one."""
    columns: list[Column] = []
    for j, kind in enumerate(kinds):
        column, like = (
            kind.drawn(size, rng),
            [c for c, k in zip(columns, kinds, strict=False) if k.holds == "weights"],
        )
        if j == 0 and not weighted:
            column = (1,) * size
        elif kind.holds == "weights" and like[not weighted :] and rng.random() < 0.3:
            gap = 10 ** int(rng.integers(1, 4))
            column = tuple(w * (gap + int(rng.integers(-3, 4))) for w in like[-1])
        elif kind.holds == "rows":
            column = tuple(_weights(len(row), rng) if rng.random() < 0.7 else row for row in column)
        elif kind.holds != "labels":
            column = (_weights if kind.holds == "weights" else _values)(size, rng)
        columns.append(kind.normal(column))
    return Table(tuple(columns), kinds)


def _slots(table: Table, weighted: bool, *held: str) -> Iterator[Slot]:
    for j, (kind, column) in enumerate(zip(table.kinds, table.columns, strict=True)):
        for i, entry in enumerate(column if kind.holds in held and (j or weighted) else ()):
            yield from ((j, i, k) for k in (range(len(entry)) if kind.holds == "rows" else [None]))


def _at(table: Table, slot: Slot) -> Any:
    j, i, k = slot
    return table.columns[j][i] if k is None else table.columns[j][i][k]


def _changed(table: Table, numbers: dict[Slot, Any]) -> Table | None:
    """The table with other numbers in some slots, unless that goes past the extremes."""
    columns = [list(column) for column in table.columns]
    for (j, i, k), x in numbers.items():
        columns[j][i] = x if k is None else (*columns[j][i][:k], x, *columns[j][i][k + 1 :])
    for j in {slot[0] for slot in numbers}:
        holds, column = table.kinds[j].holds, columns[j]
        for weights in column if holds == "rows" else [column] * (holds == "weights"):
            if any(0 < w < _LIGHTEST * max(weights) for w in weights):
                return None
        if holds == "values" and not all(x == 0 or _SMALLEST <= abs(x) <= _LARGEST for x in column):
            return None
        columns[j] = list(table.kinds[j].normal(tuple(column)))
    return other if (other := Table(tuple(map(tuple, columns)), table.kinds)).is_valid else None


def moves(
    start: Table, weighted: bool, only: str | None, rng: np.random.Generator
) -> Callable[[], Move[Table]]:
    """A source of moves. If `only` is "weights" or "values", numbers of the other kind stay."""
    weights, values = (list(_slots(start, weighted, *held)) for held in (("weights", "rows"), ("values",)))
    labels = list(_slots(start, weighted, "labels")) if only is None else []
    free = {"weights": weights, "values": values}.get(only or "") or weights + values

    def move() -> Move[Table]:
        if not free or (labels and rng.random() < 0.15):
            j = int(rng.integers(len(start.kinds)))
            fresh = start.kinds[j].drawn(start.size, rng)
            is_label = start.kinds[j].holds == "labels"
            return lambda table, _: (
                _changed(table, {(j, i, None): e for i, e in enumerate(fresh)}) if is_label else None
            )
        slot, kind = free[rng.integers(len(free))], rng.random()
        j, i, k = slot
        fellows = [s for s in free if s[0] == j and (k is None or s[1] == i)]
        if slot in values:
            return _of_values(
                [slot] if kind < 0.6 else fellows if kind < 0.9 else values, fellows, kind % 0.2 < 0.1
            )
        others = sorted({s[0] for s in weights if s[2] is None and s[0] != j})
        if kind < 0.2 and k is None and others:
            return _towards(j, others[rng.integers(len(others))])
        if kind > 0.8:  # one outcome in every measure, or one target in every row
            return _of_weights(
                [s for s in weights if (s[1:] == (i, None) if k is None else s[::2] == (j, k))]
            )
        return _of_weights([slot])

    return move


def _factor(step: float) -> float:
    return math.exp(max(-20, min(20, step)))


def _of_weights(slots: list[Slot]) -> Move[Table]:
    def move(table: Table, step: float) -> Table | None:
        return _changed(table, {slot: _short(_at(table, slot) * _factor(2 * step)) for slot in slots})

    return move


def _towards(j: int, other: int) -> Move[Table]:
    """Along the exponential family through two measures."""

    def move(table: Table, step: float) -> Table | None:
        p, q = ([w / sum(table.columns[c]) for w in table.columns[c]] for c in (j, other))
        t = min(_factor(step), 4)
        return _changed(
            table,
            {
                (j, i, None): _short(y * (x / y) ** t if y else x)
                for i, (x, y) in enumerate(zip(p, q, strict=True))
            },
        )

    return move


def _of_values(slots: list[Slot], column: list[Slot], is_shift: bool) -> Move[Table]:
    def move(table: Table, step: float) -> Table | None:
        if not is_shift:
            return _changed(table, {slot: _short(_at(table, slot) * _factor(step)) for slot in slots})
        numbers = [_at(table, slot) for slot in column]
        spread = float(max(numbers) - min(numbers)) or 1.0
        return _changed(table, {slot: _short(_at(table, slot) + step * spread / 2) for slot in slots})

    return move
