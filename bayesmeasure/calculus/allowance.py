"""A cap on symbolic work, so that a question whose cases multiply is given up and never hangs.

The clock is this thread's processor time, so a busy machine does not change an answer. Nothing
is interrupted: the library's own loops look at the clock, at points where stopping is safe.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bayesmeasure.errors import UndecidedError

#: Seconds for finding one closed form before going numerical, and for one question that has no other route.
FOR_CLOSED_FORM, FOR_QUESTION = 3.0, 8.0
_END = ContextVar("end", default=math.inf)
_PAUSED = ContextVar("paused", default=0.0)


class Exhausted(UndecidedError):
    """The allowance is spent."""


def _now() -> float:
    return time.thread_time() - _PAUSED.get()


@contextmanager
def allowance(seconds: float = FOR_QUESTION) -> Iterator[None]:
    """Allow this long, or what is left of an outer allowance. It also serves as a decorator."""
    token = _END.set(min(_END.get(), _now() + seconds))
    try:
        yield
    finally:
        _END.reset(token)


@contextmanager
def paused() -> Iterator[None]:
    """Stop the clock, for numerical work, which has a budget of its own."""
    start, before, token = time.thread_time(), _PAUSED.get(), _END.set(math.inf)
    try:
        yield
    finally:
        _END.reset(token)
        _PAUSED.set(before + time.thread_time() - start)


def check() -> None:
    """Raise `Exhausted` if the allowance is spent."""
    if (end := _END.get()) < math.inf and _now() > end:
        raise Exhausted(
            "This splits into more cases than can be worked through in a few seconds. "
            "Substitute numbers for the symbols, or ask about fewer variables at once."
        )
