"""Fisher information and Jeffreys' prior."""

import numpy as np
import pytest
import sympy as sp
from compare import assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm

n = sp.Symbol("n", integer=True, positive=True)
u = sp.Symbol("u", positive=True)


@pytest.mark.parametrize(
    ("K", "want"),
    [
        (lambda p: bm.Bernoulli(p) ** n, n / (u * (1 - u))),
        (lambda t: bm.Cauchy(t, 3), R(1, 18)),
        (bm.Model(bm.Normal(0, 1), lambda t: bm.Laplace(t, 2)), R(1, 4)),
        (lambda r: bm.Exponential(r).pushforward(lambda t: min(t, 2)), (1 - sp.exp(-2 * u)) / u**2),
        (lambda b: bm.product(lambda i: bm.Normal(b * i, 1), sp.Range(n)), n * (n - 1) * (2 * n - 1) / 6),
        (lambda t: bm.Finite({"AA": t**2, "Aa": 2 * t * (1 - t), "aa": (1 - t) ** 2}), 2 / (u * (1 - u))),
    ],
)
def test_information_in_closed_form(K, want):
    assert sp.simplify(bm.fisher_information(K)(u) - want) == 0


def test_several_parameters_give_a_matrix_and_an_array_gives_an_array():
    assert bm.fisher_information(lambda a, r: bm.Gamma(a, rate=r))(u, 2) == sp.Matrix(
        [[sp.polygamma(1, u), -R(1, 2)], [-R(1, 2), u / 4]]
    )
    assert bm.fisher_information(bm.Poisson)(np.array([0.5, 4])).tolist() == [2, 0.25]


def test_information_may_be_numerical_or_infinite():
    mixture = bm.fisher_information(lambda t: bm.Normal(0, 1) / 2 + bm.Normal(t, 1) / 2)
    assert_close(mixture(2), 0.3210780407971926)
    cusp = bm.fisher_information(lambda t: bm.Lebesgue().weight(lambda x: sp.exp(-sp.sqrt(abs(x - t))) / 4))
    assert cusp(0) == sp.oo


@pytest.mark.parametrize(
    ("K", "theta", "why"),
    [
        (lambda t: bm.Uniform(t, t + 1), 1, "support"),
        (lambda t: bm.Uniform(0, t) / 2 + bm.Normal(0, 1) / 2, 1, "jump"),
        (bm.Bernoulli, 0, "inside"),
        (bm.Kernel(bm.Poisson, {1, 2}), 1, "interior"),
    ],
)
def test_information_that_does_not_exist_says_why(K, theta, why):
    with pytest.raises(bm.MeasureError, match=why):
        bm.fisher_information(K)(theta)


@settings(max_examples=5)
@given(st.integers(1, 4), st.integers(1, 5))
def test_information_follows_the_chain_rule(k, t):
    assert bm.fisher_information(lambda s: bm.Poisson(s**k))(t) == (k * t ** (k - 1)) ** 2 * R(1, t**k)


def test_jeffreys_prior_is_one_measure_in_every_parametrisation():
    arcsine = bm.Beta(R(1, 2), R(1, 2))
    assert bm.jeffreys_prior(lambda p: bm.Binomial(7, p)) == arcsine
    on_log_odds = bm.jeffreys_prior(lambda eta: bm.Binomial(7, 1 / (1 + sp.exp(-eta))))
    assert_close(on_log_odds.cdf(sp.log(3)), arcsine.cdf(R(3, 4)))


def test_an_improper_jeffreys_prior_keeps_its_constant():
    assert bm.jeffreys_prior(lambda rate: bm.Poisson(rate) ** 4)(sp.Interval(0, 9)) == 12
    assert bm.jeffreys_prior(lambda m, s: bm.Normal(m, s)).density((5, 3)) == sp.sqrt(2) / 9
