"""New measures from old: cμ, μ + ν, μ ⊗ ν, f·μ, μ restricted to A, μ/μ(Ω), and f_*μ."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.calculus.branches import branches, without
from bayesmeasure.calculus.constraints import Case, Conjunction, Constraint, nonnegative, one_of, positive
from bayesmeasure.calculus.facts import Facts, facts_of, narrowed
from bayesmeasure.calculus.integral import integrate
from bayesmeasure.calculus.nodes import Discrete, Label, Numerical, Opaque, Positive, Variable
from bayesmeasure.calculus.numbers import build, fold, substitute
from bayesmeasure.calculus.pieces import Piece, all_smoothed, few_values, listed
from bayesmeasure.calculus.probing import is_empty
from bayesmeasure.calculus.regions import example, shadow, value_at
from bayesmeasure.calculus.results import decide, formula, is_finite, partition, present, sign, total
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.calculus.tidy import tidy
from bayesmeasure.errors import MeasureError, NotIntegrableError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.finite import Table, law_of
from bayesmeasure.measures.forms import MOST_COORDINATES, Form, Listed, Mixture, Pieces, Power, Product
from bayesmeasure.measures.functions import Function, indicator, is_condition
from bayesmeasure.measures.paths import OPAQUE_ONE
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.recognition import canonical_pieces, gathered, recognised, shaped
from bayesmeasure.measures.sets import Region, where_true
from bayesmeasure.measures.tracing import Untraceable

#: An opaque function is called point by point on a discrete variable with at most this many values.
MOST_CALLS = 20_000


class Degenerate(NotIntegrableError):
    """The mass is 0 or ∞, so there is no probability measure proportional to this one."""

    def __init__(self, infinite: bool) -> None:
        super().__init__(f"A measure of mass {'∞' if infinite else '0'} cannot be normalised.")
        self.infinite = infinite

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return Degenerate, (self.infinite,)


def required(piece: Piece, constraint: Constraint, facts: Facts, complaint: str) -> Conjunction:
    """Demand that a constraint hold almost everywhere on a piece. Returns what that takes of free symbols."""
    if facts.given(*piece.where).holds(constraint):
        return ()
    broken = piece.within(constraint.negated())
    if broken._replace(weight=sp.S.One, point=()).parameters:
        try:
            allowed = without([()], list(shadow(broken, facts)), facts)
        except Unsolved:
            allowed = [()]
        if allowed:
            return one_of(allowed)
    finding = is_empty(broken, facts)
    if finding.status == "refuted":
        place = ", ".join(str(formula(entry, inexact=True)) for entry in finding.point)
        raise MeasureError(complaint + (f" That fails at {place}." if place else ""))
    return ()


def real_valued(piece: Piece, expr: sp.Expr, facts: Facts, role: str) -> Conjunction:
    """Demand that the roots and logarithms in `expr` be real almost everywhere on a piece."""
    own, taken = set(piece.variables), ()
    if not any(_radicand(node) is not None for node in expr.atoms(sp.Pow, sp.log)):
        return taken
    for value, where in branches(expr, own, facts.given(*piece.where)):
        for node in sorted(value.atoms(sp.Pow, sp.log), key=sp.count_ops):
            if (
                (inside := _radicand(node)) is not None
                and not inside.has(Numerical)
                and node.free_symbols & own
            ):
                complaint = f"{role} must be real, but {formula(node, True)} is not where {formula(inside, True)} < 0."
                taken += required(piece.within(*where), nonnegative(inside), facts, complaint)
    return taken


def _radicand(node: sp.Expr) -> sp.Expr | None:
    return node.args[0] if isinstance(node, sp.log) or not node.exp.is_integer else None


def applied(
    pieces: Sequence[Piece], facts: Facts, f: Function, before: Coordinates = ()
) -> Iterator[tuple[Piece, Any]]:
    """Each piece with the raw result of f at `before` and its point, or with None where that has no formula.

    Where f is opaque, a piece is broken up along a discrete variable with few values, or by f's paths.
    """
    for piece in pieces:
        try:
            result = f.traced(before + piece.point)
        except Untraceable:
            mentioned = [v for v in piece.variables if any(v in entry.free_symbols for entry in piece.point)]
            few = (
                (x, values)
                for x in mentioned
                if (values := few_values(piece, x, facts, MOST_CALLS)) is not None
            )
            if (found := next(few, None)) is not None:
                yield from applied(listed(piece, *found, facts), facts, f, before)
                continue
            for where, result in f.paths(before + piece.point, facts.given(*piece.where)):
                marked = result is not None and not piece.weight.has(OPAQUE_ONE)
                yield piece.within(*where).times(OPAQUE_ONE if marked else sp.S.One), result
        else:
            if result is None:
                raise TypeError(f"{f.role} returned None.")
            yield piece, result


def values_on(form: Form, f: Function, numbers: bool = False) -> Iterator[tuple[Piece, Any]]:
    """Each piece with the exact result of f on it. Unless f gives `numbers`, it may give tuples or labels."""
    for piece, result in applied(form.pieces, form.facts, f):
        if result is not None:
            yield piece, f.made_exact(result)
        else:
            yield from [(piece, f.opaque(piece.point))] if numbers else _opaque_values(piece, f, form.facts)


def _opaque_values(piece: Piece, f: Function, facts: Facts) -> Iterator[tuple[Piece, Any]]:
    """An opaque map, whose results at some points show whether it gives numbers, tuples or labels."""
    found = [points.key(f(point)) for point in sample_points(piece, facts, 30)]
    labels = tuple(
        dict.fromkeys(key for key in found if any(isinstance(e, Label) for e in points.coordinates(key)))
    )
    if labels:
        for label in labels:
            yield (
                piece.within(positive(f.opaque(piece.point, partial(_is_label, labels, label)))),
                points.coordinates(label),
            )
    elif found and isinstance(found[0], tuple):
        yield piece, tuple(f.opaque(piece.point, partial(_entry, i)) for i in range(len(found[0])))
    else:
        yield piece, f.opaque(piece.point)


def _entry(i: int, result: Any) -> float:
    return float(points.flatten(result)[i])


def _is_label(labels: tuple[Any, ...], label: Any, result: Any) -> float:
    if (key := points.key(result)) not in labels:
        raise UndecidedError(
            f"The opaque map gives {key!r} so rarely that its values cannot be listed. Write it with plain comparisons."
        )
    return float(key == label)


def sample_points(piece: Piece, facts: Facts, count: int) -> list[Any]:
    """Scattered points of a piece as keys, with floats for all numbers but integers."""
    try:
        places = [values for seed in range(count) if (values := example(piece, facts, seed)) is not None]
    except Unsolved:
        places = [
            values
            for seed in range(count)
            if (
                values := example(
                    piece._replace(where=tuple(c for c in piece.where if not c.expr.has(Numerical))),
                    facts,
                    seed,
                )
            )
            is not None
        ]
    entries = ([value_at(entry, values) for entry in piece.point] for values in places)
    return [
        points.key([e if isinstance(e, Label) or e.is_Integer else float(present(e, True)) for e in point])
        for point in entries
    ]


def scaled(form: Form, c: sp.Expr, inexact: bool = False) -> Form:
    if (
        c.is_infinite
        or (conditions := narrowed([nonnegative(c)], form.facts)) is None
        or (not c.free_symbols and sign(c) < 0)
    ):
        raise MeasureError(
            f"A measure can be multiplied only by a finite number ≥ 0, not {formula(c, inexact)}."
        )
    if isinstance(form, Listed):
        return Listed(form.rows.scaled(c, inexact), form.conditions + _strict(conditions), form.inexact)
    if c == 0:
        return Pieces((), form.dimension, form.conditions, form.inexact or inexact)
    terms = [(fold(c * old), part) for old, part in _terms(form)]
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1].marked(form.conditions, form.inexact or inexact)
    return Mixture(terms, form.conditions + _strict(conditions), form.inexact or inexact)


def _strict(conditions: Conjunction) -> Conjunction:
    """A weight in the user's own symbols is taken to be positive. One that moves with θ may be 0."""
    return tuple(
        c if c.expr.has(Variable, sp.Piecewise) else positive(c.expr)
        for c in conditions
        if c.expr.free_symbols
    )


