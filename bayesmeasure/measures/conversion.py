"""Measures from other libraries' distributions."""

from typing import Any

from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure


def as_measure(obj: Any) -> Measure:
    """The measure of a distribution."""
    if isinstance(obj, Measure):
        return obj
    raise TypeError(f"Expected a measure, not {obj!r}.")


def as_kernel(obj: Any) -> Kernel:
    """A kernel from a function or dict."""
    return obj if isinstance(obj, Kernel) else Kernel(obj)
