"""∫ f dx = ∫ f(c + eˢ) eˢ ds is infinite if the right side does not fall along some tube of fixed width.

However low it lies, a likelihood that levels off is not integrable under a flat prior. It levels off
where large terms cancel, so what floats cannot read is computed with more bits.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.cells import Cell
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate
from bayesmeasure.quadrature.formulas.compiler import constant
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values
from bayesmeasure.quadrature.formulas.multiprecision import formula
from bayesmeasure.quadrature.formulas.smoothness import STEPS
from bayesmeasure.quadrature.substitutions import exactly
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import Axis, Continuous, Numerical, RowProduct, column, context, evaluate

#: The log-distances that are compared, the bits that resolve them, and those at which f may yet fall.
_FAR, _BITS, _FURTHER = np.array([60.0, 120.0]), 600, np.array([300, 650, 1e4, 1e6])
#: The most operations for one point that are repeated with more bits.
_AFFORDABLE = 1e5


class _Path(NamedTuple):
    """One coordinate runs through anchor + side · exp(start + growth · s)."""

    anchor: sp.Expr
    side: int
    growth: int
    start: float = 0.0


_Ray = Sequence[_Path]


def _paths(axis: Axis) -> list[_Path]:
    """A path that stays inside the axis, and one towards each end."""
    _, low, high = axis
    if low.is_infinite and high.is_infinite:
        return [_Path(sp.S.Zero, side, growth) for side, growth in ((1, 0), (1, 1), (-1, 1))]
    if low.is_infinite or high.is_infinite:
        anchor, side = (high, -1) if low.is_infinite else (low, 1)
        return [_Path(anchor, side, growth) for growth in (0, 1, -1)]
    start = float(constant(high - low).logged[1]) - 1
    return [_Path(low, 1, 0, start), _Path(low, 1, -1, start), _Path(high, -1, -1, start)]


def _pinches(f: Integrand, axis: Axis) -> list[_Path]:
    """Paths to the c of a denominator (x − c)² + s², which vanishes with s. Ties raise its power."""
    (x, low, high), orders = axis, Counter[sp.Expr]()
    for factor in f.factors:
        inner, row, times = factor, {}, 1.0
        if isinstance(factor, RowProduct) and any(_squares(factor.args[0], x, f.compile.variables)):
            columns, counts = factor.args[1].value
            _, first, which = np.unique(columns[0], return_index=True, return_inverse=True)
            ties = np.bincount(which, counts)
            inner, times = factor.args[0], ties.max()
            row = {column(j): exactly(data[first[ties.argmax()]]) for j, data in enumerate(columns)}
        for (slope, intercept), order in _squares(inner, x, f.compile.variables):
            c = (-intercept / slope).xreplace(row)
            if f.compile.is_constant(c) and constant(low).number < constant(c).number < constant(high).number:
                orders[c] += int(order * times)
    return [_Path(c, 1, -1, -1.0) for c, _ in orders.most_common(2)]


def _squares(expr: sp.Expr, x: sp.Symbol, variables: Sequence[sp.Symbol]) -> Iterator[tuple[Any, float]]:
    """The linear forms in x that are squared in a denominator with another variable, and twice its power."""
    for base, p in (node.args for node in expr.atoms(sp.Pow)):
        if base.is_Add and not p.is_nonnegative and len(base.free_symbols.intersection(variables)) > 1:
            for square in base.atoms(sp.Pow):
                if square.exp == 2 and x in square.free_symbols and (line := linear(square.base, x)):
                    yield line, -2 * float(p) if p.is_number else 2


def _rays(f: Integrand, cell: Cell) -> list[_Ray]:
    """The ways in which up to three coordinates can go to their ends, or to a pinch, together."""
    paths = [_paths(axis) + (_pinches(f, axis) if 1 < len(cell) < 4 else []) for axis in cell]
    return [
        [own[chosen[moving.index(i)] if i in moving else 0] for i, own in enumerate(paths)]
        for count in range(1, 4 if len(cell) < 5 else 3)
        for moving in itertools.combinations(range(len(cell)), count)
        for chosen in itertools.product(*(range(1, len(paths[i])) for i in moving))
    ]


def _in_floats(f: Integrand, cell: Cell, rays: Sequence[_Ray], s: np.ndarray) -> Values:
    """The mass per log-distance, with a line for each ray. It is NaN where rounding hides it."""
    points, volume = {}, 0.0
    for axis, paths in zip(cell, zip(*rays, strict=True), strict=True):
        plain = [(constant(path.anchor).number, *path[1:]) for path in paths]
        anchor, side, growth, start = np.repeat(plain, len(s), axis=0).T
        log = start + growth * np.tile(s, len(rays))
        points[axis.variable], volume = Coordinate(side * np.exp(log), anchor, log), volume + log
    log, sign, noise = f(points).weighted(volume).reshape(len(rays), len(s))
    return Values(np.where(noise < 1e-3 * (1 + np.abs(log)), log, np.nan), sign, noise)


def _sign_if_level(f: Integrand, cell: Cell, ray: _Ray) -> int:
    """The sign of f if its mass per log-distance does not fall along the ray or beside it, and else 0."""
    mp, signs = context(), set()
    beside = [
        [path._replace(start=path.start + shift * (i == j)) for j, path in enumerate(ray)]
        for i in range(len(ray))
        for shift in (-0.5, 0.5)
    ]
    with mp.workprec(_BITS):
        precise = formula(sp.Mul(*f.factors, evaluate=False), _BITS, lambda inner: mp.nan)
        for paths in beside:
            masses = []
            for s in _FAR.tolist():
                distances = [mp.exp(path.start + path.growth * s) for path in paths]
                point = {
                    axis.variable: evaluate(path.anchor, _BITS).centre + path.side * distance
                    for axis, path, distance in zip(cell, paths, distances, strict=True)
                }
                try:
                    masses.append(precise(point) * mp.fprod(distances))
                except (ArithmeticError, ValueError, UndecidedError):  # past the range of mpmath, or a pole
                    return 0
            if not all(mass and mp.isfinite(mass) and not mass.imag for mass in masses):
                return 0
            if masses[1] / masses[0] < 1 - 1e-9:
                return 0
            signs.add(int(mp.sign(masses[0].real)))
    return signs.pop() if len(signs) == 1 else 0


def sign_of_divergence(f: Integrand, cell: Cell, cancels: bool = False) -> float:
    """±1 if ∫ f is seen to be ±∞, NaN if ∞ − ∞, and 0 if neither. If f `cancels`, its zeros are doubted."""
    fixed = all(isinstance(x, Continuous) and low.is_number and high.is_number for x, low, high in cell)
    if not fixed or f.cost > _AFFORDABLE:
        return 0.0
    rays = _rays(f, cell)
    log, sign, noise = _in_floats(f, cell, rays, _FAR)
    if cancels:
        log[log == -np.inf] = np.nan
    falls = (log[:, 1] < log[:, 0] - 1e-9 - 4 * noise.sum(axis=1)) | (log == -np.inf).any(axis=1)
    falls |= log[:, 0] < -1e15  # what is so low has a term that grows like a power of the distance
    whole = sp.Tuple(*f.factors)
    has_more_bits = all(isinstance(node, RowProduct) for node in whole.atoms(Numerical))
    if falls.all() or not has_more_bits or whole.has(sp.sin, sp.cos, sp.tan, *STEPS):
        return 0.0
    signs = set()
    for i in np.flatnonzero(~falls):
        further, _, doubt = _in_floats(f, cell, [rays[i]], _FURTHER)
        lost = np.isnan(log[i]).any() & (further == -np.inf)
        level = np.nan_to_num(log[i, 0], nan=-1e15)
        if not np.any((further < level - 1e-6 - 4 * doubt) & ~lost):
            signs.add(_sign_if_level(f, cell, rays[i]))
    if not (signs := signs - {0}):
        return 0.0
    if len(signs) > 1:
        return np.nan
    # The other sign may diverge too, between the rays.
    found = signs.pop()
    return 0.0 if len(cell) > 1 and np.any((sign == -found) & (log > -np.inf)) else float(found)
