"""Divergence that lies far below the peak, or that rounding hides."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import black_box

import bayesmeasure as bm

HALF, FLAT = sp.S.Half, bm.Lebesgue(sp.Interval.open(0, sp.oo))
COUNTS = [0, 0, 1, 2, 2, 3, 4, 5, 6, 9, 10, 14] * 5


def beta_binomial(a, b):
    return bm.BetaBinomial(20, a, b) ** 60


def negative_binomial(size):
    return bm.NegativeBinomial(size, size / (size + 3))


IMPROPER = {
    "flat on both shapes": (FLAT**2, beta_binomial, COUNTS),
    "flat on their sum": (FLAT * bm.Uniform(0, 1), lambda t, u: beta_binomial(t * u, t * (1 - u)), COUNTS),
    "flat on a size": (FLAT, negative_binomial, 100),
    "towards 0": (bm.Uniform(0, 1).weight(lambda t: 1 / t), lambda t: negative_binomial(1 / t), 100),
}


@pytest.mark.parametrize("name", IMPROPER)
def test_a_likelihood_that_levels_off_has_infinite_evidence(name):
    prior, kernel, data = IMPROPER[name]
    assert bm.Model(prior, kernel).evidence(data) == sp.oo


def test_a_proper_posterior_with_a_low_heavy_tail_has_only_some_moments():
    prior = (FLAT**2).weight(lambda a, b: (a + b) ** sp.Rational(-5, 2))
    posterior = bm.Model(prior, beta_binomial).posterior(COUNTS)
    assert posterior.integrate(lambda a, b: a) == sp.oo
    assert posterior.integrate(lambda a, b: a / (a + b)) == pytest.approx(np.mean(COUNTS) / 20, abs=0.01)


@pytest.mark.parametrize(("power", "finite"), [(20, False), (18, True)])
def test_a_tail_whose_terms_cancel_in_floats(power, finite):
    value = FLAT.integrate(
        lambda t: (1 - t / sp.sqrt(t * t + 1)) ** 10 * t**power * sp.exp(-200 * t / (1 + t))
    )
    assert (value < sp.oo) == finite


def test_a_weight_that_is_level_for_long_and_then_falls_is_finite():
    scale = sp.Integer(10) ** 70
    value = (FLAT**2).integrate(lambda u, v: sp.exp(-(u + v) / scale) / (1 + u + v))
    assert value == pytest.approx(1e70, rel=1e-6)


def test_a_pole_that_rounding_flattens_at_zero():
    def tangent(u):
        return sp.tan(sp.pi * (u - HALF))

    with pytest.raises(bm.NotIntegrableError):
        bm.Uniform(0, 1).integrate(tangent)
    assert bm.Uniform(0, HALF).integrate(tangent) == -sp.oo
    assert bm.Uniform(0, HALF).integrate(lambda u: sp.sqrt(-tangent(u))) == pytest.approx(2**0.5, rel=1e-9)


def test_such_a_pole_of_a_python_function_is_not_taken_for_a_plateau():
    with pytest.raises(bm.UndecidedError):
        bm.Uniform(0, 1).integrate(black_box(lambda u: math.tan(math.pi * (u - 0.5))))
    with pytest.raises(bm.NotIntegrableError):
        bm.Uniform(0, 1).integrate(lambda u: math.tan(math.pi * (u - 0.5)))
    value = bm.Uniform(0, 1).integrate(black_box(lambda u: 1 / np.clip(u, 1e-16, 1)))
    assert value == pytest.approx(1 + 16 * math.log(10), rel=1e-10)
