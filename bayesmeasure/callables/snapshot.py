"""A function keeps the meaning that it had when it was given, and has one value at each point.

Its outer names, and the lists, dicts and arrays behind them, are copied. What cannot be copied is watched,
and a function that reaches anything unknown is called again at points whose values are remembered.
"""

import copy
import functools
import pickle
import random
from collections.abc import Callable, Iterator
from numbers import Number
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables.code import SCALARS, author_of, copy_of, outer_values, outline_of
from bayesmeasure.callables.elementary import elementwise_rule, total_rule
from bayesmeasure.callables.reading import is_reading
from bayesmeasure.callables.stand_ins import Guarded, call_on_formulas
from bayesmeasure.callables.trust import is_harmless
from bayesmeasure.callables.tuples import Unlisted
from bayesmeasure.core import MeasureError

#: Names that suggest a draw. So many repeats leave a fair coin no chance to pass for a constant.
_DRAWING, _REPEATS_FOR_DRAWS = {"random", "sample", "rvs", "default_rng", "secrets"}, 40
#: A function that may have a state is checked on each of its first calls, and then on one in so many.
_FIRST_CALLS, _EVERY = 4, 64


class Reach:
    """What a function can reach through its names.

    Attributes
    ----------
    rounds
        Whether it holds a decimal, or a function of floats such as `math.exp`, whose formula is more exact.
    repeats
        How often to repeat a call to see that it has one value; 0 if nothing in reach can have a state.
    """

    def __init__(self, function: Any) -> None:
        self.names: set[str] = {"__call__"}
        self.rebinds = self.mutates = self.rounds = self._is_unknown = False
        self.generators: list[Any] = []
        self.attributes: list[tuple[Any, str, Any]] = []
        self._holders: list[tuple[Any, set[str]]] = []
        waiting, seen = [function], {}
        while waiting:
            self.rounds |= isinstance(value := waiting.pop(), float) and not value.is_integer()
            if type(value) not in SCALARS and id(value) not in seen:
                seen[id(value)] = value
                waiting += self._behind(value)
            waiting = waiting or list(self._new_attributes())
        has_state = self._is_unknown or self.mutates or self.rebinds or bool(self.generators)
        self.repeats = _REPEATS_FOR_DRAWS if self.names & _DRAWING else int(has_state)

    def _behind(self, value: Any) -> list[Any]:
        author = author_of(value)
        if author == "own":  # under whatever name the function knows it
            self.names.add(getattr(value, "__name__", type(value).__name__))
        if author == "user" and isinstance(value, FunctionType):
            outline = outline_of(value.__code__)
            self.names |= outline.names
            self.rebinds |= outline.rebinds
            self.mutates |= outline.mutates
            self.rounds |= outline.has_decimals
            return outer_values(value)
        if isinstance(value, list | tuple | set | frozenset | dict):
            entries = value.values() if isinstance(value, dict) else value
            self.rounds |= float in (types := set(map(type, entries)))
            return [] if types <= SCALARS else list(entries)
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, random.Random) or type(value).__name__ in ("Generator", "RandomState"):
            self.generators += [value] * (not isinstance(value, random.SystemRandom))
            self.names.add("random")
        elif elementwise_rule(value) or total_rule(value):
            self.rounds |= author == "library" and getattr(value, "__module__", None) != "builtins"
        elif isinstance(value, ModuleType) or (author == "user" and hasattr(value, "__dict__")):
            self._holders += [(value, set())] * (author in ("user", "library"))
            self._is_unknown |= author == "user"
            return [] if isinstance(value, ModuleType) else [*getattr(value, "__bases__", [type(value)])]
        elif author in ("user", "library") and not is_harmless(value):
            self._is_unknown = True
            return [getattr(value, "__self__", None)] if callable(value) else []
        return []

    def _new_attributes(self) -> Iterator[Any]:
        for holder, visited in self._holders:
            for name in (self.names - visited) & vars(holder).keys():
                visited.add(name)
                if author_of(holder) == "user":
                    self.attributes.append((holder, name, vars(holder)[name]))
                yield vars(holder)[name]


class _Globals(dict[str, Any]):
    """A module's names as they were. One that is defined only later is looked up then."""

    def __init__(self, live: dict[str, Any]) -> None:
        super().__init__(
            {name: live[name] for name in ("__name__", "__package__", "__builtins__") if name in live}
        )
        self.live = live

    def __missing__(self, name: str) -> Any:
        return self.live[name]


