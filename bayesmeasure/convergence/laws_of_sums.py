"""What the limit theorems say of each statistic of a long sample, as a formula that can stand in its place.

For independent terms with mean m and variance σ², given the scalar variables, a sum of L of them is

    L·m + o(L)                      almost surely, by the strong law;
    L·m + O(√(L log log L))         almost surely, by the law of the iterated logarithm;
    L·m + √L·σ·Z, Z → Normal(0, 1)  in law, by the central limit theorem.

With these in place, a formula in the sample is one in a few variables, whose limit is found point by point.
"""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import pairwise, product
from typing import Any

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.analysis.large_index import BigO, IndexExpander, Vanishing
from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import is_empty, is_finite
from bayesmeasure.answers.limits import limit_of
from bayesmeasure.convergence.sums import over
from bayesmeasure.convergence.tails import eventually
from bayesmeasure.core import NotIntegrableError
from bayesmeasure.measures import Measure
from bayesmeasure.measures.families import Normal
from bayesmeasure.measures.operations import reduced
from bayesmeasure.measures.terms import Form, recognised, where_positive
from bayesmeasure.regions import Conjunction, Facts, Piece, linear, nonnegative, nonzero, terms_in
from bayesmeasure.samples.cases import as_formula, asked
from bayesmeasure.samples.design import Design
from bayesmeasure.samples.means import mean_of
from bayesmeasure.samples.powers import law_of
from bayesmeasure.symbolic import (
    Axis,
    Continuous,
    Discrete,
    Entry,
    Prod,
    Ranged,
    Ranked,
    Total,
    exact,
    new_index,
    outermost,
    substitute,
    written_out,
)

#: A sum of a fixed number of terms, up to this many, is written out.
_FEW_TERMS = 12


