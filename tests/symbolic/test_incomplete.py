import pickle

import pytest
import sympy as sp
from scipy import special

import bayesmeasure as bm


def test_float_works_on_an_exact_result_with_large_parameters():
    mean = bm.Beta(901, 2621).given(sp.Interval(0, sp.S.Half)).mean()
    assert not mean.has(sp.Float)
    assert float(mean) == pytest.approx(901 / 3522) == float(pickle.loads(pickle.dumps(mean)))
    assert bm.Bernoulli(mean).mean().n() == pytest.approx(901 / 3522)
    shape = 10**10
    assert float(bm.Gamma(shape, rate=1).cdf(shape + 10**5)) == pytest.approx(
        special.gammainc(shape, shape + 10**5)
    )
