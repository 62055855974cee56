"""Sums with an antidifference: Σ (F(k + 1) − F(k)) = F(high + 1) − F(low).

That covers polynomials, geometric series, ratios of two gamma functions, and with ψ and ζ as F, powers.
"""

import sympy as sp

from bayesmeasure.analysis.tidy import highest_of_each_class, integer_gap
from bayesmeasure.integration.closed_form.cases import holds, sign
from bayesmeasure.integration.closed_form.integral import Polynomial, shifted, value_at
from bayesmeasure.integration.closed_form.rational import partial_fractions
from bayesmeasure.integration.closed_form.registry import ELEMENTARY_SERIES, SPECIAL_SERIES
from bayesmeasure.integration.closed_form.series.summand import Series
from bayesmeasure.regions import nonnegative, positive, zero
from bayesmeasure.symbolic import Held, as_fraction, build, factored, fold, power, substitute

_ZERO, _ONE = sp.S.Zero, sp.S.One
#: Past this degree an antidifference costs more than adding up the terms.
_HIGHEST_DEGREE = 24


def leading(series: Series) -> tuple[int, int]:
    """The degree of the polynomial factor and the sign of its leading coefficient, 0 if it vanishes."""
    for degree in sorted(series.polynomial, reverse=True):
        if side := sign(series.polynomial[degree], series.facts):
            return degree, side
    return 0, 0


def diverging(series: Series) -> sp.Expr:
    """The value of a series up to ∞ that does not converge absolutely, its other factors being positive."""
    if not (side := leading(series)[1] * sign(series.geometric_at(series.low), series.facts)):
        return _ZERO
    return side * sp.oo if holds(positive(series.ratio), series.facts) else sp.nan


def is_within_radius(z: sp.Expr, series: Series) -> bool:
    """Whether |z| < 1."""
    return holds(positive(1 - z), series.facts) and holds(positive(1 + z), series.facts)


def falling_factorials(p: Polynomial) -> Polynomial:
    """The cⱼ with p(k) = Σ cⱼ k(k − 1)…(k − j + 1)."""
    stirling = sp.functions.combinatorial.numbers.stirling
    sums = {j: sp.Add(*(c * stirling(k, j) for k, c in p.items())) for j in range(max(p, default=0) + 1)}
    return {j: c for j, total in sums.items() if (c := fold(total)) != 0}


def _antidifference(p: Polynomial, z: sp.Expr) -> Polynomial:
    """The q with z q(k + 1) − q(k) = p(k)."""
    q: Polynomial = {}
    for k in range(max(p, default=0), -1, -1):
        rest = p.get(k, _ZERO) - z * sp.Add(*(c * sp.binomial(j, k) for j, c in q.items()))
        q[k + (z == 1)] = factored(rest / (k + 1 if z == 1 else z - 1))
    return q


@ELEMENTARY_SERIES.rule(10)
def geometric(series: Series) -> sp.Expr | None:
    """A polynomial times zᵏ."""
    if series.gammas or series.lines:
        return None
    z = series.ratio
    if series.high is sp.oo and not is_within_radius(z, series):
        return diverging(series)
    if max(series.polynomial, default=0) > _HIGHEST_DEGREE:
        return None
    if series.high is not sp.oo and holds(zero(z - 1), series.facts):
        q = _antidifference(series.polynomial, _ONE)
        return series.geometric_at(series.low) * (value_at(q, series.high + 1) - value_at(q, series.low))
    # As a symbol, an irrational z keeps the coefficients in lowest terms, where they would double in length.
    w = z if z.free_symbols or as_fraction(z) is not None else sp.Dummy(real=True)
    q = _antidifference(series.polynomial, w)
    ends = [(series.low, -1), *([] if series.high is sp.oo else [(series.high + 1, 1)])]
    terms = (side * factored(value_at(q, end)) * series.geometric_at(end) for end, side in ends)
    return substitute(sp.Add(*terms), {w: z})


@ELEMENTARY_SERIES.rule(30)
def gamma_ratio(series: Series) -> sp.Expr | None:
    """Γ(k + a)/Γ(k + c) is the difference of Γ(k + a)/((a − c + 1) Γ(k + c − 1))."""
    if series.lines or sorted(series.gammas.values()) != [-1, 1]:
        return None
    below, above = sorted(series.gammas, key=series.gammas.__getitem__)
    if above.slope == below.slope == -1 and series.high is not sp.oo:
        return gamma_ratio(series.moved(_ZERO, -1))
    facts = series.facts
    if not (above.slope == below.slope == 1 and facts.is_positive(above.at(series.low))):
        return None
    if not facts.is_zero(series.ratio - 1):
        return None
    a, c, value = above.offset, below.offset, _ZERO
    if series.high is sp.oo and not holds(positive(fold(c - a - 1 - leading(series)[0])), facts):
        return diverging(series)
    # In falling factorials of −(k + a), each term of the polynomial raises a.
    for j, coefficient in falling_factorials(shifted(series.polynomial, -a, -1)).items():
        if holds(zero(step := fold(a + j - c + 1)), facts):
            return None
        for end, side in [(series.low, -1), *([] if series.high is sp.oo else [(series.high + 1, 1)])]:
            ratio = build(sp.gamma, fold(end + a + j)) / build(sp.gamma, fold(end + c - 1))
            value += side * (-1) ** j * coefficient * ratio / step
    return series.geometric_at(series.low) * value


