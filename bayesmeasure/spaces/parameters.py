"""A claim with a user's symbols in it is a claim about all of their admissible values."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import sign
from bayesmeasure.core import UndecidedError, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.symbolic import exact, substitute
from bayesmeasure.tables import RELATIONS, UNKNOWN, Column

_TRIALS = [
    sp.Rational(*ratio) for ratio in ((1, 3), (1, 7), (4, 5), (2, 1), (-1, 2), (1, 50), (7, 1), (-3, 1))
]
_MOST_TRIALS = 200


def admissible(
    symbols: Iterable[sp.Symbol], conditions: tuple[sp.Basic, ...]
) -> Iterator[dict[Any, sp.Expr]]:
    """Some simple values of the symbols that meet the conditions and what the symbols declare."""
    symbols = sorted(set(symbols).union(*(c.free_symbols for c in conditions)), key=sp.default_sort_key)
    choices = [[value for value in _TRIALS if sp.check_assumptions(value, symbol)] for symbol in symbols]
    for values in islice(product(*choices), _MOST_TRIALS):
        trial = dict(zip(symbols, values, strict=True))
        if all(condition.xreplace(trial) is sp.true for condition in conditions):
            yield trial


def fails_for(trial: dict[Any, sp.Expr]) -> str:
    """A sentence that names the values of the symbols."""
    where = ", ".join(f"{symbol} = {number}" for symbol, number in trial.items())
    return f"It fails for {where}." if where else ""


def holds_for_all(gap: sp.Expr, relation: str, measure: Measure) -> Verdict:
    """Whether gap stands in the relation to 0 for all values of the symbols that the measure allows."""
    conditions, holds = tuple(measure.conditions), RELATIONS[relation]
    facts = measure._form.facts
    if is_zero(gap, facts) or all(holds(side, 0) for side in facts.signs(tidy(gap, facts))):
        return Verdict("proved", "")
    for trial in admissible(gap.free_symbols, conditions):
        value = substitute(gap, {symbol: exact(number) for symbol, number in trial.items()})
        try:
            if value.has(sp.nan, sp.zoo, sp.I) or holds(sign(value), 0):
                continue
        except UndecidedError:
            continue
        return Verdict("refuted", fails_for(trial))
    return Verdict("undecided", f"Whether {gap} {relation} 0 could not be decided.")


def first_failure(gaps: Column, relation: str, measure: Measure) -> tuple[int | None, Verdict]:
    """The first of some exact gaps that does not stand in the relation to 0, with the verdict on them all."""
    signs = gaps.signs()
    if (failed := (signs != UNKNOWN) & ~RELATIONS[relation](signs, 0)).any():
        return int(failed.argmax()), Verdict("refuted", "")
    verdict, seen = Verdict("proved", ""), set()
    for row in np.flatnonzero(signs == UNKNOWN).tolist():
        if (gap := gaps.expr(row)) not in seen:
            seen.add(gap)
            if (found := holds_for_all(gap, relation, measure)).status == "refuted":
                return row, found
            verdict = verdict if found.status == "proved" else found
    return None, verdict
