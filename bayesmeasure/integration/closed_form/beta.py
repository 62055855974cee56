"""∫₀¹ t^(a−1) (1 − t)^(b−1) dt = B(a, b) for a > 0 and b > 0, and ∞ otherwise; and its parts.

A Möbius map carries any two powers of linear functions to this integral.
"""

import sympy as sp

from bayesmeasure.integration.closed_form.ends import divergence
from bayesmeasure.integration.closed_form.gamma import differentiated, logs_of
from bayesmeasure.integration.closed_form.integral import Integral
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.symbolic import as_fraction, build, factored, fold, power

_ZERO, _ONE = sp.S.Zero, sp.S.One


def beta_function(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """B(a, b), as gamma functions, which later steps cancel and recognise."""
    return build(sp.gamma, a) * build(sp.gamma, b) / build(sp.gamma, fold(a + b))


def beta_integral(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr, known: Integral) -> sp.Expr | None:
    """∫ t^(a−1) (1 − t)^(b−1) dt over low < t < high, within (0, 1)."""
    for exponent, distance in ((a, low), (b, 1 - high)):
        if not (
            known.facts.is_positive(exponent) or known.is_positive(distance) or known.is_positive(exponent)
        ):
            return sp.oo
    if (low, high) == (0, 1):
        return beta_function(a, b)
    if not (known.is_positive(a) and known.is_positive(b)):
        return None
    if high == 1:  # a tail is written from its own end, so that it keeps its digits
        return build(sp.betainc, b, a, 0, factored(1 - low))
    return build(sp.betainc, a, b, low, high)


def _is_elementary(integral: Integral, exponents: list[sp.Expr]) -> bool:
    """Whether other rules give a part of the integral in elementary functions."""
    small = [
        (value := as_fraction(p)) is not None and abs(value) <= 8 and value.denominator for p in exponents
    ]
    return bool(integral.polynomial_bases) or all(denominator in (1, 2) for denominator in small)


@INTEGRALS.rule(50)
def beta(integral: Integral) -> sp.Expr | None:
    """The complete integral, and the parts that are not elementary."""
    return _beta(integral, elementary_too=False)


@INTEGRALS.rule(270)
def incomplete_beta(integral: Integral) -> sp.Expr | None:
    """The parts that other rules have left."""
    return _beta(integral, elementary_too=True)


def _beta(integral: Integral, *, elementary_too: bool) -> sp.Expr | None:
    """uᵖ v^q (log u)ʲ (log v)ᵏ, for positive linear u and v."""
    logs = logs_of(integral)
    bases = list(dict.fromkeys([*integral.without(*map(sp.log, logs)).powers, *logs]))
    if integral.exponent or not 1 <= len(bases) <= 2:
        return None
    if len(bases) == 1:  # a log and the power of its base; the other base is the distance to the far end
        line = integral.line(bases[0])
        if line is None or not logs or (far := integral.range_of(*line)[1]) is sp.oo:
            return None
        bases.append(fold(far - bases[0]))
    first, second = map(integral.line, bases)
    if first is None or second is None or not all(map(integral.facts.is_nonnegative, bases)):
        return None
    u, v = bases
    if first[0] == second[0]:
        if not (order := integral.sign(v - u)):
            return integral.without(v).times_power(u, integral.powers.get(v, 0)).value() if not logs else None
        if order < 0:
            u, v, first = v, u, second
    p, q = (integral.powers.get(base, _ZERO) for base in (u, v))
    ends = integral.range_of(*first)
    if (u + v).has(integral.x):  # t = u/v, where v = u + width
        width = fold(v - u)
        low, high = (_ONE if end is sp.oo else factored(end / (end + width)) for end in ends)
    else:  # t = u/width, where v = width − u
        width = fold(u + v)
        low, high = (factored(end / width) for end in ends)

    def parameters(p: sp.Expr, q: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        return fold(p + 1), fold(-p - q - 1 if (u + v).has(integral.x) else q + 1)

    if (low, high) != (0, 1) and (logs or (not elementary_too and _is_elementary(integral, [p, q]))):
        return None
    if not logs:
        value = beta_integral(*parameters(p, q), low, high, integral)
        return None if value is None else integral.times(power(width, fold(p + q + 1)), value)
    if not all(map(integral.is_positive, parameters(p, q))):
        return divergence(integral) or None
    return differentiated(
        lambda p, q: power(width, p + q + 1) * beta_function(*parameters(p, q)),
        (p, logs.get(u, 0)),
        (q, logs.get(v, 0)),
    )


@INTEGRALS.rule(140)
def three_powers(integral: Integral) -> sp.Expr | None:
    """∫ (x − l)^(a−1) (h − x)^(b−1) w(x)^(−a−b) dx = B(a, b) (h − l)^(a+b−1) / (w(h)ᵃ w(l)ᵇ), w linear."""
    x, low, high = integral.x, integral.low, integral.high
    others = [base for base in integral.powers if base not in (x - low, high - x)]
    if integral.exponent or len(others) != 1 or low.is_infinite or high.is_infinite:
        return None
    a, b = (fold(integral.powers.get(base, _ZERO) + 1) for base in (x - low, high - x))
    if integral.line(w := others[0]) is None or fold(a + b + integral.powers[w]) != 0:
        return None
    left, right = (fold(w.xreplace({x: end})) for end in (low, high))
    if not (integral.is_positive(left) and integral.is_positive(right)):
        return None
    if not (integral.is_positive(a) and integral.is_positive(b)):
        return sp.oo
    return beta_function(a, b) * power(high - low, fold(a + b - 1)) * power(right, -a) * power(left, -b)
