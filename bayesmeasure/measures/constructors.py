"""The measures that are no family: Lebesgue, counting, Dirac, finite and Cantor measures, and products."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import Data, Scalar, SetLike, containers, points
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Listed, Pieces, Region, dimension_of
from bayesmeasure.regions import Conjunction, Piece, all_smoothed, between, facts_of, narrowed, positive
from bayesmeasure.symbolic import Continuous, Counted, Singular, Variable, exact
from bayesmeasure.tables import Table


def _on(members: Any, kind: type[Variable]) -> Measure:
    region = Region(members)
    size = len(region.predicate.names) if region.predicate else dimension_of(region.members)
    variables = tuple(kind("k" if kind is Counted else "x") for _ in range(size))
    pieces = [Piece(variables, where, point=variables) for where in region.at(variables, facts_of())]
    conditions: Conjunction = ()
    if isinstance(members, sp.Interval) and members.free_symbols and members.measure is not sp.oo:
        conditions = narrowed([positive(exact(members.end - members.start))], facts_of()) or ()
    return Measure._of(Pieces(all_smoothed(pieces, facts_of(conditions)), size, conditions, region.inexact))


def Lebesgue(set: SetLike = sp.S.Reals) -> Measure:
    """Length, area or volume, on a set.

    Examples
    --------
    >>> bm.Lebesgue()(sp.Interval(1, 4))
    3
    """
    return _on(set, Continuous)


def Counting(set: SetLike = sp.S.Integers) -> Measure:
    """The number of points, among those of a set. On an interval it is not σ-finite.

    Examples
    --------
    >>> bm.Counting()(sp.Interval(1, 4))
    4
    """
    if isinstance(set, frozenset | sp.FiniteSet | type({0})) and not Region(set).is_symbolic:
        keys = list(dict.fromkeys(map(points.key, containers.in_order(set))))
        return Finite(keys, [1] * len(keys))
    return _on(set, Counted)


def Dirac(point: Data) -> Measure:
    """The unit mass at a point.

    Examples
    --------
    >>> bm.Dirac(2)(sp.Interval(0, 2))
    1
    """
    return Finite([points.key(point)], [1])


def Finite(points: Iterable[Any], weights: Iterable[Scalar] | None = None) -> Measure:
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
        weights, points = list(points.values()), list(points)
    elif weights is None and containers.holds_weights(points):
        raise MeasureError(
            "These may be points, or weights for the labels beside them, as from value_counts(). "
            "For weights, write Finite(labels, weights) or Finite(series.to_dict()). "
            "For points, pass them as an array."
        )
    elif isinstance(weights, Mapping | set | frozenset) or (
        isinstance(points, set | frozenset) and weights is not None and len(set(weights := list(weights))) > 1
    ):
        raise TypeError("Weights go with points by position, so give two lists, or one dict {point: weight}.")
    form = Listed(Table.of(points, weights))
    form.normalised = (
        form.mass == 1
        if weights is not None and len(form.rows) < 1000
        else weights is None and len(form.rows) > 0
    )
    return Measure._of(combining.with_positive_weights(form))


def Cantor() -> Measure:
    """The Cantor distribution: it has no atoms, and is singular to Lebesgue measure.

    Examples
    --------
    >>> bm.Cantor().cdf(sp.Rational(1, 4))
    1/3
    """
    x = Singular()
    return Measure._of(Pieces([Piece((x,), between(0, x, 1), point=(x,))], 1, normalised=True))
