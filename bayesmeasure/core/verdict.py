"""The answer to a mathematical yes-or-no question, with the strength of its evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal

from bayesmeasure.core.errors import UndecidedError
from bayesmeasure.core.provenance import Provenance
from bayesmeasure.core.text import Typeset, latex_text

Status = Literal["proved", "checked", "refuted", "undecided"]
_WEAKEST_FIRST: tuple[Status, ...] = ("refuted", "undecided", "checked", "proved")
#: The relative tolerance of a numerical check, unless the user gives another.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Typeset):
    """The answer to a yes-or-no question.

    Attributes
    ----------
    status : {"proved", "checked", "refuted", "undecided"}
        ``proved`` rests on an exact argument and ``checked`` on numbers or instances. Both are
        true; ``refuted`` is false; the truth value of ``undecided`` raises `UndecidedError`.
    reason : str
        A sentence that says why.
    witness : object
        For a refuted statement, a set, point or object that shows it.
    steps : dict
        The verdicts that this one rests on, by name and in order.
    tolerance : float or None
        The relative tolerance of a numerical check.
    hypotheses : Verdict or None
        For a theorem, the verdict on its hypotheses.
    lhs, rhs : object
        For an equation or inequality, its two sides.
    tightest : dict or None
        For an inequality that holds, the values of the symbols at which its margin was least.

    Examples
    --------
    >>> verdict = bm.Normal(0, 1) << bm.Exponential(1)
    >>> verdict.status, verdict.witness
    ('refuted', Interval.open(-oo, 0))
    """

    status: Status
    reason: str
    witness: Any = None
    steps: dict[str, "Verdict"] = field(default_factory=dict)
    tolerance: float | None = None
    hypotheses: "Verdict | None" = None
    lhs: Any = None
    rhs: Any = None
    tightest: Any = None

    def __bool__(self) -> bool:
        if self.status == "undecided":
            raise UndecidedError(f"Neither proved nor refuted: {self.reason}")
        return self.status != "refuted"

    def resting_on(self, provenance: Provenance) -> "Verdict":
        """The verdict with nothing proved in it, unless the provenance allows that.

        Every public call passes its verdict through this, so no check has to remember what it has met.
        """
        if provenance.allows_proof:
            return self
        steps = {name: step.resting_on(provenance) for name, step in self.steps.items()}
        hypotheses = None if self.hypotheses is None else self.hypotheses.resting_on(provenance)
        if self.status != "proved":
            return replace(self, steps=steps, hypotheses=hypotheses)
        cause = "an opaque function" if Provenance.SAMPLED in provenance else "rounded numbers"
        reason = f"{self.reason} That rests on {cause}.".strip()
        return replace(
            self,
            status="checked",
            reason=reason,
            steps=steps,
            hypotheses=hypotheses,
            tolerance=self.tolerance or TOLERANCE,
        )

    def _report(self) -> list[tuple[int, str]]:
        """The lines of the report, each with its depth."""
        lines = [(0, f"{self.status}: {self.reason}")]
        details = {"tolerance": self.tolerance, "left": self.lhs, "right": self.rhs, "witness": self.witness}
        for name, value in (details | {"tightest": self.tightest}).items():
            if value is not None:
                first, *rest = str(value).splitlines() or [""]
                lines += [(1, f"{name}: {first}"), *((2, line) for line in rest)]
        parts = ({} if self.hypotheses is None else {"hypotheses": self.hypotheses}) | self.steps
        for name, part in parts.items():
            (_, head), *tail = part._report()
            lines += [(1, f"{name} — {head}"), *((depth + 1, line) for depth, line in tail)]
        return lines

    def __repr__(self) -> str:
        return "\n".join("  " * depth + line for depth, line in self._report())

    def _repr_html_(self) -> str:
        """In a notebook the sentences must wrap, which a formula does not."""
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'

    def _latex(self, printer: Any) -> str:
        rows = (r"\quad " * depth + latex_text(line) for depth, line in self._report())
        return r"\begin{array}{l}" + r" \\ ".join(rows) + r"\end{array}"


def all_of(steps: Mapping[str, Verdict], reason: str) -> Verdict:
    """The conjunction of `steps`: as strong as the weakest of them, with `reason` if all hold."""
    if not steps:
        return Verdict("proved", reason)
    name, weakest = min(steps.items(), key=lambda step: _WEAKEST_FIRST.index(step[1].status))
    if weakest.status in ("refuted", "undecided"):
        reason = f'The step "{name}" is {weakest.status}.'
    tolerance = max((step.tolerance for step in steps.values() if step.tolerance is not None), default=None)
    return Verdict(weakest.status, reason, weakest.witness, dict(steps), tolerance)
