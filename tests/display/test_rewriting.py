"""Results in the user's own symbols: they are short, and the definitions lead back."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm

a, b, s, kappa, ss, g = sp.symbols("a b s kappa ss g", positive=True)
m, y, u, v, w, xbar, z = sp.symbols("m y u v w xbar z", real=True)
n, i = sp.Symbol("n", integer=True, positive=True), sp.Symbol("i", integer=True)
x, t = sp.IndexedBase("x", real=True), sp.IndexedBase("t", real=True)


def total(term, count=n):
    return sp.Sum(term, (i, 0, count - 1))


def summaries(count=n):
    return {xbar: total(x[i], count) / count, ss: total((x[i] - xbar) ** 2, count)}


def on_data(expr, definitions):
    for symbol, definition in reversed(definitions.items()):
        expr = expr.subs(symbol, definition)
    return expr.subs(n, 3).doit().subs({x[0]: 2, x[1]: 3, x[2]: 7})


def test_a_normal_gamma_posterior_comes_out_as_in_a_book():
    prior = bm.Gamma(a, rate=b) * bm.Kernel(lambda p: bm.Normal(m, var=1 / (kappa * p)))
    posterior = bm.Model(prior, lambda p, mu: bm.Normal(mu, var=1 / p) ** n).posterior(x)
    precision = bm.in_terms_of(posterior.marginal(0), summaries())
    assert precision.family is bm.Gamma
    assert precision.params["rate"] == b + ss / 2 + kappa * n * (m - xbar) ** 2 / 2 / (kappa + n)
    assert "μ | p ~ Normal((κ*m + n*xbar)/(κ + n)" in repr(bm.in_terms_of(posterior, summaries()))


@pytest.mark.parametrize(
    ("formula", "definitions", "book"),
    [
        (total((x[i] - m) ** 2), summaries(), ss + n * (m - xbar) ** 2),
        (total((x[i] - m) ** 2, 4), summaries(4), ss + 4 * (m - xbar) ** 2),
        (total((x[i] - m) ** 2, 100), summaries(100), ss + 100 * (m - xbar) ** 2),
        (x[0] ** 2 + x[1] ** 2 + x[2] ** 2, summaries(3), ss + 3 * xbar**2),
        (sp.Sum(x[i - 1], (i, 1, n)), summaries(), n * xbar),
        (total(x[i] ** 3) + total(x[i]), summaries(), total(x[i] ** 3) + n * xbar),
        (total(t[i] * x[i]) / total(t[i] ** 2), {s: total(t[i] ** 2), w: total(t[i] * x[i]) / s}, w),
        (total(sp.log(x[i])), {g: sp.Product(x[i], (i, 0, n - 1)) ** (1 / n)}, n * sp.log(g)),
        (sp.exp(-(u**2) / 2 - v**2 / 2), {s: sp.sqrt(u**2 + v**2)}, sp.exp(-(s**2) / 2)),
        (sp.erf((m - y) / s), {z: (y - m) / s}, -sp.erf(z)),
        (m / s, {a: 1 / s**2}, m * sp.sqrt(a)),
        (sp.sqrt(a * b) * y, {z: a * b}, sp.sqrt(z) * y),
        (sp.log(a / (1 - a)), {sp.Symbol("eta"): sp.log(a / (1 - a))}, sp.Symbol("eta")),
        (m + u, {a: u**2}, m + u),  # the sign of u is lost in a
        (sp.Matrix([a + b, a / (a + b)]), {s: a + b}, sp.Matrix([s, a / s])),
    ],
)
def test_a_formula_is_rewritten(formula, definitions, book):
    assert bm.in_terms_of(formula, definitions) == book


def test_tables_mixtures_and_products_are_rewritten_part_by_part():
    odds = bm.Finite({0: a / (a + b), 1: b / (a + b)})
    assert repr(bm.in_terms_of(odds, {g: a / (a + b)})) == "Finite({0: g, 1: 1 - g})"
    mixture = (bm.Dirac(0) + bm.Poisson(a + b)) / 2
    assert bm.in_terms_of(mixture, {s: a + b}).free_symbols == {s}
    assert bm.in_terms_of(bm.Poisson(a + b) ** n, {s: a + b}).free_symbols == {s, n}


def test_a_law_of_matrices_is_rewritten_in_its_precision():
    X, Y, precision = sp.MatrixSymbol("X", n, 2), sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("Lambda", 2, 2)
    definition = a * sp.Identity(2) + X.T * X
    law = bm.in_terms_of(bm.MultivariateNormal(definition.I * X.T * Y, definition.I), {precision: definition})
    assert law.params == {"mean": precision.I * X.T * Y, "cov": precision.I}


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.integers(-3, 3), min_size=4, max_size=4))
def test_the_definitions_lead_back(c):
    formula = (total((c[0] * x[i] + c[1] * m) ** 2) + c[2] * total(x[i]) ** 2) / (n + 1) + c[3] * total(
        x[i] ** 3
    )
    definitions = {xbar: total(x[i]) / n, s: sp.sqrt(total((x[i] - xbar) ** 2) / (n - 1))}
    gap = on_data(bm.in_terms_of(formula, definitions), definitions) - on_data(formula, {})
    assert gap.subs(m, R(2, 7)) == 0


def test_definitions_that_define_nothing_are_refused():
    with pytest.raises(TypeError, match="no symbol"):
        bm.in_terms_of(a + b, {a + b: s})
    with pytest.raises(bm.MeasureError, match="earlier symbols"):
        bm.in_terms_of(a + b, {s: s + a})
    with pytest.raises(TypeError, match="formula or a measure"):
        bm.in_terms_of("a + b", {s: a + b})
