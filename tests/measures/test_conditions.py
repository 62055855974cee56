"""Conditions on free symbols."""

import pytest
import sympy as sp
from compare import assert_exact, assert_formula, assert_members, rows
from sympy import Rational as R
from sympy import exp, gamma, log, oo, pi, sqrt

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
HALF = R(1, 2)


def test_moment_generating_function_is_infinite_from_the_rate_on():
    got = bm.Exponential(r).integrate(lambda t: exp(m * t))
    want = sp.Piecewise((r / (r - m), m < r), (oo, True))
    assert_formula(got, want, rows((r, m), (2, 1), (2, -3), (2, 2), (2, 5)))


def test_pareto_mean_is_infinite_up_to_shape_one():
    want = sp.Piecewise((2 * a / (a - 1), a > 1), (oo, True))
    assert_formula(bm.Pareto(a, 2).mean(), want, rows([a], [3], [R(3, 2)], [1], [HALF]))


def test_power_integral_turns_into_a_logarithm_at_exponent_minus_one():
    got = bm.Lebesgue(sp.Interval(1, 2)).integrate(lambda t: t**m)
    want = sp.Piecewise((log(2), sp.Eq(m, -1)), ((2 ** (m + 1) - 1) / (m + 1), True))
    assert_formula(got, want, rows([m], [2], [-1], [R(-5, 2)]))


def test_generating_function_of_a_geometric_law_has_a_radius_of_convergence():
    got = bm.Geometric(R(1, 3)).integrate(lambda j: s**j)
    want = sp.Piecewise((s / (3 - 2 * s), s < R(3, 2)), (oo, True))
    assert_formula(got, want, rows([s], [HALF], [R(5, 4)], [R(3, 2)], [2]))


def test_evidence_of_a_normal_scale_mixture_at_zero_diverges_for_small_shapes():
    got = bm.Model(bm.Gamma(a, rate=1), lambda v: bm.Normal(0, var=v)).evidence(0)
    want = sp.Piecewise((gamma(a - HALF) / (gamma(a) * sqrt(2 * pi)), a > HALF), (oo, True))
    assert_formula(got, want, rows([a], [2], [R(3, 4)], [HALF], [R(1, 4)]))


def test_substituting_into_a_posterior_gives_the_numeric_posterior():
    posterior = bm.Model(bm.Beta(a, b), lambda t: bm.Binomial(10, t)).posterior(k)
    assert posterior.subs({a: 2, b: 3, k: 7}) == bm.Beta(9, 6)
    assert_formula(posterior.subs(k, 7).mean(), (a + 7) / (a + b + 10), rows((a, b), (2, 3), (HALF, 1)))


def test_substitution_rechecks_what_was_taken_for_granted():
    rate = sp.Symbol("rate")
    mu = bm.Exponential(rate)
    assert sp.And(*mu.conditions).subs(rate, 2) == sp.true
    assert sp.And(*mu.conditions).subs(rate, -2) == sp.false
    assert_exact(mu.subs(rate, 2).mean(), HALF)
    with pytest.raises(bm.MeasureError):
        mu.subs(rate, -2)


def test_evidence_at_a_symbol_is_right_on_c0_and_on_cinf():
    got = bm.Model(bm.Uniform(0, 1), lambda t: bm.Uniform(0, t)).evidence(x)
    want = sp.Piecewise((oo, sp.Eq(x, 0)), (-log(x), (x > 0) & (x < 1)), (0, True))
    assert_formula(got, want, rows([x], [R(1, 3)], [0], [-1], [2]))


def test_evidence_of_a_count_at_a_symbol_is_zero_off_the_possible_counts():
    got = bm.Model(bm.Beta(2, 1), lambda t: bm.Binomial(3, t)).evidence(x)
    assert_formula(got, (x + 1) / 10, rows([x], [0], [2], [3]))
    assert_formula(got, 0, rows([x], [-2], [HALF], [4]))


def test_c0_moves_with_the_upper_end_of_the_prior():
    model = bm.Model(bm.Uniform(0, c), lambda t: bm.Uniform(-t, t))
    assert_members(model.C0.xreplace({c: R(3)}), inside=[-4, R(7, 2)], outside=[-2, 1, R(5, 2)])
    assert_members(model.C0.xreplace({c: HALF}), inside=[-2, 1, R(5, 2)], outside=[R(-1, 4), R(1, 3)])
    assert_formula(model.evidence(1), sp.Max(log(c), 0) / (2 * c), rows([c], [3], [HALF]))


def test_a_formula_inherits_what_its_symbol_was_declared_to_be():
    rate, s = sp.symbols("rate s", positive=True)
    with pytest.raises(bm.MeasureError, match="s < 1"):
        bm.Exponential(rate).subs(rate, 1 - s).subs(s, 2)
