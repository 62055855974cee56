"""Rules for ∫ f(z) dz over ℝᵈ, where f is something like exp(−|z|²/2).

Gauss–Hermite rules take the fewest nodes if it is very like that. The trapezoid rule in u, for
z = c sinh(u/c), converges geometrically for any analytic f, with tails as heavy as a power.
"""

import importlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from bayesmeasure.calculus.numeric.formulas.integrand import Values

Density = Callable[[np.ndarray], Values]
BEND = 3.0
STEPS = (0.85, 0.56, 0.37, 0.25, 0.165, 0.11, 0.07)
_LARGEST_BOX = 3e7
REPLICATES = 16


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


def _grown(mask: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        mask, old = mask.copy(), mask
        for axis in range(mask.ndim):
            wider, before = np.moveaxis(mask, axis, 0), np.moveaxis(old, axis, 0)
            wider[1:] |= before[:-1]
            wider[:-1] |= before[1:]
    return mask


def lattice(
    f: Density,
    d: int,
    h: float,
    most: float,
    coarser: Grid | None,
    guide: Density | None = None,
    fall: float = 27.0,
) -> Grid | None:
    """The trapezoid rule of step h, spread until log f has had its `fall`; None past `most` nodes.

    It starts from the extent of a `coarser` one. With a `guide`, f · guide must be negligible too.
    """
    margin = 3
    if coarser is None:
        radius = int(5.2 / h)
        seeds = np.indices((2 * radius + 1,) * d).reshape(d, -1).T - radius
        seeds = seeds[((BEND * np.sinh(h * seeds / BEND)) ** 2).sum(axis=1) < 60]
    else:
        seeds = np.rint(BEND * np.arcsinh(coarser.z[~coarser.rim] / BEND) / h).astype(int)
    corner = seeds.min(axis=0) - 4 * margin
    shape = seeds.max(axis=0) + 4 * margin + 1 - corner
    if np.prod(shape, dtype=float) > _LARGEST_BOX:
        return None
    wanted, seen = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    wanted[tuple((seeds - corner).T)] = True
    wanted = _grown(wanted, 0 if coarser is None else 2)
    batches, top, count = [], np.full(2, -np.inf), 0
    while (index := np.argwhere(wanted & ~seen)).size:
        u = h * (index + corner) / BEND
        if (count := count + len(index)) > most or np.abs(u).max() > 36:
            return None
        seen |= wanted
        z = BEND * np.sinh(u)
        values = f(z).weighted(np.log(h * np.cosh(u)).sum(axis=1))
        if np.any(values.log == np.inf):
            return None
        logs = np.stack([values.log, values.log if guide is None else values.log + guide(z).log])
        top = np.fmax(top, np.fmax.reduce(logs, axis=1))
        batches.append((z, values, logs))
        heavy = index[(logs > top[:, None] - fall).any(axis=0)]
        if not heavy.size:
            break
        before = np.where(heavy.min(axis=0) < margin, 4 * margin, 0)
        after = np.where(heavy.max(axis=0) + margin >= seen.shape, 4 * margin, 0)
        if before.any() or after.any():
            seen = np.pad(seen, np.column_stack([before, after]))
            corner, heavy = corner - before, heavy + before
            if seen.size > _LARGEST_BOX:
                return None
        wanted = np.zeros_like(seen)
        wanted[tuple(heavy.T)] = True
        wanted = _grown(wanted, 1 if len(batches) == 1 else 2)
    zs, parts, heights = zip(*batches, strict=True)
    rim = ~(np.hstack(heights) > top[:, None] - fall).any(axis=0)
    return None if rim.all() else Grid(np.vstack(zs), Values.joined(parts), rim)


def sobol(d: int, level: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Points z and log-weights: `REPLICATES` independent scrambles in turn, of 2^level points each.

    They follow a normal law with stretched tails, so that the weights of f fade towards the edges.
    """
    qmc = importlib.import_module("scipy.stats.qmc")  # slow to import, and seldom needed
    streams = np.random.default_rng([seed, level]).spawn(REPLICATES)
    u = np.vstack([qmc.Sobol(d, rng=stream).random_base2(level) for stream in streams])
    normal, bend = scipy.special.ndtri(u + 2.0**-31), 2.2
    log_weight = (normal**2 / 2 + np.log(np.cosh(normal / bend) * np.sqrt(2 * np.pi))).sum(axis=1)
    return bend * np.sinh(normal / bend), log_weight - np.log(len(u))
