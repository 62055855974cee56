"""Functions and sets on a charted space: formulas and conditions in one real symbol per coordinate."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import fold, substitute
from bayesmeasure.calculus.constraints import Constraint, as_condition
from bayesmeasure.calculus.nodes import Label, Numerical
from bayesmeasure.calculus.numbers import exact, is_number
from bayesmeasure.calculus.results import formula
from bayesmeasure.callables import Untraceable
from bayesmeasure.errors import LimitError, MeasureError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.applying import as_point, holds_almost_everywhere
from bayesmeasure.measures.finite import Table, arithmetic, nodes
from bayesmeasure.measures.finite.column import Column, constant
from bayesmeasure.measures.functions import FEW_CALLS, Function
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.printers import TexPrinter
from bayesmeasure.measures.printing import text
from bayesmeasure.measures.sets import Region
from bayesmeasure.spaces import names, results
from bayesmeasure.spaces.charted.formulas import (
    OPERATIONS,
    Formulas,
    by_cases,
    equal_to,
    evaluated,
    put_in,
    related,
)
from bayesmeasure.spaces.charted.sums import SummingChart
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes, as_table
from bayesmeasure.verdict import Verdict

#: A function that cannot take symbols is called on each value of a variable that has at most this many.
MOST_TABULATED = 1000


class ChartedFunctions(Outcomes):
    """The functions and sets of a charted space."""

    has_formulas = True

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self.chart, self.inexact, self.whole = SummingChart(measure), measure._form.inexact, sp.true
        self.coordinates = tuple(self.chart.symbols)
        self.own = frozenset(self.coordinates)
        #: Formulas that were built as g(parts), with those parts, symbols for them, and g in the symbols.
        self.built: dict[sp.Expr, tuple[Formulas, Sequence[sp.Symbol], sp.Expr]] = {}

    def used(self, *exprs: sp.Basic) -> frozenset[sp.Symbol]:
        """The coordinates that the formulas mention."""
        return self.own & set().union(*(expr.free_symbols for expr in exprs))

    def composed(self, g: sp.Expr, symbols: Sequence[sp.Symbol], parts: Formulas) -> sp.Expr:
        """g(parts). That it has this form is noted, since SymPy may rearrange it past recognition."""
        values = dict(zip(symbols, parts, strict=True))
        if isinstance(g, sp.Piecewise):
            examine = len(g.args) <= 32
            result = by_cases([(substitute(v, values), put_in(c, values, examine)) for v, c in g.args])
        else:
            result = substitute(g, values)
        if self.used(result) and result not in parts:
            self.built.setdefault(result, (parts, symbols, g))
        return result

    def constant(self, value: Any) -> sp.Expr:
        return exact(value, "A constant") if is_number(value) else Label(points.key(value))

    def operate(self, operator: str, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        if isinstance(a, Label) or isinstance(b, Label):
            raise TypeError(f"{a if isinstance(a, Label) else b} is a label, and a number is needed here.")
        if operator in ("/", "//", "%") and b == 0:
            raise MeasureError("The divisor is 0 at every outcome.")
        return OPERATIONS[operator](a, b)

    def absolute(self, a: sp.Expr) -> sp.Expr:
        return sp.Abs(a)

    def finite_range(self, values: Formulas) -> list[Hashable] | None:
        """The values that are taken with positive probability, if they are few."""
        try:
            table = as_table(self.chart.law(values), MOST_TABULATED)
        except (LimitError, UndecidedError):
            return None
        return None if table is None else table.keys()

    def _is_whole(self, value: sp.Expr) -> bool:
        """Whether the value is plainly an integer at every outcome."""
        factors = {self.chart.factor_of[x] for x in self.used(value)}
        whole = {
            x: sp.Dummy(integer=True)
            for form, place in map(self.chart.factors.__getitem__, factors)
            for i, x in enumerate(self.coordinates[place])
            if all(piece.point[i].is_integer for piece in form.pieces)
        }
        return bool(value.xreplace(whole).is_integer)

    def call(self, f: Function, values: Formulas) -> Formulas:
        # It may need its integers as integers, as math.comb does.
        symbols = tuple(sp.Dummy("y", real=True, integer=self._is_whole(v) or None) for v in values)

        def justified(constraint: Constraint) -> bool:
            return holds_almost_everywhere(self.chart.law(values)._raw, symbols, constraint)

        try:
            formulas = as_point(f.made_exact(f.traced(symbols, justified)))
        except Untraceable:
            keys = None if any(value.has(Numerical) for value in values) else self.finite_range(values)
            if keys is None and f.is_table:
                raise MeasureError(
                    "A dict cannot list the infinitely many values here. Use a function."
                ) from None
            formulas = (
                as_point(f.at(symbols, justified)) if keys is None else _value_by_value(f, symbols, keys)
            )
        return tuple(self.composed(g, symbols, values) for g in formulas)

    def from_array(self, array: Any) -> Formulas:
        raise LimitError(
            "An array can give a random variable only where the outcomes are listed. Use a function."
        )

    def compare(self, relation: str, a: sp.Expr, b: sp.Expr) -> sp.Basic:
        return related(a, relation, b)

    def preimage(self, values: Formulas, region: Region) -> sp.Basic:
        if region.predicate is not None:
            found = self.call(region.predicate, values)
            if len(found) != 1 or isinstance(found[0], Label):
                raise TypeError("A predicate must return a condition such as x > 0.")
            return related(found[0], "!=", sp.S.Zero)
        if isinstance(region.members, set | frozenset):
            members = [points.coordinates(member) for member in region.members]
            if any(len(member) != len(values) for member in members):
                raise MeasureError(
                    f"The points here have {len(values)} coordinates, but those of the set do not."
                )
            return sp.Or(*(equal_to(values, member) for member in members))
        return as_condition(region.at(values, self.measure._form.facts))

    def cases(self, branches: Sequence[tuple[sp.Expr, sp.Basic]], otherwise: sp.Expr) -> sp.Expr:
        return by_cases([*branches, (otherwise, sp.true)])

    def at(self, values: Formulas, outcome: Any) -> Formulas:
        point = points.coordinates(outcome)
        if len(point) != len(self.coordinates):
            raise MeasureError(f"An outcome here has {len(self.coordinates)} coordinates, not {len(point)}.")
        if not self.chart.contains(point):
            raise MeasureError(f"{points.key(outcome)!r} is not an outcome of this space.")
        return tuple(fold(self.value_at(value, point)) for value in values)

    def value_at(self, value: sp.Expr, outcome: Sequence[sp.Expr]) -> sp.Expr:
        """A formula at the outcome with these coordinates."""
        where = dict(zip(self.coordinates, outcome, strict=True))
        if value not in self.built:
            return evaluated(value, where)
        parts, symbols, g = self.built[value]
        return evaluated(g, {y: evaluated(part, where) for y, part in zip(symbols, parts, strict=True)})

    def _listed(self, exprs: Sequence[sp.Basic]) -> tuple[Table, list[Column]]:
        if (table := self.measure._table) is None:
            raise LimitError("This space has infinitely many outcomes, so they cannot be listed.")
        columns = dict(zip(self.coordinates, table.columns, strict=True))
        return table, [nodes.values_of(expr, columns).repeated(len(table)) for expr in exprs]

    def array(self, values: Formulas, inexact: bool) -> np.ndarray:
        return results.as_array(self._listed(values)[1], inexact)

    def members(self, condition: sp.Basic) -> frozenset[Hashable]:
        table, (inside,) = self._listed([condition])
        return frozenset(table.take(arithmetic.sides(inside, constant(1)) == 0).keys())

    def everywhere(self, condition: sp.Basic) -> Verdict:
        return self.chart.everywhere(condition)

    # Printing

    @cached_property
    def _printed_names(self) -> dict[sp.Symbol, sp.Symbol]:
        shown = self.coordinate_names()
        return {x: _Printed(name.text, name.latex) for x, name in zip(self.coordinates, shown, strict=True)}

    def written(self, expr: sp.Basic, inexact: bool = False) -> Name:
        """A formula under the names of the coordinates."""
        plain = formula(expr, inexact or self.inexact).xreplace(self._printed_names)
        return Name(text(plain), TexPrinter().doprint(plain), names.RELATION)

    def show_values(self, values: Formulas, name: Name, inexact: bool) -> Name:
        is_formula = len(name.text) > 2 and not set(name.text) & set("[|")  # as X + Y is, but not E[X | Y]
        if is_formula and not any(value in self.built for value in values):
            return name
        if len(self.used(*values)) > names.SHOWN or sum(map(sp.count_ops, values)) > 120:
            return name
        return names.equation(name, names.of_names([self.written(value, inexact) for value in values]))

    def show_set(self, condition: sp.Basic) -> Name:
        if condition in (sp.true, sp.false):
            return Name("Ω", r"\Omega") if condition else names.set_of([], 0)
        return self.written(condition)


def _value_by_value(f: Function, symbols: Formulas, keys: Sequence[Hashable]) -> Formulas:
    """A function on finitely many points as a formula."""
    plain = f if len(keys) <= FEW_CALLS else f.rounding()
    rows = [as_point(f.made_exact(plain(key))) for key in keys]
    if len(set(map(len, rows))) > 1:
        raise MeasureError("The function must return the same number of coordinates at every point.")
    where = [*(equal_to(symbols, points.coordinates(key)) for key in keys[:-1]), sp.true]
    return tuple(sp.Piecewise(*zip(column, where, strict=True)) for column in zip(*rows, strict=True))


class _Printed(sp.Symbol):
    """A symbol that only serves to print a coordinate's name."""

    __slots__ = ("latex",)

    def __new__(cls, text: str, latex: str) -> "_Printed":
        symbol = sp.Symbol.__xnew__(cls, text, real=True)
        symbol.latex = latex
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.name, self.latex), {}

    def _latex(self, printer: Any) -> str:
        return str(self.latex)
