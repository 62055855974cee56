"""The families of ratios, extremes, angles and passage times: against SciPy, and recognised by shape."""

import pytest
import sympy as sp
import sympy.stats as ss
from compare import assert_close, assert_estimate, assert_exact
from scipy import stats
from sympy import Rational as R

import bayesmeasure as bm

a, b = sp.symbols("a b", positive=True)
TWINS = [
    (bm.InverseGaussian(1.5, 4), stats.invgauss(0.375, scale=4)),
    (bm.GeneralizedInverseGaussian(-2, 1, 4), stats.geninvgauss(-2, 2, scale=2)),
    (bm.Gumbel(1, 2), stats.gumbel_r(1, 2)),
    (bm.BetaPrime(2, 5, scale=3), stats.betaprime(2, 5, scale=3)),
    (bm.FisherF(3, 8), stats.f(3, 8)),
    (bm.NoncentralChiSquared(2, 9), stats.ncx2(2, 9)),
    (bm.NoncentralChiSquared(1, 2), stats.ncx2(1, 2)),
    (bm.VonMises(0, 2), stats.vonmises(2)),
]


@pytest.mark.parametrize(("mu", "twin"), TWINS, ids=[str(mu) for mu, _ in TWINS])
def test_family_agrees_with_scipy(mu, twin):
    converted = bm.as_measure(twin)
    assert converted.family is mu.family
    assert converted.params == mu.params
    assert_close(mu.density(1.25), twin.pdf(1.25))
    assert_close(mu.cdf(1.25), twin.cdf(1.25))
    assert_close(mu.mean(), twin.mean(), abs=1e-12)
    assert abs((mu.sample(4000, rng=0) <= 1.25).mean() - twin.cdf(1.25)) < 0.03


def test_posteriors_of_a_normal_variance():
    lasso = bm.Model(bm.Exponential(2), lambda v: bm.Normal(0, var=v)).posterior(3)
    precision = lasso.pushforward(lambda v: 1 / v)
    assert (precision.family, precision.params) == (bm.InverseGaussian, {"mean": R(2, 3), "shape": 4})
    posterior = bm.Model(bm.Gamma(3, rate=2), lambda v: bm.Normal(0, var=v) ** 2).posterior([1, 2])
    assert (posterior.family, posterior.params) == (bm.GeneralizedInverseGaussian, {"p": 2, "a": 4, "b": 5})
    assert_estimate(posterior.mean(), 1.8276373858133055)


@pytest.mark.parametrize(
    ("mu", "f", "want"),
    [
        (bm.Gamma(a, rate=1) * bm.Gamma(b, rate=3), lambda x, y: x / y, bm.BetaPrime(a, b, scale=3)),
        (bm.ChiSquared(3) * bm.ChiSquared(8), lambda x, y: (x / 3) / (y / 8), bm.FisherF(3, 8)),
        (bm.Exponential(1), lambda x: 1 - 2 * sp.log(x), bm.Gumbel(1, 2)),
        (bm.Normal(3, 1), lambda x: x**2, bm.NoncentralChiSquared(1, 9)),
    ],
)
def test_images_are_recognised(mu, f, want):
    law = mu.pushforward(f)
    assert (law.family, law.params) == (want.family, want.params)


def test_the_posterior_of_a_bearing():
    model = bm.Model(bm.Uniform(-sp.pi, sp.pi), lambda x: bm.Normal(sp.cos(x), 1) * bm.Normal(sp.sin(x), 1))
    assert model.posterior((-3, 4)).params == {"loc": sp.atan2(4, -3), "concentration": 5}


def test_the_ends_of_the_parameters():
    shift = sp.Symbol("shift")
    assert bm.NoncentralChiSquared(3, shift).subs(shift, 0) == bm.ChiSquared(3)
    assert bm.VonMises(1, 0) == bm.Uniform(-sp.pi, sp.pi)
    with pytest.raises(bm.MeasureError, match="df1 must be positive"):
        bm.FisherF(0, 8)


def test_sympys_laws_are_converted_by_name():
    assert bm.as_measure(ss.GaussianInverse("X", 2, 3)).params == {"mean": 2, "shape": 3}
    assert bm.as_measure(ss.FDistribution("X", 2, 3)).family is bm.FisherF
    for X, point in (
        (ss.NormalGamma("X", 1, 2, 3, 4), (2, 1)),
        (ss.NegativeMultinomial("X", 3, R(1, 5), R(1, 4)), (1, 2)),
    ):
        assert_exact(bm.as_measure(X).density(point), ss.density(X)(*point))


def test_joint_laws_are_converted_by_name():
    shape = [[2, 1], [1, 2]]
    assert bm.as_measure(ss.MultivariateT("X", [1, 2], shape, 5)).family is bm.MultivariateStudentT
    assert bm.as_measure(ss.Wishart("W", 4, shape)).mean().tolist() == [[8, 4], [4, 8]]
    for twin, x in ((stats.multivariate_t([1, 2], shape, df=5), [0, 1]), (stats.invwishart(5, shape), shape)):
        assert_close(bm.as_measure(twin).density(x), twin.pdf(x))
    X = ss.MultivariateLaplace("X", [1, 2], shape)
    assert_close(bm.as_measure(X).density((1, 3)), ss.density(X)(1, 3))
