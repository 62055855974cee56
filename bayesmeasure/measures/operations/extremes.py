"""The law of the largest of independent variables, by which of them is the first to reach it:

    P(max ∈ dx) = Σᵢ P(Xᵢ ∈ dx) ∏_{j<i} P(Xⱼ < x) ∏_{j>i} P(Xⱼ ≤ x).

The smallest is alike. So a question about either has one dimension, however many variables there are.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cmp_to_key
from itertools import groupby, pairwise

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import sign
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.terms import Form, Pieces, recognised
from bayesmeasure.regions import (
    Constraint,
    Facts,
    Piece,
    Unsolved,
    between,
    facts_of,
    few_values,
    interior,
    is_constant,
    listed,
    nonnegative,
    positive,
    slices,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Continuous, Discrete, Numerical, Variable, power, times

#: Each piece of a law is compared with each other, so there may be only so many.
_MOST_PIECES = 24
#: For up to so many laws the sum is written without division, which closed forms need. It has n² factors.
_MOST_WRITTEN_OUT = 10


def extreme_of(laws: Sequence[Form], kind: type) -> Form | None:
    """The law of the `sp.Max` or `sp.Min` of independent variables, if their CDFs have closed forms."""
    side, counts = 1 if kind is sp.Max else -1, Counter(laws)
    conditions = tuple(c for law in counts for c in law.conditions)
    facts = facts_of(conditions)
    try:
        if len(counts) == 1:
            pieces = _of_copies(laws[0], len(laws), side, facts)
        else:
            pieces = _of_unequal(counts, side, facts)
    except Unsolved:
        return None
    if not pieces or any(piece.weight.has(Numerical) for piece in pieces):
        return None
    form = Pieces(pieces, 1, conditions, any(law.inexact for law in counts), normalised=True)
    return recognised(form) if len(pieces) == 1 else form


def _chances(pieces: Sequence[Piece], x: sp.Expr, side: int, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """P(X < x) and P(X ≤ x), or the upper tails if `side` is −1."""

    def chance(bound: Callable[[sp.Expr], Constraint]) -> sp.Expr:
        fresh = (piece.renamed() for piece in pieces)
        return mass_of([p.within(bound(side * (x - p.point[0]))) for p in fresh], facts, patient=False)

    before = chance(positive)
    diffuse = all(isinstance(piece.point[0], Continuous) for piece in pieces)
    return before, before if diffuse else chance(nonnegative)


def _first_of(n: int, before: sp.Expr, up_to: sp.Expr) -> sp.Expr:
    """(aⁿ − bⁿ)/(a − b), as a sum in which nothing cancels."""
    if before == up_to:
        return n * power(up_to, sp.S(n - 1))
    return sp.Add(*(up_to**i * before ** (n - 1 - i) for i in range(n)))


def _of_copies(law: Form, n: int, side: int, facts: Facts) -> list[Piece]:
    pieces = [part for piece in law.pieces for part in _with_one_variable(piece, facts)]
    if len(pieces) > _MOST_PIECES or any(len(piece.variables) > 1 for piece in pieces):
        return []
    found = []
    for piece in pieces:
        inside = facts.given(*interior(piece.where))
        weight = piece.weight * _first_of(n, *_chances(pieces, piece.point[0], side, inside))
        counted = any(isinstance(x, Discrete) for x in piece.variables)
        found.append(piece._replace(weight=tidy(weight, inside) if counted else weight))
    return found


def _with_one_variable(piece: Piece, facts: Facts) -> list[Piece]:
    """The piece by the values of its small variables, until one variable is left."""
    for x in piece.variables if len(piece.variables) > 1 else ():
        if (values := few_values(piece, x, facts, _MOST_PIECES)) is not None:
            return [p for part in listed(piece, x, values, facts) for p in _with_one_variable(part, facts)]
    return [piece]


def _of_unequal(counts: Counter[Form], side: int, facts: Facts) -> list[Piece]:
    """Laws of one kind, between each two neighbours among the ends of their supports."""
    every = [piece for law in counts for piece in law.pieces]
    kinds = {type(x) for piece in every for x in piece.variables}
    if kinds not in ({Continuous}, {Discrete}) or any(p.point != p.variables for p in every):
        return []
    x = kinds.pop()()
    step = int(isinstance(x, Discrete))
    spans = {law: list(_spans(law, x, facts)) for law in counts}
    ends = {end for found in spans.values() for low, high, _ in found for end in (low, high + step)}
    order = cmp_to_key(_compare)
    cuts = [list(same) for _, same in groupby(sorted(ends, key=order), key=order)]
    rank = {end: i for i, same in enumerate(cuts) for end in same}
    chances: dict[tuple[Form, int], tuple[sp.Expr, sp.Expr, sp.Expr]] = {}
    pieces = []
    for i, ((low, *_), (high, *_)) in enumerate(pairwise(cuts)):
        where, rows = between(low, x, high - step), []
        for law, found in spans.items():
            # A law's formulas change only at its own ends.
            own = sorted({end for a, b, _ in found for end in (a, b + step)}, key=rank.__getitem__)
            passed = sum(rank[end] <= i for end in own)
            if (law, passed) not in chances:
                a, b = [-sp.oo, *own, sp.oo][passed : passed + 2]
                inside = facts.given(*between(a, x, b - step, strict=not step))
                weight = sp.Add(*(w for a, b, w in found if rank[a] <= i < rank[b + step]))
                chances[law, passed] = (weight, *_chances(law.pieces, x, side, inside))
            rows.append((counts[law], *chances[law, passed]))
        if all(up_to != 0 for *_, up_to in rows) and (weight := _weight(rows)) != 0:
            pieces.append(Piece((x,), where, weight, (x,)))
    return pieces


def _spans(law: Form, x: Variable, facts: Facts) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """The ends of each interval on which the law has one formula, and that formula in x."""
    for piece in law.pieces:
        moved = piece.at({piece.variables[0]: x}, x)
        for weight, more in branches(moved.weight, {x}, facts.given(*moved.where)):
            for where, low, high in slices(moved.where + more, x, facts):
                if where or not all(is_constant(end.value) for end in (low, high)):
                    raise Unsolved
                yield low.value, high.value, weight


def _compare(a: sp.Expr, b: sp.Expr) -> int:
    return bool(a > b) - bool(a < b) if a.is_infinite or b.is_infinite else sign(a - b)


def _weight(rows: list[tuple[int, sp.Expr, sp.Expr, sp.Expr]]) -> sp.Expr:
    """The sum at the head of this module, from each law's count, density, P(X < x) and P(X ≤ x)."""
    befores, up_tos = ([power(row[k], sp.S(row[0])) for row in rows] for k in (2, 3))
    if befores == up_tos and len(rows) > _MOST_WRITTEN_OUT:
        return times(*up_tos, sp.Add(*(n * weight / up_to for n, weight, _, up_to in rows)))
    return sp.Add(
        *(
            times(weight, _first_of(n, before, up_to), *befores[:i], *up_tos[i + 1 :])
            for i, (n, weight, before, up_to) in enumerate(rows)
        )
    )
