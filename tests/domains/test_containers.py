"""Data are read in the shape, and with the meaning, that they have."""

import os
import subprocess
import sys
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy as sp
from compare import assert_close, assert_exact
from hunt import containers
from hunt.drawing import Draw
from hunt.judging import asked, judged

import bayesmeasure as bm

R = sp.Rational
p = sp.Symbol("p", positive=True)


@pytest.mark.parametrize("question", containers.QUESTIONS)
def test_every_container_gives_the_independent_answer(question):
    for seed in range(25):
        case = question(Draw(seed))
        assert judged(case, asked(case), {}) == "right", case


def test_a_column_for_each_group_is_refused_with_both_shapes():
    model = bm.Model(bm.Beta(1, 1) ** 2, lambda a, b: bm.Bernoulli(a) ** 4 * bm.Bernoulli(b) ** 4)
    frame = pd.DataFrame({"A": [1] * 4, "B": [0] * 4})
    assert model.posterior(frame.T).mean() == (R(5, 6), R(1, 6))
    for ask in (model.posterior, model.evidence, model.likelihood, model.marginal.density):
        with pytest.raises(bm.MeasureError, match=r"\(2, 4\), not the shape \(4, 2\)"):
            ask(frame)


@pytest.mark.parametrize(
    "change",
    [lambda mu: mu, lambda mu: 2 * mu, lambda mu: mu.weight(lambda x: x[0] ** 2)],
    ids=["plain", "scaled", "weighted"],
)
def test_groups_must_have_the_sizes_that_were_written(change):
    mu = change(bm.Normal(0, 1) ** 2 * bm.Normal(0, 2) ** 3)
    assert mu.density(([1, 2], [3, 4, 5])) == mu.density([1, 2, 3, 4, 5])
    with pytest.raises(bm.MeasureError, match="lengths 2, 3, not rows of lengths 3, 2"):
        mu.density(([1, 2, 3], [4, 5]))


@pytest.mark.parametrize("series", [pd.Series(list("aab")), pd.Series([0, 0, 1]), pl.Series(list("aab"))])
def test_value_counts_are_not_taken_for_points(series):
    with pytest.raises(bm.MeasureError, match="value_counts"):
        bm.Finite(series.value_counts())


def test_a_set_has_no_order_to_match_with_weights():
    with pytest.raises(TypeError, match="by position"):
        bm.Finite({"a", "b"}, [1, 2])


def test_a_duration_is_no_number():
    waits = np.array([1, 2], dtype="m8[ns]")
    with pytest.raises(TypeError, match="must be numbers"):
        bm.Model(bm.Exponential(1), lambda r: bm.Exponential(r) ** 2).posterior(waits)
    with pytest.raises(TypeError, match="duration"):
        bm.product(bm.Poisson, waits)
    assert bm.Finite(waits)({1}) == 0


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
def test_a_function_receives_times_with_their_methods(hold):
    assert bm.Finite(hold([datetime(2020, 1, 1), datetime(2020, 1, 4)])).integrate(lambda t: t.day) == R(5, 2)
    assert bm.product(lambda t: bm.Poisson(t.days), hold([timedelta(1), timedelta(3)])).mean() == (1, 3)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_numpy_times_equal_those_of_python(unit):
    days = np.array(["2020-01-01", "2020-01-02"], f"M8[{unit}]")
    assert bm.Finite(days)({date(2020, 1, 1)}) == bm.Finite(days)({datetime(2020, 1, 2)}) == R(1, 2)
    assert bm.Finite([date(2020, 1, 1)])({days[0]}) == 1


def test_each_column_is_one_argument():
    assert bm.product(lambda a, b=2: bm.Poisson(a * b), [1, 2], [3, 4]).mean() == (3, 8)
    assert bm.product(bm.Normal, [1, 2], [3, 4]) == bm.Normal(1, 3) * bm.Normal(2, 4)
    assert bm.product(lambda ends, c: c * bm.Uniform(*ends), [(0, 1), (1, 3)], [2, 5]).mass == 10


def test_a_large_unsigned_covariate_keeps_its_value():
    assert bm.product(bm.Dirac, np.array([2**63 + 1], np.uint64)) == bm.Dirac(2**63 + 1)


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("pairs", [1, 4])
def test_a_column_of_truth_values_works_in_every_spelling(hold, pairs):
    treated = hold([True, False] * pairs)
    for mean in (lambda b: p * b, lambda b: p if b else 0):
        assert bm.product(lambda b, f=mean: bm.Normal(f(b), 1), treated).mean() == (p, 0) * pairs
    assert bm.product(lambda b: bm.Normal(p if b is True else 0, 1), treated).mean() == (p, 0) * pairs
    assert bm.product(lambda b: bm.Normal(p * ~b, 1), treated).mean() == (0, p) * pairs


def test_a_function_receives_true_as_it_was_written():
    prior = bm.Finite({True: R(1, 100), False: R(99, 100)})
    model = bm.Model(prior, lambda ill: bm.Bernoulli(R(9, 10) if ill is True else R(1, 20)))
    assert_exact(model.posterior(1)(lambda ill: ill is True), R(2, 13))
    assert_close((bm.Dirac(True) + bm.Normal(0, 1)).integrate(lambda v: 5 if v is True else 1), 6, rel=1e-7)
    assert bm.Dirac(1)(lambda v: v is True) == 0
    assert prior == bm.Bernoulli(R(1, 100))
    assert bm.Bernoulli(p).density(True) == p


def test_seeded_draws_from_a_set_of_labels_do_not_depend_on_hashes():
    code = "import bayesmeasure as bm; print(*bm.Finite(set('wxyz')).sample(12, rng=0))"
    run = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.split() == list(bm.Finite(list("wxyz")).sample(12, rng=0))
