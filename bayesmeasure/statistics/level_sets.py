"""The level set {y : T(y) = T(x)} of a statistic, explored by small moves from x and by Newton's method."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from itertools import compress, islice, product
from numbers import Rational
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.domains import points
from bayesmeasure.statistics.instances import Draw
from bayesmeasure.symbolic import is_number

Statistic = Callable[[Any], Hashable]
Entries = tuple[Any, ...]
_OF_EACH_KIND, _MOST_PLACES = 2, 300
#: A statistic with more coordinates than this is not solved for.
_WIDEST = 12
#: What a statistic raises when a move has left its domain.
_OUTSIDE = (ValueError, TypeError, ArithmeticError, LookupError)
#: The shortest move, in bits below the largest datum, and the least jump of T, in units of its last place.
_FINEST, _JUMP = 48, 256


def companions(
    T: Statistic, x: Draw, pool: list[Draw], rng: np.random.Generator, nearly: bool
) -> Iterator[Any]:
    """Other points at which T has its value at x: exactly, or if `nearly`, also up to rounding."""
    target = T(x.point)

    def is_companion(y: Entries) -> bool:
        try:
            return y != x.entries and T(y) == target
        except _OUTSIDE:
            return False

    for moves in _moves(x, pool, rng):
        yield from map(points.key, islice(filter(is_companion, moves), _OF_EACH_KIND))
    if any(x.diffuse) and all(map(is_number, width := points.flatten(target))) and len(width) <= _WIDEST:
        solved = (_on_level_set(T, x, other, rng) for other in pool[::-1] if other.diffuse == x.diffuse)
        found = (y for y in solved if y is not None and (nearly or is_companion(y)))
        yield from map(points.key, islice(found, 2 * _OF_EACH_KIND))


def on_a_step(T: Statistic, x: Draw) -> Iterator[Entries]:
    """Points very near x at which T is the same, although it jumps a little further on, as rounding does."""
    if not (any(x.diffuse) and all(map(is_number, points.flatten(T(x.point))))):
        return
    target, size = np.array(points.flatten(T(x.point)), float), max(map(abs, compress(x.entries, x.diffuse)))
    places = np.flatnonzero(x.diffuse).tolist()
    for i in dict.fromkeys((places[0], places[-1])):
        last = None
        for bits in range(_FINEST, 2, -2):
            y = _changed(x.entries, {i: x.entries[i] + float(size) * 2.0**-bits})
            try:
                jump = np.abs(np.array(points.flatten(T(points.key(y))), float) - target)
            except _OUTSIDE:
                break
            if jump.any():
                if last is not None and (jump > _JUMP * np.spacing(np.abs(target) + float(size))).any():
                    yield last
                break
            last = y


def along_a_plane(T: Statistic, x: Draw, rng: np.random.Generator) -> Iterator[Entries]:
    """An exact point at which T is exactly as at the exact point x, if T is linear in some of its entries."""
    try:
        target = points.flatten(T(x.point))
        if len(target) > _WIDEST or not all(isinstance(value, Rational) for value in target):
            return
        free = rng.permutation(np.flatnonzero(x.diffuse))[: len(target) + 1].tolist()
        step = min((abs(x.entries[i]) for i in free), default=0) / 8
        moved = (points.flatten(T(points.key(_changed(x.entries, {i: x.entries[i] + step})))) for i in free)
        slopes = sp.Matrix([[a - b for a, b in zip(row, target, strict=True)] for row in moved]).T
        for direction in slopes.nullspace()[:1] if all(slope.is_Rational for slope in slopes) else ():
            shares = (Fraction(share) for share in direction / max(map(abs, direction)))
            y = _changed(x.entries, {i: x.entries[i] + step * s for i, s in zip(free, shares, strict=True)})
            if points.flatten(T(points.key(y))) == target:
                yield y
    except _OUTSIDE:
        return


def _changed(entries: Entries, changes: dict[int, Any]) -> Entries:
    return tuple(changes.get(i, entry) for i, entry in enumerate(entries))


def _moves(x: Draw, pool: list[Draw], rng: np.random.Generator) -> Iterator[Iterable[Entries]]:
    """The kinds of move from x. Each changes it at both ends, and at a few places at random."""
    old = x.entries
    places = list(dict.fromkeys([len(old) - 1, 0, *rng.integers(len(old), size=6).tolist()]))
    counts = [i for i in places if isinstance(old[i], int) and not x.diffuse[i]]
    yield (other.entries for other in pool)
    yield (_changed(old, {i: other.entries[i]}) for other in pool[:8] for i in places)
    yield (_changed(old, {i: pool[-1].entries[i]}) for i in range(min(len(old), _MOST_PLACES)))
    yield (_changed(old, {i: old[i] + step}) for step in (1, -1, 2, 3) for i in counts)
    for up, down in ((1, 1), (2, 1), (1, 2)):
        yield (
            _changed(old, {i: old[i] + up, j: old[j] - down})
            for i, j in product(counts, counts)
            if i != j and old[j] >= down
        )
    if all(map(is_number, old)):  # onto an atom at 0 and off it, keeping the total
        ends = [(i, j) for i, j in product(places, places) if i != j]
        yield (_changed(old, {i: old[i] + old[j], j: 0}) for i, j in ends if old[i] and old[j])
        yield (_changed(old, {i: old[i] / 2, j: old[i] / 2}) for i, j in ends if x.diffuse[i] and not old[j])
    yield (_changed(old, {i: old[j], j: old[i]}) for i, j in product(places, places) if i < j)
    yield [old[::-1], old[1:] + old[:1]]
    if all(map(is_number, old)):
        yield [tuple(-entry for entry in old), *(_changed(old, {i: -old[i]}) for i in places)]
    diffuse = [i for i in places if x.diffuse[i]]
    yield (_changed(old, {i: old[i] * factor}) for factor in (1.1, 0.9) for i in diffuse)


def _on_level_set(T: Statistic, x: Draw, other: Draw, rng: np.random.Generator) -> tuple[Any, ...] | None:
    """A point with T = T(x), by Newton's method in a few continuous entries, which start from
    another draw.
    """
    diffuse, width = np.flatnonzero(x.diffuse), len(points.flatten(T(x.point)))
    free = rng.permutation(diffuse)[: width + 2].tolist()

    def values(z: np.ndarray) -> np.ndarray:
        return np.array(
            points.flatten(T(points.key(_changed(x.entries, dict(zip(free, z.tolist(), strict=True)))))),
            float,
        )

    def slopes(z: np.ndarray) -> np.ndarray:
        steps = np.diag(1e-6 * (np.abs(z) + 1e-3))
        return np.array([(values(z + h) - values(z - h)) / (2 * h.sum()) for h in steps]).T

    home, start = (np.array([draw.entries[i] for i in free], float) for draw in (x, other))
    z = home + (start - home) * rng.choice((1, 0.1))
    try:
        with np.errstate(all="raise"):
            target = values(home)
            # A miss must be far less than a small step changes T, and none at all where T is flat.
            allowed = 1e-11 * np.abs(slopes(home)) @ (np.abs(home) + 1e-3)
            for _ in range(25):
                was_near = (np.abs(miss := values(z) - target) <= allowed).all()
                z = z - np.linalg.lstsq(slopes(z), miss)[0]
                if was_near:  # the last step took it to the limit of rounding
                    break
            if not (np.abs(values(z) - target) <= allowed).all():
                return None
    except (ValueError, TypeError, ArithmeticError):  # a step left the domain of T
        return None
    # A round number may be a corner, where the posterior is only one version among many.
    if np.abs(z - home).max() <= 1e-4 * np.abs(home).max() or (np.abs(z - z.round(2)) <= 1e-9).any():
        return None
    return _changed(x.entries, dict(zip(free, z.tolist(), strict=True)))
