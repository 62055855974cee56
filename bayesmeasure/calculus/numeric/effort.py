"""Work is counted in operations, not seconds, so that what is refused does not depend on the machine."""

import importlib
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bayesmeasure.errors import UndecidedError

#: The operations on array elements that one question may take: about a minute's worth.
BUDGET = 2e10
#: A function that takes more operations than this for one point is evaluated sparingly.
COSTLY = 3000
#: Seconds of work before progress is shown.
DELAY = 3.0


class _Meter(threading.local):
    active = False
    spent = 0.0
    budget = BUDGET
    started = 0.0
    bar: Any = None


_meter = _Meter()


@contextmanager
def metered(rows: int = 0) -> Iterator[None]:
    """Count the work inside, show its progress, and keep NumPy quiet. `rows` of data raise the budget."""
    outermost = not _meter.active
    if outermost:
        _meter.active, _meter.spent, _meter.started = True, 0.0, time.monotonic()
        _meter.budget = BUDGET + 1e5 * rows
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        if outermost:
            if _meter.bar is not None:
                _meter.bar.close()
            _meter.active, _meter.bar = False, None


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


def spend(operations: float) -> None:
    """Record work, and refuse it past the budget."""
    if not _meter.active:
        return
    _meter.spent += operations
    if _meter.spent > _meter.budget:
        raise UndecidedError(
            "The integral did not reach its accuracy within the limit of work. "
            "For a model this hard, use a sampler such as PyMC or NumPyro."
        )
    if _meter.bar is not None:
        _meter.bar.update(operations)
    elif time.monotonic() - _meter.started > DELAY:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a notebook without widgets gets the text bar
            tqdm = importlib.import_module("tqdm.auto").tqdm
        hidden = False if "ipykernel" in sys.modules else None
        _meter.bar = tqdm(
            desc="Integrating", initial=_meter.spent, unit="op", unit_scale=True, disable=hidden, leave=False
        )
