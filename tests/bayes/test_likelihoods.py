"""The choice of dominating measure, and Bayes factors."""

import pytest
import sympy as sp
from compare import assert_exact

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_changing_the_dominating_measure_changes_the_evidence_and_not_the_posterior():
    counting = bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate))
    poisson = bm.Model(bm.Gamma(2, rate=1), lambda rate: bm.Poisson(rate), dominating=bm.Poisson(1))
    assert_exact(counting.evidence(3), R(1, 8))
    assert_exact(poisson.evidence(3), 3 * sp.E / 4)
    assert_exact(poisson.likelihood(3)(2), 8 / sp.E)
    assert counting.posterior(3) == poisson.posterior(3) == bm.Gamma(5, rate=2)


def test_bayes_factor_of_a_fair_coin_needs_a_proper_alternative():
    def tosses(theta):
        return bm.Binomial(10, theta)

    fair = bm.Model(bm.Dirac(HALF), tosses)
    assert_exact(bm.bayes_factor(fair, bm.Model(bm.Uniform(0, 1), tosses), 8), R(495, 1024))
    improper = bm.Model(bm.Lebesgue(sp.Interval.open(0, 1)).weight(lambda t: 1 / t), tosses)
    with pytest.raises(bm.NotIntegrableError):
        bm.bayes_factor(fair, improper, 8)


def test_bayes_factor_never_divides_a_density_by_a_mass():
    counts = bm.Model(bm.Exponential(1), lambda rate: bm.Poisson(rate))
    waits = bm.Model(bm.Exponential(1), lambda rate: bm.Exponential(rate))
    assert_exact(bm.bayes_factor(waits, counts, 2), 0)
    assert_exact(bm.bayes_factor(counts, waits, R(5, 2)), 0)
    with pytest.raises(bm.NullSetError):
        bm.bayes_factor(counts, waits, -1)
