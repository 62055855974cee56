"""The Dirichlet process: shares of sets, the urn, the posterior, and why there is no likelihood."""

import pickle
from itertools import product

import numpy as np
import pytest
import sympy as sp
from compare import assert_exact, assert_formula
from hypothesis import given
from hypothesis import strategies as st
from sympy import Interval
from sympy import Rational as R

import bayesmeasure as bm

HALF = R(1, 2)
c, t = sp.Symbol("c", positive=True), sp.Symbol("t", real=True)
MASSES = [{c: HALF}, {c: 7}]
FLAT = bm.DirichletProcess(c * bm.Uniform(0, 1))
BELL = bm.DirichletProcess(2 * bm.Normal(0, 1))


def test_the_shares_of_a_partition_have_a_dirichlet_law():
    left, middle, right = Interval(0, R(1, 5)), Interval.Lopen(R(1, 5), HALF), Interval.Lopen(HALF, 1)
    assert FLAT.pushforward(lambda P: P(left)).params == {"a": c / 5, "b": 4 * c / 5}
    shares = FLAT.pushforward(lambda P: (P(right), P(left), P(middle)))
    assert shares.params == {"alphas": (c / 2, c / 5, 3 * c / 10)}
    assert FLAT.pushforward(lambda P: P(left) + P(right)).params == {"a": 7 * c / 10, "b": 3 * c / 10}


def test_sets_that_overlap_are_cut_into_a_partition():
    pair = FLAT.pushforward(lambda P: (P.cdf(R(1, 4)), P(lambda x: x < HALF)))
    assert_formula(pair.covariance()[0, 1], 1 / (8 * (c + 1)), MASSES)


def test_a_null_set_has_no_share_and_a_full_one_has_all():
    assert FLAT.pushforward(lambda P: P({HALF})) == bm.Dirac(0)
    assert FLAT.pushforward(lambda P: P(sp.Reals)) == bm.Dirac(1)


def test_a_mean_in_a_symbolic_set_is_right_outside_the_support_too():
    second = FLAT.integrate(lambda P: P.cdf(t) ** 2).subs(c, 1)
    assert [second.subs(t, x) for x in (-1, HALF, 3)] == [0, R(3, 8), 1]


def test_a_function_may_branch_on_a_share():
    assert_exact(BELL.integrate(lambda P: 1 if P.cdf(0) > R(3, 4) else 0), R(1, 4))
    assert_exact(BELL(lambda P: P({0}) == 0), 1)


def test_the_random_mean_and_variance_have_exact_moments_and_draws_that_agree():
    mean = BELL.pushforward(lambda P: P.mean())
    assert_exact(mean.variance(), R(1, 3))
    assert_exact(BELL.integrate(lambda P: P.variance()), R(2, 3))
    assert abs(mean.sample(2000, rng=0).var() - 1 / 3) < 0.06
    with pytest.raises(bm.UndecidedError, match="no closed form"):
        mean.cdf(0)


def test_the_posterior_adds_an_atom_for_each_datum():
    model = bm.Model(BELL, lambda P: P**4)
    posterior = model.posterior([3, -1, 3, 3])
    assert posterior == bm.DirichletProcess(2 * bm.Normal(0, 1) + 3 * bm.Dirac(3) + bm.Dirac(-1))
    assert_exact(((lambda P: P) @ posterior)({3}), HALF)
    assert posterior.pushforward(lambda P: P.cdf(0)) == bm.Beta(2, 4)
    assert pickle.loads(pickle.dumps(posterior)) == posterior


@given(st.lists(st.integers(-2, 2), max_size=3), st.lists(st.integers(-2, 2), max_size=3))
def test_two_updates_are_one(first, second):
    def update(prior, data):
        return bm.Model(prior, lambda P: P ** len(data)).posterior(data)

    assert update(update(BELL, first), second) == update(BELL, first + second)


def test_symbolic_data_of_any_size_give_the_posterior_mean():
    n, x = sp.Symbol("n", positive=True, integer=True), sp.IndexedBase("x")
    mean = bm.Model(BELL, lambda P: P**n).posterior(x).integrate(lambda P: P.mean())
    assert sp.simplify(mean.subs(n, 2).doit() - (x[0] + x[1]) / 4) == 0


def test_data_outside_the_support_of_the_base_have_no_posterior():
    model = bm.Model(FLAT, lambda P: P**2)
    with pytest.raises(bm.NullSetError, match="outside the support"):
        model.posterior([HALF, 3])
    assert model.posterior_kernel(on_null=FLAT)((HALF, 3)) == FLAT


