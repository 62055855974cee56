"""Laws found coordinate by coordinate, against listing the whole product."""

import itertools
import math
from collections import Counter

import pytest
import sympy as sp

from bayesmeasure.core.errors import LimitError, MeasureError
from bayesmeasure.domains import points
from bayesmeasure.tables import Table, law_of

R = sp.Rational
a, b, c, d = SYMBOLS = sp.symbols("a b c d", real=True)
DIE = Table.of([-1, 0, 3], [1, 2, R(1, 3)])


@pytest.mark.parametrize(
    "exprs",
    [
        (a + b + c + d,),
        (a, a + b + c + d),
        (a * b + b * c + c * d, sp.Max(a, a + b, a + b + c)),
        ((a + b + c) ** 2 / 3, sp.Mod(a + b + c, 2), sp.S(7)),
        (sp.Piecewise((1 / a, sp.Ne(a, 0)), (b, True)), sp.sqrt(sp.Abs(c * d))),
        (sp.Piecewise((1, (a > b) | sp.Eq(c, d)), (0, True)), sp.floor(a / 2), sp.exp(b)),
        (),
    ],
)
@pytest.mark.parametrize("last", [DIE, Table.of([R(1, 2), 5], [0, 2])])
def test_the_law_is_that_of_the_listed_product(exprs, last):
    tables, want = [DIE, DIE, DIE, last], Counter()
    for draw in itertools.product(*(zip(t.keys(), t.weights_list(), strict=True) for t in tables)):
        values = {s: sp.S(x) for s, (x, _) in zip(SYMBOLS, draw, strict=True)}
        want[points.key([e.subs(values) for e in exprs])] += math.prod(w for _, w in draw)
    law = law_of(exprs, SYMBOLS, tables)
    assert dict(zip(law.keys(), law.weights_list(), strict=True)) == dict(want)


def test_a_hundred_dice_are_never_listed():
    dice, tables = sp.symbols("x:100"), [Table.of(range(1, 7))] * 100
    assert law_of((dice[0], sp.Add(*dice)), dice, tables).weight_at((6, 599)) == R(99, 6**100)
    assert law_of((sp.Max(*dice, evaluate=False),), dice, tables).weight_at(2) == R(2**100 - 1, 6**100)
    with pytest.raises(LimitError):
        law_of(dice, dice, tables)


def test_a_formula_must_be_defined_almost_everywhere():
    assert law_of((1 / a,), [a], [Table.of([0, 2], [0, 1])]).keys() == [R(1, 2)]
    with pytest.raises(MeasureError):
        law_of((1 / a,), [a], [DIE])
