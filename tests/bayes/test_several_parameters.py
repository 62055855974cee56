"""Numerical posteriors in several parameters."""

import numpy as np
import pytest
import sympy as sp
from compare import assert_close
from made_data import logistic, normal_scores, scattered
from scipy import special

import bayesmeasure as bm


def test_logistic_regression_on_ten_thousand_rows():
    xs = 1 + normal_scores(10**4)
    ys = (scattered(10**4, 2) < special.expit(-0.5 + 1.2 * xs)).astype(int)
    model = bm.Model(
        bm.Normal(0, 5) ** 2, lambda a, b: bm.product(lambda x: bm.Bernoulli(logistic(a + b * x)), xs)
    )
    posterior = model.posterior(ys)
    intercept, slope = posterior.mean()
    assert_close(model.log_evidence(ys), -5426.97099965, rel=1e-9)
    assert_close(intercept, -0.5023474114, rel=1e-6)
    assert_close(slope, 1.200689481, rel=1e-6)
    assert_close(posterior.covariance()[0, 1], -0.0006795877947, rel=1e-6)


def test_weibull_remission_times_with_right_censoring():
    """Weeks in remission on 6-mercaptopurine, from Freireich et al. (1963), Blood 21."""
    relapsed = [6, 6, 6, 7, 10, 13, 16, 22, 23]
    censored = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    prior = bm.Gamma(2, rate=1) * bm.LogNormal(3, 1)
    so_far = bm.Model(prior, lambda k, s: bm.Weibull(k, s) ** 9).posterior(relapsed)
    later = sp.ProductSet(*[sp.Interval.open(weeks, sp.oo) for weeks in censored])
    shape, scale = bm.Model(so_far, lambda k, s: bm.Weibull(k, s) ** 12).posterior(within=later).mean()
    assert_close(shape, 1.339246368, rel=1e-6)
    assert_close(scale, 36.76688172, rel=1e-6)


def test_a_line_with_student_errors_of_unknown_scale_resists_an_outlier():
    xs = np.arange(12)
    ys = [1.2, 1.1, 2.4, 2.2, 3.5, 3.1, 4.3, 9.0, 4.6, 5.9, 5.8, 6.7]
    prior = bm.Normal(0, 10) ** 2 * bm.LogNormal(0, 1)
    model = bm.Model(prior, lambda a, b, s: bm.product(lambda x: bm.StudentT(4, a + b * x, s), xs))
    assert_close(model.log_evidence(ys), -25.043574796, abs=1e-6)
    for got, want in zip(model.posterior(ys).mean(), [1.032036619, 0.5069962418, 0.6064767784], strict=True):
        assert_close(got, want, rel=1e-6)


def test_logistic_regression_with_five_coefficients_states_an_honest_error():
    columns = [np.floor(5 * scattered(40, k)).astype(int) - 2 for k in (2, 3, 5, 7)]
    ys = (scattered(40, 11) < special.expit(0.5 + np.dot([1, -0.5, 0.25, 0], columns))).astype(int)

    def kernel(a, b, c, d, e):
        return bm.product(
            lambda w, x, y, z: bm.Bernoulli(logistic(a + b * w + c * x + d * y + e * z)),
            *[column.tolist() for column in columns],
        )

    model = bm.Model(bm.Normal(0, 2) ** 5, kernel)
    got = model.log_evidence(ys.tolist())
    assert_close(got, -27.4179944, abs=1e-3)
    assert_close(got, -27.4179944, abs=got.error + 1e-5)
    assert got.error < 1e-2
    assert_close(model.posterior(ys.tolist()).mean()[1], 1.3983359, rel=1e-3)


def test_logistic_regression_with_fifty_coefficients_is_refused_quickly():
    columns = scattered(50 * 60, 2).reshape(50, 60) - 0.5
    ys = (scattered(60, 3) < 0.5).astype(int)

    def kernel(*betas):
        return bm.product(
            lambda *row: bm.Bernoulli(logistic(sum(b * x for b, x in zip(betas, row, strict=True)))), *columns
        )

    with pytest.raises(bm.LimitError):
        bm.Model(bm.Cauchy(0, 1) ** 50, kernel).posterior(ys).mean()
