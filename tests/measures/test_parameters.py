"""Invalid parameters and weights are refused."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_exact

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


@pytest.mark.parametrize(
    ("name", "valid", "mean", "invalid"),
    [
        ("Normal", (3, 1), 3, [(3, -1), (math.nan, 1), (3, math.inf)]),
        ("Binomial", (4, HALF), 2, [(4, 1.5), (4, -0.1), (-4, HALF), (2.5, HALF)]),
        ("Beta", (1, 3), R(1, 4), [(0, 0), (-1, 3)]),
        ("Uniform", (1, 2), R(3, 2), [(2, 1), (0, sp.oo)]),
    ],
    ids=["Normal", "Binomial", "Beta", "Uniform"],
)
def test_parameters_outside_the_range_of_a_family_are_refused(name, valid, mean, invalid):
    family = getattr(bm, name)
    assert_exact(family(*valid).mean(), mean)
    for args in invalid:
        with pytest.raises(bm.MeasureError):
            family(*args)


def test_ambiguous_parametrisations_are_refused():
    assert_exact(bm.Gamma(2, rate=4).mean(), HALF)
    assert_exact(bm.Gamma(2, scale=4).mean(), 8)
    for build in (
        lambda: bm.Gamma(2, 4),
        lambda: bm.Gamma(2, rate=4, scale=4),
        lambda: bm.Normal(0, 2, var=2),
    ):
        with pytest.raises((TypeError, bm.MeasureError)):
            build()


def test_negative_nan_and_missing_weights_are_refused():
    assert_exact(bm.Finite([0, 1], [2, 0]).mass, 2)
    for weights in ([2, -1], [0.5, math.nan], np.array([0.5, -1e-300]), [1], [1, 1, 1]):
        with pytest.raises(bm.MeasureError):
            bm.Finite([0, 1], weights)
    with pytest.raises(bm.MeasureError):
        -1 * bm.Normal(0, 1)


def test_measures_of_mass_zero_or_infinity_cannot_be_normalised():
    assert_exact(bm.Finite({1: 2, 2: 6}).normalize()({1}), R(1, 4))
    for mu in (bm.Finite({1: 0, 2: 0}), bm.Lebesgue(), bm.Counting()):
        with pytest.raises(bm.NotIntegrableError):
            mu.normalize()


def test_draws_too_large_for_machine_integers_are_refused():
    with pytest.raises(bm.LimitError):
        bm.Poisson(1e20).sample(1)
