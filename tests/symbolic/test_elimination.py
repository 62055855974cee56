import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm
from bayesmeasure.symbolic.elimination import eliminate, pivots_of


def covariance(size):
    t = np.linspace(0, 5, size)
    return np.exp(-((t[:, None] - t) ** 2)) + 0.1 * np.eye(size)


def test_rounding_agrees_with_exact_elimination_on_an_ill_conditioned_matrix():
    hilbert = sp.Matrix(10, 10, lambda i, j: sp.Rational(1, i + j + 1))
    exact, rounded = (eliminate(hilbert, sp.ones(10, 1), flag) for flag in (False, True))
    assert exact[1] == hilbert.solve(sp.ones(10, 1))
    assert [float(e) for e in (*rounded[0], *rounded[1])] == [float(e) for e in (*exact[0], *exact[1])]


@pytest.mark.parametrize("rounded", [False, True])
def test_a_singular_matrix_has_a_zero_pivot(rounded):
    assert pivots_of(sp.Matrix(3, 3, lambda i, j: sp.Rational(i + j + 1, 3)), rounded) == [0]


def test_a_gaussian_process_on_forty_points():
    cov, data = covariance(40), np.sin(np.arange(40))
    model = bm.Model(
        bm.MultivariateNormal(np.zeros(40), cov), lambda *f: bm.product([bm.Normal(u, 0.5) for u in f])
    )
    noisy = cov + 0.25 * np.eye(40)
    assert model.posterior(data).mean() == pytest.approx(cov @ np.linalg.solve(noisy, data))
    assert model.log_evidence(data) == pytest.approx(stats.multivariate_normal(cov=noisy).logpdf(data))
    with pytest.raises(bm.UndecidedError, match="rounded"):
        model.evidence(data, digits=60)


def test_a_law_with_many_coordinates_is_not_written_out():
    law = bm.MultivariateNormal(np.zeros(2000), np.eye(2000))
    assert law.marginal(7).cdf(0) == 0.5
    with pytest.raises(bm.LimitError, match="200"):
        law(lambda x: x[0] < x[1])
