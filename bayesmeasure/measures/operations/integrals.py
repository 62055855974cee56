"""∫ f dμ and μ(A) for every form of measure. A product is only written out where the integrand looks."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.answers import approximate, is_finite, total
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MOST_COORDINATES, MeasureError, Rules, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.integration import integrate, safe_to_add
from bayesmeasure.measures.operations import combining, images
from bayesmeasure.measures.operations.combining import small_table
from bayesmeasure.measures.operations.images import reduced
from bayesmeasure.measures.terms import (
    MOST_CALLS,
    Form,
    Listed,
    Member,
    Mixture,
    Pieces,
    Power,
    Product,
    Region,
    as_number,
    at_point,
    real_valued,
    values_on,
)
from bayesmeasure.regions import Case, Facts, Piece, terms_in
from bayesmeasure.symbolic import Discrete, Label, Numerical, Pending, substitute

#: An integral over more independent coordinates than this is first made smaller.
_FEW_COORDINATES = 3
#: Float weights count as a probability measure if they add up to 1 within this.
_ROUNDING = 1e-9
#: A function is read in one symbol for each coordinate up to this dimension.
_MOST_SYMBOLS = 50 * MOST_COORDINATES
#: Past this many rows, a table is summed in arrays and not atom by atom.
_FEW_ROWS = 50

#: integral(μ, f) is ∫ f dμ, for a user's `Function`.
integral = Rules[sp.Expr]()
#: The cases of ∫ expr dμ, for a formula that mentions all of the coordinates' symbols.
OF_FORMULAS = Rules[list[Case]]()
#: μ(A), for a user's `Region`.
OF_SETS = Rules[sp.Expr]()


def stand_ins(dimension: int) -> tuple[sp.Symbol, ...]:
    """A new real symbol for each coordinate."""
    return tuple(sp.Dummy("ω" if dimension == 1 else f"ω{i + 1}", real=True) for i in range(dimension))


def _cases(integrands: Iterable[tuple[Piece, sp.Expr]], facts: Facts) -> list[Case]:
    cases = []
    for piece, value in integrands:
        if isinstance(value, Label) or (value.has(Label) and not value.has(sp.Piecewise)):
            raise MeasureError("This measure lives on labels, which cannot be integrated as numbers.")
        # An integrand may be complex, but a root or logarithm of a negative number is seldom meant so.
        known = facts.given(*real_valued(piece, value, facts, "An integrand", (sp.Pow, sp.log)))
        cases += integrate(piece, value, known)
    return safe_to_add(cases, facts)


@integral.rule(20)
def point_by_point(form: Form, f: Function) -> sp.Expr | None:
    return None if (table := small_table(form)) is None else total([Case(table.integrate(f))], form.facts)


@integral.rule(50, on=Product | Power)
def by_formula(form: Product | Power, f: Function) -> sp.Expr | None:
    if not isinstance(form.dimension, int) or form.dimension > _MOST_SYMBOLS:
        return None
    symbols = stand_ins(form.dimension)
    try:
        return total(formula_cases(form, symbols, as_number(f.made_exact(f.traced(symbols)), f)), form.facts)
    except Untraceable:
        return None if form.table is None else total([Case(form.table.integrate(f))], form.facts)


@integral.rule(60, on=Member)
def of_equal_weights(form: Member, f: Function) -> sp.Expr | None:
    """A function with no formula is called at each of many equally likely points, and summed in an array."""
    (piece, *_), size = form.pieces, form.size if form.law.family.variable is Discrete else None
    if size is None or not _FEW_ROWS < size <= MOST_CALLS or piece.weight.free_symbols:
        return None
    with suppress(ZeroDivisionError):
        if all(path.result is None for path in f.paths(piece.point, form.facts.given(*piece.where))):
            return total([Case(form.table.integrate(f))], form.facts)  # type: ignore[union-attr]
    return None


@integral.rule(100)
def piece_by_piece(form: Form, f: Function) -> sp.Expr:
    values = [(piece, as_number(value, f)) for piece, value in values_on(form, f, numbers=True)]
    cases = _cases((pair for pair in values if not pair[1].has(sp.I)), form.facts)
    for piece, value in (pair for pair in values if pair[1].has(sp.I)):  # the rules for formulas take these
        part = Pieces([piece._replace(point=piece.variables)], len(piece.variables), form.conditions)
        cases += formula_cases(part, piece.variables, value)
    return total(cases, form.facts)


def formula_cases(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case]:
    """The cases of ∫ expr dμ, for a formula in one symbol for each coordinate."""
    return OF_FORMULAS(*reduced(form, symbols, [expr]), expr)


@OF_FORMULAS.rule(10, on=Mixture)
def part_by_part(form: Mixture, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case]:
    parts = [(c, formula_cases(part.marked(form.conditions), symbols, expr)) for c, part in form.terms]
    terms = [Case(v if v in (sp.oo, -sp.oo) else c * v, w) for c, cases in parts for v, w in cases]
    return safe_to_add(terms, form.facts)


@OF_FORMULAS.rule(30, on=Product | Power)
def by_convolution(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """On a product of tables, the formula's law is built up one operation at a time."""
    if form.dimension <= 1 or images.line_tables(form) is None:
        return None
    return [Case(images.law(form, symbols, [expr]).table.moment((1,)))]  # type: ignore[union-attr]


