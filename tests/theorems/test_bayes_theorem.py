"""Bayes' theorem step by step: right posteriors pass, and wrong ones are refuted by sets that show it."""

import math

import pytest
import sympy as sp
from compare import assert_estimate, assert_exact
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from verdicts import assert_counterexample, assert_holds

import bayesmeasure as bm

STEPS = [
    "marginal density",
    "C0 is null",
    "Cinf is null",
    "identity (a)",
    "identity (b)",
    "absolutely continuous",
    "derivative",
]


def assert_bayes_holds(verdict, status="proved", hypotheses="proved"):
    assert_holds(verdict, status, hypotheses)
    assert [name for name in verdict.steps if name in STEPS] == STEPS
    assert status in {step.status for step in verdict.steps.values()}


def assert_not_a_posterior(model, candidate):
    verdict = bm.theorems.bayes(model, posterior=candidate)
    assert verdict.status == "refuted"
    assert verdict.hypotheses.status == "proved"
    assert verdict.steps["identity (a)"].status == "refuted"
    assert verdict.steps["derivative"].status == "refuted"


@pytest.fixture
def screening():
    return bm.Model(
        bm.Finite({"ill": R(1, 100), "well": R(99, 100)}),
        {"ill": bm.Bernoulli(R(9, 10)), "well": bm.Bernoulli(R(1, 20))},
    )


@pytest.fixture
def beta_binomial():
    return bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(5, theta))


@pytest.fixture
def normal_normal():
    return bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1))


@pytest.fixture
def grades():
    """Grades on a scale to 4 or to 10, with one student in a hundred exactly at the top."""
    scales = {top: R(99, 100) * bm.Uniform(0, top) + R(1, 100) * bm.Dirac(top) for top in (4, 10)}
    return bm.Model(bm.Finite(["USA", "India"]), {"USA": scales[4], "India": scales[10]})


def test_bayes_is_proved_on_a_finite_model(screening):
    verdict = bm.theorems.bayes(screening)
    assert_bayes_holds(verdict)
    assert verdict.status == "proved"
    assert_exact(screening.posterior(1)({"ill"}), R(2, 13))


def test_bayes_is_proved_for_beta_binomial(beta_binomial):
    verdict = bm.theorems.bayes(beta_binomial)
    assert_bayes_holds(verdict)
    assert verdict.status == "proved"
    assert bm.theorems.bayes(beta_binomial, posterior=lambda k: bm.Beta(2 + k, 8 - k)).status == "proved"


def test_bayes_holds_where_the_evidence_is_sometimes_zero_and_once_infinite():
    model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))
    assert_bayes_holds(bm.theorems.bayes(model))
    assert (model.evidence(0), model.evidence(2)) == (sp.oo, 0)


def test_bayes_holds_for_data_with_atoms_and_a_density(grades):
    assert_bayes_holds(bm.theorems.bayes(grades))
    assert_exact(grades.posterior(4)({"USA"}), 1)


def test_bayes_holds_without_conjugacy():
    model = bm.Model(bm.Normal(1, 1), lambda theta: bm.Bernoulli(1 / (1 + sp.exp(-theta))))
    assert_bayes_holds(bm.theorems.bayes(model), "checked")
    assert_estimate(model.evidence(1), 0.69673467014368329)


def test_the_prior_is_not_the_posterior(screening):
    assert_not_a_posterior(screening, dict.fromkeys([0, 1], screening.prior))


def test_a_beta_that_is_off_by_one_is_not_the_posterior(beta_binomial):
    assert_not_a_posterior(beta_binomial, lambda k: bm.Beta(1 + k, 7 - k))


def test_a_mean_that_is_off_by_a_ten_thousandth_is_not_the_posterior(normal_normal):
    assert_not_a_posterior(normal_normal, lambda x: bm.Normal(x / 2 + R(1, 10_000), var=R(1, 2)))


def test_adding_mass_to_density_does_not_give_the_posterior(grades):
    def candidate(at_four):
        def kernel(x):
            p = sp.Piecewise((R(5, 7), x < 4), (at_four, sp.Eq(x, 4)), (0, True))
            return bm.Finite({"USA": p, "India": 1 - p})

        return kernel

    assert bm.theorems.bayes(grades, posterior=candidate(1)).status == "proved"
    assert_not_a_posterior(grades, candidate(R(515, 713)))


