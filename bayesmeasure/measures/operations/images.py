"""Image measures f_*μ(B) = μ(f ∈ B): marginals, maps of pieces, and sums of independent terms."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MOST_COORDINATES, MeasureError, Rules, UndecidedError
from bayesmeasure.domains import Function
from bayesmeasure.measures.operations import quadratic_forms
from bayesmeasure.measures.operations.combining import multiplied, scaled, small_table
from bayesmeasure.measures.operations.extremes import extreme_of
from bayesmeasure.measures.terms import (
    MOST_CALLS,
    Form,
    Listed,
    Member,
    Mixture,
    Pieces,
    Power,
    Product,
    as_point,
    at_point,
    canonical_pieces,
    gathered,
    real_valued,
    recognised,
    values_on,
)
from bayesmeasure.regions import Piece
from bayesmeasure.symbolic import Numerical
from bayesmeasure.tables import Table, law_of

#: From this many independent terms on, a sum or an extreme is worth taking apart.
_FEW_TERMS = 3
#: A finite product with at most this many points is mapped point by point, which is quicker than reading f.
_FEW_POINTS = 1000
#: No larger table is listed in order to be mapped.
_MOST_POINTS = 10**7

#: marginal(μ, indices) is the image under the projection onto these coordinates.
marginal = Rules[Form]()
#: image(μ, f) is f_*μ, for a user's `Function`.
image = Rules[Form]()
#: The law of one formula in many coordinates, by a short way. These may all decline.
SHORT_LAWS = Rules[Form | None]()


@marginal.rule(10)
def on_all_coordinates(form: Form, indices: Sequence[int]) -> Form | None:
    is_whole = isinstance(form.dimension, int) and len(indices) == form.dimension
    return form if is_whole and list(indices) == list(range(form.dimension)) else None


@marginal.rule(20, on=Listed)
def of_table(form: Listed, indices: Sequence[int]) -> Form:
    return Listed(form.rows.marginal(tuple(indices)), form.conditions, form.inexact)


@marginal.rule(20, on=Mixture)
def of_sum(form: Mixture, indices: Sequence[int]) -> Form:
    terms = [(c, marginal(part, indices)) for c, part in form.terms]
    return Mixture(terms, form.conditions, form.inexact, form.normalised)


@marginal.rule(20, on=Member)
def of_family(form: Member, indices: Sequence[int]) -> Form | None:
    found = form.law.family.marginal_of(tuple(indices), **form.law.params)
    return found and found.marked(form.conditions, form.inexact)


@marginal.rule(20, on=Product | Power)
def of_factors(form: Product | Power, indices: Sequence[int]) -> Form:
    kept, places, others = _touched(form, indices)
    inner = multiplied(kept)
    if places != list(range(inner.dimension)):
        table = small_table(inner)
        inner = of_pieces(inner, places) if table is None else Listed(table.marginal(places))
    inner = inner.marked(form.conditions, form.inexact)
    if others is sp.oo:
        pieces = [piece.times(sp.oo) for piece in inner.pieces]
        return Pieces(pieces, len(indices), inner.conditions, inner.inexact)
    return inner if others == 1 else scaled(inner, others)


@marginal.rule(100)
def of_pieces(form: Form, indices: Sequence[int]) -> Form:
    pieces = [piece._replace(point=tuple(piece.point[i] for i in indices)) for piece in form.pieces]
    return Pieces(pieces, len(indices), form.conditions, form.inexact, form.normalised)


def _touched(form: Product | Power, indices: Sequence[int]) -> tuple[list[Form], list[int], sp.Expr]:
    """The marginals of the factors that the indices touch, where the indices fall among them, and
    the others' mass.
    """
    wanted: dict[int, list[int]] = {}
    located = []
    for index in indices:
        if isinstance(form, Power):
            which, offset = divmod(index, form.factor.dimension)
        else:
            which, offset = 0, index
            while offset >= form.factors[which].dimension:
                which, offset = which + 1, offset - form.factors[which].dimension
        if offset not in wanted.setdefault(which, []):
            wanted[which].append(offset)
        located.append((which, offset))
    order = {
        place: i for i, place in enumerate((which, offset) for which in wanted for offset in wanted[which])
    }
    kept = [
        marginal(form.row(w) if isinstance(form, Power) else form.factors[w], offsets)
        for w, offsets in wanted.items()
    ]
    if form.normalised:
        others = sp.S.One
    elif isinstance(form, Power) and not form.columns:
        others = Power(form.factor, form.count - len(wanted)).mass if form.count != len(wanted) else sp.S.One
    else:
        others = Product([factor for i, factor in enumerate(form.factors) if i not in wanted]).mass
    return kept, [order[place] for place in located], others


def line_tables(form: Form) -> list[Table] | None:
    """One table for each coordinate, if the form is a product of finite measures on the line."""
    if isinstance(form, Product):
        parts = [line_tables(factor) for factor in form.factors]
        return None if None in parts else [table for part in parts for table in part]  # type: ignore[union-attr]
    if isinstance(form, Power):
        if form.columns or not form.count.is_Integer:
            return line_tables(form.expanded) if form.size is not None else None
        return None if (part := line_tables(form.factor)) is None else part * int(form.count)
    return [form.table] if form.dimension == 1 and form.size is not None and form.size <= MOST_CALLS else None  # type: ignore[list-item]


@image.rule(20, on=Product | Power)
def by_formula(form: Product | Power, f: Function) -> Form | None:
    """A large product is never written out: f is read once, in one symbol for each coordinate."""
    if not isinstance(form.dimension, int) or form.dimension > MOST_COORDINATES:
        return None
    if form.size is not None and form.size <= _FEW_POINTS and (form.parameters or small_table(form)):
        return None
    symbols = tuple(sp.Dummy("x", real=True) for _ in range(form.dimension))
    try:
        formulas = as_point(f.made_exact(f.traced(symbols)))
    except Untraceable:
        return (
            None
            if form.table is None
            else Listed(form.table.image(f), form.conditions, form.inexact or f.inexact)
        )
    return law(form, symbols, formulas).marked(inexact=f.inexact)


@image.rule(50)
def point_by_point(form: Form, f: Function) -> Form | None:
    table = small_table(form, most=_MOST_POINTS)
    return None if table is None else Listed(table.image(f), form.conditions, form.inexact or f.inexact)


@image.rule(100)
def piece_by_piece(form: Form, f: Function) -> Form:
    return mapped(form, list(values_on(form, f))).marked(inexact=f.inexact)


def mapped(form: Form, results: Sequence[tuple[Piece, Any]]) -> Form:
    """The image in which each piece goes to the result beside it."""
    pieces = [piece._replace(point=as_point(result)) for piece, result in results]
    if len({len(piece.point) for piece in pieces}) > 1:
        raise MeasureError("The map returns points with different numbers of coordinates.")
    if any(entry.has(sp.I) for piece in pieces for entry in piece.point):
        raise MeasureError(
            "A map must give real numbers. Give a complex one as its real and imaginary parts."
        )
    conditions = form.conditions
    for (piece, _), new in zip(results, pieces, strict=True):
        for entry in new.point:
            conditions += real_valued(piece, entry, form.facts, "A map")
    return Pieces(pieces, len(pieces[0].point) if pieces else 1, conditions, form.inexact, form.normalised)


def reduced(
    form: Form, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Basic]
) -> tuple[Form, list[sp.Symbol]]:
    """The marginal on the coordinates that the formulas mention, with the symbols of those."""
    used = set().union(*(expr.free_symbols for expr in exprs))
    indices = [i for i, symbol in enumerate(symbols) if symbol in used] or [0][: len(symbols)]
    if not isinstance(form, Product | Power) or len(indices) == len(symbols):
        return form, list(symbols)
    return marginal(form, indices), [symbols[i] for i in indices]


def law(form: Form, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]) -> Form:
    """The image under formulas in one symbol for each coordinate."""
    form, symbols = reduced(form, symbols, exprs)
    if form.dimension > 1 and (tables := line_tables(form)) is not None:
        return Listed(law_of(tuple(exprs), tuple(symbols), tables), form.conditions, form.inexact)
    if len(exprs) == 1 and form.dimension > 2 and (closed := closed_law(form, symbols, exprs[0])) is not None:
        return closed
    return mapped(form, [(p, tuple(at_point(e, symbols, p.point) for e in exprs)) for p in form.pieces])


def closed_law(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> Form | None:
    """The law of one formula in many coordinates, if there is a short way to it."""
    found = SHORT_LAWS(form, symbols, expr)
    return None if found is None else found.marked(form.conditions, form.inexact)


SHORT_LAWS.rule(10)(quadratic_forms.chi_squared)


@SHORT_LAWS.rule(20)
def two_at_a_time(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> Form | None:
    """The law of a sum, product, maximum or minimum of independent terms, two at a time while that
    has a closed form.
    """
    if not isinstance(form, Product | Power) or not form.normalised:
        return None
    factors = form.factors
    places = {symbol: i for i, symbol in enumerate(symbols)}
    terms: dict[int, list[sp.Expr]] = {}
    constants = []
    for term in expr.args if isinstance(expr, sp.Add | sp.Mul | sp.Max | sp.Min) else [expr]:
        if len(used := term.free_symbols & places.keys()) > 1 or len(factors) != len(symbols):
            return None
        terms.setdefault(places[min(used, key=str)], []).append(term) if used else constants.append(term)
    u, v = sp.Dummy(real=True), sp.Dummy(real=True)
    done: dict[Any, Form | None] = {}

    def closed(parts: tuple[Form, ...], formula: sp.Expr) -> Form | None:
        """Equal terms have one law, so that n of them take about log n steps."""
        if (key := (*map(id, parts), formula)) not in done:
            done[key] = _in_closed_form(law(multiplied(parts), (u, v)[: len(parts)], [formula]))
        return done[key]

    formulas = [(factors[i], expr.func(*group).xreplace({symbols[i]: u})) for i, group in terms.items()]
    if isinstance(expr, sp.Max | sp.Min) and len(formulas) >= _FEW_TERMS:
        each = {key: closed(key[:1], key[1]) or law(key[0], [u], [key[1]]) for key in dict.fromkeys(formulas)}
        if (extreme := extreme_of([each[key] for key in formulas], expr.func)) is not None:
            return law(extreme, [u], [expr.func(u, *constants)]) if constants else extreme
    laws: list[Any] = [closed((factor,), formula) for factor, formula in formulas]
    while len(laws) > 1 and None not in laws:
        # A family stays simple however large; pieces multiply, so they take one term at a time.
        merged = closed((laws[0], laws[1]), expr.func(u, v))
        count = len(laws) // 2 if merged and merged.law and all(part.law for part in laws) else 1
        laws = [closed((laws[2 * i], laws[2 * i + 1]), expr.func(u, v)) for i in range(count)] + laws[
            2 * count :
        ]
    return None if None in laws else law(laws[0], [u], [expr.func(u, *constants)])


def _statistics(expr: sp.Basic, own: set[sp.Symbol]) -> set[sp.Expr]:
    """The outermost coordinates, sums, maxima and minima below the top of a formula."""
    found: set[sp.Expr] = set()
    for arg in expr.args:
        if not own.isdisjoint(arg.free_symbols):
            found |= {arg} if isinstance(arg, sp.Symbol | sp.Add | sp.Max | sp.Min) else _statistics(arg, own)
    return found


@SHORT_LAWS.rule(30)
def of_two_statistics(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> Form | None:
    """The law of g(S, T), such as Student's ratio, for independent S and T whose laws are of families."""
    own = set(symbols)
    if not isinstance(form, Product | Power) or not form.normalised or len(own) < _FEW_TERMS:
        return None
    factors = form.factors
    if len(factors) != len(own) or len(pair := list(sp.ordered(_statistics(expr, own)))) != 2:
        return None
    shared = own & pair[0].free_symbols & pair[1].free_symbols
    if shared and not quadratic_forms.are_orthogonal(form, symbols, pair[:1], pair[1:]):
        return None
    laws = [recognised(law(form, symbols, [statistic])) for statistic in pair]
    if not all(part.law for part in laws):
        return None
    values = {statistic: sp.Dummy(real=True) for statistic in pair}
    return law(multiplied(laws), list(values.values()), [expr.xreplace(values)])


