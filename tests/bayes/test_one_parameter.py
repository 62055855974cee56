"""Numerical posteriors in one parameter, against mpmath."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, black_box
from made_data import logistic, normal_scores, scattered
from scipy import special, stats

import bayesmeasure as bm

HALF = sp.Rational(1, 2)
POSITIVE = sp.Interval.open(0, sp.oo)


def ends(interval):
    return (interval.inf, interval.sup) if isinstance(interval, sp.Set) else tuple(interval)


def assert_digits(got, want, digits):
    assert isinstance(got, sp.Float)
    assert abs(sp.Float(got, 70) / sp.Float(want, 70) - 1) < sp.Rational(10) ** (1 - digits)


@pytest.fixture
def counts_model():
    return bm.Model(bm.LogNormal(1, HALF), lambda rate: bm.Poisson(rate) ** 5)


COUNTS = [3, 7, 4, 6, 9]


def test_evidence_without_a_closed_form_is_an_estimate_with_a_small_honest_error(counts_model):
    evidence = counts_model.evidence(COUNTS)
    assert isinstance(evidence, bm.Estimate)
    assert 0 <= evidence.error < 1e-6 * evidence
    assert_estimate(evidence, 2.459800938843083e-06)


def test_moments_and_mode_of_a_poisson_rate_with_a_lognormal_prior(counts_model):
    posterior = counts_model.posterior(COUNTS)
    assert_estimate(posterior.mean(), 5.281780803137856)
    assert_estimate(posterior.variance(), 0.9176640078877091)
    assert_close(posterior.mode(), 5.097067673314297, rel=1e-7)


def test_cdf_and_equal_tailed_interval_of_a_skewed_posterior(counts_model):
    posterior = counts_model.posterior(COUNTS)
    low, high = ends(posterior.interval(0.9))
    assert_estimate(posterior.cdf(5), 0.40696326641279884)
    assert_close(low, 3.818077927218621, rel=1e-8)
    assert_close(high, 6.955279067105907, rel=1e-8)


def test_a_far_tail_probability_keeps_its_relative_accuracy(counts_model):
    assert_estimate(counts_model.posterior(COUNTS)(sp.Interval(30, sp.oo)), 6.27490761972312e-39)


def test_predictive_probabilities_of_the_next_count(counts_model):
    predictive = bm.Kernel(lambda rate: bm.Poisson(rate)) @ counts_model.posterior(COUNTS)
    assert_estimate(predictive({0}), 0.0076534223979455715)
    assert_estimate(predictive(sp.Interval(10, sp.oo)), 0.05708205962983034)


def test_draws_follow_the_posterior_and_are_uncorrelated(counts_model):
    n, p = 20_000, 0.40696326641279884
    draws = np.asarray(counts_model.posterior(COUNTS).sample(n, rng=1), dtype=float)
    assert draws.shape == (n,)
    assert abs(draws.mean() - 5.281780803137856) < 5 * math.sqrt(0.9176640078877091 / n)
    assert abs(np.mean(draws <= 5) - p) < 5 * math.sqrt(p * (1 - p) / n)
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 5 / math.sqrt(n)


@pytest.mark.parametrize(
    ("n", "log_evidence", "mean", "variance"),
    [
        (10, -28.780917173151426, 999.99980000014, 0.100000019999958),
        (10**4, -14207.372258974267, 999.9999998000002, 0.00010000000001999994),
        (10**6, -1418958.8125679896, 999.999999998, 1.000000000002e-06),
    ],
    ids=["ten", "ten thousand", "a million"],
)
def test_a_sharp_peak_far_out_in_a_cauchy_prior(n, log_evidence, mean, variance):
    data = 1000 + normal_scores(n)
    model = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 1) ** n)
    posterior = model.posterior(data)
    assert_close(model.log_evidence(data), log_evidence, rel=1e-12, abs=1e-8)
    assert_close(posterior.mean(), mean, rel=1e-11)
    assert_close(posterior.variance(), variance, rel=1e-8)


def test_a_sharp_peak_with_no_sufficient_statistic():
    data = 500 + special.logit(scattered(10**4, 2))
    model = bm.Model(bm.Normal(0, 100), lambda t: bm.Logistic(t, 1) ** len(data))
    posterior = model.posterior(data)
    assert_close(model.log_evidence(data), -20015.680059609433, rel=1e-11)
    assert_close(posterior.mean(), 500.0000968825134, rel=1e-11)
    assert_close(posterior.variance(), 0.000299996569158, rel=1e-8)


def test_data_near_a_billion_keep_their_digits():
    data = 1e9 + np.array([2.5, 3.25, 1.75, 4.0, 2.125])
    model = bm.Model(bm.Cauchy(10**9, 1), lambda t: bm.Normal(t, 1) ** 5)
    posterior = model.posterior(data)
    assert_close(model.log_evidence(data), -9.324656405101281, rel=1e-8)
    assert_close(float(posterior.mean()) - 1e9, 2.5889401618564345, abs=1e-6)
    assert_close(posterior.variance(), 0.20798724009390104, rel=1e-8)


def test_a_scale_of_a_hundred_millionth_under_a_prior_of_scale_one():
    data = [1.2e-8, -0.7e-8, 2.1e-8, -1.6e-8, 0.3e-8, 0.9e-8]
    model = bm.Model(bm.Exponential(1), lambda s: bm.Logistic(0, s) ** 6)
    posterior = model.posterior(data)
    assert_estimate(model.log_evidence(data), 81.55588958964381, rel=1e-9)
    assert_estimate(posterior.mean(), 1.0326100434649926e-08)
    assert_close(posterior.quantile(HALF), 9.25305177655142e-09, rel=1e-8)


def test_two_distant_cauchy_observations_give_two_modes():
    model = bm.Model(bm.Normal(10, 100), lambda t: bm.Cauchy(t, 1) ** 2)
    posterior = model.posterior([-50, 50])
    assert_estimate(model.log_evidence([-50, 50]), -15.313901036463259)
    assert_estimate(posterior.cdf(0), 0.4754562789975105)
    assert_close(posterior.mode(), 49.98799867172467, rel=1e-7)


def test_observing_a_square_leaves_two_sharp_modes_of_unequal_mass():
    posterior = bm.Model(bm.Normal(1, 10), lambda t: bm.Normal(t**2, sp.Rational(1, 10))).posterior(400)
    assert_estimate(posterior.cdf(0), 0.401312348146512)
    assert_estimate(posterior.mean(), 3.9475057974006953)
    assert_close(posterior.quantile(sp.Rational(1, 4)), -19.999215224528996, rel=1e-8)


def test_a_needle_on_a_broad_hill_holds_most_of_the_mass():
    width = sp.Rational(1, 10**5)
    model = bm.Model(bm.Logistic(0, 5), lambda t: HALF * bm.Normal(t, width) + HALF * bm.Cauchy(t, 10))
    posterior = model.posterior(7)
    assert_estimate(model.evidence(7), 0.025539267496659714)
    assert_estimate(posterior(sp.Interval(7 - 100 * width, 7 + 100 * width)), 0.6213764733490783)
    assert_estimate(posterior.mean(), 5.380991817290425)


def test_a_beta_prior_with_nearly_all_its_mass_at_the_two_ends():
    small = sp.Rational(1, 100)
    model = bm.Model(bm.Beta(small, small), lambda t: bm.Cauchy(t, HALF))
    posterior = model.posterior(sp.Rational(4, 5))
    assert_estimate(model.evidence(sp.Rational(4, 5)), 0.3662518272419818)
    assert_estimate(posterior.mean(), 0.7491881572329859)
    assert_estimate(posterior.cdf(sp.Rational(1, 10**100)), 0.024416912109477197)


def test_a_vague_gamma_prior_leaves_a_minute_posterior_median():
    small = sp.Rational(1, 100)
    posterior = bm.Model(bm.Gamma(small, rate=small), lambda t: bm.Logistic(t, 1)).posterior(3)
    assert_estimate(posterior.mean(), 0.19115560292879022)
    assert_close(math.log(posterior.quantile(HALF)), -61.712583465018085, rel=1e-8)


def test_a_laplace_likelihood_has_a_kink_at_every_observation():
    data = [-1.5, 0.25, 2.0, 2.5, 7.0]
    model = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Laplace(t, 1) ** 5)
    posterior = model.posterior(data)
    assert_estimate(model.log_evidence(data), -16.12403373849024)
    assert_estimate(posterior.mean(), 1.2390716809666753)
    assert_close(posterior.mode(), 2, rel=1e-7)


def test_a_laplace_prior_shrinks_the_mode_to_zero_but_not_the_mean():
    posterior = bm.Model(bm.Laplace(0, 1), lambda t: bm.StudentT(4, t, 1)).posterior(HALF)
    assert_close(posterior.mode(), 0, abs=1e-7)
    assert_estimate(posterior.mean(), 0.2315986011639243)


def test_the_posterior_of_a_uniform_bound_starts_at_the_largest_observation():
    data = [0.5, 3.25, 1.75, 2.0, 2.875]
    model = bm.Model(bm.Weibull(sp.Rational(3, 2), 4), lambda t: bm.Uniform(0, t) ** 5)
    posterior = model.posterior(data)
    assert float(posterior.cdf(3.25)) == 0
    assert_estimate(model.log_evidence(data), -8.141556687696577)
    assert_estimate(posterior.mean(), 3.9683243839552342)


def test_two_uniform_observations_confine_the_centre_to_a_sliver():
    data = [40.0, 42 - 2.0**-14]
    model = bm.Model(bm.StudentT(4), lambda t: bm.Uniform(t - 1, t + 1) ** 2)
    assert_close(model.evidence(data), 1.5710975988033924e-12, rel=1e-8)
    assert_close(model.posterior(data).cdf(41 - 2.0**-15), 0.500000928205957, rel=1e-8)


def test_a_half_cauchy_scale_has_a_posterior_mean_but_infinite_variance():
    posterior = bm.Model(bm.Cauchy(0, 1).given(POSITIVE), lambda s: bm.Logistic(0, s)).posterior(2)
    assert_estimate(posterior.mean(), 2.037091490393392)
    assert_close(posterior.quantile(sp.Rational(999, 1000)), 37.944924790183265, rel=1e-8)
    assert posterior.variance() is sp.oo


def test_only_successes_leave_one_cauchy_tail_and_an_infinite_mean():
    posterior = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Binomial(3, logistic(t))).posterior(3)
    assert_estimate(posterior.cdf(0), 0.0663012847079554)
    assert posterior.mean() is sp.oo


def test_a_likelihood_bounded_below_leaves_both_cauchy_tails_and_no_mean():
    model = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Bernoulli(sp.Rational(1, 4) + logistic(t) / 2))
    posterior = model.posterior(1)
    assert_close(posterior.quantile(HALF), 0.3987756727823951, rel=1e-8)
    with pytest.raises(bm.NotIntegrableError):
        posterior.mean()


def test_a_prior_truncated_forty_standard_deviations_out():
    model = bm.Model(bm.Normal(0, 1).given(sp.Interval(40, sp.oo)), lambda t: bm.Cauchy(t, 1))
    posterior = model.posterior(41)
    assert_estimate(model.evidence(41), 0.1632276017685996)
    assert_estimate(posterior.mean(), 40.025605996970285, rel=1e-10)
    assert_estimate(posterior.variance(), 0.0006547338377576526)


def test_evidence_below_the_smallest_float_is_not_zero():
    model = bm.Model(bm.Beta(sp.Rational(3, 2), sp.Rational(5, 2)), lambda t: bm.Normal(t, 1))
    evidence = model.evidence(60.0)
    assert isinstance(evidence, sp.Float)
    assert_close(sp.log(evidence), -1749.7232214828284, rel=1e-11)
    assert 60 not in model.C0
    assert_estimate(model.posterior(60.0).mean(), 0.9580470085859878)


def test_evidence_above_the_largest_float_is_not_infinite():
    data = 0.5 + 1e-4 * normal_scores(200)
    evidence = bm.Model(bm.Logistic(0, 1), lambda t: bm.Normal(t, 1e-4) ** 200).evidence(data)
    assert isinstance(evidence, sp.Float)
    assert_close(sp.log(evidence), 1546.532030906413, rel=1e-11)


def test_evidence_that_diverges_logarithmically_at_a_single_observation():
    model = bm.Model(bm.Weibull(HALF, 1), lambda v: bm.Normal(0, var=v))
    assert model.evidence(0) is sp.oo
    assert_estimate(model.evidence(sp.Rational(1, 10**6)), 5.304441044877145)
    with pytest.raises(bm.NullSetError) as error:
        model.posterior(0)
    assert error.value.which == "Cinf"


def test_evidence_that_only_just_converges_is_finite():
    model = bm.Model(bm.Weibull(sp.Rational(51, 100), 1), lambda v: bm.Normal(0, var=v))
    assert_estimate(model.evidence(0), 20.123381062401382)  # Γ(1/51)/√(2π)


def test_separated_binary_data_have_infinite_evidence_under_a_flat_prior():
    doses = [-2, -1, 1, 3]
    model = bm.Model(bm.Lebesgue(), lambda b: bm.product(lambda x: bm.Bernoulli(logistic(b * x)), doses))
    assert model.evidence([0, 0, 1, 1]) is sp.oo
    assert_estimate(model.evidence([0, 1, 0, 1]), 0.14269908169872417)


def test_a_spike_at_zero_beside_a_cauchy_slab():
    data = [0.75, 1.5, -0.25, 1.25]
    prior = HALF * bm.Dirac(0) + HALF * bm.Cauchy(0, 1)
    posterior = bm.Model(prior, lambda t: bm.Normal(t, 1) ** 4).posterior(data)
    assert_estimate(posterior({0}), 0.5199105828088606)
    assert_estimate(posterior.mean(), 0.3054989142577996)
    assert float(posterior.quantile(0.25)) == 0
    assert_close(posterior.quantile(0.9), 1.007349004619217, rel=1e-8)


def test_an_unknown_number_of_trials_far_out_in_a_zeta_prior():
    data = [70, 64, 81]
    model = bm.Model(bm.Zeta(2), lambda n: bm.Binomial(n, sp.Rational(1, 100)) ** 3)
    posterior = model.posterior(data)
    assert_close(model.log_evidence(data), -21.325988601888838, rel=1e-8)
    assert_close(posterior.mean(), 7133.684361695442, rel=1e-8)
    assert float(posterior.quantile(HALF)) == 7123


def test_a_posterior_on_the_integers_whose_mean_converges_slowly():
    model = bm.Model(bm.Zeta(sp.Rational(3, 2)), lambda n: bm.Cauchy(0, n))
    posterior = model.posterior(3)
    assert_estimate(model.evidence(3), 0.032359642599796824)
    assert_estimate(posterior.mean(), 4.741921188761186)
    assert posterior.variance() is sp.oo


def test_a_skew_normal_likelihood_from_scipy():
    model = bm.Model.from_likelihood(
        bm.Logistic(0, 2), lambda x, t: stats.skewnorm.pdf(x, 4, loc=t), bm.Lebesgue()
    )
    assert_estimate(model.evidence(1.5), 0.11822111467088305)
    assert_estimate(model.posterior(1.5).mean(), 0.7028841672507167)


def test_a_gumbel_sample_written_with_numpy():
    def gumbel(x, t):
        z = np.asarray(x, dtype=float) - t
        return np.exp(-np.sum(z + np.exp(np.minimum(-z, 700))))

    data = [11.5, 13.25, 12.0, 15.5]
    model = bm.Model.from_likelihood(bm.Normal(10, 3), black_box(gumbel), bm.Lebesgue() ** 4)
    assert_estimate(model.log_evidence(data), -9.093616041193114)
    assert_estimate(model.posterior(data).variance(), 0.29128875323385484)


def test_a_triangular_likelihood_written_with_if():
    def triangle(x, t):
        return 1 - abs(x - t) if abs(x - t) < 1 else 0

    model = bm.Model.from_likelihood(bm.Normal(0, 1), triangle, bm.Lebesgue())
    opaque = bm.Model.from_likelihood(bm.Normal(0, 1), black_box(triangle), bm.Lebesgue())
    for each in (model, opaque):
        assert each.evidence(0.7) == pytest.approx(0.2992902791833533, rel=1e-9)
        assert each.posterior(0.7).mean() == pytest.approx(0.5965766111366595, rel=1e-9)
    with pytest.raises(bm.UndecidedError):
        opaque.evidence(1, digits=30)


def test_thirty_digits_of_an_evidence():
    model = bm.Model(bm.Logistic(0, 1), lambda t: bm.Cauchy(t, 1))
    assert_digits(model.evidence(3, digits=30), "0.0603074257580644463335270926789571934", 30)


def test_thirty_digits_of_a_posterior_expectation(counts_model):
    got = counts_model.posterior(COUNTS).integrate(lambda rate: sp.log(rate), digits=30)
    assert_digits(got, "1.6477739960776799429580702476813452", 30)


def test_fifty_digits_of_a_log_evidence_with_a_distant_peak():
    model = bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 1) ** 3)
    got = model.log_evidence([999, 1000, 1002], digits=50)
    assert_digits(got, "-19.681423543471314463521621219962728641639475840689701453", 50)
