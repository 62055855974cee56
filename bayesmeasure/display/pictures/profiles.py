"""A measure on the line as arrays to draw: its density, its atoms, and the window that holds its mass.

Draws from the measure find the mass, however far away or narrow it is. All heights are then computed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import approximate, is_finite, present
from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.domains import points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Form, Listed, Pieces, canonical_pieces
from bayesmeasure.regions import Piece, boxed
from bayesmeasure.symbolic import Label, Numerical

Window = tuple[float, float]
DRAWS = 2000
#: A height below this share of the usual one cannot be seen.
_FAINT = 0.005
#: All the atoms are drawn if they are few, and only every so many if they are more than the most.
_FEW_STEMS, _MOST_STEMS = 12, 1500
#: How much of an unbounded support is shown where the mass is infinite.
_STRETCH = 8.0


def require_numbers(form: Form) -> None:
    if form.parameters:
        names = ", ".join(sorted(map(str, form.parameters)))
        raise MeasureError(f"A picture needs numbers for {names}; use subs.")


def as_floats(values: Any, role: str) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise MeasureError(f"A picture needs numbers for {role}.") from None
    except OverflowError:
        raise LimitError(f"A picture needs {role} within the range of floats.") from None


def draws(mu: Measure, n: int = DRAWS) -> np.ndarray:
    """The same draws each time, from a finite measure."""
    return mu.normalize().sample(n, rng=0)


def spanning(windows: Sequence[Window]) -> Window:
    return min(low for low, _ in windows), max(high for _, high in windows)


def padded(window: Window, share: float = 0.04) -> Window:
    low, high = window
    margin = share * (high - low) or max(1.0, 1e-6 * abs(low))
    return low - margin, high + margin


def _number(expr: sp.Expr) -> float:
    return float(expr) if expr.is_infinite else float(approximate(expr).centre)


class _Part:
    """One piece, as the measure of the continuous or discrete variable that moves its point."""

    def __init__(self, piece: Piece, form: Form) -> None:
        self.piece, self.variable = piece, next(v for v in piece.variables if piece.point[0].has(v))
        self.measure = Measure._of(Pieces([piece._replace(point=(self.variable,))], 1, inexact=True))
        ends = [end for cell, _ in boxed(piece, form.facts, first=self.variable) for end in cell.axes[0][1:]]
        self.support = min(map(_number, ends), default=0.0), max(map(_number, ends), default=0.0)

    @cached_property
    def draws(self) -> np.ndarray:
        mass = self.measure._form.mass
        return np.sort(draws(self.measure)) if mass != 0 and is_finite(mass) else np.empty(0)

    @cached_property
    def window(self) -> Window:
        """Where the height can be seen, stretched to an end of the support that is near."""
        first, last = self.support
        if self.variable.is_integer and last - first <= _FEW_STEMS:
            return first, last
        if not len(self.draws):
            low = first if np.isfinite(first) else last - _STRETCH if np.isfinite(last) else -_STRETCH / 2
            return low, last if np.isfinite(last) else low + _STRETCH
        tried = self.draws[np.linspace(0, len(self.draws) - 1, 120).astype(int)]
        tried = np.concatenate([tried, self.draws[[2, 5, 10, -11, -6, -3]]]).astype(float)
        logs = self.measure.log_density(tried)
        seen = tried[logs >= np.quantile(logs, 0.6, method="lower") + np.log(_FAINT)]
        low, high = padded((seen.min(), seen.max()), 0.06)
        near = 0.35 * (high - low)
        return first if low - first < near else low, last if last - high < near else high

    def stems(self, window: Window | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The atoms in the part's own window, and in another if they lie on the integers."""
        low, high = self.window
        if window is not None and self.piece.point[0] == self.variable:
            low, high = max(min(low, window[0]), self.support[0]), min(max(high, window[1]), self.support[1])
        ks = np.arange(np.ceil(low), np.floor(high) + 1, max(1, (high - low) // _MOST_STEMS))
        place = quadrature.function(self.piece.point[0], (self.variable,))(ks)
        return place, self.measure.density(ks)


class Profile:
    """A measure on numbers or labels.

    Attributes
    ----------
    labels : list or None
        The points, if any is a label. The atoms then lie at 0, 1, 2, …
    """

    def __init__(self, mu: Measure) -> None:
        self.measure, form = mu, mu._form
        require_numbers(form)
        self.labels: list[Any] | None = None
        self.curves: list[_Part] = []
        self.lattices: list[_Part] = []
        if isinstance(form, Listed):
            keys, self._masses = form.rows.keys(), np.exp(form.rows.log_weights())
        else:
            pieces = canonical_pieces(form)
            for part in (_Part(piece, form) for piece in pieces if piece.point[0].free_symbols):
                (self.lattices if part.variable.is_integer else self.curves).append(part)
            atoms = [p for p in pieces if not p.point[0].free_symbols]
            keys = [points.key(p.point) for p in atoms]
            self._masses = np.array([float(present(Pieces([p], 1).mass, True)) for p in atoms])
        self._keys = keys
        if any(isinstance(points.coordinates(key)[0], Label) for key in keys[:_MOST_STEMS]):
            if self.curves or self.lattices:
                raise LimitError("Labels and a density cannot share an axis. Restrict the measure to either.")
            self.labels = list(dict.fromkeys(keys))
            keys = list(map({key: i for i, key in enumerate(self.labels)}.get, keys))
        self._places = as_floats(keys, "the points")

    @property
    def has_atoms(self) -> bool:
        return bool(len(self._places) or self.lattices)

    @cached_property
    def window(self) -> Window:
        places, masses = self.atoms()
        if len(places) > 30 and self.labels is None:
            places = places[masses >= _FAINT / 5 * masses[np.isfinite(masses)].max(initial=0)]
        windows = [part.window for part in self.curves] + [(p.min(), p.max()) for p in [places] if len(p)]
        return spanning(windows or [(-1.0, 1.0)])

    def atoms(self, window: Window | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The places of the atoms, in order, and their masses."""
        found = [(self._places, self._masses), *(part.stems(window) for part in self.lattices)]
        places, masses = map(np.concatenate, zip(*found, strict=True))
        places, index = np.unique(places, return_inverse=True)
        masses = np.bincount(index, masses, len(places))
        kept = (masses > 0) | (self.labels is not None)
        return places[kept], masses[kept]

    def at_atoms(self, f: Callable[[Any], Any], window: Window) -> np.ndarray:
        """f at each atom, which it is given exactly: no float is 1/3."""
        exact = dict(zip(self._places.tolist(), self._keys, strict=True))
        atoms = [exact.get(place, place) for place in self.atoms(window)[0].tolist()]
        plain = all(isinstance(atom, int | float) for atom in atoms)
        return where_defined(f, np.array(atoms, dtype=float if plain else object))

    def grid(self, window: Window) -> np.ndarray:
        """Points across a window: closer where the mass is, and just either side of each jump."""
        low, high = window
        slow = any(len(part.piece.variables) > 1 or part.piece.weight.has(Numerical) for part in self.curves)
        n = 150 if slow else 500
        parts = [np.linspace(low, high, n)]
        for part in self.curves:
            step = 1e-6 * (part.window[1] - part.window[0])
            parts += [np.linspace(*part.window, n // 2), np.add.outer(part.support, [-step, step]).ravel()]
            parts += [part.draws[:: len(part.draws) // 40 + 1]]
        grid = np.unique(np.concatenate(parts))
        ends = [end for part in self.curves for end in part.support]
        return grid[(low <= grid) & (grid <= high) & ~np.isin(grid, ends)]

    def density(self, x: np.ndarray) -> np.ndarray:
        """The density of the continuous part."""
        return np.sum([part.measure.density(x) for part in self.curves], axis=0)


def top_of(x: np.ndarray, height: np.ndarray) -> float:
    """How high to draw a curve: up to its peak, unless that is a pole."""
    finite = np.isfinite(height) & (height > 0)
    if not finite.any():
        return 1.0
    x, y = x[finite], height[finite]
    peak = int(y.argmax())
    # A pole lies at an end of the support, and falls away at once beside it.
    beside = np.interp(x[peak] + np.array([-1, 1]) * 2e-3 * (x[-1] - x[0]), x, y, left=0, right=0).max()
    at_end = peak in (0, len(x) - 1) or not finite[np.flatnonzero(finite)[peak] + np.array([-1, 1])].all()
    if at_end and beside < 0.7 * y[peak]:
        return float(np.quantile(np.interp(np.linspace(x[0], x[-1], 400), x, y), 0.98))
    return float(y[peak])


def where_defined(f: Callable[[Any], Any], x: np.ndarray) -> np.ndarray:
    """f on an array, with NaN at the points where it refuses."""
    try:
        return np.asarray(f(x), dtype=float)
    except MeasureError:
        if len(x) == 1:
            return np.full(1, np.nan)
    return np.concatenate([where_defined(f, x[i : i + 1]) for i in range(len(x))])
