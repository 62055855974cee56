"""A float equals the exact number that rounds to it."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from compare import assert_close
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesmeasure as bm
from bayesmeasure.symbolic.numbers import exact, meant

R = sp.Rational


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_what_a_float_stands_for_rounds_to_it(x):
    assert float(meant(x)) == x


@given(st.integers(-999, 999), st.integers(1, 999))
def test_a_float_stands_for_a_simple_fraction(p, q):
    assert meant(p / q) == Fraction(p, q)


def test_a_float_with_a_vast_exponent_is_not_written_out():
    assert_close(sp.log(exact(sp.exp(1e9))).evalf(), 1e9)
    assert_close(sp.log(-exact(-sp.exp(-1e9))).evalf(), -1e9)


@pytest.mark.parametrize(("n", "share", "most"), [(10, 0.3, 3), (100, 0.29, 29), (1000, 0.49, 490)])
def test_a_proportion_reaches_its_threshold(n, share, most):
    law, want = bm.Binomial(n, 0.5), stats.binom.cdf(most, n, 0.5)
    (X,) = bm.ProbabilitySpace(law).coordinates
    assert_close(law(lambda k: k / n <= share), want)
    assert_close(bm.P(X / n <= share), want)
    assert_close(bm.P(X / n == share), stats.binom.pmf(most, n, 0.5))
    assert bm.almost_surely(X / n != share).status == "refuted"


def test_tenths_add_up_on_a_countable_space():
    assert_close(bm.Poisson(10)(lambda k: k * 0.1 <= 1), stats.poisson.cdf(10, 10))


def test_sets_of_floats_find_fractions():
    tenths = bm.Finite([R(k, 10) for k in range(10)])
    assert_close(tenths(sp.Interval(0.1, 0.3)), 0.3)
    assert_close(tenths({0.3, 0.1 + 0.2, 0.7}), 0.2)
    assert_close(tenths(lambda t: t in (0.1, 0.3)), 0.2)
    assert_close(bm.DiscreteUniform(0, 9)(lambda k: k / 10 in {0.1, 0.3}), 0.2)
    assert_close(bm.Finite(np.float32([0.1, 0.3]))({0.3}), 0.5)


def test_a_float_that_equals_two_points_is_refused():
    with pytest.raises(bm.MeasureError, match="both"):
        bm.Finite([R(1, 3), R(1, 3) + R(1, 10**30)])({1 / 3})


def test_a_level_is_the_decimal_that_it_prints_as():
    law = bm.DiscreteUniform(1, 100)
    assert [law.quantile(q) for q in (0.07, 0.29, 0.57)] == [7, 29, 57]
    assert tuple(law.interval(0.9)) == (5, 95)


@pytest.mark.parametrize("law", [bm.Poisson(3.3), bm.Binomial(9, 0.37), bm.Geometric(0.3)], ids=repr)
def test_the_quantile_of_the_cdf_of_an_atom_is_the_atom(law):
    assert [law.quantile(law.cdf(k)) for k in range(1, 8)] == list(range(1, 8))
