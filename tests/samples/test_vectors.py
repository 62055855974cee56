"""The methods of a vector on each kind of space, and what they refuse."""

import pickle

import numpy as np
import pytest
import sympy as sp
from compare import assert_exact
from sympy import Rational as R

import bayesmeasure as bm

n, k = sp.symbols("n k", integer=True, positive=True)


def sample(law, size=n):
    return bm.joint(X=law**size).X


@pytest.mark.parametrize("law", [bm.DiscreteUniform(0, 4), bm.Uniform(0, 4)])
def test_the_methods_mean_what_numpys_do(law):
    X, point = sample(law, 4), (2, 4, 1, 3)
    assert [X.sum()(point), X.prod()(point), X.max()(point), X.min()(point)] == [10, 24, 4, 1]
    assert [X.mean()(point), X.var()(point), X.var(ddof=1)(point)] == [R(5, 2), R(5, 4), R(5, 3)]
    assert [X.order(rank)(point) for rank in (1, 2, 3, 4)] == [1, 2, 3, 4]
    assert X.cumsum()(point) == (2, 6, 7, 10)
    assert X.each(lambda x: x * x)(point) == (4, 16, 1, 9)
    assert (X[:0].sum()(point), np.mean(X)(point)) == (0, R(5, 2))


def test_an_index_or_the_end_of_a_slice_may_be_random_or_a_symbol():
    X, point = sample(bm.DiscreteUniform(1, 3), 4), (2, 3, 1, 3)
    first = X[: X[0]]
    assert X[X[0]](point) == 1
    assert [first.sum()(point), first.min()(point), (first + 1).mean()(point)] == [5, 2, R(7, 2)]
    assert_exact(bm.E(X[:k].sum()).subs(k, 3), 6)


def test_labels_are_compared_entry_by_entry():
    for size in (n, 40):
        heads = sample(bm.Finite(["H", "T"]), size).each(lambda side: side == "H")
        assert bm.E(heads.mean()) == R(1, 2)
    S = bm.joint(side=bm.Finite(["H", "T"]), u=bm.Uniform(0, 1))
    assert bm.E(S.side.map(lambda side: side in {"H"})) == R(1, 2)


def test_a_slice_of_an_infinite_sequence_is_a_vector_like_any_other():
    X = sample(bm.Exponential(2), sp.oo)
    assert bm.E(X[:3]) == (R(1, 2),) * 3
    assert X[2:4].law() == bm.Exponential(2) ** 2
    assert bm.independent(X[:n], X[n:]).status == "proved"
    assert bm.E(pickle.loads(pickle.dumps(X[:n].mean()))) == R(1, 2)


def test_a_conditional_mean_prints_in_the_sum():
    X = sample(bm.Poisson(1))
    assert str(bm.E(X[0], given=X.sum())).endswith("= sum(X)/n")


@pytest.mark.parametrize(
    "ask",
    [
        lambda: sample(bm.Uniform(0, 1), 5).order(0),
        lambda: sample(bm.Uniform(0, 1), 5).order(6),
        lambda: sample(bm.Uniform(0, 1))[n],
        lambda: sample(bm.Uniform(0, 1))[R(1, 2)],
        lambda: sample(bm.Uniform(0, 1), sp.oo).sum(),
        lambda: sample(bm.Uniform(0, 1), 1).var(ddof=1),
        lambda: (X := sample(bm.Uniform(0, 1))) + X[1:],
        lambda: (X := sample(bm.DiscreteUniform(1, 3), 3))[X[0]],
        lambda: bm.joint(N=bm.Poisson(1), X=lambda N: bm.Uniform(0, 1) ** N).X.mean(),
        lambda: bm.joint(N=bm.Poisson(1), X=lambda N: bm.Uniform(0, 1) ** N).X[0],
        lambda: bm.joint(N=bm.Exponential(1), X=lambda N: bm.Uniform(0, 1) ** N),
        lambda: bm.Lebesgue() ** sp.oo,
        lambda: (bm.Uniform(0, 1) ** n).pushforward(sum),
    ],
)
def test_what_has_no_meaning_is_refused(ask):
    with pytest.raises(bm.MeasureError):
        ask()


def test_a_sum_with_no_known_law_says_so():
    with pytest.raises(bm.UndecidedError, match="No closed form"):
        sample(bm.LogNormal(0, 1)).sum().law()


def test_a_random_part_of_a_fixed_sample_is_taken_length_by_length():
    S = bm.joint(N=bm.DiscreteUniform(0, 8), X=bm.Exponential(1) ** 8)
    want = (1 + sum(bm.Gamma(size, rate=1).cdf(3) for size in range(1, 9))) / 9
    assert_exact(bm.P(S.X[: S.N].sum() < 3), want)
