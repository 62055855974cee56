"""Numerical work is counted in operations on array elements, against the budget of the call."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bayesmeasure.core import spend
from bayesmeasure.core.budget import budget

__all__ = ["COSTLY", "metered", "spend"]

#: A function that takes more operations than this for one point is evaluated sparingly.
COSTLY = 3000


@contextmanager
def metered(rows: int = 0) -> Iterator[None]:
    """Count the work inside, and keep NumPy quiet. `rows` of data raise the budget."""
    with budget(rows), np.errstate(all="ignore"):
        yield
