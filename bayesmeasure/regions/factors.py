"""A nonlinear condition on the user's symbols, as a product: 1 − ρ² > 0 is −(ρ − 1)(ρ + 1) > 0.

Its factors show what follows from it, here −1 < ρ < 1, so that no result has a case for other values.
"""

from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from bayesmeasure.core import remembered
from bayesmeasure.regions.inequalities import linear_form
from bayesmeasure.symbolic import Label, Numerical, factored

#: A condition with more operations than this is not worth factoring.
_LONGEST = 24


class Factored(NamedTuple):
    """A positive multiple of side · ∏ baseᵖ, with whole powers p."""

    side: int
    powers: dict[sp.Expr, int]


def product_of(expr: sp.Expr) -> Factored:
    """The factors that a formula is written with, where 1 − x counts as −(x − 1)."""
    side, powers = 1, dict[sp.Expr, int]()
    for factor in sp.Mul.make_args(expr):
        base, power = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, sp.S.One)
        if base.could_extract_minus_sign():
            base, side = -base, -side if power.p % 2 else side
        if not (base.is_Rational and base.p):
            powers[base] = powers.get(base, 0) + power.p
    return Factored(side, powers)


@remembered(4096)
def stated_product(expr: sp.Expr) -> Factored | None:
    """The factors of a short nonlinear formula in the user's symbols alone, or None for any other."""
    if expr.has(sp.Dummy, Label, Numerical, sp.Sum) or not expr.free_symbols:
        return None
    if all(monomial.is_Atom for monomial in linear_form(expr)) or sp.count_ops(expr) > _LONGEST:
        return None
    return product_of(factored(expr))


def bounds_of(product: Factored) -> list[sp.Expr]:
    """Linear formulas that are positive where the product is, if its sign changes along one symbol only."""
    odd = [base for base, power in product.powers.items() if power % 2 and not base.is_positive]
    symbols = sp.Tuple(*odd).free_symbols
    forms = [linear_form(base) for base in odd]
    if len(symbols) != 1 or any(form.keys() - {sp.S.One} != symbols for form in forms):
        return []
    (x,) = symbols
    roots = sorted(sp.Rational(-form.get(sp.S.One, 0) / form[x]) for form in forms)
    # The sign on the far left changes at each root.
    side = product.side * (-1) ** sum(form[x] > 0 for form in forms)
    spans = list(pairwise([-sp.oo, *roots, sp.oo]))[side < 0 :: 2]
    return [gap for gap in (x - spans[0][0], spans[-1][1] - x) if not gap.has(sp.oo, -sp.oo)]
