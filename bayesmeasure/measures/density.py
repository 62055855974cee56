"""Densities against a base measure ν: Lebesgue measure plus counting measure on the atoms, coordinate by coordinate.

At an atom of ν only mass counts, so a continuous part has density 0 there: a mass is never
added to a density. Several measures share one ν by pooling their atoms.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.calculus import numeric
from bayesmeasure.calculus.branches import alternatives
from bayesmeasure.calculus.constraints import Case, Conjunction, as_condition
from bayesmeasure.calculus.facts import Facts, facts_of, narrowed
from bayesmeasure.calculus.integral import integrate
from bayesmeasure.calculus.nodes import Counted, Discrete, Label, column
from bayesmeasure.calculus.numbers import exact, has_float, power
from bayesmeasure.calculus.pieces import Piece, defined
from bayesmeasure.calculus.regions import shadow
from bayesmeasure.calculus.results import decide, shortened, total
from bayesmeasure.calculus.solve import Unsolved
from bayesmeasure.errors import MeasureError, UndecidedError
from bayesmeasure.measures import points
from bayesmeasure.measures.data import Indexed, Numbers, over_rows
from bayesmeasure.measures.forms import Form, Listed, Mixture, Power, Product
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.sheets import VARIABLE_OF, Kind, Sheet, position, positions, where_positive

#: Up to this many distinct rows of floats, or of exact numbers, a likelihood is written out factor by factor.
_FEW_FLOATS, _FEW_EXACT = 8, 200
_MOST_TERMS = 32
_ORDER: tuple[Kind, ...] = ("pinned", "cantor")


class Observation(NamedTuple):
    """A point with its entries in an array (of numbers, or else of expressions), or an `sp.IndexedBase`."""

    entries: Any
    inexact: bool = False

    def part(self, start: int, stop: int) -> "Observation":
        return Observation(self.entries[start:stop], self.inexact)

    @property
    def coordinates(self) -> Coordinates:
        return (
            tuple(self.entries) if self.entries.dtype == object else tuple(map(exact, self.entries.tolist()))
        )

    @property
    def is_symbolic(self) -> bool:
        indexed = isinstance(self.entries, sp.IndexedBase)
        return indexed or (self.entries.dtype == object and any(entry.free_symbols for entry in self.entries))


def of_coordinates(x: Sequence[sp.Expr], inexact: bool = False) -> Observation:
    entries = np.empty(len(x), dtype=object)
    entries[:] = x
    return Observation(entries, inexact)


def observed(x: Any, dimension: Any, role: str = "The point") -> Observation:
    """A user's point or data, checked and copied."""
    if isinstance(x, sp.IndexedBase):
        return (
            of_coordinates([x[i] for i in range(dimension)]) if isinstance(dimension, int) else Observation(x)
        )
    if not isinstance(dimension, int):
        raise MeasureError(
            f"{role} must be an sp.IndexedBase, since the number of coordinates is the symbolic {dimension}."
        )
    if isinstance(x, set | frozenset | dict) or callable(x) and not isinstance(x, sp.Expr):
        raise TypeError(
            f"{role} must be a number, a label, or a list, array or Series of these, not {type(x).__name__}."
        )
    if np.ma.is_masked(x):
        raise MeasureError(f"{role} must have no missing values.")
    flat = np.ravel(x) if hasattr(x, "ndim") else x if isinstance(x, list | tuple) else points.flatten(x)
    if (
        not isinstance(flat, np.ndarray)
        and len(flat) > 50
        and set(map(type, flat)) <= {int, float, bool, np.float64, np.int64}
    ):
        flat = np.array(flat)
    if isinstance(flat, np.ndarray) and flat.dtype.kind in "biuf" and flat.dtype != np.uint64:
        if not np.isfinite(flat).all():
            bad = int(np.argmin(np.isfinite(flat)))
            raise MeasureError(f"{role} must be finite, but the entry at position {bad} is {flat[bad]}.")
        inexact = flat.dtype.kind == "f"
        whole = not inexact or bool(((flat == np.floor(flat)) & (np.abs(flat) < 2**53)).all())
        result = Observation(flat.astype(np.int64 if whole else float), inexact)
    else:
        entries = points.flatten(flat)
        if any(entry is None or type(entry).__name__ == "NAType" for entry in entries):
            raise MeasureError(f"{role} must have no missing values.")
        result = of_coordinates(points.coordinates(entries), has_float(*entries))
    if len(result.entries) != dimension:
        raise MeasureError(
            f"{role} must have {dimension} entr{'y' if dimension == 1 else 'ies'}, not {len(result.entries)}."
        )
    return result


