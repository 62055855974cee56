"""The search for counterexamples on small spaces."""

import pickle
import sys

import pytest
import sympy as sp
from corpus.cases import CASES
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm


def counterexample(claim):
    """The witness that `falsify` finds, once the claim has been seen to fail on it."""
    verdict = bm.falsify(claim)
    assert verdict.status == "refuted"
    assert not claim(**verdict.witness)
    return verdict.witness


def test_falsify_needs_one_point_when_an_integral_loses_its_domain():
    def claim(X: bm.RandomVariable, G: bm.SigmaAlgebra, B: bm.Event):
        bm.assume(B in G)
        return bm.equal(bm.E(bm.E(X, given=G) * B.indicator), bm.E(X))

    witness = counterexample(claim)
    assert len(witness["X"].values) == 1
    assert witness["B"].outcomes == frozenset()


def test_falsify_needs_three_points_to_stop_projections_commuting():
    def claim(X: bm.RandomVariable, G: bm.SigmaAlgebra, H: bm.SigmaAlgebra):
        return bm.E(bm.E(X, given=G), given=H).equals(bm.E(bm.E(X, given=H), given=G))

    assert len(counterexample(claim)["X"].values) == 3
    assert bm.falsify(claim, max_points=2).status == "checked"


def test_falsify_needs_four_points_to_part_pairwise_from_mutual_independence():
    def claim(A: bm.Event, B: bm.Event, C: bm.Event):
        bm.assume(all(bm.independent(*pair) for pair in [(A, B), (A, C), (B, C)]))
        return bm.independent(A & B, C)

    A = counterexample(claim)["A"]
    assert len((A | ~A).outcomes) == 4


def test_falsify_tries_outcomes_of_probability_zero():
    def claim(X: bm.RandomVariable, Y: bm.RandomVariable):
        bm.assume(bool(X.equals(Y)))
        return bm.sigma(X) == bm.sigma(Y)

    assert len(counterexample(claim)["X"].values) == 2


def test_falsify_only_checks_a_true_claim():
    def claim(X: bm.RandomVariable, G: bm.SigmaAlgebra):
        return float(bm.Var(bm.E(X, given=G))) <= float(bm.Var(X)) + 1e-9

    assert bm.falsify(claim).status == "checked"


def test_falsify_searches_measures_and_models():
    def domination_is_symmetric(mu: bm.Measure, nu: bm.Measure):
        bm.assume(bool(mu << nu))
        return nu << mu

    def the_posterior_averages_to_the_prior(model: bm.Model):
        return (model.posterior_kernel(on_null=model.prior) @ model.marginal).equals(model.prior)

    witness = counterexample(domination_is_symmetric)
    assert any(witness["mu"]({point}) == 0 for point in witness["nu"].atoms)
    assert bm.falsify(the_posterior_averages_to_the_prior, max_points=3).status == "checked"


def test_uncorrelated_is_not_independent_and_the_witness_is_a_table():
    def claim(X: bm.RandomVariable, Y: bm.RandomVariable):
        bm.assume(bm.Cov(X, Y) == 0)
        return bm.independent(X, Y)

    witness = counterexample(claim)
    head, *rows = (line.split() for line in repr(witness).splitlines())
    assert head == ["ω", "P", "X", "Y"]
    assert [[int(row[2]) for row in rows], [int(row[3]) for row in rows]] == [
        list(witness[v].values) for v in "XY"
    ]
    assert len(rows) == 3
    assert r"\begin{array}" in witness._repr_latex_()
    assert repr(pickle.loads(pickle.dumps(witness))) == repr(witness)


def test_filtrations_and_annotations_that_are_strings():
    def doob(X: "bm.RandomVariable", F: "bm.Filtration"):
        return bm.is_martingale([bm.E(X, given=G) for G in F], F)

    def squared(X: bm.RandomVariable, F: bm.Filtration):
        return bm.is_martingale([bm.E(X, given=G) ** 2 for G in F], F)

    assert bm.falsify(doob, max_points=3).status == "checked"
    assert len(counterexample(squared)["X"].values) == 2


def test_data_can_widen_a_finite_posterior():
    def claim(model: bm.Model):
        return all(model.posterior(x).variance() <= model.prior.variance() for x in model.marginal.atoms)

    assert "P(0|θ)" in repr(counterexample(claim))


