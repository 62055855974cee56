"""Random variables and events: arithmetic, printing, pickling and misuse."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from small_spaces import TENTHS, coordinates, finite, walk
from sympy import Rational as R

import bayesmeasure as bm

SPACES = {"listed": lambda: bm.DiscreteUniform(1, 6), "charted": lambda: bm.Uniform(1, 6)}
both_kinds = pytest.mark.parametrize("law", SPACES.values(), ids=SPACES)


@both_kinds
def test_every_kind_of_number_combines_from_either_side(law):
    X = bm.joint(X=law()).X
    for c in (2, 2.0, Fraction(2), sp.Integer(2), np.int64(2), np.float64(2)):
        assert_close(bm.E(c * X + X / c - (c - X)), 10.25)
        assert_close(bm.P(c < X), bm.P(X > 2))
    assert_exact(np.exp(X)(2), sp.exp(2))
    assert_exact((-(X**-2) + X // 2 + X % 2)(3), R(17, 9))


@both_kinds
def test_objects_print_under_the_users_names(law):
    S = bm.joint(theta=law(), Y=law())
    h = bm.E(S.theta, given=S.theta + S.Y)
    assert "E[theta | σ(theta + Y)]" in repr(h)
    assert r"\mathbb{E}\left[\theta" in sp.latex(h)
    assert ((S.Y - (S.theta - 1)) * 2).name == "(Y - (theta - 1))·2"
    for obj in (
        S,
        S.Y,
        S.Y > 2,
        bm.sigma(S.Y),
        bm.Filtration.natural([S.Y, h]),
        h.as_function_of((S.Y, S.theta)),
    ):
        assert " at 0x" not in repr(obj)
        latex = obj._repr_latex_()
        assert latex.count("{") == latex.count("}")
        assert latex.count(r"\left") == latex.count(r"\right")


def test_large_tables_are_cut_short_and_labels_escaped():
    (X,) = coordinates(bm.Finite(range(10**5)))
    assert max(len(repr(obj)) for obj in (X, X > 5, bm.sigma(X % 1000))) < 700
    assert r"R\&D" in sp.latex(*coordinates(bm.Finite(["R&D", "50%"])))


@both_kinds
def test_pickled_copies_live_on_the_same_space(law):
    S = bm.joint(X=law(), Y=law())
    h = bm.E(S.X, given=S.X + S.Y)
    space, copy, G = (pickle.loads(pickle.dumps(obj)) for obj in (S, h, bm.sigma(S.X + S.Y)))
    assert copy.equals((space.X + S.Y) / 2).status == "proved"
    assert copy.is_measurable(G).status == "proved"


@both_kinds
def test_misuse_is_refused(law):
    X, Y = bm.joint(X=law()).X, bm.joint(Y=law()).Y
    for question in (lambda: X * Y, lambda: bm.E(X, given=Y), lambda: (X > 0) & (Y > 1), lambda: X(7)):
        with pytest.raises(bm.MeasureError):
            question()
    for question in (lambda: 0 < X < 1, lambda: bm.P(X), lambda: bm.E(X, given={1}), lambda: bm.E(X, at=1)):
        with pytest.raises(TypeError):
            question()
    with pytest.raises(sp.SympifyError, match="map"):
        sp.exp(X)
    with pytest.raises(bm.MeasureError, match="normalize"):
        bm.ProbabilitySpace(2 * law())
    with pytest.raises(bm.MeasureError, match="earlier"):
        bm.joint(x=law(), y=lambda z: bm.Normal(z, 1))


def test_an_undefined_value_matters_only_where_it_is_used():
    _, X = finite(TENTHS, [0, 1, 2, 4])
    assert_exact(bm.E(1 / X, given=X > 0), R(1, 2))
    with pytest.raises(bm.MeasureError, match="undefined"):
        bm.E(1 / X)
    _, Y = finite([0, 1], [0, 4])
    assert_close(bm.E(Y.map(math.log)), math.log(4))


def test_a_claim_with_a_symbol_is_about_all_its_values():
    p = sp.Symbol("p")
    Xs, F = walk(3, up=p)
    assert bm.is_martingale(Xs, F).status == "refuted"
    assert bm.is_martingale([X - n * (2 * p - 1) for n, X in enumerate(Xs)], F).status == "proved"
    assert bm.is_martingale([((1 - p) / p) ** X for X in Xs], F).status == "proved"
    assert bm.independent(Xs[1], Xs[2] - Xs[1]).status == "proved"


def test_the_outcomes_of_a_hundred_dice_are_not_listed():
    first = coordinates(bm.DiscreteUniform(1, 6) ** 100)[0]
    assert_exact(bm.E(first), R(7, 2))
    with pytest.raises(bm.LimitError):
        len(first.values)
