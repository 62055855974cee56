"""A quadrature rule along one axis, for many rows at once: anchors, a survey, panels, tails and terms."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.axes.panels import NODES, Panels, first_panels, lay_out, neglected, refined
from bayesmeasure.quadrature.axes.series import series
from bayesmeasure.quadrature.axes.survey import (
    COARSE,
    FINE,
    Function,
    Rays,
    Survey,
    highest,
    sharp_peaks,
    survey,
    swing,
    with_cut_offs,
)
from bayesmeasure.quadrature.axes.tails import tails
from bayesmeasure.quadrature.axes.terms import Terms, gaps, terms
from bayesmeasure.quadrature.effort import COSTLY
from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values
from bayesmeasure.quadrature.formulas.landmarks import Marks, inside


class Plan(NamedTuple):
    """How to integrate along an axis."""

    tolerance: float
    cost: float  # operations for one point
    nested: bool = False  # whether this is one of several axes
    opaque: bool = False  # whether a black box depends on the variable
    direct: bool = False  # whether the function is a formula, which can be read at any distance
    strata: int = 0  # for a black box, into how many panels of equal mass the axis is cut
    periodic: bool = False  # whether it may have more peaks than its landmarks name
    reach: int | None = None  # for a sum, the terms taken one by one beside each anchor
    smooth: bool = True  # for a sum, whether the terms lie on a smooth curve that the formula gives
    depth: float = 0.0  # parts that hold e^−depth of the whole are accurate in themselves

    @property
    def sparing(self) -> bool:
        return self.nested or self.cost > COSTLY

    @property
    def probes(self) -> int:
        """How many rows of data to try as places for a peak."""
        return 24 if self.nested else int(np.clip(3e7 / self.cost, 9, 2000))


@dataclass(frozen=True)
class Line:
    """A fitted rule. `anchors` has a row of places for each integral."""

    plan: Plan
    anchors: np.ndarray
    terms: Terms | None = None
    survey: Survey | None = None
    panels: Panels | None = None
    last: np.ndarray | None = None

    def times(self, factor: Function) -> "Line":
        """The same nodes for f · factor. Its total says whether they suffice."""
        between = factor if self.plan.smooth else _on_integers(factor)
        return replace(
            self,
            terms=self.terms and self.terms.times(factor),
            survey=self.survey and self.survey.times(between),
            panels=self.panels and self.panels.times(between),
        )

    def parts(self) -> list[tuple[np.ndarray, Values]]:
        """The rows and values of everything that is added up."""
        parts = []
        if self.terms is not None:
            parts.append((self.terms.row, self.terms.values))
        if self.survey is not None and self.panels is not None:
            rays, layout = self.survey.rays, self.panels.layout
            values, truncation = self.panels.integrals
            last, beyond = tails(self.survey, self.plan.opaque, self.last)
            regular = (layout.log_width > -np.inf) & (beyond.log < np.inf)
            parts += [
                (
                    rays.row[self.panels.ray],
                    values._replace(noise=values.noise + truncation + layout.slip[self.panels.ray]),
                ),
                (rays.row, beyond._replace(log=np.where(regular, -np.inf, beyond.log))),
                (rays.row, neglected(self.survey, layout, last)),
            ]
            if np.isnan(self.panels.values.log).any():
                parts.append((rays.row[self.panels.ray], self.panels.gaps()))
            if self.plan.opaque:  # the place of a jump or a pole is known to the rounding of s and of x
                panel, log = self.panels.jumps()
                slivers = np.flatnonzero(self.panels.high - self.panels.low < 1e-9)
                tops = np.fmax.reduce(self.panels.values.log[slivers], axis=1, initial=-np.inf)
                panel, log = np.append(panel, slivers), np.append(log, tops)
                s, anchor = self.panels.high[panel], rays.anchor[self.panels.ray[panel]]
                blur = np.logaddexp(np.log(8 * (1 + np.abs(s))), np.log(np.abs(anchor)) - s) + np.log(EPS)
                none = np.zeros(len(panel))
                parts.append((rays.row[self.panels.ray[panel]], Values(log + blur, none, none + 1)))
        return parts

    def total(self) -> Values:
        """The integral of each row."""
        if not (parts := self.parts()):
            return Values(*np.tile([[-np.inf], [1], [0]], len(self.anchors)))
        row, values = np.concatenate([row for row, _ in parts]), Values.joined([v for _, v in parts])
        if np.any(infinite := values.log == np.inf):
            # An unknown part does not matter beside an infinite one, unless it has the other sign.
            for side in (1, -1):
                beside = np.isin(row, row[infinite & ~(side * values.ratio < 0)])
                values.log[beside & np.isnan(values.log) & ~(side * values.ratio < 0)] = -np.inf
        total = values.summed(row, len(self.anchors))
        return total if self.terms is None else self.terms.corrected(total)

    def heaviest(self) -> Coordinate | None:
        """For a single row, the node whose rounding weighs the most."""
        nodes = (
            []
            if self.terms is None
            else [(self.terms.values.log + np.log(self.terms.values.noise), self.terms.points)]
        )
        if self.panels is not None:
            blame = self.panels.values.log + np.log(
                self.panels.values.noise + self.panels.layout.slip[self.panels.ray, None]
            )
            nodes.append((blame.ravel(), self.panels.coordinates(slice(None), NODES)[1]))
        nodes = [(np.where(log < np.inf, log, -np.inf), x) for log, x in nodes if np.isfinite(log).any()]
        if not nodes:
            return None
        log, x = max(nodes, key=lambda pair: pair[0].max())
        return x([log.argmax()])


def _on_integers(f: Function) -> Function:
    """The step function that is f(k) within ½ of each integer k, whose integral is the sum."""

    def stepped(row: np.ndarray, x: Coordinate) -> Values:
        whole = np.floor(x.anchor)
        offset = np.where(np.abs(x.offset) < 1e16, np.floor(x.offset + (x.anchor - whole) + 0.5), x.offset)
        log = (
            x.log_offset
            if x.log_offset is None
            else np.where(x.log_offset > 40, x.log_offset, np.log(np.abs(offset)))
        )
        return f(row, Coordinate(offset, whole, log))

    return stepped


class Guide(NamedTuple):
    """The measure under a black box: its density, its anchors, and places that cut its mass evenly."""

    density: Function
    anchors: np.ndarray
    cuts: np.ndarray

    def heavy(self, found: Survey) -> np.ndarray:
        """The rungs of a survey beside which the measure has more than 10⁻⁸ of its mass."""
        g = np.fmax(found.rays.values(self.density, np.arange(len(found.s)), found.s).log + found.s, -np.inf)
        top = np.full(len(self.anchors), -np.inf)
        np.maximum.at(top, found.rays.row, g.max(axis=1))
        return g > top[found.rays.row, None] - 18


def _choose_anchors(
    f: Function, low: np.ndarray, high: np.ndarray, marks: Marks, plan: Plan, guided: bool
) -> np.ndarray:
    """The named places, and of those that data suggest, all if they are few and otherwise the highest."""
    places = inside(np.hstack([marks.data, marks.kinks]), low, high)
    anchors, most = [marks.named], 24 if plan.nested else 100
    if plan.reach is not None:
        f = _on_integers(f)
        anchors.append(marks.kinks)
    if places.shape[1] > plan.probes:
        last = np.maximum((~np.isnan(places)).sum(axis=1, keepdims=True) - 1, 0)
        places = np.take_along_axis(places, (last * np.linspace(0, 1, plan.probes)).astype(int), axis=1)
    anchors.append(highest(f, places, most) if places.shape[1] > (2 if plan.sparing else 8) else places)
    if plan.opaque and not (guided and plan.reach):
        anchors.append(_search(f, low, high, marks.named, plan))
    if plan.sparing:
        anchors.append(_milestones(low, high))
    return np.hstack(anchors)


def _search(f: Function, low: np.ndarray, high: np.ndarray, named: np.ndarray, plan: Plan) -> np.ndarray:
    """The peaks of a function with no formula, among places spread on all ordinary scales."""
    centres = np.column_stack([low, high, np.zeros(len(low)), named[:, :4]])
    margin = 1e-4 * np.minimum(high - low, 1)  # nearer the ends, the ladder sees more
    # The finest steps are for a function that is 0 at all the others.
    usual = float(np.clip(50 / plan.strata, 0.005, 0.4))
    for step in (0.5,) if plan.nested else (usual,) if usual > 0.05 else (usual, usual / 5):
        distances = np.exp(np.arange(-7, 10 if step > 0.01 else 16, step))
        around = (centres[:, :, None] + np.concatenate([-distances, distances])).reshape(len(low), -1)
        even = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, int(10 / step))
        places = inside(np.hstack([around, even]), low + margin, high - margin)
        if places.size:
            peaks = highest(f, places, 8 if plan.nested else 40)
            if not np.isnan(peaks).all():
                return peaks
    return np.empty((len(low), 0))


def _edges(low: np.ndarray, high: np.ndarray, anchors: np.ndarray, whole: bool) -> np.ndarray:
    """Each row's bounds with its anchors between them, distinct and in order."""
    places = inside(np.rint(anchors) if whole else anchors, low, high)
    bare = np.isinf(low) & np.isinf(high) & np.isnan(places).all(axis=1)
    edges = np.column_stack([low, places, np.where(bare, 0, np.nan), np.where(high > low, high, np.nan)])
    edges[~(low <= high)] = np.nan
    return np.sort(edges, axis=1)


