"""A random variable is a measurable function X on Ω, and an event is a set {X ∈ B}.

Each is made from the other, by a comparison and by an indicator, so the two share this module.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, NotMeasurableError, Verdict, all_of
from bayesmeasure.domains import Data, Function, Map, Scalar, SetLike, points
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import names, ufuncs
from bayesmeasure.spaces.composite import OPERATIONS, Composite, combined, is_complex, mapped
from bayesmeasure.spaces.information import (
    Information,
    algebra_of,
    common_outcomes,
    is_inexact,
    measurable_together,
    pieces_of,
    region_of,
    unpacked,
    values_of,
)
from bayesmeasure.spaces.listed import Listed
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Condition, Outcomes, Values
from bayesmeasure.spaces.results import as_value
from bayesmeasure.spaces.vectors import Entries, Window
from bayesmeasure.symbolic import Vector, entry_by_entry, has_float, is_number


def _arithmetic(operator: str) -> tuple[Any, Any]:
    """The methods for X ∘ other and for other ∘ X."""

    def forward(self: Any, other: Any) -> Any:
        return NotImplemented if isinstance(other, Window) else combine(operator, self, other)

    def reflected(self: Any, other: Any) -> Any:
        return combine(operator, other, self)

    return forward, reflected


def _comparison(relation: str) -> Any:
    """The method for X < other and the like."""
    # `inspect` asks whether a function == some class, and a variable is a function of the outcome.
    return lambda self, other: NotImplemented if isinstance(other, type) else _relate(relation, self, other)


class RandomVariable(Entries):
    """A function on a probability space, whose values are numbers, labels or tuples of these.

    It comes from `ProbabilitySpace.coordinates`, `ProbabilitySpace.variable` or `joint`.
    Arithmetic gives new random variables, and comparisons give events.

    Examples
    --------
    >>> S = bm.joint(X=bm.DiscreteUniform(1, 6), Y=bm.DiscreteUniform(1, 6))
    >>> total = S.X + S.Y
    >>> total((2, 5)), bm.P(total > 9), bm.E(S.X, given=total, at=5)
    (7, 1/6, 5/2)
    """

    #: For E[X | G], the pair (X, G), so that a picture can show what was averaged.
    _average_of: tuple[Any, Any] | None = None
    #: For a conditional moment, the variables that were given, in whose names it is written.
    _arguments: Sequence["RandomVariable"] = ()

    def __new__(cls, outcomes: Any = None, values: Values = (), *others: Any, **options: Any) -> Any:
        is_matrix = len(values) == 1 and getattr(values[0], "is_Matrix", False)
        return object.__new__(outcomes.matrix_variable if is_matrix else cls)

    def __init__(self, outcomes: Outcomes, values: Values, name: Name, inexact: bool = False) -> None:
        if not values:
            raise MeasureError("A random variable needs at least one coordinate.")
        self._outcomes, self._values, self._name, self._inexact = outcomes, values, name, inexact

    __add__, __radd__ = _arithmetic("+")
    __sub__, __rsub__ = _arithmetic("-")
    __mul__, __rmul__ = _arithmetic("*")
    __truediv__, __rtruediv__ = _arithmetic("/")
    __floordiv__, __rfloordiv__ = _arithmetic("//")
    __mod__, __rmod__ = _arithmetic("%")
    __pow__, __rpow__ = _arithmetic("**")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")
    __hash__ = object.__hash__

    def __neg__(self) -> "RandomVariable":
        operand = self._name.within(names.PRODUCT)
        return combine("-", 0, self)._renamed(Name("-" + operand.text, "-" + operand.latex, names.SUM))

    def __pos__(self) -> "RandomVariable":
        return self

    def __abs__(self) -> "RandomVariable":
        values = tuple(entry_by_entry(self._outcomes.absolute, value) for value in self._values)
        name = self._name.inside("|{}|", r"\left|{}\right|")
        return RandomVariable(self._outcomes, values, name, self._inexact)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__" or options or ufunc.signature:
            return NotImplemented
        if name in ufuncs.OPERATORS:
            return combine(ufuncs.OPERATORS[name], *inputs)
        if name in ufuncs.RELATIONS:
            return _relate(ufuncs.RELATIONS[name], *inputs)
        in_floats = self._inexact and isinstance(
            self._outcomes, Listed
        )  # where NumPy is quicker, and as good
        f = ufunc if in_floats else ufuncs.FORMULAS.get(name, ufunc)
        return self.each(f) if len(inputs) == 1 else vector(*inputs).map(f)

    def __and__(self, other: Any) -> NoReturn:
        raise TypeError(
            "& and | combine events, not random variables. Put comparisons in brackets, as in "
            "(0 < X) & (X < 1), and write E(X, given=Y) for E[X | Y]."
        )

    __rand__ = __or__ = __ror__ = __and__

    def __bool__(self) -> NoReturn:
        raise _no_truth_value("A random variable")

    def _sympy_(self) -> NoReturn:
        raise sp.SympifyError(f"{self.name} is a random variable. Write X.map(sp.exp) for sp.exp(X).")

    def __len__(self) -> int:
        if self._vector is not None:
            if not self._length.is_Integer:
                raise TypeError(f"{self.name} has {self._length} entries. Use its methods, such as .sum().")
            return int(self._length)
        if len(self._values) == 1:
            raise TypeError(f"{self.name} is not a random vector.")
        return len(self._values)

    def __iter__(self) -> Iterator["RandomVariable"]:
        return iter([self[i] for i in range(len(self))])

    def __getitem__(self, index: Any) -> "RandomVariable":
        ends = (index.start, index.stop) if isinstance(index, slice) else (index,)
        if self._vector is not None or not all(end is None or isinstance(end, Integral) for end in ends):
            return self._slice(index) if isinstance(index, slice) else self._entry(index)
        try:
            chosen = range(len(self._values))[index]
        except IndexError:
            raise IndexError(f"{self.name} has no coordinate {index}.") from None
        if isinstance(chosen, range):
            return vector(*(self[i] for i in chosen)) if chosen else self._slice(slice(0, 0))
        name = names.entry(self._name, chosen)
        return RandomVariable(self._outcomes, (self._values[chosen],), name, self._inexact)

    def __call__(self, *outcome: Data) -> Any:
        """The value X(ω) at an outcome."""
        return as_value(self._outcomes.at(self._values, outcome), self._inexact)

    @property
    def values(self) -> np.ndarray:
        """On a finite space, the value at each outcome, in the order of the points.

        Integers and floats come in arrays of their own type, and other exact numbers as SymPy objects.

        Examples
        --------
        >>> (bm.joint(X=bm.Finite([3, 1, 2])).X ** 2).values
        array([9, 1, 4])
        """
        return self._outcomes.array(self._values, self._inexact)

    def _with(self, values: Values, name: Name, inexact: bool) -> "RandomVariable":
        return RandomVariable(self._outcomes, values, name, inexact)

    def _renamed(self, name: Name) -> "RandomVariable":
        return RandomVariable(self._outcomes, self._values, name, self._inexact)

    def named(self, name: str) -> "RandomVariable":
        """The same random variable, printed under another name.

        Examples
        --------
        >>> U, V = bm.ProbabilitySpace(bm.Uniform(0, 1) ** 2).coordinates
        >>> bm.E(U.named("U"), given=(U + V).named("S")).name
        'E[U | σ(S)]'
        """
        return self._renamed(names.word(name))

    def map(self, f: Map) -> "RandomVariable":
        """The random variable f(X), for a function or a dict f.

        Examples
        --------
        >>> X = bm.joint(X=bm.Uniform(0, 1)).X
        >>> bm.E(X.map(sp.exp))
        -1 + E
        """
        function = Function(f)
        if isinstance(values := mapped(self, function), Composite):
            return values  # type: ignore[return-value]
        name = names.applied(names.of_value(function.function), self._name)
        return RandomVariable(self._outcomes, values, name, self._inexact or function.inexact)

    def isin(self, B: SetLike) -> "Event":
        """The event {X ∈ B}, for a SymPy set, a Python set or a predicate B.

        Examples
        --------
        >>> bm.P(bm.joint(X=bm.Uniform(0, 4)).X.isin(sp.Interval(1, 2)))
        1/4
        """
        region = region_of(B)
        condition = self._outcomes.preimage(self._values, region)
        name = names.infix(
            self._name, "in", names.word("B") if region.predicate else names.of_value(region.members)
        )
        return Event(self._outcomes, condition, name, self._inexact or region.inexact)

    def is_measurable(self, G: Information | Sequence[Information]) -> Verdict:
        """Whether X is G-measurable: whether G determines it at every outcome, null ones included.

        The witness is a pair of outcomes that X tells apart and G does not.

        Examples
        --------
        >>> X = bm.joint(X=bm.Finite([-1, 0, 1])).X
        >>> X.is_measurable(bm.sigma(X**2)).witness
        (-1, 1)
        """
        pieces = pieces_of(G)
        outcomes = common_outcomes(self, *pieces)
        return outcomes.measurable(self._values, algebra_of(outcomes, pieces))

    def equals(self, other: "RandomVariable | Data") -> Verdict:
        """Whether X = other almost surely. The witness is an event of positive probability where not.

        Examples
        --------
        >>> X = bm.joint(X=bm.Finite({0: 1, 5: 0})).X
        >>> X.equals(0).status
        'proved'
        """
        outcomes = measurable_together(self, other)
        pairs = _paired(self, as_variable(other, outcomes), stretch=False)
        verdicts = [with_event(outcomes.equal(a, b), outcomes) for a, b in pairs]
        if len(verdicts) == 1:
            return verdicts[0]
        steps = {f"coordinate {i}": verdict for i, verdict in enumerate(verdicts)}
        return all_of(steps, "Each coordinate agrees almost surely.")

    def as_function_of(self, Y: "RandomVariable") -> Callable[..., Any]:
        """The function g with X = g(Y), which the factorisation lemma gives if X is σ(Y)-measurable.

        Raises
        ------
        NotMeasurableError
            If there is none.

        Examples
        --------
        >>> X = bm.joint(X=bm.Finite([-2, -1, 1, 2])).X
        >>> (X**4 + 1).as_function_of(abs(X))(2)
        17
        """
        through = vector(*pieces_of(Y))
        if not (verdict := self.is_measurable(through)):
            raise NotMeasurableError(f"{self.name} is not a function of {through.name}. {verdict.reason}")
        return self._outcomes.factor(self._values, through._values, self._inexact)

    def law(self, given: Information | Sequence[Information] | None = None) -> Measure | Kernel:
        """The distribution of X, or its regular conditional distribution.

        Parameters
        ----------
        given : Event, RandomVariable, SigmaAlgebra or a tuple of these, optional

        Returns
        -------
        Measure or Kernel
            Given nothing or an event, a measure. Given random variables, the kernel on their
            values. Given a σ-algebra, the kernel on outcomes.

        Examples
        --------
        >>> S = bm.joint(theta=bm.Beta(2, 3), x=lambda theta: bm.Binomial(3, theta))
        >>> S.theta.law(given=S.x)(2)
        Beta(4, 4)
        """
        pieces = [] if given is None else pieces_of(given)
        outcomes, inexact = measurable_together(self, *pieces), is_inexact(self, *pieces)
        indices = outcomes.indices_of(self._values) if given is None and not inexact else None
        if indices is not None:
            return outcomes.measure.marginal(*indices)  # which keeps the name of a family
        if given is None or isinstance(given, Event):
            return outcomes.law(self._values, None if given is None else given._condition, inexact)
        if has_values(pieces):
            kernel = outcomes.law_given_values(self._values, values_of(pieces), inexact)
            shown = tuple(
                Y.name.lower() if len(Y.name) == 1 else Y.name for Y in pieces if Y.name.isidentifier()
            )
            if len(set(shown)) == len(values_of(pieces)):
                kernel._function.shown = shown
            return kernel
        return outcomes.law_given_algebra(self._values, algebra_of(outcomes, pieces), inexact)

    def _shown(self) -> Name:
        named = {
            Y._name: Y._values[0] for Y in self._arguments if len(Y._values) == 1 and Y.name.isidentifier()
        }
        if 0 < len(set(map(id, named.values()))) == len(self._arguments) and (
            formulas := self._outcomes.show_in_terms_of(self._values, named, self._inexact)
        ):
            return names.equation(self._name, formulas)
        return self._outcomes.show_values(self._values, self._name, self._inexact)


class Event(Information):
    """A set of outcomes. It comes from `ProbabilitySpace.event` or from comparing random variables.

    ``&``, ``|``, ``~``, ``-`` and ``^`` are intersection, union, complement, difference and
    symmetric difference. ``A == B`` and ``omega in A`` are plain truth values; ``A <= B`` is a verdict.

    Examples
    --------
    >>> X = bm.joint(X=bm.DiscreteUniform(1, 6)).X
    >>> A = (X > 2) & (X % 2 == 0)
    >>> A
    {X > 2} ∩ {X mod 2 = 0} = {4, 6}
    >>> bm.P(~A)
    2/3
    """

    def __init__(
        self, outcomes: Outcomes, condition: Condition, name: Name | None = None, inexact: bool = False
    ) -> None:
        self._outcomes, self._set, self._given_name, self._inexact = outcomes, condition, name, inexact

    @property
    def _name(self) -> Name:  # type: ignore[override]
        return self._given_name or self._outcomes.show_set(self._condition)

    @property
    def _condition(self) -> Condition:
        return self._set

    @property
    def _values(self) -> Values:  # type: ignore[override]
        return (self._outcomes.indicator(self._condition),)

    @property
    def indicator(self) -> RandomVariable:
        """The random variable that is 1 on the event and 0 off it.

        Examples
        --------
        >>> X = bm.joint(X=bm.Uniform(0, 2)).X
        >>> bm.E(X * (X > 1).indicator)
        3/4
        """
        name = self._name.braced().within(names.ATOM).inside("1{}", r"\mathbf{1}_{{}}")
        return RandomVariable(self._outcomes, self._values, name, self._inexact)

    @property
    def outcomes(self) -> frozenset[Any]:
        """On a finite space, the outcomes in the event.

        Examples
        --------
        >>> (bm.joint(X=bm.DiscreteUniform(1, 6)).X > 4).outcomes
        frozenset({5, 6})
        """
        return self._outcomes.members(self._condition)

    def _with(self, operator: str, other: Any) -> "Event":
        outcomes, a, b = common_outcomes(self, _event(other)), self._condition, other._condition
        name = names.infix(self._name.braced(), operator, other._name.braced())
        return Event(outcomes, a & b if operator == "and" else a | b, name, is_inexact(self, other))

    def __and__(self, other: "Event") -> "Event":
        return self._with("and", other)

    def __or__(self, other: "Event") -> "Event":
        return self._with("or", other)

    def __invert__(self) -> "Event":
        name = self._name.braced().within(names.ATOM).inside("{}ᶜ", "{{}}^{c}")
        return Event(self._outcomes, ~self._condition, name, self._inexact)

    def __sub__(self, other: "Event") -> "Event":
        return self & ~_event(other)

    def __xor__(self, other: "Event") -> "Event":
        return (self - other) | (other - self)

    def __le__(self, other: "Event") -> Verdict:
        return self._outcomes.everywhere((~self | other)._condition)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Event) or other._outcomes.identity != self._outcomes.identity:
            return False
        return self is other or (bool(self <= other) and bool(other <= self))

    def __hash__(self) -> int:
        condition = self._condition  # equal sets may have different formulas, so only arrays are told apart
        return hash(condition.tobytes() if isinstance(condition, np.ndarray) else self._outcomes.identity)

    def __contains__(self, outcome: Any) -> bool:
        return bool(self._outcomes.at(self._values, outcome)[0] == 1)

    def __bool__(self) -> NoReturn:
        raise _no_truth_value("An event")

    def _shown(self) -> Name:
        return names.equation(self._name.braced(), self._outcomes.show_set(self._condition).braced())


def _event(operand: Any) -> Event:
    if not isinstance(operand, Event):
        raise TypeError(
            f"An event combines with another event, not with {type(operand).__name__}. "
            "Put comparisons in brackets: (0 < X) & (X < 1)."
        )
    return operand


def _no_truth_value(subject: str) -> TypeError:
    return TypeError(
        f"{subject} has no truth value. Write (0 < X) & (X < 1) for 0 < X < 1, and &, |, ~ for and, or, not; "
        "X.equals(Y) or almost_surely(A) for a verdict; maximum(X, Y) for max(X, Y)."
    )


def as_variable(item: Any, outcomes: Outcomes) -> RandomVariable:
    """A random variable as it is, an event as its indicator, and a point as a constant."""
    if isinstance(item, RandomVariable):
        return item
    if isinstance(item, Event):
        return item.indicator
    is_function = callable(item) and not is_number(item)
    if item is None or is_function or isinstance(item, Information | Measure | sp.Set):
        raise TypeError(f"A random variable or a constant is needed here, not {type(item).__name__}.")
    is_numpy_scalar = isinstance(item, np.generic | np.ndarray) and not item.ndim
    entries = points.flatten(item.item() if is_numpy_scalar else item)
    if any(isinstance(entry, Information) for entry in entries):
        return vector(*entries)
    shown = entries[0] if len(entries) == 1 else entries
    values = tuple(map(outcomes.constant, entries))
    return RandomVariable(outcomes, values, names.of_value(shown), has_float(*entries))


def has_values(pieces: list[Information]) -> bool:
    """Whether the pieces are random variables or events, which take values as σ-algebras do not."""
    return bool(pieces) and all(isinstance(piece, RandomVariable | Event) for piece in pieces)


def with_event(verdict: Verdict, outcomes: Outcomes) -> Verdict:
    """The verdict with the conditions that are its witness made into events."""
    if (witness := verdict.witness) is None:
        return verdict
    if isinstance(witness, tuple):
        return replace(verdict, witness=tuple(Event(outcomes, c) for c in witness))
    return replace(verdict, witness=Event(outcomes, witness))


def _paired(X: RandomVariable, Y: RandomVariable, stretch: bool) -> list[tuple[Any, Any]]:
    """The matching coordinates. With `stretch`, a single one matches each of a vector's."""
    common_outcomes(X, Y)
    if not stretch or min(len(X._values), len(Y._values)) == 1 < max(len(X._values), len(Y._values)):
        X, Y = X._listed(), Y._listed()  # type: ignore[assignment]
    a, b = X._values, Y._values
    if len(a) != len(b) and any(isinstance(value, Vector) for value in a + b):
        raise MeasureError(f"{X.name} and {Y.name} have unequal lengths.")
    if stretch and 1 in (len(a), len(b)):
        return [(x, y) for x in a for y in b]
    if len(a) != len(b):
        raise MeasureError(f"{X.name} has {len(a)} coordinates, but {Y.name} has {len(b)}.")
    return list(zip(a, b, strict=True))


