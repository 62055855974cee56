"""The likelihood of many rows, ∏ᵢ f(xᵢ|θ), reduced to sums wherever f allows it.

A factor g(θ)^h(x) or exp(a(θ)·h(x)) needs only Σ h(xᵢ), and a bound x ≤ θ needs only max xᵢ. What
is left becomes one `RowProduct`. The same reduction serves arrays and a symbolic sample.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
import sympy as sp

from bayesmeasure.calculus import numeric
from bayesmeasure.calculus.constraints import Conjunction, Constraint, between, indicator_of, integer
from bayesmeasure.calculus.facts import Facts, narrowed
from bayesmeasure.calculus.nodes import Largest, Payload, RowProduct, Rows, column
from bayesmeasure.calculus.numbers import exact, from_fraction, power, substitute
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.calculus.shape import split_logs, terms_in


class Sample(Protocol):
    """Rows of data, over which a formula in `symbols` can be summed, multiplied or maximised."""

    symbols: tuple[sp.Symbol, ...]
    count: sp.Expr
    known: Conjunction

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "Sample"]: ...
    def sum(self, term: sp.Expr) -> sp.Expr | None: ...
    def product(self, factor: sp.Expr) -> sp.Expr: ...
    def largest(self, term: sp.Expr) -> sp.Expr: ...


def column_facts(symbol: sp.Symbol, values: np.ndarray) -> Conjunction:
    """What holds of every entry of a column: its range, and whether it is whole."""
    whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
    return (*[integer(symbol)] * whole, *between(exact(values.min()), symbol, exact(values.max())))


class Numbers:
    """Rows of numbers, in columns."""

    def __init__(self, columns: Sequence[np.ndarray], known: Conjunction | None = None) -> None:
        self.columns, self.count = columns, sp.Integer(len(columns[0]))
        self.symbols = tuple(map(column, range(len(columns))))
        self.known = sum(map(column_facts, self.symbols, columns), ()) if known is None else known

    def values(self, term: sp.Basic) -> np.ndarray:
        arrays = (c.astype(float, copy=False) for c in self.columns)
        return np.broadcast_to(numeric.function(term, self.symbols)(*arrays), len(self.columns[0]))

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "Numbers"]:
        """`expr` in deviations from a central row, so that squares of data near 10⁹ keep their digits."""
        shifts, columns = {}, list(self.columns)
        for j, (symbol, values) in enumerate(zip(self.symbols, self.columns, strict=True)):
            if (
                values.dtype.kind == "f"
                and expr.is_polynomial(symbol)
                and any(
                    term.as_coeff_exponent(symbol)[1] > 1 or len(term.free_symbols) > 1 and term.has(symbol)
                    for term in terms_in(expr, *self.symbols)
                )
            ):
                centre = float(values.mean())
                shifts[symbol], columns[j] = symbol + exact(centre), values.astype(np.longdouble) - centre
        return substitute(expr, shifts), Numbers(columns, ())

    def sum(self, term: sp.Expr) -> sp.Expr | None:
        powers = [
            (self.symbols.index(b), int(p))
            for b, p in term.as_powers_dict().items()
            if b in self.symbols and p.is_Integer and p > 0
        ]
        if sp.Mul(*(self.symbols[j] ** p for j, p in powers)) != term:
            values = self.values(term).astype(np.longdouble)
        elif all(self.columns[j].dtype.kind != "f" for j, _ in powers):
            bound = int(self.count) * math.prod(int(np.abs(self.columns[j]).max()) ** p for j, p in powers)
            kind = np.int64 if bound < 2**62 else object
            return sp.Integer(int(np.sum(math.prod(self.columns[j].astype(kind) ** p for j, p in powers))))
        else:
            values = math.prod(
                self.columns[j].astype(np.longdouble, copy=False) for j, p in powers for _ in range(p)
            )
        with np.errstate(invalid="ignore"):
            total = values.sum()
        return from_fraction(Fraction(*total.as_integer_ratio())) if np.isfinite(total) else None

    def product(self, factor: sp.Expr) -> sp.Expr:
        columns = tuple(np.array(c, dtype=float) for c in self.columns)
        for values in columns:
            values.flags.writeable = False
        return RowProduct(factor, Payload(Rows(columns)))

    def largest(self, term: sp.Expr) -> sp.Expr:
        i = int(np.argmax(self.values(term)))
        return substitute(term, {s: exact(c[i]) for s, c in zip(self.symbols, self.columns, strict=True)})


class Indexed:
    """A symbolic number of rows, whose entries are formulas in the index i."""

    def __init__(self, i: sp.Symbol, entries: Sequence[sp.Expr], count: sp.Expr) -> None:
        self.symbols, self.count = tuple(map(column, range(len(entries)))), count
        self.entries, self.limits = dict(zip(self.symbols, entries, strict=True)), (i, 0, count - 1)
        declared = [(integer(s), e.is_integer) for s, e in self.entries.items()]
        declared += [(Constraint(s, ">="), e.is_nonnegative) for s, e in self.entries.items()]
        declared += [(Constraint(s, ">"), e.is_positive) for s, e in self.entries.items()]
        self.known = tuple(constraint for constraint, holds in declared if holds)
        # A covariate z[i] in the formula is data too.
        self.symbols += (i,)

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "Indexed"]:
        return expr, self

    def sum(self, term: sp.Expr) -> sp.Expr:
        term = substitute(term, self.entries)
        total = sp.Sum(term, self.limits)
        return (
            total
            if term.has(sp.Indexed) or not term.is_polynomial(self.limits[0])
            else sp.factor(total.doit())
        )

    def product(self, factor: sp.Expr) -> sp.Expr:
        return sp.Product(substitute(factor, self.entries), self.limits)

    def largest(self, term: sp.Expr) -> sp.Expr:
        return Largest(substitute(term, self.entries), sp.Tuple(*self.limits))


def over_rows(row: Piece, sample: Sample, facts: Facts) -> Piece:
    """The product over the sample of one row's constraints and weight."""
    data, facts = set(sample.symbols), facts.given(*sample.known)
    where: list[Constraint] = []
    factors: list[sp.Expr] = []
    left: list[sp.Expr] = []
    constants: list[sp.Expr] = []

    def of_data(expr: sp.Expr) -> bool:
        inner = {s for node in expr.atoms(sp.Indexed) if node.free_symbols & data for s in node.free_symbols}
        return expr.free_symbols - inner <= data

    def summed(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Σ over the rows of the terms that separate, and the terms that do not."""
        terms = terms_in(expr, *data)
        moved, rows = sample.centred(expr) if all(map(of_data, terms)) else (expr, sample)
        totals, rest = [], []
        for term, coefficient in (terms if moved is expr else terms_in(moved, *data)).items():
            total = sample.count if term == 1 else rows.sum(term) if of_data(term) else None
            if total is None:
                rest.append(term * coefficient)
                continue
            totals.append(total * coefficient)
            if total.has(sp.Sum) and known.is_nonnegative(term):
                where.append(Constraint(total, ">" if known.is_positive(term) else ">="))
        return (sp.S.Zero, expr) if rest and moved is not expr else (sp.Add(*totals), sp.Add(*rest))

    def take(base: sp.Expr, exponent: sp.Expr) -> None:
        factor = power(base, exponent)
        if factor.free_symbols.isdisjoint(data):
            factors.append(power(base, exponent * sample.count))
        elif of_data(factor):
            constants.append(factor)
        elif isinstance(base, sp.exp) or base is sp.E:
            total, rest = summed(split_logs(exponent * (1 if base is sp.E else base.exp), known))
            factors.append(sp.exp(total))
            left.append(sp.exp(rest))
        elif base.free_symbols.isdisjoint(data):
            total, rest = summed(exponent)
            factors.append(power(base, total))
            left.append(power(base, rest))
        elif base.is_Mul and (exponent.is_integer or all(map(known.is_nonnegative, base.args))):
            for part in base.args:
                take(part, exponent)
        elif base.is_Pow and known.is_nonnegative(base.base):
            take(base.base, base.exp * exponent)
        elif of_data(base) and known.is_nonnegative(base):
            total, rest = summed(exponent * sp.log(base))
            factors.append(sp.exp(total) if rest == 0 else sp.S.One)
            left.append(sp.S.One if rest == 0 else factor)
        else:
            left.append(factor)

    known = facts.given(*row.where)
    needed = narrowed(row.where, facts)
    if needed is None:
        return Piece(weight=sp.S.Zero)
    for constraint in needed:
        terms = terms_in(constraint.expr, *data)
        rest = terms.pop(sp.S.One, sp.S.Zero)
        if not terms:
            where.append(constraint)
        elif of_data(constraint.expr):
            constants.append(indicator_of([(constraint,)]))
        elif (bound := _binding(terms, constraint, sample, facts)) is not None and of_data(next(iter(terms))):
            where.append(Constraint(rest + bound, constraint.relation))
        else:
            left.append(indicator_of([(constraint,)]))
    for factor in sp.Mul.make_args(row.weight):
        take(*factor.as_base_exp())
    products = (sample.product(part) for part in (sp.Mul(*constants), sp.Mul(*left)) if part != 1)
    return Piece((), tuple(dict.fromkeys(where)), sp.Mul(*factors, *products))


def _binding(terms: dict[sp.Expr, sp.Expr], constraint: Constraint, sample: Sample, facts: Facts) -> Any:
    """The least value over the rows of c·h(x), for an inequality with that as its one term in the data."""
    if len(terms) != 1 or constraint.relation not in (">", ">="):
        return None
    ((term, coefficient),) = terms.items()
    if len(signs := facts.signs(coefficient)) != 1 or not term.free_symbols <= set(sample.symbols):
        return None
    return -min(signs) * coefficient * sample.largest(-min(signs) * term)
