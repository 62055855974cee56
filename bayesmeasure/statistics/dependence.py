"""Which functions are functions of others: by algebra on formulas, and by linear algebra on values."""

from collections.abc import Iterable, Iterator, Sequence, Set
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.answers import approximate
from bayesmeasure.core import UndecidedError, check
from bayesmeasure.regions import Facts, facts_of, linear_form
from bayesmeasure.statistics.data import Data
from bayesmeasure.symbolic import Numerical, apart, as_fraction, context

#: Products of coordinates of T are multiplied out up to this many terms.
_MOST_TERMS = 20_000
_INJECTIVE = (sp.exp, sp.log, sp.atan, sp.tanh, sp.sinh, sp.asinh, sp.erf)
#: Linear relations are sought with so many digits, and some more for each function.
_DIGITS, _DIGITS_EACH = 50, 4
#: A coefficient is taken for a fraction if one with at most this denominator has all its digits.
_DENOMINATOR = 10**9
#: Other coefficients are found by Cramer's rule, for at most so many functions.
_MOST_SOLVED = 5


def _number(c: Any) -> Any:
    """A coefficient as a `Fraction`, or as a formula in lowest terms."""
    return (
        c if isinstance(c, Fraction | int) else v if (v := as_fraction(c := sp.cancel(c))) is not None else c
    )


class _Span:
    """The linear combinations of some formulas and the constants, by Gaussian elimination on monomials."""

    def __init__(self, data: Set[sp.Symbol], facts: Facts) -> None:
        self.data, self.facts = data, facts
        self.basis: list[tuple[sp.Expr, dict[sp.Expr, Any]]] = []

    def _reduced(self, expr: sp.Expr) -> dict[sp.Expr, Any]:
        rest: dict[sp.Expr, Any] = {}
        for term, c in linear_form(sp.expand(expr, power_exp=False, power_base=False, log=False)).items():
            if symbols := term.free_symbols & self.data:
                constant, monomial = apart(term, *symbols)
                rest[monomial] = _number(rest.get(monomial, 0) + (c if constant == 1 else c * constant))
        for pivot, row in self.basis:
            if times := rest.get(pivot, Fraction()) / row[pivot]:
                rest = {m: _number(rest.get(m, 0) - times * row.get(m, 0)) for m in rest.keys() | row.keys()}
        return {monomial: c for monomial, c in rest.items() if c}

    def add(self, exprs: Iterable[sp.Expr]) -> None:
        for expr in exprs:
            row = self._reduced(expr)
            usable = (m for m, c in row.items() if isinstance(c, Fraction) or _is_never_zero(c, self.facts))
            if (pivot := next(usable, None)) is not None:
                self.basis.append((pivot, row))

    def __contains__(self, expr: sp.Expr) -> bool:
        return not self._reduced(expr)


def _is_never_zero(c: sp.Expr, facts: Facts) -> bool:
    return 0 not in facts.signs(sp.numer(c))


def _equivalents(t: sp.Expr, data: Set[sp.Symbol], facts: Facts) -> Iterator[sp.Expr]:
    """t, and formulas of which it is a one-to-one function."""
    yield t
    if t.is_Add or t.is_Mul:
        constant, inner = t.as_independent(*(t.free_symbols & data), as_Add=t.is_Add)
        if inner != t and (t.is_Add or _is_never_zero(constant, facts)):
            yield from _equivalents(inner, data, facts)
        elif t.is_Add and (common := sp.factor_terms(t)).is_Mul and common.args[0].is_number:
            yield from _equivalents(sp.Mul(*(f for f in common.args if not f.is_number)), data, facts)
    elif isinstance(t, _INJECTIVE):
        yield from _equivalents(t.args[0], data, facts)
    elif t.is_Pow and t.exp.free_symbols.isdisjoint(data) and _is_never_zero(t.exp, facts):
        is_root = not t.exp.is_integer and (t.exp.is_Rational or facts.is_nonnegative(t.base))
        if is_root or t.exp.is_odd or facts.is_nonnegative(t.base):
            yield from _equivalents(t.base, data, facts)
    if len(t.free_symbols) == 1 and t.free_symbols <= data and not t.is_Symbol and t.is_polynomial():
        (x,) = t.free_symbols
        if len(facts_of().signs(t.diff(x)) - {0}) == 1:  # a monotone polynomial is one-to-one
            yield x
    if t.is_Mul and all(facts.is_positive(f.as_base_exp()[0]) for f in t.args):
        yield sp.Add(*(exponent * sp.log(base) for base, exponent in (f.as_base_exp() for f in t.args)))


