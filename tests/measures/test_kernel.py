"""Kernels, joint measures and mixtures."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_exact, assert_formula, black_box

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_a_table_kernel_gives_a_joint_measure_and_a_mixture():
    today = bm.Finite({"sun": R(3, 4), "rain": R(1, 4)})
    K = bm.Kernel({"sun": bm.Finite({"sun": R(9, 10), "rain": R(1, 10)}), "rain": bm.Finite(["sun", "rain"])})
    assert K.is_markov().status == "proved"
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


def test_atoms_that_move_with_the_argument():
    half, steps = sp.Rational(1, 2), bm.Poisson(1)
    assert (bm.Kernel(lambda j: bm.Finite({j - 1: half, j + 1: half})) @ steps)({5}) == 31 / (1440 * sp.E)
    opaque = bm.Model(steps, black_box(lambda j: bm.Finite({j + d: half for d in (-1, 1)})))
    assert opaque.evidence(4) == pytest.approx(float(7 / (80 * sp.E)))
    tickets = bm.Model(bm.Geometric(half), lambda n: bm.Finite(range(1, n + 1)))
    assert tickets.evidence(5) == pytest.approx(sum(0.5**n / n for n in range(5, 80)))
    with pytest.raises(bm.UndecidedError, match="move with its argument"):
        bm.Kernel(black_box(lambda t: bm.Finite({t: half, 2: half}))) @ bm.Uniform(0, 1)


def test_a_dict_that_is_looked_up_is_no_formula():
    assert bm.Poisson(1).integrate(lambda j: dict({j: 1}).get(0, 0)) == pytest.approx(float(1 / sp.E))  # noqa: C418


@pytest.mark.parametrize(
    ("f", "domain", "witness"),
    [
        (lambda t: bm.Lebesgue(sp.Interval(0, sp.oo)).weight(lambda u: t * sp.exp(-t * u)), (0, sp.oo), {0}),
        (bm.Exponential, (-1, 1), sp.Interval(-1, 0)),
        (lambda t: bm.Finite({0: t, 1: 1 - t}), (0, 2), sp.Interval.Lopen(1, 2)),
    ],
)
def test_a_markov_kernel_is_one_on_all_of_its_domain(f, domain, witness):
    verdict = bm.Kernel(f, domain=sp.Interval(*domain)).is_markov()
    assert verdict.status == "refuted" and verdict.witness in witness


def test_the_argument_may_set_a_number_of_factors():
    kernel = bm.Kernel(lambda j: (bm.Uniform(0, 1) ** j).pushforward(lambda *u: sum(u)))
    assert (kernel @ bm.DiscreteUniform(1, 3)).mean() == 1


def test_every_branch_of_a_kernel_is_looked_at():
    N = bm.Normal(0, 1)
    assert bm.Kernel(lambda t: N if t < 100 else 2 * N).is_markov().witness >= 100
    assert bm.Kernel(lambda t: N if t < 100 else bm.Dirac(t)).is_markov().status == "proved"
    assert bm.Kernel(lambda t: bm.Normal(t, 1)).equals(lambda t: bm.Normal(min(t, 50), 1)).status == "refuted"
    assert bm.Kernel({0: N, 1: N}).equals({0: N}).witness == 1
    with pytest.raises(bm.MeasureError, match=r"at \d{3,}"):
        bm.Model(bm.Normal(0, 200), lambda t: N if t < 100 else 2 * N)


def test_observations_with_a_common_mean_are_correlated():
    marginal = bm.Kernel(lambda t: bm.Normal(t, 1) ** 3) @ bm.Uniform(0, 1)
    assert marginal.covariance()[0, 2] == R(1, 12)


def test_rare_outcomes_of_a_black_box():
    rare = bm.Model(bm.Uniform(0, 1), lambda t: bm.Dirac("high" if math.sin(t) > 0.83 else "low"))
    assert rare.evidence("high") == pytest.approx(1 - math.asin(0.83))


def test_a_black_box_with_a_fixed_number_of_trials_is_dominated():
    model = bm.Model(bm.Uniform(0, 1), black_box(lambda t: bm.Multinomial(1, [math.sin(t), 1 - math.sin(t)])))
    assert model.evidence((1, 0)) == pytest.approx(1 - math.cos(1))


def test_parameters_must_be_real():
    with pytest.raises(bm.MeasureError, match="must be a real number"):
        bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(sp.sqrt(t), 1))


def test_kernels_are_compared_on_their_domains():
    def located(t):
        return bm.Normal(t, 1)

    folded = bm.Kernel(lambda t: bm.Normal(abs(t), 1), sp.Interval(0, 1))
    assert bm.Kernel(located).equals(folded).status == folded.equals(located).status == "proved"
    assert bm.Kernel(located, sp.Interval(2, 3)).equals(folded).status == "refuted"
