"""Sets go in as SymPy sets, Python sets or predicates, and come back as SymPy sets or sets of labels.

In between, the set A is the constraints that say ``point ∈ A``.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import decide, formula, shortened
from bayesmeasure.callables import Untraceable, where_defined
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Coordinates, Function, containers, is_condition, points
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.measures.terms.nesting import require_shape
from bayesmeasure.regions import (
    ALLOWED,
    CantorSet,
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    alternatives,
    as_condition,
    between,
    bound_of,
    disjoint,
    facts_of,
    integer,
    is_constant,
    linear,
    narrowed,
    nonzero,
    slices,
    smoothed,
    without,
    zero,
)
from bayesmeasure.symbolic import (
    Continuous,
    Counted,
    Discrete,
    Held,
    Label,
    exact,
    has_float,
    substitute,
    without_floats,
)
from bayesmeasure.tables import Objects, Table, arithmetic, constant

Union = list[Conjunction]
_MOST_LISTED = 1000


class Region:
    """A user's set."""

    def __init__(self, members: Any) -> None:
        if isinstance(members, range):
            members = sp.Range(members.start, members.stop, members.step)
        self.predicate = None
        if isinstance(members, set | frozenset):
            self.keys = {points.key(member) for member in members}
        elif callable(members) and not isinstance(members, sp.Set):
            self.predicate = Function(members, "The predicate")
        elif not isinstance(members, sp.Set):
            raise TypeError(
                "A set must be a SymPy set, a Python set or a predicate, such as sp.Interval(0, 1), "
                f"{{1, 2}} or lambda x: x > 0, not {type(members).__name__} {members!r}."
            )
        self.members = members

    @property
    def inexact(self) -> bool:
        return self.predicate.inexact if self.predicate else has_float(self.members)

    @property
    def is_symbolic(self) -> bool:
        listed = self.members if isinstance(self.members, set | frozenset) else [self.members]
        return any(getattr(member, "free_symbols", None) for member in listed)

    def require_shape(self, forms: list[Form]) -> None:
        """Refuse a listed set whose points are nested otherwise than the product was written."""
        for member in self.members if isinstance(self.members, set | frozenset | sp.FiniteSet) else ():
            if points.is_sequence(member) and len(points.flatten(member)) == forms[0].dimension:
                require_shape(member, forms, "The points of the set")

    def as_function(self, table: Table) -> Function:
        """Membership as a predicate on the points of a table.

        It raises `Untraceable` if that rests on symbols.
        """
        if isinstance(self.members, set | frozenset):
            if len(table) and any(len(points.flatten(key)) != table.dimension for key in self.keys):
                raise MeasureError(
                    f"The points here have {table.dimension} coordinates, but those of {self.members} do not."
                )
            holds = Table.of(list(self.keys), [1] * len(self.keys)).membership(table)
            return Function(lambda point: holds(points.key(point)))
        if self.predicate is None:
            return Function(self._holds)
        if len(table) and getattr(self.predicate(table.key(0)), "free_symbols", None):
            raise Untraceable
        return self.predicate

    def mask(self, table: Table) -> np.ndarray | None:
        """Which points of a table of numbers are members, by whole columns.

        None unless the set is made of boxes.
        """
        if (
            not isinstance(self.members, sp.Set)
            or not len(table)
            or self.members.has(sp.S.Rationals)
            or any(isinstance(c, Objects) for c in table.columns)
        ):
            return None
        columns = {sp.Dummy(real=True): column for column in table.columns}
        members = np.zeros(len(table), dtype=bool)
        for where in self.at(tuple(columns), facts_of()):
            inside = np.ones(len(table), dtype=bool)
            for c in where:
                x = next(iter(c.expr.free_symbols), None)
                if (
                    c.relation not in ALLOWED
                    or len(c.expr.free_symbols) != 1
                    or (linear(c.expr, x) or [0])[0] not in (1, -1)
                ):
                    return None
                side, bound = bound_of(c, x)
                inside &= arithmetic.compare(c.relation, *(columns[x], constant(points.key(bound)))[::side])
            members |= inside
        return members

    def _holds(self, point: Any) -> Any:
        union = self.at(points.coordinates(point), facts_of())
        if any(c.expr.free_symbols for where in union for c in where):
            return as_condition(union)
        return any(all(map(decide, where)) for where in union)

    def at(self, point: Coordinates, facts: Facts) -> Union:
        """The disjoint cases in which the point is a member."""
        if not self.predicate:
            return _membership(self.members, point, facts)
        return where_true(self.predicate.at(point), facts)


