"""∫ g(x) cos ωx dx for a slowly fading g.

Where g is smooth, a wave may be faded out by a Gaussian taper of width σ: the integral changes
by about exp(−ω²σ²/4). So only the first few hundred periods need to be followed.
"""

import math
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.simplify.fu import TR8

from bayesmeasure.quadrature.acceptance import accepted
from bayesmeasure.quadrature.axes.tails import tails
from bayesmeasure.quadrature.cells import Cell
from bayesmeasure.quadrature.fits import fitted
from bayesmeasure.quadrature.formulas.compiler import constant
from bayesmeasure.quadrature.substitutions import exactly
from bayesmeasure.quadrature.totals import Total
from bayesmeasure.regions import is_constant, linear
from bayesmeasure.symbolic import Axis, Discrete, Opaque

_WAVES = (sp.sin, sp.cos)


class Waves(NamedTuple):
    """whole = envelope · (steady + oscillating), where the last is waves no slower than the `slowest`."""

    whole: sp.Expr
    envelope: sp.Expr
    steady: sp.Expr
    oscillating: sp.Expr
    slowest: float

    def tapered(self, x: sp.Symbol, left: float, right: float, radians: float) -> sp.Expr:
        """The whole near [left, right]; further out the waves fade, over so many radians of the slowest."""
        width = radians / self.slowest
        start, end, scale = exactly(left - 8 * width), exactly(right + 8 * width), exactly(width)
        taper = sp.erfc((start - x) / scale) * sp.erfc((x - end) / scale) / 4
        fading = sp.Piecewise((taper * self.oscillating, abs(x) < 2 * (abs(start) + abs(end))), (0, True))
        near = (x > start + 7 * scale) & (x < end - 7 * scale)
        return sp.Piecewise((self.whole, near), (self.envelope * (self.steady + fading), True))


def _waves(integrand: sp.Expr, axis: Axis) -> Waves | None:
    """An integrand on an unbounded axis as an envelope times a trigonometric polynomial, if it is one."""
    x = axis.variable
    if not (axis.low.is_infinite or axis.high.is_infinite) or not integrand.has(*_WAVES):
        return None
    periodic = [factor for factor in sp.Mul.make_args(integrand) if factor.has(*_WAVES) and factor.has(x)]
    envelope = sp.Mul(*(factor for factor in sp.Mul.make_args(integrand) if factor not in periodic))
    if envelope.has(Opaque, sp.floor, sp.ceiling, sp.Mod) or sp.count_ops(periodic) > 40:
        return None
    terms = sp.Mul(*periodic)
    for _ in range(3):  # products of waves as sums of waves
        terms = sp.expand(TR8(sp.expand(terms)))
    steady, oscillating = terms.as_independent(x, as_Add=True)
    frequencies = []
    for term in sp.Add.make_args(oscillating):
        wave = term.as_independent(x, as_Add=False)[1]
        line = linear(wave.args[0], x) if isinstance(wave, _WAVES) else None
        if line is None or not is_constant(line[0]):
            return None
        rate = float(constant(line[0]).number)
        frequencies.append(abs(math.remainder(rate, 2 * math.pi) if isinstance(x, Discrete) else rate))
    return (
        Waves(integrand, envelope, steady, oscillating, min(frequencies))
        if min(frequencies) > 1e-12
        else None
    )


def by_tapering(integrand: sp.Expr, cell: Cell) -> Total | None:
    """For waves on a heavy tail, which are too many to follow: two tapers must agree."""
    if (parts := _waves(integrand, cell[0])) is None:
        return None
    fit = fitted(parts.envelope, cell)
    if fit.origin or (found := fit.line.survey) is None:
        return None
    g, outward = found.values.log + found.s, found.rays.outward
    far = outward[:, None] & (found.s > np.log(2000 / parts.slowest))
    if not np.all(tails(found, False).values.log[outward] < np.inf) or not np.any(
        g[far] > g[outward, 0].max() - 30
    ):
        return None
    anchors = fit.line.anchors[np.isfinite(fit.line.anchors)]
    tapered = (parts.tapered(cell[0].variable, anchors.min(), anchors.max(), periods) for periods in (14, 20))
    first, second = (accepted(fitted(version, cell).steadiest) for version in tapered)
    if second.infinite:
        return second
    gap = float(abs(first.size * first.ratio / second.size - second.ratio))
    return second._replace(error=second.error + gap) if gap < 1e-9 else None
