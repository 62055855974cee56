"""Polynomials in independent normal coordinates."""

import sympy as sp
from compare import assert_exact
from small_spaces import coordinates

import bayesmeasure as bm


def test_mean_and_variance_of_a_normal_sample():
    m, s = sp.Symbol("m", real=True), sp.Symbol("s", positive=True)
    sample = coordinates(bm.Normal(m, s) ** 4)
    mean = sum(sample) / 4
    squares = sum((X - mean) ** 2 for X in sample)
    assert (squares / s**2).law() == bm.ChiSquared(3)
    assert bm.independent(mean, squares).status == "proved"


def test_a_quadratic_form_that_is_no_centred_projection_is_not_chi_squared():
    uneven = (bm.Normal(0, 1) ** 3).pushforward(lambda u, v, w: u**2 + v**2 + 2 * w**2)
    shifted = (bm.Normal(1, 1) ** 3).pushforward(lambda u, v, w: u**2 + v**2 + w**2)
    assert uneven.family is None
    assert shifted == bm.NoncentralChiSquared(3, 3)
    assert_exact(uneven.variance(), 12)
    assert_exact(shifted.variance(), 18)


def test_sum_and_difference_are_dependent_when_the_variances_differ():
    X, Y = coordinates(bm.Normal(0, 1) * bm.Normal(0, 2))
    assert bm.independent(X + Y, X - Y).status == "refuted"
    assert bm.independent(X + Y, 4 * X - Y).status == "proved"


def test_students_and_fishers_ratios():
    sample = coordinates(bm.Normal(0, 1) ** 4)
    mean = sum(sample) / 4
    variance = sum((X - mean) ** 2 for X in sample) / 3
    assert (2 * mean / variance.map(sp.sqrt)).law() == bm.StudentT(3)
    ratio = (sample[0] ** 2 + sample[1] ** 2) / (sample[2] ** 2 + sample[3] ** 2)
    assert_exact(ratio.law().cdf(3), sp.Rational(3, 4))
