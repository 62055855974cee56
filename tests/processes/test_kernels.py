"""Powers, stationary laws and detailed balance of Markov kernels, and the Metropolis kernel."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact, assert_formula
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure.measures.kernels.markov import powers

HALF = R(1, 2)
n, d = sp.symbols("n d", positive=True, integer=True)
p, q = sp.symbols("p q", positive=True)
rho = sp.Symbol("rho", real=True)
counts = st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3).filter(any), min_size=3, max_size=3)


def stochastic(rows):
    return sp.Matrix([[R(c, sum(row)) for c in row] for row in rows])


def reflected(up):
    return bm.Kernel(lambda s: bm.Finite({s + 1: up, max(s - 1, 0): 1 - up}), domain=sp.Naturals0)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(counts)
def test_formula_in_n_is_the_matrix_power(rows):
    matrix = stochastic(rows)
    chance = (bm.transition_kernel(matrix) ** n)(0)({2})
    for k in (1, 2, 5):
        assert_close(sp.N(chance.subs(n, k), 30), (matrix**k)[0, 2], abs=1e-20)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(counts, st.lists(st.integers(1, 5), min_size=3, max_size=3))
def test_metropolis_is_reversible_for_its_target(rows, weights):
    target = bm.Finite([0, 1, 2], weights)
    K = bm.metropolis(target, bm.transition_kernel(stochastic(rows)))
    assert K.is_reversible(target).status == K.is_invariant(target).status == "proved"


def test_formula_holds_where_two_eigenvalues_meet():
    matrix = sp.Matrix([[1 - p, p, 0], [0, 1 - q, q], [0, 0, 1]])
    chance = (bm.transition_kernel(matrix, ["new", "worn", "broken"]) ** n)("new")({"worn"})
    for k in (1, 4):
        assert_formula(chance.subs(n, k), (matrix**k)[0, 1], [{p: HALF, q: R(1, 5)}, {p: HALF, q: HALF}])


def test_complex_and_cubic_eigenvalues():
    turning = bm.Kernel({1: bm.Dirac(2), 2: bm.Finite([2, 3]), 3: bm.Finite([1, 3])})
    assert_exact((turning**n)(1)({1}).subs(n, 4), R(1, 4))
    K = bm.Kernel(
        {0: bm.Finite([1, 2]), 1: bm.Finite([0, 3, 3]), 2: bm.Finite([2, 0, 1]), 3: bm.Finite([0, 2, 2, 2])}
    )
    assert (K**n)(0)({0}).subs(n, 5) == (K**5)(0)({0}) == R(19, 81)
    assert (K**0)(3) == bm.Dirac(3)


def test_autoregression_is_normal_also_at_a_unit_root():
    K = bm.Kernel(lambda x: bm.Normal(rho * x, 1))
    variance = (K**n)(2).variance().subs(n, 3)
    assert_formula(variance, 1 + rho**2 + rho**4, [{rho: HALF}, {rho: 1}, {rho: -1}, {rho: 0}])
    assert_formula(K.stationary().variance(), 1 / (1 - rho**2), [{rho: HALF}])
    with pytest.raises(bm.MeasureError, match="break the condition"):
        K.stationary().subs(rho, 2)


@pytest.mark.parametrize(
    ("rule", "step", "count"),
    [
        (powers.of_random_walk, lambda s: bm.Finite({s + 2: R(1, 3), s - 1: R(2, 3)}), 33),
        (powers.of_autoregression, lambda x: bm.Normal(x / 2 + 1, 3), 2),
        (powers.on_finite_graph, lambda s: bm.Finite([(s + 1) % 3, 0]), 33),
    ],
)
def test_short_route_agrees_with_single_steps(rule, step, count):
    short = (bm.Kernel(step) ** count)(0)
    with powers.after.without(rule):
        assert_exact((bm.Kernel(step) ** count)(0).cdf(1), short.cdf(1))


def test_stable_autoregression_is_reversible_for_its_stationary_law_only():
    K = bm.Kernel(lambda x: bm.Normal(3 * x / 5, 2))
    assert K.is_reversible(K.stationary()).status == "proved"
    assert K.is_invariant(bm.Normal(0, 2)).status == "refuted"


def test_stationary_laws_on_the_integers():
    assert_formula(reflected(p).stationary()({2}), (1 - 2 * p) * p**2 / (1 - p) ** 3, [{p: R(1, 3)}])
    urn = bm.Kernel(lambda s: bm.Finite({s - 1: s / d, s + 1: 1 - s / d}), domain=sp.Range(d + 1))
    assert urn.stationary() == bm.Binomial(d, HALF)
    assert urn.is_reversible(bm.Binomial(d, HALF)).status == "proved"
    runs = bm.Kernel(lambda s: bm.Finite({s + 1: R(1, 3), 0: R(2, 3)}), domain=sp.Naturals0)
    assert_exact(runs.stationary()({2}), R(2, 27))


@pytest.mark.parametrize(
    ("K", "message"),
    [
        (reflected(HALF), "no stationary law"),
        (bm.Kernel(lambda x: bm.Normal(x, 1)), "no stationary law"),
        (bm.Kernel({"a": bm.Dirac("a"), "b": bm.Dirac("b")}), "more than one"),
        (bm.Kernel({"a": bm.Dirac("b")}), "state 'b'"),
        (bm.Kernel({"a": bm.Dirac("a") / 2}), "state 'a' has mass 1/2"),
        (bm.Kernel(lambda s: bm.Finite([s - 1, s + 1]), domain=sp.Naturals0), "state -1"),
    ],
)
def test_no_single_stationary_law_is_a_plain_error(K, message):
    with pytest.raises(bm.MeasureError, match=message) as caught:
        K.stationary()
    assert caught.type is bm.MeasureError


def test_an_infinite_measure_may_be_invariant_without_being_reversible():
    K = bm.Kernel(lambda s: bm.Finite({s + 1: R(2, 3), s - 1: R(1, 3)}), domain=sp.Integers)
    assert K.is_invariant(bm.Counting()).status == "proved"
    assert K.is_reversible(bm.Counting()).status == "refuted"
    assert K.is_invariant(bm.Counting().weight(lambda s: 3**s)).status == "refuted"


def test_metropolis_keeps_the_rejected_mass_as_an_atom():
    K = bm.metropolis(bm.Lebesgue().weight(lambda x: sp.exp(-(x**2) / 2)), lambda x: bm.Normal(x, 1))
    assert_exact(K(0)({0}), 1 - 1 / sp.sqrt(2))
    assert_estimate(K(2)({2}), 0.34883681788645293)
    assert K.is_reversible(bm.Normal(0, 1)).status == "proved"
    assert K.is_reversible(bm.Normal(0, 2)).status == "refuted"


def test_metropolis_weighs_atoms_against_densities():
    target = (bm.Dirac(0) + bm.Normal(0, 1)) / 2
    K = bm.metropolis(target, lambda x: (bm.Dirac(0) + 3 * bm.Normal(0, 1)) / 4)
    assert (K(0)({0}), K(1)({0})) == (R(3, 4), R(1, 4))


def test_draws_of_a_sampler_follow_its_kernel():
    K = bm.metropolis(bm.Finite({"a": 1, "b": 3}), lambda s: bm.Finite(["a", "b"]))
    paths = bm.MarkovChain("b", K, length=2).sample(300, rng=0)
    assert abs(np.mean(paths[:, 1] == "a") - 1 / 6) < 0.09


def test_a_matrix_may_be_a_list_a_frame_or_sparse():
    rows = [[0.9, 0.1], [0.5, 0.5]]
    for matrix in (rows, np.array(rows), pd.DataFrame(rows), sparse.csr_array(rows)):
        assert_close(bm.transition_kernel(matrix).stationary()({0}), 5 / 6)
    with pytest.raises(bm.MeasureError, match="state 1 has mass"):
        bm.transition_kernel(sparse.csr_array([[1, 0], [0.5, 0.4]]))
    with pytest.raises(bm.MeasureError, match="whole number"):
        bm.transition_kernel(rows) ** -1


def test_a_power_with_eigenvalues_that_have_no_formula_is_exact_at_a_number():
    weights = [[7, 6, 5, 3, 3], [1, 1, 1, 2, 7], [6, 8, 5, 5, 8], [6, 6, 5, 5, 8], [3, 7, 6, 1, 4]]
    P = sp.Matrix([[R(w, sum(row)) for w in row] for row in weights])
    K = bm.Kernel({i: bm.Finite(range(5), list(P.row(i))) for i in range(5)})
    chance = (K**n)(0)({1})
    assert chance.has(sp.RootSum)
    assert chance.subs(n, 100) == (P**100)[0, 1]
