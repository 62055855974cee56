"""Image measures."""

import pytest
import sympy as sp
from compare import Phi, assert_estimate, assert_exact, assert_formula, assert_members, phi, rows
from scipy import special
from sympy import Rational as R
from sympy import exp, log, oo, pi

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
HALF = R(1, 2)


def test_square_of_a_standard_normal_is_chi_squared():
    law = bm.Normal(0, 1).pushforward(lambda t: t**2)
    assert law == bm.ChiSquared(1)
    assert_exact(law.density(4), phi(2) / 2)


def test_square_has_two_branches_only_where_the_support_overlaps_its_mirror_image():
    law = bm.Uniform(-1, 2).pushforward(lambda t: t**2)
    assert_exact(law.density(R(1, 4)), R(2, 3))
    assert_exact(law.density(R(9, 4)), R(1, 9))
    assert_exact(law.density(5), 0)


def test_clamping_a_normal_puts_atoms_at_both_ends():
    law = bm.Normal(0, 1).pushforward(lambda t: sp.Min(sp.Max(t, 0), 1))
    assert_members(law.atoms, inside=[0, 1], outside=[HALF, 2])
    assert_exact(law.density(0), HALF)
    assert_exact(law.density(HALF), phi(HALF))
    assert_exact(law.density(1), Phi(-1))


def test_atom_from_a_flat_part_tells_open_ends_from_closed_ones():
    law = bm.Uniform(0, 1).pushforward(lambda t: sp.Piecewise((1, t < HALF), (t, True)))
    assert_exact(law(lambda t: t >= 1), HALF)
    assert_exact(law(lambda t: t > 1), 0)
    assert_exact(law.mean(), R(7, 8))


def test_floor_of_a_uniform_is_discrete():
    law = bm.Uniform(-HALF, 2).pushforward(lambda t: sp.floor(t))
    assert_members(law.atoms, inside=[-1, 0, 1], outside=[2, HALF])
    assert_exact(law({-1}), R(1, 5))
    assert_exact(law.mean(), R(1, 5))


def test_sum_of_three_uniforms_is_piecewise_quadratic():
    law = (bm.Uniform(0, 1) ** 3).pushforward(lambda t, u, v: t + u + v)
    assert_exact(law.density(HALF), R(1, 8))
    assert_exact(law.density(R(5, 4)), R(11, 16))
    assert_exact(law.cdf(2), R(5, 6))


def test_uniform_below_a_uniform_is_a_product_of_two_uniforms():
    nested = bm.Kernel(lambda t: bm.Uniform(0, t)) @ bm.Uniform(0, 1)
    assert nested.equals((bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: u * v)).status == "proved"
    assert_formula(nested.density(x), -log(x), rows([x], [R(1, 5)], [R(3, 4)]))


def test_coin_chooses_between_a_square_and_a_sum():
    square = bm.Uniform(0, 1).pushforward(lambda u: u**2)
    total = (bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: u + v)
    law = bm.Kernel({0: square, 1: total}) @ bm.Bernoulli(HALF)
    assert_exact(law.density(R(1, 4)), R(5, 8))
    assert_exact(law.density(R(3, 2)), R(1, 4))


def test_maximum_of_two_standard_normals():
    law = (bm.Normal(0, 1) ** 2).pushforward(lambda u, v: sp.Max(u, v))
    assert_formula(law.density(x), 2 * phi(x) * Phi(x), rows([x], [-1], [R(3, 2)]))


def test_minimum_of_exponentials_adds_the_rates():
    law = (bm.Exponential(a) * bm.Exponential(b)).pushforward(lambda u, v: sp.Min(u, v))
    assert law.subs({a: 1, b: HALF}) == bm.Exponential(R(3, 2))
    assert_formula(law.density(2), (a + b) * exp(-2 * (a + b)), rows((a, b), (1, HALF), (2, 2)))


def test_median_of_three_uniforms_is_beta():
    law = (bm.Uniform(0, 1) ** 3).pushforward(lambda t, u, v: sp.Max(sp.Min(t, u), sp.Min(sp.Max(t, u), v)))
    assert law == bm.Beta(2, 2)
    assert_exact(law.cdf(R(1, 4)), R(5, 32))


def test_share_of_one_gamma_in_a_sum_of_two_is_beta():
    law = (bm.Gamma(a, rate=r) * bm.Gamma(b, rate=r)).pushforward(lambda u, v: u / (u + v))
    at = rows((a, b, r), (2, 3, 1), (R(3, 2), R(7, 2), 4))
    assert law.family is bm.Beta
    assert_formula(law.density(R(1, 4)), 3 ** (b - 1) / (4 ** (a + b - 2) * sp.beta(a, b)), at)


def test_linear_combination_of_dependent_normals():
    law = (bm.Normal(0, 1) * bm.Kernel(lambda u: bm.Normal(u, 1))).pushforward(lambda u, v: u + 2 * v)
    assert law == bm.Normal(0, var=13)
    assert_exact(law.density(2), phi(2, 0, 13))


def test_affine_image_of_a_bivariate_normal():
    mu = bm.MultivariateNormal([m, 1], [[2, 1], [1, 3]])
    law = mu.pushforward(lambda u, v: (u + v, 2 * u - v + 1))
    at = rows([m], [0], [R(3, 2)])
    assert law.family is bm.MultivariateNormal
    assert_formula(law.mean()[1], 2 * m, at)
    assert_exact(law.covariance()[0, 0], 7)
    assert_exact(law.covariance()[0, 1], 2)


