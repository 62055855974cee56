"""A kernel along a measure: on each piece of μ, the measure K(θ) with θ as that piece's point.

The joint measure is (μ ⊗ K)(A × B) = ∫_A K(θ)(B) μ(dθ), and the mixture is its second marginal.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import formula
from bayesmeasure.core import MeasureError, Rules
from bayesmeasure.domains import FEW_CALLS, Function, points
from bayesmeasure.measures.densities import leaves
from bayesmeasure.measures.kernels.templates import template
from bayesmeasure.measures.notation import text
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Listed, Mixture, Pieces, Power, Product, applying
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    all_smoothed,
    facts_of,
    few_values,
    interior,
    listed,
)
from bayesmeasure.symbolic import Opaque, times
from bayesmeasure.tables import Table

#: MIXTURES(μ, K) is ∫ K(θ) μ(dθ) where μ has no pieces to bind K to. These may all decline.
MIXTURES = Rules[Form | None]()


class Branch(NamedTuple):
    """A piece of the measure, and the kernel's value on it."""

    source: Piece
    form: Form


class Bound(NamedTuple):
    """A kernel along a measure, with what that takes for granted about the user's symbols."""

    branches: list[Branch]
    conditions: Conjunction
    inexact: bool


def _values(pieces: list[Piece], facts: Facts, kernel: Function) -> Iterator[tuple[Piece, Any]]:
    """The kernel's raw values. Where θ sets the length of a power, as a change point does, it is listed."""
    for piece, value in applying.applied(pieces, facts, kernel):
        form = None if value is None else form_of(value)
        powers = [f for f in (form.factors if isinstance(form, Product) else [form]) if isinstance(f, Power)]
        x = next((v for v in piece.variables if any(f.count.has(v) for f in powers)), None)
        if x is not None and (counts := few_values(piece, x, facts, applying.MOST_CALLS)) is not None:
            yield from _values(listed(piece, x, counts, facts), facts, kernel)
        else:
            yield piece, value


def _along(form: Form, kernel: Function) -> Iterable[tuple[Piece, Form]]:
    if isinstance(form, Listed) and not form.rows.is_symbolic:  # it gets the points as they were written
        plain = kernel if len(form.pieces) <= FEW_CALLS else kernel.rounding()
        return [
            (piece, form_of(plain(key)))
            for piece, key in zip(form.pieces, form.rows.positive().keys(), strict=True)
        ]
    found = _values(sources(form, kernel.names, form.facts), form.facts, kernel)
    return (
        (piece, template(kernel, piece, form.facts) if value is None else form_of(value))
        for piece, value in found
    )


def _parameters(form: Form, theta: set[sp.Symbol]) -> list[sp.Expr]:
    """The compound parameters of the families in a form that depend on θ and on no other variable."""
    values = (v for leaf in leaves(form) if leaf.law for v in points.flatten(list(leaf.law.params.values())))
    return [v for v in values if v.args and set() < {s for s in v.free_symbols if s.is_Dummy} <= theta]


def sources(form: Form, names: Sequence[str], facts: Facts) -> list[Piece]:
    """The pieces of a measure, in fresh variables that are named after a kernel's parameters."""
    return [applying.named(p, names) for p in all_smoothed(form.pieces, facts, weight=False, point=False)]


def bind(form: Form, kernel: Function) -> Bound:
    """The kernel on each piece. Its parameters must be valid almost everywhere."""
    conditions, branches = form.conditions, []
    for piece, result in _along(form, kernel):
        for constraint in result.conditions:
            if constraint.expr.has(Opaque):
                continue
            if not constraint.involves(*piece.variables):
                conditions += (constraint,)
            elif not facts_of(conditions).given(*interior(piece.where)).holds(constraint):
                needed = text(formula(constraint.condition(), True))
                complaint = f"The kernel needs {needed} for almost every point of the prior."
                conditions += applying.required(piece, constraint, facts_of(conditions), complaint)
        for value in _parameters(result, set(piece.variables)):
            conditions += applying.real_valued(piece, value, facts_of(conditions), "A kernel's parameter")
        branches.append(Branch(piece, result.marked(interior(piece.where))))
    if len({b.form.dimension for b in branches}) > 1:
        raise MeasureError("The kernel's measures live on points with different numbers of coordinates.")
    return Bound(
        branches, tuple(dict.fromkeys(conditions)), form.inexact or any(b.form.inexact for b in branches)
    )


def joint(form: Form, bound: Bound) -> Form:
    """μ ⊗ K."""
    normalised = form.normalised and all(b.form.normalised for b in bound.branches)
    dimension = form.dimension + (bound.branches[0].form.dimension if bound.branches else 0)
    if bound.branches and all(
        not b.source.variables and not b.source.where and b.form.size is not None for b in bound.branches
    ):
        parts = [
            Listed(Table.of([points.key(b.source.point)], [b.source.weight]).times(b.form._table()))
            for b in bound.branches
        ]
        return combining.summed(parts).marked(bound.conditions, bound.inexact)
    pieces = [source.then(piece) for source, value in bound.branches for piece in value.pieces]
    return Pieces(pieces, dimension, bound.conditions, bound.inexact, normalised)


def mixture(form: Form, bound: Bound) -> Form:
    """∫ K(θ) μ(dθ)."""
    terms: list[tuple[sp.Expr, Form]] = []
    whole = len(bound.branches) == 1 and form.normalised
    for source, value in bound.branches:
        if not source.variables and not source.where:
            terms += [(times(source.weight, c), part) for c, part in combining.terms_of(value)]
        else:
            pieces = [source._replace(point=()).then(piece) for piece in value.pieces]
            mixed = Pieces(
                pieces, value.dimension, bound.conditions, bound.inexact, whole and value.normalised
            )
            terms.append((sp.S.One, mixed))
    terms = combining.gathered_terms(terms)
    if not terms:
        return Pieces((), 1, bound.conditions, bound.inexact)
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1].marked(bound.conditions, bound.inexact)
    result = Mixture(
        terms,
        bound.conditions,
        bound.inexact,
        form.normalised and all(b.form.normalised for b in bound.branches),
    )
    return (
        Listed(result._table(), bound.conditions, bound.inexact)
        if all(isinstance(part, Listed) for _, part in terms)
        else result
    )
