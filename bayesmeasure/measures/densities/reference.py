"""The base measure ν that several measures share: which of its parts each coordinate of a point lies on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import decide
from bayesmeasure.core import UndecidedError
from bayesmeasure.measures.terms import (
    VARIABLE_OF,
    Form,
    Kind,
    Listed,
    Mixture,
    Observation,
    Power,
    Product,
    Sheet,
    on_floats,
    position,
    positions,
    where_positive,
)
from bayesmeasure.regions import Conjunction, Facts, Piece, Unsolved, as_condition, defined, narrowed, shadow
from bayesmeasure.symbolic import Discrete, Label, exact

_FEW_ROWS = 8


_ORDER: tuple[Kind, ...] = ("pinned", "cantor")


def more_singular(kind: Kind) -> tuple[Kind, ...]:
    """The parts of ν on which a density of this kind is 0."""
    return _ORDER[: (*_ORDER, "lebesgue").index(kind)]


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
    if isinstance(form, Product | Power):
        layouts = [layout(part) for part in (form.factors if isinstance(form, Product) else [form.factor])]
        if None in layouts:
            return None
        uniform = len(set(layouts)) == 1 and len(layouts[0]) == 1
        return layouts[0] if uniform else (*layouts, form.dimension)
    if isinstance(form, Mixture):
        kinds = {layout(part) for _, part in form.terms}
    else:
        kinds = {sheet.kinds[:1] if len(set(sheet.kinds)) == 1 else sheet.kinds for sheet in form.sheets}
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
    try:
        union = []
        for where in where_positive(sheet.fibre, facts, set(positions(len(sheet.kinds)))):
            whole = Piece(source.variables + sheet.fibre.variables, source.where + where).at(
                others, *others.values()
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
            return np.concatenate([self._on(kind, source, part, x.part(*span)) for part, span in spans(form)])
        if isinstance(form, Mixture):
            return np.bitwise_or.reduce(
                [
                    self._on(kind, source, part, x).astype(object if x.entries.dtype == object else bool)
                    for _, part in form.terms
                ]
            )
        leaf = form.factor if isinstance(form, Power) else form
        carriers, rows = self.carriers(kind, source, leaf), x.entries.reshape(-1, leaf.dimension)
        # The atoms of a row may depend on its covariates, as a censoring time does.
        own, covariates = (form.symbols, form.covariates(len(rows))) if isinstance(form, Power) else ((), [])
        symbols, columns = own + positions(leaf.dimension), [*covariates, *rows.T]
        numeric = ([w for w in union if not any(c.expr.has(Label) for c in w)] for union in carriers)
        conditions = [as_condition(union) for union in numeric]
        plain = rows.dtype != object and all(c.free_symbols <= set(symbols) for c in conditions)
        if plain and len(rows) > _FEW_ROWS:
            return np.stack([on_floats(c, symbols, columns) for c in conditions], axis=1).ravel()
        marks = []
        for i, row in enumerate(rows):
            entries = (*(exact(values[i]) for values in covariates), *Observation(row).coordinates)
            marks += [self._mark(union, dict(zip(symbols, entries, strict=True))) for union in carriers]
        return np.array(marks, dtype=bool if all(isinstance(mark, bool) for mark in marks) else object)

    def _mark(self, union: list[Conjunction], values: dict[sp.Symbol, sp.Expr]) -> Any:
        """Whether the values lie in the union: a bool, or a condition on the symbols in them."""
        found = (narrowed(defined(where, values), self.facts) for where in union)
        possible = (w for w in found if w is not None and False not in map(decide, w))
        mark = as_condition(tuple(c for c in where if c.expr.free_symbols) for where in possible)
        return bool(mark) if mark in (sp.true, sp.false) else mark


def spans(form: Product) -> list[tuple[Form, tuple[int, int]]]:
    ends = np.cumsum([0, *(factor.dimension for factor in form.factors)])
    return [(factor, (int(ends[i]), int(ends[i + 1]))) for i, factor in enumerate(form.factors)]
