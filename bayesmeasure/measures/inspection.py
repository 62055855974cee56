"""What a function's bytecode and names say about how far its result on symbols can be believed."""

import builtins
import dis
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from enum import IntEnum
from itertools import pairwise
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import sympy as sp


class Risk(IntEnum):
    """How a function could mislead, and so what is done about it."""

    #: Arithmetic and SymPy's functions only.
    NONE = 0
    #: It compares, hashes or tests something, so it is watched while it runs.
    SEEN = 1
    #: It calls what cannot be watched, such as NumPy or `isinstance`, so it is also tried on numbers.
    HIDDEN = 2


OWN = ("sympy", "bayesmeasure", "mpmath")
_PASSED_OVER = {"TO_BOOL", "COPY", "EXTENDED_ARG", "NOT_TAKEN"}
_QUESTIONS = {"COMPARE_OP", "CONTAINS_OP", "IS_OP"}
_SUSPECT_OPERATIONS = (
    "COMPARE",
    "CONTAINS",
    "MAP",
    "BUILD_SET",
    "SET_ADD",
    "FORMAT_",
    "JUMP_IF",
    "_IF_",
    "UNARY_NOT",
)
_HIDDEN_OPERATIONS = {"PUSH_EXC_INFO", "IS_OP", "MATCH_CLASS"}
_ASKING = {"rank", "rref", "nullspace", "eigenvals", "atoms", "components", "family", "args", "free_symbols"}
_SUSPECT_NAMES = {"get", "count", "index", "format", "eq", "ne", "isin"}
_TRUTH_NAMES = {"bool", "any", "all", "where", "count_nonzero", "logical_and", "logical_or", "logical_not"}
#: These either work on a formula as on a number, or refuse it.
# fmt: off
_HONEST = (
    abs, divmod, enumerate, float, int, len, list, map, max, min, pow, range, reversed, round, sorted, sum,
    tuple, zip, sp.sqrt, sp.cbrt, sp.root, sp.prod,
)
# fmt: on


def is_own(module: str | None) -> bool:
    return (module or "").partition(".")[0] in OWN


@functools.lru_cache(maxsize=1024)
def truth_tests(code: CodeType) -> frozenset[str]:
    """The names whose truth the code asks for, with "" for any other value. A formula's is silently True."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PASSED_OVER]
    stores = (step.argval for step in steps if "STORE" in step.opname)
    assigned = {name for names in stores for name in (names if type(names) is tuple else [names])}
    tested = {""} if _TRUTH_NAMES.intersection(code.co_names) else set()
    for previous, step in pairwise(steps):
        jumps = "JUMP" in step.opname and ("_TRUE" in step.opname or "_FALSE" in step.opname)
        if (jumps or step.opname == "UNARY_NOT") and previous.opname not in _QUESTIONS:
            named = previous.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")
            tested.add(previous.argval if named and previous.argval not in assigned else "")
    return frozenset(tested)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _operations(codes: list[CodeType]) -> set[str]:
    return {dis.opname[operation] for code in codes for operation in set(code.co_code[::2])}


def risk_of(value: Any, seen: set[int] | None = None) -> Risk:
    """The risk in running `value`, or anything that it refers to."""
    seen = set() if seen is None else seen
    if id(value) in seen or any(value is honest for honest in _HONEST):
        return Risk.NONE
    seen.add(id(value))

    def worst(items: Any, least: Risk = Risk.NONE) -> Risk:
        return max([least, *(risk_of(item, seen) for item in items)])

    if isinstance(value, ModuleType):
        return Risk.NONE if is_own(value.__name__) or value.__name__ == "math" else Risk.HIDDEN
    if isinstance(value, Mapping | Set):
        return Risk.SEEN
    if isinstance(value, MethodType | functools.partial):
        return worst([value.__func__ if isinstance(value, MethodType) else value.func], Risk.SEEN)
    if isinstance(value, list | tuple):
        return worst(value[:50])
    if hasattr(type(value), "calls"):  # one of the library's wrappers, which names the user's functions in it
        return worst(value.calls)
    module = getattr(value, "__module__", None) or type(value).__module__
    package = str(module).partition(".")[0]
    if not isinstance(value, FunctionType):
        plain = package in (*OWN, "math") or (
            package in ("builtins", "numpy", "fractions") and not callable(value)
        )
        return Risk.NONE if plain and value is not sp.FiniteSet else Risk.HIDDEN
    if package == "bayesmeasure":
        return worst(cell.cell_contents for cell in value.__closure__ or () if value.__name__ == "<lambda>")
    if package in OWN:
        return Risk.HIDDEN  # sp.gcd takes symbols for polynomials, and not for integers
    return _of_code(value, worst)


def _of_code(function: FunctionType, worst: Callable[..., Risk]) -> Risk:
    codes = list(_codes(function.__code__))
    names, operations = {name for code in codes for name in code.co_names}, _operations(codes)
    try:
        used = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a cell that is not filled yet
        return Risk.HIDDEN
    used += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    spaces = [function.__globals__, vars(builtins)]
    used += [
        next(space[name] for space in spaces if name in space)
        for name in names
        if any(name in s for s in spaces)
    ]
    if any(item is sp for item in used):
        theirs = names - vars(sys.modules["bayesmeasure"]).keys()  # bm.product is not sp.product
        used += [vars(sp)[name] for name in theirs if isinstance(vars(sp).get(name), FunctionType | type)]
    # A handler may swallow a refusal, and a formula answers questions about itself for no value of it.
    if operations & _HIDDEN_OPERATIONS or any(name.startswith("is_") or name in _ASKING for name in names):
        return Risk.HIDDEN
    suspect = any(word in operation for operation in operations for word in _SUSPECT_OPERATIONS)
    return worst(used, Risk.SEEN if suspect or names & (_SUSPECT_NAMES | _TRUTH_NAMES) else Risk.NONE)


def _own_codes(function: Any) -> list[CodeType]:
    """The code of a function, also where one of the library's wrappers holds it."""
    if isinstance(function, FunctionType):
        return list(_codes(function.__code__))
    return [code for inner in getattr(function, "calls", ()) for code in _own_codes(inner)]