def _milestones(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Places that cut a vast finite range, so that the coarse ladder from each reaches the one before."""
    reach = np.nan_to_num(np.abs([low, high]), posinf=0).max(axis=0)[:, None]
    if not reach.max(initial=0) > 1e16:
        return np.empty((len(low), 0))
    distances = np.where(reach > 1e16, np.exp([15.0, 45, 90, 300]), np.nan)
    distances[distances > reach / 1e3] = np.nan
    return np.hstack([-distances, distances])


def _surveyed(
    f: Function, low: np.ndarray, high: np.ndarray, anchors: np.ndarray, plan: Plan
) -> tuple[np.ndarray, Survey | None]:
    """The edges, and a survey between them if terms leave anything. A sharp peak becomes one more edge."""
    for attempt in range(3):
        edges = _edges(low, high, anchors, plan.reach is not None)
        row, j = np.nonzero(edges[:, 1:] > edges[:, :-1])
        segments: tuple[np.ndarray, ...] = (row, edges[row, j], edges[row, j + 1])
        if plan.reach is not None:
            segments = gaps(row, segments[1], segments[2], plan.reach)
        if not segments[0].size:
            return edges, None
        found = survey(f, Rays.over(*segments), COARSE if plan.sparing else FINE, not plan.sparing)
        if attempt == 2 or not (peaks := sharp_peaks(f, found, len(low), 3 if plan.sparing else 16)).size:
            break
        anchors = np.hstack([anchors, peaks])
    return edges, found


def _panels(
    f: Function,
    found: Survey,
    last: np.ndarray,
    kinks: np.ndarray,
    others: np.ndarray,
    plan: Plan,
    guide: Guide | None,
) -> Panels:
    """Panels that reach the tolerance of each row's total, of which `others` is the log of what they lack."""
    rows, margin = len(others), plan.depth - math.log(plan.tolerance) + (8 if plan.nested else 20)
    if plan.periodic:  # a rung in a trough lies as far below the crests as the function swings
        margin += swing(found)
    layout = lay_out(found, last, rows, margin, plan.depth, guide is not None and guide.heavy(found))
    cuts = kinks if guide is None else np.hstack([kinks, guide.cuts])
    panels = first_panels(f, found, layout, cuts, 3 if plan.nested else 2)
    most = (100 if rows > 1 else 600) if plan.nested else int(np.clip(2e7 / plan.cost, 100, 40_000))
    if plan.opaque and not plan.nested:
        most = 400 + min(most, 4 * plan.strata)
    parts = None if plan.opaque else 2 if plan.sparing else 4
    return refined(f, panels, others, plan.tolerance, plan.depth, most, parts)


def fit(
    f: Function,
    low: np.ndarray,
    high: np.ndarray,
    marks: Marks,
    plan: Plan,
    guide: Guide | None = None,
    cuts: np.ndarray | None = None,
) -> Line:
    """A rule for the integral, or with a `reach` the sum, of f from `low` to `high` in each row."""
    rows, between = len(low), f if plan.smooth else _on_integers(f)
    short = plan.reach is not None and np.all(high - low <= 2 * plan.reach + 16)
    anchors = np.empty((rows, 0)) if short else _choose_anchors(f, low, high, marks, plan, guide is not None)
    if guide is not None:
        anchors = np.hstack([anchors, guide.anchors])
    if plan.opaque and plan.reach is not None:
        edges = _edges(low, high, anchors, True)
        return Line(plan, edges, series(f, guide and guide.density, edges, plan.tolerance, plan.nested))
    edges, found = _surveyed(between, low, high, anchors, plan)
    exact = None if plan.reach is None else terms(f, edges, plan.reach, plan.smooth)
    if found is None:
        return Line(plan, edges, exact)
    last, beyond = tails(found, plan.opaque)
    if (endless := np.flatnonzero((beyond.log == np.inf) & ~found.blurred)).size and plan.direct:
        last, beyond = tails(found := with_cut_offs(between, found, endless), plan.opaque)
    others = np.full(rows, -np.inf) if exact is None else exact.values.summed(exact.row, rows).log
    others[found.rays.row[beyond.log == np.inf]] = np.inf
    kinks = marks.kinks if exact is None else np.empty((rows, 0))  # those of a sum are among its anchors
    if cuts is not None and cuts.size:
        kinks = np.hstack([kinks, np.broadcast_to(cuts, (rows, cuts.shape[-1]))])
    return Line(plan, edges, exact, found, _panels(between, found, last, kinks, others, plan, guide), last)
