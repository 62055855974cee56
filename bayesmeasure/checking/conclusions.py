"""A theorem says: if the hypotheses hold, the left side stands in some relation to the right.

On an instance the three are worked out apart. A side that does not exist refutes the
conclusion, and one that the library cannot work out leaves it undecided.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from bayesmeasure.answers import TOLERANCE, Finding
from bayesmeasure.core import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
    Verdict,
    all_of,
)
from bayesmeasure.measures.densities import at_parameters
from bayesmeasure.measures.notation import user_point

Check = Callable[[], Verdict]
Relation = Literal["=", "≤"]


class Undefined(MeasureError):
    """A side of a statement has no value, such as the limit of a sequence that oscillates."""


#: Errors that say that an object does not exist, and errors that say that it is out of reach.
_MISSING = (Undefined, NotDominatedError, NotIntegrableError, NotMeasurableError, NullSetError)
_OUT_OF_REACH = (UndecidedError, LimitError)


@contextmanager
def undefined_if_invalid() -> Iterator[None]:
    """In this block an invalid value, such as Gamma(0, 1) or 1/0, is a side that does not exist."""
    try:
        yield
    except MeasureError as error:
        if type(error) is not MeasureError:
            raise
        raise Undefined(str(error)) from error


def _without_value(subject: str, error: MeasureError) -> Verdict:
    if isinstance(error, _MISSING):
        return Verdict("refuted", f"{subject} does not exist. {error}", getattr(error, "witness", None))
    return Verdict("undecided", f"{subject} could not be worked out. {error}")


def attempted(check: Check, subject: str = "A side") -> Verdict:
    """The check's verdict; refuted if what it speaks of does not exist, undecided if that is out of reach."""
    try:
        return check()
    except (*_MISSING, *_OUT_OF_REACH) as error:
        return _without_value(subject, error)


def first_decided(checks: Iterable[Check], subject: str = "A side") -> Verdict:
    """The verdict of the first of some routes to reach one. If none does, the last says why."""
    for check in checks:
        if (verdict := attempted(check, subject)).status != "undecided":
            break
    return verdict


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
    sides, failures = {}, []
    for name, side in (("left", left), ("right", right)):
        try:
            sides[name] = side()
        except (*_MISSING, *_OUT_OF_REACH) as error:
            failures.append(_without_value(f"The {name} side", error))
    if failures:
        verdict = next((failure for failure in failures if failure.status == "refuted"), failures[0])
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
    symbols, when = at_parameters(finding)
    point = user_point(finding.point, False) if finding.point else None
    place = (f" at {point}" if finding.point else "") + when
    return Verdict("refuted", f"{fails}{place}.", point if finding.point else symbols or None)


def at_most_checked(verdict: Verdict, remark: str = "", tolerance: float = TOLERANCE) -> Verdict:
    """The verdict on a claim that rests on samples or floats, and so is never proved."""
    if verdict.status not in ("proved", "checked"):
        return verdict
    reason = f"{verdict.reason} {remark}".strip()
    return replace(verdict, status="checked", reason=reason, tolerance=max(verdict.tolerance or 0, tolerance))
