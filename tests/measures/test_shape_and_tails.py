"""Standardised moments, and tails that keep their digits."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula
from scipy import special, stats
from sympy import Rational as R

import bayesmeasure as bm

N = bm.Normal(0, 1)
a, b = sp.symbols("a b", positive=True)


def test_standardised_moments():
    mu, at = bm.Gamma(a, rate=b), [{a: 4, b: 3}, {a: R(1, 2), b: 1}]
    assert_formula(mu.std(), sp.sqrt(a) / b, at)
    assert_formula(mu.skewness(), 2 / sp.sqrt(a), at)
    assert_formula(mu.kurtosis(), 3 + 6 / a, at)
    assert_exact(bm.Cantor().kurtosis(), R(7, 5))
    assert_close(bm.Normal(1e9, 1e-3).kurtosis(), 3)
    assert_close(bm.Finite([1.0, 2, 7]).skewness(), stats.skew([1, 2, 7]))


def test_a_numerical_mean_does_not_spoil_the_higher_moments():
    posterior = bm.Model(bm.Cauchy(1000, 1), lambda m: bm.Normal(m, 1)).posterior(1002)
    x = np.linspace(-12, 14, 2001)
    weights = stats.cauchy.pdf(x) * stats.norm.pdf(x, 2)
    second, fourth = (np.average((x - np.average(x, weights=weights)) ** k, weights=weights) for k in (2, 4))
    assert_close(posterior.kurtosis(), fourth / second**2, rel=1e-8)


def test_standardised_moments_that_are_infinite_or_do_not_exist():
    assert [bm.StudentT(a).kurtosis().subs(a, df) for df in (6, 3, 2)] == [6, sp.oo, sp.nan]
    for ask in (bm.StudentT(3).skewness, bm.StudentT(2).kurtosis):
        with pytest.raises(bm.NotIntegrableError):
            ask()
    with pytest.raises(bm.MeasureError, match="point mass"):
        bm.Dirac(2).skewness()


@pytest.mark.parametrize("number", [int, float])
@pytest.mark.parametrize(
    ("ask", "x", "want"),
    [
        (N.log_cdf, -40, -804.6084420137538),
        (N.log_ccdf, 10**5, -5000000012.431864),
        (N.log_cdf, 10, -7.619853024160525e-24),
        (bm.Poisson(2).log_ccdf, 400, -1730.5376525265306),
        (bm.Logistic(0, 1).ccdf, 500, math.exp(-500)),
        (bm.Logistic(0, 1).log_ccdf, 10**5, -1e5),
        (bm.Gumbel(0, 1).ccdf, 500, math.exp(-500)),
        (bm.Gumbel(0, 1).log_ccdf, 10**4, -1e4),
        (bm.Cauchy(0, 1).ccdf, 10**200, 1e-200 / math.pi),
    ],
)
def test_far_tails(ask, x, want, number):
    assert_close(ask(number(x)), want, rel=1e-12)


def test_tails_at_atoms_at_ends_and_without_a_formula():
    assert_exact(bm.Poisson(2).ccdf(1), 1 - 3 * sp.exp(-2))
    assert bm.Exponential(1).log_cdf(-1) == -sp.oo
    assert bm.Finite([1, 2, 3, 4]).ccdf([0, 1, 2.5, 4]) == pytest.approx([1, 0.75, 0.5, 0])
    assert_close(sp.log(N.ccdf(40.0)), -804.6084420137538, rel=1e-12)
    tilted = bm.Lebesgue().weight(lambda x: sp.exp(-(x**4) - x)).normalize()
    assert_estimate(tilted.log_ccdf(10), -10019.05457040362)


def test_tails_on_arrays():
    x = np.linspace(-100, 30, 261)
    assert N.log_cdf(x) == pytest.approx(special.log_ndtr(x), rel=1e-10, abs=0)
    assert bm.Logistic(0, 1).ccdf(-x) == pytest.approx(special.expit(x), rel=1e-10, abs=0)
