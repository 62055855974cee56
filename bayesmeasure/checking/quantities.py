"""a = b and a ≤ b, for the numbers and formulas that the library returns.

Exact numbers get no tolerance. Floats get a relative one, and an `Estimate` its own error as well.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.answers import TOLERANCE, approximate, formula, present
from bayesmeasure.checking.conclusions import Relation, at_most_checked
from bayesmeasure.checking.identities import compare_formulas, worked_out
from bayesmeasure.checking.wording import two_numbers
from bayesmeasure.core import UndecidedError, Verdict, printable
from bayesmeasure.regions import Facts, facts_of
from bayesmeasure.symbolic import Estimate, Numerical, context, enclosure, exact, has_float, precision

_INFINITE = (sp.oo, -sp.oo)
#: Numbers that differ at this precision need no algebra to tell them apart.
_QUICK_BITS = 100


def compare(
    a: Any, relation: Relation, b: Any, facts: Facts | None = None, tol: float | None = None
) -> Verdict:
    """Whether two of the library's results stand in the relation, wherever the facts hold."""
    tolerance = TOLERANCE if tol is None else tol
    if type(a) is type(b) is float and math.isfinite(a) and math.isclose(a, b, rel_tol=tolerance):
        return Verdict("checked", "They agree within the tolerance.", tolerance=tolerance)
    if relation == "≤" and all(isinstance(side, float | sp.Float) for side in (a, b)) and a < b:
        return Verdict("checked", "The left side is below the right.", tolerance=tolerance)
    x, y = exact(a, "The left side"), exact(b, "The right side")
    facts = facts or facts_of()
    if x != y and (x - y).has(sp.Integral, sp.Sum, sp.Derivative):
        x, y = worked_out(x, facts), worked_out(y, facts)
        if not (x.free_symbols or y.free_symbols):
            return compare(present(x, has_float(a)), relation, present(y, has_float(b)), facts, tol)
    if x.free_symbols or y.free_symbols:
        if relation == "≤":  # an estimate gets the benefit of its error
            x, y = x - exact(getattr(a, "error", 0)), y + exact(getattr(b, "error", 0))
        verdict = compare_formulas(x, relation, y, facts, has_float(a, b))
        # An inequality is proved of the decimals that floats stand for, with no tolerance.
        return at_most_checked(verdict) if has_float(a, b) and relation == "=" else verdict
    if x in _INFINITE or y in _INFINITE:
        holds = x == y or (relation == "≤" and (x is -sp.oo or y is sp.oo))
        return Verdict("proved" if holds else "refuted", f"Both are {a}." if x == y else _both(a, b))
    if x == y and not has_float(a, b):
        return Verdict("proved", f"Both are {printable(a)}.")
    if tol is None and not has_float(a, b):
        return _exactly(x, relation, y)
    if not has_float(a, b) and is_zero(x - y, facts_of()):
        return Verdict("proved", "Their difference is exactly 0.")
    errors = sum(value.error for value in (a, b) if isinstance(value, Estimate))
    return _nearly(x, relation, y, errors, tolerance, has_float(a, b))


def _both(a: Any, b: Any) -> str:
    return f"They are {printable(a)} and {printable(b)}."


def _gap(x: sp.Expr, y: sp.Expr) -> tuple[Any, Any]:
    centre, radius = approximate(x - y)
    if radius == float("inf"):
        raise UndecidedError(f"The number {formula(x - y)} could not be evaluated.")
    return centre, radius


def _by(gap: Any) -> str:
    return f"The left side is {'above' if gap > 0 else 'below'} the right by {context().nstr(abs(gap), 3)}"


def _apart(
    x: sp.Expr, y: sp.Expr, gap: Any, tolerance: float | None = None, inexact: bool = False
) -> Verdict:
    return Verdict("refuted", f"{_by(gap)}: they are {two_numbers(x, y, inexact)}.", tolerance=tolerance)


def _exactly(x: sp.Expr, relation: Relation, y: sp.Expr) -> Verdict:
    with precision(_QUICK_BITS):
        is_close = (x - y).has(Numerical, sp.Piecewise) or enclosure(x - y, {}).contains(0)
    if is_close and is_zero(x - y, facts_of()):
        return Verdict("proved", "Their difference is exactly 0.")
    gap, radius = _gap(x, y)
    if abs(gap) > radius:
        return Verdict("proved", f"{_by(gap)}.") if relation == "≤" and gap < 0 else _apart(x, y, gap)
    scale = max(abs(approximate(side).centre) for side in (x, y)) or 1
    return Verdict(
        "checked", "They agree to all the digits found.", tolerance=max(float(radius / scale), 1e-300)
    )


def _nearly(
    x: sp.Expr, relation: Relation, y: sp.Expr, errors: float, tolerance: float, inexact: bool
) -> Verdict:
    gap, radius = _gap(x, y)
    scale = max(abs(approximate(side).centre) for side in (x, y))
    if (gap if relation == "≤" else abs(gap)) > errors + radius + tolerance * scale:
        return _apart(x, y, gap, tolerance, inexact)
    beside = f" and their stated errors, {errors:.1e} in all" if errors else ""
    holds = "They agree" if relation == "=" else "The left side is at most the right,"
    return Verdict("checked", f"{holds} within the tolerance{beside}.", tolerance=tolerance)


def same_integral(a: Any, b: Any, facts: Facts, size: Callable[[], Any]) -> Verdict:
    """a = b for two integrals.

    One that cancels to 0 has no relative error, so rounding is measured against the `size` ∫ |f|.
    """
    verdict = compare(a, "=", b, facts)
    if verdict.status == "refuted" and verdict.tolerance is not None and float in (type(a), type(b)):
        with suppress(UndecidedError):
            if isinstance(scale := size(), float):
                return compare(sum_of(a, scale), "=", sum_of(b, scale))
    return verdict


def sum_of(a: Any, b: Any) -> Any:
    """a + b for two of the library's results, keeping the errors of estimates."""
    errors = [value.error for value in (a, b) if isinstance(value, Estimate)]
    total = a + b
    if getattr(total, "free_symbols", None) or total in _INFINITE or not has_float(a, b):
        return total
    return Estimate(float(total), sum(errors) + math.ulp(float(total))) if errors else float(total)
