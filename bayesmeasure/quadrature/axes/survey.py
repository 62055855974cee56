"""A look at a function on every scale: ∫ f(c + d) dd = ∫ f(c + eˢ) eˢ ds.

The line is cut at *anchors* c into segments, and each segment into two *rays*. On a ray f is
evaluated at a ladder of log-distances s, on which a peak at c of any width is a bump of width
about 1, and a power of d is a straight line whose slope says whether it is integrable.
Many integrals, the *rows*, are surveyed at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values
from bayesmeasure.quadrature.formulas.zeros import packed

FINE = np.array(
    [0, 1, 2, 3, 4.5, 6, 8, 10, 12.5, 15, 18, 21, 25, 30, 36, 45, 60, 90, 150, 300, 650, 2e3, 1e4, 1e5, 1e6]
)
COARSE = np.array([0, 1, 2, 3.5, 5.5, 8, 12, 17, 24, 33, 45, 90, 300, 650, 1e4])
#: Rungs past this one are *deep*: there a value may be lost to the range of floats.
DEEP = 50

#: A function of a row number and a coordinate, on flat arrays.
Function = Callable[[np.ndarray, Coordinate], Values]


class Rays(NamedTuple):
    """Ray i holds the points anchor + side · eˢ, for s from `base` down to −∞, or up to ∞ if `outward`.

    Rays 2k and 2k + 1 make up segment k, and meet at s = base.
    """

    row: np.ndarray
    anchor: np.ndarray
    side: np.ndarray
    base: np.ndarray
    outward: np.ndarray

    @classmethod
    def over(cls, row: np.ndarray, left: np.ndarray, right: np.ndarray) -> "Rays":
        endless = np.isinf(left) | np.isinf(right)
        start, side = np.where(np.isinf(left), right, left), np.where(np.isinf(left), -1.0, 1.0)
        base = np.log(np.where(endless, np.maximum(np.abs(start), 1), right / 2 - left / 2))
        first = (row, start, side, base, np.zeros(len(row), dtype=bool))
        second = (row, np.where(endless, start, right), np.where(endless, side, -1.0), base, endless)
        return cls(*(np.column_stack(pair).ravel() for pair in zip(first, second, strict=True)))

    def at(self, ray: np.ndarray, s: np.ndarray) -> tuple[np.ndarray, Coordinate]:
        """The rows and coordinates of a matrix of log-distances, each line of it on one ray."""
        ray, s = np.repeat(ray, s.shape[1]), s.ravel()
        wide = s.size and not np.abs(s).max() < 300
        return self.row[ray], Coordinate(self.side[ray] * np.exp(s), self.anchor[ray], s if wide else None)

    def values(self, f: Function, ray: np.ndarray, s: np.ndarray) -> Values:
        return f(*self.at(ray, s)).reshape(*s.shape)


@dataclass(frozen=True)
class Survey:
    """The values of f at the rungs `s` of each ray. f sees no distance below exp(`grain`)."""

    rays: Rays
    ladder: np.ndarray
    s: np.ndarray
    values: Values
    grain: np.ndarray
    #: The rays on which f · d still rises at the last rung, but falls further out than rules can reach.
    cut_off: np.ndarray | bool = False

    @property
    def blurred(self) -> np.ndarray:
        """The rays whose anchor is known only to rounding."""
        return self.grain > -np.inf

    def times(self, factor: Function) -> "Survey":
        other = self.rays.values(factor, np.arange(len(self.s)), self.s)
        return replace(self, values=self.values.times(other))


def survey(f: Function, rays: Rays, ladder: np.ndarray, thorough: bool) -> Survey:
    """Unless `thorough`, deep rungs are extrapolated on the rays where f is already flat or negligible."""
    s = rays.base[:, None] + np.where(rays.outward, 1, -1)[:, None] * ladder
    values = rays.values(f, np.arange(len(s)), s) if thorough else _sparingly(f, rays, ladder, s)
    return _without_rounding(f, Survey(rays, ladder, s, values, np.full(len(s), -np.inf)))


def _sparingly(f: Function, rays: Rays, ladder: np.ndarray, s: np.ndarray) -> Values:
    """The values at the near rungs, and at the deep ones a straight line wherever that will do."""
    k = np.searchsorted(ladder, DEEP)
    near = rays.values(f, np.arange(len(s)), s[:, :k])
    g, change = near.log + s[:, :k], near.log[:, -1] - near.log[:, -2]
    top = np.full(rays.row.max(initial=0) + 1, -np.inf)
    np.fmax.at(top, rays.row, np.fmax.reduce(g, axis=1))
    flat = (np.abs(change) < 1e-6 + 4 * near.noise[:, -1]) & ~rays.outward
    faded = (g[:, -1] < top[rays.row] - 35) & ~(g[:, -1] >= g[:, -2] - 1) & ~np.isnan(change)
    faded |= (near.log[:, -1] == -np.inf) & np.isfinite(top[rays.row])
    slope = np.where(flat | ~np.isfinite(change), 0, change / (ladder[k - 1] - ladder[k - 2]))
    deep = near(np.s_[:, [-1] * (len(ladder) - k)]).weighted(slope[:, None] * (ladder[k:] - ladder[k - 1]))
    if (others := np.flatnonzero(~(flat | faded))).size:
        for part, found in zip(deep, rays.values(f, others, s[others, k:]), strict=True):
            part[others] = found
    return Values(*map(np.hstack, zip(near, deep, strict=True)))


def _without_rounding(f: Function, found: Survey) -> Survey:
    """The survey with NaN at the rungs whose values are rounding and nothing else."""
    (log, _, noise), s, rays = found.values, found.s, found.rays
    far = found.ladder >= np.where(rays.outward, 10, DEEP)[:, None]
    log[far & (noise > 0.05) & (noise > 1e-3 * np.abs(log))] = np.nan
    # Where c + d is rounded, f stops changing below d = ε|c|, although it was changing above.
    grain = np.log(EPS * np.abs(rays.anchor))[:, None]
    ray, below = np.arange(len(s)), np.minimum((s > grain - 2).sum(axis=1), s.shape[1] - 2)
    first, second, earlier = log[ray, below], log[ray, below + 1], log[ray, np.maximum(below - 3, 0)]
    blurred = ((first == second) | np.isnan(first)) & ~(np.abs(earlier - first) < 0.05) & (earlier != first)
    blurred &= ~rays.outward & (rays.anchor != 0) & (below > 7) & ~np.isnan(earlier)
    if blurred.any():
        near, _, doubt = rays.values(f, ray[blurred], grain[blurred] + np.array([3, 7]))
        # A power of d changes alike on each scale, and a smooth function ever less.
        inner, outer = np.abs(near[:, 0] - first[blurred]), np.abs(near[:, 1] - near[:, 0])
        blurred[blurred] = ~(inner < 0.03 + outer / 5 + 4 * doubt.sum(axis=1))
    grain = np.where(blurred, grain[:, 0], _grain_of_poles(f, found))[:, None]
    if (blurred := grain[:, 0] > -np.inf).any():
        noise[blurred] += np.exp(np.minimum(grain - s, 0))[blurred]
        log[blurred[:, None] & (s < grain + 15) & (np.arange(s.shape[1]) > 3)] = np.nan
    return replace(found, grain=grain[:, 0])


def _grain_of_poles(f: Function, found: Survey) -> np.ndarray:
    """Where f rises towards d = 0 in stairs that end, as tan(d − π/2) does, the log of their width."""
    rays, log, grain = found.rays, found.values.log, found.grain.copy()
    early, late = np.searchsorted(found.ladder, (12, 45))
    stalled = ~(np.abs(log[:, late + 1] - log[:, late]) > 0) & ~np.isinf(log[:, late]) & ~rays.outward
    rise = log[:, early + 1] - log[:, early]  # that of a power, not of a narrow peak
    ray = np.flatnonzero(stalled & (rise > 0.1) & (rise < 100) & (rays.anchor == 0))
    if ray.size:
        s = rays.base[ray, None] - np.arange(20.0, 46)
        here, beside = (rays.values(f, ray, s + shift).log for shift in (0, 1e-3))
        # The first stair that is a thousandth as wide as its distance from the anchor, with more below.
        first = (stairs := here == beside).argmax(axis=1)
        i, lower = np.arange(len(ray)), np.minimum(first + 2, s.shape[1] - 1)
        rising = stairs.any(axis=1) & (np.fmax.reduce(here, axis=1) > here[i, lower] + 0.02)
        grain[ray[rising]] = s[i, first][rising] - 5
    return grain


def with_cut_offs(f: Function, found: Survey, ray: np.ndarray) -> Survey:
    """The survey after a look along some rays at log-distances up to 10³⁰⁰."""
    s = np.where(found.rays.outward[ray], 1, -1)[:, None] * np.array([1e7, 1e12, 1e25, 1e300])
    log, _, noise = found.rays.values(f, ray, s)
    cut_off = np.zeros(len(found.s), dtype=bool)
    g = (found.values.log + found.s)[ray]
    level = np.where(np.isfinite(g) & (found.ladder > 14), g, np.inf).min(axis=1, keepdims=True)
    cut_off[ray] = (log + s < level - 1e-6 * np.abs(s) - 4 * noise).any(axis=1)
    return replace(found, cut_off=cut_off)


def _along_segments(matrix: np.ndarray) -> np.ndarray:
    """The rungs of each segment in order, from one end to the other."""
    return np.hstack([matrix[0::2, ::-1], matrix[1::2, 1:]])


def summits(found: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rays and rungs where f has a local maximum, and how far it falls within two rungs on both sides."""
    log, noise = _along_segments(found.values.log), _along_segments(found.values.noise)
    middle, slack = log[:, 2:-2], 1e-9 + 4 * noise[:, 2:-2]
    left, right = np.minimum(log[:, :-4], log[:, 1:-3]), np.minimum(log[:, 4:], log[:, 3:-1])
    fall = middle - np.maximum(left, right)
    segment, k = np.nonzero(
        (middle > log[:, 1:-3]) & (middle >= log[:, 3:-1]) & (fall > slack) & (middle < np.inf)
    )
    j = k + 2 - (len(found.ladder) - 1)
    return 2 * segment + (j > 0), np.abs(j), (fall - slack)[segment, k]