def leaves(form: Form) -> list[Form]:
    """The forms that a lazy sum or product is made of."""
    if isinstance(form, Product | Mixture):
        parts = form.factors if isinstance(form, Product) else [part for _, part in form.terms]
        return [leaf for part in parts for leaf in leaves(part)]
    return leaves(form.factor) if isinstance(form, Power) else [form]


def layout(form: Form) -> Any:
    """The kinds of the coordinates, if they are the same all over the measure; otherwise None."""
    if isinstance(form, Listed):
        return ("pinned",)
    if form.law is not None and form.dimension == 1:
        return ("pinned",) if form.law.family.variable is Discrete else ("lebesgue",)
    parts = form.factors if isinstance(form, Product) else [form.factor] if isinstance(form, Power) else None
    if parts is not None:
        layouts = [layout(part) for part in parts]
        return (
            None
            if None in layouts
            else layouts[0]
            if len(set(layouts)) == 1 and len(layouts[0]) == 1
            else (*layouts, form.dimension)
        )
    kinds = (
        {layout(part) for _, part in form.terms}
        if isinstance(form, Mixture)
        else {s.kinds[:1] if len(set(s.kinds)) == 1 else s.kinds for s in form.sheets}
    )
    return kinds.pop() if len(kinds) == 1 else None


def carrier(sheet: Sheet, i: int, source: Piece, facts: Facts) -> list[Conjunction]:
    """Where coordinate i of a sheet can lie, whatever the other coordinates and the variables of `source`."""
    tied = {
        s
        for c in sheet.fibre.where
        if c.relation in ("==", "integer") and c.involves(position(i))
        for s in c.expr.free_symbols
    }
    others = {
        position(j): VARIABLE_OF[kind](position(j).name)
        for j, kind in enumerate(sheet.kinds)
        if j != i and (kind == "pinned" or position(j) not in tied)
    }
    rows = {
        s: Counted()
        for s in sheet.fibre.parameters
        if s.is_Dummy and s.dummy_index < 0 and s.dummy_index > -1000
    }
    try:
        union = []
        for where in where_positive(sheet.fibre, facts, set(positions(len(sheet.kinds)))):
            whole = Piece(source.variables + sheet.fibre.variables, source.where + where).at(
                others | rows, *others.values(), *rows.values()
            )
            union += shadow(whole, facts)
    except Unsolved:
        raise UndecidedError("The atoms of this measure could not be located.") from None
    return union


