"""Integrals to many digits: the rule in floats says where the mass lies, and mpmath adds it up.

Along an axis the panels use the Clenshaw–Curtis rule, and the last Chebyshev coefficients bound
their error. In more dimensions the lattice rule is refined until two results agree.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.axes.line import Line
from bayesmeasure.quadrature.axes.panels import Panels
from bayesmeasure.quadrature.axes.survey import Survey
from bayesmeasure.quadrature.cells import Cell, finite_sums_first, independent, is_sum, term_by_term
from bayesmeasure.quadrature.effort import metered, spend
from bayesmeasure.quadrature.fits import Fit, fitted
from bayesmeasure.quadrature.formulas.factors import factors
from bayesmeasure.quadrature.formulas.multiprecision import OPERATION, formula, refuse_opaque
from bayesmeasure.quadrature.integrals import total
from bayesmeasure.quadrature.peaks import grids
from bayesmeasure.quadrature.substitutions import exactly, period, residue_classes
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import (
    Ball,
    Continuous,
    Discrete,
    Pending,
    Singular,
    context,
    evaluate,
    fold,
    substitute,
)

_OUT_OF_REACH = "That many digits are out of reach for this integral."


@lru_cache(maxsize=64)
def precisely(expr: sp.Expr, digits: int) -> Ball:
    """A constant `Numerical` node, with a relative error below 10^−digits."""
    refuse_opaque(expr)
    mp = context()
    with metered():
        if not isinstance(expr, Pending):
            with mp.workdps(digits + 20):
                centre = _formula(expr, digits)({})
                return Ball(centre, abs(centre) * mp.mpf(10) ** -(digits + 5))
        rough = total(expr)
        estimate = rough.ball()
        if rough.infinite or estimate.radius <= abs(estimate.centre) * mp.mpf(10) ** -digits:
            return estimate
        working = digits + 3 + math.ceil(-math.log10(max(abs(rough.ratio), rough.error)))
        with mp.workdps(working + 15):
            centre = _product(expr.weight * expr.factor, expr.cell, working)
            if not abs(centre - estimate.centre) <= 10 * estimate.radius:
                raise UndecidedError(_OUT_OF_REACH)
            return Ball(centre, rough.size * mp.mpf(10) ** (2 - working))


def _formula(expr: sp.Expr, digits: int) -> Callable[[dict[sp.Basic, Any]], Any]:
    compiled = formula(expr, 7 * digits + 200, lambda inner: precisely(inner, digits + 3).centre)
    size = OPERATION * sum(1 for _ in sp.preorder_traversal(expr))

    def counted(at: dict[sp.Basic, Any]) -> Any:
        spend(size * (1 + context().prec / 300))
        try:
            value = context().convert(compiled(at))
        except (ZeroDivisionError, ValueError, OverflowError) as error:
            raise UndecidedError(_OUT_OF_REACH) from error
        if not context().isfinite(value) or context().im(value):
            raise UndecidedError(_OUT_OF_REACH)
        return context().re(value)

    return counted


def _product(integrand: sp.Expr, cell: Cell, digits: int) -> Any:
    fixed, groups = independent(factors(integrand), cell)
    parts = [_connected(sp.Mul(*tied), finite_sums_first(axes), digits) for tied, axes in groups]
    return _formula(sp.Mul(*fixed), digits)({}) * context().fprod(parts)


def _connected(integrand: sp.Expr, cell: Cell, digits: int, split: bool = True) -> Any:
    mp, x = context(), cell[0].variable
    if integrand == 0:
        return mp.zero
    if cell[1:] and is_sum(cell[0], 200):
        return mp.fsum(_product(substitute(integrand, at), rest, digits) for at, rest in term_by_term(cell))
    if cell[1:]:
        return _on_lattice(fitted(integrand, cell), digits)
    if isinstance(x, Singular):
        raise UndecidedError(_OUT_OF_REACH)
    if split and (m := period(integrand, cell[0])) > 1:
        classes = residue_classes([integrand], cell[0], m)
        return mp.fsum(_connected(part, (axis,), digits, False) for (part,), axis in classes)
    fit = Fit(integrand, cell, fitted(integrand, cell).steadiest.origin)
    fit.iterated.hints = list(fit.iterated.landmarks({}, *fit.iterated.bounds({}), 0).kinks[0])
    plan = fit.iterated.plan._replace(cost=1, tolerance=1e-6)
    if isinstance(x, Discrete):
        plan = plan._replace(reach=(5 if plan.smooth else 100) * digits + 50)
    return _on_line(fit, fit.iterated.fit({}, plan), digits)


def _exact_anchors(fit: Fit, anchors: np.ndarray) -> list[sp.Expr]:
    """Each anchor in floats stands for an exact end or root, if one rounds to it."""
    x, low, high = fit.cell[0]
    lines = [linear(form.expr, x) for form, _ in fit.iterated.landmarks.finders if form.rows is None]
    named = [fold(-line[1] / line[0]) for line in lines if line and line[0] != 0] + [low, high]
    exact = {float(evaluate(c).centre): c for c in named if not c.has(Pending) and isinstance(x, Continuous)}
    return [exact.get(anchor, exactly(anchor)) for anchor in anchors.tolist()]


def _cuts(found: Survey, panels: Panels, ray: int, g: np.ndarray, floor: float) -> list[float] | None:
    """The log-distances that cut a ray into panels, as far as g is above the `floor`; None if it never is."""
    s, width, mine = found.s[ray], panels.layout.log_width[ray], panels.ray == ray
    # Rungs that cannot be read count as heavy, unless the ray has faded before them.
    readable = np.flatnonzero(g < np.inf).max(initial=0)
    heavy = np.flatnonzero(g[: readable + 1] > floor)
    if not heavy.size and not mine.any():
        return None
    reach = heavy.max(initial=0) + 1
    if width == -np.inf and reach > readable:
        raise UndecidedError(_OUT_OF_REACH)
    edges = panels.log_distance(np.array([ray]), panels.high[mine][None])[0]
    edges = np.concatenate([edges, s[1 : reach + 1][::-1][::2], [width]])
    along = edges - s[0] if found.rays.outward[ray] else s[0] - edges
    edges = np.unique(edges[(edges >= width) & np.isfinite(edges) & (along > 0.01)])
    return edges[np.diff(edges, prepend=-np.inf) > 1e-6].tolist()


def _by_distance(
    weight: sp.Expr, x: sp.Symbol, anchor: sp.Expr, side: int, digits: int
) -> Callable[[Any], Any]:
    """The weight as a function of the distance d from an anchor."""
    mp, shifted = context(), _formula(fold(substitute(weight, {x: anchor + side * x})), digits)

    def f(d: Any) -> Any:
        with mp.extraprec(min(2 * abs(mp.mag(d)), 4 * mp.prec)):  # differences cancel near an end
            return shifted({x: d})

    return f


def _on_line(fit: Fit, line: Line, digits: int) -> Any:
    """The terms of a rule, and the integral along each of its rays."""
    mp, x, log_total = context(), fit.variables[0], line.total().log[0]
    tolerance = mp.exp(log_total) * fit.constant.size * mp.mpf(10) ** -digits
    result, weight = mp.zero, _formula(fit.weight, digits)
    if line.terms is not None:
        result += mp.fsum(weight({x: mp.mpf(k)}) for k in line.terms.points.value.tolist())
    if (found := line.survey) is None or line.panels is None:
        return result
    rays, anchors = found.rays, _exact_anchors(fit, found.rays.anchor)
    g = np.where(np.isnan(found.values.log), np.inf, found.values.log + found.s)
    floor = log_total - math.log(10) * digits - 12
    for ray, anchor in enumerate(anchors):
        f = _by_distance(fit.weight, x, anchor, int(rays.side[ray]), digits)
        if isinstance(x, Discrete) and not rays.outward[ray] and g[ray].max() > floor:
            if not line.plan.smooth:
                raise UndecidedError(_OUT_OF_REACH)
            result += _gregory(f, digits, tolerance)
        if (edges := _cuts(found, line.panels, ray, g[ray], floor)) is None:
            continue
        start = mp.exp(rays.base[ray])
        if not rays.outward[ray | 1]:  # the two rays of a finite segment meet exactly halfway
            start = abs(evaluate(fold(anchors[ray ^ 1] - anchor), mp.prec).centre) / 2
        cuts = sorted([mp.log(start), *map(mp.mpf, edges)])
        for a, b in pairwise(cuts):
            result += _adaptive(lambda s, f=f: f(d := mp.exp(s)) * d, a, b, digits, tolerance)  # type: ignore[misc]
        if line.panels.layout.log_width[ray] > -np.inf:
            result += _adaptive(f, mp.zero, mp.exp(cuts[0]), digits, tolerance)
    return result


@lru_cache(maxsize=8)
def _clenshaw_curtis(n: int, precision: int) -> tuple[list[Any], ...]:
    """Nodes on [0, 1], weights, and the weights that give two of the last Chebyshev coefficients."""
    mp = context()
    cosines = [mp.cospi(mp.mpf(j) / n) for j in range(2 * n)]
    ends = [mp.mpf(1 if 0 < j < n else 0.5) for j in range(n + 1)]
    moments = [(k, 2 * ends[k] / (1 - k * k) / n) for k in range(0, n + 1, 2)]
    weights = [ends[j] * mp.fdot((cosines[j * k % (2 * n)], m) for k, m in moments) for j in range(n + 1)]
    inside = 1 - mp.ldexp(1, 25 - precision)  # so that the end nodes lie on this side of a jump
    last = ([ends[j] * cosines[j * k % (2 * n)] * 2 / n for j in range(n + 1)] for k in (n - 1, n - 2))
    return [(1 + inside * c) / 2 for c in cosines[: n + 1]], weights, *last


def _adaptive(f: Callable[[Any], Any], low: Any, high: Any, digits: int, tolerance: Any) -> Any:
    mp = context()
    nodes, weights, *last = _clenshaw_curtis(2 * min(int(0.8 * digits) + 4, 200), mp.prec)
    result, waiting = mp.zero, [(low, high)]
    while waiting:
        a, b = waiting.pop()
        values = [f(a + (b - a) * node) for node in nodes]
        if (b - a) * sum(abs(mp.fdot(values, row)) for row in last) < tolerance:
            result += (b - a) * mp.fdot(values, weights)
        elif b - a < mp.ldexp(high - low, 30 - mp.prec):
            raise UndecidedError(_OUT_OF_REACH)
        else:
            waiting += [(a, (a + b) / 2), ((a + b) / 2, b)]
    return result


def _gregory(f: Callable[[Any], Any], n: int, tolerance: Any) -> Any:
    """Σ f(k + ½) − ∫₀^∞ f, over k ≥ 0: the series of 1/D − 1/δ in δ, where D = 2 arsinh(δ/2)."""
    mp = context()
    ratio = [Fraction((-1) ** k * math.comb(2 * k, k), 16**k * (2 * k + 1)) for k in range(n + 1)]  # D/δ
    inverse, result = [Fraction(1)], mp.zero
    with mp.extraprec(2 * n):
        differences = [f(mp.mpf(j) + 0.5) for j in range(-n, n)]
        for k in range(1, n + 1):
            inverse.append(-sum((ratio[j] * inverse[k - j] for j in range(1, k + 1)), Fraction()))
            differences = [b - a for a, b in pairwise(differences)]
            term = differences[len(differences) // 2] * inverse[k].numerator / inverse[k].denominator
            result, differences = result + term, [b - a for a, b in pairwise(differences)]
    if not abs(term) < tolerance:
        raise UndecidedError(_OUT_OF_REACH)
    return result


def _on_lattice(fit: Fit, digits: int) -> Any:
    if not fit.suits_grids() or len(fit.centred.landscape.modes) != 1:
        raise UndecidedError(_OUT_OF_REACH)
    mp, fit, d = context(), fit.centred, len(fit.cell)
    (mode,) = fit.landscape.modes
    centre, axes = mode.centre, mode.axes
    f = _formula(fit.weight, digits)
    ends = [[None if end.is_infinite else _formula(end, digits) for end in axis[1:]] for axis in fit.cell]

    def mass(u: list[Any]) -> Any:
        z, jacobian = [grids.BEND * mp.sinh(v) for v in u], mp.fprod(map(mp.cosh, u))
        at: dict[sp.Basic, Any] = {}
        for i, (x, (below, above)) in enumerate(zip(fit.variables, ends, strict=True)):
            y = mp.fdot(axes[i].tolist(), z) + centre[i]
            with mp.extraprec(int(min(1.5 * abs(y), 5000)) if below or above else 0):
                if below and above:
                    length, p = above(at) - below(at), 1 / (1 + mp.exp(-y))
                    at[x], jacobian = below(at) + length * p, jacobian * length * p * (1 - p)
                elif end := below or above:
                    at[x], jacobian = end(at) + (1 if below else -1) * mp.exp(y), jacobian * mp.exp(y)
                else:
                    at[x] = y
            jacobian *= axes[i, i]
        return f(at) * jacobian

    last, grid, h = None, None, min(0.8, 7 / digits)
    while grid := grids.lattice(
        lambda z: fit.landscape.density(mode.at(z)), d, h, 3e5, grid, fall=2.31 * digits
    ):
        index = grids.lattice_index(grid.z, h).tolist()
        result = mp.fsum(mass([mp.mpf(h) * j / grids.BEND for j in node]) for node in index) * mp.mpf(h) ** d
        if last is not None and abs(result - last) < abs(result) * mp.mpf(10) ** (2 - digits):
            return result
        last, h = result, h / 1.4
    raise UndecidedError(_OUT_OF_REACH)
