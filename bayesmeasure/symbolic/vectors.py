"""Formulas for a vector of any length: Xᵢ, (g(Xⱼ))ⱼ, Σⱼ g(Xⱼ), ∏ⱼ g(Xⱼ) and the k-th smallest g(Xⱼ).

A node over a range of indices seals its term. Its arguments are the ends of the range and the parts of the
term that do not move with the index. So code that substitutes into formulas, or splits them into cases,
can never reach the index.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations
from math import comb
from typing import Any, Self

import sympy as sp

from bayesmeasure.core import LimitError, MeasureError
from bayesmeasure.symbolic.algebra import as_fraction, plus, substitute, times
from bayesmeasure.symbolic.nodes import _Leaf

#: An order statistic is written with maxima and minima only if that takes at most so many of them.
_MOST_SUBSETS = 20
#: The index inside a sealed term.
_SEALED = sp.Dummy("j", dummy_index=-500, integer=True)


def new_index() -> sp.Symbol:
    """An index that no formula mentions yet."""
    return sp.Dummy("j", integer=True, nonnegative=True)


def _slot(place: int) -> sp.Symbol:
    return sp.Dummy(f"a{place}", dummy_index=-501 - place, real=True)


class Entry(sp.Expr):
    """``Entry(base, i)`` is entry i of the vector that the symbol `base` stands for."""

    is_commutative = is_real = True

    def __new__(cls, base: sp.Expr, index: Any) -> "Entry":
        return super().__new__(cls, base, sp.S(index))

    @property
    def base(self) -> sp.Symbol:
        return self.args[0]

    @property
    def index(self) -> sp.Expr:
        return self.args[1]

    def _eval_is_integer(self) -> bool | None:
        return self.base.is_integer or None

    def _sympystr(self, printer: Any) -> str:
        return f"{self.base.name}[{printer._print(self.index)}]"

    def _latex(self, printer: Any) -> str:
        place = self.index + 1 if self.index.is_Integer else self.index  # a book counts from 1
        return f"{{{printer._print(self.base)}}}_{{{printer._print(place)}}}"


class _Term(_Leaf):
    """A formula in the sealed index and in numbered slots."""

    def _hashable_content(self) -> tuple[sp.Basic]:
        return (self.value,)


def _fixed_parts(node: sp.Basic, index: sp.Symbol) -> list[sp.Expr]:
    """The largest parts of a formula that hold symbols, but not the index."""
    if isinstance(node, sp.IndexedBase) or not (symbols := node.free_symbols):
        return []
    if index not in symbols and isinstance(node, sp.Expr):
        return [node]
    return [part for arg in node.args for part in _fixed_parts(arg, index)]


class Ranged(sp.Expr):
    """A term for each index j with low ≤ j < high."""

    is_commutative = True
    #: The number of arguments before the slots.
    _heading = 3
    _words = ("", "")

    @classmethod
    def of(cls, term: sp.Basic, index: sp.Symbol, low: Any, high: Any, *more: Any) -> Self:
        """The node for a term in `index`."""
        parts = list(sp.ordered(set(_fixed_parts(term, index))))
        sealed = substitute(term, {index: _SEALED} | {part: _slot(i) for i, part in enumerate(parts)})
        return cls(_Term(sealed), *map(sp.S, (low, high, *more)), *parts)

    @property
    def low(self) -> sp.Expr:
        return self.args[1]

    @property
    def high(self) -> sp.Expr:
        return self.args[2]

    @property
    def length(self) -> sp.Expr:
        return self.high - self.low

    @property
    def is_number(self) -> bool:
        return False

    def at(self, index: Any) -> Any:
        """The term at an index."""
        parts = {_slot(i): part for i, part in enumerate(self.args[self._heading :])}
        return substitute(self.args[0].value, parts | {_SEALED: sp.S(index)})

    def _printed(self, printer: Any) -> list[str]:
        """An index that no symbol here is named after, the term, the ends, and the rank if there is one."""
        taken = {symbol.name for symbol in self.free_symbols}
        j = sp.Symbol(next((name for name in "jilr" if name not in taken), "j'"), integer=True)
        return list(map(printer._print, (j, self.at(j), *self.args[1 : self._heading])))

    def _sympystr(self, printer: Any) -> str:
        j, term, low, high, *rank = self._printed(printer)
        return f"{self._words[0]}({', '.join([*rank, term])} for {low} ≤ {j} < {high})"

    def _latex(self, printer: Any) -> str:
        j, term, low, high, *rank = self._printed(printer)
        above = "".join(f"^{{({k})}}" for k in rank)
        return rf"{self._words[1]}_{{{low} \le {j} < {high}}}{above} \left({term}\right)"


class Total(Ranged):
    """The sum of the terms."""

    is_real = True
    _words = ("sum", r"\sum")

    def _eval_is_integer(self) -> bool | None:
        return self.at(new_index()).is_integer or None


class Prod(Ranged):
    """The product of the terms."""

    is_real = True
    _words = ("prod", r"\prod")


class Ranked(Ranged):
    """``Ranked.of(term, j, low, high, k)`` is the k-th smallest of the terms."""

    is_real = True
    _heading = 4
    _words = ("order", r"\operatorname*{order}")

    @property
    def rank(self) -> sp.Expr:
        return self.args[3]

    def _eval_is_integer(self) -> bool | None:
        return self.at(new_index()).is_integer or None


class Vector(Ranged):
    """The terms themselves, from index 0 on. This is the one node that is not a number."""

    _words = ("", r"\operatorname*{each}")

    def each(self, f: Callable[[Any], sp.Basic]) -> "Vector":
        """The vector of f(term)."""
        return Vector.of(f(self.at(j := new_index())), j, 0, self.length)

    def position(self, index: sp.Expr) -> sp.Expr:
        """An index, of which a negative number counts from the end."""
        if not (index.is_number and index.is_negative):
            return index
        if self.length is sp.oo:
            raise MeasureError("An infinite sequence has no end to count from.")
        return self.length + index

    def part(self, low: sp.Expr, high: sp.Expr) -> "Vector":
        return Vector.of(self.at((j := new_index()) + low), j, 0, high - low)

    def reduced(self, kind: type[Ranged], *more: sp.Expr) -> sp.Expr:
        """A node of this kind over all the terms."""
        if self.length is sp.oo:
            raise MeasureError("This needs finitely many entries. Take a slice first, as in X[:n].sum().")
        if isinstance(term := self.at(j := new_index()), sp.Tuple):
            raise TypeError("The entries are tuples. Choose a number from each with .each(f).")
        node = kind.of(term, j, 0, self.length, *more)
        return written_out(node) if self.length in (0, 1) else node

    def cumsum(self) -> "Vector":
        i, j = new_index(), new_index()
        return Vector.of(Total.of(self.at(j), j, 0, i + 1), i, 0, self.length)


def sequence(base: sp.Symbol, length: Any) -> Vector:
    """The vector that a symbol stands for."""
    return Vector.of(Entry(base, j := new_index()), j, 0, length)


def listed(exprs: Sequence[Any]) -> tuple[Any, ...]:
    """The formulas, with the entries of each vector whose length is a number."""
    parts = (
        map(e.at, range(e.length)) if isinstance(e, Vector) and e.length.is_Integer else [e] for e in exprs
    )
    return tuple(entry for part in parts for entry in part)


def entry_by_entry(operation: Callable[..., sp.Basic], *operands: Any) -> Any:
    """An operation on numbers. Among vectors it acts at each index, where a number combines with each."""
    if not (lengths := [x.length for x in operands if isinstance(x, Vector)]):
        return operation(*operands)
    if unequal := [length for length in lengths if length != lengths[0] and sp.expand(length - lengths[0])]:
        raise MeasureError(f"The vectors have the unequal lengths {lengths[0]} and {unequal[0]}.")
    j = new_index()
    return Vector.of(
        operation(*(x.at(j) if isinstance(x, Vector) else x for x in operands)), j, 0, lengths[0]
    )


class Smallest(sp.Expr):
    """``Smallest(k, *values)`` is the k-th smallest of some values that are written out."""

    is_commutative = is_real = True

    def __new__(cls, rank: Any, *values: sp.Expr) -> Any:
        if (rank := sp.S(rank)) in (1, len(values)) or len(values) == 1:
            return (sp.Min if rank == 1 else sp.Max)(*values, evaluate=len(values) <= 3)
        if rank.is_Integer and not any(value.free_symbols for value in values):
            return sorted(values, key=lambda x: as_fraction(x) or x.evalf(60))[rank - 1]
        return super().__new__(cls, rank, *values)

    def by_extremes(self) -> sp.Expr:
        """The k-th smallest is the least of the maxima of k values."""
        rank, *values = self.args
        if not rank.is_Integer or comb(len(values), rank) > _MOST_SUBSETS:
            raise LimitError(
                f"An order statistic of {len(values)} values needs them to be independent with one law, "
                "and the question to be about order statistics and single entries."
            )
        return sp.Min(*(sp.Max(*few, evaluate=False) for few in combinations(values, rank)), evaluate=False)

    def _sympystr(self, printer: Any) -> str:
        return f"order({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{order}}\left({', '.join(map(printer._print, self.args))}\right)"


def outermost(expr: sp.Basic, kinds: Any = Entry | Ranged) -> list[Any]:
    """The nodes of some kinds that lie inside no other."""
    found, seen, waiting = [], {expr}, [expr]
    for node in waiting:
        if isinstance(node, kinds):
            found.append(node)
            continue
        waiting += (new := [arg for arg in dict.fromkeys(node.args) if arg.args and arg not in seen])
        seen.update(new)
    return found


def written_out(expr: Any, most: float = float("inf")) -> Any:
    """The formula with its sums, products and order statistics of at most so many terms written out."""
    values = {}
    for node in outermost(expr, Total | Prod | Ranked):
        if node.length.is_Integer and node.length <= most:
            terms = [written_out(node.at(node.low + i), most) for i in range(node.length)]
            if isinstance(node, Ranked):
                values[node] = Smallest(node.rank, *terms) if terms else sp.nan
            else:
                values[node] = (plus if isinstance(node, Total) else times)(*terms)
    return substitute(expr, values)


def by_extremes(expr: Any) -> Any:
    """The formula with maxima and minima for each `Smallest`."""
    while nodes := outermost(expr, Smallest):
        expr = expr.xreplace({node: node.by_extremes() for node in nodes})
    return expr


def in_order(values: Sequence[Any], least: Callable[..., Any], greatest: Callable[..., Any], k: int) -> Any:
    """The k-th smallest of some values, by a network of minima and maxima of two."""
    if k in (1, len(values)):
        return reduce(least if k == 1 else greatest, values)
    kept: list[Any] = []  # the k smallest so far, in order
    for value in values:
        for i, old in enumerate(kept):
            kept[i], value = least(old, value), greatest(old, value)
        kept += [value] * (len(kept) < k)
    return kept[-1]
