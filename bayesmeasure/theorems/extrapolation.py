"""The limit of a sequence that is known by its values alone.

Along n = 8, 16, 32, … an error like a sum of powers of n is a sum of geometric sequences, which
repeated use of Aitken's Δ² removes.
"""

import math
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError, spent
from bayesmeasure.symbolic import Estimate

_INDICES = [2**k for k in range(3, 14)]
#: At least this many of the last terms must be finite. Earlier ones have no bearing on the limit.
_FEWEST = 6
#: The steps after which no larger n is begun.
_STEPS = 5e6
#: The limit is held against the term whose n is this many times the last.
_FURTHER = 2**12
#: The relative accuracy of one term, and the least that is asked of a limit.
_ROUNDING, _ACCURACY = 1e-9, 1e-4


def extrapolated(term: Callable[[int], tuple[float, float]], neighbours: int, scale: int, waves: bool) -> Any:
    """The limit as an `Estimate`, ±∞ if the terms keep their pace, or else `UndecidedError`.

    `term` gives a value and its error. Some `neighbours` of each n guard against a period. The
    indices are multiples of `scale`, since a sequence may set out for its limit only past its constants.
    """
    rows, end = [], spent() + _STEPS
    for n in takewhile(lambda _: spent() < end, _INDICES):  # a wave costs ever more as n grows
        rows.append([term(scale * n + r) for r in range(1 + neighbours)])
    terms = np.array(rows)
    unusable = np.flatnonzero(~np.isfinite(terms).all(axis=(1, 2)))
    terms = terms[unusable.max(initial=-1) + 1 :]
    if len(terms) < _FEWEST:
        raise UndecidedError("The integrals have no closed form, and too few of them could be found.")
    values, size = terms[..., 0], np.abs(terms[..., 0]).max()
    noise = _ROUNDING * size + terms[..., 1].max()
    steps = np.diff(values[-_FEWEST:], axis=0)
    for side in (1, -1):
        if (side * steps > 1000 * noise).all() and (steps[1:] / steps[:-1] > 0.99).all():
            return side * sp.oo
    limits, errors = np.array([_accelerated(column, noise) for column in values.T]).T
    spread = 8 * float(errors.max() + np.ptp(limits))
    if not spread <= _ACCURACY * size + 16 * noise:
        raise UndecidedError("The integrals have no closed form, and their values do not settle.")
    if not waves:  # a wave that far out cannot be integrated
        value, error = term(scale * n * _FURTHER)
        if abs(value - limits[0]) > abs(values[-1, 0] - limits[0]) + spread + 16 * noise + error:
            raise UndecidedError("The integrals have no closed form. They seem to settle, and then move on.")
    return Estimate(float(limits[0]), spread + float(noise))


def _accelerated(values: np.ndarray, noise: float) -> tuple[float, float]:
    """The steadiest last entry among the iterated Δ² transforms, and its distance from the two before it."""
    best, steps = (math.nan, math.inf), np.abs(np.diff(values))
    if steps[-1] > 0.9 * steps[-2] + 2 * noise:  # Δ² would also "sum" a divergent sequence
        return best
    while len(values) >= 3:
        best = min(best, (float(values[-1]), float(np.ptp(values[-3:]))), key=lambda pair: pair[1])
        first, second = np.diff(values)[1:], np.diff(values, 2)
        values = values[2:] - np.divide(first**2, second, out=np.zeros_like(second), where=second != 0)
    return best
