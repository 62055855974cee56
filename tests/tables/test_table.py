"""Tables against dicts of fractions."""

import functools
import math
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from bayesmeasure.core.errors import LimitError, MeasureError, NotIntegrableError
from bayesmeasure.domains.functions import Function
from bayesmeasure.symbolic.enclosures import evaluate
from bayesmeasure.tables import Table

R = sp.Rational
fractions = st.fractions(-5, 5, max_denominator=6) | st.integers(-(2**70), 2**70)
rows = st.lists(st.tuples(fractions, fractions.map(abs) | st.just(0)), max_size=7)


def table(pairs):
    return Table.of([x for x, _ in pairs], [w for _, w in pairs])


def added(pairs):
    total = Counter()
    for x, w in pairs:
        total[x] += w
    return dict(total)


def as_dict(t):
    return dict(zip(t.keys(), t.weights.keys(), strict=True))


@given(rows, rows)
def test_sums_and_products_match_their_definitions(a, b):
    assert list(as_dict(table(a)).items()) == list(added(a).items())
    assert as_dict(table(a).plus(table(b))) == added(a + b)
    product = table(a).times(table(b))
    assert as_dict(product) == added([((x, y), v * w) for x, v in a for y, w in b])
    assert product.marginal([1]).same(table(b).scaled(table(a).mass))
    assert table(a).same(table(a[::-1]))