def _terms(form: Form) -> Sequence[tuple[sp.Expr, Form]]:
    return form.terms if isinstance(form, Mixture) else [(sp.S.One, form)]


def summed(forms: Sequence[Form]) -> Form:
    conditions, inexact = (
        tuple(c for form in forms for c in form.conditions),
        any(form.inexact for form in forms),
    )
    live = [
        form
        for form in forms
        if not (type(form) is Pieces and not form.pieces)
        and not (isinstance(form, Listed) and not len(form.rows))
    ]
    if len({form.dimension for form in live}) > 1:
        raise MeasureError(
            f"Measures on points with {' and '.join(sorted({str(f.dimension) for f in live}))} coordinates cannot be added."
        )
    if len(live) < 2:
        return (live or forms)[0].marked(conditions, inexact)
    mixture = Mixture([term for form in live for term in _terms(form)], conditions, inexact)
    return (
        Listed(mixture._table(), conditions, inexact)
        if all(isinstance(form, Listed) for form in live)
        else mixture
    )


def multiplied(forms: Sequence[Form]) -> Form:
    """The flat product."""
    factors = [f for form in forms for f in (form.factors if isinstance(form, Product) else [form])]
    conditions, inexact = (
        tuple(c for form in forms for c in form.conditions),
        any(form.inexact for form in forms),
    )
    if not factors:
        return Listed(Table.of([()], [1]), conditions, inexact)
    return (
        factors[0].marked(conditions, inexact) if len(factors) == 1 else Product(factors, conditions, inexact)
    )


