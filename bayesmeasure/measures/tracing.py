"""Calling a user's function on symbols, and noticing when the answer would be a lie.

On a SymPy symbol, ``x == 0``, ``x in {1, 2}``, ``d.get(x)`` and ``if x % 2`` all answer without
an error, and the answer holds at no particular x. Most functions contain none of these
operations, which `inspection` shows. The others are watched while they run.
"""

import dis
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

import sympy as sp

from bayesmeasure.calculus.constraints import Constraint
from bayesmeasure.calculus.nodes import Variable
from bayesmeasure.calculus.results import TRACING
from bayesmeasure.errors import MeasureError, UndecidedError
from bayesmeasure.measures.inspection import OWN, truth_tests


class Untraceable(Exception):
    """The function cannot be used symbolically."""


class Unjustified(Untraceable):
    """The formula holds only where a constraint on the function's argument does."""

    def __init__(self, constraint: Constraint) -> None:
        self.constraint = constraint


#: What a function that expects numbers raises when it is given symbols.
REFUSALS = (
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
    NotImplementedError,
    AssertionError,
    RuntimeError,
)
_TAKEN: ContextVar[list[Constraint] | None] = ContextVar("taken", default=None)
_SPIED_ON = {"__eq__", "__ne__", "__hash__", "__contains__", "__str__", "__repr__", "__format__"}
#: Libraries whose own truth tests are about their options, and not about the point.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "pandas"}


def note(conditions: Iterable[Constraint]) -> None:
    """Record what a measure takes for granted, if it is being built inside a function that is traced.

    A user's symbol may be taken to lie where the measure makes sense. The function's own argument may not.
    """
    if (taken := _TAKEN.get()) is not None:
        taken.extend(conditions)


@contextmanager
def noting() -> Iterator[list[Constraint]]:
    """Collect what is given to `note` within the block."""
    token = _TAKEN.set(taken := list[Constraint]())
    try:
        yield taken
    finally:
        _TAKEN.reset(token)


def _package_of(frame: FrameType) -> str:
    return _top_of(frame.f_globals.get("__name__", ""))


@functools.cache
def _top_of(module: object) -> str:
    return str(module).partition(".")[0]


def is_users(frame: FrameType | None) -> bool:
    """Whether the frame is the user's, or one of the standard library that works for the user."""
    while frame is not None and _package_of(frame) in sys.stdlib_module_names:
        frame = frame.f_back
    # A function written in C has no frame, so what it calls seems to come from `trace`.
    return frame is not None and (_package_of(frame) not in OWN or frame.f_code is trace.__code__)


def _lists_keys(frame: FrameType) -> bool:
    """Whether the frame is building a literal dict that goes straight into a call."""
    names = (dis.opname[operation] for operation in frame.f_code.co_code[frame.f_lasti :: 2])
    return next(names) == "BUILD_MAP" and next(names) in ("PRECALL", "CALL")


def trace(
    function: Callable[..., Any], arguments: tuple[Any, ...], symbols: Set[sp.Symbol], watched: bool
) -> Any:
    """function(*arguments) as a formula that holds at every value of the `symbols`, or `Untraceable`."""
    misled = False
    listing = False  # a dict with formulas for keys has been made, which only `Finite` may receive

    def varies(value: object) -> bool:
        return isinstance(value, sp.Basic) and (
            value.has(Variable) or not value.free_symbols.isdisjoint(symbols)
        )

    def sees_the_point(frame: FrameType) -> bool:
        """False for code that has nothing to do with it, such as a callback of the garbage collector."""
        held = [*frame.f_locals.values()]
        held += [entry for value in held if isinstance(value, tuple | list) for entry in value[:50]]
        return frame.f_code.co_name.startswith("<") or any(map(varies, held))

    def watch(frame: FrameType, event: str, _: object) -> None:
        nonlocal misled, listing
        code, caller = frame.f_code, frame.f_back
        module = _top_of(frame.f_globals.get("__name__", ""))
        if module in OWN and not listing and code.co_name not in _SPIED_ON:
            return
        if caller and _package_of(caller) not in OWN and is_users(caller):
            if module in OWN and _lists_keys(caller) and any(map(varies, frame.f_locals.values())):
                listing = True
                return
            misled |= listing and not (module == "bayesmeasure" and code.co_name == "Finite")
            listing = False
        if module not in OWN and module not in _LIBRARIES:
            tested = truth_tests(code)
            misled |= "" in tested and sees_the_point(frame)
            misled |= any(varies(frame.f_locals.get(name)) for name in tested)
        elif module in OWN and code.co_name in _SPIED_ON and is_users(caller):
            misled |= any(map(varies, frame.f_locals.values()))

    before, token = sys.gettrace(), TRACING.set("symbols")
    if watched:
        sys.settrace(watch)
    try:
        result = function(*arguments)
    except (*REFUSALS, Untraceable) as error:
        # What cannot be decided for a symbol, such as a quantile, may well be at each number.
        if isinstance(error, MeasureError) and not (misled or isinstance(error, UndecidedError)):
            raise
        raise Untraceable from error
    finally:
        if watched:
            sys.settrace(before)
        TRACING.reset(token)
    if misled or listing:
        raise Untraceable
    return result
