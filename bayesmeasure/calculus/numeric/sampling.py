"""Independent draws: X = F⁻¹(U) along each axis given the earlier ones, or by rejection about the modes."""

from __future__ import annotations

import numpy as np
import sympy as sp

from bayesmeasure.calculus.nodes import Discrete, Pending, Singular
from bayesmeasure.calculus.numeric.axes.cantor import cantor_draws
from bayesmeasure.calculus.numeric.axes.iterated import Iterated, independent, two_levels
from bayesmeasure.calculus.numeric.axes.line import Line
from bayesmeasure.calculus.numeric.effort import metered
from bayesmeasure.calculus.numeric.fits import Fit, fitted
from bayesmeasure.calculus.numeric.formulas.arithmetic import Coordinate, Points, select
from bayesmeasure.calculus.numeric.formulas.factors import factors
from bayesmeasure.calculus.numeric.formulas.integrand import rows_of_data
from bayesmeasure.calculus.numeric.frames import Cell
from bayesmeasure.calculus.numeric.integrals import short_sums_first, suits_grids, total
from bayesmeasure.calculus.numeric.peaks.cubature import Cubature
from bayesmeasure.calculus.numeric.peaks.modes import Mode
from bayesmeasure.calculus.numeric.quantiles import check_normalisable, invert
from bayesmeasure.errors import UndecidedError

_BATCH = 2**14
#: The degrees of freedom of the Student proposal.
_FREEDOM = 4


def sample(weight: sp.Expr, cell: Cell, n: int, rng: np.random.Generator) -> np.ndarray:
    """n independent draws from the normalised weight, with one column for each axis."""
    check_normalisable(total(Pending.of(weight, sp.S.One, cell)))
    drawn: dict[sp.Symbol, np.ndarray] = {}
    groups = independent(factors(weight), cell)[1]
    for tied, axes in groups if n else ():
        with metered(rows_of_data(weight) + n):
            fit = fitted(weight if len(groups) == 1 else sp.Mul(*tied), short_sums_first(tuple(axes)))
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
    if (len(cell) > 2 or (len(cell) == 2 and suits_grids(fit))) and (cubature := fit.centred.cubature):
        modes = cubature.modes if suits_grids(fit) and cubature.integrate(None) else []
        if not modes and len(cell) > 2 and (cloud := fit.centred.quasi_random) and cloud.integrate(None):
            modes = cloud.modes
        if modes and (y := _by_rejection(cubature, modes, n, rng)) is not None:
            return fit.centred, cubature.chart.points(y)[0]
    if fit.depth > 3:
        raise UndecidedError("No bound was found for rejection sampling. Use PyMC or NumPyro.")
    return fit.steadiest, _in_turn(fit.steadiest.iterated, {}, n, rng, fit.steadiest.line)


def _in_turn(
    iterated: Iterated, outer: Points, n: int, rng: np.random.Generator, line: Line | None = None
) -> Points:
    """Draws of the first variable at each outer point, and then of the inner ones given that."""
    x, plan = iterated.axis.variable, iterated.plan
    needed = sorted(iterated.outer, key=iterated.compile.variables.index)
    # Draws that agree in the outer variables that matter share one rule.
    keys = np.column_stack(
        [np.zeros(n), *(part for v in needed for part in outer[v][:2] if part is not None)]
    )
    _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    if isinstance(x, Discrete):  # past the terms, an integral stands for the sum: far out, it does so closely
        plan, line = (
            plan._replace(reach=max(plan.reach or 0, 2000 if len(first) == 1 and plan.cost < 1e4 else 0)),
            None,
        )
    offset, anchor, log = np.zeros(n), np.zeros(n), np.full(n, -np.inf)
    for start in range(0, len(first), iterated.rows_at_once):
        here = select({v: outer[v] for v in needed}, first[start : start + iterated.rows_at_once])
        members = np.flatnonzero((which >= start) & (which < start + iterated.rows_at_once))
        if isinstance(x, Singular):
            anchor[members] = cantor_draws(
                iterated.function(here), *iterated.bounds(here), which[members] - start, rng
            )
            continue
        rule = line or iterated.fit(here, plan)
        for batch in np.split(members, range(_BATCH, len(members), _BATCH)):
            offset[batch], anchor[batch], log[batch] = invert(
                rule, which[batch] - start, rng.random(len(batch))
            )
    whole = Coordinate(np.zeros(n), np.floor(anchor + offset + 0.5))
    points = outer | {x: whole if isinstance(x, Discrete) else Coordinate(offset, anchor, log)}
    for inner in iterated.inner:
        points = _in_turn(inner, points, n, rng)
    return points


def _by_rejection(
    cubature: Cubature, modes: list[Mode], n: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Draws in the chart, from a mixture of Student laws about the modes; None if too few are accepted.

    The bound on the ratio of densities is the largest one seen among all proposals, so each
    acceptance is decided afresh whenever it rises.
    """
    d = cubature.d
    share = np.exp([mode.log_mass - modes[0].log_mass for mode in modes])
    share /= share.sum()
    kept, margins, bound, tried = np.empty((0, d)), np.empty(0), -np.inf, 0
    batch = int(np.clip(1e9 / cubature.weight.cost, 1000, 4 * _BATCH))
    while len(kept) < n:
        if tried > 300 * (len(kept) + 1000):
            return None
        z = rng.standard_normal((batch, d)) / np.sqrt(rng.chisquare(_FREEDOM, (batch, 1)) / _FREEDOM)
        which, y = rng.choice(len(modes), batch, p=share), np.empty((batch, d))
        for k, mode in enumerate(modes):
            y[which == k] = mode.centre + z[which == k] @ mode.axes.T
        proposal = [
            np.log(p)
            - (mode.log_mass - mode.log)
            - (_FREEDOM + d) / 2 * np.log1p((mode.standardised(y) ** 2).sum(axis=1) / _FREEDOM)
            for p, mode in zip(share, modes, strict=True)
        ]
        ratio = cubature.density(y).log - np.logaddexp.reduce(proposal)
        bound, tried = max(bound, np.fmax.reduce(ratio) + 0.05), tried + batch
        kept, margins = np.vstack([kept, y]), np.concatenate([margins, ratio + rng.exponential(size=batch)])
        kept, margins = kept[margins > bound], margins[margins > bound]
    return kept[:n]
