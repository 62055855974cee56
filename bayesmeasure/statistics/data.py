"""Symbolic data, and statistics of them in a normal form.

Sums are multiplied out, and maxima lose their common shifts and scales. Each sum over a symbolic number of
rows, and each maximum, then becomes one symbol, so that plain algebra shows what a statistic determines.
"""

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import sympy as sp

from bayesmeasure.callables import Untraceable, noting
from bayesmeasure.core import MOST_COORDINATES, LimitError
from bayesmeasure.domains import AnyPoint, Coordinates, Function, granted
from bayesmeasure.measures.operations import stand_ins
from bayesmeasure.measures.terms import as_point
from bayesmeasure.regions import Conjunction, Facts, at, split_logs, terms_in
from bayesmeasure.statistics.experiment import Block
from bayesmeasure.symbolic import (
    Entry,
    Label,
    Prod,
    Ranged,
    Ranked,
    Smallest,
    Total,
    new_index,
    plus,
    sequence,
    substitute,
)


class Data:
    """The data of some blocks: a symbol for each coordinate, or one vector of any length.

    Attributes
    ----------
    point
        What a statistic receives.
    rows
        For each block its rows. A vector has one, its entry at `index`.
    symbols
        All that stands for data: the coordinates, and the sums and maxima met so far.
    parts
        What the symbol for each maximum is a function of.
    """

    def __init__(self, blocks: Sequence[Block], facts: Facts) -> None:
        self.blocks, self.facts, self.index = blocks, facts, new_index()
        self.is_vector = not all(block.count.is_Integer for block in blocks)
        self.parts: dict[sp.Symbol, tuple[sp.Expr, ...]] = {}
        self._names: dict[Hashable, sp.Symbol] = {}
        self.rows: list[list[Coordinates]]
        if self.is_vector:
            if len(blocks) > 1 or blocks[0].row.dimension != 1:
                raise LimitError("A symbolic number of observations must be one sample of numbers.")
            (self.base,), self.entry = stand_ins(1), stand_ins(1)[0]
            self.point: Coordinates = (sequence(self.base, blocks[0].count),)
            self.rows, self.symbols = [[(Entry(self.base, self.index),)]], {self.base, self.entry}
            return
        if (size := sum(int(count) * row.dimension for row, count in blocks)) > MOST_COORDINATES:
            raise LimitError(f"A statistic is read on at most {MOST_COORDINATES:,} coordinates.")
        self.point = stand_ins(size)
        self.symbols, each = set(self.point), iter(self.point)
        self.rows = [
            [tuple(next(each) for _ in range(row.dimension)) for _ in range(count)] for row, count in blocks
        ]

    def afresh(self, facts: Facts) -> "Data":
        """The same symbols, of which only these facts are known."""
        other = copy.copy(self)
        other.facts, other._names = facts, {}
        return other

    def read(self, T: Function) -> Coordinates | None:
        """The formulas of a statistic, or None if it is opaque or gives labels."""
        try:
            with noting():
                result = T.traced(self.point, granted)
                values = (result.vector,) if isinstance(result, AnyPoint) else as_point(T.made_exact(result))
        except Untraceable:
            return None
        return None if any(value.has(Label, sp.Sum, sp.Product) for value in values) else values

    def each(self, k: int, x: Coordinates, expr: Any) -> Iterator[Any]:
        """A formula in the symbols x, at each row of block k."""
        return (substitute(expr, dict(zip(x, row, strict=True))) for row in self.rows[k])

    def total(self, k: int, x: Coordinates, expr: sp.Expr) -> sp.Expr:
        """Its sum over those rows."""
        terms = list(self.each(k, x, expr))
        return Total.of(terms[0], self.index, 0, self.blocks[0].count) if self.is_vector else plus(*terms)

    def greatest(self, terms: Sequence[sp.Expr]) -> sp.Expr:
        """The largest of some formulas at rows."""
        if self.is_vector:
            terms = [Ranked.of(t, self.index, 0, n := self.blocks[0].count, n) for t in terms]
        return terms[0] if len(terms) == 1 else sp.Max(*terms, evaluate=False)

    def assume(self, k: int, x: Coordinates, where: Conjunction) -> None:
        """Record what holds of every row of block k."""
        for row in [(self.entry,)] if self.is_vector else self.rows[k]:
            self.facts = self.facts.given(*at(where, dict(zip(x, row, strict=True))))

    def moved(self, expr: sp.Expr, maps: Sequence[Callable[[Coordinates], Coordinates]]) -> sp.Expr:
        """A statistic after a map of the rows of each block."""
        if not self.is_vector:
            pairs = ((row, move(row)) for rows, move in zip(self.rows, maps, strict=True) for row in rows)
            return _rebuilt(expr, {x: y for row, new in pairs for x, y in zip(row, new, strict=True)})
        values = {}
        for node in expr.atoms(Entry, Ranged):
            if isinstance(node, Entry):
                values[node] = maps[0]((node,))[0]
            else:
                term, more = (
                    self.moved(node.at(j := new_index()), maps),
                    [node.rank] if isinstance(node, Ranked) else [],
                )
                values[node] = type(node).of(term, j, node.low, node.high, *more)
        return _rebuilt(expr, values)

    def normal(self, expr: Any) -> Any:
        """The formula in normal form."""
        if not expr.args or expr.free_symbols.isdisjoint(self.symbols):
            return expr
        if isinstance(expr, Entry | Ranged):
            return self._of_vector(expr)
        if isinstance(expr, sp.Max | sp.Min):
            side = 1 if isinstance(expr, sp.Max) else -1
            return side * self._largest([self.normal(t) for arg in expr.args for t in _below(side * arg)])
        args = [self.normal(arg) for arg in expr.args]
        if isinstance(expr, Smallest):
            shift, scale, values = self._standard(args[1:])
            return shift + scale * self._named((args[0], frozenset(values)), values)
        if isinstance(expr, sp.Abs):
            return sp.Abs(sp.factor_terms(sp.expand_mul(args[0])))
        if expr.is_Relational:
            gap = sp.Mul.make_args(sp.factor_terms(sp.expand_mul(args[0] - args[1])))
            return expr.func(sp.Mul(*(f for f in gap if not self.facts.is_positive(f))), 0)
        return expr if args == list(expr.args) else expr.func(*args)

    def _named(self, key: Hashable, parts: Sequence[sp.Expr] = (), nonnegative: bool = False) -> sp.Symbol:
        if key not in self._names:
            self._names[key] = symbol = sp.Dummy("s", real=True, nonnegative=nonnegative or None)
            self.symbols.add(symbol)
            self.parts[symbol] = tuple(parts)
        return self._names[key]

    def _standard(self, values: Sequence[sp.Expr]) -> tuple[sp.Expr, sp.Expr, list[sp.Expr]]:
        """The shift and the positive scale that some values share, and the values without them."""
        split = [terms_in(value, *(value.free_symbols & self.symbols)) for value in values]
        shifts = {terms.get(sp.S.One, sp.S.Zero) for terms in split}
        shift = shifts.pop() if len(shifts) == 1 else sp.S.Zero
        sizes = {
            c if self.facts.is_positive(c) else -c
            for c in {c for terms in split for t, c in terms.items() if t != 1}
        }
        scale = sizes.pop() if len(sizes) == 1 and self.facts.is_positive(min(sizes)) else sp.S.One
        rest = [
            sp.Add(*(t * ((c - shift * int(t == 1)) / scale) for t, c in terms.items())) for terms in split
        ]
        return shift, scale, rest

    def _largest(self, values: list[sp.Expr]) -> sp.Expr:
        if len(values := list(dict.fromkeys(values))) == 1:
            return values[0]
        shift, scale, values = self._standard(values)
        return shift + scale * self._named(
            frozenset(values), values, all(map(self.facts.is_nonnegative, values))
        )

    def _of_vector(self, node: sp.Expr) -> sp.Expr:
        if node.has(self.entry):  # it lies inside another sum, and moves with that one's index
            return node
        if not isinstance(node, Total | Prod | Ranked):
            return self._named(node) if not node.free_symbols - self.symbols - self._sizes else node
        term = self.normal(node.at(self.index).xreplace({self.rows[0][0][0]: self.entry}))
        span = (node.low, node.high)
        if term.has(self.index) or (term.free_symbols & self.symbols and not term.has(self.entry)):
            return self._named(node) if not node.free_symbols - self.symbols - self._sizes else node
        if isinstance(node, Ranked):
            if node.rank in (1, node.length):
                side = 1 if node.rank == node.length else -1
                return side * self._largest([self._ranked(t, span, None) for t in _below(side * term)])
            return self._ranked(term, span, node.rank)
        if isinstance(node, Total):
            return self._summed(term, span)
        if self.facts.is_positive(term):
            return sp.exp(self._summed(sp.log(term, evaluate=False), span))
        return self._over_rows(("prod", span), term)

    @property
    def _sizes(self) -> set[sp.Symbol]:
        return set(self.blocks[0].count.free_symbols)

    def _over_rows(self, how: Hashable, term: sp.Expr) -> sp.Expr:
        """The symbol for a sum, product or rank. It is a function of any other symbols in its term."""
        symbol = self._named((how, term), nonnegative=self.facts.is_nonnegative(term))
        others = sp.ordered(term.free_symbols - self.symbols)
        return (
            sp.Function(f"{symbol.name}{symbol.dummy_index}", real=True)(symbol, *others)
            if term.free_symbols - self.symbols
            else symbol
        )

    def _summed(self, term: sp.Expr, span: tuple[sp.Expr, sp.Expr]) -> sp.Expr:
        terms = terms_in(split_logs(sp.factor_terms(term), self.facts), self.entry).items()
        return sp.Add(
            *(c * (span[1] - span[0] if t == 1 else self._over_rows(("sum", span), t)) for t, c in terms)
        )

    def _ranked(self, term: sp.Expr, span: tuple[sp.Expr, sp.Expr], rank: sp.Expr | None) -> sp.Expr:
        shift, rest = sp.expand_mul(term).as_independent(self.entry, as_Add=True)
        _, scale, (rest,) = self._standard([rest])
        return shift + scale * self._over_rows((rank, span), rest)


def _below(expr: sp.Expr) -> list[sp.Expr]:
    """Formulas whose maximum is this one: |u| is that of u and −u."""
    c, node = expr.as_coeff_Mul()
    if isinstance(node, sp.Max if c > 0 else sp.Min):
        return [t for arg in node.args for t in _below(c * arg)]
    if isinstance(node, sp.Abs) and c > 0:
        return [*_below(c * node.args[0]), *_below(-c * node.args[0])]
    return [expr]


def _rebuilt(expr: Any, values: dict[Any, sp.Expr]) -> Any:
    """`expr` after a substitution, without SymPy's comparison of all pairs in a maximum."""
    if expr in values or not expr.args:
        return values.get(expr, expr)
    args = [_rebuilt(arg, values) for arg in expr.args]
    return expr.func(*args, evaluate=False) if isinstance(expr, sp.Max | sp.Min) else expr.func(*args)
