"""Laws and moments of sums, sample variances and order statistics."""

import itertools
import math
from fractions import Fraction

import pytest
import sympy as sp
from compare import assert_estimate, assert_exact, assert_formula, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import exp

import bayesmeasure as bm
from bayesmeasure.measures.operations.integrals import OF_FORMULAS
from bayesmeasure.samples import rules

a, b, p, t = sp.symbols("a b p t", positive=True)
n, k = sp.symbols("n k", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True, nonnegative=True)


def sample(law, size=n):
    return bm.joint(X=law**size).X


@pytest.mark.parametrize(
    ("law", "statistic", "want"),
    [
        (bm.Exponential(a), lambda x: x.sum(), bm.Gamma(n, rate=a)),
        (bm.Normal(a, b), lambda x: x.mean(), bm.Normal(a, var=b**2 / n)),
        (bm.Cauchy(1, 2), lambda x: x.mean(), bm.Cauchy(1, 2)),
        (bm.Bernoulli(p), lambda x: x.sum(), bm.Binomial(n, p)),
        (bm.Normal(a, b), lambda x: n * x.var() / b**2, bm.ChiSquared(n - 1)),
        (bm.Normal(0, b), lambda x: x.mean() / sp.sqrt(x.var(ddof=1) / n), bm.StudentT(n - 1)),
        (bm.Uniform(0, 1), lambda x: x.order(k), bm.Beta(k, n - k + 1)),
        (bm.Uniform(0, 1), lambda x: x.max() - x.min(), bm.Beta(n - 1, 2)),
        (bm.Uniform(0, 3), lambda x: x.each(lambda u: 1 if u < 1 else 0).sum(), bm.Binomial(n, R(1, 3))),
        (bm.Exponential(a), lambda x: x.min(), bm.Exponential(n * a)),
        (bm.Gamma(a, rate=b), lambda x: x[0] / x.sum(), bm.Beta(a, (n - 1) * a)),
        (bm.Exponential(a), lambda x: (x - x.min()).sum(), bm.Gamma(n - 1, rate=a)),
        (bm.Normal(0, b), lambda x: x[0] ** 2 / (x**2).sum(), bm.Beta(R(1, 2), (n - 1) / 2)),
        (bm.Geometric(p), lambda x: x.min(), bm.Geometric(1 - (1 - p) ** n)),
        (bm.Normal(a, 1), lambda x: x - a, bm.Normal(0, 1) ** n),
        (bm.LogNormal(0, 1), lambda x: x.prod(), bm.LogNormal(0, sp.sqrt(n))),
    ],
)
def test_a_statistic_of_n_terms_has_its_textbook_law(law, statistic, want):
    assert (law**n).pushforward(statistic) == want


@pytest.mark.parametrize("size", [0, 1, 2, 6, 10**6])
def test_a_point_has_its_methods_at_every_size(size):
    law = (bm.Exponential(1) ** size).pushforward(lambda x: x.sum())
    assert law == (bm.Gamma(size, rate=1) if size else bm.Dirac(0))


def test_a_law_says_when_it_needs_two_observations():
    X = sample(bm.Uniform(0, 1))
    with pytest.raises(bm.MeasureError):
        (X.max() - X.min()).law().subs(n, 1)
    assert_formula(bm.E(X.max() - X.min()), (n - 1) / (n + 1), [{n: 1}, {n: 4}])


STATISTICS = [
    lambda x: x.var() ** 2,
    lambda x: x[0] * x.sum() ** 2,
    lambda x: x.prod() * x.sum(),
    lambda x: x.order(2) * x[1],
    lambda x: x.max() * x.min(),
]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(st.integers(-3, 4), min_size=2, max_size=3, unique=True), st.sampled_from(STATISTICS))
def test_a_formula_in_n_agrees_with_enumeration(values, statistic):
    formula = (bm.Finite(values) ** n).integrate(statistic)
    for size in (2, 4):
        outcomes = [bm.Dirac(point) for point in itertools.product(values, repeat=size)]
        assert_exact(
            formula.subs(n, size).doit(), sum(mu.integrate(statistic) for mu in outcomes) / len(outcomes)
        )


def test_moments_of_a_sample_variance_need_only_those_of_one_term():
    X = sample(bm.Poisson(a))
    at = rows((n, a), (2, 1), (7, R(1, 2)))
    assert_formula(bm.E(X.var()), (n - 1) * a / n, at)
    assert_formula(bm.Var(X.var(ddof=1)), a / n + 2 * a**2 / (n - 1), at)
    assert_formula(
        bm.Cov(X[i], X[j]), a * sp.KroneckerDelta(i, j), rows((i, j, a), (0, 0, 2), (0, 3, 2), (2, 1, 2))
    )
    assert bm.E((X[1:] * X[:-1]).sum()) == a**2 * (n - 1)


