"""The mean of a chain is taken step by step only where it is shown to exist."""

import pytest
import sympy as sp

import bayesmeasure as bm

n = sp.Symbol("n", integer=True, nonnegative=True)


def path(initial, kernel):
    return bm.joint(X=bm.MarkovChain(initial, kernel)).X


def as_martingale(X):
    return bm.is_martingale(lambda k: X[k], bm.Filtration.natural(X)).status


def test_fair_jumps_whose_size_has_no_mean():
    X = path(bm.Normal(0, 1), lambda s: bm.Finite([s - 1 / s, s + 1 / s]))
    with pytest.raises(bm.NotIntegrableError):
        bm.E(X[1])
    assert as_martingale(X) == "refuted"


def test_a_spread_that_outgrows_the_tails_at_the_second_step():
    X = path(0, lambda s: bm.Normal(s, sp.exp(s**2)))
    assert bm.E(X[1]) == 0
    with pytest.raises(bm.NotIntegrableError):
        bm.E(X[2])
    with pytest.raises(bm.UndecidedError, match="finite mean"):
        bm.E(X[n])
    assert as_martingale(X) == "refuted"


def test_a_spread_that_uses_up_the_moments_of_the_start():
    X = path(bm.Pareto(3, 1), lambda s: bm.Normal(s, 1 + s**2))
    with pytest.raises(bm.UndecidedError, match="finite mean"):
        bm.E(X[2])
    assert as_martingale(X) == "undecided"


def test_a_spread_that_grows_linearly_keeps_the_mean():
    X = path(1, lambda s: bm.Normal(s, 1 + abs(s)))
    assert bm.E(X[n]) == 1
    assert as_martingale(X) == "proved"


def test_the_start_needs_only_the_moment_that_is_asked_for():
    X = path(bm.Pareto(sp.Rational(3, 2), 1), lambda s: bm.Normal(s / 2, 1))
    assert sp.simplify(bm.E(X[n]) - 3 / 2**n) == 0


def test_a_finite_second_moment_at_one_time_is_enough():
    assert bm.E(path(1, lambda s: bm.Normal(s, 1 + s**2))[3]) == 1
