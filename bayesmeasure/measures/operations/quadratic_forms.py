"""Polynomials in independent normal coordinates, where linear algebra does the work of integrals.

With X = mean + sd · Z, the law of Z is unchanged by rotations. So a quadratic form that is a multiple
of a projection is a multiple of a χ², and functions of orthogonal projections are independent.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.measures.terms import Form, Power, Product, shaped
from bayesmeasure.regions import Piece, nonnegative, terms_in
from bayesmeasure.symbolic import Continuous, substitute

_MOST_COORDINATES = 30


def _standardised(
    form: Form, symbols: Sequence[sp.Symbol], exprs: Sequence[sp.Expr]
) -> list[dict[sp.Expr, sp.Expr]] | None:
    """The terms of each polynomial once the symbols stand for Z, if the coordinates are such normals."""
    if not isinstance(form, Product | Power) or len(symbols) > _MOST_COORDINATES:
        return None
    if not all(expr.is_polynomial(*symbols) for expr in exprs):
        return None
    laws = [factor.law for factor in form.factors]
    params = [law.params for law in laws if law is not None and law.family.__name__ == "Normal"]
    if len(params) != len(symbols):
        return None
    values = {z: p["mean"] + p["sd"] * z for z, p in zip(symbols, params, strict=True)}
    found = [terms_in(substitute(expr, values), *symbols) for expr in exprs]
    return [{t: c for t, raw in terms.items() if (c := tidy(raw, form.facts)) != 0} for terms in found]


def _directions(terms: dict[sp.Expr, sp.Expr], symbols: Sequence[sp.Symbol]) -> sp.Matrix:
    """Rows that span all gradients of a polynomial, which so depends on its projection onto them alone."""
    rows: dict[sp.Expr, list[sp.Expr]] = {}
    for term, c in terms.items():
        for z in term.free_symbols:
            degree, monomial = term.diff(z).as_coeff_Mul()
            rows.setdefault(monomial, [sp.S.Zero] * len(symbols))[symbols.index(z)] = degree * c
    order = [*(z for z in symbols if z in rows), *(monomial for monomial in rows if monomial not in symbols)]
    return sp.Matrix(len(order), len(symbols), [c for monomial in order for c in rows[monomial]])


def chi_squared(form: Form, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> Form | None:
    """Cochran's theorem: if H² = cH for some c > 0, then ½ZᵀHZ is Gamma(rank/2, scale=c)."""
    if (found := _standardised(form, symbols, [expr])) is None or not (terms := found[0]):
        return None
    if any(sp.total_degree(term, *symbols) != 2 for term in terms):
        return None
    used = [z for z in symbols if any(term.has(z) for term in terms)]
    hessian = _directions(terms, used)
    square = hessian * hessian
    if not form.facts.is_positive(trace := tidy(hessian.trace(), form.facts)):
        return None
    scale = tidy(square.trace() / trace, form.facts)
    if not all(is_zero(entry, form.facts) for entry in set(square - scale * hessian)):
        return None
    x, rank = Continuous("x"), tidy(trace / scale, form.facts)
    return shaped(Piece((x,), (nonnegative(x),), x ** (rank / 2 - 1) * sp.exp(-x / scale), (x,)), form.facts)


def are_orthogonal(
    form: Form, symbols: Sequence[sp.Symbol], first: Sequence[sp.Expr], second: Sequence[sp.Expr]
) -> bool:
    """Whether two lists of formulas are shown to depend on orthogonal projections of Z."""
    if (found := _standardised(form, symbols, [*first, *second])) is None:
        return False
    spans = [_directions(terms, symbols) for terms in found]
    products = (a * b.T for a in spans[: len(first)] for b in spans[len(first) :])
    return all(is_zero(entry, form.facts) for product in products for entry in product)
