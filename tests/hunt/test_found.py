"""Questions on which a shortcut goes wrong, each with its right value."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import black_box
from scipy import special, stats
from sympy import Interval, exp, log, oo
from sympy import Rational as R

import bayesmeasure as bm

HALF = R(1, 2)
a, z = sp.symbols("a z", real=True)
DIAGONAL, SQUARE = bm.Uniform(0, 1).pushforward(lambda x: (x, x)), bm.Uniform(0, 1) ** 2


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


# Signs


def test_tail_of_a_cauchy_mixture_is_positive():
    mixture = bm.Kernel(lambda t: bm.Cauchy(t, 1)) @ bm.Laplace(-HALF, 1)
    assert mixture(Interval(-2, oo)) == near(0.748765101309902)


def test_positive_weight_diverges_upward_on_the_negative_axis():
    assert bm.Lebesgue(Interval(-oo, -1)).weight(lambda x: -1 / x).mass == oo
    assert (bm.Normal(0, 1) ** 2).pushforward(lambda x, y: x * y).density(0) == oo
    assert bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(0, abs(t))).evidence(0) == oo


def test_chance_that_one_share_of_a_dirichlet_law_is_the_smaller():
    assert float(bm.Dirichlet([R(3, 2), 1, HALF])(lambda x, y, _: x < y)) == near(0.5**1.5)


def test_tails_that_diverge_with_opposite_signs_have_no_integral():
    with pytest.raises(bm.NotIntegrableError):
        bm.Lebesgue().integrate(lambda x: sp.atan(-2 - x) / (1 + abs(x)))
    with pytest.raises(bm.UndecidedError, match="other sign"):
        bm.Lebesgue().integrate(lambda x: sp.atan(-2 - x) / (a + abs(x)))


def test_mode_of_a_logarithmic_density_is_its_pole():
    assert bm.Lebesgue(Interval(0, 1)).weight(lambda x: -log(x)).mode() == 0


def test_weight_that_cancels_on_a_half_line_does_not_dominate():
    assert not bm.Normal(0, 1) << bm.Normal(0, 1).weight(lambda x: abs(x) - x)


# Rounding


def test_evidence_that_cancels_to_ninety_digits_is_not_zero():
    model = bm.Model(bm.NegativeBinomial(2, 0.5), lambda t: bm.DiscreteUniform(0, t) ** 300)
    assert model.log_evidence([0, 1] * 150) == near(-302 * math.log(2))


def test_evidence_of_a_precise_datum_far_out_in_a_cauchy_prior():
    assert bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 1)).evidence(1e8) == near(1e-16 / math.pi)


def test_normal_quantile_in_the_far_tail_is_finite():
    assert bm.Normal(0, 1).quantile(1e-40) == near(stats.norm.ppf(1e-40))


def test_median_between_two_distant_peaks_is_their_midpoint():
    assert (bm.Normal(0, 1) / 2 + bm.Normal(100, 1) / 2).median() == near(50)


def test_negative_binomial_cdf_stays_at_one_and_inverts_on_arrays():
    law, levels = bm.NegativeBinomial(R(3, 2), R(1, 4)), np.linspace(0.1, 0.9, 9)
    assert law.cdf(np.geomspace(1e13, 1e17, 30)) == near(np.ones(30))
    assert law.quantile(levels) == near(stats.nbinom(1.5, 0.25).ppf(levels))


def test_cubes_of_a_count_are_atoms_in_arrays_of_floats():
    k = np.arange(12.0)
    assert bm.Poisson(2).pushforward(lambda j: j**3).density(k**3) == near(stats.poisson(2).pmf(k))
    model = bm.Model(bm.Exponential(1), lambda t: bm.Poisson(t).pushforward(lambda j: j**3) ** 12)
    assert model.posterior(k**3).mean() == near(67 / 13)


def test_a_float_reaches_the_atom_that_rounds_to_it():
    thirds = bm.Poisson(2).pushforward(lambda k: k / 3)
    assert thirds.cdf(np.array([1 / 3, np.nextafter(1 / 3, 0)])) == near(stats.poisson(2).cdf([1, 0]))


def test_variance_of_a_conditional_mean_with_gamma_functions_of_floats_as_weights():
    law = bm.Binomial(3, 0.9) * bm.BetaBinomial(8, 1.0, 7 / 3) * bm.Binomial(8, 0.25)
    X, Y, Z = bm.ProbabilitySpace(law).coordinates
    assert bm.Var(bm.E(X, given=X * Y - Z)) == near(0.013607658272544457)


def test_table_agrees_with_its_array_at_floats_beside_its_points():
    tenths = bm.Finite([R(k, 10) for k in range(10)])
    assert tenths.cdf(np.array([0.1, 0.3])) == near([0.2, 0.4])
    assert (bm.Dirac(R(1, 3)) / 2 + bm.Uniform(0, 1) / 2).cdf(np.array([1 / 3])) == near([2 / 3])


# Solving inequalities


@pytest.mark.parametrize(
    ("mu", "nu", "distance"),
    [
        (bm.DiscreteUniform(0, 1), bm.Bernoulli(R(3, 5)), 0.1),
        (bm.Bernoulli(HALF), bm.NegativeBinomial(R(7, 3), HALF), 0.5700788817586128),
        (bm.Weibull(R(3, 2), 1), bm.InverseGamma(1, 2), 0.5826481901898877),
    ],
)
def test_total_variation_where_the_densities_cross_at_no_closed_form(mu, nu, distance):
    assert float(bm.total_variation(mu, nu)) == near(distance)


def test_total_variation_finds_every_crossing_under_a_numerical_normaliser():
    nu = bm.Laplace(-2, R(7, 3)).weight(lambda x: 1 / (1 + x**2)).normalize()
    assert bm.total_variation(bm.Normal(-1, R(3, 2)), nu) == near(0.1589405785856579)


def test_probability_of_a_periodic_set():
    starts = 2 * np.pi * np.arange(-3, 4)
    want = (stats.norm.cdf(starts + 5 * np.pi / 6) - stats.norm.cdf(starts + np.pi / 6)).sum()
    assert bm.Normal(0, 1)(lambda x: sp.sin(x) > HALF) == near(want)


def test_identity_holds_with_probability_one():
    assert bm.Uniform(-1, 2)(lambda x: sp.Eq(sp.sin(x) ** 2 + sp.cos(x) ** 2, 1)) == 1


def test_monotone_map_starts_again_after_its_jump():
    assert bm.Uniform(-2, 2).pushforward(sp.coth).cdf(0) == near(0.5)
    assert bm.Uniform(0, 3)(lambda x: sp.tan(x) + x > 1) == near(0.6147579808789149)


def test_density_under_a_map_that_rises_and_falls():
    roots = [-special.lambertw(-0.25, branch).real / 5 for branch in (0, -1)]
    want = sum(math.exp(5 * x) / abs(1 - 5 * x) for x in roots)
    assert bm.Uniform(0, 1).pushforward(lambda x: x * exp(-5 * x)).density(R(1, 20)) == near(want)


def test_mode_of_a_count_under_a_parabola():
    assert bm.Poisson(2).pushforward(lambda k: k * k - 4 * k).mode() == -3


def test_mean_of_a_rounded_variable_without_a_closed_form():
    law = bm.Weibull(3, 1).weight(lambda x: 1 / (1 + x**2)).normalize()
    assert law.integrate(lambda x: sp.floor(2 * x) / 2) == near(0.54804099330505, 1e-8)


def test_median_of_an_opaque_image():
    assert bm.Normal(1, 1).pushforward(black_box(lambda x: np.exp(x))).median() == near(math.e)


def test_hypergeometric_cdf_in_a_population_of_a_million():
    assert bm.Hypergeometric(10**6, 10**5, 1000).cdf(10.0) == near(
        stats.hypergeom(10**6, 10**5, 1000).cdf(10)
    )


# Symbols


def test_cdf_with_a_square_root_can_be_read_off_the_support():
    F = bm.Uniform(1, 2).pushforward(lambda x: x + 1 / x).cdf(z)
    assert [F.subs(z, y) for y in (1, R(13, 6), 3)] == [0, HALF, 1]


def test_cdf_at_a_symbol_is_refused_where_the_map_has_no_inverse():
    with pytest.raises(bm.UndecidedError, match="no closed form"):
        bm.Normal(0, 1).pushforward(lambda x: x**3 - x).cdf(z)


def test_logarithm_of_a_quadratic_with_a_symbolic_constant():
    value = bm.Lebesgue(Interval(z, 1)).integrate(lambda x: log(a + x**2))
    assert float(value.subs({z: 0, a: 3})) == near(1.2000937253541086)


def test_conditional_mean_at_a_symbol_where_the_normaliser_has_cases():
    S = bm.joint(t=bm.Pareto(a, 1), x=lambda t: bm.Exponential(t))
    assert float(bm.E(S.t, given=S.x, at=z).subs({a: 2, z: R(21, 64)})) == near(1.8898688638122192)


def test_conditional_mean_given_an_event_that_some_symbols_make_null():
    S = bm.joint(t=bm.Beta(a, 1), x=lambda t: bm.Uniform(t, 2 * t))
    assert float(bm.E(S.t, given=S.x > z).subs({a: 3, z: R(55, 64)})) == near(0.8276778788194752)


def test_symbolic_point_may_share_a_fibre():
    law = bm.Finite({a: HALF, 1: HALF}).disintegrate(lambda x: x * x)(1)
    assert [law.mean().subs(a, value) for value in (-1, 2)] == [0, 1]


def test_quantiles_with_a_symbolic_shape():
    assert bm.Beta(1, a).quantile(R(3, 4)).subs(a, 2) == HALF
    assert float(bm.LogNormal(0, a).quantile(R(7, 10)).subs(a, 2)) == near(stats.lognorm(2).ppf(0.7))


def test_evidence_for_a_symbolic_number_of_coins_is_nowhere_infinite():
    model = bm.Model(bm.Beta(2, 2), lambda t: bm.Bernoulli(t) ** sp.Symbol("n", integer=True))
    assert not model.evidence(sp.IndexedBase("x")).has(oo)


def test_high_moment_of_a_geometric_series_with_an_irrational_ratio():
    model = bm.Model(bm.Geometric(R(9, 10)), lambda t: bm.Poisson(t) ** 5)
    assert float(model.log_evidence([4, 4, 2, 1, 5])) == near(-12.751745385742923)


def test_posterior_of_a_poisson_rate_on_five_integers_after_thirty_counts():
    model, rates = bm.Model(bm.DiscreteUniform(0, 4), lambda t: bm.Poisson(t) ** 30), np.arange(5)
    weights = stats.poisson(rates).pmf(2) ** 30
    assert float(model.posterior([2] * 30).mean()) == near(rates @ weights / weights.sum())


# Base measures


def test_one_number_written_in_two_ways_is_one_atom():
    assert (bm.Dirac(log(4)) << bm.Dirac(2 * log(2))).status == "proved"
    assert bm.Dirac(log(6))({log(2) + log(3)}) == 1


def test_diagonal_and_square_are_as_far_apart_as_can_be():
    assert bm.kl_divergence(DIAGONAL, SQUARE) == oo
    assert bm.total_variation(DIAGONAL, SQUARE) == 1
    assert bm.radon_nikodym(DIAGONAL, DIAGONAL + SQUARE)((HALF, HALF)) == 1


def test_atom_that_jumps_with_the_parameter_is_dominated():
    assert bm.Model(bm.Exponential(1), lambda t: bm.Dirac(sp.floor(t))).evidence(0) == 1 - exp(-1)


def test_likelihood_on_an_array_is_refused_outside_the_parameter_range():
    likelihood = bm.Model(bm.Uniform(0, 1), lambda t: bm.Binomial(3, t)).likelihood(1)
    with pytest.raises(bm.MeasureError, match="must lie in"):
        likelihood(np.linspace(-1, 2, 9))


def test_a_likelihood_that_vanishes_outweighs_a_prior_moment_that_diverges():
    model = bm.Model(bm.Pareto(sp.Rational(3, 2), 2), lambda t: bm.Gamma(3, rate=t))
    x = sp.Symbol("x", real=True)
    assert model.evidence(x).subs(x, 0) == 0
    assert 0 in model.C0
    assert 0 not in model.Cinf


def test_a_far_tail_of_a_polylogarithm_is_summed_and_not_subtracted():
    model = bm.Model(bm.Geometric(sp.Rational(1, 4)), lambda t: bm.DiscreteUniform(0, t) ** 300)
    assert float(model.posterior([0, 1, 2, 3] * 75).mean()) == near(3, 1e-12)


def test_rounding_by_a_symbolic_divisor_stays_a_finite_sum():
    n, d = sp.symbols("n d", integer=True, positive=True)
    mean = bm.Binomial(n, sp.Rational(1, 4)).integrate(lambda k: sp.floor(k / d))
    assert mean.subs({n: 2, d: 1}).doit() == sp.Rational(1, 2)


def test_two_geometric_tails_with_float_ratios_cross():
    assert float(bm.total_variation(bm.NegativeBinomial(1.0, 0.5), bm.Geometric(0.6))) == near(0.50565, 1e-12)


def test_the_mode_of_a_mixture_is_at_its_pole():
    assert (bm.Beta(1.0, 0.5) / 3 + 2 * bm.Cauchy(0.0, 1.0) / 3).mode() == 1


def test_the_first_atom_is_not_taken_for_a_null_end():
    space = bm.ProbabilitySpace(bm.Poisson(5) * bm.Laplace(-sp.S.Half, sp.S.Half))
    x, y = space.coordinates
    assert float(bm.E(x, given=abs(x - y), at=sp.Rational(55, 64))) == pytest.approx(1.0835498915316482)


def test_a_case_whose_facts_contradict_each_other_is_still_worked_through():
    rate, bound = sp.symbols("rate bound", real=True)
    mu = bm.Laplace(-1, 2) * bm.Gamma(sp.Rational(7, 3), rate=rate)
    chance = mu(lambda x, y: x / (x + y) <= bound).subs({rate: 5, bound: sp.Rational(37, 64)})
    assert float(chance) == pytest.approx(0.16211647295341575)


def test_the_logarithm_of_zero_to_a_symbolic_power():
    k = sp.Symbol("k", integer=True, nonnegative=True)
    prior = bm.DiscreteUniform(0, 1).weight(lambda x: 1 / (1 + x**2)).normalize()
    log_m = bm.Model(prior, lambda t: bm.Bernoulli(t) ** 2).log_evidence([1, k])
    assert [log_m.subs(k, j) for j in range(3)] == [-sp.oo, -sp.log(3), -sp.oo]


def test_an_integral_that_many_cases_share_is_written_once():
    a = sp.Symbol("a", real=True)
    model = bm.Model(bm.Weibull(R(3, 2), 3), lambda t: bm.Laplace(t, 1) ** 2)
    integrals = model.posterior([a, R(1, 2)]).cdf(4).atoms(sp.Integral)
    assert 0 < len(integrals) == len({integral.as_dummy() for integral in integrals})


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        (lambda x, n: x ** (2 * n) > 1, R(1, 3)),
        (lambda x, n: x ** (2 * n + 1) < -1, R(1, 3)),
        (lambda x, n: x ** (-2 * n - 1) > -1, R(2, 3)),
        (lambda x, n: x ** (2 * n) * (x + 1) < 0, R(1, 3)),
    ],
)
def test_a_symbolic_whole_power_is_defined_below_zero(event, chance):
    n = sp.Symbol("n", integer=True, positive=True)
    assert bm.Uniform(-2, 1)(lambda x: event(x, n)).subs(n, 2) == chance


def test_a_power_of_a_negative_number_alternates():
    trials, n = bm.Geometric(R(1, 3)), sp.Symbol("n", integer=True, positive=True)
    assert trials(lambda k: R(-1, 2) ** k > 0) == R(2, 5)
    assert trials.integrate(lambda k: sp.Max(R(-1, 2) ** k, 0)) == R(1, 16)
    total = bm.Counting(sp.Range(1, 41)).integrate(lambda x: x * R(-1, 2) ** x * sp.floor(x / n))
    assert total.subs(n, 3) == sum(x * R(-1, 2) ** x * (x // 3) for x in range(1, 41))


def test_an_event_about_a_power_is_split_by_parity():
    trials = bm.Geometric(R(1, 3))
    assert (bm.Uniform(-2, 2) * trials)(lambda x, k: x**k > 1) == R(7, 20)
    assert trials(lambda k: sp.exp(R(-1, 2) ** k) > 1) == R(2, 5)
    assert bm.Poisson(2)(lambda k: R(-1, 2) ** k + k > 2) == pytest.approx(1 - 3 * math.exp(-2))


def test_a_power_that_one_term_of_a_sum_lacks_can_be_taken_out():
    law = R(9, 10) * bm.Gamma(7 / 3, rate=1.5) + R(1, 10) * bm.Pareto(5.0, 0.5)
    median = float(law.quantile(0.5))
    assert 0.9 * stats.gamma.cdf(1.5 * median, 7 / 3) + 0.1 * stats.pareto.cdf(2 * median, 5) == near(0.5)


def test_a_formula_that_cancels_far_out_is_not_believed_on_arrays():
    mu = bm.Poisson(1.5).weight(lambda k: 1 + (k > 1)).normalize()
    assert mu.quantile(np.array([0.013, 0.21, 0.47, 0.66, 0.83, 0.991])).tolist() == [0, 1, 2, 2, 3, 5]
    assert mu.cdf(10.0 ** np.arange(4, 24, 4)) == pytest.approx(1, abs=1e-7)


def test_mirrored_cases_are_one_formula_only_if_it_holds_between_them():
    tail = bm.Lebesgue(Interval(a, oo)).integrate(lambda x: x / (1 + x**2) / (R(7, 3) + abs(x)) ** 2)
    assert float(tail.subs(a, 0)) == near(0.11200601702374086)


def test_a_rounded_result_is_not_taken_for_exact_against_its_true_value():
    def claim(p):
        return not bm.Poisson(float(p)).integrate(lambda x: 3**x) < math.exp(2 * p)

    assert bm.for_all(claim, p=sp.FiniteSet(R(1, 3), 1, 3)).status == "checked"


def test_tied_data_under_a_mixture_with_unknown_means():
    def kernel(a, b, c):
        return (bm.Normal(a, 1) / 3 + bm.Normal(b, 1) / 3 + bm.Normal(c, 1) / 3) ** 6

    found = bm.Model(bm.Normal(0, 5) ** 3, kernel).log_evidence([2.4, -2.8, -0.6, 2.7, -3.4, -0.6])
    assert float(found) == near(-15.749951262874132)


def test_a_continuous_density_has_no_maximum_at_its_seam():
    mu = (bm.Beta(1, R(7, 3)) * bm.Laplace(0, a)).pushforward(lambda x, y: 2 * x + y)
    assert float(mu.density(z).subs({a: 1, z: R(219, 64)})) == near(0.03306289768329704)


def test_a_high_power_of_a_sum_is_multiplied_out_in_short_terms():
    found = bm.Uniform(0, 1).integrate(lambda x: (x * (1 + a) + z + 2) ** 30 + x)
    assert found.subs({a: 1, z: -1}) == R(3**31 - 1, 62) + HALF


def test_a_long_expansion_at_an_end_is_given_up():
    prior = bm.Uniform(-1, 2) * bm.Uniform(HALF, 2)
    posterior = bm.Model(prior, lambda m, s: bm.Logistic(m, s) ** 3).posterior([0, R(-3, 4), R(1, 4)])
    assert posterior.mean() == near((0.03643370799803724, 0.9163237079325557), 1e-7)
