"""Ancillarity, completeness, minimal sufficiency and exponential families."""

import math

import pytest
import sympy as sp
from compare import assert_close, black_box
from scipy import stats
from sympy import Rational as R

import bayesmeasure as bm

n = sp.Symbol("n", integer=True, positive=True)


def extremes(x):
    return x.min(), x.max()


@pytest.mark.parametrize(
    ("statistic", "K", "status"),
    [
        (lambda x: max(x) - min(x), lambda t: bm.Uniform(t, t + 1) ** 3, "proved"),
        (lambda x: max(x) + min(x), lambda t: bm.Uniform(t, t + 1) ** 2, "refuted"),
        (lambda x: x.var(), lambda t: bm.Normal(t, 1) ** n, "proved"),
        (lambda x: x[0] / x.sum(), lambda t: bm.Gamma(3, rate=t) ** n, "proved"),
        (lambda x: x - x.mean(), lambda t: bm.Cauchy(t, 1) ** n, "proved"),
        (lambda x: x, lambda t: bm.Normal(t, 1) ** n, "refuted"),
        (lambda x: x > 100, lambda t: bm.Uniform(t, t + 1), "refuted"),
        (lambda a, b: a, lambda r: bm.MultivariateNormal([0, 0], [[1, r], [r, 1]]), "proved"),
        (black_box(lambda x: x[0] - x[1]), lambda t: bm.Laplace(t, 1) ** 2, "checked"),
    ],
)
def test_ancillarity(statistic, K, status):
    assert bm.is_ancillary(statistic, K).status == status


@pytest.mark.parametrize(
    ("statistic", "K"),
    [
        (lambda x: x.sum(), lambda p: bm.Bernoulli(p) ** n),
        (lambda x: (x.mean(), x.var()), lambda m, s: bm.Normal(m, s) ** n),
        (lambda x: x.max(), lambda t: bm.Uniform(0, t) ** n),
        (extremes, lambda a, b: bm.Uniform(a, b) ** 3),
        (lambda x: x[0], lambda t: bm.Poisson(t) ** n),
        (lambda k: k, bm.Kernel(lambda p: bm.Binomial(2, p), {R(1, 4), R(1, 2), R(3, 4)})),
    ],
)
def test_complete_statistics(statistic, K):
    assert bm.is_complete(statistic, K).status == "proved"


@pytest.mark.parametrize(
    ("statistic", "K", "thetas"),
    [
        (extremes, bm.Kernel(lambda t: bm.Uniform(t, t + 1) ** 2), [-2, 5]),
        (lambda x: (x.sum(), (x**2).sum()), bm.Kernel(lambda t: bm.Normal(t, t) ** 2), [1, 3]),
        (lambda k: k, bm.Kernel(lambda p: bm.Binomial(2, p), {R(1, 4), R(1, 2)}), [R(1, 4), R(1, 2)]),
        (lambda x: x, bm.Kernel(lambda t: bm.Uniform(0, t), sp.Interval(1, sp.oo)), [1, 7]),
        (lambda x: x, bm.Kernel(lambda t: bm.DiscreteUniform(1, t), sp.Range(2, sp.oo)), [2, 9]),
    ],
)
def test_the_witness_against_completeness_has_mean_zero_and_is_not_zero(statistic, K, thetas):
    g = bm.is_complete(statistic, K).witness
    for theta in thetas:
        assert K(theta).integrate(lambda x: g(statistic(x))) == 0
    assert K(thetas[0]).integrate(lambda x: g(statistic(x)) ** 2) > 0


def test_completeness_for_one_toss_is_not_completeness_for_all():
    assert (
        bm.is_complete(lambda k: k, bm.Kernel(lambda p: bm.Binomial(n, p), {0.25, 0.5})).status == "refuted"
    )
    assert bm.is_complete(lambda x: x, lambda t: bm.Normal(t, 1) ** n).status == "refuted"


@pytest.mark.parametrize(
    ("K", "x", "same", "other"),
    [
        (lambda m, s: bm.Normal(m, s) ** 3, (1, 5, 6), (2, 3, 7), (1, 4, 7)),
        (lambda t: bm.Cauchy(t, 1) ** 3, (1, 5, 6), (6, 1, 5), (2, 3, 7)),
        (lambda s: bm.Cauchy(0, s) ** 2, (1, 2), (-2, 1), (1, 3)),
        (lambda t: bm.Uniform(t, t + 10) ** n, (1, 5, 8), (8, 1, 2), (2, 5, 8)),
        (lambda k: bm.Weibull(k, 1) ** n, (1, 3, 2), (2, 3, 1), (1, 3, 3)),
        (bm.Kernel(lambda t: bm.Uniform(0, t) ** 2, sp.Interval(1, sp.oo)), (0.1, 0.2), (0.5, 0.9), (1, 3)),
    ],
)
def test_a_minimal_sufficient_statistic_joins_the_data_whose_likelihoods_are_proportional(K, x, same, other):
    T = bm.minimal_sufficient(K)
    assert T(x) == T(same) and T(x) != T(other)


@pytest.mark.parametrize(
    ("K", "length", "theta", "x", "density"),
    [
        (lambda a, r: bm.Gamma(a, rate=r), 2, (2.5, 3), 0.4, stats.gamma.pdf(0.4, 2.5, scale=1 / 3)),
        (lambda t: bm.Normal(t, t), 2, (2,), 0.5, stats.norm.pdf(0.5, 2, 2)),
        (lambda a, b: bm.Exponential(a + b) ** 2, 1, (1, 2), (0.5, 1), 9 * math.exp(-4.5)),
        (lambda p, q: bm.Multinomial(3, [p, q, 1 - p - q]), 2, (0.25, 0.5), (1, 1, 1), 6 / 32),
        (lambda p, r: p * bm.Dirac(0) + (1 - p) * bm.Poisson(r), 2, (0.5, 1), 0, (1 + 1 / math.e) / 2),
        (lambda t: bm.Uniform(0, 1).weight(lambda x: t if 2 * x < 1 else 2 - t), 1, (0.5,), 0.75, 1.5),
    ],
)
def test_an_exponential_family_gives_back_its_density_with_the_fewest_statistics(
    K, length, theta, x, density
):
    family = bm.exponential_family(K)
    natural, statistic = family.natural(*theta), family.statistic(x)
    assert len(natural) == len(statistic) == length
    exponent = sum(float(a) * float(b) for a, b in zip(natural, statistic, strict=True))
    assert_close(family.base.density(x) * math.exp(exponent - family.log_partition(*theta)), density)


@pytest.mark.parametrize(
    "K", [lambda t: bm.Uniform(0, t), lambda t: bm.Cauchy(t, 1), lambda t: bm.Laplace(t, 1)]
)
def test_what_is_no_exponential_family(K):
    assert bm.exponential_family(K) is None


def test_a_derivation_shows_the_factors():
    derivation = bm.explain(lambda x: x.max(), lambda theta: bm.Uniform(0, theta) ** n)
    assert derivation.result.status == "proved"
    assert "T = Max(x[i], (i, 0, n - 1))" in str(derivation)
    assert bm.explain(lambda rate: bm.Poisson(rate) ** 2).result((1, 4)) == (5,)
