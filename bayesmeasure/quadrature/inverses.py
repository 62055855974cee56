"""F⁻¹(q) = inf{x : F(x) ≥ q}, read off a fitted rule, whose polynomials integrate in closed form."""

import math
from collections.abc import Callable

import numpy as np
import scipy
import sympy as sp
from numpy.polynomial import legendre

from bayesmeasure.core import NotIntegrableError, UndecidedError
from bayesmeasure.quadrature.acceptance import accepted, check_normalisable
from bayesmeasure.quadrature.axes.inversion import invert
from bayesmeasure.quadrature.cells import Cell, check_dimension, independent, two_levels
from bayesmeasure.quadrature.effort import metered
from bayesmeasure.quadrature.fits import Fit, fitted
from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.integrand import rows_of_data
from bayesmeasure.quadrature.formulas.roots import bisect
from bayesmeasure.quadrature.integrals import total
from bayesmeasure.quadrature.peaks import grids
from bayesmeasure.quadrature.peaks.cubature import Cubature
from bayesmeasure.quadrature.peaks.quasirandom import QuasiRandom, spread
from bayesmeasure.quadrature.totals import Total
from bayesmeasure.symbolic import Axis, Ball, Continuous, Discrete, Pending, context


def _ball(fit: Fit, x: Coordinate) -> Ball:
    """The first of some values of the first variable, in a ball that holds the others."""
    mp, shift = context(), fit.origin.get(fit.variables[0], 0.0)
    anchors = np.zeros(len(x.offset)) if x.anchor is None else x.anchor
    logs = np.log(np.abs(x.offset)) if x.log_offset is None else x.log_offset
    if not np.all(logs < np.inf):
        raise UndecidedError("The quantile lies further out than the rule reaches.")
    with mp.workprec(120):
        offsets = [math.copysign(1, d) * mp.exp(log) for d, log in zip(x.offset, logs.tolist(), strict=True)]
        centre, *others = (
            mp.mpf(shift) + anchor + d for anchor, d in zip(anchors.tolist(), offsets, strict=True)
        )
        rounding = EPS * (abs(offsets[0]) * (8 + min(abs(logs[0]), 1e7)) + abs(anchors[0]))
        return Ball(centre, max(abs(other - centre) for other in others) + rounding)


def _from_line(fit: Fit, q: float) -> Ball:
    check_normalisable(accepted(fit))
    share, direction, line = min(q, 1 - q), 1 if q <= 0.5 else -1, fit.line
    if share < 0.01:
        line = fit.iterated.fit({}, line.plan._replace(depth=-math.log(share)))
    error = max(Total.of(line.total()).error, 10 * line.plan.tolerance) * (share if share < 0.01 else 1)
    return _ball(fit, invert(line, np.zeros(3, dtype=int), share + np.array([0, -error, error]), direction))


def _from_lattices(cubature: Cubature, q: float) -> np.ndarray | None:
    """The first chart coordinate. The marginal density is band-limited, so sinc functions interpolate it."""
    (mode,), last = cubature.modes, np.nan
    for h, rule in zip(grids.STEPS, cubature.lattices(), strict=False):
        if (masses := rule.masses()) is None:
            break
        index = grids.lattice_index(rule.grids[0].z[:, 0], h)
        z = grids.lattice_point(
            index.min() + _sinc_quantile(np.bincount(index - index.min(), masses.shares), q), h
        )
        if abs(z - last) < (1e-8 if cubature.d == 1 else 1e-7):
            return mode.centre[0] + mode.axes[0, 0] * np.array([z, last, z + 1e-9 / min(q, 1 - q)])
        last = z
    return None


def _sinc_quantile(shares: np.ndarray, q: float) -> float:
    """The q-quantile of the density Σⱼ sharesⱼ sinc(u − j)."""
    nodes = np.arange(len(shares))

    def reached(u: np.ndarray) -> np.ndarray:
        return 0.5 + scipy.special.sici(np.pi * (u - nodes))[0] @ shares / np.pi >= q

    return bisect(reached, np.zeros(1), np.array([len(shares) - 1.0]))[0]


def _from_sobol(points: QuasiRandom, q: float) -> np.ndarray | None:
    """The first chart coordinate, from the finest rule."""
    if (trial := points.best(sought=0)) is None:
        return None
    y, shares = trial.rule.y[:, 0], trial.masses.shares
    order = np.argsort(y)
    reached = np.cumsum(shares[order])
    below = shares * ((y <= np.interp(q, reached, y[order])) - q)
    if (error := spread(below, trial.rule) + shares.max()) > min(q, 1 - q) / 4:
        raise UndecidedError("The quantile lies too far in the tail for quasi-Monte Carlo.")
    return np.interp([q, q - error, q + error], reached, y[order])


