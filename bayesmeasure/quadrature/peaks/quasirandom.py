"""∫ f = E[f(Y)/q(Y)] for Y of density q, over scrambled Sobol points.

The density q is fitted to the weight about its modes. Independent scrambles give the error, and
the result is declined if the ratios f/q have too heavy a tail for their spread to mean anything.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.formulas.integrand import Integrand
from bayesmeasure.quadrature.peaks import grids, sobol
from bayesmeasure.quadrature.peaks.landscape import MOST_MODES, Landscape
from bayesmeasure.quadrature.peaks.modes import Mode
from bayesmeasure.quadrature.peaks.rules import Masses, Rule, part_of
from bayesmeasure.quadrature.totals import Total

#: The rule aims at the first of these relative errors, and is refused past the second.
SOUGHT, TOLERATED = 1e-4, 1e-2
_UNEVEN = 100


def tail_index(weights: np.ndarray) -> float:
    """Hill's estimate of k, where P(w > t) ~ t^(−1/k). Past ½ the weights have no variance."""
    top = np.sort(weights[weights > 0])[-int(np.sqrt(len(weights))) :]
    return float(np.log(top / top[0]).mean())


class Trial(NamedTuple):
    """A rule, its masses, and their relative error."""

    rule: Rule
    masses: Masses
    error: float
    #: The largest mass over the average one.
    unevenness: float

    @classmethod
    def of(cls, rule: Rule, masses: Masses) -> "Trial":
        largest = np.abs(masses.shares).max()
        unevenness = largest * len(masses.shares)
        # Where a few points carry much of the mass, most scrambles lack them and so agree too well.
        caution = 2 if unevenness > _UNEVEN else 1
        return cls(
            rule, masses, caution * (spread(masses.shares, rule) + largest / 4) + masses.noise, unevenness
        )

    def gap(self, other: "Trial") -> float:
        """By how much another result differs, relative to this one."""
        ratio = np.exp(other.masses.log - self.masses.log)
        return abs(self.masses.shares.sum() - ratio * other.masses.shares.sum())


def spread(shares: np.ndarray, rule: Rule) -> float:
    """Five standard errors of a sum over the points of a rule."""
    estimates = shares.reshape(len(rule.grids), sobol.REPLICATES, -1).sum(axis=(0, 2))
    return float(5 * estimates.std(ddof=1) * np.sqrt(sobol.REPLICATES))


class QuasiRandom:
    """Rules of Sobol points for a weight in any number of variables."""

    def __init__(self, landscape: Landscape, smooth: bool) -> None:
        self.landscape, self.smooth, self.d = landscape, smooth, landscape.d
        self._rules: dict[tuple[int, sobol.Proposal], Rule] = {}

    @cached_property
    def seeds(self) -> list[Mode]:
        """The modes. Kinks and edges make false ones, so then a single cloud of points is adapted instead."""
        modes = self.landscape.modes
        if len(modes) == 1 or (modes and self.smooth):
            return modes if len(modes) <= MOST_MODES else []
        starts = self.landscape.starts()
        log = np.nan_to_num(self.landscape.density(starts).log, nan=-np.inf)
        centre = modes[0].centre if modes else starts[log.argmax()] if log.max() > -1e300 else 0 * starts[0]
        return [Mode(centre, np.eye(self.d), 0.0)]

    def _grid(self, k: int, mode: Mode, level: int, seed: int, proposal: sobol.Proposal) -> grids.Grid:
        """Points about a mode, for the part of the weight that belongs to seed k."""
        return sobol.scrambles(part_of(self.landscape, self.seeds, k, mode), self.d, level, seed, proposal)

    def _adapted(self, k: int, mode: Mode) -> Mode:
        """A mode, moved and stretched in steps to the mean and covariance of the mass that belongs to it."""
        settled, cheap = 0, self.landscape.weight.cost < 3e4
        for seed in range(1, 25):
            z, (log, _, _), _ = self._grid(k, mode, 8 if cheap else 5, seed, sobol.light)
            if not np.isfinite(log).any():
                break
            log = np.where(np.isfinite(log), log, -np.inf)
            for power in 0.5 ** np.arange(40):  # tempered, until enough points share the weight
                w = np.exp(power * (log - log.max()))
                if (effective := w.sum() ** 2 / (w @ w)) > np.isfinite(log).sum() / 10:
                    break
            trust = effective / (effective + 5 * self.d)
            covariance = trust * np.cov(z.T, aweights=w, ddof=0) + (1 - trust) * np.eye(self.d)
            mode = Mode(
                mode.at(trust * (w @ z) / w.sum()), mode.axes @ np.linalg.cholesky(covariance), mode.log
            )
            if (settled := settled + (power == 1)) == (4 if cheap else 1):
                break
        return mode

    @cached_property
    def modes(self) -> list[Mode]:
        return [self._adapted(k, mode) for k, mode in enumerate(self.seeds)]

    def _trial(self, factor: Integrand | None, sought: float, proposal: sobol.Proposal) -> Trial | None:
        """The first rule that reaches the error `sought`, or the finest that is affordable."""
        affordable = min(max(2e9 / self.landscape.weight.cost, 2**11), 2**19 / len(self.modes))
        finest = int(np.log2(affordable / sobol.REPLICATES))
        for level in sorted({min(level, finest) for level in (10, 13, 15)}):
            if (level, proposal) not in self._rules:
                found = [self._grid(k, mode, level, 0, proposal) for k, mode in enumerate(self.modes)]
                self._rules[level, proposal] = Rule(self.landscape, self.modes, found)
            rule = self._rules[level, proposal]
            if (masses := rule.masses(factor)) is None:
                return None
            if (trial := Trial.of(rule, masses)).error < sought:
                break
        return None if trial.unevenness > 30 and tail_index(np.abs(trial.masses.shares)) > 0.6 else trial

    def best(self, factor: Integrand | None = None, sought: float = SOUGHT) -> Trial | None:
        """The most accurate of the rules that are tried, or None if the diagnostics fail."""
        if not self.modes:
            return None
        trial = light = self._trial(factor, sought, sobol.light)
        if light is None or light.unevenness > _UNEVEN:  # there may be mass where these points do not reach
            trial = self._trial(factor, sought, sobol.heavy)
            if trial and light and (error := light.error + light.gap(trial)) < trial.error:
                trial = light._replace(error=error)
        if trial is None or not trial.error < TOLERATED:
            return None
        return None if self.landscape.escapes(self.modes[0], factor, trial.masses.log, 1e6) else trial

    def integrate(self, factor: Integrand | None = None) -> Total | None:
        """∫ factor · weight."""
        trial = self.best(factor)
        return None if trial is None else trial.masses.total(trial.error)
