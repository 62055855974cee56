"""The search for the least margin b − a. Only a margin whose whole ball is negative is a violation.

Points are scattered over every scale. From the best of them the Nelder–Mead method runs downhill, both on
the margin and on its ratio to the size of the sides, which finds what fails only where both sides are tiny.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy
import sympy as sp
from flint import arb

from bayesmeasure.answers import approximate, decide
from bayesmeasure.checking.inequalities.extents import Coordinates, Extent, holds
from bayesmeasure.checking.plain_numbers import plainer
from bayesmeasure.core import MeasureError, UndecidedError, check
from bayesmeasure.regions import Constraint
from bayesmeasure.symbolic import (
    Discrete,
    Numerical,
    Value,
    Variable,
    as_fraction,
    ball_from,
    enclosure,
    precision,
    substitute,
)
from bayesmeasure.symbolic.programs import NAN, Program, Step, at_points, fraction_of, log_size

Values = dict[Variable, sp.Expr]
#: How far the coordinates go: to e⁻²¹ < 10⁻⁸ from an end, or only to 10⁻³ where each value costs much.
_REACH, _SHORT_REACH = 21.0, 7.0
#: Last of all, each coordinate goes this far. A witness of 10⁻²⁰⁰⁰ can still be printed.
_FAR = (40.0, 120.0, 400.0, 1500.0, 4500.0)
#: A lone whole number takes every value up to this size.
IN_FULL = 128
_BITS = (96, 384, 1536)
#: These take long at vast arguments.
SLOW = (
    sp.betainc, sp.betainc_regularized, sp.lowergamma, sp.uppergamma, sp.expint, sp.besseli, sp.besselj,
    sp.besselk, sp.bessely, sp.hyper, sp.zeta, sp.polylog, sp.rf, sp.ff,
)  # fmt: skip
#: What stands for log 0 and for a point outside the region, in a search that needs finite numbers.
_TIE, _OUTSIDE = -1e300, 1e300


class Reading(NamedTuple):
    """The logarithms of the margin at a point, and of its ratio to the size of the sides."""

    absolute: float
    relative: float


class Violated(Exception):
    """The inequality fails at these exact values."""

    def __init__(self, values: Values) -> None:
        self.values = values


def _with_quadrature(node: sp.Basic) -> Step:
    """Balls, in which an integral without a closed form has twice its estimated error as radius."""
    if not isinstance(node, Numerical):
        return at_points(node)
    symbols = sorted(node.free_symbols, key=sp.default_sort_key)

    def value(*point: Value) -> Value:
        if not all(x.is_finite() for x in point):
            return NAN
        near = (fraction_of(x) if x.is_integer() else fraction_of(x).limit_denominator(10**18) for x in point)
        try:
            found = approximate(substitute(node, dict(zip(symbols, map(sp.Rational, near), strict=True))))
        except MeasureError:
            check(0)  # unless it was the budget that ran out
            return NAN
        return ball_from(found._replace(radius=2 * found.radius + abs(found.centre) * 1e-13))

    return value, symbols


class Margins:
    """The margins of a ≤ b on a region. A violation must exceed `tolerance` times the size of the sides.

    For an equation the margin is −|b − a|.
    """

    def __init__(
        self, extent: Extent, a: sp.Expr, b: sp.Expr, tolerance: float, is_equation: bool = False
    ) -> None:
        self.extent, self.tolerance, self._is_equation = extent, tolerance, is_equation
        # Where one side is 0, the terms of the other give the scale.
        parts = sp.Add.make_args(b - a) if 0 in (a, b) else (a, b)
        self._program = Program([a, b, b - a, *parts], extent.variables, _with_quadrature)
        self._tests = Program([c.expr for c in extent.where], extent.variables, _with_quadrature)
        self.is_costly = sp.Tuple(a, b).has(Numerical)
        self._is_slow = self.is_costly or sp.Tuple(a, b).has(*SLOW)
        self.reach = _SHORT_REACH if self._is_slow else _REACH
        self.readings: dict[Coordinates, Reading | None] = {}
        self._rng = np.random.default_rng(0)

    def _margin(
        self, point: Callable[[], Sequence[Value] | None], extra_bits: int
    ) -> tuple[Value, Value] | None:
        """The margin and its scale, at a precision that rises until the margin has digits."""
        for bits in _BITS[: 1 if self.is_costly or self._is_equation else 2 if self._is_slow else None]:
            with precision(bits + extra_bits):
                if (values := point()) is None:
                    return None
                a, b, margin, *parts = self._program(*values)
                if (infinite := _infinite_margin(a, b)) is not None:
                    return -abs(infinite) if self._is_equation else infinite, arb(1)
                size: Value = sum(abs(part) for part in parts)
                margin = self.tolerance * size + (-abs(margin) if self._is_equation else margin)
                if margin.is_zero() or (margin.is_finite() and margin.rel_accuracy_bits() > 30):
                    break
        # Against the smaller side, the margin still tells how far one side dwarfs the other.
        scale = min(abs(a).mid(), abs(b).mid()) if a * b > 0 else size
        return (margin, scale) if margin.is_finite() and margin.rad() <= size.mid() / 10**4 else None

    def at(self, u: Coordinates) -> Reading | None:
        """The reading at some coordinates, or None if a side is not real there. It may raise `Violated`."""
        if u not in self.readings:
            bits = _extra_bits(u)
            self.readings[u] = None
            if (found := self._margin(lambda: self.extent.point(u), bits)) is not None:
                margin, scale = found
                if margin < 0:
                    self._confirm(u)
                elif margin > 0:
                    least = min(log_size(margin), _OUTSIDE / 2) if margin.is_finite() else _OUTSIDE / 2
                    ratio = min(log_size(margin / scale), _OUTSIDE / 2) if margin.is_finite() else 1.0
                    self.readings[u] = Reading(max(least, _TIE / 2), ratio)
                else:
                    self.readings[u] = Reading(_TIE, _OUTSIDE)  # an equation shows no way down
        return self.readings[u]

    def exact_margin(self, values: Values) -> Value:
        """The margin at exact values. It is NaN unless they lie in the region."""
        if not all(value.is_integer for x, value in values.items() if isinstance(x, Discrete)):
            return NAN
        bits = max(
            (n.q.bit_length() + n.p.bit_length() for v in values.values() for n in v.atoms(sp.Rational)),
            default=0,
        )

        def point() -> list[Value] | None:
            balls = [enclosure(value, {}) for value in values.values()]
            if not all(isinstance(x, arb) and x.is_finite() for x in balls):
                return None
            for c, x in zip(self.extent.where, self._tests(*balls), strict=True):
                if not x.is_finite() or (truth := holds(c.relation, x)) is False:
                    return None
                if truth is None and not _is_shown(c.at(values)):
                    return None
            return balls

        return NAN if (found := self._margin(point, 2 * bits)) is None else found[0]

    def _rounded(self, u: Coordinates, is_good: Callable[[Value], bool]) -> Values | None:
        """Exact values near u at which the margin is good, as plain as they can be made."""
        for digits in (1, 2, 3, 4, 6, 9, 13, 17, 25):
            with precision(_BITS[0] + _extra_bits(u)):
                values = self.extent.exact_point(u, digits)
            if values is not None and is_good(self.exact_margin(values)):
                break
        else:
            return None
        for x in () if self.is_costly else 2 * self.extent.variables:
            for other in () if (number := as_fraction(values[x])) is None else plainer(number):
                if is_good(self.exact_margin(trial := values | {x: sp.Rational(other)})):
                    values = trial
                    break
        return values

    def _confirm(self, u: Coordinates) -> None:
        if (values := self._rounded(u, lambda margin: bool(margin < 0))) is not None:
            raise Violated(values)

    def _best(self, kind: int, most: int) -> list[Coordinates]:
        """The lowest points of the search, each at some distance from the others."""
        ranked = sorted(
            (reading[kind], i, u) for i, (u, reading) in enumerate(self.readings.items()) if reading
        )
        chosen: list[Coordinates] = []
        for _, _, u in ranked:
            if len(chosen) < most and all(math.dist(*np.clip([u, v], -30, 30)) > 2 for v in chosen):
                chosen.append(u)
        return chosen

    def descend(self, start: Coordinates, kind: int, width: float = 0.7) -> None:
        """Run downhill in the absolute (0) or relative (1) margin. What is at a closed end stays there."""
        free = [i for i, coordinate in enumerate(start) if math.isfinite(coordinate)]
        if not free or (reading := self.at(start)) is None or abs(reading[kind]) >= _OUTSIDE:
            return
        reach = max(self.reach + 7 * (not self._is_slow), *(abs(start[i]) for i in free))

        def height(moved: np.ndarray) -> float:
            u = dict(enumerate(start)) | dict(zip(free, moved.tolist(), strict=True))
            found = self.at(tuple(u.values())) if max(abs(moved)) <= reach else None
            return _OUTSIDE if found is None else found[kind]

        first = np.array([start[i] for i in free])
        simplex = np.vstack([first, first - width * np.diag(np.where(first > 0, 1, -1))])
        effort = (25 if self.is_costly else 70) * min(len(free), 6)
        options = {"initial_simplex": simplex, "maxfev": effort, "xatol": 1e-4 if self.is_costly else 1e-8}
        scipy.optimize.minimize(height, first, method="Nelder-Mead", options=options | {"fatol": math.inf})

    def _scattered(self) -> Iterator[Coordinates]:
        size = len(self.extent.variables)
        yield from product((0.0, -math.inf, math.inf), repeat=size) if size <= 4 else [(0.0,) * size]
        if size == 1:
            reach = self.reach + 7 * (not any(self.extent.bounds[self.extent.variables[0]]))
            yield from (
                (u,) for u in sorted(np.linspace(-reach, reach, 15 if self.is_costly else 211), key=abs)
            )
            if isinstance(self.extent.variables[0], Discrete) and not self.is_costly:
                yield from (
                    (u,) for k in range(1, IN_FULL + 2) for u in (math.log(k), math.asinh(k), -math.asinh(k))
                )
        for _ in range((12 if self.is_costly else 300) * min(size, 5)):
            yield self.extent.drawn(self._rng, self.reach)

    def scatter(self) -> None:
        """Try points on every scale. A violation raises `Violated`."""
        for u in self._scattered():
            self.at(u)

    def search(self) -> None:
        """Try points on every scale, and go downhill from the best."""
        self.scatter()
        for _ in range(0 if self.is_costly else 5000):  # a thin region needs more tries
            if len(self.readings) > 3000 or not self.extent.variables or self._has_enough():
                break
            self.at(self.extent.drawn(self._rng, self.reach))
        for kind, most in ((0, 1),) if self.is_costly else ((1, 4), (0, 2)):
            for start in self._best(kind, most):
                self.descend(start, kind)
        if not self.is_costly:
            self._along_the_axes()

    def _has_enough(self) -> bool:
        return len(self.readings) % 50 == 0 and sum(map(bool, self.readings.values())) >= 50

    def _along_the_axes(self) -> None:
        """From the best points and a plain one, move each coordinate alone, by little and by much."""
        size = len(self.extent.variables)
        starts = [*self._best(1, 2), *self._best(0, 1)]
        for start, i in product(starts if size > 1 else (), range(size)):
            steps = (start[i] + side * 4.0**k for k in range(-6, 2) for side in (1, -1))
            for coordinate in (*steps, *np.linspace(-self.reach, self.reach, 9)):
                self.at((*start[:i], float(coordinate), *start[i + 1 :]))
        for start in self._best(1, 1):
            self.descend(start, 1, 0.1)
        near = dict(self.readings)
        for distance, start, side in product(
            () if self._is_slow else _FAR, [(0.0,) * size, *starts[:1]], (-1, 1)
        ):
            for moving in [{i} for i in range(size)] + [set(range(size))] * (size > 1):
                self.at(tuple(side * distance if i in moving else u for i, u in enumerate(start)))
        self.readings = near  # so far out, a small margin is no news

    @property
    def least(self) -> Reading | None:
        """The least absolute margin that was met, with the least relative one. None if none was."""
        found = [reading for reading in self.readings.values() if reading]
        return Reading(*map(min, zip(*found, strict=True))) if found else None

    def tightest(self) -> Values | None:
        """Exact values at which the margin is within a hair of the least that was met."""
        for u in self._best(0, 3):
            reading = self.readings[u]
            assert reading is not None
            with precision(_BITS[0]):
                limit = arb(min(reading.absolute, 1e15) + 1e-4).exp()
            if values := self._rounded(u, lambda m, limit=limit: not (m.is_nan() or m > limit)):  # type: ignore[misc]
                return values
        return None


def _extra_bits(u: Coordinates) -> int:
    """The bits that it takes to tell a value from the end that it is near."""
    return 32 * int(max((abs(x) for x in u if math.isfinite(x)), default=0) / 20)


def _infinite_margin(a: Value, b: Value) -> Value | None:
    """The margin where a side is ±∞. Two equal infinities leave none."""
    infinite = [abs(side) == arb.pos_inf() for side in (a, b)]
    if not any(infinite) or not all(i or side.is_finite() for i, side in zip(infinite, (a, b), strict=True)):
        return None
    return arb(0) if a == b else arb.pos_inf() if a < b else arb.neg_inf()


def _is_shown(constraint: Constraint) -> bool:
    try:
        return bool(decide(constraint))
    except UndecidedError:
        return False
