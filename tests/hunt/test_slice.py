"""A few cases of each kind. `python -m tests.hunt` runs thousands."""

import math

import pytest
import sympy as sp

import bayesmeasure as bm
from hunt.cases import TOPICS, drawn
from hunt.judging import Case, asked, judged

#: How many cases each generator of a topic gives. The other topics are slower, and left to the full run.
ROUNDS = {
    "matrices": 2,
    "textbook": 4,
    "edges": 2,
    "foreign": 2,
    "containers": 2,
    "chains": 1,
    "verdicts": 1,
    "information": 1,
}


@pytest.mark.parametrize(
    ("topic", "i"),
    [(topic, i) for topic, n in ROUNDS.items() for i in range(n * len(TOPICS[topic].questions))],
)
def test_answer_agrees_with_an_independent_one(topic, i):
    case, values = drawn(topic, 0, i)
    got = asked(case)
    assert judged(case, got, values) == "right", (case, values, got)


@pytest.mark.parametrize(
    ("got", "want", "outcome"),
    [
        (sp.Rational(1, 3), 0.3333, "wrong"),
        (bm.Estimate(1.001, 1e-6), 1.0, "wrong"),
        (bm.Estimate(1.001, 1e-2), 1.0, "right"),
        (math.nan, 1.0, "wrong"),
        (0, math.nan, "wrong"),
        (sp.oo, 1e300, "wrong"),
        (bm.NotIntegrableError("∞ − ∞"), 1.0, "wrong"),
        (bm.NotIntegrableError("∞ − ∞"), math.nan, "right"),
        (bm.UndecidedError("unknown"), 1.0, "refused"),
    ],
)
def test_judge_tells_the_outcomes_apart(got, want, outcome):
    assert judged(Case("", "", want), got, {}) == outcome
