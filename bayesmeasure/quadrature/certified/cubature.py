"""An integral or a sum as a ball that is proved to hold it, by adaptive Gauss–Legendre rules.

If f is analytic and at most M in the ellipse with foci ±1 and semi-axes that add up to ρ, then the rule with
n nodes errs by at most 64 M / (15 (ρ² − 1) ρ²ⁿ⁻²). Complex ball arithmetic gives M, so no spike can hide.
A long sum is an integral from half a step before its first term, with an error of |f″|/24 for each term.
Where f is not analytic, a box counts as its volume times the range of f, and an end goes to `growth`.
"""

import heapq
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import count, product
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb

from bayesmeasure.core import OPERATIONS, UndecidedError, spend, spent
from bayesmeasure.quadrature.certified.growth import tail_bound
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Value, precision, substitute
from bayesmeasure.symbolic.intervals import INFINITY, ZERO, Interval, between, on_boxes
from bayesmeasure.symbolic.programs import Program, analytically, at_points, ball_of, log_size

#: The nodes of the rule on each axis, by the number of axes.
_NODES = {1: 16, 2: 8}
_ELLIPSES = (1.5, 2.5, 5.0)
_BITS = 96
#: Tails start here, where log y > 1.
_FAR = 4
#: The steps of work, and the halvings of one side, after which an integral is given up.
_MOST_STEPS, _DEEPEST = 1.5e7, 1200
_FOR_BOX = 300


class Side(NamedTuple):
    """One side of a box, whose ends are fractions or ±∞. For a sum they are its first and last index."""

    low: Any
    high: Any
    is_whole: bool
    depth: int = 0

    @property
    def is_infinite(self) -> bool:
        return math.inf in (-self.low, self.high)

    @property
    def length(self) -> Any:
        return math.inf if self.is_infinite else self.high - self.low + self.is_whole

    @property
    def interval(self) -> Interval:
        low, high = (arb(end) if isinstance(end, float) else ball_of(end) for end in self[:2])
        return between(low, high)

    def halves(self) -> tuple["Side", "Side"]:
        low, high = self[:2]
        cut = 2 * low if high == math.inf else 2 * high if low == -math.inf else Fraction(low + high, 2)
        cut = math.floor(cut) if self.is_whole else cut
        deeper = self._replace(depth=self.depth + 1)
        return deeper._replace(high=cut), deeper._replace(low=cut + self.is_whole)


Box = tuple[Side, ...]


class Part(NamedTuple):
    """The integral over a box, and the axis across which it is best split."""

    box: Box
    value: Value
    axis: int


@cache
def _gauss(n: int, bits: int) -> list[tuple[Value, Value]]:
    with precision(bits):
        return [arb.legendre_p_root(n, k, weight=True) for k in range(n)]


def _standard(f: sp.Expr, cell: Sequence[Axis]) -> tuple[sp.Expr, list[sp.Symbol], list[list[Side]]]:
    """The integrand in variables with constant ranges, and the first division of each range."""
    variables, divisions = [], []
    for x, low, high in reversed(cell):
        if not isinstance(x, Continuous | Discrete):
            raise UndecidedError("An integral against this base measure cannot be certified.")
        w, whole = x.fresh(), isinstance(x, Discrete)
        ray = [Side(0, _FAR - whole, whole), Side(_FAR, math.inf, whole)]
        if low.is_infinite and high.is_infinite:
            f, sides = (
                substitute(f, {x: w}),
                [Side(-math.inf, -_FAR - whole, whole), Side(-_FAR, -whole, whole), *ray],
            )
        elif low.is_infinite or high.is_infinite:
            f, sides = substitute(f, {x: high - w if low.is_infinite else low + w}), ray
        elif not whole:
            f, sides = substitute(f, {x: low + (high - low) * w}) * (high - low), [Side(0, 1, False)]
        elif (width := high - low).is_number:
            f, sides = substitute(f, {x: low + w}), [Side(0, int(width), True)]
        else:
            f, sides = sp.Piecewise((substitute(f, {x: low + w}), w <= width), (0, True)), ray
        variables.append(w)
        divisions.append(sides)
    return f, variables, divisions


