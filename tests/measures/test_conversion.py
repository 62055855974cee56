"""Distributions of SciPy and SymPy as measures, against those libraries' own values."""

import math
import pickle

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from compare import assert_close, assert_exact
from scipy import stats

import bayesmeasure as bm

HALF = sp.S.Half
CONTINUOUS = [
    ("norm", (), bm.Normal),
    ("cauchy", (), bm.Cauchy),
    ("laplace", (), bm.Laplace),
    ("logistic", (), bm.Logistic),
    ("t", (5,), bm.StudentT),
    ("uniform", (), bm.Uniform),
    ("expon", (), bm.Exponential),
    ("gamma", (3,), bm.Gamma),
    ("erlang", (3,), bm.Gamma),
    ("chi2", (5,), bm.Gamma),
    ("invgamma", (3,), bm.InverseGamma),
    ("lognorm", (0.5,), bm.LogNormal),
    ("weibull_min", (3,), bm.Weibull),
    ("rayleigh", (), bm.Weibull),
    ("pareto", (3,), bm.Pareto),
    ("beta", (2, 3), None),
    ("arcsine", (), None),
    ("powerlaw", (3,), None),
    ("halfnorm", (), None),
    ("halfcauchy", (), None),
    ("truncnorm", (-1, np.inf), None),
    ("gumbel_r", (), None),
    ("vonmises", (2,), None),
]
DISCRETE = [
    stats.bernoulli(0.3),
    stats.binom(7, 0.3, loc=2),
    stats.poisson(3),
    stats.geom(0.3),
    stats.nbinom(3, 0.4),
    stats.betabinom(6, 2, 3),
    stats.hypergeom(20, 7, 12),
    stats.randint(2, 7),
    stats.zipf(3),
    stats.logser(0.6),
    stats.poisson_binom([0.1, 0.5, 0.75], loc=1),
    stats.rv_discrete(values=([1, 5, 6], [0.25, 0.5, 0.25])),
]


@pytest.mark.parametrize(("name", "shapes", "family"), CONTINUOUS)
def test_a_frozen_density_keeps_its_location_and_scale(name, shapes, family):
    theirs = getattr(stats, name)(*shapes, loc=-1, scale=2)
    ours, x = bm.as_measure(theirs), float(theirs.ppf(0.3))
    assert_close(ours.density(x), theirs.pdf(x))
    assert_close(ours.cdf(x), 0.3, rel=1e-8)
    if family is not None:
        assert bm.as_measure(getattr(stats, name)(*shapes, scale=3)).family is family


@pytest.mark.parametrize("theirs", DISCRETE)
def test_a_frozen_mass_function_keeps_its_support(theirs):
    ours = bm.as_measure(theirs)
    for k in range(8):
        assert_close(ours({k}), theirs.pmf(k))


def test_moments_of_frozen_distributions():
    assert_exact(bm.as_measure(stats.gamma(3, scale=2)).mean(), 6)
    assert_close(bm.as_measure(stats.gamma(3, scale=2)).cdf(2), 1 - 2.5 / math.e)
    assert_close(bm.as_measure(stats.gumbel_r(1e6, 0.01)).mean(), 1e6 + 0.01 * np.euler_gamma, rel=1e-11)


@pytest.mark.parametrize(
    "theirs",
    [
        stats.Normal(),
        stats.Uniform(a=1, b=4),
        2 * stats.Normal(mu=1, sigma=2) - 5,
        stats.Mixture([stats.Normal(mu=-1), stats.Uniform(a=0, b=3)], weights=[0.25, 0.75]),
        stats.truncate(stats.Normal(mu=1000, sigma=0.5), lb=999.5),
    ],
)
def test_new_style_distributions(theirs):
    ours, x = bm.as_measure(theirs), float(theirs.icdf(0.4))
    assert_close(ours.density(x), theirs.pdf(x))
    assert_close(ours.mean(), theirs.mean(), rel=1e-7, abs=1e-9)


