"""Branch and bound: f ≥ 0 on a region that is covered by boxes on each of which interval arithmetic shows it.

On a box about c, f ∈ f(c) + ∇f(box) · (box − c), and where f is monotone its least value lies on a face.
Neither can show f ≥ 0 beside a zero of f. There Taylor's theorem does: f(x) = f⁽ᵏ⁾(ξ) (x − x₀)ᵏ / k!.
"""

import heapq
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.checking.inequalities.extents import Extent
from bayesmeasure.core import check
from bayesmeasure.regions import facts_of
from bayesmeasure.symbolic import Discrete, Value, intervals, precision, substitute
from bayesmeasure.symbolic.intervals import CONTINUOUS, INFINITY, PARTIAL, ZERO, Interval, on_boxes
from bayesmeasure.symbolic.programs import Program, derivative, log_size

Box = list[Interval]
_BITS = 128
#: The highest order of a zero.
_MOST_DERIVATIVES = 8
#: A side is not split once it is this short against its ends, or lies this far out, in logarithms.
_NARROWEST, _FARTHEST = -60, 200


class Cover(NamedTuple):
    """Whether f ≥ 0 was proved, the boxes that it took, and the lowest point that was met."""

    is_proof: bool
    boxes: int
    lowest: list[Value] | None


def _middle(side: Interval) -> Value:
    """Where to split. A side that spans many scales is split among its scales."""
    low, high, _ = side
    if high <= 0 and low < high:
        return -_middle(intervals.negative(side))
    if low < 0 < high and not side.is_bounded:
        return ZERO
    if not high.is_finite():
        return (4 * low + 1).mid()
    return (low * high).sqrt().mid() if low > 0 and high > 64 * low else ((low + high) / 2).mid()


def _beside_a_zero(f: sp.Expr, x: sp.Symbol, zero: sp.Expr) -> Callable[[Box], bool] | None:
    """A test that shows f ≥ 0 on boxes near a point at which f is exactly 0."""
    chain = [f]
    while not (value := substitute(chain[-1], {x: zero})).has(sp.nan, sp.zoo) and is_zero(value, facts_of()):
        if len(chain) > _MOST_DERIVATIVES:
            return None
        chain.append(derivative(chain[-1], x))
    if len(chain) == 1:
        return None
    program, (centre,) = Program(chain, [x], on_boxes), Program([zero], [], on_boxes)()

    def test(box: Box) -> bool:
        values = program(intervals.hull(box[0], centre))
        if any(value.grade != CONTINUOUS for value in values):
            return False
        if len(chain) % 2:  # a zero of even order
            return bool(values[-1].low >= 0)
        return bool(box[0].low >= centre.high and values[-1].low >= 0) or bool(
            box[0].high <= centre.low and values[-1].high <= 0
        )

    return test


