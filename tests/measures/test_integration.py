"""Integrals and sums that quadrature or symbolic shortcuts get wrong."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula
from sympy import Rational as R
from sympy import exp, log, oo, pi, sqrt

import bayesmeasure as bm

HALF = R(1, 2)


def test_gaussian_integral_with_an_upper_limit_far_past_the_peak():
    exact = bm.Lebesgue(sp.Interval(-oo, 38)).integrate(lambda t: exp(-(t**2)))
    assert_exact(exact, sqrt(pi) * (1 + sp.erf(38)) / 2)
    assert_close(bm.Lebesgue(sp.Interval(-oo, 38.0)).integrate(lambda t: exp(-(t**2))), sqrt(pi))


def test_narrow_peak_at_one_end_of_a_long_interval():
    mu, interval = bm.Normal(0.64449662, 0.19), sp.Interval(-1000, 0.5)
    want = math.erfc((0.64449662 - 0.5) / (0.19 * math.sqrt(2))) / 2
    assert_close(mu(interval), want)
    assert_close(mu.integrate(lambda t: math.cos(t) ** 2 + math.sin(t) ** 2, over=interval), want, rel=1e-8)


def test_tail_of_a_very_narrow_normal_law():
    mu, tail = bm.Normal(0, 0.0005), sp.Interval(0.0015, oo)
    assert_close(mu(tail), math.erfc(3 / math.sqrt(2)) / 2)
    want = 0.0005 * math.exp(-4.5) / math.sqrt(2 * math.pi)
    assert_close(mu.integrate(lambda t: math.fabs(t), over=tail), want, rel=1e-8)


def test_narrow_bivariate_density_far_from_the_origin():
    var_u, var_v, cov = 0.0286, 0.531, -0.0494
    det = var_u * var_v - cov**2

    def density(u, v):
        form = var_v * (u - 10.23) ** 2 - 2 * cov * (u - 10.23) * (v - 25) + var_u * (v - 25) ** 2
        return exp(-form / (2 * det)) / (2 * math.pi * math.sqrt(det))

    assert_close((bm.Lebesgue() ** 2).integrate(density), 1, rel=1e-8)


def test_opaque_integrand_against_a_law_centred_far_from_zero():
    assert_estimate(bm.Normal(40, 1).integrate(lambda t: float(t)), 40)


def test_exponential_cdf_at_a_symbol_is_right_on_both_sides_of_zero():
    z = sp.Symbol("z", real=True)
    want = sp.Piecewise((1 - exp(-3 * z), z > 0), (0, True))
    assert_formula(bm.Exponential(3).cdf(z), want, [{z: 1}, {z: R(1, 10)}, {z: -1}])


def test_mean_of_a_uniform_given_its_upper_half():
    assert_exact(bm.Uniform(0, 1).given(lambda t: t > HALF).mean(), R(3, 4))


def test_truncated_poisson_counts_its_first_atom_in_the_normaliser():
    law = bm.Poisson(2).given(lambda j: j >= 1)
    assert_exact(law.mass, 1)
    assert_exact(law({0}), 0)
    assert_exact(law({1}), 2 / (exp(2) - 1))


def test_decreasing_map_swaps_open_and_closed_ends():
    law = bm.Bernoulli(R(7, 10)).pushforward(lambda j: -j)
    assert_exact(law.cdf(-1), R(7, 10))
    assert_exact(law(sp.Interval.open(-oo, -1)), 0)


def test_restriction_to_a_set_off_the_support_is_the_zero_measure():
    nothing = bm.Uniform(1, 3).restrict(lambda t: t <= 0)
    assert_exact(nothing.mass, 0)
    assert_exact(nothing.integrate(lambda t: t), 0)
    with pytest.raises(bm.NotIntegrableError):
        nothing.normalize()


def test_square_roots_that_cancel_keep_their_sign():
    assert_estimate(bm.Lebesgue(sp.Interval(0, 1)).integrate(lambda t: sqrt(2 - t) * sqrt(1 / (2 - t))), 1)


def test_sum_of_binomial_coefficients_up_to_a_symbolic_limit():
    n = sp.Symbol("n", integer=True, positive=True)
    total = (n + 1) * bm.DiscreteUniform(0, n).integrate(lambda j: j**2 * sp.binomial(2, j))
    assert_close(total.subs(n, 1).doit(), 2)
    assert_close(total.subs(n, 2).doit(), 6)
    assert_close(total.subs(n, 5).doit(), 6)


def test_finite_sum_whose_first_terms_vanish_or_are_tiny():
    assert_close(bm.Hypergeometric(128, 51, 64).integrate(lambda j: sp.sin(j / 64)), 0.38761276837240349)


def test_gaussian_integral_with_float_constants_on_negative_limits():
    got = bm.Lebesgue(sp.Interval(-3, -0.2)).integrate(lambda t: exp(-0.8 * t**2))
    root = math.sqrt(0.8)
    assert_close(got, math.sqrt(math.pi) * (math.erf(3 * root) - math.erf(0.2 * root)) / (2 * root))


def test_mean_of_a_gamma_law_whose_shape_is_binomial():
    kernel = bm.Kernel({0: bm.Dirac(0)} | {j: bm.Gamma(j, scale=255) for j in range(1, 178)})
    assert_exact((kernel @ bm.Binomial(177, R(9, 10))).mean(), R(81243, 2))


def test_mean_of_a_rescaled_beta_law_with_symbolic_ends_and_mode():
    low = sp.Symbol("low", real=True)
    rise, fall = sp.symbols("rise fall", positive=True)
    width = rise + fall
    law = bm.Beta(1 + 4 * rise / width, 1 + 4 * fall / width).pushforward(lambda t: low + width * t)
    at = [{low: 0, rise: 1, fall: 3}, {low: -2, rise: R(5, 2), fall: HALF}]
    assert_formula(law.mean(), (low + 4 * (low + rise) + (low + width)) / 6, at)


def test_variance_of_a_sum_of_poissons_with_float_rates():
    assert_close((bm.Poisson(0.5) * bm.Poisson(1.5)).pushforward(lambda i, j: i + j).variance(), 2)


def test_area_under_a_shifted_quarter_circle():
    assert_estimate(bm.Lebesgue(sp.Interval(0, 1)).integrate(lambda t: sqrt(1 - (t - 1) ** 2)), pi / 4)


def test_oscillating_integrand_against_a_wide_normal_law():
    assert_estimate(bm.Normal(2, 3).integrate(lambda t: sp.sin(t)), exp(R(-9, 2)) * sp.sin(2))


def test_mean_of_a_poisson_tail():
    assert_estimate(bm.Poisson(10).given(lambda j: j >= 5).mean(), 10.19486675027265)


def test_mean_diverges_when_a_float_tail_index_is_just_below_one():
    c, d = 0.94839, 4.382028
    burr = bm.Lebesgue(sp.Interval.open(0, oo)).weight(
        lambda t: c * d * t ** (-c - 1) * (1 + t**-c) ** (-d - 1)
    )
    assert_close(burr.mass, 1, rel=1e-7)
    assert burr.integrate(lambda t: t) == oo


def test_mean_diverges_where_the_beta_function_formula_turns_negative():
    burr = bm.Lebesgue(sp.Interval(0, oo)).weight(lambda t: t / 2 * (1 + t**2) ** R(-5, 4))
    assert_estimate(burr.mass, 1)
    assert burr.integrate(lambda t: t) == oo


def test_mean_of_a_normal_law_truncated_a_hundred_deviations_out():
    want = 100.00999800099926
    assert_close(bm.Normal(0.0, 1.0).given(sp.Interval(100, 115)).mean(), want)
    assert_close(bm.Normal(0, 1).given(sp.Interval(100, 115)).mean(), want)


def test_mass_is_not_added_to_density_in_a_mixture_of_normal_and_poisson():
    mixture = bm.Normal(0, 1) / 2 + bm.Poisson(1) / 2
    assert_exact(mixture.log_density(0), -1 - log(2))
    assert_exact(mixture.log_density(R(1, 3)), R(-1, 18) - log(2 * sqrt(2 * pi)))


def test_sets_and_kinks_that_repeat_along_an_unbounded_line():
    assert_exact(bm.Exponential(1)(lambda t: sp.sin(t) > 0), 1 / (1 + exp(-pi)))
    assert_exact(bm.Exponential(1).integrate(lambda t: abs(sp.sin(t))), sp.coth(pi / 2) / 2)
    assert_estimate(bm.Exponential(1)(lambda t: math.sin(t) > 0), 1 / (1 + exp(-pi)))
    # The Fourier series of |sin t|, with E cos(2kT) = exp(−2k).
    want = 2 / math.pi * (1 - 2 * sum(math.exp(-2 * k) / (4 * k * k - 1) for k in range(1, 30)))
    assert_estimate(bm.Cauchy(0, 1).integrate(lambda t: abs(sp.sin(t))), want)


def test_a_bounded_integrand_with_too_many_kinks_is_refused_and_not_called_infinite():
    with pytest.raises(bm.UndecidedError):
        bm.Cauchy(0, 1).integrate(lambda t: abs(sp.sin(t**2)))


def test_fractional_absolute_moment_of_a_cauchy_law():
    p = sp.Symbol("p", positive=True)
    got = bm.Cauchy(0, 1).integrate(lambda t: abs(t) ** p)
    assert_formula(got, sp.Piecewise((1 / sp.cos(pi * p / 2), p < 1), (oo, True)), [{p: R(1, 3)}, {p: 2}])


def test_an_integrand_that_sees_many_coordinates_through_one_statistic():
    assert_exact((bm.Exponential(1) ** 6).integrate(lambda *ts: 1 / sum(ts)), R(1, 5))
    assert_exact((bm.Poisson(1) ** 12)(lambda *ks: sum(ks) <= 3), 373 * exp(-12))
    assert_exact((bm.Uniform(0, 1) ** 8).integrate(lambda *us: sp.Max(*us) - sp.Min(*us)), R(7, 9))
    assert_exact((bm.Geometric(HALF) ** 8)(lambda *ks: sp.Max(*ks) <= 3), R(7, 8) ** 8)
    assert_exact((bm.Normal(0, 1) ** 2)(lambda u, v: u**2 + v**2 <= 1), 1 - exp(-HALF))
    assert_estimate((bm.Normal(0, 1) ** 20).integrate(lambda *zs: sp.Max(*zs)), 1.8674750597983205)


def test_a_periodic_kink_under_a_symbolic_mean_stays_an_integral_over_the_line():
    got = bm.Normal(sp.Symbol("m", real=True), 1).integrate(lambda t: abs(sp.sin(t)))
    assert got.has(sp.Integral)
    assert not got.has(sp.Sum)
