"""Each family against SciPy, and at the ends of its support."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_exact
from scipy import special, stats

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)
DISCRETE = {
    "Bernoulli": ((0.3,), stats.bernoulli(0.3)),
    "Binomial": ((7, 0.35), stats.binom(7, 0.35)),
    "Poisson": ((2.5,), stats.poisson(2.5)),
    "BetaBinomial": ((6, 1.5, 4), stats.betabinom(6, 1.5, 4)),
    "Zeta": ((3.5,), stats.zipf(3.5)),
    "DiscreteUniform": ((1, 4), stats.randint(1, 5)),
    "Geometric": ((0.25,), stats.geom(0.25)),
    "NegativeBinomial": ((3, 0.4), stats.nbinom(3, 0.4)),
    "Hypergeometric": ((20, 7, 5), stats.hypergeom(20, 7, 5)),
}
CONTINUOUS = {
    "Normal": ((1, 2.5), {}, stats.norm(1, 2.5)),
    "Gamma": ((2.5,), {"rate": 4}, stats.gamma(2.5, scale=0.25)),
    "Uniform": ((0.5, 3), {}, stats.uniform(0.5, 2.5)),
    "Beta": ((2.5, 4), {}, stats.beta(2.5, 4)),
    "Exponential": ((2.5,), {}, stats.expon(scale=0.4)),
    "ChiSquared": ((5,), {}, stats.chi2(5)),
    "LogNormal": ((0.5, 0.75), {}, stats.lognorm(0.75, scale=math.exp(0.5))),
    "InverseGamma": ((3, 2.5), {}, stats.invgamma(3, scale=2.5)),
    "Weibull": ((1.5, 2), {}, stats.weibull_min(1.5, scale=2)),
    "Pareto": ((3, 0.5), {}, stats.pareto(3, scale=0.5)),
    "Cauchy": ((1, 0.5), {}, stats.cauchy(1, 0.5)),
    "Laplace": ((1, 1.5), {}, stats.laplace(1, 1.5)),
    "Logistic": ((1, 0.5), {}, stats.logistic(1, 0.5)),
    "StudentT": ((4, 1, 1.5), {}, stats.t(4, 1, 1.5)),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_family_agrees_with_scipy(name):
    args, reference = DISCRETE[name]
    mu = getattr(bm, name)(*args)
    for k in (-1, 0, 0.5, 1, 4, 9):
        assert_close(mu.density(k), reference.pmf(k))
    assert_close(mu.cdf(2), reference.cdf(2))
    assert_close(mu.mean(), reference.mean())


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_family_agrees_with_scipy(name):
    args, keywords, reference = CONTINUOUS[name]
    mu = getattr(bm, name)(*args, **keywords)
    for x in (-1.0, 0.3, 0.8, 2.75):
        assert_close(mu.density(x), reference.pdf(x))
        assert_close(mu.cdf(x), reference.cdf(x))
    assert_close(mu.log_density(0.8), reference.logpdf(0.8))
    assert_close(mu.quantile(0.9), reference.ppf(0.9), rel=1e-8)


def test_families_on_tuples_agree_with_scipy():
    counts, shares, cov = (1, 2, 3), (0.25, 0.125, 0.625), [[2, 1], [1, 3]]
    assert_close(bm.Multinomial(6, shares).density(counts), stats.multinomial(6, shares).pmf(counts))
    assert_close(bm.Dirichlet([2, 3, 4]).density(shares), stats.dirichlet([2, 3, 4]).pdf(shares))
    normal = bm.MultivariateNormal([1, -1], cov)
    assert_close(normal.density((0.5, 1.0)), stats.multivariate_normal([1, -1], cov).pdf((0.5, 1.0)))
    assert_exact(normal.covariance()[0, 1], 1)


def test_density_at_an_end_of_the_support_is_the_one_sided_limit():
    assert_exact(bm.Uniform(0, 4).density(4), R(1, 4))
    assert_exact(bm.Exponential(3).density(0), 3)
    assert_exact(bm.Gamma(2, scale=5).density(0), 0)
    assert_exact(bm.Gamma(HALF, rate=1).density(0), sp.oo)


def test_a_heavy_tail_makes_the_mean_infinite_or_undefined():
    assert_exact(bm.Pareto(3, 2).mean(), 3)
    assert_exact(bm.Pareto(HALF, 2).mean(), sp.oo)
    with pytest.raises(bm.NotIntegrableError):
        bm.Cauchy(0, 1).mean()


def test_the_median_of_a_poisson_law_with_a_huge_whole_rate_is_that_rate():
    assert bm.Poisson(10**8).quantile(HALF) == 10**8


def test_the_empty_product_has_mass_one_at_the_empty_tuple():
    assert_exact((bm.Normal(0, 1) ** 0).density(()), 1)


def test_a_gamma_law_with_a_vast_shape():
    shape = 10**12
    for x in (shape - 2 * 10**6, shape + 10**6):
        assert_close(bm.Gamma(shape, rate=1).cdf(float(x)), special.gammainc(shape, x), rel=1e-6)
