"""Closed forms agree with quadrature and with plain addition, and diverge exactly where they should."""

from fractions import Fraction

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import binomial, cos, erf, erfc, exp, factorial, gamma, log, nan, oo, pi, sin, sqrt

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.integration.closed_form import closed_form, gaussian_integral, quadratic_form
from bayesmeasure.regions.constraints import nonnegative, positive
from bayesmeasure.regions.facts import Facts, facts_of
from bayesmeasure.symbolic.algebra import substitute
from bayesmeasure.symbolic.elimination import eliminate
from bayesmeasure.symbolic.enclosures import evaluate
from bayesmeasure.symbolic.nodes import Axis, Continuous, Discrete, Held, Opaque, Payload, Pending, Singular
from bayesmeasure.symbolic.numbers import exact

t, u, k, z = Continuous("t"), Continuous("u"), Discrete("k"), Singular("z")
a, b, c = sp.symbols("a b c", positive=True)
m, x, p, q = sp.symbols("m x p q", real=True)
n = sp.Symbol("n", integer=True, positive=True)
j = sp.Symbol("j", integer=True, nonnegative=True)
HALF = R(1, 2)
FACTS = facts_of([nonnegative(p), nonnegative(1 - p), positive(q), positive(1 - q)])


def quarters(low, high):
    return st.integers(4 * low, 4 * high).map(lambda i: R(i, 4))


VALUES = {
    **dict.fromkeys((a, b, c), quarters(1, 4)),
    **dict.fromkeys((m, x), quarters(-2, 2)),
    p: quarters(0, 1),
    q: st.sampled_from([R(1, 4), HALF, R(2, 3)]),
    n: st.integers(1, 6).map(sp.Integer),
    j: st.integers(0, 4).map(sp.Integer),
}


def phi(point):
    return exp(-(point**2) / 2) / sqrt(2 * pi)


def Phi(point):
    return erfc(-point / sqrt(2)) / 2


def cases_of(f, low, high):
    variable = next((v for v in (k, z) if f.has(v)), t)
    return closed_form(f, Axis(variable, sp.S(low), sp.S(high)), FACTS)


def value_at(cases, point):
    """The value in the one case that holds at a point."""
    (case,) = [case for case in cases if all(Facts().holds(c.at(point)) for c in case.where)]
    return case.value


def assert_agrees(cases, point, want):
    value = value_at(cases, point)
    for form in (value, tidy(value, FACTS)):
        assert float(evaluate(substitute(form, point)).centre) == pytest.approx(float(want), 1e-7, 1e-12)


def drawn(data, *parts):
    return {
        s: data.draw(VALUES[s], label=str(s)) for s in sorted(sp.Tuple(*parts).free_symbols - {t, k}, key=str)
    }


INTEGRALS = [
    ((t - x) ** 3 * (t + m), m, m + c),
    (t**m, 1, 2),
    (t**n, -1, 1),
    (t ** (a - 1) * log(t) ** 2, 0, c),
    ((t - m) ** (a - 1) * (m + c - t) ** (b - 1) * t, m, m + c),
    (t ** (a - 1) * (1 - t) ** (b - 1), q, 1),
    (t ** (a - 1) * (1 - t) ** (b - 1) * log(t / (1 - t)), 0, 1),
    (t ** (a - 1) * (1 + c * t) ** (-a - b - 1), 0, oo),
    (t ** (a - 1) * (1 - t) ** (b - 1) / (1 + c * t) ** (a + b), 0, 1),
    (t**2 * (1 + (t - m) ** 2 / c) ** (-a - 2), -oo, oo),
    ((1 + t**2 / a) ** (-a - 1), -oo, x),
    ((1 + t**2 / 4) ** R(-5, 2), x, oo),
    (t * sqrt(c**2 - t**2), -c / 2, c),
    (sqrt(t * (1 - t)), 0, q),
    (sqrt(t**2 - 1), 1, 1 + c),
    (t ** (a - 1) * exp(-b * t) * (1 + t), c, oo),
    (t ** (a - 1) * exp(-b * t), c, c + 1),
    (t ** (a - 1) * exp(-b * t) * log(t), 0, oo),
    (t ** (-a - 2) * exp(-b / t), 0, c),
    (t**a * exp(-((t / c) ** 2)), 0, oo),
    (t ** (a - 1) * exp(-t - x**2 / t), 0, oo),
    (t ** R(3, 2) * exp(-b * t - c / t), 0, oo),
    (t ** (b - 1) * exp(-t) * sp.lowergamma(a, c * t), 0, oo),
    (t**2 * exp(m * t), 0, c),
    (t**3 * phi((t - m) / c), x, oo),
    (exp(m * t**2 + x * t), 0, 1),
    (t * phi(log(t) - m), 0, c),
    (t**2 * Phi(a * t + x) * phi(t - m), -oo, oo),
    (Phi(a * t) * phi(t), 0, oo),
    (Phi(a * t) * Phi(b * t) * phi(t), -oo, oo),
    (Phi(t) ** n * phi(t), -oo, x),
    (t * erf(t - m), 0, c),
    (t**2 * exp(-(t - m) / c) / (1 + exp(-(t - m) / c)) ** 2, -oo, oo),
    (exp(a * t) / (1 + exp(t)) ** (a + b), -oo, x),
    (1 / sp.cosh(c * t), -oo, oo),
    (t * exp(-b * t) * cos(x * t), 0, oo),
    (t ** (a - 1) * exp(-b * t) * sin(x * t), 0, oo),
    (t * sin(x * t) * phi(t - m), -oo, oo),
    (t * sin(t) ** 2 * cos(m * t), 0, c),
    (sin(t) ** a * cos(t) ** b, 0, pi / 2),
    (t / ((a**2 + (t - x) ** 2) * (b**2 + t**2)), -oo, oo),
    (t / ((1 + (t - x) ** 2) * (1 + t**2)), 0, oo),
    (t**3 / ((t + a) ** 2 * (t + b)), 0, c),
    (1 / (1 + t**3), 0, c),
    (1 / (sqrt(t) * (c + t)), 1, 4),
    (t * sp.atan(t), 0, c),
    ((exp(-a * t) - exp(-b * t)) / t, 0, oo),
    ((q * phi(t) + (1 - q) * phi(t - m)) ** 2, -oo, oo),
]