def _copied(function: Any, containers: bool) -> Any:
    """The function with copies of the user's functions that it reaches, and perhaps of its containers."""
    done: dict[int, tuple[Any, Any]] = {}

    def convert(value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if id(value) not in done:
            done[id(value)] = value, value  # a container may hold itself
            done[id(value)] = value, rebuilt(value)
        return done[id(value)][1]

    def rebuilt(value: Any) -> Any:
        if isinstance(value, FunctionType) and author_of(value) == "user":
            _, space = done.setdefault(
                id(value.__globals__), (value.__globals__, _Globals(value.__globals__))
            )
            return copy_of(value, value.__code__, space, convert, done)
        if isinstance(value, MethodType):
            return MethodType(convert(value.__func__), value.__self__)
        if type(value) is functools.partial:
            return functools.partial(convert(value.func), *convert(value.args), **convert(value.keywords))
        if not containers:
            return value
        if type(value) in (list, tuple):
            return value[:] if SCALARS.issuperset(map(type, value)) else type(value)(map(convert, value))
        if type(value) is dict:
            return {key: convert(entry) for key, entry in value.items()}
        is_data = isinstance(value, dict | set) or (
            hasattr(type(value), "__array__") and hasattr(value, "copy")
        )
        return (
            value.copy()
            if is_data and author_of(value) == "library"
            else copy.copy(value)
            if is_data
            else value
        )

    return convert(function)


def _fingerprint(result: Any) -> Any:
    """What two results share if they are the same. Two measures have variables of their own, but one text."""
    if isinstance(result, tuple | list):
        return tuple(map(_fingerprint, result))
    if author_of(result) == "library" and " at 0x" in repr(result):  # as a frozen distribution of SciPy is
        return type(result), _fingerprint([getattr(result, name, None) for name in ("args", "kwds")])
    is_number = isinstance(result, Number) and result == result
    return result if is_number or author_of(result) == "user" else repr(result)


class Snapshot:
    """A user's function, with the meaning that it has now.

    While it is being read, a call on formulas runs it on stand-ins for them.

    Examples
    --------
    >>> settings = {"slope": 2}
    >>> f = Snapshot(lambda x: settings["slope"] * x)
    >>> settings["slope"] = 3
    >>> f(10)
    20
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__ = function, getattr(function, "__name__", "f")
        self.reach = reach = Reach(function)
        # What the function itself writes to must stay shared with the program around it.
        self._copy = function if reach.rebinds else _copied(function, containers=not reach.mutates)
        self._calls = 0
        self._remembered: tuple[tuple[Any, ...], Any] | None = None

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return Snapshot, (self.__wrapped__,)

    def __call__(self, *arguments: Any) -> Any:
        on_formulas = is_reading() and any(map(_has_formula, arguments))
        call = functools.partial(call_on_formulas, self._copy) if on_formulas else self._copy
        if not self.reach.repeats:
            return call(*arguments)
        self._calls += 1
        is_due = on_formulas or self._calls <= _FIRST_CALLS or self._calls % _EVERY == 0
        self._require_unchanged()
        result = call(*arguments)
        if is_due and not any(isinstance(argument, np.ndarray) for argument in arguments):
            self._require_one_value(call, arguments, _fingerprint(result))
        return result

    def _require_unchanged(self) -> None:
        for holder, name, value in () if self.reach.mutates else self.reach.attributes:
            if (now := vars(holder).get(name)) is not value and _fingerprint(now) != _fingerprint(value):
                raise MeasureError(
                    f"The function {self.__name__} reads the attribute {name}, which has changed since the "
                    "function was given. Build the model again, or pass the value as a default argument."
                )

    def _require_one_value(self, call: Callable[..., Any], arguments: tuple[Any, ...], first: Any) -> None:
        states = pickle.dumps(self.reach.generators)
        repeats = self.reach.repeats if self._remembered is None else 1
        again = (_fingerprint(call(*arguments)) == first for _ in range(repeats))
        is_steady = all(again) and states == pickle.dumps(self.reach.generators)
        if call is self._copy and not is_reading():
            point, value = self._remembered = self._remembered or (arguments, first)
            is_steady = is_steady and (point is arguments or _fingerprint(call(*point)) == value)
        if not is_steady:
            raise MeasureError(
                f"The function {self.__name__} gives two values at one point: it draws random numbers, or "
                "reads something that has changed. Put the randomness into a measure or a kernel instead."
            )


def _has_formula(argument: Any) -> bool:
    return (
        any(map(_has_formula, argument))
        if isinstance(argument, tuple)
        else isinstance(argument, sp.Expr | Guarded | Unlisted)
    )


def frozen(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `Snapshot` of a function, unless it is the library's own, which takes formulas as they are."""
    if type(function) is functools.partial and author_of(function.func) == "own":  # it may hold the user's
        return functools.partial(
            function.func, *(frozen(x) if callable(x) else x for x in function.args), **function.keywords
        )
    return function if author_of(getattr(function, "__func__", function)) == "own" else Snapshot(function)


def reaches(function: Any) -> list[Reach]:
    """What it can reach, or what the functions can that it lists as its `calls`."""
    if isinstance(function, Snapshot):
        return [function.reach]
    parts = function.args if type(function) is functools.partial else getattr(function, "calls", ())
    return [reach for part in parts for reach in reaches(part)]
