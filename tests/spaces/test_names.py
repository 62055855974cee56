"""A conditional result is written in the name of what is given, and has no case that is null."""

import sympy as sp

import bayesmeasure as bm

R = sp.Rational
UNIT = bm.Uniform(0, 1)


def formula(result):
    return str(result).split(")] = ")[1]


def test_moments_and_laws_are_written_in_the_given_name():
    S = bm.joint(U=UNIT, V=UNIT)
    M = bm.maximum(S.U, S.V).named("M")
    assert [formula(f(S.U, given=M)) for f in (bm.E, bm.Var)] == ["3*M/4", "5*M**2/48"]
    assert formula(bm.P(S.U + S.V < 1, given=M)) == "{1 if M < 1/2; -1 + 1/M otherwise}"
    S = bm.joint(A=bm.Exponential(1), B=bm.Exponential(1))
    assert str(S.A.law(given=(S.A + S.B).named("W"))) == "w ↦ Uniform(0, w)"


def test_a_case_goes_if_it_is_null_or_another_formula_covers_it():
    X = bm.joint(X=bm.Uniform(0, 2 * sp.pi)).X
    assert formula(bm.E(X, given=X.map(sp.sin).named("Y"))) == "{pi/2 if Y ≥ 0; 3*pi/2 otherwise}"
    counts = bm.joint(N=bm.Poisson(3) ** 5).N
    total = sum(counts).named("T")
    estimate = bm.P(counts[0] == 0, given=total)
    assert "if" not in formula(estimate)
    assert [estimate.as_function_of(total)(k) for k in (0, 3)] == [1, R(4, 5) ** 3]


def test_values_on_a_line_give_that_line():
    a, b = sp.symbols("a b", positive=True)
    S = bm.joint(p=bm.Beta(a, b), X=lambda p: bm.Bernoulli(p) ** 4)
    total, j = sum(S.X).named("T"), sp.Symbol("j", integer=True)
    assert formula(bm.P(S.X[0] == 1, given=total)) == "T/4"
    assert bm.P(S.X[0] == 1, given=total, at=j) == j / 4


def test_a_derivation_shows_both_integrals_and_a_wrong_answer_gets_its_numbers():
    S = bm.joint(X=bm.Exponential(1), Y=lambda X: bm.Exponential(1).pushforward(lambda wait: X + wait))
    short = str(bm.explain(S.X, given=S.Y).short())
    assert "= y**2*exp(-y)/2" in short and "= y*exp(-y)" in short and "= y/2" in short
    assert "the integrals are 2/3 and 1" in bm.is_version(S.Y / 3, S.X, given=S.Y).reason
