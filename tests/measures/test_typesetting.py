"""Results as a book prints them."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from sympy import oo
from typesetting import assert_sound_latex

import bayesmeasure as bm
from bayesmeasure.measures.notation.conventions import Phi, Root, conventional, with_one_root

a, b, s = sp.symbols("a b s", positive=True)
m, y = sp.symbols("m y", real=True)
n, i = sp.Symbol("n", integer=True, positive=True), sp.Symbol("i", integer=True)
x = sp.IndexedBase("x", real=True)


@pytest.mark.parametrize(
    ("make", "book"),
    [
        (lambda: bm.Normal(m, s), r"\mathcal{N}(m, s^{2})"),
        (lambda: bm.ChiSquared(n), r"\chi^{2}_{n}"),
        (lambda: bm.Normal(m, s).cdf(y), r"\Phi(\frac{y - m}{s})"),
        (lambda: bm.Normal(0, 1)(sp.Interval(-a, a)), r"2 \Phi(a) - 1"),
        (lambda: bm.Normal(m, s).quantile(sp.Rational(9, 10)), r"m + s \Phi^{-1}(\frac{9}{10})"),
        (lambda: sp.exp(-(y**2) / 2 + m * y - m**2 / 2), r"e^{- \frac{(m - y)^{2}}{2}}"),
        (lambda: (sp.exp(2 * y) - 1) / (sp.exp(2 * y) + 1), r"\tanh{(y )}"),
        (lambda: 1 / sp.sqrt(2 * sp.pi * s), r"\frac{1}{\sqrt{2 \pi s}}"),
        (lambda: b**a * (b + n) ** (-a - n), r"\frac{b^{a}}{(b + n)^{a + n}}"),
        (lambda: sp.Symbol("rate") * n, r"n \, \mathit{rate}"),
        (lambda: x[i] - x[i - 1], "x_{i} - x_{i - 1}"),
        (
            lambda: b + n * m**2 - 2 * m * sp.Sum(x[i], (i, 0, n - 1)) + sp.Sum(x[i] ** 2, (i, 0, n - 1)),
            r"b + \sum_{i=1}^{n} (x_{i} - m)^{2}",
        ),
        (lambda: a * 2**n * sp.pi**n, r"a (2 \pi)^{n}"),
        (lambda: x[0] + x[n - 1], "x_{1} + x_{n}"),
        (lambda: sp.Sum(i * x[i], (i, 0, n - 1)), r"\sum_{i=1}^{n} (i - 1) x_{i}"),
        (lambda: sp.Sum(x[i], (i, 1, n)), r"\sum_{i=1}^{n} x_{i}"),
        (lambda: sp.Sum(a**i, (i, 0, n - 1)), r"\sum_{i=0}^{n - 1} a^{i}"),
        (lambda: bm.ProbabilitySpace(bm.Poisson(a) ** 3).coordinates[0], r"{\omega}_{1}"),
        (lambda: sp.Symbol("thetahat_1"), r"\hat{\theta }_{1}"),
        (lambda: sp.Symbol("crowbar"), r"\mathit{crowbar}"),
        (lambda: (Fraction(1, 3), 0.25, {10, 9}), r"(\frac{1}{3}, 0.25, \{9, 10\})"),
        (lambda: np.array([[1, 2]]), r"\begin{pmatrix}1 & 2\end{pmatrix}"),
        (lambda: "é%", r"\text{\text{\'{e}}\%}"),
    ],
)
def test_a_result_is_typeset_as_in_a_book(make, book):
    latex = bm.latex(make())
    assert_sound_latex(latex)
    assert latex.replace(r"\left", "").replace(r"\right", "") == book


@pytest.mark.parametrize(
    "formula",
    [
        sp.erfc((m - y) / s) / sp.sqrt(2 * sp.pi),
        sp.erf(m) - sp.erf(y - 1),
        (m * (2 - sp.erfc(m / sp.sqrt(2))) + sp.exp(-(m**2) / 2)) / (2 - sp.erfc(m / sp.sqrt(2))) ** 2,
        sp.erfc(-2 * (m - y) * s) * sp.sqrt(6 * s / sp.pi) / 4,
    ],
)
def test_the_conventions_keep_the_value(formula):
    written = with_one_root(conventional(formula))
    assert not written.has(sp.erf, sp.erfc)
    value = written.replace(Phi, lambda z: (1 + sp.erf(z / sp.sqrt(2))) / 2).replace(Root, sp.sqrt)
    at = {m: 0.3, y: -0.4, s: 1.7}
    assert float(value.subs(at)) == pytest.approx(float(formula.subs(at)), rel=1e-12)


def test_a_notebook_shows_the_same_notation():
    for obj in (
        bm.Normal(m, s),
        bm.Kernel(lambda t: bm.Normal(t, s)),
        bm.Normal(m, s).given(sp.Interval(0, oo)),
    ):
        assert bm.latex(obj) in obj._repr_latex_()


def test_what_is_no_result_is_refused():
    with pytest.raises(TypeError, match="takes a result"):
        bm.latex(print)


def test_a_joint_law_is_a_marginal_and_a_conditional_in_whichever_order_has_names():
    prior = bm.Lebesgue() * bm.Lebesgue(sp.Interval.open(0, oo)).weight(lambda v: 1 / v)
    posterior = bm.Model(prior, lambda mu, v: bm.Normal(mu, var=v) ** 3).posterior((1, 2, 6))
    assert repr(posterior) == "law of (μ, v) where v ~ InverseGamma(1, 7), μ | v ~ Normal(3, var=v/3)"


def test_a_truncation_is_a_family_on_a_set():
    assert repr(bm.Normal(m, 1).given(sp.Interval(0, oo))) == "Normal(m, sd=1) truncated to [0, ∞)"
    assert repr(bm.Poisson(a).given(lambda k: k > 0)) == "Poisson(a) truncated to {1, 2, …}"
    assert "truncated" not in repr(bm.Normal(m, 1).restrict(sp.Interval(0, oo)))


def test_conditions_that_add_nothing_are_left_out():
    prior = bm.Gamma(a, rate=b)
    assert (
        bm.Model(prior, lambda p: bm.Normal(0, var=1 / p) ** n).posterior(sp.IndexedBase("u")).conditions
        == ()
    )
    (counts,) = bm.Model(prior, lambda rate: bm.Poisson(rate) ** n).posterior(x).conditions
    for data, possible in (((0, 3), True), ((-1, 3), False), ((sp.S.Half, 3), False)):
        assert counts.subs(n, 2).doit().subs({x[0]: data[0], x[1]: data[1]}) == possible


def test_a_formula_is_set_as_a_book_sets_it():
    z, p, q = sp.Symbol("z", real=True), *sp.symbols("p q", positive=True)
    assert bm.latex((z > 0) & (z <= p)) == r"0 < z \leq p"
    assert bm.latex(sp.digamma(p) - sp.trigamma(q)) == r"\psi\left(p\right) - \psi'\left(q\right)"
    assert bm.latex(p - q + z - 1) == "p + z - q - 1"
    assert bm.latex(z - z * sp.erfc(z / sp.sqrt(2)) / 2) == r"z \Phi\left(z\right)"
    assert "left(" not in bm.latex(z * sp.Piecewise((1, z > p), (0, True)))


def test_a_shifted_law_is_named():
    rate, seen = sp.Symbol("r", positive=True), sp.Symbol("k", integer=True, positive=True)
    thinned = bm.Model(bm.Poisson(2 * rate), lambda total: bm.Binomial(total, sp.S.Half))
    assert str(thinned.posterior(seen)) == "Poisson(r) shifted by k"
