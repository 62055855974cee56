"""Spaces too large to list: huge products, countable and continuous ones."""

import math

import pytest
import sympy as sp
from compare import assert_estimate, assert_exact, black_box
from small_spaces import coordinates
from sympy import Rational as R

import bayesmeasure as bm


def ways(dice, total):
    """How many throws of this many dice have this total, by inclusion and exclusion."""
    terms = range((total - dice) // 6 + 1)
    return sum((-1) ** k * math.comb(dice, k) * math.comb(total - 6 * k - 1, dice - 1) for k in terms)


def test_the_sum_of_a_hundred_dice_has_an_exact_law():
    total = sum(coordinates(bm.DiscreteUniform(1, 6) ** 100))
    assert_exact(bm.P(total == 350), R(ways(100, 350), 6**100))
    assert_exact(bm.P(total >= 599), R(101, 6**100))
    assert_exact(bm.Var(total), R(875, 3))


def test_the_first_of_a_hundred_dice_given_their_sum():
    dice = coordinates(bm.DiscreteUniform(1, 6) ** 100)
    total = sum(dice)
    assert_exact(bm.E(dice[0], given=total, at=420), R(21, 5))
    assert_exact(dice[0].law(given=total)(420)({6}), R(ways(99, 414), ways(100, 420)))


def test_a_poisson_count_given_the_sum_is_binomial():
    X, Y = coordinates(bm.Poisson(2) * bm.Poisson(3))
    assert_exact(X.law(given=X + Y)(4)({1}), R(216, 625))
    assert_exact(bm.Var(X, given=X + Y, at=10), R(12, 5))
    assert bm.E(X, given=X + Y).equals(2 * (X + Y) / 5).status == "proved"


def test_a_geometric_count_given_its_parity():
    (N,) = coordinates(bm.Geometric(R(1, 3)))
    assert_exact(bm.P(N % 2 == 0), R(2, 5))
    h = bm.E(N, given=N % 2)
    assert_exact(h(7), R(13, 5))
    assert_exact(h(100), R(18, 5))


def test_a_partition_of_the_unit_interval_gives_a_step_function():
    (W,) = coordinates(bm.Uniform(0, 1))
    G = bm.sigma(R(1, 3) > W, R(1, 2) > W)
    h = bm.E(W**2, given=G)
    assert len(G.atoms) == 3
    assert_exact(h(R(1, 10)), R(1, 27))
    assert_exact(h(R(1, 3)), R(19, 108))
    assert_exact(h(R(1, 2)), R(7, 12))


def test_dyadic_averages_form_a_martingale():
    S = bm.ProbabilitySpace(bm.Uniform(0, 1))
    (W,) = S.coordinates
    levels = [bm.sigma(*(R(k, 2**n) > W for k in range(1, 2**n))) for n in (1, 2, 3)]
    F = bm.Filtration([S.trivial, *levels])
    Xs = [bm.E(W**2, given=F[n]) for n in range(4)]
    for X, want in zip(Xs, [R(1, 3), R(1, 12), R(7, 48), R(19, 192)], strict=True):
        assert_exact(X(R(3, 10)), want)
    assert bm.is_martingale(Xs, F).status == "proved"
    assert bm.is_martingale([X**2 for X in Xs], F).status == "refuted"


def test_a_normal_variable_given_its_square_sits_on_two_points():
    (X,) = coordinates(bm.Normal(1, 1))
    assert_estimate(bm.E(X, given=X**2, at=4), 2 * math.tanh(2))
    assert_estimate(bm.E(X, given=X**2)(-1), math.tanh(1))
    assert_estimate(X.law(given=X**2)(1)({-1}), 1 / (1 + math.e**2))


def test_the_absolute_value_hides_the_sign_only_where_both_signs_occur():
    (X,) = coordinates(bm.Uniform(-1, 2))
    h = bm.E(X, given=abs(X))
    assert_exact(h(R(1, 2)), 0)
    assert_exact(h(R(3, 2)), R(3, 2))
    assert (X**2).is_measurable(bm.sigma(abs(X))).status == "proved"
    assert X.is_measurable(bm.sigma(abs(X))).status == "refuted"


def test_a_uniform_given_the_maximum_is_half_an_atom():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    M = bm.maximum(U, V)
    law = U.law(given=M)(R(4, 5))
    assert_exact(law({R(4, 5)}), R(1, 2))
    assert_exact(law(sp.Interval(0, R(1, 5))), R(1, 8))
    assert_exact(bm.E(U, given=M)((R(1, 5), R(2, 3))), R(1, 2))
    assert bm.E(U, given=M).equals(3 * M / 4).status == "proved"
    assert bm.E(U, given=M).equals(M / 2).status == "refuted"


def test_a_cube_given_the_sum_of_two_uniforms_has_two_regimes():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    assert_exact(bm.E(U**3, given=U + V, at=R(1, 2)), R(1, 32))
    assert_exact(bm.E(U**3, given=U + V, at=R(3, 2)), R(15, 32))
    assert_exact(bm.P(R(3, 5) > U, given=U + V, at=R(3, 2)), R(1, 5))


@pytest.fixture
def tent():
    """A uniform point of [-1, 1], and its image under a map with slopes -1 and 2."""
    (W,) = coordinates(bm.Uniform(-1, 1))
    return W, W.map(lambda w: sp.Piecewise((-w, w < 0), (2 * w, True)))


def test_branches_of_an_asymmetric_tent_are_weighted_by_the_jacobian(tent):
    W, Y = tent
    assert_exact(W.law(given=Y)(R(3, 5))({R(-3, 5)}), R(2, 3))
    assert_exact(bm.E(W, given=Y, at=R(3, 5)), R(-3, 10))
    assert_exact(bm.E(W, given=Y, at=R(3, 2)), R(3, 4))
    right = Y.map(lambda y: sp.Piecewise((-y / 2, y <= 1), (y / 2, True)))
    assert bm.is_version(right, W, given=Y).status == "proved"


def test_weighting_the_branches_of_the_tent_equally_is_refuted(tent):
    W, Y = tent
    wrong = Y.map(lambda y: sp.Piecewise((-y / 4, y <= 1), (y / 2, True)))
    verdict = bm.is_version(wrong, W, given=Y)
    assert verdict.status == verdict.steps["integrals"].status == "refuted"
    assert verdict.witness in bm.sigma(Y)
    assert (
        float(bm.P(verdict.witness & (Y < 1))) > 0
    )  # where the candidate is too large; it is right elsewhere


def test_a_censored_lifetime_is_memoryless_on_the_atom():
    (T,) = coordinates(bm.Exponential(1))
    Z = bm.minimum(T, 2)
    assert_exact(bm.P(Z == 2), sp.exp(-2))
    assert_exact(bm.E(T, given=Z, at=2), 3)
    assert_exact(bm.E(T, given=Z, at=R(19, 10)), R(19, 10))
    right = Z.map(lambda z: sp.Piecewise((z, z < 2), (3, True)))
    assert bm.is_version(right, T, given=Z).status == "proved"


def test_forgetting_to_divide_by_the_mass_of_the_atom_is_refuted():
    (T,) = coordinates(bm.Exponential(1))
    Z = bm.minimum(T, 2)
    wrong = Z.map(lambda z: sp.Piecewise((z, z < 2), (3 * sp.exp(-2), True)))
    verdict = bm.is_version(wrong, T, given=Z)
    assert verdict.status == verdict.steps["integrals"].status == "refuted"
    assert verdict.witness in bm.sigma(Z)
    assert all(verdict.witness.indicator(t) == 1 for t in (3, 50))  # it must hold the atom


def test_regression_in_a_bivariate_normal_is_linear():
    X, Y = coordinates(bm.MultivariateNormal([1, 2], [[4, 3], [3, 9]]))
    assert_exact(bm.E(Y, given=X, at=3), R(7, 2))
    assert_exact(bm.Var(Y, given=X, at=3), R(27, 4))
    assert bm.independent(X, Y - 3 * X / 4).status == "checked"
    assert bm.independent(X, Y).status == "refuted"


def test_borel_kolmogorov_one_line_has_two_conditional_laws():
    S = bm.joint(y=bm.Uniform(0, 1), x=lambda y: bm.Uniform(-y, 1 - y))
    assert_exact(bm.E(S.y, given=S.x, at=0), R(1, 2))
    assert_exact(bm.E(S.y, given=S.x / S.y, at=0), R(2, 3))


def test_a_null_event_and_a_value_off_the_support_are_refused():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    with pytest.raises(bm.NullSetError, match="random variable"):
        bm.E(U, given=U + V == 1)
    with pytest.raises(bm.NullSetError):
        bm.E(U, given=U, at=2)
    assert_exact(bm.E(U, given=U + V, at=1), R(1, 2))


def test_a_function_that_branches_is_followed_into_a_thin_region():
    X, _ = coordinates(bm.Uniform(0, 1) ** 2)
    assert bm.P(X.isin(lambda x: 0.3 < x < 0.30001)) == pytest.approx(1e-5)
    assert X.map(lambda x: 9 if 0.3 < x < 0.30001 else x).equals(X).status == "refuted"
    assert bm.almost_surely(X.isin(lambda x: not 0.3 < x < 0.30001)).status == "refuted"
    assert bm.almost_surely(X.isin(lambda x: -1 < x < 2)).status == "proved"


def test_a_function_that_branches_may_return_labels_and_tuples():
    X, _ = coordinates(bm.Uniform(0, 1) ** 2)
    side = X.map(lambda x: "high" if x > R(2, 3) else "low")
    assert bm.P(side == "high") == R(1, 3)
    assert bm.E(X, given=side)((1, 0)) == R(5, 6)
    assert bm.E(X.map(lambda x: (x, 1) if x > 0.5 else (0, 0))) == pytest.approx((3 / 8, 1 / 2))
    with pytest.raises(bm.UndecidedError):
        bm.P(X.map(black_box(lambda x: "high" if math.sin(x) > 0.5 else "low")) == "high")


def test_a_variable_that_is_undefined_with_positive_probability_has_no_law():
    X, _ = coordinates(bm.Uniform(0, 1) ** 2)
    ratio = X / (R(1, 2) < X).indicator
    assert ratio.law(given=R(1, 2) < X) == bm.Uniform(R(1, 2), 1)
    for call in (ratio.law, lambda: X / 0, lambda: X % 0):
        with pytest.raises(bm.MeasureError):
            call()


def test_on_null_is_the_value_on_each_null_atom():
    S = bm.joint(k=bm.Finite({0: R(1, 2), 1: R(1, 2), 2: 0}), u=bm.Uniform(0, 1))
    for moment, value in ((bm.E, R(1, 2)), (bm.Var, R(1, 12))):
        version = moment(S.k * S.u, given=S.k, on_null=7)
        assert [version((k, 0)) for k in range(3)] == [0, value, 7]


def test_independent_events_are_left_out_of_a_partition():
    dice = coordinates(bm.DiscreteUniform(1, 6) ** 30)
    G = bm.sigma([die > 3 for die in dice])
    assert bm.E(dice[0], given=G).equals(2 + 3 * (dice[0] > 3).indicator).status == "proved"
    with pytest.raises(bm.LimitError):
        _ = G.atoms


def test_a_function_that_branches_can_be_conditioned_on():
    K, X = coordinates(bm.Poisson(1) * bm.Uniform(0, 1))
    assert float(bm.E(K, given=K.map(lambda k: min(k, 2)), at=2)) == pytest.approx(
        (math.e - 1) / (math.e - 2)
    )
    assert len(bm.sigma(X.map(lambda x: 1 if x > 0.5 else 0)).atoms) == 2
    assert X.is_measurable(X.map(lambda x: x if x > 0.5 else -x)).status == "proved"


def test_a_black_box_gets_integers_from_a_counting_variable():
    (K,) = coordinates(bm.Poisson(2))
    assert bm.E(K.map(lambda k: math.comb(k, 2))) == pytest.approx(2)


def test_a_function_of_a_variable_may_build_measures_from_it():
    (rate,) = bm.ProbabilitySpace(bm.Exponential(1)).coordinates
    assert bm.E(rate.map(lambda t: bm.Poisson(t)({1}))) == sp.Rational(1, 4)
    with pytest.raises(bm.MeasureError, match="must not be negative"):
        bm.E((rate - 1).map(lambda t: bm.Poisson(t)({1})))


def test_a_root_need_only_be_real_on_its_own_branch():
    X, Y = coordinates(bm.Uniform(0, 1) ** 2)
    inner = bm.E(abs(X - Y) ** R(1, 2), given=X)
    assert bm.E(inner, given=bm.sigma(R(1, 2) > X))((R(1, 4), R(1, 2))) == R(8, 15)
