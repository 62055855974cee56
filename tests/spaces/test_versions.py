"""Regular conditional probabilities and distributions."""

import pytest
import sympy as sp
from compare import assert_exact, assert_formula
from small_spaces import TENTHS, finite, generated
from sympy import Rational as R

import bayesmeasure as bm


def test_regular_conditional_probability_renormalises_the_atom_of_each_outcome():
    (S,) = finite(TENTHS)
    G = generated(S, {0, 3})
    K = S.regular_conditional(G)
    assert_exact(K(0)({3}), R(4, 5))
    assert_exact(K(0)({1, 2}), 0)
    assert_exact(K(2)({0, 1}), R(2, 5))
    assert bm.is_regular_conditional(K, given=G).status == "proved"


def test_point_masses_at_the_variable_are_not_a_measurable_kernel():
    S, X = finite(TENTHS, [0, 1, 1, 2])
    K = bm.Kernel({omega: bm.Dirac(x) for omega, x in enumerate([0, 1, 1, 2])})
    verdict = bm.is_regular_conditional(K, X, given=generated(S, {0, 1}))
    assert verdict.status == verdict.steps["measurable"].status == "refuted"


def test_the_unconditional_law_fails_only_the_integral_condition():
    S, X = finite(TENTHS, [0, 1, 1, 2])
    K = bm.Kernel(dict.fromkeys(range(4), X.law()))
    verdict = bm.is_regular_conditional(K, X, given=generated(S, {0, 1}))
    assert verdict.status == verdict.steps["integrals"].status == "refuted"
    assert verdict.steps["measurable"].status == verdict.steps["probability"].status == "proved"


def test_a_regular_conditional_has_mass_one_almost_everywhere():
    _, X, Y = finite([R(1, 4), R(3, 4), 0], [5, 6, 7], [0, 0, 1])
    law = bm.Finite({5: R(1, 4), 6: R(3, 4)})
    assert bm.is_regular_conditional(bm.Kernel({0: law, 1: 2 * law}), X, given=Y).status == "proved"
    verdict = bm.is_regular_conditional(bm.Kernel({0: 2 * law, 1: law}), X, given=Y)
    assert verdict.status == verdict.steps["probability"].status == "refuted"


@pytest.fixture
def coins():
    """Three tosses of a coin whose chance of heads is uniform."""
    return bm.joint(theta=bm.Uniform(0, 1), x=lambda theta: bm.Binomial(3, theta))


def test_three_coins_conditional_probability_is_a_function_of_theta(coins):
    h = bm.P(coins.x.isin({2, 3}), given=coins.theta)
    assert h.is_measurable(bm.sigma(coins.theta)).status == "proved"
    t = sp.Symbol("t", positive=True)
    assert_formula(h.as_function_of(coins.theta)(t), 3 * t**2 - 2 * t**3, [{t: R(1, 5)}, {t: R(13, 25)}])


def test_three_coins_conditional_probability_integrates_to_the_joint(coins):
    B, C = coins.x.isin({2, 3}), coins.theta < R(1, 2)
    assert_exact(bm.E(bm.P(B, given=coins.theta) * C.indicator), R(3, 32))
    assert_exact(bm.P(B & C), R(3, 32))


def test_three_coins_at_a_fixed_theta_have_a_probability_measure(coins):
    K = coins.x.law(given=coins.theta)
    assert_exact(K(R(13, 25)).mass, 1)
    assert_exact(K(R(13, 25))({2}), R(6084, 15625))
    verdict = bm.is_regular_conditional(K, coins.x, given=coins.theta)
    assert verdict.status == "proved"
    assert all(verdict.steps[name].status == "proved" for name in ("measurable", "integrals", "probability"))


def test_three_coins_with_heads_and_tails_swapped_have_the_right_marginal_only(coins):
    K = bm.Kernel(lambda theta: bm.Binomial(3, 1 - theta))
    verdict = bm.is_regular_conditional(K, coins.x, given=coins.theta)
    assert verdict.status == verdict.steps["integrals"].status == "refuted"


def test_three_coins_conditioned_the_other_way_give_the_posterior():
    S = bm.joint(theta=bm.Beta(2, 3), x=lambda theta: bm.Binomial(3, theta))
    assert S.theta.law(given=S.x)(2) == bm.Beta(4, 4)
    assert_exact(bm.E(S.theta, given=S.x, at=3), R(5, 8))
    assert_exact(bm.Var(S.theta, given=S.x == 2), R(1, 36))
