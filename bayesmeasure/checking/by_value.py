"""In a claim, a == b and a ≤ b speak of values.

SymPy's == asks whether two numbers are written alike, so sin²1 + cos²1 == 1 is False, and Python's <= knows
nothing of an `Estimate`'s error. So a claim runs as a copy in which each object from outside has a stand-in.
A stand-in passes every operation on to its object, and decides only the comparisons itself.
"""

import builtins
import inspect
import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial, partialmethod
from numbers import Rational
from types import CellType, FunctionType, GeneratorType, MethodType
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.answers import approximate, sign
from bayesmeasure.callables import UFUNCS, author_of
from bayesmeasure.checking.equality import equal
from bayesmeasure.checking.ordering import less_equal
from bayesmeasure.core import TOLERANCE, UndecidedError, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.spaces import almost_surely
from bayesmeasure.symbolic import Estimate, Held, exact, has_float, is_number

#: How far a float may lie from the number that it was computed for, relative to its size.
ROUNDING = 1e-14
#: SymPy writes a root of a higher order than this with thousands of digits.
_LONGEST_ROOT = 200
_ORDERING = (less_equal, inspect.unwrap(almost_surely))
#: Objects that Python itself compares by value, or that it must see as they are.
_BARE = (type(None), int, str, np.bool_, sp.logic.boolalg.BooleanAtom, type(NotImplemented))
#: The objects whose == looks at how they are written.
_WRITTEN = (sp.Expr, sp.Set, sp.MatrixBase, sp.Tuple, Measure)
#: The homes of functions of numbers, which may be called again to see how an error spreads.
_ARITHMETIC = ("_operator", "builtins", "math", "sympy.functions")
#: SymPy's counterparts of some functions on floats, where the names differ.
_TWINS = {"float": sp.S, "abs": sp.Abs, "fabs": sp.Abs, "pow": sp.Pow} | {
    name: UFUNCS[name] for name in ("log2", "log10", "log1p", "expm1")
}
#: The built-in functions that must see the object itself, or whose result must have a stand-in.
_BUILT_IN = ("callable", "float", "hasattr", "isinstance", "issubclass", "type")


class Ordering(NamedTuple):
    """Two sides that were compared, and how: `less_equal`, or an operator with its answer."""

    left: Any
    right: Any
    how: Any


