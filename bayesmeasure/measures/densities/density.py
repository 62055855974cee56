"""Densities against a base measure ν: Lebesgue measure plus counting measure on the atoms,
coordinate by coordinate.

At an atom of ν only mass counts, so a continuous part has density 0 there: a mass is never
added to a density. Several measures share one ν by pooling their atoms.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import partition, shortened, total
from bayesmeasure.core import Rules, UndecidedError
from bayesmeasure.domains import points
from bayesmeasure.integration import integrate, mass_of
from bayesmeasure.measures.densities.data import over_rows
from bayesmeasure.measures.densities.reference import Reference, layout, more_singular, spans
from bayesmeasure.measures.densities.rows import Indexed, Numbers, columns_in_use, distinct_rows
from bayesmeasure.measures.densities.seams import across_seam, joined
from bayesmeasure.measures.terms import (
    Form,
    Kind,
    Listed,
    Mixture,
    Observation,
    Pieces,
    Power,
    Product,
    Sheet,
    near_steps,
    of_coordinates,
    on_floats,
    position,
)
from bayesmeasure.regions import (
    ROUNDED,
    ROUNDED_ONE,
    Case,
    Conjunction,
    Facts,
    Piece,
    alternatives,
    as_condition,
    defined,
    facts_of,
    indicator_of,
    is_constant,
    linear,
    narrowed,
    one_of,
    positive,
)
from bayesmeasure.symbolic import RowProduct, as_fraction, column, fold, power, substitute, times

#: Up to this many distinct rows of floats, or of exact numbers, a likelihood is written out factor by factor.
_FEW_FLOATS, _FEW_EXACT = 8, 16
#: The same for rows whose covariates bound the parameter, or lie on a step of the formula.
_MOST_DELICATE = 200
_MOST_TERMS = 32
#: A point is tested for lying on a seam in these dimensions only, since the measure must be written out.
_TESTED = range(1, 13)


Marks = dict[Kind, np.ndarray] | None


def _cut(marks: Marks, index: Any) -> Marks:
    return None if marks is None else {kind: values[index] for kind, values in marks.items()}


def _counts(kinds: Sequence[Kind], marks: Marks, facts: Facts) -> list[Conjunction]:
    """The cases in which a sheet of these kinds counts: each entry is on no part of ν that is more
    singular.
    """
    if marks is None:
        return [()]
    clashes = [marks[other][i] for i, kind in enumerate(kinds) for other in more_singular(kind)]
    return alternatives(sp.And(*(sp.Not(bool(c) if isinstance(c, np.bool_) else c) for c in clashes)), facts)


def _has_seams(form: Mixture) -> bool:
    """Whether two parts of a sum on the line have densities with ends, at which they may meet."""
    diffuse = (part for _, part in form.terms if form.dimension == 1 and layout(part) != ("pinned",))
    return sum(any(piece.where for piece in part.pieces) for part in diffuse) > 1


def _sheets(form: Form) -> Sequence[Sheet]:
    """The sheets, in the version that `seams` describes. A family's own formula is that already."""
    return form.sheets if form.law is not None or form.dimension != 1 else joined(form.sheets, form.facts)


#: density_terms(μ, x, marks, facts) is the density at x, as a sum of pieces without points. Their variables
#: are still to be integrated out.
density_terms = Rules[list[Piece]]()


@density_terms.rule(20, on=Listed)
def by_lookup(form: Listed, x: Observation, marks: Marks, facts: Facts) -> list[Piece] | None:
    if x.is_symbolic or form.rows.is_symbolic:
        return None
    weight = form.rows.weight_at(points.key(x.coordinates))
    return [] if weight == 0 else [Piece(weight=weight)]


@density_terms.rule(20, on=Mixture)
def part_by_part(form: Mixture, x: Observation, marks: Marks, facts: Facts) -> list[Piece] | None:
    if _has_seams(form):
        return None
    return [term.times(c) for c, part in form.terms for term in density_terms(part, x, marks, facts)]


