"""The zeros and turning points of a form in one variable, at many values of the others at once."""

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate, Frame, Node, Points, select
from bayesmeasure.quadrature.formulas.roots import bisect

_DISTANCES = np.exp(np.concatenate([[-200, -60, -30], np.arange(-16, 16.1, 0.5), [20, 30, 60, 200]]))
#: At everyday distances the search is finer, since two zeros within one step hide each other.
_NEARBY = np.geomspace(0.05, 200, 300)


def polynomial_roots(c: list[np.ndarray], turning: bool) -> np.ndarray:
    """Along a new last axis, the real parts of the roots of Σ cₖ xᵏ, or of its derivative."""
    if turning:
        c = [k * term for k, term in enumerate(c)][1:]
    c = list(np.broadcast_arrays(*c))
    if len(c) == 2:
        return (-c[0] / c[1])[..., None]
    if len(c) == 3:
        square = c[1] * c[1] - 4 * c[0] * c[2]
        q = -(c[1] + np.copysign(np.sqrt(np.maximum(square, 0)), c[1])) / 2
        return np.stack([q / c[2], np.where(square > 0, c[0] / q, np.nan)], axis=-1)
    degree = len(c) - 1
    companion = np.zeros((*c[0].shape, degree, degree)) + np.eye(degree, k=-1)
    companion[..., -1] = np.nan_to_num(
        np.stack([-term / c[-1] for term in c[:-1]], axis=-1), posinf=0, neginf=0
    )
    roots = np.linalg.eigvals(companion)
    for _ in range(2):  # Newton's method restores the last bits
        slope = sum(k * term[..., None] * roots ** (k - 1) for k, term in enumerate(c) if k)
        step = sum(term[..., None] * roots**k for k, term in enumerate(c)) / slope
        roots = np.where(np.abs(step) < 1e-9 * np.abs(roots), roots - step, roots)
    return np.where((roots.imag >= 0) & (roots.imag <= np.abs(roots.real)), roots.real, np.nan)


def packed(row: np.ndarray, x: np.ndarray, rows: int, most: int | None = None) -> np.ndarray:
    """Entries listed in order of their row, as a matrix padded with NaN."""
    place = np.arange(len(row)) - np.searchsorted(row, row)
    matrix = np.full((rows, place.max(initial=-1) + 1), np.nan)
    matrix[row, place] = x
    return matrix[:, :most]


def _side(g: Node, points: Points) -> np.ndarray:
    """The sign of g, also where its value underflows."""
    frame = Frame(points)
    if np.all(value := g.value(frame)):
        return np.sign(value)
    sign, log = g.log(frame)
    return np.where(value == 0, np.where(log > -np.inf, sign, 0), np.sign(value))


class ZeroSearch:
    """The zeros and turning points of a form g in x, as far as a search over all scales brackets them."""

    def __init__(self, g: Node, x: sp.Symbol, alone: bool) -> None:
        self.g, self.x, self.alone = g, x, alone
        self._known: dict[tuple[float, float], np.ndarray] = {}

    def __call__(self, points: Points, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if not (self.alone and len(low) and (low == low[0]).all() and (high == high[0]).all()):
            return self._places(points, low, high)
        if (key := (low[0], high[0])) not in self._known:  # one fine search serves all the outer points
            self._known[key] = self._places({}, low[:1], high[:1])
        return np.tile(self._known[key], (len(low), 1))

    def _places(self, points: Points, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        n, low, high = len(low), low[:, None], high[:, None]
        distances = np.append(_DISTANCES, _NEARBY) if n == 1 else _DISTANCES[::4]
        even = low + (high - low) * np.linspace(0, 1, 513 if n == 1 else 17)
        grid = np.hstack(
            [np.tile(np.append(distances, -distances), (n, 1)), low + distances, high - distances, even]
        )
        grid = np.sort(np.where((grid >= low) & (grid <= high) & np.isfinite(grid), grid, np.nan), axis=1)
        if n > 1:
            return self._zeros(points, grid, 8)
        grid = np.unique(grid[~np.isnan(grid)])
        return np.hstack([self._zeros(points, grid[None], 200), self._turns(points, grid)[None]])

    def _zeros(self, points: Points, grid: np.ndarray, most: int) -> np.ndarray:
        values = _side(self.g, select(points, (slice(None), None)) | {self.x: Coordinate(grid)}) + 0 * grid
        left, right = values[:, :-1], values[:, 1:]
        row, j = np.nonzero(((left > 0) != (right > 0)) & ~np.isnan(left * right))
        here, rising = select(points, row), right[row, j] > 0

        def past(s: np.ndarray) -> np.ndarray:
            value = _side(self.g, here | {self.x: Coordinate(s)})
            return np.where(rising, value >= 0, value <= 0)

        zeros = np.where(left[row, j] == 0, grid[row, j], bisect(past, grid[row, j], grid[row, j + 1]))
        return packed(row, zeros, len(grid), most)

    def _turns(self, point: Points, grid: np.ndarray) -> np.ndarray:
        """At one outer point, where g turns after rising or falling for two steps, by more than rounding."""
        frame = Frame(point | {self.x: Coordinate(grid)})
        change, rounding = (
            np.diff(self.g.value(frame) + 0 * grid),
            (100 * EPS * self.g.size(frame) + 0 * grid)[1:],
        )
        moving = np.flatnonzero(np.abs(change) > rounding)
        way = np.sign(change[moving])
        j = (
            1
            + np.flatnonzero((way[:-3] == way[1:-2]) & (way[1:-2] != way[2:-1]) & (way[2:-1] == way[3:]))[
                :200
            ]
        )
        low, high, rows = grid[moving[j]], grid[moving[j + 1] + 1], np.arange(len(j))
        for _ in range(7 if j.size else 0):
            places = np.linspace(low, high, 41, axis=1)
            values = way[j, None] * self.g.value(Frame(point | {self.x: Coordinate(places)}))
            best = 1 + np.fmax(values[:, 1:-1], -np.inf).argmax(axis=1)
            low, high = places[rows, best - 1], places[rows, best + 1]
        return (low + high) / 2
