"""The Jordan parts of μ − ν have the densities max(p − q, 0) and max(q − p, 0), so they are singular.

A Hahn set carries the positive part and is null for the negative one.
"""

from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import decide
from bayesmeasure.core import MeasureError, Provenance, UndecidedError, provenance_of
from bayesmeasure.domains import Function
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.densities.overlay import overlay
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Pieces,
    as_number,
    as_set,
    named,
    of_keys,
    positions,
    real_valued,
    values_on,
)
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    between,
    few_values,
    interior,
    listed,
    positive,
    slices,
    smoothed,
    without,
)
from bayesmeasure.symbolic import Continuous, Discrete, Numerical
from bayesmeasure.tables import divergences as of_tables
from bayesmeasure.tables import multiply, numbers_from, subtract

#: Where the sign of a mass cannot be solved for, it is looked at point by point up to this many.
_MOST_TRIED = 200
#: How far each kind of coordinate is from being an atom. A set for one is null for those of higher rank.
_RANK = {"pinned": 0, "cantor": 1, "lebesgue": 2}


def _where_positive(piece: Piece, value: sp.Expr, facts: Facts) -> list[Piece]:
    """max(value, 0) times the piece. On the line, the inequality is solved where it can be."""
    known = facts.given(*interior(piece.where))
    if known.is_nonnegative(-value):
        return []
    is_diffuse = all(isinstance(v, Continuous) for v in piece.variables) and not piece.parameters
    if known.is_positive(value) or (piece.variables and is_diffuse and known.is_nonnegative(value)):
        return [piece.times(value)]
    parts = list(smoothed(piece.times(value).within(positive(value)), facts, weight=False, point=False))
    return [solved for part in parts for solved in _solved(part, facts)]


def _solved(piece: Piece, facts: Facts) -> list[Piece]:
    if len(piece.variables) != 1 or not isinstance(x := piece.variables[0], Continuous | Discrete):
        return [piece]
    try:
        found = slices(piece.where, x, facts)
    except Unsolved:
        values = None if piece.parameters else few_values(piece, x, facts, _MOST_TRIED)
        if values is None:
            return [piece]
        return [
            atom._replace(where=())
            for atom in listed(piece, x, values, facts)
            if all(map(decide, atom.where))
        ]
    if any(end.value.has(Numerical) for part in found for end in part[1:]):
        return [piece]
    return [
        piece._replace(
            where=where
            + between(low.value, x, sp.oo, strict=not low.closed)
            + between(-sp.oo, x, high.value, strict=not high.closed)
        )
        for where, low, high in found
    ]


def split_by_sign(form: Form, f: Function) -> tuple[Form, Form]:
    """max(f, 0)·μ and max(−f, 0)·μ."""
    if (table := combining.table_for(form, f)) is not None and not table.is_symbolic:
        atoms = table.positive()
        if not (factors := numbers_from(f, atoms.columns, len(atoms))).free_symbols:
            above, below = of_tables.by_sign(atoms.columns, multiply(atoms.weights, factors))
            inexact = form.inexact or f.inexact
            return Listed(above, inexact=inexact), Listed(below, inexact=inexact)
    values = [(piece, as_number(value, f)) for piece, value in values_on(form, f, numbers=True)]
    if any(value.has(sp.I) for _, value in values):
        raise MeasureError("The density of a signed measure must be real.")
    taken = [c for piece, value in values for c in real_valued(piece, value, form.facts, "The density")]
    facts = form.facts.given(*taken)
    plus, minus = (
        Pieces(
            [
                named(part, f.names)
                for piece, value in values
                for part in _where_positive(piece, side * value, facts)
            ],
            form.dimension,
            facts.constraints,
            form.inexact or f.inexact,
        )
        for side in (1, -1)
    )
    return plus, minus


def excess(mu: Form, nu: Form, facts: Facts) -> Form:
    """The positive part of μ − ν."""
    inexact = mu.inexact or nu.inexact
    if both := comparison.tables(mu, nu):
        p, q = both[0].beside(both[1])
        return Listed(of_tables.by_sign(p.columns, subtract(p.weights, q.weights))[0], inexact=inexact)
    parts = list(overlay(mu, nu, facts))
    if all(part.q == 0 for part in parts):
        return mu.marked(facts.constraints, inexact)
    pieces = []
    for region, p, q in parts:
        gap = tidy(p - q, facts.given(*interior(region.where)))
        pieces += _where_positive(region, gap, facts)
    return Pieces(pieces, mu.dimension, facts.constraints, inexact)


def hahn_set(plus: Form, minus: Form, facts: Facts) -> Any:
    """A Hahn set for two Jordan parts."""
    if isinstance(plus, Listed) and isinstance(minus, Listed) and not plus.rows.is_symbolic:
        return of_keys(plus.rows.positive().keys())
    if Provenance.SAMPLED in provenance_of((plus, minus)):
        raise UndecidedError("An opaque density may change sign anywhere, so no Hahn set can be given.")
    sheets = [
        (sum(map(_RANK.__getitem__, s.kinds)), form is plus, s) for form in (plus, minus) for s in form.sheets
    ]
    union: list[Conjunction] = []
    # A more singular part is null for those before it, so it can be put in or cut out freely.
    for rank, is_positive, sheet in sorted(sheets, key=lambda entry: (-entry[0], entry[1])):
        support = comparison.support(sheet, facts)
        if is_positive:
            union += support
        elif any(other > rank and side for other, side, _ in sheets):
            union = without(union, support, facts)
    return as_set(union, positions(plus.dimension), facts)
