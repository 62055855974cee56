"""Mutual information, with and without a condition."""

import sympy as sp
from compare import assert_estimate, assert_exact, assert_formula
from sympy import Rational as R
from sympy import log, oo

import bayesmeasure as bm

HALF = R(1, 2)
a, b = sp.symbols("a b", positive=True)


def test_two_noisy_channels():
    S = bm.joint(X=bm.Bernoulli(HALF), flip=bm.Bernoulli(a))
    got = bm.mutual_information(S.X, (S.X + S.flip) % 2)
    assert_formula(got, log(2) + a * log(a) + (1 - a) * log(1 - a), [{a: R(1, 10)}])
    S = bm.joint(X=bm.Normal(0, a), Y=lambda X: bm.Normal(X, b))
    assert_formula(bm.mutual_information(S.X, S.Y), log(1 + a**2 / b**2) / 2, [{a: 3, b: HALF}])


def test_a_discrete_signal_in_continuous_noise():
    S = bm.joint(X=bm.Finite([-1, 1]), Y=lambda X: bm.Normal(X, 1))
    assert_estimate(bm.mutual_information(S.X, S.Y), 0.3368308203468316)


def test_a_singular_joint_law_has_infinite_information():
    U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    assert bm.mutual_information(U, U**2) == bm.mutual_information(U, bm.maximum(U, V)) == oo
    assert_exact(bm.mutual_information(U, U < HALF), log(2))


def test_a_condition_can_add_or_remove_information():
    X, Y = bm.ProbabilitySpace(bm.Bernoulli(HALF) ** 2).coordinates
    assert_exact(bm.mutual_information(X, Y), 0)
    assert_exact(bm.mutual_information(X, Y, given=X + Y), log(2) / 2)
    assert_exact(bm.mutual_information(X, Y, given=X + Y == 1), log(2))
    S = bm.joint(A=bm.Normal(0, 1), B=lambda A: bm.Normal(A, 1), C=lambda B: bm.Normal(B, 1))
    assert_exact(bm.mutual_information(S.A, S.C), log(R(3, 2)) / 2)
    assert_exact(bm.mutual_information(S.A, S.C, given=S.B), 0)


def test_what_both_share_with_the_condition_does_not_count():
    U, V, W = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 3).coordinates
    assert_exact(bm.mutual_information((U, V), (U, V + W), given=U), HALF)


def test_where_the_joint_law_is_degenerate():
    n, t = sp.Symbol("n", integer=True, positive=True), sp.Symbol("t", real=True)
    X = bm.joint(X=bm.Normal(0, 1) ** n).X
    found = bm.mutual_information(X[0], X.sum())
    assert [found.subs(n, size) for size in (1, 2, 3)] == [oo, log(2) / 2, log(R(3, 2)) / 2]
    assert len(found.args) == 2
    S = bm.joint(X=bm.Normal(0, 1), Z=bm.Normal(0, 1))
    found = bm.mutual_information(S.X, S.X + t * S.Z)
    assert [found.subs(t, value) for value in (0, 1)] == [oo, log(2) / 2]
    assert [bm.mutual_information(S.X, t * S.X).subs(t, value) for value in (0, 1)] == [0, oo]


def test_entries_and_sums_of_a_sample_in_every_case():
    n, i, j = sp.symbols("n i j", integer=True, positive=True)
    X = bm.joint(X=bm.Normal(0, 1) ** n).X
    found = bm.mutual_information(X[:i].sum(), X.sum())
    assert [found.subs({n: 3, i: size}) for size in (1, 2, 3)] == [log(R(3, 2)) / 2, log(3) / 2, oo]
    assert [bm.mutual_information(X[i], X[j]).subs({i: 1, j: other}) for other in (1, 2)] == [oo, 0]
    B = bm.joint(X=bm.Bernoulli(a) ** n).X
    assert bm.mutual_information(B[0], B.sum()).subs(a, 1) == 0
