"""A function keeps the meaning that it had when it was given, and has one value at each point."""

import math
import random

import numpy as np
import pytest
import sympy as sp
from compare import black_box
from scipy import stats

import bayesmeasure as bm

N = bm.Normal(0, 1)
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "noise",
    [
        RNG.normal,
        lambda: RNG.random() < 0.001,
        random.random,
        np.random.rand,
        stats.norm.rvs,
        lambda: N.sample(1)[0],
    ],
    ids=["generator", "rare", "random", "legacy", "scipy", "own"],
)
def test_a_function_that_draws_is_refused(noise):
    with pytest.raises(bm.MeasureError, match="two values"):
        N.integrate(lambda t: (t + noise()) ** 2)
    with pytest.raises(bm.MeasureError, match="two values"):
        bm.Model(N, lambda t: bm.Normal(t + noise(), 1))


@pytest.mark.parametrize("hide", [lambda f: f, black_box], ids=["formula", "opaque"])
def test_later_changes_to_what_it_reads_have_no_effect(hide):
    settings, shifts, scale = {"slope": 1}, np.array([1.0, 2.0]), 1

    def helper(t):
        return scale * t

    kernel = bm.Kernel(hide(lambda t: bm.Normal(settings["slope"] * helper(t) + shifts.sum(), 1)))
    settings["slope"], scale = 5, 7
    shifts -= 1
    assert kernel(2) == bm.Normal(5, 1)


def test_a_changed_attribute_is_named():
    class Settings:
        rate = 1

    settings = Settings()
    settings.rate = 2
    kernel = bm.Kernel(lambda t: bm.Poisson(settings.rate * math.exp(t)))
    assert kernel(0) == bm.Poisson(2)
    settings.rate = 3
    with pytest.raises(bm.MeasureError, match="rate"):
        kernel(0)


def test_a_function_may_count_its_calls():
    calls = []
    assert N.integrate(lambda t: calls.append(1) or t**2) == sp.S.One
