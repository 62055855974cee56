"""Rectangles B × D determine a measure on pairs, so one of them tells any two such measures apart."""

from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.checking import Undefined
from bayesmeasure.domains import points
from bayesmeasure.measures.densities import Box
from bayesmeasure.symbolic import is_number


class Rectangle(NamedTuple):
    """The set B × D of the pairs with x in B and θ in D."""

    B: Any
    D: Any

    def __repr__(self) -> str:
        return f"B = {self.B}, D = {self.D}"


def require_parameters(found: int, expected: int) -> None:
    """A candidate posterior must be a measure on the sets D, and so have as many coordinates as θ."""
    if found != expected:
        raise Undefined(f"The candidate's measures have {found} coordinates, and θ has {expected}.")


def sides_of(box: Any) -> list[Any] | None:
    """The sides of a witness that is a box or a point, each a SymPy set or a label."""
    if isinstance(box, sp.ProductSet):
        return list(box.flatten().args)
    if isinstance(box, sp.FiniteSet | frozenset) and box:
        entries = points.flatten(min(box, key=str))
        return [sp.FiniteSet(entry) if is_number(entry) else entry for entry in entries]
    return list(box.sides) if isinstance(box, Box) else None


def rounded(side: Any) -> Any:
    """A short interval as the integer at its centre, or else moved to the nearest multiples of its width."""
    if not isinstance(side, sp.Interval) or not (side.measure.is_Rational and side.start.is_Rational):
        return side
    width, centre = side.measure, (side.start + side.end) / 2
    if centre.is_Integer and width < 1:
        return sp.FiniteSet(centre)
    start = sp.floor(centre / width) * width
    return sp.Interval(start, start + width)


def box_of(sides: list[Any]) -> Any:
    """The product of some sides: a SymPy set, or with labels a set of one point or a `Box`."""
    if all(isinstance(side, sp.Set) for side in sides):
        return sides[0] if len(sides) == 1 else sp.ProductSet(*sides)
    if all(isinstance(side, sp.FiniteSet) or not isinstance(side, sp.Set) for side in sides):
        return frozenset([points.key([side.args[0] if isinstance(side, sp.Set) else side for side in sides])])
    return Box(tuple(sides))