@density_terms.rule(20, on=Product)
def factor_by_factor(form: Product, x: Observation, marks: Marks, facts: Facts) -> list[Piece]:
    if isinstance(x.entries, sp.IndexedBase):
        raise UndecidedError(
            "A symbolic number of observations needs them all in one product, such as mu ** n."
        )
    factors = [density_terms(f, x.part(*span), _cut(marks, slice(*span)), facts) for f, span in spans(form)]
    return product_of_terms(factors, facts)


@density_terms.rule(100)
def sheet_by_sheet(form: Form, x: Observation, marks: Marks, facts: Facts) -> list[Piece]:
    point, terms = x.coordinates, []
    for sheet in _sheets(form):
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
            weight = sp.oo if sp.oo in weights else times(*weights)
            result.append(Piece(sum((part.variables for part in parts), ()), where, weight))
    return result


@density_terms.rule(20, on=Power)
def row_by_row(form: Power, x: Observation, marks: Marks, facts: Facts) -> list[Piece]:
    factor, width = form.factor, form.factor.dimension
    if isinstance(x.entries, sp.IndexedBase):
        return _over_symbolic_rows(form, x.entries, facts)
    rows = x.entries.reshape(-1, width)
    marks = None if marks is None else {kind: values.reshape(-1, width) for kind, values in marks.items()}
    covariates = form.covariates(len(rows))
    if rows.dtype == object and len(rows) > _FEW_FLOATS and all(_fits(e, x.inexact) for e in set(rows.flat)):
        rows = rows.astype(float if x.inexact else np.int64)
    keys = [*covariates, *rows.T, *(mark for values in (marks or {}).values() for mark in values.T)]
    inexact = x.inexact or form.inexact
    if (groups := _distinct(keys, _FEW_FLOATS if inexact else _FEW_EXACT)) is None:
        terms = _over_arrays(form, [*covariates, *rows.T], marks, facts, not inexact)
        is_delicate = covariates and _is_delicate(form, covariates, terms)
        if not is_delicate or (groups := _distinct(keys, _MOST_DELICATE)) is None:
            return terms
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


def _is_delicate(form: Power, covariates: list[np.ndarray], terms: list[Piece]) -> bool:
    """Whether arrays have hidden where the likelihood is 0, or may put a row on the wrong side of a step."""
    factors = (
        f for t in terms for rows in t.weight.atoms(RowProduct) for f in sp.Mul.make_args(rows.args[0])
    )
    if any(factor.is_Piecewise and any(value == 0 for value, _ in factor.args) for factor in factors):
        return True
    weights = sp.Tuple(*(piece.weight for piece in form.factor.pieces))
    return bool(near_steps(weights, form.symbols, covariates).any())


def _fits(entry: sp.Expr, as_float: bool) -> bool:
    """Whether an array of floats, or else of integers, holds the entry exactly."""
    value = as_fraction(entry)
    return value is not None and abs(value) < 2**53 and value == (float(value) if as_float else int(value))


def _distinct(columns: list[np.ndarray], most: int) -> list[tuple[int, int]] | None:
    """The first position and the count of each distinct row, or None if they are numbers and more
    than `most`.
    """
    if any(c.dtype == object for c in columns) or len(columns[0]) <= most:
        rows = list(zip(*(c.tolist() for c in columns), strict=True))
        first = {row: i for i, row in reversed(list(enumerate(rows)))}
        return [(first[row], count) for row, count in Counter(rows).items()]
    return distinct_rows(columns, most)


def _row_sheets(form: Power) -> list[Sheet]:
    """The factor's sheets, with the columns after the covariates as their coordinates."""
    values = {position(j): column(len(form.columns) + j) for j in range(form.factor.dimension)}
    return [Sheet(kinds, fibre.at(values)) for kinds, fibre in _sheets(form.factor)]


@columns_in_use()
def _over_arrays(
    form: Power, columns: list[np.ndarray], marks: Marks, facts: Facts, exact: bool
) -> list[Piece]:
    symbols, sheets = tuple(map(column, range(len(columns)))), _row_sheets(form)
    whole, active, terms = Numbers(columns, exact=exact), [], []
    for kinds, fibre in sheets:
        of_data = tuple(c for c in fibre.where if c.expr.free_symbols <= set(symbols))
        needed = narrowed(of_data, facts_of(whole.known))
        on = on_floats(as_condition([] if needed is None else [needed]), symbols, columns)
        for j, kind in enumerate(kinds if marks else ()):
            for other in more_singular(kind):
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
        sample = whole if len(patterns) == 1 else Numbers([c[chosen] for c in columns], exact=exact)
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
    row = _as_one_product(density_terms(factor, entries, marks, known), set(sample.symbols), known)
    return [over_rows(row, sample, known)]


