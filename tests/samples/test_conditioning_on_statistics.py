"""Conditional means given a sum, an extreme or earlier entries, for every sample size."""

import pytest
import sympy as sp
from compare import Phi, assert_exact, assert_formula, rows
from sympy import Rational as R

import bayesmeasure as bm

a, c, p, t = sp.symbols("a c p t", positive=True)
n, k = sp.symbols("n k", integer=True, positive=True)
i, s = sp.symbols("i s", integer=True, nonnegative=True)


def sample(law, size=n):
    return bm.joint(X=law**size).X


def test_a_term_given_the_sum_is_the_average_though_the_sum_has_no_known_law():
    X = sample(bm.LogNormal(0, 1))
    assert bm.E(X[0], given=X.sum(), at=t) == t / n
    assert bm.E(X[:k].sum() / X.sum()) == k / n
    assert bm.is_version(X.mean(), X[0], given=X.sum()).status == "proved"
    with pytest.raises(bm.NullSetError):
        bm.E(X[0], given=X.sum(), at=-1)


def test_symmetry_serves_a_fixed_sample_with_an_atom_and_a_density():
    X = sample(bm.Dirac(0) / 4 + 3 * bm.Weibull(2, 1) / 4, 30)
    assert_exact(bm.E(X[5:15].sum(), given=X.sum(), at=12), 4)


@pytest.mark.parametrize("size", [n, 20])
def test_a_cauchy_term_has_no_conditional_expectation(size):
    X = sample(bm.Cauchy(0, 1), size)
    with pytest.raises(bm.NotIntegrableError):
        bm.E(X[0], given=X.sum())


def test_unequal_counts_share_their_sum_by_rate():
    X = bm.joint(X=bm.product(bm.Poisson, sp.Range(1, n + 1))).X
    assert_formula(bm.E(X[0], given=X.sum(), at=s), 2 * s / (n * (n + 1)), rows((n, s), (1, 4), (3, 5)))


def test_a_walk_tied_at_its_end_is_a_bridge():
    X = sample(bm.Normal(a, 1))
    at = rows((n, i, a, t), (1, 0, 1, 2), (6, 2, 3, 1), (4, 3, 1, 5))
    assert_formula(bm.E(X.cumsum()[i], given=X.sum(), at=t), (i + 1) * t / n, at)
    assert_formula(bm.Var(X.cumsum()[i], given=X.sum(), at=t), (i + 1) * (n - i - 1) / n, at)


def test_rao_blackwell_estimators_hold_for_one_observation_too():
    counts, waits, errors = sample(bm.Poisson(a)), sample(bm.Exponential(a)), sample(bm.Normal(a, 1))
    at = rows((n, a, s, c, t), (1, 2, 0, 1, 3), (1, 2, 2, 4, 3), (4, 1, 3, 1, 2))
    assert_formula(bm.P(counts[0] == 0, given=counts.sum(), at=s), (1 - 1 / n) ** s, at)
    assert_formula(bm.Var(bm.P(counts[0] == 0, given=counts.sum())), sp.exp(-2 * a) * (sp.exp(a / n) - 1), at)
    survival = sp.Piecewise(((1 - c / t) ** (n - 1), c < t), (0, True))
    assert_formula(bm.P(waits[0] > c, given=waits.sum(), at=t), survival, at)
    assert_formula(
        bm.P(errors[0] <= c, given=errors.mean(), at=t), Phi((c - t) * sp.sqrt(n / (n - 1))), at[2:]
    )
    assert bm.E(counts.var(ddof=1), given=counts.sum()).equals(counts.mean()).status == "proved"


def test_tosses_given_their_count_are_drawn_without_replacement():
    X = sample(bm.Bernoulli(p))
    S = X.sum()
    assert bm.E(X[0] * (1 - X[1]), given=S).equals(S * (n - S) / (n * (n - 1))).status == "proved"
    assert bm.is_version(X.mean() ** 2, X[0] * X[1], given=S).status == "refuted"
    assert X.var().is_measurable(S).status == "proved"


