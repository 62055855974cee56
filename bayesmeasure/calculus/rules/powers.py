"""∫ uᵖ du = uᵖ⁺¹/(p + 1), or log u for p = −1; and polynomials."""

import sympy as sp

from bayesmeasure.calculus.numbers import fold, power
from bayesmeasure.calculus.rules.cases import total
from bayesmeasure.calculus.rules.integral import Integral, Polynomial, value_at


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


def constant(integral: Integral) -> sp.Expr | None:
    """∫ dx is the length."""
    if integral.powers or integral.exponent:
        return None
    return total([integral.high, -integral.low])


def single_power(integral: Integral) -> sp.Expr | None:
    """A power of a linear function that is positive on the interval."""
    if integral.exponent or len(integral.powers) != 1:
        return None
    ((base, p),) = integral.powers.items()
    if (line := integral.line(base)) is None or not integral.facts.is_nonnegative(base):
        return None
    return power_integral(p + 1, *integral.range_of(*line), integral)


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
