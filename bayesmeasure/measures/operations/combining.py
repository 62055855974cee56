"""New measures from old: cμ, μ + ν, μ ⊗ ν, f·μ, μ restricted to A, μ/μ(Ω), and f_*μ."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.answers import formula, sign
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MOST_COORDINATES, MeasureError
from bayesmeasure.domains import Function, nonnegative_float, points
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Mixture,
    Pieces,
    Power,
    Product,
    Region,
    as_number,
    named,
    real_valued,
    required,
    values_on,
    where_true,
)
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    all_smoothed,
    facts_of,
    narrowed,
    nonnegative,
    positive,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Discrete, Opaque, Variable, fold
from bayesmeasure.tables import Table


def scaled(form: Form, c: sp.Expr, inexact: bool = False) -> Form:
    if (
        c.is_infinite
        or (conditions := narrowed([nonnegative(c)], form.facts)) is None
        or (not c.free_symbols and sign(c) < 0)
    ):
        raise MeasureError(
            f"A measure can be multiplied only by a finite number ≥ 0, not {formula(c, inexact)}."
        )
    if isinstance(form, Listed):
        return Listed(form.rows.scaled(c, inexact), form.conditions + _strict(conditions), form.inexact)
    if c == 0:
        return Pieces((), form.dimension, form.conditions, form.inexact or inexact)
    terms = [(fold(c * old), part) for old, part in terms_of(form)]
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1].marked(form.conditions, form.inexact or inexact)
    return Mixture(terms, form.conditions + _strict(conditions), form.inexact or inexact)


def _strict(conditions: Conjunction) -> Conjunction:
    """A weight in the user's own symbols is taken to be positive. One that moves with θ may be 0."""
    return tuple(
        c if c.expr.has(Variable, sp.Piecewise) else positive(c.expr)
        for c in conditions
        if c.expr.free_symbols
    )


def terms_of(form: Form) -> Sequence[tuple[sp.Expr, Form]]:
    return form.terms if isinstance(form, Mixture) else [(sp.S.One, form)]


def gathered_terms(terms: Sequence[tuple[sp.Expr, Form]]) -> list[tuple[sp.Expr, Form]]:
    """The terms of a mixture, with equal members of a family as one."""
    groups: dict[Any, list[tuple[sp.Expr, Form]]] = {}
    for c, form in terms:
        groups.setdefault((form.law.family, *form.law.params.values()) if form.law else id(form), []).append(
            (c, form)
        )
    return [(fold(sp.Add(*(c for c, _ in group))), group[0][1]) for group in groups.values()]


def summed(forms: Sequence[Form]) -> Form:
    conditions, inexact = (
        tuple(c for form in forms for c in form.conditions),
        any(form.inexact for form in forms),
    )
    live = [
        form
        for form in forms
        if not (type(form) is Pieces and not form.pieces)
        and not (isinstance(form, Listed) and not len(form.rows))
    ]
    if len({form.dimension for form in live}) > 1:
        raise MeasureError(
            f"Measures on points with {' and '.join(sorted({str(f.dimension) for f in live}))} "
            "coordinates cannot be added."
        )
    if len(live) < 2:
        return (live or forms)[0].marked(conditions, inexact)
    terms = [term for form in live for term in terms_of(form)]
    is_convex = all(part.normalised for _, part in terms) and fold(sp.Add(*(c for c, _ in terms))) == 1
    mixture = Mixture(terms, conditions, inexact, is_convex)
    return (
        Listed(mixture._table(), conditions, inexact)
        if all(isinstance(form, Listed) for form in live)
        else mixture
    )


def multiplied(forms: Sequence[Form]) -> Form:
    """The flat product, which remembers how its factors were grouped."""
    factors: list[Form] = []
    groups = []
    for form in forms:
        if isinstance(form, Product):
            groups += [
                (len(factors) + i, len(factors) + j) for i, j in (*form.groups, (0, len(form.factors)))
            ]
        factors += form.factors if isinstance(form, Product) else [form]
    conditions, inexact = (
        tuple(c for form in forms for c in form.conditions),
        any(form.inexact for form in forms),
    )
    if not factors:
        return Listed(Table.of([()], [1]), conditions, inexact)
    if len(factors) > 1:
        return Product(factors, conditions, inexact, groups)
    only = factors[0].marked(conditions, inexact)
    return only.changed(groups=(*only.groups, only.count)) if isinstance(only, Power) else only


