"""Branch and bound: ∫_box f ≤ vol(box) · sup f, so no mode can hide in a box where that is negligible.

A cell of one or two variables is cut into boxes until each is *negligible*, or *monotone* (a partial
derivative keeps its sign, so it holds no mode), or *plain* (log f is close to linear on it).
The plain boxes that stand higher than their neighbours are then all the peaks that matter.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.effort import COSTLY, spend
from bayesmeasure.quadrature.formulas import intervals
from bayesmeasure.quadrature.formulas.arithmetic import BLOCK
from bayesmeasure.quadrature.formulas.bounds import Bounds, Tables, each_row, in_groups
from bayesmeasure.quadrature.formulas.compiler import constant
from bayesmeasure.quadrature.formulas.integrand import Integrand
from bayesmeasure.quadrature.formulas.intervals import Enclosure
from bayesmeasure.quadrature.peaks.charts import Chart
from bayesmeasure.quadrature.peaks.modes import Mode
from bayesmeasure.symbolic import RowProduct

#: A box with less than e^−this of the mass is negligible: a million of them stay below the rules' errors.
_NEGLIGIBLE = {1: 40.0, 2: 32.0}
#: Boxes reach out to distances of e^±this. Further out, the search for divergence takes over.
_REACH = 115.0
#: The operations that bounds take for each node of a formula.
_DEARER = 6
#: With more rows than this, groups of rows are bounded first.
_MANY_ROWS = 3000
#: The most boxes among which peaks are picked.
_ROUND = 2048


class Cover(NamedTuple):
    """What the boxes show, in the coordinates of the chart."""

    #: The centres of the boxes that stand above their neighbours, highest first, and their half-widths.
    peaks: np.ndarray
    radii: np.ndarray
    #: Which of the peaks have no jump or pole beside them.
    smooth: np.ndarray
    #: In one variable, the ends of the plain boxes that matter.
    edges: np.ndarray
    #: Whether every box was settled.
    complete: bool


class _Boxes:
    """Boxes in the z of y = m + Az. An array of boxes has the shape (boxes, 2 ends, d)."""

    def __init__(self, weight: Integrand, chart: Chart, mode: Mode | None) -> None:
        self.weight, self.chart, self.d = weight, chart, len(chart.cell)
        self.size = sum(map(weight.compile.size, weight.factors))
        #: What one round costs beside its boxes.
        self.overhead = 2000 * _DEARER * self.size
        self.limits = np.array([_limits(*axis[1:]) for axis in chart.cell]).T
        self.origin, self.axes = np.zeros(self.d), np.eye(self.d)
        if mode is not None and np.all((self.limits[0] < mode.centre) & (mode.centre < self.limits[1])):
            widths = np.sqrt((mode.axes**2).sum(axis=1))
            # Boxes lean along a thin ridge, unless they would then leave a short axis far behind.
            leaning = mode.axes[-1, -1] < widths[-1] / 3 and (
                self.limits[1, 0] < 1e3 or self.limits[1, -1] > 1e3
            )
            self.origin, self.axes = mode.centre, mode.axes if leaning else np.diag(widths)
        self.centred = mode is not None and self.origin is mode.centre
        #: A lower bound on the log of the whole mass.
        self.mass = mode.log_mass - 2 if mode is not None else -np.inf

    def whole(self) -> np.ndarray:
        ends = (self.limits - self.origin) / self.axes.diagonal()
        ends[:, -1] += (
            np.array([-1, 1]) * np.abs(self.axes[-1, :-1] * ends[:, :-1]).max(initial=0) / self.axes[-1, -1]
        )
        return ends[None]

    def in_chart(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre in y of each box, and how far it reaches from there."""
        return self.origin + boxes.mean(axis=1) @ self.axes.T, _radii(boxes) @ np.abs(self.axes.T)

    def inside(self, boxes: np.ndarray) -> np.ndarray:
        """The boxes that lie within reach, and are wide enough for floats."""
        y, r = self.in_chart(boxes)
        near = np.where(r < 1, -0.999 * r, r)  # a leaning box may lie across the limit
        within = ((y + near > self.limits[0]) & (y - near < self.limits[1])).all(axis=1)
        wide = _radii(boxes) * self.axes.diagonal() > 1e-13 * (np.abs(y) + np.abs(self.origin)) + 1e-40
        return boxes[within & wide.all(axis=1)]

    def cost(self, tables: Tables) -> float:
        """The operations for one box."""
        size = self.weight.compile.size
        return 1000 + _DEARER * (
            self.size + sum(size(node) * len(table[1]) for node, table in tables.items())
        )

    def bounds(self, boxes: np.ndarray, tables: Tables) -> Enclosure:
        """The log-density in y on each box, and its slopes in z with a line for each box."""
        spend(self.cost(tables) * len(boxes) + self.overhead)
        step = max(16, BLOCK // max([1, *(len(counts) for _, counts in tables.values())]))
        found = [self._bounds(boxes[i : i + step], tables) for i in range(0, len(boxes), step)]
        low, high, centre, down, up = map(np.concatenate, zip(*found, strict=True))
        return Enclosure(low, np.fmin(high, np.inf), centre, (np.fmax(down, -np.inf), np.fmin(up, np.inf)))

    def _bounds(self, boxes: np.ndarray, tables: Tables) -> list[np.ndarray]:
        radii, (centres, reaches) = _radii(boxes).T[:, :, None], self.in_chart(boxes)
        bounds, terms = Bounds({}, radii, self.weight.compile, tables), []
        for (x, low, high), c, r, slope in zip(
            self.chart.cell,
            centres.T[:, :, None],
            reaches.T[:, :, None],
            self.axes[:, :, None, None],
            strict=True,
        ):
            y = Enclosure(c - r, c + r, c, (slope, slope))
            if low.is_infinite and high.is_infinite:
                bounds.symbols[x] = y
                continue
            if low.is_infinite or high.is_infinite:
                offset, jacobian = intervals.exp(y), [y]
            else:
                zero, length = Enclosure.point(0.0), bounds.log(high - low)
                up, down = (
                    intervals.negative(intervals.log_sum(zero, u)) for u in (intervals.negative(y), y)
                )
                offset, jacobian = intervals.exp(intervals.add(length, up)), [length, up, down]
            start, offset = (high, intervals.negative(offset)) if low.is_infinite else (low, offset)
            bounds.symbols[x] = intervals.add(bounds.value(start), offset)
            terms += jacobian
        logs = [*terms, *map(bounds.log, self.weight.factors)]
        total = reduce(intervals.add, logs).tightened(radii)
        high = np.where(reduce(np.logical_or, [log.high == -np.inf for log in logs]), -np.inf, total.high)
        values = [np.broadcast_to(part, radii.shape[1:])[:, 0] for part in (total.low, high, total.centre)]
        return values + [np.broadcast_to(part, radii.shape)[:, :, 0].T for part in total.slope or (0.0, 0.0)]

    def log_volume(self, radii: np.ndarray) -> np.ndarray:
        return np.log(2 * radii * self.axes.diagonal()).sum(axis=1)

    def matter(self, boxes: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which boxes may hold mass that is not negligible."""
        return high + self.log_volume(_radii(boxes)) > self.mass - _NEGLIGIBLE[self.d]


def _limits(low: sp.Expr, high: sp.Expr) -> tuple[float, float]:
    """The range of a chart coordinate, as far as floats tell the points from the ends."""

    def depth(end: sp.Expr, log_length: float) -> float:
        size = float(constant(end).logged[1]) if end.is_number else log_length
        return float(np.clip(27 + log_length - size, 5, _REACH))

    if low.is_infinite and high.is_infinite:
        return -np.exp(_REACH), np.exp(_REACH)
    if low.is_infinite or high.is_infinite:
        return -depth(high if low.is_infinite else low, 0), _REACH
    length = float(constant(high - low).logged[1]) if (high - low).is_number else 0
    return -depth(low, length), depth(high, length)


def _radii(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 1] - boxes[:, 0]) / 2


def _split(boxes: np.ndarray, doubt: np.ndarray, pieces: int) -> np.ndarray:
    """Each box in pieces along the axes that leave the most `doubt`. Far from 0 they grow in proportion."""
    spans = np.diff(np.arcsinh(boxes), axis=1)[:, 0]
    chosen = ~(doubt < doubt.max(axis=1, keepdims=True) / 3) | (spans > 2)
    for i in range(boxes.shape[2]):
        cut = chosen[:, i]
        low, high = boxes[cut, 0, i], boxes[cut, 1, i]
        even, bent = (
            np.linspace(low, high, pieces + 1),
            np.linspace(np.arcsinh(low), np.arcsinh(high), pieces + 1),
        )
        edges = np.where(bent[-1] - bent[0] > 0.1, np.sinh(bent), even)
        edges[0], edges[-1] = low, high
        parts = np.tile(boxes[cut], (pieces, 1, 1))
        parts[:, 0, i], parts[:, 1, i] = edges[:-1].ravel(), edges[1:].ravel()
        boxes, chosen = np.vstack([boxes[~cut], parts]), np.vstack([chosen[~cut], *[chosen[cut]] * pieces])
    return boxes


def _doubt(boxes: np.ndarray, log: Enclosure) -> tuple[np.ndarray, np.ndarray]:
    """By how much log f may bend along each axis of each box, and whether it is monotone along one."""
    assert log.slope is not None
    down, up = log.slope
    return np.fmin((up - down) * _radii(boxes), np.inf), ((down > 0) | (up < 0)).any(axis=1)


def _sifted(space: _Boxes, boxes: np.ndarray, groups: Tables, rows: float) -> tuple[np.ndarray, bool]:
    """The boxes that bounds on groups of rows leave open, and whether a group's rows act alike on all."""
    kept, tried = [boxes[:0]], 0
    while len(boxes) and (tried := tried + len(boxes)) < 2 * _ROUND:
        log = space.bounds(boxes, groups)
        doubt, monotone = _doubt(boxes, log)
        live, alike = space.matter(boxes, log.high) & ~monotone, log.high - log.low < rows
        kept.append(boxes[live & alike])
        boxes = space.inside(_split(boxes[live & ~alike], doubt[live & ~alike], 4 // space.d))
    return np.vstack([*kept, boxes]), not len(boxes)


def cover(weight: Integrand, chart: Chart, mode: Mode | None, effort: float) -> Cover:
    """The peaks of a weight, within an `effort` in operations. A known mode gives the boxes their scale."""
    space = _Boxes(weight, chart, mode)
    d, data = space.d, {node: node.args[1].value for node in sp.Tuple(*weight.factors).atoms(RowProduct)}
    # In one variable the rule can afford a panel for each box, and so sees even a bump that is no peak.
    thorough = d == 1 and weight.cost <= COSTLY
    boxes = space.inside(_split(space.whole(), np.ones((1, d)), 64 if thorough else 8))
    tables = {node: each_row(rows) for node, rows in data.items()}
    if sum(len(counts) for _, counts in tables.values()) > _MANY_ROWS and space.centred:
        groups = {node: in_groups(rows) for node, rows in data.items()}
        total = sum(counts.sum() for _, counts in tables.values())
        left, alike = _sifted(space, boxes, {node: pair[0] for node, pair in groups.items()}, total)
        if alike:  # means err in the second order only, and shift all heights together
            boxes, tables, space.mass = left, {node: pair[1] for node, pair in groups.items()}, -np.inf
    cost, found = space.cost(tables), [(boxes[:0], *np.empty((3, 0)))]
    while len(boxes) and (effort := effort - cost * len(boxes) - space.overhead) > 0:
        log, radii = space.bounds(boxes, tables), _radii(boxes)
        doubt, monotone = _doubt(boxes, log)
        assert log.slope is not None
        # Within 1/slope of its centre, f is within a factor e of what it is there.
        held = log.centre + space.log_volume(np.minimum(radii, 1 / np.abs(log.slope).max(axis=0))) - d
        space.mass = max(space.mass, held[held < np.inf].max(initial=-np.inf))
        bend, live = doubt.sum(axis=1), space.matter(boxes, log.high) & (thorough | ~monotone)
        plain = (bend < (1 if thorough else 4)) | ((bend == np.inf) & (log.high < log.centre + 2))
        plain |= log.high < log.low + 1e-9
        if d == 1:  # a jump or a pole lies at a landmark, where the rule looks on every scale
            y, r = space.in_chart(boxes)
            plain |= (bend == np.inf) & (r < 1e-6 * np.abs(y) + 1e-11)[:, 0]
        found.append(tuple(part[live & plain] for part in (boxes, log.centre, log.high, bend)))
        going = live & ~plain
        pieces = (8 if d == 1 else 4) if cost * going.sum() < 2e5 else 2
        boxes = space.inside(_split(boxes[going], doubt[going], pieces))
    leaves, centre, high, bend = map(np.concatenate, zip(*found, strict=True))
    heavy = space.matter(leaves, high)
    leaves, centre, bend = leaves[heavy], np.where(centre < np.inf, centre, -np.inf)[heavy], bend[heavy]
    peaks, smooth = _summits(leaves, centre, bend < np.inf)
    # Where the bounds overflow, a box stays heavy however little its own value is.
    smooth &= space.matter(leaves[peaks], centre[peaks] + 20)
    y, r = space.in_chart(leaves)
    edges = np.unique(y - r) if thorough else np.empty(0)
    return Cover(y[peaks], r[peaks], smooth, edges, not len(boxes))


def _summits(boxes: np.ndarray, log: np.ndarray, smooth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that touch no higher one, highest first, and whether all that they touch are `smooth`."""
    order = np.argsort(-log, kind="stable")[:_ROUND]
    low, high = boxes[order, 0], boxes[order, 1]
    touch = np.ones((len(order), len(order)), dtype=bool)
    for start, end, slack in zip(low.T, high.T, (high - low).T / 8, strict=True):
        touch &= ((start - slack)[:, None] <= end) & (start <= (end + slack)[:, None])
    top = ~np.tril(touch, -1).any(axis=1)
    return order[top], ~(touch[top] & ~smooth[order]).any(axis=1)
