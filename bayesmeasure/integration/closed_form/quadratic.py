"""Powers of a quadratic Q = au² + d, where u = x − centre.

Student's integral is ∫ Qᵖ du = B(½, −p − ½) d^(p+½)/√a over ℝ. Where 2p is an integer, a recurrence
leads to atan, asin or log.
"""

import sympy as sp

from bayesmeasure.integration.closed_form.beta import beta_function
from bayesmeasure.integration.closed_form.ends import divergence, limit
from bayesmeasure.integration.closed_form.integral import (
    Integral,
    coefficients_of,
    completed_square,
    value_at,
)
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.symbolic import fold, power

_HALF = sp.S.Half


def primitive(k: int, p: sp.Rational, a: sp.Expr, d: sp.Expr, u: sp.Expr, known: Integral) -> sp.Expr:
    """∫ uᵏ Qᵖ du where Q > 0, for a half-integer p, or for an integer p if a and d are positive."""
    q = a * u**2 + d
    if k >= 2:
        return (primitive(k - 2, p + 1, a, d, u, known) - d * primitive(k - 2, p, a, d, u, known)) / a
    if k == 1:
        return sp.log(q) / (2 * a) if p == -1 else q ** (p + 1) / (2 * a * (p + 1))
    if p > -_HALF:
        return (u * q**p + 2 * p * d * primitive(0, p - 1, a, d, u, known)) / (2 * p + 1) if p else u
    if p < -1:
        return ((2 * p + 3) * primitive(0, p + 1, a, d, u, known) - u * q ** (p + 1)) / (2 * (p + 1) * d)
    if p == -1:
        return sp.atan(u * sp.sqrt(a) / sp.sqrt(d)) / (sp.sqrt(a) * sp.sqrt(d))
    if known.is_positive(-a):
        return sp.asin(u * sp.sqrt(-a) / sp.sqrt(d)) / sp.sqrt(-a)
    if known.is_positive(d):
        return sp.asinh(u * sp.sqrt(a) / sp.sqrt(d)) / sp.sqrt(a)
    side = 1 if known.is_positive(u.xreplace({known.x: known.high})) else -1
    return side * sp.log(side * sp.sqrt(a) * u + sp.sqrt(q)) / sp.sqrt(a)


@INTEGRALS.rule(160)
def quadratic_power(integral: Integral) -> sp.Expr | None:
    """A polynomial times a power of a quadratic."""
    x = integral.x
    if integral.exponent or len(integral.others) != 1:
        return None
    ((base, p),) = integral.others.items()
    if (square := completed_square(base, x)) is None:
        return None
    a, centre, d = square
    if integral.is_zero(coefficients_of(base, x)[2]):  # type: ignore[index]
        line = value_at({k: c for k, c in (coefficients_of(base, x) or {}).items() if k < 2}, x)
        return integral.of(integral.without(base).integrand * power(line, p))
    terms = integral.polynomial(centre)
    if integral.is_whole_line and integral.is_positive(a) and integral.is_positive(d):
        if not integral.is_positive(fold(-2 * p - max(terms) - 1)):
            return divergence(integral) or None
        halves = {_HALF * (k + 1): c for k, c in terms.items() if k % 2 == 0}
        return sp.Add(
            *(c * beta_function(h, fold(-p - h)) * power(d, fold(p + h)) * a**-h for h, c in halves.items())
        )
    if integral.is_zero(d):
        return integral.of(integral.without(base).integrand * power(a * (x - centre) ** 2, p))
    if p.is_Integer and abs(p) <= 8:
        return None  # a rational function
    if p.is_Rational and p.q == 2 and abs(p) <= 8 and max(terms) <= 12:
        if (infinite := divergence(integral)) != 0:
            return infinite
        f = sp.Add(*(c * primitive(k, p, a, d, x - centre, integral) for k, c in terms.items()))
        return limit(f, integral, 1) - limit(f, integral, -1)
    if centre == 0 and base == a * x**2 + d:
        return None  # left to the substitution u = x²
    return integral.of(value_at(terms, x) * power(a * x**2 + d, p), *integral.range_of(1, centre))


@INTEGRALS.rule(170)
def two_roots(integral: Integral) -> sp.Expr | None:
    """√u √v = √(uv), for linear u and v."""
    if integral.exponent or len(integral.others) != 2:
        return None
    (u, p), (v, q) = sorted(integral.others.items(), key=lambda item: item[1].as_coeff_Add()[0])
    if not all(e.is_Rational and e.q == 2 and abs(e) < 8 for e in (p, q)):
        return None
    if not all(integral.line(base) and integral.facts.is_nonnegative(base) for base in (u, v)):
        return None
    return quadratic_power(integral.without(u).times_power(v, -p).times_power(sp.expand_mul(u * v), p))


@INTEGRALS.rule(175)
def logarithm_over_quadratic(integral: Integral) -> sp.Expr | None:
    """∫ log((x − y)² + t²)/((x − m)² + s²) dx = (π/s) log((m − y)² + (s + t)²) over ℝ.

    This is Poisson's formula for log|z − y + it|², which is harmonic in the upper half plane.
    """
    bases = {p: base for base, p in integral.powers.items()}
    if integral.exponent or not integral.is_whole_line or len(integral.powers) != 2:
        return None
    if not isinstance(logarithm := bases.get(sp.S.One), sp.log) or sp.S.NegativeOne not in bases:
        return None
    inner, outer = (completed_square(q, integral.x) for q in (logarithm.args[0], bases[sp.S.NegativeOne]))
    if inner is None or outer is None:
        return None
    (a, y, c), (b, m, d) = inner, outer
    if not (all(map(integral.is_positive, (a, b, d))) and integral.is_nonnegative(c)):
        return None
    s, t = sp.sqrt(d / b), sp.sqrt(c / a)
    return sp.pi * sp.log(a * ((m - y) ** 2 + (s + t) ** 2)) / (b * s)
