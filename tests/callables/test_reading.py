"""Functions that branch in Python, and functions that are undefined somewhere."""

import gc
import math

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_estimate, assert_exact
from scipy import stats

import bayesmeasure as bm

SQUARE = bm.Uniform(0, 1) ** 2


def test_a_thin_region_cut_out_by_comparisons_is_found():
    assert_estimate(SQUARE(lambda u, v: u < v < 0.5), 1 / 8, rel=1e-13)
    assert_estimate(
        bm.Normal(0, 1).integrate(lambda x: 1e9 if 7 < x < 7 + 2**-30 else 0),
        1e9 * 2**-30 * stats.norm.pdf(7 + 2**-31),
    )


def test_double_equals_sees_the_diagonal_and_only_there():
    assert SQUARE(lambda u, v: u == v) == 0
    assert_close(bm.Uniform(0, 1).pushforward(lambda u: (u, u))(lambda u, v: u == v), 1)


def test_a_branching_map_may_give_labels_atoms_or_tuples():
    assert_close(
        bm.Poisson(2).pushforward(lambda k: "odd" if k % 2 else "even")({"odd"}), (1 - math.exp(-4)) / 2
    )
    assert_close(bm.Normal(0, 1).pushforward(lambda x: max(x, 0)).density(0), 0.5)
    assert_close(bm.Normal(0, 1).pushforward(lambda x: (math.exp(x), x + 1)).mean()[1], 1)


def test_a_kernel_may_change_family_along_a_branch():
    model = bm.Model(bm.Uniform(-1, 1), lambda t: bm.Normal(0, 1) if t > 0 else bm.Cauchy(0, 1))
    assert_close(model.evidence(1), (stats.norm.pdf(1) + stats.cauchy.pdf(1)) / 2)


def test_what_rests_on_a_branching_function_is_proved():
    weighted = bm.Normal(0, 1).weight(lambda x: 1 if x > 0 else 0)
    assert weighted.equals(bm.Normal(0, 1).restrict(sp.Interval(0, sp.oo))).status == "proved"


@pytest.mark.parametrize("f", [lambda k: 1 / k, sp.log, sp.DiracDelta], ids=["pole", "logarithm", "delta"])
def test_an_integrand_that_is_undefined_on_an_atom_is_refused(f):
    with pytest.raises(bm.MeasureError):
        bm.Binomial(3, sp.Rational(1, 2)).integrate(f)


def test_a_function_that_needs_integers_is_not_called_on_vast_ones():
    assert_estimate(bm.Poisson(2).integrate(lambda k: math.comb(k, 2)), 2)


def test_a_truth_test_is_noticed_inside_a_closure_or_a_helper():
    def pick(flag, a, b):
        return a if flag else b

    def through_a_closure(k):
        odd = k % 2
        return sum(1 for _ in range(1) if odd)

    odd = (1 - math.exp(-4)) / 2
    assert_close(bm.Poisson(2).integrate(through_a_closure), odd)
    assert_close(bm.Poisson(2).integrate(lambda k: pick(k % 2, 1, 0)), odd)
    assert_exact(bm.Poisson(2).integrate(lambda k: pick(True, k, 0)), 2)


def test_a_garbage_collection_during_tracing_does_not_make_a_function_opaque():
    def callback(phase, info):
        return 1 if info.get("generation") else 0

    def square(x):
        gc.collect(0)
        return x**2

    gc.callbacks.append(callback)
    try:
        assert_exact(bm.Normal(0, 1).integrate(square), 1)
    finally:
        gc.callbacks.remove(callback)


def test_numpy_may_wrap_a_stand_in_in_an_array():
    normal = bm.Normal(0, 1)
    assert_exact(normal.integrate(lambda t: np.where(t > 0, t, 0)), 1 / sp.sqrt(2 * sp.pi))
    assert_exact(normal.integrate(lambda t: np.array(t * t)), 1)
    assert_exact(normal.integrate(lambda t: np.sign(t - 1)), -sp.erf(1 / sp.sqrt(2)))
