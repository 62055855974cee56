"""Posteriors and evidences with symbolic hyperparameters, data and sample size."""

import pytest
import sympy as sp
from compare import Phi, assert_exact, assert_formula, phi, rows
from sympy import Rational as R
from sympy import exp, gamma, log, oo, pi, sqrt

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
n = sp.Symbol("n", integer=True, positive=True)
y, z = sp.IndexedBase("y", real=True), sp.IndexedBase("z", real=True)
HALF = R(1, 2)


def test_gamma_prior_on_a_poisson_rate():
    model = bm.Model(bm.Gamma(a, scale=s), lambda t: bm.Poisson(t))
    posterior = model.posterior(k)
    at = rows((a, s, k), (2, 3, 4), (HALF, R(2, 5), 0), (R(7, 3), 1, 9))
    assert posterior.family is bm.Gamma
    assert_formula(posterior.mean(), (a + k) * s / (s + 1), at)
    assert_formula(posterior.variance(), (a + k) * (s / (s + 1)) ** 2, at)
    evidence = s**k * gamma(a + k) / ((s + 1) ** (a + k) * gamma(a) * sp.factorial(k))
    assert_formula(model.evidence(k), evidence, at)


def test_normal_prior_on_a_normal_mean():
    model = bm.Model(bm.Normal(m, s), lambda t: bm.Normal(t, var=c))
    posterior = model.posterior(x)
    at = rows((m, s, c, x), (0, 1, 1, 2), (-3, 2, HALF, 1), (1, R(1, 3), 5, -4))
    assert posterior.family is bm.Normal
    assert model.marginal.family is bm.Normal
    assert_formula(posterior.mean(), (c * m + s**2 * x) / (c + s**2), at)
    assert_formula(posterior.variance(), c * s**2 / (c + s**2), at)
    assert_formula(model.evidence(x), phi(x, m, c + s**2), at)


def test_gamma_prior_on_an_exponential_rate():
    model = bm.Model(bm.Gamma(a, rate=r), lambda t: bm.Exponential(t))
    posterior = model.posterior(x)
    at = rows((a, r, x), (2, 3, 1), (HALF, R(2, 3), 4))
    assert posterior.family is bm.Gamma
    assert_formula(posterior.density(2), (r + x) ** (a + 1) * 2**a * exp(-2 * (r + x)) / gamma(a + 1), at)
    assert_formula(model.derivative(x)(2), 2 * exp(-2 * x) * (r + x) ** (a + 1) / (a * r**a), at)


def test_inverse_gamma_prior_on_a_normal_variance():
    posterior = bm.Model(bm.InverseGamma(a, b), lambda v: bm.Normal(m, var=v)).posterior(x)
    shape, scale = a + HALF, b + (x - m) ** 2 / 2
    at = rows((a, b, m, x), (3, 2, 0, 1), (R(5, 2), HALF, 1, -2))
    assert posterior.family is bm.InverseGamma
    assert_formula(
        posterior.density(3), scale**shape * 3 ** (-shape - 1) * exp(-scale / 3) / gamma(shape), at
    )
    assert_formula(posterior.mean(), scale / (shape - 1), at)


def test_pareto_prior_on_a_uniform_bound_starts_at_the_larger_of_scale_and_datum():
    model = bm.Model(bm.Pareto(a, c), lambda t: bm.Uniform(0, t))
    start = sp.Max(c, s)
    at = rows((a, c, s), (2, 1, 3), (R(3, 2), 2, HALF))
    assert_formula(model.evidence(s), a * c**a / ((a + 1) * start ** (a + 1)), at)
    assert_formula(model.posterior(s).density(4), (a + 1) * start ** (a + 1) / 4 ** (a + 2), at)
    assert model.posterior(s).subs({a: 2, c: 1, s: 3}) == bm.Pareto(3, 3)


def test_beta_prior_on_a_geometric_success_probability():
    model = bm.Model(bm.Beta(a, b), lambda t: bm.Geometric(t))
    posterior = model.posterior(n)
    at = rows((a, b, n), (2, 3, 1), (HALF, R(5, 2), 6))
    assert posterior.family is bm.Beta
    assert_formula(posterior.params["a"], a + 1, at)
    assert_formula(posterior.params["b"], b + n - 1, at)
    assert_formula(model.evidence(n), sp.beta(a + 1, b + n - 1) / sp.beta(a, b), at)


def test_beta_binomial_with_symbols_that_declare_nothing():
    a, b, n, k = sp.symbols("a b n k")
    model = bm.Model(bm.Beta(a, b), lambda t: bm.Binomial(n, t))
    posterior = model.posterior(k)
    at = rows((a, b, n, k), (2, 3, 10, 7), (HALF, R(3, 2), 4, 0), (R(5, 3), 2, 3, 3))
    assert posterior.family is bm.Beta
    assert_formula(posterior.params["a"], a + k, at)
    assert_formula(posterior.params["b"], b + n - k, at)
    assert_formula(model.evidence(k), sp.binomial(n, k) * sp.beta(a + k, b + n - k) / sp.beta(a, b), at)


