"""An answer does not depend on what else is installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import time
del time.thread_time  # Pyodide has none
import bayesmeasure as bm
model = bm.Model(bm.Beta(2, 3), lambda p: bm.Binomial(10, p))
print(bm.theorems.bayes(model).status, model.evidence(4), float(bm.Gamma(2, rate=1).cdf(3)))
"""


@pytest.mark.parametrize(("module", "ground"), [("sympy", "python"), ("gmpy2", "gmpy")])
def test_other_integers_than_flints_give_the_same_answers(module, ground):
    pytest.importorskip(module)
    status, evidence, share = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | {"SYMPY_GROUND_TYPES": ground},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        check=True,
        text=True,
    ).stdout.split()
    assert (status, evidence) == ("proved", "20/143")
    assert float(share) == pytest.approx(0.8008517265285442)
