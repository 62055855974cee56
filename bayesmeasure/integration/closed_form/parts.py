"""∫ v′w dx = [vw] − ∫ vw′ dx, for a factor w that gets simpler when it is differentiated."""

import sympy as sp

from bayesmeasure.integration.closed_form.cases import is_infinite
from bayesmeasure.integration.closed_form.ends import divergence, limit
from bayesmeasure.integration.closed_form.gaussian import reduced
from bayesmeasure.integration.closed_form.integral import Integral, value_at
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.symbolic import exp, fold, power

_SIMPLIFYING = (
    sp.erf,
    sp.erfc,
    sp.log,
    sp.atan,
    sp.asin,
    sp.acos,
    sp.asinh,
    sp.lowergamma,
    sp.uppergamma,
)


def _primitive(rest: Integral) -> tuple[sp.Expr, sp.Expr] | None:
    """(v, r) with v′ + r the integrand of `rest`, where r is 0 or a multiple of a Gaussian."""
    x = rest.x
    if not rest.others and (exponent := rest.quadratic_exponent()) is not None:
        a, b = exponent
        if a != 0 and (not rest.powers or rest.is_zero(a)):
            return None
        if a == 0 and rest.is_zero(b):
            b = sp.S.Zero
        q, c = reduced(rest.polynomial(), a, b)
        return value_at(q, x) * exp(a * x**2 + b * x), c * exp(a * x**2 + b * x)
    if not rest.exponent and len(rest.powers) == 1:
        ((base, p),) = rest.powers.items()
        if (line := rest.line(base)) and rest.facts.is_positive(base):
            return line[0] * (
                sp.log(base) if rest.is_zero(p + 1) else power(base, fold(p + 1)) / (p + 1)
            ), sp.S.Zero
    return None


def _by_parts(integral: Integral, base: sp.Expr) -> sp.Expr | None:
    if (found := _primitive(integral.without(base))) is None:
        return None
    (v, remainder), p = found, integral.powers[base]
    w = base**p
    rest = integral.of(remainder * w)
    if (infinite := divergence(integral)) != 0:
        return infinite
    # Any constant may be added to v. Where w is unbounded, it has to be the one that makes v vanish.
    for side in (0, -1, 1):
        if is_infinite(offset := limit(v, integral, side) if side else sp.S.Zero):
            continue
        upper, lower = (limit((v - offset) * w, integral, end) for end in (1, -1))
        if not (is_infinite(upper) or is_infinite(lower)):
            inner = integral.barring(cancelling_terms).of(
                (v - offset) * p * base ** (p - 1) * base.diff(integral.x)
            )
            if not (is_infinite(inner) or is_infinite(rest)):
                return upper - lower - inner + rest
    return None


@INTEGRALS.rule(310)
def by_parts(integral: Integral) -> sp.Expr | None:
    """w is a power of a logarithm, an error function or the like."""
    if len(integral.others) > 2:
        return None
    for base, p in integral.others.items():
        simplifies = isinstance(base, _SIMPLIFYING) and p in (1, 2, 3, 4)
        if simplifies and (value := _by_parts(integral, base)) is not None:
            return value
    return None


@INTEGRALS.rule(320)
def cancelling_terms(integral: Integral) -> sp.Expr | None:
    """w is a sum that vanishes at a pole, as in Frullani's ∫ (e^(−ax) − e^(−bx))/x dx = log(b/a)."""
    sums = [base for base, p in integral.others.items() if base.is_Add and p == 1]
    return _by_parts(integral, sums[0]) if len(sums) == 1 and len(integral.powers) == 2 else None
