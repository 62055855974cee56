"""The number that a user gets."""

import pickle

import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm


def test_an_estimate_says_whether_it_rests_on_sampling():
    by_formula = bm.Uniform(1, 2).integrate(sp.gamma)
    by_calls = bm.Uniform(1, 2).integrate(stats.gamma(3).cdf)
    assert by_calls == pytest.approx(stats.gamma(3).expect(lambda t: min(1, 2 - t), ub=2), rel=1e-6)
    for estimate, sampled in [(by_formula, False), (by_calls, True)]:
        assert estimate.sampled is sampled
        assert ("sampled" in repr(estimate)) is sampled
        assert pickle.loads(pickle.dumps(estimate)).sampled is sampled


def test_an_exact_result_keeps_its_digits_however_much_it_cancels():
    tail = bm.Poisson(1)(lambda k: k > 90)
    assert float(tail) == pytest.approx(stats.poisson.sf(90, 1), rel=1e-12, abs=0)


def test_an_integral_against_the_cantor_measure_is_never_written_as_lebesgues():
    with pytest.raises(bm.UndecidedError, match="Cantor"):
        bm.Cantor().cdf(sp.Symbol("t"))
