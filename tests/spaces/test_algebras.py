"""σ-algebras: generation, order, completion and measurability."""

import pytest
import sympy as sp
from compare import assert_exact
from small_spaces import TENTHS, assert_atoms, finite, generated
from sympy import Rational as R

import bayesmeasure as bm


def test_overlapping_events_generate_their_venn_diagram():
    (S,) = finite([R(1, 6)] * 6)
    G = generated(S, {0, 1, 2}, {2, 3})
    assert_atoms(G, {0, 1}, {2}, {3}, {4, 5})
    assert S.event({0, 1, 3}) in G
    assert S.event({0, 2}) not in G


def test_join_refines_and_meet_follows_chains_of_overlapping_atoms():
    _, X, Y = finite([R(1, 7)] * 7, [0, 0, 1, 1, 2, 3, 3], [0, 1, 1, 2, 2, 3, 3])
    assert_atoms(bm.sigma(X) | bm.sigma(Y), {0}, {1}, {2}, {3}, {4}, {5, 6})
    assert_atoms(bm.sigma(X) & bm.sigma(Y), {0, 1, 2, 3, 4}, {5, 6})
    assert (bm.sigma(X) | bm.sigma(Y)) == bm.sigma(X, Y)


def test_inclusion_of_sigma_algebras_is_a_partial_order():
    S, X = finite(TENTHS, [-1, 0, 1, 2])
    square, sign = bm.sigma(X**2), bm.sigma(X > 0)
    assert (S.trivial <= square).status == (square <= bm.sigma(X)).status == "proved"
    assert (square <= sign).status == (sign <= square).status == "refuted"
    assert (bm.sigma(X**3) == S.sigma_algebra) is True
    assert (square == S.sigma_algebra) is False


def test_completion_splits_a_null_atom_and_no_other():
    (S,) = finite([R(1, 3), R(2, 3), 0, 0])
    G = generated(S, {2, 3})
    assert_atoms(G, {0, 1}, {2, 3})
    assert_atoms(G.completion(), {0, 1}, {2}, {3})


def test_what_splits_an_atom_of_the_space_is_not_measurable():
    S = bm.ProbabilitySpace(bm.Finite(dict(enumerate(TENTHS))), [{0, 1}])
    assert_exact(bm.P(S.event({2, 3})), R(7, 10))
    assert_exact(bm.E(S.variable({0: 5, 1: 5, 2: 0, 3: 0})), R(3, 2))
    with pytest.raises(bm.NotMeasurableError):
        bm.P(S.event({0}))
    with pytest.raises(bm.NotMeasurableError):
        bm.E(S.variable({0: 5, 1: 6, 2: 0, 3: 0}))


def test_measurability_sees_null_outcomes_and_equality_does_not():
    _, X, Y = finite([R(1, 2), R(1, 2), 0], [1, 2, 2], [1, 2, 3])
    assert X.equals(Y).status == bm.almost_surely(X == Y).status == "proved"
    assert X.is_measurable(bm.sigma(Y)).status == "proved"
    assert Y.is_measurable(bm.sigma(X)).status == "refuted"
    assert_exact(bm.P(X == Y), 1)


def test_factorisation_lemma_goes_one_way():
    _, X = finite(TENTHS, [-2, -1, 1, 2])
    g = (X**4 + 1).as_function_of(abs(X))
    assert (g(1), g(2)) == (2, 17)
    with pytest.raises(bm.NotMeasurableError):
        X.as_function_of(abs(X))


def test_generators_with_symbols_are_judged_at_all_their_values():
    a, m = sp.Symbol("a", positive=True), sp.Symbol("m", real=True)
    X, Y = bm.ProbabilitySpace(bm.DiscreteUniform(0, 2) ** 2).coordinates
    assert X.is_measurable(a * X).status == "proved"
    assert X.is_measurable(m * X).status == "refuted"
    assert bm.sigma(X * a / (a + 1) + X / (a + 1) + Y) == bm.sigma(X + Y)
    with pytest.raises(bm.UndecidedError):
        bm.E(X, given=bm.maximum(X, a))
