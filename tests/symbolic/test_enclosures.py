"""An enclosure holds the true value, at every point of the balls that go in."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

from bayesmeasure import quadrature
from bayesmeasure.symbolic.enclosures import Ball, evaluate, sign

x = sp.Symbol("x", real=True)
STEPS = [
    lambda u: u**2,
    lambda u: u**3 - u,
    lambda u: 1 / (1 + u**2),
    lambda u: sp.sin(5 * u),
    lambda u: sp.exp(-(u**2)),
    lambda u: sp.log(2 + u**2),
    lambda u: sp.sqrt(abs(u)),
    lambda u: sp.Max(u, x / 2),
    lambda u: sp.gamma(2 + sp.cos(u)),
    lambda u: sp.besselj(1, u),
    sp.erfc,
    sp.tanh,
    sp.atan,
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(STEPS), min_size=1, max_size=3),
    st.integers(-24, 24),
    st.sampled_from([0, R(1, 2**40), R(1, 64), 1]),
    st.fractions(-1, 1, max_denominator=7),
)
def test_a_ball_holds_the_value_at_every_point_of_its_leaf(steps, eighths, radius, place):
    expr = x
    for step in steps:
        expr = step(expr)
    found = evaluate(expr, leaves={x: Ball(eighths / 8, float(radius))})
    point = R(eighths, 8) + radius * R(place)
    with mpmath.workdps(80):
        true = sp.lambdify(x, expr, "mpmath")(mpmath.mpf(point.p) / point.q)
        assert abs(true - mpmath.mpf(found.centre)) <= mpmath.mpf(found.radius) + 1e-70
    assert radius or found.radius <= 1e-16 * (1 + abs(found.centre))


def test_a_square_reaches_zero_where_its_ball_does():
    centre, radius = evaluate(x**2, leaves={x: Ball(-1, 1)})
    assert centre - radius <= 0 and 4 <= centre + radius < 5


@pytest.mark.parametrize(
    ("expr", "want"),
    [
        (sp.erf(115) - sp.erf(100), 1),
        (sp.exp(sp.pi * sp.sqrt(163)) - 640320**3 - 744, -1),
        (sp.log(6) - sp.log(2) - sp.log(3), 0),
        (sp.loggamma(R(-1, 3)), None),
    ],
)
def test_a_sign_is_read_only_from_a_real_ball_that_excludes_zero(expr, want):
    assert sign(expr) == want


def test_an_incomplete_beta_of_large_parameters_is_found_to_many_bits():
    centre, radius = evaluate(sp.betainc_regularized(R(4001, 2), R(4001, 2), 0, R(1, 2)), bits=2000)
    assert abs(centre - 0.5) <= radius < 1e-80


@pytest.mark.parametrize(("a", "z"), [(20_000, 8_000), (10**7, 10**7 - 15_000), (10**7, 10**7 - 200_000)])
def test_the_left_tail_of_a_gamma_function_of_large_shape(a, z):
    series = np.cumprod(z / np.arange(a + 1, a + 30_000)).sum() + 1
    with mpmath.workdps(30):
        want = float(a * mpmath.log(z) - z + mpmath.log(series / a) - mpmath.loggamma(a))
        centre, radius = evaluate(sp.lowergamma(a, z, evaluate=False))
        assert radius < 1e-16 * centre
        assert float(mpmath.log(centre) - mpmath.loggamma(a)) == pytest.approx(want, abs=1e-9)
    shape = sp.Symbol("shape", positive=True)
    log = quadrature.log_function(sp.lowergamma(shape, x), [shape, x])(a, z)
    assert log - math.lgamma(a) == pytest.approx(want, abs=1e-6)  # both logs are near 10⁸
