"""On SymPy's numbers, == asks whether two are written alike: sin²1 + cos²1 == 1 is False.

A claim that fails for that reason has not been refuted. So a failing claim is run once more, while
the comparisons that it makes are watched.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

import sympy as sp

from bayesmeasure.calculus.numbers import is_number
from bayesmeasure.errors import MeasureError
from bayesmeasure.theorems.quantities import compare

#: Packages whose own comparisons are meant to be about spelling.
_LIBRARIES = ("sympy", "mpmath", "bayesmeasure")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _compared(claim: Callable[[], Any]) -> list[tuple[Any, Any]]:
    """The pairs on which the claim itself uses SymPy's == or !=."""
    pairs = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        code, caller = frame.f_code, frame.f_back
        is_comparison = code.co_name in ("__eq__", "__ne__") and _package(frame) == "sympy"
        if is_comparison and caller and _package(caller) not in _LIBRARIES:
            a, b = (frame.f_locals[name] for name in code.co_varnames[:2])
            pairs.append((a, b))

    before = sys.gettrace()
    sys.settrace(watch)
    try:
        claim()
    finally:
        sys.settrace(before)
    return pairs


def equal_but_unlike(claim: Callable[[], Any]) -> tuple[Any, Any] | None:
    """Two numbers or formulas that the claim takes for different, although they are equal."""
    for a, b in _compared(claim):
        if isinstance(a, sp.Expr) and is_number(b) and a != b:
            with suppress(MeasureError):  # what is no real number has only its spelling
                if compare(a, "=", b):
                    return a, b
    return None
