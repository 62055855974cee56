"""Data of any length that take two values: m of them are a, and the other r are b.

Then Σᵢ g(xᵢ) = m·g(a) + r·g(b), so a claim about sums becomes one about a few symbols. That finds what
fails only for more data than can be written out, as (Σ xᵢ)² ≤ 100·Σ xᵢ² does.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.answers import Substitution, over_data
from bayesmeasure.core import UndecidedError
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import Indicator, Largest, substitute

#: A witness lists every datum if they are at most so many.
_MOST_LISTED = 5000
_UNSUITED = "These sums do not run alike over the same data."


class TwoValues:
    """The `substitution` that gives such data to some formulas, or `UndecidedError`."""

    def __init__(self, exprs: Sequence[sp.Basic]) -> None:
        everything = sp.Tuple(*exprs)
        nodes = everything.atoms(sp.Sum, sp.Product, Largest)
        ranges = {limits[1:] for node in nodes for limits in node.args[1:]}
        if len(ranges) != 1:
            raise UndecidedError(_UNSUITED)
        self.first, self.last = ranges.pop()
        if not self.first.is_Integer or len(self.last.free_symbols) != 1:
            raise UndecidedError(_UNSUITED)
        (self.n,) = self.last.free_symbols
        if not (line := linear(self.last, self.n)) or line[0] != 1:
            raise UndecidedError(_UNSUITED)
        self.counts = sp.symbols("m r", cls=sp.Dummy, integer=True, positive=True)
        self.values = {
            datum.base: [sp.Dummy(name, **{"real": True, **datum.base.label.assumptions0}) for name in "ab"]
            for datum in sp.ordered(everything.atoms(sp.Indexed))
        }
        self.size = {self.n: sum(self.counts) + self.first - 1 - line[1]}
        self._ends = {
            x[i]: pair[k] for x, pair in self.values.items() for k, i in enumerate((self.first, self.last))
        }
        self.substitution = self.size | self._ends | {node: self._value(node) for node in over_data(exprs)}
        if substitute(everything, self.substitution).has(sp.Indexed):
            raise UndecidedError(_UNSUITED)

    def _value(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, sp.Indexed):
            return self._ends.get(node, node)
        term, *inner, (i, _, _) = node.args
        term = node.func(term, *inner) if inner else term
        sums = {part: self._value(part) for part in over_data([term])}
        term = substitute(term, self.size | self._ends | sums)
        term = term.replace(Indicator, lambda condition: sp.Piecewise((1, condition), (0, True)))
        a, b = (substitute(term, {x[i]: pair[k] for x, pair in self.values.items()}) for k in (0, 1))
        if a.has(i):
            raise UndecidedError(_UNSUITED)
        m, r = self.counts
        if isinstance(node, Largest):
            return sp.Max(a, b)
        return m * a + r * b if isinstance(node, sp.Sum) else a**m * b**r

    def witness(self, found: Substitution) -> tuple[Substitution, str]:
        """The user's own symbols and data at some values of the new symbols, and those in words."""
        m, r = (found.get(count, sp.S.One) for count in self.counts)
        n = self.size[self.n].subs(dict(zip(self.counts, (m, r), strict=True)))
        if not sp.check_assumptions(n, self.n):
            raise UndecidedError(f"{self.n} cannot be {n}.")
        places = range(m + r) if m + r <= _MOST_LISTED else (0, m + r - 1)
        pairs = {x: [found.get(value, sp.S.One) for value in pair] for x, pair in self.values.items()}
        data = {x[self.first + i]: pair[int(bool(i >= m))] for x, pair in pairs.items() for i in places}
        words = "".join(
            f", and each {x} is {a}"
            if a == b
            else f", and {x} is {a} up to {x[self.first + m - 1]} and then {b}"
            for x, (a, b) in pairs.items()
        )
        own = {symbol: value for symbol, value in found.items() if not symbol.is_Dummy}
        return {self.n: n} | own | data, f"{self.n} = {n}{words}"
