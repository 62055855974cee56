"""Where parts of a measure meet, the density is the continuous version, however the measure was written."""

import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import oo, pi

import bayesmeasure as bm

HALF = R(1, 2)


def test_adjoining_uniforms_have_no_spike():
    assert (bm.Uniform(0, 1) / 2 + bm.Uniform(1, 2) / 2).density(1) == HALF


def test_at_a_jump_the_density_is_the_larger_limit():
    for first in (R(1, 4), R(3, 4)):
        assert (first * bm.Uniform(0, 1) + (1 - first) * bm.Uniform(1, 2)).density(1) == R(3, 4)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.fractions(1, 4, max_denominator=4), st.booleans(), st.booleans())
def test_cutting_a_measure_and_adding_the_parts_leaves_its_density(cut, left_open, right_open):
    mu, cut = bm.Gamma(2, rate=1), R(cut)
    sides = sp.Interval(-oo, cut, right_open=left_open), sp.Interval(cut, oo, left_open=right_open)
    nu = mu.restrict(sides[0]) + mu.restrict(sides[1])
    assert nu.density(cut) == mu.density(cut)
    assert nu.density(np.array([float(cut)])) == pytest.approx([cut * math.exp(-cut)])
    assert bm.radon_nikodym(nu, mu)(cut) == 1


@pytest.mark.parametrize(
    ("ends", "f", "at", "want"),
    [
        ((-1, 1), lambda t: t**3 - t, 0, 3 / 4),
        ((0, 2 * pi), sp.sin, 0, 1 / math.pi),
        ((HALF, 5 * HALF), lambda t: t - sp.floor(t), HALF, 1),
        ((0, 1), lambda t: sp.Piecewise((t + HALF, t < HALF), (t - HALF, True)), HALF, 1),
    ],
)
def test_ends_with_one_image_are_counted_once(ends, f, at, want):
    assert float(bm.Uniform(*ends).pushforward(f).density(at)) == pytest.approx(want)


def test_conditioning_counts_the_ends_of_a_turn_once():
    U = bm.joint(U=bm.Uniform(0, 2 * pi)).U
    assert bm.E(U.map(sp.cos), given=U.map(sp.sin), at=0) == 0
    V = bm.joint(V=bm.Uniform(pi / 6, 13 * pi / 6)).V
    assert bm.P(V.map(sp.sin) > 0, given=V.map(sp.cos), at=sp.cos(pi / 6)) == HALF


def test_adjoining_squares_have_no_ridge():
    unit = bm.Uniform(0, 1)
    assert (unit * unit / 2 + bm.Uniform(1, 2) * unit / 2).density((1, HALF)) == HALF


def test_a_formula_for_a_density_is_infinite_at_its_pole():
    z = sp.Symbol("z")
    assert bm.ChiSquared(1).density(z).subs(z, 0) == oo
