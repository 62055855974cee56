"""Laplace's approximation: near a mode m, log f(m + Az) ≈ log f(m) − |z|²/2."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayesmeasure.calculus.numeric.formulas.integrand import Values

Density = Callable[[np.ndarray], Values]
_STRIDES = np.array([1, 0.4, 2.5, 0.1, 8, 0.02, 3e-3, 3e-4, 1e-5, 1e-7])


class Mode(NamedTuple):
    """A local maximum, the lower triangular A whose columns are its axes, and log f there."""

    centre: np.ndarray
    axes: np.ndarray
    log: float

    @property
    def log_mass(self) -> float:
        return self.log + np.linalg.slogdet(self.axes)[1]

    def standardised(self, y: np.ndarray) -> np.ndarray:
        return (y - self.centre) @ np.linalg.inv(self.axes).T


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


def ascend(f: Density, starts: np.ndarray, axes: np.ndarray | None = None, step: float = 0.25) -> list[Mode]:
    """Newton's method from each start, by differences over `step` times the widths found so far."""
    (n, d), y = starts.shape, starts.copy()
    points, to_gradient, to_hessian = _stencil(d)
    A = np.tile(np.eye(d) if axes is None else axes, (n, 1, 1))
    active = np.arange(n)
    modes: list[Mode] = []

    def logs(places: np.ndarray) -> np.ndarray:
        log = f(places.reshape(-1, d)).log.reshape(places.shape[:2])
        return np.where(log < np.inf, log, -np.inf)

    for attempt in range(80):
        log = logs(y[active, None] + step * points @ A[active].transpose(0, 2, 1))
        height, usable = log[:, 0], np.isfinite(log).all(axis=1)
        change = np.where(usable[:, None], log - height[:, None], 0).clip(-1e100, 1e100)
        curvature, turn = np.linalg.eigh(-(change @ to_hessian).reshape(-1, d, d) / step**2)
        rescale = turn / np.sqrt(np.abs(curvature).clip(1e-3, 1e6))[:, None, :]
        slope = np.einsum("ni,nij->nj", change @ to_gradient / step, rescale)
        A[active] = np.where(usable[:, None, None], A[active] @ rescale, A[active] / 10)
        move = np.einsum("nij,nj->ni", A[active], slope)
        settled = usable & (curvature[:, 0] > 0.5) & (curvature[:, -1] < 2)
        distance = np.linalg.norm(slope, axis=1)
        done = settled & (distance < 0.1)
        near = (curvature[:, 0] > 0) & (curvature[:, -1] < 1e5) & (distance < 0.5) & usable
        if attempt == 0 and axes is not None:  # the widths that were given hold here, so f is still quadratic
            near |= settled & (distance < 100)
        y[active[near]] += move[near]
        if (far := np.flatnonzero(~near & usable)).size:
            # At a saddle the slope is 0, and the way on is along the axis that curves upward.
            move[far] += np.where(
                (curvature[far, :1] < 0) & (distance[far, None] < 0.1), A[active[far], :, 0], 0
            )
            tried = y[active[far], None] + _STRIDES[:, None] * move[far, None]
            found = logs(tried)
            better = found.max(axis=1) > height[far]
            y[active[far[better]]] = tried[better, found.argmax(axis=1)[better]]
            done[far] |= ~better & settled[far]
        for i, top in zip(active[done], height[done], strict=True):
            if all(np.linalg.norm(mode.standardised(y[i])) > 1 for mode in modes):
                triangle = np.linalg.qr(A[i].T).R.T
                if np.all(np.abs(np.diag(triangle)) > 1e-250):
                    modes.append(Mode(y[i], triangle * np.sign(np.diag(triangle)), top))
        alive = ~done & np.isfinite(height) & (np.abs(A[active]).max(axis=(1, 2)) < 1e30)
        for mode in modes:
            alive &= np.linalg.norm(mode.standardised(y[active]), axis=1) > 2
        if not (active := active[alive]).size:
            break
    return sorted(modes, key=lambda mode: -mode.log_mass)


def ridges(f: Density, mode: Mode, radii: np.ndarray) -> np.ndarray:
    """For each coordinate and direction, the crest of f at these many widths out, by continuation."""
    d, covariance = len(mode.centre), mode.axes @ mode.axes.T
    points, to_gradient, to_hessian = _stencil(d - 1)
    ways = covariance / np.sqrt(np.diag(covariance))[:, None]
    # Axes along which coordinate i stays as it is.
    across = [mode.axes @ np.linalg.qr(mode.axes[i, :, None], mode="complete")[0][:, 1:] for i in range(d)]
    ways, axes, paths = np.vstack([ways, -ways]), np.array(across * 2), []
    for radius in radii:
        y = mode.centre + radius * ways
        log = f((y[:, None] + points @ axes.transpose(0, 2, 1)).reshape(-1, d)).log.reshape(2 * d, -1)
        change = np.nan_to_num(log - log[:, :1], posinf=0, neginf=0).clip(-1e100, 1e100)
        curvature, turn = np.linalg.eigh(-(change @ to_hessian).reshape(-1, d - 1, d - 1))
        step = np.einsum("ni,nij->nj", change @ to_gradient, turn) / np.abs(curvature).clip(1e-12)
        tried = (
            y[:, None]
            + np.array([0, 1, 0.3, 0.01])[:, None] * np.einsum("nij,nj->ni", axes @ turn, step)[:, None]
        )
        best = np.nan_to_num(f(tried.reshape(-1, d)).log, nan=-np.inf).reshape(2 * d, -1).argmax(axis=1)
        paths.append(tried[np.arange(2 * d), best])
        ways = (paths[-1] - mode.centre) / radius
    return np.stack(paths, axis=1).reshape(-1, d)


def responsibility(modes: list[Mode], k: int, y: np.ndarray) -> np.ndarray | float:
    """The log of mode k's part in a smooth partition of unity."""
    if len(modes) == 1:
        return 0.0
    logs = [mode.log - 15 * np.log1p((mode.standardised(y) ** 2).sum(axis=1) / 30) for mode in modes]
    return logs[k] - np.logaddexp.reduce(logs)