def _about_modes(fit: Fit, q: float) -> Ball | None:
    if not (fit.suits_grids() or (fit.continuous and fit.too_deep)):
        return None
    centred, (x, low, high), y = fit.centred, fit.cell[0], None
    # Measured from an upper end, the chart runs backwards.
    level = 1 - q if low.is_infinite and not high.is_infinite else q
    single = fit.suits_grids() and len(centred.landscape.modes) == 1
    if single and 1e-4 < q < 1 - 1e-4 and centred.cubature.integrate():
        y = _from_lattices(centred.cubature, level)
    if y is None and fit.too_deep:
        y = _from_sobol(centred.quasi_random, level)
    if y is None:
        return None
    places = np.column_stack([y, np.zeros((len(y), len(fit.cell) - 1))])
    return _ball(centred, centred.landscape.chart.points(places)[0][x])


def _by_search(weight: sp.Expr, cell: Cell, q: float, guess: int) -> Ball:
    """For a discrete or Cantor variable, by comparing the masses below and above trial points."""
    mp, (x, low, high) = context(), cell[0]

    ties = []

    def reaches(point: sp.Expr) -> bool:
        if not low <= point < high:
            return bool(point >= high)
        ranges = (low, point), (point + int(isinstance(x, Discrete)), high)
        below, above = (total(Pending.of(weight, sp.S.One, (Axis(x, *r), *cell[1:]))).ball() for r in ranges)
        if not 0 < below.centre + above.centre < mp.inf:
            raise NotIntegrableError("A weight of mass 0 or ∞ has no probability law.")
        excess = below.centre * (1 - q) - above.centre * q
        doubt = below.radius * (1 - q) + (above.radius + 1e-13 * above.centre) * q + EPS * below.centre
        ties.append(abs(excess) <= doubt)
        return bool(excess >= -doubt)

    if not isinstance(x, Discrete):
        left = sp.S.Zero
        for level in range(1, 34):
            left += 0 if reaches(left + sp.Rational(1, 3**level)) else sp.Rational(2, 3**level)
        return Ball(mp.mpf(left.p) / left.q, mp.mpf(1e-13))
    under, over, step = guess - 1, guess, 1
    while not reaches(sp.Integer(over)):
        under, over, step = over, over + step, 2 * step
    while reaches(sp.Integer(under)):
        under, over, step = under - step, under, 2 * step
    while over - under > 1:
        middle = (under + over) // 2
        under, over = (under, middle) if reaches(sp.Integer(middle)) else (middle, over)
    return Ball(mp.convert(over), mp.mpf(any(ties)))


def quantile(weight: sp.Expr, cell: Cell, q: float) -> Ball:
    """The q-quantile of the first variable under the normalised weight, for 0 < q < 1."""
    check_dimension(cell)
    tied, axes = independent(factors(weight), cell)[1][0]
    weight, cell, q = weight if len(axes) == len(cell) else sp.Mul(*tied), tuple(axes), float(q)
    if len(cell) > 3 and (levels := two_levels(weight, sp.S.One, cell)) is not None:
        weight, _, cell = levels
    with metered(rows_of_data(weight)):
        fit = fitted(weight, cell)
        if not isinstance(cell[0].variable, Continuous):
            summed = isinstance(cell[0].variable, Discrete) and not fit.too_deep
            usable = summed and fit.steadiest.total.error < 1e-3
            if not usable:
                return _by_search(weight, cell, q, int(max(min(0, cell[0].high), cell[0].low)))
            guess, doubt = _from_line(fit.steadiest, q)
            if fit.steadiest.line.panels is None and doubt < 0.5:  # all terms are there, and none ties with q
                return Ball(guess, context().zero)
            return _by_search(weight, cell, q, int(context().nint(guess)))
        if (found := _about_modes(fit, q)) is not None:
            return found
        if fit.depth > 3:
            raise UndecidedError("The weight failed the checks of quasi-Monte Carlo. Use PyMC or NumPyro.")
        return _from_line(fit.steadiest, q)


def quantiles(weight: sp.Expr, axis: Axis, q: np.ndarray) -> np.ndarray:
    """Many quantiles of one continuous variable at once, for levels that are not in the far tails."""
    with metered(rows_of_data(weight)):
        fit = fitted(weight, (axis,)).steadiest
        check_normalisable(accepted(fit))
        x = invert(fit.line, np.zeros(len(q), dtype=int), q)
    return fit.origin.get(fit.variables[0], 0.0) + x.value


def masses_between(density: Callable[[np.ndarray], np.ndarray], edges: np.ndarray) -> np.ndarray:
    """∫ density between neighbouring edges, halving each stretch until two Gauss rules agree.

    This does not search for narrow peaks, so the caller checks the sum against the true total.
    """
    masses, owner, low, high = np.zeros(len(edges) - 1), np.arange(len(edges) - 1), edges[:-1], edges[1:]
    for _ in range(50):
        middle, half = (low + high)[:, None] / 2, (high - low)[:, None] / 2
        rough, fine = ((density(middle + half * u) * half) @ w for u, w in map(legendre.leggauss, (4, 8)))
        done = np.abs(rough - fine) <= 1e-9 * fine
        np.add.at(masses, owner[done], fine[done])
        if done.all() or len(owner) > 10 * len(edges) + 10_000:
            break
        middle = middle[~done, 0]
        owner, low, high = (
            np.tile(owner[~done], 2),
            np.append(low[~done], middle),
            np.append(middle, high[~done]),
        )
    return masses
