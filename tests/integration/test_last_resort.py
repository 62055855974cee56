"""SymPy's answers are used only where they survive a numerical check."""

import pytest
import sympy as sp
from sympy import exp, oo, pi, sin, sqrt

from bayesmeasure.integration.closed_form.fallback import deadline, last_resort
from bayesmeasure.regions.constraints import Case
from bayesmeasure.regions.facts import facts_of
from bayesmeasure.symbolic.nodes import Axis, Continuous, Pending

c = sp.Symbol("c", positive=True)
m = sp.Symbol("m", real=True)


@pytest.fixture
def t():
    return Continuous("t")  # a new one each time, so that no answer comes from the cache


@pytest.fixture
def answering(monkeypatch):
    """Makes SymPy seem to give some answer, as a function of the free symbol."""

    def install(answer):
        def run(operation, integrand, limits, seconds):
            return answer(*(sp.Tuple(integrand, limits).free_symbols - {limits[0]}))

        monkeypatch.setattr(deadline, "run", run)

    return install


def test_integral_that_no_rule_has_comes_from_sympy(t, monkeypatch):
    run = deadline.run
    monkeypatch.setattr(deadline, "run", lambda *call, seconds: run(*call, seconds=60))  # whatever the load
    cases = last_resort(m * exp(-c * t**2) / (1 + t**2), Axis(t, -oo, oo), facts_of())
    assert cases == [Case(m * pi * exp(c) * sp.erfc(sqrt(c)))]


@pytest.mark.parametrize(
    ("answer", "accepted"),
    [(sp.atan, True), (lambda s: sp.atan(abs(s)), False), (lambda s: 0 * s, False), (lambda s: None, False)],
    ids=["right", "right on one side", "wrong", "late"],
)
def test_answer_is_checked_numerically(t, answering, answer, accepted):
    answering(answer)
    cases = last_resort(sin(m * t) * exp(-t) / t, Axis(t, sp.S.Zero, oo), facts_of())
    assert cases == ([Case(sp.atan(m))] if accepted else None)


def test_integral_stays_pending_where_the_formula_divides_by_zero(t, answering):
    answering(lambda s: s * sp.atan(abs(s)) / abs(s))
    formula, rest = last_resort(sin(m * t) * exp(-t) / t, Axis(t, sp.S.Zero, oo), facts_of())
    assert [constraint.relation for constraint in formula.where + rest.where] == ["!=", "=="]
    assert isinstance(rest.value, Pending)


@pytest.mark.parametrize(
    "integrand",
    [
        lambda t: exp(-((t - m) ** 2)) / (1 + exp(-t)),
        lambda t: exp(m * t - t**2 - exp(t)),
        lambda t: exp(m * t**2) / (1 + t**2),
    ],
    ids=["Gaussian times logistic", "exp of exp", "divergent for some values"],
)
def test_sympy_is_not_asked_what_it_cannot_answer(t, answering, integrand):
    answering(lambda s: pytest.fail("SymPy was asked."))
    assert last_resort(integrand(t), Axis(t, -oo, oo), facts_of()) is None
