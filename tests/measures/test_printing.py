"""Measures, kernels, models, derivatives and verdicts in plain text and in LaTeX."""

import math

import pytest
import sympy as sp
from typesetting import assert_prints_as_mathematics

import bayesmeasure as bm
from bayesmeasure.measures.notation.printers import compact
from bayesmeasure.measures.notation.printing import text

HALF, HALF_LINE = sp.S.Half, sp.Interval(0, sp.oo)
alpha, n = sp.Symbol("alpha", positive=True), sp.Symbol("n", integer=True, positive=True)
AWKWARD = r"50% & $x_1^2$ {#} \alpha <b> θ"


def coin():
    return bm.Model(bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))


@pytest.mark.parametrize(
    ("make", "plain"),
    [
        (lambda: coin().posterior(7), "Beta(9, 6)"),
        (lambda: bm.Normal(0, 2), "Normal(0, sd=2)"),
        (lambda: bm.Beta(alpha, 0.1), "Beta(α, 0.1)"),
        (lambda: bm.Dirac(2) / 3 + 2 * bm.Exponential(5) / 3, "1/3·Dirac(2) + 2/3·Exponential(5)"),
        (lambda: bm.Lebesgue() * bm.Counting(), "Lebesgue(ℝ) ⊗ Counting(ℤ)"),
        (lambda: bm.Poisson(2).base, "Counting({0, 1, …})"),
        (lambda: bm.Binomial(n, HALF).base, "Counting({0, 1, …, n})"),
        (lambda: bm.Cantor() ** (n + 1), "Cantor() ** (n + 1)"),
        (lambda: bm.Lebesgue(HALF_LINE).weight(lambda tau: 1 / tau), "1/τ dτ on [0, ∞)"),
        (lambda: bm.Lebesgue().weight(lambda rate: abs(rate)), "|rate| d(rate) on ℝ"),
        (lambda: bm.Exponential(1).pushforward(lambda x: x + 2), "exp(2 - x) dx on [2, ∞)"),
        (
            lambda: (bm.Lebesgue(HALF_LINE) * bm.Lebesgue()).restrict(lambda x, y: x > 1),
            "dx_1 dx_2 where 1 < x_1",
        ),
        (lambda: bm.product(lambda i: bm.Poisson(i + 1), sp.Range(n)), "⊗[i = 0, …, n - 1] Poisson(i + 1)"),
        (
            lambda: bm.Uniform(0, 1) * (lambda t: bm.Uniform(0, t)),
            "law of (t, x) where t ~ Uniform(0, 1), x | t ~ Uniform(0, t)",
        ),
        (lambda: bm.Uniform(0, 1).pushforward(lambda x: (x, x**2)), "law of (x, x**2) under dx on [0, 1]"),
        (lambda: bm.Normal(0, 1) ** 0, "Dirac(())"),
        (lambda: 0 * bm.Normal(0, 1), "0"),
        (lambda: coin().kernel, "θ ↦ Binomial(10, θ)"),
        (
            lambda: bm.Kernel(lambda lam, theta_1: bm.Gamma(theta_1, rate=lam)),
            "(λ, θ_1) ↦ Gamma(θ_1, rate=λ)",
        ),
    ],
)
def test_plain_text(make, plain):
    assert repr(make()) == plain
    assert_prints_as_mathematics(make())


@pytest.mark.parametrize(
    "make",
    [
        coin,
        lambda: coin().derivative(7),
        lambda: coin().joint,
        lambda: coin().posterior_kernel(),
        lambda: bm.Finite({AWKWARD: 1, "b": 2}) * bm.Normal(0, 1) + bm.Dirac((AWKWARD, 0)),
        lambda: bm.Kernel({AWKWARD: bm.Dirac(AWKWARD)}),
        lambda: bm.Kernel(lambda θ, success_rate: bm.Normal(θ, success_rate)),
        lambda: bm.Kernel(lambda t: bm.Normal(math.sin(t), 1)),
        lambda: bm.Uniform(0, 1).weight(math.exp).normalize(),
        lambda: bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 1)).marginal,
        lambda: bm.Model(bm.Normal(0, 1), lambda t: bm.Cauchy(t, 1) ** 20).posterior(
            [k / 7 for k in range(20)]
        ),
        lambda: bm.product(lambda dose: bm.Poisson(alpha * dose), range(1, 30)),
        lambda: bm.radon_nikodym(bm.Poisson(2), bm.Counting()),
        lambda: bm.Normal(0, 1) << bm.Exponential(1),
        lambda: bm.Dirac(AWKWARD).equals(bm.Dirac("b")),
        lambda: bm.Cantor().is_singular(bm.Lebesgue()),
    ],
)
def test_anything_prints_as_mathematics(make):
    assert_prints_as_mathematics(make())


def test_sigma_algebras_and_their_verdicts_print_as_mathematics():
    first, second = bm.ProbabilitySpace(bm.Finite([1, 2, 3, 4, 5, 6]) ** 2).coordinates
    proved, refuted = bm.independent(first, second), bm.independent(first, first + second)
    for obj in (bm.sigma(first + second), proved, refuted):
        assert_prints_as_mathematics(obj)
    assert repr(proved) != repr(refuted)


def test_latex_has_the_users_symbols_also_inside_the_beta_function():
    assert sp.latex(bm.Beta(alpha, 3)) == r"\operatorname{Beta}\left(\alpha, 3\right)"
    latex = sp.latex(bm.Beta(alpha, n).weight(lambda x: sp.exp(x)))
    assert r"\operatorname{B}\left(\alpha, n\right)" in latex


