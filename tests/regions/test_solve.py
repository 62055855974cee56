"""Solved constraints describe the same set as the constraints that they came from."""

import pytest
import sympy as sp

from bayesmeasure.answers.results import decide
from bayesmeasure.core.budget import Exhausted, allowance
from bayesmeasure.regions.constraints import Constraint, between, positive
from bayesmeasure.regions.facts import facts_of, narrowed
from bayesmeasure.regions.pieces import Piece
from bayesmeasure.regions.shape import linear
from bayesmeasure.regions.slicing import example
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic.nodes import Continuous, Discrete

x, y = Continuous("x"), sp.Symbol("y", real=True)
FORMULAS = [
    y * x - 1,
    x**2 - y,
    y * x**2 + x - 1,
    x**3 - y,
    x / (x + 3) - y,
    sp.exp(2 * x) - 3 * sp.exp(x) - y,
    1 / (1 + sp.exp(-x)) - y,
    sp.log(x + 3) - sp.log(3 - x) - y,
    sp.atan(x) - y,
    sp.cos(2 * x) - y,
    x + sp.exp(x) - y,
]


@pytest.mark.parametrize("relation", [">", ">=", "=="])
@pytest.mark.parametrize("expr", FORMULAS, ids=str)
def test_exactly_one_case_holds_where_the_constraint_does(expr, relation):
    union = solve([Constraint(expr, relation)], x, facts_of(between(-3, x, 3, strict=True)))
    assert all(linear(c.expr, x) is not None for where in union for c in where)
    for values in (
        {x: sp.Rational(i, 4), y: sp.Rational(j, 2)} for i in (-9, -4, 1, 4, 7) for j in (-3, 0, 1, 2)
    ):
        holding = [where for where in union if all(decide(c.at(values)) for c in where)]
        assert len(holding) == decide(Constraint(expr, relation).at(values))


def test_an_open_unit_interval_holds_real_numbers_but_no_integer():
    k = Discrete("k")
    assert example(Piece((x,), between(0, x, 1, strict=True)), facts_of()) == {x: sp.Rational(1, 2)}
    assert example(Piece((k,), between(0, k, 1, strict=True)), facts_of()) is None


def test_symbolic_work_stops_when_its_allowance_is_spent():
    with pytest.raises(Exhausted), allowance(-1):
        narrowed([positive(y)], facts_of())
    assert narrowed([positive(y)], facts_of()) == (positive(y),)
