"""Each formula for a function of `math`, NumPy or SciPy has the values of that function."""

import math
import statistics

import numpy as np
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from scipy import special

import bayesmeasure as bm
from bayesmeasure.answers.results import present
from bayesmeasure.callables.elementary import UFUNCS
from bayesmeasure.domains.functions import Function
from bayesmeasure.regions.facts import facts_of

R = sp.Rational
UNIT = bm.Uniform(0, 1)
NAMED = [getattr(special, name, None) or getattr(np, name) for name in UFUNCS if name != "bitwise_and"]
OF_MATH = [getattr(math, name) for name in ("acos", "atan2", "copysign", "fmod", "gamma", "lgamma", "trunc")]


@pytest.mark.parametrize("function", NAMED + OF_MATH, ids=lambda function: function.__name__)
def test_the_formula_has_the_values_of_the_function(function):
    size = getattr(function, "nin", None) or len(Function(function).names)
    symbols = sp.symbols(f"x:{size}", real=True)
    paths = Function(lambda *x: function(*x)).paths(symbols, facts_of())
    compared = 0
    for point in [
        (R(3, 8), R(5, 4), R(1, 4)),
        (R(5, 2), 2, R(3, 4)),
        (R(-7, 4), R(1, 2), 1),
        (0, R(3, 2), 1),
    ]:
        at = dict(zip(symbols, map(sp.S, point), strict=False))
        try:
            with np.errstate(all="ignore"):
                want = float(function(*map(float, at.values())))
        except ValueError:
            continue
        (path,) = [path for path in paths if all(c.at(at).condition() for c in path.where)]
        if math.isfinite(want) and all(c.at(at).condition() for c in path.needs):
            got = sp.S(path.result).subs(at)
            assert_close(bool(got) if got.is_Boolean else present(got, inexact=True), want, abs=1e-15)
            compared += 1
    assert compared


def test_constants_inside_a_function_stay_exact():
    assert_exact(UNIT.integrate(lambda x: math.sqrt(2) * x + math.log(3)), 1 / sp.sqrt(2) + sp.log(3))
    assert UNIT.integrate(lambda x: math.sin(2 * math.pi * x)) == 0
    assert bm.Kernel(lambda t: bm.Poisson(math.exp(t)))(2) == bm.Poisson(sp.exp(2))
    assert_exact(bm.Finite([1, 2, 3]).integrate(math.sqrt), (1 + sp.sqrt(2) + sp.sqrt(3)) / 3)


def test_statistics_of_the_coordinates_are_formulas():
    assert (UNIT**3).integrate(lambda v: np.median(v) ** 2) == R(3, 10)
    assert (
        (UNIT**4).integrate(statistics.variance)
        == (UNIT**4).integrate(lambda v: np.var(v, ddof=1))
        == R(1, 12)
    )


def test_likelihoods_typed_with_math_are_conjugate():
    def poisson(k, t):
        return math.exp(-t) * t**k / math.factorial(k)

    model = bm.Model.from_likelihood(bm.Gamma(2, rate=1), poisson, bm.Counting(sp.Naturals0))
    assert model.posterior(3) == bm.Gamma(5, rate=2)
