"""Adaptive Lobatto quadrature on rays, in the coordinate s of the distance d = eˢ − w.

Where f is flat within w of the anchor, d runs from 0; at a singular anchor w = 0. On each
*panel* the integrand is replaced by a polynomial of degree 20, whose last Legendre coefficients
bound the error. The ends of a panel are nodes, so no jump can hide between two panels.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from bayesmeasure.quadrature.axes.survey import Function, Rays, Survey, summits
from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values

ORDER = 21
# The end nodes stand just inside, on this side of a jump at the edge.
NODES = np.concatenate(
    [[-1 + 1e-12], legendre.legroots(legendre.legder([0] * (ORDER - 1) + [1])).real, [1 - 1e-12]]
)
TO_LEGENDRE = np.linalg.inv(legendre.legvander(NODES, ORDER - 1)).T
WEIGHTS = 2 * TO_LEGENDRE[:, 0]


class Layout(NamedTuple):
    """For each ray: log w, the least log-distance told from 0, and the gaps between rungs that get panels."""

    log_width: np.ndarray
    nearest: np.ndarray
    live: np.ndarray
    #: Constants are rounded to ε|c|, which moves a peak of width w by ε|c|/w of itself.
    slip: np.ndarray


def _rungs_that_matter(found: Survey, g: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Where g = log f + s may reach the `floor` of its ray, at a rung or beside it."""
    matters = (g >= floor - 4 * found.values.noise.clip(max=1e6)) & (g > -np.inf)
    ray, rung, fall = summits(found)
    # A peak may rise between the rungs by some multiple of what it is seen to fall.
    matters[ray, rung] |= g[ray, rung] + 12 * fall > floor[ray, 0]
    matters[:, 0] = np.repeat(matters[0::2, 0] | matters[1::2, 0], 2)  # two rays meet at their first rung
    return matters


def _after_the_last(mask: np.ndarray) -> np.ndarray:
    """In each line, the index after that of the last true entry; 0 if there is none."""
    return np.where(mask.any(axis=1), mask.shape[1] - mask[:, ::-1].argmax(axis=1), 0)


def lay_out(
    found: Survey, last: np.ndarray, rows: int, margin: float, inner: float, wanted: np.ndarray | bool = False
) -> Layout:
    """Panels go where f is within e^−margin of its largest contribution; w holds at most e^−inner of that.

    They also go beside the rungs that are `wanted`, whatever f is there.
    """
    rays, log, s = found.rays, found.values.log, found.s
    g = np.where(np.isfinite(log), log + s, -np.inf)
    top = np.full(rows, -np.inf)
    np.maximum.at(top, rays.row, g.max(axis=1))
    top, rung, ray = top[rays.row, None], np.arange(s.shape[1]), np.arange(len(s))
    matters = _rungs_that_matter(found, g, top - margin)
    wanted = wanted & ~np.isnan(log)
    live = ((matters[:, 1:] | matters[:, :-1]) & (rung[:-1] < last[:, None])) | wanted[:, 1:]
    live |= wanted[:, :-1] & ~np.isnan(log[:, 1:])
    matters |= wanted

    # A ray is regular if f is flat from some rung to the anchor. One panel, from that `start`, covers it all.
    innermost = log[ray, last][:, None]
    varies = ~(np.abs(log - innermost) < 0.5 + 4 * found.values.noise) & (rung <= last[:, None])
    flat = _after_the_last(varies)
    start = _after_the_last(varies | (g > top - inner)) if inner > 0 else flat
    regular = ~rays.outward & (start < last - 1) & np.isfinite(innermost[:, 0])
    start = np.minimum(start, s.shape[1] - 1)
    regular &= matters[ray, start] | (start == 0)
    live &= ~regular[:, None] | (rung[:-1] < start[:, None])

    nearest = found.grain + np.log(4)
    log_scale = np.where(regular, s[ray, np.minimum(flat, start)], s[ray, g.argmax(axis=1)] - 1)
    slip = np.fmin(np.fmax(EPS * np.abs(rays.anchor) * np.exp(-log_scale), 0), 1)
    return Layout(np.where(regular, s[ray, start], -np.inf), nearest, live, slip)


