"""A function with no formula is summed term by term, and sampled by the mass of the measure."""

import math
import struct

import numpy as np
import pytest
import sympy as sp
from compare import black_box
from scipy import stats

import bayesmeasure as bm


def hidden(t):
    """t, in a way that no reader can follow."""
    return float(repr(float(t)))


def test_every_integer_of_a_long_range_counts():
    got = bm.DiscreteUniform(1, 50_000).integrate(lambda k: {37_777: 50_000}.get(hidden(k), -1))
    assert got == pytest.approx(1 / 50_000, abs=1e-13)


def test_rare_integers_count_under_a_wide_law():
    got = bm.Geometric(sp.Rational(1, 1000))(lambda k: hidden(k) % 500 == 0)
    assert got == pytest.approx(0.999**499 * 0.001 / (1 - 0.999**500), rel=1e-9)


def test_three_counts_are_all_equal():
    got = (bm.Poisson(2) ** 3)(lambda counts: len(set(map(hidden, counts))) == 1)
    assert got == pytest.approx(sum(stats.poisson.pmf(range(40), 2) ** 3), rel=1e-7)


def test_a_window_with_a_hundred_thousandth_of_the_mass_is_found():
    got = bm.Normal(0, 100).integrate(lambda t: 1 + 1000 * (abs(hidden(t) - 73.3) < 0.002))
    assert got == pytest.approx(1 + 1000 * (stats.norm.cdf(0.73302) - stats.norm.cdf(0.73298)), rel=1e-10)


def test_the_square_of_the_cantor_function_is_integrated():
    cdf = bm.Cantor().cdf
    assert bm.Uniform(0, 1).integrate(lambda t: cdf(t) ** 2) == pytest.approx(0.3, rel=1e-7)


def test_a_clipped_exponent_far_in_the_tail_does_no_harm():
    def gumbel(x, t):
        z = np.asarray(x, dtype=float) - t
        return np.exp(-np.sum(z + np.exp(np.minimum(-z, 700))))

    model = bm.Model.from_likelihood(bm.Normal(10, 3), gumbel, bm.Lebesgue() ** 4)
    assert model.log_evidence([11.5, 13.25, 12.0, 15.5]) == pytest.approx(-9.093616041193114, rel=1e-9)


def test_a_disc_with_a_ten_thousandth_of_the_mass_is_found():
    got = (bm.Uniform(0, 1) ** 2).integrate(
        black_box(lambda u, v: 1.0 + (np.hypot(u - 0.37, v - 0.61) < 0.006))
    )
    assert got == pytest.approx(1 + np.pi * 0.006**2, abs=1e-8)
    assert got.sampled


def test_a_function_may_refuse_arrays_with_any_error():
    got = bm.Uniform(0, 1).integrate(lambda t: struct.unpack("d", struct.pack("d", t))[0])
    assert got == pytest.approx(0.5)


def test_integers_without_mass_are_left_alone():
    got = bm.Poisson(1).integrate(black_box(lambda k: len([j for j in range(1, k) if k % j == 0])))
    assert got == pytest.approx(0.2806107826443169)


def test_a_black_box_under_many_exact_weights_is_summed_in_floats():
    got = bm.Binomial(20_000, sp.Rational(1, 2)).integrate(lambda k: math.gcd(k, 1000) == 1000)
    assert got == pytest.approx(stats.binom.pmf(range(0, 20_001, 1000), 20_000, 0.5).sum(), rel=1e-9)


def test_a_black_box_may_vanish_on_one_side_of_a_kink():
    found = bm.Laplace(0, 1).integrate(black_box(lambda x: 1 if 1.6 < x < 1.8 else 0))
    assert abs(found - (math.exp(-1.6) - math.exp(-1.8)) / 2) <= found.error + 1e-15
