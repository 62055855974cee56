"""Python functions that a symbol would mislead."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact, black_box
from scipy import special

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_double_equals_compares_values():
    mu = bm.Poisson(2)
    assert_exact(mu.integrate(lambda k: bm.indicator(sp.Eq(k, 0))), sp.exp(-2))
    assert_exact(mu.integrate(lambda k: 1 if k == 0 else 0), sp.exp(-2))
    assert_exact(mu(lambda k: k != 0), 1 - sp.exp(-2))


def test_a_branch_is_taken_point_by_point():
    assert_close(bm.Poisson(2).integrate(lambda k: 1 if k % 2 else 0), (1 - math.exp(-4)) / 2, rel=1e-7)
    assert_close(bm.Normal(0, 1).integrate(lambda x: x * x if x > 0 else 0), HALF, rel=1e-7)


def test_membership_and_lookup_see_the_actual_point():
    mu, prizes = bm.Geometric(HALF), {1: 10, 3: 16}
    assert_close(mu(lambda k: k in {1, 2}), R(3, 4), rel=1e-7)
    assert_close(mu.integrate(lambda k: prizes.get(k, 0)), 7, rel=1e-7)


def test_math_and_numpy_functions_are_formulas():
    assert_exact(bm.Normal(0, 1).integrate(lambda x: math.cos(x)), sp.exp(-HALF))
    assert_exact(bm.Uniform(0, 1).integrate(lambda x: np.log1p(x)), sp.log(4) - 1)


def test_an_opaque_kernel_has_a_posterior_but_no_exceptional_sets():
    model = bm.Model(bm.Normal(0, 1), black_box(lambda theta: bm.Normal(math.sin(theta), 1)))
    assert_close(model.posterior(1).mean(), 0.48491082259732954, rel=1e-7)
    for question in (lambda: model.C0, lambda: model.Cinf, lambda: model.evidence(1, digits=30)):
        with pytest.raises(bm.UndecidedError):
            question()


def test_parameters_with_defaults_are_not_coordinates():
    square = bm.Uniform(0, 1) * bm.Uniform(0, 2)
    assert_exact(square.integrate(lambda point, power=2: point[0] * point[1] ** power), R(2, 3))
    assert_exact(square.integrate(lambda x, y, power=3: x * y**power), 1)
    assert_exact(square.integrate(lambda *xs: sum(xs)), R(3, 2))


def test_division_at_exact_points_stays_exact():
    assert_exact(bm.Finite([1, 2, 4]).integrate(lambda k: k / 3 if k > 1 else 0), R(2, 3))


def test_a_regression_written_with_scipy_agrees_with_its_formula():
    def kernel(a, b):
        return bm.product(lambda x: bm.Binomial(5, special.expit(a + b * x)), [-0.86, -0.30, -0.05, 0.73])

    model = bm.Model(bm.Lebesgue() ** 2, kernel)
    assert_close(model.posterior([0, 1, 3, 5]).mean()[1], 11.63555609, rel=1e-6)
    with pytest.raises(bm.UndecidedError):
        bm.Model(bm.Lebesgue() ** 2, black_box(kernel)).evidence([0, 1, 3, 5], digits=30)


def test_an_opaque_scale_may_underflow_in_the_tails_but_not_vanish_in_the_bulk():
    def evidence(scale):
        return bm.Model(bm.Normal(0, 1), black_box(lambda t: bm.Normal(0, scale(t)))).evidence(1)

    assert_close(
        evidence(math.exp), bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(0, sp.exp(t))).evidence(1), rel=1e-8
    )
    with pytest.raises(bm.MeasureError):
        evidence(lambda t: 1 if math.fabs(t) < 3.5 else 0)


def test_a_branch_that_compares_a_covariate_with_the_parameter():
    xs = np.arange(1, 13)
    model = bm.Model(bm.Uniform(0, 13), lambda t: bm.product(lambda x: bm.Normal(1 if x > t else 0, 1), xs))
    weights = np.exp([-abs(cell - 4) / 2 for cell in range(13)])
    assert_close(model.posterior(xs > 4).mean(), np.average(np.arange(13) + 0.5, weights=weights))
