"""The modes of convergence on their standard counterexamples, and events that occur infinitely often."""

import pytest
import sympy as sp
from compare import assert_exact
from sympy import Rational as R
from sympy import log, sqrt

import bayesmeasure as bm

HALF = R(1, 2)
MODES = ("almost surely", "probability", 1, 2)


def iid(mu):
    return bm.joint(X=mu**sp.oo).X


U, X, C, W = map(iid, (bm.Uniform(0, 1), bm.Exponential(1), bm.Cauchy(0, 1), bm.Finite([-1, 1])))
HEAVY, V = iid(bm.Pareto(R(3, 2), 1)), bm.joint(V=bm.Uniform(0, 1)).V
RARE = bm.joint(X=bm.product(lambda k: bm.Bernoulli(1 / k), sp.Range(1, sp.oo))).X
DIE = bm.joint(D=bm.DiscreteUniform(1, 6)).D
COINS = bm.joint(theta=bm.Beta(2, 2), X=lambda theta: bm.Bernoulli(theta) ** sp.oo)

#: A sequence, its candidate limit, and whether it converges in each of the modes.
SEQUENCES = {
    "an average": (lambda n: U[:n].mean(), HALF, "yyyy"),
    "a wrong mean": (lambda n: U[:n].mean(), R(1, 3), "nnnn"),
    "no variance": (lambda n: HEAVY[:n].mean(), 3, "yyyn"),
    "no mean": (lambda n: C[:n].mean(), 0, "nnnn"),
    "rare successes": (lambda n: RARE[n - 1], 0, "nyyy"),
    "a spike": (lambda n: sqrt(n) * (1 / n > V).indicator, 0, "yyyn"),
    "heavy entries": (lambda n: C[n] / n, 0, "nynn"),
    "the iterated logarithm": (lambda n: W[:n].sum() / sqrt(n * log(log(n))), 0, "nyyy"),
    "a random limit": (lambda n: COINS.X[:n].mean(), COINS.theta, "yyyy"),
    "its mean": (lambda n: COINS.X[:n].mean(), HALF, "nnnn"),
    "a copy": (lambda n: U[n], U[0], "nnnn"),
    "a finite space": (lambda n: (DIE / 6) ** n, (DIE == 6).indicator, "yyyy"),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_the_modes_are_told_apart(name):
    Y, Z, answers = SEQUENCES[name]
    want = [{"y": "proved", "n": "refuted"}[answer] for answer in answers]
    assert [bm.converges(Y, Z, mode).status for mode in MODES] == want


@pytest.mark.parametrize(
    ("Y", "Z"),
    [
        (lambda n: U[:n].var(), R(1, 12)),
        (lambda n: U[:n].prod() ** (1 / n), sp.exp(-1)),
        (lambda n: U[: 2 * n + 1].order(n + 1), HALF),
        (lambda n: X[:n].max() / log(n), 1),
        (lambda n: RARE[:n].sum() / log(n), 1),
        (lambda n: X[:n].sum(), sp.oo),
    ],
)
def test_a_statistic_converges_almost_surely(Y, Z):
    assert bm.converges(Y, Z, "almost surely").status == "proved"


@pytest.mark.parametrize(
    ("Y", "law"),
    [
        (lambda n: sqrt(n) * (X[:n].mean() - 1) / X[:n].var() ** HALF, bm.Normal(0, 1)),
        (lambda n: sqrt(n) * (X[:n].var() - 1), bm.Normal(0, var=8)),
        (lambda n: 12 * n * (U[:n].mean() - HALF) ** 2, bm.ChiSquared(1)),
        (lambda n: (W[: 2 * n].sum() - 2 * W[:n].sum()) / sqrt(n), bm.Normal(0, var=2)),
        (lambda n: (RARE[:n].sum() - log(n)) / sqrt(log(n)), bm.Normal(0, 1)),
        (lambda n: C[:n].mean(), bm.Cauchy(0, 1)),
        (lambda n: 1 - V + 1 / n, V.law()),
    ],
)
def test_a_statistic_has_its_limit_in_law_and_no_other(Y, law):
    assert bm.converges(Y, law, "law").status == "proved"
    assert bm.converges(Y, bm.Normal(0, 2), "law").status == "refuted"


def test_a_verdict_with_a_symbol_is_about_all_its_values():
    a = sp.Symbol("a", positive=True)
    assert bm.converges(lambda n: n**a * (1 / n > V).indicator, 0, 1).status == "refuted"
    assert bm.converges(lambda n: n**a * (1 / n > V).indicator, 0, "probability").status == "proved"


@pytest.mark.parametrize(
    ("A", "chance"),
    [
        (lambda n: U[n] < 1 / (n * log(n + 1)), 1),
        (lambda n: U[n] < 1 / (n * log(n + 1) ** 2), 0),
        (lambda n: R(1, 4) + 1 / n > V, R(1, 4)),
        (lambda n: (V < HALF) if n % 2 else (R(3, 4) < V), R(3, 4)),
        (lambda n: (W[n] == 1) & (W[n + 1] == 1), 1),
        (lambda n: X[n] > 2 * X[0] * log(n), 1 - sp.exp(-HALF)),
        (lambda n: W[:n].sum() == 0, 1),
        (lambda n: W[:n].sum() > sqrt(n * log(log(n))), 1),
        (lambda n: W[:n].sum() > sqrt(3 * n * log(log(n))), 0),
        (lambda n: W[n : 2 * n].sum() == n, 0),
        (lambda n: X[:n].max() > 2 * log(n), 0),
        (lambda n: COINS.X[:n].mean() > HALF, HALF),
        (lambda n: 3 - 1 / n < DIE, R(2, 3)),
    ],
)
def test_the_chance_that_events_recur(A, chance):
    assert_exact(bm.P(bm.infinitely_often(A)), chance)


def test_recurrence_may_depend_on_a_symbol():
    c = sp.Symbol("c", positive=True)
    chance = bm.P(bm.infinitely_often(lambda n: X[n] > c * log(n)))
    assert [chance.subs(c, value) for value in (HALF, 1, R(11, 10))] == [1, 1, 0]


def test_what_no_theorem_settles_is_undecided():
    with pytest.raises(bm.UndecidedError):
        bm.infinitely_often(lambda n: C[:n].mean() > 0)
    assert bm.converges(lambda n: sum(U[i] for i in range(n)) / n, HALF, 2).status == "undecided"


@pytest.mark.parametrize("mode", ["surely", 0.5, sp.oo])
def test_an_unknown_mode_is_refused(mode):
    with pytest.raises(bm.MeasureError):
        bm.converges(lambda n: V / n, 0, mode)


def test_a_random_walk_is_the_sum_of_its_steps():
    S = bm.joint(S=bm.MarkovChain(3, lambda s: bm.Finite([s - 1, s + 1]))).S
    assert bm.converges(lambda n: S[n] / n, 0, "almost surely").status == "proved"
    assert bm.converges(lambda n: S[n] / sqrt(n), bm.Normal(0, 1), "law").status == "proved"
    assert_exact(bm.P(bm.infinitely_often(lambda n: S[n] == 0)), 1)
    drifting = bm.joint(S=bm.MarkovChain(0, lambda s: bm.Finite([s - 1, s + 2]))).S
    assert_exact(bm.P(bm.infinitely_often(lambda n: drifting[n] == 0)), 0)


def test_a_finite_chain_averages_to_its_stationary_mean_and_leaves_its_transient_states():
    rows = {0: bm.Finite([0, 1]), 1: bm.Finite([1, 2]), 2: bm.Dirac(1)}
    S = bm.joint(S=bm.MarkovChain(0, rows)).S
    assert bm.converges(lambda n: S[:n].mean(), R(4, 3), "almost surely").status == "proved"
    assert bm.converges(lambda n: S[n], R(4, 3), "almost surely").status == "refuted"
    assert [bm.P(bm.infinitely_often(lambda n, s=s: S[n] == s)) for s in (0, 2)] == [0, 1]
