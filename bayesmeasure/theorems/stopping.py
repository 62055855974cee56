"""Optional stopping without a bound on T: E M_T = E M₀, if the stopped martingale is uniformly integrable.

The stopped process has the mean E M₀ at each n, and tends to M_T. It is uniformly integrable just if it
does so in L¹ too, which is when E|M_T| < ∞ and E[|Mₙ|; T > n] → 0.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import sympy as sp

from bayesmeasure.checking import Undefined, attempted, hypotheses_of, statement, undefined_if_invalid
from bayesmeasure.core import TOLERANCE, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Pieces
from bayesmeasure.processes import Filtration, N, Process, is_martingale, is_stopping_time, process_of
from bayesmeasure.processes.paths import Wait, dies_out
from bayesmeasure.regions import Piece
from bayesmeasure.spaces import E, RandomVariable, almost_surely, holds_for_all, minimum
from bayesmeasure.symbolic import exact, has_float

#: The stopped process is compared with its limit at these times.
_EARLY = (1, 2)


def _compared(a: Any, relation: str, b: Any, T: RandomVariable) -> Verdict:
    """Whether one mean equals another, or is at least that, for all values of the symbols."""
    if (gap := exact(a) - exact(b) if a != b else sp.S.Zero).is_infinite:
        return Verdict("proved" if relation == ">=" and gap is sp.oo else "refuted", "One side is infinite.")
    if has_float(a, b) and not gap.free_symbols:
        shortfall = abs(float(gap)) if relation == "==" else -float(gap)
        holds = shortfall <= TOLERANCE * (1 + abs(float(b)))
        return Verdict("checked" if holds else "refuted", f"The sides are {a} and {b}.", tolerance=TOLERANCE)
    symbols = Pieces([Piece(point=(sp.S.Zero,))], 1, T._outcomes.measure._form.conditions, has_float(a, b))
    return holds_for_all(gap, relation, Measure._of(symbols))


def _uniformly_integrable(process: Process, T: RandomVariable, agreement: Callable[[], Verdict]) -> Verdict:
    (time,), M = T._values, process(N)
    if not (bound := time.xreplace(dict.fromkeys(time.atoms(Wait), sp.oo))).has(
        sp.oo, sp.nan
    ) and not T._outcomes.used(bound):  # type: ignore[attr-defined]
        return Verdict("proved", "T is bounded, so the stopped process has finitely many different terms.")
    if (agrees := agreement()).status == "refuted":
        return Verdict(
            "refuted",
            "If it were, its mean would tend to that of M_T. Mass escapes along the paths that stop late.",
        )
    if dies_out(T._outcomes, M._values[0], time, N):
        return Verdict(
            "proved", "P(T > n) falls geometrically, and until T the process grows at most like a power of n."
        )
    if agrees.status != "undecided" and any(
        attempted(partial(almost_surely, side)).status == "proved" for side in (M >= 0, M <= 0)
    ):
        return Verdict(
            agrees.status, "It keeps one sign and its limit has the same mean, so Scheffé's lemma applies."
        )
    size = E(abs(process(T)))
    for n in _EARLY:
        if _compared(size, ">=", E(abs(process(minimum(T, n)))), T).status == "refuted":
            return Verdict(
                "refuted", f"Its mean size never falls, and yet E|M_T| is less than that at n = {n}."
            )
    return Verdict("undecided", "E[|M_n|; T > n] was shown neither to vanish nor to stay.")


def without_a_bound(M: Any, T: Any, F: Filtration) -> Verdict:
    """The theorem for an infinite filtration."""
    (T,), process = process_of([T], F[0]), Process(M, F)
    is_finite = cache(lambda: attempted(lambda: almost_surely(sp.oo > T)))
    martingale, stopping = cache(lambda: is_martingale(M, F)), cache(lambda: is_stopping_time(T, F))
    first = cache(lambda: E(process(0)))

    @cache
    def at_time() -> Any:
        if is_finite().status == "refuted":
            raise Undefined("T is ∞ with positive probability.")
        with undefined_if_invalid():
            return E(process(T))

    def integrability() -> Verdict:
        if not all(check().status in ("proved", "checked") for check in (martingale, stopping, is_finite)):
            return Verdict("undecided", "It is looked at only once the other hypotheses hold.")
        return _uniformly_integrable(
            process, T, lambda: attempted(lambda: _compared(at_time(), "==", first(), T))
        )

    hypotheses: dict[str, Callable[[], Verdict]] = {
        "M is a martingale": martingale,
        "T is a stopping time": stopping,
        "T is almost surely finite": is_finite,
        "the stopped process is uniformly integrable": integrability,
    }
    return statement(
        "E[M_T] = E[M_0]", hypotheses_of(hypotheses), at_time, first, lambda a, b: _compared(a, "==", b, T)
    )
