"""Symbolic models without a closed form."""

import sympy as sp
from compare import assert_close, assert_estimate
from sympy import Rational as R
from sympy import exp

import bayesmeasure as bm

a, b, c, p, r, s, w = sp.symbols("a b c p r s w", positive=True)
m, x = sp.symbols("m x", real=True)
HALF = R(1, 2)


def test_logistic_normal_evidence_stays_an_integral():
    got = bm.Model(bm.Normal(m, s), lambda t: bm.Bernoulli(1 / (1 + exp(-t)))).evidence(1)
    assert got.has(sp.Integral)
    assert got.free_symbols == {m, s}
    assert_close(got.subs({m: 1, s: 2}).evalf(15), 0.64772643852586869, rel=1e-8)


def test_posterior_mean_without_a_closed_form_is_right_after_substitution():
    posterior = bm.Model(bm.Normal(m, 1), lambda t: bm.Poisson(exp(t))).posterior(2)
    assert posterior.mean().has(sp.Integral)
    assert_estimate(posterior.subs(m, HALF).mean(), 0.51719472465119242)
