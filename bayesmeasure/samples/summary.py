"""Formulas in entries, sums and order statistics, rewritten in the statistics of disjoint segments.

The indices that the formulas mention cut each plate into segments, which are independent given the scalar
variables. So X₀ / Σⱼ Xⱼ is x / (x + s), with x from the segment [0, 1) and s the sum over [1, n).
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, cmp_to_key
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import is_finite, total
from bayesmeasure.core import rest_on
from bayesmeasure.domains import points
from bayesmeasure.integration import integrate
from bayesmeasure.measures import families
from bayesmeasure.measures.operations import formula_cases, multiplied
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import (
    INFINITE,
    Conjunction,
    Piece,
    between,
    facts_of,
    integer,
    nonnegative,
    positive,
    terms_in,
)
from bayesmeasure.samples.design import Design, Irreducible, pinned
from bayesmeasure.symbolic import (
    Discrete,
    Entry,
    Numerical,
    Prod,
    Ranged,
    Ranked,
    Total,
    Vector,
    apart,
    fold,
    new_index,
    outermost,
    plus,
    power,
    provenance_in,
    substitute,
    times,
)

#: The index of the terms in a segment.
INDEX = new_index()


class Statistic(NamedTuple):
    """The sum, the product or an order statistic of a term in a segment's `entries` and in `INDEX`."""

    kind: type[Ranged]
    term: sp.Expr
    rank: sp.Expr | None = None


class Segment:
    """The entries low ≤ j < high of some plates, with a symbol for each statistic that is needed of them."""

    def __init__(self, design: Design, bases: Sequence[sp.Symbol], low: sp.Expr, high: sp.Expr) -> None:
        self.design, self.bases, self.low, self.high = design, tuple(bases), low, high
        self.is_single = design.is_same(high, low + 1)
        self.length = sp.S.One if self.is_single else sp.expand(high - low)
        #: One entry of each plate: the only one, or a typical one.
        self.entries = tuple(
            sp.Dummy(base.name, real=True, integer=base.is_integer or None) for base in bases
        )
        self.statistics: dict[Statistic, sp.Symbol] = {}

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return self.entries if self.is_single else tuple(self.statistics.values())

    @property
    def is_iid(self) -> bool:
        """Whether the terms of its statistics are identically distributed."""
        plates = (self.design.plates[base] for base in self.bases)
        return all(p.is_iid for p in plates) and not any(s.term.has(INDEX) for s in self.statistics)

    def row_at(self, index: sp.Expr, where: Conjunction = ()) -> Form:
        rows = [self.design.plates[base].row(index) for base in self.bases]
        return multiplied(rows).marked(self.design.known.constraints + where, self.design.inexact)

    @cached_property
    def row(self) -> Form:
        """The law of the `entries`."""
        if self.is_single or all(self.design.plates[base].is_iid for base in self.bases):
            return self.row_at(self.low)
        return self.row_at(INDEX, between(self.low, INDEX, self.high - 1))

    def mean(self, term: sp.Expr) -> sp.Expr:
        """The mean of one term."""
        if term.free_symbols.isdisjoint(self.entries):
            return term
        return total(formula_cases(self.row, self.entries, term), self.row.facts)

    @cached_property
    def two_values(self) -> tuple[sp.Expr, sp.Expr] | None:
        """The values of an entry, if they are the same two numbers for all entries."""
        if len(self.bases) != 1:
            return None
        factor = self.design.plates[self.bases[0]].power.factor
        if factor.law and factor.law.family is families.Bernoulli:
            return sp.S.Zero, sp.S.One
        keys = factor.rows.keys() if isinstance(factor, Listed) and len(factor.rows) == 2 else []
        values = tuple(points.plain(x) for key in keys for x in points.coordinates(key))
        return values if len(values) == 2 and all(x.is_number for x in values) else None

    def summed(self, term: sp.Expr) -> sp.Expr:
        """Σ term over the indices."""
        return summed(term, INDEX, self.low, self.high, self.design)

    def symbol(self, kind: type[Ranged], term: sp.Expr, rank: sp.Expr | None = None) -> sp.Expr:
        if self.is_single:
            return substitute(term, {INDEX: self.low})
        return self.statistics.setdefault(Statistic(kind, term, rank), sp.Dummy("t", real=True))

    def meanings(self) -> dict[sp.Symbol, sp.Expr]:
        """What each symbol stands for."""
        index = self.low if self.is_single else INDEX
        entries = {x: Entry(base, index) for x, base in zip(self.entries, self.bases, strict=True)}
        if self.is_single:
            return entries
        return {
            symbol: kind.of(
                substitute(term, entries), INDEX, self.low, self.high, *[rank] * (rank is not None)
            )
            for (kind, term, rank), symbol in self.statistics.items()
        }


