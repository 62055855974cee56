"""A region as nested ranges: each variable lies between bounds that hold only the earlier ones.

Each range has a coordinate u on the whole line, in which every scale takes equal room: the distance from an
end is about eᵘ, and a closed end itself is at u = ±∞. Constraints that are no bounds are tested afterwards.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from bayesmeasure.checking.plain_numbers import rounded
from bayesmeasure.core import UndecidedError, remembered
from bayesmeasure.regions import (
    NEGATIVE,
    POSITIVE,
    Conjunction,
    Constraint,
    Piece,
    Unsolved,
    facts_of,
    linear,
    smoothed,
)
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import (
    Discrete,
    Numerical,
    Value,
    Variable,
    enclosure,
    intervals,
    precision,
    substitute,
)
from bayesmeasure.symbolic.intervals import INFINITY, Interval
from bayesmeasure.symbolic.programs import Program, at_points, fraction_of, log_size

Coordinates = tuple[float, ...]
#: On the whole line, x = sinh(u)/1024, so that small scales have room too.
_FINE = 1024
#: Eliminating a variable joins each lower bound to each upper one. More pairs than this are left out.
_MOST_PAIRS = 9


class Bound(NamedTuple):
    value: sp.Expr
    is_closed: bool


def in_cases(piece: Piece) -> Iterator[Piece]:
    """The piece in parts that have no equations, and whose constraints on one variable are plain bounds."""
    try:
        parts = list(smoothed(piece, facts_of(), weight=False, point=False))
    except Unsolved:
        parts = [piece]
    for part in parts:
        if (isolated := _isolated(part)) is not None:
            yield from (case for where in isolated for case in in_cases(part._replace(where=where)))
        elif equation := next((c for c in part.where if c.relation == "=="), None):
            raise UndecidedError(f"The equation {equation.condition()} could not be solved for a symbol.")
        else:
            yield part


def _isolated(piece: Piece) -> list[Conjunction] | None:
    """The constraints with the first nonlinear one in one variable solved, if there is any that can be."""
    for c in piece.where:
        x, *others = c.expr.free_symbols or (None,)
        if x is not None and not others and c.relation in (">", ">=") and linear(c.expr, x) is None:
            rest = piece.without(c).where
            with suppress(Unsolved):
                union = solve([c], x, facts_of(rest))
                if all(linear(d.expr, x) and not d.expr.has(Numerical) for where in union for d in where):
                    return [rest + where for where in union]
    return None


def holds(relation: str, x: Value) -> bool | None:
    """Whether a ball stands in a constraint's relation, if that can be told."""
    if relation.endswith("integer"):
        is_whole = True if x.is_integer() else None if x.contains_integer() else False
        return None if is_whole is None else is_whole == (relation == "integer")
    side = 1 if x > 0 else -1 if x < 0 else 0 if x.is_zero() else None
    return None if side is None else {">": side > 0, ">=": side >= 0, "!=": side != 0}.get(relation)


