"""Rational functions: N/∏ Fᵢ^mᵢ = polynomial + Σ Rᵢⱼ/Fᵢʲ, where deg Rᵢⱼ < deg Fᵢ ≤ 2."""

from functools import reduce
from itertools import combinations

import sympy as sp

from bayesmeasure.integration.closed_form.cases import sign
from bayesmeasure.integration.closed_form.ends import divergence
from bayesmeasure.integration.closed_form.integral import (
    Integral,
    Polynomial,
    coefficients_of,
    completed_square,
    multiply,
    shifted,
    value_at,
)
from bayesmeasure.integration.closed_form.powers import antiderivative
from bayesmeasure.integration.closed_form.quadratic import primitive
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.integration.closed_form.substitution import monomial
from bayesmeasure.symbolic import Held, factored, power

_ZERO, _ONE = sp.S.Zero, sp.S.One
_HIGHEST_DEGREE = 8


def _divided(p: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Quotient and remainder."""
    n, rest, quotient = max(divisor), dict(p), {}
    for k in range(max(p, default=0) - n, -1, -1):
        quotient[k] = c = factored(rest.pop(k + n, _ZERO) / divisor[n])
        for j in range(n):
            rest[k + j] = rest.get(k + j, _ZERO) - c * divisor.get(j, _ZERO)
    return quotient, {k: factored(c) for k, c in rest.items()}


def _inverse(p: Polynomial, modulus: Polynomial) -> Polynomial:
    """1/p modulo a linear or quadratic polynomial: the conjugate over the norm."""
    p = _divided(p, modulus)[1]
    if max(modulus) == 1:
        return {0: 1 / p[0]}
    slope = p.get(1, _ZERO)
    conjugate = {0: p.get(0, _ZERO) - slope * modulus.get(1, _ZERO) / modulus[2], 1: -slope}
    norm = _divided(multiply(p, conjugate), modulus)[1][0]
    return {k: factored(c / norm) for k, c in conjugate.items()}


def partial_fractions(
    numerator: Polynomial, factors: list[tuple[Polynomial, int]]
) -> tuple[Polynomial, list[tuple[int, int, Polynomial]]]:
    """The polynomial part, and (i, j, R) for each term R/Fᵢʲ. The factors must be coprime."""
    fractions = []
    for i, (factor, multiplicity) in enumerate(factors):
        rest = reduce(multiply, (f for f, m in factors[i + 1 :] for _ in range(m)), {0: _ONE})
        inverse = _inverse(rest, factor)
        for j in range(multiplicity, 0, -1):
            top = _divided(multiply(_divided(numerator, factor)[1], inverse), factor)[1]
            fractions.append((i, j, top))
            taken = multiply(top, rest)
            left = {k: numerator.get(k, _ZERO) - taken.get(k, _ZERO) for k in numerator.keys() | taken.keys()}
            numerator = _divided(left, factor)[0]
    return numerator, fractions


@INTEGRALS.rule(150)
def two_cauchy_peaks(integral: Integral) -> sp.Expr | None:
    """∫ P/(Q₁Q₂) over ℝ for deg P ≤ 2, by residues, in a form that holds also where the peaks coincide."""
    if integral.exponent or not integral.is_whole_line or list(integral.others.values()) != [-1, -1]:
        return None
    squares = [square for base in integral.others if (square := completed_square(base, integral.x))]
    if len(squares) != 2 or not all(
        integral.is_positive(a) and integral.is_positive(d) for a, _, d in squares
    ):
        return None
    (a, m, s), (b, n, t) = ((a, centre, sp.sqrt(d) / sp.sqrt(a)) for a, centre, d in squares)
    if max(terms := integral.polynomial()) > 2:
        return None
    moments = [s + t, m * t + n * s, t * (m**2 + s**2) + s * (n**2 + t**2)]
    return (
        sp.pi
        * sp.Add(*(c * moments[k] for k, c in terms.items()))
        / (a * b * s * t * ((m - n) ** 2 + (s + t) ** 2))
    )


def _factors(base: sp.Expr, integral: Integral) -> sp.Expr | None:
    """`base` as a product of lower degrees, or None if it is linear or a positive irreducible quadratic."""
    x = integral.x
    coefficients = coefficients_of(base, x) or {}
    if (degree := max(coefficients)) == 1:
        return None
    if integral.is_zero(coefficients[degree]):
        return value_at({k: c for k, c in coefficients.items() if k < degree}, x)
    if (square := completed_square(base, x)) is None:
        return sp.factor(base) if len(base.free_symbols) <= 2 else base
    a, centre, d = square
    if integral.is_positive(-d / a) or integral.is_zero(d):
        width = sp.sqrt(factored(-d / a))
        return a * (x - centre - width) * (x - centre + width)
    return None if integral.is_positive(a) else sp.Mul(-1, -base, evaluate=False)


@INTEGRALS.rule(180)
def rational(integral: Integral) -> sp.Expr | None:
    """A rational function of low degree."""
    x, poles = integral.x, integral.others
    if integral.exponent or not all(p.is_Integer and p < 0 for p in poles.values()):
        return None
    bases = {base: found for base in poles if (found := coefficients_of(base, x))}
    degree = sum(-max(found) * poles[base] for base, found in bases.items())
    unknowns = set().union(*(base.atoms(sp.Symbol, Held, sp.exp) for base in bases)) - {x}
    if len(bases) != len(poles) or degree > _HIGHEST_DEGREE or (len(bases) > 2 and len(unknowns) > 3):
        return None
    for base, p in poles.items():
        if (product := _factors(base, integral)) is not None:
            parts = sp.Mul(*(power(factor, p) for factor in sp.Mul.make_args(product)))
            return None if product == base else integral.of(integral.without(base).integrand * parts)
        if max(bases[base]) == 1 and not integral.facts.is_nonnegative(base):
            return None
    for (u, f), (v, g) in combinations(bases.items(), 2):
        if max(f) == max(g):
            ratio = f[max(f)] / g[max(g)]
            if all(integral.is_zero(f.get(k, 0) - ratio * g.get(k, 0)) for k in reversed(range(max(f)))):
                return integral.times(ratio ** poles[u], integral.without(u).times_power(v, poles[u]).value())
    if (infinite := divergence(integral)) != 0:
        return infinite
    whole, fractions = partial_fractions(
        integral.polynomial(), [(f, int(-poles[b])) for b, f in bases.items()]
    )
    terms = [value_at(antiderivative(whole), x)]
    for i, j, top in fractions:
        base = list(bases)[i]
        if square := completed_square(base, x):
            a, centre, d = square
            for k, c in shifted(top, centre).items():
                terms.append(
                    factored(c / a**j) * primitive(k, -j * _ONE, _ONE, factored(d / a), x - centre, integral)
                )
        else:
            slope = bases[base][1]
            terms.append(top.get(0, _ZERO) / slope * (sp.log(base) if j == 1 else base ** (1 - j) / (1 - j)))
    return _at(sp.Add(*terms), integral, integral.high) - _at(sp.Add(*terms), integral, integral.low)


def _at(f: sp.Expr, integral: Integral, end: sp.Expr) -> sp.Expr:
    """An antiderivative at an end where the integral converges, so that at ±∞ only its arctangents remain."""
    x = integral.x
    if not end.is_infinite:
        return f.xreplace({x: end})
    angles = {node: sp.Dummy() for node in f.atoms(sp.atan) if x in node.free_symbols}
    turns = (
        f.xreplace(angles).diff(angle) * sign(node.args[0].diff(x), integral.facts)
        for node, angle in angles.items()
    )
    return sp.Add(*turns) * sp.sign(end) * sp.pi / 2


@INTEGRALS.rule(260)
def square_root(integral: Integral) -> sp.Expr | None:
    """u = √(linear) makes a rational function of one that is rational but for that root."""
    x = integral.x
    roots = [base for base, p in integral.others.items() if not p.is_Integer]
    if integral.exponent or len(roots) != 1 or not all(coefficients_of(base, x) for base in integral.others):
        return None
    p, line = integral.powers[roots[0]], integral.line(roots[0])
    if not (p.is_Rational and p.q == 2 and line and integral.facts.is_nonnegative(roots[0])):
        return None
    rest = integral.without(*roots).integrand.xreplace({x: line[1] + line[0] * x**2})
    low, high = map(sp.sqrt, integral.range_of(*line))
    return integral.barring(monomial).of(2 * rest * x ** (2 * p + 1), low, high)
