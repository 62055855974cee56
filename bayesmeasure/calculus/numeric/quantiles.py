"""F⁻¹(q) = inf{x : F(x) ≥ q}, read off a fitted rule, whose polynomials integrate in closed form."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy
import sympy as sp
from numpy.polynomial import legendre

from bayesmeasure.calculus.evaluate import Ball, context
from bayesmeasure.calculus.nodes import Axis, Continuous, Discrete, Pending
from bayesmeasure.calculus.numeric.axes.iterated import independent, two_levels
from bayesmeasure.calculus.numeric.axes.line import Line
from bayesmeasure.calculus.numeric.axes.panels import NODES, ORDER, TO_LEGENDRE
from bayesmeasure.calculus.numeric.axes.tails import tails
from bayesmeasure.calculus.numeric.effort import metered
from bayesmeasure.calculus.numeric.fits import Fit, fitted
from bayesmeasure.calculus.numeric.formulas.arithmetic import EPS, Coordinate
from bayesmeasure.calculus.numeric.formulas.factors import factors
from bayesmeasure.calculus.numeric.formulas.integrand import rows_of_data
from bayesmeasure.calculus.numeric.frames import Cell
from bayesmeasure.calculus.numeric.integrals import accepted, check_dimension, suits_grids, too_deep, total
from bayesmeasure.calculus.numeric.peaks import grids
from bayesmeasure.calculus.numeric.peaks.cubature import Cubature, Rule
from bayesmeasure.calculus.numeric.peaks.quasirandom import QuasiRandom
from bayesmeasure.calculus.numeric.totals import Total
from bayesmeasure.errors import NotIntegrableError, UndecidedError

_ANTIDERIVATIVE = legendre.legint(np.eye(ORDER), lbnd=-1).T


def check_normalisable(mass: Total) -> None:
    if mass.infinite or not mass.size:
        raise NotIntegrableError(f"A weight of mass {'∞' if mass.size else 0} has no probability law.")


def invert(line: Line, row: np.ndarray, share: np.ndarray, direction: int = 1) -> Coordinate:
    """The points that have the given `share` of their row's mass before them, going in a `direction`."""
    rows, panels, terms = len(line.anchors), line.panels, line.terms
    # The pieces of mass: their rows, the keys that put them in order, and their log-masses.
    pieces = []
    if panels is not None and line.survey is not None:
        rays, (last, beyond) = panels.rays, tails(line.survey, line.plan.opaque, line.last)
        ends = np.where(rays.outward, np.inf, -np.inf)
        outer = np.where(panels.layout.log_width > -np.inf, -np.inf, beyond.log)
        # Two rays from one anchor have different coordinates s, so panels are ordered by distance.
        middles = panels.log_distance(panels.ray, panels.positions(slice(None), np.zeros(1)))[:, 0]
        for ray, s, log in (
            (panels.ray, middles, panels.integrals[0].log),
            (np.arange(len(last)), ends, outer),
        ):
            pieces.append((rays.row[ray], rays.anchor[ray], rays.side[ray], rays.side[ray] * s, log))
    if terms is not None:
        none = np.zeros(len(terms.row))
        pieces.append((terms.row, terms.points.value, none, none, terms.values.log))
    owner, anchor, side, distance, log = map(np.concatenate, zip(*pieces, strict=True))
    order = np.lexsort((direction * distance, direction * side, direction * anchor, owner))
    order = order[log[order] > -np.inf]
    whole = np.full(rows, -np.inf)
    np.logaddexp.at(whole, owner[order], log[order])
    mass = np.exp(log[order] - whole[owner[order]])
    reached, first = np.cumsum(mass), np.searchsorted(owner[order], np.arange(rows + 1))
    before = np.concatenate([[0], reached])
    target = before[first[row]] + share
    i = np.clip(np.searchsorted(reached, target), first[row], first[row + 1] - 1)
    piece, fraction = order[i], ((target - before[i]) / mass[i]).clip(0, 1)

    log_offset = np.full(len(row), -np.inf)
    if panels is not None:
        inside = piece < len(panels.ray)
        panel, forward = piece[inside], (side[piece] * direction)[inside]
        density = panels.scaled[1][panel]
        u = forward * _within(np.where(forward[:, None] > 0, density, density[:, ::-1]), fraction[inside])
        log_offset[inside] = panels.log_distance(panels.ray[panel], panels.positions(panel, u[:, None]))[:, 0]
        log_offset[~inside & (distance[piece] * side[piece] == np.inf)] = np.inf
    return Coordinate(side[piece] * np.exp(log_offset), anchor[piece], log_offset)


