"""The names that the examples in docstrings take for granted."""

from typing import Any

import numpy as np
import pytest
import sympy as sp

import bayesmeasure as bm


@pytest.fixture(autouse=True)
def _names_in_examples(doctest_namespace: dict[str, Any]) -> None:
    doctest_namespace.update(bm=bm, np=np, sp=sp)
