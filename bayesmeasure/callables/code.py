"""Whose a function is, what it refers to, and copies of it that refer to other things."""

import builtins
import dis
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy as sp

Author = Literal["own", "sympy", "library", "user"]
#: Code from these is called as it is. Any other is the user's, and is followed into.
_LIBRARIES = sys.stdlib_module_names | {
    *("numpy", "scipy", "mpmath", "flint", "gmpy2", "numba", "pandas", "polars", "pyarrow"),
    *("jax", "matplotlib", "sklearn", "statsmodels", "torch"),
}
#: The types that hold nothing but themselves.
SCALARS = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, np.float64, np.int64, np.bool_}
)
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "popitem", "remove", "setdefault", "update"}


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A function's parameters. From Python 3.14 on, an annotation may name what does not exist."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def author_of(value: Any) -> Author:
    """Who wrote a module, a function, a class, or the class of an object."""
    if isinstance(value, sp.Basic):
        return "sympy"
    if hasattr(value if isinstance(value, type) else type(value), "_provenance"):  # a user's own family
        return "own"
    if isinstance(value, ModuleType):
        module = value.__name__
    else:
        module = (value if isinstance(value, FunctionType | type) else type(value)).__module__
    author = _author(module)
    if author != "user" and isinstance(value, FunctionType):  # functools.wraps lends out another's name
        is_typed_in = author == "own" and value.__code__.co_filename.startswith("<")  # as an example is
        return "user" if is_typed_in or _author(value.__globals__.get("__name__")) == "user" else author
    return author


def _author(module: str | None) -> Author:
    package = str(module).partition(".")[0]
    if package == "bayesmeasure":
        return "own"
    return "sympy" if package == "sympy" else "library" if package in _LIBRARIES else "user"


class Outline(NamedTuple):
    """What a function's code does, in it and in the functions that it defines.

    Attributes
    ----------
    names
        The global names and the attributes that it mentions.
    is_blind
        Whether it can tell a stand-in from a number unseen: by a handler or ``case int()``.
    asks_identity
        Whether it may ask ``x is True``, which only a real truth value can answer.
    rebinds, mutates
        Whether it assigns to an outer name, and whether it may change a container or an object.
    has_decimals
        Whether a float is written in it.
    """

    names: frozenset[str]
    is_blind: bool
    asks_identity: bool
    rebinds: bool
    mutates: bool
    has_decimals: bool


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _asks_identity(code: CodeType) -> bool:
    """Whether the user wrote ``is``. From 3.14 on, Python adds one to see if ``tuple`` is the built-in."""
    return any(
        step.opname == "IS_OP" and not (before.opname == "LOAD_COMMON_CONSTANT" and callable(before.argval))
        for before, step in pairwise(dis.get_instructions(code))
    )


@lru_cache(maxsize=1024)
def outline_of(code: CodeType) -> Outline:
    codes = list(_nested(code))
    names = frozenset(name for part in codes for name in part.co_names)
    operations = {dis.opname[byte] for part in codes for byte in set(part.co_code[::2])}
    groups = (c if isinstance(c, tuple | frozenset) else [c] for part in codes for c in part.co_consts)
    constants = {type(constant) for group in groups for constant in group}
    stores = (step for part in codes for step in dis.get_instructions(part) if step.opname == "STORE_DEREF")
    return Outline(
        names,
        bool(operations & {"PUSH_EXC_INFO", "MATCH_CLASS"}),
        "IS_OP" in operations and any(map(_asks_identity, codes)),
        "STORE_GLOBAL" in operations
        or ("STORE_DEREF" in operations and any(step.argval in code.co_freevars for step in stores)),
        bool(operations & {"STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR"} or names & _MUTATORS),
        float in constants,
    )


def with_listed_sets(code: CodeType) -> CodeType:
    """The code with ``k in {1, 2}`` as ``k in (1, 2)``, which compares where the other would hash."""

    def listed(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return with_listed_sets(constant)
        return tuple(constant) if isinstance(constant, frozenset) else constant

    return code.replace(co_consts=tuple(map(listed, code.co_consts)))


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The global and built-in names that a function mentions, with their values."""
    names, spaces = outline_of(function.__code__).names, (vars(builtins), function.__globals__)
    return {name: space[name] for space in spaces for name in names if name in space}


def filled(cell: CellType) -> bool:
    return cell != CellType()


def outer_values(function: FunctionType) -> list[Any]:
    """All that a function refers to outside itself."""
    return [
        *globals_of(function).values(),
        *(cell.cell_contents for cell in function.__closure__ or () if filled(cell)),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
    ]


def copy_of(
    function: FunctionType,
    code: CodeType,
    space: dict[str, Any],
    convert: Callable[[Any], Any],
    done: dict[int, tuple[Any, Any]],
) -> FunctionType:
    """The function with other code, with `space` for its globals, and with its outer values converted.

    `done` holds (original, copy) by id, so that recursion ends and functions that share a cell still do.
    """
    cells = function.__closure__ or ()
    new = [cell for cell in cells if id(cell) not in done and filled(cell)]
    done.update({id(cell): (cell, CellType()) for cell in new})
    closure = tuple(done[id(cell)][1] if id(cell) in done else cell for cell in cells)
    copy = FunctionType(code, space, function.__name__, None, closure)
    done[id(function)] = function, copy
    for cell in new:
        done[id(cell)][1].cell_contents = convert(cell.cell_contents)
    for name, value in globals_of(function).items():
        if name not in space:
            space[name] = convert(value)
    copy.__defaults__ = function.__defaults__ and tuple(map(convert, function.__defaults__))
    copy.__kwdefaults__ = {name: convert(value) for name, value in (function.__kwdefaults__ or {}).items()}
    copy.__dict__.update(function.__dict__)
    return copy