def _as_one_product(terms: list[Piece], data: set[sp.Symbol], facts: Facts) -> Piece:
    """A density that is fₖ on disjoint sets Aₖ of the data, as ∏ fₖ^1[Aₖ], whose powers add up over rows."""
    of_data = all(c.expr.free_symbols <= data for term in terms for c in term.where)
    if len(terms) < 2 or not of_data or any(term.variables for term in terms):
        return collapsed(terms, facts)
    cases = [case for case in partition([Case(t.weight, t.where) for t in terms], facts) if case.value != 0]
    cases = [Case(value, shortened(where, facts)) for value, where in cases]
    factors = [
        power(base, times(p, indicator_of([where])))
        for value, where in cases
        for base, p in (factor.as_base_exp() for factor in sp.Mul.make_args(value))
    ]
    return Piece((), one_of([where for _, where in cases]), times(*factors))


def _with_poles(value: sp.Expr, z: sp.Symbol, at: Callable[[sp.Expr], sp.Expr], facts: Facts) -> sp.Expr:
    """A formula for a density, with a branch of its own for each point at which it divides by 0."""
    branches = [tuple(b.args) for b in value.args] if isinstance(value, sp.Piecewise) else [(value, sp.true)]
    bases = (node.args[0] for node in value.atoms(sp.Pow, sp.log, sp.Abs) if z in node.args[0].free_symbols)
    lines = [line for base in bases if (line := linear(base, z)) and is_constant(line[0])]
    ends = {
        b for test in value.atoms(sp.Rel) for a, b in (test.args, test.args[::-1]) if a == z and not b.has(z)
    }
    poles = []
    for end in sp.ordered(ends | {fold(-intercept / slope) for slope, intercept in lines}):
        reached = (formula for formula, test in branches if _may_hold(test, z, end, facts))
        there = substitute(next(reached, sp.S.Zero), {z: end})
        if there.has(sp.zoo, sp.nan):
            poles.append((at(end), sp.Eq(z, end)))
        elif powers := [p.exp for p in there.atoms(sp.Pow) if p.base == 0 and -1 in facts.signs(p.exp)]:
            poles.append((sp.oo, sp.Eq(z, end) & as_condition((positive(-p),) for p in powers)))
    return sp.Piecewise(*poles, *branches, evaluate=False) if poles else value


def _may_hold(test: sp.Basic, z: sp.Symbol, end: sp.Expr, facts: Facts) -> bool:
    return any(narrowed(defined(where, {z: end}), facts) is not None for where in alternatives(test, facts))


def density(form: Form, x: Observation, reference: Reference | None = None) -> sp.Expr:
    """dμ/dν at x, where ν is the measure's own base unless another is given."""
    reference = reference or Reference([(Piece(), form)], form.facts)
    facts = facts_of(form.conditions + reference.facts.constraints)
    marks = reference.at(x)
    sliced = type(form) is Pieces or (
        isinstance(form, Mixture) and layout(form) == ("lebesgue",) and form.dimension != 1
    )
    plain = sliced and form.dimension in _TESTED and marks is None and not (x.is_symbolic or form.parameters)
    if plain and (limit := across_seam(form.sheets, x.coordinates)) is not None:
        return total([Case(limit)], facts)
    terms = density_terms(form, x, marks, facts)
    value = mass_of(terms, facts)
    if form.dimension == 1 and (z := x.coordinates[0]).is_Symbol and not z.is_Dummy:
        value = _with_poles(value, z, lambda end: density(form, of_coordinates([end]), reference), facts)
    # Exact data whose sums were rounded have no exact density to show.
    return (
        value * ROUNDED_ONE
        if not (x.inexact or form.inexact) and any(ROUNDED in t.where for t in terms)
        else value
    )
