"""Functions whose tests on their argument are hidden in C, in a library or in a handler."""

import functools
import itertools
import math
import operator
import pickle
import statistics
from collections import Counter

import numpy as np
import pytest
import sympy as sp

import bayesmeasure as bm

SPREAD = 1


@pytest.mark.parametrize(
    "event",
    [
        all,
        any,
        np.all,
        lambda v: sorted(Counter(v).values()) == [2, 2],
        lambda v: len(frozenset(v)) == 2,
        lambda v: len(sp.FiniteSet(*v)) == 2,
        lambda v: len(statistics.multimode(v)) > 1,
        lambda v: len(list(filter(None, v))) > 2,
        lambda v: np.count_nonzero(v) > 2,
        lambda v: np.array_equal(v[:2], v[2:]),
        lambda v: operator.eq(v[0], v[1]),
        lambda v: v[:2] < v[2:],
        lambda v: sp.Eq(sp.gcd(v[0], v[1]), 1),
    ],
)
def test_a_finite_space_gives_what_calling_point_by_point_gives(event):
    expected = np.mean([bool(event(v)) for v in itertools.product(range(4), repeat=4)])
    assert float((bm.DiscreteUniform(0, 3) ** 4)(event)) == pytest.approx(expected)


def test_a_test_of_the_type():
    mu = bm.Dirac("missing") / 2 + bm.Uniform(0, 1) / 2
    assert mu.integrate(lambda v: v if isinstance(v, int | float) else 0) == pytest.approx(0.25)


def test_a_handler_that_swallows_the_refusal():
    def root(x):
        try:
            return math.sqrt(x)
        except (ValueError, TypeError):
            return 0

    assert bm.Uniform(-2, 3).integrate(root) == pytest.approx(2 * math.sqrt(3) / 5)


def test_numpy_on_coordinates_stays_exact():
    assert (bm.Uniform(0, 1) ** 3).integrate(lambda v: np.sum(v) ** 2) == sp.Rational(5, 2)


def test_int_follows_its_branches_and_is_not_used_behind_the_users_back():
    assert bm.Uniform(-2, 3).integrate(lambda x: int(x)) == pytest.approx(0.4)
    assert bm.Uniform(0, 3).integrate(lambda x: sp.sympify(x) if x > 1 else 0) == pytest.approx(4 / 3)
    threshold = bm.Model(bm.Normal(0, 1), lambda t: bm.Dirac(int(t > 2)))
    assert threshold.evidence(1) == sp.erfc(sp.sqrt(2)) / 2


def test_a_loop_does_not_change_the_models_that_it_has_made():
    models = [bm.Model(bm.Normal(0, 1), lambda t: bm.Normal(t, sd)) for sd in (1, 2)]  # noqa: B023
    assert models[0].kernel(0) == bm.Normal(0, 1)
    assert bm.Normal(0, 1).integrate(models[0].derivative(1)) == 1


def noisy(t):
    return bm.Normal(t, SPREAD)


def test_a_named_function_keeps_its_globals_and_can_still_be_pickled(monkeypatch):
    kernel = bm.Kernel(noisy)
    assert pickle.loads(pickle.dumps(kernel))(0) == bm.Normal(0, 1)
    monkeypatch.setitem(globals(), "SPREAD", 5)
    assert kernel(0) == bm.Normal(0, 1)


def test_a_comparison_is_false_where_it_is_undefined():
    assert bm.Uniform(0, 1)(lambda x: sp.log(x - sp.S.Half) < 0) == sp.S.Half
    assert bm.Normal(0, 1)(lambda x: (x < -1) | (sp.sqrt(x) < 1)) == sp.S.Half


@pytest.mark.parametrize(
    "f",
    [
        {7, 8}.__contains__,
        functools.partial(operator.eq, 7),
        lambda j: (j > 2) is True,
        lambda j: bool(sp.S(j).is_even),
        lambda j: len(bm.Finite([j, 7]).atoms),
        lambda j: sp.Matrix([[j, 1], [4, j]]).rank(),
        lambda j: np.flatnonzero(np.array([j]) - 9).size,
        lambda j: (j > 1) & j if j else 0,
    ],
)
def test_questions_that_a_symbol_answers_for_none_of_its_values(f):
    assert float(bm.DiscreteUniform(0, 9).integrate(f)) == pytest.approx(np.mean([f(j) for j in range(10)]))


def test_numpys_integer_overflow_does_not_spoil_a_formula():
    powers = np.array([12, 15, 9, 14, 11])
    weighted = bm.Exponential(1).weight(lambda t: np.prod(t**powers) * sp.exp(-5 * t))
    assert weighted.normalize() == bm.Gamma(62, rate=6)


def test_state_that_a_helper_writes_is_seen():
    state = 0

    def put(t):
        nonlocal state
        state = t * t

    def f(t):
        put(t)
        return state

    assert bm.Uniform(0, 1).integrate(f) == sp.Rational(1, 3)


def test_dicts_of_formulas():
    x = sp.Symbol("x")
    assert bm.Uniform(0, 1).integrate(lambda t: (x**2).subs({x: t})) == sp.Rational(1, 3)
    loaded = bm.Model(bm.DiscreteUniform(1, 3), lambda d: bm.Finite({1: 1, 2: 1, 3: 1, d: 4}).normalize())
    assert loaded.posterior(1)({1}) == sp.Rational(2, 3)
