"""A result has no branch for values that its measure rules out, and SymPy can go on working with it."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import log, oo

import bayesmeasure as bm
from bayesmeasure.regions.constraints import positive
from bayesmeasure.regions.facts import facts_of

a, b, p, q, r = sp.symbols("a b p q r")
n = sp.Symbol("n", integer=True, positive=True)


@pytest.mark.parametrize(
    "cov",
    [
        [[1, r], [r, 1]],
        [[a, r], [r, b]],
        [[a**2, r * a * b], [r * a * b, b**2]],
        [[1, r, r], [r, 1, r], [r, r, 1]],
    ],
)
def test_a_mixed_moment_is_the_entry_of_the_covariance(cov):
    assert bm.MultivariateNormal([0] * len(cov), cov).integrate(lambda *x: x[0] * x[1]) == cov[0][1]


def test_a_degenerate_correlation_has_no_finite_divergence():
    divergence = bm.kl_divergence(bm.MultivariateNormal([0, 0], [[1, r], [r, 1]]), bm.Normal(0, 1) ** 2)
    assert float(divergence.subs(r, R(3, 5))) == pytest.approx(np.log(5 / 4))
    assert not divergence.subs(r, 1).is_finite


def test_the_divergence_of_two_coins_ends_in_the_general_formula():
    got = bm.kl_divergence(bm.Bernoulli(p), bm.Bernoulli(q))
    assert got.args[-1] == (p * log(p / q) + (1 - p) * log((1 - p) / (1 - q)), True)
    ends = {(1, R(1, 3)): log(3), (0, 0): 0, (1, 1): 0, (1, 0): oo, (R(1, 2), 1): oo}
    assert {end: got.subs({p: end[0], q: end[1]}) for end in ends} == ends


def test_a_binomial_probability_has_the_poisson_one_as_its_limit():
    rate = sp.Symbol("rate", positive=True)
    assert sp.limit(bm.Binomial(n + 2, rate / (n + 2))({2}), n, oo) == rate**2 * sp.exp(-rate) / 2


def test_a_maximum_over_n_data_can_be_simplified_and_compiled():
    x, shape = sp.IndexedBase("x"), sp.Symbol("shape", positive=True)
    model = bm.Model(bm.Pareto(shape, 1), lambda t: bm.Uniform(0, t) ** n)
    evidence = sp.simplify(model.evidence(x)).subs({shape: 2, n: 3}).doit()
    assert evidence.subs({x[0]: R(3, 2), x[1]: 2, x[2]: R(1, 2)}) == R(1, 80)
    mean = sp.lambdify([x, n, shape], model.posterior(x).mean())
    assert mean(np.array([1.5, 2, 0.5]), 3, 2) == pytest.approx(2.5)


FACTORS = st.sampled_from([a, b, -a, a - 1, 1 - a, 2 * a + 1, a + b, a * b - 1, b**2 - a, -a * b - b**2])
PRODUCTS = st.lists(st.tuples(FACTORS, st.sampled_from([1, 1, -1, 2])), min_size=1, max_size=3).map(
    lambda factors: sp.Mul(*(base**power for base, power in factors))
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(PRODUCTS, PRODUCTS, st.tuples(*[st.fractions(-2, 2, max_denominator=2)] * 2))
def test_signs_that_follow_from_a_product_hold_where_it_does(stated, asked, point):
    values = {a: R(point[0]), b: R(point[1])}
    if (there := stated.xreplace(values)).is_Rational and there != 0:
        facts = facts_of([positive(sp.sign(there) * stated)])
        for expr in (asked, a, b):
            value = expr.xreplace(values)
            assert not value.is_Rational or sp.sign(value) in facts.signs(expr)


def test_a_product_over_n_data_can_be_compiled():
    x = sp.IndexedBase("x")
    evidence = bm.Model(bm.Gamma(2, rate=1), lambda t: bm.Poisson(t) ** n).evidence(x)
    assert sp.lambdify([x, n], evidence)(np.array([1.0, 2, 0]), 3) == pytest.approx(3 / 256)
