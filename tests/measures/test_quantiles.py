"""Quantiles and modes, against SciPy and closed forms."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

import bayesmeasure as bm

R, HALF = sp.Rational, sp.S.Half

#: Two laws, the same in SciPy, a function that rises with v, and the v at which it is x.
CONTRASTS = {
    "difference": (bm.Beta(13, 89), bm.Beta(21, 81), stats.beta(13, 89), stats.beta(21, 81),
                   lambda u, v: v - u, lambda u, x: u + x),
    "ratio": (bm.Beta(13, 89), bm.Beta(21, 81), stats.beta(13, 89), stats.beta(21, 81),
              lambda u, v: v / u, lambda u, x: u * x),
    "odds ratio": (bm.Beta(4, 8), bm.Beta(6, 6), stats.beta(4, 8), stats.beta(6, 6),
                   lambda u, v: v / (1 - v) * (1 - u) / u, lambda u, x: x * u / (1 - u + x * u)),
    "rates": (bm.Gamma(30, rate=4), bm.Gamma(12, rate=1), stats.gamma(30, 0, 1 / 4), stats.gamma(12),
              lambda u, v: v - u, lambda u, x: u + x),
}  # fmt: skip


@pytest.mark.parametrize("name", CONTRASTS)
def test_a_quantile_of_a_function_of_two_parameters(name):
    first, second, U, V, function, solved = CONTRASTS[name]
    x = (first * second).pushforward(function).quantile(0.975)
    below = integrate.quad(lambda u: U.pdf(u) * V.cdf(solved(u, x)), *U.interval(1 - 1e-13), epsabs=1e-11)[0]
    assert below == pytest.approx(0.975, abs=1e-8)
    assert x.error < 1e-6


def test_the_lethal_dose_of_the_bioassay():
    def kernel(u, v):
        return bm.product(lambda d: bm.Binomial(5, 1 / (1 + sp.exp(-u - v * d))), [-0.86, -0.3, -0.05, 0.73])

    dose = bm.Model(bm.Lebesgue() ** 2, kernel).posterior([0, 1, 3, 5]).pushforward(lambda u, v: -u / v)
    assert dose.interval(0.95) == pytest.approx((-0.2758, 0.1034), abs=1e-4)
    assert dose.cdf(-1e-30) == pytest.approx(dose.cdf(0), abs=1e-7)
    with pytest.raises(bm.UndecidedError):  # a sliver too thin for floats is not infinite
        dose(sp.Interval(-1e-300, sp.oo))


def test_a_quantile_under_a_map_without_an_elementary_inverse():
    median = bm.Normal(-2, 1).pushforward(lambda t: t + sp.sin(t)).median()
    assert median == pytest.approx(-2 - np.sin(2), abs=1e-11)


def test_quantiles_past_the_range_of_floats():
    law = bm.Gamma(R(1, 1000), rate=1)
    want = (sp.gamma(R(1001, 1000)).evalf(30) / 40) ** 1000
    mixed = HALF * law + HALF * bm.Dirac(3)
    inverse = law.pushforward(lambda t: 1 / t)
    for found in (law.quantile(R(1, 40)), mixed.quantile(R(1, 80)), 1 / inverse.quantile(R(39, 40))):
        assert isinstance(found, sp.Float)
        assert abs(found / want - 1) < 1e-6


def test_a_quantile_among_a_billion_values():
    assert bm.Binomial(10**9, HALF).quantile(R(9, 10)) == int(stats.binom(10**9, 0.5).ppf(0.9))


def test_a_quantile_of_a_family_with_compound_parameters():
    m, (s, c) = sp.Symbol("m", real=True), sp.symbols("s c", positive=True)
    found = bm.Normal(m, var=1 / (1 / s**2 + 5 / c**2)).quantile(R(39, 40))
    assert float(found.subs({m: 1, s: 2, c: 3})) == pytest.approx(stats.norm(1, 6 / 29**0.5).ppf(0.975))


def test_cantor_quantiles_at_simple_levels_are_exact():
    assert [bm.Cantor().quantile(q) for q in (HALF, R(1, 3), R(3, 4))] == [R(1, 3), R(1, 4), R(7, 9)]


def test_the_mode_of_a_wide_discrete_peak_is_exact():
    assert bm.Binomial(10**9, HALF).mode() == 5 * 10**8
    assert bm.Poisson(10**12 + HALF).mode() == 10**12
    assert bm.Multinomial(10**9, [HALF, R(3, 10), R(1, 5)]).mode() == (5 * 10**8, 3 * 10**8, 2 * 10**8)


def test_a_symbolic_mode_holds_at_the_ends_of_its_parameter():
    p = sp.Symbol("p", real=True)
    assert [bm.Bernoulli(p).mode().subs(p, value) for value in (0, 1)] == [0, 1]
    assert [bm.Binomial(4, p).mode().subs(p, value) for value in (0, HALF, 1)] == [0, 2, 4]


def test_a_sum_whose_density_is_a_difference_of_tails():
    mu = (bm.Normal(0, 1) * bm.Uniform(0, 1) * bm.Exponential(2)).pushforward(sum)

    def F(x):
        return integrate.quad(lambda u: stats.exponnorm.cdf(x - u, 0.5), 0, 1)[0]

    assert float(mu.cdf(1)) == pytest.approx(F(1), rel=1e-9)
    assert F(mu.quantile(0.9)) == pytest.approx(0.9, rel=1e-9)
