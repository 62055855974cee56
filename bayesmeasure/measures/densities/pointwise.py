"""Functions that the library hands back: densities, likelihoods and derivatives, on numbers,
symbols and arrays.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import present, sign
from bayesmeasure.core import MeasureError, Typeset
from bayesmeasure.domains import Coordinates, containers, points
from bayesmeasure.measures.notation import TexPrinter, named_apart, text
from bayesmeasure.measures.terms import (
    Form,
    Observation,
    for_floats,
    near_steps,
    observed,
    of_coordinates,
    on_floats,
    require_shape,
)
from bayesmeasure.regions import Conjunction, Facts, as_condition, split_logs
from bayesmeasure.symbolic import Numerical
from bayesmeasure.tables import Table

_FEW = 8


def logarithm(value: sp.Expr, facts: Facts) -> sp.Expr:
    """log of a density or evidence, taken factor by factor so that nothing underflows."""
    if isinstance(value, sp.Piecewise):
        return sp.Piecewise(*((logarithm(branch, facts), condition) for branch, condition in value.args))
    if zeros := [node for node in value.atoms(sp.Pow) if node.base == 0]:  # 0⁰ is 1, and 0 · log 0 is not 0
        node = min(zeros, key=sp.default_sort_key)
        at_one, at_zero = (logarithm(value.xreplace({node: v}), facts) for v in (sp.S.One, sp.S.Zero))
        return sp.Piecewise((at_one, sp.Eq(node.exp, 0)), (at_zero, True))
    if value == 0 or (value.has(Numerical) and not value.free_symbols and sign(value) == 0):
        return -sp.oo
    return split_logs(sp.log(value, evaluate=not value.is_Mul), facts)


def many_points(x: Any, dimension: Any, form: Form | None = None) -> np.ndarray | None:
    """An array of points with their coordinates along the last axis, or None if x is a single point."""
    if (
        not points.is_sequence(x)
        or not isinstance(dimension, int)
        or dimension == 0
        or (dimension == 1 and isinstance(x, tuple) and len(x) == 1)
    ):
        return None
    if containers.is_array(x):
        array = containers.as_array(x, "The points")
        if dimension > 1 and array.ndim == 1 and array.dtype != object:
            return None
    if not containers.is_array(x) or (dimension > 1 and array.ndim == 1):
        rows = containers.entries_of(x)
        if dimension > 1 and not (rows and all(len(points.flatten(row)) == dimension for row in rows)):
            return None
        if form and dimension > 1:
            for row in rows:
                require_shape(row, [form], "Each point")
        array = np.array([points.flatten(row) for row in rows] if dimension > 1 else rows, dtype=object)
    if dimension > 1 and array.shape[-1] != dimension:
        return None
    if array.dtype == object and all(
        type(entry) is not bool and isinstance(entry, int | float) and abs(entry) < 2**53
        for entry in array.flat
    ):
        array = array.astype(float)
    return array[..., None] if dimension == 1 else array


class Pointwise(Typeset):
    """A function of a point, given by its value at any `Observation`."""

    def __init__(
        self,
        value: Callable[[Observation], sp.Expr],
        dimension: Any,
        inexact: bool,
        names: tuple[str, ...] = ("x",),
        *,
        log: Facts | None = None,
        by_formula: bool = True,
        domain: Callable[[Coordinates], Conjunction] | None = None,
        table: Table | None = None,
        form: Form | None = None,
    ) -> None:
        self._form = form  # the measure whose points these are, as it was written
        self._table = table  # the values as weights, if they are 0 off finitely many points
        self._value, self._dimension, self._inexact, self._log = value, dimension, inexact, log
        self._names, self._by_formula, self._domain = names, by_formula, domain

    def __call__(self, *x: Any) -> Any:
        point = x[0] if len(x) == 1 else x
        if len(x) > 1 and any(isinstance(entry, np.ndarray) for entry in x):
            point = np.stack(np.broadcast_arrays(*x), axis=-1)
        if (array := many_points(point, self._dimension, self._form)) is None:
            return self._at(observed(point, self._dimension, forms=[self._form] if self._form else ()))
        rows = array.reshape(-1, self._dimension)
        if self._table and not self._table.is_symbolic and not (found := self._table.at(rows)).is_symbolic:
            values = found.weights.floats() if self._log is None else found.log_weights()
            return values.reshape(array.shape[:-1])
        if (
            array.dtype.kind not in "biuf"
            or len(rows) <= _FEW
            or not self._by_formula
            or self._dimension > 12
        ):
            each = [self._at(observed(row, self._dimension)) for row in rows]
            plain = not any(getattr(value, "free_symbols", None) for value in each)
            return np.array(each, dtype=float if plain else object).reshape(array.shape[:-1])
        if not np.isfinite(array).all():
            raise MeasureError("The points must be finite.")
        symbols, expr = self._formula()
        if not expr.free_symbols <= set(symbols):
            raise MeasureError(
                f"An array of points needs numbers for {expr.free_symbols - set(symbols)}; use subs."
            )
        compiled = (quadrature.function if self._log is None else quadrature.log_function)(
            for_floats(expr), symbols, checked=True
        )
        values = np.array(np.broadcast_to(compiled(*rows.T.astype(float)), len(rows)), dtype=float)
        if self._domain is not None:  # the formula takes its domain for granted, and a single point does not
            values[~on_floats(as_condition([self._domain(symbols)]), symbols, rows.T)] = np.nan
        values[near_steps(expr, symbols, rows.T)] = np.nan
        # A formula is 0/0 or 0·∞ only at an end, and on a curve floats need the care of a single point.
        at = cache(lambda *row: self._at(observed(row, self._dimension)))
        for i in np.flatnonzero(
            np.isnan(values)
            | (self._dimension > 1 and expr.has(sp.Eq, sp.Ne))
            & (values == (0 if self._log is None else -np.inf))
        ):
            values[i] = at(*rows[i])
        return values.reshape(array.shape[:-1])

    def _at(self, x: Observation) -> Any:
        value = self._value(x)
        return present(
            value if self._log is None else logarithm(value, self._log), self._inexact or x.inexact
        )

    def _formula(self) -> tuple[tuple[sp.Symbol, ...], sp.Expr]:
        if "_cached" not in self.__dict__:
            names = (
                self._names
                if len(self._names) == self._dimension
                else [f"{self._names[0]}_{i + 1}" for i in range(self._dimension)]
            )
            symbols = tuple(sp.Dummy(name, real=True) for name in names)
            self._cached = symbols, self._value(of_coordinates(symbols))
        return self._cached

    def _sides(self) -> tuple[Any, Any]:
        try:
            symbols, expr = (
                self._formula()
                if self._by_formula and isinstance(self._dimension, int) and self._dimension <= 12
                else ((sp.Symbol(self._names[0]),), sp.Symbol("…"))
            )
        except MeasureError:
            symbols, expr = (sp.Symbol(self._names[0]),), sp.Symbol("…")
        primed = named_apart(symbols, expr.free_symbols)
        symbols, expr = tuple(primed.get(s, s) for s in symbols), expr.xreplace(primed)
        return symbols[0] if len(symbols) == 1 else sp.Tuple(*symbols), expr if expr.has(
            Numerical
        ) else present(expr, self._inexact)

    def __repr__(self) -> str:
        return " ↦ ".join(map(text, self._sides()))

    def _latex(self, printer: Any) -> str:
        return r" \mapsto ".join(map(TexPrinter().doprint, self._sides()))
