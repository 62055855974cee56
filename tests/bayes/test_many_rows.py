"""Large data and large finite priors."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_members
from scipy import special, stats

import bayesmeasure as bm

R = sp.Rational


def test_a_million_counts_give_an_exact_posterior():
    counts = np.arange(10**6) % 7
    posterior = bm.Model(bm.Gamma(2, rate=1), lambda t: bm.Poisson(t) ** len(counts)).posterior(counts)
    assert posterior.params == {"shape": 2 + int(counts.sum()), "rate": 10**6 + 1}


def test_the_evidence_of_forty_distinct_counts_is_exact():
    counts = list(range(40))
    want = sp.factorial(780) / R(41) ** 781 / sp.Mul(*map(sp.factorial, counts))
    assert_exact(bm.Model(bm.Exponential(1), lambda t: bm.Poisson(t) ** 40).evidence(counts), want)


def test_sums_of_a_few_hundred_floats_keep_every_digit():
    data = np.sin(np.arange(300))
    posterior = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1) ** 300).posterior(data)
    want = R(sum(map(Fraction, data))) / 301
    assert abs(posterior.integrate(lambda t: t, digits=30) / want - 1) < 1e-29


def test_a_rounded_sum_gives_a_float_and_refuses_many_digits():
    data = np.arange(1, 1001)
    model = bm.Model(bm.Exponential(1), lambda t: bm.Pareto(t, 1) ** 1000)
    mean = model.posterior(data).mean()
    assert isinstance(mean, float)
    assert_close(mean, 1001 / (1 + special.gammaln(1001)), rel=1e-13)
    with pytest.raises(bm.UndecidedError):
        model.log_evidence(data, digits=30)


def test_a_grid_prior_agrees_with_summing_over_it():
    grid = np.linspace(0, 1, 5001)
    model, likelihood = bm.Model(bm.Finite(grid), lambda t: bm.Binomial(10, t)), stats.binom.pmf(7, 10, grid)
    assert_close(model.evidence(7), likelihood.mean())
    assert_close(model.posterior(7).mean(), likelihood @ grid / likelihood.sum())
    with pytest.raises(bm.NullSetError):
        model.posterior(11)


def test_an_exact_grid_prior_stays_exact():
    model = bm.Model(bm.Finite(range(1, 101)), lambda n: bm.DiscreteUniform(1, n) ** 2)
    assert_exact(model.evidence([3, 60]), sum(R(1, 100 * n**2) for n in range(60, 101)))


def test_zero_inflated_counts_agree_with_a_product_rule():
    counts = np.arange(200) % 5
    model = bm.Model(
        bm.Uniform(0, 1) * bm.Gamma(2, rate=1),
        lambda w, t: (w * bm.Dirac(0) + (1 - w) * bm.Poisson(t)) ** 200,
    )
    nodes, weights = np.polynomial.legendre.leggauss(300)
    w, t = (nodes[:, None] + 1) / 2, 3 * (nodes + 1)
    log = 40 * np.log(w + (1 - w) * np.exp(-t)) + 160 * (np.log1p(-w) - t) + 401 * np.log(t) - t
    mass = np.exp(log - log.max()) * np.outer(weights, weights)
    assert_estimate(model.posterior(counts).mean()[0], (mass * w).sum() / mass.sum(), rel=1e-7)


def test_a_likelihood_is_zero_where_the_dominating_measure_has_no_mass():
    model = bm.Model.from_likelihood(
        bm.Uniform(0, 1), lambda x, t: t * sp.exp(-t * x), bm.Lebesgue(sp.Interval(0, sp.oo))
    )
    assert_members(model.C0, inside=[-1], outside=[0, 1])


def test_a_pickled_posterior_of_many_rows_is_the_same_measure():
    posterior = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Cauchy(t, 1) ** 30).posterior(np.arange(30) / 15)
    assert pickle.loads(pickle.dumps(posterior)) == posterior
    rounded = bm.Model(bm.Exponential(1), lambda t: bm.Pareto(t, 1) ** 300).posterior(np.arange(1.0, 301))
    with pytest.raises(bm.UndecidedError):
        pickle.loads(pickle.dumps(rounded)).integrate(lambda t: t, digits=30)


def test_many_exact_fractions_give_an_exact_posterior():
    xs, ys = ([sp.Rational(i * i % m, m - 1) for i in range(30)] for m in (37, 31))
    model = bm.Model(bm.Normal(0, 1), lambda t: bm.product(lambda x: bm.Normal(t * x, 1), xs))
    precision = 1 + sum(x * x for x in xs)
    assert model.posterior(ys).mean() == sum(x * y for x, y in zip(xs, ys, strict=True)) / precision


def test_digits_go_by_the_decimals_that_were_typed():
    data = [round(i * i % 23 / 10 + i / 100, 2) for i in range(18)]
    with mpmath.workdps(30):
        want = mpmath.quad(
            lambda m: (
                mpmath.npdf(m)
                * mpmath.fprod(1 / mpmath.pi / (1 + (mpmath.mpf(str(x)) - m) ** 2) for x in data)
            ),
            [-12, -3, 0, 1, 2, 4, 12],
        )
        got = bm.Model(bm.Normal(0, 1), lambda m: bm.Cauchy(m, 1) ** 18).evidence(data, digits=22)
        assert abs(mpmath.mpf(got) / want - 1) < 1e-20


def test_a_polynomial_likelihood_of_exact_rows_is_integrated_exactly():
    p, doses = sp.Symbol("p"), range(1, 25)
    model = bm.Model(bm.Uniform(0, 1), lambda p: bm.product(lambda d: bm.Bernoulli(p * d / 30), doses))
    likelihood = sp.Poly(sp.prod(p * d / 30 if d % 2 else 1 - p * d / 30 for d in doses), p)
    assert model.evidence([d % 2 for d in doses]) == likelihood.integrate().eval(1)


def test_covariates_that_bound_the_parameter_keep_its_support():
    scales = np.arange(1, 11) / 10
    model = bm.Model(bm.Pareto(2, 1), lambda t: bm.product(lambda z: bm.Uniform(0, t * z), scales))
    assert model.posterior([0.3] * 10) == bm.Pareto(12, 3)
    model = bm.Model(bm.Normal(0, 1), lambda t: bm.product(lambda z: bm.Uniform(t - z, t + z), scales))
    assert model.evidence([0.3, 0.7] + [0.4] * 8) == 0


def test_a_decimal_covariate_on_a_step_is_the_decimal():
    shifts = np.arange(20, 32) / 100  # in floats, 100 * 0.29 is below 29
    model = bm.Model(
        bm.Normal(0, 1), lambda t: bm.product(lambda z: bm.Normal(t + sp.floor(100 * z), 1), shifts)
    )
    assert model.posterior(list(range(20, 32))).mean() == 0
    trials = bm.product(lambda z: bm.Binomial(10 * z, 0.5), np.arange(1, 8) / 10)
    assert trials.mean() == tuple(k / 2 for k in range(1, 8))
