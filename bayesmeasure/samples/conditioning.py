"""Conditional means that need no conditional law.

- Freezing: if K is known and Z is independent of what is known, E[φ(K, Z) | G] = g(K) with g(k) = E φ(k, Z).
- Symmetry: if G cannot tell m exchangeable entries apart, E[g(Xᵢ) | G] = E[Σⱼ g(Xⱼ) | G] / m.
- Sufficiency: known entries tell of the scalar variables only through the sums in their likelihood.
"""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import sympy as sp

from bayesmeasure.answers import decide
from bayesmeasure.measures.terms import canonical_pieces
from bayesmeasure.regions import between, integer, interior, linear, shape_of, terms_in
from bayesmeasure.samples.design import Design, Irreducible
from bayesmeasure.samples.summary import INDEX, Segment, Summary, span_of
from bayesmeasure.samples.sums import ends_of, law_of_terms
from bayesmeasure.symbolic import Discrete, Entry, Ranked, Total, Vector, fold, outermost, plus, substitute

#: The mean of a function of at most this many entries with two values is summed over those values.
_MOST_DRAWN = 8


def seen_segments(summary: Summary, generators: Sequence[Any]) -> list[Segment]:
    """The segments all of whose entries are given by the vectors among some generators."""
    found = []
    for vector in (g for g in generators if isinstance(g, Vector)):
        within, term = summary.within(vector), summary.spans[vector].term
        if not isinstance(term, Entry) or any(len(segment.bases) > 1 for segment in within):
            raise Irreducible(
                "Condition on a vector itself, or on statistics, not on a function of each entry."
            )
        found += within
    return found


def plain_generators(generators: Sequence[Any]) -> list[Any]:
    """The same σ-algebra, with X for a vector of partial sums or of affine functions of the entries of X."""
    found = []
    for g in generators:
        if isinstance(g, Vector):
            term = g.at(INDEX)
            if (
                isinstance(term, Total)
                and term.low == 0
                and term.high == INDEX + 1
                and not term.args[3:].count(INDEX)
            ):
                term = term.at(INDEX)
            entries = outermost(term)
            slope = term.xreplace({entries[0]: (x := sp.Dummy())}).diff(x) if len(entries) == 1 else sp.S.Zero
            if slope.is_number and slope != 0 and term.xreplace({entries[0]: sp.S.Zero}).is_number:
                g = Vector.of(entries[0], INDEX, 0, g.length)
        found.append(g)
    return found


def _without_replacement(design: Design, term: sp.Expr, segment: Segment) -> sp.Expr | None:
    """E[term | the count], for entries with two values: they are drawn from an urn that holds the segment."""
    nodes = outermost(term)
    if not segment.two_values or not 0 < len(nodes) <= _MOST_DRAWN:
        return None
    if not all(isinstance(node, Entry) and node.base == segment.bases[0] for node in nodes):
        return None
    if not all(
        design.at_most(segment.low, e.index) and design.at_most(e.index + 1, segment.high) for e in nodes
    ):
        return None
    if any(
        design.at_most(a.index, b.index) & design.at_most(b.index, a.index) for a, b in combinations(nodes, 2)
    ):
        return None
    (a, b), m = segment.two_values, segment.length
    whole = Total.of(Entry(segment.bases[0], INDEX), INDEX, segment.low, segment.high)
    count, parts = fold((whole - m * a) / (b - a)), []
    for values in product((a, b), repeat=len(nodes)):
        ways = [count - i for i in range(values.count(b))] + [m - count - i for i in range(values.count(a))]
        parts.append(sp.Mul(substitute(term, dict(zip(nodes, values, strict=True))), *ways))
    return sp.Add(*parts) / sp.Mul(*(m - i for i in range(len(nodes))))


