"""Arrays give what their entries give one at a time."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm

KERNELS = {
    "smooth": lambda t: bm.Normal(t, 1),
    "needle": lambda t: bm.Normal(t, sp.Rational(1, 10**5)) / 2 + bm.Logistic(t, 3) / 2,
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_numerical_posterior_on_arrays(name):
    posterior = bm.Model(bm.Cauchy(0, 1), KERNELS[name]).posterior(2)
    x, q = np.append(np.linspace(-9, 9, 400), [-np.inf, np.inf]), np.linspace(0, 1, 201)
    np.testing.assert_allclose(posterior.cdf(x)[::37], [float(posterior.cdf(v)) for v in x[::37]], rtol=1e-8)
    np.testing.assert_allclose(
        posterior.quantile(q)[::25], [float(posterior.quantile(v)) for v in q[::25]], rtol=1e-7
    )


def test_a_large_table_takes_a_float_for_the_fraction_that_rounds_to_it():
    table = bm.Finite(np.arange(3000) / 10)
    assert float(table(sp.Interval(0, sp.Rational(1, 10)))) == pytest.approx(2 / 3000)
    assert float(table(sp.Union(sp.Interval.Lopen(0, 0.1), sp.Interval(299, sp.oo)))) == pytest.approx(
        11 / 3000
    )
    assert float(table(sp.Integers)) == pytest.approx(1 / 10)


def test_counts_in_arrays_agree_with_scipy():
    ks, levels = np.arange(100, 190), np.linspace(0.05, 0.95, 19)
    mu, twin = bm.Hypergeometric(5000, 1200, 600), stats.hypergeom(5000, 1200, 600)
    assert np.allclose(mu.cdf(ks), twin.cdf(ks), rtol=1e-9, atol=0)
    assert (mu.quantile(levels) == twin.ppf(levels)).all()
    many = stats.poisson(10**6).rvs(50_000, random_state=0)
    assert np.allclose(bm.Poisson(10**6).density(many), stats.poisson(10**6).pmf(many), rtol=1e-7, atol=0)


def test_a_level_that_many_atoms_reach_exactly_leads_to_that_atom():
    levels = np.array([0.1, 0.2, 0.3, 0.5, 0.7])
    assert bm.DiscreteUniform(1, 10_000).quantile(levels).tolist() == [1000, 2000, 3000, 5000, 7000]
    assert bm.Binomial(401, sp.S.Half).quantile(levels)[3] == 200
