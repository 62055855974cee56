"""Integrals with proved error bounds. The true values are from mpmath, or from closed forms."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure.quadrature import certified_integral
from bayesmeasure.quadrature.certified.growth import tail_bound
from bayesmeasure.symbolic.balls import precision
from bayesmeasure.symbolic.enclosures import enclosure
from bayesmeasure.symbolic.intervals import INFINITY, Interval, on_boxes
from bayesmeasure.symbolic.nodes import Axis, Continuous, Discrete
from bayesmeasure.symbolic.programs import Program, at_points

x, y, k = Continuous("x"), Continuous("y"), Discrete("k")
LINE, RAY, UNIT = (-sp.oo, sp.oo), (0, sp.oo), (0, 1)


@pytest.mark.parametrize(
    ("f", "cell", "truth"),
    [
        (sp.exp(-(x**2)) * sp.cosh(3 * x), [(x, *LINE)], sp.sqrt(sp.pi) * sp.exp(R(9, 4))),
        (sp.exp(-(10**12) * (x - R(2, 3)) ** 2), [(x, *UNIT)], sp.sqrt(sp.pi) / 10**6),
        (1 / (x ** R(9, 10) * (1 + x)), [(x, *RAY)], sp.pi / sp.sin(sp.pi / 10)),
        (sp.log(x) / sp.sqrt(1 - x**2), [(x, *UNIT)], -sp.pi * sp.log(2) / 2),
        (x / (sp.exp(x) - 1), [(x, *RAY)], sp.pi**2 / 6),
        (sp.exp(-(sp.log(x) ** 2)) / x, [(x, *RAY)], sp.sqrt(sp.pi)),
        (x * sp.erfc(x), [(x, *RAY)], R(1, 4)),
        (abs(x - R(1, 3)) + sp.floor(3 * x), [(x, *UNIT)], R(23, 18)),
        (k ** R(-3, 2), [(k, 1, sp.oo)], sp.zeta(R(3, 2))),
        (50**k / sp.factorial(k), [(k, *RAY)], sp.exp(50)),
        (sp.exp(-(x**2) + x * y - y**2), [(x, *LINE), (y, *LINE)], 2 * sp.pi / sp.sqrt(3)),
        (1 / sp.sqrt(x * y), [(x, *UNIT), (y, 0, x)], 2),
        (x**k * sp.exp(-2 * x) / sp.factorial(k), [(k, 0, 3), (x, *RAY)], R(15, 16)),
    ],
    ids=str,
)
def test_the_ball_holds_a_known_integral(f, cell, truth):
    tolerance = 1e-8 if len(cell) == 1 else 1e-4
    ball = certified_integral(f, [Axis(*map(sp.S, axis)) for axis in cell], tolerance)
    with precision(200):
        assert ball.contains(enclosure(sp.S(truth), {}))
        assert ball.rad() <= tolerance * abs(ball)


def holds(estimate, truth):
    is_close = abs(Fraction(float(estimate)) - Fraction(str(truth))) <= Fraction(estimate.error)
    return estimate.certified and is_close and estimate.error <= 1e-8 * abs(estimate)


def test_an_evidence_a_sum_and_a_posterior_mean_are_certified():
    model = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1))
    with mpmath.workdps(25):
        m, first = (
            mpmath.quad(lambda t, j=j: t**j * mpmath.npdf(2, t) / (1 + t * t) / mpmath.pi, [-20, 0, 2, 20])
            for j in (0, 1)
        )
        roots = mpmath.fsum(mpmath.sqrt(j) * 2**j / mpmath.factorial(j) for j in range(60)) / mpmath.e**2
        assert holds(evidence := model.evidence(2, certify=True), m)
        assert holds(model.log_evidence(2.0, certify=True), mpmath.log(m))
        assert holds(model.posterior(2).integrate(lambda t: t, certify=True), first / m)
        assert holds(bm.Poisson(2).integrate(np.sqrt, certify=True), roots)
    assert pickle.loads(pickle.dumps(evidence)).certified
    assert not model.evidence(2).certified


def test_a_closed_form_needs_no_certificate_and_some_integrals_get_none():
    normal = bm.Normal(0, 1)
    assert normal.integrate(lambda u: u**4, certify=True) == 3
    with pytest.raises(bm.UndecidedError, match="opaque"):
        normal.integrate(lambda u: math.cos(float(repr(float(u)))), certify=True)
    with pytest.raises(bm.UndecidedError, match="symbols"):
        normal.integrate(lambda u: sp.log(1 + (u - sp.Symbol("m", real=True)) ** 2), certify=True)
    with pytest.raises(bm.MeasureError, match="either"):
        normal.integrate(sp.cos, certify=True, digits=20)


@pytest.mark.parametrize(
    "f", [1 / x, 1 / (x * sp.log(x)), sp.exp(x / 1000) / x**9, 1 / sp.sqrt(x + sp.exp(-x))]
)
def test_a_divergent_tail_gets_no_bound(f):
    with precision(96):
        assert not tail_bound(f, {x: Interval(arb(64), INFINITY)}, {x: arb(64)}).is_finite()


_UNARY = (
    sp.exp,
    sp.log,
    sp.sqrt,
    sp.sin,
    sp.Abs,
    sp.erfc,
    sp.atan,
    sp.gamma,
    sp.floor,
    lambda u: u * sp.log(u),
)
_BINARY = (sp.Add, sp.Mul, sp.Max, lambda u, v: u / v, lambda u, v: u**2 - v)


@settings(max_examples=60)
@given(
    st.sampled_from(_BINARY),
    st.lists(st.sampled_from(_UNARY), min_size=2, max_size=2),
    st.lists(st.integers(-40, 40), min_size=3, max_size=3).map(sorted),
    st.booleans(),
)
def test_an_interval_holds_the_values_on_it(join, parts, eighths, is_unbounded):
    f = join(parts[0](x - 1), parts[1](2 - x / 3), **({"evaluate": False} if join is sp.Max else {}))
    low, middle, high = (arb(j) / 8 for j in eighths)
    with precision(64):
        (value,) = Program([f], [x], at_points)(middle)
        (image,) = Program([f], [x], on_boxes)(Interval(low, INFINITY if is_unbounded else high))
    assert not value.is_finite() or not (value < image.low or value > image.high)
