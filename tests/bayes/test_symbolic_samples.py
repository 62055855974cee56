"""Formulas for n data hold at each n: substituting gives what the same data give as numbers."""

import pytest
import sympy as sp

import bayesmeasure as bm

HALF = sp.Rational(1, 2)
n, a, b, s = sp.Symbol("n", integer=True, positive=True), *sp.symbols("a b s", positive=True)
y, z, i = sp.IndexedBase("y"), sp.IndexedBase("z"), sp.Symbol("i", integer=True, nonnegative=True)
U = bm.Uniform(0, 1)


def at(formula, data):
    return float(formula.subs(n, len(data)).doit().subs({y[k]: value for k, value in enumerate(data)}))


def total(term):
    return sp.Sum(term, (i, 0, n - 1))


@pytest.mark.parametrize(
    ("prior", "row", "samples"),
    [
        (U, lambda t: bm.Finite({0: 1 - t, 1: t}), [[1, 0], [1, 1, 0], [1, 2]]),
        (
            bm.Gamma(2, rate=1),
            lambda t: bm.Exponential(t).pushforward(lambda u: sp.Min(u, 2)),
            [[1, 2], [3, 1]],
        ),
        (bm.Dirac(HALF), bm.Bernoulli, [[1, 0], [HALF, 1]]),
    ],
)
def test_the_index_stays_under_its_sum(prior, row, samples):
    evidence = bm.Model(prior, lambda t: row(t) ** n).evidence(y)
    for data in samples:
        expected = float(bm.Model(prior, lambda t, data=data: row(t) ** len(data)).evidence(data))
        assert at(evidence, data) == pytest.approx(expected)
        assert at(sp.piecewise_fold(evidence), data) == pytest.approx(expected)


def test_a_bayes_factor_against_a_point_null():
    null, other = (bm.Model(prior, lambda t: bm.Bernoulli(t) ** n) for prior in (bm.Dirac(HALF), U))
    assert at(bm.bayes_factor(null, other, y), [1, 1, 0]) == pytest.approx(1.5)


def test_censored_data_are_conjugate():
    model = bm.Model(
        bm.Gamma(2, rate=1), lambda t: bm.Exponential(t).pushforward(lambda u: sp.Min(u, 2)) ** n
    )
    assert model.posterior(y).subs({n: 2, y[0]: 1, y[1]: 2}) == bm.Gamma(3, rate=4)


def test_exposures_need_not_be_declared_positive():
    model = bm.Model(bm.Gamma(a, rate=b), lambda t: bm.product(lambda k: bm.Poisson(t * z[k]), sp.Range(n)))
    assert model.posterior(y).params == {"shape": a + total(y[i]), "rate": b + total(z[i])}


def test_a_weibull_scale_with_a_symbolic_shape():
    model = bm.Model(bm.InverseGamma(a, b), lambda t: bm.Weibull(s, t ** (1 / s)) ** n)
    assert model.posterior(y).params == {"shape": a + n, "scale": b + total(y[i] ** s)}