@pytest.mark.parametrize(("f", "low", "high"), INTEGRALS, ids=str)
@settings(max_examples=3)
@given(st.data())
def test_integral_agrees_with_quadrature(f, low, high, data):
    point = drawn(data, f, low, high)
    start, end = (mpmath.mpf(float(sp.S(e).xreplace(point))) for e in (low, high))
    if f.has(erfc):
        start, end = max(start, -12), min(end, 12)
    cuts = [start, *(cut for cut in (-6, 0, 6) if start < cut < end), end]
    want = mpmath.quad(sp.lambdify(t, f.xreplace(point), "mpmath"), cuts, maxdegree=5)
    assert_agrees(cases_of(f, low, high), point, mpmath.re(want))


BINOMIAL = binomial(n, k) * p**k * (1 - p) ** (n - k)
POISSON = exp(-c) * c**k / factorial(k)
SUMS = [
    ((k - x) ** 3, j, j + n),
    (k * m**k, 1, n),
    (k**2 * (q / 2) ** k, j, oo),
    (p**k * (1 - p) ** (n - k), 0, n),
    (k**2 * BINOMIAL, 0, n),
    (exp(m * k) * BINOMIAL, 1, n),
    (BINOMIAL / (k + 1), 0, n),
    (k * binomial(n + j, k) * q**k * (1 - q) ** (n + j - k), 0, j),
    (k**2 * binomial(2, k), 0, n),
    (binomial(n, 2 * k), 0, n),
    (k * POISSON, j, oo),
    (k * POISSON, j, j + n),
    (k * POISSON * binomial(k, j) * p**j * (1 - p) ** (k - j), j, oo),
    (POISSON * log(POISSON * factorial(k)), 0, oo),
    (c ** (2 * k + 1) / factorial(2 * k + 1), 0, oo),
    (POISSON * b**k / factorial(k + j), 0, oo),
    (k * gamma(k + a) / factorial(k) * (q / 2) ** k, j, oo),
    (binomial(2 * k, k) * (q / 8) ** k, 0, oo),
    (k**2 * binomial(n, k) * sp.beta(a + k, b + n - k), 0, n),
    (k**2 * binomial(j, k) * binomial(3, n - k), 0, n),
    (gamma(a + k) / factorial(k) * sp.beta(a + 12, b + k), 0, oo),
    (k * gamma(k + a) / gamma(k + HALF), j, j + n),
    (1 / (k**2 * (k + 2)), 1, n),
    ((k + c) ** -a, j, j + n),
    (k * (q / 2) ** k / (k + 2), 0, oo),
    ((q * 2**k + (1 - q) * m**k) / factorial(k), 0, oo),
]


@pytest.mark.parametrize(("f", "low", "high"), SUMS, ids=str)
@settings(max_examples=5)
@given(st.data())
def test_sum_agrees_with_addition(f, low, high, data):
    point = drawn(data, f, low, high)
    start, end = (sp.S(e).xreplace(point) for e in (low, high))
    if end is oo:
        want = mpmath.fsum(map(sp.lambdify(k, f.xreplace(point), "mpmath"), mpmath.arange(start, 90)))
    else:
        want = sum(f.xreplace({**point, k: sp.Integer(i)}) for i in range(start, end + 1))
    assert_agrees(cases_of(f, low, high), point, want)