def small_table(form: Form, most: int = 200_000) -> Table | None:
    """The table of a form that is one, or is a modest product of tables."""
    if isinstance(form, Listed):
        return form.rows
    parts = form.factors if isinstance(form, Product) else [form.factor] if isinstance(form, Power) else []
    many_atoms = any(isinstance(part, Listed | Product | Power) for part in parts)
    return form.table if many_atoms and form.size is not None and form.size <= most else None


def weighted(form: Form, f: Function) -> Form:
    """f·μ."""
    if (table := small_table(form)) is not None:
        return with_positive_weights(Listed(table.weighted(f), form.conditions, form.inexact or f.inexact))
    pieces, conditions = [], form.conditions
    for piece, result in values_on(form, f, numbers=True):
        value = as_number(result, f)
        if value.has(Opaque):
            value = f.opaque(piece.point, nonnegative_float)
        else:
            conditions += real_valued(piece, value, facts_of(conditions), "A weight")
        for part, where in (
            branches(value, set(piece.variables), facts_of(conditions).given(*piece.where))
            if value.has(sp.Piecewise, sp.Max, sp.Min, sp.Heaviside, sp.sign, sp.KroneckerDelta)
            else [Case(value)]
        ):
            if part == 0:
                continue
            region = piece.within(*where)
            if not part.has(Opaque):
                constant, varying = part.as_independent(*piece.variables, as_Add=False)
                if constant.free_symbols and facts_of(conditions).given(*region.where).is_nonnegative(
                    varying
                ):
                    conditions += narrowed([positive(constant)], facts_of(conditions)) or ()
                conditions += required(
                    region,
                    nonnegative(part),
                    facts_of(conditions),
                    f"A weight must be ≥ 0, but {formula(part, True)} is not.",
                )
                if part.has(sp.floor, sp.ceiling, sp.Mod) or (
                    part.has(Discrete)
                    and all(isinstance(v, Discrete) for v in part.free_symbols & set(piece.variables))
                ):
                    region = region.within(
                        *(narrowed([positive(part)], facts_of(conditions).given(*region.where)) or ())
                    )
            pieces.append(region.times(part))
    return Pieces(pieces, form.dimension, conditions, form.inexact or f.inexact)


def with_positive_weights(form: Listed) -> Form:
    """A table, with its symbolic weights taken to be positive."""
    if not form.rows.is_symbolic:
        return form
    taken = narrowed((nonnegative(w) for w in form.rows.weights_list() if w.free_symbols), form.facts)
    if taken is None:
        raise MeasureError("The weights cannot all be positive, whatever the values of their symbols.")
    return form.marked(_strict(taken))


def nonnegative_float(value: Any) -> float:
    if not (value := float(value)) >= 0:
        raise MeasureError(f"A weight must be a number ≥ 0, but the function returned {value}.")
    return value


def as_number(result: Any, f: Function) -> sp.Expr:
    if is_condition(result):
        return indicator(result)
    if isinstance(result, tuple | Label):
        raise TypeError(f"{f.role} must return a number, not {result!r}.")
    return result


def restricted(form: Form, region: Region) -> Form:
    """A ↦ μ(A ∩ region)."""
    if (table := small_table(form)) is not None and not (
        region.is_symbolic
        or any(
            e.free_symbols for k in (table.keys() if table.is_symbolic else ()) for e in points.coordinates(k)
        )
    ):
        try:
            return Listed(
                table.restricted(region.as_function(table)), form.conditions, form.inexact or region.inexact
            )
        except Untraceable:  # the predicate holds free symbols
            pass
    facts = form.facts
    if region.predicate is None:
        pieces = [
            p.within(*where) for p in form.pieces for where in region.at(p.point, facts.given(*p.where))
        ]
    else:
        results = values_on(form, region.predicate, numbers=True)
        pieces = [
            p.within(*where) for p, result in results for where in where_true(result, facts.given(*p.where))
        ]
    return Pieces(
        all_smoothed(pieces, facts, weight=False, point=False),
        form.dimension,
        form.conditions,
        form.inexact or region.inexact,
    )