class Run:
    """One call of a claim.

    Attributes
    ----------
    lean
        The sign that a − b is taken to have where the errors of a and b hide it.
    tied, overruled
        Whether that has happened, and whether a comparison has had another answer than Python's.
    overflowed
        Whether arithmetic on finite numbers has given the float ∞.
    orderings, floats
        The inequalities that the claim has asked about, and the floats that it has computed, in turn.
    """

    def __init__(self, lean: int = 0) -> None:
        self.lean, self.tied, self.overruled = lean, False, False
        self.overflowed = False
        self.orderings: list[Ordering] = []
        self.floats: list[float] = []
        self._known: dict[int, tuple[Any, Any]] = {}
        self._cells: list[tuple[CellType, CellType, Any]] = []
        self._spaces: list[_Names] = []
        self.builtins = vars(builtins) | {name: self.covered(vars(builtins)[name]) for name in _BUILT_IN}
        self.builtins["__import__"] = lambda name, names, _, *rest: self.covered(
            __import__(name, names.live, None, *rest)
        )

    def __call__(self, claim: Callable[..., Any], instance: Mapping[str, Any]) -> Any:
        try:
            return _bare(self.covered(claim)(**{name: self.covered(x) for name, x in instance.items()}))
        finally:  # what the claim assigns to outer names must reach them
            for cell, copy, first in self._cells:
                if copy.cell_contents is not first:
                    cell.cell_contents = _bare(copy.cell_contents)
            for names in self._spaces:
                names.live.update({name: _bare(x) for name, x in names.items() if name != "__builtins__"})

    def covered(self, value: Any) -> Any:
        """What the claim sees of a value. One object has one stand-in, so that ``is`` keeps its meaning."""
        if isinstance(value, _BARE) or (isinstance(value, type) and issubclass(value, BaseException)):
            return value
        if type(value) is tuple:
            return tuple(map(self.covered, value))
        if id(value) not in self._known:
            self._known[id(value)] = value, self._cover(value)
        return self._known[id(value)][1]

    def _cover(self, value: Any) -> Any:
        if _is_users(value):
            return self._copy(value)
        if isinstance(value, MethodType) and _is_users(value.__func__):
            return MethodType(self.covered(value.__func__), self.covered(value.__self__))
        if isinstance(value, partial):
            keywords = {name: self.covered(x) for name, x in value.keywords.items()}
            return partial(self.covered(value.func), *self.covered(value.args), **keywords)
        return _StandIn(value, self)

    def _copy(self, function: FunctionType) -> FunctionType:
        if id(live := function.__globals__) not in self._known:
            self._spaces.append(_Names(live, self))
            self._known[id(live)] = live, self._spaces[-1]
        cells = function.__closure__ or ()
        new = {id(cell): (cell, CellType()) for cell in cells if id(cell) not in self._known}
        self._known |= new
        closure = tuple(self._known[id(cell)][1] for cell in cells)
        copy = FunctionType(function.__code__, self._known[id(live)][1], function.__name__, None, closure)
        self._known[id(function)] = function, copy
        for cell, twin in new.values():
            with suppress(ValueError):  # the cell is empty
                twin.cell_contents = self.covered(cell.cell_contents)
                self._cells.append((cell, twin, twin.cell_contents))
        return _with_defaults(copy, function, self.covered)

    def applied(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        """A function of the objects behind some stand-ins, with their errors carried along."""
        values = _bare(arguments)
        if getattr(function, "__wrapped__", None) is less_equal and len(values) >= 2:
            self.orderings.append(Ordering(values[0], values[1], less_equal))
            values = (*map(_with_error, arguments[:2]), *values[2:])
        elif values and (held := _held_exponent(function, values)) is not None:
            values, self.overruled = (*values[:-1], held), True
        result = self.covered(value := function(*values, **_bare(keywords)))
        # A claim does not turn on what came before an assumption, or before a verdict of another kind.
        if value is None or (
            isinstance(value, Verdict) and getattr(function, "__wrapped__", None) not in _ORDERING
        ):
            self.orderings.clear()
        if isinstance(value, float) and not isinstance(value, Estimate):
            self.floats.append(value)
            self.overflowed |= math.isinf(value) and _is_arithmetic(function) and all(map(_is_finite, values))
        if not _is_rounded(value):
            return result
        if result._origin is None and not any(result is argument for argument in arguments):
            result._origin = function, (*arguments, *keywords.values())
        if not keywords and _is_arithmetic(function):
            for i, argument in enumerate(arguments):
                if isinstance(argument, _StandIn) and argument is not result:
                    result._estimated |= argument._estimated
                    # A function of `math` first rounds an exact argument.
                    is_narrowed = getattr(function, "__module__", None) == "math" and _is_finite(values[i])
                    if error := argument._error or (is_narrowed and ROUNDING * _size(values[i])):
                        result._error += _spread(function, values, i, error, value)
        return result

    def compared(self, relation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        a, b, is_equation = _bare(left), _bare(right), relation in (operator.eq, operator.ne)
        if type(a) is type(b) is list:
            return relation(list(map(self.covered, a)), list(map(self.covered, b)))
        answer = relation(a, b)
        if is_equation:
            self.orderings.clear()
        else:
            self.orderings.append(
                Ordering(a, b, (relation, answer is True or answer is sp.true or answer is np.True_))
            )
        if type(answer) is np.ndarray and any(np.asarray(x).dtype.kind in "fO" for x in (a, b)):
            entries = np.frompyfunc(lambda x, y: bool(relation(self.covered(x), self.covered(y))), 2, 1)
            return self.covered(entries(a, b).astype(bool))
        if _is_finite(a) and _is_finite(b):
            if isinstance(a, Rational) and isinstance(b, Rational):
                return answer
            right = right if type(right) is _StandIn else _StandIn(right, self)
            side = self._side(left, right)
            is_estimated = left._estimated or right._estimated
            if side == 0 and not relation(0, 0) and has_float(a, b) and not is_estimated:
                side = self._side_before_rounding(left, right)
            truth = relation(side, 0)
        elif is_equation and answer is (relation is operator.ne) and _are_alike(a, b):
            truth = relation(bool(equal(a, b)), True)
        else:
            return self.covered(answer)
        self.overruled |= bool(answer != truth)
        if isinstance(answer, sp.Basic):
            return sp.S(truth)
        return type(answer)(truth)

    def _side(self, left: "_StandIn", right: "_StandIn") -> int:
        """The sign of the difference of two real numbers."""
        a, b = left._value, right._value
        if not has_float(a, b):
            return sign(exact(a) - exact(b))
        if (
            float(a) == float(b)
            and 0 < abs(float(a)) < math.inf
            and not (left._estimated or right._estimated)
        ):
            return 0  # a float equals the number that rounds to it
        in_floats = isinstance(a, float) and isinstance(b, float)
        gap, radius = (a - b, 0) if in_floats else approximate(exact(a) - exact(b))
        if abs(gap) > (doubt := radius + left._error + right._error):
            return 1 if gap > 0 else -1
        if not doubt or not (gap or left._estimated or right._estimated):
            return 0
        self.tied = True
        return self.lean

    def _side_before_rounding(self, left: "_StandIn", right: "_StandIn") -> int:
        """Equal floats do not refute a strict inequality: tanh(100) < 1, although it rounds to 1."""
        with suppress(UndecidedError):
            return sign(_unrounded(left) - _unrounded(right))
        self.tied = True
        return self.lean


class _Names(dict[str, Any]):
    """The global names of a copied function."""

    def __init__(self, live: dict[str, Any], run: Run) -> None:
        super().__init__(__builtins__=run.builtins)
        self.live, self.run = live, run

    def __missing__(self, name: str) -> Any:
        return self.run.covered(self.live[name])


class _StandIn:
    """An object as a claim sees it. A rounded number also knows how far off it may be."""

    __slots__ = ("_error", "_estimated", "_origin", "_run", "_value")

    def __init__(self, value: Any, run: Run) -> None:
        self._value, self._run, self._estimated = value, run, isinstance(value, Estimate)
        self._error = _rounding(value) + getattr(value, "error", 0) if _is_rounded(value) else 0
        #: The function and the arguments that gave a float.
        self._origin: tuple[Any, tuple[Any, ...]] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__slots__:
            object.__setattr__(self, name, value)
        else:
            setattr(self._value, name, _bare(value))

    def __getattr__(self, name: str) -> Any:
        return self._run.covered(getattr(self._value, name))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if _is_users(method := type(self._value).__call__):
            return self._run.covered(method)(self, *arguments, **keywords)
        result = self._run.applied(self._value, *arguments, **keywords)
        if type(result) is bool and hasattr(self._value, "cache_info"):  # it was compared by spelling
            return self._run.covered(self._value.__wrapped__)(*arguments, **keywords)
        return result

    def __enter__(self) -> Any:
        return self._run.applied(self._value.__enter__)

    def __exit__(self, *error: Any) -> Any:
        return self._value.__exit__(*error)

    def __iter__(self) -> Any:
        return map(self._run.covered, self._value)

    def __contains__(self, member: Any) -> bool:
        if isinstance(self._value, list | set | frozenset | sp.FiniteSet) and is_number(_bare(member)):
            return _bare(member) in set(filter(is_number, self._value)) or any(member == x for x in self)
        return _bare(member) in self._value


def _teach(prefix: str, functions: Iterable[Any], method: Callable[..., Any]) -> None:
    """Give stand-ins the special method for each function. `method` takes the stand-in, then the function."""
    for f in functions:
        setattr(_StandIn, f"__{prefix}{f.__name__.rstrip('_')}__", partialmethod(method, f))


_RELATIONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "lshift", "and", "or", "xor")
_OPERATORS = [getattr(operator, f"__{name}__") for name in _BINARY]
_OTHERS = [
    *(getattr(operator, f"__i{name}__") for name in _BINARY),
    *(operator.neg, operator.pos, operator.invert, operator.getitem, operator.setitem, operator.delitem),
    *(abs, round, divmod, next, reversed),
]
_CONVERSIONS = (bool, int, float, complex, len, hash, str, repr, format, operator.index)
_teach("", _RELATIONS, lambda a, f, b: a._run.compared(f, a, b))
_teach("", _OPERATORS + _OTHERS, lambda a, f, *rest: a._run.applied(f, a, *rest))
_teach("r", _OPERATORS, lambda a, f, b: a._run.applied(f, b, a))
_teach("", _CONVERSIONS, lambda a, f, *rest: f(a._value, *rest))


def _bare(value: Any, done: dict[int, Any] | None = None) -> Any:
    """The value as code outside the claim must see it, with no stand-in inside."""
    kind = type(value)
    if kind is _StandIn:
        return value._value
    if kind in (tuple, list, set, frozenset):
        return kind(_bare(entry, done) for entry in value)
    if kind is dict:
        return {_bare(key, done): _bare(entry, done) for key, entry in value.items()}
    if kind in (GeneratorType, map, filter, zip, enumerate):
        return map(_bare, value)
    if kind is MethodType:
        return MethodType(_bare(value.__func__, done), _bare(value.__self__, done))
    if kind is partial:
        return partial(_bare(value.func, done), *_bare(value.args, done), **_bare(value.keywords, done))
    if kind is not FunctionType or not isinstance(names := value.__globals__, _Names):
        return value
    done = done or {}
    if id(value) not in done:  # a function may refer to itself
        cells = [(cell, CellType()) for cell in value.__closure__ or ()]
        closure = tuple(twin for _, twin in cells)
        done[id(value)] = FunctionType(value.__code__, names.live, value.__name__, None, closure)
        for cell, twin in cells:
            with suppress(ValueError):  # the cell is empty
                twin.cell_contents = _bare(cell.cell_contents, done)
        _with_defaults(done[id(value)], value, partial(_bare, done=done))
    return done[id(value)]


def _with_defaults(copy: FunctionType, function: FunctionType, convert: Callable[[Any], Any]) -> FunctionType:
    copy.__defaults__ = convert(function.__defaults__)
    copy.__kwdefaults__ = {name: convert(x) for name, x in (function.__kwdefaults__ or {}).items()}
    return copy


def _with_error(number: Any) -> Any:
    """A float that cancellation has left less sure than its tolerance, as an `Estimate` that says so."""
    value = _bare(number)
    if type(number) is _StandIn and isinstance(value, float | sp.Float) and number._error:
        is_unsure = number._error > max(getattr(value, "error", 0) * 2, TOLERANCE * _size(value) / 10)
        return Estimate(float(value), number._error) if is_unsure and float(value) == value else value
    return value


def _held_exponent(function: Any, arguments: tuple[Any, ...]) -> sp.Expr | None:
    """The exponent with its long fractions held, if it has any. SymPy would never finish 7^0.99999999."""
    exponent = arguments[-1]
    is_power = any(function is f for f in (operator.pow, operator.ipow, sp.Pow)) and len(arguments) == 2
    if not isinstance(exponent, sp.Expr) or not (
        (is_power and is_number(arguments[0])) or (function is sp.exp and exponent.has(sp.log))
    ):
        return None
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(exponent)]
    long = {c for c, _ in terms if c.is_Rational and c.q > _LONGEST_ROOT}
    held = {c: sp.sign(c) * Held(Fraction(abs(int(c.p)), int(c.q))) for c in long}
    return sp.Add(*(held.get(c, c) * rest for c, rest in terms)) if long else None


