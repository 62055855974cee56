"""∫ exp(−½ xᵀPx + bᵀx) dx = (2π)^(d/2) exp(½ bᵀP⁻¹b)/√det P over ℝᵈ, for a positive definite P."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import sympy as sp

from bayesmeasure.regions import Facts
from bayesmeasure.symbolic import (
    Held,
    as_fraction,
    eliminate,
    exp,
    factored,
    fold,
    from_fraction,
    pivots_of,
    power,
)

Monomial = tuple[int, ...]  # the positions of its variables, in order, with repeats
_HIGHEST_DEGREE = 12


class _NotPolynomial(Exception):
    pass


def _coefficients(expr: sp.Expr, positions: dict[sp.Symbol, int], degree: int) -> dict[Monomial, Any]:
    """A polynomial of at most some degree, with `Fraction`s for the coefficients that are numbers."""
    if expr in positions:
        return {(positions[expr],): Fraction(1)}
    if expr.free_symbols.isdisjoint(positions):
        return {(): expr if (value := as_fraction(expr)) is None else value}
    parts: dict[Monomial, list[Any]] = {}
    if expr.is_Add:
        for term in expr.args:
            for monomial, c in _coefficients(term, positions, degree).items():
                parts.setdefault(monomial, []).append(c)
        return {monomial: _sum(terms) for monomial, terms in parts.items()}
    if not (expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= degree)):
        raise _NotPolynomial
    factors = [_coefficients(arg, positions, degree) for arg in (expr.args if expr.is_Mul else [expr.base])]
    product, *others = sorted(factors, key=len) * (1 if expr.is_Mul else int(expr.exp))
    for factor in others:
        parts = {}
        for left, a in product.items():
            for right, b in factor.items():
                if len(left) + len(right) > degree:
                    raise _NotPolynomial
                parts.setdefault(tuple(sorted(left + right)), []).append(_times(a, b))
        product = {monomial: _sum(terms) for monomial, terms in parts.items()}
    return product


def _expression(entry: Any) -> sp.Expr:
    return from_fraction(entry) if isinstance(entry, Fraction) else entry


def _times(a: Any, b: Any) -> Any:
    return a * b if isinstance(a, Fraction) and isinstance(b, Fraction) else _expression(a) * _expression(b)


def _sum(terms: list[Any]) -> Any:
    number = sum((term for term in terms if isinstance(term, Fraction)), Fraction())
    others = [term for term in terms if not isinstance(term, Fraction)]
    return fold(sp.Add(from_fraction(number), *others)) if others else number


def _split(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """(c, p, e) with expr = c · p · exp(e), and c free of the variables."""
    constants, others, exponents = [], [], []
    for factor in sp.Mul.make_args(expr):
        base, p = factor.as_base_exp()
        if factor.free_symbols.isdisjoint(variables):
            constants.append(factor)
        elif base is sp.E:
            exponents.append(p)
        elif isinstance(base, sp.exp):
            exponents.append(base.exp * p)
        elif base.is_positive and base.free_symbols.isdisjoint(variables):
            exponents.append(p * sp.log(base))
        else:
            others.append(factor)
    return sp.Mul(*constants), sp.Mul(*others), sp.Add(*exponents)


def quadratic_form(
    expr: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts
) -> tuple[sp.Expr, sp.Matrix, sp.Matrix] | None:
    """(c, P, b) with expr = c · exp(−½ xᵀPx + bᵀx) and P symmetric, definite or not; or None."""
    constant, other, exponent = _split(expr, variables)
    if other != 1:
        return None
    try:
        terms = _coefficients(exponent, {x: i for i, x in enumerate(variables)}, 2)
    except _NotPolynomial:
        return None
    d = len(variables)
    precision = [[sp.S.Zero] * d for _ in range(d)]
    for monomial, c in terms.items():
        if len(monomial) == 2:
            i, j = monomial
            precision[i][j] = precision[j][i] = _expression(_times(Fraction(-2 if i == j else -1), c))
    linear = [_expression(terms.get((i,), sp.S.Zero)) for i in range(d)]
    return constant * exp(_expression(terms.get((), sp.S.Zero))), sp.Matrix(precision), sp.Matrix(linear)


def _terms(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> list[tuple[sp.Expr, sp.Expr]]:
    """A sum as (coefficient, term in the variables), with its squares left whole."""
    c, rest = expr.as_independent(*variables, as_Add=False)
    if not rest.is_Add:
        return [(c, rest)]
    return [(c * d, term) for arg in rest.args for d, term in _terms(arg, variables)]


def _is_definite_in_part(exponent: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> bool:
    """Whether the form is definite even without its squares that have symbols for slopes.

    A prior that is definite stays so, whatever the covariates of a regression, though the signs of the
    pivots are then hard to see.
    """

    def only_helps(c: sp.Expr, term: sp.Expr) -> bool:
        if not (term.is_Pow and term.exp == 2 and facts.is_nonnegative(-c)):
            return False
        return any(slope.free_symbols for slope, part in _terms(term.base, variables) if part != 1)

    rest = sp.Add(*(c * term for c, term in _terms(exponent, variables) if not only_helps(c, term)))
    if (form := quadratic_form(exp(rest), variables, facts)) is None:
        return False
    return all(map(facts.is_positive, pivots_of(form[1], facts.is_rounded)))


def gaussian_integral(integrand: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts) -> sp.Expr | None:
    """∫ polynomial · exp(quadratic form) over ℝᵈ, or None unless the form is shown negative definite."""
    constant, polynomial, exponent = _split(integrand, variables)
    try:
        terms = _coefficients(polynomial, {x: i for i, x in enumerate(variables)}, _HIGHEST_DEGREE)
        if (form := quadratic_form(exp(exponent), variables, facts)) is None:
            return None
        scale, precision, linear = form
        d = len(variables)
        wanted = sorted({i for monomial in terms for i in monomial[1:]})  # columns of the covariance
        right = linear.row_join(sp.eye(d)[:, wanted]) if wanted else linear
        pivots, solution = eliminate(precision, right, facts.is_rounded)
    except (_NotPolynomial, ZeroDivisionError):
        return None
    if not (all(map(facts.is_positive, pivots)) or _is_definite_in_part(exponent, variables, facts)):
        return None

    @cache
    def moment(monomial: Monomial) -> sp.Expr:
        """Stein: E[xᵢ f] = μᵢ E[f] + Σⱼ Σᵢⱼ E[∂ⱼf]."""
        if not monomial:
            return sp.S.One
        i, rest = monomial[0], monomial[1:]
        paired = (
            solution[i, 1 + wanted.index(j)] * moment(rest[:n] + rest[n + 1 :]) for n, j in enumerate(rest)
        )
        return fold(sp.Add(solution[i, 0] * moment(rest), *paired))

    mean = fold(sp.Add(*(_expression(c) * moment(monomial) for monomial, c in terms.items())))
    peak = fold(sp.Add(*(linear[i] * solution[i, 0] / 2 for i in range(d))))
    determinant = factored(sp.Mul(*pivots))
    if determinant.is_Rational and max(determinant.p, determinant.q) > 2**64:
        determinant = Held(as_fraction(determinant))  # or SymPy would try to factor it
    volume = (2 * sp.pi) ** sp.Rational(d, 2) * power(determinant, -sp.S.Half)
    return fold(constant * mean * volume * scale * exp(peak))
