"""Exercises from graduate courses, each against an answer worked out by hand."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from small_spaces import coordinates
from sympy import Rational as R

import bayesmeasure as bm

HALF = R(1, 2)


def random_walk(step, n):
    return list(itertools.accumulate(coordinates(step**n), initial=0))


def test_classical_independences():
    S, T = coordinates(bm.Exponential(1) ** 2)
    assert bm.independent(S / (S + T), S + T).status == "proved"
    assert bm.independent(bm.minimum(S, T), S < T).status == "proved"
    thinned = bm.joint(n=bm.Poisson(3), k=lambda n: bm.Binomial(n, R(1, 3)))
    assert bm.independent(thinned.k, thinned.n - thinned.k).status == "proved"


def test_uncorrelated_uniforms_are_dependent_and_the_witness_shows_it():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    A, B = bm.independent(U + V, U - V).witness
    assert_exact(bm.Cov(U + V, U - V), 0)
    assert bm.P(A & B) != bm.P(A) * bm.P(B)


def test_sigma_algebras_of_continuous_variables_see_single_points():
    U, V, W = coordinates(bm.Uniform(0, 1) ** 3)
    assert bm.sigma(U + V, U - V) == bm.sigma(U, V)
    assert bm.sigma(U, V) & bm.sigma(V, W) == bm.sigma(V)
    assert (U <= HALF) not in bm.sigma(U < HALF)
    assert (U <= HALF) in bm.sigma(U < HALF).completion()
    assert len(bm.sigma((3 * U) // 1).atoms) == 4
    a, b = U.is_measurable(bm.sigma(V, U * V)).witness
    assert (V(a), V(b), U(a) == U(b)) == (0, 0, False)
    assert_exact(bm.E(U, given=bm.sigma(U == HALF), on_null=9)((HALF, 0, 0)), 9)


def test_a_label_may_choose_a_density():
    S = bm.joint(s=bm.Finite({"a": R(1, 4), "b": R(3, 4)}), x=lambda s: bm.Normal(0 if s == "a" else 2, 1))
    assert_exact(bm.E(S.x, given=S.s)(("b", 0)), 2)
    assert_exact(bm.P(S.s == "a", given=S.x, at=1), R(1, 4))
    assert_exact(bm.E(S.s.map({"a": 4, "b": 8})), 7)


def test_a_candidate_with_floats_is_allowed_their_rounding_only():
    S = bm.joint(m=bm.Normal(0.1, 0.3), x=lambda m: bm.Normal(m, 0.7))
    assert bm.is_version(0.1 + (S.x - 0.1) * 0.09 / 0.58, S.m, given=S.x).status == "proved"
    assert bm.is_version(0.1 + (S.x - 0.1) * 0.155172413793103, S.m, given=S.x).status == "checked"
    assert bm.is_version(0.1 + (S.x - 0.1) * 0.09 / 0.5801, S.m, given=S.x).status == "refuted"


def test_opaque_functions_are_integrated_numerically():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    assert_close(bm.E((U + V).map(math.exp), given=U)((0, 0)), math.e - 1)


def test_the_martingales_of_a_gaussian_walk():
    Xs = random_walk(bm.Normal(0, 1), 3)
    F = bm.Filtration.natural(Xs)
    assert bm.is_martingale([X**2 - n for n, X in enumerate(Xs)], F).status == "proved"
    assert bm.is_martingale([1, *(np.exp(Xs[n] - R(n, 2)) for n in (1, 2, 3))], F).status == "proved"
    assert bm.is_submartingale([X**3 for X in Xs], F).status == "refuted"
    assert bm.is_supermartingale([0, bm.minimum(Xs[1], 0), bm.minimum(Xs[2], 0)], F[:3]).status == "proved"


def test_a_cauchy_variable_has_no_conditional_expectation():
    Xs = random_walk(bm.Cauchy(0, 1), 2)
    assert bm.is_martingale(Xs).steps["integrable"].status == "refuted"
    with pytest.raises(bm.NotIntegrableError):
        bm.E(Xs[1], given=Xs[1] ** 2)


def test_a_long_walk_obeys_the_reflection_principle():
    Xs = random_walk(bm.Finite([-1, 1]), 41)
    reached = 2 * R(sum(math.comb(41, k) for k in range(23, 42)), 2**41)
    assert_exact(bm.P(bm.maximum(Xs) >= 4), reached)
    assert_exact(bm.P(bm.hitting_time(Xs, {4}) < 41), reached)
    assert bm.is_martingale(Xs).status == "proved"


def test_counts_among_a_hundred_dice():
    dice = coordinates(bm.DiscreteUniform(1, 6) ** 100)
    assert_exact(bm.P(sum((die == 6).indicator for die in dice) == 0), R(5, 6) ** 100)
    assert bm.E(dice[0], given=sum(dice)).equals(sum(dice) / 100).status == "proved"
    assert bm.independent(dice[0], sum(dice) % 6).status == "proved"


def test_the_rule_of_succession_given_only_the_count():
    S = bm.joint(p=bm.Uniform(0, 1), x=lambda p: bm.Bernoulli(p) ** 10)
    assert_exact(bm.E(S.p, given=sum(S.x), at=7), R(2, 3))


def test_each_condition_on_a_kernel_can_fail_on_the_square():
    U, V = coordinates(bm.Uniform(0, 1) ** 2)
    assert (
        bm.is_regular_conditional(lambda u, v: bm.Dirac(u) * bm.Uniform(0, 1), given=bm.sigma(U)).status
        == "proved"
    )
    assert (
        bm.is_regular_conditional(lambda u, v: bm.Dirac(u), U, given=bm.sigma(V)).steps["measurable"].status
        == "refuted"
    )
    assert (
        bm.is_regular_conditional(lambda m: bm.Uniform(0, m), U, given=bm.maximum(U, V))
        .steps["integrals"]
        .status
        == "refuted"
    )
    assert (
        bm.is_regular_conditional(lambda u: 2 * bm.Uniform(0, 1), V, given=U).steps["probability"].status
        == "refuted"
    )


def test_symbolic_moments_come_back_tidy():
    p = sp.Symbol("p")
    variance = bm.Var(bm.joint(k=bm.Binomial(3, p)).k)
    assert sp.expand(variance) == 3 * p - 3 * p**2
    assert sp.count_ops(variance) < 6


def test_one_of_many_uniforms_given_their_maximum():
    sample = coordinates(bm.Uniform(0, 1) ** 8)
    assert_exact(bm.E(sample[0], given=bm.maximum(*sample), at=R(1, 2)), R(9, 32))
