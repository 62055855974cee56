"""What lies past the last rung of a ray: ∫ exp(g(s)) ds, where g = log f + s.

For f like a power of the distance g is linear in s, and for a power of its log g is linear in
log s. The slope is the local exponent, measured in log form at distances up to e^±1000000.
The integral converges if and only if that exponent makes exp(g) integrable.
"""

from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.axes.survey import DEEP, Survey
from bayesmeasure.quadrature.formulas.arithmetic import EPS
from bayesmeasure.quadrature.formulas.integrand import Values


class Tails(NamedTuple):
    """For each ray, the last rung that panels reach, and the integral past it."""

    last: np.ndarray
    values: Values


class _Ending(NamedTuple):
    """For each ray, the last three rungs at which f is known, the furthest first."""

    g: np.ndarray
    s: np.ndarray
    depth: np.ndarray  # their places on the ladder
    jitter: np.ndarray  # by how much rounding may change g

    @property
    def falls(self) -> np.ndarray:
        """By how much g falls in the last step, and in the one before."""
        return self.g[:, 1:] - self.g[:, :-1]

    @property
    def rates(self) -> np.ndarray:
        return self.falls / (self.depth[:, :-1] - self.depth[:, 1:])


def _extrapolated(ending: _Ending) -> tuple[np.ndarray, np.ndarray]:
    """The L for which the tail is L · exp(g) at the last rung, and its relative error.

    The last two steps give one estimate each: for g linear in s, and for g linear in log s.
    """
    rate, distance = ending.rates, np.abs(ending.s)
    length, doubt = 1 / rate[:, 0], np.abs(rate[:, 1] / rate[:, 0] - 1)
    power = ending.falls / -np.diff(np.log(distance), axis=1)
    slow = (ending.depth[:, 2] > DEEP) & (np.abs(power[:, 1] / power[:, 0] - 1) < np.minimum(doubt, 0.1))
    length = np.where(slow, distance[:, 0] / (power[:, 0] - 1), length)
    doubt = np.where(slow, np.abs((power[:, 1] - 1) / (power[:, 0] - 1) - 1), np.minimum(doubt, 1))
    rounding = ending.jitter[:, 0] * (1 + 1 / np.abs(ending.falls[:, 0]))
    return length, np.where(np.isnan(doubt), 1, doubt) + rounding


def _fails_to_fall(ending: _Ending, outward: np.ndarray) -> np.ndarray:
    """Whether g is level or rises in both steps. Where rounding is coarse, it must rise by more than that."""
    jitter = ending.jitter[:, :2]
    rises = (ending.falls <= np.where(jitter < 0.3, jitter, -jitter)).all(axis=1) & (ending.depth[:, 0] > 14)
    return rises & (outward | (ending.g[:, 0] > -1 / EPS))  # a smaller log f has rounded the powers of d away


def _shows_the_limit(ending: _Ending, found: Survey) -> np.ndarray:
    """Whether the rungs reach so far, or g is so straight there, that it can be taken to go on like that."""
    (last, before), depth = ending.rates.T, ending.depth[:, 0]
    straight = np.abs(before - last) < 0.01 * (1 + np.abs(last))
    # From further off than its own size, an anchor cannot be told from a peak at 0.
    close = ~found.blurred | (ending.s[:, 1] < found.grain - np.log(EPS))
    # A steep rise that is ending is the flank of a peak, which may lie between two deep rungs.
    lasting = before > -10 * (1 + np.abs(last))
    return close & (((depth > DEEP) & lasting) | (straight & (found.blurred | (depth > 20))))


def _sign(ratio: np.ndarray, deciding: np.ndarray) -> np.ndarray:
    """The sign that f has at all the deciding rungs of each ray, or NaN."""
    negative, positive = ((deciding & ~(side * ratio < -1 + 1e-9)).any(axis=1) for side in (-1, 1))
    return np.where(negative & positive, np.nan, np.where(negative, -1, 1))


def tails(found: Survey, opaque: bool, last: np.ndarray | None = None) -> Tails:
    """The tails: 0, finite, ∞, or NaN if unknown. An `opaque` function may have underflowed where it is 0."""
    ladder, (log, ratio, noise) = found.ladder, found.values
    g, ray = log + found.s, np.arange(len(log))
    finite = np.isfinite(g)
    end = np.where(finite.any(axis=1), len(ladder) - 1 - finite[:, ::-1].argmax(axis=1), -1)
    following = np.minimum(end + 1, len(ladder) - 1)
    then_zero = g[ray, following] == -np.inf
    # The support ends here, unless the zero is so far out that floats may be to blame.
    vanishes = then_zero & (ladder[following] < DEEP)
    if last is None:
        last = np.where(vanishes, following, np.maximum(end, 0))
    end = np.where(vanishes, end, np.minimum(end, last))
    rungs = np.maximum(end[:, None] - np.arange(3), 0)
    at = ray[:, None], rungs
    ending = _Ending(g[at], found.s[at], ladder[rungs], 4 * (noise[at] + 1e-16 * ladder[rungs]))
    height, falls = ending.g[:, 0], ending.falls

    length, doubt = _extrapolated(ending)
    decays = (falls[:, 0] > ending.jitter[:, 0]) & (length > 0) & (end > 0)
    rises = _fails_to_fall(ending, found.rays.outward)
    diverges = rises & _shows_the_limit(ending, found) & (opaque | ~(then_zero | found.cut_off))
    level = ~decays & (np.abs(falls) < 0.01).all(axis=1) & (end > 2) & (np.abs(height) < 1e12)
    unread = (end < 0) & np.isnan(g[:, 0]) & ~found.rays.outward
    # An inner integral that is ∞ at two neighbouring rungs is so on an interval.
    unbounded = (g[:, :-1] == np.inf) & (g[:, 1:] == np.inf) & (ladder[1:] < DEEP)
    unbounded &= ~found.blurred[:, None] | (ladder[1:] < 10)
    infinite = (diverges & ~vanishes) | unbounded.any(axis=1)

    size = np.where(decays, height + np.log(length), height)
    size[vanishes | (end < 0)] = -np.inf
    size[((rises | level) & ~vanishes) | unread] = np.nan
    size[infinite] = np.inf
    sign = ratio[ray, rungs[:, 0]]
    if infinite.any():
        far = finite & (ladder >= np.minimum(ending.depth[:, 2:], 21))
        sign = np.where(infinite, _sign(ratio, np.where(diverges[:, None], far, g == np.inf)), sign)
    # A tail that is neither shown to converge nor to diverge is harmless only if it is vastly small.
    return Tails(last, Values(size, sign, np.where(infinite, 0, np.where(decays, doubt, 1e9))))
