"""A finite measure as Σ weight · probability measure, with each part named by its family where it has one."""

import sympy as sp

from bayesmeasure.answers import is_finite, total
from bayesmeasure.core import NotIntegrableError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.operations.normalising import normalised
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Mixture,
    Pieces,
    canonical_pieces,
    gathered,
    is_numerical,
    recognised,
)
from bayesmeasure.regions import Case, Piece, all_smoothed
from bayesmeasure.tables import Table


def _dirac(point: points.Coordinates, form: Form) -> Form:
    return Listed(Table.of([points.key(point)], [1]), form.conditions, form.inexact)


def components(form: Form) -> list[tuple[sp.Expr, Form]]:
    """The (weight, probability measure) pairs. Equal members of a family, and equal atoms, are gathered."""
    gathered: dict[object, tuple[list[sp.Expr], Form]] = {}
    for weight, part in _parts(form):
        atom = isinstance(part, Listed) and part.rows.key(0)
        name = (
            (part.law.family, *part.law.params.values())
            if part.law
            else ("atom", atom)
            if isinstance(part, Listed)
            else id(part)
        )
        gathered.setdefault(name, ([], part))[0].append(weight)
    return [
        (total([Case(w) for w in weights], form.facts), part.marked(form.conditions, form.inexact))
        for weights, part in gathered.values()
    ]


def _parts(form: Form) -> list[tuple[sp.Expr, Form]]:
    if isinstance(form, Mixture):
        return [(c * weight, part) for c, term in form.terms for weight, part in _parts(recognised(term))]
    if isinstance(form, Listed):
        return [(piece.weight, _dirac(piece.point, form)) for piece in form.pieces]
    if type(form) is Pieces and (pieces := _plainest(form)) != form.pieces[:1]:
        alone = [Pieces([piece], form.dimension, form.conditions, form.inexact) for piece in pieces]
        return [pair for part in alone for pair in _whole(part)]
    return _whole(form)


def _plainest(form: Form) -> tuple[Piece, ...]:
    """The pieces in their own coordinates, if that can be done in closed form."""
    if not any(map(is_numerical, form.pieces)):
        try:
            if any(piece.point != piece.variables for piece in form.pieces):
                return tuple(gathered(canonical_pieces(form), form.facts))
        except UndecidedError:
            pass
    return tuple(all_smoothed(form.pieces, form.facts, weight=False, point=False))


def _whole(form: Form) -> list[tuple[sp.Expr, Form]]:
    if is_finite(form.mass) is False:
        raise NotIntegrableError("A measure of infinite mass has no components.")
    return [] if form.mass == 0 else [(form.mass, normalised(form))]
