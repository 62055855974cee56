"""A density is fixed by its x-dependent factor: θ^(a−1)(1−θ)^(b−1) on [0, 1] must be Beta(a, b).

Each family reads its own parameters off the `Shape` of a weight. This module brings a measure
to the point where there is one weight on one interval to read.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cmp_to_key
from itertools import combinations, groupby, pairwise
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import sign
from bayesmeasure.core import LimitError, Rules, UndecidedError, allowance
from bayesmeasure.domains import points
from bayesmeasure.integration import integrated_out
from bayesmeasure.measures.terms.forms import Form, Law, Listed, Member, Pieces, Product
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    Shape,
    Unsolved,
    between,
    cells,
    interior,
    is_constant,
    linear,
    narrowed,
    positive,
    shape_of,
    slices,
    smoothed,
    without,
)
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Opaque,
    Pending,
    Variable,
    exp,
    numerical_symbols,
    power,
    substitute,
)
from bayesmeasure.tables import Table

#: Every family, the more special ones first. A family enters itself here when it is defined.
FAMILIES: list[Any] = []
#: BY_OTHER_MEANS(μ, pieces) names a measure whose density, as these pieces give it, has no family's shape.
BY_OTHER_MEANS = Rules[Form | None]()
_MOST_PIECES, _MOST_PATCHES = 24, 4
#: The steps spent on recognising the law of a formula in three or more variables.
_FOR_TANGLED = 2e6


def member(family: Any, params: dict[str, Any] | None, facts: Facts) -> Member | None:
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


def is_numerical(piece: Piece) -> bool:
    """Whether the weight varies in a way that only numerical work can follow."""
    return not numerical_symbols(piece.weight).isdisjoint(piece.variables)


def shaped(piece: Piece, facts: Facts, hint: Any = None) -> Form | None:
    """The probability measure proportional to a piece, if a family has its shape.

    The family `hint` is asked first.
    """
    if not piece.variables or is_numerical(piece):
        return None
    families = [hint] * (hint in FAMILIES) + [family for family in FAMILIES if family is not hint]
    if len(piece.variables) == 1 and piece.point == (-piece.variables[0],):
        piece = piece.at({piece.variables[0]: -piece.variables[0]}, *piece.variables)
    if len(piece.variables) == 1 and piece.point == piece.variables:
        (x,) = piece.variables
        if not isinstance(x, Continuous | Discrete) or (span := _span(piece.where, x, facts)) is None:
            return None
        inside = facts.given(*between(span[0], x, span[1], strict=isinstance(x, Continuous)))
        shape = shape_of(piece.weight, x, inside)
        for family in families:
            if family.variable is type(x) and (
                found := member(family, family.match(shape, *span, inside), facts)
            ):
                return found
        return None
    for family in families:
        if (match := family.match_piece(piece, facts)) and (found := member(match[0], match[1], facts)):
            return found
    return _factorised(piece, facts)


def _factorised(piece: Piece, facts: Facts) -> Form | None:
    """A product of families, for a piece whose coordinates are independent variables."""
    own = set(piece.variables)
    if (
        not 1 < len(piece.point) == len(own)
        or set(piece.point) != own
        or any(len(c.expr.free_symbols & own) != 1 for c in piece.where)
    ):
        return None
    inside = facts.given(*interior(piece.where))
    factors = []
    for x in piece.point:
        weight = varying_part(shape_of(piece.weight, x, inside))
        where = tuple(c for c in piece.where if c.involves(x))
        if (
            weight.free_symbols & own - {x}
            or (found := shaped(Piece((x,), where, weight, (x,)), facts)) is None
        ):
            return None
        factors.append(found)
    return Product(factors)


def varying_part(shape: Shape) -> sp.Expr:
    """The function that a shape stands for, without its constant."""
    exponent = sp.Add(*(term * c for term, c in shape.exponent.items()))
    return sp.Mul(*map(power, shape.powers, shape.powers.values())) * exp(exponent)


def _compare(a: sp.Expr, b: sp.Expr) -> int:
    if (a.is_Number and b.is_Number) or a.is_infinite or b.is_infinite:
        return bool(a > b) - bool(a < b)
    return sign(a - b)


def _by_span(
    pieces: Sequence[Piece], facts: Facts
) -> tuple[Variable, dict[tuple[sp.Expr, sp.Expr], sp.Expr]] | None:
    """Pieces on the line as one variable and its total weight on each of some intervals that do not
    overlap.
    """
    if not pieces or any(len(p.variables) != 1 or p.point != p.variables for p in pieces):
        return None
    x, spans = pieces[0].variables[0], []
    for piece in pieces:
        if type(piece.variables[0]) is not type(x) or not _has_no_cases(piece):
            return None
        piece = piece.at({piece.variables[0]: x}, x)
        try:
            spans += [
                (part.where, part.low.value, part.high.value, piece.weight)
                for part in slices(piece.where, x, facts)
            ]
        except Unsolved:
            return None
    if not spans or any(where for where, *_ in spans):
        return None
    if len({span[1:3] for span in spans}) == 1:
        return x, {spans[0][1:3]: sp.Add(*(span[3] for span in spans))}
    step = int(isinstance(x, Discrete))
    cuts = {end for _, low, high, _ in spans for end in (low, high + step)}
    if not all(map(is_constant, cuts)):
        return None
    # One number may be written in two ways, so the ends are compared by value.
    order = cmp_to_key(_compare)
    weights = {}
    for a, b in pairwise(next(same) for _, same in groupby(sorted(cuts, key=order), key=order)):
        if covering := [w for _, low, high, w in spans if _compare(low, a) <= 0 <= _compare(high + step, b)]:
            weights[a, b - step] = sp.Add(*covering)
    return x, weights


def gathered(pieces: Sequence[Piece], facts: Facts) -> list[Piece]:
    """Pieces on the line, with those that overlap added up."""
    if len(pieces) < 2 or (found := _by_span(pieces, facts)) is None:
        return list(pieces)
    x, weights = found
    tops = {low for low, _ in weights} if isinstance(x, Continuous) else set()
    return [
        Piece(
            (x,),
            (*between(low, x, sp.oo), *between(-sp.oo, x, high, strict=high in tops)),
            w
            if len(pieces) > 2 * _MOST_PIECES
            else tidy(w, facts.given(*between(low, x, high, strict=isinstance(x, Continuous)))),
            (x,),
        )
        for (low, high), w in weights.items()
    ]


def _merged(pieces: Sequence[Piece], facts: Facts) -> Piece | None:
    """Pieces on the line as one, if they make up one interval with one formula."""
    if len(pieces) == 1:
        return pieces[0]
    if (found := _by_span(pieces, facts)) is None:
        return None
    x, weights = found
    (low, high), *others = weights
    if low is -sp.oo and others == [(high, sp.oo)] and isinstance(x, Continuous):
        left, right = weights.values()
        if not is_zero(left - right, facts) and is_zero(substitute(right, {x: 2 * high - x}) - left, facts):
            return Piece((x,), (), substitute(right, {x: high + sp.Abs(x - high)}), (x,))  # mirror images
    # A span that is one integer may have its weight in a form that holds there only.
    weight = weights[next((span for span in weights if span[0] != span[1]), (low, high))]
    for start, end in weights:
        gap = weights[start, end] - weight
        if not is_zero(substitute(gap, {x: start}) if start == end else gap, facts):
            return None
    for start, end in others:
        if start != high + int(isinstance(x, Discrete)):
            return None
        high = end
    where = between(low, x, high)
    return Piece((x,), where, tidy(weight, facts.given(*interior(where))), (x,))


def _patched(pieces: Sequence[Piece], facts: Facts) -> Piece | None:
    """Pieces with one formula as one, if they tile an interval in a way that depends on the parameters."""
    if not 1 < len(pieces) <= _MOST_PATCHES or any(
        len(p.variables) != 1 or p.point != p.variables for p in pieces
    ):
        return None
    (x,) = pieces[0].variables
    if any(type(p.variables[0]) is not type(x) or not p.parameters or is_numerical(p) for p in pieces):
        return None
    pieces = [p.at({p.variables[0]: x}, x) for p in pieces]
    bounds = dict.fromkeys(c for p in pieces for c in p.where if c.involves(x))
    hull = tuple(c for c in bounds if all(facts.given(*p.where).holds(c) for p in pieces))
    if without([hull], [p.where for p in pieces], facts) or any(
        narrowed(p.where + q.where, facts) is not None for p, q in combinations(pieces, 2)
    ):
        return None
    weight = pieces[0].weight
    alike = all(is_zero(p.weight - weight, facts.given(*p.where)) for p in pieces[1:])
    return Piece((x,), hull, weight, (x,)) if alike else None


def _off_its_ends(piece: Piece, facts: Facts) -> list[Piece]:
    """A piece on the line without the null ends at which its other variables may integrate to ∞."""
    hidden = tuple(v for v in piece.variables if v not in piece.point)
    if len(piece.point) != 1 or not isinstance(piece.point[0], Continuous) or len(hidden) != 1:
        return [piece]
    where = tuple(
        positive(c.expr) if c.relation == ">=" and c.expr.free_symbols == set(piece.point) else c
        for c in piece.where
    )
    if where == piece.where or is_numerical(piece):
        return [piece]
    parts = integrated_out(Piece(hidden, where, piece.weight), facts)
    return [part._replace(variables=piece.point + part.variables, point=piece.point) for part in parts]


def canonical_pieces(form: Form) -> list[Piece]:
    """The measure in pieces whose first variables are the earliest coordinates that parametrise them."""
    pieces = (p for sheet in form.sheets for p in smoothed(sheet.unfolded(), form.facts, weight=False))
    return [part for piece in pieces for part in with_plain_bounds(piece, form.facts)]


def with_plain_bounds(piece: Piece, facts: Facts) -> list[Piece]:
    """The piece with constraints like xy ≥ 0, which a change of variables leaves behind, solved."""
    own = set(piece.variables)
    lines = (linear(c.expr, v) for c in piece.where for v in c.expr.free_symbols & own)
    if not all(isinstance(v, Continuous) for v in own) or all(
        line and own.isdisjoint(line[0].free_symbols) for line in lines
    ):
        return [piece]
    try:
        found = cells(piece.where, piece.variables, facts)
    except Unsolved:
        return [piece]
    return [
        piece._replace(where=where + sum((between(a.low, a.variable, a.high) for a in axes), ()))
        for where, axes in found
    ]


def recognised(form: Form) -> Form:
    """The same measure as a member of a family or as a table, if it is one; otherwise `form` itself."""
    if type(form) is not Pieces or not 0 < len(form.pieces) <= _MOST_PIECES:
        return form
    first, alone = form.pieces[0], len(form.pieces) == 1
    found = shaped(first, form.facts) if alone and _has_no_cases(first) else None
    hopeless = any(
        is_numerical(p) or len(p.variables) > 12 or any(e.has(Opaque) for e in p.point) for p in form.pieces
    )
    if found is None and not (alone and first.point == first.variables) and not hopeless:
        # Every question waits for this, and a formula in many variables seldom has a family's law.
        tangled = any(len(e.free_symbols.intersection(p.variables)) > 2 for p in form.pieces for e in p.point)
        try:
            with allowance(_FOR_TANGLED) if tangled else nullcontext():
                pieces = canonical_pieces(form.changed() if tangled else form)
        except (UndecidedError, LimitError):
            return form
        if pieces and not any(p.variables or p.where or p.weight.has(sp.oo, sp.nan, Pending) for p in pieces):
            written = {points.key(p.point): points.key(p.point) for p in form.pieces}  # True stays True
            keys = [written.get(key := points.key(p.point), key) for p in pieces]
            table = Table.of(keys, [tidy(p.weight, form.facts) for p in pieces])
            return Listed(table, form.conditions, form.inexact, form.normalised)
        pieces = [part for piece in pieces for part in _off_its_ends(piece, form.facts)]
        piece = _merged(pieces, form.facts) or _patched(pieces, form.facts)
        found = shaped(piece, form.facts) if piece is not None and _has_no_cases(piece) else None
        found = found or BY_OTHER_MEANS(form, pieces)
    if found is None:
        return form
    if not (form.normalised or (form.mass.is_finite and is_zero(form.mass - 1, form.facts))):
        return form
    return found.marked(form.conditions, form.inexact)


def _has_no_cases(piece: Piece) -> bool:
    return all(c.involves(*piece.variables) for c in piece.where)
