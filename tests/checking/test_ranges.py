"""Claims tried over ranges of parameters."""

import functools
import math
import sys

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm


def test_for_all_tries_a_closed_end_and_not_an_open_one():
    def claim(p):
        return bm.Bernoulli(R(1, 2)) << bm.Bernoulli(p)

    verdict = bm.for_all(claim, p=sp.Interval.Lopen(0, 1))
    assert verdict.status == "refuted"
    assert float(verdict.witness["p"]) == 1
    assert bm.for_all(claim, p=sp.Interval.open(0, 1)).status == "checked"


def test_for_all_finds_where_data_widen_the_posterior():
    def claim(a, b):
        return float(bm.Beta(a + 1, b).variance()) <= float(bm.Beta(a, b).variance())

    def claim_for_an_expected_success(a, b):
        bm.assume(float(a) >= float(b))
        return claim(a, b)

    domains = {"a": sp.Interval(1, 20), "b": sp.Interval(1, 20)}
    verdict = bm.for_all(claim, **domains)
    assert verdict.status == "refuted"
    assert not claim(**verdict.witness)
    assert all(1 <= verdict.witness[name] <= 20 for name in domains)
    assert bm.for_all(claim_for_an_expected_success, **domains).status == "checked"


@pytest.mark.parametrize(
    "domain",
    [
        sp.Interval.open(0, 1),
        sp.Interval.open(3, sp.oo),
        sp.Interval(-sp.oo, -sp.pi),
        sp.S.Naturals,
        sp.Range(10, -sp.oo, -3),
        sp.Range(0, 10**9, 7),
        sp.Union(sp.Interval.open(0, 1), sp.FiniteSet(5)),
        sp.Interval(0, 1) * sp.S.Integers,
        sp.ConditionSet(sp.Symbol("x"), sp.Symbol("x") ** 2 > 2, sp.Reals),
    ],
    ids=str,
)
def test_only_members_are_tried(domain):
    assert bm.for_all(lambda x: domain.contains(x), x=domain).status == "checked"


def test_eulers_polynomial_fails_at_forty():
    assert bm.for_all(lambda n: sp.isprime(n**2 + n + 41), n=sp.S.Naturals0).witness == {"n": 40}


def test_a_finite_domain_is_tried_in_full_and_still_only_checked():
    verdict = bm.for_all(lambda k, s: k < 30, k=range(30), s={"a", "b"})
    assert verdict.status == "checked"
    assert "60 instances" in verdict.reason


def test_nothing_is_checked_when_nothing_was_tried():
    assert bm.for_all(lambda x: bm.assume(x > 2), x=sp.Interval(0, 1)).status == "undecided"
    assert bm.for_all(lambda x: True, x=sp.S.EmptySet).status == "undecided"
    assert bm.for_all(lambda x: bm.Verdict("undecided", "Why."), x=[1]).status == "undecided"


def test_a_claim_that_returns_nothing_or_raises_is_an_error():
    with pytest.raises(TypeError, match="verdict or a bool"):
        bm.for_all(lambda x: None, x=[1])
    with pytest.raises(bm.MeasureError, match="assume"):
        bm.for_all(lambda sd: bm.Normal(0, sd).mass == 1, sd=sp.Interval(0, 1))


@given(st.fractions(-5, 5, max_denominator=9), st.integers(1, 9), st.integers(0, 20))
def test_a_bound_that_misses_a_closed_end_by_the_least_is_refuted_there(low, length, digits):
    high = R(low + length)
    assert bm.for_all(lambda x: x <= high, x=sp.Interval(low, high)).status == "checked"
    assert bm.for_all(lambda x: x < high - R(1, 10**digits) / 2, x=sp.Interval(low, high)).witness == {
        "x": high
    }


@pytest.mark.parametrize(
    "claim",
    [
        lambda x: sp.sin(x) ** 2 + sp.cos(x) ** 2 == 1,
        lambda x: (x + sp.pi) ** 2 == x**2 + 2 * sp.pi * x + sp.pi**2,
        lambda x: (x + 1) / (2 * x + 2) == 0.5,
        lambda x: (sp.log(6 * x), 1) == (sp.log(2) + sp.log(3 * x), 1),
        lambda x: sp.log(6 * x) in [0, sp.log(2) + sp.log(3 * x)],
        lambda x: sp.Matrix([sp.log(6 * x)]) == sp.Matrix([sp.log(2) + sp.log(3 * x)]),
        lambda x: bm.Normal(sp.log(6 * x), 1) == bm.Normal(sp.log(2) + sp.log(3 * x), 1),
        lambda x: math.sqrt(x + 1) ** 2 == x + 1,
        lambda x: np.all(np.array([sp.log(6 * x)]) == [sp.log(2) + sp.log(3 * x)]),
        functools.cache(lambda x: sp.log(6 * x) == sp.log(2) + sp.log(3 * x)),
        functools.partial(lambda f, x: f(x) == 1, lambda x: sp.cosh(x) ** 2 - sp.sinh(x) ** 2),
    ],
)
def test_a_true_claim_is_not_refuted_by_how_its_numbers_are_written(claim):
    assert bm.for_all(claim, x=sp.FiniteSet(1, 2)).status == "checked"


def test_a_false_claim_does_not_pass_by_how_its_numbers_are_written():
    assert bm.for_all(lambda x: sp.sin(x) ** 2 + sp.cos(x) ** 2 != 1, x=sp.Range(1, 3)).witness == {"x": 1}


