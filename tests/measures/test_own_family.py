"""A family that is written outside the package."""

import pytest
import sympy as sp
from compare import assert_close
from scipy import stats

import bayesmeasure as bm


class Logarithmic(bm.Family):
    discrete = True

    def __init__(self, p):
        self.define(p=p)

    requirements = staticmethod(lambda p: [p > 0, p < 1])
    support = staticmethod(lambda p: (1, sp.oo))
    formula = staticmethod(lambda k, p: -(p**k) / (k * sp.log(1 - p)))


def test_its_summaries_come_from_its_formula():
    law, theirs = Logarithmic(0.6), stats.logser(0.6)
    assert (law.family, law.params) == (Logarithmic, {"p": 0.6})
    assert_close(law.variance(), theirs.var())
    assert law.quantile(0.9) == theirs.ppf(0.9)
    assert law.sample(4000, rng=0).mean() == pytest.approx(theirs.mean(), abs=0.08)


def test_it_is_read_as_a_formula_inside_a_kernel():
    model = bm.Model(bm.Beta(2, 2), lambda p: Logarithmic(p) ** 2)
    evidence = model.evidence([1, 3])
    assert_close(evidence, stats.beta(2, 2).expect(lambda p: stats.logser.pmf([1, 3], p).prod()), rel=1e-7)
    assert not evidence.sampled


def test_invalid_parameters_and_a_wrong_mass_are_refused():
    class Careless(Logarithmic):
        formula = staticmethod(lambda k, p: p**k / k)

    with pytest.raises(bm.MeasureError, match="p < 1"):
        Logarithmic(2)
    with pytest.raises(bm.MeasureError, match="mass 1"):
        Careless(1 - sp.exp(-1))
