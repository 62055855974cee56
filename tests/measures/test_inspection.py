"""Functions whose tests on their argument are hidden in C, in a library or in a handler."""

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
        lambda v: v[0] * 0.1 + v[1] * 0.1 <= 0.3,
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
    assert threshold.evidence(1) == pytest.approx(math.erfc(math.sqrt(2)) / 2)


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