def combine(operator: str, a: Any, b: Any) -> RandomVariable:
    """a + b and the like, coordinate by coordinate."""
    if operator in OPERATIONS and any(isinstance(item, Composite) or is_complex(item) for item in (a, b)):
        return combined(OPERATIONS[operator], a, b)
    outcomes = common_outcomes(a, b)
    X, Y = as_variable(a, outcomes), as_variable(b, outcomes)
    values = tuple(
        entry_by_entry(partial(outcomes.operate, operator), *pair) for pair in _paired(X, Y, stretch=True)
    )
    if operator in ("max", "min"):
        name = names.applied(Name(operator, "\\" + operator), X._name, Y._name)
    else:  # sum() starts from 0, which is not worth printing
        name = Y._name if (X.name, operator) == ("0", "+") else names.infix(X._name, operator, Y._name)
    return RandomVariable(outcomes, values, name, X._inexact or Y._inexact)


def _relate(relation: str, a: Any, b: Any) -> Event:
    """The event {a < b} and the like. Vectors are equal where all their coordinates are."""
    outcomes = common_outcomes(a, b)
    X, Y = as_variable(a, outcomes), as_variable(b, outcomes)
    pairs = _paired(X, Y, stretch=False)
    if len(pairs) != 1 and relation not in ("==", "!="):
        raise TypeError("Random vectors have no order. Compare their coordinates, as in X[0] < Y[0].")
    if any(isinstance(value, Vector) for value in pairs[0]):
        raise TypeError("Compare the entries of this vector, as in X[0] > 0 or X.each(lambda x: x > 0).")
    each = [outcomes.compare(relation, x, y) for x, y in pairs]
    condition = reduce(lambda A, B: A | B if relation == "!=" else A & B, each)
    return Event(outcomes, condition, names.infix(X._name, relation, Y._name), X._inexact or Y._inexact)


def vector(*variables: "RandomVariable | Scalar") -> RandomVariable:
    """The random vector (X, Y, …). Vectors among its entries are laid flat.

    Examples
    --------
    >>> X = bm.joint(X=bm.DiscreteUniform(1, 3)).X
    >>> bm.E(bm.vector(X, X**2))
    (2, 14/3)
    """
    items = unpacked(variables)
    outcomes = common_outcomes(*items)
    parts = [as_variable(item, outcomes) for item in items]
    if len(parts) == 1:
        return parts[0]
    name = names.listing(part._name for part in parts).within(names.ATOM)
    return RandomVariable(outcomes, values_of(parts), name, is_inexact(*parts))