def _within(density: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    """The u in [−1, 1] below which lies a fraction of the polynomial through each line of values."""
    slope = density @ TO_LEGENDRE
    curve, target = slope @ _ANTIDERIVATIVE, 2 * slope[:, 0] * fraction
    j = (curve @ legendre.legvander(NODES[1:-1], ORDER).T < target[:, None]).sum(axis=1)
    edges = np.concatenate([[-1], NODES[1:-1], [1]])
    low, high = edges[j], edges[j + 1]
    u = (low + high) / 2
    open_ = np.arange(len(u))
    for _ in range(50):  # Newton's method, within a bracket, on the entries that still move
        previous, basis = u[open_], legendre.legvander(u[open_], ORDER)
        gap = np.einsum("ij,ij->i", curve[open_], basis) - target[open_]
        low, high = np.where(gap < 0, previous, low), np.where(gap < 0, high, previous)
        step = previous - gap / np.einsum("ij,ij->i", slope[open_], basis[:, :-1])
        u[open_] = np.where((step >= low) & (step <= high), step, (low + high) / 2)
        moving = ~(np.abs(u[open_] - previous) < 1e-12)
        open_, low, high = open_[moving], low[moving], high[moving]
        if not open_.size:
            break
    return u


def _ball(fit: Fit, x: Coordinate, spread: float = 0.0) -> Ball:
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
        return Ball(centre, max(abs(other - centre) for other in others) + rounding + spread)


def _from_line(fit: Fit, q: float) -> Ball:
    check_normalisable(accepted(fit))
    share, direction, line = min(q, 1 - q), 1 if q <= 0.5 else -1, fit.line
    if share < 0.01:
        line = fit.iterated.fit({}, line.plan._replace(depth=-math.log(share)))
    error = max(Total.of(line.total()).error, 10 * line.plan.tolerance) * (share if share < 0.01 else 1)
    return _ball(fit, invert(line, np.zeros(3, dtype=int), share + np.array([0, -error, error]), direction))


def _from_lattices(cubature: Cubature, rules: Iterator[Rule | None], q: float) -> np.ndarray | None:
    """The first chart coordinate. The marginal density is band-limited, so sinc functions interpolate it."""
    (centre, axes, _), last = cubature.modes[0], np.nan
    for h, rule in zip(grids.STEPS, rules, strict=False):
        if rule is None:
            break
        j = np.rint(grids.BEND * np.arcsinh(rule.grids[0].z[:, 0] / grids.BEND) / h).astype(int)
        mass = np.bincount(j - j.min(), cubature.masses(rule, None)[1])
        nodes = np.arange(j.min(), j.max() + 1)

        def excess(u: float, nodes: np.ndarray = nodes, mass: np.ndarray = mass) -> float:
            return 0.5 + scipy.special.sici(np.pi * (u - nodes))[0] @ mass / (np.pi * mass.sum()) - q

        z = grids.BEND * np.sinh(h * _root(excess, nodes[0], nodes[-1]) / grids.BEND)
        if abs(z - last) < (1e-8 if cubature.d == 1 else 1e-7):
            return centre[0] + axes[0, 0] * np.array([z, last, z + 1e-9 / min(q, 1 - q)])
        last = z
    return None


def _root(increasing: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(55):
        middle = (low + high) / 2
        low, high = (middle, high) if increasing(middle) < 0 else (low, middle)
    return high


def _from_sobol(points: QuasiRandom, q: float) -> np.ndarray:
    rule = points.rule(points.finest)
    y, mass = rule.y[:, 0], points.cubature.masses(rule, None)[1]
    order = np.argsort(y)
    reached = np.cumsum(mass[order]) / mass.sum()
    below = mass * ((y <= np.interp(q, reached, y[order])) - q) / mass.sum()
    if (error := points.spread(below) + mass.max() / mass.sum()) > min(q, 1 - q) / 4:
        raise UndecidedError("The quantile lies too far in the tail for quasi-Monte Carlo.")
    return np.interp([q, q - error, q + error], reached, y[order])


def _by_search(weight: sp.Expr, cell: Cell, q: float, guess: int) -> Ball:
    """For a discrete or Cantor variable, by comparing the masses below and above trial points."""
    mp, (x, low, high) = context(), cell[0]

    def reaches(point: sp.Expr) -> bool:
        if not low <= point < high:
            return bool(point >= high)
        ranges = (low, point), (point + int(isinstance(x, Discrete)), high)
        below, above = (total(Pending.of(weight, sp.S.One, (Axis(x, *r), *cell[1:]))).ball() for r in ranges)
        if not 0 < below.centre + above.centre < mp.inf:
            raise NotIntegrableError("A weight of mass 0 or ∞ has no probability law.")
        return bool(
            (below.centre + below.radius) * (1 - q) >= (above.centre - above.radius) * q * (1 - 1e-13)
        )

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
    return Ball(mp.convert(over), mp.zero)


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
            summed = isinstance(cell[0].variable, Discrete) and not too_deep(fit)
            usable = summed and fit.steadiest.total.error < 1e-7
            guess = _from_line(fit.steadiest, q).centre if usable else max(min(0, cell[0].high), cell[0].low)
            return _by_search(weight, cell, q, int(context().nint(guess) if usable else guess))
        y = None
        if (suits_grids(fit) or too_deep(fit)) and (cubature := fit.centred.cubature) is not None:
            # Measured from an upper end, the chart runs backwards.
            level = 1 - q if cell[0].low.is_infinite and not cell[0].high.is_infinite else q
            if (
                suits_grids(fit)
                and len(cubature.modes) == 1
                and 1e-4 < q < 1 - 1e-4
                and cubature.integrate(None)
            ):
                y = _from_lattices(cubature, cubature.lattice_rules(None), level)
            if (
                y is None
                and too_deep(fit)
                and (points := fit.centred.quasi_random)
                and points.integrate(None)
            ):
                y = _from_sobol(points, level)
            if y is not None:
                places = np.column_stack([y, np.zeros((len(y), len(cell) - 1))])
                return _ball(fit.centred, cubature.chart.points(places)[0][fit.variables[0]])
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
