"""The Cantor measure μ is self-similar: ∫ f dμ = ½ ∫ f(t/3) dμ(t) + ½ ∫ f((t + 2)/3) dμ(t)."""

from fractions import Fraction
from math import comb

import sympy as sp

from bayesmeasure.integration.closed_form.cases import Declined
from bayesmeasure.integration.closed_form.integral import HIGHEST_DEGREE, coefficients_of
from bayesmeasure.symbolic import as_fraction

_LONGEST_ORBIT = 2000


def _on_right_third(moments: list[Fraction], k: int) -> Fraction:
    """∫ (t + 2)ᵏ, from those moments of t that are known so far."""
    return sum((comb(k, i) * 2 ** (k - i) * m for i, m in enumerate(moments[: k + 1])), Fraction())


def _moments(degree: int) -> list[Fraction]:
    moments = [Fraction(1)]
    for k in range(1, degree + 1):
        moments.append(_on_right_third(moments, k) / (2 * 3**k - 2))
    return moments


def _moments_up_to(x: Fraction, whole: list[Fraction]) -> list[Fraction]:
    """∫ tᵏ dμ over [0, x] for each k.

    Each is an affine function of the same integral at the point that x goes to when its third is
    stretched. A rational point ends in a gap, or comes back to where it was, which gives an equation.
    """
    orbit: dict[Fraction, list[Fraction]] = {}
    point = x
    while 0 < point < 1 and point not in orbit:
        if len(orbit) > _LONGEST_ORBIT:
            raise Declined
        orbit[point] = []
        point = min(3 * point, Fraction(1)) if 3 * point <= 2 else 3 * point - 2
    path = list(orbit)
    last = orbit.get(point, whole if point >= 1 else [Fraction()] * len(whole))
    for k in range(len(whole)):
        scale = Fraction(1, 2 * 3**k)
        images = [*(orbit[p] for p in path[1:]), last][: len(path)]
        offsets = [
            whole[k] + _on_right_third(image[:k], k) if 3 * p > 2 else Fraction()
            for p, image in zip(path, images, strict=True)
        ]
        if point in orbit:
            cycle = offsets[path.index(point) :]
            value = sum(scale ** (i + 1) * c for i, c in enumerate(cycle)) / (1 - scale ** len(cycle))
        else:
            value = last[k]
        for p, offset in zip(reversed(path), reversed(offsets), strict=True):
            value = scale * (offset + value)
            orbit[p].append(value)
    return orbit.get(x, last)


def cantor_integral(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A polynomial against the Cantor measure, between rational ends."""
    coefficients = coefficients_of(integrand, x)
    a, b = (Fraction(int(end > 0)) if end.is_infinite else as_fraction(end) for end in (low, high))
    if coefficients is None or a is None or b is None or max(coefficients, default=0) > HIGHEST_DEGREE:
        raise Declined
    whole = _moments(max(coefficients, default=0))
    below, above = _moments_up_to(a, whole), _moments_up_to(b, whole)
    return sp.Add(*(c * sp.Rational(above[k] - below[k]) for k, c in coefficients.items()))
