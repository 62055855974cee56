"""The joint law of order statistics. Of m uniform variables, those of ranks k₁ < k₂ < … have the density

    m! ∏ᵢ (uᵢ − uᵢ₋₁)^(kᵢ − kᵢ₋₁ − 1) / (kᵢ − kᵢ₋₁ − 1)!,    with u₀ = k₀ = 0, and 1 and m + 1 at the top.

Any other sample is the image of a uniform one under its quantile function. Where the law has a density,
u = F(x). At an atom x, u is anywhere between P(X < x) and P(X ≤ x), which allows for ties.
"""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import combinations, pairwise, product
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.integration import mass_of
from bayesmeasure.measures.terms import Form, Pieces, canonical_pieces, recognised
from bayesmeasure.regions import (
    Facts,
    Piece,
    between,
    few_values,
    interior,
    listed,
    narrowed,
    nonnegative,
    positive,
    split_logs,
)
from bayesmeasure.samples.summary import INDEX, Segment
from bayesmeasure.samples.sums import Block, block_of, law_of_terms
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Numerical,
    Ranked,
    build,
    plus,
    power,
    substitute,
    times,
)

#: A discrete variable with at most this many values is taken atom by atom.
_FEW_ATOMS = 24
#: Each rank may fall in each piece of the law, and there may be only so many ways for that.
_MOST_WAYS = 2000
#: A binomial tail is written as a sum if it has at most this many terms.
_MOST_TERMS = 200


class _Part(NamedTuple):
    """A piece of a law, with P(X < x), P(X ≤ x) and P(X > x) at its point x."""

    piece: Piece
    before: sp.Expr
    up_to: sp.Expr
    after: sp.Expr

    @property
    def is_diffuse(self) -> bool:
        return any(isinstance(x, Continuous) for x in self.piece.variables)

    def renamed(self) -> "_Part":
        fresh = {x: x.fresh() for x in self.piece.variables}
        return _Part(self.piece.at(fresh, *fresh.values()), *(substitute(e, fresh) for e in self[1:]))


def _parts(law: Form) -> list[_Part] | None:
    facts, pieces = law.facts, []
    for piece in canonical_pieces(law):
        if len(piece.variables) > 1 or piece.variables not in ((), piece.point):
            return None
        values = few_values(piece, piece.variables[0], facts, _FEW_ATOMS) if piece.variables else None
        pieces += [piece] if values is None else listed(piece, piece.variables[0], values, facts)
    if not all(isinstance(x, Continuous | Discrete) for piece in pieces for x in piece.variables):
        return None
    parts = []
    for piece in pieces:
        (x,), inside = piece.point, facts.given(*interior(piece.where))
        fresh = [other.renamed() for other in pieces]
        before, after = (
            mass_of([p.within(positive(side * (x - p.point[0]))) for p in fresh], inside, patient=False)
            for side in (1, -1)
        )
        part = _Part(piece, before, before, after)
        parts.append(part if part.is_diffuse else part._replace(up_to=tidy(1 - after, inside)))
    return parts


def _at_least(k: sp.Expr, m: sp.Expr, p: sp.Expr, q: sp.Expr) -> sp.Expr:
    """The chance of k or more successes in m trials, where p + q = 1."""
    if p in (0, 1):
        return p

    def chance(j: sp.Expr, choices: sp.Expr) -> sp.Expr:
        return times(sp.expand_func(build(sp.binomial, m, choices)), power(p, j), power(q, m - j))

    fewer, more = (n if n.is_Integer and n <= _MOST_TERMS else sp.oo for n in (k, sp.expand(m - k + 1)))
    if more <= fewer and more is not sp.oo:
        return plus(*(chance(m - j, sp.S(j)) for j in range(more)))
    if fewer is not sp.oo:
        return 1 - plus(*(chance(sp.S(j), sp.S(j)) for j in range(fewer)))
    return build(sp.betainc, k, m - k + 1, 0, p) / build(sp.beta, k, m - k + 1)


def _constant(gaps: Sequence[sp.Expr], m: sp.Expr) -> sp.Expr:
    """m! / ∏ gap!, as a polynomial in m where it is one."""
    *small, large = sorted(gaps, key=lambda gap: gap if gap.is_Integer else sp.oo)
    if all(gap.is_Integer for gap in small) and (falls := sp.expand(m - large)) <= _MOST_TERMS:
        return times(*(m - i for i in range(falls)), *(1 / sp.factorial(gap) for gap in small))
    return times(build(sp.gamma, m + 1), *(1 / build(sp.gamma, gap + 1) for gap in gaps))


