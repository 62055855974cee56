"""The likelihood of many rows, ∏ᵢ f(xᵢ|θ), reduced to sums wherever f allows it.

A factor g(θ)^h(x) or exp(a(θ)·h(x)) needs only Σ h(xᵢ), and a bound x ≤ θ needs only max xᵢ. What
is left becomes one `RowProduct`. The same reduction serves arrays and a symbolic sample.
"""

from typing import Any

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.measures.densities.rows import Indexed, Sample
from bayesmeasure.regions import (
    ROUNDED,
    Constraint,
    Facts,
    Piece,
    indicator_of,
    narrowed,
    nonnegative_factors,
    split_logs,
    terms_in,
)
from bayesmeasure.symbolic import Variable, exp, power, substitute, times


def require_digits(digits: int | None, rounded: bool) -> None:
    if rounded and isinstance(digits, int) and digits > 12:
        raise UndecidedError(
            "A sum over the data, or a matrix inverse, was rounded, so at most 12 digits can be promised."
        )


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
            # A symbolic sum may hold the user's symbols too, as Σ yᵢᵃ does.
            summable = of_data(term) or (isinstance(sample, Indexed) and not term.has(Variable))
            total = sample.count if term == 1 else rows.sum(term) if summable else None
            if total is None:
                rest.append(term * coefficient)
                continue
            totals.append(total * coefficient)
            where.extend([ROUNDED] * rows.rounded)
            if total.has(sp.Sum) and known.is_nonnegative(term):
                where.append(Constraint(total, ">" if known.is_positive(term) else ">="))
        return (sp.S.Zero, expr) if rest and moved is not expr else (sp.Add(*totals), sp.Add(*rest))

    def take(base: sp.Expr, exponent: sp.Expr) -> None:
        factor = power(base, exponent)
        if factor.free_symbols.isdisjoint(data):
            factors.append(power(base, exponent * sample.count))
        elif of_data(factor) and not (isinstance(sample, Indexed) and base.is_Rational and base > 0):
            constants.append(factor)
        elif isinstance(base, sp.exp) or base is sp.E:
            argument = exponent * (1 if base is sp.E else base.exp)
            total, rest = summed(split_logs(_split_powers(argument, known), known))
            squares = (p.base for p in sp.Mul.make_args(argument) if p.is_Pow and p.exp == 2)
            if rest != 0 and any(square.is_Add for square in squares):
                total, rest = sp.S.Zero, argument  # it goes row by row anyway, and whole it keeps its sign
            factors.append(exp(total))
            left.append(exp(rest))
        elif base.free_symbols.isdisjoint(data):
            total, rest = summed(exponent)
            factors.append(power(base, total))
            left.append(power(base, rest))
        elif base.is_Mul and (
            parts := base.args if exponent.is_integer else nonnegative_factors(base, known)
        ):
            for part in parts:
                take(part, exponent)
        elif base.is_Pow and known.is_nonnegative(base.base):
            take(base.base, base.exp * exponent)
        elif of_data(base) and known.is_nonnegative(base):
            total, rest = summed(exponent * sp.log(base))
            factors.append(exp(total) if rest == 0 else sp.S.One)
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
            if constraint.relation == ">=" and isinstance(sample, Indexed):  # xᵢ ≤ 1 makes Σ xᵢ ≤ n
                where.append(Constraint(summed(constraint.expr)[0], ">="))
        elif (bound := _binding(terms, constraint, sample, facts)) is not None and of_data(next(iter(terms))):
            where.append(Constraint(rest + bound, constraint.relation))
        else:
            left.append(indicator_of([(constraint,)]))
    for factor in sp.Mul.make_args(row.weight):
        take(*factor.as_base_exp())
    products = (sample.product(part) for part in (times(*constants), times(*left)) if part != 1)
    return Piece((), tuple(dict.fromkeys(where)), times(*factors, *products))


def _split_powers(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """`expr` with (x/s)ᵃ as xᵃ/sᵃ, so that the data and the parameters come apart."""
    split = {
        node: times(*(power(part, node.exp) for part in parts))
        for node in expr.atoms(sp.Pow)
        if node.base.is_Mul and (parts := nonnegative_factors(node.base, facts))
    }
    return substitute(expr, split)


def _binding(terms: dict[sp.Expr, sp.Expr], constraint: Constraint, sample: Sample, facts: Facts) -> Any:
    """The least value over the rows of c·h(x), for an inequality with that as its one term in the data."""
    if len(terms) != 1 or constraint.relation not in (">", ">="):
        return None
    ((term, coefficient),) = terms.items()
    if len(signs := facts.signs(coefficient)) != 1 or not term.free_symbols <= set(sample.symbols):
        return None
    return -min(signs) * coefficient * sample.largest(-min(signs) * term)
