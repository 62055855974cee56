"""Independence and conditional independence."""

from compare import assert_exact
from small_spaces import coordinates, finite
from sympy import Rational as R

import bayesmeasure as bm


def test_pairwise_independence_is_not_mutual():
    X, Y = coordinates(bm.Bernoulli(R(1, 2)) ** 2)
    Z = (X + Y) % 2
    assert all(bm.independent(a, b).status == "proved" for a, b in [(X, Y), (X, Z), (Y, Z)])
    assert bm.independent(bm.sigma(X, Y), bm.sigma(Z)).status == "refuted"
    assert bm.independent(X, Y, given=Z).status == "refuted"
    assert_exact(bm.P((X == 1) & (Y == 1) & (Z == 1)), 0)


def test_tosses_of_an_unknown_coin_are_independent_only_given_the_coin():
    S = bm.joint(theta=bm.Uniform(0, 1), x=lambda theta: bm.Bernoulli(theta) ** 2)
    assert bm.independent(S.x[0], S.x[1], given=S.theta).status == "proved"
    assert bm.independent(S.x[0], S.x[1]).status == "refuted"
    assert_exact(bm.P(S.x[1] == 1, given=S.x[0] == 1), R(2, 3))


def test_nearly_independent_is_dependent():
    q, e = R(1, 4), R(1, 10**25)
    (S,) = finite([q + e, q - e, q - e, q + e])
    assert bm.independent(S.event({0, 1}), S.event({0, 2})).status == "refuted"


def test_mutual_independence_takes_a_list():
    X, Y = coordinates(bm.Bernoulli(R(1, 2)) ** 2)
    assert bm.mutually_independent([X, Y]).status == "proved"
    assert bm.mutually_independent([X, Y, (X + Y) % 2]).status == "refuted"