def symmetrised(
    design: Design, value: sp.Expr, generators: Sequence[sp.Expr]
) -> tuple[sp.Expr, list[sp.Expr]]:
    """A formula with the same conditional mean, in which exchangeable terms are averaged, and those terms."""
    if outermost(sp.Tuple(*generators), Vector):
        return value, []
    coarse = Summary(design, generators)
    classes = [s for s in coarse.segments if not s.is_single and s.is_iid and len(s.bases) == 1]
    symmetric, moved = set(outermost(sp.Tuple(*generators))), []

    def averaged(term: sp.Expr) -> sp.Expr:
        for segment in classes:
            if (drawn := _without_replacement(design, term, segment)) is not None:
                moved.append(term)
                return drawn
        if len(nodes := outermost(term)) != 1 or not (isinstance(nodes[0], Entry) or isinstance(term, Total)):
            return term
        bases, low, high, inner = span_of(nodes[0])
        one = substitute(term, {nodes[0]: inner})
        if len(bases) != 1 or one.xreplace({Entry(*bases, INDEX): sp.Dummy()}).has(INDEX, *design.plates):
            return term
        for s in (segment for segment in classes if segment.bases == bases):
            if design.at_most(s.low, low) and design.at_most(high, s.high) and design.at_most(1, s.length):
                moved.append(substitute(one, {INDEX: s.low}))
                return (high - low) / s.length * Total.of(one, INDEX, s.low, s.high)
        return term

    terms = []
    for term, coefficient in terms_in(value, *design.plates).items():
        known, others = sp.sift(sp.Mul.make_args(term), lambda f: set(outermost(f)) <= symmetric, binary=True)
        terms.append(coefficient * sp.Mul(*known) * averaged(sp.Mul(*others)))
    return plus(*terms), moved


def sufficient_sums(segment: Segment) -> list[sp.Expr]:
    """Statistics of a segment through which alone its likelihood depends on the scalar variables."""
    scalars, row = set(segment.design.symbols), segment.row
    if scalars.isdisjoint(row.parameters):
        return []
    entry, ends = Entry(segment.bases[0], INDEX), (segment.low, segment.high)
    pieces = row.pieces if row.law else canonical_pieces(row)
    if all(not piece.variables and piece.point[0].is_number for piece in pieces):
        points = [piece.point[0] for piece in pieces]
        if INDEX not in row.parameters:
            terms = (
                [entry]
                if len(points) == 2
                else [sp.Piecewise((1, sp.Eq(entry, y)), (0, True)) for y in points[1:]]
            )
            return [Total.of(term, INDEX, *ends) for term in terms]
    refusal = Irreducible(
        "The entries have no sufficient sums. Condition on statistics, or fix their number."
    )
    if len(pieces) != 1 or pieces[0].point != pieces[0].variables:
        raise refusal
    (x,), found = pieces[0].variables, []
    for c in (c for c in pieces[0].where if c.involves(x) and c.involves(*scalars)):
        if c.expr.diff(x) not in (1, -1) or not segment.design.at_most(1, segment.length):
            raise refusal
        found.append(Ranked.of(entry, INDEX, *ends, 1 if c.expr.diff(x) == 1 else segment.length))
    shape = shape_of(pieces[0].weight, x, row.facts.given(*interior(pieces[0].where)))
    parts = [(term, c) for term, c in shape.exponent.items()] + [
        (sp.log(b), p) for b, p in shape.powers.items()
    ]
    for term, coefficient in parts:
        if term.has(*scalars) or (coefficient.has(*scalars) and coefficient.has(x)):
            raise refusal
        if coefficient.has(*scalars):
            weights = [weight for weight, c in terms_in(coefficient, INDEX).items() if c.has(*scalars)]
            if any(weight.has(*scalars) for weight in weights):
                raise refusal
            found += [Total.of(weight * substitute(term, {x: entry}), INDEX, *ends) for weight in weights]
    return found


def may_take(design: Design, statistic: sp.Expr, value: sp.Expr) -> bool | None:
    """Whether a number is in the support of a sum of terms that fill an interval; None for anything else."""
    summary = Summary(design, [statistic])
    if (
        len(summary.segments) != 1
        or len((segment := summary.segments[0]).statistics) != 1
        or not segment.is_iid
    ):
        return None
    (((kind, term, _), symbol),) = segment.statistics.items()
    if kind is not Total or not (line := linear(summary.formulas[0], symbol)):
        return None
    law = law_of_terms(segment, term)
    atoms, spread = sp.sift(canonical_pieces(law), lambda piece: not piece.variables, binary=True)
    if len(spread) != 1 or (ends := ends_of(spread[0], law.facts)) is None:
        return None
    if sp.Tuple(*ends, *line, segment.length).has(*design.own):
        return None
    is_discrete, (low, high) = isinstance(spread[0].variables[0], Discrete), ends
    if atoms and (
        is_discrete or not all(law.facts.holds(c) for a in atoms for c in between(low, a.point[0], high))
    ):
        return None
    total, m = (value - line[1]) / line[0], segment.length
    needs = [
        *between(*(end if end.is_infinite else fold(m * end) for end in (low, total / m, high))),
        *[integer(total)] * is_discrete,
    ]
    return all(law.facts.holds(c) is not False and decide(c) is not False for c in needs)