def test_conditioning_on_a_null_event_is_left_out_and_counted():
    def claim(A: bm.Event, B: bm.Event):
        return bm.P(A, given=B) * bm.P(B) == bm.P(A & B)

    verdict = bm.falsify(claim, max_points=2)
    assert verdict.status == "checked"
    assert "null set" in verdict.reason


def test_a_search_that_discards_everything_is_undecided():
    def claim(A: bm.Event):
        bm.assume(bm.P(A) > 1)
        return False

    assert bm.falsify(claim, max_points=2).status == "undecided"


def test_a_long_search_shows_progress_only_on_a_terminal(capsys, monkeypatch):
    def claim(S: bm.ProbabilitySpace):
        return S.measure.mass == 1

    monkeypatch.setattr("bayesmeasure.checking.claims._SECONDS_BEFORE_PROGRESS", 0)
    bm.falsify(claim, max_points=2)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    bm.falsify(claim, max_points=2)
    assert "falsify" in capsys.readouterr().err


def test_bad_input_is_refused():
    def claim(A: bm.Event):
        return True

    with pytest.raises(TypeError, match="annotated"):
        bm.falsify(lambda X: True)
    with pytest.raises(bm.MeasureError, match="at least 1"):
        bm.falsify(claim, max_points=0)
    with pytest.raises(bm.LimitError):
        bm.falsify(claim, max_points=100)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 20))
def test_a_bound_that_is_too_tight_by_the_least_falls_on_two_points(seed, digits):
    def claim(A: bm.Event):
        return bm.Var(A.indicator) <= R(1, 4) - R(1, 10**digits)

    verdict = bm.falsify(claim, rng=seed)
    assert verdict.status == "refuted"
    assert len(verdict.witness["A"].indicator.values) == 2


def test_a_claim_that_holds_for_integers_only_is_refuted():
    def claim(X: bm.RandomVariable):
        return bm.E(X**2) >= bm.E(abs(X))

    verdict = bm.falsify(claim)
    assert verdict.status == "refuted"
    assert not claim(**verdict.witness)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier versions evaluate annotations at once")
@pytest.mark.parametrize("annotation", ["RandomVariable", "unimported.RandomVariable", "bm.RandomVariable"])
def test_annotations_need_not_name_anything_that_exists(annotation):
    names = {"bm": bm}
    exec(f"def claim(X: {annotation}) -> Unknown: return bm.E(X**2) <= bm.E(X) ** 2", names)
    assert bm.falsify(names["claim"]).status == "refuted"


@pytest.mark.parametrize("name", ["Hoeffding's lemma", "Bretagnolle-Huber"])
def test_a_bound_that_fails_at_an_extreme_or_by_a_hair_is_refuted(name):
    case = next(case for case in CASES if case.kind == "spaces" and case.name.startswith(f"{name}, with"))
    assert case.is_shown_false_by(case.verdict().witness)


def test_an_equation_after_an_assumed_inequality_is_still_decided_exactly():
    def claim(A: bm.Event):
        bm.assume(bm.P(A) < 2)
        return bm.equal(bm.Var(A.indicator) * (1 + R(1, 10**20)), bm.P(A) * bm.P(~A))

    assert len(counterexample(claim)["A"].indicator.values) == 2


def test_a_witness_with_extreme_weights_has_round_numbers():
    def kurtosis_is_bounded(X: bm.RandomVariable):
        return bm.E((X - bm.E(X)) ** 4) <= 500 * bm.Var(X) ** 2

    X = counterexample(kurtosis_is_bounded)["X"]
    assert sorted(X.values) == [0, 1]
    assert min(bm.E(X), 1 - bm.E(X)) == R(1, 1000)


def test_the_code_of_a_witness_builds_it():
    def claim(
        W: bm.ProbabilitySpace,
        X: bm.RandomVariable,
        A: bm.Event,
        G: bm.SigmaAlgebra,
        F: bm.Filtration,
        Q: bm.Measure,
        K: bm.Kernel,
        M: bm.Model,
    ):
        return (K @ Q).integrate(X) == W.measure.integrate(X)

    witness, names = counterexample(claim), {"bm": bm, "sp": sp}
    exec(witness.code, names)
    assert not claim(**{name: names[name] for name in witness})


def test_a_true_inequality_is_tightest_near_its_case_of_equality():
    def claim(A: bm.Event):
        return bm.less_equal(bm.Var(A.indicator), R(26, 100))

    verdict = bm.falsify(claim, max_points=2)
    assert verdict.status == "checked"
    assert bm.P(verdict.tightest["A"]) == R(1, 2)
