"""Derivations show the steps that were taken, with the numbers that a student would find."""

import math
import pickle
import shutil
import subprocess

import pytest
import sympy as sp
from compare import assert_exact, assert_formula
from typesetting import assert_prints_as_mathematics, assert_sound_latex

import bayesmeasure as bm

HALF = sp.S.Half
a, b = sp.symbols("a b", positive=True)


def coin(prior=None):
    return bm.Model(prior or bm.Beta(2, 3), lambda theta: bm.Binomial(10, theta))


def nested():
    return bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))


def screening():
    prior = bm.Finite({"ill_5% & $": HALF / 50, "θ well": 1 - HALF / 50})
    return bm.Model(prior, {"ill_5% & $": bm.Bernoulli(9 * HALF / 5), "θ well": bm.Bernoulli(HALF / 5)})


def dice():
    S = bm.joint(X=bm.DiscreteUniform(1, 6), Y=bm.DiscreteUniform(1, 6))
    return bm.explain(S.X, given=S.X + S.Y)


def on_square(X, given):
    S = bm.joint(U=bm.Uniform(0, 1), V=bm.Uniform(0, 1))
    return bm.explain(X(S.U, S.V), given=given(S.U, S.V))


def titled(derivation, title):
    """The formulas of the steps whose title starts so, as plain text."""
    return [f.text for step in derivation.steps if step.title.text.startswith(title) for f in step.formulas]


DERIVATIONS = [
    lambda: bm.explain(coin(), 7),
    lambda: bm.explain(coin(bm.Dirac(HALF) / 2 + bm.Uniform(0, 1) / 2), 8),
    lambda: bm.explain(coin(bm.Beta(a, b)), sp.Symbol("k")),
    lambda: bm.explain(coin(), 11),
    lambda: bm.explain(nested(), 0),
    lambda: bm.explain(screening(), 1),
    lambda: bm.explain(bm.Model(bm.Normal(0, 1), lambda θ: bm.Normal(math.sin(θ), 1)), 0.5),
    lambda: bm.explain(bm.Model(bm.Normal(1, 1), lambda t: bm.Dirac(t**2)), 4),
    lambda: bm.explain(bm.Model(bm.Dirichlet([1, 2, 3]), lambda ps: bm.Multinomial(4, ps)), (2, 1, 1)),
    lambda: bm.explain(
        bm.Model.from_likelihood(
            bm.Exponential(1), lambda x, t: t * sp.exp(-t * x), bm.Lebesgue(sp.Interval(0, sp.oo))
        ),
        2,
    ),
    lambda: bm.explain(
        bm.Model(bm.Exponential(a), lambda t: bm.Poisson(t) ** sp.Symbol("n")), sp.IndexedBase("x")
    ),
    dice,
    lambda: on_square(lambda U, V: U, bm.maximum),
    lambda: on_square(lambda U, V: U < V, lambda U, V: U),
    lambda: on_square(lambda U, V: U, lambda U, V: bm.sigma(U < V)),
]


@pytest.mark.parametrize("make", DERIVATIONS)
def test_a_derivation_prints_in_each_notation(make):
    derivation = make()
    assert len(derivation.steps) > 2
    assert_prints_as_mathematics(derivation)
    assert_sound_latex(derivation.latex())
    assert derivation._repr_markdown_().count("**") == 2 * len(derivation.steps)


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_pdflatex_compiles_the_derivations(tmp_path):
    body = "\n".join(make().latex() for make in DERIVATIONS)
    source = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}" + body + r"\end{document}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout[-1500:]


def test_the_beta_binomial_steps():
    derivation = bm.explain(coin(), 7)
    assert titled(derivation, "Dominating") == ["ν = Counting({0, 1, …, 10})"]
    assert titled(derivation, "Likelihood") == ["f(x|θ) = 120*θ**7*(1 - θ)**3"]
    assert titled(derivation, "Drop") == ["θ**8*(1 - θ)**5 dθ on [0, 1]"]
    assert titled(derivation, "Recognise") == ["Beta(9, 6)"]
    assert titled(derivation, "Evidence")[0].endswith("= 80/1001")
    assert titled(derivation, "Derivative")[0].endswith("= 3003*θ**7*(1 - θ)**3/2")
    assert (derivation.result.family, derivation.result.params) == (bm.Beta, {"a": 9, "b": 6})
    assert "numerical" not in str(derivation)
    assert str(pickle.loads(pickle.dumps(derivation))) == str(derivation)


def test_symbolic_hyperparameters():
    derivation = bm.explain(bm.Model(bm.Gamma(a, rate=b), lambda t: bm.Poisson(t) ** 3), [2, 0, 5])
    assert titled(derivation, "Recognise") == ["Gamma(a + 7, rate=b + 3)"]
    assert_formula(derivation.result.mean(), (a + 7) / (b + 3), at=[{a: 1, b: 2}, {a: 5, b: 11}])