def test_a_continuous_base_leaves_no_likelihood_and_a_singular_posterior():
    model = bm.Model(BELL, lambda P: P**2)
    for ask in (lambda: model.evidence([0, 1]), lambda: model.dominating, lambda: model.C0):
        with pytest.raises(bm.NotDominatedError):
            ask()
    posterior = model.posterior([0, 1])
    assert posterior.is_singular(BELL).status == "proved"
    refutation = posterior << BELL
    assert refutation.status == "refuted"
    assert (posterior(refutation.witness), BELL(refutation.witness)) == (1, 0)


def test_processes_are_equivalent_only_if_their_bases_differ_in_the_weights_of_atoms():
    def process(mass, atom):
        return bm.DirichletProcess(mass * bm.Uniform(0, 1) + atom * bm.Dirac(0))

    assert (process(1, 1) << process(1, 5)).status == "proved"
    assert process(1, 1).is_singular(process(1, 5)).status == "refuted"
    assert process(1, 1).is_singular(process(2, 1)).status == "proved"
    assert process(1, 1).is_singular(process(c, 1)).status == "undecided"


def test_a_discrete_base_is_dominated_and_agrees_with_the_dirichlet_prior():
    model = bm.Model(bm.DirichletProcess(bm.Finite({0: 1, 1: 2})), lambda P: P**3)
    coins = bm.Model(bm.Beta(2, 1), lambda p: bm.Bernoulli(p) ** 3)
    for data in product([0, 1], repeat=3):
        assert model.evidence(data) == coins.evidence(data) == model.marginal({data})
        assert model.posterior(data).pushforward(lambda P: P({1})) == coins.posterior(data)
    assert model.derivative([1, 1, 0])(bm.Bernoulli(HALF)) == coins.derivative([1, 1, 0])(HALF)


def test_draws_tie_as_in_the_urn():
    S = bm.joint(P=FLAT, X=lambda P: P**3, Y=lambda P: P)
    X = S.X
    assert_formula(bm.P((X[0] == X[1]) & (X[1] == S.Y)), 2 / ((c + 1) * (c + 2)), MASSES)
    assert_formula(bm.Cov(X[0], X[2]), 1 / (12 * (c + 1)), MASSES)
    seen = (HALF, HALF, R(1, 3))
    assert_formula(S.Y.law(given=X)(seen)({HALF}), 2 / (c + 3), MASSES)
    assert S.P.law(given=X)(seen) == bm.given(S, X=seen).P.law()
    with pytest.raises(bm.UndecidedError, match="are measures"):
        bm.E(S.P)


def test_a_few_of_many_draws_need_no_more_than_their_own_law():
    X = bm.joint(P=BELL, X=lambda P: P**100).X
    assert_exact(bm.P(X[3] == X[77]), R(1, 3))
    assert_exact(bm.Var(sum(X[i] for i in range(10))), 40)
    rows = ((lambda P: P**100) @ BELL).sample(1500, rng=0)
    assert abs(np.mean(rows[:, 3] == rows[:, 77]) - 1 / 3) < 0.06


def test_a_share_may_be_a_variable_after_the_draws():
    S = bm.joint(P=BELL, X=lambda P: P**2, share=lambda P: bm.Dirac(P.cdf(0)))
    assert_exact(bm.E(S.share, given=S.X, at=(-1, -2)), R(3, 4))
    with pytest.raises(bm.UndecidedError, match="must come after"):
        bm.joint(P=BELL, share=lambda P: bm.Dirac(P.cdf(0)), X=lambda P: P**2)


def test_draws_are_discrete_measures_whose_shares_have_the_beta_law():
    draws = bm.DirichletProcess(4 * bm.Uniform(0, 1)).sample(300, rng=2)
    assert all(abs(P.mass - 1) < 2e-9 for P in draws)
    shares = np.sort([P.cdf(0.25) for P in draws])
    assert np.abs(bm.Beta(1, 3).cdf(shares) - np.arange(300) / 300).max() < 0.11


@pytest.mark.parametrize("base", [bm.Lebesgue(), 0 * bm.Normal(0, 1)])
def test_the_base_must_have_finite_positive_mass(base):
    with pytest.raises(bm.MeasureError, match="finite mass"):
        bm.DirichletProcess(base)


def test_a_picture_shows_draws_before_and_after_the_data():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    ax = bm.plot(bm.Model(BELL, lambda P: P**2), [1, 1])
    names = ["prior draws", "prior mean", "posterior draws", "posterior mean"]
    assert ax.get_legend_handles_labels()[1] == names
    assert all((np.diff(line.get_ydata()) > -1e-12).all() for line in ax.lines)
    pyplot.close(ax.figure)
