"""Points that fill ℝᵈ evenly after some law q, with the masses f/q: scrambled Sobol points, transformed."""

import importlib
import math
from collections.abc import Callable

import numpy as np
import scipy

from bayesmeasure.quadrature.peaks.grids import Grid
from bayesmeasure.quadrature.peaks.modes import Density

#: From points of the unit cube in d + 1 dimensions to points z, and log q there.
Proposal = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
REPLICATES = 16


def log_student(squared: np.ndarray, d: int, freedom: float) -> np.ndarray:
    """The log-density of Student's law in d dimensions, at these |z|²."""
    constant = math.lgamma((freedom + d) / 2) - math.lgamma(freedom / 2) - d / 2 * math.log(freedom * math.pi)
    return constant - (freedom + d) / 2 * np.log1p(squared / freedom)


def light(uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points of a normal law with stretched tails, and the log of its density there."""
    u, bend = scipy.special.ndtri(uniform[:, :-1]), 2.2
    return bend * np.sinh(u / bend), -(u**2 / 2 + np.log(np.cosh(u / bend) * np.sqrt(2 * np.pi))).sum(axis=1)


def heavy(uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for the spherical Cauchy law, which is normal with a random scale."""
    z = scipy.special.ndtri(uniform[:, 1:]) / scipy.special.ndtri((1 + uniform[:, :1]) / 2)
    return z, log_student((z * z).sum(axis=1), z.shape[1], 1)


def scrambles(f: Density, d: int, level: int, seed: int, proposal: Proposal) -> Grid:
    """`REPLICATES` independent scrambles in turn, of 2^level points each."""
    qmc = importlib.import_module("scipy.stats.qmc")  # slow to import, and seldom needed
    streams = np.random.default_rng([seed, level]).spawn(REPLICATES)
    uniform = np.vstack([qmc.Sobol(d + 1, rng=stream).random_base2(level) for stream in streams])
    z, log_density = proposal(uniform + 2.0**-31)
    return Grid(z, f(z).weighted(-log_density - np.log(len(z))), np.zeros(len(z), dtype=bool))
