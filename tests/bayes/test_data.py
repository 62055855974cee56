"""Data and kernels as users give them: one answer, or a refusal."""

import math

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from compare import assert_close, assert_exact

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


@pytest.fixture
def three_counts():
    return bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate) ** 3)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_reading_that_is_not_a_real_number_has_no_posterior(value):
    model = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1) ** 3)
    assert_close(model.posterior(np.array([1.0, 2.0, 5.0])).mean(), 2)
    with pytest.raises(bm.MeasureError):
        model.posterior(np.array([1.0, value, 5.0]))


def test_data_of_the_wrong_length_are_neither_cut_nor_broadcast(three_counts):
    assert_exact(three_counts.posterior([4, 0, 2]).mean(), 2)
    for data in ([4, 0], [4, 0, 2, 1], [4], []):
        with pytest.raises(bm.MeasureError):
            three_counts.posterior(data)


def test_text_is_not_read_as_numbers(three_counts):
    assert_exact(three_counts.posterior([4, 0, 2]).mean(), 2)
    for data in (["4", "0", "2"], "402", [4, None, 2]):
        with pytest.raises((TypeError, bm.MeasureError)):
            three_counts.posterior(data)


def test_every_container_of_the_same_counts_gives_the_same_posterior(three_counts):
    for data in ([4, 0, 2], (4, 0, 2), np.array([4, 0, 2]), np.array([4.0, 0.0, 2.0]), pd.Series([4, 0, 2])):
        assert_close(three_counts.posterior(data).mean(), 2)
        assert_close(three_counts.evidence(data), R(105, 4**8))


def test_a_series_is_read_by_position_whatever_its_index():
    model = bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta, 1) * bm.Normal(-2 * theta, 1))
    for index in ([1, 0], [10, 20], ["a", "b"]):
        assert_close(model.posterior(pd.Series([5.0, 1.0], index=index)).mean(), HALF)


def test_booleans_are_the_tosses_zero_and_one():
    model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Bernoulli(theta) ** 4)
    tosses = [True, False, True, True]
    for data in (tosses, np.array(tosses), pd.Series(tosses)):
        assert_close(model.posterior(data).mean(), R(2, 3))


def test_impossible_counts_have_evidence_zero_and_no_posterior():
    model = bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))
    for k in (11, -1, 2.5):
        assert_close(model.evidence(k), 0)
        with pytest.raises(bm.NullSetError) as caught:
            model.posterior(k)
        assert caught.value.which == "C0"


def test_kernel_parameters_must_be_valid_for_almost_every_theta():
    def tosses(theta):
        return bm.Binomial(2, theta)

    assert_exact(bm.Model(bm.Finite({HALF: 1, 3: 0}), tosses).evidence(1), HALF)
    for prior in (bm.Normal(HALF, R(1, 100)), bm.Uniform(0, 2), bm.Finite([HALF, 3])):
        with pytest.raises(bm.MeasureError):
            bm.Model(prior, tosses).posterior(2)


def test_a_kernel_that_is_not_markov_is_no_model():
    K = bm.Kernel(lambda theta: theta * bm.Normal(theta, 1))
    assert_exact(K(2).mass, 2)
    assert K.is_markov().status == "refuted"
    with pytest.raises(bm.MeasureError):
        bm.Model(bm.Uniform(1, 2), K).posterior(0)


def test_entries_that_floats_do_not_hold_stay_exact():
    third = sp.Rational(1, 3)
    model = bm.Model(bm.Uniform(0, 1), lambda t: bm.Finite({third: t, 1: 1 - t}) ** 12)
    assert model.posterior([third] * 6 + [1.0] * 6) == bm.Beta(7, 7)
    tanks = bm.Model(bm.Pareto(1, 1), lambda t: bm.Uniform(0, t) ** 20)
    for start in (10**17, 10**20):
        assert tanks.posterior([start + j for j in range(20)]) == bm.Pareto(21, start + 19)


def test_atoms_made_with_floats_are_at_their_decimals():
    shares = bm.Model(bm.Uniform(0, 1), lambda t: bm.Binomial(10, t).pushforward(lambda k: k * 0.1))
    assert shares.posterior(0.3) == bm.Beta(4, 8)
    grid = bm.Model(bm.Finite(np.arange(1, 101) / 10), lambda t: bm.Finite([t + 1, t + 2]))
    assert_close(grid.evidence(2.3), 0.01)


def test_large_grids():
    change = bm.Model(bm.Finite(range(41)), lambda t: bm.Poisson(1) ** t * bm.Poisson(3) ** (40 - t))
    assert change.posterior([1] * 20 + [3] * 20).mode() == 20
    window = bm.Model(bm.Finite(np.arange(101) / 10), lambda t: bm.Uniform(t - 1, t + 1))
    assert_close(window.posterior(2.35).mean(), 2.35)
    k = np.arange(1, 60)
    counts = bm.Model(bm.Finite(range(1, 10**5)), bm.Poisson)
    assert_close(counts.posterior(3).mean(), np.average(k, weights=k**3 * np.exp(-k)))
