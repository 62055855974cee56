"""Limits of sequences of numbers, among them probabilities and posterior summaries."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_exact
from hypothesis import given
from hypothesis import strategies as st
from sympy import Interval, log, sqrt
from sympy import Rational as R

import bayesmeasure as bm

HALF = R(1, 2)
k, t = sp.Symbol("k", integer=True), sp.Symbol("t", real=True)


def Phi(z):
    return (1 + sp.erf(z / sqrt(2))) / 2


def cauchy_posterior(n):
    return bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 2 / sqrt(n))).posterior(1)


@pytest.mark.parametrize(
    ("f", "want"),
    [
        (lambda n: (1 + t / n) ** n, sp.exp(t)),
        (lambda n: n * ((1 + 1 / n) ** n - sp.E), -sp.E / 2),
        (lambda n: math.comb(2 * n, n) / 4**n * math.sqrt(n), 1 / sqrt(sp.pi)),
        (lambda n: n * (sp.harmonic(n) - log(n) - sp.EulerGamma), HALF),
        (lambda n: log(log(n)) - log(n), -sp.oo),
        (lambda n: sp.floor(n * sqrt(2)) / n, sqrt(2)),
        (lambda n: 7 if n < 10**9 else 1 / n, 0),
        (lambda n: 1 / n if n % 2 else sp.sin(n) / n, 0),
        (lambda n: sp.Sum(1 / k, (k, n, 2 * n)), log(2)),
        (lambda n: sp.Sum(sqrt(1 - (k / n) ** 2), (k, 1, n)) / n, sp.pi / 4),
        (lambda n: sp.Product(1 - 1 / k**2, (k, 2, n)), HALF),
        (lambda n: bm.Binomial(n, 2 / n).cdf(1), 3 * sp.exp(-2)),
        (lambda n: bm.Poisson(n).cdf(n + sqrt(n)), Phi(1)),
        (lambda n: bm.StudentT(n).cdf(2), Phi(2)),
        (lambda n: bm.Beta(n + 2, 2 * n + 5)(Interval(R(1, 3), 1)), HALF),
        (lambda n: log(bm.Binomial(4 * n, HALF)(lambda x: x >= 3 * n)) / n, log(R(16, 27))),
        (lambda n: cauchy_posterior(n)(Interval(0, 1)), HALF),
        (lambda n: n * cauchy_posterior(n).variance(), 4),
    ],
)
def test_the_limit_is_exact(f, want):
    assert_exact(bm.limit(f), want)


@given(st.integers(-3, 3), st.integers(1, 3), st.integers(0, 2), st.integers(0, 2))
def test_a_ratio_of_polynomials_goes_as_its_leading_terms(a, b, above, below):
    got = bm.limit(lambda n: (a * n ** (above + 1) + 1) / (b * n ** (below + 1) + n + 1))
    leading = R(a, b + (below == 0))
    assert got == (0 if a == 0 or above < below else leading if above == below else leading * sp.oo)


def test_floats_give_a_float_and_a_series_without_a_closed_form_an_estimate():
    got = bm.limit(lambda n: (1 + 0.3 / n) ** n)
    assert type(got) is float
    assert_close(got, math.exp(0.3))
    series = bm.limit(lambda n: sp.Sum(1 / (k**3 + k + 1), (k, 1, n)))
    assert_close(series, math.fsum(1 / (j**3 + j + 1) for j in range(1, 10**5)))


def test_a_limit_in_a_symbol_has_cases_and_is_nan_where_there_is_none():
    power = bm.limit(lambda n: t**n)
    assert [power.subs(t, x) for x in (-1, -HALF, 1, 2)] == [sp.nan, 0, 1, sp.oo]


@pytest.mark.parametrize("f", [lambda n: (-1) ** n, sp.sin, lambda n: n % 3, lambda n: 1 if n % 2 else 1 / n])
def test_a_sequence_that_swings_has_no_limit(f):
    with pytest.raises(bm.MeasureError, match="no limit"):
        bm.limit(f)


def test_what_has_no_formula_is_undecided_and_bad_input_is_named():
    with pytest.raises(bm.UndecidedError, match="formula in n"):
        bm.limit(lambda n: sum(1 / j**2 for j in range(1, n + 1)))
    with pytest.raises(bm.MeasureError, match="infinitely many n"):
        bm.limit(lambda n: bm.Binomial(n, n / 3).mean())
    with pytest.raises(TypeError, match="numbers or measures"):
        bm.limit(lambda n: "heads")
