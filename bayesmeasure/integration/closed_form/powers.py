"""∫ uᵖ du = uᵖ⁺¹/(p + 1), or log u for p = −1; and polynomials."""

import math
from fractions import Fraction

import sympy as sp
from sympy.polys.rings import PolyRing

from bayesmeasure.integration.closed_form.cases import total
from bayesmeasure.integration.closed_form.integral import Integral, Polynomial, coefficients_of, value_at
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.symbolic import as_fraction, fold, from_fraction, power

_RING = PolyRing("x", sp.ZZ)


def antiderivative(p: Polynomial) -> Polynomial:
    """The antiderivative of a polynomial that vanishes at 0."""
    return {k + 1: c / (k + 1) for k, c in p.items()}


def power_integral(s: sp.Expr, low: sp.Expr, high: sp.Expr, known: Integral) -> sp.Expr:
    """∫ u^(s−1) du over low < u < high, for low ≥ 0."""
    s = fold(s)
    if high is sp.oo:
        return -power(low, s) / s if known.is_positive(-s) and known.is_positive(low) else sp.oo
    if not known.facts.is_positive(s) and not known.is_positive(low):
        return power(high, s) / s if known.is_positive(s) else sp.oo
    if known.is_zero(s):
        return sp.log(high) - sp.log(low)
    return (power(high, s) - (0 if low == 0 else power(low, s))) / s


@INTEGRALS.rule(20)
def constant(integral: Integral) -> sp.Expr | None:
    """∫ dx is the length."""
    if integral.powers or integral.exponent:
        return None
    return total([integral.high, -integral.low])


@INTEGRALS.rule(30)
def single_power(integral: Integral) -> sp.Expr | None:
    """A power of a linear function that is positive on the interval."""
    if integral.exponent or len(integral.powers) != 1:
        return None
    ((base, p),) = integral.powers.items()
    if (line := integral.line(base)) is None or not integral.facts.is_nonnegative(base):
        return None
    return power_integral(p + 1, *integral.range_of(*line), integral)


@INTEGRALS.rule(60)
def rational_polynomial(integral: Integral) -> sp.Expr | None:
    """A polynomial with rational coefficients between rational ends, in integer arithmetic."""
    low, high = as_fraction(integral.low), as_fraction(integral.high)
    if integral.exponent or low is None or high is None:
        return None
    factors = []
    for base, p in integral.powers.items():
        if not (p.is_Integer and p > 0 and (found := coefficients_of(base, integral.x))):
            return None
        numbers = {(k,): value for k, c in found.items() if (value := as_fraction(c)) is not None}
        if len(numbers) < len(found):
            return None
        factors.append((numbers, int(p), math.lcm(*(c.denominator for c in numbers.values()))))
    degree = sum(max(numbers)[0] * p for numbers, p, _ in factors)
    bits = sum(p * scale.bit_length() for _, p, scale in factors)
    if degree > 400 or bits > 2500:
        return None
    product = math.prod(_RING({k: int(c * scale) for k, c in f.items()}) ** p for f, p, scale in factors)
    area = sum(
        Fraction(int(c), k + 1) * (high ** (k + 1) - low ** (k + 1)) for (k,), c in _RING(product).items()
    )
    ratio = Fraction(area, math.prod(scale**p for _, p, scale in factors))
    return from_fraction(ratio) if integral.is_numerical else sp.Rational(ratio)


@INTEGRALS.rule(70)
def polynomial(integral: Integral) -> sp.Expr | None:
    """A polynomial. Towards ±∞ its highest term that is not 0 decides."""
    if integral.exponent or integral.others:
        return None
    primitive = antiderivative(integral.polynomial())
    if not (integral.low.is_infinite or integral.high.is_infinite):
        return value_at(primitive, integral.high) - value_at(primitive, integral.low)
    for k in sorted(primitive, reverse=True):
        if side := integral.sign(primitive[k]):
            ends = ((integral.high, side), (integral.low, side * (-1) ** (k - 1)))
            return total([sign * sp.oo for end, sign in ends if end.is_infinite])
    return sp.S.Zero
