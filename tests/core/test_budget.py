"""One budget of counted steps for each public call."""

import io
import itertools
import pickle
import sys
import time
from contextlib import suppress

import pytest
import sympy as sp

import bayesmeasure as bm
from bayesmeasure.core import budget as work
from bayesmeasure.core.budget import Exhausted, allowance, budget, check, paused, spend, spent
from bayesmeasure.regions.constraints import positive
from bayesmeasure.regions.facts import POSITIVE, facts_of


def in_cases(c):
    """An integral that splits into cases, and is new to the caches for each c."""
    return (bm.Uniform(0, c) ** 2).integrate(lambda x, y: abs(x - y) * sp.Max(x, y))


def without_closed_form(c):
    return bm.Normal(0, c).integrate(lambda x: 1 / (1 + sp.exp(-x - sp.sin(x) - 1)))


def test_an_exact_answer_stays_exact_when_every_clock_races(monkeypatch):
    hours = itertools.count(step=3600)
    for name in ("thread_time", "process_time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: next(hours))
    assert in_cases(3) == sp.Rational(9, 4)


@pytest.mark.parametrize("question", [in_cases, without_closed_form])
def test_symbolic_and_numerical_work_are_refused_past_the_budget(monkeypatch, question):
    monkeypatch.setattr(work, "BUDGET", 1000)
    with pytest.raises(bm.UndecidedError, match="limit of work"):
        question(5)
    monkeypatch.undo()
    assert question(5) > 0


def test_a_refusal_that_was_caught_on_the_way_still_refuses_the_call():
    @work.budgeted
    def careless():
        with suppress(bm.UndecidedError):
            check(2 * work.BUDGET)
        return "an answer"

    with pytest.raises(bm.UndecidedError, match="limit of work"):
        careless()


def test_calls_inside_a_call_share_its_budget():
    seen = []

    def kernel(t):
        seen.append(spent())
        in_cases(7)
        seen.append(spent())
        return bm.Normal(t, 1)

    bm.Kernel(kernel)(0)
    assert seen[1] > seen[0] + 1000
    assert spent() == 0


def test_all_searches_of_a_call_share_one_cap_and_quick_ones_still_succeed():
    with budget():
        for _ in range(50):
            with pytest.raises(Exhausted), allowance(work.FOR_CLOSED_FORM):
                while True:
                    check(10_000)
        assert spent() < work.FOR_SEARCHES + 55 * work.QUICK
        assert bm.Gamma(11, rate=13).integrate(lambda x: x**3) == sp.Rational(12 * 11, 13**2)


def test_numerical_work_draws_on_the_budget_but_on_no_allowance():
    with allowance(100):
        spend(1000 * work.OPERATIONS)
        with paused():
            check(1000)
        check(50)
        assert spent() == 2050
        with pytest.raises(Exhausted):
            check(51)


def test_a_cached_result_costs_the_steps_that_it_took_once_in_each_call():
    runs = []

    @work.remembered(100)
    def fibonacci(n):
        runs.append(n)
        check(10)
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    for _ in range(2):
        with budget():
            assert fibonacci(20) == fibonacci(19) + fibonacci(18) == 6765
            assert spent() == 210
    assert len(runs) == 21
    with pytest.raises(Exhausted), allowance(200):
        fibonacci(20)


def test_reasoning_that_was_stopped_is_not_remembered_as_finished():
    x, y = sp.symbols("x y", cls=sp.Dummy, real=True)
    facts = facts_of([positive(x - y), positive(y - 1)])
    with pytest.raises(Exhausted), allowance(100):
        facts.signs(x**2 * y - y)
    assert facts.signs(x**2 * y - y) == POSITIVE


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("question", [in_cases, without_closed_form])
@pytest.mark.parametrize(("stream", "shown"), [(Terminal, True), (io.StringIO, False)])
def test_progress_is_shown_on_a_terminal_only(monkeypatch, stream, shown, question):
    monkeypatch.setattr(work, "DELAY", -1)
    monkeypatch.setattr(work, "_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    question(11 + shown)
    assert ("Working" in sys.stderr.getvalue()) == shown


def test_public_functions_can_still_be_pickled():
    for function in (bm.kl_divergence, bm.E, bm.equal, bm.explain, bm.Measure.integrate):
        assert pickle.loads(pickle.dumps(function)) is function
