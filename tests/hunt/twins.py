"""The independent answers. A twin is a measure on the line made of SciPy's distributions and NumPy arrays.

A continuous part is integrated over its quantiles, ∫ f dμ = ∫₀¹ f(Q(u)) du, by tanh–sinh panels that are
split until two step sizes agree. Nothing here imports the library.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize


class NoAnswer(Exception):
    """The independent route cannot answer this question, so another is drawn."""


_STEPS = np.arange(-28, 29) / 8
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_STEPS)))
_WEIGHTS = np.pi * np.cosh(_STEPS) * _NODES * _NODES[::-1] / 8
_DEEPEST = 1e-60
_LEVELS = np.concatenate([np.geomspace(_DEEPEST, 1e-2, 24), np.linspace(0.04, 0.5, 12)])
#: Sets have their ends on this grid, so panels do too.
_GRID = np.arange(-24, 41) / 4


def quadrature(f, low, high):
    """∫ f over the panels with these ends. A jump can slip between nodes, so two layouts must agree."""
    cut = low + 0.37 * (high - low)
    first, second = _adaptive(f, low, high), _adaptive(f, np.append(low, cut), np.append(cut, high))
    if abs(first - second) > 1e-11 * (abs(first) + 0.01):
        raise NoAnswer
    return first


def _adaptive(f, low, high):
    total, scale = 0.0, 0.0
    for _ in range(18):
        terms = f(low[:, None] + (high - low)[:, None] * _NODES) * _WEIGHTS * (high - low)[:, None]
        if not np.isfinite(terms).all() or len(low) > 3000:
            break
        fine, coarse = terms.sum(axis=1), 2 * terms[:, ::2].sum(axis=1)
        scale = max(scale, np.abs(terms).sum())
        rough = np.abs(fine - coarse) > 1e-13 * scale
        total += fine[~rough].sum()
        if not rough.any():
            return total
        edges = np.linspace(low[rough], high[rough], 8, axis=1)
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    raise NoAnswer


def _beyond(near, far, total):
    """What an end adds, from u·f(Q(u)) at two depths: nothing, or ±∞ if that product does not fall."""
    # Divergence is asked first, since a total that diverges at the other end would dwarf this one.
    if abs(far) >= max(0.999 * abs(near), 1e-13) and near * far > 0:
        return np.sign(far) * np.inf
    if abs(far) <= 1e-13 * abs(total):
        return 0.0
    raise NoAnswer


def _times(weight, value):
    return np.where(weight == 0, 0.0, weight * value)


@dataclass(frozen=True)
class Part:
    """weight · law, where the law is a frozen SciPy distribution or a pair (points, masses)."""

    law: object
    weight: object = np.ones_like

    @property
    def is_atomic(self):
        return isinstance(self.law, tuple)

    def integral(self, f):
        def g(x):
            return _times(self.weight(x), f(x))

        if self.is_atomic:
            points, masses = self.law
            terms = _times(masses, g(points))
            if not np.isfinite(terms).all():
                raise NoAnswer
            if 300 < len(points) <= 1000 and abs(terms[-1]) > 1e-14 * np.abs(terms).sum():
                raise NoAnswer  # the list was cut off before the terms died away
            ends = (terms * points)[[len(points) // 2, -1]] if len(points) > 1000 else (0, 0)
            return terms.sum() + _beyond(*ends, np.abs(terms).sum())
        lower, upper = (
            np.unique(np.clip([*_LEVELS, *tail(_GRID)], _DEEPEST, 0.5))
            for tail in (self.law.cdf, self.law.sf)
        )
        low, high = np.append(lower[:-1], -upper[1:]), np.append(lower[1:], -upper[:-1])
        total = quadrature(lambda u: g(self._quantile(u)), low, high)
        depths = np.array([_DEEPEST**0.5, _DEEPEST])
        ends = (depths * g(self._quantile(side * depths)) for side in (1, -1))
        return total + sum(_beyond(*end, abs(total) + 1e-20) for end in ends)

    def _quantile(self, u):
        """Q(u), and for negative u Q(1 − |u|), so that both tails keep their digits."""
        x = np.empty_like(u)
        x[u > 0], x[u < 0] = self.law.ppf(u[u > 0]), self.law.isf(-u[u < 0])
        # A quantile that rounds to an end would put mass on that single point.
        low, high = self.law.support()
        return np.where(x == high, np.nextafter(high, low), x) if np.isfinite(high) else x

    def at(self, x):
        """The mass or the density at x."""
        if self.is_atomic:
            points, masses = self.law
            return _times(self.weight(x), (masses * (points == x[..., None])).sum(axis=-1))
        return _times(self.law.pdf(x), self.weight(x))


@dataclass(frozen=True)
class Twin:
    """A sum of parts, with the source text that builds the same measure in the library."""

    source: str
    parts: tuple

    def integral(self, f):
        """∫ f dμ, which is NaN for ∞ − ∞."""
        return float(sum(part.integral(f) for part in self.parts))

    @cached_property
    def mass(self):
        return self.integral(np.ones_like)

    def mean(self, f=lambda x: x):
        return self.integral(f) / self.mass

    def cdf(self, x):
        return self.integral(lambda t: t <= x)

    def _sum_at(self, x, atomic):
        x = np.asarray(x, dtype=float)
        return sum((part.at(x) for part in self.parts if part.is_atomic == atomic), np.zeros_like(x))

    def atom(self, x):
        return self._sum_at(x, atomic=True)

    def pdf(self, x):
        return self._sum_at(x, atomic=False)

    def density(self, x):
        """Against Lebesgue measure plus counting measure on the atoms."""
        return np.where(self.atom(x) > 0, self.atom(x), self.pdf(x))

    def weighted(self, source, f):
        parts = (replace(p, weight=lambda x, old=p.weight: _times(old(x), f(x))) for p in self.parts)
        return Twin(source, tuple(parts))

    def normalised(self, source):
        if not 1e-4 < self.mass < np.inf:
            raise NoAnswer
        return self.weighted(source, lambda x: 1 / self.mass)


def atoms(source, points, masses):
    return Twin(source, (Part((np.asarray(points, dtype=float), np.asarray(masses, dtype=float))),))


def preimages(f, y):
    """The points where f crosses y, each with |f′| there."""
    grid = np.sinh(np.linspace(-12, 12, 40_000))
    gaps, found = f(grid) - y, []
    if (np.abs(gaps) < 1e-7).any():
        raise NoAnswer  # f touches y, or is flat at it
    for i in np.flatnonzero(gaps[:-1] * gaps[1:] < 0):
        x = optimize.bisect(lambda t: f(np.float64(t)) - y, grid[i], grid[i + 1], xtol=1e-15)
        left, right = f(x + np.array([-1e-5, 1e-5]) * (abs(x) + 1e-3))
        if abs(right - left) < 0.1:  # not a jump or a pole
            found.append((x, abs(right - left) / (2e-5 * (abs(x) + 1e-3))))
    return found
