"""Rules of rising order about the modes, fitted to the weight once.

An integral goes up that ladder until two rules agree, and declines (None) if they never do or if
mass is seen far from every mode.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesmeasure.quadrature.effort import COSTLY
from bayesmeasure.quadrature.formulas.arithmetic import EPS
from bayesmeasure.quadrature.formulas.integrand import Integrand
from bayesmeasure.quadrature.peaks import grids
from bayesmeasure.quadrature.peaks.landscape import MOST_MODES, Landscape
from bayesmeasure.quadrature.peaks.modes import Density, Mode
from bayesmeasure.quadrature.peaks.rules import Rule, part_of
from bayesmeasure.quadrature.totals import Total

_ORDERS = (5, 7, 10, 14)


class Cubature:
    """Gauss–Hermite and lattice rules for a smooth weight in up to three variables."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape, self.modes, self.d = landscape, landscape.modes, landscape.d
        self.parts = [part_of(landscape, self.modes, k) for k in range(len(self.modes))]
        self.tolerance = 3e-11 if self.d == 1 else 5e-8
        self._hermite: dict[int, Rule] = {}
        self._lattices: dict[float, Rule | None] = {}
        self._tests: dict[Rule, np.ndarray] = {}

    def integrate(self, factor: Integrand | None = None) -> Total | None:
        """∫ factor · weight."""
        if not 0 < len(self.modes) <= MOST_MODES or self.landscape.strays.any():
            return None
        if self.landscape.weight.cost > COSTLY and (
            total := self._agreed(self._hermite_rules(), factor, gaussian=True)
        ):
            return total
        # A Python function may have a small feature that coarse rules agree in missing.
        opaque = [f for f in (self.landscape.weight, factor) if f is not None and f.opaque]
        least = 4000 if opaque and max(f.cost for f in opaque) < COSTLY else 0
        for guide in (None, factor) if factor else (None,):
            if total := self._agreed(self.lattices(guide), factor, least=least):
                return total
        return None

    def _hermite_rules(self) -> Iterator[Rule]:
        for n in _ORDERS:
            if n not in self._hermite:
                found = [grids.gauss_hermite(f, self.d, n) for f in self.parts]
                self._hermite[n] = Rule(self.landscape, self.modes, found)
            yield self._hermite[n]

    def lattices(self, guide: Integrand | None = None) -> Iterator[Rule]:
        """A rule for each step, until they grow too large. With a `guide`, they reach as far as it needs."""
        rules, rule = self._lattices if guide is None else {}, None
        for h in grids.STEPS:
            if h not in rules:
                rules[h] = self._lattice(h, rule, guide)
            if (rule := rules[h]) is None:
                return
            yield rule

    def _lattice(self, h: float, coarser: Rule | None, guide: Integrand | None) -> Rule | None:
        def guide_about(mode: Mode) -> Density | None:
            return None if guide is None else lambda z: guide(self.landscape.chart.points(mode.at(z))[0])

        cost, fall, found = self.landscape.weight.cost, 27 if self.d == 1 else 24, []
        # Past these many nodes, nested rules are the quicker way.
        most = min(max(4e9 / cost, 5000), 4e4 if self.d < 3 and cost < 300 else 3e6)
        for k, (mode, f) in enumerate(zip(self.modes, self.parts, strict=True)):
            start = None if coarser is None else coarser.grids[k]
            grid = grids.lattice(
                f,
                self.d,
                h,
                most,
                start,
                guide_about(mode),
                fall,
                cheap=cost < COSTLY and not self.landscape.weight.opaque,
                seeds=None if coarser is None else self._islands(coarser, k, fall),
            )
            if grid is None:
                return None
            found.append(grid)
        return Rule(self.landscape, self.modes, found)

    def _islands(self, rule: Rule, k: int, fall: float) -> np.ndarray:
        """The z at which mode k's part has mass among the nodes of all modes, perhaps past a valley."""
        if len(self.modes) == 1:
            return np.empty((0, self.d))
        y = rule.y[~rule.rim]
        z = (y[:: 1 + len(y) // 10_000] - self.modes[k].centre) @ self.modes[k].inverse.T
        log = self.parts[k](z).log + np.log(np.hypot(1, z / grids.BEND)).sum(axis=1)
        return z[log > np.fmax.reduce(rule.values.log) - fall]

    @cached_property
    def _slip(self) -> float:
        """The share of its width by which rounding may move a mode, on average over the mass."""
        slips = [(np.abs(mode.inverse) @ np.abs(mode.centre)).sum() for mode in self.modes]
        masses = np.exp([mode.log_mass - self.modes[0].log_mass for mode in self.modes])
        return EPS * float(masses @ slips / masses.sum())

    def _moments(self, rule: Rule) -> np.ndarray:
        """1, z and z² at the nodes, damped. Two rules are unlikely to agree on them all by chance."""
        if rule not in self._tests:
            z = np.concatenate([grid.z for grid in rule.grids]).T
            z = z / np.sqrt(1 + z * z / 100) if rule.rim.any() else z
            self._tests[rule] = np.concatenate([np.ones_like(z[:1]), z / 30, z * z / 100])
        return self._tests[rule]

    def _agreed(
        self, rules: Iterator[Rule], factor: Integrand | None, gaussian: bool = False, least: int = 0
    ) -> Total | None:
        """The first result from at `least` so many nodes that agrees with the one before.

        Rules for a `gaussian` weight are given up on sooner.
        """
        last, last_gap = None, np.inf
        for rule in rules:
            if (masses := rule.masses(factor)) is None:
                return None
            moments, rounding = self._moments(rule) @ masses.shares, masses.noise + self._slip
            if last is not None:
                gap = np.abs(moments - last[1] * np.exp(last[0] - masses.log)).max()
                if (agreed := gap < self.tolerance + 2 * rounding) and len(masses.shares) >= least:
                    outside = 10 * np.abs(masses.shares[rule.rim]).sum()
                    if outside > self.tolerance or self.landscape.escapes(
                        self.modes[0], factor, masses.log, 9 if gaussian else 1e6
                    ):
                        return None
                    return masses.total(gap + rounding + outside)
                if not agreed and gap > (min(last_gap / 10, 1e-2) if gaussian else 2 * last_gap):
                    return None
                last_gap = gap
            last = masses.log, moments
        return None