def normalised(form: Form, hint: Any = None) -> Form:
    """μ/μ(Ω), or `Degenerate`. Free symbols are taken to lie where the mass is positive and finite."""
    if form.normalised:
        return form
    if isinstance(form, Product):
        return Product([normalised(factor) for factor in form.factors], form.conditions, form.inexact)
    if isinstance(form, Power) and not form.columns:
        return Power(normalised(form.factor), form.count, (), form.conditions, form.inexact)
    if isinstance(form, Mixture) and len(form.terms) == 1:
        return normalised(form.terms[0][1], hint).marked(form.conditions, form.inexact)
    if isinstance(form, Listed) or (
        isinstance(form, Mixture) and all(part.normalised for _, part in form.terms)
    ):
        mass, conditions = normaliser([Case(form.mass)], form.facts)
        result = scaled(form.marked(conditions), 1 / mass)
        result.normalised = True
        return result
    return _normalised_pieces(form, hint)


def _normalised_pieces(form: Form, hint: Any) -> Form:
    pieces = all_smoothed(form.pieces, form.facts, weight=False, point=False)
    pieces = [
        p._replace(where=tuple(c for c in p.where if c.expr.free_symbols))
        for p in pieces
        if all(decide(c) is not False for c in p.where)
    ]
    if not pieces:
        raise Degenerate(infinite=False)
    shared = tuple(
        c
        for c in pieces[0].where
        if not c.involves(*pieces[0].variables) and all(c in p.where for p in pieces)
    )
    conditions = form.conditions + shared
    pieces = [p._replace(where=tuple(c for c in p.where if c not in shared)) for p in pieces]
    facts = facts_of(conditions)
    if len(pieces) == 1:
        constant, varying = pieces[0].weight.as_independent(*pieces[0].variables, as_Add=False)
        if not constant.has(sp.oo, sp.Piecewise):
            pieces = [pieces[0]._replace(weight=varying)]
            if (found := shaped(pieces[0], facts, hint)) is not None:
                return found.marked(conditions, form.inexact)
    masses = [integrate(piece, sp.S.One, facts) for piece in pieces]
    mass, taken = normaliser([case for cases in masses for case in cases], facts)
    conditions += taken
    pieces = [piece.times(1 / mass) for piece, cases in zip(pieces, masses, strict=True) if cases]
    if all(not piece.variables and not piece.where for piece in pieces):
        weights = [tidy(piece.weight, facts_of(conditions)) for piece in pieces]
        result = Listed(
            Table.of([points.key(piece.point) for piece in pieces], weights), conditions, form.inexact
        )
        result.normalised = True
        return result
    return Pieces(pieces, form.dimension, conditions, form.inexact, normalised=True)


def normaliser(cases: list[Case], facts: Facts) -> tuple[sp.Expr, Conjunction]:
    """The mass as a positive constant, and the conditions under which it is one."""
    parts = partition(cases, facts)
    finite = [part for part in parts if is_finite(part.value) is not False]
    good = [part for part in finite if part.value != 0 and (part.value.free_symbols or sign(part.value))]
    if not good:
        raise Degenerate(infinite=len(finite) < len(parts))
    conditions = () if len(good) == len(parts) else one_of([part.where for part in good])
    if len(good) == 1:
        mass = tidy(good[0].value, facts.given(*conditions))
    else:
        mass = total(good, facts.given(*conditions))
    return mass if facts.is_positive(mass) and not mass.has(Numerical) else build(Positive, mass), conditions


def marginal(form: Form, indices: Sequence[int]) -> Form:
    """The image under the projection onto these coordinates."""
    if (
        isinstance(form.dimension, int)
        and len(indices) == form.dimension
        and list(indices) == list(range(form.dimension))
    ):
        return form
    if isinstance(form, Listed):
        return Listed(form.rows.marginal(tuple(indices)), form.conditions, form.inexact)
    if isinstance(form, Mixture):
        return Mixture(
            [(c, marginal(part, indices)) for c, part in form.terms],
            form.conditions,
            form.inexact,
            form.normalised,
        )
    if form.law is not None and (found := form.law.family.marginal_of(tuple(indices), **form.law.params)):
        return found.marked(form.conditions, form.inexact)
    if isinstance(form, Product | Power):
        kept, places, others = _touched(form, indices)
        inner = multiplied(kept)
        if places != list(range(inner.dimension)):
            inner = (
                Pieces(
                    [p._replace(point=tuple(p.point[i] for i in places)) for p in inner.pieces],
                    len(places),
                    inner.conditions,
                    inner.inexact,
                    inner.normalised,
                )
                if small_table(inner) is None
                else Listed(small_table(inner).marginal(tuple(places)))
            )  # type: ignore[union-attr]
        inner = inner.marked(form.conditions, form.inexact)
        if others is sp.oo:
            return Pieces(
                [piece.times(sp.oo) for piece in inner.pieces], len(indices), inner.conditions, inner.inexact
            )
        return inner if others == 1 else scaled(inner, others)
    pieces = [piece._replace(point=tuple(piece.point[i] for i in indices)) for piece in form.pieces]
    return Pieces(pieces, len(indices), form.conditions, form.inexact, form.normalised)


