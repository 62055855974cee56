"""One step from a symbolic state. What holds for it on a region that the chain never leaves holds for all n.

The region is found by induction: of some plausible bounds that hold at the start, those are dropped
that one step can break, until the rest keep each other.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import agree, is_empty, total
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.measures.kernels.markov.recurrences import plain
from bayesmeasure.measures.kernels.markov.transitions import Transition
from bayesmeasure.measures.operations import formula_cases, stand_ins
from bayesmeasure.measures.terms import Form, Pieces, where_positive
from bayesmeasure.measures.wrapped import form_of
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Slice,
    facts_of,
    linear,
    narrowed,
    nonnegative,
    positive,
    slices,
    smoothed,
    without,
)
from bayesmeasure.symbolic import Counted, Discrete, Label, Variable, substitute

#: A start with more atoms than this is not gone through one by one.
_MOST_ATOMS = 200


def is_void(piece: Piece, facts: Facts) -> bool:
    """Whether the piece's region is shown to be null."""
    parts = smoothed(piece._replace(weight=sp.S.One, point=()), facts)
    return all(is_empty(part, facts).status == "proved" for part in parts)


def charged(form: Form, facts: Facts) -> list[Piece]:
    """The pieces of a measure, each cut down to where its weight is not 0."""
    return [piece._replace(where=where) for piece in form.pieces for where in where_positive(piece, facts)]


class Stretch(NamedTuple):
    """The integers from `low` to `high`, on which each jump has one formula for its probability."""

    low: sp.Expr
    high: sp.Expr
    jumps: dict[sp.Expr, sp.Expr]


class Step:
    """K at the symbolic `state`, on a `region` that holds each state that is reached.

    Attributes
    ----------
    cases : list of (conjunction, Form)
        The disjoint cases of the state, each with the law of the next one.
    facts : Facts
        What is taken for granted about the user's symbols.
    value : Measure
        One of the kernel's values.
    """

    def __init__(
        self,
        state: Sequence[Variable],
        region: Conjunction,
        cases: Sequence[tuple[Conjunction, Any]],
        facts: Facts,
    ) -> None:
        self.state, self.region, self.facts, self.value = tuple(state), region, facts, cases[0][1]
        self.cases = [(where, form_of(value)) for where, value in cases]
        self.inexact = any(form.inexact for _, form in self.cases)
        self._means: dict[tuple[sp.Expr, Facts], sp.Expr] = {}

    @cached_property
    def known(self) -> Facts:
        """The facts, together with the region."""
        return self.facts.given(*self.region)

    @cached_property
    def form(self) -> Form | None:
        """The law of the next state, if it has no cases."""
        return self.cases[0][1] if len(self.cases) == 1 else None

    @cached_property
    def moves(self) -> list[Piece]:
        """Pieces whose points are the next state, and whose constraints may involve the present one."""
        return [
            piece.within(*where)
            for where, form in self.cases
            for piece in charged(form, self.known.given(*where))
        ]

    @cached_property
    def has_finite_rows(self) -> bool:
        """Whether each state leads to finitely many."""
        return all(
            isinstance(v, Discrete)
            and all(
                s.low.value.is_finite and s.high.value.is_finite for s in slices(move.where, v, self.known)
            )
            for move in self.moves
            for v in move.variables
        )

    def mean_of(self, expr: sp.Expr, following: Sequence[sp.Symbol], facts: Facts | None = None) -> sp.Expr:
        """∫ expr K(state)(d following). The formula may hold the state too."""
        known = self.known.given(*facts.constraints) if facts else self.known
        cases = []
        for where, form in self.cases:
            inside = form.marked(known.given(*where).constraints)
            cases += [Case(v, where + w) for v, w in formula_cases(inside, following, expr)]
        return total(cases, known)

    def mean(self, g: sp.Expr, facts: Facts | None = None) -> sp.Expr:
        """(Kg)(state), for a formula g in the state."""
        if (key := (g, facts or self.facts)) not in self._means:
            following = stand_ins(len(self.state))
            moved = substitute(g, dict(zip(self.state, following, strict=True)))
            self._means[key] = self.mean_of(moved, following, facts)
        return self._means[key]

    @cached_property
    def increment(self) -> Form | None:
        """The law of the next state less the present one, if that is the same at all states."""
        if self.form is None:
            return None
        pieces = []
        for piece in self.form.pieces:
            for v, x in zip(piece.point, self.state, strict=True):
                if v in piece.variables and (type(v) is not Discrete or type(x) is Discrete):
                    piece = piece.at({v: x + (new := v.fresh())}, new)
            point = tuple(sp.expand(y - x) for y, x in zip(piece.point, self.state, strict=True))
            where = tuple(Constraint(sp.expand(c.expr), c.relation) for c in piece.where)
            pieces.append(piece._replace(where=where, point=point))
            if not pieces[-1].parameters.isdisjoint(self.state):
                return None
        return Pieces(pieces, len(self.state), self.facts.constraints, self.inexact, True)

    def stretches(self, where: Conjunction = (), facts: Facts | None = None) -> list[Stretch] | None:
        """A chain on the integers with finitely many jumps, as stretches in increasing order. Else None.

        A jump is a number, or else it leads to a fixed state.
        """
        x, facts = self.state[0], facts or self.facts
        if len(self.state) > 1 or not isinstance(x, Discrete):
            return None
        found = []
        for case, form in self.cases:
            if form.size is None:
                return None
            flat = tuple(e for piece in _atoms(form) for e in (piece.point[0] - x, piece.weight))
            for part in smoothed(Piece((x,), self.region + where + case, point=(x, *flat)), facts):
                if part.variables and part.point[0] != x:
                    return None
                for ends in _ends(part, x, facts):
                    if ends.where:
                        raise UndecidedError(
                            f"The kernel's cases change their order with {ends.where[0].condition()}. "
                            "Give those symbols numbers."
                        )
                    low, high = ends.low.value, ends.high.value
                    pairs = zip(part.point[1::2], part.point[2::2], strict=True)
                    found += _split(Stretch(low, high, _gathered(pairs, x, low, high)), x)
        return _in_order(found, x)


