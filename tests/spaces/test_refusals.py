"""Mistakes with random variables are refused."""

import pytest
import sympy as sp
from compare import assert_exact

import bayesmeasure as bm

R = sp.Rational


def test_a_chained_comparison_is_refused_and_shows_the_remedy():
    (X,) = bm.ProbabilitySpace(bm.Uniform(-1, 3)).coordinates
    assert_exact(bm.P((X > 0) & (X < 1)), R(1, 4))
    with pytest.raises(TypeError, match="&"):
        bm.P(0 < X < 1)


def test_random_variables_of_different_spaces_do_not_mix():
    (X,) = bm.ProbabilitySpace(bm.Finite([0, 1])).coordinates
    (Y,) = bm.ProbabilitySpace(bm.Finite([10, 20])).coordinates
    assert_exact(bm.E(X) + bm.E(Y), R(31, 2))
    for question in (lambda: bm.E(X * Y), lambda: bm.E(X, given=Y), lambda: bm.P((X > 0) & (Y > 10))):
        with pytest.raises((TypeError, bm.MeasureError)):
            question()


def test_listing_the_outcomes_of_a_hundred_dice_is_refused_at_once():
    first = bm.ProbabilitySpace(bm.DiscreteUniform(1, 6) ** 100).coordinates[0]
    assert_exact(bm.E(first), R(7, 2))
    with pytest.raises(bm.LimitError):
        len(first.values)


def test_slips_of_notation_say_what_to_write():
    X, Y = bm.ProbabilitySpace(bm.DiscreteUniform(0, 2) ** 2).coordinates
    with pytest.raises(TypeError, match="given=Y"):
        bm.E(X | Y)
    with pytest.raises(TypeError, match="list of σ-algebras"):
        bm.is_stopping_time(X, None)
    with pytest.raises(bm.MeasureError, match="undefined"):
        (X - 1).map(sp.sqrt)
    with pytest.raises(bm.LimitError, match="coordinates"):
        bm.ProbabilitySpace((bm.Uniform(0, 1) * bm.Normal(0, 1)) ** 10**6)