@OF_FORMULAS.rule(40, on=Listed)
def in_arrays(form: Listed, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    is_long = len(form.rows) > _FEW_ROWS
    return [Case(form.rows.integrate(Function(sp.Lambda(tuple(symbols), expr))))] if is_long else None


@OF_FORMULAS.rule(50, on=Product | Power)
def through_one_statistic(
    form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr
) -> list[Case] | None:
    return _through_statistic(form, symbols, expr) if _has_many_variables(form) else None


@OF_FORMULAS.rule(100)
def by_iterated_integrals(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case]:
    cases = _cases(((piece, at_point(expr, symbols, piece.point)) for piece in form.pieces), form.facts)
    was_tried = isinstance(form, Product | Power) and _has_many_variables(form)
    if not was_tried and len(symbols) > 1 and any(case.value.has(Pending) for case in cases):
        other = _through_statistic(form, symbols, expr)
        return other if other and not any(case.value.has(Pending) for case in other) else cases
    return cases


def _has_many_variables(form: Product | Power) -> bool:
    if form.dimension > _FEW_COORDINATES:
        return True
    hidden = (
        max((len(p.variables) for p in part.pieces), default=0) for part in form.factors if part.size is None
    )
    return form.dimension > 1 and sum(hidden) > _FEW_COORDINATES + 1


def _statistic_in(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> sp.Expr | None:
    """The smallest part of a formula through which alone it depends on the coordinates."""
    own = set(symbols)
    for node in () if expr.has(Numerical) else sp.postorder_traversal(expr):
        if isinstance(node, sp.Add | sp.Mul | sp.Max | sp.Min) and node.free_symbols >= own:
            return node if own.isdisjoint(expr.xreplace({node: sp.Dummy(real=True)}).free_symbols) else None
    return None


def _through_statistic(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """∫ g(T) dμ = ∫ g d(T_*μ), where T is a sum or maximum whose law has a closed form."""
    if (statistic := _statistic_in(expr, symbols)) is None:
        return None
    if (law := images.closed_law(form, symbols, statistic)) is None:
        return None
    (t,) = stand_ins(1)
    return formula_cases(law, [t], substitute(expr, {statistic: t})) or [Case(sp.S.Zero)]


@OF_FORMULAS.rule(20, on=Product | Power)
def by_linearity(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """The integral of a sum term by term, if each term mentions fewer coordinates and none diverges."""
    base, exponent = expr.as_base_exp()
    if (
        not (base.is_Add and exponent in (1, 2))
        or len(base.args) ** int(exponent) > 50_000
        or not form.normalised
        or not _has_many_variables(form)
    ):
        return None
    terms = sp.Add.make_args(expr) if exponent == 1 else [c * t for t, c in terms_in(expr, *symbols).items()]
    extremes = (sp.Max, sp.Min)  # each has a law of its own
    if any(
        term.free_symbols >= set(symbols) and not isinstance(_statistic_in(term, symbols), extremes)
        for term in terms
    ):
        return None
    alike = isinstance(form, Power) and not form.columns and form.factor.dimension == 1
    order, done, cases = {symbol: i for i, symbol in enumerate(symbols)}, {}, []
    for term in terms:
        used = sorted(term.free_symbols & order.keys(), key=order.__getitem__)
        # Independent copies are exchangeable, so E[X₃X₇] is E[X₁X₂].
        term = term.xreplace(dict(zip(used, symbols, strict=False))) if alike else term
        if term not in done:
            done[term] = formula_cases(form, symbols, term)
        cases += done[term]
    return (
        None
        if any(is_finite(case.value) is False for found in done.values() for case in found)
        else safe_to_add(cases, form.facts) or [Case(sp.S.Zero)]
    )


def in_range(value: sp.Expr, name: str, most: float = math.inf) -> sp.Expr:
    """A result that must lie in [0, most], or `UndecidedError` if it lies outside by more than its error."""
    if (
        value.free_symbols
        or value.has(sp.nan, sp.oo)
        or (value.is_Rational and value.p >= 0 and (most == math.inf or value.p <= int(most) * value.q))
    ):
        return value
    centre, radius = approximate(value)
    if centre + radius < -_ROUNDING or centre - radius > most + _ROUNDING:
        raise UndecidedError(
            f"{name} came out as {sp.Float(centre, 6)}, which is impossible, so it is not returned."
        )
    return value


def measure_of(form: Form, region: Region) -> sp.Expr:
    """μ(A)."""
    value = OF_SETS(form, region)
    return in_range(value, "A probability", 1) if form.normalised else value


@OF_SETS.rule(10, on=Mixture)
def of_each_part(form: Mixture, region: Region) -> sp.Expr | None:
    if form.size is not None:
        return None
    masses = [(c, OF_SETS(part.marked(form.conditions), region)) for c, part in form.terms]
    return total([Case(mass if mass is sp.oo else c * mass) for c, mass in masses], form.facts)


@OF_SETS.rule(20, on=Product | Power)
def of_indicator(form: Product | Power, region: Region) -> sp.Expr | None:
    if region.predicate is None or form.dimension == 1 or small_table(form) is not None:
        return None
    mass = integral(form, holds := Function(_Holds(region.predicate)))
    region.predicate.inexact |= holds.inexact
    return mass


@OF_SETS.rule(30, on=Product | Power)
def of_box(form: Product | Power, region: Region) -> sp.Expr | None:
    if (sides := sides_of(form, region.members)) is None:
        return None
    return Product([combining.restricted(part, Region(side)) for part, side in sides], form.conditions).mass


@OF_SETS.rule(100)
def by_restriction(form: Form, region: Region) -> sp.Expr:
    return total([Case(combining.restricted(form, region).mass)], form.facts)


def sides_of(form: Form, members: Any) -> list[tuple[Form, sp.Set]] | None:
    """Each factor with its side, if the set is a box and the factors are on the line."""
    if not isinstance(form, Product | Power) or not isinstance(members, sp.ProductSet):
        return None
    if len(sides := members.flatten().args) != form.dimension:
        return None
    factors = [
        f
        for part in ([form] if isinstance(form, Power) else form.factors)
        for f in (part.factors if isinstance(part, Power) else [part])
    ]
    return list(zip(factors, sides, strict=True)) if len(factors) == len(sides) else None


class _Holds:
    """A predicate whose result is a truth value, even where it returns a number."""

    def __init__(self, predicate: Function) -> None:
        self.predicate = predicate

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.predicate.function,)

    def __call__(self, *point: Any) -> Any:
        result = self.predicate.function(*self.predicate.arguments(point))
        result = sp.Ne(result, 0) if isinstance(result, sp.Expr) else result
        return result if isinstance(result, sp.Basic) else bool(result)