def test_a_finite_prior_gives_a_table():
    (table,) = titled(bm.explain(screening(), 1), "Prior")
    assert table.splitlines()[1].split()[-3:] == ["1/100", "9/10", "9/1000"]


def test_a_numerical_step_says_so():
    derivation = bm.explain(bm.Model(bm.Cauchy(0, 1), lambda t: bm.Normal(t, 1)), 2)
    assert "No family" in str(derivation)
    assert "numerical" in str(derivation)
    assert "estimated error" in str(derivation)
    assert titled(derivation, "Evidence")[0].endswith("≈ 0.0907152")  # the Voigt profile at 2


@pytest.mark.parametrize(("x", "which", "shown"), [(2, "C0", "lie in C₀"), (0, "Cinf", "lie in C∞")])
def test_null_data_are_explained_and_have_no_result(x, which, shown):
    derivation = bm.explain(nested(), x)
    assert shown in derivation.steps[-1].sentence.text
    with pytest.raises(bm.NullSetError) as error:
        _ = derivation.result
    assert error.value.which == which


def test_an_undominated_model_is_explained_by_its_fibres():
    derivation = bm.explain(bm.Model(bm.Normal(1, 1), lambda t: bm.Dirac(t**2)), 4)
    assert sum(line.endswith("Jacobian = 1/(2*sqrt(x))") for line in titled(derivation, "The fibre")) == 2
    assert not titled(derivation, "Likelihood")


def test_one_die_given_the_total():
    derivation = dice()
    assert titled(derivation, "Average")[0].splitlines()[2].split()[-3:] == ["1/18", "1/12", "3/2"]
    assert_exact(derivation.result((1, 4)), sp.Rational(5, 2))


def test_a_null_atom_is_pointed_out():
    X = bm.joint(X=bm.Finite({1: 1, 5: 0})).X
    assert "Null atoms" in str(bm.explain(X, given=X > 2))


def test_the_jacobian_of_a_ratio_is_shown():
    derivation = on_square(lambda U, V: U, lambda U, V: V / U)
    assert any(line.endswith("Jacobian = U") for line in titled(derivation, "The fibre"))


def test_the_short_cuts_that_were_taken_are_named():
    assert on_square(lambda U, V: U * V, lambda U, V: U).steps[1].title.text == "Independence"
    assert on_square(lambda U, V: U**2, lambda U, V: U).steps[1].title.text == "Already known"


def test_a_call_of_neither_form_is_refused():
    for arguments in ((coin(),), (bm.Beta(2, 3), 1), (bm.ProbabilitySpace(bm.Uniform(0, 1)).coordinates[0],)):
        with pytest.raises(TypeError, match=r"explain\(model, x\)"):
            bm.explain(*arguments)


def test_the_coordinates_of_a_parameter_have_different_names():
    derivation = bm.explain(bm.Model(bm.Dirichlet([1, 2, 3]), lambda p: bm.Multinomial(2, p)), (1, 1, 0))
    assert titled(derivation, "Likelihood") == ["f(x|θ) = 2*θ_1*θ_2,  θ = (θ_1, θ_2, -θ_1 - θ_2 + 1)"]


def test_the_parts_of_a_prior_without_atoms_are_told_apart_by_their_ranges():
    model = bm.Model((bm.Uniform(0, 1) + bm.Uniform(2, 4)) / 2, lambda t: bm.Exponential(t))
    assert [line.partition(",  ")[2] for line in titled(bm.explain(model, 1), "Likelihood")] == [
        "0 ≤ t ≤ 1",
        "2 ≤ t ≤ 4",
    ]


def test_no_step_speaks_of_a_posterior_that_does_not_exist():
    assert "proportional" not in str(bm.explain(nested(), 0))


def test_each_range_of_a_fibre_has_its_own_line():
    S = bm.joint(U=bm.Uniform(0, 1), V=bm.Uniform(0, 1))
    steps = {step.title.text: step for step in bm.explain(S.U, given=S.V / S.U).steps}
    assert [line.text for line in steps["The denominator"].formulas] == [
        "D(y) = Integral(U, (U, 0, 1)) = 1/2,  for 0 < y ≤ 1",
        "D(y) = Integral(U, (U, 0, 1/y)) = 1/(2*y**2),  for 1 < y",
    ]


def test_a_gibbs_step_names_the_parents_of_each_factor():
    S = bm.joint(m=bm.Normal(0, 1), v=bm.InverseGamma(2, 3), y=lambda m, v: bm.Normal(m, var=v))
    assert bm.explain(S.v).steps[0].formulas[0].text == "p(v | rest) ∝ p(v) p(y | m, v)"
