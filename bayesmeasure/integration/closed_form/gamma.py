"""∫₀^∞ u^(s−1) e^(−ru) du = Γ(s)/rˢ for s > 0 and r > 0, and ∞ otherwise; its parts; its relatives."""

from collections.abc import Callable

import sympy as sp

from bayesmeasure.integration.closed_form.ends import divergence
from bayesmeasure.integration.closed_form.integral import Integral
from bayesmeasure.integration.closed_form.powers import power_integral
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.symbolic import build, exp, fold, power, substitute, times

_MOST_LOGS = 4


def logs_of(integral: Integral) -> dict[sp.Expr, int]:
    """{base: k} for the factors (log base)ᵏ with small k."""
    return {
        base.args[0]: int(k)
        for base, k in integral.powers.items()
        if isinstance(base, sp.log) and k.is_Integer and 0 < k <= _MOST_LOGS
    }


def differentiated(formula: Callable[..., sp.Expr], *at: tuple[sp.Expr, int]) -> sp.Expr:
    """A mixed derivative of `formula`, given (value, order) for each argument.

    Differentiating ∫ uˢ f(u) du in s brings down log u.
    """
    if not any(order for _, order in at):
        return formula(*(value for value, _ in at))
    symbols = {sp.Dummy(positive=True): pair for pair in at}
    derivative = formula(*symbols).diff(*((symbol, order) for symbol, (_, order) in symbols.items()))
    return substitute(derivative, {symbol: value for symbol, (value, _) in symbols.items()})


def gamma_integral(s: sp.Expr, rate: sp.Expr, low: sp.Expr, high: sp.Expr, known: Integral) -> sp.Expr | None:
    """∫ u^(s−1) e^(−rate·u) du over low < u < high, for low ≥ 0."""
    if not known.is_positive(rate):
        if known.is_zero(rate):
            return power_integral(s, low, high, known)
        return sp.oo if high is sp.oo or not (known.is_positive(s) or known.is_positive(low)) else None
    if not (known.facts.is_positive(s) or known.is_positive(low) or known.is_positive(s)):
        return sp.oo
    if low == 0 and high is sp.oo:
        part = build(sp.gamma, s)
    elif low == 0 or (high is not sp.oo and known.facts.is_positive(s - rate * high)):  # left of the peak
        part = build(sp.lowergamma, s, fold(rate * high)) - build(sp.lowergamma, s, fold(rate * low))
    else:
        beyond = 0 if high is sp.oo else build(sp.uppergamma, s, fold(rate * high))
        part = build(sp.uppergamma, s, fold(rate * low)) - beyond
    return times(part, power(rate, -s))


@INTEGRALS.rule(80)
def gamma(integral: Integral) -> sp.Expr | None:
    """uᵖ exp(b uᶜ) (log u)ᵏ for a positive linear u, through v = uᶜ. The inverse Gamma has c = −1."""
    if len(integral.exponent) != 1:
        return None
    x, logs = integral.x, logs_of(integral)
    ((term, b),) = integral.exponent.items()
    inner, c = term.as_base_exp()
    bases = {*logs, *integral.without(*map(sp.log, logs)).powers}
    if term != x:
        bases.add(inner)
    if len(bases) != 1 or x in c.free_symbols:
        return None
    (u,) = bases
    if (line := integral.line(u)) is None or not integral.facts.is_nonnegative(u):
        return None
    scale = sp.S.One
    if term == x:
        scale, b = exp(times(b, line[1])), times(sp.S(line[0]), b)
    low, high = integral.range_of(*line)
    if not (side := integral.sign(c)):
        return None
    if side < 0 and not integral.is_positive(low):
        low = sp.S.Zero
    ends = [end if end in (0, sp.oo) else power(end, c) for end in (low, high)]
    if side < 0:
        ends = [{sp.S.Zero: sp.oo, sp.oo: sp.S.Zero}.get(end, end) for end in ends[::-1]]
    s = fold((integral.powers.get(u, 0) + 1) / c)
    if not logs:
        value = gamma_integral(s, -b, ends[0], ends[1], integral)
        return None if value is None else integral.times(times(scale, power(side * c, -1)), value)
    if ends != [0, sp.oo]:
        return None
    if not (integral.is_positive(s) and integral.is_positive(-b)):
        return divergence(integral) or None
    complete = differentiated(lambda s: build(sp.gamma, s) * power(-b, -s), (s, logs[u]))
    return scale * complete / (side * c ** (logs[u] + 1))


@INTEGRALS.rule(120)
def gamma_race(integral: Integral) -> sp.Expr | None:
    """∫₀^∞ x^(s−1) e^(−rx) γ(a, cx) dx = Γ(a + s) r^(−s) B(a, s; c/(c + r)): which Gamma time is first?"""
    x = integral.x
    others = integral.without(x).powers
    if (
        integral.exponent.keys() != {x}
        or list(others.values()) != [1]
        or (integral.low, integral.high) != (0, sp.oo)
    ):
        return None
    (part,) = others
    if not isinstance(part, sp.lowergamma | sp.uppergamma) or x not in integral.others:
        return None
    a, c, s, r = part.args[0], part.args[1] / x, fold(integral.powers[x] + 1), -integral.exponent[x]
    if a.has(x) or c.has(x) or not all(map(integral.is_positive, (a, c, s, r))):
        return None
    share = (
        build(sp.betainc, a, s, 0, c / (c + r))
        if isinstance(part, sp.lowergamma)
        else build(sp.betainc, s, a, 0, r / (c + r))
    )
    return build(sp.gamma, fold(a + s)) * power(r, -s) * share


@INTEGRALS.rule(110)
def bessel(integral: Integral) -> sp.Expr | None:
    """∫₀^∞ x^(s−1) exp(−ax − b/x) dx = 2 (b/a)^(s/2) Kₛ(2√(ab)): the generalised inverse Gaussian."""
    x = integral.x
    if integral.exponent.keys() != {x, 1 / x} or not integral.powers.keys() <= {x}:
        return None
    if (integral.low, integral.high) != (0, sp.oo):
        return None
    s, a, b = fold(integral.powers.get(x, sp.S.Zero) + 1), -integral.exponent[x], -integral.exponent[1 / x]
    if not (integral.is_nonnegative(a) and integral.is_nonnegative(b)):
        return sp.oo
    for term, rate in ((x, a), (1 / x, b)):
        if not integral.is_positive(rate):
            return integral.but(exponent={t: c for t, c in integral.exponent.items() if t != term}).value()
    z = 2 * sp.sqrt(a) * sp.sqrt(b)
    if s.is_Rational and s.q == 2 and abs(s) < 8:  # Kₛ is elementary at half-integers
        n = int(abs(s))
        series = sum(
            sp.factorial(n + j) / (sp.factorial(j) * sp.factorial(n - j) * (2 * z) ** j) for j in range(n + 1)
        )
        k = sp.sqrt(sp.pi) * exp(-z) * series / (2 * power(a, sp.S(1) / 4) * power(b, sp.S(1) / 4))
    else:
        k = sp.besselk(s, z)
    return 2 * power(b, s / 2) * power(a, -s / 2) * k