def test_dirichlet_prior_on_multinomial_probabilities():
    model = bm.Model(bm.Dirichlet([a, b, c]), lambda t, u, v: bm.Multinomial(6, [t, u, v]))
    posterior = model.posterior((1, 2, 3))
    at = rows((a, b, c), (1, 1, 1), (2, R(3, 2), 4))
    assert posterior.family is bm.Dirichlet
    assert_formula(posterior.mean()[0], (a + 1) / (a + b + c + 6), at)
    assert_formula(posterior.mean()[2], (c + 3) / (a + b + c + 6), at)
    assert_formula(model.evidence((1, 2, 3)), 60 * a * sp.rf(b, 2) * sp.rf(c, 3) / sp.rf(a + b + c, 6), at)


@pytest.fixture
def unknown_variance_and_mean():
    prior = bm.InverseGamma(a, b) * bm.Kernel(lambda v: bm.Normal(m, var=v))
    return bm.Model(prior, lambda v, u: bm.Normal(u, var=v))


def test_normal_inverse_gamma_joint_posterior(unknown_variance_and_mean):
    shape, scale = a + HALF, b + (x - m) ** 2 / 4
    of_variance = scale**shape * 3 ** (-shape - 1) * exp(-scale / 3) / gamma(shape)
    assert_formula(
        unknown_variance_and_mean.posterior(x).density((3, 1)),
        of_variance * phi(1, (m + x) / 2, R(3, 2)),
        rows((a, b, m, x), (2, 1, 0, 3), (R(3, 2), 2, 1, -1)),
    )


def test_normal_inverse_gamma_leaves_a_student_law_for_the_mean(unknown_variance_and_mean):
    of_mean = unknown_variance_and_mean.posterior(x).marginal(1)
    at = rows((a, b, m, x), (2, 1, 0, 3), (R(3, 2), 2, 1, -1))
    spread = b + (x - m) ** 2 / 4
    peak = gamma(a + 1) / (gamma(a + HALF) * sqrt(pi * spread))
    assert of_mean.family is bm.StudentT
    assert_formula(of_mean.density(1), peak * (1 + (1 - (m + x) / 2) ** 2 / spread) ** (-a - 1), at)


def test_thinned_poisson_count_is_poisson_and_so_is_the_unseen_part():
    model = bm.Model(bm.Poisson(r), lambda total: bm.Binomial(total, p))
    at = rows((r, p, k), (3, R(1, 4), 2), (R(5, 2), R(2, 3), 0))
    assert model.marginal.family is bm.Poisson
    assert_formula(model.evidence(k), exp(-r * p) * (r * p) ** k / sp.factorial(k), at)
    assert_formula(model.posterior(k).mean(), k + r * (1 - p), at)
    assert_formula(model.posterior(k).variance(), r * (1 - p), at)


def test_laplace_prior_with_a_normal_likelihood_splits_at_zero():
    model = bm.Model(bm.Laplace(0, b), lambda t: bm.Normal(t, 1))
    right, left = exp(-x / b) * Phi(x - 1 / b), exp(x / b) * Phi(-x - 1 / b)
    at = rows((b, x), (1, 2), (HALF, -1), (3, 0))
    assert_formula(model.evidence(x), exp(1 / (2 * b**2)) * (left + right) / (2 * b), at)
    assert_formula(model.posterior(x)(sp.Interval(0, oo)), right / (left + right), at)


def test_truncated_gamma_prior_gives_incomplete_gamma_functions():
    model = bm.Model(bm.Gamma(a, rate=1).given(sp.Interval(0, c)), lambda t: bm.Poisson(t))
    at = rows((a, c, k), (2, 3, 1), (R(3, 2), HALF, 4))
    integral = sp.lowergamma(a + k, 2 * c) / 2 ** (a + k)
    assert_formula(model.evidence(k), integral / (sp.factorial(k) * sp.lowergamma(a, c)), at)
    mean = sp.lowergamma(a + k + 1, 2 * c) / (2 * sp.lowergamma(a + k, 2 * c))
    assert_formula(model.posterior(k).mean(), mean, at)


def test_mixture_of_beta_priors_is_reweighted_by_the_evidences():
    model = bm.Model(w * bm.Beta(a, 1) + (1 - w) * bm.Beta(1, b), lambda t: bm.Binomial(3, t))
    first, second = w * a / (a + 3), (1 - w) * 6 / sp.rf(b + 1, 3)
    at = rows((w, a, b), (HALF, 2, 3), (R(1, 5), R(7, 2), 2))
    assert_formula(model.evidence(3), first + second, at)
    mean = (first * (a + 3) / (a + 4) + second * 4 / (b + 4)) / (first + second)
    assert_formula(model.posterior(3).mean(), mean, at)


