"""Regions as nested bounds: {(x, y) : constraints} = ⋃ {x ∈ outer constraints, low(x) < y < high(x)}.

Slicing off one variable at a time gives the limits of an iterated integral, and also decides
whether a region is null, with no tolerance.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, permutations
from typing import NamedTuple

import sympy as sp

from bayesmeasure.core import FOR_CLOSED_FORM, Exhausted, allowance
from bayesmeasure.regions.branches import BRANCHING, ROUNDING, nodes_in
from bayesmeasure.regions.constraints import Conjunction, Constraint, indicator_of, nonnegative, positive
from bayesmeasure.regions.facts import ALLOWED, Facts, facts_of, is_constant, narrowed
from bayesmeasure.regions.pieces import Piece, few_values, listed, smoothed
from bayesmeasure.regions.shape import linear
from bayesmeasure.regions.solve import Unsolved, bound_of, solve
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Counted,
    Discrete,
    Label,
    Singular,
    Variable,
    as_fraction,
    fold,
    substitute,
)

_MOST_LISTED = 2000


class End(NamedTuple):
    value: sp.Expr
    closed: bool


class Slice(NamedTuple):
    """Where the other symbols meet `where`, the variable runs from `low` to `high`."""

    where: Conjunction
    low: End
    high: End


def slices(where: Conjunction, x: sp.Symbol, facts: Facts) -> list[Slice]:
    """Disjoint slices of a region along x, or `Unsolved`.

    Those that are null for x's base measure are left out.
    """
    outer = tuple(c for c in where if not c.involves(x))
    result = []
    for solved in solve([c for c in where if c.involves(x)], x, facts.given(*outer)):
        others = (*outer, *(c for c in solved if not c.involves(x)))
        for bounds in _as_inequalities([c for c in solved if c.involves(x)], x):
            ends = {1: [], -1: []}  # type: dict[int, list[End]]
            for c in bounds:
                side, value = bound_of(c, x)
                ends[side].append(_end(value, c.relation == ">=", side, x, facts.given(*others)))
            for below, low in _tightest(ends[1], 1, facts.given(*others)):
                for above, high in _tightest(ends[-1], -1, facts.given(*others, *below)):
                    gap = []
                    if not (low.value.is_infinite or high.value.is_infinite):
                        touching = low.closed and high.closed and not isinstance(x, Continuous | Singular)
                        gap = [Constraint(fold(high.value - low.value), ">=" if touching else ">")]
                    for more in plainly((*others[len(outer) :], *below, *above, *gap), facts.given(*outer)):
                        result.append(Slice(outer + more, low, high))
    return result


def _as_inequalities(solved: list[Constraint], x: sp.Symbol) -> list[Conjunction]:
    union: list[Conjunction] = [()]
    diffuse = isinstance(x, Continuous | Singular)
    options: list[Conjunction]
    for c in solved:
        if c.relation == "==":
            options = [] if diffuse else [(nonnegative(c.expr), nonnegative(-c.expr))]
        elif c.relation == "!=":
            options = [()] if diffuse else [(positive(c.expr),), (positive(-c.expr),)]
        else:
            options = [(c,)]
        union = [where + option for where in union for option in options]
    return union


def _end(value: sp.Expr, closed: bool, side: int, x: sp.Symbol, facts: Facts) -> End:
    """A lower (side 1) or upper (side −1) bound, moved to the nearest integer inside if x is discrete."""
    if not isinstance(x, Discrete):
        return End(value, closed)
    if (fraction := as_fraction(value)) is not None:
        value = sp.Rational(fraction)
    if facts.is_integer(value):
        return End(value + side * (not closed), True)
    return End(side * (sp.ceiling(side * value) if closed else sp.floor(side * value) + 1), True)


def _tightest(ends: Sequence[End], side: int, facts: Facts) -> list[tuple[Conjunction, End]]:
    """The cases of which bound binds. In a tie the open one does."""
    if not ends:
        return [((), End(-side * sp.oo, False))]
    first, *rest = sorted(ends, key=lambda end: end.closed)
    if not rest:
        return [((), first)]
    cases = []
    for where, best in _tightest(rest, side, facts):
        known, lead = facts.given(*where), fold(side * (first.value - best.value))
        if first.closed == best.closed and known.is_nonnegative(-lead):
            cases.append((where, best))
            continue
        for constraint, end in ((nonnegative(lead), first), (positive(-lead), best)):
            if (more := narrowed([constraint], known)) is not None:
                cases.append((where + more, end))
    return cases


def plainly(where: Iterable[Constraint], facts: Facts) -> list[Conjunction]:
    """The conjunction with denominators cleared, and each constraint on a single symbol solved for it."""
    union: list[Conjunction] = [()]
    for constraint in where:
        union = [done + more for done in union for more in _plain(constraint, facts.given(*done))]
    return union


def _plain(constraint: Constraint, facts: Facts) -> list[Conjunction]:
    where = narrowed([constraint], facts)
    if not where or constraint.relation not in ALLOWED or constraint.expr.has(Label):
        return [] if where is None else [where]
    expr, symbols = constraint.expr, constraint.expr.free_symbols
    if len(symbols) == 1 and linear(expr, x := next(iter(symbols))) is None and sp.count_ops(expr) < 40:
        try:
            return solve(where, x, facts)
        except Unsolved:
            return [where]
    numerator, denominator = expr.as_numer_denom()
    if denominator.free_symbols and len(signs := facts.signs(denominator)) == 1:
        where = narrowed([Constraint(sp.expand_mul(min(signs) * numerator), constraint.relation)], facts)
    return [] if where is None else [where]


class Cell(NamedTuple):
    """Nested bounds, for the values of the parameters that meet `where`."""

    where: Conjunction
    axes: tuple[Axis, ...]


def cells(where: Conjunction, variables: Sequence[Variable], facts: Facts) -> list[Cell]:
    """The region as disjoint cells with the variables in this order, outermost first, or `Unsolved`."""
    if not variables:
        return [] if (left := narrowed(where, facts)) is None else [Cell(left, ())]
    *outer, x = variables
    return [
        Cell(cell.where, (*cell.axes, Axis(x, part.low.value, part.high.value)))
        for part in slices(where, x, facts)
        for cell in cells(part.where, outer, facts)
    ]


@allowance()
def boxed(piece: Piece, facts: Facts, first: Variable | None = None) -> list[tuple[Cell, sp.Expr]]:
    """Cells that cover a piece, each with an indicator for the constraints that could not be solved."""
    leading, movable = [] if first is None else [first], [v for v in piece.variables if v != first]
    with suppress(Exhausted), allowance(FOR_CLOSED_FORM / 2):
        for order in islice(permutations(movable), 6):
            with suppress(Unsolved):
                return [(cell, sp.S.One) for cell in cells(piece.where, [*leading, *order], facts)]
    own = set(piece.variables)
    kept: list[Constraint] = []
    loose: list[Constraint] = []
    for c in piece.where:
        involved = c.expr.free_symbols & own
        plain = c.relation in ALLOWED and not nodes_in([c.expr], BRANCHING + ROUNDING, own)
        simple = plain and all(
            (line := linear(c.expr, v)) and own.isdisjoint(line[0].free_symbols) for v in involved
        )
        (kept if simple or not involved else loose).append(c)
    indicator = indicator_of([tuple(loose)])
    return [(cell, indicator) for cell in cells(tuple(kept), leading + movable, facts)]


@allowance()
def shadow(piece: Piece, facts: Facts) -> list[Conjunction]:
    """The values of the parameters for which the piece's region is not null, as a union with overlaps.

    Raises `Unsolved` if that cannot be told.
    """
    union = []
    for where, _ in _search(Piece(piece.variables, piece.where), facts):
        if not where:  # for all parameters, so the other cases add nothing
            return [()]
        union.append(where)
    return union


@allowance()
def example(piece: Piece, facts: Facts, seed: int = 0) -> dict[sp.Symbol, sp.Expr] | None:
    """Values of the variables and parameters at a point of the region, None if it is null, or `Unsolved`.

    Seed 0 gives a simple point, and other seeds give scattered ones.
    """
    symbols = sorted(piece.parameters, key=sp.default_sort_key)
    relevant: list[Constraint] = []
    for symbol in symbols:  # the list grows as the facts link further symbols in
        relevant += [c for c in facts.constraints if c.involves(symbol) and c not in relevant]
        symbols += sorted(
            {s for c in relevant for s in c.expr.free_symbols} - set(symbols), key=sp.default_sort_key
        )
    symbols = [
        s
        for s in symbols
        if isinstance(s, sp.Indexed) or not any(s in o.free_symbols and s != o for o in symbols)
    ]
    stand_ins = {s: (Discrete if s.is_integer else Counted)(str(s)) for s in symbols}
    declared = [
        kind(side * new)
        for old, new in stand_ins.items()
        for side, kind, known in (
            (1, positive, old.is_positive),
            (1, nonnegative, old.is_nonnegative),
            (-1, positive, old.is_negative),
            (-1, nonnegative, old.is_nonpositive),
        )
        if known
    ]
    names = (*symbols, *piece.variables)
    whole = Piece((), (*declared, *relevant, *piece.where), point=names).at(
        stand_ins, *stand_ins.values(), *piece.variables
    )
    for where, values in _search(whole, facts_of(), random.Random(seed) if seed else None):
        if where:
            raise Unsolved
        return dict(zip(names, values, strict=True))
    return None


def _search(
    piece: Piece, facts: Facts, rng: random.Random | None = None, depth: int = 0
) -> Iterator[tuple[Conjunction, tuple[sp.Expr, ...]]]:
    """The cases of the parameters in which the region is not null, with the point at one place in each."""
    if depth > 12 + 2 * len(piece.variables) + len(piece.point):
        raise Unsolved
    for part in smoothed(piece, facts, point=False):
        if not part.variables:
            yield part.where, part.point
            continue
        for x, found in sliceable(part, facts):
            if rng:
                rng.shuffle(found)
            for where, low, high in found:
                if not isinstance(x, Singular) or _meets_cantor_set(
                    low.value, high.value, facts.given(*where)
                ):
                    rest = part._replace(where=()).at({x: _inside(low.value, high.value, x, rng)})
                    yield from _search(rest._replace(where=where), facts, rng, depth + 1)
            break
        else:
            few = {
                x: values
                for x in part.variables
                if (values := few_values(part, x, facts, _MOST_LISTED)) is not None
            }
            if not few:
                raise Unsolved
            for smaller in listed(part, *min(few.items(), key=lambda item: len(item[1])), facts):
                yield from _search(smaller, facts, rng, depth + 1)


def sliceable(
    piece: Piece, facts: Facts, order: Iterable[Variable] | None = None
) -> Iterator[tuple[Variable, list[Slice]]]:
    """Each variable along which the piece can be sliced, the last first, and last those whose
    bounds round.
    """
    rounding = []
    for x in reversed(piece.variables) if order is None else order:
        try:
            found = slices(piece.where, x, facts)
        except Unsolved:
            continue
        if nodes_in([end.value for part in found for end in part[1:]], ROUNDING, set(piece.variables)):
            rounding.append((x, found))
        else:
            yield x, found
    yield from rounding


def _inside(low: sp.Expr, high: sp.Expr, x: Variable, rng: random.Random | None) -> sp.Expr:
    """A value between two ends: a simple one, or one at random."""
    share = sp.Rational(rng.randrange(1, 29), 29) if rng else sp.S.Half
    step = share * rng.choice((1, 3, 3, 12)) if rng else sp.S.One
    if isinstance(x, Discrete):
        step = sp.floor(step) if rng else sp.S.Zero
    if low.is_infinite and high.is_infinite:
        return step * rng.choice((1, -1)) if rng else sp.S.Zero
    if low.is_infinite or high.is_infinite:
        return high - step if low.is_infinite else low + step
    if isinstance(x, Discrete):
        return low + sp.floor(share * (high - low + 1)) if rng else low
    return fold(low + share * (high - low))


def _meets_cantor_set(low: sp.Expr, high: sp.Expr, facts: Facts) -> bool:
    """Whether the Cantor measure of an interval within [0, 1] is positive: it is not inside one gap."""
    if not (is_constant(low) and is_constant(high)):
        if low == 0 or high == 1 or facts.is_positive(3 * (high - low) - 1):
            return True
        raise Unsolved
    while True:
        if 3 * high <= 1:
            low, high = 3 * low, 3 * high
        elif 3 * low >= 2:
            low, high = 3 * low - 2, 3 * high - 2
        else:
            return bool(3 * low < 1 or 3 * high > 2)


def value_at(expr: sp.Expr, values: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """`expr` at an `example`, with 1 for each symbol that the example leaves free."""
    return substitute(expr, dict.fromkeys(expr.free_symbols, sp.S.One) | values)