@pytest.mark.parametrize(
    ("f", "low", "high", "values"),
    [
        (t**m, 0, 1, {-2: oo, -1: oo, -HALF: 2}),
        (t**m, 1, oo, {-2: 1, -1: oo, 0: oo}),
        (t**m, 1, 2, {-1: log(2), 0: 1}),
        (exp((m - 2) * t), 0, oo, {1: 1, 2: oo, 3: oo}),
        (t * exp(m * t**2), -oo, oo, {-1: 0, 0: nan, 1: nan}),
        (t ** (m - 1) * exp(-t), 0, oo, {-R(1, 4): oo, 0: oo, HALF: sqrt(pi)}),
        (t**m * (t - 1) * exp(-t), 0, oo, {-2: -oo, -1: -oo, 1: 1}),
        (t * (1 + t**2) ** -m, -oo, oo, {1: nan, 2: 0}),
        (1 / (t - m) ** 2, 0, 1, {-1: HALF, 0: oo, HALF: oo, 1: oo, 2: HALF}),
        (1 / (t - m), 0, 1, {0: oo, HALF: nan, 1: -oo}),
        (1 / (1 + m * t) ** 2, 0, 1, {-2: oo, -1: oo, -HALF: 2, 0: 1, 1: HALF}),
        ((t**2 - m**2) / (t**2 + m**2) ** 2, 0, 1, {0: oo, 1: -HALF}),
        (m / t, 0, 1, {-1: -oo, 0: 0, 1: oo}),
        (1 / t - m / (t + 1), 1, oo, {0: oo, 1: log(2), 2: -oo}),
        ((1 - exp(-t)) * t**m, 0, oo, {-2: oo, -R(3, 2): 2 * sqrt(pi), -1: oo}),
        (log(t) ** m / t, 2, oo, {-2: 1 / log(2), -1: oo}),
        (m**k, 0, oo, {-2: nan, -1: nan, -HALF: R(2, 3), 0: 1, 1: oo}),
        (k**m, 1, oo, {-2: pi**2 / 6, -1: oo}),
        (m**k / k, 1, oo, {-1: nan, 0: 0, HALF: log(2), 1: oo}),
        ((3 - k) * exp(m * k), 0, oo, {0: -oo, -log(2): 4}),
    ],
    ids=str,
)
def test_degenerate_and_divergent_cases(f, low, high, values):
    cases = cases_of(f, low, high)
    for point, want in values.items():
        got = substitute(value_at(cases, {m: sp.S(point)}), {m: sp.S(point)})
        assert got is want or is_zero(got - want, FACTS), (point, got)


@pytest.mark.parametrize(
    ("f", "low", "high", "want"),
    [
        (1 / ((1 + (t - x) ** 2) * (1 + t**2)), -oo, oo, 2 * pi / (x**2 + 4)),
        (sqrt(2 - t) * sqrt(1 / (2 - t)), 0, 1, 1),
        (t * Phi(t) ** 2 * phi(t), -oo, oo, 1 / (2 * sqrt(pi))),
        (cos(x * t) / (1 + t**2), -oo, oo, pi * exp(-abs(x))),
        (t * exp(-t - exp(-t)), -oo, oo, sp.EulerGamma),
        (t ** (a - 1) * exp(-((t / c) ** a)), 0, oo, c**a / a),
        (k * BINOMIAL, 0, n, n * p),
        (1 / (k * (k + 1)), 1, n, n / (n + 1)),
        (k, 1, 10**6, 500000500000),
        (z**2, 0, 1, R(3, 8)),
        (z, 0, HALF, R(1, 12)),
        (z, 0, R(1, 4), R(1, 30)),
    ],
    ids=str,
)
def test_known_value_comes_as_one_case(f, low, high, want):
    (case,) = cases_of(f, low, high)
    assert tidy(case.value, FACTS) == want


@pytest.mark.parametrize(("point", "want"), [("1/4", "1/3"), ("3/4", "2/3"), ("1/10", "1/5"), ("0.4", "1/2")])
def test_cantor_function_at_rational_points(point, want):
    assert closed_form(sp.S.One, Axis(z, sp.S.Zero, R(point)), FACTS)[0].value == R(want)


def test_large_and_float_exponents_are_not_written_out():
    (case,) = cases_of(t ** (10**6) * (1 - t) ** exact(0.3), 0, 1)
    assert len(str(case.value)) < 100
    assert float(evaluate(case.value).centre) == pytest.approx(float(mpmath.beta(10**6 + 1, 1.3)), 1e-8)


