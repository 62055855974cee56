"""A stand-in is a formula that poses as a number, so that ==, ``if`` and hashing cannot answer unseen.

On a SymPy symbol, ``x == 0`` is False and ``if x % 2`` is true, without an error. So a user's function never
holds a formula in its argument. It runs as a copy in which every outer object is `Guarded`: formulas are
unwrapped on their way into SymPy or this library, and wrapped again on their way back. Anything that is
reached without a guard refuses a stand-in, and the function is then opaque.
"""

import builtins
import functools
import operator
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from fractions import Fraction
from itertools import combinations
from types import FunctionType, MethodType
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from bayesmeasure.callables import elementary, trust
from bayesmeasure.callables.code import SCALARS, author_of, copy_of, outline_of, with_listed_sets
from bayesmeasure.callables.elementary import LOGICAL, UFUNCS, Rule
from bayesmeasure.callables.reading import Untraceable, ask, current, note
from bayesmeasure.callables.tuples import METHODS, Point, Unlisted
from bayesmeasure.core import Verdict
from bayesmeasure.regions import nonzero
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Entry,
    Label,
    fold,
    has_float,
    is_number,
    is_whole,
    without_floats,
)

#: Beyond this many entries, a formula for each is slower than NumPy on numbers.
_LONGEST_ARRAY = 2000
#: A dict or set with at most this many members is searched by comparing the point with each.
_MOST_KEYS = 40