class Reference:
    """The base measure ν that some measures share. Each may depend on the variables of a piece."""

    def __init__(self, members: Sequence[tuple[Piece, Form]], facts: Facts) -> None:
        self.members, self.facts = members, facts
        layouts = {layout(form) for _, form in members}
        #: Whether the measures are all alike in kind, so that no atom of one meets a density of another.
        self.is_plain = len(layouts) <= 1 and None not in layouts
        self._carriers: dict[tuple[int, int, Kind], list[list[Conjunction]]] = {}

    def at(self, x: Observation) -> dict[Kind, np.ndarray] | None:
        """For each singular kind, whether each entry of x lies on that part of ν: a bool, or a condition."""
        if self.is_plain or isinstance(x.entries, sp.IndexedBase):
            return None
        marks = {}
        for kind in _ORDER:
            marks[kind] = np.zeros(len(x.entries), dtype=bool)
            for source, form in self.members:
                marks[kind] = marks[kind] | self._on(kind, source, form, x)
        return marks

    def carriers(self, kind: Kind, source: Piece, form: Form) -> list[list[Conjunction]]:
        key = (id(source), id(form), kind)
        if key not in self._carriers:
            self._carriers[key] = [
                list(
                    dict.fromkeys(
                        w
                        for s in form.sheets
                        if s.kinds[i] == kind
                        for w in carrier(s, i, source, self.facts)
                    )
                )
                for i in range(form.dimension)
            ]
        return self._carriers[key]

    def _on(self, kind: Kind, source: Piece, form: Form, x: Observation) -> np.ndarray:
        if isinstance(form, Product):
            return np.concatenate(
                [self._on(kind, source, part, x.part(*span)) for part, span in _spans(form)]
            )
        if isinstance(form, Mixture):
            return np.bitwise_or.reduce(
                [
                    self._on(kind, source, part, x).astype(object if x.entries.dtype == object else bool)
                    for _, part in form.terms
                ]
            )
        leaf = form.factor if isinstance(form, Power) else form
        carriers, symbols = self.carriers(kind, source, leaf), positions(leaf.dimension)
        rows = x.entries.reshape(-1, leaf.dimension)
        conditions = [
            as_condition(w for w in union if not any(c.expr.has(Label) for c in w)) for union in carriers
        ]
        if (
            rows.dtype != object
            and len(rows) > _FEW_FLOATS
            and all(c.free_symbols <= set(symbols) for c in conditions)
        ):
            return np.stack([on_floats(c, symbols, rows.T) for c in conditions], axis=1).ravel()
        marks = []
        for row in rows:
            values = dict(zip(symbols, Observation(row).coordinates, strict=True))
            for union in carriers:
                found = [
                    w for where in union if (w := narrowed(defined(where, values), self.facts)) is not None
                ]
                mark = as_condition(
                    tuple(c for c in w if c.expr.free_symbols)
                    for w in found
                    if all(decide(c) is not False for c in w)
                )
                marks.append(bool(mark) if mark in (sp.true, sp.false) else mark)
        return np.array(marks, dtype=bool if all(isinstance(mark, bool) for mark in marks) else object)


def for_floats(expr: sp.Basic) -> sp.Basic:
    """`expr` for use on float arrays: no float equals a label, or a number like 1/3."""

    def unreachable(relation: sp.Basic) -> bool:
        constant = next((side for side in relation.args if side.is_number), None)
        if relation.has(Label):
            return True
        return (
            constant is not None
            and any(side.is_Symbol for side in relation.args)
            and not (
                constant.q & (constant.q - 1) == 0
                if constant.is_Rational
                else exact(float(constant)) == constant
            )
        )

    return expr.xreplace({r: sp.S(isinstance(r, sp.Ne)) for r in expr.atoms(sp.Eq, sp.Ne) if unreachable(r)})


def on_floats(condition: sp.Basic, symbols: Sequence[sp.Symbol], columns: Sequence[np.ndarray]) -> np.ndarray:
    truth = numeric.function(for_floats(condition), tuple(symbols))(
        *(c.astype(float, copy=False) for c in columns)
    )
    return np.broadcast_to(truth, len(columns[0])).astype(bool)


def _spans(form: Product) -> list[tuple[Form, tuple[int, int]]]:
    ends = np.cumsum([0, *(factor.dimension for factor in form.factors)])
    return [(factor, (int(ends[i]), int(ends[i + 1]))) for i, factor in enumerate(form.factors)]


Marks = dict[Kind, np.ndarray] | None


def _cut(marks: Marks, index: Any) -> Marks:
    return None if marks is None else {kind: values[index] for kind, values in marks.items()}


def _counts(kinds: Sequence[Kind], marks: Marks, facts: Facts) -> list[Conjunction]:
    """The cases in which a sheet of these kinds counts: each entry is on no part of ν that is more singular."""
    if marks is None:
        return [()]
    clashes = [
        marks[other][i]
        for i, kind in enumerate(kinds)
        for other in _ORDER[: (*_ORDER, "lebesgue").index(kind)]
    ]
    return alternatives(sp.And(*(sp.Not(bool(c) if isinstance(c, np.bool_) else c) for c in clashes)), facts)


