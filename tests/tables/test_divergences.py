"""Two tables compared, against sums in exact or long arithmetic."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmeasure as bm

masses = st.dictionaries(
    st.sampled_from([0, 1, 2.5, "a", "b"]), st.fractions(0, 3, max_denominator=4), min_size=1
)


@settings(max_examples=40)
@given(masses, masses)
def test_each_comparison_matches_its_definition(p, q):
    mu, nu = bm.Finite(p), bm.Finite(q)
    gaps = [p.get(x, 0) - q.get(x, 0) for x in p | q]
    largest = max(sum(gap for gap in gaps if gap > 0), -sum(gap for gap in gaps if gap < 0))
    assert float(bm.total_variation(mu, nu)) == pytest.approx(float(largest))
    dominated = all(q.get(x) for x in p if p[x])
    assert bool(mu << nu) == dominated
    assert bool(mu.equals(nu)) == (not any(gaps))
    kl = sum(p[x] * math.log(p[x] / q[x]) for x in p if p[x]) if dominated else math.inf
    assert float(bm.kl_divergence(mu, nu)) == pytest.approx(kl)


@pytest.mark.parametrize("spread", [1e-12, 1e-6, 0.1, 3])
def test_the_divergence_of_close_float_tables_keeps_its_digits(spread):
    rng = np.random.default_rng(0)
    q = rng.dirichlet(np.ones(50))
    p = q * np.exp(spread * rng.normal(size=50))
    p /= p.sum()
    with mpmath.workdps(60):
        right = float(mpmath.fsum(a * mpmath.log(mpmath.mpf(a) / b) for a, b in zip(p, q, strict=True)))
    found = bm.kl_divergence(bm.Finite(range(50), p), bm.Finite(range(50)[::-1], q[::-1]))
    assert found == pytest.approx(right, rel=1e-13, abs=0)


def test_exact_tables_have_exact_divergences():
    mu, nu = bm.Finite([0, 1]), bm.Finite({0: Fraction(1, 4), 1: Fraction(3, 4)})
    assert sp.expand_log(bm.kl_divergence(mu, nu) - sp.log(sp.Rational(4, 3)) / 2) == 0
    assert bm.total_variation(mu, nu) == sp.Rational(1, 4)


def test_a_derivative_takes_an_array_of_points():
    f = bm.radon_nikodym(bm.Finite({1: 1, 2: 3}), bm.Finite({2: 2, 1: 4, 3: 1, 4: 0}))
    assert f(np.array([[1, 2], [2.0, 3], [4, 0.5]])).tolist() == [[0.25, 1.5], [1.5, 0], [0, 0]]


def test_one_small_mass_tells_float_tables_apart():
    mu = bm.Finite(range(3), [0.5, 0.5, 1e-200])
    assert mu.equals(bm.Finite(range(3), [0.5 + 1e-16, 0.5, 1e-200])).status == "checked"
    assert mu.equals(bm.Finite(range(3), [0.5 + 1e-16, 0.5, 2e-200])).witness == sp.FiniteSet(2)
