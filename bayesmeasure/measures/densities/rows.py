"""Rows of data, as arrays or as a symbolic sample, with their sums, products and maxima."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cached_property, reduce
from typing import Protocol

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.callables import Untraceable
from bayesmeasure.regions import Conjunction, Constraint, between, integer, terms_in
from bayesmeasure.symbolic import (
    Largest,
    Payload,
    Product,
    RowProduct,
    Rows,
    column,
    exact,
    from_fraction,
    power,
    substitute,
    times,
    without_cases,
)
from bayesmeasure.tables import Floats

#: Up to these sizes, sums over the data are exact: distinct rows of any formula, and rows of a polynomial.
_MOST_WRITTEN_OUT, _MOST_SUMMED_EXACTLY = 200, 2000
#: Up to so many rows of whole numbers, a likelihood that is a polynomial stays one.
_HIGHEST_DEGREE = 60


class Sample(Protocol):
    """Rows of data, over which a formula in `symbols` can be summed, multiplied or maximised."""

    symbols: tuple[sp.Symbol, ...]
    count: sp.Expr
    known: Conjunction
    rounded: bool

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "Sample"]: ...
    def sum(self, term: sp.Expr) -> sp.Expr | None: ...
    def product(self, factor: sp.Expr) -> sp.Expr: ...
    def largest(self, term: sp.Expr) -> sp.Expr: ...


_COLUMNS_IN_USE = ContextVar("columns in use", default=False)


@contextmanager
def columns_in_use() -> Iterator[None]:
    """Claim the `column` symbols. A second claim is `Untraceable`: its columns would hide the first's."""
    if _COLUMNS_IN_USE.get():
        raise Untraceable
    token = _COLUMNS_IN_USE.set(True)
    try:
        yield
    finally:
        _COLUMNS_IN_USE.reset(token)


def column_facts(symbol: sp.Symbol, values: np.ndarray) -> Conjunction:
    """What holds of every entry of a column: its range, and whether it is whole."""
    whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
    return (*[integer(symbol)] * whole, *between(exact(values.min()), symbol, exact(values.max())))


