"""Inequalities between numbers, formulas and random variables."""

import math
import pickle

import pytest
import sympy as sp
from corpus.cases import CASES
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm

a, b, s = sp.symbols("a b s", positive=True)
p, q, t = sp.symbols("p q t", real=True)
n = sp.Symbol("n", integer=True, positive=True)
SLICE = {
    "Gordon's lower bound": "proved",
    "Pinsker for coins": "proved",
    "a spiked density": "proved",
    "Z channel's capacity": "proved",
    "cross-entropy on a simplex": "proved",
    "Stirling from below": "checked",
}


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.name.split(", with")[0] in SLICE], ids=lambda c: c.name
)
def test_a_slice_of_the_corpus(case):
    verdict = case.verdict()
    assert verdict.status == (SLICE[case.name] if case.is_true else "refuted")
    assert case.is_true or case.is_shown_false_by(verdict.witness)


@pytest.mark.parametrize(
    ("left", "right", "where", "status"),
    [
        (sp.exp(sp.pi * sp.sqrt(163)), 640320**3 + 744, None, "proved"),
        (640320**3 + 744, sp.exp(sp.pi * sp.sqrt(163)), None, "refuted"),
        (10**9, sp.oo, None, "proved"),
        (0.1 + 0.2, 0.3, None, "checked"),
        (bm.Estimate(1.0005, 1e-3), 1, None, "checked"),
        (bm.Estimate(1.0005, 1e-6), 1, None, "refuted"),
        (bm.Estimate(1.0005, 1e-3), 1 + t**2, None, "checked"),
        (7 * n, n**2 + 12, None, "proved"),  # false between 3 and 4
        (7 * s, s**2 + 12, None, "refuted"),
        (p * sp.sqrt(1 - p), 1, None, "proved"),
        (1, t**2, (t <= -1) | (t >= 1), "proved"),
        (1, t**2, (t <= -1) | (t >= 0.999), "refuted"),
        (p + q, sp.sqrt(2), sp.Eq(p**2 + q**2, 1), "proved"),
        (p + q, R(1414, 1000), sp.Eq(p**2 + q**2, 1), "refuted"),
        (sp.Piecewise((2, sp.Eq(t, R(22, 7))), (0, True)), 1, None, "refuted"),
        (sp.floor(t), t - R(1, 10**9), (t > 0) & (t <= 1), "refuted"),
        (1 / t, 1, (t >= -1) & (t <= R(1, 10**12)), "refuted"),  # beyond a pole
        ((-1) ** n / n, 0, None, "refuted"),
        (t, 0, (t > 1) & (t < 0), "undecided"),
    ],
    ids=str,
)
def test_each_kind_of_side_and_condition(left, right, where, status):
    verdict = bm.less_equal(left, right, where=where)
    assert verdict.status == status
    if status == "refuted" and verdict.witness:
        assert (left - right).subs(verdict.witness) > 0
        assert where is None or where.subs(verdict.witness)


def test_a_true_claim_says_where_it_is_tightest():
    assert bm.less_equal(sp.log(s), s - 1).tightest == {s: 1}
    verdict = bm.less_equal(-2, 2 * b + a - 3 * sp.log(a) - sp.log(b))
    assert verdict.tightest == {a: 3, b: R(1, 2)}
    assert repr(pickle.loads(pickle.dumps(verdict))) == repr(verdict)


def test_an_integral_with_no_closed_form_is_searched_too():
    risk = bm.Normal(1, 1).integrate(lambda u: sp.log(1 + (u - t) ** 2))  # at least 0.5335
    verdict = bm.less_equal(R(1, 2), risk, where=abs(t) <= 3)
    assert verdict.status == "checked"
    assert abs(verdict.tightest[t] - 1) < 0.01
    assert bm.less_equal(R(534, 1000), risk, where=abs(t) <= 3).status == "refuted"


def test_a_refutation_gives_both_numbers():
    assert bm.less_equal(s**2, s).reason == "The left side is larger at s = 2: they are 4 and 2."
    assert bm.equal(R(1, 3), R(2, 7)).reason.endswith("they are 1/3 and 2/7.")
    assert "3.1415927 and 3.1415926" in bm.equal(3.1415927, 3.1415926).reason
    assert "262537412640768743.9999999999" in bm.equal(sp.exp(sp.pi * sp.sqrt(163)), 640320**3 + 744).reason


def test_equal_takes_a_condition():
    left, right = sp.sqrt(1 - 4 * p * (1 - p)), 1 - 2 * p
    assert bm.equal(left, right, where=p <= R(1, 2))
    assert R(1, 2) < bm.equal(left, right, where=p <= 0.501).witness[p] <= R(501, 1000)
    assert bm.equal(bm.Normal(abs(t), 1), bm.Normal(t, 1), where=t > 0).status == "proved"
    assert bm.equal(sp.log(s) <= s - 1, True).status == "proved"


def test_random_variables_are_ordered_almost_surely():
    U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
    assert bm.less_equal(U * V + (U == V).indicator, U)
    witness = bm.less_equal(U + V, R(199, 100)).witness
    assert bm.P(witness) > 0
    assert bm.P(witness & (R(199, 100) >= U + V)) == 0
    assert bm.less_equal(s * U, U, where=s < 1)
    assert not bm.less_equal(s * U, U, where=s < 2)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("1", 2), TypeError),
        ((math.nan, 1), bm.MeasureError),
        ((t, 1, t == 0), TypeError),
        ((t, 1, t), TypeError),
    ],
)
def test_bad_input_is_refused(arguments, error):
    with pytest.raises(error):
        bm.less_equal(*arguments)


@settings(max_examples=3)
@given(st.fractions(-3, 3, max_denominator=20), st.integers(1, 12))
def test_a_tangent_is_proved_and_one_raised_by_a_hair_is_refuted(x, digits):
    tangent = sp.exp(R(x)) * (1 + t - R(x))
    assert bm.less_equal(tangent, sp.exp(t)).status == "proved"
    raised = tangent + R(1, 10**digits)
    assert (raised - sp.exp(t)).subs(bm.less_equal(raised, sp.exp(t)).witness).n(50) > 0


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sp.sin(n), 1 - R(1, 10**12)),
        (R(1, 10**9), abs(sp.sin(n))),
        (n * sp.sqrt(2) - sp.floor(n * sp.sqrt(2)), 1 - R(1, 10**11)),
        (sp.sin(n) + sp.cos(sp.sqrt(2) * n), 2 - R(1, 10**9)),
    ],
)
def test_a_periodic_bound_that_fails_at_rare_whole_numbers(left, right):
    witness = bm.less_equal(left, right).witness
    assert witness[n].is_Integer
    assert (left - right).subs(witness).evalf(50) > 0


def test_a_periodic_bound_is_checked_only_if_it_holds_at_every_phase():
    assert bm.less_equal(sp.sin(n) + sp.cos(2 * n), R(9, 8))
    assert bm.less_equal(sp.sin(sp.pi * n / 7), R(98, 100))
    assert bm.less_equal(sp.sin(n**2), 1 - R(1, 10**12)).status == "undecided"


def test_a_bound_on_sums_that_fails_only_for_many_data():
    i, x = sp.Symbol("i", integer=True), sp.IndexedBase("x", positive=True)
    total, squares = (sp.Sum(x[i] ** k, (i, 0, n - 1)) for k in (1, 2))
    witness = bm.less_equal(total**2, 100 * squares).witness
    data = [witness[x[k]] for k in range(witness[n])]
    assert sum(data) ** 2 > 100 * sum(datum**2 for datum in data)
