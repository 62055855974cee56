"""Functions and sets on a charted space: formulas and conditions in one real symbol per coordinate."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from bayesmeasure.calculus.branches import branches
from bayesmeasure.calculus.constraints import as_condition
from bayesmeasure.calculus.facts import facts_of
from bayesmeasure.calculus.nodes import CANONICAL_ORDER, Label, Numerical
from bayesmeasure.calculus.numbers import exact, fold, is_number, power, substitute
from bayesmeasure.calculus.results import formula, truth_of
from bayesmeasure.errors import LimitError, MeasureError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.applying import as_point
from bayesmeasure.measures.finite import Table, arithmetic, nodes
from bayesmeasure.measures.finite.column import Column
from bayesmeasure.measures.formulas import Chart
from bayesmeasure.measures.functions import Function
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.printers import TexPrinter
from bayesmeasure.measures.printing import text
from bayesmeasure.measures.sets import Region
from bayesmeasure.measures.tracing import Untraceable
from bayesmeasure.spaces import names, results
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Outcomes, as_table
from bayesmeasure.verdict import Verdict

Formulas = tuple[sp.Expr, ...]
#: A function that cannot take symbols is called on each value of a variable that has at most this many.
MOST_TABULATED = 1000
_MOST_STEPS = 128


def _add(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """a + b. One more coordinate goes straight to its place in a long sum, which SymPy would sort anew."""
    if a.is_Add and b.is_Symbol and all(term.is_Symbol for term in a.args):
        place = bisect_left(a.args, CANONICAL_ORDER(b), key=CANONICAL_ORDER)
        if b not in a.args[place : place + 1]:
            return sp.Add._from_args((*a.args[:place], b, *a.args[place:]), True)
    return a + b


def _extreme(kind: Any) -> Callable[[sp.Expr, sp.Expr], sp.Expr]:
    def operation(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        args = dict.fromkeys(
            arg for side in (a, b) for arg in (side.args if isinstance(side, kind) else [side])
        )
        return kind(*args, evaluate=len(args) <= 3)  # SymPy would compare each pair of them

    return operation


_OPERATIONS: dict[str, Callable[[sp.Expr, sp.Expr], sp.Expr]] = {
    "+": _add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: sp.floor(a / b),
    "%": lambda a, b: sp.Mod(a, b, evaluate=not a.is_Add or len(a.args) < 5),
    "**": power,
    "max": _extreme(sp.Max),
    "min": _extreme(sp.Min),
}


def related(a: sp.Expr, relation: str, b: sp.Expr) -> sp.Basic:
    """The condition a ∘ b. A step function is compared branch by branch, which leaves plain conditions."""
    for side, other, swapped in ((a, b, False), (b, a, True)):
        if is_step(side) and not other.has(sp.Piecewise):
            cases: list[sp.Basic] = []
            earlier: list[sp.Basic] = []
            for value, condition in side.args:
                holds = related(other, relation, value) if swapped else related(value, relation, other)
                cases.append(sp.And(holds, condition, *earlier) if holds is not sp.false else holds)
                earlier.append(~condition)
            return sp.Or(*cases)
    if (a.has(sp.Piecewise) or b.has(sp.Piecewise)) and _is_small(a, b):
        split = list(branches(a - b, (a - b).free_symbols, facts_of()))
        if not any(gap.has(sp.Piecewise) for gap, _ in split):
            return sp.Or(*(as_condition([where]) & related(gap, relation, sp.S.Zero) for gap, where in split))
    if a.has(sp.nan, sp.zoo) and not a.has(sp.Piecewise):  # an undefined value is equal to nothing
        return sp.S(relation == "!=")
    if (isinstance(a, Label) or isinstance(b, Label)) and relation not in ("==", "!="):
        raise TypeError("Labels have no order.")
    return sp.Rel(a, b, relation, evaluate=len(a.free_symbols) + len(b.free_symbols) < 8)


def _is_small(*exprs: sp.Expr) -> bool:
    """Whether formulas can be split into their cases at little cost."""
    whole = sp.Tuple(*exprs)
    cases = sum(len(node.args) for node in whole.atoms(sp.Piecewise))
    return cases <= 24 and len(whole.free_symbols) <= 4 and not whole.has(Label, Numerical)


def is_step(value: sp.Expr) -> bool:
    """Whether the formula is a short list of constants, each with the condition under which it applies."""
    return (
        isinstance(value, sp.Piecewise)
        and len(value.args) <= _MOST_STEPS
        and not any(b.expr.free_symbols for b in value.args)
    )


def by_cases(branches: Sequence[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """A `Piecewise`. A large one is left alone: SymPy would multiply out the cases in its conditions."""
    live = [(value, condition) for value, condition in branches if condition is not sp.false]
    live = live[: 1 + next((i for i, (_, condition) in enumerate(live) if condition is sp.true), len(live))]
    inner = sum(len(node.args) for _, condition in live for node in condition.atoms(sp.Piecewise))
    if len(live) == 1 or len(live) + inner <= 10:
        return sp.Piecewise(*live)
    return sp.Basic.__new__(sp.Piecewise, *(sp.Basic.__new__(ExprCondPair, *branch) for branch in live))


def _put_in(condition: sp.Basic, values: dict[sp.Symbol, sp.Expr], examine: bool) -> sp.Basic:
    """A substitution in a condition. Among hundreds of cases, there is no time to `examine` each relation."""
    if not isinstance(condition, sp.Rel | sp.And | sp.Or | sp.Not):
        return substitute(condition, values)
    if not condition.is_Relational:
        return condition.func(*(_put_in(arg, values, examine) for arg in condition.args))
    a, b = (substitute(side, values) if examine else side.xreplace(values) for side in condition.args)
    return related(a, condition.rel_op, b) if examine else condition.func(a, b, evaluate=False)


def equal_to(values: Sequence[sp.Expr], point: Sequence[sp.Expr]) -> sp.Basic:
    return sp.And(*(related(value, "==", entry) for value, entry in zip(values, point, strict=True)))


def evaluated(expr: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> Any:
    """A formula at a point, with even those branches chosen that rest on numerical work."""
    result = substitute(expr, values)
    while waiting := [r for r in result.atoms(sp.Rel) if not r.free_symbols and len(r.atoms(sp.Rel)) == 1]:
        result = substitute(result, {relation: sp.S(truth_of(relation)) for relation in waiting})
    return result


class ChartedFunctions(Outcomes):
    """The functions and sets of a charted space."""

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure)
        self.chart, self.inexact, self.whole = Chart(measure), measure._form.inexact, sp.true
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
            result = by_cases([(substitute(v, values), _put_in(c, values, examine)) for v, c in g.args])
        else:
            result = substitute(g, values)
        if self.used(result) and result not in parts:
            self.built.setdefault(result, (parts, symbols, g))
        return result

    def constant(self, value: Any) -> sp.Expr:
        return exact(value, "A constant") if is_number(value) else Label(points.key(value))

    def operate(self, operator: str, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        if isinstance(a, Label) or isinstance(b, Label):
            raise TypeError(f"A label cannot enter arithmetic, as in {a} {operator} {b}.")
        return _OPERATIONS[operator](a, b)

    def absolute(self, a: sp.Expr) -> sp.Expr:
        return sp.Abs(a)

    def finite_range(self, values: Formulas) -> list[Hashable] | None:
        """The values that are taken with positive probability, if they are few."""
        try:
            table = as_table(self.chart.law(values), MOST_TABULATED)
        except (LimitError, UndecidedError):
            return None
        return None if table is None else table.keys()

    def call(self, f: Function, values: Formulas) -> Formulas:
        symbols = tuple(sp.Dummy("y", real=True) for _ in values)
        try:
            return tuple(self.composed(g, symbols, values) for g in as_point(f.made_exact(f.traced(symbols))))
        except Untraceable:
            keys = None if any(value.has(Numerical) for value in values) else self.finite_range(values)
        if keys is None:
            if f.is_table:
                raise MeasureError("A dict cannot list the infinitely many values here. Use a function.")
            return (f.opaque(values),)
        rows = [as_point(f.made_exact(f(key))) for key in keys]
        where = [equal_to(symbols, points.coordinates(key)) for key in keys[:-1]] + [sp.true]
        tables = (sp.Piecewise(*zip(column, where, strict=True)) for column in zip(*rows, strict=True))
        return tuple(self.composed(g, symbols, values) for g in tables)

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
        where = dict(zip(self.coordinates, point, strict=True))
        return tuple(fold(self.value_at(value, where)) for value in values)

    def value_at(self, value: sp.Expr, where: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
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
        return frozenset(table.take(arithmetic.sides(inside, nodes.fixed(sp.true)) == 0).keys())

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
        if (
            not any(map(self.built.__contains__, values))
            and not set(name.text) & set("[|")
            and len(name.text) > 2
        ):
            return name  # the name is the formula already
        if len(self.used(*values)) > names.SHOWN or sum(map(sp.count_ops, values)) > 120:
            return name
        return names.equation(name, names.of_names([self.written(value, inexact) for value in values]))

    def show_set(self, condition: sp.Basic) -> Name:
        if condition in (sp.true, sp.false):
            return Name("Ω", r"\Omega") if condition else names.set_of([], 0)
        return self.written(condition)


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
