"""Draws from a random P ~ DP(α), with P integrated out, come from Pólya's urn:

    X₀ ~ α/α(Ω),      Xₙ | X₀, …, Xₙ₋₁ ~ (α + δ_{X₀} + … + δ_{Xₙ₋₁}) / (α(Ω) + n).

So their law is a sum over the partitions of the draws. A block of size b shares one point, which has the
weight (b − 1)!·α, and the whole is divided by α(Ω)·(α(Ω) + 1)⋯(α(Ω) + n − 1).
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from bayesmeasure.answers import approximate
from bayesmeasure.core import MOST_TIED, LimitError, check
from bayesmeasure.domains import points
from bayesmeasure.measures.notation import NOTATIONS, Notation
from bayesmeasure.measures.operations import OF_FORMULAS, formula_cases, marginal, normalised
from bayesmeasure.measures.summaries import draws
from bayesmeasure.measures.terms import Form, Listed
from bayesmeasure.regions import Case, Piece, terms_in
from bayesmeasure.symbolic import fold, substitute, times
from bayesmeasure.tables import Table

#: An urn with finitely many colours is listed if it has at most this many outcomes.
_MOST_LISTED = 20_000


def rising(a: sp.Expr, n: int) -> sp.Expr:
    """a·(a + 1)⋯(a + n − 1)."""
    return fold(sp.Mul(*(a + i for i in range(n))))


class OverBase(Form):
    """A probability measure that is built from the finite measure α, the `base`."""

    def __init__(self, base: Form) -> None:
        super().__init__(base.conditions, base.inexact, True)
        self.base = base

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return self.base.parameters

    def _parts(self) -> tuple[Sequence[sp.Expr], Sequence[Form]]:
        return (), [self.base]

    def _size(self) -> int | None:
        return None

    def _base_at(self, values: Mapping[Any, Any]) -> Form:
        return self.base.at(values).marked(self._conditions_at(values), self.inexact)


class Urn(OverBase):
    """The law of `count` draws."""

    def __init__(self, base: Form, count: sp.Expr) -> None:
        super().__init__(base)
        self.count = count
        self.dimension = int(count) * base.dimension if count.is_Integer else count * base.dimension

    @cached_property
    def parameters(self) -> set[sp.Symbol]:
        return self.base.parameters | self.count.free_symbols

    def at(self, values: Mapping[Any, Any]) -> Form:
        return urn(self._base_at(values), substitute(self.count, values))

    def _written_out(self) -> list[Piece]:
        if not self.count.is_Integer or self.count > MOST_TIED:
            raise LimitError(
                f"This needs a term for each way in which {self.count} draws can tie, and that is limited to "
                f"{MOST_TIED} draws. Ask about fewer of them."
            )
        n, pieces = int(self.count), []
        scale = 1 / rising(self.base.mass, n)
        for blocks in multiset_partitions(n):
            orders = math.prod(math.factorial(len(block) - 1) for block in blocks)
            block_of = {i: j for j, block in enumerate(blocks) for i in block}
            for choice in product(self.base.pieces, repeat=len(blocks)):
                check(100 * n)
                variables, where, weights, places = zip(*(part.renamed() for part in choice), strict=True)
                point = tuple(entry for i in range(n) for entry in places[block_of[i]])
                pieces.append(
                    Piece(sum(variables, ()), sum(where, ()), times(orders * scale, *weights), point)
                )
        return pieces


def chance_of_counts(counts: Sequence[tuple[sp.Expr, int]], mass: sp.Expr) -> sp.Expr:
    """The chance of one sequence of atoms, from the weight of each under α and how often it comes."""
    return fold(sp.Mul(*(rising(a, k) for a, k in counts)) / rising(mass, sum(k for _, k in counts)))


def urn(base: Form, count: sp.Expr) -> Form:
    """The law of some draws, as a table if it has few outcomes."""
    if count == 1:
        return normalised(base)
    if not count.is_Integer or (
        count and (base.size is None or base.size ** min(int(count), 64) > _MOST_LISTED)
    ):
        return Urn(base, count)
    table = base.table.positive() if count else Table.of([], [])  # type: ignore[union-attr]
    weights = dict(zip(table.keys(), table.weights_list(), strict=True))
    paths = list(product(weights, repeat=int(count)))
    chances = [
        chance_of_counts([(weights[key], k) for key, k in Counter(path).items()], base.mass) for path in paths
    ]
    return Listed(Table.of(list(map(points.key, paths)), chances), base.conditions, base.inexact, True)


@marginal.rule(20, on=Urn)
def by_exchangeability(form: Urn, indices: Sequence[int]) -> Form | None:
    """Any k of the draws have the law of the first k."""
    width = form.base.dimension
    rows = {row: place for place, row in enumerate(dict.fromkeys(i // width for i in indices))}
    if len(rows) == form.count:
        return None
    fewer = urn(form.base, sp.Integer(len(rows))).marked(form.conditions, form.inexact)
    return marginal(fewer, [rows[i // width] * width + i % width for i in indices])


@OF_FORMULAS.rule(5, on=Urn)
def on_the_draws_mentioned(form: Urn, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """Each term of a sum is integrated over the draws that it mentions."""
    width, cases, done = form.base.dimension, [], {}
    terms = [c * term for term, c in terms_in(expr, *symbols).items()] if form.count > 3 else [expr]
    for term in terms:
        rows = dict.fromkeys(i // width for i, x in enumerate(symbols) if x in term.free_symbols) or {0: None}
        if len(rows) == form.count:
            return None
        kept = [symbols[row * width + i] for row in rows for i in range(width)]
        term = term.xreplace(dict(zip(kept, symbols, strict=False)))  # as a term in the first draws
        if term not in done:
            fewer = urn(form.base, sp.Integer(len(rows))).marked(form.conditions)
            done[term] = formula_cases(fewer, symbols[: len(kept)], term)
        cases += done[term]
    diverges = len(terms) > 1 and any(case.value.has(sp.oo, -sp.oo, sp.nan) for case in cases)
    return None if diverges else cases or [Case(sp.S.Zero)]


@draws.rule(20, on=Urn)
def from_urn(form: Urn, n: int, rng: np.random.Generator) -> np.ndarray:
    count, mass = int(form.count), float(approximate(form.base.mass).centre)
    rows = draws(normalised(form.base), n * count, rng).reshape(n, count, form.base.dimension)
    for i in range(1, count):
        repeats = np.flatnonzero(rng.random(n) * (mass + i) < i)
        rows[repeats, i] = rows[repeats, rng.integers(i, size=len(repeats))]
    return rows.reshape(n, form.dimension)


@NOTATIONS.rule(20, on=Urn)
def _urn_written(form: Urn, notation: Notation) -> str:
    return notation.call("PolyaUrn", notation.measure(form.base), notation.value(form.count))
