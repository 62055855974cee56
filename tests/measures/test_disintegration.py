"""Conditional laws along a map."""

import sympy as sp
from compare import assert_exact, assert_formula, rows
from sympy import Rational as R
from sympy import exp

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
HALF = R(1, 2)


def test_borel_kolmogorov_one_line_has_two_conditional_laws():
    square = bm.Uniform(0, 1) ** 2
    by_difference = square.disintegrate(lambda u, v: v - 2 * u)(0)
    by_ratio = square.disintegrate(lambda u, v: v / u)(2)
    assert_exact(by_difference.integrate(lambda u, v: u), R(1, 4))
    assert_exact(by_ratio.integrate(lambda u, v: u), R(1, 3))
    assert_exact(by_ratio.marginal(0).density(R(1, 8)), 1)


def test_square_given_its_maximum_lives_on_two_edges():
    edges = (bm.Uniform(0, 1) ** 2).disintegrate(lambda u, v: sp.Max(u, v))(R(3, 5))
    assert_exact(edges.marginal(0)({R(3, 5)}), HALF)
    assert_exact(edges(lambda u, v: v < R(1, 5)), R(1, 6))
    assert_exact(edges.integrate(lambda u, v: u * v), R(9, 50))


def test_square_given_its_sum_on_either_side_of_the_antidiagonal():
    given_sum = (bm.Uniform(0, 1) ** 2).disintegrate(lambda u, v: u + v)
    assert_exact(given_sum(HALF).integrate(lambda u, v: u**3), R(1, 32))
    assert_exact(given_sum(R(3, 2)).integrate(lambda u, v: u**3), R(15, 32))


def test_normal_given_its_square_has_two_unequal_atoms():
    roots = bm.Normal(m, 1).disintegrate(lambda t: t**2)(4)
    at = rows([m], [1], [0], [-HALF])
    assert_formula(roots({2}), 1 / (1 + exp(-4 * m)), at)
    assert_formula(roots.mean(), 2 * sp.tanh(2 * m), at)


def test_uniform_given_its_absolute_value_has_two_atoms_or_one():
    given_size = bm.Uniform(-1, 2).disintegrate(lambda t: abs(t))
    assert_exact(given_size(HALF)({-HALF}), HALF)
    assert_exact(given_size(R(3, 2))({R(3, 2)}), 1)


def test_exponential_given_its_minimum_with_a_constant():
    given_minimum = bm.Exponential(r).disintegrate(lambda t: sp.Min(t, 2))
    at = rows([r], [1], [R(2, 5)])
    assert_formula(given_minimum(1)({1}), 1, at)
    assert_formula(given_minimum(2).mean(), 2 + 1 / r, at)


def test_diagonal_given_one_coordinate_is_a_point():
    point = bm.Uniform(0, 1).pushforward(lambda u: (u, u)).disintegrate(lambda u, v: u)(R(1, 3))
    assert_exact(point({(R(1, 3), R(1, 3))}), 1)


def test_coins_given_their_sum_forget_their_bias():
    coins = bm.Bernoulli(sp.Symbol("p", positive=True)) ** 10
    assert coins.disintegrate(sum)(3).marginal(0) == bm.Bernoulli(sp.Rational(3, 10))


def test_a_symbol_in_the_map_is_not_taken_to_be_the_value():
    c = sp.Symbol("c", positive=True)
    mean = bm.Exponential(1).disintegrate(lambda t: sp.Min(t, c))(1).mean()
    assert (mean.subs(c, 1), mean.subs(c, 3)) == (2, 1)


def test_a_decimal_finds_the_fibre_of_its_fraction():
    assert bm.Finite([1, 2, 3]).disintegrate(lambda k: k / 10)(0.1) == bm.Dirac(1)
