"""Convergence decided from local exponents."""

import itertools

import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, gamma, log, oo, sqrt

from bayesmeasure.analysis.asymptotics import diverges
from bayesmeasure.regions.constraints import positive
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.symbolic.nodes import Axis, Continuous, Discrete, Opaque, Payload

t, k = Continuous("t"), Discrete("k")
a, b = sp.symbols("a b", real=True)
p = sp.Symbol("p", positive=True)
GRID = [R(n, 2) for n in range(-5, 6)]

CASES = [
    (exp(-(a**2) / (2 * t)) * exp(-sqrt(t)) / t, (t, 0, oo), lambda a, b: a == 0),
    (t**a * exp(-t) / (1 + t**3), (t, 0, oo), lambda a, b: a <= -1),
    (t**a * (1 - t) ** b * sp.cos(t), (t, 0, 1), lambda a, b: a <= -1 or b <= -1),
    (t**a * log(t) ** b, (t, 2, oo), lambda a, b: a > -1 or (a == -1 and b >= -1)),
    (exp(a * t - t**b), (t, 1, oo), lambda a, b: a >= 0 if b <= 0 else a > 0 if b < 1 else b == 1 and a >= 1),
    (exp(a * t) / (1 + exp(t)), (t, -oo, oo), lambda a, b: not 0 < a < 1),
    ((1 - 1 / (1 + exp(-t))) ** a, (t, 0, oo), lambda a, b: a <= 0),
    (exp(a * t - exp(t)), (t, -oo, oo), lambda a, b: a <= 0),
    (exp(a * t - log(t) ** 2), (t, 0, oo), lambda a, b: a > 0),
    (1 / abs(t - a), (t, 0, 1), lambda a, b: 0 <= a <= 1),
    (abs(t - R(1, 3)) ** a, (t, 0, 1), lambda a, b: a <= -1),
    (1 / (t**2 + a**2), (t, -oo, oo), lambda a, b: a == 0),
    ((1 - exp(-t)) ** a * exp(-t), (t, 0, oo), lambda a, b: a <= -1),
    (sp.erfc(t) * exp(a * t**2), (t, 0, oo), lambda a, b: a >= 1),
    ((1 + sp.erf(t)) * (1 + t**2) ** a, (t, -oo, oo), lambda a, b: 2 * a >= -1),
    (sp.lowergamma(p, t) * t**a / t**p * exp(-t), (t, 0, oo), lambda a, b: a <= -1),
    (sp.sin(t) * t**a, (t, 0, oo), lambda a, b: a <= -2 or a >= -1),
    (sp.Piecewise((t**a, t < 1), (t**b, True)), (t, 0, oo), lambda a, b: a <= -1 or b >= -1),
    (k**a * gamma(k) / gamma(k + R(3, 2)), (k, 1, oo), lambda a, b: 2 * a >= 1),
    (exp(a * k) / sp.factorial(k), (k, 0, oo), lambda a, b: False),
    ((-1) ** k * k**a, (k, 1, oo), lambda a, b: a >= -1),
    (sp.binomial(2 * k, k) / 4**k * k**a, (k, 1, oo), lambda a, b: 2 * a >= -1),
]


@pytest.mark.parametrize(("integrand", "axis", "want"), CASES, ids=[str(case[0]) for case in CASES])
def test_the_cases_are_disjoint_and_right(integrand, axis, want):
    cases = diverges(integrand, Axis(*map(sp.S, axis)), facts_of())
    for values in itertools.product(GRID, GRID if integrand.has(b) else [0]):
        at = dict(zip((a, b), values, strict=True))
        holding = sum(all(facts_of().holds(c.at(at)) for c in where) for where in cases)
        assert holding == int(bool(want(*values))), values


def test_facts_settle_the_cases():
    axis = Axis(t, sp.S(0), sp.S(1))
    assert diverges(t ** (a - 1), axis, facts_of([positive(a)])) == []
    assert diverges(t ** (-a - 1), axis, facts_of([positive(a)])) == [()]


@pytest.mark.parametrize(
    "integrand", [Opaque(Payload(abs), t), 1 / (exp(t) - t - 2), sp.tan(t) * exp(-t)], ids=str
)
def test_what_is_out_of_reach_is_not_guessed(integrand):
    assert diverges(integrand, Axis(t, sp.S(0), oo), facts_of()) is None
