"""Divergences and modes."""

import pytest
import sympy as sp
from compare import Phi, assert_exact, assert_formula, rows
from sympy import Rational as R
from sympy import log, oo

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
HALF = R(1, 2)


def test_kl_divergence_between_normal_laws():
    got = bm.kl_divergence(bm.Normal(m, s), bm.Normal(0, c))
    want = log(c / s) + (s**2 + m**2) / (2 * c**2) - HALF
    assert_formula(got, want, rows((m, s, c), (1, 1, 2), (-2, 3, HALF)))


def test_kl_divergence_is_infinite_without_absolute_continuity():
    spiked = bm.Dirac(HALF) / 4 + 3 * bm.Uniform(0, 1) / 4
    assert bm.kl_divergence(spiked, bm.Uniform(0, 1)) == oo
    assert_exact(bm.kl_divergence(bm.Uniform(0, 1), spiked), log(R(4, 3)))


def test_total_variation_between_shifted_normal_laws():
    assert_exact(bm.total_variation(bm.Normal(0, 1), bm.Normal(2, 1)), 2 * Phi(1) - 1)


def test_mode_depends_on_the_base_measure():
    flat_in_log_odds = bm.Lebesgue(sp.Interval.open(0, 1)).weight(lambda t: 1 / (t * (1 - t)))
    assert_exact(bm.Beta(3, 5).mode(), R(1, 3))
    assert_exact(bm.Beta(3, 5).mode(base=flat_in_log_odds), R(3, 8))


def test_total_variation_where_one_density_is_never_the_larger_on_a_stretch():
    got = bm.total_variation(bm.StudentT(3, 3, 1), bm.Beta(1, sp.Rational(1, 2)))
    assert abs(got - 0.9591714585317973) <= got.error + 1e-12


@pytest.mark.parametrize(
    ("p", "q"), [(1, sp.S.Half), (0, sp.S.Half), (sp.S.Half, 1), (1, 1), (sp.S(1) / 3, sp.S.Half)]
)
def test_a_symbolic_divergence_holds_at_the_ends_of_its_range(p, q):
    u, v = sp.symbols("u v", real=True)
    formula = bm.kl_divergence(bm.Bernoulli(u), bm.Bernoulli(v))
    expected = sum(a * sp.log(sp.S(a) / b) if b else sp.oo for a, b in ((p, q), (1 - p, 1 - q)) if a)
    assert float(formula.subs({u: p, v: q})) == pytest.approx(float(expected))


def test_total_variation_where_the_masses_cross_between_unlike_fractions():
    p, q = sp.Rational(41, 80), sp.Rational(13, 48)
    assert bm.total_variation(bm.Bernoulli(p), bm.Bernoulli(q)) == p - q


def test_the_argument_of_a_density_is_not_a_users_symbol():
    x = sp.Symbol("x", real=True)
    assert repr(bm.radon_nikodym(bm.Normal(x, 1), bm.Normal(0, 1))).startswith("x' ↦ ")
