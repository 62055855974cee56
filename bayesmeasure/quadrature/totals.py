"""An integral with its error and ∫|f|, in numbers that cannot under- or overflow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesmeasure.core import NotIntegrableError
from bayesmeasure.quadrature.formulas.integrand import Values
from bayesmeasure.symbolic import Ball, context


class Total(NamedTuple):
    """∫f = size · (ratio ± error), where size is ∫|f|. For ∞ − ∞ the size is ∞ and the ratio NaN."""

    size: Any
    ratio: Any
    error: float

    @classmethod
    def of(cls, values: Values) -> "Total":
        """The first entry of `values`."""
        log, ratio, noise = (float(part[0]) for part in values)
        if np.isnan(log) or (log < np.inf and np.isnan(ratio + noise)):
            return cls(context().one, 0.0, np.inf)
        return cls.from_log(log, ratio, noise)

    @classmethod
    def from_log(cls, log: float, ratio: float, error: float) -> "Total":
        """exp(log) · (ratio ± error). The rounding of the log counts as error."""
        size = context().exp(float(log), prec=120)
        return cls(size, ratio, float(error + 4e-16 * abs(log)) if np.isfinite(log) else 0.0)

    @classmethod
    def around(cls, ball: Ball) -> "Total":
        size = abs(ball.centre) or ball.radius
        if not size or size == np.inf:
            return cls(size, -1.0 if ball.centre < 0 else 1.0, 0.0)
        return cls(size, float(ball.centre / size), float(ball.radius / size))

    @property
    def infinite(self) -> bool:
        return bool(self.size == np.inf)

    def times(self, other: "Total") -> "Total":
        if self is UNIT or other is UNIT:
            return other if self is UNIT else self
        mp = context()
        if not self.size or not other.size:
            return NOTHING
        with mp.workprec(120):
            size, ratio = mp.convert(self.size) * other.size, mp.convert(self.ratio) * other.ratio
        if size == np.inf:  # a factor of both signs makes both parts infinite
            return Total(size, float(mp.sign(ratio)) if abs(ratio) > 1 - 1e-11 else np.nan, 0.0)
        error = self.error * abs(other.ratio) + other.error * (abs(self.ratio) + self.error)
        return Total(size, ratio, float(error))

    @classmethod
    def summed(cls, totals: Sequence["Total"]) -> "Total":
        if len(totals) == 1:
            return totals[0]
        mp = context()
        if signs := {float(total.ratio) for total in totals if total.infinite}:
            return cls(mp.inf, signs.pop() if len(signs) == 1 else np.nan, 0.0)
        with mp.workprec(120):
            if not (size := mp.fsum(total.size for total in totals)):
                return cls(size, 1.0, 0.0)
            ratio = mp.fdot((total.size, total.ratio) for total in totals) / size
            return cls(size, ratio, float(mp.fdot((total.size, total.error) for total in totals) / size))

    def ball(self) -> Ball:
        mp = context()
        if self.infinite:
            if not abs(self.ratio) == 1:
                raise NotIntegrableError(
                    "The integral is ∞ − ∞: its positive and negative parts both diverge."
                )
            return Ball(mp.inf * self.ratio, mp.zero)
        with mp.workprec(120):
            return Ball(mp.convert(self.size) * self.ratio, mp.convert(self.size) * self.error)


NOTHING, UNIT = Total(0, 1.0, 0.0), Total(1, 1.0, 0.0)