def test_heavy_tails_give_infinite_or_undefined_moments():
    assert_formula(bm.Var(sample(bm.Pareto(a, 1)).mean()), sp.oo, [{a: 2, n: 3}, {a: R(1, 2), n: 3}])
    assert bm.Var(sample(bm.StudentT(3)).var(ddof=1)) == sp.oo
    with pytest.raises(bm.NotIntegrableError):
        bm.E(sample(bm.Cauchy(0, 1)).mean())
    X = sample(bm.Pareto(1, 1))
    with pytest.raises(bm.NotIntegrableError):
        bm.E(X[1] - X.mean())
    with pytest.raises(bm.NotIntegrableError):
        bm.E(X[0] - X.mean(), given=X.sum())
    assert bm.E(bm.joint(N=bm.Poisson(2), X=lambda N: bm.Pareto(1, 1) ** N).X.sum()) == sp.oo
    with pytest.raises(bm.NotIntegrableError):  # though it is 0 given the scale
        bm.E(bm.joint(v=bm.Pareto(R(1, 2), 1), X=lambda v: bm.Normal(0, v) ** n).X.sum())


def test_sums_of_uniform_terms_have_exact_probabilities():
    assert bm.P(sample(bm.Uniform(0, 1)).sum() <= 1) == 1 / sp.factorial(n)
    want = sum((-1) ** r * math.comb(20, r) * (8 - r) ** 20 for r in range(8))
    assert_exact(bm.P(sample(bm.Uniform(0, 1), 20).sum() <= 8), R(want, math.factorial(20)))


def test_order_statistics_of_dice_allow_for_ties():
    X, at = sample(bm.DiscreteUniform(1, 6)), [{n: 2}, {n: 9}]
    assert_formula(bm.E(X.max()), 6 - sum(R(face, 6) ** n for face in range(1, 6)), at)
    assert_formula(bm.P(X.order(2) == 1), 1 - R(5, 6) ** n - n * R(5, 6) ** (n - 1) / 6, at)


def test_means_of_order_statistics_are_closed_forms_or_single_integrals():
    assert_formula(bm.E(sample(bm.Exponential(a)).max()), sp.harmonic(n) / a, rows((n, a), (1, 1), (6, 2)))
    small = sample(bm.Normal(0, 1), 25)
    assert_estimate(bm.E(small.max() - small.min()), 3.930629219507113)
    assert_estimate(bm.Var(sample(bm.Normal(0, 1), 101).order(51)), 0.015486231919001366)


def test_a_geometric_number_of_exponential_terms_is_exponential():
    S = bm.joint(N=bm.Geometric(p), X=lambda N: bm.Exponential(a) ** N)
    assert S.X.sum().law() == bm.Exponential(a * p)
    assert_formula(bm.E(S.N, given=S.X.sum(), at=t), 1 + (1 - p) * a * t, rows((p, a, t), (R(1, 3), 2, 3)))


def test_a_random_sum_obeys_walds_identities_and_may_be_empty():
    S = bm.joint(N=bm.Poisson(3), X=bm.LogNormal(0, 1) ** sp.oo)
    assert_exact(bm.Var(S.X[: S.N].sum()), 3 * exp(2))
    claims = bm.joint(N=bm.Poisson(3), X=lambda N: bm.Exponential(1) ** N).X.sum()
    assert_exact(bm.P(claims == 0), exp(-3))
    assert_exact(bm.E((-claims).map(exp)), exp(R(-3, 2)))


def test_thinning_gives_independent_poisson_counts():
    S = bm.joint(N=bm.Poisson(a), kept=lambda N: bm.Bernoulli(p) ** N)
    assert S.kept.sum().law() == bm.Poisson(a * p)
    assert bm.independent(S.kept.sum(), S.N - S.kept.sum())


def test_a_poisson_number_of_dice_obeys_panjers_recursion():
    chances = [Fraction(1)]
    for total in range(1, 8):
        chances.append(
            sum(Fraction(2 * face, 6 * total) * chances[total - face] for face in range(1, min(total, 6) + 1))
        )
    S = bm.joint(N=bm.Poisson(2), X=lambda N: bm.DiscreteUniform(1, 6) ** N)
    assert_exact(bm.P(S.X.sum() == 7), R(chances[7]) * exp(-2))


def test_james_stein_has_a_risk_below_the_dimension():
    X = bm.joint(X=bm.product(bm.Normal, [1, 0, 0], [1, 1, 1])).X
    assert_estimate(bm.E(((X * (1 - 1 / (X**2).sum()) - (1, 0, 0)) ** 2).sum()), 2.2752215409929235)
    Z = sample(bm.Normal(0, 1))
    assert_formula(bm.E(((Z * (1 - (n - 2) / (Z**2).sum())) ** 2).sum()), 2, [{n: 2}, {n: 3}, {n: 40}])


def test_unequal_terms_have_extremes_and_a_sample_variance():
    X = bm.joint(X=bm.product(bm.Exponential, range(1, 9))).X
    assert_exact(bm.P(X[3] == X.min()), R(4, 36))
    Y = bm.joint(X=bm.product(bm.Poisson, range(1, 6))).X
    quick = bm.E(Y.var())
    with OF_FORMULAS.without(rules.by_cumulants):
        assert_exact(quick, bm.E(((Y - Y.mean()) ** 2).mean()))
    assert_exact(quick, 2 + R(4, 5) * 3)
