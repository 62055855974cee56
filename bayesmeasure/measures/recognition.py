"""A density is fixed by its x-dependent factor: θ^(a−1)(1−θ)^(b−1) on [0, 1] must be Beta(a, b).

Each family reads its own parameters off the `Shape` of a weight. This module brings a measure
to the point where there is one weight on one interval to read.
"""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.calculus.constraints import Conjunction, between
from bayesmeasure.calculus.facts import Facts, is_constant, narrowed
from bayesmeasure.calculus.integral import blocks_of, factors_of
from bayesmeasure.calculus.nodes import Continuous, Discrete, Numerical, Variable
from bayesmeasure.calculus.pieces import Piece, smoothed
from bayesmeasure.calculus.regions import slices
from bayesmeasure.calculus.shape import shape_of
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.calculus.tidy import is_zero, tidy
from bayesmeasure.errors import LimitError, UndecidedError
from bayesmeasure.measures.forms import Form, Law, Member, Pieces, Product

#: Every family, the more special ones first. A family enters itself here when it is defined.
FAMILIES: list[Any] = []
_MOST_PIECES = 24


def _member(family: Any, params: dict[str, Any] | None, facts: Facts) -> Member | None:
    """The family's member with these parameters, taking its requirements for granted. None if they fail."""

    def tidied(value: Any) -> Any:
        return tuple(map(tidied, value)) if isinstance(value, tuple) else tidy(sp.S(value), facts)

    if params is None:
        return None
    params = {name: tidied(value) for name, value in params.items()}
    needed = narrowed((c for c, _, _ in family.requirements(**params)), facts)
    if needed is None or any(not c.expr.free_symbols for c in needed):
        return None
    return Member(Law(family, family.standard(params, facts.given(*needed))), facts.constraints + needed)


def _span(where: Conjunction, x: Variable, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """The ends of the interval on which the constraints hold."""
    try:
        found = slices(where, x, facts)
    except Unsolved:
        return None
    if len(found) == 1:
        return found[0].low.value, found[0].high.value
    if found and all(
        c.expr.is_polynomial(x) and not c.expr.diff(x).has(x) and c.relation[0] == ">" for c in where
    ):
        # One interval, whose ends depend on which parameter is the larger.
        return sp.Max(*(s.low.value for s in found)), sp.Min(*(s.high.value for s in found))
    return None


def shaped(piece: Piece, facts: Facts, hint: Any = None) -> Form | None:
    """The probability measure proportional to a piece, if a family has its shape. The family `hint` is asked first."""
    if any(node.free_symbols.intersection(piece.variables) for node in piece.weight.atoms(Numerical)):
        return None
    families = [hint] * (hint in FAMILIES) + [family for family in FAMILIES if family is not hint]
    if len(piece.variables) == 1 and piece.point == piece.variables:
        (x,) = piece.variables
        if not isinstance(x, Continuous | Discrete) or (span := _span(piece.where, x, facts)) is None:
            return None
        inside = facts.given(*between(span[0], x, span[1], strict=isinstance(x, Continuous)))
        shape = shape_of(piece.weight, x, inside)
        for family in families:
            if family.variable is type(x) and (
                found := _member(family, family.match(shape, *span, inside), facts)
            ):
                return found
        return None
    for family in families:
        if found := _member(*(family.match_piece(piece, facts) or (None, None)), facts):
            return found
    return _factorised(piece, facts)


def _factorised(piece: Piece, facts: Facts) -> Form | None:
    """A product of families, for a piece whose coordinates are independent variables."""
    if len(piece.point) < 2 or sorted(map(str, piece.point)) != sorted(map(str, piece.variables)):
        return None
    weights = factors_of(piece.weight)
    if set(piece.point) != set(piece.variables) or len(
        blocks_of(piece.variables, [*weights, *(c.expr for c in piece.where)])
    ) < len(piece.point):
        return None
    factors = []
    for x in piece.point:
        where = tuple(c for c in piece.where if c.involves(x))
        if (
            found := shaped(Piece((x,), where, sp.Mul(*(w for w in weights if w.has(x))), (x,)), facts)
        ) is None:
            return None
        factors.append(found)
    return Product(factors)


def _merged(pieces: Sequence[Piece], facts: Facts) -> Piece | None:
    """Pieces on the line as one, if they overlap exactly or adjoin with one formula."""
    if len(pieces) == 1:
        return pieces[0]
    if not pieces or any(len(p.variables) != 1 or p.point != p.variables for p in pieces):
        return None
    x = pieces[0].variables[0]
    weights: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    for piece in pieces:
        if type(piece.variables[0]) is not type(x) or any(
            not c.involves(*piece.variables) for c in piece.where
        ):
            return None
        piece = piece.at({piece.variables[0]: x}, x)
        try:
            found = slices(piece.where, x, facts)
        except Unsolved:
            return None
        for where, low, high in found:
            if where:
                return None
            weights[low.value, high.value] = weights.get((low.value, high.value), 0) + piece.weight
    if not weights or (len(weights) > 1 and not all(is_constant(end) for span in weights for end in span)):
        return None
    (low, high), *others = sorted(weights, key=lambda span: float(span[0]) if len(weights) > 1 else 0)
    weight = weights[low, high]
    for start, end in others:
        if start != high + int(isinstance(x, Discrete)) or not is_zero(weights[start, end] - weight, facts):
            return None
        high = end
    where = between(low, x, high)
    return Piece((x,), where, tidy(weight, facts.given(*between(low, x, high, strict=True))), (x,))


def canonical_pieces(form: Form) -> list[Piece]:
    """The measure in pieces whose first variables are the earliest coordinates that parametrise them."""
    return [p for sheet in form.sheets for p in smoothed(sheet.unfolded(), form.facts, weight=False)]


def recognised(form: Form) -> Form:
    """The same measure as a member of a family, if it is one; otherwise `form` itself."""
    if type(form) is not Pieces or not 0 < len(form.pieces) <= _MOST_PIECES:
        return form
    found = (
        shaped(form.pieces[0], form.facts)
        if len(form.pieces) == 1 and _has_no_cases(form.pieces[0])
        else None
    )
    direct = len(form.pieces) == 1 and form.pieces[0].point == form.pieces[0].variables
    numerical = any(
        n.free_symbols.intersection(p.variables) for p in form.pieces for n in p.weight.atoms(Numerical)
    )
    if found is None and not direct and not numerical and max(len(p.variables) for p in form.pieces) <= 12:
        try:
            piece = _merged(canonical_pieces(form), form.facts)
        except (UndecidedError, LimitError):
            return form
        found = shaped(piece, form.facts) if piece is not None and _has_no_cases(piece) else None
    if found is None or not (form.normalised or (form.mass.is_finite and is_zero(form.mass - 1, form.facts))):
        return form
    return found.marked(form.conditions, form.inexact)


def _has_no_cases(piece: Piece) -> bool:
    return all(c.involves(*piece.variables) for c in piece.where)
