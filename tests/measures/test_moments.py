"""∞ − ∞ is never a number, and laws and variables have the same moments."""

import cmath
import math

import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, oo

import bayesmeasure as bm
from bayesmeasure.measures.operations.integrals import in_range


@pytest.mark.parametrize(
    ("law", "size"),
    [
        (bm.Poisson(1), lambda k: k**k),
        (bm.Zeta(2), lambda k: k / sp.log(1 + k)),
        (bm.Normal(0, 1), lambda t: exp(t**4)),
        (bm.LogNormal(0, 1), lambda t: exp(t / 1000)),
    ],
)
def test_a_fair_sign_does_not_cancel_an_infinite_mean(law, size):
    S = bm.joint(X=law, sign=bm.Finite([-1, 1]))
    step = S.sign * S.X.map(size)
    with pytest.raises(bm.NotIntegrableError):
        bm.E(step)
    assert bm.is_martingale([0 * step, step], bm.Filtration([S.trivial, S.sigma_algebra])).status == "refuted"


def test_a_fair_sign_cancels_a_finite_mean():
    S = bm.joint(X=bm.Normal(0, 1), sign=bm.Finite([-1, 1]))
    assert bm.E(S.sign * S.X.map(lambda t: exp(sp.sin(t)))) == 0


def test_swapping_two_envelopes_has_no_mean_gain():
    S = bm.joint(N=bm.NegativeBinomial(1, R(1, 3)), B=bm.Bernoulli(R(1, 2)))
    with pytest.raises(bm.NotIntegrableError):
        bm.E(2 ** (S.N + 1 - S.B) - 2 ** (S.N + S.B))


def test_an_infinite_mean_makes_the_variance_infinite():
    law = bm.Pareto(1, 1)
    assert law.variance() == bm.Var(bm.joint(X=law).X) == oo


@pytest.mark.parametrize("value", [R(-1, 100), R(101, 100), sp.sqrt(2)])
def test_an_impossible_probability_is_not_returned(value):
    with pytest.raises(bm.UndecidedError, match="impossible"):
        in_range(value, "A probability", 1)


def test_a_function_that_saturates_keeps_its_tiny_variance():
    want = pytest.approx(4 * math.exp(-160) * (math.exp(8) - math.exp(4)), rel=1e-6, abs=0)
    assert bm.Normal(40, 1).pushforward(sp.tanh).variance() == want
    assert bm.Var(bm.joint(X=bm.Normal(40, 1)).X.map(sp.tanh)) == want


def test_a_complex_integrand_needs_no_closed_form():
    got = bm.Normal(0.5, 1).integrate(lambda t: exp(sp.I * t))
    assert complex(got) == pytest.approx(cmath.exp(0.5j - 0.5))
