"""Laws of the posterior, on generated models."""

import sympy as sp
from compare import assert_close
from hypothesis import given
from hypothesis import strategies as st

import bayesmeasure as bm

sizes = st.integers(1, 8).map(lambda k: sp.Rational(k, 2))
betas = st.builds(bm.Beta, sizes, sizes)
priors = st.one_of(
    betas,
    betas.map(lambda slab: bm.Dirac(sp.Rational(1, 3)) / 4 + 3 * slab / 4),
    st.builds(lambda mean: bm.Normal(mean, 1).given(sp.Interval(0, 1)), sizes),
)
trials = st.integers(1, 3)


@given(priors, trials)
def test_the_posterior_averaged_over_the_marginal_is_the_prior(prior, n):
    model, below = bm.Model(prior, lambda t: bm.Binomial(n, t)), sp.Interval(0, sp.Rational(2, 5))
    assert_close(sum(model.evidence(k) * model.posterior(k)(below) for k in range(n + 1)), prior(below))


@given(priors, trials)
def test_the_posterior_is_the_prior_weighted_by_the_derivative(prior, n):
    model = bm.Model(prior, lambda t: bm.Binomial(n, t))
    assert_close(prior.weight(model.derivative(1)).integrate(lambda t: t), model.posterior(1).mean())


@given(priors, sizes)
def test_the_posterior_does_not_depend_on_the_dominating_measure(prior, rate):
    usual, other = (bm.Model(prior, lambda t: bm.Binomial(3, t), nu) for nu in (None, bm.Poisson(rate)))
    assert usual.posterior(2).equals(other.posterior(2)).status == "proved"
    assert_close(other.evidence(2) * bm.Poisson(rate)({2}), usual.evidence(2))


@given(priors, st.lists(st.integers(0, 4), min_size=2, max_size=4))
def test_updating_one_datum_at_a_time_is_updating_on_all(prior, counts):
    belief = prior
    for k in counts:
        belief = bm.Model(belief, lambda t: bm.Poisson(3 * t)).posterior(k)
    assert_close(
        belief.mean(), bm.Model(prior, lambda t: bm.Poisson(3 * t) ** len(counts)).posterior(counts).mean()
    )


@given(sizes, sizes)
def test_inverting_twice_gives_the_kernel_back(a, b):
    model = bm.Model(bm.Gamma(a, rate=b), lambda t: bm.Poisson(t))
    twice = bm.Model(model.marginal, model.posterior_kernel())
    assert twice.posterior(sp.Rational(3, 2)) == bm.Poisson(sp.Rational(3, 2))
