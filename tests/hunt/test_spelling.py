"""The hunt's own spellings: under plain calls they are one function."""

import math

import numpy as np
import pytest

from hunt.spelling import SPELLINGS, called, spelt

FORMULA = (
    "where(both(R(-3, 10) < x, x <= 2), Max(abs(x), R(1, 2))*erf(x), where(Eq(x, 3), 7, Min(atan(x), 1)))"
)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_values(spelling):
    f = called(spelt(FORMULA, spelling), int)
    assert f(np.array([-1, 0, 2, 3, 4])) == pytest.approx([-math.pi / 4, 0, 2 * math.erf(2), 7, 1])


def test_the_spellings_differ():
    assert len({spelt(FORMULA, spelling) for spelling in SPELLINGS}) == len(SPELLINGS)
