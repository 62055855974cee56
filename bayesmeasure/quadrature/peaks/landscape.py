"""Where the mass of a weight lies: its modes, and a look from them for mass far away."""

import itertools
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.cells import Cell
from bayesmeasure.quadrature.effort import COSTLY
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate, Points
from bayesmeasure.quadrature.formulas.bounds import Unbounded
from bayesmeasure.quadrature.formulas.concavity import is_log_concave
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values
from bayesmeasure.quadrature.formulas.landmarks import Landmarks, outruns_landmarks
from bayesmeasure.quadrature.formulas.smoothness import is_rugged
from bayesmeasure.quadrature.peaks.charts import Chart
from bayesmeasure.quadrature.peaks.cover import Cover, cover
from bayesmeasure.quadrature.peaks.modes import Mode, ascend, ridges, summits_of
from bayesmeasure.symbolic import Payload, RowProduct, Rows

#: No rule takes more modes than this, so the search for others ends there.
MOST_MODES = 20
#: A mode with less than e^−this of the mass of the heaviest does not matter.
_NEGLIGIBLE = 40
#: The operations that bounds may take: where a search can stand in for them, and where none can.
_EFFORT = {False: 5e8, True: 1.5e10}
#: The most operations for one point at which a second search is made.
_SEARCHABLE = 1e8
_SAMPLE = 400
_OFFSETS = np.outer([-1, 0, 1], np.geomspace(0.03, 1000, 24)).ravel()


def thinned(expr: sp.Expr) -> sp.Expr:
    """`expr` with a few hundred rows standing for each long table of data, to find the modes roughly."""
    replaced = {}
    for node in expr.atoms(RowProduct):
        columns, counts = node.args[1].value
        if (n := len(columns[0])) > 4 * _SAMPLE:
            total = n if counts is None else counts.sum()
            spread = (np.arange(20 * _SAMPLE) + np.random.default_rng(0).random(20 * _SAMPLE)) / (
                20 * _SAMPLE
            )
            chosen = (
                (spread * n).astype(int)
                if counts is None
                else np.searchsorted(counts.cumsum(), spread * total)
            )
            # Evenly through the order of the first column, a sample errs far less than one at random.
            chosen = chosen[np.argsort(columns[0][chosen])[10::20]]
            rows = Rows(tuple(data[chosen] for data in columns), np.full(_SAMPLE, total / _SAMPLE))
            replaced[node] = RowProduct(node.args[0], Payload(rows))
    return expr.xreplace(replaced)


class Scouts(NamedTuple):
    """Points on some paths from a mode, at these `radii` in widths, and the mass per log-distance there."""

    points: Points
    radii: np.ndarray
    values: Values


