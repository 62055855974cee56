"""Integrals in several dimensions, against closed forms and published analyses."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import special
from sympy import Rational as R
from sympy import exp, gamma, oo, pi, sqrt

import bayesmeasure as bm
from bayesmeasure.core.errors import LimitError, NotIntegrableError, UndecidedError
from bayesmeasure.quadrature import integrate
from bayesmeasure.symbolic.algebra import power
from bayesmeasure.symbolic.nodes import (
    Axis,
    Continuous,
    Discrete,
    Opaque,
    Payload,
    Pending,
    RowProduct,
    Rows,
    column,
)

a, b, s, k = Continuous("a"), Continuous("b"), Continuous("s"), Discrete("k")
x, y = column(0), column(1)
PLANE, SQUARE = [(a, -oo, oo), (b, -oo, oo)], [(a, 0, 1), (b, 0, 1)]


def integral(weight, cell, factor=1):
    return integrate(Pending.of(sp.S(weight), sp.S(factor), [Axis(*map(sp.S, axis)) for axis in cell]))


def mean(weight, cell, factor):
    return float(integral(weight, cell, factor).centre / integral(weight, cell).centre)


def over(factor, *columns):
    return RowProduct(factor, Payload(Rows(tuple(np.asarray(c, dtype=float) for c in columns))))


def logistic_rows(line, n, *columns):
    p = 1 / (1 + exp(-line))
    return over(p**x * (1 - p) ** (n - x), *columns)


def scattered(n, root):
    return np.arange(1, n + 1) * np.sqrt(root) % 1


def indicator(condition):
    return sp.Piecewise((1, condition), (0, True))


CONVERGENT = {
    "correlated": (exp(-(a**2) - b**2 + R(199, 100) * a * b), PLANE, pi / sqrt(1 - R(199, 200) ** 2)),
    "far and narrow": (
        exp(-((a - 10**9) ** 2) - 10**12 * (b - 5) ** 2 * (1 + (a - 10**9) ** 2))
        * sqrt(1 + (a - 10**9) ** 2),
        PLANE,
        pi / 10**6,
    ),
    "heavy tails": ((1 + a**2 + b**2) ** R(-3, 2), PLANE, 2 * pi),
    "banana": (exp(-(a**2) / 8 - (b - a**2) ** 2 * 10), PLANE, pi * sqrt(R(8, 10))),
    "funnel": (exp(-(a**2) / 18 - b**2 * exp(-a) / 2 - a / 2), PLANE, 6 * pi),
    "two modes": (
        exp(-((a - 30) ** 2) - (b - a) ** 2) + exp(-((a + 9) ** 2) * 10**4 - b**2) * 100,
        PLANE,
        2 * pi,
    ),
    "needle in three": (
        exp(-(a**2) - (b - a) ** 2 - s**2) * (1 + 10**4 * exp(-(10**8) * (s - 1) ** 2)),
        [*PLANE, (s, -oo, oo)],
        pi ** R(3, 2) * (1 + exp(-R(10**8, 10**8 + 1)) * 10**4 / sqrt(10**8 + 1)),
    ),
    "singular simplex": (
        power(a * b, R(-9, 10)) * power(1 - a - b, R(-1, 2)),
        [(a, 0, 1), (b, 0, 1 - a)],
        gamma(R(1, 10)) ** 2 * sqrt(pi) / gamma(R(7, 10)),
    ),
    "kink on the diagonal": (abs(a - b), SQUARE, R(1, 3)),
    "pole on the diagonal": (abs(a - b) ** R(-1, 2), SQUARE, R(8, 3)),
    "disc": (indicator(a**2 + b**2 < 1), SQUARE, pi / 4),
    "far corner": (
        exp(-(a**2) - (b - a) ** 2),
        [(a, 12, oo), (b, a + 7, oo)],
        pi / 4 * sp.erfc(12) * sp.erfc(7),
    ),
    "apart": (exp(-(a**2)) / (1 + b**2), PLANE, pi ** R(3, 2)),
    "sum of integrals": (a**k * exp(-2 * a) / sp.factorial(k), [(k, 0, oo), (a, 0, oo)], 1),
    "integral of sums": (a**k * exp(-2 * a) / sp.factorial(k), [(a, 0, oo), (k, 0, oo)], 1),
    "change point": (
        a**k * b ** (40 - k) * exp(-a - b) / gamma(k + 1) / gamma(41 - k),
        [(a, 0, oo), (b, 0, oo), (k, 1, 39)],
        39,
    ),
    "scale mixture": (exp(-(a**2 + (b - a) ** 2) / s - s) * s**2, [*PLANE, (s, 0, oo)], 6 * pi),
    "kink in three": (abs(a - b) * exp(-s * (1 + a)) * (1 + a), [*SQUARE, (s, 0, oo)], R(1, 3)),
}


@pytest.mark.parametrize("name", CONVERGENT)
def test_the_ball_is_small_and_covers_the_integral(name):
    weight, cell, want = CONVERGENT[name]
    centre, radius = integral(weight, cell)
    want = mpmath.mpf(sp.N(want, 30))
    assert abs(centre - want) <= min(radius, 1e-7 * want)
    assert radius < 5e-7 * want


def test_bioassay_means():
    """Racine et al. (1986), under a flat prior."""
    weight = logistic_rows(a + b * y, 5, [0, 1, 3, 5], [-0.86, -0.30, -0.05, 0.73])
    assert mean(weight, PLANE, a) == pytest.approx(1.314706832, rel=1e-7)
    assert mean(weight, PLANE, b) == pytest.approx(11.63555609, rel=1e-7)
    below = integral(weight, [(a, -oo, oo), (b, -oo, 0)]).centre / integral(weight, PLANE).centre
    assert float(below) == pytest.approx(4.010980169e-06, rel=1e-7)


def test_a_line_with_student_errors():
    ys = [1.2, 1.1, 2.4, 2.2, 3.5, 3.1, 4.3, 9.0, 4.6, 5.9, 5.8, 6.7]
    likelihood = over((1 + ((x - a - b * y) / s) ** 2 / 4) ** R(-5, 2) / s, ys, range(12))
    weight, cell = exp(-(a**2 + b**2) / 200 - sp.log(s) ** 2 / 2) / s * likelihood, [*PLANE, (s, 0, oo)]
    assert [mean(weight, cell, v) for v in (a, b, s)] == pytest.approx(
        [1.032036619, 0.5069962418, 0.6064767784], rel=1e-7
    )


def test_many_rows_in_one_dimension_agree_with_a_fine_grid():
    data = 500 + np.tan(np.pi * (scattered(5000, 2) - 0.5))
    grid = 500 + np.linspace(-0.3, 0.3, 101)
    log = -np.log1p((data - grid[:, None]) ** 2).sum(axis=1)
    weight = over(1 / (1 + (x - a) ** 2), data)
    assert mean(weight, PLANE[:1], a) == pytest.approx(special.softmax(log) @ grid, rel=1e-12)


def test_five_coefficients_by_quasi_monte_carlo():
    columns = [np.floor(5 * scattered(40, root)) - 2 for root in (2, 3, 5, 7)]
    ys = scattered(40, 11) < special.expit(0.5 + np.dot([1, -0.5, 0.25, 0], columns))
    first, *others = betas = [Continuous() for _ in range(5)]
    line = first + sum(beta * column(j) for j, beta in enumerate(others, 1))
    weight = logistic_rows(line, 1, ys, *columns) * exp(-sum(v**2 for v in betas) / 8) / sqrt(8 * pi) ** 5
    cell = [(beta, -oo, oo) for beta in betas]
    centre, radius = integral(weight, cell)
    assert abs(centre - mpmath.exp(-27.4179944)) < radius + 1e-5 * centre < 1e-3 * centre
    assert mean(weight, cell, others[0]) == pytest.approx(1.3983359, rel=1e-3)


def test_absolute_deviations_of_many_rows_agree_with_the_sum_over_pieces():
    data = np.sort(special.logit(scattered(20_000, 2)))
    log = -np.array([np.abs(data - m).sum() for m in data[8000:12_000]])
    slopes = len(data) - 2.0 * np.arange(8001, 12_000)
    pieces = (
        np.exp(log[:-1] - log.max())
        * np.diff(data[8000:12_000])
        * special.exprel(np.diff(data[8000:12_000]) * slopes)
    )
    centre, _ = integral(over(exp(-abs(x - a)), data), PLANE[:1])
    assert float(mpmath.log(centre)) == pytest.approx(log.max() + np.log(pieces.sum()), abs=1e-9)


def test_a_hierarchical_model_is_integrated_group_by_group():
    def normal(z, variance):
        return exp(-(z**2) / (2 * variance)) / sqrt(2 * pi * variance)

    effects, observed = [Continuous() for _ in range(3)], [28, 8, -3]
    prior, top = normal(a, 25) / (25 + s**2), [PLANE[0], (s, 0, oo)]
    full = prior * sp.prod(
        normal(e - a, s**2) * normal(e - o, 100) for e, o in zip(effects, observed, strict=True)
    )
    reduced = prior * sp.prod(normal(o - a, 100 + s**2) for o in observed)
    got = mean(full, [*top, *((e, -oo, oo) for e in effects)], effects[0])
    assert got == pytest.approx(mean(reduced, top, (100 * a + 28 * s**2) / (100 + s**2)), rel=1e-7)


def test_a_change_point_in_rows_of_counts():
    counts = np.array([4, 5, 3, 6, 1, 0, 2, 1])
    rate = sp.Piecewise((a, y < k), (b, True))
    weight = over(rate**x * exp(-rate), counts, range(8))
    want = sum(
        special.factorial(counts[:j].sum())
        / j ** (counts[:j].sum() + 1.0)
        * special.factorial(counts[j:].sum())
        / (8 - j) ** (counts[j:].sum() + 1.0)
        for j in range(1, 8)
    )
    assert float(integral(weight, [(k, 1, 7), (a, 0, oo), (b, 0, oo)]).centre) == pytest.approx(
        want, rel=1e-9
    )


def test_a_region_in_five_dimensions_has_an_honest_error():
    variables = [Continuous() for _ in range(5)]
    centre, radius = integral(indicator(sum(v**2 for v in variables) < 1), [(v, 0, 1) for v in variables])
    assert abs(centre - mpmath.pi**2 / 60) < radius < 1e-2 * centre


def test_a_moment_that_diverges_only_far_along_a_ridge():
    assert integral(exp(-((a - b) ** 2)) * (40 + (a + b) ** 2) ** -20, PLANE, exp(a)).centre == mpmath.inf


def test_a_ridge_that_data_do_not_identify_diverges():
    assert integral(exp(-((a - b) ** 2)), PLANE).centre == mpmath.inf


def test_separated_data_under_a_flat_prior_diverge():
    assert integral(logistic_rows(a + b * y, 1, [0, 0, 1, 1], [-2, -1, 1, 3]), PLANE).centre == mpmath.inf


def test_an_improper_scale_prior_diverges_although_its_plateau_is_low():
    weight = over(exp(-((x - a) ** 2) / (2 + 2 * s**2)) / sqrt(1 + s**2), [-20, -5, 0, 7, 18]) / s
    assert integral(weight, [(a, -oo, oo), (s, 0, oo)]).centre == mpmath.inf


def test_moments_of_heavy_tails_are_infinite_or_undefined():
    weight = (1 + a**2 + b**2) ** R(-3, 2)
    assert integral(weight, PLANE, b**2).centre == mpmath.inf
    with pytest.raises(NotIntegrableError):
        integral(weight, PLANE, a)


def test_a_divergent_integral_in_many_dimensions_gets_no_number():
    variables = [Continuous() for _ in range(5)]
    with pytest.raises(UndecidedError):
        integral((1 + sum(v**2 for v in variables)) ** R(-5, 2), [(v, -oo, oo) for v in variables])


def test_eleven_dimensions_are_refused():
    variables = [Continuous() for _ in range(11)]
    with pytest.raises(LimitError, match="PyMC or NumPyro"):
        integral(exp(-(sum(variables) ** 4)), [(v, 0, 1) for v in variables])


@pytest.mark.parametrize(
    ("weight", "factor"),
    [(exp(-(a**2) - b**2 - a * b) / (a - 6) ** 2, 1), (exp(-(a**2) - b**2 - a * b), 1 / (a + b - 9) ** 2)],
    ids=str,
)
def test_a_pole_far_out_in_the_tail_diverges(weight, factor):
    assert integral(weight, PLANE, factor).centre == mpmath.inf


def test_a_faint_pole_at_one_point_makes_the_integral_infinite():
    assert integral(exp(-(a**2) - b**2) / ((a - 5) ** 2 + (b - 4) ** 2), PLANE).centre == np.inf


@pytest.mark.parametrize("d", [2, 5])
def test_separated_data_diverge_however_narrow_the_wedge(d):
    first, *others = betas = [Continuous() for _ in range(d)]
    columns = [100 + np.arange(12), *(scattered(12, root) for root in (2, 3, 5))][: d - 1]
    line = first + sum(beta * column(j) for j, beta in enumerate(others, 1))
    weight = logistic_rows(line, 1, np.arange(12) > 5, *columns)
    assert integral(weight, [(beta, -oo, oo) for beta in betas]).centre == mpmath.inf


def test_every_mode_of_a_comb_in_three_dimensions_is_found():
    weight = exp(1000 * (sp.cos(a) - 1) - a**2 / 8 - (b - a) ** 2 - (s - b) ** 2)
    harmonics = np.arange(-20, 21)
    want = np.pi * np.sqrt(8 * np.pi) * special.ive(harmonics, 1000) @ np.exp(-2.0 * harmonics**2)
    centre, radius = integral(weight, [*PLANE, (s, -oo, oo)])
    assert abs(centre - want) <= radius < 1e-6 * want


def test_a_light_second_mode_between_rows_of_many_data_is_found():
    data = np.concatenate(
        [0.3 * special.ndtri(scattered(900, 2)), 2.6 + 0.3 * special.ndtri(scattered(899, 3))]
    )
    grid = np.linspace(-1, 4, 1001)
    log = -np.log1p((data - grid[:, None]) ** 2).sum(axis=1)
    got = mean(over(1 / (1 + (x - a) ** 2), data), PLANE[:1], a)
    assert got == pytest.approx(special.softmax(log) @ grid, rel=1e-9)


@pytest.mark.parametrize(
    ("profile", "d", "want"),
    [(lambda r: (1 + r) ** -3, 4, pi**2 / 2), (lambda r: exp(-sqrt(r)), 5, 64 * pi**2)],
)
def test_heavy_tails_and_cusps_in_many_dimensions_have_an_honest_error(profile, d, want):
    variables = [Continuous() for _ in range(d)]
    centre, radius = integral(profile(sum(v**2 for v in variables)), [(v, -oo, oo) for v in variables])
    assert abs(centre - float(want)) <= radius < 1e-2 * centre


def test_the_rate_before_a_change_point_may_be_the_outer_variable():
    counts, exposure = np.array([4, 5, 3, 6, 1, 0, 2, 1]), np.array([1, 2, 1, 2, 1, 3, 1, 1])
    rate = sp.Piecewise((a, y < k), (b, True))
    weight = over(rate**x * exp(-rate * column(2)), counts, range(8), exposure)
    n, time = counts.cumsum()[:-1], exposure.cumsum()[:-1]
    masses = special.factorial(n) / time ** (n + 1.0) * special.factorial(22 - n) / (12 - time) ** (23.0 - n)
    got = mean(weight, [(a, 0, oo), (k, 1, 7), (b, 0, oo)], a)
    assert got == pytest.approx(masses @ ((n + 1) / time) / masses.sum(), rel=1e-8)


def test_a_small_bump_of_a_python_function_on_the_plane_is_found():
    bump = Opaque(Payload(lambda u, v: 1 + np.exp(-3000 * ((u - 1) ** 2 + v**2))), a, b)
    centre, radius = integral(exp(-(a**2) - b**2), PLANE, bump)
    assert abs(centre - np.pi * (1 + np.exp(-3000 / 3001) / 3001)) <= radius < 1e-6


def test_a_narrow_second_peak_of_a_python_function_is_found():
    def f(u, v):
        return math.exp(-(u * u + v * v) / 2) + 400 * math.exp(-200 * ((u - 3.3) ** 2 + (v + 4.1) ** 2))

    assert (bm.Lebesgue() ** 2).integrate(f) == pytest.approx(4 * math.pi, rel=1e-6)


def test_the_larger_of_two_cantor_variables_and_of_three():
    mean = (bm.Cantor() ** 2).pushforward(sp.Max).mean()
    assert abs(mean - 0.7) <= mean.error < 1e-7
    with pytest.raises(bm.UndecidedError, match="Cantor"):
        (bm.Cantor() ** 3).pushforward(sp.Max).mean()


def test_an_unevaluated_integral_in_the_integrand():
    law = bm.Beta(1, sp.S.Half).weight(lambda x: 1 / (1 + x**2)).normalize()
    assert law.integrate(law.cdf) == pytest.approx(0.5, abs=1e-9)
