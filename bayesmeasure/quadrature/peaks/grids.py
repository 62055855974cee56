"""Rules for ∫ f(z) dz over ℝᵈ, where f is something like exp(−|z|²/2).

Gauss–Hermite rules take the fewest nodes if it is very like that. The trapezoid rule in u, for
z = c sinh(u/c), converges geometrically for any analytic f, with tails as heavy as a power.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.formulas.arithmetic import Array
from bayesmeasure.quadrature.formulas.integrand import Values
from bayesmeasure.quadrature.peaks.modes import Density

#: The c of z = c sinh(u/c).
BEND = 3.0
STEPS = (0.85, 0.56, 0.37, 0.25, 0.165, 0.11, 0.07)
_LARGEST_BOX = 3e7


class Grid(NamedTuple):
    """Nodes z, the mass at each, and which of them lie on the rim of a lattice."""

    z: np.ndarray
    values: Values
    rim: np.ndarray


@cache
def _hermite(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    x, w = np.polynomial.hermite_e.hermegauss(n)
    index = np.indices((n,) * d).reshape(d, -1).T
    index = index[np.log(w)[index].sum(axis=1) > -32]
    return x[index], (np.log(w) + x * x / 2)[index].sum(axis=1)


def gauss_hermite(f: Density, d: int, n: int) -> Grid:
    z, log_weight = _hermite(n, d)
    return Grid(z, f(z).weighted(log_weight), np.zeros(len(z), dtype=bool))


def lattice_point(index: Array, h: float) -> Array:
    """The z of the node with an index, in the lattice of step h."""
    return BEND * np.sinh(index * (h / BEND))


def lattice_index(z: np.ndarray, h: float) -> np.ndarray:
    """The index of the node nearest to z."""
    return np.rint(np.arcsinh(z / BEND) * (BEND / h)).astype(int)


@cache
def _ball(d: int, h: float) -> np.ndarray:
    """The indices of the nodes where exp(−|z|²/2) exceeds e⁻³⁰."""
    radius = int(5.2 / h)
    index = np.indices((2 * radius + 1,) * d).reshape(d, -1).T - radius
    return index[(lattice_point(index, h) ** 2).sum(axis=1) < 60]


class _Region:
    """A growing set of lattice nodes, as a mask on a box whose first node has the index `corner`."""

    def __init__(self, d: int) -> None:
        self.mask, self.corner = np.zeros((0,) * d, dtype=bool), np.zeros(d, dtype=int)

    def add(self, index: np.ndarray, steps: int) -> np.ndarray | None:
        """Add all within some `steps` of these nodes, and return the new ones; None if there is no room."""
        low, high = index.min(axis=0) - steps, index.max(axis=0) + steps + 1
        if (low < self.corner).any() or (high > self.corner + self.mask.shape).any():
            corner = np.minimum(low - 8, self.corner)
            shape = np.maximum(high + 8, self.corner + self.mask.shape) - corner
            if shape.prod(dtype=float) > _LARGEST_BOX:
                return None
            mask, start = np.zeros(shape, dtype=bool), self.corner - corner
            mask[tuple(map(slice, start, start + self.mask.shape))] = self.mask
            self.mask, self.corner = mask, corner
        wanted = np.zeros_like(self.mask)
        wanted[tuple((index - self.corner).T)] = True
        flat = wanted.reshape(-1)  # a step along an axis is a shift by its stride
        for _ in range(steps):
            before = flat.copy()
            for stride in wanted.strides:
                flat[stride:] |= before[:-stride]
                flat[:-stride] |= before[stride:]
        new = np.array(np.unravel_index(np.flatnonzero(wanted > self.mask), wanted.shape)).T + self.corner
        self.mask |= wanted
        return new


def lattice(
    f: Density,
    d: int,
    h: float,
    most: float,
    coarser: Grid | None,
    guide: Density | None = None,
    fall: float = 27.0,
    cheap: bool = False,
    seeds: np.ndarray | None = None,
) -> Grid | None:
    """The trapezoid rule of step h, spread until log f has had its `fall`; None past `most` nodes.

    It starts from the extent of a `coarser` one, and from any `seeds`. With a `guide`, f · guide must be
    negligible too. If f is `cheap`, nodes to spare cost less than another round.
    """
    region, spare = _Region(d), int(cheap and d < 3)
    if coarser is None:
        index = region.add(_ball(d, h), 2 * spare)
    else:
        extent = np.vstack([coarser.z[~coarser.rim], *([] if seeds is None else [seeds])])
        index = region.add(lattice_index(extent, h), 2 + spare)
    batches, top, count = [], np.full((2, 1), -np.inf), 0
    while index is not None and len(index):
        if (count := count + len(index)) > most or np.abs(index).max() * h > 36 * BEND:
            return None
        z = lattice_point(index, h)
        values = f(z).weighted(np.log(np.cosh(index.T * (h / BEND))).sum(axis=0) + d * np.log(h))
        if (values.log == np.inf).any():
            return None
        logs = np.array([values.log, values.log if guide is None else values.log + guide(z).log])
        top = np.fmax(top, np.fmax.reduce(logs, axis=1, keepdims=True))
        batches.append((z, values, logs))
        heavy = index[(logs > top - fall).any(axis=0)]
        index = region.add(heavy, 1 if len(batches) == 1 else 2) if len(heavy) else heavy
    if index is None:
        return None
    zs, parts, heights = zip(*batches, strict=True)
    rim = ~(np.concatenate(heights, axis=1) > top - fall).any(axis=0)
    return None if rim.all() else Grid(np.concatenate(zs), Values.joined(parts), rim)