def swing(found: Survey) -> float:
    """How much log f varies along a segment, which is two rays, near the anchors and between them."""
    log = found.values.log[~found.rays.outward][:, found.ladder <= 8]
    log = np.where(np.isfinite(log), log, np.nan)
    return float(2 * np.fmax.reduce(np.fmax.reduce(log, axis=1) - np.fmin.reduce(log, axis=1), initial=0))


def climb(
    f: Function, found: Survey, ray: np.ndarray, j: np.ndarray, steps: int, flat: float = 1.0
) -> np.ndarray:
    """The log-distances of the maxima near some rungs, so close that log f changes by less than `flat`."""
    rays, s, ladder = found.rays, found.s, found.ladder
    beyond = np.where(rays.outward[ray ^ 1], ladder[1], np.log(2 - np.exp(-ladder[1])))
    first, best, last = np.where(j > 0, s[ray, j - 1], s[ray, 0] + beyond), s[ray, j], s[ray, j + 1]
    fractions, active = np.linspace(0, 1, steps + 1), np.arange(len(ray))
    for _ in range(60):
        a, m, b = first[active, None], best[active, None], last[active, None]
        grid = np.hstack([m + (a - m) * fractions[:0:-1], m + (b - m) * fractions])
        log, _, noise = rays.values(f, ray[active], grid)
        log = np.where(np.isnan(log), -np.inf, log)
        i, k = np.arange(len(active)), log[:, 1:-1].argmax(axis=1) + 1
        first[active], best[active], last[active] = grid[i, k - 1], grid[i, k], grid[i, k + 1]
        steep = log[i, k] - np.minimum(log[i, k - 1], log[i, k + 1]) > flat + 4 * noise[i, k]
        active = active[steep & (np.abs(last - first) > 4 * EPS * (1 + np.abs(best)))[active]]
        if not active.size:
            break
    return best


