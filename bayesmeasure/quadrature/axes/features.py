"""Narrow features of a black box in the plane: found by sampling, and then followed from row to row.

Of n points spread at random by mass, all miss a set that holds a share p with probability (1 − p)ⁿ at most.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import scipy

#: One point falls in each cell of a square grid of this side, so 16 fall where 10⁻⁴ of the mass lies.
SIDE = 400
#: A value stands out if it differs from its neighbours by so many times what they differ by.
_OUTSTANDING = 12
_MOST_SIGHTINGS = 40


def sightings(
    box: Callable[[np.ndarray, np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Points at which the box stands out, in a grid ruled by the places x and by a line of y at each."""
    i, j = np.indices(shape := (len(x) - 1, y.shape[1] - 1)) + np.random.default_rng(0).random((2, *shape))
    u, v = np.interp(i, np.arange(len(x)), x), scipy.ndimage.map_coordinates(y, [i, j], order=1)
    values = box(u.ravel(), v.ravel()).reshape(shape)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, "reflect"), (3, 3)).reshape(*shape, 9)
    usual = np.sort(around)[..., 4]
    spread = np.sort(np.abs(around - usual[..., None]))[..., 5]
    found = np.flatnonzero(np.abs(values - usual) > _OUTSTANDING * spread + 1e-9 * np.abs(usual))
    # Each next one is the furthest from those before, so that a long feature cannot crowd out a small one.
    cells, gaps = i.ravel()[found] + 1j * j.ravel()[found], np.full(len(found), np.inf)
    chosen: list[np.intp] = []
    while len(chosen) < _MOST_SIGHTINGS and gaps.max(initial=0) > 2:
        chosen.append(gaps.argmax())
        gaps = np.minimum(gaps, np.abs(cells - cells[chosen[-1]]))
    found = found[np.array(chosen, dtype=int)]
    return np.column_stack([u.ravel()[found], v.ravel()[found]])


class Trail:
    """Points (x, y) inside narrow features, in the order of x."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points[np.argsort(points[:, 0])]

    def expected(self, x: np.ndarray) -> np.ndarray:
        """For each x, the y at which features may go on: level with a near point, or in line with two."""
        if not (n := len(self.points)):
            return np.empty((len(x), 0))
        first = (np.searchsorted(self.points[:, 0], x) - 2).clip(0, max(n - 4, 0))
        near = [self.points[first + k].T for k in range(min(n, 4))]
        lines = [b + (d - b) * (x - a) / (c - a) for (a, b), (c, d) in combinations(near, 2)]
        if n > 3:  # and on the curve through all four
            lines.append(
                sum(p[1] * np.prod([(x - q[0]) / (p[0] - q[0]) for q in near if q is not p], 0) for p in near)
            )
        places = np.sort(np.column_stack([b for _, b in near] + lines))
        places[:, 1:][np.diff(places) < 1e-10 * np.abs(places[:, 1:])] = np.nan
        return places

    def learn(self, x: np.ndarray, row: np.ndarray, jumps: np.ndarray) -> None:
        """Add the middle of the shortest stretch between two jumps, for each x whose row has them."""
        order = np.lexsort((jumps, row))
        row, jumps = row[order], jumps[order]
        i = np.flatnonzero((row[1:] == row[:-1]) & (np.diff(jumps) > 1e-11 * np.abs(jumps[1:])))
        i = i[np.argsort(np.diff(jumps)[i])]
        i = i[np.unique(row[i], return_index=True)[1]]
        points = np.vstack([np.column_stack([x[row[i]], (jumps[i] + jumps[i + 1]) / 2]), self.points])
        self.points = points[np.unique(points[:, 0], return_index=True)[1]]
