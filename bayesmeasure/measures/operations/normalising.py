"""μ/μ(Ω). A weight with a family's shape is that family, and then no integral is needed."""

from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import decide, is_finite, partition, sign, total
from bayesmeasure.core import NotIntegrableError
from bayesmeasure.domains import points
from bayesmeasure.integration import by_values, integrate
from bayesmeasure.measures.operations.combining import scaled
from bayesmeasure.measures.terms import Form, Listed, Mixture, Pieces, Power, Product, shaped
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Facts,
    all_smoothed,
    constant_apart,
    facts_of,
    one_of,
    positive,
    settled,
)
from bayesmeasure.symbolic import Indicator, Numerical, Positive, build, times
from bayesmeasure.tables import Table


class Degenerate(NotIntegrableError):
    """The mass is 0 or ∞, so there is no probability measure proportional to this one."""

    def __init__(self, infinite: bool) -> None:
        super().__init__(f"A measure of mass {'∞' if infinite else '0'} cannot be normalised.")
        self.infinite = infinite

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return Degenerate, (self.infinite,)


def normalised(form: Form, hint: Any = None) -> Form:
    """μ/μ(Ω), or `Degenerate`. Free symbols are taken to lie where the mass is positive and finite."""
    if form.normalised:
        return form
    if isinstance(form, Product):
        return Product(
            [normalised(factor) for factor in form.factors], form.conditions, form.inexact, form.groups
        )
    if isinstance(form, Power) and not form.columns:
        return Power(normalised(form.factor), form.count, (), form.conditions, form.inexact, form.groups)
    if isinstance(form, Mixture) and len(form.terms) == 1:
        return normalised(form.terms[0][1], hint).marked(form.conditions, form.inexact)
    if isinstance(form, Listed) or (
        isinstance(form, Mixture) and all(part.normalised for _, part in form.terms)
    ):
        mass, conditions = normaliser([Case(form.mass)], form.facts)
        result = scaled(form.marked(conditions), 1 / mass)
        result.normalised = True
        return result
    return _normalised_pieces(form, hint)


def _normalised_pieces(form: Form, hint: Any) -> Form:
    pieces = all_smoothed(form.pieces, form.facts, weight=False, point=False)
    pieces = [
        p._replace(where=tuple(c for c in p.where if c.expr.free_symbols))
        for p in pieces
        if all(decide(c) is not False for c in p.where)
    ]
    if not pieces:
        raise Degenerate(infinite=False)
    shared = tuple(
        c
        for c in pieces[0].where
        if not c.involves(*pieces[0].variables) and all(c in p.where for p in pieces)
    )
    conditions = form.conditions + shared
    pieces = [p._replace(where=tuple(c for c in p.where if c not in shared)) for p in pieces]
    # An earlier normaliser cancels. Left in, it would be part of this one, and so double at each update.
    factors = [sp.Mul.make_args(p.weight) for p in pieces]
    earlier = {f for f in factors[0] if isinstance(f.as_base_exp()[0], Positive) and not f.free_symbols}
    if earlier := earlier.intersection(*factors):
        kept = ([f for f in own if f not in earlier] for own in factors)
        pieces = [p._replace(weight=times(*own)) for p, own in zip(pieces, kept, strict=True)]
    facts = facts_of(conditions)
    if len(pieces) == 1:
        pieces = [settled(pieces[0], facts)]
        constant, varying = constant_apart(
            pieces[0].weight, pieces[0].variables, facts.given(*pieces[0].where)
        )
        # The indicator that symbolic data are possible cancels too, once it is taken for granted.
        possible = [f for f in sp.Mul.make_args(constant) if isinstance(f, sp.Product) and f.has(Indicator)]
        conditions += tuple(map(positive, possible))
        if not constant.xreplace(dict.fromkeys(possible, sp.S.One)).has(sp.oo, sp.Piecewise):
            pieces = [pieces[0]._replace(weight=varying)]
            if (found := shaped(pieces[0], facts, hint)) is not None:
                return found.marked(conditions, form.inexact)
    # A change point is listed once here, and not again for each question about the result.
    pieces = [part for piece in pieces for part in by_values(piece, facts) or [piece]]
    masses = [integrate(piece, sp.S.One, facts) for piece in pieces]
    mass, taken = normaliser([case for cases in masses for case in cases], facts)
    conditions += taken
    pieces = [piece.times(1 / mass) for piece, cases in zip(pieces, masses, strict=True) if cases]
    if all(not piece.variables and not piece.where for piece in pieces):
        weights = [tidy(piece.weight, facts_of(conditions)) for piece in pieces]
        result = Listed(
            Table.of([points.key(piece.point) for piece in pieces], weights), conditions, form.inexact
        )
        result.normalised = True
        return result
    return Pieces(pieces, form.dimension, conditions, form.inexact, normalised=True)


def normaliser(cases: list[Case], facts: Facts) -> tuple[sp.Expr, Conjunction]:
    """The mass as a positive constant, and the conditions under which it is one."""
    parts = partition(cases, facts)
    finite = [part for part in parts if is_finite(part.value) is not False]
    good = [part for part in finite if part.value != 0 and (part.value.free_symbols or sign(part.value))]
    if not good:
        raise Degenerate(infinite=len(finite) < len(parts))
    conditions = () if len(good) == len(parts) else one_of([part.where for part in good])
    if len(good) == 1:
        mass = tidy(good[0].value, facts.given(*conditions))
    else:
        # The conditions rule out the other parts, so any positive value will do there.
        others = [Case(good[-1].value, part.where) for part in parts if part not in good]
        mass = total(good + others, facts.given(*conditions))
    return mass if facts.is_positive(mass) and not mass.has(Numerical) else build(Positive, mass), conditions
