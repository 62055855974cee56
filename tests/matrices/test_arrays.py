"""Models in arrays of floats, which go through Cholesky factors."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm
from bayesmeasure import MultivariateNormal as Gaussian
from bayesmeasure.matrices.algebra import reading

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 15))
y = X @ RNG.normal(size=15) + RNG.normal(size=80)
PRIOR = np.eye(15) / 2 + 0.2


@pytest.mark.parametrize(
    "kernel",
    [
        lambda w: Gaussian(X @ w + 1, 0.25),
        lambda w: Gaussian(np.dot(X, w) + np.ones(80), 0.25 * np.eye(80)),
        lambda w: bm.product(lambda mean, sd: bm.Normal(mean + 1, sd), X @ w, np.full(80, 0.5)),
        lambda w: bm.product(lambda *row: bm.Normal(np.dot(row, w) + 1, 0.5), *X.T),
        lambda w: Gaussian(X.dot(w) + 1, 0.25),
        lambda w: Gaussian(1 + w @ X.T, sp.Identity(80) / 4),
        lambda w: Gaussian(X[:, :5] @ w[:5] + X[:, 5:] @ w[5:] + 1, np.full(80, 0.25)),
    ],
)
def test_a_regression_however_it_is_written(kernel):
    model = bm.Model(Gaussian(np.zeros(15), PRIOR), kernel)
    cov, posterior = np.linalg.inv(np.linalg.inv(PRIOR) + 4 * X.T @ X), model.posterior(y)
    assert posterior.covariance() == pytest.approx(cov)
    assert posterior.mean() == pytest.approx(4 * cov @ X.T @ (y - 1))
    assert posterior.marginal(3).variance() == pytest.approx(cov[3, 3])
    marginal = stats.multivariate_normal(np.ones(80), X @ PRIOR @ X.T + np.eye(80) / 4)
    assert model.log_evidence(y) == pytest.approx(marginal.logpdf(y), rel=1e-11)


def test_the_evidence_of_a_close_fit_loses_no_digits():
    data, noise = 1e7 + RNG.normal(size=40), np.ones((40, 1))
    model = bm.Model(Gaussian([0.0], [[1e16]]), lambda w: Gaussian(noise @ w, 1.0))
    squares = ((data - data.mean()) ** 2).sum() + 40 * data.mean() ** 2 / (1 + 4e17)
    assert model.log_evidence(data) == pytest.approx(
        -(squares + np.log(1 + 4e17)) / 2 - 20 * np.log(2 * np.pi)
    )


def test_a_vague_prior_loses_no_digits():
    model = bm.Model(Gaussian(np.zeros(15), 1e14), lambda w: Gaussian(X[:15] @ w, 1.0))
    assert model.posterior(y[:15]).covariance() == pytest.approx(np.linalg.inv(X[:15].T @ X[:15]), rel=1e-7)


def test_a_gaussian_process_whose_covariance_is_singular_in_floats():
    t = np.linspace(0, 5, 240)
    K, data = np.exp(-((t[:, None] - t) ** 2)), np.sin(t[::2])
    posterior = bm.Model(Gaussian(np.zeros(240), K), lambda f: Gaussian(f[::2], 0.01)).posterior(data)
    gain = np.linalg.solve(K[::2, ::2] + 0.01 * np.eye(120), K[::2]).T
    assert posterior.mean() == pytest.approx(gain @ data)
    assert posterior.covariance() == pytest.approx(K - gain @ K[::2], abs=1e-11)
    assert posterior.sample(3, rng=0).shape == (3, 240)


def test_a_long_filter():
    move, look, data = 0.9 * np.linalg.qr(X[:15])[0], X[:4], RNG.normal(size=(10, 4))
    law, mean, cov = Gaussian(np.zeros(15), PRIOR), np.zeros(15), PRIOR
    for row in data:
        predicted = bm.Kernel(lambda s: Gaussian(move @ s, 0.1)) @ law
        law = bm.Model(predicted, lambda s: Gaussian(look @ s, np.eye(4))).posterior(row)
        mean, cov = move @ mean, move @ cov @ move.T + 0.1 * np.eye(15)
        gain = cov @ look.T @ np.linalg.inv(look @ cov @ look.T + np.eye(4))
        mean, cov = mean + gain @ (row - look @ mean), cov - gain @ look @ cov
    assert law.mean() == pytest.approx(mean)
    assert law.covariance() == pytest.approx(cov)


def test_an_unknown_variance_with_arrays():
    space = bm.joint(
        v=bm.InverseGamma(2, 1),
        w=lambda v: Gaussian(np.zeros(15), v * PRIOR),
        y=lambda v, w: Gaussian(X @ w, v * np.eye(80)),
    )
    given, spread = bm.given(space, y=y), np.eye(80) + X @ PRIOR @ X.T
    assert bm.log_evidence(space, y=y) == pytest.approx(
        stats.multivariate_t(shape=spread / 2, df=4).logpdf(y)
    )
    assert bm.E(given.v) == pytest.approx((1 + y @ np.linalg.solve(spread, y) / 2) / 41)
    assert bm.E(given.w) == pytest.approx(PRIOR @ X.T @ np.linalg.solve(spread, y))
    assert bm.P(given.w[0] > bm.E(given.w[0])) == pytest.approx(0.5)


def test_an_unknown_covariance_with_data_far_from_zero():
    rows = RNG.normal(size=(50, 2)) + 1e7
    space = bm.joint(
        cov=bm.InverseWishart(5, np.eye(2)),
        centre=lambda cov: Gaussian([1e7, 1e7], cov),
        rows=lambda centre, cov: Gaussian(centre, cov) ** 50,
    )
    moved = rows - 1e7
    scale = np.eye(2) + moved.T @ moved - np.outer(moved.sum(0), moved.sum(0)) / 51
    assert bm.E(bm.given(space, rows=rows).cov) == pytest.approx(scale / 52)


def test_the_two_routes_agree_on_a_small_model():
    design = X[:14, :2]
    whole = bm.Model(Gaussian([0, 1], [[2, 1], [1, 2]]), lambda w: Gaussian(design @ w, 0.5))
    rows = bm.Model(
        whole.prior, lambda p, q: bm.product(lambda s, t: bm.Normal(p * s + q * t, var=0.5), *design.T)
    )
    assert whole.posterior(y[:14]).mean() == pytest.approx(rows.posterior(y[:14]).mean())
    assert whole.log_evidence(y[:14]) == pytest.approx(rows.log_evidence(y[:14]))


def test_a_small_array_is_copied_and_a_vast_one_is_watched(monkeypatch):
    def model_on(design):
        model = bm.Model(Gaussian(np.zeros(15), PRIOR), lambda w: Gaussian(design @ w, 1.0))
        design[3, 4] += 1
        return model

    untouched = bm.Model(Gaussian(np.zeros(15), PRIOR), lambda w: Gaussian(X @ w, 1.0))
    assert model_on(X.copy()).log_evidence(y) == untouched.log_evidence(y)
    monkeypatch.setattr(reading, "MOST_COPIED", 1000)
    with pytest.raises(bm.MeasureError, match="has changed"):
        model_on(X.copy()).posterior(y)
