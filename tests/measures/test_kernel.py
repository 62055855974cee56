"""Kernels, joint measures and mixtures."""

import sympy as sp
from compare import assert_close, assert_exact, assert_formula

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_a_table_kernel_gives_a_joint_measure_and_a_mixture():
    today = bm.Finite({"sun": R(3, 4), "rain": R(1, 4)})
    K = bm.Kernel({"sun": bm.Finite({"sun": R(9, 10), "rain": R(1, 10)}), "rain": bm.Finite(["sun", "rain"])})
    assert K.is_markov()
    assert_exact((today * K)({("sun", "rain")}), R(3, 40))
    assert_exact((K @ today)({"rain"}), R(1, 5))
    assert_exact((K @ K)("rain")({"rain"}), R(3, 10))


def test_composition_applies_the_right_hand_kernel_first():
    K, L = bm.Kernel(lambda t: bm.Normal(t + 1, 1)), bm.Kernel(lambda t: bm.Normal(2 * t, 3))
    assert_exact((L @ K)(0).mean(), 2)
    assert_exact((L @ K)(0).variance(), 13)
    assert (K @ L)(0) == bm.Normal(1, var=10)


def test_breaking_a_stick_twice():
    first, K = bm.Uniform(0, 1), bm.Kernel(lambda t: bm.Uniform(0, t))
    assert_exact((first * K).integrate(lambda t, x: t * x), R(1, 6))
    assert_close((K @ first).density(R(1, 3)), sp.log(3))


def test_three_coins_have_a_probability_measure_for_each_bias():
    coins, t = bm.Kernel(lambda theta: bm.Binomial(3, theta)), sp.Symbol("t")
    assert isinstance(coins(0.52)({2, 3}), float)
    assert_close(coins(0.52)({2, 3}), 0.529984)
    assert_exact(coins(R(52, 100))({0}), R(1728, 15625))
    assert_exact(coins(R(52, 100)).mass, 1)
    assert_formula(coins(t)({2, 3}), 3 * t**2 - 2 * t**3, at=[{t: R(52, 100)}, {t: R(1, 7)}])


def test_three_coins_integrate_against_the_prior_to_the_joint_probability():
    model = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
    assert_close(model.joint(sp.ProductSet(sp.Interval(0, HALF), sp.FiniteSet(2, 3))), R(3, 32))
    assert_exact(model.marginal({2, 3}), HALF)


def test_kernels_that_differ_at_one_point_are_equal_only_almost_everywhere():
    K = bm.Kernel(lambda t: bm.Normal(t, 1))
    L = bm.Kernel(lambda t: bm.Normal(t, 1 + bm.indicator(sp.Eq(t, 0))))
    assert K.equals(L).status == "refuted"
    assert K.equals(L, ae=bm.Normal(0, 1)).status == "proved"
