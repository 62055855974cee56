"""Integrals and sums in one dimension, against closed forms."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, gamma, log, oo, pi, sqrt

import bayesmeasure as bm
from bayesmeasure.core.errors import NotIntegrableError, UndecidedError
from bayesmeasure.quadrature import integrate
from bayesmeasure.symbolic.algebra import power
from bayesmeasure.symbolic.nodes import Axis, Continuous, Discrete, Held, Opaque, Payload, Pending, Singular

t, u, k, c = Continuous("t"), Continuous("u"), Discrete("k"), Singular("c")
TINY, BILLION = R(1, 100), 10**9
logistic = 1 / (1 + exp(-t))


def integral(weight, x, low, high, factor=1):
    return integrate(Pending.of(sp.S(weight), sp.S(factor), [Axis(x, sp.S(low), sp.S(high))]))


def opaque(f):
    return Opaque(Payload(f), t)


def indicator(condition):
    return sp.Piecewise((1, condition), (0, True))


def assert_covers(ball, want, rel=1e-10):
    with mpmath.workdps(40):
        want = mpmath.mpf(sp.N(want, 40))
        assert abs(ball.centre - want) <= ball.radius <= rel * abs(want)


CONVERGENT = {
    "a comb of peaks": (
        exp(10**4 * (sp.cos(t - 1) - 1)),
        t,
        0,
        20 * pi,
        20 * pi * sp.besseli(0, 10**4) / exp(10**4),
    ),
    "a comb under a wide envelope": (
        exp(1000 * (sp.cos(t) - 1) - t**2 / 5000),
        t,
        -oo,
        oo,
        sqrt(5000 * pi) * sp.besseli(0, 1000) / exp(1000),
    ),
    "a peak where a form only turns": (
        exp(-t) + 10**3 * exp(-(10**4) * (sp.cosh(10 * t - 77) - 1)),
        t,
        0,
        oo,
        1 + 200 * sp.besselk(0, 10**4) * exp(10**4),
    ),
    "limit far past the peak": (exp(-(t**2)), t, -oo, 38, sqrt(pi)),
    "far tail": (exp(-(t**2)), t, 100, 115, sqrt(pi) / 2 * sp.erfc(100)),
    "peak at a billion": (exp(-((t - BILLION - R(1, 10)) ** 2) * 3), t, -oo, oo, sqrt(pi / 3)),
    "the same, multiplied out": (exp(sp.expand(-((t - BILLION) ** 2) * 3)), t, 0, oo, sqrt(pi / 3)),
    "tiny scale": (exp(-t * 10**8) * t**3, t, 0, oo, R(6, 10**32)),
    "huge scale": (1 / (1 + (t / BILLION) ** 2), t, -oo, oo, pi * BILLION),
    "peak that no form names": (t**5000 * exp(-3 * t), t, 0, oo, gamma(5001) / sp.S(3) ** 5001),
    "needle on a hill": (exp(-(((t - 7) * 10**5) ** 2)) * 10**5 + 1 / (1 + t**2), t, -oo, oo, sqrt(pi) + pi),
    "two far modes": (abs(t) * exp(-50 * (t**2 - 400) ** 2), t, -oo, oo, sqrt(pi / 50)),
    "both ends singular": (power(t, TINY - 1) * power(1 - t, TINY - 1), t, 0, 1, sp.beta(TINY, TINY)),
    "a sliver at an end": (power(t, TINY - 1), t, 0, R(1, 10**100), 10),
    "singular through a square": (1 / sqrt(1 - t**2), t, -1, 1, pi),
    "singular through exp": (power(1 - exp(-t), TINY - 1) * exp(-t), t, 0, oo, 100),
    "singular through sin": (1 / sqrt(sp.sin(t)), t, 0, pi / 2, sp.beta(R(1, 4), R(1, 2)) / 2),
    "interior pole": (
        abs(t - R(1, 3)) ** R(-9, 10),
        t,
        0,
        1,
        10 * (R(1, 3) ** R(1, 10) + R(2, 3) ** R(1, 10)),
    ),
    "logarithm": (log(t) ** 2, t, 0, 1, 2),
    "barely integrable tail": (power(t, -1 - R(1, 1000)), t, 1, oo, 1000),
    "logarithmic tail": (1 / (t * log(t) ** 2), t, 2, oo, 1 / log(2)),
    "kinks": (exp(-abs(t - 1) - abs(t + 2)), t, -oo, oo, 4 * exp(-3)),
    "unsolved region": (exp(-t) * indicator(exp(t) + t > exp(2) + 2), t, 0, oo, exp(-2)),
    "steps": (sp.floor(t) * exp(-t), t, 0, oo, 1 / (exp(1) - 1)),
    "oscillation": (sp.cos(5 * t) * exp(-t), t, 0, oo, R(1, 26)),
    "waves on a heavy tail": (sp.cos(t) / (1 + t**2), t, -oo, oo, pi / exp(1)),
    "squared waves": (sp.sin(t) ** 2 / t**2, t, -oo, oo, pi),
    "slow sum of waves": (sp.cos(k) / k**2, k, 1, oo, pi**2 / 6 - pi / 2 + R(1, 4)),
    "Python pole": (opaque(lambda x: (1 - x) ** -0.25), t, 0, 1, R(4, 3)),
    "high power near 1": (power(1 - t, 10**18), t, 0, 1, R(1, 10**18 + 1)),
    "logistic tails": (logistic**3 * (1 - logistic) ** 2, t, -oo, oo, R(1, 12)),
    "logistic times Cauchy": (exp(t) / (1 + exp(t)) / (1 + t**2), t, -oo, oo, pi / 2),
    "normal cdf": ((1 + sp.erf(t)) ** 50 * exp(-(t**2)), t, -oo, oo, sqrt(pi) * 2**50 / 51),
    "inner integral": (Pending.of(exp(-t * u), sp.S(1), [Axis(u, sp.S(1), oo)]) * t, t, 0, oo, 1),
    "Python function": (opaque(lambda x: math.exp(-((x - 300) ** 2))), t, -oo, oo, sqrt(pi)),
    "Python kink": (opaque(lambda x: max(0, 1 - abs(x - 0.75) * 8)), t, -oo, oo, R(1, 8)),
    "Python jump": (opaque(lambda x: np.where(x > 0.3, 1.0, 0.0)) * exp(-t), t, 0, oo, exp(-R(3, 10))),
    "short sum": (k**2, k, 1, 10, 385),
    "long sum": (k, k, 1, 10**12, 10**12 * (10**12 + 1) // 2),
    "slow sum": (k ** R(-11, 10), k, 1, oo, sp.zeta(R(11, 10))),
    "sum over all integers": (1 / (1 + k**2), k, -oo, oo, pi / sp.tanh(pi)),
    "sum with a far peak": (7000**k / sp.factorial(k), k, 0, oo, exp(7000)),
    "ratio of gammas": (gamma(k) / gamma(k + R(3, 2)), k, 1, oo, 4 / sqrt(pi)),
    "alternating sum": ((-1) ** k / k**2, k, 1, oo, -(pi**2) / 12),
    "every third term": (indicator(sp.Eq(sp.Mod(k, 3), 0)) / k**2, k, 1, oo, pi**2 / 54),
    "sum with a wave": (sp.cos(k) / 2**k, k, 0, oo, (4 - 2 * sp.cos(1)) / (5 - 4 * sp.cos(1))),
    "Cantor moment": (c**2, c, 0, 1, R(3, 8)),
    "Cantor part": (c, c, R(1, 2), 1, R(5, 12)),
}


@pytest.mark.parametrize("name", CONVERGENT)
def test_the_ball_is_small_and_covers_the_integral(name):
    *problem, want = CONVERGENT[name]
    assert_covers(integral(*problem), want, rel=1e-8 if name == "logarithmic tail" else 1e-10)


@pytest.mark.parametrize(
    "problem",
    [
        (1 / t, t, 0, 1),
        (1 / (1 - t), t, 0, 1),
        (1 / (t * log(t)), t, 2, oo),
        (1 / abs(t - R(1, 3)), t, 0, 1),
        (1 / abs(exp(t) - 2), t, 0, 1),
        (exp(-t) + R(1, 10**40) / (1 + t), t, 0, oo),
        (exp(t - log(t) ** 2), t, 0, oo),
        (logistic**3 / (1 + t**2), t, -oo, oo, t),
        (opaque(lambda x: 1 / (1 + x * x)), t, -oo, oo, t**2),
        (1 / sp.sin(t) ** 2, t, 1, 5),
        (sp.tan(t) ** 2, t, 0, 2),
        (1 / k, k, 1, oo),
        (1, t, 0, oo),
    ],
    ids=str,
)
def test_a_divergent_integral_is_infinite(problem):
    assert integral(*problem).centre == mpmath.inf


def test_divergence_keeps_its_sign():
    assert integral(1 / t, t, 0, 1, log(t)).centre == -mpmath.inf


@pytest.mark.parametrize(
    "problem",
    [
        (1 / (1 + t**2), t, -oo, oo, t),
        (1 / t, t, -1, 2),
        (sp.sin(t) / t, t, 1, oo),
        ((-1) ** k / k, k, 1, oo),
    ],
    ids=str,
)
def test_two_infinite_parts_are_refused(problem):
    with pytest.raises(NotIntegrableError):
        integral(*problem)


def test_an_odd_integrand_gives_a_small_ball_around_zero():
    centre, radius = integral(exp(-(t**4)), t, -oo, oo, t**3)
    assert abs(centre) <= radius < 1e-11


def test_a_factor_may_move_the_mass_into_the_tail_of_the_weight():
    assert_covers(integral(exp(-t), t, 0, oo, t**200), sp.factorial(200))


@pytest.mark.parametrize(
    "weight", [opaque(lambda x: 0.0), opaque(math.exp) / (1 + t**2), sqrt(1 - t) * exp(-t)], ids=str
)
def test_what_cannot_be_seen_or_is_undefined_is_refused(weight):
    with pytest.raises(UndecidedError):
        integral(weight, t, 0, oo)


def test_mass_where_a_python_function_underflows_is_refused():
    with pytest.raises(UndecidedError):
        integral(opaque(lambda x: math.exp(-x * x)) * exp(-((t - 100) ** 2)), t, -oo, oo)


def bell(x, centre=0.0, width=1.0):
    return math.exp(-(((x - centre) / width) ** 2)) / (width * math.sqrt(math.pi))


@pytest.mark.parametrize(("centre", "width"), [(3.3, 0.002), (1234.5, 0.2), (1e6, 100)])
def test_a_narrow_second_peak_of_a_python_function_is_found(centre, width):
    assert_covers(integral(opaque(lambda x: bell(x) + bell(x, centre, width)), t, -oo, oo), 2, rel=1e-9)


def test_a_small_bump_on_the_slope_of_a_python_function_is_found():
    assert_covers(integral(opaque(lambda x: 2 * x + bell(x, 0.6171, 1e-3) / 1024), t, 0, 1), R(1025, 1024))


def test_a_python_function_may_overflow_where_the_terms_have_faded():
    ball = integral(3**k / sp.factorial(k), k, 0, oo, Opaque(Payload(math.exp), k))
    assert_covers(ball, exp(3 * sp.E))


def test_the_rounding_of_a_logarithm_is_part_of_the_error():
    n = 10**8
    ball = integral(exp(Held(Fraction(n)) * (log(t / 7) + 1 - t / 7)), t, 0, oo)
    assert_covers(ball, 7 * sqrt(2 * pi / n) * (1 + R(1, 12 * n)), rel=1e-6)


@pytest.mark.parametrize("place", [0.3, 0.5381643514719432, 0.8702492039700847])
def test_the_error_covers_a_pole_that_no_formula_names(place):
    want = (sp.Float(place, 30) ** R(3, 5) + (1 - sp.Float(place, 30)) ** R(3, 5)) / R(3, 5)
    assert_covers(integral(opaque(lambda x: math.fabs(x - place) ** -0.4), t, 0, 1), want, rel=1e-6)


def test_a_stretch_that_cannot_be_evaluated_is_not_taken_for_zero():
    class Patchy(sp.Function):
        is_real = True

        def _eval_evalf(self, prec):
            return sp.nan if 10 < self.args[0] < 17 else sp.Float(1)

    with pytest.raises(bm.UndecidedError):
        bm.Exponential(1).integrate(Patchy)
    assert bm.Gamma(3, rate=1).integrate(lambda t: sp.exp(t) * sp.expint(1, t)) == pytest.approx(
        1 / 3, rel=1e-9
    )
