"""Each route through a hierarchy, against the same model worked out by hand."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from sympy import Rational as R

import bayesmeasure as bm

a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
x = sp.Symbol("x", real=True)


def average(f, weight, low, high):
    top, bottom = (integrate.quad(g, low, high, epsabs=0)[0] for g in (lambda t: f(t) * weight(t), weight))
    return top / bottom


def test_an_event_about_all_the_entries_of_a_plate():
    sds = np.arange(1, 23)
    S = bm.joint(mu=bm.Normal(0, 1), theta=lambda mu: bm.product(lambda sd: bm.Normal(mu, sd), sds))
    below = average(lambda mu: special.ndtr((20 - mu) / sds).prod(), stats.norm.pdf, -9, 9)
    assert bm.P(S.theta.max() <= 20) == pytest.approx(below, rel=1e-8)
    assert bm.P(S.theta.max() > 20) == pytest.approx(1 - below, rel=1e-8)


def test_a_regression_with_one_coefficient_and_many_rows():
    xs = np.linspace(1, 2, 200)
    S = bm.joint(slope=bm.Normal(0, 1), y=lambda slope: bm.product(lambda x: bm.Normal(slope * x, 1), xs))
    assert bm.E(bm.given(S, y=np.ones(200)).slope) == pytest.approx(xs.sum() / (1 + xs @ xs))


def test_the_observations_of_a_group_enter_through_their_sums():
    counts = np.array([[1, 0, 2], [4, 5, 3], [0, 0, 1], [2, 2, 6], [1, 3, 1]])
    S = bm.joint(
        rate=bm.Exponential(1),
        mean=lambda rate: bm.Gamma(2, rate=rate) ** 5,
        y=lambda mean: bm.product(lambda m: bm.Poisson(m) ** 3, mean),
    )
    totals = counts.sum(axis=1)

    def weight(r):
        rows = r**2 * special.gamma(2 + totals) / (r + 3) ** (2 + totals)
        return np.exp(-r) * rows.prod() / special.factorial(counts).prod()

    mean = average(lambda r: (2 + totals[1]) / (r + 3), weight, 0, 50)
    assert float(bm.E(bm.given(S, y=counts).mean[1])) == pytest.approx(mean, rel=1e-8)
    evidence = integrate.quad(weight, 0, 50, epsabs=0)[0]
    assert float(bm.evidence(S, y=counts)) == pytest.approx(evidence, rel=1e-8, abs=0)


def test_a_correlated_vector_and_the_variance_of_a_sum():
    cov, y = np.array([[2, 1, 0], [1, 2, 1], [0, 1, 3]]), np.array([1, 2, -1])
    S = bm.joint(
        w=bm.MultivariateNormal([0, 0, 0], cov.tolist()), y=lambda w: bm.product(bm.Normal, w, [1, 1, 1])
    )
    T, after = bm.given(S, y=y), np.linalg.inv(np.linalg.inv(cov) + np.eye(3))
    assert float(bm.E(T.w[1])) == pytest.approx((after @ y)[1])
    assert float(bm.Var(T.w.sum())) == pytest.approx(after.sum())


def test_the_variance_of_a_sum_of_rows():
    S = bm.joint(
        p=bm.Beta(2, 3), z=lambda p: bm.Bernoulli(p) ** 6, y=lambda z: bm.product(bm.Normal, z, [1] * 6)
    )
    assert bm.Var(S.z.sum()) == bm.BetaBinomial(6, 2, 3).variance()


def test_a_short_change_point_is_exact():
    y = [4, 5, 3, 0, 1]
    S = bm.joint(
        k=bm.DiscreteUniform(1, 4),
        early=bm.Exponential(1),
        late=bm.Exponential(1),
        y=lambda k, early, late: bm.product(lambda t: bm.Poisson(early if t < k else late), range(5)),
    )

    def mass(part):
        return sp.factorial(sum(part)) / R(len(part) + 1) ** (sum(part) + 1)

    weights = [mass(y[:k]) * mass(y[k:]) for k in range(1, 5)]
    assert bm.P(bm.given(S, y=y).k == 3) == weights[2] / sum(weights)


def test_a_case_for_each_row_is_printed_inside_the_product():
    S = bm.joint(
        k=bm.DiscreteUniform(1, 29),
        early=bm.Exponential(1),
        late=bm.Exponential(1),
        y=lambda k, early, late: bm.product(lambda t: bm.Poisson(early if t < k else late), range(30)),
    )
    printed = str(bm.given(S, y=[4, 5, 3] * 5 + [0, 1, 0] * 5).k.law())
    assert printed.count("∏[data]") == 1


def test_a_variable_that_is_linear_in_another_can_be_given():
    S = bm.joint(
        mu=bm.Normal(0, 1),
        theta=lambda mu: bm.product(bm.Normal, [mu] * 25, [1] * 25),
        gap=lambda theta: bm.Dirac(2 * theta[0] - theta[1]),
    )
    assert bm.evidence(S, gap=3) == bm.Normal(0, var=6).density(3)
    assert bm.E(bm.given(S, gap=3).mu) == R(1, 2)


def test_a_vector_is_indexed_by_a_variable():
    S = bm.joint(
        means=bm.Normal(0, 1) ** 2,
        z=bm.Bernoulli(R(1, 2)) ** 2,
        y=lambda means, z: bm.product(lambda k: bm.Normal(means[k], 1), z),
    )
    y = np.array([2, 3])
    weights = {
        z: stats.multivariate_normal.pdf(y, cov=np.equal.outer(z, z) + np.eye(2))
        for z in itertools.product((0, 1), repeat=2)
    }
    same = sum(weight for z, weight in weights.items() if z[0] == z[1]) / sum(weights.values())
    T = bm.given(S, y=y)
    assert float(bm.P(T.z[0] == T.z[1])) == pytest.approx(same, rel=1e-8)


def test_a_plate_of_symbolic_length_given_a_scalar_or_an_entry():
    S = bm.joint(
        mu=bm.Normal(0, 1),
        theta=lambda mu: bm.Normal(mu, var=a) ** n,
        y=lambda theta: bm.product(lambda mean: bm.Normal(mean, var=b), theta),
    )
    assert bm.E(S.y[0], given=S.mu, at=x) == x
    assert bm.Var(S.y[0], given=S.mu, at=x) == a + b
    assert bm.equal(bm.E(S.mu, given=S.y[0], at=x), x / (1 + a + b))
    assert bm.equal(bm.Var(S.mu, given=S.y[0], at=x), (a + b) / (1 + a + b))
    assert bm.equal(S.y[0].law(), bm.Normal(0, var=1 + a + b))
    assert bm.evidence(S, mu=x) == bm.Normal(0, 1).density(x)


def test_draws_go_from_the_posterior_to_unobserved_children():
    S = bm.joint(
        p=bm.Beta(1, 1) ** 2,
        y=lambda p: bm.product(bm.Binomial, [10, 10], p),
        more=lambda p: bm.product(bm.Binomial, [20, 20], p),
        coin=lambda p: bm.Finite({0: 1 - p[0], 1: p[0]}),
    )
    T = bm.given(S, y=[8, 2])
    draws = bm.vector(T.more, T.coin, T.p).law().sample(4000, rng=0)
    assert draws.mean(axis=0) == pytest.approx([15, 5, 0.75, 0.75, 0.25], rel=0.04)
