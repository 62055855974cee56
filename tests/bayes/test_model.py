"""Posteriors whose answers are known."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_a_positive_test_for_a_rare_disease():
    prior = bm.Finite({"ill": R(1, 100), "well": R(99, 100)})
    model = bm.Model(prior, {"ill": bm.Bernoulli(R(9, 10)), "well": bm.Bernoulli(R(1, 20))})
    assert_exact(model.evidence(1), R(117, 2000))
    assert_exact(model.posterior(1)({"ill"}), R(2, 13))


def test_unknown_number_of_tosses_with_a_geometric_prior():
    model = bm.Model(bm.Geometric(HALF), lambda n: bm.Binomial(n, HALF))
    assert_close(model.evidence(2), R(4, 27))
    assert_close(model.posterior(2)({1}), 0)
    assert_close(model.posterior(2)({2}), R(27, 64))
    assert_close(model.posterior(2).mean(), 3)


def test_beta_prior_and_binomial_count():
    model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
    assert model.posterior(7).family == bm.Beta
    assert model.posterior(7).params == {"a": 9, "b": 6}
    assert_exact(model.evidence(7), R(80, 1001))
    assert_close(model.log_evidence(7), math.log(80 / 1001))


def test_beta_binomial_update_adds_the_exponents_for_all_parameters():
    a, b, n, k = *sp.symbols("alpha beta", positive=True), *sp.symbols("n k", integer=True, nonnegative=True)
    posterior = bm.Model(bm.Beta(a, b), lambda theta: bm.Binomial(n, theta)).posterior(k)
    assert posterior.family == bm.Beta
    assert sp.expand(posterior.params["a"]) == a + k
    assert sp.expand(posterior.params["b"]) == b + n - k
    assert_formula(posterior.mean(), (a + k) / (a + b + n), at=[{a: HALF, b: 3, n: 8, k: 5}])


def test_beta_binomial_evidence_is_right_for_every_count():
    a, b, n, k = *sp.symbols("alpha beta", positive=True), *sp.symbols("n k", integer=True, nonnegative=True)
    evidence = bm.Model(bm.Beta(a, b), lambda theta: bm.Binomial(n, theta)).evidence(k)
    want = sp.binomial(n, k) * sp.beta(a + k, b + n - k) / sp.beta(a, b)
    assert_formula(evidence, want, at=[{a: 2, b: 3, n: 10, k: 7}, {a: HALF, b: R(3, 2), n: 4, k: 0}])
    assert_formula(evidence, 0, at=[{a: 2, b: HALF, n: 4, k: 6}])


def test_spike_and_slab_prior_keeps_an_atom_at_zero():
    model = bm.Model(bm.Dirac(0) / 2 + bm.Normal(0, 1) / 2, lambda theta: bm.Normal(theta, 1))
    posterior, spike = model.posterior(2), 1 / (1 + sp.E / sp.sqrt(2))
    assert_exact(posterior({0}), spike)
    assert_close(posterior.mean(), 1 - spike)
    assert_close(posterior.density(1), (1 - spike) / sp.sqrt(sp.pi))


def test_indian_gpa_an_atom_outweighs_any_density():
    tops = {"India": 10, "USA": 4}
    grades = {name: R(99, 100) * bm.Uniform(0, top) + bm.Dirac(top) / 100 for name, top in tops.items()}
    model = bm.Model(bm.Finite(["India", "USA"]), grades)
    assert_exact(model.evidence(4), R(1, 200))
    assert_exact(model.posterior(4)({"USA"}), 1)
    assert_exact(model.posterior(3)({"USA"}), R(5, 7))
    assert_exact(model.posterior(7)({"USA"}), 0)


def test_flat_prior_centres_a_normal_posterior_on_the_sample_mean():
    model = bm.Model(bm.Lebesgue(), lambda theta: bm.Normal(theta, 2) ** 3)
    assert model.posterior([1, 2, 6]) == bm.Normal(3, var=R(4, 3))
    assert_exact(model.evidence([1, 2, 6]), sp.exp(-R(7, 4)) / (8 * sp.sqrt(3) * sp.pi))


def test_updating_one_count_at_a_time_equals_updating_on_all():
    counts, belief, evidence = [3, 0, 5, 2], bm.Gamma(2, rate=1), 1
    batch = bm.Model(belief, lambda rate: bm.Poisson(rate) ** len(counts))
    for k in counts:
        step = bm.Model(belief, lambda rate: bm.Poisson(rate))
        belief, evidence = step.posterior(k), evidence * step.evidence(k)
    assert belief == batch.posterior(counts) == bm.Gamma(12, rate=5)
    assert_exact(evidence, R(5544, 5**11))
    assert_exact(batch.evidence(counts), R(5544, 5**11))


def test_placenta_previa_posterior_hardly_depends_on_the_prior():
    """Gelman et al., Bayesian Data Analysis, 3rd edition, Table 2.1: 437 girls in 980 births."""
    table = [  # prior mean and size; posterior 2.5%, 50% and 97.5% points
        (0.500, 2, (0.415, 0.446, 0.477)),
        (0.485, 2, (0.415, 0.446, 0.477)),
        (0.485, 5, (0.415, 0.446, 0.477)),
        (0.485, 10, (0.415, 0.446, 0.477)),
        (0.485, 20, (0.416, 0.447, 0.478)),
        (0.485, 100, (0.420, 0.450, 0.479)),
        (0.485, 200, (0.424, 0.453, 0.481)),
    ]
    for mean, size, printed in table:
        prior = bm.Beta(mean * size, (1 - mean) * size)
        posterior = bm.Model(prior, lambda theta: bm.Binomial(980, theta)).posterior(437)
        for q, want in zip((0.025, 0.5, 0.975), printed, strict=True):
            assert_close(posterior.quantile(q), want, abs=5e-4)


def test_normal_mean_with_a_cauchy_prior():
    model = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1))
    assert_estimate(model.evidence(2), 0.09071519942627543)
    assert_estimate(model.posterior(2).mean(), 1.2821951026935284)
    assert_estimate(model.posterior(2).cdf(0), 0.06829148606070634)


def test_log_odds_with_a_normal_prior():
    model = bm.Model(bm.Normal(0, 2), lambda t: bm.Binomial(5, 1 / (1 + sp.exp(-t))))
    assert_estimate(model.evidence(4), 0.16087708297872353)
    assert_estimate(model.posterior(4).mean(), 1.2393829719738915)
    assert_estimate(model.posterior(4).cdf(0), 0.093279694829737096)


def test_a_censored_lifetime_adds_exposure_and_no_event():
    model = bm.Model(bm.Gamma(3, rate=2), lambda rate: bm.Exponential(rate))
    censored = model.posterior(within=sp.Interval(4, sp.oo))
    assert censored == bm.Gamma(3, rate=6)
    assert_close(censored.mean(), HALF)
    assert_close(model.posterior(4).mean(), R(2, 3))


@pytest.mark.parametrize(("tosses", "least"), [(3, 2), (5, 4), (8, 3)])
def test_knowing_only_that_there_were_many_heads(tosses, least):
    model = bm.Model(bm.Uniform(0, 1), lambda t: bm.Bernoulli(t) ** tosses)
    heads = range(least, tosses + 1)  # each number of heads is equally likely
    assert model.marginal(lambda d: sum(d) >= least) == sp.Rational(len(heads), tosses + 1)
    mean = sum(sp.Rational(k + 1, tosses + 2) for k in heads) / len(heads)
    assert model.posterior(within=lambda d: sum(d) >= least).mean() == mean


def test_a_mixture_of_posteriors_uses_the_version_on_the_null_sets():
    kernel = bm.Model(bm.Uniform(0, 1), lambda t: bm.Uniform(0, t)).posterior_kernel(on_null=bm.Dirac(0))
    assert (kernel @ bm.Uniform(0, 2))({0}) == sp.S.Half


def test_branches_on_null_sets_do_not_hide_the_family():
    U = bm.Uniform(0, 1)
    assert bm.Model(U, lambda t: bm.Bernoulli(U.cdf(t))).posterior(1).family is bm.Beta


def test_an_undominated_model_with_an_improper_prior():
    model = bm.Model(bm.Lebesgue(), lambda t: bm.Finite([t - 1, t + 1]) ** 2)
    assert model.posterior([0, 2]) == bm.Dirac(1)
    assert model.posterior([0, 0]) == bm.Finite([-1, 1])
