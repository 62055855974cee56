"""Where a formula may change abruptly: at the zeros and turning points of the forms inside it.

A peak of exp(−(x − c)²), a kink of |x − c|, a pole of 1/(x − c) and a jump of [x < c] all lie at c.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas.arithmetic import EPS, Coordinate, Frame, Points, select
from bayesmeasure.quadrature.formulas.compiler import Compiler, constant
from bayesmeasure.quadrature.formulas.smoothness import KINKS, STEPS
from bayesmeasure.quadrature.formulas.zeros import ZeroSearch, polynomial_roots
from bayesmeasure.regions import linear, polynomial
from bayesmeasure.symbolic import Opaque, Pending, RowProduct, Rows, column

#: The most rows of data whose kinks are all followed.
MOST_KINKS = 2_000_000


class Form(NamedTuple):
    """An expression whose zeros matter. At those of a `hard` one the integrand is not smooth."""

    expr: sp.Expr
    hard: bool
    rows: Rows | None


def forms(expr: sp.Basic, rows: Rows | None = None, parent: sp.Basic | None = None) -> Iterator[Form]:
    """The forms inside `expr`. Its `parent` is the nearest node above that is no sum or product."""
    if expr.is_Symbol or expr.is_Add:
        linear_use = parent is None or isinstance(parent, sp.Piecewise | sp.Tuple | RowProduct)
        if not linear_use:
            yield Form(expr, isinstance(parent, KINKS), rows)
    elif expr.is_Relational:
        if {sp.oo, -sp.oo}.isdisjoint(term for side in expr.args for term in sp.Add.make_args(side)):
            yield Form(expr.lhs - expr.rhs, True, rows)
    elif isinstance(expr, sp.Max | sp.Min):
        yield from (Form(a - b, True, rows) for a, b in combinations(expr.args, 2))
    elif isinstance(expr, sp.log) and isinstance(parent, sp.Pow | sp.Abs):
        yield Form(expr.args[0] - 1, isinstance(parent, sp.Abs), rows)
    elif isinstance(expr, sp.tan | sp.sec | sp.cot | sp.csc):
        yield Form((sp.cos if isinstance(expr, sp.tan | sp.sec) else sp.sin)(expr.args[0]), False, rows)
    elif expr.is_Pow and isinstance(expr.base, sp.sin | sp.cos) and expr.exp not in range(9):
        yield Form(expr.base, False, rows)
    elif isinstance(expr, sp.exp) and not expr.exp.is_Add and expr.exp.has(sp.sin, sp.cos):
        yield Form(expr.exp, False, rows)
    elif isinstance(expr, sp.binomial):
        yield Form(expr.args[0] - expr.args[1], False, rows)
    elif isinstance(expr, RowProduct):
        rows = expr.args[1].value
    for arg in expr.args:
        if not (arg.is_Atom and not arg.is_Symbol):
            inside = None if expr.is_Add or expr.is_Relational else parent if expr.is_Mul else expr
            yield from forms(arg, rows, inside)


def outruns_landmarks(factors: Sequence[sp.Expr], variables: Sequence[sp.Symbol]) -> bool:
    """Whether a product may have a peak to which no landmark leads, as several forms make it together."""
    if any(
        not node.free_symbols.isdisjoint(variables) for part in factors for node in part.atoms(RowProduct)
    ):
        return True
    held = {form.expr for part in factors for form in forms(part) if not form.expr.is_Symbol}
    held = {expr for expr in held if not expr.free_symbols.isdisjoint(variables)}
    if any(
        expr.has(sp.sin, sp.cos, sp.exp) and expr.is_Add and len(expr.atoms(sp.Function)) > 1 for expr in held
    ):
        return True
    plain = [expr for expr in held if all(linear(expr, x) is not None for x in variables)]
    return len(held) - (len(plain) if len(variables) == 1 else 0) > 2 + (len(variables) == 1)


class Marks(NamedTuple):
    """For each outer point a row of places, padded with NaN."""

    named: np.ndarray  # from the formula itself
    data: np.ndarray  # from rows of data, thinned if there are many
    kinks: np.ndarray  # from rows of data, where the integrand is not smooth


Finder = Callable[[Points, np.ndarray, np.ndarray], np.ndarray]


class Landmarks:
    """The places along x that some factors name, given the values of the `outer` variables."""

    def __init__(
        self, factors: Sequence[sp.Expr], x: sp.Symbol, outer: set[sp.Symbol], compile: Compiler
    ) -> None:
        self.x, self.compile = x, compile
        self.finders: list[tuple[Form, Finder]] = []
        self.given: list[float] = []
        seen = set()
        for factor in factors:
            for form in forms(factor):
                known = outer | {x} | {column(j) for j in range(len(form.rows.columns) if form.rows else 0)}
                symbols = compile.symbols(form.expr)
                if x in symbols and symbols <= known and (key := (*form[:2], id(form.rows))) not in seen:
                    seen.add(key)
                    form = form._replace(rows=None) if symbols <= outer | {x} else form
                    if (finder := self._finder(form)) is not None:
                        self.finders.append((form, finder))
            for node in factor.atoms(Opaque):  # a likelihood is often largest near its datum
                self.given += [constant(a).number for a in node.args[1:] if compile.is_constant(a)]

    def _finder(self, form: Form) -> Finder | None:
        expr, x, compile = form.expr, self.x, self.compile
        if expr.has(RowProduct, *STEPS) or any(inner.free_symbols for inner in expr.atoms(Pending)):
            return None
        coefficients, others = compile.monomials(expr, x)
        if others and compile(expr).nonnegative:
            return None
        if others and expr.is_polynomial(x) and (expanded := polynomial(expr, x)) and max(expanded) <= 2:
            coefficients, others = expanded, []
        if others or (degree := max(coefficients)) == 0:
            if form.rows is not None and not form.hard and len(form.rows.columns[0]) > 8:
                return None
            return ZeroSearch(compile(expr), x, alone=compile.symbols(expr) == {x})
        if degree == 1 and compile.is_constant(slope := coefficients[1]):
            intercept = compile(compile.monic(coefficients.get(0, sp.S.Zero), slope))
            return lambda points, low, high: (np.zeros(len(low)) - intercept.value(Frame(points)))[:, None]
        nodes = [compile(coefficients.get(k, sp.S.Zero)) for k in range(degree + 1)]

        def roots(points: Points, low: np.ndarray, high: np.ndarray) -> np.ndarray:
            frame = Frame(points)
            c = [np.broadcast_to(node.value(frame), low.shape) for node in nodes]
            return np.hstack([polynomial_roots(c, turning) for turning in (False, True)[: min(degree, 2)]])

        return roots

    def __call__(self, points: Points, low: np.ndarray, high: np.ndarray, most: int) -> Marks:
        """The marks between `low` and `high`, from at `most` so many rows of data unless they are kinks."""
        n = len(low)
        named, data, kinks = [np.tile(self.given[:50], (n, 1))], [np.empty((n, 0))], [np.empty((n, 0))]
        for form, finder in self.finders:
            if form.rows is None:
                named.append(finder(points, low, high))
                continue
            length = len(form.rows.columns[0])
            every = form.hard and length <= (MOST_KINKS if n == 1 else 20_000)
            chosen = np.arange(length)
            if not every and length > most:
                order = np.argsort(form.rows.columns[0])
                chosen = order[np.linspace(0, length - 1, most).astype(int)]
            outer, datum = np.repeat(np.arange(n), len(chosen)), np.tile(chosen, n)
            columns = {column(j): Coordinate(entries[datum]) for j, entries in enumerate(form.rows.columns)}
            places = finder(select(points, outer) | columns, low[outer], high[outer]).reshape(n, -1)
            (kinks if every else data).append(places)
        return Marks(*(inside(np.hstack(parts), low, high) for parts in (named, data, kinks)))


def inside(places: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The distinct places of each row that lie strictly within its bounds, in order."""
    if not places.size:
        return places
    slack = 2 * EPS * np.abs(places)  # a place within rounding of a bound is that bound
    within = (places - slack > low[:, None]) & (places + slack < high[:, None])
    places = np.sort(np.where(within, places, np.nan), axis=1)
    places[:, 1:][places[:, 1:] == places[:, :-1]] = np.nan
    places.sort(axis=1)
    return places[:, ~np.isnan(places).all(axis=0)]
