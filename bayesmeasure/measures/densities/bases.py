"""The atoms of a measure, and the base measure that densities are taken against, as measures and sets."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.measures.densities.comparison import support
from bayesmeasure.measures.densities.reference import carrier
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import (
    Form,
    Kind,
    Listed,
    Pieces,
    Power,
    Product,
    Sheet,
    as_set,
    of_keys,
    position,
    positions,
)
from bayesmeasure.regions import Conjunction, Facts, Piece, all_smoothed, between, disjoint
from bayesmeasure.symbolic import Opaque
from bayesmeasure.tables import Table


def atoms(form: Form) -> Any:
    """The set of points of positive mass."""
    if (table := combining.small_table(form)) is not None:
        return of_keys(table.positive().keys())
    if (
        isinstance(form, Power)
        and not form.columns
        and form.factor.dimension == 1
        and isinstance(side := atoms(form.factor), sp.Set)
    ):
        return side if side.is_empty else side ** len(form.factors)
    sheets = [sheet for sheet in form.sheets if set(sheet.kinds) <= {"pinned"}]
    if any(sheet.fibre.weight.has(Opaque) for sheet in sheets):
        raise UndecidedError("An opaque weight may vanish anywhere, so the atoms cannot be worked out.")
    return as_set(
        [where for sheet in sheets for where in support(sheet, form.facts)],
        positions(form.dimension),
        form.facts,
    )


def base_of(members: Sequence[tuple[Piece, Any]], facts: Facts) -> Form:
    """One base measure for several measures, each of which may depend on the variables of a piece."""
    forms = [form for _, form in members]
    first = forms[0]
    if all(isinstance(form, Listed) and not form.rows.is_symbolic for form in forms):
        keys = list(dict.fromkeys(key for form in forms for key in form.table.positive().keys()))  # noqa: SIM118
        return Listed(Table.of(keys, [1] * len(keys)))
    if all(isinstance(form, Power) and form.count == first.count for form in forms):
        row = base_of([(source, form.factor) for source, form in members], facts)
        if all(row.parameters.isdisjoint(form.symbols) for form in forms):
            return Power(row, first.count)
        return base_of([(source, form.expanded) for source, form in members], facts)
    if all(
        isinstance(form, Product)
        and [f.dimension for f in form.factors] == [f.dimension for f in first.factors]
        for form in forms
    ):
        return Product(
            [base_of([(s, form.factors[i]) for s, form in members], facts) for i in range(len(first.factors))]
        )
    options: list[list[tuple[Kind, Conjunction]]] = []
    for i in range(first.dimension):
        kinds = {sheet.kinds[i] for form in forms for sheet in form.sheets}
        pinned = [
            w
            for source, form in members
            for s in form.sheets
            if s.kinds[i] == "pinned"
            for w in carrier(s, i, source, facts)
        ]
        options.append([("pinned", where) for where in disjoint(dict.fromkeys(pinned), facts)])
        if "lebesgue" in kinds:
            options[-1].append(("lebesgue", ()))
        if "cantor" in kinds:
            options[-1].append(("cantor", between(0, position(i), 1)))
    sheets = [
        Sheet(tuple(k for k, _ in choice), Piece((), sum((w for _, w in choice), ()), sp.S.One))
        for choice in product(*options)
    ]
    return Pieces(
        all_smoothed((sheet.unfolded() for sheet in sheets), facts), first.dimension, facts.constraints
    )