def _is_users(value: Any) -> bool:
    """Whether a function is part of the claim. A library's is called on the objects themselves."""
    return (
        type(value) is FunctionType and type(value.__globals__) is not _Names and author_of(value) == "user"
    )


def _is_finite(value: Any) -> bool:
    """Whether the value is a real number, with no symbol in it."""
    if isinstance(value, sp.Basic):
        return is_number(value) and value.is_number and not value.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)
    return isinstance(value, Rational) or (isinstance(value, float) and math.isfinite(value))


def _is_rounded(value: Any) -> bool:
    return isinstance(value, float | sp.Expr) and _is_finite(value) and has_float(value)


def _rounding(number: Any) -> float:
    """How far off a rounded number may be. Even 0.0 may stand for one that is too small for a float."""
    return ROUNDING * _size(number) + math.ulp(0.0) * isinstance(number, float)


def _unrounded(number: Any) -> sp.Expr:
    """A number that a claim has computed, computed again with no rounding."""
    if type(number) is not _StandIn or number._origin is None:
        return exact(_bare(number))
    function, arguments = number._origin
    name, module = getattr(function, "__name__", ""), str(getattr(function, "__module__", ""))
    if _is_arithmetic(function) and all(is_number(_bare(x)) for x in arguments):
        twin = function if module == "_operator" else _TWINS.get(name) or getattr(sp.functions, name, None)
        if twin is not None:
            return twin(*map(_unrounded, arguments))
    elif module.startswith("bayesmeasure") and _is_short(number._value):
        return exact(number._value)
    raise UndecidedError("The float may have been rounded.")