class Sample:
    """A design as its index n grows. Methods raise `Unknown` where a theorem does not apply."""

    def __init__(self, design: Design, n: sp.Symbol, facts: Facts) -> None:
        self.design, self.n, self.facts, self.j = design, n, facts, new_index()
        self.known = facts.given(*design.support)
        self._frozen = design.frozen()

    def limit(self, expr: sp.Expr) -> sp.Expr:
        return limit_of(expr, self.n, self.known)

    def mean(self, term: sp.Expr) -> sp.Expr:
        """The mean given the scalar variables. It is NaN for ∞ − ∞."""
        try:
            value = asked(mean_of, as_formula, self._frozen, term)
        except NotIntegrableError:
            return sp.nan
        signs = IndexExpander.of(value, self.n, self.known)
        while value.is_Piecewise and value.has(sp.oo, -sp.oo, sp.nan) and not value.has(self.j):
            value = next(branch for branch, condition in value.args if signs.holds(condition))
        return value

    def finite_mean(self, term: sp.Expr) -> sp.Expr | None:
        value = self.mean(term)
        return value if not value.has(sp.oo, -sp.oo, sp.nan) and is_finite(value) else None

    def variance(self, term: sp.Expr) -> sp.Expr | None:
        if (first := self.finite_mean(term)) is None or (second := self.finite_mean(term**2)) is None:
            return None
        return tidy(second - first**2, self.known)

    def is_moving(self, node: sp.Expr) -> bool:
        return self.n in node.free_symbols

    def moving(self, expr: sp.Basic) -> list[Any]:
        """The entries and statistics that change with n."""
        return [node for node in outermost(expr) if self.is_moving(node)]

    def _offsets(self, term: sp.Expr) -> set[sp.Expr]:
        """How far from the index j the entries of a term lie."""
        nodes = outermost(term)
        if any(not isinstance(node, Entry) or not (node.index - self.j).is_Integer for node in nodes):
            raise Unknown
        return {node.index - self.j for node in nodes}

    def is_stationary(self, term: sp.Expr) -> bool:
        """Whether the terms have one law, which is free of n."""
        entries = outermost(term, Entry)
        rest = term.xreplace({entry: sp.Dummy() for entry in entries})
        return not rest.has(self.j, self.n) and all(
            (plate := self.design.plates[entry.base]).is_iid and self.n not in plate.power.factor.parameters
            for entry in entries
        )

    def term_of(self, node: Ranged) -> sp.Expr:
        """The term at j, of a node whose range is not random and grows without end."""
        if not self.design.own.isdisjoint(node.low.free_symbols | node.high.free_symbols):
            raise Unknown
        self._offsets(term := node.at(self.j))
        if self.limit(node.length) is not sp.oo:
            raise Unknown
        return term

    def summed(self, term: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """Σ term over low ≤ j < high, for a term with no entries."""
        k = Discrete("k")
        known = self.known.given(nonnegative(high - 1 - low))
        return over(substitute(term, {self.j: k}), Axis(k, low, high - 1), known)

    def linear(self, expr: Any) -> Any:
        """The formula with each sum multiplied out, so that its terms hold nothing that is free of j."""
        values = {}
        for node in outermost(expr := written_out(expr, _FEW_TERMS), Total | Prod):
            term = node.at(self.j)
            if isinstance(node, Prod):
                if self.mean(sp.Piecewise((0, term > 0), (1, True))) != 0:
                    raise Unknown
                values[node] = sp.exp(self.linear(Total.of(sp.log(term), self.j, node.low, node.high)))
                continue
            values[node] = sp.Add(
                *(
                    self.linear(c)
                    * (
                        Total.of(g, self.j, node.low, node.high)
                        if outermost(g)
                        else self.summed(g, node.low, node.high)
                    )
                    for g, c in terms_in(term, self.j).items()
                )
            )
        return substitute(expr, values)

    # Almost surely

    def pathwise(self, expr: Any) -> Any:
        """The formula with what is almost surely true of each part that moves."""
        return substitute(expr, {node: self._path_of(node) for node in self.moving(expr)})

    def _path_of(self, node: Any) -> sp.Expr:
        if isinstance(node, Entry):
            return self._size_of(node)
        term, small = self.term_of(node), Vanishing(self.n)
        if isinstance(node, Ranked):
            if self.limit(node.length / node.high) == 0:  # a short window that moves on keeps being unlucky
                raise Unknown
            return self._quantile(term, self.limit(node.rank / node.length)) + small
        if not self.is_stationary(term):
            return self._by_kolmogorov(node, term)
        if (mean := self.finite_mean(term)) is None:
            raise Unknown
        if self.variance(term) is None:
            return node.length * mean + node.high * small
        return node.length * mean + BigO(sp.sqrt(node.high * sp.log(sp.log(node.high))))

    def _size_of(self, entry: Entry) -> sp.Expr:
        """Xᵢ = o(i^(1/p)) if E|X|ᵖ is finite, by the first lemma of Borel and Cantelli."""
        if self.is_stationary(term := Entry(entry.base, self.j)) and self.limit(entry.index) is sp.oo:
            for p in (8, 2, 1):
                if self.finite_mean(term**p) is not None:
                    return entry.index ** sp.Rational(1, p) * Vanishing(self.n)
        raise Unknown

    def _by_kolmogorov(self, node: Total, term: sp.Expr) -> sp.Expr:
        """Independent terms whose variances add up to V stay within √V·log V of their means."""
        plates = (self.design.plates[entry.base].power.factor for entry in outermost(term, Entry))
        if (
            self.is_moving(term)
            or self.is_moving(node.low)
            or any(self.n in row.parameters for row in plates)
        ):
            raise Unknown
        if len(self._offsets(term)) != 1 or (variance := self.variance(term)) is None:
            raise Unknown
        spread = self.summed(variance, node.low, node.high) + 2
        return self.summed(self.mean(term), node.low, node.high) + BigO(sp.sqrt(spread) * sp.log(spread))

    def _quantile(self, term: sp.Expr, level: sp.Expr) -> sp.Expr:
        """The limit of a quantile of the sample, where the law has just one such quantile."""
        if not self.is_stationary(term):
            raise Unknown
        law = Measure._of(form := recognised(law_of(self._frozen, substitute(term, {self.j: sp.S.Zero}))))
        place = exact(law.quantile(level)) if not (form.law and level in (0, 1)) else _end(form, level)
        is_plain = level in (0, 1) or (form.law and form.law.family.variable is Continuous)
        if place.is_infinite or not (is_plain or self.known.is_positive(exact(law.cdf(place)) - level)):
            raise Unknown
        return place

    def along_swings(self, expr: Any, swing: sp.Symbol) -> Iterator[Any]:
        """The formula along the n at which one of its sums is at the part `swing` of its greatest swing.

        By the law of the iterated logarithm, there are such n for each part between −1 and 1.
        """
        for node in self.moving(expr):
            if not isinstance(node, Total) or self.is_moving(node.low) or not linear(node.high, self.n):
                continue
            term, length = self.term_of(node), node.length
            are_iid = self.is_stationary(term) and len(self._offsets(term)) == 1
            if are_iid and (variance := self.variance(term)) is not None:
                reach = sp.sqrt(2 * variance) * sp.sqrt(length * sp.log(sp.log(length)))
                yield self.pathwise(substitute(expr, {node: length * self.mean(term) + swing * reach}))

    # In law

    def in_law(self, exprs: sp.Tuple) -> list[Piece]:
        """Pieces whose points have the same limit in law as the formulas."""
        exprs = written_out(self._in_segments(exprs), _FEW_TERMS)
        groups: dict[tuple[sp.Expr, sp.Expr], list[Total]] = {}
        for node in self.moving(exprs):
            if isinstance(node, Total) and self._offsets(self.term_of(node)) == {0}:
                groups.setdefault((node.low, node.high), []).append(node)
        values: dict[sp.Expr, sp.Expr] = {}
        noise = Piece()
        for nodes in groups.values():
            normals = [Normal(0, 1)._raw.pieces[0].renamed() for _ in nodes]
            values |= self._jointly_normal(nodes, [piece.point[0] for piece in normals])
            for piece in (p for p in normals if sp.Tuple(*values.values()).has(*p.point)):
                noise = noise.then(piece._replace(point=()))
        exprs = substitute(exprs, values)
        exprs = substitute(exprs, {node: self._path_of(node) for node in outermost(exprs, Ranged)})
        return [piece.then(noise) for piece in self.pieces(exprs)]

    def _in_segments(self, exprs: sp.Tuple) -> sp.Tuple:
        """The formulas with their sums cut so that the ranges of any two are equal or disjoint."""
        totals = {}
        for node in outermost(exprs, Total):
            offsets = self._offsets(term := node.at(self.j))
            shift = offsets.pop() if len(offsets) == 1 else 0
            totals[node] = substitute(term, {self.j: self.j - shift}), node.low + shift, node.high + shift
        signs = IndexExpander.of(exprs, self.n, self.known)
        order = cmp_to_key(lambda a, b: signs.side(signs.expand(sp.S(a) - b)))
        cuts = sorted({sp.expand(end) for _, *ends in totals.values() for end in ends}, key=order)
        values = {
            node: sp.Add(
                *(
                    Total.of(term, self.j, a, b)
                    for a, b in pairwise(cuts)
                    if order(low) <= order(a) < order(b) <= order(high)
                )
            )
            for node, (term, low, high) in totals.items()
        }
        return substitute(exprs, values)

    def _jointly_normal(self, nodes: Sequence[Total], normals: Sequence[sp.Expr]) -> dict[sp.Expr, sp.Expr]:
        """Sums over one range in independent normal variables, by Cholesky's factor of the covariance."""
        if len(nodes) == 1 and not self.is_stationary(nodes[0].at(self.j)):
            return self._by_lyapunov(nodes[0], normals[0])
        terms = {node: node.at(self.j) for node in nodes}
        terms = {
            node: g for node, g in terms.items() if self.is_stationary(g) and self.variance(g) is not None
        }
        rows: dict[sp.Expr, list[sp.Expr]] = {}
        for g in terms.values():
            row: list[sp.Expr] = []
            for h, above in (*rows.items(), (g, row)):
                known = sp.Add(*(a * b for a, b in zip(row, above, strict=False)))
                rest = tidy(self.mean(g * h) - self.mean(g) * self.mean(h) - known, self.known)
                if is_zero(rest, self.known):
                    row.append(sp.S.Zero)
                else:
                    row.append(sp.sqrt(rest) if above is row else rest / above[-1])
            rows[g] = row
        return {
            node: node.length * self.mean(g)
            + sp.sqrt(node.length) * sp.Add(*(a * z for a, z in zip(rows[g], normals, strict=False)))
            for node, g in terms.items()
        }

    def _by_lyapunov(self, node: Total, normal: sp.Expr) -> dict[sp.Expr, sp.Expr]:
        """Unequal terms are normal in the sum, if their fourth moments are small beside its variance."""
        term, ends = node.at(self.j), (node.low, node.high)
        if self.finite_mean(term**4) is None:
            return {}
        mean = self.mean(term)
        variance, fourth = (self.summed(self.mean(sp.expand((term - mean) ** p)), *ends) for p in (2, 4))
        if variance == 0 or self.limit(fourth / variance**2) != 0:
            return {}
        return {node: self.summed(mean, *ends) + sp.sqrt(variance) * normal}

    def is_null(self, where: Conjunction) -> bool:
        """Whether the scalar variables are shown to meet some constraints with probability 0."""
        pieces = self.pieces(sp.Tuple(*(c.expr for c in where)))
        regions = (
            p.within(*(c._replace(expr=e) for c, e in zip(where, p.point, strict=True))) for p in pieces
        )
        return all(is_empty(region, self.facts).status == "proved" for region in regions)

    def pieces(self, exprs: sp.Tuple) -> list[Piece]:
        """The law of formulas in the scalar variables and in single entries, piece by piece."""
        design, entries = self.design, outermost(exprs)
        if any(not isinstance(e, Entry) or not design.own.isdisjoint(e.index.free_symbols) for e in entries):
            raise Unknown
        for i, entry in enumerate(entries):
            twins = (other for other in entries[:i] if other.base == entry.base)
            if not all(eventually(nonzero(entry.index - other.index), self.n, self.facts) for other in twins):
                raise Unknown
        rows: list[Form] = [design.plates[entry.base].row(entry.index) for entry in entries]
        mentioned = sp.Tuple(exprs, *(x for row in rows for x in row.parameters))
        head, symbols = reduced(design.head, design.symbols, [mentioned])
        found = []
        for top in head.pieces if mentioned.has(*symbols) else [Piece()]:
            values = dict(zip(symbols, top.point, strict=False))
            for parts in product(*(row.pieces for row in rows)):
                whole, meanings = top._replace(point=()), dict(values)
                for entry, part in zip(entries, (part.renamed().at(values) for part in parts), strict=True):
                    whole, meanings[entry] = whole.then(part._replace(point=())), part.point[0]
                point = tuple(substitute(expr, meanings) for expr in exprs)
                found += [whole._replace(where=w, point=point) for w in where_positive(whole, self.facts)]
        return found


def _end(form: Form, level: sp.Expr) -> sp.Expr:
    assert form.law is not None
    return sp.S(form.law.family.support(**form.law.params)[int(level)])
