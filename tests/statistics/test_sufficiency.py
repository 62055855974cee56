"""Sufficient statistics: by factorisation, by enumeration, and by pairs of data."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, black_box
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm


def test_the_sum_of_tosses_is_sufficient_and_a_part_of_it_is_not():
    model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Bernoulli(theta) ** 4)
    assert bm.is_sufficient(lambda x: sum(x), model).status == "proved"
    assert bm.is_sufficient(lambda x: sum(x[:3]), model).status == "refuted"


def test_the_sum_is_sufficient_for_a_normal_location_but_not_for_a_cauchy_one():
    normal = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1) ** 2)
    cauchy = bm.Model(bm.Normal(0, 1), lambda theta: bm.Cauchy(theta, 1) ** 2)
    assert bm.is_sufficient(lambda x, y: x + y, normal).status == "proved"
    assert bm.is_sufficient(lambda x, y: x + y, cauchy).status == "refuted"


def sample(family, n):
    prior, law = {
        "location": (bm.Normal(0, 1), lambda t: bm.Normal(t, 1)),
        "scale": (bm.Gamma(2, rate=1), lambda t: bm.Normal(0, t)),
        "both": (bm.Normal(0, 1) * bm.Gamma(2, rate=1), lambda t: bm.Normal(t[0], var=1 / t[1])),
        "cauchy": (bm.Normal(0, 1), lambda t: bm.Cauchy(t, 1)),
        "uniform": (bm.Pareto(2, 1), lambda t: bm.Uniform(0, t)),
        "shifted": (bm.Normal(0, 1), lambda t: bm.Uniform(t, t + 1)),
        "shape": (bm.Gamma(2, rate=1), lambda t: bm.Gamma(t, rate=1)),
        "poisson": (bm.Gamma(2, rate=1), lambda t: bm.Poisson(t)),
        "tosses": (bm.Beta(2, 3), lambda t: bm.Bernoulli(t)),
        "two rates": (bm.Finite([1, 3]), lambda t: bm.Poisson(t)),
    }[family]
    return bm.Model(prior, lambda t: law(t) ** n)


@pytest.mark.parametrize(
    ("family", "n", "statistic", "status"),
    [
        ("location", 200, lambda x: sum(x) / 200, "proved"),
        ("location", 3, lambda x: sp.exp(sum(x)), "proved"),
        ("location", 1, lambda x: x**3 + x, "proved"),
        ("scale", 4, lambda x: sp.sqrt(sum(v**2 for v in x)), "proved"),
        ("both", 5, lambda x: (sum(x) / 5, sum((v - sum(x) / 5) ** 2 for v in x)), "proved"),
        ("shape", 4, sp.prod, "proved"),
        ("uniform", 4, lambda x: sp.Max(*x), "proved"),
        ("shifted", 3, lambda x: (sp.Min(*x), sp.Max(*x)), "proved"),
        ("two rates", 3, sum, "proved"),
        ("tosses", 5, lambda x: x.count(1), "proved"),
        ("tosses", 2, lambda x, y: x + 2 * y, "proved"),
        ("uniform", 4, max, "proved"),
        ("uniform", 4, black_box(lambda x: max(x)), "checked"),
        ("cauchy", 3, sorted, "proved"),
        ("location", 3, math.fsum, "proved"),
    ],
)
def test_sufficient_statistics(family, n, statistic, status):
    assert bm.is_sufficient(statistic, sample(family, n)).status == status


@pytest.mark.parametrize(
    ("family", "n", "statistic"),
    [
        ("location", 3, lambda x: sum(x) ** 2),
        ("location", 5, np.median),
        ("location", 100, lambda x: sum(x[:-1])),
        ("location", 2, lambda x: sp.Min(sum(x), 30)),
        ("cauchy", 3, math.fsum),
        ("uniform", 4, min),
        ("shifted", 3, lambda x: sp.Max(*x)),
        ("poisson", 5, lambda x: sum(x) % 2),
        ("tosses", 40, lambda x: sum(x[1:])),
    ],
)
def test_a_statistic_that_loses_information_is_refuted_by_two_data(family, n, statistic):
    model = sample(family, n)
    verdict = bm.is_sufficient(statistic, model)
    assert verdict.status == "refuted"
    x, y = verdict.witness
    assert_close(statistic(x), statistic(y))
    assert abs(model.posterior(x).mean() - model.posterior(y).mean()) > 1e-7


def test_a_symbolic_number_of_observations_is_only_tried():
    n, i = sp.Symbol("n", integer=True, positive=True), sp.Symbol("i", integer=True)
    model = sample("tosses", n)
    assert bm.is_sufficient(lambda x: sp.Sum(x[i], (i, 0, n - 1)), model).status == "checked"
    assert bm.is_sufficient(lambda x: x[0], model).status == "refuted"


def test_the_statistic_comes_first():
    with pytest.raises(TypeError, match="statistic first"):
        bm.is_sufficient(sample("tosses", 2), sum)


@settings(max_examples=10)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=4), st.integers(0, 3))
def test_a_regression_needs_the_weights_of_its_own_covariates(covariates, digits):
    def weighted(weights):
        return lambda x: sum(w * v for w, v in zip(weights, x, strict=True))

    model = bm.Model(bm.Normal(0, 1), lambda t: bm.product(lambda z: bm.Normal(t * z, 1), covariates))
    assert bm.is_sufficient(weighted(covariates), model).status == "proved"
    perturbed = [covariates[0] + R(1, 10**digits), *covariates[1:]]
    assert bm.is_sufficient(weighted(perturbed), model).status == "refuted"


@pytest.mark.parametrize("family", [bm.Poisson, bm.Exponential])
def test_the_total_does_not_tell_how_many_zeros_there_were(family):
    model = bm.Model(
        bm.Uniform(0, 1) * bm.Exponential(1), lambda p, t: (p * bm.Dirac(0) + (1 - p) * family(t)) ** 3
    )
    assert bm.is_sufficient(lambda v: sum(v), model).status == "refuted"


def test_a_statistic_that_leaves_one_datum_out():
    model = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1) ** 40)
    assert bm.is_sufficient(lambda v: sum(v) - v[17], model).status == "refuted"


@pytest.mark.parametrize(
    ("statistic", "status"),
    [
        (lambda x: sum(x[:4]), "refuted"),
        (lambda x: x[0] + x[1] + x[2], "refuted"),
        (lambda x: sum(x[:60]), "refuted"),
        (lambda x: min(sum(x), 20), "refuted"),
        (lambda x: x, "proved"),
    ],
)
def test_a_statistic_must_serve_for_many_observations_too(statistic, status):
    model = sample("tosses", sp.Symbol("n", integer=True, positive=True))
    assert bm.is_sufficient(statistic, model).status == status


def test_rounding_loses_information():
    model = bm.Model(bm.Normal(0, 1), lambda m: bm.Normal(m, 1) ** 3)
    assert bm.is_sufficient(lambda x: round(sum(x), 8), model).status == "refuted"


def test_a_statistic_that_fails_only_at_rare_data_is_refuted():
    counts = bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate) ** 3)
    assert bm.is_sufficient(lambda x: sum(x) % 100, counts).status == "refuted"
    readings = bm.Model(bm.Normal(0, 1), lambda m: bm.Normal(m, 1) ** 3)
    assert bm.is_sufficient(lambda x: min(sum(x), 500), readings).status == "refuted"


def test_a_product_that_underflows_is_still_sufficient():
    n = sp.Symbol("n", integer=True, positive=True)
    model = bm.Model(bm.Uniform(0, 1), lambda a: bm.Beta(a, 1) ** n)
    assert bm.is_sufficient(lambda x: math.prod(x), model).status == "checked"


N = sp.Symbol("n", integer=True, positive=True)


@pytest.mark.parametrize(
    ("statistic", "row"),
    [
        (lambda x: x.sum(), lambda rate: bm.Poisson(rate)),
        (lambda x: x.max(), lambda end: bm.Uniform(0, end)),
        (lambda x: x.each(abs).max(), lambda end: bm.Uniform(-end, end)),
        (lambda x: (x.mean(), x.var()), lambda t: bm.Normal(t[0], t[1])),
        (lambda x: (x.min(), x.prod()), lambda t: bm.Pareto(t[0], t[1])),
    ],
)
def test_a_factorisation_needs_no_prior_and_holds_for_every_n(statistic, row):
    assert bm.is_sufficient(statistic, lambda theta: row(theta) ** N).status == "proved"


@pytest.mark.parametrize("statistic", [lambda x: x.max(), lambda x: sum(x[:4]), lambda x: (N - 3) * x.sum()])
def test_one_number_of_observations_refutes_a_claim_about_all(statistic):
    assert bm.is_sufficient(statistic, lambda rate: bm.Poisson(rate) ** N).status == "refuted"


def test_the_witness_for_a_kernel_has_likelihoods_that_are_not_proportional():
    x, y = bm.is_sufficient(sum, lambda t: bm.Cauchy(t, 1) ** 3).witness
    ratios = {math.prod(1 + (a - t) ** 2 for a in x) / math.prod(1 + (b - t) ** 2 for b in y) for t in (0, 1)}
    assert sum(x) == sum(y) and len(ratios) == 2


def test_a_prior_can_make_a_statistic_sufficient():
    def three(mean, sd):
        return bm.Normal(mean, sd) ** 3

    assert bm.is_sufficient(sum, bm.Model(bm.Normal(0, 1) * bm.Dirac(2), three)).status == "proved"
    assert bm.is_sufficient(sum, three).status == "refuted"


def test_the_sizes_tried_go_past_the_constants_of_the_statistic():
    size = sp.Symbol("n", integer=True, positive=True)
    verdict = bm.is_ancillary(lambda x: x.sum() > 12, lambda p: bm.Bernoulli(p) ** size)
    assert verdict.status == "refuted"
    assert "n = 13" in verdict.reason


def test_a_vast_constant_does_not_hide_a_failure_at_a_small_size():
    size = sp.Symbol("size", integer=True, positive=True)
    assert (
        bm.is_sufficient(lambda x: x.mean() > 50_000, lambda t: bm.Normal(t, 1) ** size).status == "refuted"
    )
