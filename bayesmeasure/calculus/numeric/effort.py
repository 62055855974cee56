"""Numerical work is counted in operations on array elements, against the budget of the call."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bayesmeasure.calculus.allowance import budget, spend

__all__ = ["COSTLY", "metered", "spend"]

#: A function that takes more operations than this for one point is evaluated sparingly.
COSTLY = 3000


@contextmanager
def metered(rows: int = 0) -> Iterator[None]:
    """Count the work inside, and keep NumPy quiet. `rows` of data raise the budget."""
    with budget(rows), np.errstate(all="ignore"):
        yield


def _lines_run(work: Callable[[], object], most: int) -> int:
    """How many lines of Python some work takes, up to `most`."""
    lines = 0

    def count(*event: object) -> Any:
        nonlocal lines
        lines += 1
        if lines == most:
            sys.settrace(None)
        return count

    debugger = sys.gettrace()
    sys.settrace(count)
    try:
        work()
    finally:
        sys.settrace(debugger)
    return lines


def scrutiny(evaluate: Callable[[int], object]) -> float:
    """How many times more points than usual a user's function can be tried at, with no wait to speak of.

    `evaluate(n)` tries it at n points, and the lines of Python that each further point takes are counted.
    The kinds lie far apart: code for arrays, arithmetic on floats, a kernel, and calls of whole libraries.
    """
    evaluate(32)  # the first call may import modules and fill caches
    if (few := _lines_run(lambda: evaluate(33), 10**5)) >= 10**5:
        return 1 / 8
    each = (_lines_run(lambda: evaluate(97), 10**6) - few) / 64
    return 64 if each < 4 else 8 if each < 700 else 1
