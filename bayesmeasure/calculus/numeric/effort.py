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


def scrutiny(evaluate: Callable[[int], object]) -> int:
    """How many times more points than usual a user's function can be tried at, with no wait to speak of.

    What it costs cannot be counted, so `evaluate(n)` is timed. The three kinds lie far apart: code for
    arrays, plain arithmetic on floats, and the rest.
    """
    for n, seconds, before in ((100, 4e-3, 1), (4000, 3e-3, 8)):
        for _ in range(2):  # the first call may be slow for reasons of its own
            start = time.thread_time()
            evaluate(n)
            if time.thread_time() - start < seconds:
                break
        else:
            return before
    return 64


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
