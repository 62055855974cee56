"""One finite space, once listed and once through formulas: the two must give the same answers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational as R

import bayesmeasure as bm
from bayesmeasure.spaces import kinds

MEASURES = [
    bm.Finite({-1: R(1, 2), 0: R(1, 3), 2: R(1, 6)}) * bm.Finite({0: R(1, 2), 1: R(1, 2), 3: 0}) ** 2,
    bm.Binomial(2, R(1, 3)) * bm.DiscreteUniform(-1, 1) * bm.Bernoulli(R(1, 2)),
    bm.Multinomial(3, [R(1, 2), R(1, 3), R(1, 6)]),
]
FORMULAS = [
    lambda x, y, z: x,
    lambda x, y, z: y + z,
    lambda x, y, z: x + y - 2 * z,
    lambda x, y, z: x * y,
    lambda x, y, z: abs(x - y),
    lambda x, y, z: x**2,
    lambda x, y, z: (x + z) % 2,
    lambda x, y, z: bm.maximum(x, z),
    lambda x, y, z: (x > y).indicator,
    lambda x, y, z: z * (x == 0).indicator,
    lambda x, y, z: 0 * x + 1,
]


def questions(coordinates, formulas, outcomes):
    X, Y, Z = (formula(*coordinates) for formula in formulas)
    h, variance = bm.E(X, given=(Y, Z)), bm.Var(X, given=Y)
    yield bm.Cov(X, Y), bm.P(X > Y), [(h(omega), variance(omega)) for omega in outcomes]
    yield len(bm.sigma(Y, Z).atoms), bool(X.is_measurable(bm.sigma(Y, Z))), bool(X.equals(Y))
    yield bool(bm.independent(X, Y)), bool(bm.independent(X, Y, given=Z))
    yield bool(bm.is_version(Z, X, given=Y)), bool(bm.is_submartingale([X, Y, Z]))


@settings(max_examples=12)
@given(st.sampled_from(MEASURES), st.tuples(*[st.sampled_from(FORMULAS)] * 3))
def test_listed_and_charted_spaces_agree(measure, formulas):
    listed = bm.ProbabilitySpace(measure).coordinates
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "MOST_LISTED", 0)
        charted = bm.ProbabilitySpace(measure).coordinates
    outcomes = list(measure._table.positive().keys())[::3]
    assert list(questions(charted, formulas, outcomes)) == list(questions(listed, formulas, outcomes))