def has_infinite_case(mean: sp.Basic) -> bool:
    """Whether a mean is ±∞ or undefined for some values of its symbols."""
    return mean in INFINITE or (not isinstance(mean, Numerical) and any(map(has_infinite_case, mean.args)))


def is_bounded(mean: sp.Expr) -> bool:
    """False if a mean is ever infinite or undefined, as far as can be told."""
    return not has_infinite_case(mean) and is_finite(mean) is not False


def summed(term: sp.Expr, index: sp.Symbol, low: sp.Expr, high: sp.Expr, design: Design) -> sp.Expr:
    """Σ term over low ≤ index < high."""
    if index not in term.free_symbols:
        return times(high - low, term)
    if (high - low).is_Integer:
        return plus(*(substitute(term, {index: low + i}) for i in range(high - low)))
    j, some = Discrete("j"), nonnegative(sp.expand(high - 1 - low))
    piece, term = Piece((j,), between(low, j, high - 1)), substitute(term, {index: j})
    found = total(integrate(piece, term, design.known.given(some)), design.known.given(some))
    if design.known.holds(some) or (
        (empty := pinned(some.negated(), design.known)) and is_zero(substitute(found, empty), facts_of())
    ):
        return found
    return total(integrate(piece, term, design.known), design.known)


class Span(NamedTuple):
    """A node's term, shifted so that it is in the entries at `INDEX` of the plates `bases`."""

    bases: tuple[sp.Symbol, ...]
    low: sp.Expr
    high: sp.Expr
    term: Any


def span_of(node: Entry | Ranged) -> Span:
    if isinstance(node, Entry):
        return Span((node.base,), node.index, node.index + 1, Entry(node.base, INDEX))
    moving = [inner for inner in outermost(node.at(INDEX)) if INDEX in inner.free_symbols]
    shifts = {sp.expand(inner.index - INDEX) if isinstance(inner, Entry) else INDEX for inner in moving}
    if len(shifts) > 1 or any(shift.has(INDEX) for shift in shifts):
        raise Irreducible(f"The terms of {node} share entries, so they are not independent.")
    shift = shifts.pop() if shifts else 0
    bases = tuple(sp.ordered({inner.base for inner in moving}))
    term = node.at(INDEX - shift)
    term = substitute(term, {e: Entry(e.base, INDEX) for e in outermost(term) if INDEX in e.free_symbols})
    return Span(bases, sp.expand(node.low + shift), sp.expand(node.high + shift), term)


def nodes_in(*exprs: sp.Basic) -> Iterator[Entry | Ranged]:
    """The entries and ranged nodes at any depth, but for the entries that a node ranges over."""
    for node in outermost(sp.Tuple(*exprs)):
        yield node
        yield from nodes_in(*node.args[1:])


def implied(design: Design, *exprs: sp.Basic) -> Conjunction:
    """That the indices and ranks in some formulas lie inside their vectors."""
    # A case that does not depend on the entries may well be the one in which an index lies outside.
    whole = sp.Tuple(*exprs)
    apart = (
        node
        for node in outermost(whole, sp.Piecewise)
        if not sp.Tuple(*(c for _, c in node.args)).has(*design.plates)
    )
    whole = whole.xreplace({node: sp.Dummy(real=True) for node in apart})
    sizes = (p.base for p in outermost(whole, sp.Pow) if p.exp.is_negative and p.base.is_integer)
    found = [
        positive(size) for size in sizes if not size.has(*design.own) and design.facts.is_nonnegative(size)
    ]
    for node in dict.fromkeys(nodes_in(whole)):
        if isinstance(node, Entry):
            gaps, ends = [node.index, design.plates[node.base].length - 1 - node.index], [node.index]
        else:
            gaps, ends = [node.length], [node.low, node.high]
            last = (e for e in outermost(node.at(node.high - 1), Entry) if node.high is not sp.oo)
            gaps += [design.plates[e.base].length - 1 - e.index for e in last]
            first = outermost(node.at(INDEX), Entry)
            gaps += [e.index.xreplace({INDEX: node.low}) for e in first]
        if isinstance(node, Ranked):
            gaps, ends = [*gaps, node.rank - 1, node.length - node.rank], [*ends, node.rank]
        found += [nonnegative(sp.expand(gap)) for gap in gaps if not gap.has(sp.oo)]
        found += [integer(end) for end in ends if not end.is_integer and end is not sp.oo]
    plain = (c for c in dict.fromkeys(found) if c.expr.free_symbols and not c.involves(*design.plates))
    return tuple(c for c in plain if not design.known.holds(c))


