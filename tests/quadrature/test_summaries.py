"""Quantiles, draws, maxima and many digits."""

import math
from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import special, stats
from sympy import Rational as R
from sympy import exp, gamma, oo, pi, sqrt

from bayesmeasure.core.errors import NotIntegrableError, UndecidedError
from bayesmeasure.quadrature import integrate, maximize, quantile, sample, value
from bayesmeasure.symbolic.algebra import power
from bayesmeasure.symbolic.nodes import (
    ARGUMENT,
    Axis,
    Continuous,
    Discrete,
    Inverse,
    Opaque,
    Payload,
    Pending,
    RowProduct,
    Rows,
    Singular,
    column,
)

t, u, v, k, c = Continuous("t"), Continuous("u"), Continuous("v"), Discrete("k"), Singular("c")
LINE, HALF_LINE, UNIT, NATURALS = (t, -oo, oo), (t, 0, oo), (t, 0, 1), (k, 0, oo)
PLANE = [LINE, (u, -oo, oo)]
TINY = R(1, 100)


def cell(*axes):
    return tuple(Axis(*map(sp.S, axis)) for axis in axes)


def over(factor, *columns):
    return RowProduct(factor, Payload(Rows(tuple(np.asarray(data, dtype=float) for data in columns))))


LAWS = {
    "normal": (exp(-((t - 1000) ** 2) / 2), [LINE], stats.norm(1000)),
    "Cauchy": (1 / (1 + t**2), [LINE], stats.cauchy()),
    "uniform": (sp.S.One, [UNIT], stats.uniform()),
    "gamma": (exp(-t) / sqrt(t), [HALF_LINE], stats.gamma(0.5)),
    "reflected": (exp(t), [(t, -oo, 2)], stats.weibull_max(1, loc=2)),
    "Laplace": (exp(-abs(t - 5)), [LINE], stats.laplace(5)),
    "Student marginal": (exp(-u * (1 + t**2) / 2) * u**2, [LINE, (u, 0, oo)], stats.t(5, scale=5**-0.5)),
    "triangle": (abs(t - u), [UNIT, (u, 0, t)], stats.beta(3, 1)),
    "three axes": (
        exp(-t - (u - t) ** 2 - (v - u) ** 2) * t**4,
        [HALF_LINE, (u, -oo, oo), (v, -oo, oo)],
        stats.gamma(5),
    ),
}


@pytest.mark.parametrize("name", LAWS)
def test_quantiles_of_known_laws(name):
    weight, axes, law = LAWS[name]
    for q in (0.025, 0.4, 0.975, *((1e-27, 1 - 1e-9) if len(axes) < 3 else ())):
        centre, radius = quantile(weight, cell(*axes), q)
        want = law.ppf(q) if q < 0.5 else law.isf(1 - q)
        assert abs(centre - want) <= radius + 1e-14 * abs(want)
        assert radius < (1e-8 if len(axes) == 1 else 1e-6) * abs(want)


def test_a_quantile_below_the_smallest_float():
    centre, _ = quantile(power(t, TINY - 1), cell(UNIT), 1e-5)
    assert float(mpmath.log10(centre)) == pytest.approx(-500, abs=1e-9)


@pytest.mark.parametrize("q", [1e-12, 0.3, 0.5, 0.999])
def test_a_discrete_quantile_is_the_least_integer_that_reaches_the_level(q):
    assert quantile(7000**k / sp.factorial(k), cell(NATURALS), q).centre == stats.poisson(7000).ppf(q)


def test_a_discrete_quantile_at_a_jump_of_exactly_that_height():
    assert quantile(sp.S.One, cell((k, 1, 4)), 0.5).centre == 2


def test_a_cantor_quantile():
    assert float(quantile(sp.S.One, cell((c, 0, 1)), 0.25).centre) == pytest.approx(1 / 9, abs=1e-12)


def test_a_quantile_in_five_dimensions_has_an_honest_error():
    xs = [Continuous() for _ in range(5)]
    weight = exp(-(xs[0] ** 2) / 2) / sp.prod(sp.cosh(b - a) for a, b in pairwise(xs))
    centre, radius = quantile(weight, cell(*((x, -oo, oo) for x in xs)), 0.9)
    assert abs(centre - special.ndtri(0.9)) < radius < 0.05


@pytest.mark.parametrize("name", LAWS)
def test_draws_follow_known_laws(name):
    weight, axes, law = LAWS[name]
    draws = sample(weight, cell(*axes), 3000, np.random.default_rng(1))
    assert draws.shape == (3000, len(axes))
    assert stats.kstest(draws[:, 0], law.cdf).pvalue > 1e-3


def test_inner_draws_follow_their_conditional_laws():
    draws = sample(
        t**k * exp(-2 * t) / sp.factorial(k), cell(HALF_LINE, NATURALS), 3000, np.random.default_rng(2)
    )
    assert np.all(draws[:, 1] == np.rint(draws[:, 1]))
    assert stats.kstest(special.gammainc(draws[:, 1] + 1, 2 * draws[:, 0]), "uniform").pvalue > 1e-3


def test_draws_from_a_weighted_cantor_measure():
    draws = sample(c, cell((c, 0, 1)), 4000, np.random.default_rng(3))[:, 0]
    assert not np.any((draws > 1 / 3) & (draws < 2 / 3))
    assert draws.mean() == pytest.approx(3 / 4, abs=0.02)


