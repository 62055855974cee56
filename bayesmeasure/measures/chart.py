"""A measure seen through one real symbol for each coordinate, so that questions about it are formulas.

Each question is put only to the factors of a product that its formulas mention. Where those are
many finite ones, it is answered from the law of the formulas, and the product is never listed.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import TOLERANCE, Finding, agree, is_empty, total, weakest
from bayesmeasure.core import Verdict
from bayesmeasure.domains import Coordinates, indicator, points
from bayesmeasure.measures.densities import Disintegration, TableDisintegration
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.measure import Measure, conditional_kernel
from bayesmeasure.measures.notation import user_point
from bayesmeasure.measures.operations import combining, formula_cases, images, normalising, stand_ins
from bayesmeasure.measures.terms import Form, Listed, Pieces, Power, Product, at_point, where_positive
from bayesmeasure.regions import (
    Case,
    Facts,
    Piece,
    Unsolved,
    alternatives,
    example,
    few_values,
    listed,
    value_at,
    zero,
)
from bayesmeasure.symbolic import Counted, Discrete
from bayesmeasure.tables import Fibres, Table, image_of, law_of, values_of

_EXAMPLES = 12
#: A finite measure that is given by a formula is written out if it has at most this many points.
_MOST_LISTED = 500


def independent_factors(form: Form) -> list[Form]:
    """The measure as a product that is as fine as its construction shows."""
    if isinstance(form, Power) and not form.columns:
        return independent_factors(form.factor) * int(form.count)
    if isinstance(form, Power | Product):
        parts = form.factors
        return [factor for part in parts for factor in independent_factors(part)]
    return [form]


def _has_long_formula(form: Form) -> bool:
    """Whether a measure is better summed by its formula than point by point, as Binomial(3000, p) is."""
    return not isinstance(form, Listed) and (form.size or 0) > _MOST_LISTED


def _with_null_sets(piece: Piece) -> Piece:
    """The piece under counting measure, for which no point is null."""
    counted = {v: Counted(v.name) for v in piece.variables if not isinstance(v, Discrete)}
    return piece._replace(weight=sp.S.One).at(counted, *counted.values())


def _examples(form: Form) -> list[Coordinates]:
    """Some points around which the measure has mass. There may be none if its support has parameters."""
    if isinstance(form, Listed):
        table = form.rows.positive()
        rows = np.linspace(0, len(table) - 1, min(len(table), _EXAMPLES)).astype(int)
        return [points.coordinates(key) for key in table.take(rows).keys()]  # noqa: SIM118
    regions = [
        Piece(p.variables, w, point=p.point) for p in form.pieces for w in where_positive(p, form.facts)
    ]
    found = []
    for seed in range(_EXAMPLES):
        region = regions[seed % len(regions)]
        try:
            values = None if region.parameters else example(region, form.facts, seed // len(regions))
        except Unsolved:
            continue
        if values is not None:
            found.append(tuple(value_at(entry, values) for entry in region.point))
    return found


def _merged_listing(piece: Piece, facts: Facts) -> list[Piece] | None:
    """The piece with its small discrete variables listed and like terms collected, if few remain."""
    ranges = {x: values for x in piece.variables if (values := few_values(piece, x, facts, 8)) is not None}
    if len(ranges) < 4:
        return None
    terms = {piece: sp.S.One}
    for step, (x, values) in enumerate(ranges.items()):
        before, terms = terms, {}
        for old, coefficient in before.items():
            for new in listed(old, x, values, facts):
                number, rest = new.weight.as_coeff_Mul()
                like = new._replace(weight=rest)
                terms[like] = terms.get(like, 0) + coefficient * number
        if len(terms) > 8 * (step + 4):
            return None
    return [part.times(coefficient) for part, coefficient in terms.items()]


class Chart:
    """A measure with its coordinate `symbols`. Formulas hold no floats; results go through `present`."""

    def __init__(self, measure: Measure, symbols: Sequence[sp.Symbol] | None = None) -> None:
        self.measure, self.form = measure, measure._form
        self.symbols = stand_ins(self.form.dimension) if symbols is None else tuple(symbols)

    # The factors of a product

    @cached_property
    def factors(self) -> list[tuple[Form, slice]]:
        """The independent factors, each with its place among the coordinates."""
        forms = independent_factors(self.form)
        ends = accumulate(form.dimension for form in forms)
        return [(form, slice(end - form.dimension, end)) for form, end in zip(forms, ends, strict=True)]

    @cached_property
    def factor_of(self) -> dict[sp.Symbol, int]:
        return {x: i for i, (_, place) in enumerate(self.factors) for x in self.symbols[place]}

    def _touched(self, exprs: Sequence[sp.Basic]) -> tuple[Form, list[sp.Symbol]]:
        """The product of the factors that the formulas mention, and its coordinates."""
        used = {self.factor_of[x] for expr in exprs for x in expr.free_symbols if x in self.factor_of}
        kept = [self.factors[i] for i in sorted(used) or [0]]
        form = combining.multiplied([form for form, _ in kept]).marked(
            self.form.conditions, self.form.inexact
        )
        return form, [x for _, place in kept for x in self.symbols[place]]

    def _tables(self, exprs: Sequence[sp.Basic]) -> tuple[list[sp.Symbol], list[Table]] | None:
        """The coordinates that the formulas mention, if finite, with a table for each or one for all."""
        form, symbols = self._touched(exprs)
        if not all(expr.free_symbols <= self.factor_of.keys() for expr in exprs):
            return None
        if isinstance(form, Product) and any(_has_long_formula(factor) for factor in form.factors):
            return None
        tables = images.line_tables(form) if isinstance(form, Product) else None
        if tables is None and (isinstance(form, Listed) or 0 < (form.size or 0) <= _MOST_LISTED):
            tables = [form.table]  # type: ignore[list-item]
        if tables is None or any(column.free_symbols for table in set(tables) for column in table.columns):
            return None
        return symbols, tables

    def table(self, exprs: Sequence[sp.Basic]) -> Table | None:
        """The joint law of formulas in finite coordinates, or None for any others."""
        if (found := self._tables(exprs)) is None:
            return None
        symbols, tables = found
        return image_of(exprs, symbols, *tables) if len(tables) == 1 else law_of(exprs, symbols, tables)

    # Outcomes

    @cached_property
    def examples(self) -> list[Coordinates]:
        """A few scattered outcomes, around each of which the measure has mass."""
        pools = {id(form): _examples(form) for form in {id(form): form for form, _ in self.factors}.values()}
        if not all(pools.values()):
            return []
        generator = np.random.default_rng(0)
        draws = [
            [pools[id(form)][k % len(pools[id(form)])] for k in generator.permutation(_EXAMPLES)]
            for form, _ in self.factors
        ]
        return [tuple(entry for part in parts for entry in part) for parts in zip(*draws, strict=True)]

    def contains(self, point: Coordinates) -> bool:
        """False if the point is shown to lie outside the declared support."""
        parts = {(id(form), point[place]): form for form, place in self.factors}
        return all(self._holds_point(form, part) for (_, part), form in parts.items())

    def _holds_point(self, form: Form, point: Coordinates) -> bool:
        if any(entry.free_symbols for entry in point) or form.parameters:
            return True
        if isinstance(form, Listed):
            return form.rows.index(points.key(point)) is not None
        pinned = (p.within(*(zero(a - b) for a, b in zip(p.point, point, strict=True))) for p in form.pieces)
        return any(is_empty(_with_null_sets(piece), form.facts).status != "proved" for piece in pinned)

    def _outcome(self, values: dict[sp.Symbol, sp.Expr]) -> Any:
        """A whole outcome, given the coordinates of some factors."""
        if len(values) < len(self.symbols):
            if not self.examples:
                return None
            values = dict(zip(self.symbols, self.examples[0], strict=True)) | values
        return user_point(tuple(values[x] for x in self.symbols), False)

    # Integrals and laws

    def integrate(self, expr: sp.Expr) -> sp.Expr:
        if (found := self._tables([expr])) is not None and len(found[1]) == 1:
            table = image_of([expr], found[0], found[1][0].positive())
            return total([Case(table.integral(table.columns[0]))], self.form.facts)
        if (form := self._summed_out([expr])) is not None:
            return total(formula_cases(form, y := stand_ins(1), y[0]), form.facts)
        return total(formula_cases(self.form, self.symbols, expr), self.form.facts)

    def probability(self, condition: sp.Basic) -> sp.Expr:
        if (table := self.table([condition])) is not None:
            return total([Case(table.weight_at(1))], self.form.facts)
        return self.integrate(sp.S(indicator(condition)))

    def law(self, exprs: Sequence[sp.Expr]) -> Measure:
        if (table := self.table(exprs)) is not None:
            return Measure._of(Listed(table, self.form.conditions, self.form.inexact))
        return Measure._of(self._summed_out(exprs) or images.law(self.form, self.symbols, exprs))

    def _summed_out(self, exprs: Sequence[sp.Basic]) -> Form | None:
        """The law of formulas in many dependent coordinates with few values, such as tosses of a coin."""
        form, symbols = self._touched(exprs)
        if not isinstance(form, Pieces) or len(form.pieces) != 1 or len(symbols) < 5:
            return None
        (piece,) = form.pieces
        found = _merged_listing(
            piece._replace(point=tuple(at_point(e, symbols, piece.point) for e in exprs)), form.facts
        )
        return (
            None
            if found is None
            else Pieces(found, len(exprs), form.conditions, form.inexact, form.normalised)
        )

    def law_on(self, exprs: Sequence[sp.Expr], event: sp.Basic) -> Measure:
        """The law of the formulas given an event of positive probability."""
        form: Form
        if (table := self.table([event, *exprs])) is not None:
            table = table.take(table.columns[0].signs() != 0)
            form = Listed(Table(table.columns[1:], table.weights), self.form.conditions, self.form.inexact)
        else:
            pieces = [
                piece.within(*where)._replace(point=tuple(values))
                for piece, (here, *values) in self._pieces([event, *exprs])
                for where in alternatives(here, self.form.facts.given(*piece.where))
            ]
            form = Pieces(pieces, len(exprs), self.form.conditions, self.form.inexact)
        return Measure._of(normalising.normalised(form))

    def _pieces(self, exprs: Sequence[sp.Basic]) -> list[tuple[Piece, tuple[Any, ...]]]:
        """The pieces of the factors that the formulas mention, each with the formulas at its point."""
        if (summed := self._summed_out(exprs)) is not None:
            return [(piece, piece.point) for piece in summed.pieces]
        form, symbols, exprs = images.lumped(*self._touched(exprs), exprs)
        return [(piece, tuple(at_point(e, symbols, piece.point) for e in exprs)) for piece in form.pieces]

    def disintegration(self, exprs: Sequence[sp.Expr], given: Sequence[sp.Expr]) -> Disintegration:
        mapped = [
            (p._replace(point=v[: len(exprs)]), v[len(exprs) :]) for p, v in self._pieces([*exprs, *given])
        ]
        return Disintegration(self._touched([*exprs, *given])[0], mapped, Measure._of)

    def conditional_law(
        self, exprs: Sequence[sp.Expr], given: Sequence[sp.Expr], inexact: bool = False
    ) -> Kernel:
        if inexact and not self.form.inexact:
            return Chart(Measure._of(self.form.marked(inexact=True)), self.symbols).conditional_law(
                exprs, given
            )
        if (table := self.table([*given, *exprs])) is None:
            return conditional_kernel(self.disintegration(exprs, given))
        fibres = Fibres(Table(table.columns[len(given) :], table.weights), table.columns[: len(given)])
        return Kernel.on_points(TableDisintegration(self.form, fibres, Measure._of), fibres.charged)

    def conditional_mean(
        self, expr: sp.Expr, given: Sequence[sp.Expr], off_support: sp.Expr = sp.nan
    ) -> tuple[tuple[sp.Symbol, ...], sp.Expr]:
        """Symbols for the values of `given`, and E[expr | given] in them. It is NaN where it is ∞ − ∞."""
        values = stand_ins(len(given))
        return values, self.disintegration([expr], given).mean(values, off_support)

    # Verdicts, whose witnesses are outcomes

    def _regions(self, exprs: Sequence[sp.Basic], null_sets: bool) -> list[tuple[Piece, tuple[Any, ...]]]:
        form, symbols = self._touched(exprs)
        if null_sets:
            pieces = list(map(_with_null_sets, form.pieces))
        else:
            pieces = [p._replace(where=where) for p in form.pieces for where in where_positive(p, form.facts)]
        return [(piece, tuple(at_point(e, symbols, piece.point) for e in exprs)) for piece in pieces]

    def _verdict(self, finding: Finding, exprs: Sequence[sp.Basic], claim: str) -> Verdict:
        if finding.status == "refuted":
            outcome = self._outcome(dict(zip(self._touched(exprs)[1], finding.point, strict=True)))
            return Verdict("refuted", f"It is not so that {claim}.", outcome)
        if finding.status == "undecided":
            return Verdict("undecided", f"It could not be worked out whether {claim}.")
        tolerance = TOLERANCE if finding.status == "checked" else None
        reason = claim[0].upper() + claim[1:] + (", at the points tried." if tolerance else ".")
        return Verdict(finding.status, reason, tolerance=tolerance)

    def _holds(self, condition: sp.Basic, null_sets: bool, claim: str) -> Verdict:
        facts = self.form.facts
        if (found := self._tables([condition])) is not None:
            symbols, tables = found
            finding = _first_failure(condition, symbols, tables if null_sets else _positive(tables))
        else:
            finding = weakest(
                is_empty(piece.within(*where), facts)
                for piece, (here,) in self._regions([condition], null_sets)
                for where in alternatives(sp.Not(here), facts.given(*piece.where))
            )
        return self._verdict(finding, [condition], claim)

    def almost_everywhere(self, condition: sp.Basic) -> Verdict:
        return self._holds(condition, False, "the condition holds almost everywhere")

    def everywhere(self, condition: sp.Basic) -> Verdict:
        return self._holds(condition, True, "the condition holds at every outcome")

    def equal(self, a: sp.Expr, b: sp.Expr, inexact: bool = False) -> Verdict:
        """Whether a = b almost everywhere."""
        claim = "the two agree almost everywhere"
        if a == b:
            return self._verdict(Finding("proved"), [], claim)
        if self._tables([a, b]) is not None:
            return self._holds(sp.Eq(a - b, 0, evaluate=False), False, claim)
        inexact = inexact or self.form.inexact
        findings = (agree(p, x, y, self.form.facts, inexact) for p, (x, y) in self._regions([a, b], False))
        return self._verdict(weakest(findings), [a, b], claim)


def _positive(tables: list[Table]) -> list[Table]:
    distinct = {table: table.positive() for table in set(tables)}
    return [distinct[table] for table in tables]


def _first_failure(condition: sp.Basic, symbols: list[sp.Symbol], tables: list[Table]) -> Finding:
    """A point of a finite product at which a condition fails, found by fixing one coordinate at a time."""

    if len(tables) == 1:
        (table,) = tables
        holds = values_of(condition, dict(zip(symbols, table.columns, strict=True))).signs() == 1
        return (
            Finding("proved")
            if holds.all()
            else Finding("refuted", Piece(point=points.coordinates(table.key(int(holds.argmin())))), {})
        )

    def can_fail(laws: list[Table]) -> bool:
        return 0 in law_of([condition], symbols, laws).keys()  # noqa: SIM118

    if not can_fail(tables):
        return Finding("proved")
    # A few draws usually find one, and save a law for each coordinate.
    generator = np.random.default_rng(0)
    draws = [table.take(generator.integers(len(table), size=200)) for table in tables]
    holds = values_of(condition, {x: draw.columns[0] for x, draw in zip(symbols, draws, strict=True)}).signs()
    if not holds.all():
        tables = [draw.take([holds.argmin()]) for draw in draws]
    for i, table in enumerate(tables):
        if len(table) > 1:
            choices = ([*tables[:i], table.take([k]), *tables[i + 1 :]] for k in range(len(table)))
            tables = next(filter(can_fail, choices))
    return Finding("refuted", Piece(point=tuple(table.columns[0].expr(0) for table in tables)), {})
