"""Nothing that rests on an opaque function is proved, whichever check is asked."""

import math

import pytest
import sympy as sp
from compare import black_box

import bayesmeasure as bm
from bayesmeasure.core.provenance import Provenance, provenance_of

UNIT = bm.Uniform(0, 1)


def statuses(verdict):
    parts = [*verdict.steps.values(), *([] if verdict.hypotheses is None else [verdict.hypotheses])]
    return {verdict.status}.union(*map(statuses, parts))


def questions(hide):
    S = bm.joint(X=UNIT, Y=UNIT)
    Z, weighted = S.X.map(hide(math.exp)), UNIT.weight(hide(math.exp))
    return [
        lambda: weighted << UNIT,
        lambda: bm.Kernel(hide(lambda t: bm.Normal(t, 1))).is_markov(),
        lambda: Z.is_measurable(bm.sigma(S.X)),
        lambda: bm.independent(Z, S.Y),
        lambda: bm.theorems.tower(Z, bm.sigma(S.Y), S.trivial),
        lambda: bm.is_martingale([Z, Z], bm.Filtration([bm.sigma(S.X), S.sigma_algebra])),
    ]


@pytest.mark.parametrize("index", range(6))
def test_a_formula_is_proved_where_a_black_box_is_checked(index):
    assert statuses(questions(lambda f: f)[index]()) == {"proved"}
    assert statuses(questions(black_box)[index]()) == {"checked"}


def test_provenances_join_through_every_construction():
    opaque = UNIT.weight(black_box(math.exp))
    assert provenance_of(UNIT**3, bm.Dirac(sp.pi)) == Provenance.EXACT
    assert provenance_of(bm.Normal(0.5, 1) * UNIT) == Provenance.FLOAT
    assert provenance_of((opaque + bm.Normal(0.5, 1)) ** 4) == Provenance.FLOAT | Provenance.SAMPLED
    assert provenance_of([opaque.mass]) == Provenance.SAMPLED
