"""Independent draws: X = F⁻¹(U) along each axis given the earlier ones, or by rejection about the modes."""

from __future__ import annotations

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.acceptance import check_normalisable
from bayesmeasure.quadrature.axes.cantor import cantor_draws
from bayesmeasure.quadrature.axes.inversion import invert
from bayesmeasure.quadrature.axes.iterated import Iterated
from bayesmeasure.quadrature.axes.line import Line
from bayesmeasure.quadrature.cells import Cell, finite_sums_first, independent, two_levels
from bayesmeasure.quadrature.effort import metered
from bayesmeasure.quadrature.fits import Fit, fitted
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate, Points, count
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.integrand import rows_of_data
from bayesmeasure.quadrature.integrals import total
from bayesmeasure.quadrature.peaks.landscape import Landscape
from bayesmeasure.quadrature.peaks.modes import Mode
from bayesmeasure.quadrature.peaks.sobol import log_student
from bayesmeasure.symbolic import Discrete, Pending, Singular

_BATCH = 2**12
#: The degrees of freedom of the Student proposal.
_FREEDOM = 4


def sample(weight: sp.Expr, cell: Cell, n: int, rng: np.random.Generator) -> np.ndarray:
    """n independent draws from the normalised weight, with one column for each axis."""
    check_normalisable(total(Pending.of(weight, sp.S.One, cell)))
    drawn: dict[sp.Symbol, np.ndarray] = {}
    groups = independent(factors(weight), cell)[1]
    for tied, axes in groups if n else ():
        with metered(rows_of_data(weight) + n):
            fit = fitted(weight if len(groups) == 1 else sp.Mul(*tied), finite_sums_first(axes))
            fit, points = _draws(fit, n, rng)
            drawn |= {x: fit.origin.get(x, 0.0) + column.value for x, column in points.items()}
    return np.column_stack([drawn.get(axis.variable, np.empty(0)) for axis in cell])


def _draws(fit: Fit, n: int, rng: np.random.Generator) -> tuple[Fit, Points]:
    """Draws, and the fit from whose origin they are measured."""
    weight, cell = fit.original
    if len(cell) > 3 and (levels := two_levels(weight, sp.S.One, cell)) is not None:
        top, points = _draws(fitted(levels[0], levels[2]), n, rng)
        fit = Fit(weight, cell, top.origin)
        for group in independent(fit.factors, fit.cell[len(top.cell) :])[1]:
            points = _in_turn(Iterated(*group, fit.compile, 2, alone=False), points, n, rng)
        return fit, points
    if fit.continuous and (len(cell) > 2 or (len(cell) == 2 and fit.suits_grids())):
        centred = fit.centred
        modes = centred.landscape.modes if fit.suits_grids() and centred.cubature.integrate() else []
        if not modes and len(cell) > 2 and centred.quasi_random.integrate():
            modes = centred.quasi_random.modes
        if modes and (y := _by_rejection(centred.landscape, modes, n, rng)) is not None:
            return centred, centred.landscape.chart.points(y)[0]
    if fit.depth > 3:
        raise UndecidedError("No bound was found for rejection sampling. Use PyMC or NumPyro.")
    return fit.steadiest, _in_turn(fit.steadiest.iterated, {}, n, rng, fit.steadiest.line)


def _in_turn(
    iterated: Iterated, outer: Points, n: int, rng: np.random.Generator, line: Line | None = None
) -> Points:
    """Draws of the first variable at each outer point, and then of the inner ones given that."""
    x, plan = iterated.axis.variable, iterated.plan
    offset, anchor, log = np.zeros(n), np.zeros(n), np.full(n, -np.inf)
    for here, members, row in iterated.batches(outer, n):
        if isinstance(x, Singular):
            anchor[members] = cantor_draws(iterated.function(here), *iterated.bounds(here), row, rng)
            continue
        if isinstance(
            x, Discrete
        ):  # past the terms, an integral stands for the sum: far out, it does so closely
            affordable = count(here) == 1 and plan.cost < 1e4
            rule = iterated.fit(here, plan._replace(reach=max(plan.reach or 0, 2000 * affordable)))
        else:
            rule = line or iterated.fit(here)
        for start in range(0, len(row), _BATCH):
            some, rows = members[start : start + _BATCH], row[start : start + _BATCH]
            offset[some], anchor[some], log[some] = invert(rule, rows, rng.random(len(rows)))
    whole = Coordinate(np.zeros(n), np.floor(anchor + offset + 0.5))
    points = outer | {x: whole if isinstance(x, Discrete) else Coordinate(offset, anchor, log)}
    for inner in iterated.inner:
        points = _in_turn(inner, points, n, rng)
    return points


def _by_rejection(
    landscape: Landscape, modes: list[Mode], n: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Draws in the chart, from a mixture of Student laws about the modes; None if too few are accepted.

    The bound on the ratio of densities is the largest one seen among all proposals, so each
    acceptance is decided afresh whenever it rises.
    """
    d = landscape.d
    share = np.exp([mode.log_mass - modes[0].log_mass for mode in modes])
    share /= share.sum()
    kept, margins, bound, tried = np.empty((0, d)), np.empty(0), -np.inf, 0
    batch = int(np.clip(1e9 / landscape.weight.cost, 1000, 2**16))
    while len(kept) < n:
        if tried > 300 * (len(kept) + 1000):
            return None
        z = rng.standard_normal((batch, d)) / np.sqrt(rng.chisquare(_FREEDOM, (batch, 1)) / _FREEDOM)
        which, y = rng.choice(len(modes), batch, p=share), np.empty((batch, d))
        for k, mode in enumerate(modes):
            y[which == k] = mode.at(z[which == k])
        proposal = [
            np.log(p) - mode.log_volume + log_student(mode.squared_distance(y), d, _FREEDOM)
            for p, mode in zip(share, modes, strict=True)
        ]
        ratio = landscape.density(y).log - np.logaddexp.reduce(proposal)
        bound, tried = max(bound, np.fmax.reduce(ratio) + 0.05), tried + batch
        kept, margins = np.vstack([kept, y]), np.concatenate([margins, ratio + rng.exponential(size=batch)])
        kept, margins = kept[margins > bound], margins[margins > bound]
    return kept[:n]
