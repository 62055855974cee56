"""Functions and sets on a charted space: formulas and conditions in one real symbol per coordinate."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import shortest
from bayesmeasure.answers import formula
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import LimitError, MeasureError, UndecidedError, Verdict
from bayesmeasure.domains import FEW_CALLS, Function, points
from bayesmeasure.measures.notation import TexPrinter, text
from bayesmeasure.measures.terms import Region, as_point, holds_almost_everywhere
from bayesmeasure.regions import Constraint, as_condition, facts_of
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
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import as_table
from bayesmeasure.symbolic import Label, Numerical, cancelled_poles, exact, fold, is_number, power, substitute
from bayesmeasure.tables import Column, Table, arithmetic, constant, nodes

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


#: A function that cannot take symbols is called on each value of a variable that has at most this many.
MOST_TABULATED = 1000
#: A variable whose formula has more operations than this is printed by name only.
_LONGEST_SHOWN = 120


def used(omega: Charted, *exprs: sp.Basic) -> frozenset[sp.Symbol]:
    """The coordinates that the formulas mention."""
    return omega.own & set().union(*(expr.free_symbols for expr in exprs))


def composed(omega: Charted, g: sp.Expr, symbols: Sequence[sp.Symbol], parts: Formulas) -> sp.Expr:
    """g(parts). That it has this form is noted, since SymPy may rearrange it past recognition."""
    values = dict(zip(symbols, parts, strict=True))
    if isinstance(g, sp.Piecewise):
        examine = len(g.args) <= 32
        result = by_cases([(substitute(v, values), put_in(c, values, examine)) for v, c in g.args])
    else:
        result = substitute(g, values)
    if omega.used(result) and result not in parts:
        omega.built.setdefault(result, (parts, symbols, g))
    return result


def constant_on(omega: Charted, value: Any) -> sp.Expr:
    return exact(value, "A constant") if is_number(value) else Label(points.key(value))


def operate(omega: Charted, operator: str, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if isinstance(a, Label) or isinstance(b, Label):
        raise TypeError(f"{a if isinstance(a, Label) else b} is a label, and a number is needed here.")
    if operator in ("/", "//", "%") and b == 0:
        raise MeasureError("The divisor is 0 at every outcome.")
    result = OPERATIONS[operator](a, b)
    factors = [a, b, power(b, -1)] if operator == "/" else [a, b] if operator == "*" else []
    for divisor in sp.ordered(cancelled_poles(factors, result)):
        if omega.used(divisor) and omega.chart.almost_everywhere(sp.Ne(divisor, 0)).status == "refuted":
            result = sp.Piecewise((result, sp.Ne(divisor, 0)), (sp.zoo, True))
    return result


def absolute(omega: Charted, a: sp.Expr) -> sp.Expr:
    return sp.Abs(a)


def finite_range(omega: Charted, values: Formulas) -> list[Hashable] | None:
    """The values that are taken with positive probability, if they are few."""
    try:
        table = as_table(omega.chart.law(values), MOST_TABULATED)
    except (LimitError, UndecidedError):
        return None
    return None if table is None else table.keys()


def is_whole(omega: Charted, value: sp.Expr) -> bool:
    """Whether the value is plainly an integer at every outcome."""
    factors = {omega.chart.factor_of[x] for x in omega.used(value)}
    whole = {
        x: sp.Dummy(integer=True)
        for form, place in map(omega.chart.factors.__getitem__, factors)
        for i, x in enumerate(omega.coordinates[place])
        if all(piece.point[i].is_integer for piece in form.pieces)
    }
    return bool(value.xreplace(whole).is_integer)


def call(omega: Charted, f: Function, values: Formulas) -> Formulas:
    # It may need its integers as integers, as math.comb does.
    symbols = tuple(sp.Dummy("y", real=True, integer=omega.is_whole(v) or None) for v in values)

    def justified(constraint: Constraint) -> bool:
        return holds_almost_everywhere(omega.chart.law(values)._raw, symbols, constraint)

    try:
        formulas = as_point(f.made_exact(f.traced(symbols, justified)))
    except Untraceable:
        keys = None if any(value.has(Numerical) for value in values) else omega.finite_range(values)
        if keys is None and f.is_table:
            raise MeasureError(
                "A dict cannot list the infinitely many values here. Use a function."
            ) from None
        formulas = as_point(f.at(symbols, justified)) if keys is None else _value_by_value(f, symbols, keys)
    return tuple(omega.composed(g, symbols, values) for g in formulas)


def from_array(omega: Charted, array: Any) -> Formulas:
    raise LimitError(
        "An array can give a random variable only where the outcomes are listed. Use a function."
    )


def compare(omega: Charted, relation: str, a: sp.Expr, b: sp.Expr) -> sp.Basic:
    return related(a, relation, b)


def preimage(omega: Charted, values: Formulas, region: Region) -> sp.Basic:
    if region.predicate is not None:
        found = omega.call(region.predicate, values)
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
    return as_condition(region.at(values, omega.measure._form.facts))


def cases(omega: Charted, branches: Sequence[tuple[sp.Expr, sp.Basic]], otherwise: sp.Expr) -> sp.Expr:
    return by_cases([*branches, (otherwise, sp.true)])


def at(omega: Charted, values: Formulas, outcome: Any) -> Formulas:
    point = points.coordinates(outcome)
    if len(point) != len(omega.coordinates):
        raise MeasureError(f"An outcome here has {len(omega.coordinates)} coordinates, not {len(point)}.")
    if not omega.chart.contains(point):
        raise MeasureError(f"{points.key(outcome)!r} is not an outcome of this space.")
    return tuple(fold(omega.value_at(value, point)) for value in values)


def value_at(omega: Charted, value: sp.Expr, outcome: Sequence[sp.Expr]) -> sp.Expr:
    """A formula at the outcome with these coordinates."""
    where = dict(zip(omega.coordinates, outcome, strict=True))
    if value not in omega.built:
        return evaluated(value, where)
    parts, symbols, g = omega.built[value]
    return evaluated(g, {y: evaluated(part, where) for y, part in zip(symbols, parts, strict=True)})


def _listed(omega: Charted, exprs: Sequence[sp.Basic]) -> tuple[Table, list[Column]]:
    if (table := omega.measure._table) is None:
        raise LimitError("This space has infinitely many outcomes, so they cannot be listed.")
    columns = dict(zip(omega.coordinates, table.columns, strict=True))
    return table, [nodes.values_of(expr, columns).repeated(len(table)) for expr in exprs]


def array(omega: Charted, values: Formulas, inexact: bool) -> np.ndarray:
    return results.as_array(_listed(omega, values)[1], inexact)


def members(omega: Charted, condition: sp.Basic) -> frozenset[Hashable]:
    table, (inside,) = _listed(omega, [condition])
    return frozenset(table.take(arithmetic.sides(inside, constant(1)) == 0).keys())


def everywhere(omega: Charted, condition: sp.Basic) -> Verdict:
    return omega.chart.everywhere(condition)


def written(omega: Charted, expr: sp.Basic, inexact: bool = False) -> Name:
    """A formula under the names of the coordinates."""
    plain = formula(expr, inexact or omega.inexact).xreplace(omega.printed_names)
    return Name(text(plain), TexPrinter().doprint(plain), names.RELATION)


def show_values(omega: Charted, values: Formulas, name: Name, inexact: bool) -> Name:
    is_formula = len(name.text) > 2 and not set(name.text) & set("[|")  # as X + Y is, but not E[X | Y]
    if is_formula and not any(value in omega.built for value in values):
        return name
    if len(omega.used(*values)) > names.SHOWN or sum(map(sp.count_ops, values)) > _LONGEST_SHOWN:
        return name
    shown = [omega.written(shortest(value, facts_of()), inexact) for value in values]
    return names.equation(name, names.of_names(shown))


def show_in_terms_of(
    omega: Charted, values: Formulas, arguments: dict[Name, sp.Expr], inexact: bool
) -> Name | None:
    through = tuple(arguments.values())
    found = [omega.expressed(value, through) for value in values]
    if None in found or sum(map(sp.count_ops, found)) > _LONGEST_SHOWN:
        return None
    shown = {
        y: Printed(name.text, name.latex)
        for y, name in zip(omega.rewriter(through).symbols, arguments, strict=True)
    }
    plain = [formula(shortest(g, facts_of()), inexact or omega.inexact).xreplace(shown) for g in found]
    return names.of_names([Name(text(g), TexPrinter().doprint(g), names.RELATION) for g in plain])


def has_few_values(omega: Charted, values: Formulas) -> bool:
    is_finite = omega.measure._form.size is not None
    return is_finite or (
        all(map(omega.is_whole, values)) and 0 < len(omega.finite_range(values) or ()) <= FEW_CALLS
    )


def show_set(omega: Charted, condition: sp.Basic) -> Name:
    if condition in (sp.true, sp.false):
        return Name("Ω", r"\Omega") if condition else names.set_of([], 0)
    return omega.written(condition)


def _value_by_value(f: Function, symbols: Formulas, keys: Sequence[Hashable]) -> Formulas:
    """A function on finitely many points as a formula."""
    plain = f if len(keys) <= FEW_CALLS else f.rounding()
    rows = [as_point(f.made_exact(plain(key))) for key in keys]
    if len(set(map(len, rows))) > 1:
        raise MeasureError("The function must return the same number of coordinates at every point.")
    where = [*(equal_to(symbols, points.coordinates(key)) for key in keys[:-1]), sp.true]
    return tuple(sp.Piecewise(*zip(column, where, strict=True)) for column in zip(*rows, strict=True))


class Printed(sp.Symbol):
    """A symbol that only serves to print a coordinate's name."""

    __slots__ = ("latex",)

    def __new__(cls, text: str, latex: str) -> Printed:
        symbol = sp.Symbol.__xnew__(cls, text, real=True)
        symbol.latex = latex
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.name, self.latex), {}

    def _latex(self, printer: Any) -> str:
        return str(self.latex)
