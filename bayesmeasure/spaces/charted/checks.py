"""∫_C a dℙ = ∫_C b dℙ for every C in G exactly when E[a − b | G] = 0 almost surely.

Where that fails, {E[a − b | G] > 0} or {E[a − b | G] < 0} is an event of G that shows it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import sympy as sp

from bayesmeasure.answers import approximate, present
from bayesmeasure.core import LimitError, NotIntegrableError, UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.spaces.charted.algebras import Generated
from bayesmeasure.spaces.charted.formulas import Formulas, related
from bayesmeasure.spaces.rounding import EPSILON, TOLERANCE
from bayesmeasure.symbolic import Held, Label, Opaque

if TYPE_CHECKING:
    from bayesmeasure.spaces.charted.space import Charted


_ZERO = sp.S.Zero


def reworded(verdict: Verdict, holds: str, fails: str, witness: Any = None) -> Verdict:
    """A verdict on an equivalent claim, in the words of the one that was asked."""
    if verdict.status == "refuted":
        return Verdict("refuted", fails, witness, tolerance=verdict.tolerance)
    reason = verdict.reason if verdict.status == "undecided" else holds
    return Verdict(verdict.status, reason, tolerance=verdict.tolerance)


def almost_surely(omega: Charted, condition: sp.Basic) -> Verdict:
    verdict = omega.chart.almost_everywhere(condition)
    return reworded(verdict, "Its complement is null.", "Its complement is not null.", ~condition)


def equal(omega: Charted, a: sp.Expr, b: sp.Expr) -> Verdict:
    if a.has(Label) or b.has(Label):
        return omega.almost_surely(related(a, "==", b))
    verdict = _allowing_for_floats(omega, omega.chart.equal(a, b), a - b, "==", a, b)
    return reworded(
        verdict,
        "They agree almost surely.",
        f"They differ with positive probability. {verdict.reason}",
        related(a, "!=", b),
    )


def _allowing_for_floats(
    omega: Charted, verdict: Verdict, gap: sp.Expr, relation: str, a: sp.Expr, b: sp.Expr
) -> Verdict:
    """The verdict on gap ∘ 0, unless it was refuted by no more than rounding can explain."""
    if verdict.status != "refuted" or not (omega.inexact or a.has(Held) or b.has(Held)):
        return verdict
    if not gap.free_symbols <= omega.own or not (a - b).free_symbols <= omega.own:
        return verdict
    outcomes = omega.chart.examples + (
        [] if verdict.witness is None else [points.coordinates(verdict.witness)]
    )
    rows = [
        [float(approximate(omega.value_at(e, outcome)).centre) for e in (gap, a, b)] for outcome in outcomes
    ]
    # A gap between conditional means is measured against the typical size of a − b, as a drift is.
    step = 0 if gap == a - b else sum(abs(x - y) for _, x, y in rows) / len(rows)
    for value, x, y in rows:
        allowance = TOLERANCE * step + 64 * EPSILON * (abs(x) + abs(y))
        if (value > allowance and relation != ">=") or (value < -allowance and relation != "<="):
            return verdict
    return Verdict("checked", "", tolerance=TOLERANCE)


def compare_integrals(omega: Charted, a: sp.Expr, relation: str, b: sp.Expr, algebra: Generated) -> Verdict:
    if omega.is_known(a, algebra.formulas):
        gap = a - omega.conditional_mean(b, algebra, _ZERO)
    elif omega.is_known(b, algebra.formulas):
        gap = omega.conditional_mean(a, algebra, _ZERO) - b
    else:
        gap = omega.conditional_mean(a - b, algebra, _ZERO)
    numerical = gap.has(Opaque)
    if relation == "==":
        verdict = omega.chart.equal(gap, _ZERO)
    else:
        verdict = omega.chart.almost_everywhere(
            related(sp.expand_mul(sp.expand_multinomial(gap)), relation, _ZERO)
        )
    verdict = _allowing_for_floats(omega, verdict, gap, relation, a, b)
    if numerical and verdict.status == "proved":
        verdict = Verdict("checked", "", tolerance=TOLERANCE)
    witness = None
    if verdict.status == "refuted":
        too_large = relation == "<=" or (relation == "==" and _is_ever_positive(omega, gap, verdict.witness))
        witness = related(gap, ">" if too_large else "<", _ZERO)
        omega.known_to.setdefault(omega.indicator(witness), set()).add(algebra.formulas)
    holds = "The conditional means compare so almost surely, and so do the integrals over each event."
    return reworded(verdict, holds, "" if witness is None else _two_integrals(omega, a, b, witness), witness)


def _two_integrals(omega: Charted, a: sp.Expr, b: sp.Expr, event: sp.Basic) -> str:
    """A sentence that gives the integrals of a and b over the event that tells them apart."""
    place = f"Over the event {{{omega.written(event).text}}}, which is in the σ-algebra,"
    try:
        first, second = (present(omega.mean(x * omega.indicator(event)), omega.inexact) for x in (a, b))
    except (UndecidedError, NotIntegrableError, LimitError):
        return f"{place} the integrals do not compare so."
    return f"{place} the integrals are {first} and {second}."


def _is_ever_positive(omega: Charted, gap: sp.Expr, outcome: Any) -> bool:
    """Whether a gap that is not almost surely 0 is positive on an event that is not null."""
    if outcome is not None and gap.free_symbols <= omega.own:
        return bool(approximate(omega.value_at(gap, points.coordinates(outcome))).centre > 0)
    return omega.chart.almost_everywhere(related(gap, "<=", _ZERO)).status == "refuted"


def levels_met(omega: Charted, values: Formulas) -> list[Formulas]:
    """The values at a few outcomes."""
    rows = (tuple(omega.value_at(value, outcome) for value in values) for outcome in omega.chart.examples[:4])
    return list(dict.fromkeys(rows))