def where_true(result: Any, facts: Facts) -> Union:
    """The cases in which a predicate's result is true."""
    if isinstance(result, tuple | Label):
        raise TypeError(f"The predicate must return a condition such as x > 0, not {result!r}.")
    return (
        alternatives(where_defined(sp.S(result)), facts)
        if is_condition(result)
        else _only([nonzero(result)], facts)
    )


def _only(constraints: Iterable[Constraint], facts: Facts) -> Union:
    return [] if (where := narrowed(constraints, facts)) is None else [where]


def dimension_of(members: Any) -> int:
    """The number of coordinates of the set's points."""
    if isinstance(members, sp.ProductSet):
        return sum(map(dimension_of, members.args))
    if isinstance(members, sp.FiniteSet | set | frozenset):
        return len(points.flatten(next(iter(members), 0)))
    if isinstance(members, sp.ConditionSet):
        return len(points.flatten(members.sym))
    return (
        dimension_of(members.args[0])
        if isinstance(members, sp.Union | sp.Intersection | sp.Complement)
        else 1
    )


def _mismatch(members: Any, point: Coordinates) -> MeasureError:
    return MeasureError(
        f"The points here have {len(point)} coordinates, but those of the set {members} do not."
    )


def _membership(members: Any, point: Coordinates, facts: Facts) -> Union:
    if isinstance(members, set | frozenset | sp.FiniteSet):
        listed = list(dict.fromkeys(points.coordinates(member) for member in containers.in_order(members)))
        if any(len(member) != len(point) for member in listed):
            raise _mismatch(members, point)
        if len(listed) > _MOST_LISTED and len(point) == 1 and all(member.is_Integer for (member,) in listed):
            return [w for run in _runs(int(k) for (k,) in listed) for w in _membership(run, point, facts)]
        union = [
            w for m in listed for w in _only((zero(a - b) for a, b in zip(point, m, strict=True)), facts)
        ]
        return disjoint(union, facts) if any(e.free_symbols for m in listed for e in m) else union
    if members is sp.S.EmptySet or members is sp.S.UniversalSet:
        return [] if members is sp.S.EmptySet else [()]
    if isinstance(members, sp.Union):
        union = [w for part in members.args for w in _membership(part, point, facts)]
        apart = all(isinstance(part, sp.Interval) for part in members.args) and _are_apart(members.args)
        return union if apart else disjoint(union, facts)
    if isinstance(members, sp.Complement):
        kept, removed = (_membership(part, point, facts) for part in members.args)
        return without(kept, removed, facts)
    if dimension_of(members) != len(point):
        raise _mismatch(members, point)
    if isinstance(members, sp.Intersection | sp.ProductSet):
        union, start = [()], 0
        for part in members.args:
            entries = (
                point
                if isinstance(members, sp.Intersection)
                else point[start : (start := start + dimension_of(part))]
            )
            union = [w + more for w in union for more in _membership(part, entries, facts.given(*w))]
        return union
    if isinstance(members, sp.ConditionSet):
        if not (union := _membership(members.base_set, point, facts)):
            return []
        values = dict(zip(points.flatten(members.sym), point, strict=True))
        condition = substitute(without_floats(members.condition), values)
        return [w + more for w in union for more in alternatives(condition, facts.given(*w))]
    return [] if isinstance(point[0], Label) else _on_the_line(members, point[0], facts)


def _are_apart(intervals: Sequence[sp.Interval]) -> bool:
    """Whether intervals with plain numbers for ends are seen not to touch, by sorting them."""
    if not all(end.is_Number for part in intervals for end in (part.start, part.end)):
        return False
    spans = sorted((float(part.start), float(part.end)) for part in intervals)
    return all(first[1] < second[0] for first, second in pairwise(spans))


