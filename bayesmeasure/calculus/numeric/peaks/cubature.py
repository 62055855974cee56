"""∫ f dx = Σₖ |det Aₖ| ∫ (φₖ f)(mₖ + Aₖ z) dz, over the modes mₖ and a partition of unity φₖ.

Rules of rising order are fitted to the weight once. An integral goes up that ladder until two
rules agree, and declines (None) if they never do or if mass is seen far from every mode.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.calculus.evaluate import context
from bayesmeasure.calculus.nodes import Payload, RowProduct, Rows
from bayesmeasure.calculus.numeric.axes.line import COSTLY
from bayesmeasure.calculus.numeric.formulas.arithmetic import EPS, Coordinate, Points
from bayesmeasure.calculus.numeric.formulas.compiler import Compiler
from bayesmeasure.calculus.numeric.formulas.concavity import is_log_concave
from bayesmeasure.calculus.numeric.formulas.integrand import Integrand, Values
from bayesmeasure.calculus.numeric.formulas.landmarks import Landmarks
from bayesmeasure.calculus.numeric.frames import Cell
from bayesmeasure.calculus.numeric.peaks import grids
from bayesmeasure.calculus.numeric.peaks.charts import Chart
from bayesmeasure.calculus.numeric.peaks.grids import Grid
from bayesmeasure.calculus.numeric.peaks.modes import Mode, ascend, responsibility, ridges
from bayesmeasure.calculus.numeric.totals import Total

_ORDERS = (5, 7, 10, 14)
_SAMPLE = 400


class Rule(NamedTuple):
    """Points of the chart with their masses, for all modes together."""

    y: np.ndarray
    values: Values
    grids: list[Grid]


def thinned(expr: sp.Expr) -> sp.Expr:
    """`expr` with a few hundred rows standing for each long table of data, to find the modes roughly."""
    replaced = {}
    for node in expr.atoms(RowProduct):
        columns, counts = node.args[1].value
        if (n := len(columns[0])) > 4 * _SAMPLE:
            reach = np.arange(1.0, n + 1) if counts is None else np.cumsum(counts)
            spread = (np.arange(_SAMPLE) + np.random.default_rng(0).random(_SAMPLE)) / _SAMPLE
            chosen = np.searchsorted(reach, spread * reach[-1])
            rows = Rows(tuple(data[chosen] for data in columns), np.full(_SAMPLE, reach[-1] / _SAMPLE))
            replaced[node] = RowProduct(node.args[0], Payload(rows))
    return expr.xreplace(replaced)


class Cubature:
    def __init__(self, weight: Integrand, cell: Cell, compile: Compiler) -> None:
        self.weight, self.chart, self.d = weight, Chart(cell, compile), len(cell)
        self.concave = is_log_concave(weight.node)
        self._scouted: dict[tuple[str, bytes], tuple[np.ndarray, np.ndarray, Values]] = {}
        self._rules: dict[tuple[str, float], Rule | None] = {}

    def density(self, y: np.ndarray) -> Values:
        return self.chart.values(self.weight, y)

    @cached_property
    def rough(self) -> Integrand:
        if self.weight.cost < COSTLY:
            return self.weight
        factors = [thinned(factor) for factor in self.weight.factors]
        return (
            self.weight if tuple(factors) == self.weight.factors else Integrand(factors, self.weight.compile)
        )

    def starts(self) -> np.ndarray:
        """Points on several scales, and at the places that the formula and the data name."""
        d, rng = self.d, np.random.default_rng(0)
        if self.concave and np.isfinite(self.chart.values(self.rough, np.zeros((1, d))).log[0]):
            return np.zeros((1, d))
        n = 24 if d > 1 else 48
        unbounded = [not any(ends) for ends in self.chart.ends]
        scales = np.resize([1, 3, 10, 100], n // 2)[:, None] ** np.where(unbounded, 1, 0.4)
        y = rng.standard_normal((n // 2, d)) * scales
        x = self.chart.places(np.vstack([np.zeros(d), y, -y]))
        named = x.copy()
        variables = [axis.variable for axis in self.chart.cell]
        for i, v in enumerate(variables):
            others: Points = {u: Coordinate(named[:, j]) for j, u in enumerate(variables) if j != i}
            everywhere = np.full(len(x), np.inf)
            marks = Landmarks(self.rough.factors, v, set(others), self.weight.compile)
            places = np.hstack(marks(others, -everywhere, everywhere, n))
            if places.size:
                picked = np.sort(places)[
                    np.arange(len(x)), (rng.random(len(x)) * (~np.isnan(places)).sum(axis=1)).astype(int)
                ]
                named[:, i] = np.where(np.isnan(picked), named[:, i], picked)
        y, at_marks = self.chart.inverse(x), self.chart.inverse(named)
        starts = np.vstack([y, np.where(np.isfinite(at_marks), at_marks, y)])
        return np.unique(starts[np.isfinite(starts).all(axis=1)], axis=0)

    @cached_property
    def modes(self) -> list[Mode]:
        modes = ascend(lambda y: self.chart.values(self.rough, y), self.starts())
        if self.rough is not self.weight and modes:
            # A sample's log-likelihood errs by about n/√sample, so any mode within that may be the highest.
            rivals = [m for m in modes[:12] if m.log > modes[0].log - 50 - self.weight.cost / 10]
            modes = []
            for rival in rivals:
                for mode in ascend(self.density, rival.centre[None], rival.axes):
                    if all(np.linalg.norm(other.standardised(mode.centre)) > 1 for other in modes):
                        modes.append(mode)
            modes.sort(key=lambda mode: -mode.log_mass)
        return [mode for mode in modes if mode.log_mass > modes[0].log_mass - 40]

    def _scouts(self, mode: Mode) -> tuple[np.ndarray, np.ndarray, Values]:
        """Points on rays from a mode, their distances in widths, and the mass per log-distance."""
        d = self.d
        along = np.linalg.inv(mode.axes).T  # the axes of the chart itself
        turned = np.random.default_rng(0).standard_normal(
            (0 if d == 1 or self.weight.cost > 1e5 else 3 * d, d)
        )
        ways = np.vstack([along, *([np.eye(d), turned] if d > 1 else [])])
        ways = np.vstack([ways, -ways]) / np.tile(np.linalg.norm(ways, axis=1), 2)[:, None]
        radii = np.array(
            [9, 40, 1e3, 1e6] if self.weight.cost > 1e5 else [9, 14, 25, 60, 200, 1e3, 1e4, 1e6, 1e9]
        )
        y = mode.centre + (ways[:, None] * radii[:, None]).reshape(-1, d) @ mode.axes.T
        volume = np.tile(d * np.log(radii), len(ways)) + np.linalg.slogdet(mode.axes)[1]
        return y, radii, self.density(y).weighted(volume)

    def _crests(self, mode: Mode) -> tuple[np.ndarray, np.ndarray, Values]:
        """The same along ridges, which may bend away from every ray."""
        radii = np.array([10, 100, 1e3, 1e4, 1e6])
        y = ridges(lambda y: self.chart.values(self.rough, y), mode, radii)
        volume = np.tile(np.log(radii), 2 * self.d) + np.linalg.slogdet(mode.axes)[1]
        return y, radii, self.density(y).weighted(volume)

    def escapes(self, mode: Mode, factor: Integrand | None, total: float, beyond: float) -> bool:
        """Whether mass that matters beside e^total lies `beyond` so many widths, or fails to fade at all."""
        # A log-concave function that falls at all falls exponentially, and a polynomial cannot undo that.
        tame = self.concave and (factor is None or all(part.is_polynomial() for part in factor.factors))
        for scout in [self._scouts] if tame or self.d == 1 else [self._scouts, self._crests]:
            if (key := (scout.__name__, mode.axes.tobytes())) not in self._scouted:
                self._scouted[key] = scout(mode)
            y, radii, values = self._scouted[key]
            if factor is not None:
                values = values.times(factor(self.chart.points(y)[0]))
            unreadable = values.noise > 0.05 + 1e-3 * np.abs(values.log)
            log = np.where(unreadable, np.nan, values.log).reshape(-1, len(radii))
            level = log[:, -1] > np.maximum(log[:, -2] - 0.1, total - radii[-1] / 10)
            if level.any() or np.any(log[:, radii >= beyond] > total - (18 if self.d > 1 else 27)):
                return True
        return False

    def _rule(self, build: Callable[[grids.Density, int], Grid | None]) -> Rule | None:
        found = []
        for k, mode in enumerate(self.modes):

            def f(z: np.ndarray, k: int = k, mode: Mode = mode) -> Values:
                y = mode.centre + z @ mode.axes.T
                return self.density(y).weighted(mode.log_mass - mode.log + responsibility(self.modes, k, y))

            if (grid := build(f, k)) is None:
                return None
            found.append(grid)
        y = np.vstack(
            [mode.centre + grid.z @ mode.axes.T for mode, grid in zip(self.modes, found, strict=True)]
        )
        return Rule(y, Values.joined([grid.values for grid in found]), found)

    def _hermite_rules(self) -> Iterator[Rule | None]:
        for n in _ORDERS:
            if ("hermite", n) not in self._rules:
                self._rules["hermite", n] = self._rule(lambda f, k, n=n: grids.gauss_hermite(f, self.d, n))  # type: ignore[misc]
            yield self._rules["hermite", n]

    def lattice_rules(self, guide: Integrand | None) -> Iterator[Rule | None]:
        rules, last = self._rules if guide is None else {}, None
        most = min(max(4e9 / self.weight.cost, 5000), 4e4 if self.d < 3 and self.weight.cost < 300 else 3e6)
        for h in grids.STEPS:

            def build(f: grids.Density, k: int, h: float = h, last: Rule | None = last) -> Grid | None:
                centre, axes, _ = self.modes[k]
                factor = None if guide is None else lambda z: guide(self.chart.points(centre + z @ axes.T)[0])
                return grids.lattice(f, self.d, h, most, last and last.grids[k], factor)

            if ("lattice", h) not in rules:
                rules["lattice", h] = self._rule(build)
            yield (last := rules["lattice", h])

    def masses(self, rule: Rule, factor: Integrand | None) -> tuple[float, np.ndarray, np.ndarray]:
        """A log-scale, and on that scale the signed mass and its noise at each node."""
        values = rule.values if factor is None else rule.values.times(factor(self.chart.points(rule.y)[0]))
        top = np.fmax.reduce(values.log)
        size = np.nan_to_num(np.exp(values.log - top))
        rim = np.concatenate([grid.rim for grid in rule.grids])
        if np.any(np.isnan(values.log) & ~rim) or (factor is None and np.isnan(values.log).mean() > 0.002):
            top = np.nan
        return top, np.where(size > 0, size * values.ratio, 0), np.where(size > 0, size * values.noise, 0)

    def _agreed(
        self, rules: Iterator[Rule | None], factor: Integrand | None, patience: float
    ) -> Total | None:
        """The first result that agrees with the one before, in its first two moments too."""
        tolerance, mode = 3e-11 if self.d == 1 else 5e-8, self.modes[0]
        slip = EPS * float((np.abs(np.linalg.inv(mode.axes)) @ np.abs(mode.centre)).sum())
        last, last_gap = None, np.inf
        for rule in rules:
            if rule is None:
                return None
            top, mass, noise = self.masses(rule, factor)
            if not np.isfinite(top):
                return None
            z = np.vstack([grid.z for grid in rule.grids])
            size, bounded = np.abs(mass).sum(), z / np.sqrt(1 + z * z / 100) if patience > 1 else z
            moments = np.array([mass.sum(), *(mass @ bounded / 30), *(mass @ bounded**2 / 100)]) / size
            log, rounding = top + np.log(size), noise.sum() / size + slip
            if last is not None:
                gap = np.abs(moments * np.exp(top - last[0]) * size - last[1]).max() / (
                    size * np.exp(top - last[0])
                )
                rim = np.abs(mass[np.concatenate([grid.rim for grid in rule.grids])]).sum() / size
                if gap < tolerance + 2 * rounding:
                    error = gap + rounding + 10 * rim + 4e-16 * abs(log)
                    if 10 * rim > tolerance or self.escapes(mode, factor, log, 9 if patience < 1 else 1e6):
                        return None
                    return total_of(log, mass, error)
                if gap > last_gap * patience or (patience < 1 and gap > 1e-2):
                    return None
                last_gap = gap
            last = (top, moments * size)
        return None

    def integrate(self, factor: Integrand | None) -> Total | None:
        """∫ factor · weight by Gauss–Hermite or trapezoid rules."""
        if not 0 < len(self.modes) <= 6:
            return None
        if self.weight.cost > COSTLY and (total := self._agreed(self._hermite_rules(), factor, 0.1)):
            return total
        total = self._agreed(self.lattice_rules(None), factor, 2)
        return total if total or factor is None else self._agreed(self.lattice_rules(factor), factor, 2)


def total_of(log: float, mass: np.ndarray, error: float) -> Total:
    with context().workprec(120):
        return Total(context().exp(log), float(mass.sum() / np.abs(mass).sum()), float(error))
