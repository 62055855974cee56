"""A model with plates of a symbolic length n. One row stands for them all:

    p(h, x, y) = p(h) ∏ᵢ p(xᵢ, yᵢ | h),      p(h | y) ∝ p(h) ∏ᵢ ∫ p(x, yᵢ | h) dx.

The product over the rows becomes sums over the data, as for a `Model`.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import AnyPoint, Function
from bayesmeasure.hierarchies.elimination import extended, image, integral
from bayesmeasure.hierarchies.factors import Support, Unreadable, multiplied
from bayesmeasure.hierarchies.network import improper_prior_error, require_posterior
from bayesmeasure.hierarchies.reading import Vector, almost_surely, kernel_of, leaf_of, symbols_of, traced
from bayesmeasure.hierarchies.tonelli import absolutely
from bayesmeasure.integration import mass_of
from bayesmeasure.measures import OVER_COLUMNS, form_of
from bayesmeasure.measures.densities import Indexed, over_rows
from bayesmeasure.measures.operations import Degenerate, normalised
from bayesmeasure.measures.operations import multiplied as product_of
from bayesmeasure.measures.terms import Form, Pieces, Power, Product, observed
from bayesmeasure.regions import Conjunction, Facts, Piece, constant_apart, facts_of, terms_in
from bayesmeasure.spaces import Graph, Node
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Entry,
    Ranged,
    Total,
    Variable,
    column,
    outermost,
    sequence,
    substitute,
    times,
    written_out,
)

#: The index of the row that stands for all.
ROW = sp.Dummy("j", dummy_index=-900, integer=True, nonnegative=True)


@OVER_COLUMNS.rule(5)
def over_a_sequence(f: Function, columns: Sequence[Any]) -> Form | None:
    """A product of which some column is a vector of symbolic length."""
    vectors = [c.vector for c in columns if isinstance(c, AnyPoint)]
    if not vectors:
        return None
    count, entries = vectors[0].length, []
    for c in columns:
        length = c.vector.length if isinstance(c, AnyPoint) else c.size if isinstance(c, sp.Range) else count
        if not isinstance(c, AnyPoint | sp.Range | sp.IndexedBase) or sp.expand(length - count) != 0:
            raise MeasureError(
                f"Beside a vector of length {count}, a column is another one or an sp.IndexedBase."
            )
        entries.append(
            c.vector.at(column(0))
            if isinstance(c, AnyPoint)
            else c.start + column(0)
            if isinstance(c, sp.Range)
            else c[column(0)]
        )
    whole = (isinstance(c, sp.Range) or entry.is_integer for c, entry in zip(columns, entries, strict=True))
    slots = tuple(Discrete("t") if is_whole else Continuous("t") for is_whole in whole)
    factor = traced(f, slots).at(dict(zip(slots, entries, strict=True)))
    return Power(factor, count, [sp.Range(count)])


class Level(NamedTuple):
    """A named variable. With a `length` it is a plate, and its one symbol is the entry in row `ROW`."""

    symbols: tuple[Variable, ...]
    piece: Piece
    length: sp.Expr | None
    base: sp.Symbol | None

    @property
    def density(self) -> Piece:
        """The density of one entry, if that depends on no other row."""
        if any(expr.has(Entry, Ranged) for expr in self.piece.expressions):
            raise UndecidedError(
                "For a symbolic length, entry i of a vector may depend only on entry i of another."
            )
        return self.piece


class Plates:
    """The densities of a model with plates of symbolic length, and the values that have been observed."""

    def __init__(self, graph: Graph) -> None:
        self.levels: dict[str, Level] = {}
        self.supports: dict[sp.Symbol, Support] = {}
        self.improper: list[str] = []
        self.conditions: Conjunction = ()
        self.inexact = False
        self.known: dict[sp.Symbol, sp.Expr] = {}
        self.data: list[str] = []
        for node in graph.values():
            try:
                self.levels[node.name] = self._read(node)
            except Untraceable:
                raise Unreadable(
                    f"For a symbolic length, the law of {node.name} must be one formula."
                ) from None

    def _read(self, node: Node) -> Level:
        form = self._form(node)
        self.inexact |= form.inexact
        count = form.count if isinstance(form, Power) and not form.count.is_Integer else None
        if count is not None and (count is sp.oo or count.has(*self.supports) or form.factor.dimension != 1):  # type: ignore[attr-defined]
            raise Untraceable
        rows: dict[Any, Any] = {column(0): ROW}
        rows |= {
            Entry(p.base, column(0)): p.symbols[0]
            for p in self.levels.values()
            if p.base and p.length == count
        }
        if isinstance(form, Power) and count is not None:
            if form.columns and form.columns[0].start != 0:
                raise Untraceable
            parts = [form.factor.at(rows).marked(form.conditions)]
        else:
            parts = list(form.factors if isinstance(form, Power | Product) else [form])
        if form.mass is sp.oo and not node.parents:
            self.improper.append(node.name)
        elif form.mass != 1:
            raise Untraceable
        symbols, pieces = list[Variable](), []
        for part in parts:
            slots = [s for s in symbols_of(part) if s in self.supports]
            leaf = leaf_of(part, slots, self._facts_on(slots))
            if leaf.point != tuple(leaf.own) or any(support.keys for support in leaf.own.values()):
                raise Untraceable
            own = {x: type(x)(node.name) for x in leaf.own}
            self._require(node.name, leaf.needs, slots)
            self.supports |= {own[x]: support for x, support in leaf.own.items()}
            symbols += own.values()
            pieces += [template.piece.at(own) for template, _ in leaf.templates]
        base = None if count is None else sp.Dummy(node.name, real=True, integer=symbols[0].is_integer)
        return Level(tuple(symbols), multiplied(pieces), count, base)

    def _form(self, node: Node) -> Form:
        if not node.parents:
            return form_of(node.law)
        parents = (self.levels[name] for name in node.parents)
        args = [
            sequence(p.base, p.length)
            if p.base
            else p.symbols[0]
            if len(p.symbols) == 1
            else Vector(p.symbols)
            for p in parents
        ]
        return traced(kernel_of(node), args)

    def _require(self, name: str, needs: Conjunction, slots: list[sp.Symbol]) -> None:
        for need in needs:
            if need.involves(ROW, column(0)) or need.expr.has(Entry, Ranged):
                continue
            if not need.involves(*slots):
                self.conditions += (need,) * (not any(s.is_Dummy for s in need.expr.free_symbols))
            elif not any(self.supports[s].loose for s in slots):
                region = Piece(tuple(slots), self.bounds(slots), point=tuple(slots))
                self.conditions += almost_surely(name, need, region, self.conditions)

    def bounds(self, symbols: Iterable[sp.Symbol]) -> Conjunction:
        return tuple(c for s in symbols for c in self.supports[s].bounds(s))

    @property
    def facts(self) -> Facts:
        return facts_of(self.conditions)

    def _facts_on(self, symbols: Iterable[sp.Symbol]) -> Facts:
        return self.facts.given(*self.bounds(symbols))

    @property
    def _scalar_facts(self) -> Facts:
        scalars = (s for level in self.levels.values() if level.length is None for s in level.symbols)
        return self._facts_on(s for s in scalars if s not in self.known)

    # Observing

    def given(self, values: Mapping[str, Any]) -> "Plates":
        """The model with values for some named variables. A plate's is an `sp.IndexedBase`."""
        found = copy.copy(self)
        for name in ("_outer", "mass", "_outer_law"):
            vars(found).pop(name, None)
        found.known, found.data = dict(self.known), [*self.data, *values]
        for name, value in values.items():
            symbols, _, count, _ = self.levels[name]
            data = observed(value, len(symbols) if count is None else count, f"The value of {name}")
            entries = data.coordinates if count is None else [value[ROW]]
            if any(self.known.get(s, e) != e for s, e in zip(symbols, entries, strict=True)):
                raise MeasureError(f"{name} has been given another value already.")
            found.known.update(zip(symbols, entries, strict=True))
            found.inexact |= data.inexact
        return found

    def _above(self, names: Iterable[str]) -> list[str]:
        """Some named variables and their ancestors, with parents first."""
        found = set(names)
        for name, (symbols, _, _, base) in reversed(self.levels.items()):
            if any(self.levels[child].piece.parameters & {*symbols, base} for child in found):
                found.add(name)
        return [name for name in self.levels if name in found]

    def _piece(self, names: Iterable[str]) -> Piece:
        """The product of the densities of some named variables, at the data."""
        levels = [self.levels[name] for name in names]
        symbols = (s for level in levels for s in level.symbols if s not in self.known)
        return multiplied((level.density for level in levels), symbols)

    def over_plate(
        self, row: Piece, entries: dict[sp.Symbol, sp.Expr], count: sp.Expr, facts: Facts
    ) -> Piece:
        """The product over the rows of a weight, in which some symbols stand for entries at `ROW`."""
        columns = {s: column(k) for k, s in enumerate(entries)}
        return over_rows(row.at(columns), Indexed(ROW, list(entries.values()), count), facts)

    def _scalars(self, values: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
        """Those of some values that belong to scalar variables, and not to the entries of a plate."""
        return {s: value for s, value in values.items() if not value.has(ROW)}

    @cached_property
    def _outer(self) -> Piece:
        """The unnormalised law of the scalar variables on which the data bear: p(h) ∏ᵢ ∫ p(x, yᵢ | h) dx."""
        names = self._above([*self.data, *self.improper])
        outer = self._piece(name for name in names if self.levels[name].length is None).at(
            self._scalars(self.known)
        )
        parts, facts = [outer], self._facts_on(outer.variables)
        for count in dict.fromkeys(self.levels[name].length for name in names):
            if count is not None:
                row = self._piece(name for name in names if self.levels[name].length == count)
                row = row.at(self._scalars(self.known))
                own = tuple(c for c in row.where if not c.involves(*row.variables))
                mass = mass_of(
                    [row._replace(where=tuple(c for c in row.where if c not in own))], facts.given(*own)
                )
                entries = {s: value for s, value in self.known.items() if value.has(ROW)}
                parts.append(self.over_plate(Piece((), own, mass), entries, count, facts))
        return multiplied(parts, outer.variables)

    @cached_property
    def mass(self) -> sp.Expr:
        """The density of the observed variables."""
        return mass_of([self._outer], self.facts)

    @cached_property
    def _outer_law(self) -> Form:
        if self.improper and not self.data:
            raise improper_prior_error()
        if not self._outer.variables:
            return Pieces([Piece()], 0, self.conditions, self.inexact, normalised=True)
        return normalised(Pieces([self._outer], len(self._outer.point), self.conditions, self.inexact))

    def require_posterior(self, names: Sequence[str]) -> None:
        """`NullSetError` if all data lie in C₀ or C∞. Otherwise the symbols are taken to lie outside both."""
        try:
            self._outer_law  # noqa: B018
        except Degenerate as error:
            require_posterior(sp.oo if error.infinite else sp.S.Zero, names)
        if not self._outer.variables:
            require_posterior(self.mass, names)

    # Questions

    def _scalar_law(self, exprs: Sequence[sp.Expr]) -> tuple[Form, list[sp.Symbol]]:
        """The law of the scalar variables on which some formulas or the data depend."""
        used = set().union(*(expr.free_symbols for expr in exprs))
        law, symbols = self._outer_law, list(self._outer.variables)
        names = self._above(
            name for name, level in self.levels.items() if used & {*level.symbols, level.base}
        )
        more = [
            n
            for n in names
            if self.levels[n].length is None and not {*symbols, *self.known} & {*self.levels[n].symbols}
        ]
        if not more:
            return law, symbols
        tail = self._piece(more).at(self._scalars(self.known))
        return extended(law, symbols, [tail], len(tail.point)), [*symbols, *tail.point]

    def _rows(self, exprs: Sequence[sp.Expr]) -> tuple[Form, list[sp.Symbol], list[sp.Expr]]:
        """The law of the entries that some formulas mention, given the scalars, and the formulas on it."""
        entries = {entry for expr in exprs for entry in outermost(expr, Entry)}
        name_of = {level.base: name for name, level in self.levels.items()}
        rows: dict[tuple[Any, sp.Expr], list[Entry]] = {}
        for entry in sp.ordered(entries):
            rows.setdefault((self.levels[name_of[entry.base]].length, entry.index), []).append(entry)
        if any(n == m and i != j and (i - j).is_zero is not False for n, i in rows for m, j in rows):
            raise UndecidedError("Two of these indices may or may not be equal. Ask about each case.")
        forms, symbols, values = list[Form](), list[sp.Symbol](), dict[Any, sp.Expr]()
        for (count, index), some in rows.items():
            names = self._above([*self.data, *(name_of[entry.base] for entry in some)])
            row = self._piece(name for name in names if self.levels[name].length == count)
            own = {s: s.fresh() for s in row.variables}
            at = {s: substitute(value, {ROW: index}) for s, value in self.known.items()} | own
            values |= {entry: at[self.levels[name_of[entry.base]].symbols[0]] for entry in some}
            if own:
                row = row._replace(where=tuple(c for c in row.where if c.involves(*own))).at(
                    at | {ROW: index}, *own.values()
                )
                forms.append(self._given_scalars(row, bool(set(names) & set(self.data))))
                symbols += own.values()
        return (
            product_of(forms),
            symbols,
            [substitute(expr, values | self._scalars(self.known)) for expr in exprs],
        )

    def _given_scalars(self, row: Piece, has_data: bool) -> Form:
        """The law of one row given the scalar variables."""
        facts = self._scalar_facts
        if not has_data:
            return Pieces([row], len(row.point), normalised=True)
        row = row._replace(weight=constant_apart(row.weight, row.variables, facts.given(*row.where))[1])
        return normalised(Pieces([row], len(row.point), facts.constraints)).changed(conditions=())

    def law(self, exprs: Sequence[sp.Expr]) -> Form:
        """The joint law of some formulas in the scalar variables and in single entries."""
        exprs = [written_out(expr) for expr in exprs]
        if any(expr.has(Ranged) for expr in exprs):
            raise UndecidedError(_BEYOND)
        outer, symbols = self._scalar_law(exprs)
        rows, own, exprs = self._rows(exprs)
        return image(
            extended(outer, symbols, rows.pieces, len(own)) if own else outer, [*symbols, *own], exprs
        )

    def _given(self, expr: sp.Expr) -> sp.Expr:
        """E[expr | the scalar variables], for a formula in single entries."""
        rows, own, (expr,) = self._rows([expr])
        return integral(rows, own, expr, self._scalar_facts) if own else expr

    def _summed(self, term: sp.Expr, total: Total) -> sp.Expr:
        """The sum over a range of a formula in `ROW`, with the scalar variables outside each `sp.Sum`."""
        parts = []
        for part, c in terms_in(sp.expand_mul(term) if term.is_Mul else term, ROW).items():
            if part.has(Variable):
                raise UndecidedError(_BEYOND)
            parts.append(c * (total.length if part == 1 else sp.Sum(part, (ROW, total.low, total.high - 1))))
        return sp.Add(*parts)

    def _with_sums(self, expr: sp.Expr) -> sp.Expr:
        """E[expr | the scalar variables], for a polynomial of degree two in sums over the rows."""
        totals = {sp.Dummy(real=True): node for node in outermost(expr, Ranged)}
        if not totals:
            return self._given(expr)
        found, mean = [], self._given
        for term, f in terms_in(expr.xreplace({node: s for s, node in totals.items()}), *totals).items():
            powers = {} if term == 1 else term.as_powers_dict()
            if not all(isinstance(totals.get(s), Total) and p in (1, 2) for s, p in powers.items()):
                raise UndecidedError(_BEYOND)
            sums = [totals[s] for s, p in powers.items() for _ in range(p)]
            rows = {entry.index for entry in outermost(f, Entry)}
            is_whole = all(t.low == 0 and t.high == sums[0].high for t in sums) and all(
                t.high == p.length
                for t in sums
                for p in self.levels.values()
                if p.base and t.at(ROW).has(p.base)
            )
            if (
                len(sums) + bool(rows) > 2
                or (len(sums) + bool(rows) == 2 and not is_whole)
                or any(t.at(ROW).has(Ranged) for t in sums)
            ):
                raise UndecidedError(_BEYOND)
            terms = [t.at(ROW) for t in sums]
            value = times(mean(f), *(self._summed(mean(g), t) for g, t in zip(terms, sums, strict=True)))
            if len(sums) == 2:
                value += mean(f) * self._summed(
                    tidy(mean(times(*terms)) - times(*map(mean, terms)), self.facts), sums[0]
                )
            elif sums:
                value += sp.Add(*(mean(f * sums[0].at(k)) - mean(f) * mean(sums[0].at(k)) for k in rows))
            found.append(value)
        return sp.Add(*found)

    def mean(self, expr: sp.Expr) -> sp.Expr:
        """The mean of a formula in the scalar variables, in single entries and in sums over the rows."""
        expr = written_out(expr)
        if not expr.has(Entry, Ranged):
            return self._in_stages(expr)
        supports = {
            level.base or s: self.supports[s]
            for level in self.levels.values()
            for s in level.symbols
            if s not in self.known
        }
        return absolutely(self._in_stages, expr, supports, self._outer_law.facts)

    def _in_stages(self, expr: sp.Expr) -> sp.Expr:
        """The iterated integral: over the rows, and then over the scalar variables."""
        used = [expr, *(node.at(ROW) for node in outermost(expr, Ranged))]
        outer, symbols = self._scalar_law(used)
        given = self._with_sums(expr)
        return (
            integral(outer, symbols, given, outer.facts) if given.has(*symbols) else tidy(given, outer.facts)
        )


def read_plates(graph: Graph) -> Plates | None:
    """The plates of a model, if it can be read and some have a symbolic length."""
    try:
        plates = Plates(graph)
    except Unreadable:
        return None
    return plates if any(level.base for level in plates.levels.values()) else None


_BEYOND = (
    "For a symbolic length, this model answers about single entries, and gives the means and variances of "
    "sums. For anything else, build it with a number."
)