def sharp_peaks(f: Function, found: Survey, rows: int, steps: int) -> np.ndarray:
    """For each row, the places of the peaks that are narrow beside their distance from any anchor."""
    ray, j, fall = summits(found)
    log = found.values.log[ray, j]
    sharp = (
        (fall > 25)
        & (np.abs(found.s[ray, j]) < 700)
        & (found.values.noise[ray, j] < 1e-3 * (1 + np.abs(log)))
    )
    ray, j = ray[sharp], j[sharp]
    if not ray.size:
        return np.empty((rows, 0))
    rays = found.rays
    places = rays.anchor[ray] + rays.side[ray] * np.exp(climb(f, found, ray, j, steps))
    new = np.isfinite(places) & (places != rays.anchor[ray])
    return packed(rays.row[ray][new], places[new], rows)


def highest(f: Function, places: np.ndarray, most: int) -> np.ndarray:
    """Of the ordered places in each row and the points halfway between, those where f has a local maximum."""
    rows, k = places.shape
    grid = np.repeat(places, 2, axis=1)[:, :-1]
    grid[:, 1::2] = places[:, 1:] / 2 + places[:, :-1] / 2
    row, j = np.nonzero(~np.isnan(grid))
    log = np.full((rows, 2 * k + 1), -np.inf)
    found = f(row, Coordinate(np.zeros(len(row)), grid[row, j])).log
    log[row, j + 1] = np.where(np.isnan(found), -np.inf, found)
    middle = log[:, 1:-1]
    height = np.where((middle > log[:, :-2]) & (middle >= log[:, 2:]), middle, -np.inf)
    order = np.argsort(-height, axis=1)[:, :most]
    return np.where(
        np.take_along_axis(height, order, 1) > -np.inf, np.take_along_axis(grid, order, 1), np.nan
    )
