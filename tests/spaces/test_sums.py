"""Partial sums of many independent variables, against their classical laws."""

import itertools

import sympy as sp
from compare import assert_exact
from small_spaces import coordinates
from sympy import Rational as R

import bayesmeasure as bm


def sums(step, n):
    """S₀ = 0, S₁, …, Sₙ."""
    return list(itertools.accumulate(coordinates(step**n), initial=0))


def test_a_partial_sum_given_the_total_has_its_classical_law():
    S = sums(bm.Exponential(2), 10)
    assert S[3].law(given=S[10])(1) == bm.Beta(3, 7)
    assert bm.independent(S[3] / S[10], S[10]).status == "proved"
    S = sums(bm.Poisson(2), 10)
    assert S[3].law(given=S[10] == 5) == bm.Binomial(5, R(3, 10))
    S = sums(bm.Normal(0, 1), 200)
    assert_exact(bm.Var(S[100], given=S[200], at=10), 50)


def test_a_gaussian_walk_obeys_the_orthant_formula():
    S = sums(bm.Normal(0, 1), 20)
    assert_exact(bm.P((S[10] > 0) & (S[20] > 0)), R(1, 4) + sp.asin(1 / sp.sqrt(2)) / (2 * sp.pi))


def test_like_terms_share_their_sum_equally_whatever_their_law():
    S = sums(bm.LogNormal(0, 1), 12)
    assert bm.E(S[4], given=S[12]).equals(S[12] / 3).status == "proved"


def test_unlike_terms_do_not():
    X, Y, Z = coordinates(bm.Poisson(1) * bm.Poisson(2) * bm.Poisson(3))
    assert bm.E(X, given=X + Y + Z).equals((X + Y + Z) / 6).status == "proved"


def test_a_product_of_exponentials_of_sums_is_integrated_factor_by_factor():
    S = sums(bm.Uniform(0, 1), 30)
    mean = bm.E(S[10].map(sp.exp) * S[30].map(sp.exp))
    assert_exact(mean, ((sp.E**2 - 1) / 2) ** 10 * (sp.E - 1) ** 20)
