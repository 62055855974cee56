"""Signed measures with their Jordan and Hahn decompositions, and the measures of monotone functions."""

import math
import pickle

import pytest
import sympy as sp
from compare import assert_close, assert_exact, assert_formula
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Interval, exp, oo, pi
from sympy import Rational as R

import bayesmeasure as bm

HALF, N = R(1, 2), bm.Normal(0, 1)
a = sp.Symbol("a", positive=True)


def test_a_density_of_both_signs():
    s = bm.SignedMeasure(lambda x: x, N)
    positive, negative = s.jordan()
    assert_exact(positive.mass, 1 / sp.sqrt(2 * pi))
    assert_exact(negative(Interval(-1, 5)), (1 - exp(-HALF)) / sp.sqrt(2 * pi))
    assert_exact(abs(s).mass, sp.sqrt(2 / pi))
    assert_exact(s.integrate(lambda x: x**3), 3)
    assert s.hahn() == Interval.open(0, oo)
    assert_exact(bm.SignedMeasure(sp.cos, N).mass, exp(-HALF))
    assert pickle.loads(pickle.dumps(s)) == s


def test_a_hahn_set_follows_the_atoms_and_the_cantor_part():
    line = bm.Lebesgue(Interval(0, 2))
    s = line + 3 * bm.Dirac(R(3, 2)) + bm.Dirac(HALF) - (line.weight(lambda x: x) + 2 * bm.Dirac(HALF))
    assert [R(k, 4) in s.hahn() for k in (1, 2, 3, 5, 6, 7)] == [True, False, True, False, True, False]
    assert_exact(s(s.hahn()), R(7, 2))
    assert_exact(s(Interval(0, 1)), -HALF)
    assert s.jordan()[0].is_singular(s.jordan()[1]).status == "proved"
    singular = bm.Uniform(0, 1) - bm.Cantor()
    assert_exact(singular(singular.hahn()), 1)
    assert (bm.Finite({"a": 1, "b": 2}) - bm.Finite({"b": 3})).hahn() == {"a"}
    assert (bm.Binomial(10, HALF) - bm.Poisson(5)).hahn() == sp.FiniteSet(4, 5, 6, 7)


def test_a_crossing_without_a_closed_form():
    s = N - bm.Cauchy(0, 1)
    assert_exact(s(Interval(0, 1)), sp.erf(1 / sp.sqrt(2)) / 2 - R(1, 4))
    assert_close(abs(s).mass, 2 * bm.total_variation(N, bm.Cauchy(0, 1)))


def test_the_derivative_of_a_signed_measure():
    s = bm.Exponential(2) - bm.Exponential(1)
    assert_formula(bm.radon_nikodym(s, bm.Exponential(1))(a), 2 * exp(-a) - 1, [{a: HALF}, {a: 3}])
    assert_exact(bm.radon_nikodym(s + bm.Dirac(1) - bm.Dirac(1), bm.Lebesgue())(2), 2 * exp(-4) - exp(-2))
    assert bm.radon_nikodym(bm.SignedMeasure(sp.sin, N), N)(a) == sp.sin(a)
    assert bm.radon_nikodym(bm.SignedMeasure(sp.log, bm.Uniform(0, 2)), bm.Lebesgue())(-1) == 0
    with pytest.raises(bm.NotDominatedError) as caught:
        bm.radon_nikodym(bm.Dirac(1) - bm.Dirac(2), N)
    assert 1 in caught.value.witness


def test_at_most_one_part_is_infinite():
    ray = bm.Lebesgue(Interval(0, oo))
    assert (N - ray).mass == -oo
    assert_exact((N - ray).jordan()[0].mass, HALF)
    assert (2 * ray - ray).jordan()[0] == ray
    with pytest.raises(bm.NotIntegrableError):
        bm.SignedMeasure(sp.sin, bm.Lebesgue())
    with pytest.raises(bm.NotIntegrableError):
        ray - bm.Counting(sp.Naturals)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.integers(-3, 3), min_size=3, max_size=3))
def test_the_hahn_set_has_the_largest_value(c):
    s = (
        c[0] * (bm.Uniform(0, 2) - bm.Dirac(1))
        + c[1] * (bm.Beta(2, 1) - bm.Dirac(0))
        - abs(c[2]) * bm.Dirac(1)
    )
    positive, negative = s.jordan()
    assert positive - negative == s
    assert_exact(s(s.hahn()), positive.mass)


def test_each_jump_of_a_stieltjes_function_is_an_atom():
    mu = bm.Stieltjes(lambda x: sp.Piecewise((0, x < -1), (1 + x, x < 0), (2 + x**2, x < 2), (9, True)))
    assert mu.atoms == sp.FiniteSet(0, 2)
    assert_exact(mu(Interval.Ropen(-HALF, 3)), R(17, 2))
    assert_exact(mu.integrate(lambda x: x), R(65, 6))
    assert_exact(bm.Stieltjes(lambda x: x + math.floor(x))(Interval.open(0, 3)), 5)


@pytest.mark.parametrize(
    ("F", "want"),
    [
        (lambda x: 1 - exp(-2 * x) if x > 0 else 0, bm.Exponential(2)),
        (lambda x: math.exp(-1 / x) if x > 0 else 0, bm.InverseGamma(1, 1)),
        (lambda x: 1 - HALF ** sp.floor(x) if x >= 1 else 0, bm.Geometric(HALF)),
        (lambda x: sum(d <= x for d in (1, 2, 2)) / 3, bm.Finite([1, 2, 2])),
        (lambda x: (bm.Poisson(2).cdf(x) + N.cdf(x)) / 2, (bm.Poisson(2) + N) / 2),
        (bm.Cantor().cdf, bm.Cantor()),
        (lambda x: x + 2 * bm.Cantor().cdf(x), bm.Lebesgue() + 2 * bm.Cantor()),
    ],
)
def test_a_distribution_function_gives_its_law_back(F, want):
    assert bm.Stieltjes(F) == want


@pytest.mark.parametrize(
    ("F", "why"),
    [
        (lambda x: x**2, "never fall"),
        (lambda x: x - sp.floor(x), "never fall"),
        (lambda x: 5 if x == 0 else x, "never fall"),
        (lambda x: 1 if x > 0 else 0, "from the right"),
        (sp.ceiling, "from the right"),
        (lambda x: -1 / x, "finite"),
        (sp.tan, "finite"),
    ],
)
def test_a_function_that_defines_no_measure(F, why):
    with pytest.raises(bm.MeasureError, match=why):
        bm.Stieltjes(F)