def test_a_term_given_an_order_statistic_has_an_atom_there():
    X = sample(bm.Uniform(0, 1))
    at = rows((n, k, t), (1, 1, R(1, 3)), (4, 1, R(1, 5)), (4, 4, R(1, 2)), (7, 3, R(2, 3)))
    want = ((k - 1) * t / 2 + t + (n - k) * (1 + t) / 2) / n
    assert_formula(bm.E(X[0], given=X.order(k), at=t), want, at)
    assert_formula(bm.E(X.mean(), given=X.max(), at=t), (n + 1) * t / (2 * n), at)
    assert_formula(bm.E(X.min(), given=X.order(k), at=t), t / k, at)
    assert bm.P(X[0] == X.max()) == 1 / n


def test_exchangeable_tosses_tell_of_their_bias_through_their_count():
    S = bm.joint(theta=bm.Beta(2, 3), X=lambda theta: bm.Bernoulli(theta) ** sp.oo)
    seen = S.X[:n]
    assert bm.E(S.X[n], given=seen).equals((2 + seen.sum()) / (n + 5)).status == "proved"
    assert_exact(bm.P(S.X[500] == 1, given=S.X[3] == 1), R(1, 2))
    assert bm.independent(S.X[0], S.X[1]).status == "refuted"
    assert bm.independent(S.X[0], S.X[1], given=S.theta).status == "proved"


def test_a_normal_mean_is_learnt_from_a_sample_of_fixed_or_symbolic_size():
    for size in (n, 12):
        S = bm.joint(mu=bm.Normal(0, 1), X=lambda mu, size=size: bm.Normal(mu, 1) ** size)
        assert_formula(bm.E(S.mu, given=S.X.mean(), at=2), 2 * sp.S(size) / (size + 1), [{n: 1}, {n: 5}])


def test_the_tower_rule_holds_whichever_of_two_times_is_later():
    X = sample(bm.Normal(0, 1), sp.oo)
    assert bm.E(bm.E(X[:i].sum() ** 2, given=X[:k])) == i
    assert X[:n].sum().is_measurable(bm.sigma(X[:n])).status == "proved"
    assert X[: n + 1].sum().is_measurable(bm.sigma(X[:n])).status == "refuted"


def test_the_sum_is_independent_of_what_is_ancillary_and_of_nothing_else():
    normal, gamma = sample(bm.Normal(a, c)), sample(bm.Gamma(a, rate=c))
    assert bm.independent(normal.mean(), normal.var(ddof=1)).status == "proved"
    assert bm.independent(normal.mean(), normal.max() - normal.min()).status == "proved"
    assert bm.independent(gamma[0] / gamma.sum(), gamma.sum()).status == "proved"
    assert bm.independent(gamma.mean(), gamma.var()).status == "refuted"
    assert bm.independent(normal[0], normal.mean()).status == "refuted"


def test_the_average_is_no_version_for_one_of_many_unequal_counts():
    X = bm.joint(X=bm.product(bm.Poisson, range(1, 13))).X
    assert bm.is_version(X.mean(), X[11], given=X.sum()).status == "refuted"


def test_a_sum_that_only_one_entry_can_have():
    X = sample(bm.Geometric(R(1, 3)))
    assert bm.E(X.var(), given=X.sum(), at=1) == 0
    with pytest.raises(bm.NullSetError):
        bm.E(X.var(), given=X.sum(), at=0)


def test_a_share_of_the_sample_variance():
    X = sample(bm.Normal(0, 1))
    assert bm.E((X[0] - X.mean()) ** 2 / X.var()) == 1
    assert bm.E((X[1] - X.mean()) ** 2 / X.var(ddof=1)) == (n - 1) / n
    assert bm.E((X[0] - X.mean()) ** 4 / X.var() ** 2).subs(n, 2) == 1
    X = sample(bm.Exponential(1))
    assert bm.E((X[0] - X.mean()) / X.var() ** R(1, 2)) == 0


def test_symmetry_gives_no_mean_that_does_not_exist():
    X, N = sample(bm.Exponential(1)), sample(bm.Geometric(R(1, 2)))
    for ratio in ((X[0] - X.mean()) / X.var() ** 3, (N[0] - N.mean()) ** 2 / N.var()):  # ∞ − ∞, and 0/0
        with pytest.raises(bm.MeasureError):
            bm.E(ratio)
