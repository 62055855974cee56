"""The normal form of a function of x equals the function, and is the same however that is written."""

import pytest
import sympy as sp
from sympy import exp, log, sqrt

from bayesmeasure.regions.constraints import between
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.regions.shape import linear, polynomial, shape_of, split_logs
from bayesmeasure.symbolic.nodes import Continuous, Positive

x = Continuous("x")
a, s = sp.symbols("a s", positive=True)
UNIT = facts_of(between(0, x, 1, strict=True))


@pytest.mark.parametrize(
    ("f", "powers", "exponent"),
    [
        ((x - x**2) ** a, {x: a, 1 - x: a}, {}),
        ((2 - 2 * x) ** a / (x - 1), {1 - x: a - 1}, {}),
        ((1 / x - 1) ** a, {x: -a, 1 - x: a}, {}),
        (sqrt(2 - x) * sqrt(1 / (2 - x)), {}, {}),
        (exp(a * log(s * x) - x / s), {x: a}, {x: -1 / s}),
        (s ** (x + 1) / Positive(exp(x) * x), {x: -1}, {x: log(s) - 1}),
        (1 / sp.beta(x, 2), {x: 1, x + 1: 1}, {}),
        (exp(-((x / s) ** a)), {}, {x**a: -(s**-a)}),
        ((1 + (x / s) ** a) ** -2, {1 + x**a / s**a: -2}, {}),
    ],
    ids=str,
)
def test_normal_form(f, powers, exponent):
    shape = shape_of(f, x, UNIT)
    assert (shape.powers, shape.exponent) == (powers, exponent)
    factors = [base**p for base, p in powers.items()] + [exp(c * term) for term, c in exponent.items()]
    ratio = sp.Mul(shape.constant, *factors) / f.replace(Positive, lambda inner: inner)
    assert complex(ratio.subs({x: 0.3, a: 1.7, s: 2.5})) == pytest.approx(1)


def test_logarithm_is_split_only_over_factors_of_known_sign():
    m = sp.Symbol("m", real=True)
    assert split_logs(log(-x / (x - 1)), UNIT) == log(x) - log(1 - x)
    assert split_logs(log(x * m * (m - 1)), UNIT) == log(x) + log(m * (m - 1))


def test_polynomials_and_lines():
    assert polynomial((x + a) ** 2 - x**2, x) == {0: a**2, 1: 2 * a}
    assert linear((x + a) ** 2 - x**2, x) == (2 * a, a**2)
    assert polynomial(1 / x, x) is None
    assert linear(x**2, x) is None
