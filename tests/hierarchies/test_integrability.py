"""A mean that is taken in stages exists only if the positive or the negative part is integrable."""

import pytest
import sympy as sp

import bayesmeasure as bm

HALF_LINE, HALF = bm.Lebesgue(sp.Interval(0, sp.oo)), sp.S.Half
n = sp.Symbol("n", integer=True, positive=True)


def test_a_cauchy_posterior_has_no_mean_or_variance():
    S = bm.joint(
        m=bm.Lebesgue(), v=HALF_LINE.weight(lambda v: 1 / v), x=lambda m, v: bm.Normal(m, var=v) ** 2
    )
    m = bm.given(S, x=[0, 1]).m
    for moment in (bm.E, bm.Var):
        with pytest.raises(bm.NotIntegrableError):
            moment(m)


def test_three_groups_under_flat_priors_leave_their_centre_without_a_mean():
    S = bm.joint(
        m=bm.Lebesgue(),
        tau=HALF_LINE,
        z=lambda m, tau: bm.Normal(m, tau) ** 3,
        y=lambda z: bm.product(bm.Normal, z, [1, 1, 1]),
    )
    with pytest.raises(bm.NotIntegrableError):
        bm.E(bm.given(S, y=[1, 5, 9]).m)


def test_a_prediction_with_two_degrees_of_freedom_has_a_mean_and_no_third_moment():
    S = bm.joint(v=bm.InverseGamma(HALF, 1), w=lambda v: bm.Normal(0, var=v), y=lambda v: bm.Normal(0, var=v))
    T = bm.given(S, y=1)
    assert (bm.E(T.w), bm.Var(T.w)) == (0, sp.oo)
    for f in (T.w**3, T.w * T.v):
        with pytest.raises(bm.NotIntegrableError):
            bm.E(f)


@pytest.mark.parametrize("size", [2, n])
def test_uncorrelated_rows_have_no_covariance_if_their_product_is_not_integrable(size):
    S = bm.joint(
        v=bm.InverseGamma(HALF, 1),
        w=lambda v: bm.Normal(0, var=v) ** (size + 1),
        y=lambda v: bm.Normal(0, var=v),
    )
    w = bm.given(S, y=1).w
    assert bm.E(w[0]) == 0
    with pytest.raises(bm.NotIntegrableError):
        bm.E(w[0] ** 3)
    with pytest.raises(bm.NotIntegrableError):
        bm.Cov(w[0], w[1])


def test_a_sum_of_n_terms_without_a_variance_has_a_mean():
    S = bm.joint(
        v=bm.InverseGamma(HALF, 1), w=lambda v: bm.Normal(1, var=v) ** n, y=lambda v: bm.Normal(0, var=v)
    )
    assert bm.E(bm.given(S, y=1).w.sum()) == n