class Guarded:
    """An object that is not a number, such as a module, a measure or a matrix. It `varies` with the point."""

    __slots__ = ("_value", "_varies")
    __pandas_priority__ = 10**4

    def __init__(self, value: Any, varies: bool) -> None:
        self._value, self._varies = value, varies

    def __getattr__(self, name: str) -> Any:
        value = self._value
        if name == "dtype" and isinstance(value, type):  # as in xs.astype(float)
            return np.dtype(value)
        # NumPy and SymPy probe for protocols under such names.
        is_protocol = name.endswith("__") or name in ("_sympy_", "_op_priority")
        if is_protocol or (self._varies and not trust.shows(value, name)):
            raise AttributeError(name)
        found = getattr(value, name)
        if isinstance(found, MethodType) and found.__self__ is value and author_of(found.__func__) == "user":
            return MethodType(guard(found.__func__), self)
        return guard(found, self._varies)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        function = self._value
        if author_of(function) == "user" and not isinstance(function, FunctionType | type):
            return MethodType(guard(type(function).__call__), self)(*arguments, **options)
        if not (self._varies or _vary(arguments) or _vary(options)):
            if not options and elementary.stays_exact(function, arguments):
                return _by_rule(function, arguments)
            return guard(function(*plain(arguments), **plain(options)))
        if elementary.total_rule(function):  # it may have to be gone through twice
            arguments = tuple(list(x) if isinstance(x, Iterator) else x for x in arguments)
        if not options and (found := _by_rule(function, arguments)) is not NotImplemented:
            return found
        if trust.takes_stand_ins(function):
            return function(*(x if _vary(x) else plain(x) for x in arguments), **options)
        if not trust.takes_formulas(function):
            raise Untraceable
        if author_of(function) == "own" and isinstance(function, type):  # a parameter may be a truth value
            arguments = tuple(StandIn(x.number) if isinstance(x, StandIn) else x for x in arguments)
        return _answer(function(*plain(arguments), **plain(options)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise Untraceable
        inputs = tuple(x[()] if isinstance(x, np.ndarray) else x for x in inputs)
        return _operate(ufunc.__name__, *inputs) if ufunc.__name__ in _OPERATORS else guard(ufunc)(*inputs)

    def __getitem__(self, index: Any) -> Any:
        takes_formulas = isinstance(self._value, sp.IndexedBase | Unlisted) or author_of(self._value) == "own"
        if _vary(index) and not takes_formulas:
            raise Untraceable
        return guard(self._value[plain(index)], self._varies or _vary(index))

    def __iter__(self) -> Iterator[Any]:
        return (guard(entry, self._varies) for entry in self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def _listed(self) -> Any:
        """The object, unless the number of its entries may depend on the point."""
        if isinstance(self._value, sp.Expr) and not self._value.is_Matrix:
            raise TypeError("A number has no entries.")
        if self._varies and isinstance(self._value, sp.Set):
            raise Untraceable
        return self._value

    def __contains__(self, item: Any) -> bool:
        if not (self._varies or _vary(item)):
            return plain(item) in self._value
        if not isinstance(self._value, sp.Set):
            raise Untraceable
        return ask(self._value.contains(plain(item)))

    def _constant(self) -> Any:
        if self._varies:
            raise Untraceable
        return self._value

    def __bool__(self) -> bool:
        return bool(self._value if isinstance(self._value, Verdict) else self._constant())

    def __hash__(self) -> int:
        return hash(self._constant())

    def __repr__(self) -> str:
        return repr(self._constant())

    def __str__(self) -> str:
        return str(self._constant())


class StandIn(Guarded):
    """A number or a truth value that is a formula underneath. `kind` is its Python type, if that is known."""

    __slots__ = ("_kind",)
    __iter__ = None  # type: ignore[assignment]

    def __init__(self, formula: Any, varies: bool = True, kind: type | None = None) -> None:
        self._value, self._varies, self._kind = formula, varies, kind

    @property
    def number(self) -> sp.Expr:
        """The formula, with a truth value as 0 or 1."""
        return self._value if isinstance(self._value, sp.Expr) else elementary.choice(self._value, 1, 0)

    @property
    def condition(self) -> sp.Basic:
        """The formula, with a number true unless it is 0."""
        return sp.Ne(self._value, 0) if isinstance(self._value, sp.Expr) else self._value

    def __getattr__(self, name: str) -> Any:
        if name in UFUNCS:  # NumPy calls these methods on the entries of an array of objects
            return functools.partial(_applied, UFUNCS[name], self)
        return getattr(Point([self]), name) if name in METHODS else super().__getattr__(name)

    @staticmethod
    def applied(rule: Rule, *operands: Any) -> Any:
        """A rule's formula in the entries of a `Point`."""
        return _applied(rule, *operands)

    def __bool__(self) -> bool:
        return ask(self.condition)

    def __hash__(self) -> int:
        if not self._varies:
            return hash(self._value)
        run = current()
        run.hashed[id(self)] += 1
        run.guarded[id(self)] = self, self  # no other object may take its id
        return id(self)

    def __index__(self) -> int:
        if not self._value.is_Integer:
            raise TypeError("A formula is no index.")
        return int(self._value)

    def __floor__(self) -> Any:
        return _applied(sp.floor, self)

    def __ceil__(self) -> Any:
        return _applied(sp.ceiling, self)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return _operate("floor_divide", self, other), _operate("remainder", self, other)


class _Truth(StandIn):
    """A condition. It can be an index, as in ``["tails", "heads"][u < p]``."""

    __slots__ = ()

    def __index__(self) -> int:
        return int(bool(self))


_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "matmul": operator.matmul,
    "left_shift": operator.lshift,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": operator.abs,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
_RELATIONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
_ON_TRUTH_VALUES = {"bitwise_and": sp.And, "bitwise_or": sp.Or, "bitwise_xor": sp.Xor, "invert": sp.Not}


def _operate(name: str, *operands: Any) -> Any:
    """An operator, by the name of its ufunc."""
    if name in _ON_TRUTH_VALUES and all(isinstance(x, _Truth | bool | np.bool_) for x in operands):
        return _applied(_ON_TRUTH_VALUES[name], *operands)
    if name in UFUNCS and all(_is_number(x) or isinstance(x, np.ndarray) for x in operands):
        return _entry_by_entry(UFUNCS[name], operands)
    if not _vary(operands):
        return guard(_OPERATORS[name](*plain(operands)))
    authors = {author_of(x._value) for x in operands if type(x) is Guarded}
    # As for a number, a label is unequal to it and a list cannot be added to it. A measure takes a kernel.
    if "own" not in authors and not all(
        isinstance(x, Guarded | np.ndarray) or _is_number(x) for x in operands
    ):
        if name in ("equal", "not_equal") and any(map(_may_be_label, operands)):
            raise Untraceable
        return NotImplemented
    if "user" in authors or all(map(_is_number, operands)) or ("own" not in authors and name in _RELATIONS):
        raise Untraceable
    if name in ("equal", "not_equal") and isinstance(operands[0], StandIn):
        operands = operands[::-1]  # SymPy's own == would not hand over to a random variable's
    return _answer(_OPERATORS[name](*plain(operands)))


def _may_be_label(value: Any) -> bool:
    """Whether it stands for a coordinate of which nothing is known, and which so need not be a number."""
    if not isinstance(value, StandIn) or not isinstance(formula := value._value, sp.Expr):
        return False
    is_bare = isinstance(formula, sp.Dummy | Entry) and not isinstance(formula, Continuous | Discrete)
    return (is_bare and not formula.is_integer) or bool(formula.has(Label))


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: _operate(name, *(operands[::-1] if reflected else operands))


for _name, _operator in _OPERATORS.items():
    setattr(Guarded, f"__{_operator.__name__.strip('_')}__", _method(_name))
    setattr(Guarded, f"__r{_operator.__name__.strip('_')}__", _method(_name, reflected=True))


def _is_number(value: Any) -> bool:
    return isinstance(value, StandIn | complex) or is_number(value)


def _expression(value: Any) -> sp.Expr:
    """A number as an exact formula. That a float was met is noted for the whole run."""
    if isinstance(value, StandIn):
        return value.number
    if isinstance(value, complex):
        return _expression(value.real) + sp.I * _expression(value.imag)
    if value != value:
        raise Untraceable
    current().inexact |= has_float(value)
    return without_floats(value) if isinstance(value, sp.Expr) else elementary.constant(value)


def _condition(value: Any) -> sp.Basic:
    return value.condition if isinstance(value, StandIn) else sp.S(bool(value))


def _applied(rule: Rule, *operands: Any) -> Any:
    """A rule's formula in some numbers or truth values."""
    if rule in LOGICAL.values():
        formula = rule(*map(_condition, operands))
    elif rule is elementary.choice:
        formula = rule(_condition(operands[0]), *map(_expression, operands[1:]))
    else:
        formula = rule(*(numbers := list(map(_expression, operands))))
        for divisor in sp.ordered(elementary.hidden_divisors(rule, numbers, formula)):
            formula = elementary.choice(sp.Ne(divisor, 0), formula, 1 / divisor)
    if formula.args and not formula.free_symbols:  # SymPy does not compute with decimals
        formula = fold(formula) if isinstance(formula, sp.Expr) else sp.S(ask(formula))
    return _stand_in(formula, any(isinstance(x, StandIn) and x._varies for x in operands))


def _settles() -> bool:
    """Whether truth values must be real ones. If not, the run is marked as having hidden one."""
    runs = list(current().enclosing())
    if any(run.settles for run in runs):
        return True
    for run in runs:
        run.hid_truth = True
    return False


def _stand_in(formula: sp.Basic, varies: bool) -> Any:
    if not isinstance(formula, sp.Expr):
        return ask(formula) if _settles() else _Truth(formula, varies, bool)
    return StandIn(formula, varies) if varies or not formula.is_number else formula


def _as_array(value: Any) -> Any:
    """A list, a Series or an array as an array of numbers and stand-ins; anything else as it is."""
    if isinstance(value, Guarded) and not isinstance(value, StandIn) and hasattr(value._value, "__array__"):
        return guard(np.asarray(value._value), value._varies)
    return np.array(value, dtype=object) if isinstance(value, list | tuple) else value


def _entry_by_entry(rule: Rule, operands: Iterable[Any]) -> Any:
    arrays = list(map(_as_array, operands))
    if all(map(_is_number, arrays)):
        return _applied(rule, *arrays)
    cells = np.broadcast(*(x if isinstance(x, np.ndarray) else np.array(x, dtype=object) for x in arrays))
    if cells.size > _LONGEST_ARRAY:
        raise Untraceable
    entries = (_applied(rule, *cell) for cell in cells)
    return np.fromiter(entries, dtype=object, count=cells.size).reshape(cells.shape)


def _by_rule(function: Any, arguments: tuple[Any, ...]) -> Any:
    """The call as a formula, or NotImplemented if there is no rule for it."""
    if function is isinstance:
        return _is_instance(*arguments)
    if rule := elementary.elementwise_rule(function):
        takes_arrays = getattr(function, "__module__", None) not in ("builtins", "math")
        return _entry_by_entry(rule, arguments) if takes_arrays else _applied(rule, *arguments)
    if rule := elementary.total_rule(function):
        entries: Any = arguments if function in (max, min) and len(arguments) > 1 else None
        if len(arguments) == 1:
            is_builtin = function.__module__ in ("builtins", "math")
            entries = list(arguments[0]) if is_builtin else list(np.ravel(_as_array(arguments[0])))
        if entries and all(map(_is_number, entries)) and _vary(entries):
            return _applied(rule, *entries)
    return NotImplemented


def _is_instance(value: Any, classes: Any) -> bool:
    if not isinstance(value, StandIn):
        return isinstance(value._value if isinstance(value, Guarded) else value, plain(classes))
    kinds = (
        [bool, int] if value._kind is int else [value._kind] if value._kind else [bool, int, float, Fraction]
    )
    if len(answers := {issubclass(kind, plain(classes)) for kind in kinds}) > 1:
        raise Untraceable
    return answers.pop()


def _answer(result: Any) -> Any:
    """What came back from a call on formulas, unless it answers a question for none of their values."""
    # With symbols a verdict is about all their values, but the function asks about each in turn.
    is_verdict = isinstance(result, Verdict) and result.status != "proved"
    if is_verdict or result is None or isinstance(result, int | str | np.bool_):
        raise Untraceable
    return guard(result, True)


def _matching(keys: Any, point: Any) -> Any:
    """The key that a stand-in equals on this path, or a key that is not there; any other point as it is."""
    if not (isinstance(point, StandIn) and point._varies):
        return point
    if len(keys) > _MOST_KEYS or (_may_be_label(point) and not all(map(is_number, keys))):
        raise Untraceable
    return next((key for key in keys if is_number(key) and point == key), object())


class _Table(dict[Any, Any]):
    """A dict that compares a stand-in with each key."""

    def __getitem__(self, point: Any) -> Any:
        return super().__getitem__(_matching(self, point))

    def __contains__(self, point: Any) -> bool:
        return super().__contains__(_matching(self, point))

    def get(self, point: Any, default: Any = None) -> Any:
        return super().get(_matching(self, point), default)


class _Members(frozenset[Any]):
    """A set that compares a stand-in with each member."""

    def __contains__(self, point: Any) -> bool:
        return super().__contains__(_matching(self, point))


class _Names(dict[str, Any]):
    """The globals of a guarded copy. They hold the built-in names too, so that those are guarded."""

    def __init__(self, original: dict[str, Any]) -> None:
        super().__init__({name: original.get(name) for name in ("__name__", "__package__")})
        self["__builtins__"] = {"__import__": lambda *arguments: guard(builtins.__import__(*arguments))}


def guard(value: Any, varies: bool = False) -> Any:
    """An outer value, or a result of SymPy or the library, as a function that is being read may hold it."""
    if type(value) in SCALARS or isinstance(value, Guarded):
        return value.as_stand_in() if hasattr(type(value), "as_stand_in") else value
    if isinstance(value, Fraction):  # its power would be a float
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, sp.Expr | Boolean) and not value.is_Matrix:
        if not varies and trust.needs_no_guard(value):
            return value
        current().inexact |= value.has(sp.Float)
        return _stand_in(without_floats(value), varies)
    if trust.needs_no_guard(value):
        return value
    if varies:
        return _guarded(value, True)
    if id(value) not in (done := current().guarded):
        done[id(value)] = value, _guarded(value, False)
    return done[id(value)][1]


def _guarded(value: Any, varies: bool) -> Any:
    each = functools.partial(guard, varies=varies)
    if isinstance(value, np.ndarray) or type(value) in (list, tuple):
        return _mapped(each, value)
    if type(value) is dict:
        return _Table({key: each(entry) for key, entry in value.items()})
    if type(value) in (set, frozenset) and not varies:
        return _Members(value)
    if isinstance(value, FunctionType) and author_of(value) == "user":
        return _guarded_function(value)
    if isinstance(value, MethodType) and author_of(value.__func__) == "user":
        return MethodType(guard(value.__func__), guard(value.__self__))
    if type(value) is functools.partial:
        return functools.partial(guard(value.func), *guard(value.args), **guard(value.keywords))
    return guard(value.__wrapped__) if hasattr(type(value), "cache_info") else Guarded(value, varies)


def _guarded_function(function: FunctionType) -> Any:
    if isinstance(function.__globals__, _Names):
        return function
    outline = outline_of(function.__code__)
    if outline.is_blind or (outline.asks_identity and current().hid_truth):
        return Guarded(function, False)
    current().settles |= outline.asks_identity
    done, outer = current().guarded, function.__globals__
    _, names = done.setdefault(id(outer), (outer, _Names(outer)))
    copy = copy_of(function, with_listed_sets(function.__code__), names, guard, done)
    copy.__dict__["unguarded"] = function
    return copy


def _mapped(convert: Callable[[Any], Any], entries: Any) -> Any:
    if isinstance(entries, np.ndarray):
        return np.fromiter(map(convert, entries.flat), dtype=object).reshape(entries.shape)
    if SCALARS.issuperset(map(type, entries)):
        return entries
    return (list if isinstance(entries, list) else tuple)(map(convert, entries))


def _is_made_inside(value: Any) -> bool:
    """Whether it is a function defined within a guarded one, which may have closed over stand-ins."""
    is_guarded = isinstance(value, FunctionType) and isinstance(value.__globals__, _Names)
    return is_guarded and "unguarded" not in value.__dict__


def _vary(value: Any) -> bool:
    """Whether the value may depend on the point."""
    if isinstance(value, Guarded):
        return value._varies
    if isinstance(value, dict):
        return _vary([*value, *value.values()])
    if isinstance(value, list | tuple | set | frozenset):
        return not SCALARS.issuperset(map(type, value)) and any(map(_vary, value))
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(_vary, value.flat))
    if isinstance(value, slice):
        return _vary((value.start, value.stop, value.step))
    lazy = Iterator | functools.partial | MethodType | ValuesView | KeysView | ItemsView
    return _is_made_inside(value) or isinstance(value, lazy)


def plain(value: Any) -> Any:
    """A value with its guards off, as SymPy and the library take it."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, Guarded):
        return fold(value._value) if type(value) is StandIn else value._value
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return _mapped(plain, value)
    if isinstance(value, slice):
        return slice(*plain((value.start, value.stop, value.step)))
    if isinstance(value, dict | set | frozenset):
        _settle_keys(list(value))
        return dict(plain(list(value.items()))) if isinstance(value, dict) else set(map(plain, value))
    if isinstance(value, Iterator | ValuesView | KeysView | ItemsView):
        return list(map(plain, value))
    if _is_made_inside(value):
        return _Inward(copy_of(value, value.__code__, value.__globals__, lambda outer: outer, {}))
    if isinstance(value, functools.partial | MethodType):
        return _Inward(value)
    return value.__dict__.get("unguarded", value) if isinstance(value, FunctionType) else value


def _settle_keys(keys: list[Any]) -> None:
    """Stand-ins may be keys where they differ, for where two coincide Python would have kept only one."""
    if not _vary(keys):
        return
    rows = [key if isinstance(key, tuple) else (key,) for key in keys]
    current().hashed.subtract(id(x) for row in rows for x in row if isinstance(x, StandIn) and x._varies)
    for a, b in combinations(rows, 2):
        pairs = list(zip(a, b, strict=False))
        if len(a) == len(b) and all((_is_number(x) and _is_number(y)) or x is y for x, y in pairs):
            gaps = [_expression(x) - _expression(y) for x, y in pairs if _is_number(x)]
            if (gap := fold(gaps[0] if len(gaps) == 1 else sp.Add(*(g**2 for g in gaps)))) == 0:
                raise Untraceable
            note([nonzero(gap)] * bool(gap.free_symbols))


class _Inward:
    """A guarded function that the library has been handed, as in an integral inside an integrand."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__ = function, getattr(function, "__name__", "f")

    def __call__(self, *arguments: Any) -> Any:
        return plain(self.__wrapped__(*map(_argument, arguments)))


def _argument(value: Any) -> Any:
    """A coordinate or a point. Plain calls give an int for a whole number, a float for a continuous one."""
    if isinstance(value, tuple):
        return Point(map(_argument, value))
    if isinstance(value, Unlisted):
        return guard(value, True)
    if not isinstance(value, sp.Expr):
        return guard(value)
    if value.free_symbols and not value.has(Continuous, Discrete) and _settles():  # it may stand for True
        raise Untraceable
    return StandIn(value, True, int if is_whole(value) else float if value.has(Continuous) else None)


def call_on_formulas(function: Callable[..., Any], *arguments: Any) -> Any:
    """function(*arguments), by way of stand-ins for the formulas among them."""
    return plain(guard(function)(*map(_argument, arguments)))