def test_a_label_is_printed_as_typed_and_escaped_in_latex():
    assert repr(bm.Dirac("E_1")) == "Dirac('E_1')"
    assert r"\text{5\% of \$a\_b}" in sp.latex(bm.Dirac("5% of $a_b"))


def test_a_large_table_is_cut_short():
    table = bm.Finite(range(100_000))
    assert repr(table).endswith("… 99988 more})")
    assert len(sp.latex(table)) < 600


def test_a_constant_without_closed_form_is_left_out():
    posterior = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1)).posterior(2)
    assert repr(posterior) == "∝ exp(-(θ - 2)**2/2)/(θ**2 + 1) dθ on ℝ"


@pytest.mark.parametrize(
    ("make", "plain"),
    [
        (lambda: coin().C0, "ℝ \\ {0, 1, …, 10}"),
        (lambda: bm.Model(bm.Exponential(1), bm.Poisson).C0, "ℝ \\ {0, 1, …}"),
        (lambda: sp.FiniteSet(0, 1, 2, 3, 5, 6), "{0, 1, 2, 3, 5, 6}"),
        (lambda: sp.Range(-sp.oo, 0), "{…, -2, -1}"),
    ],
)
def test_a_set_is_shortened_without_being_changed(make, plain):
    members = make()
    assert text(compact(members)) == plain
    for point in (-1, 0, HALF, 4, 10, 11):
        assert (point in compact(members)) == (point in members)


def test_a_maximum_or_an_integral_under_a_power_keeps_its_brackets():
    a, n = sp.Symbol("a", positive=True), sp.Symbol("n", integer=True, positive=True)
    evidence = bm.Model(bm.Pareto(a, 1), lambda t: bm.Uniform(0, t) ** n).evidence(sp.IndexedBase("x"))
    assert r"{x}_{i}\right)^{- a - n}" in sp.latex(evidence)
    i = sp.Symbol("i", integer=True)
    assert sp.latex(sp.Sum(1 / (a + i), (i, 1, n)) * bm.Lebesgue()).startswith(r"\left(\sum")


def test_a_bound_variable_is_not_printed_as_a_users_symbol():
    x, t, i = sp.symbols("x t i", real=True)
    n = sp.Symbol("n", integer=True, positive=True)
    assert "x'" in repr(bm.Normal(x, 1).weight(lambda x: 1 / (1 + x**4)))
    assert repr(bm.product(lambda j: bm.Normal(i + j, 1), sp.Range(n))).startswith("⊗[i' = 0")
    assert "t - t" not in sp.latex(bm.Normal(t, 1).integrate(lambda z: sp.sin(sp.exp(z)))).replace("t_", "s")


def test_the_argument_of_a_regression_function_is_not_a_users_symbol():
    y = sp.Symbol("y", real=True)
    S = bm.joint(X=bm.Normal(y, 1), Y=lambda X: bm.Normal(X, 1))
    assert repr(bm.E(S.X, given=S.Y).as_function_of(S.Y)) == "g(y') = y/2 + y'/2"
    assert "g(z) = ∫ X dw / ∫ dw = y/2 + z/2" in str(bm.explain(S.X, given=S.Y))


def test_names_of_variables_and_events_keep_their_grouping():
    S = bm.joint(X=bm.Normal(0, 1), Y=bm.Normal(0, 1))
    X, Y = S.X, S.Y
    assert (1 + X % 2).name == "1 + (X mod 2)"
    assert ((X + Y).named("a + b") * 2).name == "(a + b)·2"
    assert repr((X > 0) & (Y > 0) | (X < -1)).startswith("({X > 0} ∩ {Y > 0}) ∪ {X < -1}")
    assert "10^{-20}" in sp.latex(X * 1e-20)


def test_a_label_cannot_be_read_as_a_number_or_as_two_labels():
    assert repr(bm.Dirac("a', 'b")) == "Dirac(\"a', 'b\")"
    (X,) = bm.ProbabilitySpace(bm.Finite(["1", 1])).coordinates
    assert repr(X == "1") == "{ω = '1'} = {'1'}"


def test_numbers_with_thousands_of_digits_print():
    vast = 10**5000
    third = sp.Rational(vast + 1, 3 * vast)
    (X,) = bm.ProbabilitySpace(bm.Finite({1: third, 2: 1 - third})).coordinates
    for obj in (bm.Bernoulli(third), bm.Normal(third * sp.Symbol("m") + vast, 1), X * third):
        assert "0.33333" in repr(obj)
        assert "0.33333" in sp.latex(obj)
    assert "e+5000" in repr(vast < X)
    with pytest.raises(bm.MeasureError, match=r"e\+5000"):
        bm.Normal(0, -vast)
    posterior = bm.Model(bm.Finite([sp.Rational(1, 3), sp.Rational(2, 7)]), lambda p: bm.Binomial(6000, p))
    assert "2/7: 4.4698" in repr(posterior.posterior(1900))


def test_the_argument_of_a_kernel_is_not_a_users_symbol():
    S = bm.joint(mu=bm.Normal(sp.Symbol("y", real=True), 1), X=lambda mu: bm.Normal(mu, 1))
    written = repr(S.mu.law(given=S.X))
    assert written == "x ↦ Normal(x/2 + y/2, var=1/2)"
