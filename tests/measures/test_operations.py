"""Sums, products, weights and restrictions of measures."""

import sympy as sp
from compare import assert_close, assert_exact, assert_members

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_length_count_and_point_mass_of_one_set():
    A = sp.Union(sp.Interval.Lopen(0, 2), sp.Interval(R(7, 2), 5))
    assert_exact(bm.Lebesgue()(A), R(7, 2))
    assert_exact(bm.Counting()(A), 4)
    assert_exact(bm.Dirac(0)(A), 0)
    assert_exact(bm.Dirac(2)(A), 1)
    assert_exact(bm.Lebesgue().mass, sp.oo)


def test_finite_weights_add_up_and_are_not_normalised():
    mu = bm.Finite([1, 2, 1, 5], [2, 3, 4, 0])
    assert_exact(mu.mass, 9)
    assert_exact(mu({1, 5}), 6)
    assert_exact(mu.normalize().mean(), R(4, 3))
    assert_members(mu.atoms, inside=[1, 2], outside=[5])


def test_an_atom_tells_an_open_end_from_a_closed_one():
    mu = 3 * bm.Uniform(0, 2) / 4 + bm.Dirac(1) / 4
    assert_exact(mu(sp.Interval(0, 1)), R(5, 8))
    assert_exact(mu(sp.Interval.Ropen(0, 1)), R(3, 8))
    assert_exact(mu.cdf(1), R(5, 8))
    assert_close(mu.quantile(R(3, 5)), 1)


def test_products_are_flat_and_measure_a_wedge():
    pair = bm.Exponential(1) * bm.Exponential(2)
    assert_close(pair(lambda x, y: x < y), R(1, 3))
    assert_exact((pair * bm.Poisson(5)).integrate(lambda x, y, k: x * y * k), R(5, 2))


def test_a_weight_with_a_beta_shape_normalises_to_that_beta():
    mu = bm.Lebesgue(sp.Interval(0, 1)).weight(lambda t: t**2 * (1 - t))
    assert_exact(mu.mass, R(1, 12))
    assert mu.normalize() == bm.Beta(3, 2)
    assert mu.normalize() != bm.Beta(2, 3)


def test_restriction_keeps_mass_and_conditioning_rescales_it():
    mu, tail = bm.Exponential(2), sp.Interval(3, sp.oo)
    assert_exact(mu.restrict(tail).mass, sp.exp(-6))
    assert_close(mu.given(tail).mean(), R(7, 2))
    assert_exact(mu.restrict(sp.Interval(-2, -1)).mass, 0)


def test_density_at_an_atom_is_its_mass_alone():
    mu = bm.Normal(0, 1) / 2 + bm.Dirac(0) / 2
    assert_members(mu.atoms, inside=[0], outside=[1])
    assert_exact(mu.density(0), HALF)
    assert_exact(mu.density(1), sp.exp(-HALF) / sp.sqrt(8 * sp.pi))
    assert_exact(mu.base(sp.Interval(-1, 1)), 3)


def test_a_mixture_of_laws_keeps_mass_one_under_a_map():
    marked = sp.Symbol("m", integer=True)
    mu = 3 * bm.Hypergeometric(9, marked, 1) / 5 + 2 * bm.Exponential(1) / 5
    assert mu.pushforward(lambda x: 2 * x + 1).mass == 1
