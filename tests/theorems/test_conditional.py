"""The laws of conditional expectation, and what breaks without their hypotheses."""

import itertools
import math

import pytest
import sympy as sp
from compare import assert_exact, black_box
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R
from verdicts import assert_counterexample, assert_holds

import bayesmeasure as bm


def assert_values(X, want):
    for omega, value in enumerate(want):
        assert_exact(X(omega), value)


@pytest.fixture
def three_points():
    """X = (0, 1, 2) on equally likely points, and the σ-algebras that isolate the first and the second."""
    S = bm.ProbabilitySpace(bm.Finite([0, 1, 2]))
    return S.coordinates[0], bm.sigma(S.event({0})), bm.sigma(S.event({1}))


def test_tower_property_on_the_unit_square():
    U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    verdict = bm.theorems.tower(U * V, bm.sigma(U), bm.sigma(R(1, 2) > U))
    assert_holds(verdict)
    for side in (verdict.lhs, verdict.rhs):
        assert_exact(side((R(2, 3), R(1, 5))), R(3, 8))


def test_tower_property_fails_without_nesting(three_points):
    X, G, H = three_points
    verdict = bm.theorems.tower(X, G, H)
    assert_counterexample(verdict)
    assert_values(verdict.lhs, [R(3, 4), R(3, 2), R(3, 4)])
    assert_values(verdict.rhs, [1, 1, 1])


def test_only_what_is_known_can_be_taken_out(three_points):
    X, G, _ = three_points
    known = bm.theorems.take_out(X, 4 * (X > 0).indicator, G)
    assert known.status == known.hypotheses.status == "proved"
    assert_values(known.lhs, [0, 6, 6])
    unknown = bm.theorems.take_out(X, X, G)
    assert_counterexample(unknown)
    assert_values(unknown.lhs, [0, R(5, 2), R(5, 2)])
    assert_values(unknown.rhs, [0, R(3, 2), 3])


def test_jensen_holds_for_a_convex_function_and_fails_for_a_concave_one(three_points):
    X, _, G = three_points
    convex = bm.theorems.jensen(lambda x: x**2, X, G)
    assert_holds(convex)
    assert_values(convex.lhs, [1, 1, 1])
    assert_values(convex.rhs, [2, 1, 2])
    concave = bm.theorems.jensen(lambda x: x * (4 - x), X, G)
    assert_counterexample(concave)
    assert_values(concave.lhs, [3, 3, 3])
    assert_values(concave.rhs, [2, 3, 2])


def test_total_variance_of_a_binomial_with_a_random_chance():
    S = bm.joint(theta=bm.Beta(2, 3), x=lambda theta: bm.Binomial(5, theta))
    verdict = bm.theorems.total_variance(S.x, bm.sigma(S.theta))
    assert_holds(verdict)
    assert_exact(verdict.lhs, 2)
    assert_exact(verdict.rhs, 2)


def test_optional_stopping_needs_a_time_that_does_not_look_ahead():
    steps = bm.ProbabilitySpace(bm.Finite([-1, 1]) ** 4).coordinates
    Xs = list(itertools.accumulate(steps, initial=0 * steps[0] + 3))
    F = bm.Filtration.natural(Xs)
    honest = bm.theorems.optional_stopping(Xs, bm.hitting_time(Xs, {4}), F)
    assert honest.status == honest.hypotheses.status == "proved"
    assert (honest.lhs, honest.rhs) == (3, 3)
    peeking = bm.theorems.optional_stopping(Xs, (steps[0] == 1).indicator, F)
    assert_counterexample(peeking)
    assert (peeking.lhs, peeking.rhs) == (R(7, 2), 3)


@pytest.mark.parametrize(
    ("phi", "law", "status"),
    [
        (abs, bm.Normal(0, 1), "proved"),
        (lambda x: sp.Max(x - 1, 0) + x**2, bm.Normal(0, 1), "proved"),
        (lambda x: 1 / x, bm.Uniform(1, 2), "proved"),
        (lambda x: -sp.log(x), bm.Finite({1: R(1, 2), 5: R(1, 2), -3: 0}), "proved"),
        (math.exp, bm.Uniform(0, 1), "proved"),
        (black_box(math.exp), bm.Uniform(0, 1), "checked"),
        (lambda x: x**3, bm.Uniform(-R(1, 100), 1), "refuted"),
        (lambda x: 1 / x**2, bm.Finite([-1, 2]), "refuted"),
        (lambda x: x**2 - abs(x) / 1000, bm.Uniform(-1, 2), "refuted"),
        (lambda x: x**2 + bm.indicator(sp.Eq(x, R(1, 7))), bm.Uniform(0, 1), "refuted"),
    ],
)
def test_convexity_is_asked_on_the_range_of_the_variable(phi, law, status):
    S = bm.joint(X=law)
    assert bm.theorems.jensen(phi, S.X, S.trivial).hypotheses.steps["φ is convex"].status == status