def density_terms(form: Form, x: Observation, marks: Marks, facts: Facts) -> list[Piece]:
    """The density at x as a sum of pieces without points. Their variables are still to be integrated out."""
    if isinstance(form, Listed) and not x.is_symbolic and not form.rows.is_symbolic:
        weight = form.rows.weight_at(points.key(x.coordinates))
        return [] if weight == 0 else [Piece(weight=weight)]
    if isinstance(form, Mixture):
        return [term.times(c) for c, part in form.terms for term in density_terms(part, x, marks, facts)]
    if isinstance(form, Product):
        if isinstance(x.entries, sp.IndexedBase):
            raise UndecidedError(
                "A symbolic number of observations needs them all in one product, such as mu ** n."
            )
        return product_of_terms(
            [density_terms(f, x.part(*span), _cut(marks, slice(*span)), facts) for f, span in _spans(form)],
            facts,
        )
    if isinstance(form, Power):
        return _over_rows(form, x, marks, facts)
    point, terms = x.coordinates, []
    for sheet in form.sheets:
        for where in _counts(sheet.kinds, marks, facts):
            if (term := sheet.at(point, facts.given(*where), x.inexact)) is not None:
                terms.append(term.within(*where))
    return terms


def collapsed(terms: Sequence[Piece], facts: Facts) -> Piece:
    """A sum of terms as one term with no variables."""
    cases = [
        c
        for t in terms
        for c in (integrate(t, sp.S.One, facts, patient=False) if t.variables else [Case(t.weight, t.where)])
    ]
    if len({where for _, where in cases}) <= 1:
        return Piece((), cases[0].where if cases else (), sp.Add(*(value for value, _ in cases)))
    return Piece(
        weight=sp.Add(*(sp.Piecewise((value, as_condition([where])), (0, True)) for value, where in cases))
    )


def product_of_terms(factors: Sequence[list[Piece]], facts: Facts) -> list[Piece]:
    if not all(factors):
        return []
    if (
        math.prod(map(len, factors)) > _MOST_TERMS
        or sum(bool(t.variables) for terms in factors for t in terms) > 2
    ):
        factors = [[collapsed(terms, facts)] for terms in factors]
    result = []
    for parts in product(*factors):
        parts = tuple(part.renamed() if part.variables else part for part in parts)
        where = narrowed(dict.fromkeys(c for part in parts for c in part.where), facts)
        if where is not None:
            where = shortened(where, facts)
            weights = [part.weight for part in parts]
            weight = sp.oo if sp.oo in weights else sp.Mul(*weights)
            result.append(Piece(sum((part.variables for part in parts), ()), where, weight))
    return result


def _over_rows(form: Power, x: Observation, marks: Marks, facts: Facts) -> list[Piece]:
    factor, width = form.factor, form.factor.dimension
    if isinstance(x.entries, sp.IndexedBase):
        return _over_symbolic_rows(form, x.entries, facts)
    rows = x.entries.reshape(-1, width)
    marks = None if marks is None else {kind: values.reshape(-1, width) for kind, values in marks.items()}
    covariates = [
        np.arange(len(rows)) * int(c.step) + int(c.start) if isinstance(c, sp.Range) else c
        for c in form.columns
    ]
    if (
        rows.dtype == object
        and len(rows) > _FEW_FLOATS
        and all(e.is_Integer or x.inexact and e.is_number for e in rows.flat)
    ):
        rows = rows.astype(float if x.inexact else np.int64)
    groups = _distinct(
        [*covariates, *rows.T], marks, _FEW_FLOATS if x.inexact or form.inexact else _FEW_EXACT
    )
    if groups is None:
        return _over_arrays(form, [*covariates, *rows.T], marks, facts)
    factors = []
    for i, count in groups:
        terms = density_terms(
            form.row(i) if covariates else factor, Observation(rows[i], x.inexact), _cut(marks, i), facts
        )
        if count > 1 and terms:
            term = collapsed(terms, facts)
            terms = [term._replace(weight=sp.Mul(*(power(f, count) for f in sp.Mul.make_args(term.weight))))]
        factors.append(terms)
    return product_of_terms(factors, facts)