def lumped(
    form: Form, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Basic]
) -> tuple[Form, list[sp.Symbol], list[sp.Basic]]:
    """The same formulas in fewer coordinates: those that occur only in one maximum or minimum become one."""
    if isinstance(form, Product) and len(form.factors) == len(symbols) and form.normalised:
        for node in sp.ordered(sp.Tuple(*exprs).atoms(sp.Max, sp.Min)):
            plain = [x for x in symbols if x in node.args]
            rest = node.func(*(arg for arg in node.args if arg not in plain), lump := sp.Dummy(real=True))
            elsewhere = sp.Tuple(*exprs).xreplace({node: rest}).free_symbols
            if len(inner := [x for x in plain if x not in elsewhere]) < _FEW_TERMS:
                continue
            factors = dict(zip(symbols, form.factors, strict=True))
            found = two_at_a_time(multiplied([factors.pop(x) for x in inner]), inner, node.func(*inner))
            if found is not None:
                shorter = {node: node.func(lump, *(arg for arg in node.args if arg not in inner))}
                fewer = multiplied([*factors.values(), recognised(found)]).marked(
                    form.conditions, form.inexact
                )
                return fewer, [*factors, lump], [expr.xreplace(shorter) for expr in exprs]
    return form, list(symbols), list(exprs)


def _cancels(weight: sp.Expr) -> bool:
    """Whether it holds a difference of tails, which neither closed forms nor floats can take much further."""
    tails = (sp.erf, sp.erfc, sp.lowergamma, sp.uppergamma)
    return any(sum(term.has(*tails) for term in node.args) > 1 for node in weight.atoms(sp.Add))


def _in_closed_form(form: Form) -> Form | None:
    """A measure on the line as a family, a table, or pieces with one variable each."""
    if type(found := recognised(form)) is not Pieces:
        return found
    try:
        pieces = canonical_pieces(form)
    except UndecidedError:
        return None
    if len(pieces) > 60 or any(
        len(p.variables) > 1 or any(e.has(Numerical) for e in p.expressions) or _cancels(p.weight)
        for p in pieces
    ):
        return None
    return Pieces(gathered(pieces, form.facts), 1, form.conditions, form.inexact, form.normalised)