def test_diagonal_is_singular_to_the_square_with_the_same_marginals():
    diagonal, square = bm.Uniform(0, 1).pushforward(lambda u: (u, u)), bm.Uniform(0, 1) ** 2
    assert diagonal.marginal(1) == bm.Uniform(0, 1)
    assert diagonal.is_singular(square).status == "proved"
    assert_exact(diagonal(lambda u, v: sp.Eq(u, v)), 1)
    assert_exact(square(lambda u, v: sp.Eq(u, v)), 0)
    assert_exact(diagonal.integrate(lambda u, v: u * v), R(1, 3))


def test_curves_that_share_an_arc_are_neither_singular_nor_continuous():
    line = bm.Uniform(-1, 3).pushforward(lambda u: (u, u))
    wedge = bm.Uniform(-1, 3).pushforward(lambda u: (u, abs(u)))
    assert line.is_singular(wedge).status == "refuted"
    assert (line << wedge).status == "refuted"
    continuous, singular = bm.lebesgue_decomposition(line, wedge)
    assert_exact(continuous.mass, R(3, 4))
    assert_exact(singular.integrate(lambda u, v: v), R(-1, 8))


def test_chance_that_a_random_quadratic_has_real_roots():
    assert_exact((bm.Uniform(-1, 1) ** 2)(lambda u, v: u**2 >= 4 * v), R(13, 24))


def test_disc_inside_a_square():
    assert_estimate((bm.Uniform(-1, 1) ** 2)(lambda u, v: u**2 + v**2 <= 1), pi / 4)


def test_two_exponentials_forget_that_both_exceed_one():
    late = (bm.Exponential(1) ** 2).given(lambda u, v: (u > 1) & (v > 1))
    assert_exact(late.integrate(lambda u, v: (u + v) ** 2), 18)


def test_mixture_of_a_normal_law_and_labels():
    mu = R(4, 7) * bm.Normal(0, 1) + R(3, 7) * bm.Finite({"low": R(3, 10), "high": R(7, 10)})
    assert_exact(mu(sp.Interval.open(-oo, 0)), R(2, 7))
    assert_exact(mu({"low"}), R(9, 70))


def test_images_with_symbolic_parameters_keep_their_family():
    n, k = sp.symbols("n k", integer=True, positive=True)
    assert bm.Exponential(r).pushforward(sp.ceiling) == bm.Geometric(1 - exp(-r))
    assert (bm.Binomial(n, p) * bm.Binomial(k, p)).pushforward(lambda i, j: i + j) == bm.Binomial(n + k, p)
    assert (bm.Beta(a, b) * bm.Beta(a + b, c)).pushforward(lambda u, v: u * v) == bm.Beta(a, b + c)
    assert (bm.Beta(a, b) * bm.Gamma(a + b, rate=r)).pushforward(lambda u, v: u * v) == bm.Gamma(a, rate=r)
    assert (bm.Geometric(HALF) ** 8).pushforward(sp.Min) == bm.Geometric(R(255, 256))


@pytest.mark.parametrize("angle", [0, 1, sp.pi / 2, -2])
def test_polar_coordinates_also_on_the_axes(angle):
    polar = (bm.Normal(0, 1) ** 2).pushforward(lambda u, v: (sp.sqrt(u**2 + v**2), sp.atan2(v, u)))
    assert float(polar.density((2, angle))) == pytest.approx(float(sp.exp(-2) / sp.pi))
    plane = (bm.Exponential(1) * bm.Uniform(0, 2 * sp.pi)).pushforward(
        lambda r, t: (r * sp.cos(t), r * sp.sin(t))
    )
    assert float(plane.density((sp.cos(angle), sp.sin(angle)))) == pytest.approx(
        float(1 / (2 * sp.pi * sp.E))
    )


def test_images_that_are_members_of_a_family():
    assert (bm.Normal(0, 1) ** 2).pushforward(lambda u, v: sp.atan2(v, u)) == bm.Uniform(-sp.pi, sp.pi)
    assert (bm.Exponential(2) ** 2).pushforward(lambda u, v: u - v).family is bm.Laplace


@pytest.mark.parametrize("share", [0, 1])
def test_a_slope_that_vanishes_for_one_value_of_a_symbol(share):
    m = sp.Symbol("m", real=True)
    density = (bm.Uniform(0, 1) ** 2).pushforward(lambda u, v: m * u + (1 - m) * v).density(sp.Rational(1, 3))
    assert density.subs(m, share) == 1


def test_pieces_whose_shared_end_is_written_in_two_ways():
    stepped = bm.Normal(0, 1).weight(lambda x: 1 + bm.indicator(x > 1)).normalize()
    image = stepped.pushforward(lambda x: 1 / (1 + sp.exp(-x)))
    assert float(image.density(sp.S.Half)) == pytest.approx(4 * float(stepped.density(0)))


@pytest.mark.parametrize(("statistic", "law"), [(sp.Max, (200, 1)), (sp.Min, (1, 200))])
def test_the_extremes_of_many_coordinates(statistic, law):
    assert (bm.Uniform(0, 1) ** 200).pushforward(statistic) == bm.Beta(*law)


@pytest.mark.parametrize("statistic", [sum, max, min])
def test_a_statistic_of_one_draw_is_that_draw(statistic):
    assert (bm.Normal(0, 1) ** 1).pushforward(statistic) == bm.Normal(0, 1)


def test_a_root_keeps_its_digits_where_its_equation_cancels():
    x = sp.Symbol("x")
    F = sp.Lambda(
        x, sp.integrate(x**21 * (1 - x) ** 12, x) * sp.factorial(34) / sp.factorial(21) / sp.factorial(12)
    )
    found = bm.Uniform(0, 1).pushforward(F).cdf(0.75)
    assert abs(found - special.betaincinv(22, 13, 0.75)) <= found.error + 1e-15
