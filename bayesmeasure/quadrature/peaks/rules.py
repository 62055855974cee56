"""∫ f dy = Σₖ |det Aₖ| ∫ (φₖ f)(mₖ + Aₖ z) dz, over the modes mₖ and a partition of unity φₖ."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import Points
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values
from bayesmeasure.quadrature.peaks.grids import Grid
from bayesmeasure.quadrature.peaks.landscape import Landscape
from bayesmeasure.quadrature.peaks.modes import Density, Mode, responsibility
from bayesmeasure.quadrature.totals import Total


def part_of(landscape: Landscape, modes: Sequence[Mode], k: int, about: Mode | None = None) -> Density:
    """Mode k's part of the weight, as a function of the z of that mode or `about` another."""
    mode = about or modes[k]

    def f(z: np.ndarray) -> Values:
        y = mode.at(z)
        return landscape.density(y).weighted(mode.log_volume + responsibility(modes, k, y))

    return f


class Masses(NamedTuple):
    """∫|f| is exp(log), of which each node has a signed share; the noise is their total rounding."""

    log: float
    shares: np.ndarray
    noise: float

    def total(self, error: float) -> Total:
        return Total.from_log(self.log, float(self.shares.sum() / np.abs(self.shares).sum()), error)


class Rule:
    """The nodes of one grid about each mode, with the mass of the weight at each."""

    def __init__(self, landscape: Landscape, modes: Sequence[Mode], grids: Sequence[Grid]) -> None:
        self.landscape, self.modes, self.grids = landscape, modes, grids
        self.values = Values.joined([grid.values for grid in grids])
        self.rim = np.concatenate([grid.rim for grid in grids])

    @cached_property
    def y(self) -> np.ndarray:
        return np.concatenate([mode.at(grid.z) for mode, grid in zip(self.modes, self.grids, strict=True)])

    @cached_property
    def points(self) -> Points:
        return self.landscape.chart.points(self.y)[0]

    def masses(self, factor: Integrand | None = None) -> Masses | None:
        """The masses of factor · weight, or None if it cannot be computed where it matters."""
        log, ratio, noise = self.values if factor is None else self.values.times(factor(self.points))
        if (unknown := np.isnan(log)).any():
            if (unknown & ~self.rim).any() or (factor is None and unknown.mean() > 0.002):
                return None
            log = np.where(unknown, -np.inf, log)
        if not np.isfinite(top := log.max()):
            return None
        size = np.exp(log - top)
        whole, live = size.sum(), size > 0
        return Masses(
            top + np.log(whole), np.where(live, size * ratio, 0) / whole, size[live] @ noise[live] / whole
        )
