"""A user's Python function, applied to a point: symbolically where that is safe, numerically otherwise."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from bayesmeasure.calculus.algebra import plus
from bayesmeasure.calculus.constraints import Conjunction, Constraint, as_condition
from bayesmeasure.calculus.facts import Facts, facts_of
from bayesmeasure.calculus.nodes import Label, Opaque, Payload
from bayesmeasure.calculus.numbers import exact, has_float, is_number, without_floats
from bayesmeasure.calculus.results import TRACING
from bayesmeasure.errors import MeasureError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.inspection import Risk, frozen, risk_of
from bayesmeasure.measures.paths import OPAQUE_ONE, Fork, StandIn, paths
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.tracing import Unjustified, Untraceable, note, noting, trace
from bayesmeasure.measures.trials import is_faithful

_LARGEST_INTEGER = 20_000
#: These are written down at once. On n symbols, SymPy's own take n² steps to find nothing to simplify.
_STATISTICS: list[tuple[Any, Callable[..., sp.Expr]]] = [
    (sum, plus),
    (sp.Max, partial(sp.Max, evaluate=False)),
    (sp.Min, partial(sp.Min, evaluate=False)),
]


def indicator(condition: Any) -> Any:
    """1 where `condition` holds and 0 elsewhere.

    Parameters
    ----------
    condition : bool, SymPy condition or array of bool

    Examples
    --------
    >>> bm.Uniform(0, 1).integrate(lambda x: x * bm.indicator(x > sp.Rational(1, 2)))
    3/8
    """
    if isinstance(condition, bool | np.bool_ | StandIn):
        return points.Whole(bool(condition))
    if isinstance(condition, np.ndarray) and condition.dtype == bool:
        return condition.astype(int)
    if isinstance(condition, Boolean) and not condition.is_Symbol:
        return sp.Piecewise((1, condition), (0, True))
    raise TypeError(f"indicator takes a condition such as x > 0, not {condition!r}.")


def is_condition(value: object) -> bool:
    """Whether a function's result is a truth value, or a formula for one."""
    return isinstance(value, bool | np.bool_) or (isinstance(value, Boolean) and not value.is_Symbol)


class OutOfRange(MeasureError):
    """A value is invalid in a way that overflow or underflow could explain: a scale of 0, say."""


def nonnegative_float(value: Any) -> float:
    """An opaque weight's value, checked."""
    if not (value := float(value)) >= 0:
        error = MeasureError if value < 0 else OutOfRange
        raise error(f"A weight must be a number ≥ 0, but the function returned {value}.")
    return value


