"""Absolute continuity, singularity and Radon–Nikodym derivatives."""

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact, assert_formula

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def assert_not_dominated(mu, nu):
    """μ ≪ ν is refuted by a set that is null for ν and not for μ. Returns that set."""
    verdict = mu << nu
    assert verdict.status == "refuted"
    assert float(nu(verdict.witness)) == 0 < float(mu(verdict.witness))
    return verdict.witness


def test_absolute_continuity_goes_one_way_and_a_set_shows_it():
    assert (bm.Exponential(1) << bm.Normal(0, 1)).status == "proved"
    assert_not_dominated(bm.Normal(0, 1), bm.Exponential(1))
    assert 3 in assert_not_dominated(bm.Normal(0, 1) + bm.Dirac(3), bm.Lebesgue())


def test_radon_nikodym_derivative_of_a_shifted_normal():
    h, x = bm.radon_nikodym(bm.Normal(1, 1), bm.Normal(0, 1)), sp.Symbol("x", real=True)
    assert_exact(h(2), sp.exp(R(3, 2)))
    assert_formula(h(x), sp.exp(x - HALF), at=[{x: -3}, {x: R(1, 3)}])
    np.testing.assert_allclose(h(np.array([-1.0, 0.5, 2.0])), np.exp([-1.5, 0.0, 1.5]), rtol=1e-9)


def test_a_density_vanishes_on_the_atoms_of_the_dominating_measure():
    mixed = bm.Lebesgue() + bm.Dirac(1)
    h = bm.radon_nikodym(bm.Uniform(0, 2), mixed)
    assert_exact(h(1), 0)
    assert_exact(h(HALF), HALF)
    with pytest.raises(bm.NotDominatedError):
        bm.radon_nikodym(mixed, bm.Lebesgue())


def test_lebesgue_decomposition_splits_off_atoms_and_uncovered_length():
    mu = bm.Uniform(0, 3) + 2 * bm.Dirac(HALF)
    continuous, singular = bm.lebesgue_decomposition(mu, bm.Uniform(0, 1))
    assert_exact(continuous.mass, R(1, 3))
    assert_exact(singular.mass, R(8, 3))
    assert_exact(singular(sp.Interval(0, 1)), 2)
    assert singular.is_singular(bm.Uniform(0, 1)).status == "proved"


def test_cantor_distribution_has_moments_and_a_staircase():
    cantor = bm.Cantor()
    assert_exact(cantor.mass, 1)
    assert_close(cantor.mean(), HALF)
    assert_close(cantor.variance(), R(1, 8))
    assert_close(cantor.cdf(R(2, 5)), HALF)
    assert_close(cantor.cdf(R(1, 4)), R(1, 3))


def test_cantor_distribution_is_singular_without_atoms():
    cantor = bm.Cantor()
    assert_exact(cantor({R(1, 3)}), 0)
    assert cantor.is_singular(bm.Lebesgue()).status == "proved"
    assert_not_dominated(cantor, bm.Lebesgue())


def test_counting_the_points_of_an_interval_dominates_every_measure_on_it():
    counting = bm.Counting(sp.Interval(0, 1))
    assert (bm.Uniform(0, 1) << counting).status == (bm.Cantor() << counting).status == "proved"
    assert counting.is_singular(bm.Uniform(0, 1)).status == "refuted"
    assert_not_dominated(bm.Uniform(0, 2), counting)
    assert_exact(bm.lebesgue_decomposition(bm.Uniform(0, 4), counting)[0].mass, R(1, 4))


@pytest.mark.parametrize("step", [sp.pi, sp.sqrt(2), 0.3])
def test_lattices_that_meet_only_at_zero(step):
    verdict = bm.Poisson(1).is_singular(bm.Poisson(2).pushforward(lambda j: step * j))
    assert verdict.status == "refuted" and 0 in verdict.witness
    apart = bm.Poisson(1).is_singular(bm.Geometric(sp.S.Half).pushforward(lambda j: step * j))
    assert apart.status == ("refuted" if step == 0.3 else "proved")  # ten steps of 0.3 reach 3


def test_products_of_infinite_measures_are_compared_by_factors_where_that_settles_it():
    n, line = sp.Symbol("n", integer=True, positive=True), bm.Lebesgue()
    assert (line**n).equals(bm.Lebesgue() ** n).status == "proved"
    assert ((2 * line) * line).equals(line * (2 * line)).status == "proved"
