"""Grading an answer against a key: any equivalent form passes, and a near miss does not."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm

UNIT = sp.Interval(0, 1)
x, t = sp.symbols("x t", real=True)
w, z = sp.symbols("w z")
y = sp.IndexedBase("y")
a, n = sp.Symbol("a", positive=True), sp.Symbol("n", integer=True, positive=True)
U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates


def test_equal_accepts_a_right_answer_in_another_form():
    a, b = sp.symbols("a b", positive=True)
    assert bm.equal(sp.sqrt(3 + 2 * sp.sqrt(2)), 1 + sp.sqrt(2)).status == "checked"
    assert bm.equal({sp.log(6)}, {sp.log(2) + sp.log(3)}).status == "proved"
    assert bm.equal(sp.beta(a + 1, b) / sp.beta(a, b), a / (a + b)).status == "proved"
    assert bm.equal(sp.ConditionSet(x, x**2 <= x, sp.Reals), UNIT).status == "proved"
    assert bm.equal((bm.Beta(2, 1) + bm.Beta(1, 2)) / 2, bm.Uniform(0, 1)).status == "proved"


def test_equal_refutes_near_misses():
    assert bm.equal(R(1, 3), R(1, 3) + R(1, 10**40)).status == "refuted"
    assert bm.equal(sp.exp(sp.pi * sp.sqrt(163)), 640320**3 + 744).status == "refuted"
    assert bm.equal(sp.sqrt(x**2), x).status == "refuted"
    assert bm.equal(UNIT, sp.Interval.Ropen(0, 1)).status == "refuted"
    assert bm.equal(bm.Normal(0, 2), bm.Normal(0, var=2)).status == "refuted"


def test_a_rounded_answer_is_checked_within_its_tolerance_only():
    assert bm.equal(0.7616, sp.tanh(1), tol=1e-4).status == "checked"
    assert bm.equal(0.7616, sp.tanh(1), tol=1e-7).status == "refuted"


def test_equality_almost_everywhere_depends_on_the_measure():
    def bumped(x):
        return x + bm.indicator(sp.Eq(x, R(1, 3)))

    assert bm.equal(bumped, lambda x: x, ae=bm.Uniform(0, 1)).status == "proved"
    assert bm.equal(bumped, lambda x: x, ae=bm.Uniform(0, 1) + bm.Dirac(R(1, 3))).status == "refuted"


@pytest.mark.parametrize(
    ("left", "right", "status"),
    [
        (sp.log(w * z), sp.log(w) + sp.log(z), "proved"),
        (sp.log(x**2), 2 * sp.log(x), "proved"),  # wherever both are real
        (sp.log(x**2), 2 * sp.log(x + 1), "refuted"),
        (sp.sqrt(-z), sp.sqrt(z - 1), "undecided"),
        (sp.Piecewise((1, sp.Eq(x, 100)), (x, True)), x, "refuted"),
        (sp.prod(n - j for j in range(20)), 0, "refuted"),
        (sp.Mod(n, 1000), n, "refuted"),
        (sp.Sum(w, (w, 1, n)), n * (n + 1) / 2, "proved"),
        (sp.Integral(sp.exp(-a * x), (x, 0, sp.oo)), 1 / a, "proved"),
        (sp.Integral(sp.exp(t), (t, 0, x)), sp.exp(x) - 1, "proved"),
        (sp.Integral(1 / ((1 + (t - x) ** 2) * (1 + t**2)), (t, -sp.oo, sp.oo)), 0, "refuted"),
        (sp.acos(sp.cos(a)), a, "refuted"),
        (sp.atan(sp.tan(a / 10**6)), a / 10**6, "refuted"),
        (sp.sqrt(a**2 - 2000 * a + 10**6), 1000 - a, "refuted"),
        (sp.Derivative(sp.sin(x), x), sp.cos(x), "proved"),
        (sp.Integral(sp.sin(x) / x, (x, 0, sp.oo)), sp.pi / 2, "undecided"),
        (sp.Sum(y[w], (w, 0, n - 1)), sp.Sum(y[w], (w, 1, n)), "refuted"),
        (sp.Sum(y[w] ** 2, (w, 1, n)), sp.Sum(y[w], (w, 1, n)) ** 2, "refuted"),
        (sp.Sum(y[w] + 1, (w, 1, n)), n + sp.Sum(y[w], (w, 1, n)), "proved"),
        (x**2 < 1, abs(x) < 1, "proved"),
        (x > 0, x >= 0, "refuted"),
        ([[1, 2], [3, 4]], [1, 2, 3, 4], "refuted"),
        ([[1, 2], [3]], [[1], [2, 3]], "refuted"),
        (((1, 2), 3), (1, 2, 3), "proved"),
        (sp.Matrix([1, 2]), (1, 2), "proved"),
        (lambda x: sp.exp(x) > 1 + x, sp.Reals, "refuted"),
        (set(range(3000)), sp.Range(3001), "refuted"),
        (lambda x: x == "a", {"a"}, "undecided"),
        (lambda x: x == "a", {"a", "b"}, "refuted"),
        (a**a**a * (sp.atan(a) + sp.atan(1 / a)), a**a**a * sp.pi / 2, "checked"),
        (sp.Derivative(sp.Function("f")(x), x), 1, "undecided"),
        (sp.Sum(y[w], (w, 0, 1000 * n)), y[0], "refuted"),
        (0.1 + 0.2, 0.3, "checked"),
        (sp.exp(-800), 0.0, "refuted"),
        (bm.Estimate(1, 1e-3), 1.0005, "checked"),
        (bm.Estimate(1, 1e-6), 1.0005, "refuted"),
        (sp.oo, math.inf, "proved"),
        (np.array([[1.0, 2], [3, 4]]), sp.Matrix([[1, 2], [3, 4]]), "checked"),
        ((1, 2), (1, 2, 3), "refuted"),
        (sp.Range(3), {0, 1, 2}, "proved"),
        ({"a", "b"}, {"a"}, "refuted"),
        (UNIT**2, UNIT, "refuted"),
        (lambda x: x**2 < 1, sp.Interval.open(-1, 1), "proved"),
        (sp.sqrt, lambda x: sp.sqrt(abs(x)), "refuted"),
        (math.log, sp.log, "proved"),
        (lambda x: 1 if x == 77 else 0, 0, "refuted"),
        ({1: 2, 3: 4}, lambda k: k + 1, "proved"),
        (lambda t: bm.Normal(abs(t), 1), lambda t: bm.Normal(t, 1), "refuted"),
        (bm.E(U, given=U + V), (U + V) / 2, "proved"),
        (bm.sigma(U), bm.sigma(U**2), "proved"),
        (bm.Dirac(0) - bm.Dirac(1), bm.Dirac(1) - bm.Dirac(0), "refuted"),
        (U < V, U <= V, "refuted"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_kind_of_object(left, right, status):
    assert bm.equal(left, right).status == bm.equal(right, left).status == status


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (0.33333 * x, x / 3),
        (1.00001 * U, U),
        (bm.Exponential(1.00001), bm.Exponential(1)),
        ((1, 2.00002), (1, 2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_tolerance_reaches_every_kind(left, right):
    assert bm.equal(left, right).status == "refuted"
    verdict = bm.equal(left, right, tol=1e-3)
    assert (verdict.status, verdict.tolerance) == ("checked", 1e-3)


def test_sets_and_formulas_may_differ_on_a_null_set():
    assert bm.equal(UNIT, sp.Interval.open(0, 1), ae=bm.Lebesgue()).status == "proved"
    assert bm.equal(UNIT, sp.Interval.open(0, 1), ae=bm.Counting()).status == "refuted"
    assert bm.equal(x**2, x, ae=bm.Bernoulli(R(1, 3))).status == "proved"


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: bm.equal("1/3", R(1, 3)), TypeError),
        (lambda: bm.equal(bm.Dirac(0), 0), TypeError),
        (lambda: bm.equal(abs, abs, ae=UNIT), TypeError),
        (lambda: bm.equal(math.nan, 1), bm.MeasureError),
        (lambda: bm.equal(1, 1, tol=-1), bm.MeasureError),
    ],
)
def test_bad_input_is_refused(call, error):
    with pytest.raises(error):
        call()


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=3), st.integers(0, 40), st.integers(0, 3))
def test_a_perturbed_formula_is_refuted_at_its_witness(roots, digits, power):
    key = sp.prod(x - root for root in roots) * sp.exp(x)
    assert bm.equal(sp.expand(key), key).status == "proved"
    answer = sp.expand(key) + x**power / 10**digits
    verdict = bm.equal(answer, key)
    assert verdict.status == "refuted"
    assert sp.expand((answer - key).subs(verdict.witness)) != 0


def test_a_posterior_for_symbolic_data_is_graded_by_its_parameters():
    posterior = bm.Model(bm.Gamma(a, rate=1), lambda rate: bm.Poisson(rate) ** n).posterior(y)
    j = sp.Symbol("j", integer=True)
    assert bm.equal(posterior, bm.Gamma(a + sp.Sum(y[j], (j, 0, n - 1)), rate=1 + n)).status == "proved"
    assert bm.equal(posterior, bm.Gamma(a + n * y[0], rate=1 + n)).status == "refuted"


def test_the_posterior_for_n_normal_data_is_the_one_in_the_books():
    posterior = bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, 1) ** n).posterior(y)
    j = sp.Symbol("j", integer=True)
    total = sp.Sum(y[j - 1], (j, 1, n))
    assert bm.equal(posterior, bm.Normal(total / (n + 1), var=1 / (n + 1))).status == "proved"
    assert bm.equal(posterior, bm.Normal(total / n, var=1 / (n + 1))).status == "refuted"


def test_sums_inside_measures_are_told_apart_at_the_witness():
    j = sp.Symbol("j", integer=True)
    left, right = sp.Sum(y[j] ** 2, (j, 0, n - 1)), sp.Sum(y[j], (j, 0, n - 1)) ** 2 / n
    witness = bm.equal(bm.Normal(left, 1), bm.Normal(right, 1)).witness
    assert (left - right).subs(n, witness[n]).doit().subs(witness).is_nonzero


def test_a_witness_makes_both_sides_real_and_the_claim_false():
    witness = bm.equal(bm.Normal(sp.sqrt(1 - a), 1), bm.Normal(1 - a, 1)).witness
    assert 0 < witness[a] < 1
    claim = -sp.log(a) <= 1000
    assert not claim.subs(bm.equal(claim, True).witness)
    assert 0 < bm.equal(-sp.log(a) <= 1000 + a**2, True).witness[a] < sp.exp(-1000)


def test_the_divergence_of_two_coins_is_the_one_in_the_books():
    p, q = sp.symbols("p q")
    divergence = bm.kl_divergence(bm.Bernoulli(p), bm.Bernoulli(q))
    heads, tails = p * sp.log(p / q), (1 - p) * sp.log((1 - p) / (1 - q))
    assert bm.equal(divergence, heads + tails).status == "proved"
    assert bm.equal(divergence, heads).status == "refuted"
