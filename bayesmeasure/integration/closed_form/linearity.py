"""∫ Σ cᵢfᵢ = Σ cᵢ ∫ fᵢ, and ∫ over an interval is the sum over its parts."""

import math
from collections.abc import Iterable

import sympy as sp

from bayesmeasure.analysis.tidy import size
from bayesmeasure.integration.closed_form.cases import Declined, is_infinite, is_whole, total
from bayesmeasure.integration.closed_form.ends import divergence
from bayesmeasure.integration.closed_form.integral import Integral, coefficients_of
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.regions import NONPOSITIVE, terms_in
from bayesmeasure.symbolic import Variable, power

_MOST_TERMS = 64
_MOST_WITH_FLOATS = 16


def combined(integral: Integral, terms: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """The value of `integral` from the (coefficient, integral) of its terms."""
    if sum(is_infinite(value) for _, value in terms) > 1:
        # The infinities may cancel, so the integrand as a whole is asked.
        try:
            if (value := divergence(integral)) != 0:
                return value
        except Declined:
            pass
    value = total([integral.times(coefficient, value) for coefficient, value in terms])
    if value is sp.nan and sum(is_infinite(value) for _, value in terms) > 1:
        raise Declined
    return value


@INTEGRALS.rule(10)
def vanishing_terms(integral: Integral) -> sp.Expr | None:
    """Where the case at hand is an equation, leave out what it makes 0."""
    if not any(relation == "==" for _, relation in integral.outer.constraints):
        return None
    powers, exponent = (
        {key: c for key, c in table.items() if not integral.facts.is_zero(c)}
        for table in (integral.powers, integral.exponent)
    )
    if len(powers) + len(exponent) == len(integral.powers) + len(integral.exponent):
        return None
    return integral.but(powers=powers, exponent=exponent).value()


@INTEGRALS.rule(130)
def signed_bases(integral: Integral) -> sp.Expr | None:
    """Cut the interval at the root of a linear base, or reflect it, so that the base is positive."""
    x, facts = integral.x, integral.facts
    for base, p in integral.others.items():
        coefficients = coefficients_of(base, x)
        if not coefficients or max(coefficients) != 1:
            continue
        if (line := integral.line(base)) is None:
            integral.sign(coefficients[1])  # once that is known, the normal form makes the slope ±1
        elif not facts.is_nonnegative(base):
            if integral.is_inside(line[1]):
                return integral.cut_at(line[1])
            if facts.signs(base) <= NONPOSITIVE and is_whole(p, facts):
                return integral.times(power(-1, p), integral.without(base).times_power(-base, p).value())
    return None


def _tied(bases: Iterable[sp.Expr], integral: Integral) -> bool:
    """Whether another variable enters, so that multiplying out would leave it a long, awkward sum."""
    return any(base.atoms(Variable) - {integral.x} for base in bases)


@INTEGRALS.rule(250)
def polynomial_factor(integral: Integral) -> sp.Expr | None:
    """Multiply out the polynomial factors, in powers of a linear base of the rest."""
    lines = {base: line for base in integral.others if (line := integral.line(base))}
    logs = (base.args[0] for base in integral.others if isinstance(base, sp.log))
    lines |= {base: line for base in logs if (line := integral.line(base))}
    # A base that vanishes at an end goes first: its powers diverge separately only if their sum does.
    base = min(
        lines, key=lambda base: lines[base][1] not in (integral.low, integral.high), default=integral.x
    )
    if integral.polynomial_bases in ([], [base]):
        return None
    side, root = lines.get(base, (1, sp.S.Zero))
    rest = integral.without(*integral.polynomial_bases)
    degree = sum(integral.powers[factor] for factor in integral.polynomial_bases)
    if degree > _MOST_WITH_FLOATS and (integral.is_numerical or _tied(integral.polynomial_bases, integral)):
        return None
    if degree > 4:
        rest.times_power(base, degree).value()  # decline before the work of multiplying out
    terms = integral.polynomial(root, side)
    return combined(integral, [(c, rest.times_power(base, k).value()) for k, c in terms.items()])


@INTEGRALS.rule(240)
def sums(integral: Integral) -> sp.Expr | None:
    """Multiply out the sums that are not polynomials, such as mixtures."""
    factors = {base: p for base, p in integral.others.items() if base.is_Add and p.is_Integer and p > 0}
    count = math.prod(math.comb(len(base.args) + p - 1, p) for base, p in factors.items())
    if (
        not factors
        or count > _MOST_TERMS
        or (count > _MOST_WITH_FLOATS and (integral.is_numerical or _tied(factors, integral)))
    ):
        return None
    rest = integral.without(*factors).integrand
    terms = terms_in(sp.Mul(*(base**p for base, p in factors.items())), integral.x)
    hardest_first = sorted(terms, key=size, reverse=True)
    return combined(integral, [(terms[term], integral.of(term * rest)) for term in hardest_first])
