"""Sums, maxima and roundings of independent variables."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from scipy import stats

import bayesmeasure as bm

R = sp.Rational


def test_long_sums_stay_in_their_families():
    assert (bm.Exponential(2) ** 50).pushforward(lambda *x: sum(x)).params == {"shape": 50, "rate": 2}
    assert (bm.Normal(0, 1) ** 10).pushforward(lambda *x: sum(v**2 for v in x)) == bm.ChiSquared(10)
    assert (bm.Uniform(0, 1) ** 9).pushforward(sp.Max).params == {"a": 9, "b": 1}


def test_the_sum_of_six_uniforms_is_exact():
    assert_exact(
        (bm.Uniform(0, 1) ** 6).pushforward(lambda *x: sum(x)).cdf(2), R(2**6 - 6, math.factorial(6))
    )


def test_the_sum_and_the_share_of_two_gammas_are_independent():
    law = (bm.Gamma(2, rate=1) * bm.Gamma(3, rate=1)).pushforward(lambda u, v: (u + v, u / (u + v)))
    assert repr(law) == repr(bm.Gamma(5, rate=1) * bm.Beta(2, 3))


def test_rounding_an_exponential_up_is_geometric():
    assert bm.Exponential(1).pushforward(sp.ceiling).params == {"p": 1 - sp.exp(-1)}


def test_a_sum_modulo_one_is_uniform():
    assert (bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: (u + v) % 1) == bm.Uniform(0, 1)


def test_both_branches_of_the_absolute_value_reach_zero():
    assert_exact(bm.Normal(0, 1).pushforward(abs).density(0), sp.sqrt(2 / sp.pi))


def test_a_cubic_has_three_branches_between_its_turning_points():
    assert_close(
        bm.Normal(0, 1).pushforward(lambda x: x**3 - x).density(0), stats.norm.pdf(0) + stats.norm.pdf(1)
    )


def test_a_chain_of_mixtures_does_not_grow():
    state, step = bm.Bernoulli(R(1, 2)), bm.Kernel({0: bm.Bernoulli(R(1, 4)), 1: bm.Bernoulli(R(3, 4))})
    for _ in range(40):
        state = step @ state
    assert len(state.components) == 2
    assert_exact(state({1}), R(1, 2))


def test_an_inner_mean_of_zero_does_not_hide_an_undefined_one():
    scale_mixture = bm.Kernel(lambda s: bm.Normal(0, s)) @ bm.Cauchy(0, 1).given(sp.Interval(0, sp.oo))
    with pytest.raises(bm.NotIntegrableError):
        scale_mixture.mean()


@pytest.mark.parametrize("n", [2, 3, 20])
@pytest.mark.parametrize("p", [sp.Rational(1, 3), 0.3, sp.Symbol("p", positive=True)])
def test_a_sum_of_coins_is_binomial_however_it_is_written(n, p):
    for total in (sum, lambda x: x.sum(), lambda *x: np.sum(x)):
        law = (bm.Bernoulli(p) ** n).pushforward(total)
        assert (law.family, law.params) == (bm.Binomial, {"n": n, "p": p})


def test_a_continuous_distribution_function_has_no_cases_for_single_points():
    x = sp.Symbol("x", real=True)
    F = (bm.Uniform(0, 1) ** 2).pushforward(sum).cdf(x)
    assert not F.has(sp.Eq)
    assert [8 * F.subs(x, sp.Rational(k, 2)) for k in range(-1, 6)] == [0, 0, 1, 4, 7, 8, 8]