def _touched(form: Product | Power, indices: Sequence[int]) -> tuple[list[Form], list[int], sp.Expr]:
    """The marginals of the factors that the indices touch, where the indices fall among them, and the others' mass."""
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
        factors = form.expanded.factors if isinstance(form, Power) else form.factors
        others = Product([factor for i, factor in enumerate(factors) if i not in wanted]).mass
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


def image(form: Form, f: Function) -> Form:
    """f_*μ."""
    if (
        isinstance(form, Product | Power)
        and isinstance(form.dimension, int)
        and form.dimension <= MOST_COORDINATES
    ):
        symbols = tuple(sp.Dummy("x", real=True) for _ in range(form.dimension))
        if (form.size or 10**9) > 1000 and (found := _traced_on(f, symbols)) is not None:
            return law(form, symbols, found).marked(inexact=f.inexact)
    if (table := small_table(form, most=10**7)) is not None:
        return Listed(table.image(f), form.conditions, form.inexact or f.inexact)
    return mapped(form, list(values_on(form, f))).marked(inexact=f.inexact)


def _traced_on(f: Function, symbols: tuple[sp.Symbol, ...]) -> tuple[sp.Expr, ...] | None:
    try:
        return as_point(f.made_exact(f.traced(symbols)))
    except Untraceable:
        return None


def as_point(result: Any) -> Coordinates:
    return tuple(
        indicator(entry) if is_condition(entry) else entry
        for entry in (result if isinstance(result, tuple) else (result,))
    )


def mapped(form: Form, results: Sequence[tuple[Piece, Any]]) -> Form:
    """The image in which each piece goes to the result beside it."""
    pieces = [piece._replace(point=as_point(result)) for piece, result in results]
    if len({len(piece.point) for piece in pieces}) > 1:
        raise MeasureError("The map returns points with different numbers of coordinates.")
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
    if len(exprs) == 1 and form.dimension > 2 and (folded := _folded(form, symbols, exprs[0])) is not None:
        return folded.marked(form.conditions, form.inexact)
    return mapped(form, [(p, tuple(at_point(e, symbols, p.point) for e in exprs)) for p in form.pieces])


def _folded(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> Form | None:
    """The law of a sum, product, maximum or minimum of independent terms, two at a time while that has a closed form."""
    if not isinstance(form, Product | Power) or not form.normalised:
        return None
    factors = (form.expanded if isinstance(form, Power) else form).factors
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

    laws = [closed((factors[i],), expr.func(*group).xreplace({symbols[i]: u})) for i, group in terms.items()]
    while len(laws) > 1 and None not in laws:
        # A family stays simple however large; pieces multiply, so they take one term at a time.
        count = len(laws) // 2 * 2 if all(part and part.law for part in laws) else 2
        pairs = zip(laws[:count:2], laws[1:count:2], strict=True)
        if count > 2 and not ((first := closed(tuple(laws[:2]), expr.func(u, v))) and first.law):  # type: ignore[arg-type]
            pairs, count = zip(laws[:1], laws[1:2], strict=True), 2
        laws = [closed(pair, expr.func(u, v)) for pair in pairs] + laws[count:]  # type: ignore[arg-type]
    return None if None in laws else law(laws[0], [u], [expr.func(u, *constants)])  # type: ignore[arg-type]


def _in_closed_form(form: Form) -> Form | None:
    """A measure on the line as a family, a table, or pieces with one variable each."""
    if type(found := recognised(form)) is not Pieces:
        return found
    try:
        pieces = canonical_pieces(form)
    except UndecidedError:
        return None
    if len(pieces) > 60 or any(
        len(p.variables) > 1 or any(e.has(Numerical) for e in p.expressions) for p in pieces
    ):
        return None
    return Pieces(gathered(pieces, form.facts), 1, form.conditions, form.inexact, form.normalised)


def at_point(expr: Any, symbols: Sequence[sp.Symbol], point: Coordinates) -> Any:
    return substitute(expr, dict(zip(symbols, point, strict=True)))
