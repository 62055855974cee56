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


def test_a_branching_kernel_is_exact_and_takes_symbols():
    half, a = sp.S.Half, sp.Symbol("a", real=True)
    model = bm.Model(bm.Uniform(0, 1), lambda t: bm.Bernoulli(t if t < half else sp.Rational(3, 4)))
    assert (model.evidence(1), model.posterior(1).mean()) == (half, sp.Rational(31, 48))
    mixed = bm.Kernel(lambda t: bm.Poisson(math.exp(t)) if t > 0 else bm.Dirac(0))(a)
    assert (mixed.subs(a, 1), mixed.subs(a, -1)) == (bm.Poisson(sp.E), bm.Dirac(0))


def test_a_window_of_any_width_is_a_case_of_its_own():
    assert_close(SQUARE(lambda u, v: math.fabs(u - v) < 0.001), 1 - 0.999**2)
    assert_close(bm.Normal(0, 1)(lambda t: round(t, 1) == 0.3), stats.norm.cdf(0.35) - stats.norm.cdf(0.25))
    assert bm.LogNormal(0, 1).integrate(lambda t: math.exp(t / 10**6)) == sp.oo


def test_a_loop_on_the_point_is_run_at_each_point():
    def steps(k):
        count = 0
        while k > 1:
            k, count = 3 * k + 1 if k % 2 else k // 2, count + 1
        return count

    assert bm.DiscreteUniform(1, 200).integrate(steps) == sp.Rational(sum(map(steps, range(1, 201))), 200)


def test_a_function_sees_the_types_that_were_written():
    assert bm.Binomial(2, sp.S.Half).integrate(lambda k: k if type(k) is int else -1) == 1
    assert bm.Binomial(3, sp.S.Half).pushforward(lambda k: k > 0).integrate(lambda b: b is True) * 8 == 7
    model = bm.Model(bm.Finite([0.5, 2]), lambda t: bm.Bernoulli(0.6 if isinstance(t, float) else 0.2))
    assert_close(model.posterior(1)({0.5}), 0.75)
    assert_close(bm.Poisson(3)(lambda k: isinstance(k, int) and k > 7), stats.poisson.sf(7, 3))


def test_is_true_sees_real_truth_values():
    flags, counts = [True, False] * 30, [3, 1] * 30
    model = bm.Model(
        bm.Gamma(1, rate=1), lambda r: bm.product(lambda u: bm.Poisson(2 * r if u is True else r), flags)
    )
    assert model.posterior(counts) == bm.Gamma(121, rate=91)
    assert bm.Normal(0, 1).integrate(lambda x: (x > 0) is True) == sp.S.Half
    assert (bm.Finite([True, False]) * bm.Normal(0, 1)).integrate(lambda b, x: b is True) == sp.S.Half


def test_a_decimal_finds_its_fraction_in_a_set_or_a_dict():
    tenth = sp.Rational(1, 10)
    assert bm.Finite([tenth, 1])(lambda t: t in {0.1}) == 0.5
    assert bm.Kernel({tenth: bm.Dirac(1)})(0.1) == bm.Dirac(1)


def test_a_decimal_times_an_integer_is_not_rounded():
    assert bm.Finite([2, 3, 4])(lambda k: 0.1 * k <= 0.3) == pytest.approx(2 / 3)
    assert (bm.DiscreteUniform(0, 3) ** 2)(lambda j, k: 0.1 * j + 0.1 * k <= 0.3) == 10 / 16


@pytest.mark.parametrize("f", [sp.LambertW, sp.loggamma, sp.acosh, sp.asec, lambda t: (-1) ** t])
def test_a_map_that_is_not_real_has_no_image(f):
    with pytest.raises(bm.MeasureError, match="real number"):
        bm.Uniform(-1, 0).pushforward(f)(sp.Reals)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda z: bm.Poisson(7) if z == 1 else bm.Poisson(1),
        lambda z: bm.Normal(7 if z else 1, 1),
        lambda z: bm.Normal({0: 1, 1: 7}[z], 1),
        lambda z: bm.Normal(7 if z in {1} else 1, 1),
    ],
)
def test_a_kernel_of_a_named_variable_compares_values(kernel):
    assert bm.E(bm.joint(z=bm.Bernoulli(sp.S.Half), x=kernel).x) == 4


@pytest.mark.parametrize("f", [lambda k: k / k, lambda k: k * (1 / k), lambda k: 1 / (1 / k)])
def test_a_division_by_zero_does_not_cancel(f):
    with pytest.raises(bm.MeasureError, match="fails at 0"):
        bm.Poisson(2).integrate(f)
    assert bm.Poisson(2).integrate(lambda k: np.where(k > 0, f(k), 0)) == (2 if f(2) == 2 else 1 - sp.exp(-2))
    X = bm.joint(X=bm.Poisson(2)).X
    with pytest.raises(bm.MeasureError, match="undefined"):
        bm.E(f(X))
    assert bm.Geometric(sp.S.Half).integrate(f) == (2 if f(2) == 2 else 1)
