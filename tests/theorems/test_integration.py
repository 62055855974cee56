"""Fubini's theorem, the change of variables and the chain rule."""

import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_estimate, assert_exact, black_box
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from verdicts import assert_counterexample, assert_holds

import bayesmeasure as bm

UNIT = sp.Interval(0, 1)
unit, half_line = bm.Lebesgue(UNIT), bm.Lebesgue(sp.Interval(0, sp.oo))
counting = bm.Counting(sp.S.Naturals)
SMALL = st.integers(0, 20).map(lambda digits: R(1, 10**digits))


def test_fubini_for_a_polynomial():
    verdict = bm.theorems.fubini(lambda x, y: x * y**2 + y, bm.Beta(2, 1), bm.Lebesgue(sp.Interval(0, 3)))
    assert verdict.status == "proved"
    assert verdict.hypotheses.status == "proved"
    assert_exact(verdict.lhs, R(21, 2))
    assert_exact(verdict.rhs, R(21, 2))


def test_fubini_fails_without_integrability():
    verdict = bm.theorems.fubini(lambda x, y: (x**2 - y**2) / (x**2 + y**2) ** 2, unit, unit)
    assert_counterexample(verdict)
    assert_estimate(verdict.lhs, math.pi / 4)
    assert_estimate(verdict.rhs, -math.pi / 4)


def test_fubini_fails_on_the_diagonal_without_sigma_finiteness():
    verdict = bm.theorems.fubini(lambda x, y: bm.indicator(sp.Eq(x, y)), bm.Lebesgue(UNIT), bm.Counting(UNIT))
    assert_counterexample(verdict)
    assert (verdict.lhs, verdict.rhs) == (1, 0)


def test_change_of_variables_through_a_map_that_folds():
    verdict = bm.theorems.change_of_variables(
        lambda y: y + 1, lambda x: x**2, bm.Lebesgue(sp.Interval(-1, 2))
    )
    assert_holds(verdict)
    assert_exact(verdict.lhs, 6)
    assert_exact(verdict.rhs, 6)


def test_chain_rule_needs_each_link_to_be_absolutely_continuous():
    assert_holds(bm.theorems.chain_rule(bm.Beta(3, 2), bm.Beta(2, 1), bm.Lebesgue()))
    broken = bm.theorems.chain_rule(bm.Uniform(0, 2), bm.Uniform(0, 1), bm.Lebesgue())
    assert broken.hypotheses.status == "refuted"
    assert broken.status == "refuted"


def staircase(m, n):
    return bm.indicator(sp.Eq(m, n)) - bm.indicator(sp.Eq(m + 1, n))


@pytest.mark.parametrize(
    ("f", "mu", "nu", "sides"),
    [
        (staircase, counting, counting, (0, 1)),
        (lambda m, n: 1 if m == n else -1 if m == n + 1 else 0, counting, counting, (1, 0)),
        (lambda x, y: (x - y) / (x + y) ** 3, unit, unit, (0.5, -0.5)),
        (
            lambda x, y: sp.exp(-x * y) - 2 * sp.exp(-2 * x * y),
            unit,
            bm.Lebesgue(sp.Interval(1, sp.oo)),
            (0.5226637568724862, -0.1704834236874592),
        ),
    ],
)
def test_more_counterexamples_to_fubini(f, mu, nu, sides):
    verdict = bm.theorems.fubini(f, mu, nu)
    assert_counterexample(verdict)
    assert (float(verdict.lhs), float(verdict.rhs)) == pytest.approx(sides)


def test_tonelli_allows_both_sides_to_be_infinite():
    verdict = bm.theorems.fubini(lambda x, y: 1 / (x * y), unit, unit)
    assert_holds(verdict)
    assert verdict.lhs == verdict.rhs == sp.oo


def test_an_opaque_integrand_is_at_most_checked():
    verdict = bm.theorems.fubini(black_box(lambda x, y: math.cos(x * y)), unit, unit)
    assert verdict.status == verdict.hypotheses.status == "checked"
    assert_estimate(verdict.lhs, float(sp.Si(1)))


