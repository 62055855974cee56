"""Tables and Gaussian blocks, against enumeration and dense linear algebra."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sympy import Rational as R

import bayesmeasure as bm


@settings(max_examples=3, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_elimination_agrees_with_enumeration(seed):
    draw, size = random.Random(seed), 13
    parents = [draw.sample(range(j), min(j, 2)) for j in range(size)]
    chances = [{row: draw.randint(1, 9) for row in itertools.product((0, 1), repeat=len(p))} for p in parents]
    nodes = {"x0": bm.Bernoulli(R(chances[0][()], 10))}
    for j in range(1, size):
        kernel = {row: bm.Bernoulli(R(c, 10)) for row, c in chances[j].items()}
        nodes[f"x{j}"] = (tuple(f"x{p}" for p in parents[j]), kernel)

    def weight(x):
        ones = (chances[j][tuple(x[p] for p in parents[j])] for j in range(size))
        return math.prod(c if value else 10 - c for c, value in zip(ones, x, strict=True))

    seen = {x: weight(x) for x in itertools.product((0, 1), repeat=size) if x[12] and not x[7]}
    S = bm.joint(**nodes)
    T = bm.given(bm.given(S, x12=1), x7=0)
    assert bm.evidence(S, x12=1, x7=0) == R(sum(seen.values()), 10**size)
    assert bm.P(T.x1 > T.x9) == R(sum(w for x, w in seen.items() if x[1] > x[9]), sum(seen.values()))


def hidden_chain(steps):
    switch = {"a": bm.Finite({"a": 0.9, "b": 0.1}), "b": bm.Finite({"a": 0.3, "b": 0.7})}
    nodes = {}
    for t in range(steps):
        nodes[f"z{t}"] = (f"z{t - 1}", switch) if t else bm.Finite(["a", "b"])
        nodes[f"y{t}"] = (f"z{t}", lambda z: bm.Normal(2 if z == "b" else 0, 1))
    return bm.joint(**nodes)


def test_a_long_hidden_chain_agrees_with_the_forward_algorithm():
    S, ys = hidden_chain(700), np.random.default_rng(0).normal(1, 1.5, 700)
    data, logs = {f"y{t}": y for t, y in enumerate(ys)}, np.log([0.5, 0.5])
    for t, y in enumerate(ys):
        logs = special.logsumexp(logs[:, None] + np.log([[0.9, 0.1], [0.3, 0.7]]), axis=0) if t else logs
        logs = logs + stats.norm.logpdf(y, [0, 2])
    T = bm.given(S, **data)
    assert bm.log_evidence(S, **data) == pytest.approx(special.logsumexp(logs), rel=1e-12)
    assert bm.P(T.z699 == "b") == pytest.approx(special.softmax(logs)[1], rel=1e-10)
    assert bm.P(T.z3 == T.z4) == pytest.approx(bm.P((T.z3 == T.z4) & ((T.z90 == "a") | (T.z90 == "b"))))


def test_separation_in_the_graph_proves_independence_and_data_can_break_it():
    S = hidden_chain(12)
    assert bm.independent(S.z1, S.z9, given=S.z5).status == "proved"
    assert bm.independent(S.z1, S.z3).status == "refuted"
    nodes = {f"x{j}": bm.Bernoulli(R(1, 2)) for j in range(13)}
    U = bm.joint(**nodes, both=lambda x0, x1: bm.Bernoulli(R(1 + x0 + x1, 4)))
    T = bm.given(U, both=1)
    assert bm.independent(U.x0, U.x1).status == "proved"
    assert bm.independent(T.x0, T.x1).status == "refuted"


def local_level(steps, noise):
    nodes = {"noise": noise, "x0": bm.Normal(0, 10)}
    for t in range(steps):
        nodes[f"y{t}"] = ((f"x{t}", "noise"), lambda level, sd: bm.Normal(level, sd))
        nodes[f"x{t + 1}"] = (f"x{t}", lambda level: bm.Normal(level, 0.5))
    return bm.joint(**nodes)


def test_a_gaussian_chain_agrees_with_its_covariance_matrix():
    ys = np.random.default_rng(1).normal(size=40).cumsum()
    data, cov = {f"y{t}": y for t, y in enumerate(ys)}, 100 + np.minimum.outer(range(40), range(40)) / 4
    S, gain = local_level(40, bm.Dirac(2)), cov @ np.linalg.inv(cov + 4 * np.eye(40))
    law = bm.given(S, **data).x17.law()
    assert law.family is bm.Normal
    assert (law.mean(), law.variance()) == pytest.approx(((gain @ ys)[17], 4 * gain[17, 17]))
    nodes, weights = np.polynomial.legendre.leggauss(80)
    densities = [stats.multivariate_normal.pdf(ys, cov=cov + (2 + x) ** 2 * np.eye(40)) for x in nodes]
    assert bm.evidence(local_level(40, bm.Uniform(1, 3)), **data) == pytest.approx(
        weights @ densities / 2, 1e-8, 0
    )


def test_a_gaussian_walk_tied_at_a_symbol_is_a_bridge():
    s, end = sp.Symbol("s", positive=True), sp.Symbol("end", real=True)
    steps = {f"x{t}": (f"x{t - 1}", lambda x: bm.Normal(x, s)) for t in range(1, 31)}
    law = bm.given(bm.joint(x0=bm.Dirac(0), **steps), x30=end).x10.law()
    assert (law.mean(), law.variance()) == (end / 3, 20 * s**2 / 3)


def test_a_posterior_space_is_pickled_without_its_functions():
    T = bm.given(local_level(6, bm.Uniform(1, 2)), y0=1, y5=2)
    assert bm.E(pickle.loads(pickle.dumps(T)).x3) == pytest.approx(bm.E(T.x3))


def test_tables_that_would_not_fit_are_refused_by_name():
    nodes = {f"x{j}": bm.Bernoulli(0.5) for j in range(30)}
    pairs = {f"y{a}_{b}": (f"x{a}", f"x{b}") for a in range(30) for b in range(a)}
    nodes |= {name: (pair, lambda u, v: bm.Bernoulli(0.3 + 0.2 * u * v)) for name, pair in pairs.items()}
    with pytest.raises(bm.LimitError, match="x0, x1"):
        bm.given(bm.joint(**nodes), **dict.fromkeys(pairs, 1))


def test_counts_are_not_cut_off_in_a_valley_between_two_modes():
    thinned = {f"x{t}": (f"x{t - 1}", lambda x: bm.Binomial(x, 0.9)) for t in range(1, 5)}
    S = bm.joint(z=bm.Bernoulli(0.5), x0=lambda z: bm.Poisson(150 if z else 0.5), **thinned)
    assert bm.E(S.x4) == pytest.approx(75.25 * 0.9**4, rel=1e-9)


def test_a_markov_chain_is_unrolled_under_its_observations():
    step = bm.Kernel({"a": bm.Finite({"a": R(3, 4), "b": R(1, 4)}), "b": bm.Finite(["a", "b"])})
    seen = {"a": bm.Bernoulli(R(1, 5)), "b": bm.Bernoulli(R(3, 5))}
    S = bm.joint(X=bm.MarkovChain(bm.Finite(["a", "b"]), step, length=2), Y=lambda X: bm.product(seen, X))
    assert bm.evidence(S, Y=[1, 1]) == R(1, 10) * R(3, 10) + R(3, 10) * R(2, 5)
