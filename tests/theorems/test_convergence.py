"""Dominated and monotone convergence and Fatou's lemma, with the ways in which mass escapes."""

import math

import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, black_box
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from verdicts import assert_counterexample, assert_holds

import bayesmeasure as bm

UNIT = sp.Interval(0, 1)
unit, half_line = bm.Lebesgue(UNIT), bm.Lebesgue(sp.Interval(0, sp.oo))
counting = bm.Counting(sp.S.Naturals)
SMALL = st.integers(0, 20).map(lambda digits: R(1, 10**digits))


def test_dominated_convergence_for_a_bounded_sequence():
    verdict = bm.theorems.dominated_convergence(lambda n, x: x + x**n, bm.Lebesgue(UNIT))
    assert_holds(verdict)
    assert_close(verdict.lhs, 0.5)
    assert_close(verdict.rhs, 0.5)


def spike(n, x):
    return n * bm.indicator((x > 0) & (n * x < 1))


def test_dominated_convergence_fails_when_mass_escapes():
    verdict = bm.theorems.dominated_convergence(spike, bm.Lebesgue(UNIT))
    assert_counterexample(verdict)
    assert_close(verdict.lhs, 0, abs=1e-12)
    assert_close(verdict.rhs, 1)


def test_fatou_can_be_strict_and_needs_a_lower_bound():
    strict = bm.theorems.fatou(spike, bm.Lebesgue(UNIT))
    assert_holds(strict)
    assert_close(strict.lhs, 0, abs=1e-12)
    assert_close(strict.rhs, 1)
    negative = bm.theorems.fatou(lambda n, x: -spike(n, x), bm.Lebesgue(UNIT))
    assert_counterexample(negative)
    assert_close(negative.lhs, 0, abs=1e-12)
    assert_close(negative.rhs, -1)


def test_monotone_convergence_holds_upwards_and_fails_downwards():
    up = bm.theorems.monotone_convergence(lambda n, x: sp.exp(-x) * bm.indicator(x < n), half_line)
    assert_holds(up)
    assert_close(up.lhs, 1)
    assert_close(up.rhs, 1)
    down = bm.theorems.monotone_convergence(lambda n, x: bm.indicator(x > n), half_line)
    assert_counterexample(down)
    assert_close(down.lhs, 0, abs=1e-12)
    assert down.rhs == sp.oo


@pytest.mark.parametrize(
    ("f", "mu", "hypotheses", "lhs", "rhs"),
    [
        (lambda n, x: n * x / (1 + n**2 * x**2), unit, "proved", 0, 0),
        (lambda n, x: sp.sqrt(n) * bm.indicator(x < 1 / n), unit, "proved", 0, 0),
        (lambda n, x: x**n, bm.Lebesgue(sp.Interval(-1, 1)), "proved", 0, 0),
        (lambda n, x: x**n, unit + bm.Dirac(1), "proved", 1, 1),
        (lambda n, x: sp.sin(x) ** n, bm.Lebesgue(sp.Interval(0, sp.pi)), "proved", 0, 0),
        (lambda n, x: n * sp.sin(x / n) / (x * (1 + x**2)), half_line, "proved", math.pi / 2, math.pi / 2),
        (lambda n, x: (1 - x / n) ** n * bm.indicator(x < n), half_line, "checked", 1, 1),
        (lambda n, x: bm.indicator((x > n) & (x < n + 1)) / n, half_line, "refuted", 0, 0),
        (lambda n, x: n * bm.indicator((x > 1 / (n + 1)) & (x < 1 / n)), unit, "refuted", 0, 0),
        (lambda n, x: spike(n, x) / sp.log(n + 1), unit, "refuted", 0, 0),
        (lambda n, k: bm.indicator(sp.Eq(n, k)) / n, counting, "refuted", 0, 0),
        (lambda n, k: bm.indicator(sp.Eq(n, k)), counting, "refuted", 0, 1),
        (lambda n, x: n * x * sp.exp(-n * x**2), unit, "refuted", 0, 0.5),
        (lambda n, x: n if x < 1 / n else 0, unit, "refuted", 0, 1),
    ],
)
def test_domination_is_enough_but_not_needed(f, mu, hypotheses, lhs, rhs):
    verdict = bm.theorems.dominated_convergence(f, mu)
    assert verdict.hypotheses.status == hypotheses
    assert bool(verdict) == (lhs == rhs)
    assert (float(verdict.lhs), float(verdict.rhs)) == pytest.approx((lhs, rhs))


@pytest.mark.parametrize(
    ("f", "mu", "value", "rising"),
    [
        (lambda n, x: sp.Min(n, 1 / sp.sqrt(x)), unit, 2, "proved"),
        (lambda n, x: sp.Min(n, 1 / x), unit, sp.oo, "proved"),
        (lambda n, x: sp.floor(2**n * x) / 2**n, unit, R(1, 2), "checked"),
        (lambda n, k: bm.indicator(k <= n) / k**2, counting, sp.pi**2 / 6, "proved"),
        (lambda n, k: bm.indicator(k <= n) / k, counting, sp.oo, "proved"),
    ],
)
def test_truncations_and_partial_sums_rise_to_the_integral(f, mu, value, rising):
    verdict = bm.theorems.monotone_convergence(f, mu)
    assert_holds(verdict, hypotheses=rising)
    assert_exact(verdict.lhs, value)
    assert_exact(verdict.rhs, value)


def test_an_extrapolated_limit_states_its_error():
    verdict = bm.theorems.dominated_convergence(lambda n, k: n / (n + k) / 2**k, counting)
    assert verdict.status == "checked"
    assert_estimate(verdict.rhs, 1, rel=1e-6)