def test_a_posterior_may_be_changed_at_a_point_but_not_on_a_tail(normal_normal):
    def changed(where):
        return lambda x: bm.Normal(sp.Piecewise((100, where(x)), (x / 2, True)), var=R(1, 2))

    assert_bayes_holds(bm.theorems.bayes(normal_normal, posterior=changed(lambda x: sp.Eq(x, 0))))
    assert bm.theorems.bayes(normal_normal, posterior=changed(lambda x: x > 12)).status == "refuted"


def test_without_domination_the_posterior_leaves_the_prior():
    model = bm.Model(bm.Uniform(0, 1), lambda theta: (bm.Dirac(theta) + bm.Uniform(0, 1)) / 2)
    verdict = bm.theorems.bayes(model)
    assert verdict.hypotheses.status == "refuted"
    assert verdict.status == "refuted"
    assert_exact(model.posterior(R(1, 3))({R(1, 3)}), R(1, 2))


def test_marginal_and_posterior_rebuild_the_joint_and_the_prior(beta_binomial):
    K, marginal = beta_binomial.posterior_kernel(), beta_binomial.marginal
    assert (marginal * K).equals(beta_binomial.joint.marginal(1, 0)).status == "proved"
    assert_exact((marginal * K).integrate(lambda k, theta: k * theta), 1)
    assert (K @ marginal).equals(beta_binomial.prior).status == "proved"
    assert_exact((K @ marginal).cdf(R(1, 2)), R(11, 16))


def test_inverting_twice_gives_the_kernel_back(normal_normal):
    twice = bm.Model(normal_normal.marginal, normal_normal.posterior_kernel()).posterior_kernel()
    assert twice.equals(normal_normal.kernel, ae=normal_normal.prior).status == "proved"
    assert_exact(twice(3).mean(), 3)
    assert_exact(twice(3).variance(), 1)


a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
MODELS = {
    "symbolic": (lambda: bm.Model(bm.Beta(a, b), lambda t: bm.Binomial(n, t)), "proved"),
    "improper": (lambda: bm.Model(bm.Lebesgue(), lambda t: bm.Normal(t, 1)), "proved"),
    "spike and slab": (
        lambda: bm.Model((bm.Dirac(0) + bm.Normal(0, 1)) / 2, lambda t: bm.Normal(t, 1)),
        "proved",
    ),
    "another ν": (lambda: bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1), bm.Normal(0, 1)), "proved"),
    "own version": (
        lambda: bm.Model.from_likelihood(
            bm.Uniform(0, 1), lambda x, t: bm.indicator((x > 0) & (x < t)) / t, bm.Lebesgue()
        ),
        "proved",
    ),
    "singular": (lambda: bm.Model(bm.Finite([0, 1]), {0: bm.Cantor(), 1: bm.Uniform(0, 1)}), "proved"),
    "floats": (lambda: bm.Model(bm.Beta(2.5, 3.1), lambda t: bm.Binomial(6, t)), "checked"),
    "math": (lambda: bm.Model(bm.Normal(0, 1), lambda t: bm.Bernoulli(1 / (1 + math.exp(-t)))), "checked"),
    "many data": (lambda: bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1) ** 12), "checked"),
    "n data": (lambda: bm.Model(bm.Beta(a, b), lambda t: bm.Bernoulli(t) ** n), "checked"),
}


@pytest.mark.parametrize("kind", MODELS)
def test_bayes_holds_for_each_kind_of_model(kind):
    build, status = MODELS[kind]
    verdict = bm.theorems.bayes(build())
    assert_bayes_holds(verdict, status)


def test_haldanes_prior_fails_the_hypothesis_that_the_marginal_is_sigma_finite():
    haldane = bm.Lebesgue(sp.Interval(0, 1)).weight(lambda t: 1 / (t * (1 - t)))
    verdict = bm.theorems.bayes(bm.Model(haldane, lambda t: bm.Binomial(4, t)))
    assert_counterexample(verdict)
    assert verdict.hypotheses.steps["the marginal is σ-finite"].status == "refuted"
    assert verdict.steps["Cinf is null"].witness == sp.FiniteSet(0, 4)
    assert list(verdict.steps) == STEPS


def test_a_candidate_that_is_no_measure_on_a_set_of_data_is_refuted():
    model = bm.Model(bm.Gamma(2, rate=3), lambda rate: bm.Poisson(rate))
    assert_not_a_posterior(model, lambda k: bm.Gamma(k, rate=4))
    assert_not_a_posterior(model, lambda k: bm.Gamma(2 + k, rate=4) ** 2)


