"""Points are identified by exact value, and labels stay text."""

from fractions import Fraction

import numpy as np
import sympy as sp
from compare import assert_close, assert_exact

import bayesmeasure as bm

R = sp.Rational
HALF = R(1, 2)


def test_labels_stay_plain_text():
    labels = ["E", "S", "red ball", "1/0", "앞면", "mặt sấp"]
    mu = bm.Finite(labels, [1, 2, 3, 4, 5, 6])
    assert mu.atoms == frozenset(labels)
    for weight, label in enumerate(labels, start=1):
        assert_exact(mu({label}), weight)
        assert label in repr(mu)


def test_labels_are_escaped_in_latex():
    latex = sp.latex(bm.Finite(["R&D", "50%", "a_b", "앞면"]))
    assert r"R\&D" in latex
    assert r"50\%" in latex
    assert "a_b" not in latex
    assert "앞면" in latex


def test_numbers_are_one_point_exactly_when_their_values_agree():
    assert_close(bm.Finite([3, 3.0, np.int64(3), sp.Integer(3)], [1, 2, 4, 8])({3}), 15)
    assert_close(bm.Finite([0.5, Fraction(1, 2), HALF], [1, 2, 4]).density(Fraction(1, 2)), 7)
    assert_close(bm.Finite([0.1, R(1, 10)], [1, 2])({R(1, 10)}), 3)
    assert bm.Dirac(np.nextafter(0.1, 1)).is_singular(bm.Dirac(R(1, 10))).status == "proved"


def test_exact_weights_do_not_overflow_64_bits():
    mu = bm.Finite({1: 2**62, 2: 2**62, 3: 2**62 + 1})
    assert mu.mass == 3 * 2**62 + 1
    assert mu.integrate(lambda k: k) == 6 * 2**62 + 3
    assert (mu * mu)({(1, 3)}) == 2**124 + 2**62


def test_a_tiny_weight_is_not_null():
    mu = bm.Finite({"usual": 1.0, "rare": 1e-300})
    assert "rare" in mu.atoms
    assert_close(mu.given({"rare"})({"rare"}), 1)
    assert (mu << bm.Dirac("usual")).status == "refuted"


def test_any_kind_of_number_scales_a_measure_from_the_left():
    for c in (np.float64(3), np.int64(3), 3.0, Fraction(3), sp.Integer(3)):
        scaled = c * bm.Uniform(0, 4)
        assert isinstance(scaled, bm.Measure)
        assert_close(scaled(sp.Interval(0, 1)), R(3, 4))