class _Search:
    def __init__(self, f: sp.Expr, extent: Extent) -> None:
        self.variables = variables = extent.variables
        self.f = Program([f], variables, on_boxes)
        self.slopes = Program([derivative(f, x) for x in variables], variables, on_boxes)
        self.constraints = [c for c in extent.where if c.relation in (">", ">=")]
        self.tests = Program([c.expr for c in self.constraints], variables, on_boxes)
        self.lowest: list[Value] | None = None
        self.height = INFINITY

    def is_outside(self, box: Box) -> bool:
        pairs = zip(self.constraints, self.tests(*box), strict=True)
        return any(value.high < 0 or (c.relation == ">" and value.high <= 0) for c, value in pairs)

    def centre(self, box: Box) -> Box:
        points = (_middle(side) for side in box)
        whole = (
            p.floor() if isinstance(x, Discrete) else p for x, p in zip(self.variables, points, strict=True)
        )
        return [Interval(p, p) for p in whole]

    def least(self, box: Box) -> tuple[Value, list[float]]:
        """A lower bound of f on the box, and how much each side adds to the doubt."""
        (value,) = self.f(*box)
        doubts = [log_size(side.high - side.low) if side.is_bounded else 2.0 for side in box]
        if value.low >= 0:
            return value.low, doubts
        centre = self.centre(box)
        (there,) = self.f(*centre)
        if there.grade and there.high < self.height and all(t.low > 0 for t in self.tests(*centre)):
            self.height, self.lowest = there.high, [side.low for side in centre]
        if value.grade != CONTINUOUS:
            return value.low, doubts
        slopes = [s if s.grade != PARTIAL else intervals.ANYTHING for s in self.slopes(*box)]
        face = list(box)
        for i, (side, slope) in enumerate(zip(box, slopes, strict=True)):
            end = side.low if slope.low >= 0 else side.high if slope.high <= 0 else INFINITY
            face[i] = Interval(end, end) if end.is_finite() else side
        low = value.low
        if any(new is not old for new, old in zip(face, box, strict=True)):
            centre = self.centre(face)
            low, (there,) = max(low, self.f(*face)[0].low), self.f(*centre)
        steps = (intervals.add(side, intervals.negative(c)) for side, c in zip(face, centre, strict=True))
        changes = [intervals.multiply(slope, step) for slope, step in zip(slopes, steps, strict=True)]
        for change in changes:
            there = intervals.add(there, change)
        if all(slope.is_bounded and side.is_bounded for slope, side in zip(slopes, box, strict=True)):
            doubts = [
                d + log_size(s.high - s.low + abs(s.high) / 8) for d, s in zip(doubts, slopes, strict=True)
            ]
        return max(low, there.low), doubts

    def halves(self, box: Box, doubts: list[float]) -> list[Box]:
        """The box split across its most doubtful side, or nothing if it is too small to split."""
        for i in sorted(range(len(box)), key=lambda i: -doubts[i]):
            low, high, _ = side = box[i]
            cut, gap = _middle(side), int(isinstance(self.variables[i], Discrete))
            cut = cut.floor() if gap else cut
            is_narrow = side.is_bounded and log_size(high - low) - log_size(cut) < _NARROWEST
            if low < high and not is_narrow and (cut.is_zero() or abs(log_size(cut)) < _FARTHEST):
                if not (after := cut + gap).is_exact():
                    after = cut
                return [
                    [*box[:i], part, *box[i + 1 :]] for part in (Interval(low, cut), Interval(after, high))
                ]
        return []


def cover(f: sp.Expr, extent: Extent, steps: float, zeros: Iterable[sp.Expr] = ()) -> Cover:
    """Try to prove f ≥ 0 within some steps of work. In one variable, `zeros` are guesses at where f = 0."""
    with precision(_BITS):
        search, order = _Search(f, extent), count()
        found = (_beside_a_zero(f, *extent.variables, z) for z in zeros if len(extent.variables) == 1)
        tests = [test for test in found if test]
        cost = 8 * (3 * len(search.f) + len(search.slopes) + len(search.tests) + 10)
        # A box without a finite bound may never get one, so such boxes take turns with the others.
        queues: tuple[list[tuple[float, int, Box, list[float]]], ...] = ([], [])
        fresh, boxes, is_proof = [extent.box()], 0, True
        for turn in count():
            for box in fresh:
                boxes += 1
                check(cost / 2)
                if any(side.is_empty for side in box) or search.is_outside(box):
                    continue
                low, doubts = search.least(box)
                if not low >= 0 and not any(test(box) for test in tests):
                    depth = log_size(low) if low.is_finite() else 0
                    heapq.heappush(queues[low.is_finite()], (-depth, next(order), box, doubts))
            if not any(queues) or search.height < 0 or boxes * cost > steps:
                break
            _, _, box, doubts = heapq.heappop(queues[turn % 2] or queues[1 - turn % 2])
            fresh = search.halves(box, doubts)
            is_proof &= bool(fresh)
        return Cover(is_proof and not any(queues), boxes, search.lowest)