def test_spike_and_slab_posterior_keeps_its_atom():
    posterior = bm.Model(w * bm.Dirac(0) + (1 - w) * bm.Normal(0, s), lambda t: bm.Normal(t, 1)).posterior(x)
    spike = w * phi(x) / (w * phi(x) + (1 - w) * phi(x, 0, 1 + s**2))
    at = rows((w, s, x), (HALF, 1, 2), (R(9, 10), 3, -1))
    assert_formula(posterior({0}), spike, at)
    assert_formula(posterior.mean(), (1 - spike) * x * s**2 / (1 + s**2), at)


def test_kalman_step_for_position_and_velocity():
    identity = [[1, 0], [0, 1]]
    move = bm.Kernel(lambda u, v: bm.MultivariateNormal([u + v, v], identity))
    predicted = move @ bm.MultivariateNormal([m, 1], identity)
    posterior = bm.Model(predicted, lambda u, v: bm.Normal(u, var=r)).posterior(x)
    at = rows((m, r, x), (0, 1, 3), (2, HALF, -1))
    assert posterior.family is bm.MultivariateNormal
    assert_formula(posterior.mean()[0], m + 1 + 3 * (x - m - 1) / (3 + r), at)
    assert_formula(posterior.mean()[1], 1 + (x - m - 1) / (3 + r), at)
    assert_formula(posterior.covariance()[0, 1], r / (3 + r), at)
    assert_formula(posterior.covariance()[1, 1], 2 - 1 / (3 + r), at)


def test_lognormal_prior_observed_through_its_logarithm():
    posterior = bm.Model(bm.LogNormal(m, 1), lambda t: bm.Normal(log(t), 1)).posterior(x)
    at = rows((m, x), (0, 1), (-1, R(5, 2)))
    assert posterior.family is bm.LogNormal
    assert_formula(posterior.density(2), phi(log(2), (m + x) / 2, HALF) / 2, at)


def test_gamma_prior_on_the_exponent_of_a_power_law():
    model = bm.Model(bm.Gamma(a, rate=r), lambda t: bm.Beta(t, 1))
    at = rows((a, r, x), (2, 1, HALF), (R(3, 2), 3, R(1, 10)))
    assert model.posterior(x).family is bm.Gamma
    assert_formula(model.posterior(x).mean(), (a + 1) / (r - log(x)), at)
    assert_formula(model.evidence(x), a * r**a / (x * (r - log(x)) ** (a + 1)), at)


def test_predictive_law_of_a_second_poisson_count_is_negative_binomial():
    model = bm.Model(bm.Gamma(a, rate=r), lambda t: bm.Poisson(t))
    predictive = model.kernel @ model.posterior(k)
    at = rows((a, r, k), (2, 1, 3), (HALF, R(5, 2), 0))
    assert predictive.family is bm.NegativeBinomial
    of_two = (a + k) * (a + k + 1) / 2 * ((r + 1) / (r + 2)) ** (a + k) / (r + 2) ** 2
    assert_formula(predictive({2}), of_two, at)


def test_five_coin_flips_and_the_rule_of_succession():
    posterior = bm.Model(bm.Uniform(0, 1), lambda t: bm.Bernoulli(t) ** 5).posterior([1, 1, 1, 1, 0])
    assert posterior == bm.Beta(5, 2)
    assert_formula(posterior.density(x), 30 * x**4 * (1 - x), rows([x], [R(1, 3)], [R(9, 10)]))
    assert_exact((bm.Kernel(lambda t: bm.Bernoulli(t)) @ posterior)({1}), R(5, 7))


def test_free_symbol_named_like_the_kernel_argument_is_not_captured():
    offset, centre = sp.Symbol("theta"), sp.Symbol("x")
    mean = bm.Model(bm.Normal(centre, 1), lambda theta: bm.Normal(theta + offset, 1)).posterior(3).mean()
    assert mean.free_symbols == {offset, centre}
    assert_formula(mean, (centre + 3 - offset) / 2, rows((offset, centre), (1, 5), (-2, HALF)))


def test_normal_mean_from_n_observations():
    posterior = bm.Model(bm.Normal(m, s), lambda t: bm.Normal(t, 2) ** n).posterior(y)
    assert posterior.family is bm.Normal
    assert_formula(posterior.variance(), 4 * s**2 / (4 + n * s**2), rows((s, n), (1, 1), (3, 50)))
    assert_formula(
        posterior.mean().subs(n, 3).doit(),
        (4 * m + s**2 * (y[0] + y[1] + y[2])) / (4 + 3 * s**2),
        rows((m, s, y[0], y[1], y[2]), (0, 1, 1, 2, 6), (2, HALF, -1, R(1, 3), 0)),
    )