def divergence(shift):
    """An `Estimate` of log(1 + shift²/4), the divergence of two Cauchy laws, that is a little too large."""
    return bm.Estimate(math.log1p(float(shift) ** 2 / 4) + 1e-13, 1e-12)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (lambda s: divergence(s) <= sp.log(1 + s**2 / 4), "checked"),
        (lambda s: divergence(s) >= math.log(1 + s**2 / 4), "checked"),
        (lambda s: 4 * (math.exp(divergence(s)) - 1) - s**2 == 0, "checked"),
        (lambda s: float(divergence(s)) - sp.log(1 + s**2 / 4) <= 0, "checked"),
        (lambda s: divergence(s) < sp.log(1 + s**2 / 4), "undecided"),
        (lambda s: divergence(s) <= sp.log(1 + s**2 / 4) - 1e-7, "refuted"),
        (lambda s: divergence(s) == sp.log(1 + s**2 / 4) and s < 3, "refuted"),
        (lambda s: float(s) < 3, "refuted"),
    ],
)
def test_a_comparison_allows_for_the_error_of_an_estimate_and_no_more(claim, status):
    assert bm.for_all(claim, s=sp.FiniteSet(R(1, 3), 1, 3)).status == status


def test_a_claim_sees_its_objects_as_they_are_and_keeps_its_effects():
    seen, calls = [], 0

    def claim(x, scale=sp.pi):
        nonlocal calls
        import fractions

        calls += 1
        seen.append(x)
        with pytest.raises(bm.MeasureError):
            bm.Normal(0, -x)
        model = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, x))
        return (
            isinstance(x, sp.Integer)
            and bm.Lebesgue().mass is sp.oo
            and bm.Finite({k: fractions.Fraction(1, 2) for k in (x, scale)}).mean() == (x + scale) / 2
            and model.posterior(0).variance() == x**2 / (1 + x**2)
            and np.isclose(np.array([float(x)]).sum(), int(x))
        )

    assert bm.for_all(claim, x=sp.Range(1, 3)).status == "checked"
    assert (calls, seen, type(seen[1])) == (2, [1, 2], sp.Integer)


def test_a_claim_means_the_same_under_a_debugger():
    tracer, before = lambda *_: None, sys.gettrace()
    sys.settrace(tracer)
    try:
        verdict = bm.for_all(lambda x: sys.gettrace() is tracer and (x + 1) / (2 * x + 2) == 0.5, x=[R(1)])
    finally:
        sys.settrace(before)
    assert verdict.status == "checked"


def test_a_false_equation_is_still_refuted():
    assert bm.for_all(lambda x: sp.sin(x) ** 2 == 1 - sp.cos(x), x=sp.Range(3)).witness == {"x": 1}


def test_the_rationals_are_a_domain():
    assert bm.for_all(lambda x: x**2 != 2, x=sp.S.Rationals).status == "checked"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1]}, "cannot be called with y"),
        ({"x": [1], "rng": "a"}, "rng"),
        ({"x": 3}, "domain of x"),
        ({"x": sp.Interval(0, 1)}, "bm.assume"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(TypeError, match=message):
        bm.for_all(lambda x: 1 / x > 0, **arguments)


def test_for_all_goes_to_extremes_and_downhill_and_gives_round_numbers():
    tiny = bm.for_all(lambda p: bm.less_equal(-sp.log(p), 15), p=sp.Interval.open(0, 1))
    assert tiny.witness == {"p": R(1, 10**7)}
    assert tiny.witness.code == "p = sp.Rational(1, 10000000)"
    narrow = bm.for_all(lambda x: (x - R(4321, 1000)) ** 2 + 1 >= 1 + R(1, 10**4), x=sp.Interval(0, 10))
    assert abs(narrow.witness["x"] - R(4321, 1000)) < R(1, 100)
    assert bm.for_all(lambda n: n * n <= 250 * n, n=sp.S.Naturals).witness["n"] > 250


def test_a_power_with_a_long_fraction_does_not_stall_the_search():
    verdict = bm.for_all(lambda p: sp.exp(p * sp.log(7)) <= 1 + 6 * p, p=sp.Interval(0, 1))
    assert verdict.status == "checked"


def test_less_equal_allows_for_cancellation_in_a_claim():
    def claim(x):
        return bm.less_equal(math.exp(x) - 1 - x, x**2 * math.exp(x) / 2)

    assert bm.for_all(claim, x=sp.Interval(0, 1)).status == "checked"


@pytest.mark.parametrize(
    "claim",
    [
        lambda x: math.log(1 + x) <= x,
        lambda x: math.exp(-x) > 0,
        lambda x: np.exp(float(x)) <= sp.exp(x) + 1,
        lambda x: math.isclose(math.exp(x / 1000) - 1, math.expm1(x / 1000), rel_tol=1e-8),
    ],
)
def test_the_failings_of_floats_at_extremes_refute_nothing(claim):
    assert bm.for_all(claim, x=sp.Interval(0, sp.oo)).status == "checked"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        (lambda z: bm.Normal(0, 1).ccdf(z) <= 0.5 * math.exp(-z * z / 2), "checked"),
        (lambda z: math.exp(-z * z) > 0, "checked"),
        (lambda z: math.tanh(z) < 1, "checked"),
        (lambda z: 1 + 0.5**z > 1, "checked"),
        (lambda z: bm.Normal(0.0, 1.0).cdf(z) < 1, "undecided"),
        (lambda z: float(z) * 1e307 <= sp.exp(1000), "undecided"),
        (lambda z: math.sqrt(z) < 10, "refuted"),
        (lambda z: math.log(1 + z) < z, "refuted"),
    ],
)
def test_what_floats_round_away_refutes_nothing(claim, status):
    assert bm.for_all(claim, z=sp.FiniteSet(0, 1, 100)).status == status


def test_a_float_end_is_the_decimal_that_was_typed():
    verdict = bm.for_all(lambda x: math.exp(x) <= 1 + x + x**2, x=sp.Interval(-5, 1.8))
    assert verdict.witness == {"x": R(9, 5)}
