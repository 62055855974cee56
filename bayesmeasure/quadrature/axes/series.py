"""Σ w(k) b(k) for a formula w and a black box b, of which one term says nothing about the next.

Terms are added one by one, in shells of doubling distance from the places where w has its mass.
What is left out is at most Σ w over the rest, times the size to which b has been seen to grow.
"""

from typing import NamedTuple

import numpy as np

from bayesmeasure.quadrature.axes.survey import Function
from bayesmeasure.quadrature.axes.terms import Terms
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values

#: The most terms in one sum: some seconds of calls.
MOST_TERMS = 4_200_000
#: Past so many terms, a tail that fades only like a power is left as the error.
_PATIENCE = 250_000
#: Shell j holds the distances from _SHELLS[j] up to the next. Floats tell integers apart as far as the last.
_SHELLS = np.concatenate([[0], 2.0 ** np.arange(3, 54)])
#: No float can make up for a factor of e^−this.
_RANGE = 745
#: A lone sum goes at least this far, unless the formula has fallen out of that range.
_LEAST = 2048


class _Arms(NamedTuple):
    """Runs of integers start, start + side, …, each of some length, which cover the range of each row."""

    row: np.ndarray
    start: np.ndarray
    side: np.ndarray
    length: np.ndarray

    @classmethod
    def between(cls, edges: np.ndarray) -> "_Arms":
        row, j = np.nonzero(np.isfinite(edges))
        anchor, padded = edges[row, j], np.pad(edges, ((0, 0), (1, 1)), constant_values=np.nan)
        before, after = anchor - padded[row, j], padded[row, j + 2] - anchor
        lengths = np.concatenate([np.fmax(np.ceil(after / 2), 1), np.fmax(np.floor(before / 2), 0)])
        sides = np.repeat([1.0, -1.0], len(row))
        return cls(np.tile(row, 2), np.concatenate([anchor, anchor - 1]), sides, lengths)

    def at(self, arm: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, Coordinate]:
        return self.row[arm], Coordinate(self.side[arm] * steps, self.start[arm])

    def counts(self) -> np.ndarray:
        """How many terms each arm has in each shell."""
        return np.diff(np.minimum(_SHELLS, self.length[:, None]), axis=1)


def _by_row(log: np.ndarray, row: np.ndarray, rows: int, combine: np.ufunc = np.logaddexp) -> np.ndarray:
    total = np.full((rows, *log.shape[1:]), -np.inf)
    combine.at(total, row, log)
    return total


def _shell_masses(weight: Function, arms: _Arms, rows: int) -> np.ndarray:
    """For each row, the log of a bound on Σ w in each shell, where w is largest at an end."""
    counts = arms.counts()
    arm, j = np.nonzero(counts)
    inner, outer = (weight(*arms.at(arm, _SHELLS[j] + step)).log for step in (0, counts[arm, j] - 1))
    log = np.full(counts.shape, -np.inf)
    log[arm, j] = np.fmax(np.fmax(inner, outer), -np.inf) + np.log(counts[arm, j])
    return _by_row(log, arms.row, rows)


def _continued(last: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The log of twice the rest of a geometric series with these terms; much more if it does not fall."""
    ratio = np.fmin(np.exp(last - before), 0.999)
    return last + np.log(2 * ratio / (1 - ratio))


def series(f: Function, weight: Function | None, edges: np.ndarray, tolerance: float, nested: bool) -> Terms:
    """The terms of f between the `edges` of each row, and one of value 0 whose noise is what they leave out.

    `weight` is the part of f that has a formula, if that has a finite sum.
    """
    rows, arms = len(edges), _Arms.between(edges)
    counts, found = arms.counts(), []
    left = np.exp(_by_row(np.log(counts), arms.row, rows))[:, ::-1].cumsum(axis=1)[:, ::-1]
    masses = None if weight is None else _shell_masses(weight, arms, rows)
    total, last, size = np.full((3, rows), -np.inf)
    doubt, going, spent = np.where(left[:, 0] > 0, np.inf, -np.inf), left[:, 0] > 0, 0
    for j in range(len(_SHELLS) - 2):
        lengths = np.where(going[arms.row], counts[:, j], 0).astype(int)
        if not going.any() or (spent := spent + lengths.sum()) > MOST_TERMS:
            break
        arm = np.repeat(np.arange(len(lengths)), lengths)
        row, points = arms.at(arm, _SHELLS[j] + np.arange(len(arm)) - (lengths.cumsum() - lengths)[arm])
        values, sufficient = f(row, points), doubt <= total + np.log(tolerance)
        # Far out a Python function may overflow. The shells before have then to suffice.
        failed = sufficient & (np.bincount(row, np.isnan(values.log), rows) > 0)
        going, kept = going & ~failed, ~failed[row]
        row, points, values = row[kept], points(kept), values(kept)
        found.append((row, points.offset, points.anchor, *values))

        shell = values.summed(row, rows).log
        total, rest, faint = np.logaddexp(total, shell), _continued(shell, last), np.zeros(rows, dtype=bool)
        if weight is not None and masses is not None:
            seen = np.fmax(size, _by_row(values.log - weight(row, points).log, row, rows, np.fmax))
            growth = np.where(size > -np.inf, seen - size, 0)[:, None] * np.arange(1, masses.shape[1] - j)
            # A box that has been 0 so far may be an indicator, or as large as it is in another row.
            scale = np.where(seen > -np.inf, seen, max(seen.max(), 0))
            rest = np.maximum(rest, scale + np.logaddexp.reduce(masses[:, j + 1 :] + growth, axis=1))
            share = masses[:, j + 1 :].max(axis=1) - masses.max(axis=1)
            faint, size = share < (np.log(tolerance) - 5 if nested else -_RANGE), seen
        rest = np.where(left[:, j + 1] > 0, rest, -np.inf)
        gain, doubt, last = doubt - rest, np.where(going, rest, doubt), shell

        far, empty = _SHELLS[j + 1] >= (64 if nested else _LEAST), total == -np.inf
        done = (doubt <= total + np.log(tolerance)) & ~empty & (far | faint)
        done |= empty & (faint & (nested | far) if weight else far & nested)
        if weight is None and not nested:  # nothing says where the mass is, so a finite range is gone through
            done &= left[:, 0] > MOST_TERMS
        if spent > _PATIENCE * rows:
            slow = (gain < 3) & (doubt < total + np.log(1e-5)) & (left[:, 0] > MOST_TERMS)
            done |= slow | (doubt < total + np.log(1e-10))
        if masses is not None and not nested and far:  # the terms within reach may hold too little ever to do
            beyond = np.logaddexp.reduce(masses[:, _SHELLS[:-1] > MOST_TERMS], axis=1)
            done |= beyond > np.logaddexp.reduce(masses, axis=1) + np.log(1e-2)
        going &= ~done & (left[:, j + 1] > 0) & ~np.isnan(total)

    # A lone sum of zeros stays one, so that it is not taken for a small number.
    lacking = np.flatnonzero((doubt > -np.inf) & (nested | (total != -np.inf)))
    none, place = np.zeros(len(lacking)), _by_row(arms.start, arms.row, rows, np.fmax)[lacking]
    bound = np.where(doubt < np.inf, doubt, np.nan)[lacking]
    found.append((lacking, none, place, bound, none, none + 1))
    row, offset, anchor, *parts = map(np.concatenate, zip(*found, strict=True))
    values, points = Values(*parts), Coordinate(offset, anchor)
    return Terms(
        row, points, values, row[:0], points(slice(0)), values(slice(0)), bool(np.any(doubt > -np.inf))
    )
