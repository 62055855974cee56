"""Integrals against the Cantor measure μ, from ∫ f dμ = ½ ∫ f(x/3) dμ + ½ ∫ f(⅔ + x/3) dμ."""

from __future__ import annotations

from functools import cache

import numpy as np

from bayesmeasure.quadrature.axes.survey import Function
from bayesmeasure.quadrature.axes.terms import Terms
from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.quadrature.formulas.integrand import Values

_LEVELS = 600


@cache
def gauss_rule(n: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights exact to degree 2n − 1: the fixed point of copying a rule twice and reducing it."""
    x, w = (np.arange(n) + 0.5) / n, np.full(n, 1 / n)
    for _ in range(40):
        x, w = np.concatenate([x, x + 2]) / 3, np.concatenate([w, w]) / 2
        basis = np.linalg.qr(np.sqrt(w)[:, None] * np.polynomial.chebyshev.chebvander(2 * x - 1, n - 1))[0]
        x, vectors = np.linalg.eigh(basis.T @ (x[:, None] * basis))
        w = vectors[0] ** 2
    return x, w


def cantor_terms(f: Function, low: np.ndarray, high: np.ndarray, tolerance: float, least: int = 3) -> Terms:
    """A rule for each row, on copies of the Cantor set that are split until they agree with their halves."""
    (x, w), rows = gauss_rule(), len(low)
    nodes, weights = np.concatenate([x, x / 3, (x + 2) / 3]), np.concatenate([w, w / 2, w / 2])
    n, row, left = len(x), np.arange(rows), np.zeros(rows)
    total, done = np.full(rows, -np.inf), []
    for level in range(_LEVELS):
        width = 3.0**-level
        # A bound within rounding of the end of a large copy, such as 1/9, is that end.
        slack = 4 * EPS * (left + width) * (level < 25)
        meets = (left < high[row] - slack) & (left + width > low[row] + slack) & (low[row] < high[row])
        row, left, slack = row[meets], left[meets], slack[meets]
        points = Coordinate(np.tile(width * nodes, len(row)), np.repeat(left, 3 * n))
        values = (
            f(np.repeat(row, 3 * n), points).reshape(-1, 3 * n).weighted(np.log(weights) - level * np.log(2))
        )
        top = values.log.max(axis=1, initial=-np.inf)
        signed = np.where(values.log > -np.inf, values.ratio * np.exp(values.log - top[:, None]), 0)
        whole = (left >= low[row] - slack) & (left + width <= high[row] + slack)
        whole |= (low[row] <= 0) & (high[row] >= 1)
        error = np.where(whole, np.abs(signed[:, :n].sum(axis=1) - signed[:, n:].sum(axis=1)), 2 * n)
        sofar = total.copy()
        np.logaddexp.at(sofar, row[whole], top[whole])
        split = (top + np.log(error) > sofar[row] + np.log(tolerance)) | (level < least)
        split &= (left + width / 3 > left) & (level < _LEVELS - 1) & (len(row) < 20_000 * rows)
        np.logaddexp.at(total, row[~split], top[~split])
        kept = values(np.s_[~split, n:])
        spread = error[~split] / np.abs(signed[~split, n:]).sum(axis=1).clip(min=1e-300)
        kept = kept._replace(noise=kept.noise + spread[:, None]).reshape(-1)
        offsets = np.tile(width * nodes[n:], (~split).sum())
        done.append((np.repeat(row[~split], 2 * n), np.repeat(left[~split], 2 * n), offsets, *kept))
        row, left = np.tile(row[split], 2), np.concatenate([left[split], left[split] + 2 * width / 3])
        if not row.size:
            break
    row, anchor, offset, *parts = map(np.concatenate, zip(*done, strict=True))
    found, points = Values(*parts), Coordinate(offset, anchor)
    return Terms(row, points, found, row[:0], points(slice(0)), found(slice(0)))


def cantor_function(x: np.ndarray) -> np.ndarray:
    """μ[0, x], from F(x) = F(3x)/2 on the first third, ½ on the second, and ½ + F(3x − 2)/2 on the last."""
    x = np.clip(x, 0, 1)
    result, rest = np.where(x < 1, 0 * x, x).ravel(), x.ravel()
    going = np.flatnonzero((rest > 0) & (rest < 1))
    rest = rest[going]
    for level in range(1, _LEVELS):
        if not going.size:
            break
        digit, rest = np.divmod(3 * rest, 1)
        result[going] += (digit > 0) * 0.5**level
        more = (digit != 1) & (rest > 0) & (0.5**level > EPS * result[going])
        going, rest = going[more], rest[more]
    return result.reshape(x.shape)


def cantor_draws(
    f: Function, low: np.ndarray, high: np.ndarray, row: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A draw from f dμ for each entry of `row`: a small copy of the set by its mass, then a point in it."""
    rule, per_copy = (
        cantor_terms(f, low, high, 1e-9, least=12 if len(low) == 1 else 7),
        2 * len(gauss_rule()[0]),
    )
    owner = rule.row[::per_copy]
    log = np.logaddexp.reduce(rule.values.log.reshape(-1, per_copy), axis=1)
    mass = np.exp(log - rule.values.summed(rule.row, len(low)).log[owner])
    order = np.argsort(owner, kind="stable")
    chosen = order[
        np.searchsorted(np.cumsum(mass[order]), row + rng.random(len(row))).clip(max=len(order) - 1)
    ]
    width = rule.points.offset[::per_copy][chosen] / (gauss_rule()[0][0] / 3)
    digits = 2 * rng.integers(2, size=(len(row), 34))
    return rule.points.anchor[::per_copy][chosen] + width * (digits @ 3.0 ** -np.arange(1, 35))
