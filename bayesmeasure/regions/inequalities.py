"""Linear inequalities: ax + u > 0 and v − bx > 0 with a, b > 0 give bu + av > 0 (Fourier–Motzkin)."""

from fractions import Fraction
from functools import lru_cache

import sympy as sp

from bayesmeasure.core import count
from bayesmeasure.symbolic import rational_factor

_ONE = sp.S.One
_MOST_ROWS = 200
Linear = dict[sp.Expr, Fraction]  # monomial → coefficient, with the constant term under 1
Row = tuple[Linear, bool]  # a linear form, and whether it is > 0 rather than ≥ 0


@lru_cache(maxsize=16384)
def linear_form(expr: sp.Expr) -> Linear:
    """`expr` as a rational combination of monomials. Callers must not change the result."""
    form: Linear = {}
    for term in sp.Add.make_args(expr):
        coefficient, rest = rational_factor(term)
        for monomial, c in (linear_form(rest) if rest.is_Add else {rest: Fraction(1)}).items():
            form[monomial] = form.get(monomial, 0) + coefficient * c
    return {monomial: c for monomial, c in form.items() if c}


def negative(form: Linear) -> Linear:
    return {monomial: -c for monomial, c in form.items()}


def tightest(rows: list[Row]) -> list[Row]:
    """The rows without those bounds on a single unknown that a tighter one implies."""
    kept: dict[object, tuple[tuple[Fraction, bool], Row]] = {}
    for i, (form, strict) in enumerate(rows):
        unknowns = [(monomial, c) for monomial, c in form.items() if monomial is not _ONE]
        (monomial, c), *others = unknowns or [(_ONE, Fraction(1))]
        side, slack = i if others else (monomial, c > 0), (form.get(_ONE, 0) / abs(c), not strict)
        if side not in kept or slack < kept[side][0]:
            kept[side] = slack, (form, strict)
    return [row for _, row in kept.values()]


def contradictory(rows: list[Row]) -> bool:
    """Whether Fourier–Motzkin elimination derives 0 > 0 or worse from the rows."""
    while True:
        sides: dict[sp.Expr, tuple[list[Row], list[Row]]] = {}
        live = []
        for row in rows:
            form, strict = row
            if len(form) == (_ONE in form):
                if (constant := form.get(_ONE, 0)) < 0 or (strict and constant == 0):
                    return True
                continue
            live.append(row)
            for monomial, c in form.items():
                if monomial is not _ONE:
                    sides.setdefault(monomial, ([], []))[c < 0].append(row)
        if not sides or len(live) > _MOST_ROWS:
            return False
        unknown, (lower, upper) = min(sides.items(), key=lambda item: len(item[1][0]) * len(item[1][1]))
        count(2 * (len(live) + len(lower) * len(upper)))
        rows = [row for row in live if unknown not in row[0]]
        for below, strict_below in lower:
            for above, strict_above in upper:
                ratio, total = -below[unknown] / above[unknown], dict(below)
                for monomial, c in above.items():
                    total[monomial] = total.get(monomial, 0) + ratio * c
                rows.append(({m: c for m, c in total.items() if c}, strict_below or strict_above))