@pytest.mark.parametrize(
    ("g", "T", "mu", "value"),
    [
        (lambda y: y**2, sp.sin, bm.Lebesgue(sp.Interval(0, 2 * sp.pi)), math.pi),
        (lambda u, v: u * v, lambda x, y: (x + y, x - y), bm.Exponential(1) * bm.Exponential(2), 1.5),
        (lambda y: y, lambda k: k % 3, bm.DiscreteUniform(1, 10), 1),
        ({"low": 1, "high": 5}, lambda x: "low" if x < 1 else "high", bm.Uniform(0, 3), 11 / 3),
    ],
)
def test_change_of_variables_for_each_kind_of_map(g, T, mu, value):
    verdict = bm.theorems.change_of_variables(g, T, mu)
    assert_holds(verdict)
    assert (float(verdict.lhs), float(verdict.rhs)) == pytest.approx((value, value))


def test_chain_rule_with_atoms():
    rho = bm.Dirac(0) + bm.Dirac(1) + bm.Lebesgue()
    verdict = bm.theorems.chain_rule(3 * bm.Dirac(0) + bm.Uniform(0, 2), bm.Dirac(0) + bm.Normal(0, 1), rho)
    assert verdict.status == "proved"
    assert [verdict.rhs(x) for x in (0, R(1, 2), 1)] == [3, R(1, 2), 0]


@settings(max_examples=10)
@given(st.integers(2, 5), SMALL)
def test_the_least_staircase_breaks_fubini(base, small):
    assert bm.theorems.fubini(lambda m, n: R(1, base) ** (m + n), counting, counting).status == "proved"
    verdict = bm.theorems.fubini(
        lambda m, n: R(1, base) ** (m + n) + small * staircase(m, n), counting, counting
    )
    assert verdict.status == "refuted"
    assert_exact(verdict.rhs - verdict.lhs, small)


@settings(max_examples=10)
@given(st.integers(2, 5), SMALL)
def test_change_of_variables_would_notice_a_wrong_jacobian(power, small):
    instance = (lambda y: y + 1, lambda x: x**power, unit)
    assert bm.theorems.change_of_variables(*instance).status == "proved"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "bayesmeasure.measures.terms.sheets._magnitude", lambda slope, facts: abs(slope) * (1 + small)
        )
        assert bm.theorems.change_of_variables(*instance).status == "refuted"


@given(st.integers(1, 5), SMALL)
def test_the_least_overhang_breaks_the_chain_rule(end, small):
    assert_holds(bm.theorems.chain_rule(bm.Uniform(0, end - small / 2), bm.Uniform(0, end), bm.Lebesgue()))
    assert_counterexample(
        bm.theorems.chain_rule(bm.Uniform(0, end + small), bm.Uniform(0, end), bm.Lebesgue())
    )


def test_fubini_sums_large_tables():
    points = bm.Finite(range(1, 301))
    verdict = bm.theorems.fubini(lambda x, y: x - x * y, points, points)
    assert (verdict.hypotheses.status, verdict.status) == ("proved", "proved")
    assert verdict.lhs == verdict.rhs == sp.Rational(301, 2) * (1 - sp.Rational(301, 2))


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_refute_integrals_that_cancel(seed):
    draws = np.random.default_rng(seed).normal(size=7)
    centred = bm.Finite(draws - draws.mean())
    assert_holds(bm.theorems.fubini(lambda x, y: x * y + x - y, centred, centred), "checked", "checked")
    assert_holds(
        bm.theorems.change_of_variables(lambda y: 0.3 * y, lambda x: 1.7 * x, centred), "checked", "checked"
    )


def test_a_wave_is_integrable_where_its_amplitude_is():
    verdict = bm.theorems.fubini(lambda x, y: sp.cos(x + y), bm.Normal(0, 1), bm.Normal(0, 1))
    assert (verdict.hypotheses.status, verdict.lhs, verdict.rhs) == ("proved", 1 / sp.E, 1 / sp.E)


def test_a_wave_may_be_integrable_where_its_amplitude_is_not():
    side = bm.Lebesgue(sp.Interval(0, 1))
    verdict = bm.theorems.fubini(lambda x, y: sp.sin(x) / x * (y - 2), side, side)
    assert verdict.hypotheses.status == "checked"
