"""Entropy, and the f-divergence with its special cases."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import exp, log, oo, sqrt

import bayesmeasure as bm
from bayesmeasure.measures.summaries import divergences

HALF, N = R(1, 2), bm.Normal(0, 1)
a, b, c = sp.symbols("a b c", positive=True)
m, n = sp.Symbol("m", real=True), sp.Symbol("n", integer=True, positive=True)
SPIKED = bm.Dirac(0) / 3 + 2 * bm.Uniform(0, 1) / 3


def test_entropy_is_a_formula_in_the_parameters_that_adds_over_a_sample():
    at = [{a: 3, b: 2, n: 1}, {a: HALF, b: R(1, 5), n: 7}]
    want = a - log(b) + sp.loggamma(a) + (1 - a) * sp.polygamma(0, a)
    assert_formula((bm.Gamma(a, rate=b) ** n).entropy(), n * want, at)
    assert_formula(bm.Bernoulli(a).entropy(), 0, [{a: 1}])


def test_entropy_of_atoms():
    assert_exact(bm.Finite({"x": HALF, "y": R(1, 4), "z": R(1, 4), "w": 0}).entropy(), 3 * log(2) / 2)
    assert_estimate(bm.Poisson(3).entropy(), 1.931470198148569)
    assert_close(bm.Finite(np.arange(1000), np.full(1000, 0.001)).entropy(), math.log(1000))


def test_entropy_depends_on_the_base():
    mixed = bm.Dirac(0) / 4 + 3 * bm.Uniform(0, 6) / 4
    assert_exact(mixed.entropy(), 11 * log(2) / 4)
    assert_exact(bm.Cantor().entropy(), 0)
    assert_exact(bm.Normal(2, 1).entropy(base=N), -2)
    with pytest.raises(bm.NotDominatedError):
        mixed.entropy(base=bm.Lebesgue())


@pytest.mark.parametrize(("ends", "want"), [((sp.E, oo), oo), ((0, 1 / sp.E), -oo)])
def test_entropy_may_be_infinite_with_either_sign(ends, want):
    assert bm.Lebesgue(sp.Interval(*ends)).weight(lambda x: 1 / (x * log(x) ** 2)).entropy() == want


def test_short_routes_agree_with_the_densities():
    mu, nu = bm.Exponential(2) * bm.Finite([1, 2, 2]), bm.Gamma(2, rate=1) * bm.Finite([1, 2])
    want = mu.entropy(), bm.kl_divergence(mu, nu)
    with divergences.entropy.without(divergences.entropy_adds), divergences.kl.without(divergences.kl_adds):
        assert_exact(mu.entropy(), want[0])
        assert_exact(bm.kl_divergence(mu, nu), want[1])


@pytest.mark.parametrize(
    ("f", "mu", "nu", "want"),
    [
        (lambda r: abs(r - 1) / 2, SPIKED, bm.Uniform(0, 1), R(1, 3)),
        (lambda r: -log(r), SPIKED, bm.Uniform(0, 1), log(R(3, 2))),
        (lambda r: r * log(r), SPIKED, bm.Uniform(0, 1), oo),
        (lambda r: r * math.log(r), bm.Uniform(0, 1), bm.Uniform(0, 3), log(3)),
        (lambda r: -log(r), bm.Uniform(0, 1), bm.Uniform(0, 3), oo),
        (lambda r: (r - 1) ** 2, bm.Normal(2, 1), N, exp(4) - 1),
        (lambda r: (r - 1) ** 2, bm.Normal(0, 2), N, oo),
        (lambda r: (r - 1) ** 2, bm.Finite([0, 1]), bm.Poisson(1), sp.E / 2 - 1),
        (lambda r: (r - 1) ** 2, bm.Finite(["a", "b"]), bm.Finite(list("abbc")), HALF),
        (lambda r: abs(r - 1) / 2, bm.Normal(2, 1), N, sp.erf(1 / sqrt(2))),
    ],
)
def test_f_divergence_with_its_limits_at_zero_and_infinity(f, mu, nu, want):
    assert_exact(bm.f_divergence(f, mu, nu), want)


def test_f_must_be_convex():
    with pytest.raises(bm.MeasureError, match="convex"):
        bm.f_divergence(sqrt, N, bm.Normal(1, 1))


def test_hellinger_distance():
    overlap = sqrt(2 * a * b / (a**2 + b**2)) * exp(-(m**2) / (4 * (a**2 + b**2)))
    got = bm.hellinger(bm.Normal(m, a) ** n, bm.Normal(0, b) ** n)
    assert_formula(got, sqrt(1 - overlap**n), [{m: 1, a: 1, b: 2, n: 3}])
    mu, nu = (bm.Dirac(0) + bm.Exponential(1)) / 2, (bm.Finite([0, 1, 1, 1]) + bm.Exponential(4)) / 2
    assert_exact(bm.hellinger(mu, nu), sqrt(R(7, 20)))
    assert_exact(bm.hellinger(bm.Cantor(), bm.Uniform(0, 1)), 1)
    with pytest.raises(bm.MeasureError, match="probability"):
        bm.hellinger(bm.Lebesgue(), N)


def test_a_small_hellinger_distance_keeps_its_digits():
    assert_close(bm.hellinger(bm.Cauchy(1e-5, 1), bm.Cauchy(0, 1)), 1e-5 / 4, rel=1e-8)
    assert_close(bm.hellinger(bm.Finite([0, 1], [0.5 + 2**-30, 0.5 - 2**-30]), bm.Finite([0, 1])), 2**-30.5)


def test_divergences_by_quadrature():
    assert_estimate(bm.hellinger(N, bm.Cauchy(0, 1)), 0.3293345519256055)
    assert_estimate(bm.renyi_divergence(N, bm.Cauchy(0, 1), 3), 0.2977118707576727)


def test_renyi_divergence_of_any_order():
    got = bm.renyi_divergence(bm.Normal(m, b), bm.Normal(0, b), c)
    assert_formula(got, c * m**2 / (2 * b**2), [{m: 2, b: 3, c: order} for order in (HALF, 1, 3)])
    mu = bm.Dirac(0) / 4 + 3 * N / 4
    assert_formula(bm.renyi_divergence(mu, N, c), log(R(4, 3)), [{c: HALF}])
    assert_formula(bm.renyi_divergence(mu, N, c), oo, [{c: 1}, {c: 2}])
    assert_exact(bm.renyi_divergence(N, mu, 2), log(R(4, 3)))
    with pytest.raises(bm.MeasureError, match="positive"):
        bm.renyi_divergence(N, N, 0)


@pytest.mark.parametrize(
    ("mu", "nu", "want"),
    [
        (bm.Laplace(1, 3), bm.Laplace(0, 3), R(1, 3)),
        (bm.Normal(1, 1), N, oo),
        (N, bm.Cauchy(0, 1), log(2 * sp.pi) / 2 - HALF),
        (bm.Poisson(1), bm.Poisson(2), 1),
        (bm.Finite([1, 2, 2]), bm.Finite([1, 2]), log(R(4, 3))),
        (N**2, bm.MultivariateNormal([0, 1], [[3, 1], [1, 3]]), R(1, 3) + log(8) / 2),
    ],
)
def test_order_infinity_is_the_largest_log_ratio(mu, nu, want):
    assert_exact(bm.renyi_divergence(mu, nu, oo), want)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=4))
def test_the_divergences_obey_their_inequalities(counts):
    mu, nu = (bm.Finite(range(len(counts) + 1), [*side, 1]).normalize() for side in zip(*counts, strict=True))
    h, tv = float(bm.hellinger(mu, nu)), float(bm.total_variation(mu, nu))
    assert h**2 - 1e-12 <= tv <= math.sqrt(2) * h + 1e-12
    orders = [float(bm.renyi_divergence(mu, nu, order)) for order in (HALF, 1, 2, oo)]
    assert all(low <= high + 1e-12 for low, high in zip([2 * h**2, *orders], orders, strict=False))
    assert_exact(bm.f_divergence(lambda r: r * log(r), mu, nu), bm.kl_divergence(mu, nu))


def test_a_long_table_beside_a_family():
    table, few, many = bm.Finite(range(8)), bm.Binomial(5, HALF), bm.Binomial(9, HALF)
    assert_exact(bm.kl_divergence(few, table), log(8) - few.entropy())
    assert_exact(bm.f_divergence(lambda r: -log(r), table, few), log(8) - few.entropy())
    assert bm.kl_divergence(many, table) == bm.kl_divergence(bm.Poisson(1), table) == oo


def test_a_formula_is_right_where_a_parameter_reaches_its_end_indirectly():
    n, (x, y) = sp.Symbol("n", integer=True, positive=True), sp.symbols("x y", real=True)
    fair = bm.Bernoulli(sp.Rational(1, 2))
    for p, ends in [
        (1 / n, {n: 1}),
        (x**2, {x: -1}),
        (x**2, {x: 0}),
        (x * y, {x: 1, y: 1}),
        (sp.exp(-x), {x: 0}),
    ]:
        assert bm.kl_divergence(fair, bm.Bernoulli(p)).subs(ends) == sp.oo
        assert bm.Bernoulli(p).entropy().subs(ends) == 0
    ps = sp.symbols("p:4", real=True)
    found = bm.kl_divergence(bm.product([bm.Bernoulli(p) for p in ps]), fair**4)
    assert found.subs(dict(zip(ps, (0, 0, 1, 1), strict=True))) == 4 * sp.log(2)


def test_two_laws_that_both_reach_an_end():
    n, m = sp.symbols("n m", integer=True, positive=True)
    mu, nu = bm.Bernoulli(1 / n), bm.Bernoulli(1 / m)
    for found in (bm.f_divergence(lambda t: (t - 1) ** 2, mu, nu), bm.renyi_divergence(mu, nu, sp.oo)):
        assert [found.subs({m: 1, n: size}) for size in (1, 2)] == [0, sp.oo]


def test_a_hellinger_distance_has_no_infinite_case():
    rho = sp.Symbol("rho", real=True)
    mu, nu = (bm.MultivariateNormal([0, 0], [[1, r], [r, 1]]) for r in (rho, 0))
    assert not bm.hellinger(mu, nu).has(sp.oo)