@pytest.mark.parametrize(
    "f",
    [phi(t - x) / (1 + t**2), phi(t - m) / (1 + exp(-t)), phi(t) * exp(t - exp(t)), Opaque(Payload(abs), t)],
    ids=str,
)
def test_integral_without_a_closed_form_is_declined(f):
    assert cases_of(f, -oo, oo) is None


def test_case_without_a_closed_form_stays_pending_beside_the_others():
    cases = cases_of(t ** (a - 1) * exp(m * t), 0, 1)
    assert value_at(cases, {m: sp.S.Zero}) == 1 / a
    assert isinstance(value_at(cases, {m: sp.S.One}), Pending)


def test_gaussian_integral_in_two_variables_is_the_iterated_integral():
    f = t * u**3 * exp(-((t - m) ** 2) / (2 * c) - (u - 2 * t) ** 2 / 2)
    (inner,) = closed_form(f, Axis(u, -oo, oo), FACTS)
    (outer,) = cases_of(inner.value, -oo, oo)
    assert is_zero(gaussian_integral(f, [t, u], FACTS) - outer.value, FACTS)


def test_gaussian_integral_of_a_long_random_walk():
    steps = [Continuous(f"x{i}") for i in range(40)]
    density = sp.Mul(*(phi(after - before) for before, after in zip([0, *steps], steps, strict=False)))
    assert gaussian_integral(steps[9] * steps[29] * density, steps, FACTS) == 10


@pytest.mark.parametrize("exponent", [-(t**2) - u**2 + 2 * t * u, -t * u, -(t**2) + m * u**2, -(t**4) - u**2])
def test_gaussian_integral_needs_a_definite_quadratic_form(exponent):
    assert gaussian_integral(exp(exponent), [t, u], FACTS) is None


def test_quadratic_form_and_its_solution():
    constant, precision, linear = quadratic_form(c * exp(-((t - m) ** 2) - t * u - u**2), [t, u], FACTS)
    assert (constant, precision) == (c * exp(-(m**2)), sp.Matrix([[2, 1], [1, 2]]))
    assert eliminate(precision, linear)[1] == sp.Matrix([4 * m / 3, -2 * m / 3])


def test_solving_folds_held_numbers():
    solution = eliminate(sp.Matrix([[0, exact(0.3001)], [2, 1]]), sp.Matrix([1, 1]))[1]
    assert solution[1] == Held(Fraction(10000, 3001))


def test_regression_on_symbolic_covariates_is_definite_because_its_prior_is():
    f = phi(t) * phi(u) * phi(1 - m * t - x * u) * phi(t + u)
    covariance = sp.Matrix([[1 + m**2 + x**2, m + x], [m + x, 3]])
    want = exp(-covariance.inv()[0, 0] / 2) / (2 * pi * sqrt(covariance.det()))
    assert float((gaussian_integral(f, [t, u], FACTS) / want).subs({m: 2, x: -3})) == pytest.approx(1)


@pytest.mark.parametrize("order", [(t, u), (u, t)], ids=["variance first", "mean first"])
def test_normal_inverse_gamma_evidence_needs_no_condition(order):
    f = t ** (-a - 2) * exp(-b / t - c * (u - m) ** 2 / (2 * t) - (x - u) ** 2 / (2 * t))
    for variable, facts in zip(
        order, (FACTS.given(positive(t)) if order[0] == u else FACTS, FACTS), strict=True
    ):
        ((f, _),) = closed_form(f, Axis(variable, sp.S.Zero if variable == t else -oo, oo), facts)
    scale = b + c * (x - m) ** 2 / (2 * (c + 1))
    assert is_zero(f - sqrt(2 * pi / (c + 1)) * gamma(a + HALF) / scale ** (a + HALF), FACTS)


def test_residual_sum_of_squares_is_not_negative_however_it_is_written():
    i, y, w = sp.Symbol("i", integer=True), sp.IndexedBase("y", real=True), sp.IndexedBase("w", real=True)
    s, yy, wy, ww = (sp.Sum(term, (i, 0, n - 1)) for term in (y[i], y[i] ** 2, w[i] * y[i], w[i] ** 2))
    for scale in (b + yy + c * m**2 - (s + c * m) ** 2 / (n + c), b + yy - wy**2 / (ww + c)):
        assert cases_of(exp(-scale * t), 0, oo)[0].where == ()
    assert len(cases_of(exp(-(b + yy - 2 * s**2 / n) * t), 0, oo)) == 2


def test_thinned_geometric_series_converges_for_all_probabilities():
    (case,) = cases_of((1 - p) ** k * (1 - q) ** k, 0, oo)
    assert is_zero(case.value - 1 / (p + q - p * q), FACTS)