def determines(T: Sequence[sp.Expr], statistics: Sequence[sp.Expr], sample: Data) -> bool:
    """Whether each statistic is shown to be a function of T, almost everywhere."""
    T, statistics = ([sample.normal(t) for t in each] for each in (T, statistics))
    data, facts = sample.symbols, sample.facts
    known, span = [form for t in T for form in _equivalents(t, data, facts)], _Span(data, facts)
    span.add(known)

    def is_known(s: sp.Basic) -> bool:
        if isinstance(s, sp.Expr) and any(form in span for form in _equivalents(s, data, facts)):
            return True
        if isinstance(s, sp.Abs) and s.args[0] ** 2 in span:
            return True
        if s.is_Pow and s.exp.is_even and sp.Abs(s.base) in span:
            return True
        parts = sample.parts.get(s, s.args)
        return bool(parts) and all(is_known(arg) for arg in parts if not arg.free_symbols.isdisjoint(data))

    if not (left := [s for s in statistics if not is_known(s)]):
        return True
    # Σx² follows from the mean and the variance only with the square of the mean.
    sizes = {t: len(sp.Add.make_args(t)) for t in known}
    span.add(
        a * b
        for a, b in combinations_with_replacement(known, 2)
        if sizes[a] * sizes[b] <= _MOST_TERMS and _is_linear(a) and _is_linear(b)
    )
    return all(map(is_known, left))


def _is_linear(t: sp.Expr) -> bool:
    return all(m.is_Atom or isinstance(m, sp.Abs | sp.log) for m in linear_form(t))


class Basis(NamedTuple):
    """The first independent columns of a matrix, and each column's coefficients in them."""

    columns: list[int]
    coefficients: sp.Matrix


def pivots_of(matrix: Sequence[Sequence[sp.Expr]]) -> tuple[list[tuple[int, int]], list[list[Any]], Any]:
    """Gauss–Jordan elimination in high precision: the pivots, the reduced rows, and the noise."""
    mp, width = context(), len(matrix[0])
    digits = (
        14
        if any(e.has(Numerical) for row in matrix for e in row)
        else _DIGITS + _DIGITS_EACH * min(width, len(matrix))
    )
    with mp.workdps(digits):
        rows = [[+approximate(e, None if digits == 14 else digits).centre for e in row] for row in matrix]
        noise, pivots = mp.mpf(10) ** (-digits * 2 // 3), []
        rows = [[e / (max(map(abs, row)) or 1) for e in row] for row in rows]
        sizes, free = [max(abs(row[j]) for row in rows) for j in range(width)], list(range(len(rows)))
        for j in range(width):
            check(5 * len(rows) * width)
            if free and abs(rows[i := max(free, key=lambda i: abs(rows[i][j]))][j]) > noise * sizes[j]:
                free.remove(i)
                pivots.append((i, j))
                top = [e / rows[i][j] for e in rows[i]]
                rows = [
                    top if k == i else [e - row[j] * t for e, t in zip(row, top, strict=True)]
                    for k, row in enumerate(rows)
                ]
    return pivots, rows, noise


def basis_of(matrix: sp.Matrix, values: dict[sp.Symbol, sp.Expr] | None = None) -> Basis:
    """A basis among the columns. If the matrix holds symbols, `values` are generic ones for them."""
    pivots, rows, noise = pivots_of(matrix.xreplace(values or {}).tolist())
    tops, columns = [i for i, _ in pivots], [j for _, j in pivots]
    coefficients, mp = sp.zeros(len(pivots), matrix.cols), context()
    for j in range(matrix.cols):
        with mp.workprec(-2 * mp.mag(noise)):
            found = [rows[i][j] for i in tops]
            near = [Fraction(int(e * 2**200), 2**200).limit_denominator(_DENOMINATOR) for e in found]
            fits = all(
                abs(e * q.denominator - q.numerator) <= noise * q.denominator * (1 + abs(e))
                for e, q in zip(found, near, strict=True)
            )
        if j in columns or not pivots or (fits and not matrix.free_symbols):
            coefficients[:, j] = sp.Matrix(len(near), 1, list(map(sp.Rational, near)))
        elif len(pivots) > _MOST_SOLVED:
            raise UndecidedError("A relation among these functions could not be written down exactly.")
        else:
            square = matrix.extract(tops, columns)
            solved = square.adjugate() * matrix.extract(tops, [j]) / square.det(method="berkowitz")
            coefficients[:, j] = solved.applyfunc(sp.cancel)
    return Basis(columns, coefficients)