def test_an_infinite_mass_has_no_draws_or_quantiles():
    with pytest.raises(NotIntegrableError):
        sample(1 / t, cell(UNIT), 5, np.random.default_rng(0))
    with pytest.raises(NotIntegrableError):
        quantile(1 / t, cell(UNIT), 0.5)


MAXIMA = {
    "smooth": (t**7 * exp(-3 * t), [HALF_LINE], [7 / 3]),
    "at a landmark": (t**20 * exp(-20 * t - sp.log(t) ** 2), [HALF_LINE], [1]),
    "tiny": (t**7 * exp(-3 * 10**9 * t), [HALF_LINE], [7 / 3e9]),
    "end": (exp(-(t**2)), [(t, 2, 5)], [2]),
    "flat end": (exp(-(t**2)), [HALF_LINE], [0]),
    "kink": (over(exp(-abs(column(0) - t)), [-1.5, 0.25, 2, 2.5, 7]), [LINE], [2]),
    "needle": (exp(-(t**2)) + 2 * exp(-(((t - 50) * 10**9) ** 2)), [LINE], [50]),
    "integer": (R(141, 2) ** k / sp.factorial(k), [NATURALS], [70]),
    "correlated": (exp(-((t - 1) ** 2) - 400 * (u - 3 * t) ** 2) / sp.cosh(u - 3), PLANE, [1, 3]),
    "on a face": (
        exp(-((t + 1) ** 2) - (u - t - 2) ** 2 - 50 * (v - u) ** 2),
        [HALF_LINE, PLANE[1], (v, -oo, oo)],
        [0, 2, 2],
    ),
    "on a slanted face": (t * u**2, [UNIT, (u, 0, 1 - t)], [1 / 3, 2 / 3]),
    "slanted kink": (exp(-9 * abs(t - u) - (t - 1) ** 2 - (u - 2) ** 2), PLANE, [1.5, 1.5]),
    "mixed": (t**k * exp(-t - (k - 3) ** 2), [(k, 1, 6), HALF_LINE], [4, 4]),
}


@pytest.mark.parametrize("name", MAXIMA)
def test_the_maximum_is_found(name):
    weight, axes, want = MAXIMA[name]
    place, log = maximize(weight, cell(*axes))
    assert place == pytest.approx(want, rel=1e-7 if name == "slanted kink" else 1e-9, abs=1e-300)
    if not weight.has(RowProduct):
        assert log == pytest.approx(
            float(sp.log(weight.subs(zip([a[0] for a in axes], want, strict=True)))), abs=1e-9
        )


def test_the_maximum_at_a_pole_is_infinite():
    assert maximize(exp(-t) / sqrt(1 - t), cell(UNIT)) == ((1.0,), math.inf)


DIGITS = {
    "heavy tails": (1 / (1 + t**4), [LINE], pi / sqrt(2)),
    "far peak": (exp(-3 * (t - 1000) ** 2), [LINE], sqrt(pi / 3)),
    "singular ends": (power(t * (1 - t), TINY - 1), [UNIT], gamma(TINY) ** 2 / gamma(2 * TINY)),
    "kink": (exp(-abs(t - R(1, 3))), [(t, 0, pi)], 2 - exp(-R(1, 3)) - exp(R(1, 3) - pi)),
    "data": (over(exp(-abs(column(0) - t)), [0.25, 2]), [LINE], R(11, 4) * exp(-R(7, 4))),
    "slow sum": (k ** R(-3, 2), [(k, 1, oo)], sp.zeta(R(3, 2))),
    "wide sum": (900**k / sp.factorial(k), [NATURALS], exp(900)),
    "alternating sum": ((-1) ** k / k**2, [(k, 1, oo)], -(pi**2) / 12),
}


@pytest.mark.parametrize("name", DIGITS)
def test_thirty_digits(name):
    weight, axes, want = DIGITS[name]
    centre, radius = integrate(Pending.of(weight, sp.S.One, cell(*axes)), digits=30)
    with mpmath.workdps(60):
        want = mpmath.mpf(sp.N(want, 60))
        assert abs(want - centre) <= radius < 1e-30 * abs(want)


def test_eighteen_digits_in_two_dimensions():
    centre, _ = integrate(Pending.of(exp(-(t**2) - (u - t) ** 2), sp.S.One, cell(*PLANE)), digits=18)
    with mpmath.workdps(40):
        assert abs(mpmath.pi - centre) < 1e-18


def test_values_of_roots_and_products():
    root = Inverse(ARGUMENT**3 + ARGUMENT, sp.S(1), -oo, oo)
    with mpmath.workdps(50):
        want = mpmath.findroot(lambda s: s**3 + s - 1, 1)
        for digits in (None, 40):
            centre, radius = value(root, digits)
            assert abs(want - centre) <= radius < 10.0 ** -(digits or 14)
        centre, radius = value(over(exp(-column(0)), range(1000)))
        assert abs(mpmath.exp(-499500) - centre) <= radius < 1e-9 * centre


def test_a_python_function_has_no_more_digits():
    with pytest.raises(UndecidedError, match="16 digits"):
        integrate(Pending.of(Opaque(Payload(math.cos), t), sp.S.One, cell(UNIT)), digits=20)
