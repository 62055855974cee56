"""Tidying keeps the value and reads well; the zero test proves identities and nothing else."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import beta, binomial, erf, erfc, exp, factorial, gamma, log, pi, sqrt

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.regions.constraints import nonnegative, positive, zero
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.symbolic.algebra import as_fraction
from bayesmeasure.symbolic.nodes import Positive
from bayesmeasure.symbolic.numbers import exact

a, b, c, s = sp.symbols("a b c s", positive=True)
m, x, q = sp.symbols("m x q", real=True)
n, k = sp.symbols("n k", integer=True, nonnegative=True)
FACTS = facts_of([positive(q), positive(1 - q), nonnegative(n - k)])


@pytest.mark.parametrize(
    ("raw", "printed"),
    [
        (beta(a + 1, b) / beta(a, b), "a/(a + b)"),
        ((m / s**2 + x / c) / (1 / s**2 + 1 / c), "(c*m + s**2*x)/(c + s**2)"),
        (a * (a + 1) / ((a + b) * (a + b + 1)) - a**2 / (a + b) ** 2, "a*b/((a + b)**2*(a + b + 1))"),
        (b + x**2 / 2 + m**2 / 2 - (x + m) ** 2 / 4, "b + (m - x)**2/4"),
        (gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)), "binomial(n, k)"),
        (gamma(a + k) * gamma(b + n - k) / gamma(a + b + n), "beta(a + k, b - k + n)"),
        (k * gamma(k + 2) / (k + 1), "k*factorial(k)"),
        (exp(-(x**2) / 2) * exp(x**2 / (2 + 2 / s**2)), "exp(-x**2/(2*(s**2 + 1)))"),
        (s**-a * (1 + 1 / s) ** -a, "(s + 1)**(-a)"),
        (-1 / (q - 1), "1/(1 - q)"),
        (sqrt(q**2 * x**2), "q*Abs(x)"),
        (Positive(gamma(a) / s**a) * s**a, "gamma(a)"),
        (erf(x) + erfc(x), "1"),
        (log(4) - 2 * log(2), "0"),
        (
            sp.Piecewise((a * b / (a * b + a), x > 0), (sp.oo, True)),
            "Piecewise((b/(b + 1), x > 0), (oo, True))",
        ),
    ],
    ids=str,
)
def test_tidy_prints_as_a_book_would(raw, printed):
    assert str(tidy(raw, FACTS)) == printed


def test_beta_mean_with_a_float_and_a_vast_parameter_is_a_rational():
    shape = exact(0.3)
    mean = tidy(beta(shape + 1, 10**6) / beta(shape, 10**6), FACTS)
    assert as_fraction(mean) == shape.value / (shape.value + 10**6)


def test_tidy_never_divides_by_gamma_at_a_pole():
    assert tidy(1 / gamma(k) + 1 / gamma(k + 1), FACTS).subs(k, 0) == 1


LEAVES = st.sampled_from(
    [
        a,
        b,
        x,
        m,
        q,
        n,
        1 - q,
        q - 1,
        x - m,
        a + 1,
        sp.S(2),
        R(-1, 3),
        sp.S(6),
        pi,
        gamma(a),
        gamma(a + 2),
        factorial(n),
    ]
)
POSITIVE = st.sampled_from([a, q, 1 - q, a + b, 1 + 1 / a, a / (a + b), x**2, (q - 1) * -b, sp.S(4), R(2, 3)])
FORMULAS = st.recursive(
    LEAVES
    | st.builds(sp.Pow, POSITIVE, st.sampled_from([R(1, 2), R(-3, 2), a, -a - 1, n]))
    | POSITIVE.map(log),
    lambda inner: (
        st.builds(sp.Add, inner, inner)
        | st.builds(sp.Mul, inner, inner, inner)
        | st.builds(sp.Pow, inner.filter(bool), st.sampled_from([-1, 2, n]))
        | st.builds(lambda f, e: f(e), st.sampled_from([exp, erf, erfc]), LEAVES)
    ),
    max_leaves=8,
)
POINTS = [
    {a: R(7, 5), b: R(3, 11), x: R(-9, 7), m: R(5, 13), q: R(2, 9), n: sp.S(3)},
    {a: R(3, 8), b: R(13, 5), x: R(4, 7), m: R(17, 6), q: R(7, 9), n: sp.S(2)},
]


@settings(max_examples=150)
@given(FORMULAS)
def test_tidy_keeps_the_value_and_the_zero_test_is_sound(formula):
    tidied = tidy(formula, FACTS)
    for point in POINTS:
        if (want := formula.xreplace(point).evalf(30)).is_finite:
            assert abs(tidied.xreplace(point).evalf(30) - want) <= 1e-20 * (1 + abs(want))
            assert abs(want) < 1e-25 or not is_zero(formula, FACTS)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (gamma(a + 3), a * (a + 1) * (a + 2) * gamma(a)),
        (gamma(2 * a), 2 ** (2 * a - 1) * gamma(a) * gamma(a + R(1, 2)) / sqrt(pi)),
        (binomial(n, k) * factorial(k) * gamma(n - k + 1), factorial(n)),
        (sp.lowergamma(a + 1, c), a * sp.lowergamma(a, c) - c**a * exp(-c)),
        (sp.digamma(a + 1), sp.digamma(a) + 1 / a),
        (sp.betainc(a, b, 0, q) + sp.betainc(b, a, 0, 1 - q), beta(a, b)),
        (sp.tanh(2 * m), (1 - exp(-4 * m)) / (1 + exp(-4 * m))),
        (sqrt(1 / c + 1 / s**2) * s * sqrt(c), sqrt(c + s**2)),
        (1 / (sqrt(2) + 1), sqrt(2) - 1),
        (exp(x / (a + 1)) * exp(x / a), exp(x * (2 * a + 1) / (a * (a + 1)))),
        ((1 + 1 / s) ** (-a - k), s ** (a + k) * (s + 1) ** (-a - k)),
        (exp(a * log(q)), q**a),
        (log(1 + 1 / a), log(a + 1) - log(a)),
        (erf(x * sqrt(1 / c + 1)), 1 - erfc(x * sqrt(c + 1) / sqrt(c))),
        (sp.sin(2 * x) ** 2, 4 * sp.cos(x) ** 2 * (1 - sp.cos(x) ** 2)),
        (abs(x), 2 * sp.Max(x, 0) - x),
        (sp.Piecewise((x, x > 0), (-x, True)), abs(x)),
        (a ** exact(0.3) * a ** exact(0.4), a ** (exact(0.3) + exact(0.4))),
    ],
    ids=str,
)
def test_identity_is_proved(left, right):
    assert is_zero(left - right, FACTS)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sqrt(x**2), x),
        (log(x**2), 2 * log(x)),
        (sqrt(x * m), sqrt(x) * sqrt(m)),
        ((x**2) ** a, x ** (2 * a)),
        ((-1) ** n, 1),
        (exp(exact(1e-300)), 1),
        (exact(0.1 + 0.2), R(3, 10)),
        (sp.Piecewise((1, sp.Eq(x, 0)), (0, True)), 0),
        (sp.oo * a, sp.oo * b),
    ],
    ids=str,
)
def test_near_identity_is_not_proved(left, right):
    assert not is_zero(left - right, FACTS)


def test_equation_among_the_facts_is_used():
    assert is_zero(exp(x) - exp(2 * m), FACTS.given(zero(x - 2 * m)))


def test_term_that_vanishes_at_a_pole_of_gamma_is_no_common_denominator():
    total = sum(binomial(n, i) / factorial(n + i) for i in range(6))
    assert tidy(total, FACTS).subs(n, 1) == R(3, 2)