class Summary:
    """Some `formulas` in the scalar variables and in the symbols of some `segments`.

    A `Vector` among them cuts the plates, and stays as it is.
    """

    def __init__(self, design: Design, exprs: Sequence[sp.Basic]) -> None:
        self.design = design
        self.spans = {node: span_of(node) for node in nodes_in(*exprs)}
        for span in self.spans.values():
            rest_on(provenance_in(span.term))
            if not design.plates.keys().isdisjoint(span.low.free_symbols | span.high.free_symbols):
                raise Irreducible("An index that depends on the entries themselves is not supported.")
        self._segments: dict[sp.Symbol, tuple[Segment, ...]] = {}
        for bases in self._aligned():
            ends = self._ends([span for span in self.spans.values() if set(span.bases) & set(bases)])
            self._segments |= dict.fromkeys(
                bases, tuple(Segment(design, bases, *pair) for pair in pairwise(ends))
            )
        self.values: dict[sp.Basic, sp.Expr] = {}
        self.formulas = tuple(map(self.rewritten, exprs))

    def _aligned(self) -> list[list[sp.Symbol]]:
        """The plates, in groups whose entries meet in a term."""
        groups: list[set[sp.Symbol]] = []
        for bases in (set(span.bases) for span in self.spans.values() if span.bases):
            apart, joined = sp.sift(groups, bases.isdisjoint, binary=True)
            groups = [*apart, bases.union(*joined)]
        return [list(sp.ordered(group)) for group in groups]

    def _ends(self, spans: list[Span]) -> list[sp.Expr]:
        """The ends of the spans, in order. None lies strictly within a single entry's."""
        ends, design = list(dict.fromkeys(end for span in spans for end in span[1:3])), self.design
        if all(end.is_Number for end in ends):
            return sorted(ends)

        def is_before(a: sp.Expr, b: sp.Expr) -> bool:
            return a is not sp.oo and (b is sp.oo or bool(design.known.holds(nonnegative(sp.expand(b - a)))))

        for span in (span for span in spans if span.high - span.low == 1):
            for end in ends:
                if not is_before(span.high, end):
                    design.at_most(end, span.low)
        for a, b in combinations(ends, 2):
            if not is_before(b, a):
                design.at_most(a, b)
        ends.sort(key=cmp_to_key(lambda a, b: is_before(b, a) - is_before(a, b)))
        return [b for a, b in pairwise([None, *ends]) if a is None or not design.is_same(a, b)]

    def within(self, node: Entry | Ranged) -> list[Segment]:
        """The segments over which a node ranges."""
        bases, low, high, _ = self.spans[node]
        segments, same = self._segments[bases[0]], self.design.is_same
        ends = [*(segment.low for segment in segments), *(segment.high for segment in segments[-1:])]
        if not ends:
            return []
        first, last = (
            ends.index(end) if end in ends else next(i for i, e in enumerate(ends) if same(e, end))
            for end in (low, high)
        )
        return list(segments[first:last])

    @property
    def segments(self) -> list[Segment]:
        """Those on which the formulas may depend."""
        used = set().union(*(value.free_symbols for value in self.values.values()))
        every = dict.fromkeys(segment for found in self._segments.values() for segment in found)
        return [segment for segment in every if segment.statistics or not used.isdisjoint(segment.symbols)]

    @property
    def symbols(self) -> list[sp.Symbol]:
        return [*self.design.symbols, *(x for segment in self.segments for x in segment.symbols)]

    def restored(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the symbols, with what they stand for."""
        meanings = {x: node for segment in self.segments for x, node in segment.meanings().items()}
        while not formula.free_symbols.isdisjoint(meanings):
            formula = substitute(formula, meanings)
        return formula

    def rewritten(self, expr: Any) -> Any:
        """A formula in nodes that were there from the start, in the symbols."""
        nodes = [node for node in outermost(expr) if node in self.spans and not isinstance(node, Vector)]
        for node in nodes:
            if node not in self.values:
                self.values[node] = self._value(node)
        return substitute(expr, {node: self.values[node] for node in nodes})

    def _value(self, node: Entry | Ranged) -> sp.Expr:
        bases, low, high, term = self.spans[node]
        if not isinstance(node, Entry):
            inner = {part: self.rewritten(part) for part in node.args[node._heading :] if part.args}
            term = self.rewritten(substitute(term, inner))
            term = substitute(term, {a: sp.Abs(sp.expand_mul(a.args[0])) for a in term.atoms(sp.Abs)})
        if not bases:
            return self._without_entries(node, term, low, high)
        parts = [
            (s, substitute(term, {Entry(b, INDEX): x for b, x in zip(s.bases, s.entries, strict=True)}))
            for s in self.within(node)
        ]
        if isinstance(node, Entry):
            return parts[0][1]
        if isinstance(node, Ranked):
            return self._ranked([p for p in parts if self.design.at_most(1, p[0].length)], node.rank)
        if isinstance(node, Total):
            return plus(*(_total(*part) for part in parts))
        return times(*(_product(*part) for part in parts))

    def _without_entries(self, node: Ranged, term: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        if isinstance(node, Total):
            return summed(term, INDEX, low, high, self.design)
        if INDEX in term.free_symbols:
            raise Irreducible(f"{node} has no closed form.")
        return power(term, high - low) if isinstance(node, Prod) else term

    def _ranked(self, parts: list[tuple[Segment, sp.Expr]], rank: sp.Expr) -> sp.Expr:
        """The order statistic of a union of segments."""
        design, size = self.design, sp.Add(*(segment.length for segment, _ in parts))
        if not parts:  # in a case that is never used
            return sp.S.Zero
        if len(parts) == 1:
            return _order_statistic(*parts[0], rank)
        if design.is_same(rank, 1) or design.is_same(rank, size):
            is_least = design.is_same(rank, 1)
            each = [_order_statistic(s, term, sp.S.One if is_least else s.length) for s, term in parts]
            return (sp.Min if is_least else sp.Max)(*each, evaluate=False)
        single = next((part for part in parts if part[0].is_single), None)
        if single is None:
            raise Irreducible("An order statistic of overlapping parts of a sample is not supported.")
        # One more entry x turns the k-th smallest into x, held between the (k − 1)-th and the k-th.
        others, value = [part for part in parts if part is not single], _order_statistic(*single, sp.S.One)
        if design.at_most(rank, size - 1):
            value = sp.Min(value, self._ranked(others, rank), evaluate=False)
        return (
            sp.Max(value, self._ranked(others, rank - 1), evaluate=False)
            if design.at_most(2, rank)
            else value
        )


def _total(segment: Segment, term: sp.Expr) -> sp.Expr:
    if segment.is_single:
        return segment.symbol(Total, term)
    if segment.two_values and not term.has(Numerical):  # a line passes through any two points
        (x,), (a, b) = segment.entries, segment.two_values
        at_a, at_b = (substitute(term, {x: value}) for value in (a, b))
        if not sp.Tuple(at_a, at_b).has(*INFINITE, sp.zoo):
            term = at_a + fold((at_b - at_a) / (b - a)) * (x - a)
    parts = terms_in(term, *segment.entries, INDEX).items()
    return plus(
        *(
            times(
                c,
                segment.summed(g) if g.free_symbols.isdisjoint(segment.entries) else segment.symbol(Total, g),
            )
            for g, c in parts
        )
    )


def _product(segment: Segment, term: sp.Expr) -> sp.Expr:
    if segment.is_single:
        return segment.symbol(Prod, term)
    constant, varying = apart(term, *segment.entries, INDEX)
    found = (
        sp.exp(_total(segment, varying.exp)) if isinstance(varying, sp.exp) else segment.symbol(Prod, varying)
    )
    return times(power(constant, segment.length), found)


def _order_statistic(segment: Segment, term: sp.Expr, rank: sp.Expr) -> sp.Expr:
    """An affine map of the terms is taken out. One that falls reverses their order."""
    shift, varying = term.as_independent(*segment.entries, INDEX, as_Add=True)
    scale, varying = apart(varying, *segment.entries, INDEX)
    if segment.design.known.is_positive(-scale):
        rank = segment.length + 1 - rank
    elif not segment.design.known.is_positive(scale):
        scale, varying = sp.S.One, scale * varying
    return shift + scale * segment.symbol(Ranked, varying, sp.expand(rank))