@given(rows)
def test_functions_act_point_by_point(a):
    t = table(a)
    assert t.integrate(Function(lambda x: x**2 / 3)) == sum(Fraction(x) ** 2 / 3 * w for x, w in a)
    assert as_dict(t.image(Function(lambda x: x % 2))) == added([(x % 2, w) for x, w in a])
    assert as_dict(t.weighted(Function(abs))) == added([(x, abs(x) * w) for x, w in a])
    assert as_dict(t.restricted(Function(lambda x: x > 0))) == added([(x, w) for x, w in a if x > 0])
    assert t.cdf(R(1, 2)) == sum(w for x, w in a if x <= Fraction(1, 2))
    assert t.moment((2,), (R(1),)) == sum((x - 1) ** 2 * w for x, w in a)
    for value, fibre in t.fibres(Function(lambda x: x // 2)).items():
        assert as_dict(fibre) == added([(x, w) for x, w in a if x // 2 == value])


@pytest.mark.parametrize(
    "f",
    [
        lambda k: k**9 / 7 - k % 3,
        lambda k: (k > 3) + (k > 5),
        lambda k: 0.1 * k > 0.3,
        lambda k: k if k % 2 else 0,
        lambda k: 1 / (k + 1000),
        lambda k: k * isinstance(k, int),
        lambda k: np.sqrt(abs(k)),
        lambda k: (k // 7, -k),
    ],
)
def test_whole_columns_give_what_single_points_do(f):
    points = range(-300, 300)
    one_by_one = [Table.of([k]).image(Function(f)).keys()[0] for k in points]
    assert as_dict(Table.of(points, [1] * 600).image(Function(f))) == Counter(one_by_one)


def test_points_are_identified_by_value():
    assert len(Table.of([3, 3.0, np.int64(3), sp.Integer(3), Fraction(3)])) == 1
    assert len(Table.of([0.1, R(1, 10), 2**53 + 1, float(2**53)])) == 3
    assert len(Table.of([(1 + sp.sqrt(2)) ** 2, 3 + 2 * sp.sqrt(2), "E"])) == 2
    assert Table.of([sp.log(4), 1]).weight_at(2 * sp.log(2)) == R(1, 2)
    assert len(Table.of(np.random.default_rng(0).normal(size=500).repeat(3))) == 500
    assert Table.of(pd.Series(["a", "b", "a"], index=[5, 3, 1])).weight_at("a") == R(2, 3)
    assert Table.of([()]).dimension == 0


@pytest.mark.parametrize("weights", [[2, -1], [0.5, math.nan], [1, math.inf], [1], [1, 1 - sp.sqrt(2)]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(MeasureError):
        Table.of([0, 1], weights)


def test_bad_points_and_integrals_are_refused():
    for points in ([0, math.nan], [(0, 1), 2]):
        with pytest.raises(MeasureError):
            Table.of(points)
    with pytest.raises(TypeError):
        Table.of([0, 1], ["1", "2"])
    with pytest.raises(NotIntegrableError):
        Table.of([-1, 1]).integrate(Function(lambda x: x * sp.oo))
    with pytest.raises(LimitError):
        Table.of(range(10**4)).times(Table.of(range(10**4)))
    assert Table.of([0, 1], [0, 1]).integrate(Function(lambda x: 1 / x)) == 1


def test_tiny_float_weights_do_not_become_null():
    t = Table.of([0, 1], [1.0, 1e-300])
    square = t.times(t)
    assert len(square.positive()) == 4
    assert square.log_weights()[-1] == pytest.approx(-600 * math.log(10))
    assert float(evaluate(square.weight_at((1, 1)) * 10**600).centre) == pytest.approx(1)
    posterior, log_mass = t.reweighted_by_logs(np.array([-1e6, 0.0]))
    assert log_mass == pytest.approx(math.log(1e-300))
    assert posterior.log_weights() == pytest.approx([-1e6 - log_mass, 0])


def test_symbolic_weights():
    p = sp.Symbol("p")
    t = pickle.loads(pickle.dumps(Table.of([0, 1], [1 - p, p])))
    assert (t.mass, t.free_symbols, t.moment((1,))) == (1, {p}, p)
    assert t.subs({p: R(1, 3)}).same(Table.of([1, 0], [R(1, 3), R(2, 3)]))
    with pytest.raises(MeasureError):
        t.subs({p: 2})


def test_quantiles_modes_and_samples():
    t = Table.of([3, 1, 2, 0], [R(1, 2), R(1, 4), R(1, 4), 0])
    assert [t.quantile(R(k, 4)) for k in range(5)] == [1, 1, 2, 3, 3]
    assert Table.of(range(10), [0.1] * 10).quantile(R(4, 5)) == 7
    assert t.mode() == 3
    assert t.sample(4000, np.random.default_rng(0)).mean() == pytest.approx(2.25, abs=0.06)
    assert Table.of([("a", 1)]).sample(2, np.random.default_rng(0)).tolist() == [["a", 1]] * 2


@pytest.mark.parametrize(
    "kind",
    [list, np.array, pd.Series, pd.Categorical, pd.Index, lambda names: np.array(names, object)],
)
def test_labels_are_read_alike_from_any_container(kind):
    names = [f"group {i * i % 37}" for i in range(500)]
    assert list(as_dict(Table.of(kind(names), [1] * 500)).items()) == list(Counter(names).items())


def test_dates_are_labels_and_missing_values_are_refused():
    days = np.datetime64("2020-01-01") + (np.arange(100) % 4).astype("timedelta64[D]")
    assert Table.of(days).weight_at(days[1]) == R(1, 4)
    missing = [
        np.array(["2020-01-01", "NaT"], "M8[D]"),
        pd.Series(["a", None], dtype="string"),
        pd.Series([True, None], dtype="boolean"),
        np.ma.array([1.0, 2.0], mask=[0, 1]),
    ]
    for points in missing:
        with pytest.raises(MeasureError):
            Table.of(points)


def test_formulas_that_are_identically_equal_are_one_point():
    a = sp.Symbol("a", positive=True)
    assert as_dict(Table.of([1, a / (a + 1) + 1 / (a + 1), sp.sin(a) ** 2 + sp.cos(a) ** 2, a])) == {
        1: Fraction(3, 4),
        a: Fraction(1, 4),
    }


def test_vast_inputs_are_refused_before_they_are_read():
    for points, weights in [(range(10**30), None), ([1, 2], range(10**12))]:
        with pytest.raises(LimitError):
            Table.of(points, weights)


def test_numpy_functions_give_a_value_or_an_error_but_no_warning():
    t = Table.of([0.0, 1.0])
    assert t.integrate(Function(np.log)) == -sp.oo
    for f in (lambda x: np.sqrt(x - 1), lambda x: np.exp(1000 * x), lambda x: math.exp(1000 * x)):
        with pytest.raises(MeasureError):
            t.integrate(Function(f))


def test_a_product_of_symbolic_weights_holds_each_distinct_weight_once():
    p = sp.Symbol("p")
    coin = Table.of([0, 1], [1 - p, p])
    tosses = functools.reduce(Table.times, [coin] * 12)
    assert (len(tosses), len(tosses.weights.occurring)) == (4096, 13)
    assert sp.expand(tosses.mass) == 1
