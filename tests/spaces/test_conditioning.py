"""Conditioning on finite spaces, with versions, null events and rare events."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact, assert_formula
from small_spaces import TENTHS, assert_values, coordinates, finite, generated
from sympy import Rational as R

import bayesmeasure as bm


def test_two_dice_have_exact_probabilities_and_moments():
    X, Y = coordinates(bm.DiscreteUniform(1, 6) ** 2)
    assert_exact(bm.P((X + Y > 9) | (X == Y)), R(5, 18))
    assert_exact(bm.E(bm.maximum(X, Y)), R(161, 36))
    assert_exact(bm.Var(X + Y), R(35, 6))
    assert_exact(bm.E(X, given=X + Y > 9), R(16, 3))


def test_conditioning_on_a_partition_averages_over_each_block():
    S, X = finite([Fraction(k, 10) for k in (1, 2, 3, 4)], [1, 2, 3, 4])
    G = generated(S, {0, 1})
    assert_values(bm.E(X, given=G), [R(5, 3), R(5, 3), R(25, 7), R(25, 7)])
    assert_values(bm.Var(X, given=G), [R(2, 9), R(2, 9), R(12, 49), R(12, 49)])
    assert_values(bm.P(S.event({1, 2}), given=G), [R(2, 3), R(2, 3), R(3, 7), R(3, 7)])


def test_float_weights_give_floats():
    S = bm.ProbabilitySpace(bm.Finite(["d", "c", "b", "a"], [0.1, 0.2, 0.3, 0.4]))
    X = S.variable(np.array([1.0, 2.0, 3.0, 4.0]))
    h = bm.E(X, given=generated(S, {"c", "d"}))
    np.testing.assert_allclose(h.values, [5 / 3, 5 / 3, 25 / 7, 25 / 7], rtol=1e-12)
    assert isinstance(bm.E(h), float)
    assert_close(bm.E(h), 3)


def test_symbolic_weights_give_formulas():
    p, q = sp.symbols("p q", positive=True)
    S, X = finite([p, q, 1 - p - q], [1, 4, 10])
    at = [{p: R(1, 5), q: R(1, 3)}, {p: R(7, 10), q: R(1, 10)}]
    assert_formula(bm.E(X), 10 - 9 * p - 6 * q, at)
    assert_formula(bm.E(X, given=generated(S, {2}))(0), (p + 4 * q) / (p + q), at)


def test_conditional_expectations_need_not_commute():
    S, X = finite([R(1, 3)] * 3, [0, 1, 2])
    F, G = generated(S, {0}), generated(S, {1})
    assert_values(bm.E(bm.E(X, given=G), given=F), [1, 1, 1])
    assert_values(bm.E(bm.E(X, given=F), given=G), [R(3, 4), R(3, 2), R(3, 4)])


def test_events_and_random_variables_have_no_truth_value():
    _, X = finite(TENTHS, [1, 2, 3, 4])
    with pytest.raises(TypeError):
        bool(X)
    with pytest.raises(TypeError):
        bm.P(1 < X < 4)
    assert_exact(bm.P((X > 1) & (X < 4)), R(1, 2))


def test_versions_differ_on_a_null_atom_only():
    S, X = finite([R(1, 4), R(3, 4), 0, 0], [4, 8, 1, 2])
    G = generated(S, {0, 1})
    first, second = bm.E(X, given=G, on_null=0), bm.E(X, given=G, on_null=99)
    assert_values(first, [7, 7, 0, 0])
    assert_values(second, [7, 7, 99, 99])
    assert first.equals(second).status == "proved"
    for h in (first, second):
        verdict = bm.is_version(h, X, given=G)
        assert verdict.status == "proved"
        assert verdict.steps["measurable"].status == verdict.steps["integrals"].status == "proved"


def test_the_right_mean_does_not_make_a_version():
    x, h = [1, 2, 3, 4], [R(5, 3), R(5, 3), R(25, 7), R(25, 7)]
    S, X, H = finite(TENTHS, x, h)
    G = generated(S, {0, 1}, {2})
    verdict = bm.is_version(H, X, given=G)
    assert verdict.status == verdict.steps["integrals"].status == "refuted"
    assert verdict.steps["measurable"].status == "proved"
    assert verdict.witness in G
    assert sum(TENTHS[w] * (h[w] - x[w]) for w in verdict.witness.outcomes) != 0


def test_the_right_integrals_do_not_make_a_version():
    S, X = finite(TENTHS, [1, 2, 3, 4])
    verdict = bm.is_version(X, X, given=generated(S, {0, 1}))
    assert verdict.status == verdict.steps["measurable"].status == "refuted"


@pytest.mark.parametrize("tiny", [R(1, 10**40), 1e-200], ids=["exact", "float"])
def test_a_rare_event_is_not_null(tiny):
    S, X, Y = finite([1 - 4 * tiny, tiny, 3 * tiny], [0, 4, 8], [0, 4, 9])
    assert_close(bm.E(X, given=X > 0), 7)
    assert_close(bm.E(X, given=generated(S, {0}), on_null=-1)(1), 7)
    assert X.equals(Y).status == bm.almost_surely(X == 0).status == "refuted"


def test_conditioning_on_a_null_outcome_is_refused():
    _, X = finite([R(1, 2), R(1, 2), 0], [1, 2, 3])
    with pytest.raises(bm.NullSetError):
        bm.E(X, given=X == 3)
    with pytest.raises(bm.NullSetError):
        X.law(given=X > 2)


@pytest.mark.parametrize("n", [2, 30])
def test_a_finite_variable_may_be_given_at_a_symbol(n):
    k = sp.Symbol("k", integer=True)
    dice = coordinates(bm.DiscreteUniform(1, 6) ** n)
    assert bm.E(dice[0], given=sum(dice), at=k).subs(k, 3 * n + 1) == 3 + R(1, n)
