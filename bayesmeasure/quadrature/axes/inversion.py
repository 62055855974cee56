"""F⁻¹ for a rule along an axis: its masses are put in order, and its polynomials integrate in closed form."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from bayesmeasure.quadrature.axes.line import Line
from bayesmeasure.quadrature.axes.panels import ORDER, TO_LEGENDRE
from bayesmeasure.quadrature.axes.tails import tails
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate

_ANTIDERIVATIVE = legendre.legint(np.eye(ORDER), lbnd=-1).T
#: The places in a panel at which its integral is tabulated, to start Newton's method from.
_PLACES = np.linspace(-1, 1, 129)
_TO_TABLE = legendre.legvander(_PLACES, ORDER).T


class _Pieces(NamedTuple):
    """Panels, tails and terms, with the log of their masses. They lie in the order of the other fields."""

    row: np.ndarray
    anchor: np.ndarray
    side: np.ndarray
    distance: np.ndarray  # the log-distance from the anchor, times the side
    log: np.ndarray


def _pieces(line: Line) -> _Pieces:
    """The pieces of a rule, the panels first."""
    found = []
    if (panels := line.panels) is not None and line.survey is not None:
        rays, beyond = panels.rays, tails(line.survey, line.plan.opaque, line.last).values
        # Two rays from one anchor have different coordinates s, so panels are ordered by distance.
        middles = panels.log_distance(panels.ray, panels.positions(slice(None), np.zeros(1)))[:, 0]
        ends = np.where(rays.outward, np.inf, -np.inf)
        for ray, s, log in (
            (panels.ray, middles, panels.integrals[0].log),
            (np.arange(len(ends)), ends, np.where(panels.layout.log_width > -np.inf, -np.inf, beyond.log)),
        ):
            found.append((rays.row[ray], rays.anchor[ray], rays.side[ray], rays.side[ray] * s, log))
    if (terms := line.terms) is not None:
        none = np.zeros(len(terms.row))
        found.append((terms.row, terms.points.value, none, none, terms.values.log))
    return _Pieces(*map(np.concatenate, zip(*found, strict=True)))


def invert(line: Line, row: np.ndarray, share: np.ndarray, direction: int = 1) -> Coordinate:
    """The points that have the given `share` of their row's mass before them, going in a `direction`."""
    owner, anchor, side, distance, log = _pieces(line)
    order = np.lexsort((direction * distance, direction * side, direction * anchor, owner))
    order = order[log[order] > -np.inf]
    whole = np.full(len(line.anchors), -np.inf)
    np.logaddexp.at(whole, owner[order], log[order])
    mass = np.exp(log[order] - whole[owner[order]])
    before = np.concatenate([[0], np.cumsum(mass)])
    first = np.searchsorted(owner[order], np.arange(len(whole) + 1))
    target = before[first[row]] + share
    i = np.clip(np.searchsorted(before[1:], target), first[row], first[row + 1] - 1)
    piece, fraction = order[i], ((target - before[i]) / mass[i]).clip(0, 1)

    log_offset = np.full(len(row), -np.inf)
    if (panels := line.panels) is not None:
        inside = piece < len(panels.ray)
        panel = piece[inside]
        used = np.bincount(panel, minlength=len(panels.ray)) > 0
        density, forward = panels.scaled[1][used], side[: len(used)][used, None] == direction
        u = _within(
            np.where(forward, density, density[:, ::-1]), (np.cumsum(used) - 1)[panel], fraction[inside]
        )
        s = panels.positions(panel, (side[panel] * direction * u)[:, None])
        log_offset[inside] = panels.log_distance(panels.ray[panel], s)[:, 0]
        log_offset[~inside & (distance * side == np.inf)[piece]] = np.inf
    return Coordinate(side[piece] * np.exp(log_offset), anchor[piece], log_offset)


def _within(density: np.ndarray, which: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """The u in [−1, 1] below which lies each fraction of the polynomial through its line of values."""
    slope = density @ TO_LEGENDRE
    slope /= 2 * slope[:, :1]
    curve = slope @ _ANTIDERIVATIVE
    # With 2k added to the kth, all the tables are one increasing sequence.
    table = np.maximum.accumulate((curve @ _TO_TABLE).clip(0, 1), axis=1) + 2 * np.arange(len(curve))[:, None]
    table, size = table.ravel(), len(_PLACES)
    level = fraction + 2 * which
    j = (np.searchsorted(table, level) - 1).clip(size * which, size * (which + 1) - 2)
    step = _PLACES[1] - _PLACES[0]
    low = _PLACES[j - size * which]
    u = low + step * np.fmin(np.fmax((level - table[j]) / (table[j + 1] - table[j]), 0), 1)
    low, high = np.maximum(low - step, -1), np.minimum(low + 2 * step, 1)

    result, moving, last = np.empty(len(u)), np.arange(len(u)), np.zeros(len(u))
    for _ in range(50):  # Newton's method, within a bracket, on the entries that still move
        basis = legendre.legvander(u, ORDER).T
        gap = np.einsum("ji,ji->i", curve.T.take(which, axis=1), basis) - fraction
        newton = u - gap / np.einsum("ji,ji->i", slope.T.take(which, axis=1), basis[:-1])
        low, high = np.where(gap < 0, u, low), np.where(gap < 0, high, u)
        result[moving] = new = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
        change = np.abs(new - u)
        # The next step would be smaller by at least the ratio of the last two.
        if not (going := change * np.fmin(change / last, 1) > 1e-12).any():
            break
        moving, u, last, low, high, which, fraction = (
            part[going] for part in (moving, new, change, low, high, which, fraction)
        )
    return result
