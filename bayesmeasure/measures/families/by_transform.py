"""A law is fixed by its moment generating function M on any interval, and the M of a sum is a product.

The first two cumulants, K′(0) and K″(0) for K = log M, pick one member of each family. The law is that member
if the two K′ agree. This names sums whose convolution integral has no closed form.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.core import FOR_CLOSED_FORM, Exhausted, allowance
from bayesmeasure.measures.families import bessel, bounded, discrete, line
from bayesmeasure.measures.operations import TILT, near_zero, stand_ins
from bayesmeasure.measures.terms import BY_OTHER_MEANS, Form, Pieces, member
from bayesmeasure.regions import Facts, Piece, positive
from bayesmeasure.symbolic import Continuous, Discrete, substitute

_exp, _sqrt = sp.exp, sp.sqrt
#: For each family, the parameters that have mean m and variance v, and K′(s) in those parameters.
_FAMILIES: list[tuple[Any, Callable[..., dict[str, sp.Expr]], Callable[..., sp.Expr]]] = [
    (line.Normal, lambda m, v: {"mean": m, "var": v}, lambda s, mean, var: mean + var * s),
    (discrete.Poisson, lambda m, v: {"rate": m}, lambda s, rate: rate * _exp(s)),
    (bounded.Exponential, lambda m, v: {"rate": 1 / m}, lambda s, rate: 1 / (rate - s)),
    (
        bounded.Gamma,
        lambda m, v: {"shape": m**2 / v, "rate": m / v},
        lambda s, shape, rate: shape / (rate - s),
    ),
    (
        discrete.Binomial,
        lambda m, v: {"n": m**2 / (m - v), "p": 1 - v / m},
        lambda s, n, p: n * p * _exp(s) / (1 - p + p * _exp(s)),
    ),
    (
        discrete.NegativeBinomial,
        lambda m, v: {"r": m**2 / (v - m), "p": m / v},
        lambda s, r, p: r * (1 - p) * _exp(s) / (1 - (1 - p) * _exp(s)),
    ),
    (
        bessel.NoncentralChiSquared,
        lambda m, v: {"df": 2 * m - v / 2, "noncentrality": v / 2 - m},
        lambda s, df, noncentrality: df / (1 - 2 * s) + noncentrality / (1 - 2 * s) ** 2,
    ),
    (
        bessel.InverseGaussian,
        lambda m, v: {"mean": m, "shape": m**3 / v},
        lambda s, mean, shape: mean * _sqrt(shape) / _sqrt(shape - 2 * mean**2 * s),
    ),
    (
        line.Laplace,
        lambda m, v: {"loc": m, "scale": _sqrt(v / 2)},
        lambda s, loc, scale: loc + 2 * scale**2 * s / (1 - scale**2 * s**2),
    ),
    (
        line.Logistic,
        lambda m, v: {"loc": m, "scale": _sqrt(3 * v) / sp.pi},
        lambda s, loc, scale: loc + scale * (sp.polygamma(0, 1 + scale * s) - sp.polygamma(0, 1 - scale * s)),
    ),
]


def _log_derivative(M: sp.Expr, s: sp.Symbol) -> sp.Expr:
    """M′/M, factor by factor."""
    if isinstance(M, sp.exp):
        return M.exp.diff(s)
    if M.is_Pow and not M.exp.has(s):
        return M.exp * _log_derivative(M.base, s)
    return sp.Add(*(_log_derivative(f, s) for f in M.args)) if M.is_Mul else M.diff(s) / M


def law_with_mgf(M: sp.Expr, s: sp.Symbol, facts: Facts) -> Form | None:
    """The member of a family whose moment generating function is the formula M for small s < 0, if any."""
    slope = _log_derivative(M, s)
    curvature = slope.diff(s)
    cumulants = [substitute(K, {s: sp.S.Zero}) for K in (slope, curvature, curvature.diff(s))]
    if sp.Tuple(*cumulants).has(sp.nan, sp.zoo, sp.oo):
        return None
    mean, variance, third = (tidy(k, facts) for k in cumulants)
    left = facts.given(positive(-s))
    for family, fit, their_slope in _FAMILIES if variance != 0 else ():
        if sp.Tuple(*(params := fit(mean, variance)).values()).has(sp.nan, sp.zoo):
            continue
        params = {name: tidy(value, facts) for name, value in params.items()}
        if sp.Tuple(*params.values()).has(sp.nan, sp.zoo):
            continue
        theirs = their_slope(s, **params)
        if not is_zero(substitute(theirs.diff(s, 2), {s: sp.S.Zero}) - third, facts):
            continue
        if is_zero(slope - theirs, left) and (found := member(family, params, facts)):
            return found
    return None


def _is_promising(piece: Piece, by_density: Sequence[Piece]) -> bool:
    """Whether it is a normal variable squared, or a sum or a mixture whose density is an integral."""
    (point,), variables = piece.point, piece.variables
    if not variables or not point.is_polynomial(*variables):
        return False
    degree = sp.total_degree(point, *variables)
    if degree == 2:
        return piece.weight.has(sp.exp) and any(
            not any(c.involves(v) for c in piece.where) for v in variables
        )
    is_mixture = isinstance(point, Continuous) and any(isinstance(v, Discrete) for v in variables)
    is_sum = len(variables) > 1 and point.free_symbols >= set(variables)
    return degree == 1 and (is_sum or is_mixture) and any(len(p.variables) > 1 for p in by_density)


@BY_OTHER_MEANS.rule(10)
def by_transform(form: Pieces, by_density: Sequence[Piece]) -> Form | None:
    if not (form.normalised and form.dimension == len(form.pieces) == 1):
        return None
    if _is_promising(form.pieces[0], by_density):
        with suppress(Exhausted), allowance(FOR_CLOSED_FORM / 4):
            (x,) = stand_ins(1)
            found = near_zero(form, [x], sp.S.One, x)
            return None if found is None or found[1] > 0 else law_with_mgf(found[0], TILT, form.facts)
    return None
