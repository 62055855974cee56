"""Sums: term by term near each anchor, and by the Euler–Maclaurin formula between.

Σ_{k>m} f(k) = ∫_{m+½}^∞ f + δf/24 − 17 δ³f/5760 + 367 δ⁵f/967680 − …, with central differences
at m + ½. The differences are more terms with small weights, and the next one bounds the error.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from bayesmeasure.quadrature.axes.survey import Function
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values

#: Eight integers about an edge m + ½, and the edge itself.
_STENCIL = np.array([*np.arange(-3.5, 4), 0])


def _difference(order: int) -> np.ndarray:
    binomials = [(-1) ** (order - k) * comb(order, k) for k in range(order + 1)]
    return np.pad(binomials, ((7 - order) // 2, (7 - order) // 2 + 1)).astype(float)


_NEXT = -27859 / 464486400 * _difference(7)
_CORRECTION = _difference(1) / 24 - 17 / 5760 * _difference(3) + 367 / 967680 * _difference(5) + _NEXT
#: The value at the edge, less its interpolation from the integers: 0 if f is the smooth curve through them.
_MISFIT = np.array([5, -49, 245, -1225, -1225, 245, -49, 5, 2048]) / 2048


@dataclass(frozen=True)
class Terms:
    """Points with their masses, and the stencils at the edges where an integral takes over."""

    row: np.ndarray
    points: Coordinate
    values: Values
    edge_row: np.ndarray
    edge_points: Coordinate
    edge_values: Values
    #: Whether terms are left out, for which one of value 0 stands with their bound as its noise.
    cut: bool = False

    def times(self, factor: Function) -> "Terms":
        values, edges = self.values.times(factor(self.row, self.points)), self.edge_values
        if self.edge_row.size:
            edges = edges.times(factor(np.repeat(self.edge_row, len(_STENCIL)), self.edge_points))
        return replace(self, values=values, edge_values=edges)

    def corrected(self, total: Values) -> Values:
        """The totals of terms and integrals in each row, with the differences at the edges added."""
        if not self.edge_row.size:
            return total
        log, ratio, _ = self.edge_values.reshape(-1, len(_STENCIL))
        scale, rows = total.log[self.edge_row, None], len(total.log)
        f = np.where((log != -np.inf) & np.isfinite(scale), ratio * np.exp(log - scale), 0)
        error = np.abs(f @ _NEXT) + np.maximum(np.abs(f @ _MISFIT) - 0.1 * np.abs(f @ _difference(7)), 0)
        signed, size, error = (
            np.bincount(self.edge_row, part, rows)
            for part in (f @ _CORRECTION, np.abs(f) @ _CORRECTION, error)
        )
        return Values(total.log + np.log1p(size), (total.ratio + signed) / (1 + size), total.noise + error)


def gaps(row: np.ndarray, left: np.ndarray, right: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
    """The stretches between integer anchors that are further than `reach` from both."""
    long = right - left > 2 * reach + 16
    return row[long], left[long] + (reach + 0.5), right[long] - (reach + 0.5)


def terms(f: Function, edges: np.ndarray, reach: int, smooth: bool) -> Terms:
    """The terms at and near the ordered, distinct `edges` of each row, which are padded with NaN."""
    row, j = np.nonzero(np.isfinite(edges))
    anchor, padded = edges[row, j], np.pad(edges, ((0, 0), (1, 1)), constant_values=np.nan)
    before, after = anchor - padded[row, j], padded[row, j + 2] - anchor
    long_before, long_after = before > 2 * reach + 16, after > 2 * reach + 16
    back = np.where(long_before, reach, 0)
    ahead = np.where(long_after, reach, np.nan_to_num(after - 1, posinf=0)).astype(int)
    lengths = back + ahead + 1
    owner = np.repeat(np.arange(len(row)), lengths)
    steps = np.arange(len(owner)) - (np.cumsum(lengths) - lengths + back)[owner]
    points = Coordinate(steps.astype(float), anchor[owner])

    ends = np.concatenate([np.flatnonzero(long_before), np.flatnonzero(long_after)])[: None if smooth else 0]
    side = np.where(np.arange(len(ends)) < long_before.sum(), -1, 1)
    offsets = (side[:, None] * (reach + 0.5 + _STENCIL)).ravel()
    stencils = Coordinate(offsets, np.repeat(anchor[ends], len(_STENCIL)))
    values = f(row[owner], points)
    at_edges = f(np.repeat(row[ends], len(_STENCIL)), stencils) if ends.size else values(slice(0))
    return Terms(row[owner], points, values, row[ends], stencils, at_edges)