def _atoms(form: Form) -> Sequence[Piece]:
    table: Any = form.table
    pairs = zip(table.keys(), table.weights_list(), strict=True)
    return [Piece(weight=weight, point=points.coordinates(key)) for key, weight in pairs]


def _ends(part: Piece, x: Variable, facts: Facts) -> list[Slice]:
    """The ranges of x in a piece, where it may have been pinned to one value."""
    pinned = () if part.variables else (nonnegative(x - part.point[0]), nonnegative(part.point[0] - x))
    return slices(part.where + pinned, x, facts)


def _gathered(pairs: Any, x: Variable, low: sp.Expr, high: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    jumps: dict[sp.Expr, sp.Expr] = {}
    for jump, weight in pairs:
        jump, weight = (sp.expand(plain(e.subs(x, low))) if low == high else plain(e) for e in (jump, weight))
        jumps[jump] = jumps.get(jump, 0) + weight
    return {jump: weight for jump, weight in jumps.items() if sp.cancel(weight) != 0}


def _split(stretch: Stretch, x: Variable) -> list[Stretch]:
    """The stretch, with each end at which some probability vanishes as a stretch of its own."""
    low, high, jumps = stretch
    is_pair = high - low == 1  # on which a jump to a fixed state is a jump by one as well
    for end, rest in ((low, (low + 1, high)), (high, (low, high - 1))):
        if low == high or not end.is_finite:
            continue
        if len(at_end := _gathered(jumps.items(), x, end, end)) < len(jumps) or is_pair:
            single, others = (
                Stretch(end, end, at_end),
                _split(Stretch(*rest, _gathered(jumps.items(), x, *rest)), x),
            )
            return [single, *others] if end == low else [*others, single]
    return [stretch]


def _in_order(stretches: list[Stretch], x: Variable) -> list[Stretch] | None:
    """The stretches from left to right, with like neighbours joined. None if they leave a gap."""
    by_start = {sp.expand(s.low): s for s in stretches}
    firsts = by_start.keys() - {sp.expand(s.high + 1) for s in stretches}
    if len(firsts) != 1:
        return None
    ordered = [by_start.pop(firsts.pop())]
    while (following := by_start.pop(sp.expand(ordered[-1].high + 1), None)) is not None:
        last = ordered[-1]
        if last.jumps == _gathered(following.jumps.items(), x, last.low, last.high):
            following = following._replace(low=ordered.pop().low)
        elif following.jumps == _gathered(last.jumps.items(), x, following.low, following.high):
            following = ordered.pop()._replace(high=following.high)
        ordered.append(following)
    return None if by_start else [part for stretch in ordered for part in _split(stretch, x)]


def step_of(transition: Transition, start: Form | None) -> Step | None:
    """The step on what the chain can reach from a law, or on the kernel's domain, or None."""
    if start not in transition.steps:
        transition.steps[start] = (
            None if transition.function.is_table or transition.matrix else _read(transition, start)
        )
    return transition.steps[start]


def _read(transition: Transition, start: Form | None) -> Step | None:
    facts = facts_of() if start is None else start.facts
    origins = [] if start is None else _origins(start)
    width = len(transition.function.names) if start is None else start.dimension
    if any(e.has(Label) for piece in origins for e in piece.point):
        return None
    if start is None:
        probe = tuple(Counted() for _ in range(width))
        union = [] if transition.region is None else transition.region.at(probe, facts)
        whole = [bool(union) and all(facts_of(w).is_integer(x) for w in union) for x in probe]
    else:
        whole = [all(facts.is_integer(piece.point[i]) for piece in origins) for i in range(width)]
    names = transition.function.names if len(transition.function.names) == width else ["x"] * width
    while True:
        state = tuple((Discrete if w else Counted)(name) for w, name in zip(whole, names, strict=True))
        domain: list[Conjunction] = [()] if transition.region is None else transition.region.at(state, facts)
        try:
            paths = transition.function.paths(state, facts.given(*domain[0]) if len(domain) == 1 else facts)
        except MeasureError:  # it may fail only at states that are never reached
            return None
        forms = [(path.where, form_of(path.result)) for path in paths if path.result is not None]
        if not forms or any(form.dimension != width for _, form in forms):
            return None
        ends = [(facts.given(*w, *p.where), p.point) for w, form in forms for p in form.pieces]
        kept = [w and all(known.is_integer(point[i]) for known, point in ends) for i, w in enumerate(whole)]
        if kept == whole:
            break
        whole = kept
    if any(e.has(Label) for _, point in ends for e in point):
        return None
    facts = facts.given(*(c for _, form in forms for c in form.conditions if not c.involves(*state)))
    if start is None:
        region = domain[0] if len(domain) == 1 else ()
        if transition.region is None and len(forms) == 1:
            region = tuple(c for c in forms[0][1].conditions if c.involves(*state))
    else:
        region = _invariant(state, origins, forms, [c for where in domain for c in where], facts)
    return _checked(state, region, paths, domain, facts)


def _origins(start: Form) -> list[Piece]:
    """Pieces that cover the starting law."""
    if start.size is None or start.size <= _MOST_ATOMS:
        return charged(start, start.facts)
    columns = [column.exprs() for column in start.table.columns]  # type: ignore[union-attr]
    return [Piece(point=point) for point in zip(*columns, strict=True)]


def _candidates(
    state: Sequence[Variable],
    origins: list[Piece],
    forms: list[tuple[Conjunction, Form]],
    domain: list[Constraint],
) -> Iterator[Constraint]:
    """Bounds that may hold for ever: what the kernel needs or tests, and what holds at the start."""
    mentioned = [*domain, *(c for where, form in forms for c in (*where, *form.conditions))]
    edges = [c.expr for c in mentioned if c.involves(*state) and not c.relation.endswith("integer")]
    edges += [part for edge in edges for part in sp.fraction(sp.together(edge))]
    for piece in (piece for _, form in forms for piece in form.pieces):
        for node in sp.Tuple(*piece.point).atoms(sp.Max, sp.Min, sp.Mod):
            bounds = [node.args[1] - 1] if isinstance(node, sp.Mod) else node.args
            edges += [
                x - b for b in bounds if b.free_symbols.isdisjoint((*state, *piece.variables)) for x in state
            ]
    for piece in (origins[0], origins[-1]):
        edges += [x - e for x, e in zip(state, piece.point, strict=True) if not e.has(Variable)]
    edges += [*state, *(x - 1 for x in state)]
    for edge in dict.fromkeys(edges):
        if not edge.free_symbols.isdisjoint(state) and all(
            linear(edge, x) for x in edge.free_symbols & {*state}
        ):
            yield from (bound(side * edge) for side in (1, -1) for bound in (positive, nonnegative))


def _invariant(
    state: Sequence[Variable],
    origins: list[Piece],
    forms: list[tuple[Conjunction, Form]],
    domain: list[Constraint],
    facts: Facts,
) -> Conjunction:
    def keeps(bound: Constraint, piece: Piece) -> bool:
        after = bound.at(dict(zip(state, piece.point, strict=True)))
        return facts.given(*piece.where).holds(after) or is_void(piece.within(after.negated()), facts)

    bounds = dict.fromkeys(_candidates(state, origins, forms, domain))
    kept = tuple(bound for bound in bounds if all(keeps(bound, piece) for piece in origins))
    while True:
        moves = [
            Piece(tuple(state), kept + where).then(piece)
            for where, form in forms
            if narrowed(where, facts.given(*kept)) is not None
            for piece in charged(form, facts.given(*kept, *where))
        ]
        if (left := tuple(bound for bound in kept if all(keeps(bound, move) for move in moves))) == kept:
            return narrowed(reversed(narrowed(kept, facts) or ()), facts) or ()
        kept = left


def _checked(
    state: Sequence[Variable],
    region: Conjunction,
    paths: Sequence[Any],
    domain: list[Conjunction],
    facts: Facts,
) -> Step | None:
    """The step, if the kernel is defined and Markov all over the region."""
    whole, cases = Piece(tuple(state), region, point=tuple(state)), []
    if not all(is_void(whole._replace(where=where), facts) for where in without([region], domain, facts)):
        return None
    for where, value, needs, _ in paths:
        if where and is_void(whole.within(*where), facts):
            continue
        if value is None:
            return None
        form, here = form_of(value), whole.within(*where)
        needed = (c for c in (*needs, *form.conditions) if not facts.given(*here.where).holds(c))
        if not all(is_void(here.within(c.negated()), facts) for c in needed):
            return None
        if not form.normalised and agree(here, form.mass, sp.S.One, facts, form.inexact).status == "refuted":
            return None
        cases.append((narrowed(where, facts.given(*region)) or (), value))
    return Step(state, region, cases, facts) if cases else None