def _runs(integers: Iterable[int]) -> Iterator[sp.Range]:
    """Integers as ranges of consecutive ones."""
    for _, group in groupby(enumerate(sorted(integers)), key=lambda pair: pair[1] - pair[0]):
        run = [k for _, k in group]
        yield sp.Range(run[0], run[-1] + 1)


def _on_the_line(members: sp.Set, x: sp.Expr, facts: Facts) -> Union:
    if isinstance(members, sp.Interval):
        low, high = without_floats(members.start), without_floats(members.end)
        ends = (
            *between(low, x, sp.oo, strict=members.left_open),
            *between(-sp.oo, x, high, strict=members.right_open),
        )
        return _only(ends, facts)
    if members in (sp.S.Integers, sp.S.Naturals, sp.S.Naturals0):
        return _only((integer(x), *between(members.inf, x, sp.oo)), facts)
    if isinstance(members, sp.Range):
        start, stop, step = members.args
        first, last = (start, stop - 1) if step > 0 else (stop + 1, start)
        return _only(
            (
                integer((x - (start if start.is_finite is not False else stop)) / step),
                *between(first, x, last),
            ),
            facts,
        )
    if isinstance(members, CantorSet):
        return _only([Constraint(x, "cantor")], facts)
    if members is sp.S.Rationals:
        rational = x.xreplace({held: sp.Rational(held.value) for held in x.atoms(Held)}).is_rational
        if rational is not None or isinstance(x, Continuous):  # the rationals are Lebesgue-null
            return [()] if rational else []
    if isinstance(members, sp.ImageSet) and len(members.lamda.variables) == 1:
        line = linear(without_floats(members.lamda.expr), members.lamda.variables[0])
        if line is not None and line[0] != 0:
            return _membership(members.base_set, ((x - line[1]) / line[0],), facts)
    raise UndecidedError(
        f"Membership of the set {members} cannot be stated by inequalities; use a predicate."
    )


def _of_numbers(numbers: list[Any]) -> sp.FiniteSet:
    """A set of numbers, put straight into SymPy's order, which SymPy itself is slow to find."""
    members = [formula(exact(x), inexact=True) for x in sorted(set(numbers))]
    members.sort(key=lambda member: not member.is_Float)
    result = sp.Basic.__new__(sp.FiniteSet, *members)
    result._args_set = set(members)
    return result


def of_keys(keys: Iterable[Hashable]) -> Any:
    """A finite set of points as a SymPy set, or as a frozenset if it holds labels."""
    keys = list(keys)
    if keys and all(type(key) in (int, bool, float, Fraction) for key in keys):
        return _of_numbers(keys)
    members = [points.coordinates(key) for key in keys]
    if any(isinstance(entry, Label) for member in members for entry in member):
        return frozenset(keys)
    members = [tuple(formula(entry, inexact=True) for entry in member) for member in members]
    return sp.FiniteSet(*(member[0] if len(member) == 1 else member for member in members))


def as_set(union: Iterable[Conjunction], symbols: Sequence[sp.Symbol], facts: Facts) -> Any:
    """The set of the values of the symbols that meet a union of constraints."""
    variables = tuple(Counted(symbol.name) for symbol in symbols)
    renaming = dict(zip(symbols, variables, strict=True))
    whole = (Piece((), shortened(where, facts), point=tuple(symbols)) for where in dict.fromkeys(union))
    regions = [region.at(renaming, *variables) for region in whole]
    keys: list[Hashable] = []
    parts = []
    for region in regions:
        pieces = [
            q
            for p in smoothed(region, facts)
            for q in smoothed(p._replace(where=shortened(p.where, facts)), facts)
        ]
        if all(not (p.variables or p.where) for p in pieces):
            keys += [points.key(p.point) for p in pieces]
        elif len(symbols) > 1 or None in (found := [_on_line(p, facts) for p in pieces]):
            parts.append(_described(region))
        else:
            parts += found
    finite = of_keys(keys)
    if not isinstance(finite, frozenset):
        return sp.Union(finite, *parts)
    if all(part.is_FiniteSet or part.is_empty for part in parts):
        return finite | {points.key(member) for part in parts for member in part}
    raise UndecidedError("This set holds both labels and infinitely many numbers, which no SymPy set can.")