class Function:
    """A callable that is given points by the library's convention.

    One positional parameter without a default receives the point; several, or ``*args``, its coordinates.

    Attributes
    ----------
    names : tuple of str
        The parameters without defaults, which name the variables in what is printed.
    inexact : bool
        Whether a float has come out of it. Make one `Function` per call, and read this afterwards.
    """

    def __init__(self, function: Any, role: str = "The function") -> None:
        if isinstance(function, Mapping):
            function = _Lookup(function)
        if not callable(function) or (isinstance(function, sp.Expr) and not isinstance(function, sp.Lambda)):
            raise TypeError(f"{role} must be callable, such as lambda x: x**2, not {function!r}.")
        self.function, self.role, self.inexact = frozen(function), role, False
        self.names, self.variadic = _parameters(function)
        #: The names to print for the coordinates, where the library made the function and knows better ones.
        self.shown = self.names

    @property
    def is_table(self) -> bool:
        """Whether it was given as a dict."""
        return isinstance(self.function, _Lookup)

    def arguments(self, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        """The positional arguments for a point with these entries."""
        if len(self.names) == 1 and not self.variadic:
            return entries if len(entries) == 1 else (entries,)
        if len(entries) < len(self.names) or (len(entries) > len(self.names) and not self.variadic):
            raise TypeError(
                f"{self.role} takes {len(self.names)} arguments ({', '.join(self.names)}), "
                f"but the points here have {len(entries)} coordinate{'s' * (len(entries) != 1)}."
            )
        return entries

    def __call__(self, point: Hashable) -> Any:
        """The raw result at the point with this `points.key`."""
        entries = point if isinstance(point, tuple) else (point,)
        arguments = self.arguments(tuple(map(points.argument, entries)))
        try:
            return self.function(*arguments)
        except (TypeError, AttributeError):
            # NumPy and SciPy take no exact fractions, and SymPy's methods need SymPy's numbers.
            if not any(isinstance(entry, Fraction | sp.Expr | int) for entry in entries):
                raise
        plain = (
            float(e) if isinstance(e, Fraction | sp.Expr) and not getattr(e, "free_symbols", 0) else e
            for e in entries
        )
        return self.function(*self.arguments(tuple(plain)))

    @cached_property
    def _risk(self) -> Risk:
        return risk_of(self.function)

    def traced(self, point: Coordinates, justified: Callable[[Constraint], Any] | None = None) -> Any:
        """The raw result at coordinates that may hold symbols, or `Untraceable`.

        What the function takes for granted about the point, as in ``Poisson(t).cdf(2)``, must be `justified`.
        """
        symbols = set().union(*(entry.free_symbols for entry in point))
        if not symbols:
            return self(points.key(point))
        if len(symbols) == len(point) > 1 and all(entry.is_Symbol for entry in point):
            for statistic, formula in _STATISTICS:
                if self.function is statistic:
                    return formula(*point)
        entries = tuple(e if e.free_symbols else points.argument(points.key(e)) for e in point)
        try:
            with noting() as taken:
                result = trace(self.function, self.arguments(entries), symbols, self._risk >= Risk.SEEN)
        except Fork as fork:  # from the stand-in of an enclosing function, which knows nothing of the symbols
            if any(c.involves(*symbols) for where in fork.options for c in where):
                raise Untraceable from None
            raise
        for constraint in _about(symbols, taken, result):
            if not (justified or facts_of().holds)(constraint):
                raise Unjustified(constraint)
        if not self._is_faithful(point, [((), result)], facts_of()):
            raise Untraceable
        return result

    def _is_faithful(self, point: Coordinates, cases: list[tuple[Conjunction, Any]], facts: Facts) -> bool:
        with noting():
            return self._risk < Risk.HIDDEN or is_faithful(self.function, self, point, cases, facts)

    def at(self, point: Coordinates, strict: bool = False) -> Any:
        """The result at coordinates, made exact, with an `Opaque` formula if it cannot be traced.

        Unless `strict`, what the function needs of the point is taken for granted.
        """
        try:
            return self.made_exact(self.traced(point, None if strict else granted))
        except Untraceable:
            found = self.paths(point, facts_of())
        values = [None if result is None else self.made_exact(result) for _, result in found]
        if all(value is None for value in values) or any(
            isinstance(value, tuple | Label) for value in values
        ):
            return self.opaque(point)
        numbers = (
            self.opaque(point) if v is None else indicator(v) if is_condition(v) else v for v in values
        )
        conditions = [*(as_condition([where]) for where, _ in found[:-1]), True]
        return OPAQUE_ONE * sp.Piecewise(*zip(numbers, conditions, strict=True))

    def paths(self, point: Coordinates, facts: Facts) -> list[tuple[Conjunction, Any]]:
        """The regions on which an opaque function takes one path, each with its raw result there, or None."""

        def settled(result: Any) -> Any:
            if isinstance(result, np.ndarray) and result.dtype == object:  # NumPy has wrapped stand-ins
                return settled(result.tolist())
            if isinstance(result, tuple | list):
                return tuple(map(settled, result))
            return result.number if isinstance(result, StandIn) else result

        def call(known: Facts) -> Any:
            entries = (StandIn(e, known) if e.free_symbols else points.argument(points.key(e)) for e in point)
            with noting() as taken:
                result = settled(self.function(*self.arguments(tuple(entries))))
            for c in _about(symbols, taken, result):
                if (truth := known.holds(c)) is None:
                    raise Fork([(c,), (c.negated(),)])
                if not truth:
                    return None
            return result

        symbols = set().union(*(entry.free_symbols for entry in point))
        found = paths(call, facts)
        return found if self._is_faithful(point, found, facts) else [((), None)]

    def made_exact(self, result: Any) -> Any:
        """A raw result as a SymPy expression or condition, a `Label`, or a flat tuple of these."""
        if points.is_sequence(result):
            return tuple(map(self.made_exact, points.flatten(result)))
        self.inexact |= has_float(result)
        if isinstance(result, sp.Basic) and result.has(sp.DiracDelta):
            raise MeasureError("DiracDelta is not a function. Use the measure bm.Dirac instead.")
        if is_condition(result):
            return without_floats(result) if isinstance(result, Boolean) else sp.S(bool(result))
        if result is None:
            raise TypeError(f"{self.role} returned None.")
        if is_number(result) or isinstance(result, np.ndarray):
            return exact(result, f"The value of {self.role[0].lower()}{self.role[1:]}")
        return Label(points.key(result))

    def opaque(self, point: Coordinates, part: Callable[[Any], Any] = float) -> sp.Expr:
        """The formula that stands for `part` of the result, to be evaluated numerically."""
        if TRACING.get():  # it may have closed over the symbols of the function being traced
            raise Untraceable
        varying = [entry for entry in point if entry.free_symbols]
        return Opaque(Payload(_OnFloats(self, point, part)), *varying)

    def number_at(self, point: Coordinates) -> sp.Expr:
        """The result at coordinates, for a function that must return a number or a truth value."""
        result = self.at(point)
        if is_condition(result):
            return indicator(result)
        if isinstance(result, tuple | Label):
            raise TypeError(f"{self.role} must return a number, not {result!r}.")
        return result


def granted(constraint: Constraint) -> bool:
    """Take a condition for granted, where the caller does not say what the function's argument
    ranges over.
    """
    note([constraint])
    return True


def _about(symbols: set[sp.Symbol], taken: list[Constraint], result: Any) -> list[Constraint]:
    """What was taken for granted about these symbols, beyond what a measure returned still says itself.

    The rest is handed on to any function that is being traced around this one.
    """
    own, others = sp.sift(dict.fromkeys(taken), lambda c: c.involves(*symbols), binary=True)
    note(others)
    said = facts_of(result._raw.conditions if hasattr(result, "_raw") else ())
    return [c for c in own if not said.holds(c)]


class _Lookup:
    """A dict as a function, with its keys identified as points are."""

    def __init__(self, table: Mapping[Any, Any]) -> None:
        self.table = {points.key(point): value for point, value in table.items()}

    def __call__(self, point: Any) -> Any:
        if any(isinstance(entry, sp.Basic) and entry.free_symbols for entry in points.flatten(point)):
            raise TypeError("A dict cannot be looked up at a symbol.")
        try:
            return self.table[points.key(point)]
        except KeyError:
            raise MeasureError(f"The dict has no entry for the point {point!r}.") from None


class _OnFloats:
    """A function of the varying coordinates alone, as floats, for numerical work."""

    def __init__(self, function: Function, point: Coordinates, part: Callable[[Any], Any]) -> None:
        self.function, self.part, self.nonnegative = function, part, part is nonnegative_float
        self.__name__ = getattr(function.function, "__name__", "f")
        self.fixed = {i: points.key(entry) for i, entry in enumerate(point) if not entry.free_symbols}
        self.whole = [bool(entry.is_integer) for entry in point if entry.free_symbols]

    def __call__(self, *values: Any) -> Any:
        # Far out, integers stay floats: 2**k or k! as a Python integer would never return.
        pairs = list(zip(values, self.whole, strict=True))
        entries = [int(v) if whole and abs(v) <= _LARGEST_INTEGER else v for v, whole in pairs]
        for i, entry in self.fixed.items():
            entries.insert(i, float(entry) if isinstance(entry, Fraction | sp.Expr) else entry)
        try:
            result = self.function.function(*self.function.arguments(tuple(entries)))
            if self.part in (float, nonnegative_float) and isinstance(result, tuple | list | str):
                raise TypeError(f"{self.function.role} must return a number, not {result!r}.")
            if isinstance(result, sp.Basic) and result.free_symbols:
                raise UndecidedError(
                    f"{self.function.role} has no formula, so it needs numbers for {result.free_symbols}."
                )
            return self.part(bool(result) if is_condition(result) else result)
        except OutOfRange as error:
            # Quadrature looks far into the tails. It does without such a value only where it has no
            # need of it.
            raise OverflowError(str(error)) from None
        except TypeError:
            if any(whole and np.all(abs(v) > _LARGEST_INTEGER) for v, whole in pairs):
                raise OverflowError("The function needs an integer, and this one is too large.") from None
            raise


def _parameters(function: Callable[..., Any]) -> tuple[tuple[str, ...], bool]:
    """The names of the positional parameters without defaults, and whether there is a ``*args``."""
    if isinstance(function, sp.Lambda):
        return tuple(str(variable) for variable in function.variables), False
    if function in (sp.Max, sp.Min):
        return (), True
    if isinstance(function, sp.FunctionClass | np.ufunc):
        return ("x", "y")[: getattr(function, "nin", 1)], False
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in such as max, which takes the point whole
        return ("x",), False
    names = tuple(p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty)
    variadic = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    return (("x",) if not names and not variadic and parameters else names), variadic
