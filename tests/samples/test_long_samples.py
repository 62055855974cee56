"""Claims about a sample of any length that hold for short samples, and may fail for long ones."""

import pytest
import sympy as sp

import bayesmeasure as bm

n, k = sp.symbols("n k", integer=True, positive=True)
theta = sp.Symbol("theta", positive=True)
X = bm.joint(X=bm.Exponential(1) ** n).X


def test_the_least_size_that_breaks_a_bound_is_found():
    verdict = bm.less_equal(X.sum(), 20 * X.max())
    assert verdict.status == "refuted"
    assert "n = 21" in verdict.reason
    assert "n = 10001" in bm.less_equal(X.sum(), 100 * sp.sqrt(n) * X.max()).reason


def test_each_kind_of_sample_is_searched():
    scaled = bm.joint(T=bm.Uniform(0, 1), X=lambda T: bm.Uniform(0, T) ** n)
    counted = bm.joint(N=bm.Poisson(3), X=lambda N: bm.Exponential(1) ** (N + 1)).X
    unequal = bm.joint(X=bm.product(lambda i: bm.Uniform(0, i + 1), sp.Range(n))).X
    for left, right in [
        (scaled.X.sum(), 20 * scaled.T),
        (counted.sum(), 20 * counted.max()),
        (unequal.sum(), 20 * unequal.max()),
        (k * X.order(k), 20 * X.sum()),
        (X.cumsum().sum(), 50 * X.sum()),
    ]:
        assert bm.less_equal(left, right).status == "refuted"
    assert bm.minimum(X.sum(), 20 * X.max()).equals(X.sum()).status == "refuted"


def test_tight_bounds_are_not_refuted():
    U = bm.joint(X=bm.Uniform(0, theta) ** n).X
    for left, right in [(X.sum(), n * X.max()), (X.prod(), X.mean() ** n), (U.sum(), n * theta)]:
        assert bm.less_equal(left, right)


def test_short_samples_do_not_vouch_for_an_event_that_needs_long_ones():
    with pytest.raises(bm.UndecidedError):
        bool(bm.independent(X.sum() > 20 * X.max(), X.max() > 1))


def test_a_sample_that_is_written_out_is_searched_too():
    X = bm.joint(X=bm.Exponential(1) ** 30).X
    assert bm.less_equal(X.sum(), 20 * X.max()).status == "refuted"


def test_a_label_may_choose_the_law():
    X = bm.joint(c=bm.Finite(["a", "b"]), X=lambda c: bm.Exponential(1 if c == "a" else 2) ** n).X
    assert bm.less_equal(X.sum(), 20 * X.max()).status == "refuted"


def test_nothing_is_checked_if_no_long_sample_could_be_tried():
    X = bm.joint(X=bm.Cantor() ** n).X
    assert bm.less_equal(X.sum(), 20 * X.max()).status == "undecided"
