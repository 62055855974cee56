"""The functions that an experiment hands back: of θ, of the data, and of a statistic's value."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import formula, present
from bayesmeasure.core import MeasureError, Typeset, budgeted
from bayesmeasure.domains import AnyPoint, Coordinates, Function, points
from bayesmeasure.measures.densities import many_points
from bayesmeasure.measures.notation import TexPrinter, named_apart, text
from bayesmeasure.measures.terms import Form, Observation, observed, of_coordinates
from bayesmeasure.regions import Conjunction, facts_of
from bayesmeasure.statistics.experiment import met
from bayesmeasure.symbolic import (
    Entry,
    Label,
    Largest,
    Ranged,
    Ranked,
    Total,
    Vector,
    new_index,
    outermost,
    substitute,
    written_out,
)

#: A function of more coordinates than this is printed by name only.
_MOST_PRINTED = 12


def whole_or_apart(f: Function, x: Any) -> tuple[Any, ...]:
    """The arguments of a function, from the point as another function has received it."""
    return (x,) if len(f.names) == 1 and not f.variadic else f.arguments(points.flatten(x))


def shown(value: Any, inexact: bool) -> Any:
    """A number, label, tuple or matrix as the user gets it."""
    if isinstance(value, tuple):
        return tuple(shown(entry, inexact) for entry in value)
    if isinstance(value, sp.MatrixBase):
        return sp.ImmutableMatrix(*value.shape, [shown(entry, inexact) for entry in value])
    if isinstance(value, Label):
        return value.value
    return present(value, inexact) if isinstance(value, sp.Expr) and not value.has(Label) else value


@budgeted
class Rule(Typeset):
    """A function that takes a point or its coordinates, as numbers, symbols or arrays.

    `value` gives its exact result at an `Observation`, and whether floats went into that.
    """

    def __init__(
        self,
        value: Callable[[Observation], tuple[Any, bool]],
        dimension: Any,
        names: Sequence[str],
        forms: Sequence[Form] = (),
    ) -> None:
        self._value, self._dimension, self._names, self._forms = value, dimension, tuple(names), forms

    def __call__(self, *x: Any) -> Any:
        point = x[0] if len(x) == 1 else x
        if len(x) > 1 and any(isinstance(entry, np.ndarray) for entry in x):
            point = np.stack(np.broadcast_arrays(*x), axis=-1)
        if (array := many_points(point, self._dimension)) is None:
            return self._at(point)
        each = [self._at(row) for row in array.reshape(-1, self._dimension)]
        entries = np.array([v.tolist() if isinstance(v, sp.MatrixBase) else v for v in each], dtype=object)
        plain = all(isinstance(e, float) or getattr(e, "is_number", False) for e in entries.flat)
        return (entries.astype(float) if plain else entries).reshape(array.shape[:-1] + entries.shape[1:])

    def _at(self, point: Any) -> Any:
        x = self._observed(point)
        value, inexact = self._value(x)
        return shown(value, inexact or x.inexact)

    def _observed(self, point: Any) -> Observation:
        dimension = self._dimension
        if not isinstance(dimension, int) and points.is_sequence(point):
            dimension = len(points.flatten(point))
        return observed(point, dimension, forms=self._forms if dimension == self._dimension else ())

    def sides(self) -> tuple[Any, Any]:
        """The argument and the value, as they are printed."""
        size, names = self._dimension, self._names
        if not isinstance(size, int) or size > _MOST_PRINTED:
            return sp.Symbol(names[0]), sp.Symbol("…")
        names = names if len(names) == size else tuple(f"{names[0]}_{i + 1}" for i in range(size))
        symbols = tuple(sp.Dummy(name, real=True) for name in names)
        try:
            value, inexact = self._value(of_coordinates(symbols))
            value = sp.Tuple(*value) if isinstance(value, tuple) else value
            value = formula(value, inexact) if isinstance(value, sp.Basic) else sp.Symbol("…")
        except MeasureError:
            value = sp.Symbol("…")
        primed = named_apart(symbols, value.free_symbols)
        symbols = tuple(primed.get(s, s) for s in symbols)
        return symbols[0] if size == 1 else sp.Tuple(*symbols), value.xreplace(primed)

    def __repr__(self) -> str:
        return " ↦ ".join(map(text, self.sides()))

    def _latex(self, printer: Any) -> str:
        return r" \mapsto ".join(map(TexPrinter().doprint, self.sides()))


@budgeted
class Formula(Rule):
    """A `Rule` that is a formula, or a tuple of them, in one symbol for each coordinate."""

    def __init__(
        self,
        symbols: Coordinates,
        expr: Any,
        names: Sequence[str],
        inexact: bool = False,
        domain: Sequence[Conjunction] = ((),),
    ) -> None:
        super().__init__(self._substituted, len(symbols), names)
        self._symbols, self._expr, self._inexact, self._domain = symbols, expr, inexact, domain
        self._on_floats = (
            isinstance(expr, sp.Expr)
            and expr.free_symbols <= set(symbols)
            and not expr.has(Label)
            and not any(domain)
        )

    def _substituted(self, x: Observation) -> tuple[Any, bool]:
        values = dict(zip(self._symbols, x.coordinates, strict=True))
        if all(met(where, values, facts_of()) is None for where in self._domain):
            raise MeasureError("This point is outside the kernel's domain.")
        if isinstance(self._expr, tuple):
            return tuple(substitute(entry, values) for entry in self._expr), self._inexact
        return substitute(self._expr, values), self._inexact

    def __call__(self, *x: Any) -> Any:
        # Quadrature may ask for a great many values.
        quick = self._on_floats and len(x) == self._dimension and all(type(entry) is float for entry in x)
        if quick and np.isfinite(value := quadrature.function(self._expr, self._symbols)(*x)) and value:
            return float(value)
        return super().__call__(*x)


@budgeted
class Statistic(Formula):
    """A tuple of formulas in the data, which may be a vector of any length."""

    def __init__(self, point: Coordinates, values: Coordinates, inexact: bool) -> None:
        super().__init__(point, values, ("x",), inexact)
        if self._is_of_vector:
            self._dimension = point[0].length

    @property
    def _is_of_vector(self) -> bool:
        return isinstance(self._symbols[0], Vector)

    def __call__(self, x: Any, *more: Any) -> Any:
        if (vector := as_vector(x)) is not None:
            return self._at_entries(vector.length, vector.at)
        if isinstance(x, sp.IndexedBase) and self._is_of_vector:
            return as_sums(sp.Tuple(*self._at_entries(self._dimension, x.__getitem__))).args
        return super().__call__(x, *more)

    def _at_entries(self, length: sp.Expr, entry: Callable[[Any], sp.Expr]) -> Coordinates:
        """The statistic of the vector with these entries."""
        sizes = {} if length == self._dimension else sp.solve(self._dimension - length, dict=True)[0]

        def moved(node: Any) -> sp.Expr:
            term = node.at(j := new_index())
            term = term.xreplace({e: entry(e.index) for e in term.atoms(Entry)})
            return type(node).of(
                term, j, node.low, node.high, *[node.rank] if isinstance(node, Ranked) else ()
            )

        values = (
            value.xreplace({node: moved(node) for node in outermost(value, Ranged)}) for value in self._expr
        )
        return tuple(substitute(value, sizes) for value in values)

    def _substituted(self, x: Observation) -> tuple[Any, bool]:
        if not self._is_of_vector:
            return super()._substituted(x)
        sizes, entries = sp.solve(self._dimension - len(x.entries), dict=True)[0], x.coordinates
        values = sp.Tuple(*(written_out(substitute(value, sizes)) for value in self._expr))
        return tuple(substitute(values, {e: entries[e.index] for e in values.atoms(Entry)})), self._inexact

    def sides(self) -> tuple[Any, Any]:
        if not self._is_of_vector:
            return super().sides()
        return sp.Symbol("x"), sp.Tuple(*self(sp.IndexedBase("x")))


def as_vector(x: Any) -> Vector | None:
    """The data as a function receives them for a symbolic number of observations, if they are that."""
    vector = x.vector if isinstance(x, AnyPoint) else x
    return vector if isinstance(vector, Vector) else None


def of_vector(expr: sp.Expr, data: sp.IndexedBase, vector: Vector) -> sp.Expr:
    """A formula in sums and maxima of indexed data, at a vector."""
    values = {}
    for node in outermost(expr, sp.Sum | Largest | sp.Indexed):
        if isinstance(node, sp.Indexed):
            values[node] = vector.at(node.indices[0]) if node.base == data else node
        elif node.has(data):
            term, (i, first, last) = node.args
            term, span = of_vector(term, data, vector), (i, first, last + 1)
            values[node] = (
                Total.of(term, *span)
                if isinstance(node, sp.Sum)
                else Ranked.of(term, *span, last - first + 1)
            )
    return substitute(expr, values)


def as_sums(expr: sp.Basic) -> Any:
    """A formula in the sums and maxima of a vector, written as the results for indexed data are."""
    i, values = sp.Symbol("i", integer=True, nonnegative=True), {}
    for node in outermost(expr, Total | Ranked):
        term, limits = node.at(i), sp.Tuple(i, node.low, node.high - 1)
        side = -1 if isinstance(node, Ranked) and node.rank == 1 else 1
        values[node] = (
            sp.Sum(term, limits) if isinstance(node, Total) else side * Largest(side * term, limits)
        )
    return expr.xreplace(values)
