"""What lies past the last rung of a ray: ∫ exp(g(s)) ds, where g = log f + s.

For f like a power of the distance g is linear in s, and for a power of its log g is linear in
log s. The slope is the local exponent, measured in log form at distances up to e^±1000000.
The integral converges if and only if that exponent makes exp(g) integrable.
"""

from typing import NamedTuple

import numpy as np

from bayesmeasure.calculus.numeric.axes.survey import DEEP, Survey
from bayesmeasure.calculus.numeric.formulas.arithmetic import EPS
from bayesmeasure.calculus.numeric.formulas.integrand import Values


class Tails(NamedTuple):
    """For each ray, the last rung that panels reach, and the integral past it."""

    last: np.ndarray
    values: Values


def tails(found: Survey, opaque: bool, last: np.ndarray | None = None) -> Tails:
    """An `opaque` function may have underflowed where it is 0."""
    ladder, (log, ratio, noise) = found.ladder, found.values
    g, ray, rungs = log + found.s, np.arange(len(log)), len(ladder)
    finite = np.isfinite(g)
    end = np.where(finite.any(axis=1), rungs - 1 - finite[:, ::-1].argmax(axis=1), -1)
    following = np.minimum(end + 1, rungs - 1)
    # The support ends here, unless the zero is so far out that floats may be to blame.
    vanishes = (g[ray, following] == -np.inf) & (ladder[following] < DEEP)
    if last is None:
        last = np.where(vanishes, following, np.maximum(end, 0))
    end = np.where(vanishes, end, np.minimum(end, last))
    index = np.maximum(end[:, None] - np.arange(3), 0)
    near, depth = g[ray[:, None], index], ladder[index]
    falls, jitter = np.diff(near, axis=1), 4 * (noise[ray, index[:, 0]] + 1e-16 * depth[:, 0])

    rate = falls / -np.diff(depth, axis=1)
    length, doubt = 1 / rate[:, 0], np.abs(rate[:, 1] / rate[:, 0] - 1)
    distance = np.abs(found.s[ray[:, None], index])
    power = falls / -np.diff(np.log(distance), axis=1)
    slow = (depth[:, 2] > DEEP) & (np.abs(power[:, 1] / power[:, 0] - 1) < np.minimum(doubt, 0.1))
    length = np.where(slow, distance[:, 0] / (power[:, 0] - 1), length)
    doubt = np.where(slow, np.abs((power[:, 1] - 1) / (power[:, 0] - 1) - 1), np.minimum(doubt, 1))
    doubt = np.where(np.isnan(doubt), 1, doubt) + jitter * (1 + 1 / np.abs(falls[:, 0]))

    decays = (falls[:, 0] > jitter) & (length > 0) & (end > 0)
    jitters = 4 * (noise[ray[:, None], index[:, :2]] + 1e-16 * depth[:, :2])
    rises = (falls <= np.where(jitters < 0.3, jitters, -jitters)).all(axis=1) & (depth[:, 0] > 14)
    rises &= found.rays.outward | (near[:, 0] > -1 / EPS)  # a smaller log f has rounded the powers of d away
    trusted = opaque | ((g[ray, following] != -np.inf) & ~np.asarray(found.cut_off))
    steady = np.abs(rate[:, 1] - rate[:, 0]) < 0.01 * (1 + np.abs(rate[:, 0]))
    trusted &= (depth[:, 0] > DEEP) | (steady & (found.blurred | (depth[:, 0] > 20)))
    # From further off than its own size, an anchor cannot be told from a peak at 0.
    trusted &= ~found.blurred | (found.s[ray, index[:, 1]] < np.log(np.abs(found.rays.anchor)))
    rises, unknown = rises & trusted, rises & ~trusted & ~vanishes
    unknown |= (
        ~rises
        & ~vanishes
        & (np.abs(falls) < 0.01).all(axis=1)
        & (end > 2)
        & (np.abs(near[:, 0]) < 1e12)
        & ~decays
    )
    size = np.where(decays, near[:, 0] + np.log(length), near[:, 0])
    doubt = np.where(decays, doubt, 1e9)  # neither shown to converge nor to diverge

    # An inner integral that is ∞ at two neighbouring rungs is so on an interval.
    unbounded = (g[:, :-1] == np.inf) & (g[:, 1:] == np.inf) & (ladder[1:] < DEEP)
    unbounded &= ~found.blurred[:, None] | (ladder[1:] < 10)
    infinite = (rises & ~vanishes) | unbounded.any(axis=1)
    size = np.where(infinite, np.inf, np.where(vanishes | (end < 0), -np.inf, size))
    sign = ratio[ray, index[:, 0]]
    if infinite.any():
        deciding = np.where(
            rises[:, None], finite & (ladder >= np.minimum(depth[:, 2], 21)[:, None]), g == np.inf
        )
        sides = [(deciding & ~(side * ratio < -1 + 1e-9)).any(axis=1) for side in (-1, 1)]
        sign = np.where(infinite, np.where(sides[0] & sides[1], np.nan, np.where(sides[0], -1, 1)), sign)
    undefined = ~infinite & (unknown | ((end < 0) & np.isnan(g[:, 0]) & ~found.rays.outward))
    return Tails(last, Values(np.where(undefined, np.nan, size), sign, np.where(infinite, 0, doubt)))
