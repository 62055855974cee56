"""Filtrations, stopping times and martingales."""

import itertools

import pytest
from compare import assert_close, assert_exact
from small_spaces import assert_atoms, finite, generated, walk
from sympy import Rational as R

import bayesmeasure as bm


def test_a_fair_walk_is_a_martingale_and_its_square_a_submartingale():
    Xs, F = walk(4)
    squares = [X**2 for X in Xs]
    assert [len(F[n].atoms) for n in range(5)] == [1, 2, 4, 8, 16]
    assert bm.is_martingale(Xs, F).status == bm.is_submartingale(squares, F).status == "proved"
    assert bm.is_martingale(squares, F).status == bm.is_supermartingale(squares, F).status == "refuted"


def test_drift_is_seen_far_from_the_origin():
    Xs, F = walk(3, up=0.7, start=100_000)
    assert bm.is_martingale(Xs, F).status == "refuted"
    assert bm.is_submartingale(Xs, F).status == "checked"
    assert_close(bm.E(Xs[3]), 100_001.2, rel=1e-12)


def test_a_walk_that_surely_climbs_is_a_submartingale():
    Xs, F = walk(3, up=1)
    assert bm.is_submartingale(Xs, F).status == "proved"
    assert bm.is_supermartingale(Xs, F).status == "refuted"


def test_a_null_atom_does_not_spoil_a_constant_martingale():
    S, X = finite([R(1, 2), R(1, 2), 0], [5, 5, 5])
    F = bm.Filtration([S.trivial, generated(S, {2}), S.sigma_algebra])
    assert bm.is_martingale([X, X, X], F).status == "proved"


def test_a_process_that_is_not_adapted_is_no_kind_of_martingale():
    S, X = finite([R(1, 2), R(1, 2)], [1, 2])
    F = bm.Filtration([S.trivial, S.trivial])
    assert bm.is_martingale([0 * X, 2 * X - 3], F).status == "refuted"
    assert bm.is_submartingale([0 * X, X], F).status == "refuted"


def test_the_share_of_red_in_polyas_urn_is_a_martingale():
    S = bm.joint(
        a=bm.Bernoulli(R(1, 2)),
        b=lambda a: bm.Bernoulli((1 + a) / 3),
        c=lambda a, b: bm.Bernoulli((1 + a + b) / 4),
    )
    shares = [(1 + S.a) / 3, (1 + S.a + S.b) / 4, (1 + S.a + S.b + S.c) / 5]
    assert bm.is_martingale(shares, bm.Filtration.natural([S.a, S.b, S.c])).status == "proved"
    for reds in range(4):
        assert_exact(bm.P(S.a + S.b + S.c == reds), R(1, 4))


def test_the_posterior_mean_is_a_martingale():
    S = bm.joint(theta=bm.Beta(2, 3), x=lambda theta: bm.Bernoulli(theta) ** 3)
    F = bm.Filtration.natural([S.x[n] for n in range(3)])
    means = [bm.E(S.theta, given=F[n]) for n in range(3)]
    assert bm.is_martingale(means, F).status == "proved"
    assert_exact(bm.E(means[1], given=(S.x[0] == 1) & (S.x[1] == 1)), R(4, 7))
    assert_exact(bm.Var(means[2]), R(3, 200))


def test_a_first_visit_is_a_stopping_time_and_the_step_before_it_is_not():
    Xs, F = walk(4)
    T = bm.hitting_time(Xs, {1})
    assert [T(path) for path in [(1, -1, 1, 1), (-1, 1, 1, -1), (-1, -1, -1, -1)]] == [1, 3, 4]
    assert bm.is_stopping_time(T, F).status == "proved"
    assert bm.is_stopping_time(T - 1, F).status == "refuted"
    stopped = bm.stopped(Xs, T)
    assert bm.is_martingale(stopped, F).status == "proved"
    assert_exact(bm.P(stopped[4] == 1), R(5, 8))


def test_the_sigma_algebra_at_a_stopping_time_knows_the_path_until_then():
    Xs, F = walk(3)
    G = F.at(bm.hitting_time(Xs, {1}))
    paths = list(itertools.product([-1, 1], repeat=3))
    assert_atoms(G, [p for p in paths if p[0] == 1], *([p] for p in paths if p[0] == -1))
    assert_exact(bm.E(Xs[3], given=G)((1, 1, 1)), 1)
    assert_exact(bm.E(Xs[3], given=G)((-1, -1, -1)), -3)


def test_doob_decomposition_of_the_squared_walk_counts_time():
    Xs, F = walk(3)
    martingale, predictable = bm.doob_decomposition([X**2 for X in Xs], F)
    assert [A((1, 1, -1)) for A in predictable] == [0, 1, 2, 3]
    assert [M((1, 1, -1)) for M in martingale] == [0, 0, 2, -2]
    assert bm.is_martingale(martingale, F).status == "proved"


def test_a_long_stopped_walk_is_a_martingale():
    Xs, F = walk(24)
    assert bm.is_martingale(bm.stopped(Xs, bm.hitting_time(Xs, {3})), F).status == "proved"


def test_null_events_stay_known_at_a_stopping_time():
    X, Y = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    F = bm.Filtration([bm.sigma(X).completion(), bm.sigma(X, Y).completion()])
    assert (Y == 0) in F.at(0)
    assert (Y == 0) not in bm.Filtration([bm.sigma(X), F[1]]).at(0)
    with pytest.raises(bm.MeasureError):
        bm.stopped([bm.vector(X, Y), Y], 0)