def test_a_point_mass_is_not_absolutely_continuous(normal_normal):
    verdict = bm.theorems.bayes(normal_normal, posterior=lambda x: bm.Dirac(x / 2))
    assert verdict.steps["absolutely continuous"].status == "refuted"
    assert verdict.steps["identity (b)"].status == "proved"


def test_a_wrong_candidate_for_many_data_is_refuted():
    model = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1) ** 9)
    assert_bayes_holds(bm.theorems.bayes(model, lambda x: bm.Normal(sum(x) / 10, var=R(1, 10))), "checked")
    assert_not_a_posterior(model, lambda x: bm.Normal(sum(x) / 9, var=R(1, 10)))


def test_bayes_takes_a_model():
    with pytest.raises(TypeError, match="Model"):
        bm.theorems.bayes(bm.Normal(0, 1))


@settings(max_examples=5)
@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 4), st.integers(0, 9))
def test_the_witness_against_a_perturbed_beta_has_two_different_probabilities(a, b, n, digits):
    def wrong(k):
        return bm.Beta(a + k + R(1, 10**digits), b + n - k)

    model = bm.Model(bm.Beta(a, b), lambda theta: bm.Binomial(n, theta))
    verdict = bm.theorems.bayes(model, posterior=wrong)
    assert verdict.status == "refuted"
    B, D = verdict.witness
    gaps = (model.evidence(k) * (wrong(k)(D) - bm.Beta(a + k, b + n - k)(D)) for k in range(n + 1) if k in B)
    assert abs(sum(gaps).evalf(40)) > 1e-25


@settings(max_examples=10)
@given(st.lists(st.tuples(*[st.integers(1, 5)] * 3), min_size=2, max_size=3), st.integers(0, 1))
def test_a_finite_posterior_passes_until_one_of_its_measures_is_moved(rows, moved):
    prior = bm.Finite(range(len(rows)), [row[0] for row in rows]).normalize()
    model = bm.Model(prior, {t: bm.Finite([0, 1], row[1:]).normalize() for t, row in enumerate(rows)})
    by_hand = {
        x: bm.Finite({t: R(r[0] * r[1 + x], r[1] + r[2]) for t, r in enumerate(rows)}).normalize()
        for x in (0, 1)
    }
    assert bm.theorems.bayes(model, by_hand).status == "proved"
    by_hand[moved] = (10**12 * by_hand[moved] + bm.Dirac(0)).normalize()
    verdict = bm.theorems.bayes(model, by_hand)
    assert (verdict.status, verdict.witness.B) == ("refuted", sp.FiniteSet(moved))


def test_a_candidate_for_a_symbolic_number_of_data_takes_them_as_a_sequence():
    model = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1) ** n)
    assert_bayes_holds(
        bm.theorems.bayes(model, lambda x: bm.Normal(sum(x) / (n + 1), var=1 / (n + 1))), "checked"
    )


def test_bayes_is_proved_on_a_table_of_hundreds_of_pairs():
    laws = {t: bm.Finite(range(20), [1 + t * k % 7 for k in range(20)]).normalize() for t in range(20)}
    assert bm.theorems.bayes(bm.Model(bm.Finite(range(20)), laws)).status == "proved"


def test_a_candidate_that_is_wrong_only_at_some_of_many_data_is_refuted():
    ends = bm.Model(bm.Pareto(3, 1), lambda t: bm.Uniform(0, t) ** 20)
    assert bm.theorems.bayes(ends, lambda x: bm.Pareto(23, max(x))).status == "refuted"
    coin = bm.Model(bm.Beta(20, 20), lambda p: bm.Bernoulli(p) ** 12)
    verdict = bm.theorems.bayes(coin, lambda x: bm.Beta(20 + max(sum(x), 1), 32 - sum(x)))
    assert (verdict.status, verdict.witness.B) == ("refuted", {(0,) * 12})


def test_a_candidate_that_is_wrong_only_in_the_tails_is_refuted():
    model = bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate) ** 8)
    assert bm.theorems.bayes(model, lambda x: bm.Gamma(2 + min(sum(x), 200), rate=9)).status == "refuted"


def test_a_large_table():
    rows = {i: bm.Finite(range(20), [1 + (i * j) % 7 for j in range(20)]).normalize() for i in range(20)}
    model = bm.Model(bm.Finite(range(20)), rows)
    assert bm.theorems.bayes(model).status == "proved"
    wrong = bm.theorems.bayes(model, posterior=lambda x: model.posterior(x if x < 19 else 0))
    assert wrong.status == "refuted"