def integers_in(function: Any) -> list[int]:
    """The integers of moderate size that a function's code names."""
    constants = [constant for code in _own_codes(function) for constant in code.co_consts]
    constants += [entry for c in constants if isinstance(c, tuple | frozenset) for entry in c]
    return sorted({k for k in constants if type(k) is int and 6 < abs(k) <= 400})


def may_overflow(function: Any) -> bool:
    """Whether the function uses NumPy, and does not ask whether it was given an integer or a float."""
    if not isinstance(function, FunctionType):
        return any(map(may_overflow, getattr(function, "calls", ())))
    names = {name for code in _own_codes(function) for name in code.co_names}
    if any(name == "type" or name.startswith("is") for name in names):
        return False
    return any(function.__globals__.get(name) is np for name in names)


def frozen(function: Any) -> Any:
    """The function with the values that its outer names have now, so that a loop cannot change a model later.

    One that writes to such names, or calls a helper of the user's that might, is left as it is.
    """
    if not isinstance(function, FunctionType) or is_own(function.__module__):
        return function
    try:
        inner = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a cell that is not filled yet
        return function
    codes, outer = list(_codes(function.__code__)), function.__globals__
    used = [*inner, *(outer[name] for code in codes for name in code.co_names if name in outer)]
    helpers = (value for value in used if isinstance(value, FunctionType | MethodType))
    if _writes_outer_names(codes) or any(not is_own(helper.__module__) for helper in helpers):
        return function
    copy: Any = FunctionType(
        codes[0], _Outer(outer), None, function.__defaults__, tuple(map(CellType, inner))
    )
    functools.update_wrapper(copy, function)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy if "<" in function.__qualname__ else _Picklable(copy, function)


def _writes_outer_names(codes: list[CodeType]) -> bool:
    if "STORE_GLOBAL" in (operations := _operations(codes)) or "STORE_DEREF" not in operations:
        return "STORE_GLOBAL" in operations
    steps = (step for code in codes for step in dis.get_instructions(code))
    return any(step.opname == "STORE_DEREF" and step.argval in codes[0].co_freevars for step in steps)


class _Outer(dict[str, Any]):
    """A module's names as they are now. One that is defined only later is looked up then."""

    def __init__(self, live: dict[str, Any]) -> None:
        super().__init__(live)
        self.live = live

    def __missing__(self, name: str) -> Any:
        return self.live[name]


class _Picklable:
    """A frozen copy that is pickled by the name of its original."""

    def __init__(self, copy: Any, original: FunctionType) -> None:
        self.copy, self.__wrapped__, self.__name__ = copy, original, original.__name__

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.copy,)

    def __call__(self, *arguments: Any) -> Any:
        return self.copy(*arguments)

    def __reduce__(self) -> tuple[Any, tuple[FunctionType]]:
        return frozen, (self.__wrapped__,)
