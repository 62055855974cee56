"""∫ f = E[f(Y)/q(Y)] for Y of density q, over scrambled Sobol points.

The density q is fitted to the weight about its modes. Independent scrambles give the error, and
the result is declined if the ratios f/q have too heavy a tail for their spread to mean anything.
"""

from functools import cached_property

import numpy as np

from bayesmeasure.calculus.numeric.formulas.integrand import Integrand, Values
from bayesmeasure.calculus.numeric.peaks import grids
from bayesmeasure.calculus.numeric.peaks.cubature import Cubature, Rule, total_of
from bayesmeasure.calculus.numeric.peaks.modes import Mode, responsibility
from bayesmeasure.calculus.numeric.totals import Total

#: The rule aims at the first of these relative errors, and is refused past the second.
SOUGHT, TOLERATED = 1e-4, 1e-2


def tail_index(weights: np.ndarray) -> float:
    """Hill's estimate of k, where P(w > t) ~ t^(−1/k). Past ½ the weights have no variance."""
    top = np.sort(weights[weights > 0])[-int(np.sqrt(len(weights))) :]
    return float(np.log(top / top[0]).mean())


class QuasiRandom:
    def __init__(self, cubature: Cubature, smooth: bool) -> None:
        self.cubature, self.smooth, self.d = cubature, smooth, cubature.d
        self._rules: dict[int, Rule] = {}

    @cached_property
    def seeds(self) -> list[Mode]:
        """The modes. Kinks and edges make false ones, so then a single cloud of points is adapted instead."""
        modes = self.cubature.modes
        if self.smooth or len(modes) == 1:
            return modes if len(modes) <= 8 else []
        starts = self.cubature.starts()
        log = np.nan_to_num(self.cubature.density(starts).log, nan=-np.inf)
        centre = modes[0].centre if modes else starts[log.argmax()] if log.max() > -1e300 else 0 * starts[0]
        return [Mode(centre, np.eye(self.d), 0.0)]

    def _masses(self, k: int, mode: Mode, z: np.ndarray, log_weight: np.ndarray) -> tuple[np.ndarray, Values]:
        y = mode.centre + z @ mode.axes.T
        share = log_weight + mode.log_mass - mode.log + responsibility(self.seeds, k, y)
        return y, self.cubature.density(y).weighted(share)

    def _adapted(self, k: int, mode: Mode) -> Mode:
        """A mode, moved and stretched in steps to the mean and covariance of the mass that belongs to it."""
        settled, cheap = 0, self.cubature.weight.cost < 3e4
        for seed in range(1, 25):
            z, log_weight = grids.sobol(self.d, 8 if cheap else 5, seed)
            log = self._masses(k, mode, z, log_weight)[1].log
            if not np.isfinite(log).any():
                break
            log = np.where(np.isfinite(log), log, -np.inf)
            for power in 0.5 ** np.arange(40):  # tempered, until enough points share the weight
                w = np.exp(power * (log - log.max()))
                if (effective := w.sum() ** 2 / (w @ w)) > np.isfinite(log).sum() / 10:
                    break
            trust = effective / (effective + 5 * self.d)
            covariance = trust * np.cov(z.T, aweights=w, ddof=0) + (1 - trust) * np.eye(self.d)
            centre = mode.centre + mode.axes @ (trust * (w @ z) / w.sum())
            mode = Mode(centre, mode.axes @ np.linalg.cholesky(covariance), mode.log)
            if (settled := settled + (power == 1)) == (4 if cheap else 1):
                break
        return mode

    @cached_property
    def modes(self) -> list[Mode]:
        return [self._adapted(k, mode) for k, mode in enumerate(self.seeds)]

    @property
    def finest(self) -> int:
        """The highest level of Sobol points that is affordable."""
        points = min(max(2e9 / self.cubature.weight.cost, 2**11), 2**19 / len(self.modes))
        return int(np.log2(points / grids.REPLICATES))

    def rule(self, level: int) -> Rule:
        if level not in self._rules:
            z, log_weight = grids.sobol(self.d, level, seed=0)
            ys, parts = zip(
                *(self._masses(k, m, z, log_weight) for k, m in enumerate(self.modes)), strict=True
            )
            found = [grids.Grid(z[:0], part, np.zeros(len(z), dtype=bool)) for part in parts]
            self._rules[level] = Rule(np.vstack(ys), Values.joined(parts), found)
        return self._rules[level]

    def spread(self, mass: np.ndarray) -> float:
        """Five standard errors of the sum of the masses at the points of a rule."""
        estimates = mass.reshape(len(self.modes), grids.REPLICATES, -1).sum(axis=(0, 2))
        return float(5 * estimates.std(ddof=1) * np.sqrt(grids.REPLICATES))

    def integrate(self, factor: Integrand | None) -> Total | None:
        """∫ factor · weight, or None if the diagnostics fail."""
        if not self.modes:
            return None
        for level in sorted({min(level, self.finest) for level in (10, 13, 15)}):
            top, mass, noise = self.cubature.masses(self.rule(level), factor)
            if not np.isfinite(top):
                return None
            size, largest = np.abs(mass).sum(), np.abs(mass).max()
            if (error := (self.spread(mass) + noise.sum() + largest / 4) / size) < SOUGHT:
                break
        log = top + np.log(size)
        heavy = largest > 30 * size / len(mass) and tail_index(np.abs(mass)) > 0.6
        if heavy or not error < TOLERATED or self.cubature.escapes(self.modes[0], factor, log, 1e6):
            return None
        return total_of(log, mass, error)
