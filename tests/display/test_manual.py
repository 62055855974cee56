"""The manual's pages agree with the library. Its notebooks are run by the Sphinx build."""

import doctest
import re
import types
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import bayesmeasure as bm

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_has_each_public_name():
    pages = "".join(page.read_text(encoding="utf-8") for page in (DOCS / "reference").glob("*.rst"))
    public = {name for name in bm.__all__ if not isinstance(getattr(bm, name), types.ModuleType)}
    assert public == set(re.findall(r"auto(?:function|class|exception):: (\w+)\b(?!\.)", pages))


@pytest.mark.parametrize("page", ["index.md", "conventions.md", "extending.md"])
def test_the_examples_give_what_they_show(page):
    names = {"bm": bm, "np": np, "sp": sp, "__name__": "__main__"}
    results = doctest.testfile(str(DOCS / page), module_relative=False, globs=names, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0


def test_the_parametrisations_are_scipys():
    section = (DOCS / "conventions.md").read_text(encoding="utf-8").partition("## Parametrisations")[2]
    rows = re.findall(r"^\| `(.+?)`.*?\| `(.+?)` \|", section, re.MULTILINE)
    values = {"m": 1, "s": 1.5, "a": 2, "b": 5, "r": 3, "n": 4, "p": 0.25, "total": 9, "marked": 5, "np": np}
    values |= {"ps": [0.5, 0.5], "alphas": [1, 2], "mean": [0, 1], "cov": [[2, 1], [1, 3]]}
    assert len(rows) > 20
    for ours, theirs in rows:
        mu, dist = eval(ours, vars(bm) | values), eval(theirs, vars(stats) | values)
        assert mu.family is bm.as_measure(dist).family
        if mu.dimension == 1:
            x = float(dist.ppf(0.4))
            assert np.isclose(float(mu.cdf(x)), dist.cdf(x))
