"""A user's function as a formula on each piece of a measure, and what is asked of ∫ |f| dμ."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp

from bayesmeasure.answers import TOLERANCE, is_finite, is_nonnegative, partition, total, weakest
from bayesmeasure.checking.conclusions import at_most_checked, attempted, verdict_of
from bayesmeasure.core import Verdict
from bayesmeasure.domains import Coordinates, Function
from bayesmeasure.integration import integrate
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    Product,
    as_number,
    as_point,
    real_valued,
    where_positive,
)
from bayesmeasure.regions import Facts, Piece
from bayesmeasure.symbolic import Numerical, Opaque

#: A function on a measure: each piece, with the function's formula on it.
Integrand = list[tuple[Piece, sp.Expr]]
_MOST_LISTED = 60


def is_table(form: Form) -> bool:
    """Whether the measure is finitely many points without symbols."""
    if isinstance(form, Product):
        return all(map(is_table, form.factors))
    return isinstance(form, Listed) and not form.rows.is_symbolic


def pieces_of(form: Form) -> Sequence[Piece]:
    """The pieces of a measure. A small one is taken point by point, so that any function is exact on it."""
    small = form.size is not None and form.size <= _MOST_LISTED
    return Listed(form.table).pieces if small and form.table is not None else form.pieces


def charged(form: Form) -> list[Piece]:
    """The regions on which a measure has mass."""
    return [
        Piece(p.variables, w, point=p.point) for p in pieces_of(form) for w in where_positive(p, form.facts)
    ]


class Formulas:
    """A function that gives formulas, and remembers whether any of them rests on floats or opaque code."""

    def __init__(self, f: Any, role: str = "The function") -> None:
        self.function, self.opaque = Function(f, role), False

    @property
    def inexact(self) -> bool:
        return self.opaque or self.function.inexact

    def _noted(self, value: sp.Expr) -> sp.Expr:
        self.opaque |= value.has(Opaque)
        return value

    def point_at(self, point: Coordinates) -> Coordinates:
        return tuple(map(self._noted, as_point(self.function.at(point))))

    def number_at(self, point: Coordinates) -> sp.Expr:
        return self._noted(as_number(self.function.at(point), self.function))

    def on(self, form: Form, before: Coordinates = ()) -> Integrand:
        return [(piece, self.number_at(before + piece.point)) for piece in pieces_of(form)]

    def judged(self, verdict: Verdict) -> Verdict:
        """A verdict about the formulas, as one about the function."""
        return at_most_checked(verdict) if self.inexact else verdict


def integral_of(integrand: Iterable[tuple[Piece, sp.Expr]], facts: Facts) -> sp.Expr:
    cases = []
    for piece, value in integrand:
        cases += integrate(piece, value, facts.given(*real_valued(piece, value, facts, "An integrand")))
    return total(cases, facts)


def _without_waves(value: sp.Expr) -> sp.Expr:
    """The product without its factors that are positive powers of the sine or cosine of a real formula."""

    def is_wave(base: sp.Expr, exponent: sp.Expr) -> bool:
        waves = isinstance(base, sp.sin | sp.cos) and not base.has(Numerical, sp.I)
        return bool(waves and base.args[0].is_extended_real and exponent.is_Integer and exponent > 0)

    factors = sp.Mul.make_args(value)
    kept = [factor for factor in factors if not is_wave(*factor.as_base_exp())]
    return value if len(kept) == len(factors) else sp.Mul(*kept)


def finite_integral(integrand: Integrand, facts: Facts, name: str) -> Verdict:
    """Whether ∫ |f| < ∞. With symbols, that must hold at all of their values."""
    # |sin| and |cos| have endless kinks, and it is often enough that they are at most 1.
    if (calm := [(piece, _without_waves(value)) for piece, value in integrand]) != integrand:
        bounded = attempted(lambda: finite_integral(calm, facts, name), f"∫ |{name}|")
        if bounded.status == "proved":
            return bounded
    # An opaque f cannot be split by its sign; its numerical integral exists only if it converges absolutely.
    sizes = ((piece, value if value.has(Opaque) else sp.Abs(value)) for piece, value in integrand)
    cases = [case for piece, size in sizes for case in integrate(piece, size, facts)]
    finite = {is_finite(value) for value, _ in partition(cases, facts)}
    if finite == {False}:
        return Verdict("refuted", f"∫ |{name}| = ∞.")
    if finite != {True}:
        return Verdict("undecided", f"Whether ∫ |{name}| is finite depends on the symbols.")
    if any(case.value.has(Numerical) for case in cases):
        return Verdict("checked", f"∫ |{name}| converges numerically.", tolerance=TOLERANCE)
    return Verdict("proved", f"∫ |{name}| < ∞.")


def nonnegative_or_integrable(f: Formulas, form: Form, name: str) -> Verdict:
    """The hypothesis under which ∫ f exists and may be rewritten."""
    if is_table(form) and is_finite(form.table.integrate(f.function)):  # type: ignore[union-attr]
        return f.judged(Verdict("proved", f"{name} takes finitely many values, all finite."))
    integrand = f.on(form)
    sign = weakest(is_nonnegative(piece, value, form.facts) for piece, value in integrand)
    if sign.status == "proved":
        return f.judged(Verdict("proved", f"{name} ≥ 0 almost everywhere."))
    verdict = attempted(lambda: finite_integral(integrand, form.facts, name), f"∫ |{name}|")
    if verdict.status in ("refuted", "undecided") and sign.status == "checked":
        return verdict_of(sign, f"{name} ≥ 0", "")
    if verdict.status == "refuted":
        return Verdict("refuted", f"{name} takes negative values, and {verdict.reason}")
    return f.judged(verdict)
