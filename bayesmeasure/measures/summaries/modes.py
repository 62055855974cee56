"""The mode: where dμ/dν is largest. It depends on the base measure ν, which is why ν is an argument."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import approximate, present, sign, total
from bayesmeasure.core import UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.densities import Reference
from bayesmeasure.measures.densities.density import density
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.terms import Form, Listed, Power, Product, canonical_pieces, of_coordinates
from bayesmeasure.regions import (
    BRANCHING,
    Case,
    Facts,
    Piece,
    Unsolved,
    between,
    bound_of,
    boxed,
    constant_apart,
    is_constant,
    nodes_in,
    positive,
    shape_of,
    slices,
    smoothed,
    without,
    zero,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import (
    Axis,
    Ball,
    Continuous,
    Discrete,
    Estimate,
    Numerical,
    Opaque,
    Pending,
    Singular,
    exact,
    substitute,
)

_FEW_KINKS = 6


def mode(form: Form, base: Form | None) -> Any:
    """The mode as the user gets it. Of several, it is one."""
    inexact = form.inexact or (base is not None and base.inexact)
    if base is None and isinstance(form, Listed):
        return user_point(points.coordinates(form.rows.mode()), inexact)
    if base is None and isinstance(form, Product | Power):
        return points.flatten(
            [mode(f, None) for f in (form.expanded if isinstance(form, Power) else form).factors]
        )
    if (
        base is None
        and form.law is not None
        and (known := form.law.family.mode_of(**form.law.params)) is not None
    ):
        return user_point(known, inexact)
    best: tuple[float, Any] = (-math.inf, None)
    for piece in canonical_pieces(form):
        piece = _with_density(piece, form, base)
        if piece.parameters:
            return _with_symbols(piece, form, inexact)
        best = max([best, *_peaks(piece, form.facts, inexact)], key=lambda peak: peak[0])
    if best[1] is None:
        raise UndecidedError("The zero measure has no mode.")
    return best[1]


def _with_density(piece: Piece, form: Form, base: Form | None) -> Piece:
    """The piece, with the whole density as its weight and only the variables that its point mentions."""
    if any(isinstance(v, Singular) for v in piece.variables):
        raise UndecidedError(
            "A density against the Cantor measure has no single largest point that can be found."
        )
    shown = tuple(v for v in piece.variables if any(v in entry.free_symbols for entry in piece.point))
    if base is None and len(form.sheets) == 1 and shown == piece.variables:
        return piece
    where = tuple(c for c in piece.where if not c.involves(*set(piece.variables) - set(shown)))
    members = [(Piece(), form)] + ([] if base is None else [(Piece(), base)])
    reference, x = Reference(members, form.facts.given(*where)), of_coordinates(piece.point)
    ratio = density(form, x, reference) / (1 if base is None else density(base, x, reference))
    return Piece(shown, where, _inside(ratio, shown, where, form.facts), piece.point)


def _inside(expr: sp.Expr, variables: tuple[Any, ...], where: Any, facts: Facts) -> sp.Expr:
    """`expr` without its special values on null sets."""
    parts = list(smoothed(Piece(variables, where, point=(expr,)), facts))
    return parts[0].point[0] if len(parts) == 1 else expr


def _slope(weight: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """d/dx log weight, or for a discrete variable weight(x + 1)/weight(x) − 1."""
    if isinstance(x, Discrete):
        return tidy(substitute(weight, {x: x + 1}) / weight, facts) - 1
    shape = shape_of(weight, x, facts)
    terms = [p * base.diff(x) / base + p.diff(x) * sp.log(base) for base, p in shape.powers.items()]
    return sp.Add(*terms, *(c * term.diff(x) for term, c in shape.exponent.items()))


def _peaks(piece: Piece, facts: Facts, inexact: bool) -> list[tuple[float, Any]]:
    """The logarithm of the largest weight on each cell, with its place."""
    constant, weight = constant_apart(piece.weight, piece.variables, facts.given(*piece.where))
    scale = float(sp.log(sp.Float(approximate(constant).centre))) if constant != 0 else -math.inf
    if not piece.variables:
        return [(scale, user_point(piece.point, inexact))]
    peaks = []
    for cell, indicator in boxed(piece, facts):
        place, height = quadrature.maximize(weight * indicator, cell.axes)
        values = {
            axis.variable: sp.Integer(round(v)) if isinstance(axis.variable, Discrete) else exact(v)
            for axis, v in zip(cell.axes, place, strict=True)
        }
        closed = all(isinstance(x, Discrete) for x in values)
        if closed and np.isfinite(height):
            values = _settled(weight * indicator, cell.axes, values)
        if len(values) == 1 and not closed:
            found = _exactly(weight, cell.axes[0], place[0], facts)
            values, closed = (values, False) if found is None else (dict.fromkeys(values, found), True)
        if closed:
            point = user_point(tuple(substitute(entry, values) for entry in piece.point), inexact)
        else:
            widths = _flat_widths(weight * indicator, cell.axes, place, height)
            estimates = tuple(_estimate(entry, values, widths) for entry in piece.point)
            point = estimates[0] if len(estimates) == 1 else estimates
        peaks.append((scale + height, point))
    return peaks


def _settled(weight: sp.Expr, axes: Sequence[Axis], near: dict[Any, sp.Expr]) -> dict[Any, sp.Expr]:
    """The best integer point near a maximum in floats, which cannot order neighbours on a wide peak."""
    size = max(abs(int(k)) for k in near.values())
    if size < 1000 or weight.has(Opaque, Pending):
        return near
    digits = 25 + 2 * len(str(size))

    def value(point: np.ndarray) -> Ball:
        at = dict(zip(near, map(sp.Integer, point), strict=True))
        inside = all(
            sign(at[x] - substitute(low, at)) >= 0 and sign(substitute(high, at) - at[x]) >= 0
            for x, low, high in axes
        )
        return approximate(substitute(weight, at) if inside else sp.S.Zero, digits)

    units = list(np.eye(len(near), dtype=int).astype(object))
    moves = [*units, *(-u for u in units), *(u - v for u, v in permutations(units, 2))]
    point, stride = np.array([int(k) for k in near.values()], dtype=object), 1
    best = value(point)
    while stride:
        for move in moves:
            other = value(point + stride * move)
            if other.centre - best.centre > other.radius + best.radius:
                point, best, stride = point + stride * move, other, 2 * stride
                break
        else:
            stride //= 2
    return dict(zip(near, map(sp.Integer, point), strict=True))


def _estimate(entry: sp.Expr, values: dict[Any, sp.Expr], widths: Sequence[float]) -> Estimate:
    """A coordinate at some values of the variables, which are known to within these widths."""
    at = substitute(entry, values)
    moved = (
        substitute(entry, values | {x: values[x] + exact(w)}) for x, w in zip(values, widths, strict=True)
    )
    return Estimate(float(at), math.ulp(float(at)) + sum(abs(float(other - at)) for other in moved))


def _flat_widths(weight: sp.Expr, axes: Sequence[Axis], place: Sequence[float], height: float) -> list[float]:
    """How far each continuous variable can move before the weight is measurably lower."""
    log_weight = quadrature.log_function(weight, tuple(axis.variable for axis in axes))
    if height == math.inf:  # a pole is located to the last bit
        return [0.0] * len(axes)
    widths = []
    for i, axis in enumerate(axes):
        steps = 10.0 ** np.arange(-16, 9) * (
            max(map(abs, place)) if abs(place[i]) > 1e-6 or len(axes) > 1 else 1.0
        )
        drops = [
            height - log_weight(*place[:i], place[i] + side * steps, *place[i + 1 :]) for side in (1, -1)
        ]
        flat = np.logical_or(*(np.abs(drop) <= 1e-14 * (1 + abs(height)) for drop in drops))
        widths.append(
            0.0 if isinstance(axis.variable, Discrete) else len(axes) * float(steps[np.argmin(flat)])
        )
    return widths


def _exactly(weight: sp.Expr, axis: Axis, near: float, facts: Facts) -> sp.Expr | None:
    """The end, kink or stationary point in closed form that a numerical maximiser stands for."""
    x, candidates = axis.variable, [axis.low, axis.high]
    inside = facts.given(*between(axis.low, x, axis.high, strict=True))
    kinks = nodes_in([weight], BRANCHING, {x})
    equations = [node.args[0] for node in kinks if isinstance(node, sp.Abs)]
    if len(kinks) <= _FEW_KINKS and not weight.has(Numerical):
        slopes = (_slope(value, x, inside.given(*where)) for value, where in branches(weight, {x}, inside))
        equations += [slope for slope in slopes if slope.has(x) and sp.count_ops(slope) < 25]
    for equation in equations:
        try:
            union = solve([zero(equation)], x, inside)
        except Unsolved:
            continue
        candidates += [
            bound_of(c, x)[1] for where in union for c in where if c.relation == "==" and c.involves(x)
        ]
    plain = [c for c in candidates if is_constant(c) and c.is_finite and not c.has(sp.CRootOf)]
    return next(
        (c for c in plain if math.isclose(float(c), near, rel_tol=1e-7, abs_tol=1e-12 * (c == 0))), None
    )


def _with_symbols(piece: Piece, form: Form, inexact: bool) -> Any:
    """The mode of a density on the line that rises and then falls; NaN for parameters where it does not."""
    refusal = UndecidedError("This mode has no closed form. Substitute numbers for the symbols first.")
    if len(form.sheets) != 1 or len(piece.variables) != 1 or piece.weight.has(Numerical):
        raise refusal
    (x,), facts = piece.variables, form.facts
    try:
        if len(whole := slices(piece.where, x, facts)) != 1:
            raise refusal
        low, high = whole[0].low.value, whole[0].high.value
        inside = (
            between(low, x, high, strict=True) if isinstance(x, Continuous) else between(low, x, high - 1)
        )
        slope = _slope(piece.weight, x, facts.given(*inside))
        if isinstance(x, Discrete):  # w(x + 1) > w(x) holds or fails also where w(x) = 0 and the ratio is ∞
            top, bottom = sp.fraction(sp.together(slope))
            if sides := [s for s in (1, -1) if facts.given(*inside).is_nonnegative(s * bottom)]:
                slope = sp.expand(sides[0] * top)
        rising = slices((*inside, positive(slope)), x, facts)
    except Unsolved:
        raise refusal from None
    step = int(isinstance(x, Discrete))
    cases = [Case(part.high.value + step if part.low.value == low else sp.nan, part.where) for part in rising]
    cases += [Case(low, where) for where in without([()], [part.where for part in rising], facts)]
    if all(case.value is sp.nan for case in cases):
        raise refusal
    return present(substitute(piece.point[0], {x: total(cases, facts)}), inexact)
