"""A user's function at a point: as a formula where it can be read as one, and numerically otherwise."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from bayesmeasure.answers import present
from bayesmeasure.callables import (
    MOST_PATHS,
    Path,
    Snapshot,
    Untraceable,
    frozen,
    is_reading,
    note,
    noting,
    reaches,
    read,
    signature_of,
)
from bayesmeasure.core import MeasureError, Provenance, UndecidedError, rest_on
from bayesmeasure.domains import points
from bayesmeasure.domains.points import Coordinates
from bayesmeasure.domains.vectors import METHODS, AnyPoint, Point
from bayesmeasure.regions import Conjunction, Constraint, Facts, as_condition, facts_of
from bayesmeasure.symbolic import (
    Label,
    Opaque,
    Payload,
    Vector,
    exact,
    has_float,
    is_number,
    substitute,
    without_floats,
)

#: Up to this many points, a function is called at each, and its values are exact where they can be.
FEW_CALLS = 64
#: One formula holds at most this many of a function's paths.
_MOST_CASES = 32
#: Beyond this, not every integer is a float.
_LARGEST_INTEGER = 2**53
#: These take nothing but a tuple, so on ``mu ** 1`` they get one of length one.
_OF_TUPLES = (sum, max, min, math.fsum, math.prod)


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
    if isinstance(condition, bool | np.bool_):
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
        Whether it has met a float. Make one `Function` per call, and read this afterwards.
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
        #: Whether it may have an exact value where a plain call would round, as ``math.exp(2)`` does.
        self.rounds = any(reach.rounds for reach in reaches(self.function))
        self._needs_tuple = any(function is whole for whole in _OF_TUPLES)
        self._asks_type = any("type" in reach.names for reach in reaches(self.function))

    @property
    def is_table(self) -> bool:
        """Whether it was given as a dict."""
        return isinstance(self.function, _Lookup)

    def arguments(self, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        """The positional arguments for a point with these entries."""
        if len(self.names) == 1 and not self.variadic:
            if len(entries) == 1 and isinstance(entries[0], Vector):
                return (AnyPoint(entries[0], self._at_term),)
            return entries if len(entries) == 1 and not self._needs_tuple else (Point(entries),)
        if len(entries) < len(self.names) or (len(entries) > len(self.names) and not self.variadic):
            raise TypeError(
                f"{self.role} takes {len(self.names)} arguments ({', '.join(self.names)}), "
                f"but the points here have {len(entries)} coordinate{'s' * (len(entries) != 1)}."
            )
        return tuple(AnyPoint(e, self._at_term) if isinstance(e, Vector) else e for e in entries)

    def _at_term(self, f: Any, term: sp.Expr) -> sp.Expr:
        """The formula of a function that this one hands to ``x.each``."""
        inner, y = Function(f), sp.Dummy("y", real=True, integer=term.is_integer or None)
        value = inner.made_exact(inner.traced((y,)))
        self.inexact |= inner.inexact
        return substitute(indicator(value) if is_condition(value) else value, {y: term})

    def rounding(self) -> "Function":
        """The same function, left to compute with floats: exact values at many points would be too long."""
        plain = copy.copy(self)
        plain.rounds = False
        return plain

    def __call__(self, point: Hashable) -> Any:
        """The raw result at the point with this `points.key`."""
        entries = point if isinstance(point, tuple) else (point,)
        if any(isinstance(entry, sp.Expr) and entry.free_symbols for entry in entries):
            try:
                return self.traced(points.coordinates(point), granted)
            except Untraceable:
                if is_reading():
                    raise
                raise UndecidedError(
                    f"{self.role} has no formula, so it needs numbers, not {point}."
                ) from None
        if self.rounds and (result := self._exactly(entries)) is not None:
            return result
        try:
            # An integer with exact quotients is of a type of its own.
            return self.function(
                *self.arguments(entries if self._asks_type else tuple(map(points.argument, entries)))
            )
        except (TypeError, AttributeError) as error:
            if len(entries) == 1 and getattr(error, "name", None) in METHODS:  # as on mu ** 1
                return self.function(Point(map(points.argument, entries)))
            if not any(isinstance(entry, Fraction | sp.Expr | int) for entry in entries):
                raise
        return self.function(*self.arguments(tuple(map(_second_choice, entries))))

    def _exactly(self, entries: tuple[Any, ...]) -> Any:
        """The result by way of formulas, or None."""
        numbers = tuple(exact(e) if type(e) in (int, Fraction) else e for e in entries)
        if not any(isinstance(entry, sp.Expr) for entry in numbers):
            return None
        arguments = self.arguments(numbers)
        try:
            path, *others = read(lambda: self.function(*arguments), set(), facts_of(), most=1)
        except MeasureError:  # a plain call says so in the user's own numbers
            return None
        if path.result is None or others or not _is_defined(path.result):
            self.rounds = path.result is not None
            return None
        self.inexact |= path.inexact
        return _with_floats(path.result) if path.inexact else path.result

    def paths(self, point: Coordinates, facts: Facts, most: int = MOST_PATHS) -> list[Path]:
        """The regions on which it takes one path, each with its raw result there, or None."""
        symbols = set().union(*(entry.free_symbols for entry in point))
        if not symbols:
            return [Path((), self(points.key(point)))]
        arguments = self.arguments(
            tuple(e if e.free_symbols else points.argument(points.key(e)) for e in point)
        )
        found = read(lambda: self.function(*arguments), symbols, facts, most)
        self.inexact |= any(path.inexact for path in found)
        return [_of_measure(path) if hasattr(path.result, "_raw") else path for path in found]

    def traced(
        self,
        point: Coordinates,
        justified: Callable[[Constraint], Any] | None = None,
        facts: Facts | None = None,
    ) -> Any:
        """The raw result at coordinates that may hold symbols, as one formula, or `Untraceable`.

        What the function takes for granted about the point, as in ``Poisson(t).cdf(2)``, must be `justified`.
        """
        facts = facts or facts_of()
        found = self.paths(point, facts, _MOST_CASES)
        for where, result, needs, _ in found:
            unproved = (c for c in needs if not facts.given(*where).holds(c))
            if result is None or not all(justified and justified(c.provided(where)) for c in unproved):
                raise Untraceable
        return self._merged([(path.where, path.result) for path in found])

    def _merged(self, cases: Sequence[tuple[Conjunction, Any]]) -> Any:
        """One result that is each of these on its own region."""
        regions, results = zip(*cases, strict=True)
        if len(cases) == 1:
            return results[0]
        if all(hasattr(result, "_raw") for result in results):
            return results[0]._by_cases(cases)
        if any(hasattr(result, "_raw") for result in results):
            raise Untraceable
        values = list(map(self.made_exact, results))
        if any(isinstance(value, tuple) for value in values):
            if len({len(value) if isinstance(value, tuple) else 0 for value in values}) > 1:
                raise Untraceable
            return tuple(
                self._merged(list(zip(regions, entry, strict=True))) for entry in zip(*values, strict=True)
            )
        if all(map(is_condition, values)):
            return sp.Or(
                *(as_condition([where]) & value for where, value in zip(regions, values, strict=True))
            )
        numbers = (indicator(value) if is_condition(value) else value for value in values)
        return sp.Piecewise(*zip(numbers, [*(as_condition([w]) for w in regions[:-1]), True], strict=True))

    def at(self, point: Coordinates, justified: Callable[[Constraint], Any] | None = None) -> Any:
        """The result at coordinates, made exact, with an `Opaque` formula on any path that has no other.

        What the function needs of the point must be `justified`, and by default is taken for granted.
        """
        cases = []
        for where, result, needs, _ in self.paths(point, facts_of()):
            unproved = (c for c in needs if not facts_of(where).holds(c))
            is_formula = result is not None and all(
                (justified or granted)(c.provided(where)) for c in unproved
            )
            cases.append((where, self.made_exact(result) if is_formula else None))
        if any(value is None for _, value in cases):
            if all(value is None for _, value in cases) or any(
                isinstance(v, tuple | Label) for _, v in cases
            ):
                return self.opaque(point)
            cases = [(where, self.opaque(point) if value is None else value) for where, value in cases]
        return self._merged(cases)

    def made_exact(self, result: Any) -> Any:
        """A raw result as a SymPy expression or condition, a `Label`, or a flat tuple of these."""
        if isinstance(result, AnyPoint):
            return result.vector
        if points.is_sequence(result):
            return tuple(map(self.made_exact, points.flatten(result)))
        self.inexact |= has_float(result)
        if isinstance(result, sp.Basic) and result.has(sp.DiracDelta):
            raise MeasureError("DiracDelta is not a function. Use the measure bm.Dirac instead.")
        if is_condition(result):
            return without_floats(result) if isinstance(result, Boolean) else sp.S(bool(result))
        if result is None:
            raise TypeError(f"{self.role} returned None.")
        if isinstance(result, sp.Basic) and result.has(Label):
            return result
        if is_number(result) or isinstance(result, np.ndarray):
            return exact(result, f"The value of {self.role[0].lower()}{self.role[1:]}")
        return Label(points.key(result))

    def opaque(self, point: Coordinates, part: Callable[[Any], Any] = float) -> sp.Expr:
        """The formula that stands for `part` of the result, to be evaluated numerically."""
        if is_reading():  # it may have closed over the stand-ins of the function being read
            raise Untraceable
        rest_on(Provenance.SAMPLED)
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
    """Take a condition for granted, where the caller does not say what the argument ranges over."""
    note([constraint])
    return True


def _of_measure(path: Path) -> Path:
    """A path that ends in a measure, which itself says what it takes for granted and if floats went in."""
    form = path.result._raw.marked(inexact=path.inexact)
    needs = tuple(c for c in path.needs if c not in form.conditions and not form.facts.holds(c))
    with noting():  # its conditions are about this function's argument, and no outer function's
        return path._replace(
            result=path.result if form is path.result._raw else path.result._of(form), needs=needs
        )


def _second_choice(entry: Any) -> Any:
    """An entry for code that has refused it: NumPy takes no fractions, and SymPy no truth values."""
    if type(entry) is bool:
        return points.Whole(entry)
    return float(entry) if isinstance(entry, Fraction | sp.Expr) else entry


def _is_defined(result: Any) -> bool:
    """False where SymPy has gone on with a complex or infinite number, and `math` would have raised."""
    if isinstance(result, tuple | list):
        return all(map(_is_defined, result))
    return not isinstance(result, sp.Basic) or not result.has(sp.nan, sp.zoo, sp.I)


def _with_floats(result: Any) -> Any:
    """The result of exact work on floats, as a plain call would give it."""
    if isinstance(result, tuple | list):
        return tuple(map(_with_floats, result))
    if hasattr(result, "_raw"):
        return _of_measure(Path((), result, inexact=True)).result
    return present(result, True) if isinstance(result, sp.Expr) and not result.is_Integer else result


class _Lookup:
    """A dict as a function, with its keys identified as points are."""

    def __init__(self, table: Mapping[Any, Any]) -> None:
        entries = {points.key(point): value for point, value in table.items()}
        self.index, self.values = points.Index(entries), list(entries.values())

    def __call__(self, point: Any) -> Any:
        if any(isinstance(entry, sp.Basic) and entry.free_symbols for entry in points.flatten(point)):
            raise TypeError("A dict cannot be looked up at a symbol.")
        if (position := self.index.find(points.key(point))) is None:
            raise MeasureError(f"The dict has no entry for the point {point!r}.")
        return self.values[position]


class _OnFloats:
    """A function of the varying coordinates alone, as floats, for numerical work."""

    def __init__(self, function: Function, point: Coordinates, part: Callable[[Any], Any]) -> None:
        self.function, self.part, self.nonnegative = function, part, part is nonnegative_float
        self.__name__ = getattr(function.function, "__name__", "f")
        self.fixed = {i: points.key(entry) for i, entry in enumerate(point) if not entry.free_symbols}
        self.whole = [bool(entry.is_integer) for entry in point if entry.free_symbols]

    def __call__(self, *values: Any) -> Any:
        entries = list(map(_as_python, values, self.whole))
        for i, entry in self.fixed.items():
            entries.insert(i, float(entry) if isinstance(entry, Fraction | sp.Expr) else entry)
        try:
            result = self.function.function(*self.function.arguments(tuple(entries)))
            if self.part in (float, nonnegative_float):
                if (
                    isinstance(result, np.ndarray)
                    and result.ndim
                    and (not self.nonnegative or result.min() >= 0)
                ):
                    return result
                if result is None or isinstance(result, tuple | list | str):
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


def _as_python(value: Any, is_whole: bool) -> Any:
    if is_whole and abs(value) > _LARGEST_INTEGER:
        raise OverflowError("The function needs an integer, and this one is too large.")
    return int(value) if is_whole else value


def _parameters(function: Callable[..., Any]) -> tuple[tuple[str, ...], bool]:
    """The names of the positional parameters without defaults, and whether there is a ``*args``."""
    while isinstance(function, Snapshot):
        function = function.__wrapped__
    if isinstance(function, sp.Lambda):
        return tuple(str(variable) for variable in function.variables), False
    if function in (sp.Max, sp.Min):
        return (), True
    if isinstance(function, sp.FunctionClass | np.ufunc):
        return ("x", "y")[: getattr(function, "nin", 1)], False
    try:
        parameters = signature_of(function).parameters.values()
    except ValueError:  # a built-in such as max, which takes the point whole
        return ("x",), False
    names = tuple(p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty)
    variadic = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    return (("x",) if not names and not variadic and parameters else names), variadic
