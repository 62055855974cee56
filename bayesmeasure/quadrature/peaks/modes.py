"""Laplace's approximation: near a mode m, log f(m + Az) ≈ log f(m) − |z|²/2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from bayesmeasure.quadrature.formulas.integrand import Values

#: A function on ℝᵈ. It takes an array with one point in each line.
Density = Callable[[np.ndarray], Values]
#: The multiples of Newton's step that are tried, far from a mode.
_STRIDES = np.array([1, 0.4, 2.5, 0.1, 8, 0.02, 3e-3, 3e-4, 1e-5, 1e-7])
#: The steps that a search may take without rising. In each, its axes may change by a factor of 10 to 1000.
_PATIENCE = 20


@dataclass(frozen=True, eq=False)
class Mode:
    """A local maximum m, a lower triangular A whose columns are its axes, and log f(m) with its noise."""

    centre: np.ndarray
    axes: np.ndarray
    log: float
    noise: float = 0.0

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.axes.diagonal()).sum())

    @property
    def log_mass(self) -> float:
        return self.log + self.log_volume

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.axes)

    def at(self, z: np.ndarray) -> np.ndarray:
        """The points m + Az."""
        return self.centre + z @ self.axes.T

    def squared_distance(self, y: np.ndarray) -> np.ndarray:
        """|z|² for the points y = m + Az."""
        z = (y - self.centre) @ self.inverse.T
        return np.einsum("...i,...i->...", z, z)


@cache
def _stencil(d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points at distance about 1, and the maps from values there to the gradient and the Hessian."""
    unit, pairs = np.eye(d), list(combinations(range(d), 2))
    steps = np.array([*unit, *(unit[i] + unit[j] for i, j in pairs)])
    n = len(steps)
    gradient, hessian = np.zeros((2 * n + 1, d)), np.zeros((2 * n + 1, d, d))
    for i in range(d):
        gradient[[1 + i, 1 + n + i], i] = 0.5, -0.5
        hessian[[0, 1 + i, 1 + n + i], i, i] = -2, 1, 1
    for k, (i, j) in enumerate(pairs, d):
        hessian[[0, 1 + k, 1 + n + k], i, j] = -1, 0.5, 0.5
        hessian[:, i, j] -= (hessian[:, i, i] + hessian[:, j, j]) / 2
        hessian[:, j, i] = hessian[:, i, j]
    return np.vstack([np.zeros(d), steps, -steps]), gradient, hessian.reshape(2 * n + 1, -1)


def _at(f: Density, places: np.ndarray) -> Values:
    """f at several places for each of several searches. What is not finite counts as 0."""
    log, ratio, noise = f(places.reshape(-1, places.shape[-1])).reshape(*places.shape[:2])
    return Values(np.where(log < np.inf, log, -np.inf), ratio, noise)


def _quadratic(
    f: Density, y: np.ndarray, axes: np.ndarray, step: float
) -> tuple[Values, np.ndarray, np.ndarray, np.ndarray]:
    """f on a stencil about each y, and the parabola through log f there.

    That is the eigenvalues and eigenvectors of minus its Hessian, and its gradient along those.
    """
    points, to_gradient, to_hessian = _stencil(d := axes.shape[2])
    values = _at(f, y[:, None] + step * points @ axes.transpose(0, 2, 1))
    change = values.log - values.log[:, :1]
    change = np.where(np.isfinite(change), change, 0).clip(-1e100, 1e100)
    curvature, turn = np.linalg.eigh((change @ to_hessian).reshape(-1, d, d) / -(step**2))
    return values, curvature, turn, np.einsum("ni,nij->nj", change @ to_gradient / step, turn)