def test_random_vectors_and_arrays_of_parameters():
    assert bm.as_measure(stats.multivariate_normal([0, 1], [[2, 1], [1, 3]])).covariance()[0, 1] == 1
    assert bm.as_measure(stats.dirichlet([1, 1, 2])).mean() == (0.25, 0.25, 0.5)
    assert bm.as_measure(stats.poisson([1, 2])) == bm.Poisson(1) * bm.Poisson(2)


def test_a_users_distribution_is_not_taken_for_the_one_whose_name_it_has():
    class Ramp(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * x

    assert_close(bm.as_measure(Ramp(a=0, b=1, name="uniform")).mean(), 2 / 3)


def test_what_is_no_distribution_is_refused():
    for bad in (stats.norm(0, -1), stats.gamma(-1), stats.genextreme(np.nan), stats.chi(-1)):
        with pytest.raises(bm.MeasureError):
            bm.as_measure(bad)
    with pytest.raises(bm.MeasureError, match="invalid"):
        bm.as_measure(stats.Normal(sigma=-1))
    with pytest.raises(TypeError, match=r"gamma\(a\)"):
        bm.as_measure(stats.gamma)
    for bad in ("normal", 3, sp.Symbol("x"), None):
        with pytest.raises(TypeError, match="Expected a measure"):
            bm.as_measure(bad)


@pytest.mark.parametrize(
    "kernel",
    [lambda t: stats.norm(t, 1), lambda t: stats.Normal(mu=t, sigma=1), lambda t: st.Normal("X", t, 1)],
)
def test_a_model_takes_priors_and_kernels_of_other_libraries(kernel):
    posterior = bm.Model(stats.Normal(mu=1, sigma=2), kernel).posterior(6)
    assert_close(posterior.mean(), 5, rel=1e-8)
    assert_close(posterior.variance(), 0.8, rel=1e-8)


def test_a_kernel_of_no_family_and_a_dict_of_distributions():
    # Under a flat prior, exp(θ − x) is Exponential(1).
    posterior = bm.Model(bm.Lebesgue(), lambda t: stats.gumbel_r(t)).posterior(2)
    assert_close(posterior.mean(), 2 - np.euler_gamma, rel=1e-7)
    model = bm.Model(
        bm.Finite(["fair", "bent"]), {"fair": stats.bernoulli(0.5), "bent": stats.bernoulli(0.75)}
    )
    assert_close(model.posterior(1)({"bent"}), 0.6)


def test_a_converting_kernel_keeps_its_names_and_pickles():
    assert "rate ↦ Poisson(rate)" in repr(model := bm.Model(bm.Exponential(1), bm.Poisson))
    assert pickle.loads(pickle.dumps(model)).posterior(2) == bm.Gamma(3, rate=2)


@pytest.mark.parametrize(
    "X",
    [
        st.Gamma("X", 3, 2),
        st.GammaInverse("X", 3, 2),
        st.Weibull("X", 3, 2),
        st.Pareto("X", HALF, 3),
        st.Rayleigh("X", 2),
        st.Triangular("X", 0, 3, 1),
        st.Geometric("X", HALF / 2),
        st.NegativeBinomial("X", 3, HALF / 2),
        st.Hypergeometric("X", 10, 4, 3),
        st.Binomial("X", 3, HALF / 2, 2, -1),
        st.FiniteRV("X", {1: HALF / 2, 2: 3 * HALF / 2}),
    ],
)
def test_sympy_variables_keep_sympys_density(X):
    assert_exact(
        bm.as_measure(X).density(2), st.density(X)(sp.S(2)) if X.pspace.is_Continuous else st.P(sp.Eq(X, 2))
    )


def test_sympy_variables_stay_exact():
    a = sp.Symbol("a", positive=True)
    assert bm.as_measure(st.Beta("B", a, 3)) == bm.Beta(a, 3)
    assert_exact(bm.as_measure(st.Die("D", 6)).variance(), sp.Rational(35, 12))


def test_formulas_in_sympy_variables_respect_their_dependence():
    T = st.Normal("T", 0, 1)
    X = st.Normal("X", T, 1)
    assert bm.as_measure(T + T) == bm.Normal(0, 2)
    assert bm.as_measure(X) == bm.Normal(0, var=2)
    assert_exact(bm.as_measure(X * T).mean(), 1)


def test_a_conditioned_sympy_variable_is_refused():
    T = st.Normal("T", 0, 1)
    with pytest.raises(bm.MeasureError, match="given"):
        bm.as_measure(st.given(T, T > 0))


@pytest.mark.parametrize(
    ("X", "same"),
    [
        (st.Arcsin("X", 1, 3), stats.arcsine(1, 2)),
        (st.BetaPrime("X", 2, 3), stats.betaprime(2, 3)),
        (st.BoundedPareto("X", 2, 1, 3), stats.truncpareto(2, 3)),
        (st.Dagum("X", 2, 3, 2), stats.burr(3, 2, 0, 2)),
        (st.Frechet("X", 2, 1, -1), stats.invweibull(2, -1)),
        (st.Frechet("X", 2, 1, 1), stats.invweibull(2, 1)),
        (st.Gumbel("X", 2, 1), stats.gumbel_r(1, 2)),
        (st.Gumbel("X", 2, 1, minimum=True), stats.gumbel_l(1, 2)),
        (st.Kumaraswamy("X", 1, 3), stats.beta(1, 3)),
        (st.Levy("X", 1, 2), stats.levy(1, 2)),
        (st.LogLogistic("X", 2, 3), stats.fisk(3, 0, 2)),
        (st.Rayleigh("X", 2.5), stats.rayleigh(0, 2.5)),
        (st.Trapezoidal("X", 0, 0, 2, 4), stats.trapezoid(0, 0.5, 0, 4)),
        (st.Triangular("X", 0, 4, 0), stats.triang(0, 0, 4)),
        (st.UniformSum("X", 3), stats.irwinhall(3)),
        (st.Logarithmic("X", HALF), stats.logser(0.5)),
        (st.Skellam("X", 2, 3), stats.skellam(2, 3)),
    ],
    ids=lambda value: getattr(getattr(value, "dist", None), "name", ""),
)
def test_a_sympy_distribution_has_the_mass_of_scipys_on_each_side_of_a_point(X, same):
    law, x = bm.as_measure(X), sp.Rational(round(16 * same.median()), 16)
    assert_close(law(sp.Interval(-sp.oo, x)), same.cdf(float(x)), rel=1e-8)
    assert_close(law(sp.Interval.open(x, sp.oo)), same.sf(float(x)), rel=1e-8)


def test_a_support_that_sympy_declares_wrongly_is_put_right():
    assert_exact(bm.as_measure(st.Kumaraswamy("X", 2, 3)).mean(), sp.Rational(16, 35))
    assert_exact(bm.as_measure(st.Davis("X", 2, 3, 1)).cdf(1), 0)


def test_a_density_that_sympy_gives_as_a_series_is_a_mixture():
    assert_close(
        bm.as_measure(st.BetaNoncentral("X", 2, 3, 1)).cdf(0.5), stats.ncf.cdf(1.5, 4, 6, 1), rel=1e-7
    )
    assert_exact(bm.as_measure(st.Hermite("X", 1, 2)).variance(), 9)


def test_symbolic_and_random_parameters_must_be_valid():
    s = sp.Symbol("s")
    assert bm.as_measure(st.Maxwell("X", s)).conditions == (s > 0,)
    with pytest.raises(bm.MeasureError, match="almost every"):
        bm.as_measure(st.Maxwell("X", st.Normal("T", 0, 1)))


def test_an_expectation_in_a_formula_is_a_constant():
    X, D = st.Normal("X", 1, 2), st.Die("D")
    assert bm.as_measure((X - st.Expectation(X)) / sp.sqrt(st.Variance(X))) == bm.Normal(0, 1)
    assert bm.as_measure(X + st.Covariance(X, X + D) + st.Moment(X, 2)) == bm.Normal(10, 2)
    assert bm.as_measure(st.Normal("Y", st.Expectation(X), 1)) == bm.Normal(1, 1)
    assert bm.as_measure(st.Expectation(D, D > 3) + st.Probability(D > 3)) == bm.Dirac(11 * HALF)
    with pytest.raises(bm.MeasureError, match="conditioned on a random variable"):
        bm.as_measure(st.Expectation(X * D, D))


def test_the_values_of_a_process_share_their_increments():
    W, N, B = st.WienerProcess("W"), st.PoissonProcess("N", 1), st.BernoulliProcess("B", HALF)
    s, t = sp.symbols("s t", positive=True)
    assert bm.as_measure(W(t + s) - W(t)) == bm.Normal(0, var=s)
    assert bm.as_measure(N(3) - N(1)) == bm.Poisson(2)
    assert_exact(bm.as_measure(N(2) * N(1)).mean(), 3)
    assert_exact(bm.as_measure(sp.Sum(B[t], (t, 1, 4)))({2}), sp.Rational(3, 8))
    chain = st.DiscreteMarkovChain("Y", [0, 1], sp.Matrix([[0, 1], [1, 0]]))
    for unknown in (W(t) - W(s), sp.Integral(W(t), (t, 0, 1)), chain[1]):
        with pytest.raises(bm.MeasureError):
            bm.as_measure(unknown)


def test_entries_of_a_random_vector_and_sides_of_a_coin():
    V = st.MultivariateNormal("V", [0, 1], [[2, 1], [1, 3]])
    assert bm.as_measure(V[0] + V[1]) == bm.Normal(1, var=7)
    assert_exact(bm.as_measure(st.Coin("C", HALF / 2))({"H"}), HALF / 2)


def test_a_density_whose_mass_is_not_one_is_refused():
    class Ramp(stats.rv_continuous):
        def _pdf(self, x):
            return x

    x, c = sp.symbols("x c")
    unit = sp.Interval(0, 1)
    handmade = (st.ContinuousRV(x, x, unit), st.ContinuousRV(x, c * x, unit), st.FiniteRV("F", {1: HALF}))
    for wrong in (Ramp(a=0, b=1), Ramp(a=0, b=3), *handmade):
        with pytest.raises(bm.MeasureError, match="total mass"):
            bm.as_measure(wrong)
    assert bm.as_measure(st.ContinuousRV(x, 2 * x, unit)) == bm.Beta(2, 1)


def test_a_histogram_is_a_step_density_with_all_its_bins():
    counts, edges = np.histogram(np.random.default_rng(1).lognormal(0, 2.5, size=500), bins=500)
    law = bm.as_measure(stats.rv_histogram((counts, edges), density=False))
    assert_close(law.mean(), counts @ (edges[1:] + edges[:-1]) / 1000)
    uneven = stats.rv_histogram(([1, 3], [0, 1, 3]), density=True)(loc=1, scale=2)
    assert_close(bm.as_measure(uneven).cdf(4), uneven.cdf(4))


def test_a_bulk_that_the_shape_parameters_put_far_away_is_found():
    class Far(stats.rv_continuous):
        def _pdf(self, x):
            return stats.norm.pdf(x, 1e4, 0.01)

        def _ppf(self, q):
            return stats.norm.ppf(q, 1e4, 0.01)

    assert_close(bm.as_measure(Far()).mean(), 1e4)
    assert_close(bm.as_measure(stats.fisk(1000)).mean(), stats.fisk(1000).mean())
