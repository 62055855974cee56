"""Expressions evaluated on arrays, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R

from bayesmeasure.core.errors import MeasureError
from bayesmeasure.quadrature import function, log_function
from bayesmeasure.symbolic.nodes import ARGUMENT, Inverse, Opaque, Payload, RowProduct, Rows, column

t, u = sp.symbols("t u", real=True)

LOGS = [
    (1 / (1 + sp.exp(-t)), [-900, -3, 0, 40]),
    (1 - 1 / (1 + sp.exp(-t)), [-40, 0, 40, 900]),
    (1 - sp.exp(t) / (1 + sp.exp(t)), [-40, 40, 900]),
    (1 - sp.exp(-t), [1e-200, 1e-9, 3, 50]),
    (1 - (1 + t) ** -3, [1e-30, 2]),
    (1 - sp.cos(t), [1e-20, 2]),
    (1 + sp.tanh(t), [-400, 1]),
    (R(1, 2) + sp.erf(t / sp.sqrt(2)) / 2, [-45, -3, 2]),
    (R(1, 2) + sp.atan(t) / sp.pi, [-1e30, 2]),
    (sp.erfc(t), [-3, 0.2, 40]),
    (sp.erf(t + 1) - sp.erf(t), [-35, 0, 35]),
    (sp.exp(-(t**2)) * t**400, [0.001, 30, 1000]),
    (sp.exp(-t) + sp.exp(-2 * t), [-500, 1, 900]),
    (sp.gamma(t), [1e-5, 0.5, 400, -1.5]),
    (sp.binomial(t, 70, evaluate=False), [70, 200, 1e15]),
    (sp.beta(t, R(3, 2)), [0.25, 1e12]),
    (sp.rf(t, R(1, 3)), [2, 1e20]),
    (sp.lowergamma(R(7, 3), t), [1e-200, 2, 900]),
    (sp.uppergamma(R(7, 3), t), [1e-20, 2, 900]),
    (1 - sp.lowergamma(R(7, 3), t) / sp.gamma(R(7, 3)), [2, 900]),
    (sp.betainc_regularized(R(301, 2), 3, 0, t), [1e-5, 0.5, 0.999]),
    (sp.betainc(2, R(801, 2), t, 1), [0.001, 0.9]),
    (sp.besselk(R(4, 3), t), [1e-250, 1, 2000]),
    (sp.besseli(2, t), [1e-200, 1, 2000]),
    (sp.cosh(t) * sp.sinh(t), [-800, 1e-5]),
    (sp.LambertW(t) * sp.zeta(t) * sp.polygamma(1, t), [1.5, 7]),
    (sp.airyai(t), [-1, 200]),
    (sp.Max(t, t**2) * sp.Min(-1, t), [-3, 0.5]),
    (sp.Integer(10) ** 500 * t, [1e-300, 2]),
]


@pytest.mark.parametrize(("expr", "points"), LOGS, ids=str)
def test_values_and_logs_keep_their_digits(expr, points):
    special = {"betainc_regularized": lambda *args: mpmath.betainc(*args, regularized=True)}
    exact = sp.lambdify(t, expr, [special, "mpmath"])
    for x, log, value in zip(
        points, log_function(expr, [t])(points), function(expr, [t])(points), strict=True
    ):
        with mpmath.workdps(600 if expr.has(sp.Add) or expr.has(sp.betainc) else 60):
            want = exact(mpmath.mpf(x))
            assert log == pytest.approx(float(mpmath.log(abs(want))), rel=1e-12, abs=1e-13)
            assert value == pytest.approx(float(want), rel=1e-11, abs=1e-305)


def test_arguments_broadcast_and_constants_fill_the_shape():
    assert function(t * u, [t, u])([[1], [2]], [3, 4]).tolist() == [[3, 4], [6, 8]]
    assert function(sp.S(2), [t])([1, 2, 3]).tolist() == [2, 2, 2]
    assert function(t + 1, [t])([]).shape == (0,)


def test_conditions_give_booleans():
    whole = sp.Eq(t / 49, sp.floor(t / 49))
    assert function(whole & (t > 0), [t])([49, 50, 0, 98]).tolist() == [True, False, False, True]
    assert function(sp.exp(-t) > t - t + u, [t, u])(900, 0)


def test_a_false_indicator_hides_an_undefined_factor():
    expr = sp.Piecewise((1, t > 0), (0, True)) / sp.sqrt(t)
    assert function(expr, [t])([-1, 0, 4]).tolist() == [0, 0, 0.5]


def test_zero_to_the_zero_is_one():
    assert function(t**u * (1 - t) ** (1 - u), [t, u])([0, 0, 1, 1], [0, 1, 0, 1]).tolist() == [1, 0, 0, 1]


def test_a_product_over_rows_counts_repeats():
    rows = Rows((np.array([1.0, 2.0, 4.0]),), np.array([2, 1, 3]))
    expr = RowProduct(t ** column(0) / (1 + (column(0) - t) ** 2) / column(0), Payload(rows))
    want = [
        sum(n * math.log(s**x / (1 + (x - s) ** 2) / x) for x, n in [(1, 2), (2, 1), (4, 3)]) for s in (2, 7)
    ]
    assert log_function(expr, [t])([2, 7]) == pytest.approx(want, rel=1e-14)


def test_an_inverse_is_found_at_any_scale():
    root = Inverse(ARGUMENT + ARGUMENT**5, t, -sp.oo, sp.oo)
    assert function(root, [t])([2, -34, 1e-200, 1e100]) == pytest.approx([1, -2, 1e-200, 1e20], rel=1e-15)


def test_a_python_function_that_mixes_array_entries_is_called_point_by_point():
    points = np.linspace(1, 2, 100)
    assert function(Opaque(Payload(lambda x: x / np.max(x)), t), [t])(points).tolist() == [1] * 100


def test_a_measure_error_from_a_python_function_is_passed_on():
    def refuse(x):
        raise MeasureError("negative weight")

    with pytest.raises(MeasureError, match="negative weight"):
        function(Opaque(Payload(refuse), t), [t])(np.arange(100))