def ascend(
    f: Density,
    starts: np.ndarray,
    axes: np.ndarray | None = None,
    step: float = 0.25,
    known: Sequence[Mode] = (),
) -> list[Mode]:
    """The `known` modes and those that Newton's method reaches from the starts, heaviest first.

    Each search carries axes A, which it stretches until log f has curvature 1 along them. It takes
    differences over `step` times those axes, so it needs no scale to begin with.
    """
    y, modes = starts.copy(), list(known)
    A = np.tile(np.eye(y.shape[1]) if axes is None else axes, (len(y), 1, 1))
    best, idle = np.full(len(y), -np.inf), np.zeros(len(y))
    for attempt in range(80):
        values, curvature, turn, gradient = _quadratic(f, y, A, step)
        height, usable = values.log[:, 0], values.log.min(axis=1) > -np.inf
        widths = np.abs(curvature).clip(1e-3, 1e6) ** -0.5
        A = np.where(usable[:, None, None], A @ turn * widths[:, None], A / 10)
        slope = gradient * widths
        move, distance = np.einsum("nij,nj->ni", A, slope), np.sqrt((slope * slope).sum(axis=1))
        settled = usable & (curvature[:, 0] > 0.5) & (curvature[:, -1] < 2)
        done = settled & (distance < 0.1)
        near = usable & (curvature[:, 0] > 0) & (curvature[:, -1] < 1e5) & (distance < 0.5)
        if attempt == 0 and axes is not None:  # the widths that were given hold here, so f is still quadratic
            near |= settled & (distance < 100)
        y[near] += move[near]
        if (far := np.flatnonzero(usable & ~near)).size:
            # At a saddle the slope is 0, and the way on is along the axis that curves upward.
            saddle = (curvature[far, :1] < 0) & (distance[far, None] < 0.1)
            tried = y[far, None] + _STRIDES[:, None] * (move[far] + saddle * A[far, :, 0])[:, None]
            found = _at(f, tried).log
            better = found.max(axis=1) > height[far]
            y[far[better]] = tried[better, found.argmax(axis=1)[better]]
            done[far] |= ~better & settled[far]
        for i in np.flatnonzero(done):
            if all(mode.squared_distance(y[i]) > 1 for mode in modes):
                triangle = np.asarray(np.linalg.qr(A[i].T, mode="r")).T
                if np.abs(diagonal := triangle.diagonal()).min() > 1e-250:
                    modes.append(Mode(y[i], triangle * np.sign(diagonal), height[i], values.noise[i, 0]))
        best, idle = np.maximum(best, height), np.where(height > best, 0, idle + 1)
        going = ~done & (height > -np.inf) & (idle < _PATIENCE) & (np.abs(A).max(axis=(1, 2)) < 1e30)
        for mode in modes if going.any() else ():
            going &= mode.squared_distance(y) > 4
        if not going.any():
            break
        y, A, best, idle = y[going], A[going], best[going], idle[going]
    return sorted(modes, key=lambda mode: -mode.log_mass)


def summits_of(log: np.ndarray) -> np.ndarray:
    """The indices of the local maxima in a sequence, highest first."""
    padded = np.concatenate([[-np.inf], log, [-np.inf]])
    peaks = np.flatnonzero((log > padded[:-2]) & (log >= padded[2:]))
    return peaks[np.argsort(-log[peaks])]


def ridges(f: Density, mode: Mode, radii: np.ndarray) -> np.ndarray:
    """For each coordinate and direction, the crest of f at these many widths out, by continuation."""
    d, covariance = len(mode.centre), mode.axes @ mode.axes.T
    ways = covariance / np.sqrt(np.diag(covariance))[:, None]
    # Axes along which coordinate i stays as it is.
    across = [mode.axes @ np.linalg.qr(mode.axes[i, :, None], mode="complete")[0][:, 1:] for i in range(d)]
    ways, axes, paths = np.vstack([ways, -ways]), np.array(across * 2), []
    for radius in radii:
        y = mode.centre + radius * ways
        _, curvature, turn, gradient = _quadratic(f, y, axes, 1.0)
        move = np.einsum("nij,nj->ni", axes @ turn, gradient / np.abs(curvature).clip(1e-12))
        tried = y[:, None] + np.array([0, 1, 0.3, 0.01])[:, None] * move[:, None]
        paths.append(tried[np.arange(2 * d), _at(f, tried).log.argmax(axis=1)])
        ways = (paths[-1] - mode.centre) / radius
    return np.stack(paths, axis=1).reshape(-1, d)


def responsibility(modes: Sequence[Mode], k: int, y: np.ndarray) -> np.ndarray | float:
    """The log of mode k's part in a smooth partition of unity."""
    if len(modes) == 1:
        return 0.0
    # Each mode has the share height · (1 + |z|²/30)⁻¹⁵, taken against the largest so that none overflows.
    top = max(mode.log for mode in modes)
    spans = np.array([(30 + m.squared_distance(y)) * np.exp(min((top - m.log) / 15, 300)) for m in modes])
    ratios = spans.min(axis=0) / spans
    cubes = ratios * ratios * ratios
    return 15 * np.log(ratios[k]) - np.log((np.square(np.square(cubes)) * cubes).sum(axis=0))
