"""A special function keeps SymPy's meaning in an integrand, also where its values are not real."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure import quadrature

t = sp.Symbol("t", real=True)
MIDDLE = bm.Uniform(R(1, 4), R(3, 4))


def mean_by_sympy(expr):
    nodes, weights = np.polynomial.legendre.leggauss(10)
    return weights @ [complex(expr.subs(t, sp.Float(node / 4 + 0.5)).evalf()) for node in nodes] / 2


@pytest.mark.parametrize(
    "expr",
    [
        sp.loggamma(-t),
        sp.Ci(-t) * sp.exp(t**2),
        sp.besselk(t, -1),
        sp.LambertW(-1 - t),
        sp.im(sp.loggamma(-t)) * sp.gamma(t),
        sp.polygamma(t, 2),
        sp.polygamma(R(1, 2), t),
        sp.zeta(t, 2),
        sp.harmonic(t, R(1, 2)),
        sp.bernoulli(t),
    ],
    ids=str,
)
def test_an_integral_agrees_with_sympys_values(expr):
    assert complex(MIDDLE.integrate(sp.Lambda(t, expr))) == pytest.approx(mean_by_sympy(expr), rel=1e-8)


def test_an_integrand_may_leave_the_line_on_a_part_of_its_range():
    want = 2 * mpmath.quad(lambda u: mpmath.asin(3 * u) * mpmath.exp(u**2), [0.25, 1 / 3, 0.75])
    got = MIDDLE.integrate(lambda u: sp.asin(3 * u) * sp.exp(u**2))
    assert got == pytest.approx(complex(want), rel=1e-8)


def test_a_constant_of_fractional_order_among_floats():
    got = bm.Normal(0.0, 1).integrate(lambda u: sp.bernoulli(R(1, 2)) * u**2)
    assert got == pytest.approx(float(-mpmath.zeta(0.5) / 2))


@pytest.mark.parametrize(
    "expr", [sp.loggamma(t), sp.Ci(t), sp.besselk(2, t), sp.legendre(R(1, 2), t)], ids=str
)
def test_an_array_has_no_real_number_where_the_value_is_not_one(expr):
    assert math.isnan(quadrature.function(expr, [t])(-1.5))
    assert math.isnan(quadrature.log_function(expr, [t])(-1.5))


def test_a_users_function_is_not_taken_for_a_special_one_of_the_same_name():
    with pytest.raises(bm.MeasureError):
        quadrature.function(sp.Function("Ei")(t), [t])(0.5)
