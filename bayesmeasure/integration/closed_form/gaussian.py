"""∫ exp(ax² + bx) dx = √(π/−a) exp(−b²/4a) for a < 0; its parts; and the same times polynomials and erf."""

import sympy as sp

from bayesmeasure.integration.closed_form.ends import divergence
from bayesmeasure.integration.closed_form.integral import Integral, Polynomial, value_at
from bayesmeasure.integration.closed_form.powers import antiderivative
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.regions import NONPOSITIVE, linear
from bayesmeasure.symbolic import exp, factored, fold, plus, power, times

_ZERO = sp.S.Zero


def reduced(p: Polynomial, a: sp.Expr, b: sp.Expr) -> tuple[Polynomial, sp.Expr]:
    """(q, c) with ∫ p e^E dx = q e^E + c ∫ e^E dx for E = ax² + bx: that is, p = q′ + qE′ + c."""
    if a == 0 and b == 0:
        return antiderivative(p), _ZERO
    q: Polynomial = {}
    for k in range(max(p, default=0), -1, -1):
        rest = p.get(k, _ZERO) - (k + 1) * q.get(k + 1, _ZERO)
        if a == 0:
            q[k] = factored(rest / b)
        elif k:
            q[k - 1] = factored((rest - b * q.get(k, _ZERO)) / (2 * a))
    return q, _ZERO if a == 0 else fold(rest - b * q.get(0, _ZERO))


def erf_difference(low: sp.Expr, high: sp.Expr, known: Integral) -> sp.Expr:
    """erf(high) − erf(low), written with tails where both are on one side of 0."""
    if low is -sp.oo:
        return sp.S(2) if high is sp.oo else sp.erfc(-high)
    if high is sp.oo:
        return sp.erfc(low)
    if low != 0 and known.facts.is_nonnegative(low):
        return sp.erfc(low) - sp.erfc(high)
    if high != 0 and known.facts.signs(high) <= NONPOSITIVE:
        return sp.erfc(-high) - sp.erfc(-low)
    return sp.erf(high) - sp.erf(low)


def _effective(integral: Integral) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) of a quadratic exponent, with a leading coefficient that is not 0."""
    if (exponent := integral.quadratic_exponent()) is None:
        return None
    a, b = exponent
    if integral.is_zero(a):
        return _ZERO, _ZERO if integral.is_zero(b) else b
    return a, b


@INTEGRALS.rule(90)
def gaussian(integral: Integral) -> sp.Expr | None:
    """A polynomial times exp(ax² + bx), where a may be 0."""
    if integral.others or not integral.exponent or (exponent := _effective(integral)) is None:
        return None
    a, b = exponent
    if a == 0 and b == 0:
        return integral.but(exponent={}).value()
    ends = ((integral.high, 1), (integral.low, -1))
    if any(end.is_infinite and not integral.is_positive(-a if a != 0 else -side * b) for end, side in ends):
        return divergence(integral)
    q, c = reduced(integral.polynomial(), a, b)
    value = sp.Add(
        *(
            side * value_at(q, end) * exp(fold(a * end**2 + b * end))
            for end, side in ends
            if not end.is_infinite
        )
    )
    if c == 0:
        return value
    side = -1 if integral.is_positive(-a) else 1
    root, centre = sp.sqrt(factored(side * a)), factored(-b / (2 * a))
    low, high = (
        end if end.is_infinite else root * fold(end - centre) for end in (integral.low, integral.high)
    )
    part = erf_difference(low, high, integral) if side < 0 else sp.erfi(high) - sp.erfi(low)
    peak = exp(fold(-(b**2) / (4 * factored(a))))
    return plus(value, times(c, sp.sqrt(sp.pi), peak, part / 2, power(root, -1)))


@INTEGRALS.rule(100)
def gaussian_erf(integral: Integral) -> sp.Expr | None:
    """E erf(α + βZ) = erf(α/√(1 + β²)) for Z with density e^(−z²)/√π, and two orthant probabilities."""
    errors = [
        base for base, p in integral.powers.items() if isinstance(base, sp.erf | sp.erfc) and p in (1, 2)
        for _ in range(p)
    ]  # fmt: skip
    if not errors or set(errors) != integral.powers.keys() or not (exponent := integral.quadratic_exponent()):
        return None
    a, b = exponent
    lines = [line for error in errors if (line := linear(error.args[0], integral.x))]
    if len(lines) != len(errors) or not integral.is_positive(-a):
        return None
    root, centre = sp.sqrt(factored(-a)), factored(-b / (2 * a))
    mass = sp.sqrt(sp.pi) * exp(fold(-(b**2) / (4 * factored(a)))) / root
    alphas = [factored(slope * centre + intercept) for slope, intercept in lines]
    betas = [slope / root for slope, _ in lines]
    if integral.is_whole_line and len(errors) == 1:
        return mass * errors[0].func(alphas[0] / sp.sqrt(factored(1 + betas[0] ** 2)))
    if any(alpha != 0 for alpha in alphas):
        return None
    # Each factor is offset + side · erf.
    offsets, sides = zip(*((1, -1) if isinstance(e, sp.erfc) else (0, 1) for e in errors), strict=True)
    if integral.is_whole_line and len(errors) == 2:
        correlation = betas[0] * betas[1] / sp.sqrt(factored((1 + betas[0] ** 2) * (1 + betas[1] ** 2)))
        return mass * (offsets[0] * offsets[1] + sides[0] * sides[1] * 2 * sp.asin(correlation) / sp.pi)
    halves = {(centre, sp.oo): 1, (-sp.oo, centre): -1}
    if len(errors) == 1 and (half := halves.get((integral.low, integral.high))):
        return mass * (sp.S.Half * offsets[0] + half * sides[0] * sp.atan(betas[0]) / sp.pi)
    return None