def test_evidence_of_n_poisson_counts_keeps_the_factorials():
    model = bm.Model(bm.Gamma(a, rate=r), lambda t: bm.Poisson(t) ** n)
    counts = sp.IndexedBase("y", integer=True, nonnegative=True)
    i, j = counts[0], counts[1]
    assert model.posterior(counts).family is bm.Gamma
    assert_formula(
        model.evidence(counts).subs(n, 2).doit(),
        r**a * gamma(a + i + j) / (gamma(a) * (r + 2) ** (a + i + j) * sp.factorial(i) * sp.factorial(j)),
        rows((a, r, i, j), (2, 1, 3, 4), (HALF, 3, 0, 2)),
    )


def test_slope_of_a_trend_over_n_time_steps():
    model = bm.Model(bm.Normal(0, 1), lambda t: bm.product(lambda i: bm.Normal(t * i, 1), sp.Range(n)))
    posterior = model.posterior(y)
    assert_formula(posterior.variance(), 6 / (6 + (n - 1) * n * (2 * n - 1)), rows([n], [1], [4], [10]))
    assert_formula(
        posterior.mean().subs(n, 3).doit(),
        (y[1] + 2 * y[2]) / 6,
        rows((y[0], y[1], y[2]), (5, 1, 3), (0, -2, HALF)),
    )


def test_regression_slope_on_n_symbolic_covariates():
    model = bm.Model(bm.Normal(0, s), lambda t: bm.product(lambda i: bm.Normal(t * z[i], 1), sp.Range(n)))
    posterior = model.posterior(y)
    precision = 1 / s**2 + z[0] ** 2 + z[1] ** 2
    at = rows((s, z[0], z[1], y[0], y[1]), (1, 1, 2, 3, 5), (2, -1, HALF, 2, 0))
    assert posterior.family is bm.Normal
    assert_formula(posterior.mean().subs(n, 2).doit(), (z[0] * y[0] + z[1] * y[1]) / precision, at)
    assert_formula(posterior.variance().subs(n, 2).doit(), 1 / precision, at)


def test_censoring_stays_conjugate_where_the_kernel_degenerates_at_an_end_of_the_prior():
    shape, rate, time = sp.symbols("shape rate time", positive=True)
    model = bm.Model(bm.Gamma(shape, rate=rate), lambda lam: bm.Weibull(2, 1 / sp.sqrt(lam)))
    posterior = model.posterior(within=sp.Interval(time, sp.oo))
    assert (posterior.family, posterior.params) == (bm.Gamma, {"shape": shape, "rate": rate + time**2})


def test_reference_prior_leaves_a_student_law_for_the_mean_of_n_observations():
    prior = bm.Lebesgue() * bm.Lebesgue(sp.Interval.open(0, oo)).weight(lambda v: 1 / v)
    of_mean = bm.Model(prior, lambda u, v: bm.Normal(u, var=v) ** n).posterior(y).marginal(0)
    assert of_mean.family is bm.StudentT
    assert sp.expand(of_mean.params["df"]) == n - 1


def test_a_change_point_may_set_the_lengths_of_two_powers():
    prior = bm.DiscreteUniform(1, 2) * bm.Exponential(1) ** 2
    model = bm.Model(prior, lambda j, u, v: bm.Poisson(u) ** j * bm.Poisson(v) ** (3 - j))
    early, late = R(2, 2**3) * R(1, 3**2), R(6, 3**4) * HALF
    assert_exact(model.posterior([2, 1, 0]).marginal(0)({1}), early / (early + late))


def test_soft_thresholding_is_the_exact_mode_under_a_laplace_prior():
    assert_exact(bm.Model(bm.Laplace(0, 1), lambda t: bm.Normal(t, 1)).posterior(3).mode(), 2)


def test_a_sample_size_and_its_data_can_be_substituted_together():
    posterior = bm.Model(bm.Pareto(a, c), lambda t: bm.Uniform(0, t) ** n).posterior(y)
    assert posterior.subs({n: 2, a: 2, c: 1, y[0]: 5, y[1]: 3}) == bm.Pareto(4, 5)
    posterior = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1) ** n).posterior(y)
    assert posterior.subs(n, 2).subs({y[0]: 1, y[1]: 5}) == bm.Normal(2, var=R(1, 3))


def test_impossible_data_cannot_be_substituted_into_a_symbolic_sample():
    posterior = bm.Model(bm.Gamma(2, rate=1), lambda t: bm.Poisson(t) ** n).posterior(y)
    assert posterior.subs({n: 2, y[0]: 5, y[1]: 7}) == bm.Gamma(14, rate=3)
    with pytest.raises(bm.MeasureError):
        posterior.subs({n: 2, y[0]: -5, y[1]: 7})
