"""Conditioning on a variable that decides the question."""

import sympy as sp
from compare import assert_close, assert_exact
from sympy import Rational as R
from sympy import exp, pi, sqrt

import bayesmeasure as bm

HALF = R(1, 2)


def test_probability_of_an_event_given_the_variable_that_decides_it_is_its_indicator():
    U = bm.ProbabilitySpace(bm.Uniform(0, 1)).variable(lambda omega: omega)
    chance = bm.P(R(1, 4) < U, given=U)
    assert_close(chance(HALF), 1)
    assert_close(chance(R(1, 8)), 0)
    assert_exact(chance.law()({1}), R(3, 4))


def test_slice_of_a_hand_written_joint_density():
    joint = (bm.Lebesgue() ** 2).weight(lambda u, v: exp(-((u - 1) ** 2) / 2 - v**2 / 2) / (2 * pi))
    assert_exact(joint.disintegrate(lambda u, v: u)(1)(lambda u, v: v > 2), sp.erfc(sqrt(2)) / 2)
