"""The measures that are no family: Lebesgue, counting, Dirac, finite and Cantor measures, and products."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.branches import without
from bayesmeasure.calculus.constraints import Conjunction, between, integer, nonnegative, one_of, positive
from bayesmeasure.calculus.facts import facts_of, narrowed
from bayesmeasure.calculus.nodes import Continuous, Counted, Singular, Variable, column
from bayesmeasure.calculus.numbers import exact, has_float
from bayesmeasure.calculus.pieces import Piece, all_smoothed
from bayesmeasure.calculus.regions import shadow
from bayesmeasure.calculus.shape import linear
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures import operations, points
from bayesmeasure.measures.binding import form_of
from bayesmeasure.measures.data import column_facts, columns_in_use
from bayesmeasure.measures.finite import Table
from bayesmeasure.measures.forms import Form, Listed, Pieces, Power
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.measure import Measure, form_of_argument
from bayesmeasure.measures.observations import on_floats
from bayesmeasure.measures.sets import Region, dimension_of
from bayesmeasure.measures.tracing import Untraceable

#: A product over fewer rows than this calls its function row by row.
_FEW_ROWS = 7
_MOST_ROWS_CHECKED = 60


def _on(members: Any, kind: type[Variable]) -> Measure:
    region = Region(members)
    size = len(region.predicate.names) if region.predicate else dimension_of(region.members)
    variables = tuple(kind("k" if kind is Counted else "x") for _ in range(size))
    pieces = [Piece(variables, where, point=variables) for where in region.at(variables, facts_of())]
    conditions: Conjunction = ()
    if isinstance(members, sp.Interval) and members.free_symbols and members.measure is not sp.oo:
        conditions = narrowed([positive(exact(members.end - members.start))], facts_of()) or ()
    return Measure._of(Pieces(all_smoothed(pieces, facts_of(conditions)), size, conditions, region.inexact))


def Lebesgue(set: Any = sp.S.Reals) -> Measure:
    """Length, area or volume, on a set.

    Examples
    --------
    >>> bm.Lebesgue()(sp.Interval(1, 4))
    3
    """
    return _on(set, Continuous)


def Counting(set: Any = sp.S.Integers) -> Measure:
    """The number of points, among those of a set. On an interval it is not σ-finite.

    Examples
    --------
    >>> bm.Counting()(sp.Interval(1, 4))
    4
    """
    if isinstance(set, frozenset | sp.FiniteSet | type({0})) and not Region(set).is_symbolic:
        keys = list(dict.fromkeys(map(points.key, set)))
        return Finite(keys, [1] * len(keys))
    return _on(set, Counted)


def Dirac(point: Any) -> Measure:
    """The unit mass at a point.

    Examples
    --------
    >>> bm.Dirac(2)(sp.Interval(0, 2))
    1
    """
    return Finite([points.key(point)], [1])


def Finite(points: Any, weights: Any = None) -> Measure:
    """A measure on finitely many points.

    Parameters
    ----------
    points : dict or sequence
        ``{point: weight}``, or the points. They keep their order, also at weight 0, and repeats add up.
    weights : sequence, optional
        Taken as given, not normalised. Without them, the measure is the uniform probability.

    Examples
    --------
    >>> bm.Finite(["heads", "tails"])
    Finite({'heads': 1/2, 'tails': 1/2})
    """
    if isinstance(points, Mapping):
        if weights is not None:
            raise TypeError("Give the weights in the dict or beside the points, not both.")
        points, weights = list(points), list(points.values())
    form = Listed(Table.of(points, weights))
    form.normalised = (
        form.mass == 1
        if weights is not None and len(form.rows) < 1000
        else weights is None and len(form.rows) > 0
    )
    return Measure._of(operations.with_positive_weights(form))


def Cantor() -> Measure:
    """The Cantor distribution: it has no atoms, and is singular to Lebesgue measure.

    Examples
    --------
    >>> bm.Cantor().cdf(sp.Rational(1, 4))
    1/3
    """
    x = Singular()
    return Measure._of(Pieces([Piece((x,), between(0, x, 1), point=(x,))], 1, normalised=True))


def product(measures: Any, *columns: Any) -> Measure:
    """The product of some measures, or ⊗ᵢ f(xᵢ, zᵢ, …) over columns of covariates.

    Parameters
    ----------
    measures : iterable of Measure, or callable
        The factors, or the function f from a row of covariates to its factor.
    *columns : list, array, Series or sp.Range
        The covariates, read by position. An `sp.Range` may have a symbolic length.

    Examples
    --------
    >>> bm.product(lambda dose: bm.Poisson(2 * dose), [1, 2, 3])
    Poisson(2) ⊗ Poisson(4) ⊗ Poisson(6)
    """
    if not columns:
        if callable(measures) or not isinstance(measures, Iterable):
            raise TypeError("product takes a list of measures, or a function and its columns of covariates.")
        return Measure._of(operations.multiplied([form_of_argument(mu, "Each factor") for mu in measures]))
    f = Function(measures, "The function")
    if isinstance(columns[0], sp.Range) and columns[0].free_symbols:
        return Measure._of(_over_symbolic_range(f, columns))
    arrays = [_as_column(values) for values in columns]
    if len({len(values) for values in arrays}) > 1:
        raise MeasureError(f"The columns must have one length, not {[len(values) for values in arrays]}.")
    if len(arrays[0]) >= _FEW_ROWS and all(values.dtype != object for values in arrays):
        try:
            return Measure._of(_over_columns(f, arrays))
        except Untraceable:
            pass
    rows = zip(*(values.tolist() for values in arrays), strict=True)
    return Measure._of(
        operations.multiplied([form_of(f(points.key(row))) for row in rows]).marked(
            inexact=has_float(*arrays)
        )
    )


def _as_column(values: Any) -> np.ndarray:
    if isinstance(values, sp.Range):
        values = range(*values.args)
    if not points.is_sequence(values):
        raise TypeError(f"A column must be a list, array, Series or sp.Range, not {type(values).__name__}.")
    plain = hasattr(values, "ndim") or set(map(type, values)) <= {int, float, bool, np.float64, np.int64}
    array = np.array(values) if plain else np.fromiter(values, dtype=object)
    if array.ndim != 1:
        raise MeasureError("A column must be one-dimensional; pass a matrix as its columns, *X.T.")
    if array.dtype.kind not in "biuf":
        return array.astype(object)
    if not np.isfinite(array).all():
        raise MeasureError(
            f"A column must be finite, but the entry at position {int(np.argmin(np.isfinite(array)))} is not."
        )
    return array.astype(float if array.dtype.kind == "f" else np.int64)


def _over_columns(f: Function, arrays: list[np.ndarray]) -> Form:
    symbols = tuple(map(column, range(len(arrays))))
    with columns_in_use():
        factor = form_of(f.traced(symbols))
    if not isinstance(factor.dimension, int):
        raise Untraceable
    known = facts_of(
        c for symbol, values in zip(symbols, arrays, strict=True) for c in column_facts(symbol, values)
    )
    conditions: Conjunction = ()
    if open_questions := tuple(c for c in factor.conditions if c.involves(*symbols) and not known.holds(c)):
        distinct = np.unique(np.stack(arrays, axis=1), axis=0, return_index=True)[1]
        affine = len(arrays) == 1 and all(
            c.relation[0] == ">" and linear(c.expr, symbols[0]) for c in open_questions
        )
        if (
            not affine
            and len(distinct) > _MOST_ROWS_CHECKED
            and any(c.expr.free_symbols - set(symbols) for c in open_questions)
        ):
            # A condition that holds on the whole box around the rows holds on each of them.
            box = {s: Counted() for s in symbols}
            for c in open_questions:
                region = Piece((), (*known.constraints, c.negated())).at(box, *box.values())
                try:
                    conditions += one_of(without([()], list(shadow(region, facts_of())), facts_of()))
                except Unsolved:
                    raise Untraceable from None
        else:
            for c in open_questions:
                if c.expr.free_symbols <= set(symbols):
                    bad = np.flatnonzero(~on_floats(c.condition(), symbols, arrays))
                    if len(bad):
                        f(points.key([values[bad[0]] for values in arrays]))  # raises, naming the parameter
                    continue
                for i in distinct[[0, -1]] if affine else distinct:
                    conditions += (
                        c.at({s: exact(values[i]) for s, values in zip(symbols, arrays, strict=True)}),
                    )
    count = sp.Integer(len(arrays[0]))
    return Power(factor.marked(known.constraints), count, arrays, conditions, has_float(*arrays))


def _over_symbolic_range(f: Function, columns: tuple[Any, ...]) -> Form:
    if len(columns) > 1 or columns[0].step != 1:
        raise MeasureError(
            "A symbolic number of rows takes one column, sp.Range(n); index other covariates with it."
        )
    (index,), i = columns, sp.Dummy("i", integer=True, nonnegative=columns[0].start.is_nonnegative)
    try:
        factor = form_of(f.traced((i,))).at({i: column(0)})
    except Untraceable:
        raise MeasureError(
            "Over a symbolic number of rows, the function must be written with SymPy operations."
        ) from None
    count = index.stop - index.start
    return Power(factor, count, [index], narrowed([integer(count), nonnegative(count)], facts_of()) or ())
