"""A theorem says: if the hypotheses hold, the left side stands in some relation to the right.

On an instance the three are worked out apart. A side that does not exist refutes the
conclusion, and one that the library cannot work out leaves it undecided.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from bayesmeasure.calculus.probing import TOLERANCE, Finding
from bayesmeasure.calculus.results import formula
from bayesmeasure.errors import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
)
from bayesmeasure.measures.printing import text, user_point
from bayesmeasure.verdict import Verdict, all_of

Check = Callable[[], Verdict]


class Undefined(MeasureError):
    """A side of a statement has no value, such as the limit of a sequence that oscillates."""


_MISSING = (Undefined, NotDominatedError, NotIntegrableError, NotMeasurableError, NullSetError)


def attempted(check: Check, subject: str = "A side") -> Verdict:
    """The check's verdict; refuted if what it speaks of does not exist, undecided if that is out of reach."""
    try:
        return check()
    except _MISSING as error:
        return Verdict("refuted", f"{subject} does not exist. {error}", getattr(error, "witness", None))
    except (UndecidedError, LimitError) as error:
        return Verdict("undecided", f"{subject} could not be worked out. {error}")


def first_decided(checks: Iterable[Check]) -> Verdict:
    """The verdict of the first of some routes to reach one. If none does, the last says why."""
    undecided = []
    for check in checks:
        if (verdict := attempted(check)).status != "undecided":
            return verdict
        undecided.append(verdict)
    return undecided[-1]


def conjunction(steps: Mapping[str, Verdict], reason: str) -> Verdict:
    """`all_of`, with the reason of the step that fails, so that the first line of the report says why."""
    verdict = all_of(steps, reason)
    if verdict.status in ("proved", "checked"):
        return verdict
    cause = next(step for step in steps.values() if step.status == verdict.status)
    return replace(verdict, reason=f"{verdict.reason} {cause.reason}")


def hypotheses_of(checks: Mapping[str, Check]) -> Verdict:
    """The verdict on some named hypotheses."""
    return conjunction({name: attempted(check, "It") for name, check in checks.items()}, "They all hold.")


def statement(
    words: str,
    hypotheses: Verdict | None,
    left: Callable[[], Any],
    right: Callable[[], Any],
    relation: Callable[[Any, Any], Verdict],
) -> Verdict:
    """The verdict on the conclusion that `words` states, with its two sides and its hypotheses."""
    sides: dict[str, Any] = {}

    def work_out(name: str, side: Callable[[], Any]) -> Verdict:
        def keep() -> Verdict:
            sides[name] = side()
            return Verdict("proved", "")

        return attempted(keep, f"The {name} side")

    existence = [work_out("left", left), work_out("right", right)]
    if failures := [verdict for verdict in existence if verdict.status != "proved"]:
        verdict = min(failures, key=lambda failure: failure.status != "refuted")
    else:
        verdict = attempted(lambda: relation(sides["left"], sides["right"]))
    outcome = {"refuted": "fails", "undecided": "is open"}.get(verdict.status, "holds")
    return replace(
        verdict,
        reason=f"{words} {outcome} here. {verdict.reason}",
        hypotheses=hypotheses,
        lhs=sides.get("left"),
        rhs=sides.get("right"),
    )


def verdict_of(finding: Finding, holds: str, fails: str) -> Verdict:
    """A finding in words. `fails` is continued by the place, which is also the witness."""
    if finding.status == "undecided":
        return Verdict("undecided", "No point was found at which to test it.")
    if finding.status == "proved":
        return Verdict("proved", f"{holds}.")
    if finding.status == "checked":
        return Verdict("checked", f"{holds}, at the points tried.", tolerance=TOLERANCE)
    assert finding.piece is not None and finding.values is not None
    point = user_point(finding.point, False) if finding.point else None
    symbols = {s: v for s, v in finding.values.items() if s not in finding.piece.variables}
    when = ", ".join(f"{text(s)} = {text(formula(v))}" for s, v in symbols.items())
    place = (f" at {point}" if finding.point else "") + (f" when {when}" if when else "")
    return Verdict("refuted", f"{fails}{place}.", point if finding.point else symbols or None)


def at_most_checked(verdict: Verdict, remark: str = "", tolerance: float = TOLERANCE) -> Verdict:
    """The verdict on a claim that rests on samples or floats, and so is never proved."""
    if verdict.status not in ("proved", "checked"):
        return verdict
    reason = f"{verdict.reason} {remark}".strip()
    return replace(verdict, status="checked", reason=reason, tolerance=max(verdict.tolerance or 0, tolerance))