class _Integrand:
    def __init__(self, f: sp.Expr, variables: list[sp.Symbol], first: list[list[Side]]) -> None:
        self.f, self.variables, self.nodes = f, variables, _NODES[len(variables)]
        self.at, self.on, self.near = (
            Program([f], variables, way) for way in (at_points, on_boxes, analytically)
        )
        self.ends = [(sides[0].low, sides[-1].high) for sides in first]
        self._far = [sp.Dummy("y", real=True) for _ in variables]
        self._mapped = cache(self._toward_the_ends)

    def is_listed(self, side: Side) -> bool:
        return bool(side.is_whole and side.length <= 2 * self.nodes)

    def _rule(self, side: Side, bits: int) -> list[tuple[Value, Value]]:
        if self.is_listed(side):
            return [(arb(k), arb(1)) for k in range(side.low, side.high + 1)]
        centre, half = _centre(side), ball_of(Fraction(side.length, 2))
        return [(centre + half * node, half * weight) for node, weight in _gauss(self.nodes, bits)]

    def _error(self, box: Box, i: int, at_centre: bool = False) -> Value:
        """A bound on the rule's error along one axis, for each unit of volume."""
        if self.is_listed(box[i]):
            return arb(0)
        halves = [ball_of(Fraction(side.length - self.is_listed(side), 2)) for side in box]
        point = [
            _centre(side) + arb(0, 0 if at_centre else half) for side, half in zip(box, halves, strict=True)
        ]
        best, half = INFINITY, halves[i]
        for rho in map(arb, _ELLIPSES):
            long, short = half * (rho + 1 / rho) / 2, half * (rho - 1 / rho) / 2
            point[i] = acb(_centre(box[i]) + arb(0, long), arb(0, short))
            if not (value := self.near(*point)[0]).is_finite():
                break
            share = 32 / (15 * (rho**2 - 1) * rho ** (2 * self.nodes - 2))
            if box[i].is_whole:  # Cauchy's estimate of f″
                share += 1 / (12 * (long - half) ** 2)
            best = min(best, (value.abs_upper() * share).upper())
        return best

    def _toward_the_ends(self, ends: tuple[Any, ...]) -> sp.Expr:
        """The integrand in variables y that grow toward these ends, with its Jacobian."""
        values, jacobian = {}, sp.S.One
        for w, y, end in zip(self.variables, self._far, ends, strict=True):
            if end in (math.inf, -math.inf):
                values[w] = y if end > 0 else -y
            elif end is not None:
                values[w], jacobian = 1 - 1 / y if end else 1 / y, jacobian / y**2
        return substitute(self.f, values) * jacobian

    def _at_the_ends(self, box: Box, with_finite: bool) -> Value:
        """A bound on ∫ |f| over a box that reaches infinite ends, and perhaps singular ones."""
        ends, ranges, starts, volume = [], {}, {}, arb(1)
        for side, w, y, (first, last) in zip(box, self.variables, self._far, self.ends, strict=True):
            end = first if side.low == first else last if side.high == last else None
            if side.is_infinite:
                start = ball_of(min(abs(side.low), abs(side.high)))
            elif with_finite and end is not None and not side.is_whole and side.length * _FAR <= 1:
                start = ball_of(1 / Fraction(side.length))
            else:
                end, ranges[w], volume = None, side.interval, volume * ball_of(side.length)
            if end is not None:
                ranges[y], starts[y] = between(start, INFINITY), start - int(side.is_whole)
            ends.append(end)
        return (
            (volume * tail_bound(self._mapped(tuple(ends)), ranges, starts)).upper() if starts else INFINITY
        )

    def over(self, box: Box) -> Part:
        bits = _BITS + 32 * (max(side.depth for side in box) // 32)
        axes = range(len(box))
        with precision(bits):
            if any(side.is_infinite for side in box):
                bound = self._at_the_ends(box, False)
                bound = bound if bound.is_finite() or len(box) == 1 else self._at_the_ends(box, True)
                free = [
                    i
                    for i in axes
                    if box[i].is_infinite or not (bound.is_finite() or box[i].length <= box[i].is_whole)
                ]
                return Part(
                    box,
                    arb(0, bound),
                    min(free, key=lambda i: box[i].depth * (1 if box[i].is_infinite else 4)),
                )
            volume: Value = math.prod(ball_of(side.length) for side in box)
            values = self.on(*(side.interval for side in box))[0]
            value = volume * values.ball if values.is_bounded else arb(0, self._at_the_ends(box, True))
            errors = [self._error(box, i) for i in axes]
            if (error := (volume * sum(errors, ZERO)).upper()) < value.rad() / 2 or error.is_zero():
                terms = product(*(self._rule(side, bits) for side in box))
                total: Value = sum(
                    self.at(*(x for x, _ in term))[0] * math.prod(w for _, w in term) for term in terms
                )
                value = total + arb(0, error) if total.is_finite() else value
            if len(box) > 1 and not sum(errors, ZERO).is_finite():  # which axis is to blame?
                blamed = [i for i in axes if not self._error(box, i, at_centre=True).is_finite()]
                return Part(
                    box,
                    value,
                    min(blamed or [i for i in axes if box[i].low < box[i].high], key=lambda i: box[i].depth),
                )
            return Part(box, value, max(axes, key=lambda i: (errors[i], box[i].length > box[i].is_whole)))


def _centre(side: Side) -> Value:
    return ball_of(Fraction(side.low + side.high, 2))


def certified_integral(f: sp.Expr, cell: Sequence[Axis], tolerance: float) -> Value:
    """A ball that holds ∫ f over a cell, with at most this relative radius, or `UndecidedError`."""
    if len(cell) not in _NODES:
        raise UndecidedError(
            f"Integrals are certified in one or two variables, and this one has {len(cell)}."
        )
    f, variables, first = _standard(f, cell)
    integrand, order, start = _Integrand(f, variables, first), count(), spent()
    parts: list[tuple[float, int, Part]] = []
    fresh: list[Box] = list(product(*first))
    while True:
        for part in map(integrand.over, fresh):
            doubt = log_size(part.value.rad()) if part.value.is_finite() else math.inf
            heapq.heappush(parts, (-doubt, next(order), part))
        spend(OPERATIONS * (2 * len(parts) + _FOR_BOX * len(fresh)))
        with precision(_BITS):
            total: Value = sum(part.value for *_, part in parts)
            if total.is_finite() and total.rad() <= tolerance * total.abs_lower():
                return total
        fresh, worst = [], parts[0][0]
        while parts and len(fresh) <= len(parts) // 4 and parts[0][0] <= worst + 3:
            box, _, i = heapq.heappop(parts)[2]
            if box[i].depth > _DEEPEST or box[i].length <= box[i].is_whole or spent() - start > _MOST_STEPS:
                known = (
                    f"It is only known to lie in {total.str(6)}"
                    if total.is_finite()
                    else "No bound was found"
                )
                raise UndecidedError(
                    f"The integral could not be certified. {known}. It may be 0, converge too slowly, or be "
                    "singular inside its range. Without certify=True its error is estimated."
                )
            fresh += [(*box[:i], half, *box[i + 1 :]) for half in box[i].halves()]