def _is_short(number: float) -> bool:
    """Whether a result is a number like 0.5, which no other is likely to round to. A probability may to 1."""
    return number != 1 and float(f"{number:.10g}") == number


def _size(number: Any) -> float:
    return min(abs(float(number)), sys.float_info.max)


def _are_alike(a: Any, b: Any) -> bool:
    """Whether two objects are of one kind, which has several ways to write one value."""
    if is_number(a) and is_number(b):
        return bool(getattr(a, "free_symbols", None) or getattr(b, "free_symbols", None))
    return any(isinstance(a, kind) and isinstance(b, kind) for kind in _WRITTEN)


def _is_arithmetic(function: Any) -> bool:
    return isinstance(function, np.ufunc) or str(getattr(function, "__module__", "")).startswith(_ARITHMETIC)


def _spread(function: Any, arguments: tuple[Any, ...], i: int, error: Any, value: Any) -> Any:
    """How far the value moves when one argument moves by its error."""
    moves = [0.0]
    for side in (1, -1):
        with suppress(ValueError, ArithmeticError, TypeError), np.errstate(all="ignore"):  # off its domain
            moved = function(*arguments[:i], arguments[i] + side * error, *arguments[i + 1 :])
            moves += [_size(moved - value)] if _is_finite(moved) else []
    return max(moves)
