"""Weak limits: rare events, central limits, extremes and posteriors."""

import pytest
import sympy as sp
from compare import assert_exact
from sympy import Rational as R
from sympy import log, sqrt

import bayesmeasure as bm

HALF = R(1, 2)
a, p = sp.symbols("a p", positive=True)


def scaled(mu, centre, rate):
    return mu.pushforward(lambda x: rate * (x - centre))


def coins(prior, n, heads):
    return bm.Model(prior, lambda theta: bm.Binomial(n, theta)).posterior(heads)


def endpoint(n):
    model = bm.Model(
        bm.Pareto(3, 1), lambda theta: (bm.Uniform(0, theta) ** n).pushforward(lambda x: x.max())
    )
    return model.posterior(2)


def counts(n):
    return bm.Model(bm.LogNormal(0, 1), lambda rate: bm.Poisson(n * rate)).posterior(2 * n)


LIMITS = {
    "rare events": (lambda n: bm.Binomial(n, a / n), bm.Poisson(a)),
    "rare failures": (lambda n: scaled(bm.Binomial(n, 1 - 2 / n), n, -1), bm.Poisson(2)),
    "a large urn": (lambda n: bm.Hypergeometric(3 * n, n, 4), bm.Binomial(4, R(1, 3))),
    "a long wait": (lambda n: scaled(bm.Geometric(3 / n), 0, 1 / n), bm.Exponential(3)),
    "Student": (bm.StudentT, bm.Normal(0, 1)),
    "de Moivre": (lambda n: scaled(bm.Binomial(n, R(1, 4)), n / 4, 4 / sqrt(n)), bm.Normal(0, var=3)),
    "delta method": (lambda n: bm.Poisson(n).pushforward(lambda x: sqrt(x) - sqrt(n)), bm.Normal(0, HALF)),
    "no closed form": (
        lambda n: (bm.Uniform(0, 1) ** n).pushforward(lambda x: sqrt(12 * n) * (x.mean() - HALF)),
        bm.Normal(0, 1),
    ),
    "Gumbel": (lambda n: (bm.Exponential(1) ** n).pushforward(lambda x: x.max() - log(n)), bm.Gumbel(0, 1)),
    "third least": (
        lambda n: (bm.Uniform(0, 1) ** n).pushforward(lambda x: n * x.order(3)),
        bm.Gamma(3, rate=1),
    ),
    "no moments": (lambda n: bm.Cauchy(2, 1 / n), bm.Dirac(2)),
    "Haldane": (lambda n: bm.Beta(1 / n, 2 / n), bm.Bernoulli(R(1, 3))),
    "a lost atom": (lambda n: bm.Finite({1 / n: 1 - 1 / n, n + 1: 1 / n}), bm.Dirac(0)),
    "a symmetric swing": (lambda n: scaled(bm.Normal(0, 1), 0, (-1) ** n), bm.Normal(0, 1)),
    "a density with no limit": (
        lambda n: bm.Uniform(0, 1).weight(lambda x: 1 - sp.cos(2 * sp.pi * n * x)),
        bm.Uniform(0, 1),
    ),
    "consistency": (lambda n: coins(bm.Beta(3, 1), 4 * n, n), bm.Dirac(R(1, 4))),
    "the truth ruled out": (lambda n: coins(bm.Uniform(0, HALF), 4 * n, 3 * n), bm.Dirac(HALF)),
    "the nearest coin": (lambda n: coins(bm.Finite([R(1, 4), HALF]), 5 * n, 2 * n), bm.Dirac(HALF)),
    "Bernstein and von Mises": (
        lambda n: scaled(coins(bm.Beta(2, 5), n, n // 3), R(1, 3), 3 * sqrt(n)),
        bm.Normal(0, var=2),
    ),
    "a prior that is not conjugate": (lambda n: scaled(counts(n), 2, sqrt(n)), bm.Normal(0, var=2)),
    "an endpoint": (lambda n: scaled(endpoint(n), 2, n), bm.Exponential(HALF)),
    "a sign that no data show": (
        lambda n: bm.Model(bm.Normal(0, 1), lambda theta: bm.Normal(theta**2, 1 / sqrt(n))).posterior(4),
        bm.Finite([-2, 2]),
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_limit_is_recognised(name):
    f, want = LIMITS[name]
    assert bm.limit(f) == want


def test_symbols_are_taken_to_lie_where_the_limit_is_of_its_family():
    law = bm.limit(lambda n: scaled(bm.Beta(1 + n * p, 1 + n * (1 - p)), p, sqrt(n)))
    assert law.family is bm.Normal
    assert_exact(law.variance().subs(p, R(1, 3)), R(2, 9))
    assert law.conditions == (p < 1,)


@pytest.mark.parametrize(
    ("f", "why"),
    [
        (lambda n: bm.Cauchy(0, n), "escapes"),
        (bm.Poisson, "escapes"),
        (lambda n: (bm.Normal(0, 1) + bm.Dirac(-n)) / 2, "escapes"),
        (lambda n: bm.Bernoulli((2 + (-1) ** n) / 4), "subsequences"),
        (lambda n: bm.Normal(0, 1) if n % 2 else bm.Dirac(0), "subsequences"),
        (lambda n: bm.Normal(sp.sin(n), 1), "swings"),
        (lambda n: 2 * bm.Normal(0, 1 / n), "mass 1"),
    ],
)
def test_the_error_says_why_there_is_no_limit(f, why):
    with pytest.raises(bm.MeasureError, match=why):
        bm.limit(f)