def test_a_sequence_that_alternates_has_a_lower_limit_but_no_limit():
    def halves(n, x):
        return bm.indicator(sp.Eq(n % 2, 0) ^ (2 * x < 1))

    verdict = bm.theorems.fatou(halves, unit)
    assert (verdict.status, verdict.lhs, verdict.rhs) == ("proved", 0, R(1, 2))
    assert_counterexample(bm.theorems.dominated_convergence(halves, unit))


def test_a_limit_that_is_out_of_reach_is_undecided():
    assert bm.theorems.fatou(lambda n, x: 1 + sp.sin(n**2 * x), unit).status == "undecided"
    opaque = bm.theorems.dominated_convergence(black_box(lambda n, x: math.exp(-n * x)), unit)
    assert opaque.status == "undecided"
    assert "SymPy" in opaque.reason


def test_a_sequence_takes_an_index_and_a_point():
    with pytest.raises(TypeError, match="index"):
        bm.theorems.fatou(lambda x: x, unit)


@settings(max_examples=4)
@given(st.integers(1, 4), SMALL)
def test_the_least_escaping_mass_breaks_each_theorem(power, small):
    for theorem in (bm.theorems.dominated_convergence, bm.theorems.monotone_convergence, bm.theorems.fatou):
        assert_holds(theorem(lambda n, x: x**power * (1 - 1 / n), unit))
        verdict = theorem(lambda n, x: x**power * (1 - 1 / n) - small * spike(n, x), unit)
        assert_counterexample(verdict)
        assert verdict.lhs - verdict.rhs == small


@pytest.mark.parametrize(
    ("f", "lhs", "rhs"),
    [
        (lambda n, x: 1 + sp.sin(n * x), 0, 1),
        (lambda n, x: sp.cos(n * x) ** 2, 0, R(1, 2)),
        (lambda n, x: (1 + x) * (2 + sp.sin(n)), R(3, 2), R(3, 2)),
    ],
)
def test_a_wave_without_a_period_comes_back_to_its_least_value(f, lhs, rhs):
    verdict = bm.theorems.fatou(f, unit)
    assert (verdict.status, verdict.lhs, verdict.rhs) == ("proved", lhs, rhs)
    assert bm.theorems.dominated_convergence(f, unit).hypotheses.steps["f_n converges"].status == "refuted"


def test_an_early_term_without_an_integral_has_no_bearing_on_the_limit():
    verdict = bm.theorems.dominated_convergence(lambda n, x: (1 + x / n) ** -n * sp.sin(x / n), half_line)
    assert (verdict.hypotheses.status, verdict.status, verdict.lhs) == ("refuted", "checked", 0)
    assert abs(verdict.rhs) <= verdict.rhs.error < 1e-6


def test_integrals_that_never_exist_have_no_limit():
    verdict = bm.theorems.dominated_convergence(lambda n, x: x / n, bm.Lebesgue())
    assert_counterexample(verdict)
    assert (verdict.lhs, verdict.rhs) == (0, None)


def test_integrals_without_a_closed_form_may_vanish_or_grow():
    assert_holds(bm.theorems.dominated_convergence(lambda n, x: sp.atan(n * x), bm.Normal(0, 1)), "checked")
    harmonic = bm.theorems.fatou(lambda n, x: (1 - x**n) / (1 - x), unit)
    assert (harmonic.status, harmonic.lhs, harmonic.rhs) == ("proved", sp.oo, sp.oo)
    damped = bm.theorems.fatou(lambda n, x: (1 - x**n) / (1 - x) / (1 + x**2), unit)
    assert (damped.status, damped.lhs, damped.rhs) == ("checked", sp.oo, sp.oo)


def test_a_sequence_that_turns_down_late_is_not_increasing():
    verdict = bm.theorems.monotone_convergence(lambda n, x: n * sp.exp(-n * (1 + x) / 500), unit)
    assert verdict.hypotheses.steps["f_n increases"].status == "refuted"


def test_a_sum_of_dominated_sequences_is_dominated():
    def f(n, x):
        return n * x / (1 + n**2 * x**2) + sp.sqrt(n) * sp.exp(-n * x)

    assert bm.theorems.dominated_convergence(f, unit).hypotheses.status == "proved"


def test_a_term_may_be_a_partial_sum():
    j = sp.Symbol("j", integer=True)
    verdict = bm.theorems.fatou(lambda n, x: sp.Sum(x**j, (j, 0, n)), bm.Finite([R(1, 2), R(1, 3)]))
    assert (verdict.status, verdict.lhs, verdict.rhs) == ("proved", R(7, 4), R(7, 4))


@pytest.mark.parametrize("f", [lambda n, x: x / (n - 1), lambda n, x: sp.oo * bm.indicator(n * x < 1)])
def test_nothing_dominates_a_term_that_is_undefined_or_infinite(f):
    assert bm.theorems.dominated_convergence(f, unit).hypotheses.status == "refuted"


@pytest.mark.parametrize("side", [1, -1])
def test_compound_interest_increases_to_the_exponential(side):
    verdict = bm.theorems.monotone_convergence(lambda n, x: (1 + side * x / n) ** n, unit)
    assert verdict.status == "proved" and verdict.hypotheses.status == "checked"
    assert_exact(verdict.lhs, side * (sp.exp(side) - 1))


def test_an_envelope_without_a_formula_is_integrated_numerically():
    verdict = bm.theorems.dominated_convergence(lambda n, x: n * sp.log(1 + x / n), unit)
    assert (verdict.hypotheses.status, verdict.lhs) == ("checked", R(1, 2))
