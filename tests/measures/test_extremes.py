"""The largest and the smallest of independent variables."""

import math
from itertools import product

import pytest
import sympy as sp
from sympy import Rational as R

import bayesmeasure as bm


def variables(measure):
    return bm.ProbabilitySpace(measure).coordinates


def test_the_largest_of_many_unequal_uniforms():
    n = 14
    # Between j and j + 1 the distribution function is the product of x/k over k > j.
    below = sum(
        R((j + 1) ** (n - j + 1) - j ** (n - j + 1), (n - j + 1) * math.prod(range(j + 1, n + 1)))
        for j in range(n)
    )
    assert bm.E(bm.maximum(*variables(bm.product([bm.Uniform(0, k + 1) for k in range(n)])))) == n - below


@pytest.mark.parametrize(("extreme", "plain"), [(bm.maximum, max), (bm.minimum, min)])
def test_unequal_dice_tie_as_they_do_when_listed(extreme, plain):
    faces = (2, 3, 3, 4, 6)
    throws = list(product(*(range(1, n + 1) for n in faces)))
    dice = variables(bm.product([bm.DiscreteUniform(1, n) for n in faces]))
    assert bm.E(extreme(*dice)) == R(sum(map(plain, throws)), len(throws))


def test_the_best_two_of_three_exploding_dice():
    throws, last = variables(bm.Geometric(R(9, 10)) * bm.DiscreteUniform(1, 9))
    A, B, C = variables((10 * (throws - 1) + last).law() ** 3)
    assert float(bm.E(A + B + C - bm.minimum(A, B, C))) == pytest.approx(15290 / 999)


def test_counts_under_a_linear_condition_follow_ewens_formula():
    t = sp.Symbol("t", positive=True)
    counts = bm.product([bm.Poisson(t / j) for j in (1, 2, 3)])
    law = counts.given(lambda a, b, c: sp.Eq(a + 2 * b + 3 * c, 3))
    assert sp.cancel(law.density((1, 1, 0)) - 3 * t / ((t + 1) * (t + 2))) == 0


def test_a_bound_on_a_maximum_does_not_tie_its_terms():
    mu = (bm.Uniform(0, 1) ** 2 * bm.Cauchy(0, 1)).pushforward(lambda a, b, c: max(a + b, c))
    assert mu.cdf(1) == sp.Rational(1, 2) * sp.Rational(3, 4)
