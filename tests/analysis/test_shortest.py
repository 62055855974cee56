"""Shortening keeps the value, on every branch of the inverse functions, and merges only cases that agree."""

import itertools

import pytest
import sympy as sp
from sympy import Piecewise, atan, erf, erfc, exp, log, pi, sqrt
from sympy import Rational as R

from bayesmeasure.analysis.tidy import shortest
from bayesmeasure.regions.facts import facts_of

x, y = sp.symbols("x y", real=True)
s = sp.Symbol("s", positive=True)
POINTS = [{x: u, y: v, s: w} for u, v, w in itertools.product([-3, R(-1, 2), 0, 2], [-3, 2], [R(1, 3), 4])]


@pytest.mark.parametrize(
    ("long", "short"),
    [
        (R(5, 4) - atan(3) / pi - atan(2) / pi, R(1, 2)),
        (2 * atan(R(1, 2)) - atan(R(1, 7)), pi / 4),
        (atan(s) + atan(1 / s), pi / 2),
        (atan(x / sqrt(1 - x**2)), sp.asin(x)),
        (2 ** (2 * x) / 5**x, R(4, 5) ** x),
        ((exp(2 * x) - 1) / (exp(2 * x) + 1), sp.tanh(x)),
        (exp(x) / (exp(x) + exp(y)), 1 / (1 + exp(y - x))),
        (1 - erfc(x), erf(x)),
        (1 - erf(x), erfc(x)),
        (log(1 / s) + log(s), 0),
        (Piecewise((x - y, x > y), (y - x, True)), abs(x - y)),
        (Piecewise((x, x > y), (y, True)), sp.Max(x, y)),
    ],
)
def test_a_long_form_becomes_the_short_one(long, short):
    assert shortest(long, facts_of()) == short


@pytest.mark.parametrize(
    "expr",
    [
        atan(x) + atan(y),
        atan(x + 1) + atan(1 / (x + 1)),
        atan(s) + atan(2 * s) - pi,
        atan(-s) - atan(3 / s) + atan(s / 3),
        atan(x * sqrt(s) / sqrt(y**2 + 1)),
        atan(y * sqrt(s)),
        log(y**2) - log(s * (x - 1) ** 2),
        exp(x) / (exp(x) - exp(y + 1)) + 1,
        Piecewise((exp(y - x), x > y), (5, sp.Eq(x, y)), (exp(x - y), True)),
        Piecewise((exp(y - x), x > y), (exp(2 * (x - y)), x < y), (1, True)),
        Piecewise((x + 1, x > 0), (0, sp.Eq(x, 0)), (x + 1, True)),
        Piecewise((x * y, s * x > s * y), (y**2, -s * x > -s * y), (x**2, True)),
        Piecewise((x, x * y > 2 * y), (4 - x, True)),
        Piecewise(
            (x * Piecewise((1, x > 1), (2, True)), x > 0), (s * Piecewise((3, x > 1), (4, True)), True)
        ),
    ],
)
def test_the_value_is_kept_whatever_the_signs(expr):
    short = shortest(expr, facts_of())
    for point in POINTS:
        assert float(short.subs(point)) == pytest.approx(float(expr.subs(point)), rel=1e-12)


def test_a_normal_tail_is_not_written_as_a_difference():
    assert not shortest(erfc(x) / 2 - erfc(y) / 2, facts_of()).has(erf)
