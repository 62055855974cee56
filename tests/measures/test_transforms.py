"""Laws of transforms that symbolic shortcuts get wrong."""

import sympy as sp
from compare import assert_estimate, assert_exact, assert_formula
from sympy import Rational as R
from sympy import exp, log, pi, sqrt

import bayesmeasure as bm

HALF = R(1, 2)


def test_product_of_two_uniforms_has_a_logarithmic_density():
    law = (bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: u * v)
    assert_exact(law.density(HALF), log(2))


def test_product_of_uniforms_on_different_intervals_has_two_pieces():
    law = (bm.Uniform(0, 1) * bm.Uniform(1, 2)).pushforward(lambda u, v: u * v)
    assert_exact(law.density(HALF), log(2))
    assert_exact(law.density(R(3, 2)), log(R(4, 3)))


def test_share_of_one_uniform_in_a_sum_of_two():
    law = (bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: u / (u + v))
    z = sp.Symbol("z", real=True)
    assert_exact(law.cdf(R(1, 4)), R(1, 6))
    assert_formula(law.cdf(z), z / (2 * (1 - z)), [{z: R(1, 4)}, {z: R(2, 5)}])


def test_sum_of_unlike_geometrics_counts_every_split():
    law = (bm.Geometric(HALF) * bm.Geometric(R(1, 3))).pushforward(lambda i, j: i + j)
    assert_exact(law({3}), R(7, 36))


def test_monotone_map_without_an_inverse_in_radicals():
    law = bm.Normal(0, 1).pushforward(lambda t: t + t**5)
    assert_estimate(law.density(2), exp(-HALF) / (6 * sqrt(2 * pi)))


def test_sum_of_two_centred_uniforms_is_triangular():
    law = (bm.Uniform(-1, 1) ** 2).pushforward(lambda u, v: u + v)
    assert_exact(law.density(HALF), R(3, 8))
    assert_exact(law.density(R(-3, 2)), R(1, 8))
    assert_exact(law.density(3), 0)