def test_a_side_that_does_not_exist_refutes_and_does_not_raise():
    S = bm.joint(X=bm.Cauchy(0, 1), Y=bm.Bernoulli(R(1, 2)))
    for verdict in (
        bm.theorems.tower(S.X, S.Y, S.trivial),
        bm.theorems.total_variance(S.X, S.Y),
        bm.theorems.jensen(abs, S.X, S.Y),
    ):
        assert_counterexample(verdict)
        assert "does not exist" in verdict.reason


def test_a_fair_game_in_floats_is_checked_although_its_mean_is_zero():
    steps = bm.ProbabilitySpace(bm.Finite({-1: 0.7, 7 / 3: 0.3}) ** 3).coordinates
    Xs = list(itertools.accumulate(steps, initial=0))
    F = bm.Filtration.natural(Xs)
    assert bm.theorems.optional_stopping(Xs, bm.hitting_time(Xs, lambda x: x > 0), F).status == "checked"
    assert_counterexample(bm.theorems.optional_stopping(Xs, 7, F))


WEIGHTS = st.lists(st.integers(1, 6), min_size=3, max_size=3)
SMALL = st.integers(0, 20).map(lambda digits: R(1, 10**digits))


def space(weights):
    return bm.ProbabilitySpace(bm.Finite([0, 1, 2], weights).normalize())


@given(WEIGHTS, SMALL)
def test_the_least_dependence_on_the_unknown_breaks_tower_and_take_out(weights, small):
    S = space(weights)
    X, G, H = S.coordinates[0], bm.sigma(S.event({0})), bm.sigma(S.event({1}))
    known = (X > 0).indicator
    assert bm.theorems.tower(known + small * X, G | H, H).status == "proved"
    assert_counterexample(bm.theorems.tower(known + small * X, G, H))
    assert bm.theorems.take_out(X, known, G).status == "proved"
    assert_counterexample(bm.theorems.take_out(X, known + small * X, G))


@given(WEIGHTS, SMALL)
def test_the_least_concavity_breaks_jensen(weights, small):
    S = space(weights)
    assert_holds(bm.theorems.jensen(lambda x: x + small * x**2, S.coordinates[0], S.trivial))
    assert_counterexample(bm.theorems.jensen(lambda x: x - small * x**2, S.coordinates[0], S.trivial))


@given(WEIGHTS, SMALL)
def test_total_variance_would_notice_a_wrong_conditional_variance(weights, small):
    def wrong(X, given=None):
        return bm.Var(X, given) + (0 if given is None else small)

    X = space(weights).coordinates[0]
    assert bm.theorems.total_variance(X, X > 0).status == "proved"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bayesmeasure.theorems.conditional.Var", wrong)
        assert bm.theorems.total_variance(X, X > 0).status == "refuted"


@given(st.integers(1, 3), SMALL)
def test_the_least_drift_breaks_optional_stopping(length, small):
    steps = bm.ProbabilitySpace(bm.Finite([-1, 1 + small]) ** length).coordinates
    Xs = list(itertools.accumulate(steps, initial=0))
    assert_counterexample(
        bm.theorems.optional_stopping(Xs, bm.hitting_time(Xs, {-1}), bm.Filtration.natural(Xs))
    )


def test_total_variance_survives_floats_far_from_zero():
    X, Y = bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** 2).coordinates
    verdict = bm.theorems.total_variance(0.1 * X + 1e9, X + Y)
    assert verdict.status == "checked"
    assert verdict.rhs == pytest.approx(35 / 1200)


@pytest.mark.parametrize(
    "phi", [lambda x: sp.Symbol("c", real=True) * x**2, lambda x: abs(x) ** sp.Symbol("p", positive=True)]
)
def test_a_function_with_symbols_must_be_convex_at_all_their_values(phi):
    S = bm.joint(X=bm.Finite([0, 1, 2]))
    assert bm.theorems.jensen(phi, S.X, S.trivial).hypotheses.status == "refuted"


@pytest.mark.parametrize("law", [bm.Finite([-1, 1]), (bm.Uniform(-2, -1) + bm.Uniform(1, 2)) / 2], ids=str)
def test_jensen_has_no_left_side_if_the_mean_is_a_pole(law):
    S = bm.joint(X=law)
    verdict = bm.theorems.jensen(lambda x: 1 / x**2, S.X, S.trivial)
    assert (verdict.hypotheses.status, verdict.status, verdict.lhs) == ("refuted", "refuted", None)


@pytest.mark.parametrize("level", [0, 1])
def test_jensen_is_an_equality_where_the_function_is_linear(level):
    X = bm.joint(X=bm.Normal(0, 1)).X
    assert bm.theorems.jensen(lambda t: max(t, 0), X, bm.sigma(level < X)).status == "proved"
    assert bm.theorems.jensen(lambda t: min(t, 0), X, bm.sigma(level + 1 < X)).status == "refuted"
