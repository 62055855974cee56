"""Martingales at every n, and optional stopping at times without a bound."""

import pytest
import sympy as sp
from sympy import Rational as R

import bayesmeasure as bm

p = sp.Symbol("p", positive=True)


def natural(initial, kernel):
    X = bm.joint(X=bm.MarkovChain(initial, kernel)).X
    return X, bm.Filtration.natural(X)


def walk(start, up=sp.S.Half):
    return natural(start, lambda s: bm.Finite({s + 1: up, s - 1: 1 - up}))


@pytest.mark.parametrize(
    ("term", "status"),
    [
        (lambda X, n: X[n] ** 3 - 3 * n * X[n], "proved"),
        (lambda X, n: X[n] ** 3 - 3 * X[:n].sum(), "proved"),
        (lambda X, n: X[n] + (X[n] + n) % 2, "proved"),  # its drift is 0 only where the walk can be
        (lambda X, n: X[n] ** 2 - min(n, 10**6), "refuted"),
        (lambda X, n: X[n] + (1 if n == 50 else 0), "refuted"),
        (lambda X, n: bm.minimum(X[n], 500), "refuted"),
        (lambda X, n: X[n + 1], "refuted"),
    ],
)
def test_verdict_on_the_fair_walk_is_about_every_n(term, status):
    X, F = walk(0)
    assert bm.is_martingale(lambda n: term(X, n), F).status == status


def test_a_drift_of_one_sign():
    X, F = walk(0)
    assert bm.is_submartingale(lambda n: abs(X[n]), F).status == "proved"
    assert bm.is_supermartingale(lambda n: X[n] ** 2, F).status == "refuted"


def test_symbols_floats_urns_and_heavy_tails():
    X, F = walk(0, p)
    assert bm.is_martingale(lambda n: ((1 - p) / p) ** X[n], F).status == "proved"
    Y, G = walk(0, 0.3)
    assert bm.is_martingale(lambda n: Y[n] - n * (0.3 - 0.7), G).status == "checked"
    U, H = natural((1, 2), lambda r, t: bm.Finite({(r + 1, t + 1): r / t, (r, t + 1): 1 - r / t}))
    assert bm.is_martingale(lambda n: U[n][0] / U[n][1], H).status == "proved"
    assert bm.is_martingale(*natural(0, lambda x: bm.Cauchy(x, 1))).steps["integrable"].status == "refuted"


def test_sums_of_independent_entries_must_keep_step_with_the_filtration():
    Z = bm.joint(Z=bm.Normal(0, 1) ** sp.oo).Z
    F = bm.Filtration.natural(Z)
    verdicts = [bm.is_martingale(lambda n, lag=lag: Z[: n + lag].sum(), F).status for lag in (0, 1, 2)]
    assert verdicts == ["refuted", "proved", "refuted"]


def test_stopping_times_and_the_stopped_walk():
    X, F = walk(0)
    T = bm.hitting_time(X, {1})
    assert [bm.is_stopping_time(time, F).status for time in (T, T + 1, T - 1)] == [
        "proved",
        "proved",
        "refuted",
    ]
    assert bm.is_martingale(bm.stopped(X, T), F).status == "proved"


def test_optional_stopping_between_two_barriers():
    X, F = walk(3)
    verdict = bm.theorems.optional_stopping(lambda n: X[n] ** 2 - n, bm.hitting_time(X, {0, 10}), F)
    assert (verdict.hypotheses.status, verdict.status, verdict.lhs, verdict.rhs) == ("proved", "proved", 9, 9)


@pytest.mark.parametrize(
    ("chain", "target", "start", "status", "hypothesis"),
    [
        (lambda: walk(0), 1, 0, "refuted", "the stopped process is uniformly integrable"),
        (lambda: walk(0), 0, 1, "proved", "the stopped process is uniformly integrable"),
        (
            lambda: natural(1, lambda x: bm.Finite([0, 2 * x])),
            0,
            0,
            "refuted",
            "the stopped process is uniformly integrable",
        ),
        (
            lambda: natural(1, lambda s: bm.Finite([0, 2] if s == 1 else [s])),
            0,
            0,
            "refuted",
            "T is almost surely finite",
        ),
        (lambda: walk(0, R(2, 3)), 1, 0, "refuted", "M is a martingale"),
    ],
)
def test_optional_stopping_names_the_hypothesis_that_fails(chain, target, start, status, hypothesis):
    X, F = chain()
    verdict = bm.theorems.optional_stopping(X, bm.hitting_time(X, {target}, start=start), F)
    assert verdict.status == status
    assert [name for name, step in verdict.hypotheses.steps.items() if step.status == "refuted"] == [
        hypothesis
    ]