def _described(region: Piece) -> sp.Set:
    """A region as a box if it is one, and otherwise by its condition."""
    own = set(region.variables)
    if len(own) > 1 and all(
        len(c.expr.free_symbols) == 1 and c.expr.free_symbols <= own for c in region.where
    ):
        sides = [
            as_set([tuple(c for c in region.where if c.involves(v))], [v], facts_of())
            for v in region.variables
        ]
        if not any(isinstance(side, frozenset) for side in sides):
            return sp.ProductSet(*sides)
    taken = {str(symbol) for symbol in region.parameters}
    names = [(sp.Dummy if v.name in taken else sp.Symbol)(v.name, real=True) for v in region.variables]
    condition = formula(
        as_condition([region.at(dict(zip(region.variables, names, strict=True))).where]), inexact=True
    )
    if len(names) == 1:
        return sp.ConditionSet(names[0], condition, sp.S.Reals)
    return sp.ConditionSet(tuple(names), condition, sp.S.Reals ** len(names))


def _on_line(piece: Piece, facts: Facts) -> sp.Set | None:
    """The image of a piece with at most one variable, from intervals and lattices.

    None if it is not that simple.
    """
    (value,) = piece.point
    if len(piece.variables) > 1 or isinstance(value, Label):
        return None
    if not piece.variables:
        return _provided(sp.FiniteSet(formula(value, inexact=True)), piece.where)
    (x,) = piece.variables
    special = [c for c in piece.where if c.involves(x) and c.relation not in ALLOWED]
    if any(linear(c.expr, x) is None or c.expr.free_symbols != {x} for c in special) or (
        special and value != x
    ):
        return None
    try:
        found = slices(tuple(c for c in piece.where if c not in special), x, facts)
    except Unsolved:
        return None
    parts = []
    for where, low, high in found:
        ends = formula(low.value, inexact=True), formula(high.value, inexact=True)
        part = sp.Interval(*ends, not low.closed, not high.closed)
        if isinstance(x, Discrete):
            part = _lattice(formula(value), x, *ends)
        for c in special:
            slope, intercept = linear(formula(c.expr), x)  # type: ignore[misc]
            if c.relation.endswith("cantor"):
                other = (
                    CantorSet()
                    if c.expr == x
                    else sp.ImageSet(sp.Lambda(x, (x - intercept) / slope), CantorSet())
                )
            else:
                other = _lattice((x - intercept) / slope, x, -sp.oo, sp.oo)
            part = (
                sp.Complement(part, other, evaluate=False)
                if c.relation.startswith("not")
                else sp.Intersection(part, other, evaluate=False)
            )
        parts.append(_provided(part, where))
    return sp.Union(*parts)


def _lattice(value: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Set:
    if is_constant(high - low) and (high - low).is_finite and high - low < _MOST_LISTED:
        return sp.FiniteSet(*(value.xreplace({k: low + i}) for i in range(high - low + 1)))
    n = sp.Dummy("n", integer=True)
    if low.free_symbols or high.free_symbols:
        indices = sp.Intersection(sp.S.Integers, sp.Interval(low, high), evaluate=False)
    else:
        named = {(-sp.oo, sp.oo): sp.S.Integers, (0, sp.oo): sp.S.Naturals0, (1, sp.oo): sp.S.Naturals}
        indices = named.get((low, high)) or sp.Range(low, high + 1)
    return indices if value == k else sp.ImageSet(sp.Lambda(n, value.xreplace({k: n})), indices)


def _provided(members: sp.Set, where: Conjunction) -> sp.Set:
    """`members` for the values of the parameters that meet `where`, and otherwise ∅."""
    return sp.ConditionSet(sp.Dummy("x"), formula(as_condition([where])), members) if where else members
