"""A measure by cases: μ = Σ 1[regionᵢ]·μᵢ, for disjoint regions of its symbols that leave none out."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.callables import Untraceable
from bayesmeasure.measures.terms.forms import Form, Law, Member, Pieces, Power, Product
from bayesmeasure.regions import Conjunction, as_condition, facts_of


def by_cases(regions: Sequence[Conjunction], forms: Sequence[Form]) -> Form:
    """One form for them all. Where they are of one family, the cases go into its parameters."""
    if len({form.dimension for form in forms}) > 1:
        raise Untraceable
    conditions = tuple(
        c if all(c in other.conditions for other in forms) else c.provided(where)
        for where, form in zip(regions, forms, strict=True)
        for c in form.conditions
        if not facts_of(where).holds(c)
    )
    return _alike(regions, forms).marked(conditions, any(form.inexact for form in forms))


def _alike(regions: Sequence[Conjunction], forms: Sequence[Any]) -> Form:
    first = forms[0]
    if (
        first.law
        and all(form.law and form.law.family is first.law.family for form in forms)
        and len({tuple(form.law.params) for form in forms}) == 1
    ):
        params = {name: _chosen(regions, [f.law.params[name] for f in forms]) for name in first.law.params}
        return Member(Law(first.law.family, params))
    if all(isinstance(form, Power) and form.count == first.count and not form.columns for form in forms):
        return Power(_alike(regions, [form.factor for form in forms]), first.count)
    widths = {
        tuple(f.dimension for f in form.factors) if isinstance(form, Product) else None for form in forms
    }
    if len(widths) == 1 and None not in widths:
        return Product(
            [_alike(regions, factors) for factors in zip(*(f.factors for f in forms), strict=True)]
        )
    pieces = [
        piece.within(*where) for where, form in zip(regions, forms, strict=True) for piece in form.pieces
    ]
    return Pieces(pieces, first.dimension, normalised=all(form.normalised for form in forms))


def _chosen(regions: Sequence[Conjunction], values: Sequence[Any]) -> Any:
    if isinstance(values[0], tuple):
        return tuple(_chosen(regions, entries) for entries in zip(*values, strict=True))
    conditions = [*(as_condition([where]) for where in regions[:-1]), True]
    return sp.Piecewise(*zip(values, conditions, strict=True))