class Landscape:
    """A weight on a cell of continuous variables, seen as a density on ℝᵈ through a chart."""

    def __init__(self, weight: Integrand, cell: Cell, spread: Callable[[], list[np.ndarray]]) -> None:
        self.weight, self.chart, self.d = weight, Chart(cell, weight.compile), len(cell)
        self.variables = [axis.variable for axis in cell]
        self.concave = is_log_concave(weight.node)
        #: For each variable, places spread by the mass of its own factors, such as its prior.
        self.spread = spread
        self._seen: dict[tuple[Any, Mode], Scouts] = {}

    def density(self, y: np.ndarray) -> Values:
        return self.chart.values(self.weight, y)

    @cached_property
    def _rough(self) -> Integrand:
        factors = (
            tuple(map(thinned, self.weight.factors)) if self.weight.cost > COSTLY else self.weight.factors
        )
        return self.weight if factors == self.weight.factors else Integrand(factors, self.weight.compile)

    def _rough_density(self, y: np.ndarray) -> Values:
        return self.chart.values(self._rough, y)

    @cached_property
    def _landmarks(self) -> list[Landmarks]:
        return [
            Landmarks(self._rough.factors, x, set(self.variables) - {x}, self.weight.compile)
            for x in self.variables
        ]

    def _marks(self, x: np.ndarray, i: int, most: int) -> np.ndarray:
        """For each plain point, a line of the places that the formula and the data name along axis i."""
        others = {v: Coordinate(x[:, j]) for j, v in enumerate(self.variables) if j != i}
        everywhere = np.full(len(x), np.inf)
        return np.sort(np.hstack(self._landmarks[i](others, -everywhere, everywhere, most)))

    def starts(self, n: int = 24, seed: int = 0) -> np.ndarray:
        """About n points on several scales, and as many again moved to landmarks."""
        rng, unbounded = np.random.default_rng(seed), [not any(ends) for ends in self.chart.ends]
        scales = np.resize([1, 3, 10, 100], n // 2)[:, None] ** np.where(unbounded, 1, 0.4)
        y = rng.standard_normal((n // 2, self.d)) * scales
        y = np.vstack([np.zeros(self.d), y, -y])
        x = self.chart.places(y)
        for i in range(self.d):
            if (places := self._marks(x, i, 48)).size:
                choice = rng.random(len(x)) * (~np.isnan(places)).sum(axis=1)
                picked = places[np.arange(len(x)), choice.astype(int)]
                x[:, i] = np.where(np.isnan(picked), x[:, i], picked)
        moved = self.chart.inverse(x)
        return np.unique(np.vstack([y, np.where(np.isfinite(moved), moved, y)]), axis=0)

    def _crossings(self, y: np.ndarray) -> np.ndarray:
        """On the line through y along each axis, the highest of the local maxima among many places."""
        found, x = [], self.chart.places(y[None])
        for i in range(self.d):
            marks = self._marks(x, i, 100)[0]
            named = np.tile(x, (len(marks), 1))
            named[:, i] = marks
            places = np.concatenate([y[i] + _OFFSETS, self.chart.inverse(named)[:, i]])
            places = np.unique(places[np.isfinite(places)])
            line = np.tile(y, (2 * len(places) - 1, 1))
            line[::2, i], line[1::2, i] = places, places[1:] / 2 + places[:-1] / 2
            log = np.fmax(self._rough_density(line).log, -np.inf)
            found.append(line[summits_of(log)[: MOST_MODES + 4]])
        return np.vstack(found)

    def _scanned(self, mode: Mode, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The local maxima among about n points around a mode, each with axes as long as the steps there."""
        u, step = np.linspace(-2.5, 2.5, int(n ** (1 / self.d)), retstep=True)
        z = 3 * np.sinh(np.stack(np.meshgrid(*[u] * self.d, indexing="ij"), axis=-1))
        log = np.fmax(self.density(mode.at(z.reshape(-1, self.d))).log, -np.inf).reshape(z.shape[:-1])
        top = np.ones(log.shape, dtype=bool)
        for shift in itertools.product((-1, 0, 1), repeat=self.d):
            if any(shift):
                top &= log > np.roll(log, shift, range(self.d))
        peaks = z[top][np.argsort(-log[top])[:MOST_MODES]]
        return [(mode.at(peak), mode.axes * step * np.hypot(3, peak)) for peak in peaks]

    def _search(self) -> list[Mode]:
        """The modes of the rough weight. The search goes on for as long as it finds more that matter."""
        f, origin = self._rough_density, np.zeros(self.d)
        if self.concave and (modes := ascend(f, origin[None])):
            return modes
        if self.d == 1:
            return ascend(f, starts) if len(starts := self._crossings(origin)) else []
        cheap = self._rough.cost < COSTLY
        n, modes = 96 if cheap and (self.d > 2 or self.weight.opaque) else 24, []
        for seed in range(6):
            before = [mode.log_mass for mode in modes]
            modes = ascend(f, self.starts(n, seed), known=modes)
            if modes and len(starts := np.vstack([self._crossings(mode.centre) for mode in modes[:2]])):
                modes = ascend(f, starts, modes[0].axes, known=modes)
            fresh = [mode for mode in _heavy(modes) if mode.log_mass not in before]
            if len(modes) < 2 or not fresh or len(_heavy(modes)) > MOST_MODES:
                break
            n *= 2 if cheap else 1
        if (
            modes and cheap and self.weight.opaque and self.d <= 3
        ):  # no landmark leads to a peak of a Python function
            for start, axes in self._scanned(modes[0], 40_000):
                modes = ascend(f, start[None], axes, known=modes)
        return modes

    @cached_property
    def _climbed(self) -> list[Mode]:
        """The modes that Newton's method finds."""
        modes = self._search()
        if self._rough is not self.weight and modes:
            # A sample's log-likelihood errs by about n/√sample, so any mode within that may be the highest.
            rivals = [m for m in modes[:12] if m.log > modes[0].log - 50 - self.weight.cost / 10]
            modes = []
            for rival in rivals:
                modes = ascend(self.density, rival.centre[None], rival.axes, known=modes)
        return _heavy(modes)

    @cached_property
    def may_hide_modes(self) -> bool:
        return not self.concave and outruns_landmarks(self.weight.factors, self.variables)

    @cached_property
    def cover(self) -> Cover | None:
        """The peaks of a formula in one or two variables, from bounds on it."""
        if self.d > 2 or self.weight.opaque or not self.may_hide_modes:
            return None
        if any(rows.has(sp.rf) for rows in sp.Tuple(*self.weight.factors).atoms(RowProduct)):
            return None  # bounds on a ratio of Γ functions are too loose ever to close
        known = self._climbed if self.d > 1 or self.weight.cost > COSTLY else []
        # No search by points can be trusted among so many peaks, so there the bounds must succeed.
        rugged = is_rugged(self.weight.factors, self.variables)
        try:
            found = cover(self.weight, self.chart, known[0] if known else None, _EFFORT[rugged])
        except Unbounded:
            found = None
        if rugged and not (found and found.complete):
            raise UndecidedError(
                "The weight has more peaks than can be bounded, so the highest might be missed. "
                "Give the period, frequency or position a prior on a bounded or narrower range."
            )
        return found

    def _scattered(self, modes: list[Mode]) -> list[Mode]:
        """The modes, after an independent search: from the best of many points of the prior."""
        f, rng, axes = self._rough_density, np.random.default_rng(1), self.spread()
        n = int(np.clip(1e8 / self._rough.cost, 200, 2**15))
        x = np.column_stack([rng.choice(places, n) for places in axes])
        y = self.chart.inverse(x)
        y = np.where(np.isfinite(y), y, 2 * rng.standard_normal(y.shape))
        best = np.argsort(-np.fmax(f(y).log, -np.inf))[: max(4, min(n // 100, 128))]
        found = ascend(f, y[best], np.diag(np.maximum(y.std(axis=0), 1e-9) / 300))
        # A frequency or a position may be wrong while the rest is nearly right, so each axis is swept.
        for mode in _heavy(sorted(found + modes, key=lambda mode: -mode.log_mass))[:2]:
            for i, places in enumerate(axes):
                x = np.tile(self.chart.places(mode.centre[None]), (min(len(places), n // 4), 1))
                x[:, i] = places[np.linspace(0, len(places) - 1, len(x)).astype(int)]
                line = self.chart.inverse(x)
                if len(starts := line[summits_of(np.fmax(f(line).log, -np.inf))[:6]]):
                    found = ascend(f, starts, mode.axes, known=found)
        if self._rough is not self.weight:
            found = found[:4]
        for mode in _heavy(found)[: 4 * MOST_MODES]:
            if all(known.squared_distance(mode.centre) > 1 for known in modes):
                modes = ascend(self.density, mode.centre[None], mode.axes, known=modes)
        return modes

    @cached_property
    def modes(self) -> list[Mode]:
        """The modes that matter, heaviest first."""
        modes = self._climbed
        if (found := self.cover) is not None:
            for y, radii in zip(found.peaks[: 4 * MOST_MODES], found.radii, strict=False):
                if all(mode.squared_distance(y) > 4 for mode in modes):
                    modes = ascend(self.density, y[None], np.diag(radii), known=modes)
        if self.may_hide_modes and not (found and found.complete) and self.weight.cost < _SEARCHABLE:
            modes = self._scattered(modes)
        return _heavy(modes)

    @cached_property
    def strays(self) -> np.ndarray:
        """Which peaks of the cover matter and belong to no mode. Rules about the modes would miss them."""
        if (found := self.cover) is None or not len(found.peaks):
            return np.zeros(0, dtype=bool)
        far = np.ones(len(found.peaks), dtype=bool)
        for mode in self.modes:
            far &= mode.squared_distance(found.peaks) > 100
        if self.modes and far.any():
            masses = self.density(found.peaks[far]).log + np.log(2 * found.radii[far]).sum(axis=1)
            far[far] = masses > self.modes[0].log_mass - 20
        return far

    def peaks(self) -> np.ndarray:
        """The plain points at which nested rules are to look."""
        if (found := self.cover) is not None and self.d == 1 and found.complete:
            return self.chart.places(found.peaks[found.smooth])
        y = np.array([mode.centre for mode in self.modes]).reshape(-1, self.d)
        if found is not None and found.complete:
            y = np.vstack([y, found.peaks[found.smooth & self.strays]])
        return self.chart.places(y)

    @cached_property
    def endless(self) -> bool:
        """Whether a log-concave weight on all of ℝᵈ is seen not to fall along some ray.

        The set where it exceeds half its value at 0 is then convex and unbounded, and so its integral
        is ∞, as for separated data in a logistic model with a flat prior.
        """
        if not self.concave or self._climbed or any(map(any, self.chart.ends)):
            return False
        origin, visited = np.zeros((1, self.d)), []

        def recorded(y: np.ndarray) -> Values:
            values = self.density(y)
            visited.append(y[np.fmax(values.log, -np.inf).argmax()])
            return values

        ascend(recorded, origin)
        ways = np.array([y for y in visited if y.all()]).reshape(-1, self.d).T
        far = {
            x: Coordinate(way * np.inf, None, np.log(np.abs(way)) + 1e4)
            for x, way in zip(self.variables, ways, strict=True)
        }
        (log, ratio, noise), start = self.weight(far), self.density(origin).log[0]
        return bool(start > -np.inf and np.any((log >= start) & (ratio > 0) & (noise < 1e-3)))

    def _scouts(self, y: np.ndarray, radii: np.ndarray, growth: int, mode: Mode) -> Scouts:
        points, jacobian = self.chart.points(y)
        volume = np.resize(growth * np.log(radii), len(y)) + mode.log_volume
        return Scouts(points, radii, self.weight(points).weighted(jacobian + volume))

    def _on_rays(self, mode: Mode) -> Scouts:
        d, sparing = self.d, self.weight.cost > 1e5
        ways = mode.inverse.T  # along the axes of the chart itself
        if d > 1:
            ways = np.vstack([ways, np.eye(d), _directions(d)[: 0 if sparing else None]])
        ways = ways / np.sqrt((ways * ways).sum(axis=1, keepdims=True))
        radii = np.array([9, 40, 1e3, 1e6] if sparing else [9, 14, 25, 60, 200, 1e3, 1e4, 1e6, 1e9])
        z = np.concatenate([ways, -ways])[:, None] * radii[:, None]
        return self._scouts(mode.at(z.reshape(-1, d)), radii, d, mode)

    def _on_ridges(self, mode: Mode) -> Scouts:
        """Ridges may bend away from every ray."""
        radii = np.array([10, 100, 1e3, 1e4, 1e6])
        return self._scouts(ridges(self._rough_density, mode, radii), radii, 1, mode)

    def escapes(self, mode: Mode, factor: Integrand | None, total: float, beyond: float) -> bool:
        """Whether mass that matters beside e^total lies `beyond` so many widths, or fails to fade at all."""
        # A log-concave function that falls at all falls exponentially, and a polynomial cannot undo that.
        tame = self.concave and (factor is None or all(part.is_polynomial() for part in factor.factors))
        for look in [self._on_rays] if tame or self.d == 1 else [self._on_rays, self._on_ridges]:
            if (key := (look, mode)) not in self._seen:
                self._seen[key] = look(mode)
            points, radii, values = self._seen[key]
            if factor is not None:
                values = values.times(factor(points))
            unreadable = values.noise > 0.05 + 1e-3 * np.abs(values.log)
            log = np.where(unreadable, np.nan, values.log).reshape(-1, len(radii))
            level = log[:, -1] > np.maximum(log[:, -2] - 0.1, total - radii[-1] / 10)
            if level.any() or (log[:, radii >= beyond] > total - (18 if self.d > 1 else 27)).any():
                return True
        return False


def _heavy(modes: list[Mode]) -> list[Mode]:
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE]


@cache
def _directions(d: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((3 * d, d))
