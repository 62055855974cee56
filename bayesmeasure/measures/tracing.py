"""Calling a user's function on symbols, and noticing when the answer would be a lie.

On a SymPy symbol, ``x == 0``, ``x in {1, 2}``, ``d.get(x)`` and ``if x % 2`` all answer without
an error, and the answer holds at no particular x. Most functions contain none of these
operations, which a look at their bytecode shows. The others are watched while they run.
"""

import dis
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from contextvars import ContextVar
from itertools import pairwise
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, Literal

import sympy as sp

from bayesmeasure.calculus.nodes import Variable
from bayesmeasure.errors import MeasureError


class Untraceable(Exception):
    """The function cannot be used symbolically."""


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
#: What a function is being traced on, if one is: what it builds may then hold symbols not the user's.
TRACING: ContextVar[Literal["symbols", "stand-ins"] | None] = ContextVar("tracing", default=None)
_OWN = ("sympy", "bayesmeasure", "mpmath")
_CACHING = (*_OWN, "functools", "collections", "typing", "abc")
_SPIED_ON = {"__eq__", "__ne__", "__hash__", "__contains__", "__str__", "__repr__", "__format__"}
_PASSED_OVER = {"TO_BOOL", "COPY", "EXTENDED_ARG", "NOT_TAKEN"}
#: Libraries whose own truth tests are about their options, and not about the point.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "pandas"}
_QUESTIONS = {"COMPARE_OP", "CONTAINS_OP", "IS_OP"}
_SUSPECT_OPERATIONS = ("CONTAINS_OP", "BUILD_MAP", "BUILD_SET", "BUILD_CONST_KEY_MAP", "FORMAT_", "SET_ADD")
_SUSPECT_NAMES = {"get", "count", "index", "str", "repr", "hash", "set", "dict", "format", "eq", "ne", "isin"}
_TRUTH_NAMES = {"bool", "any", "all", "where", "count_nonzero", "logical_and", "logical_or", "logical_not"}


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _is_own(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _OWN


@functools.lru_cache(maxsize=1024)
def _truth_tests(code: CodeType) -> frozenset[str]:
    """The names whose truth the code asks for, with "" for any other value.

    That of a formula is silently True.
    """
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PASSED_OVER]
    assigned = {
        name
        for s in steps
        if "STORE" in s.opname
        for name in (s.argval if type(s.argval) is tuple else [s.argval])
    }
    tested = {""} if _TRUTH_NAMES.intersection(code.co_names) else set()
    for previous, step in pairwise(steps):
        tests = step.opname == "UNARY_NOT" or (
            "JUMP" in step.opname and ("_TRUE" in step.opname or "_FALSE" in step.opname)
        )
        if tests and previous.opname not in _QUESTIONS:
            given = (
                previous.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")
                and previous.argval not in assigned
            )
            tested.add(previous.argval if given else "")
    return frozenset(tested)


@functools.lru_cache(maxsize=1024)
def _is_suspect(code: CodeType) -> bool:
    """Whether the code compares, hashes, prints or tests anything."""
    names = {dis.opname[operation] for operation in code.co_code[::2]}
    if not any(word in name for name in names for word in (*_SUSPECT_OPERATIONS, "COMPARE", "JUMP", "NOT")):
        return not (_SUSPECT_NAMES | _TRUTH_NAMES).isdisjoint(code.co_names)  # plain arithmetic and calls
    for step in dis.get_instructions(code):
        if step.opname.startswith(_SUSPECT_OPERATIONS) or (
            step.opname == "COMPARE_OP" and step.argval in ("==", "!=")
        ):
            return True
    return bool(_truth_tests(code)) or not _SUSPECT_NAMES.isdisjoint(code.co_names)


def _lists_keys(frame: FrameType) -> bool:
    """Whether the frame is building a literal dict that goes straight into a call."""
    names = (dis.opname[operation] for operation in frame.f_code.co_code[frame.f_lasti :: 2])
    return next(names) == "BUILD_MAP" and next(names) in ("PRECALL", "CALL")


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _needs_watching(value: Any, seen: set[int]) -> bool:
    """Whether `value`, or anything that it refers to, might run a suspect operation."""
    if id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, ModuleType):
        return not _is_own(value.__name__) and value.__name__ not in ("math", "numpy")
    if isinstance(value, Mapping | Set | MethodType | functools.partial):
        return True
    if isinstance(value, list | tuple):
        return any(_needs_watching(item, seen) for item in value[:50])
    if hasattr(type(value), "calls"):  # one of the library's wrappers, which names the user's functions in it
        return any(_needs_watching(item, seen) for item in value.calls)
    if not isinstance(value, FunctionType):
        module = value.__module__ if isinstance(value, type) else type(value).__module__
        return not _is_own(module) and module.partition(".")[0] not in ("numpy", "fractions", "builtins")
    if _is_own(value.__module__):
        return any(
            _needs_watching(cell.cell_contents, seen)
            for cell in value.__closure__ or ()
            if value.__name__ == "<lambda>"
        )
    codes = list(_codes(value.__code__))
    used = [value.__globals__[name] for code in codes for name in code.co_names if name in value.__globals__]
    try:
        used += [cell.cell_contents for cell in value.__closure__ or ()]
    except ValueError:  # a cell that is not filled yet
        return True
    used += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    return any(map(_is_suspect, codes)) or any(_needs_watching(item, seen) for item in used)


def trace(function: Callable[..., Any], arguments: tuple[Any, ...], symbols: Set[sp.Symbol]) -> Any:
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
        module = _package_of(frame)
        if caller and _package_of(caller) not in _CACHING:
            if module in _OWN and _lists_keys(caller):
                listing = True
                return
            misled |= listing and not (module == "bayesmeasure" and code.co_name == "Finite")
            listing = False
        if module not in _OWN and module not in _LIBRARIES:
            tested = _truth_tests(code)
            misled |= "" in tested and sees_the_point(frame)
            misled |= any(varies(frame.f_locals.get(name)) for name in tested)
        elif module in _OWN and code.co_name in _SPIED_ON and caller and _package_of(caller) not in _CACHING:
            misled |= any(map(varies, frame.f_locals.values()))

    watched, before = _needs_watching(function, set()), sys.gettrace()
    token = TRACING.set("symbols")
    if watched:
        sys.settrace(watch)
    try:
        result = function(*arguments)
    except (*REFUSALS, Untraceable) as error:
        if isinstance(error, MeasureError) and not misled:
            raise
        raise Untraceable from error
    finally:
        if watched:
            sys.settrace(before)
        TRACING.reset(token)
    if misled or listing:
        raise Untraceable
    return result
