"""Numbers and places as a verdict's sentence gives them."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from bayesmeasure.answers import approximate, formula
from bayesmeasure.measures.notation import text
from bayesmeasure.symbolic import Held, Numerical, context, substitute

#: The most characters of an exact value in a sentence, and the most digits of any other.
_LONGEST, _MOST_DIGITS = 40, 120
_LARGE = 1000


def value_at(expr: sp.Expr, values: Mapping[Any, sp.Expr]) -> sp.Expr:
    """A formula at some values. Large ones are held, since SymPy would write ψ(10⁹) out term by term."""
    if expr.has(sp.polygamma, sp.harmonic, sp.zeta, sp.uppergamma, sp.lowergamma, sp.rf, sp.ff):
        large = (x for x, v in values.items() if v.is_Rational and v > _LARGE)
        values = {**values, **{x: Held(Fraction(int(values[x].p), int(values[x].q))) for x in large}}
    return substitute(expr, values)


def _exactly(constant: sp.Expr) -> str | None:
    """The number as it is written, if that is short."""
    nodes = list(sp.preorder_traversal(constant))
    numbers = [max(abs(n.p), n.q) for n in nodes if n.is_Rational]
    if (
        len(nodes) > _LONGEST
        or max(numbers, default=0) > 10**_LONGEST
        or constant.has(Numerical, Held, sp.Piecewise)
    ):
        return None
    if max(numbers, default=0) > _LARGE and constant.has(sp.factorial, sp.gamma, sp.binomial, sp.Pow):
        return None  # it would be written out
    return written if len(written := text(formula(constant))) <= _LONGEST else None


def two_numbers(a: sp.Expr, b: sp.Expr, inexact: bool = False) -> str:
    """Both numbers: exactly if they are short, and to enough digits to tell them apart."""
    mp, digits, balls = context(), 6, [approximate(a), approximate(b)]
    while digits < _MOST_DIGITS and len({mp.nstr(ball.centre, digits) for ball in balls}) == 1:
        digits += 1 + digits // 5
        if digits > 15 and sp.Tuple(a, b).has(Numerical):
            break
        balls = balls if digits <= 15 else [approximate(side, digits + 2) for side in (a, b)]
    words = []
    for side, ball in zip((a, b), balls, strict=True):
        written, decimal = None if inexact else _exactly(side), mp.nstr(ball.centre, digits + 1)
        is_plain = side.is_Rational or side.is_infinite
        words.append(decimal if written is None else written if is_plain else f"{written} ≈ {decimal}")
    return " and ".join(words)


def place_of(values: Mapping[Any, sp.Expr]) -> str:
    """The words " at x = 1, y = 2", or none if there are no symbols."""
    shown = (_exactly(value) or context().nstr(approximate(value).centre, 15) for value in values.values())
    pairs = (f"{text(symbol)} = {value}" for symbol, value in zip(values, shown, strict=True))
    return f" at {', '.join(pairs)}" if values else ""