def small_table(form: Form, most: int = 200_000) -> Table | None:
    """The table of a form that is one, or is a modest product of tables."""
    if isinstance(form, Listed):
        return form.rows
    parts = form.factors if isinstance(form, Product) else [form.factor] if isinstance(form, Power) else []
    many_atoms = any(isinstance(part, Listed | Product | Power) for part in parts)
    return form.table if many_atoms and form.size is not None and form.size <= most else None


def table_for(form: Form, f: Function | None) -> Table | None:
    """The table on which to call f point by point: a small one, or any finite product if f has no formula."""
    if (table := small_table(form)) is not None or f is None:
        return table
    if isinstance(form, Product | Power) and form.size is not None and form.dimension <= MOST_COORDINATES:
        try:
            f.traced(tuple(sp.Dummy(real=True) for _ in range(form.dimension)))
        except Untraceable:
            return form.table
    return None


def weighted(form: Form, f: Function) -> Form:
    """f·μ."""
    if (table := table_for(form, f)) is not None:
        return with_positive_weights(Listed(table.weighted(f), form.conditions, form.inexact or f.inexact))
    pieces, conditions = [], form.conditions
    for piece, result in values_on(form, f, numbers=True):
        value = as_number(result, f)
        if value.has(Opaque):
            value = f.opaque(piece.point, nonnegative_float)
        else:
            conditions += real_valued(piece, value, facts_of(conditions), "A weight")
        for part, where in (
            branches(value, set(piece.variables), facts_of(conditions).given(*piece.where))
            if _may_vanish_on_a_branch(value, form.facts)
            else [Case(value)]
        ):
            if part == 0:
                continue
            region = piece.within(*where)
            if not part.has(Opaque):
                constant, varying = part.as_independent(*piece.variables, as_Add=False)
                if constant.free_symbols and facts_of(conditions).given(*region.where).is_nonnegative(
                    varying
                ):
                    conditions += narrowed(_strict((nonnegative(constant),)), facts_of(conditions)) or ()
                conditions += required(
                    region,
                    nonnegative(part),
                    facts_of(conditions),
                    f"A weight must be ≥ 0, but {formula(part, True)} is not.",
                )
                if part.has(sp.floor, sp.ceiling, sp.Mod) or (
                    part.has(Discrete)
                    and all(isinstance(v, Discrete) for v in part.free_symbols & set(piece.variables))
                ):
                    region = region.within(
                        *(narrowed([positive(part)], facts_of(conditions).given(*region.where)) or ())
                    )
            pieces.append(named(region.times(part), f.names))
    return Pieces(pieces, form.dimension, conditions, form.inexact or f.inexact)


def _may_vanish_on_a_branch(weight: sp.Expr, facts: Facts) -> bool:
    """|x| has one zero and can stay whole, but |x| − x is 0 on a half-line."""
    if weight.has(sp.Piecewise, sp.Max, sp.Min, sp.Heaviside, sp.sign, sp.KroneckerDelta):
        return True
    return any(node.has(sp.Abs) for node in weight.atoms(sp.Add)) and 0 in facts.signs(weight)


def with_positive_weights(form: Listed) -> Form:
    """A table, with its symbolic weights taken to be positive."""
    if not form.rows.is_symbolic:
        return form
    taken = narrowed((nonnegative(w) for w in form.rows.weights_list() if w.free_symbols), form.facts)
    if taken is None:
        raise MeasureError("The weights cannot all be positive, whatever the values of their symbols.")
    return form.marked(_strict(taken))


def has_symbolic_points(table: Table) -> bool:
    """Whether some points hold symbols, so that they may or may not coincide."""
    return table.is_symbolic and any(e.free_symbols for key in table.keys() for e in points.coordinates(key))  # noqa: SIM118


def restricted(form: Form, region: Region) -> Form:
    """A ↦ μ(A ∩ region)."""
    table = table_for(form, region.predicate)
    if table is not None and not (region.is_symbolic or has_symbolic_points(table)):
        try:
            mask = region.mask(table)
            inside = (
                table.restricted(region.as_function(table)) if mask is None else table.take(mask.nonzero()[0])
            )
            return Listed(inside, form.conditions, form.inexact or region.inexact)
        except Untraceable:  # the predicate holds free symbols
            pass
    facts = form.facts
    if region.predicate is None:
        pieces = [
            p.within(*where) for p in form.pieces for where in region.at(p.point, facts.given(*p.where))
        ]
    else:
        results = values_on(form, region.predicate, numbers=True)
        pieces = [
            p.within(*where) for p, result in results for where in where_true(result, facts.given(*p.where))
        ]
    return Pieces(
        all_smoothed(pieces, facts, weight=False, point=False),
        form.dimension,
        form.conditions,
        form.inexact or region.inexact,
    )