class Extent:
    """The values of some variables that meet a conjunction with no equation in it."""

    def __init__(self, variables: tuple[Variable, ...], where: Conjunction) -> None:
        self.variables, self.where = variables, where
        self.bounds: dict[Variable, tuple[list[Bound], list[Bound]]] = {}
        waiting, facts = list(where), facts_of(where)
        for i, x in reversed(list(enumerate(variables))):
            lows, highs = self.bounds[x] = [], []
            for c in [c for c in waiting if c.involves(x) and not c.involves(*variables[i + 1 :])]:
                line = linear(c.expr, x) if c.relation in (">", ">=") and not c.expr.has(Numerical) else None
                if line and (side := facts.signs(line[0])) in (POSITIVE, NEGATIVE):
                    (lows if side == POSITIVE else highs).append(
                        Bound(-line[1] / line[0], c.relation == ">=")
                    )
                    waiting.remove(c)
            for low, high in product(lows, highs) if len(lows) * len(highs) <= _MOST_PAIRS else ():
                if (gap := high.value - low.value).free_symbols:
                    waiting.append(Constraint(gap, ">=" if low.is_closed and high.is_closed else ">"))
        self.others = [c for c in waiting if c in where]
        self._tests = Program([c.expr for c in self.others], variables, at_points)
        self._ends = self._programs(at_points)

    def _programs(self, arithmetic: Any) -> list[Program]:
        ends = ([b.value for side in self.bounds[x] for b in side] for x in self.variables)
        return [Program(values, self.variables[:i], arithmetic) for i, values in enumerate(ends)]

    def _range(self, earlier: Sequence[Value]) -> list[tuple[Value, Bound] | None]:
        """The lower and the upper bound that bind the next variable, each with its value."""
        x, values = self.variables[len(earlier)], iter(self._ends[len(earlier)](*earlier))
        ends: list[tuple[Value, Bound] | None] = []
        for side, bounds in zip((1, -1), self.bounds[x], strict=True):
            found = [(next(values), bound) for bound in bounds]
            if isinstance(x, Discrete):
                found = [(_inward(v, side, b.is_closed), Bound(b.value, True)) for v, b in found]
            ends.append(max(found, key=lambda e: (side * e[0].mid(), not e[1].is_closed), default=None))
        return ends

    def _placed(self, u: float, earlier: Sequence[Value]) -> tuple[tuple[Value, Bound] | None, Value] | None:
        """The nearer end of the next variable's range and the distance from it, or None if there is none."""
        low, high = self._range(earlier)
        is_whole = isinstance(self.variables[len(earlier)], Discrete)
        if not (low or high):
            step = arb(u).sinh() / (1 if is_whole else _FINE)
            return (None, _nearest(step) if is_whole else step.mid()) if math.isfinite(u) else None
        if low and high:
            if not (width := high[0] - low[0]) > 0:
                return (low, arb(0)) if width.is_zero() and low[1].is_closed and high[1].is_closed else None
            end, side = (low, 1) if u <= 0 else (high, -1)
            step = width / (1 + arb(abs(u)).exp()) if math.isfinite(u) else arb(0)
        elif u == math.inf:
            return None
        else:
            end, side, step = low or high, 1 if low else -1, arb(u).exp()  # type: ignore[assignment]
        step = _nearest(step) if is_whole else step.mid()
        return (end, side * step) if end[1].is_closed or step > 0 else None

    def point(self, u: Coordinates) -> list[Value] | None:
        """The values at some coordinates, as balls. None if they are not shown to lie in the region."""
        values: list[Value] = []
        for coordinate in u:
            if (place := self._placed(coordinate, values)) is None:
                return None
            values.append(place[1] if place[0] is None else place[0][0] + place[1])
        tests = zip(self.others, self._tests(*values), strict=True)
        return values if all(holds(c.relation, x) for c, x in tests) else None

    def exact_point(self, u: Coordinates, digits: int) -> dict[Variable, sp.Expr] | None:
        """Exact values near those at u, with each distance from an end rounded. They may lie outside."""
        values: dict[Variable, sp.Expr] = {}
        for x, coordinate in zip(self.variables, u, strict=True):
            if (place := self._placed(coordinate, [enclosure(v, {}) for v in values.values()])) is None:
                return None
            end, step = place
            if not step.is_finite() or (end and not end[0].is_finite()):
                return None
            if end is None or isinstance(x, Discrete):
                start = sp.Rational(fraction_of(end[0])) if end else sp.S.Zero
            else:
                start = substitute(end[1].value, values)
            values[x] = start + sp.Rational(rounded(fraction_of(step), digits))
        return values

    def coordinates(self, values: Sequence[Value]) -> Coordinates:
        """The coordinates of a point of the region."""
        u = []
        for i, (x, value) in enumerate(zip(self.variables, values, strict=True)):
            gaps = [log_size(value - end[0]) for end in self._range(values[:i]) if end]
            free = float((value * (1 if isinstance(x, Discrete) else _FINE)).asinh())
            u.append(free if not gaps else gaps[0] - sum(gaps[1:]))
        return tuple(0.0 if math.isnan(coordinate) else coordinate for coordinate in u)

    def drawn(self, rng: np.random.Generator, reach: float) -> Coordinates:
        """Coordinates at random: moderate or out to `reach`, at an end, or close to an earlier one."""
        u: list[float] = []
        boldness, span = 1.3 * rng.random(), reach * min(1, rng.uniform(0.2, 1.3))
        for x in self.variables:
            kind, side, is_free = rng.random(), 1 if rng.random() < 0.5 else -1, not any(self.bounds[x])
            value = rng.normal(0, 1.5) if rng.random() > boldness else rng.uniform(-span, span)
            if (
                isinstance(x, Discrete) and not all(self.bounds[x]) and value < -1
            ):  # that would be the end again
                value = -value
            if is_free:
                value = side * max(0, value + (1 if isinstance(x, Discrete) else math.log(2 * _FINE)))
            if kind < 0.12 and u:
                value = u[rng.integers(len(u))] + side * 10 ** rng.uniform(-4, 0)
            elif kind > 0.9 and not is_free:
                ends = self.bounds[x][side > 0] if all(self.bounds[x]) else max(self.bounds[x], key=len)
                is_closed = any(b.is_closed for b in ends) and (side < 0 or all(self.bounds[x]))
                value = side * (math.inf if is_closed else reach)
            u.append(float(value))
        return tuple(u)

    @cached_property
    def samples(self) -> list[list[Value]]:
        """A few points of the region, at which a guess can be tried before it is worth proving."""
        rng = np.random.default_rng(0)
        with precision(100):
            points = (self.point(self.drawn(rng, 7)) for _ in range(16 + 10 * len(self.variables)))
            return [point for point in points if point is not None]

    def box(self) -> list[Interval]:
        """A box that holds the region. Call it under `precision`."""
        box: list[Interval] = []
        for x, program in zip(self.variables, self._programs(intervals.on_boxes), strict=True):
            ends, count = program(*box), len(self.bounds[x][0])
            low = reduce(max, (end.low for end in ends[:count]), -INFINITY)
            high = reduce(min, (end.high for end in ends[count:]), INFINITY)
            if isinstance(x, Discrete):
                low, high = (
                    v if not v.is_finite() else _inward(v, s, True) for v, s in ((low, 1), (high, -1))
                )
            box.append(Interval(low, high))
        return box


def _inward(end: Value, side: int, is_closed: bool) -> Value:
    """The first whole number inside an end."""
    return side * ((side * end).ceil() if is_closed else (side * end).floor() + 1)


def _nearest(x: Value) -> Value:
    return (x + 0.5).mid().floor()


@remembered(256)
def extent_of(variables: tuple[Variable, ...], where: Conjunction) -> Extent:
    return Extent(variables, where)
