"""A claim holds where A or B does if it holds where A does, and where B does and A does not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import decide, values_in
from bayesmeasure.checking.conclusions import conjunction
from bayesmeasure.core import Verdict
from bayesmeasure.domains import is_condition
from bayesmeasure.regions import Facts, alternatives, as_condition, defined, facts_of
from bayesmeasure.symbolic import without_floats

#: The verdict on a claim about no values at all. A mistyped condition must not pass for a proof.
VACUOUS = Verdict("undecided", "No values of the symbols meet the condition and make both sides real.")


class Tightest(dict[Any, sp.Expr]):
    """The values of the symbols at which a margin was least. `margin` orders such places, and is its log."""

    margin = 0.0


def in_each_case(where: Any, question: Callable[[Facts], Verdict]) -> Verdict:
    """The verdict on a claim under a user's condition. `question` gives it for one conjunction."""
    if where is None:
        return question(facts_of())
    parts = list(where) if isinstance(where, list | tuple) else [where]
    if any(part is False for part in parts):
        raise TypeError("where= is False. Python's == compares how formulas are written, so use sp.Eq.")
    if not all(isinstance(part, bool | np.bool_) or is_condition(part) for part in parts):
        raise TypeError(f"where= must be a SymPy condition, such as (0 < p) & (p < 1), not {where!r}.")
    steps = {}
    for case in alternatives(without_floats(sp.And(*map(sp.S, parts))), facts_of()):
        if (verdict := question(facts_of(case))).status == "refuted":
            return verdict
        if verdict is not VACUOUS:
            steps[f"where {as_condition([case])}"] = verdict
    if len(steps) > 1:
        verdict = conjunction(steps, "It holds in each case of the condition.")
        places = [step.tightest for step in steps.values() if step.tightest is not None]
        return replace(verdict, tightest=min(places, key=lambda at: getattr(at, "margin", 0), default=None))
    return next(iter(steps.values()), VACUOUS)


def within(verdict: Verdict, facts: Facts) -> Verdict:
    """A verdict that was reached without the facts. A refutation stands only if its values meet them."""
    if verdict.status != "refuted" or all(map(decide, defined(facts.constraints, values_in(verdict)))):
        return verdict
    reason = "It fails for some values of the symbols, but none were found that meet the condition."
    return replace(verdict, status="undecided", reason=reason, witness=None, steps={})
