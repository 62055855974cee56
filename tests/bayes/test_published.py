"""Published analyses of real data."""

import pytest
import sympy as sp
from compare import assert_close

import bayesmeasure as bm

HALF = sp.Rational(1, 2)
POSITIVE = sp.Interval.open(0, sp.oo)


def logistic(t):
    return 1 / (1 + sp.exp(-t))


def ends(interval):
    return (interval.inf, interval.sup) if isinstance(interval, sp.Set) else tuple(interval)


@pytest.fixture
def bioassay():
    """Deaths among five animals per dose: Racine et al. (1986), in Gelman et al., BDA3, section 3.7."""
    doses = [-0.86, -0.30, -0.05, 0.73]
    model = bm.Model(
        bm.Lebesgue() ** 2, lambda a, b: bm.product(lambda x: bm.Binomial(5, logistic(a + b * x)), doses)
    )
    return model.posterior([0, 1, 3, 5])


def test_bioassay_mode_under_a_flat_prior_is_the_published_maximum_likelihood_estimate(bioassay):
    a, b = bioassay.mode()
    assert (round(float(a), 1), round(float(b), 1)) == (0.8, 7.7)
    assert_close(a, 0.8465802281, rel=1e-6)
    assert_close(b, 7.748817151, rel=1e-6)


def test_bioassay_slope_is_skewed_and_almost_certainly_positive(bioassay):
    a, b = bioassay.mean()
    assert_close(a, 1.314706832, rel=1e-6)
    assert_close(b, 11.63555609, rel=1e-6)
    assert_close(bioassay.marginal(1).cdf(0), 4.010980169e-06, abs=1e-8)


def test_newcombs_speed_of_light_with_a_prior_flat_in_the_mean_and_log_scale():
    """Newcomb's 1882 passage times of light: Stigler (1977), in Gelman et al., BDA3, section 3.2."""
    times = [
        28, 26, 33, 24, 34, -44, 27, 16, 40, -2, 29, 22, 24, 21, 25, 30, 23, 29, 31, 19, 24, 20,
        36, 32, 36, 28, 25, 21, 28, 29, 37, 25, 28, 26, 30, 32, 36, 26, 30, 22, 36, 23, 27, 27,
        28, 27, 31, 27, 26, 33, 26, 32, 32, 24, 39, 28, 24, 25, 32, 25, 29, 27, 28, 29, 16, 23,
    ]  # fmt: skip
    prior = bm.Lebesgue() * bm.Lebesgue(POSITIVE).weight(lambda s: 1 / s)
    posterior = bm.Model(prior, lambda m, s: bm.Normal(m, s) ** 66).posterior(times)
    low, high = ends(posterior.marginal(0).interval(0.95))
    assert_close(low, 23.6, abs=0.06)
    assert_close(high, 28.8, abs=0.06)
    assert_close(low, 23.570590683773936, rel=1e-6)
    assert_close(high, 28.85365174046849, rel=1e-6)


def test_lindleys_paradox_favours_the_hypothesis_that_a_test_rejects():
    """49,581 boys and 48,870 girls: the example of Lindley's (1957) paradox in Wikipedia."""
    prior = HALF * bm.Dirac(HALF) + HALF * bm.Uniform(0, 1)
    fair = bm.Model(prior, lambda p: bm.Binomial(49_581 + 48_870, p)).posterior(49_581)({HALF})
    assert round(float(fair), 2) == 0.95
    assert_close(fair, 0.9505229569718412, rel=1e-8)


EFFECTS = [28, 8, -3, 7, -1, 1, 18, 12]
STANDARD_ERRORS = [15, 10, 16, 11, 9, 11, 10, 18]


@pytest.fixture
def school_hyperprior():
    """Coaching effects in eight schools: Rubin (1981), with the prior and the means of posteriordb."""
    return bm.Normal(0, 5) * bm.Cauchy(0, 5).given(POSITIVE)


def test_eight_schools_with_the_school_effects_integrated_out(school_hyperprior):
    def kernel(mu, tau):
        return bm.product(lambda se: bm.Normal(mu, var=se**2 + tau**2), STANDARD_ERRORS)

    model = bm.Model(school_hyperprior, kernel)
    mu, tau = model.posterior(EFFECTS).mean()
    assert_close(mu, 4.4105, abs=3 * 0.0330)  # three Monte Carlo standard errors
    assert_close(tau, 3.6021, abs=3 * 0.0319)
    assert_close(mu, 4.396820713833003, rel=1e-6)
    assert_close(tau, 3.5977054840976637, rel=1e-6)
    assert_close(model.log_evidence(EFFECTS), -31.311347352292785, abs=1e-6)


def test_eight_schools_with_all_ten_parameters(school_hyperprior):
    def kernel(mu, tau, *thetas):
        return bm.product([bm.Normal(t, se) for t, se in zip(thetas, STANDARD_ERRORS, strict=True)])

    model = bm.Model(school_hyperprior * bm.Kernel(lambda mu, tau: bm.Normal(mu, tau) ** 8), kernel)
    posterior = model.posterior(EFFECTS)
    first_school = posterior.marginal(2).mean()
    assert_close(first_school, 6.1505, abs=3 * 0.0557)  # three Monte Carlo standard errors
    assert_close(first_school, 6.211884204056291, rel=1e-6)
    assert_close(posterior.marginal(1).mean(), 3.5977054840976637, rel=1e-6)
    assert_close(model.log_evidence(EFFECTS), -31.311347352292785, abs=1e-6)


def test_pump_failures_with_ten_rates_and_their_common_scale():
    """Gaver and O'Muircheartaigh (1987), Technometrics 29."""
    hours = [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5]
    prior = bm.Gamma(0.1, rate=1) * bm.Kernel(lambda beta: bm.Gamma(1.8, rate=beta) ** 10)

    def kernel(beta, *rates):
        return bm.product([bm.Poisson(rate * t) for rate, t in zip(rates, hours, strict=True)])

    posterior = bm.Model(prior, kernel).posterior([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
    assert_close(posterior.marginal(0).mean(), 2.4883327551806)