def _tail(s: sp.Expr, start: sp.Expr) -> sp.Expr:
    """ζ(s, start) = Σ (start + j)^(−s) over j ≥ 0; for s = 1, what is left of that without its ∞."""
    if start.is_Rational and start > 200:
        start = Held(as_fraction(start))  # or SymPy would write out that many terms
    if s == 1:
        return (
            -sp.digamma(start)
            if not start.is_integer or start.is_number
            else -sp.harmonic(start - 1) + sp.EulerGamma
        )
    return sp.zeta(s) if start == 1 else sp.zeta(s, start)


@SPECIAL_SERIES.rule(10)
def powers(series: Series) -> sp.Expr | None:
    """Σ zᵏ/(k + c)ˢ, and rational functions with such partial fractions."""
    facts, lines = series.facts, series.lines
    if series.gammas or not lines:
        return None
    if all(line.slope == -1 for line in lines) and series.high is not sp.oo:
        return powers(series.moved(_ZERO, -1))
    if not all(line.slope == 1 and facts.is_positive(line.at(series.low)) for line in lines):
        return None
    offsets, z = [line.offset for line in lines], series.ratio
    whole: Polynomial = {}
    if all(p.is_Integer and p < 0 for p in lines.values()) and sum(lines.values()) >= -12:
        if any(holds(zero(c - d), facts) for i, c in enumerate(offsets) for d in offsets[:i]):
            return None
        factors = [({1: _ONE, 0: line.offset}, int(-p)) for line, p in lines.items()]
        whole, fractions = partial_fractions(series.polynomial, factors)
        terms = [(top.get(0, _ZERO), offsets[i], sp.S(j)) for i, j, top in fractions]
    elif len(lines) == 1:
        (p,) = lines.values()
        terms = [(c, offsets[0], fold(-p - j)) for j, c in shifted(series.polynomial, -offsets[0]).items()]
    else:
        return None
    if series.high is sp.oo and not is_within_radius(z, series):
        on_circle = holds(zero(z - 1), facts) or holds(zero(z + 1), facts)
        if not (on_circle and holds(positive(fold(-sum(lines.values()) - leading(series)[0] - 1)), facts)):
            return diverging(series)
    if holds(zero(z - 1), facts):
        value = series.geometric_at(series.low) * _hurwitz(terms, series)
    elif series.high is sp.oo and (logarithms := _polylogarithms(terms, series)) is not None:
        value = logarithms
    else:
        return None
    whole = {k: c for k, c in whole.items() if c != 0}
    return value + geometric(series.but(lines={}, polynomial=whole)) if whole else value


def _hurwitz(terms: list[tuple[sp.Expr, sp.Expr, sp.Expr]], series: Series) -> sp.Expr:
    """Σ c/(k + offset)ˢ over the range and over the terms (c, offset, s)."""
    parts = []
    for end, side in [(series.low, 1), *([] if series.high is sp.oo else [(series.high + 1, -1)])]:
        for c, offset, s in terms:
            s = _ONE if holds(zero(s - 1), series.facts) else s
            starts = [fold(end + other) for _, other, t in terms if t == s] or [fold(end + offset)]
            top, steps = highest_of_each_class(starts, 64)[fold(end + offset)]
            parts += [side * c * _tail(s, top), *(side * c * power(top - i - 1, -s) for i in range(steps))]
    return sp.Add(*parts)


def _polylogarithms(terms: list[tuple[sp.Expr, sp.Expr, sp.Expr]], series: Series) -> sp.Expr | None:
    """The same with a factor zᵏ, by Σ zʲ/jˢ = Liₛ(z) over j ≥ 1, and Li₁(z) = −log(1 − z)."""
    z, parts = series.ratio, []
    for c, offset, s in terms:
        start = integer_gap(series.low + offset, _ZERO)
        if start is None or start > 64 or not holds(nonnegative(s - 1), series.facts):
            return None
        complete = -sp.log(factored(1 - z)) if s == 1 else sp.polylog(s, z, evaluate=z.is_number)
        if start > 1 and s.is_number and s > 12:
            return None  # the tail is then too small a difference of the whole and its head
        head = sp.Add(*(z**j * power(j, -s) for j in range(1, start)))
        parts.append(c * series.geometric_at(-offset) * (complete - head))
    return sp.Add(*parts)