def _distinct(columns: list[np.ndarray], marks: Marks, most: int) -> list[tuple[int, int]] | None:
    """The first position and the count of each distinct row, or None if they are numbers and more than `most`."""
    if (
        any(c.dtype == object for c in columns)
        or any(m.dtype == object for m in (marks or {}).values())
        or len(columns[0]) <= most
    ):
        rows = list(zip(*(c.tolist() for c in columns), strict=True))
        first = {row: i for i, row in reversed(list(enumerate(rows)))}
        return [(first[row], count) for row, count in Counter(rows).items()]
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for values in columns:
        if len(np.unique(values[: 20 * most])) > most or len(distinct := np.unique(values)) > most:
            return None
        codes = codes * len(distinct) + np.searchsorted(distinct, values)
        if len(columns) > 1:
            codes = np.unique(codes, return_inverse=True)[1]
    counts = np.bincount(codes)
    return (
        None
        if len(counts) > most
        else [(int(np.argmax(codes == code)), int(n)) for code, n in enumerate(counts)]
    )


def _row_sheets(form: Power) -> list[Sheet]:
    """The factor's sheets, with the columns after the covariates as their coordinates."""
    values = {position(j): column(len(form.columns) + j) for j in range(form.factor.dimension)}
    return [Sheet(kinds, fibre.at(values)) for kinds, fibre in form.factor.sheets]


def _over_arrays(form: Power, columns: list[np.ndarray], marks: Marks, facts: Facts) -> list[Piece]:
    symbols, sheets = tuple(map(column, range(len(columns)))), _row_sheets(form)
    active, terms = [], []
    for kinds, fibre in sheets:
        of_data = tuple(c for c in fibre.where if c.expr.free_symbols <= set(symbols))
        on = on_floats(as_condition([of_data]), symbols, columns)
        for j, kind in enumerate(kinds if marks else ()):
            for other in _ORDER[: (*_ORDER, "lebesgue").index(kind)]:
                on = on & ~marks[other][:, j]  # type: ignore[index]
        active.append(on)
        terms.append(fibre._replace(where=tuple(c for c in fibre.where if c not in of_data)))
    if not active or not np.logical_or.reduce(active).all():
        return []
    patterns = (
        np.zeros(1, dtype=int)
        if all(on.all() for on in active)
        else np.unique(np.array(active), axis=1, return_inverse=True)[1].ravel()
    )
    factors = []
    for pattern in range(patterns.max() + 1):
        chosen = slice(None) if len(patterns) == 1 else patterns == pattern
        sample = Numbers([c[chosen] for c in columns])
        known = facts.given(*form.factor.conditions)
        row = collapsed(
            [term for term, on in zip(terms, active, strict=True) if on[chosen][0]],
            known.given(*sample.known),
        )
        factors.append([term] if (term := over_rows(row, sample, known)).weight != 0 else [])
    return product_of_terms(factors, facts)


def _over_symbolic_rows(form: Power, data: sp.IndexedBase, facts: Facts) -> list[Piece]:
    taken = {s.name for s in form.parameters if s.is_Symbol and not s.is_Dummy}
    i = sp.Symbol(
        next(name for name in ("i", "j", "l", "i_0") if name not in taken), integer=True, nonnegative=True
    )
    width = form.factor.dimension
    covariates = [c.start + i * c.step for c in form.columns]
    sample = Indexed(
        i, [*covariates, *([data[i]] if width == 1 else (data[i, j] for j in range(width)))], form.count
    )
    entries = of_coordinates([column(len(covariates) + j) for j in range(width)])
    factor = form.factor.at(dict(zip(form.symbols, covariates, strict=True)))
    marks = Reference([(Piece(), factor)], facts).at(entries)
    known = facts.given(*factor.conditions)
    return [over_rows(collapsed(density_terms(factor, entries, marks, known), known), sample, known)]


def density(form: Form, x: Observation, reference: Reference | None = None) -> sp.Expr:
    """dμ/dν at x, where ν is the measure's own base unless another is given."""
    reference = reference or Reference([(Piece(), form)], form.facts)
    facts = facts_of(form.conditions + reference.facts.constraints)
    terms = density_terms(form, x, reference.at(x), facts)
    return total([case for term in terms for case in integrate(term, sp.S.One, facts)], facts)
