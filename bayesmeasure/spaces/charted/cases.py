"""A function of Y matters only almost surely, so it can do without cases and conditions that are null."""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.answers import agree, is_empty
from bayesmeasure.core import QUICK, LimitError, UndecidedError, allowance
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import (
    Conjunction,
    Piece,
    Unsolved,
    alternatives,
    as_condition,
    at,
    facts_of,
    without,
)
from bayesmeasure.spaces.charted.formulas import Formulas
from bayesmeasure.spaces.outcomes import as_table
from bayesmeasure.symbolic import Label, Numerical, substitute
from bayesmeasure.tables import Column, Ratios, arithmetic, nodes

#: A function with more cases than this is a table, and is left as it is.
_MOST_CASES = 8
Branch = tuple[sp.Expr, list[Conjunction]]


def without_idle_cases(g: sp.Expr, symbols: Sequence[sp.Symbol], chart: Chart, given: Formulas) -> sp.Expr:
    """A formula with fewer cases that equals g at almost every value of the `given` formulas."""
    if not isinstance(g, sp.Piecewise) or len(g.args) > _MOST_CASES or g.has(Label, Numerical):
        return g
    try:
        with allowance(2 * QUICK):
            law = chart.law(given)
            if (
                len(symbols) == 1
                and g.free_symbols == set(symbols)
                and law._form.size
                and (table := as_table(law, _MOST_CASES))
            ):
                (ys,), (y,) = table.columns, symbols
                if (polynomial := polynomial_through(ys, nodes.values_of(g, {y: ys}), y)) is not None:
                    return polynomial
            return _Law(law._form, symbols).shortened(g)
    except (UndecidedError, LimitError, Unsolved):
        return g


def polynomial_through(ys: Column, means: Column, y: sp.Symbol) -> sp.Expr | None:
    """The polynomial through all the points, if there is one of degree at most 3 that two more confirm."""
    if not (isinstance(ys, Ratios) and isinstance(means, Ratios)) or len(ys) < 4:
        return None
    some = slice(min(4, len(ys) - 2))
    first = zip(ys.take(some).exprs(), means.take(some).exprs(), strict=True)
    polynomial = sp.expand(sp.interpolate(list(first), y))
    return polynomial if arithmetic.compare("==", nodes.values_of(polynomial, {y: ys}), means).all() else None


class _Law:
    """The law of Y, as a judge of what is null."""

    def __init__(self, form: Form, symbols: Sequence[sp.Symbol]) -> None:
        self.form, self.symbols = form, symbols

    def _on(self, union: list[Conjunction]) -> list[tuple[Piece, dict[sp.Symbol, sp.Expr]]]:
        places = [(piece, dict(zip(self.symbols, piece.point, strict=True))) for piece in self.form.pieces]
        return [(piece.within(*at(where, y)), y) for piece, y in places for where in union]

    def is_null(self, union: list[Conjunction]) -> bool:
        return all(is_empty(piece, self.form.facts).status == "proved" for piece, _ in self._on(union))

    def agree_on(self, union: list[Conjunction], a: sp.Expr, b: sp.Expr) -> bool:
        sides = ((piece, substitute(a, y), substitute(b, y)) for piece, y in self._on(union))
        return all(agree(*side, self.form.facts, False).status == "proved" for side in sides)

    def shortened(self, g: sp.Piecewise) -> sp.Expr:
        branches: list[Branch] = []
        earlier = sp.false
        for value, condition in g.args:
            union = [w for w in alternatives(condition & ~earlier, facts_of()) if not self.is_null([w])]
            branches += [(value, union)] * bool(union)
            earlier |= condition
        # A case goes if another's formula serves there too. The simplest, often at one atom, is tried first.
        for branch in sorted(branches, key=lambda branch: sp.count_ops(branch[0])):
            others = (other for other in branches if other is not branch)
            if heir := next(
                (other for other in others if self.agree_on(branch[1], branch[0], other[0])), None
            ):
                heir[1].extend(branch[1])
                branches = [other for other in branches if other is not branch]
        cases = [
            (value, as_condition(self._widened(union, [w for _, later in branches[i + 1 :] for w in later])))
            for i, (value, union) in enumerate(branches[:-1])
        ]
        return sp.Piecewise(*cases, (branches[-1][0], True)) if branches else g

    def _widened(self, union: list[Conjunction], later: list[Conjunction]) -> list[Conjunction]:
        """The union with the fewest constraints that still keep it off the later cases."""
        found: list[Conjunction] = []
        for where in union:
            if found and self.is_null(without([where], found, facts_of())):
                continue
            for constraint in where:
                rest = tuple(c for c in where if c != constraint)
                where = rest if self.is_null([rest + other for other in later]) else where
            found.append(where)
        return found
