"""Integrals that give, or hold, the modified Bessel functions I and K."""

import sympy as sp
from sympy.simplify.fu import TR8

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.integration.closed_form.integral import Integral, completed_square
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.regions import Facts, linear, terms_in
from bayesmeasure.symbolic import build, exp, fold, power

#: The highest order for which K at a half-integer is written out, and the most derivatives that are taken.
_MOST_TERMS = 8
_HALF = sp.S.Half


def harmonic(exponent: dict[sp.Expr, sp.Expr], x: sp.Symbol, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """(κ, m) with κ ≥ 0, if the exponent is κ cos(x − m) plus a constant."""
    if not exponent or not all(term.has(sp.sin, sp.cos) for term in exponent):
        return None
    (first, size), *others = exponent.items()
    line = linear(first.args[0], x) if isinstance(first, sp.cos) and not others else None
    if line and line[0] in (1, -1) and facts.is_nonnegative(size) and (line[1] == 0 or line[1].free_symbols):
        return size, -line[1] / line[0]
    whole, cosine, sine = sp.Add(*(c * term for term, c in exponent.items())), sp.cos(x), sp.sin(x)
    opened = {}
    for wave in (wave for wave in whole.atoms(sp.sin, sp.cos) if wave.has(x)):
        if not (line := linear(wave.args[0], x)) or line[0] not in (1, -1):
            return None
        opened[wave] = wave.func(line[1]) * cosine + line[0] * wave.func(line[1] + sp.pi / 2) * sine
    terms = terms_in(whole.xreplace(opened), x)
    if fold(terms.pop(cosine**2, sp.S.Zero) - terms.pop(sine**2, sp.S.Zero)) != 0 or not terms:
        return None
    if not terms.keys() <= {cosine, sine}:
        return None
    a, b = (terms.get(wave, sp.S.Zero) for wave in (cosine, sine))
    if line and not others and isinstance(first, sp.cos) and facts.is_nonnegative(size):
        m = -line[1] / line[0]
        return size, fold(m - 2 * sp.pi * sp.floor((m + sp.pi) / (2 * sp.pi)))
    return sp.sqrt(tidy(a**2 + b**2, facts)), sp.atan2(b, a)


@INTEGRALS.rule(205)
def over_a_turn(integral: Integral) -> sp.Expr | None:
    """∫ exp(κ cos(x − m)) cos(nx + φ) dx = 2π Iₙ(κ) cos(nm + φ) over one turn, for whole n."""
    x = integral.x
    if not integral.exponent or fold(integral.high - integral.low) != 2 * sp.pi:
        return None
    if any(term.is_Pow or term.is_Mul for term in integral.exponent):  # squares would leave a constant behind
        return None
    if not all(
        isinstance(base, sp.sin | sp.cos) and p.is_Integer and 0 < p <= 4
        for base, p in integral.powers.items()
    ):
        return None
    if (found := harmonic(integral.exponent, x, integral.facts)) is None:
        return None
    size, centre = found
    if centre.has(sp.atan2) and integral.powers:
        return None
    waves = terms_in(
        sp.expand_mul(TR8(sp.expand(TR8(sp.Mul(*(b**p for b, p in integral.powers.items())))))), x
    )
    value = waves.pop(sp.S.One, 0) * sp.besseli(0, size)
    for wave, c in waves.items():
        line = linear(wave.args[0], x) if isinstance(wave, sp.sin | sp.cos) else None
        if not line or not integral.facts.is_integer(line[0]):
            return None
        value += c * sp.besseli(abs(line[0]), size) * wave.func(line[0] * centre + line[1])
    return 2 * sp.pi * value


@INTEGRALS.rule(115)
def against_a_decay(integral: Integral) -> sp.Expr | None:
    """∫₀^∞ x^(ν/2) e^(−cx) I_ν(b√x) dx = (b/2)^ν c^(−ν−1) exp(b²/4c). Each −d/dc brings down one more x."""
    x, others = integral.x, integral.without(integral.x).others
    if list(others.values()) != [1] or not isinstance(bessel := next(iter(others)), sp.besseli):
        return None
    order, b = bessel.args[0], tidy(bessel.args[1] / sp.sqrt(x), integral.facts)
    extra = fold(sp.expand_mul(integral.powers.get(x, 0) - order / 2))
    if (
        (integral.low, integral.high) != (0, sp.oo)
        or not integral.exponent.keys() <= {x}
        or sp.Tuple(b, order).has(x)
    ):
        return None
    if not (extra.is_Integer and 0 <= extra <= _MOST_TERMS and integral.facts.is_nonnegative(b)):
        return None
    factor = integral.without(x).polynomial()
    if not integral.facts.is_positive(order + 1) or max(factor) > _MOST_TERMS:
        return None
    if not integral.is_positive(c := -integral.exponent.get(x, sp.S.Zero)):
        return sp.oo if list(factor) == [0] else None
    ratio = b**2 / (4 * c)

    def moment(k: int) -> sp.Expr:
        """The k-th derivative is a Laguerre polynomial."""
        terms = (
            sp.binomial(k, j) * sp.Mul(*(order + i + 1 for i in range(j, k))) * ratio**j for j in range(k + 1)
        )
        return sp.Add(*terms) / c**k

    plain = power(b, order) * power(2, -order) * power(c, -order - 1) * exp(ratio)
    return plain * sp.Add(*(coefficient * moment(k + int(extra)) for k, coefficient in factor.items()))


@INTEGRALS.rule(208)
def basset(integral: Integral) -> sp.Expr | None:
    """∫ cos(wx) (x² + a²)^(−ν−1/2) dx = 2√π (|w|/2a)^ν K_ν(a|w|)/Γ(ν + 1/2) over the line, for ν > 0."""
    x, waves = integral.x, [base for base in integral.powers if isinstance(base, sp.sin | sp.cos)]
    if len(waves) != 1 or len(integral.powers) != 2 or integral.exponent or not integral.is_whole_line:
        return None
    ((base, p),) = integral.without(*waves).powers.items()
    square, line = completed_square(base, x), linear(waves[0].args[0], x)
    if integral.powers[waves[0]] != 1 or p == -1 or p.has(x) or not square or not line:
        return None
    order, (lead, centre, rest) = fold(-p - _HALF), square
    if not all(map(integral.facts.is_positive, (order, lead, rest))):
        return None
    a = sp.sqrt(rest / lead)
    z, height = a * sp.Abs(line[0]), waves[0].func(line[0] * centre + line[1])
    if order.is_Rational and order.q == 2 and order < _MOST_TERMS:
        n, f = int(order), sp.factorial
        decay = exp(-z) * sum(
            f(2 * n - j) * f(n) * (2 * z) ** j / (f(2 * n) * f(j) * f(n - j)) for j in range(n + 1)
        )
    elif integral.is_zero(line[0]):
        decay = sp.S.One
    else:
        decay = 2 * power(z / 2, order) * sp.besselk(order, z) / build(sp.gamma, order)
    mass = (
        sp.sqrt(sp.pi) * build(sp.gamma, order) / build(sp.gamma, -p) * power(lead, p) * power(a, -2 * order)
    )
    return mass * decay * height
