"""Names for a law that is in no family.

It may be μ₁(dx) K(x, dy) with μ₁ and K named, or a named law that is truncated or shifted.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from bayesmeasure.analysis.tidy import size
from bayesmeasure.core import MeasureError
from bayesmeasure.integration import integrated_out
from bayesmeasure.measures.terms import Form, is_numerical, shaped
from bayesmeasure.regions import Conjunction, Constraint, Facts, Piece, between, interior, linear
from bayesmeasure.symbolic import Discrete, Variable, substitute

#: Every order of the variables may be tried, so there must be few.
_MOST_LEVELS = 3
#: The supports of the families, the widest first.
_SUPPORTS = ((-sp.oo, sp.oo), (sp.S.Zero, sp.oo), (sp.S.Zero, sp.S.One))


def _named(x: Variable, where: Conjunction, weight: sp.Expr, facts: Facts) -> Form | None:
    """The member of a family with this shape, if nothing more has to be taken for granted."""
    with suppress(MeasureError):
        found = shaped(Piece((x,), where, weight, (x,)), facts)
        if found is not None and found.law is not None and all(map(facts.holds, found.conditions)):
            return found
    return None


def levels(piece: Piece, facts: Facts) -> list[tuple[Variable, Form]] | None:
    """Each variable of a probability measure with its law given the earlier ones, if all have names."""
    if len(piece.variables) > _MOST_LEVELS or is_numerical(piece):
        return None
    return min(_hierarchies(piece, facts), key=_size, default=None)


def _size(hierarchy: list[tuple[Variable, Form]]) -> int:
    return sum(size(value) for _, form in hierarchy if form.law for value in form.law.params.values())


def _hierarchies(piece: Piece, facts: Facts) -> Iterator[list[tuple[Variable, Form]]]:
    """One for each variable that can come last."""
    for x in reversed(piece.variables):
        own = tuple(c for c in piece.where if c.involves(x))
        others = tuple(c for c in piece.where if c not in own)
        rest = tuple(v for v in piece.variables if v != x)
        inside = facts.given(*interior(others))
        if (law := _named(x, own, piece.weight, inside)) is None:
            continue
        if not rest:
            yield from [[(x, law)]] * all(map(facts.holds, others))
            return
        with suppress(MeasureError):
            parts = integrated_out(Piece((x,), own, piece.weight), inside)
            if len(parts) == 1 and not parts[0].variables and all(map(inside.holds, parts[0].where)):
                earlier = levels(Piece(rest, others, parts[0].weight, rest), facts)
                if earlier is not None:
                    yield [*earlier, (x, law)]


def untruncated(piece: Piece, facts: Facts) -> Iterator[Form]:
    """Members of families that give a probability measure on the line when conditioned on its support."""
    (x,) = piece.variables
    for low, high in _SUPPORTS[1:2] if isinstance(x, Discrete) else _SUPPORTS:
        support = between(low, x, high)
        if all(map(facts.given(*piece.where).holds, support)) and (
            law := _named(x, support, piece.weight, facts)
        ):
            yield law


def unshifted(piece: Piece, facts: Facts) -> tuple[sp.Expr, Form] | None:
    """(c, ν), if a probability measure on [c, ∞) is the law of c + X, and X has the named law ν."""
    (x,) = piece.variables
    for bound in piece.where:
        line = linear(bound.expr, x)
        if line and line[0] == 1 and (not isinstance(x, Discrete) or facts.is_integer(line[1])):
            weight = substitute(piece.weight, {x: x - line[1]})
            if all(map(facts.given(bound).holds, piece.where)) and (
                law := _named(x, (Constraint(x, bound.relation),), weight, facts)
            ):
                return -line[1], law
    return None