def _joint(parts: Sequence[_Part], ranks: Sequence[sp.Expr], m: sp.Expr, facts: Facts) -> Iterator[Piece]:
    """The law of the order statistics where each falls in the part beside its rank."""
    if len(parts) == 1 and not (part := parts[0]).is_diffuse:
        (k,), inside = ranks, facts.given(*part.piece.where)
        from_here = tidy(part.after + part.piece.weight, inside)
        mass = _at_least(k, m, part.up_to, part.after) - _at_least(k, m, part.before, from_here)
        if (
            k == 1
            and part.piece.variables
            and not (ratio := tidy(part.after / from_here, inside)).has(*part.piece.variables)
        ):
            mass = power(from_here, m) * (1 - power(ratio, m))  # a law with no memory, whose shape shows so
        yield part.piece._replace(weight=mass)
        return
    whole, levels = Piece(), []
    for part in parts:
        if part.is_diffuse:
            whole, u = whole.then(part.piece), part.before
        else:
            u = Continuous("u")
            whole = whole.then(part.piece._replace(weight=sp.S.One))
            whole = whole.then(Piece((u,), between(part.before, u, part.up_to)))
        levels.append(u)
    order = []
    for i, (a, b) in enumerate(pairwise(parts)):
        gap = whole.point[i + 1] - whole.point[i]
        tied = not (a.is_diffuse or b.is_diffuse)
        order += [nonnegative(gap), positive(levels[i + 1] - levels[i])] if tied else [positive(gap)]
    if (where := narrowed([*whole.where, *order], facts)) is None:
        return
    top = parts[-1].after if parts[-1].is_diffuse else 1 - levels[-1]
    lengths = [levels[0], *(b - a for a, b in pairwise(levels)), top]
    gaps = [sp.expand(b - a - 1) for a, b in pairwise([0, *ranks, m + 1])]
    yield whole._replace(where=where).times(times(_constant(gaps, m), *map(power, lengths, gaps)))


@block_of.rule(50)
def of_an_extreme_of_unequal_terms(segment: Segment) -> Block | None:
    """P(min > x) = ∏ⱼ P(Xⱼ > x) and P(max ≤ x) = ∏ⱼ P(Xⱼ ≤ x), where that product has a closed form."""
    ((statistic, symbol), *others), same = segment.statistics.items(), segment.design.is_same
    if others or statistic.kind is not Ranked or segment.is_iid or segment.length.is_Integer:
        return None
    is_least, parts = same(statistic.rank, 1), _parts(law := law_of_terms(segment, statistic.term))
    if not (is_least or same(statistic.rank, segment.length)) or not parts or len(parts) > 1:
        return None
    (part,) = parts
    if not part.is_diffuse or any(c.involves(INDEX) for c in part.piece.where):
        return None
    inside = law.facts.given(*interior(part.piece.where))
    logarithm = segment.summed(split_logs(sp.log(part.after if is_least else part.before), inside))
    if logarithm.has(Numerical, sp.Piecewise):
        return None
    density = (-1 if is_least else 1) * sp.exp(logarithm) * logarithm.diff(*part.piece.variables)
    facts = segment.design.known
    piece = part.piece._replace(weight=tidy(density, facts.given(*interior(part.piece.where))))
    return Block(recognised(Pieces([piece], 1, facts.constraints, normalised=True)), [symbol], {})


@block_of.rule(50)
def of_order_statistics(segment: Segment) -> Block | None:
    statistics, design = segment.statistics, segment.design
    terms = {statistic.term for statistic in statistics}
    if len(terms) > 1 or any(s.kind is not Ranked for s in statistics) or not segment.is_iid:
        return None
    symbols: dict[sp.Expr, sp.Symbol] = {}
    for a, b in combinations([s.rank for s in statistics], 2):
        _ = design.at_most(a, b), design.at_most(b, a)  # which settles their order
    values = {}
    for statistic, symbol in statistics.items():
        rank = next((k for k in symbols if design.is_same(k, statistic.rank)), statistic.rank)
        values[symbol] = symbols.setdefault(rank, symbol)
    ranks = sorted(symbols, key=cmp_to_key(lambda a, b: -1 if design.at_most(a, b) else 1))
    law = law_of_terms(segment, *terms)
    if (parts := _parts(law)) is None or len(parts) ** len(ranks) > _MOST_WAYS:
        return None
    if any(e.has(Numerical) for part in parts for e in part[1:]) and len(ranks) > 1:
        return None
    ways = ([part.renamed() for part in way] for way in product(parts, repeat=len(ranks)))
    pieces = [piece for way in ways for piece in _joint(way, ranks, segment.length, law.facts)]
    form = Pieces(pieces, len(ranks), law.conditions, law.inexact, normalised=True)
    return Block(
        recognised(form) if len(pieces) == len(ranks) == 1 else form, [symbols[k] for k in ranks], values
    )