class Numbers:
    """Rows of numbers, in columns."""

    def __init__(
        self, columns: Sequence[np.ndarray], centres: Sequence[float] = (), exact: bool = False
    ) -> None:
        """The symbols stand for deviations from the `centres`.

        If `exact`, no float went into the model or the data.
        """
        self.columns, self.count, self.exact = columns, sp.Integer(len(columns[0])), exact
        self.symbols, self.centres = tuple(map(column, range(len(columns)))), centres or [0.0] * len(columns)
        self.known = () if centres else sum(map(column_facts, self.symbols, columns), ())
        self.rounded = False

    def values(self, term: sp.Basic) -> np.ndarray:
        arrays = (c - centre for c, centre in zip(self.columns, self.centres, strict=True))
        return np.broadcast_to(quadrature.function(term, self.symbols)(*arrays), len(self.columns[0]))

    def centred(self, expr: sp.Expr) -> tuple[sp.Expr, "Numbers"]:
        """`expr` in deviations from a central row, so that squares of data near 10⁹ keep their digits."""
        terms = terms_in(expr, *self.symbols)
        squared = {
            s for term in terms if not term.is_Symbol and term.is_polynomial() for s in term.free_symbols
        }
        centres = [
            float(c.mean()) if c.dtype.kind == "f" and s in squared and expr.is_polynomial(s) else 0.0
            for s, c in zip(self.symbols, self.columns, strict=True)
        ]
        if not any(centres):
            return expr, self
        shifts = {s: s + from_fraction(Fraction(c)) for s, c in zip(self.symbols, centres, strict=True) if c}
        return substitute(expr, shifts), Numbers(self.columns, centres)

    @cached_property
    def _distinct(self) -> list[tuple[dict[sp.Symbol, sp.Expr], int]] | None:
        """The distinct rows of exact data with their counts, if they are few enough to write out."""
        found = distinct_rows(self.columns, _MOST_WRITTEN_OUT) if self.exact else None
        return (
            None
            if found is None
            else [
                ({s: exact(c[i]) for s, c in zip(self.symbols, self.columns, strict=True)}, n)
                for i, n in found
            ]
        )

    @cached_property
    def _scaled(self) -> list[tuple[np.ndarray, int]]:
        """Each column of deviations as Python integers over one denominator. Short decimals are exact."""
        scaled = []
        for values, centre in zip(self.columns, self.centres, strict=True):
            if (short := Floats(values).short if values.dtype.kind == "f" else None) is None:
                ratios = [v.as_integer_ratio() for v in values.tolist()]
            else:
                ratios = [(p, short.denominator) for p in short.data.tolist()]
            ratios.append(centre.as_integer_ratio())
            common = math.lcm(*{q for _, q in ratios})
            numerators = np.array([p * (common // q) for p, q in ratios], dtype=object)
            scaled.append((numerators[:-1] - numerators[-1], common))
        return scaled

    def sum(self, term: sp.Expr) -> sp.Expr | None:
        factors = [
            self.symbols.index(b)
            for b, p in term.as_powers_dict().items()
            if b in self.symbols and p.is_Integer
            for _ in range(p)
        ]
        monomial = sp.Mul(*(self.symbols[j] for j in factors)) == term
        if monomial and all(self.columns[j].dtype.kind != "f" for j in factors):
            bound = int(self.count) * math.prod(int(np.abs(self.columns[j]).max()) for j in factors)
            kind = np.int64 if bound < 2**62 else object
            return sp.Integer(int(np.sum(math.prod(self.columns[j].astype(kind) for j in factors))))
        if monomial and self.count <= _MOST_SUMMED_EXACTLY:
            numerators, denominators = zip(*(self._scaled[j] for j in factors), strict=True)
            return from_fraction(Fraction(int(np.sum(math.prod(numerators))), math.prod(denominators)))
        if self._distinct:
            total = sp.Add(*(n * substitute(term, row) for row, n in self._distinct))
            return None if total.has(sp.zoo, sp.nan, sp.oo, -sp.oo) else total
        self.rounded = True
        deviations = (self.columns[j].astype(float) - self.centres[j] for j in factors)
        with np.errstate(invalid="ignore", over="ignore"):
            terms = reduce(np.multiply, deviations) if monomial else self.values(term).astype(float)
            if not np.isfinite(np.abs(terms).sum()):
                return None
        return from_fraction(Fraction(math.fsum(terms.data)))

    def product(self, factor: sp.Expr) -> sp.Expr:
        if self._distinct and (factor.free_symbols <= set(self.symbols) or self._is_polynomial(factor)):
            written = times(
                *(power(f, n) for row, n in self._distinct for f in sp.Mul.make_args(substitute(factor, row)))
            )
            if not written.has(sp.zoo, sp.nan):
                return written
        columns = tuple(np.array(c, dtype=float) for c in self.columns)
        for values in columns:
            values.flags.writeable = False
        return RowProduct(factor, Payload(Rows(columns)))

    def _is_polynomial(self, factor: sp.Expr) -> bool:
        """Whether the product is a polynomial in the parameters that is short enough to integrate exactly."""
        rows = self._distinct or ()
        return self.count <= _HIGHEST_DEGREE and all(substitute(factor, r).is_polynomial() for r, _ in rows)

    def largest(self, term: sp.Expr) -> sp.Expr:
        i = int(np.argmax(self.values(term)))
        return substitute(term, {s: exact(c[i]) for s, c in zip(self.symbols, self.columns, strict=True)})


def distinct_rows(columns: Sequence[np.ndarray], most: int) -> list[tuple[int, int]] | None:
    """The first position and the count of each distinct row of numbers, or None if there are more
    than `most`.
    """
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


class Indexed:
    """A symbolic number of rows, whose entries are formulas in the index i."""

    rounded = False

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
        term = without_cases(substitute(term, self.entries))
        total = sp.Sum(term, self.limits)
        return (
            total
            if term.has(sp.Indexed) or not term.is_polynomial(self.limits[0])
            else sp.factor(total.doit())
        )

    def product(self, factor: sp.Expr) -> sp.Expr:
        return Product(without_cases(substitute(factor, self.entries)), self.limits)

    def largest(self, term: sp.Expr) -> sp.Expr:
        return Largest(substitute(term, self.entries), sp.Tuple(*self.limits))