def neglected(found: Survey, layout: Layout, last: np.ndarray) -> Values:
    """For each ray, a bound on the integral over the gaps without panels, as noise on a value of 0."""
    g, rung = found.values.log + found.s, np.arange(len(found.ladder) - 1)
    covered = layout.live | (found.s[:, :-1] <= layout.log_width[:, None]) | (rung >= last[:, None])
    # Where f cannot be computed, it may be as large as it is beside that place.
    covered &= ~((np.isnan(g[:, 1:]) != np.isnan(g[:, :-1])) & (rung < last[:, None]))
    bound = np.where(covered, -np.inf, np.fmax(g[:, 1:], g[:, :-1]) + np.log(np.diff(found.ladder)))
    bound = np.fmax.reduce(np.where(bound == np.inf, np.nan, bound), axis=1, initial=-np.inf)
    return Values(bound + 1, np.zeros(len(g)), np.ones(len(g)))


@dataclass(frozen=True)
class Panels:
    """Intervals [low, high] of s on some rays, and f · eˢ at their nodes."""

    rays: Rays
    layout: Layout
    ray: np.ndarray
    low: np.ndarray
    high: np.ndarray
    values: Values

    def log_distance(self, ray: np.ndarray, s: np.ndarray) -> np.ndarray:
        """log d for a matrix of s."""
        log = s + np.log(-np.expm1(np.minimum(self.layout.log_width[ray, None] - s, -1e-15)))
        return np.maximum(log, self.layout.nearest[ray, None])

    def positions(self, panel: np.ndarray | slice, u: np.ndarray) -> np.ndarray:
        """The s at local coordinates −1 ≤ u ≤ 1."""
        return self.low[panel, None] + (self.high - self.low)[panel, None] * ((u + 1) / 2)

    def coordinates(self, panel: np.ndarray | slice, u: np.ndarray) -> tuple[np.ndarray, Coordinate]:
        return self.rays.at(self.ray[panel], self.log_distance(self.ray[panel], self.positions(panel, u)))

    def filled(self, f: Function, ray: np.ndarray, low: np.ndarray, high: np.ndarray) -> "Panels":
        """Other panels on the same rays."""
        new = replace(self, ray=ray, low=low, high=high)
        # A jump at an edge is known to the rounding of s, so the end nodes keep that far inside.
        inset = np.minimum(4 * EPS * (1 + np.abs(high)), (high - low) / 400)[:, None]
        s = new.positions(slice(None), NODES).clip(low[:, None] + inset, high[:, None] - inset)
        log_distance = new.log_distance(ray, s)
        values = self.rays.values(f, ray, log_distance).weighted(s)
        if np.any(blurred := self.layout.nearest[ray] > -np.inf):
            singular = blurred & (self.layout.log_width[ray] == -np.inf)
            values.noise[singular] += np.exp(self.layout.nearest[ray, None] - log_distance)[singular] / 4
        return replace(new, values=values)

    def times(self, factor: Function) -> "Panels":
        other = factor(*self.coordinates(slice(None), NODES)).reshape(-1, ORDER)
        return replace(self, values=self.values.times(other))

    @cached_property
    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        """log of a scale for each panel, and |f| eˢ ds/du over that scale at its nodes."""
        log = np.where(np.isfinite(self.values.log), self.values.log, -np.inf)
        top = log.max(axis=1, initial=-np.inf)
        size = np.exp(log - np.where(top > -np.inf, top, 0)[:, None])
        return top + np.log((self.high - self.low) / 2), size

    @cached_property
    def integrals(self) -> tuple[Values, np.ndarray]:
        """The integral over each panel with the noise of its values, and its relative error of truncation."""
        (scale, size), (log, ratio, noise) = self.scaled, self.values
        signed, live = np.where(size > 0, size * ratio, 0), scale > -np.inf
        mass = np.where(live, size @ WEIGHTS, 1)
        truncation = np.abs(signed @ TO_LEGENDRE[:, -4:]) @ [0.25, 0.25, 1, 1] / mass
        rounding = np.where(size > 0, size * noise, 0) @ WEIGHTS / mass + EPS * (4 + np.abs(self.high))
        values = Values(scale + np.log(mass), signed @ WEIGHTS / mass, rounding)
        if not np.all(log < np.inf):
            truncation = np.where((log < np.inf).all(axis=1), truncation, np.maximum(truncation, 1))
            infinite = ((log[:, 1:-2] == np.inf) & (log[:, 2:-1] == np.inf)).sum(axis=1) > 2
            infinite &= (np.abs(self.high) < 50) & (self.layout.nearest[self.ray] == -np.inf)
            infinite &= self.high - self.low > 1e-6
            sides = np.where(log == np.inf, ratio, 0).sum(axis=1) / (log == np.inf).sum(axis=1)
            values.log[infinite], values.ratio[infinite], truncation[infinite] = np.inf, sides[infinite], 0
        # A panel that is still rough at the limit of floats may hold a pole, most of whose mass lies unseen.
        truncation[(self.high - self.low < 1e-10) & (truncation > 1e-3) & (truncation < 4)] = 4
        return values, truncation

    def jumps(self) -> tuple[np.ndarray, np.ndarray]:
        """The panels at whose upper end f jumps, and the log of the size of each jump in f · eˢ."""
        order = np.lexsort((self.low, self.ray))
        this, following = order[:-1], order[1:]
        left, right = self.values((this, -1)), self.values((following, 0))
        top = np.maximum(left.log, right.log)
        step = np.abs(left.ratio * np.exp(left.log - top) - right.ratio * np.exp(right.log - top))
        real = (
            (self.ray[this] == self.ray[following]) & (self.high[this] == self.low[following]) & (step > 1e-6)
        )
        return this[real], (top + np.log(step))[real]

    def gaps(self) -> Values:
        """As noise on a value of 0, what may lie where f is unknown, between places where it is known."""
        order = np.lexsort((self.low, self.ray))
        ray, log, place = self.ray[order], self.values.log[order], np.arange(len(order))
        height, unknown = np.fmax.reduce(log, axis=1), np.isnan(log).all(axis=1)
        before = np.maximum.accumulate(np.where(unknown, 0, place))
        after = np.minimum.accumulate(np.where(unknown, place[-1], place)[::-1])[::-1]
        beside = np.maximum(height[before], height[after])
        between = unknown & (ray[before] == ray) & (ray[after] == ray) & np.isfinite(beside)
        bound = np.full(len(order), -np.inf)
        bound[order[between]] = (beside + np.log((self.high - self.low)[order]))[between]
        return Values(bound, np.zeros(len(order)), np.ones(len(order)))

    def hidden(self) -> np.ndarray:
        """The log of the mass that a peak between the nodes may hold, where log f is seen to turn sharply."""
        log, middle = self.values.log, self.values.log[:, 1:-1]
        fall = middle - np.minimum(log[:, :-2], log[:, 2:])
        sharp = (middle >= np.maximum(log[:, :-2], log[:, 2:])) & (fall < np.inf)
        sharp &= fall > 10 + 100 * self.values.noise[:, 1:-1]
        return np.where(sharp, middle + 2 * fall, -np.inf).max(axis=1)

    def split(self, f: Function, which: np.ndarray, pieces: int) -> "Panels":
        """The panels, with some of them cut into equal pieces."""
        edges = self.positions(which, np.linspace(-1, 1, pieces + 1))
        edges[:, -1] = self.high[which]
        return self._cut(f, which, edges)

    def split_at_jumps(self, f: Function, which: np.ndarray) -> "Panels":
        """The panels, with some cut in two: at a jump if they seem to hold one, which bisection finds."""
        ray, s = self.ray[which], self.positions(which, NODES)
        log, ratio, _ = self.values(which).weighted(-s)
        top = np.fmax.reduce(log, axis=1)
        heights = ratio * np.exp(log - top[:, None])
        steps, cuts = np.abs(np.diff(heights)), s[:, ORDER // 2].copy()
        i = np.flatnonzero(steps.max(axis=1) > 0.3 * steps.sum(axis=1))
        j = steps[i].argmax(axis=1)
        low, high, left, right = s[i, j], s[i, j + 1], heights[i, j], heights[i, j + 1]
        least = steps[i, j] / 4
        for _ in range(45):
            if not i.size:
                break
            middle = (low + high) / 2
            log, ratio, _ = self.rays.values(f, ray[i], self.log_distance(ray[i], middle[:, None]))
            height = ratio[:, 0] * np.exp(log[:, 0] - top[i])
            past = np.abs(height - right) < np.abs(height - left)
            low, left = np.where(past, low, middle), np.where(past, left, height)
            high, right = np.where(past, middle, high), np.where(past, height, right)
            real = np.abs(right - left) > least  # a step that shrinks with its stretch is only a slope
            i, low, high, left, right, least = (part[real] for part in (i, low, high, left, right, least))
        cuts[i] = high
        return self._cut(f, which, np.column_stack([self.low[which], cuts, self.high[which]]))

    def _cut(self, f: Function, which: np.ndarray, edges: np.ndarray) -> "Panels":
        pieces = edges.shape[1] - 1
        new = self.filled(f, np.repeat(self.ray[which], pieces), edges[:, :-1].ravel(), edges[:, 1:].ravel())
        return self._with_replaced(which, new)

    def _with_replaced(self, gone: np.ndarray, new: "Panels") -> "Panels":
        kept = ~gone
        joined = replace(
            self,
            ray=np.concatenate([self.ray[kept], new.ray]),
            low=np.concatenate([self.low[kept], new.low]),
            high=np.concatenate([self.high[kept], new.high]),
            values=Values.joined([self.values(kept), new.values]),
        )
        (old, error), (added, added_error) = self.integrals, new.integrals
        joined.__dict__["integrals"] = (
            Values.joined([old(kept), added]),
            np.concatenate([error[kept], added_error]),
        )
        return joined


def first_panels(f: Function, found: Survey, layout: Layout, kinks: np.ndarray, span: int) -> Panels:
    """Panels over the live gaps, up to `span` gaps in one, and cut at the `kinks` of each row."""
    rays, s, width = found.rays, found.s, layout.log_width
    # A regular ray has one more gap, from its last live rung to the anchor.
    live = layout.live | (s == width[:, None])[:, :-1]
    edges = np.logaddexp(np.where(s < width[:, None], -np.inf, s), width[:, None])
    opens, closes = live.copy(), live.copy()
    count = np.cumsum(live[:, ::-1], axis=1)[:, ::-1]  # from the far end, where the first panel lies
    closes[:, :-1] &= ~live[:, 1:] | (count[:, :-1] % span == 1)
    opens[:, 1:] &= ~live[:, :-1] | closes[:, :-1]
    (ray, i), (_, j) = np.nonzero(opens), np.nonzero(closes)
    low, high = np.minimum(edges[ray, i], edges[ray, j + 1]), np.maximum(edges[ray, i], edges[ray, j + 1])
    if kinks.size and ray.size:
        # Only the kinks within the panels of some row matter.
        ends = rays.anchor[ray] + rays.side[ray] * (np.exp([low, high]) - np.exp(width[ray]))
        kinks = kinks[:, ((kinks >= ends.min()) & (kinks <= ends.max())).any(axis=0)]
        distance = (kinks[rays.row[ray]] - rays.anchor[ray, None]) * rays.side[ray, None]
        cuts = np.logaddexp(np.log(distance), width[ray, None])
        cuts = np.where((cuts > low[:, None]) & (cuts < high[:, None]), cuts, np.nan)
        cuts = np.sort(np.column_stack([low, cuts, high]), axis=1)
        panel, k = np.nonzero(cuts[:, 1:] > cuts[:, :-1])
        ray, low, high = ray[panel], cuts[panel, k], cuts[panel, k + 1]
    return Panels(rays, layout, ray, low, high, found.values).filled(f, ray, low, high)


def refined(
    f: Function,
    panels: Panels,
    others: np.ndarray,
    tolerance: float,
    depth: float,
    most: int,
    parts: int | None,
) -> Panels:
    """Split panels until each errs by less than the `tolerance` of its row's total, `others` included.

    With a `depth`, panels that hold e^−depth of the total are accurate in themselves. A row
    gets at `most` so many more panels. Each is cut into equal `parts`, or else at its jumps.
    """
    rows = len(others)
    allowed = np.bincount(panels.rays.row[panels.ray], minlength=rows) + most
    for _ in range(60):
        (log, _, noise), truncation = panels.integrals
        row = panels.rays.row[panels.ray]
        total = others.copy()
        np.logaddexp.at(total, row, log)
        reference = np.maximum(total[row] - depth, log) + np.log(tolerance)
        bad = (log + np.log(truncation) > reference) & (truncation > 4 * noise)
        bad |= panels.hidden() > reference
        bad &= panels.high - panels.low > 200 * EPS * (1 + np.abs(panels.high))
        bad &= (np.bincount(row, minlength=rows) < allowed)[row]
        if not bad.any():
            break
        if parts is None:
            panels = panels.split_at_jumps(f, bad)
        else:
            panels = panels.split(f, bad, parts if bad.sum() < 8 else 2)
    return panels
