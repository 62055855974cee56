"""Values for a measure's free symbols, checked against what was declared and what was taken for granted."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from bayesmeasure.answers import decide, formula
from bayesmeasure.core import MeasureError, Rules
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.regions import Constraint, defined, facts_of, integer, narrowed, nonnegative, positive
from bayesmeasure.symbolic import exact, has_float

#: substituted(μ, pairs) is the form with new for old in each pair.
substituted = Rules[Form]()


@substituted.rule(100)
def for_scalars(form: Form, pairs: Sequence[tuple[Any, Any]]) -> Form:
    """An old symbol may be given by its name."""
    data, others = sp.sift(pairs, lambda pair: isinstance(pair[0], sp.Indexed), binary=True)
    if data and others:  # y[0] appears only once the sums have a length
        return substituted(substituted(form, others), data)
    by_name = {str(symbol): symbol for symbol in form.parameters}
    values = {}
    for old, new in pairs:
        if not isinstance(old, sp.Basic | str):
            raise TypeError("subs replaces SymPy symbols.")
        symbol = by_name.get(old, old) if isinstance(old, str) else old
        values[symbol] = exact(new, f"The value of {old}")
        _require_as_declared(symbol, values[symbol])
    for before, after in zip(form.conditions, defined(form.conditions, values), strict=True):
        if decide(after) is False or facts_of().holds(after) is False:
            raise MeasureError(f"These values break the condition {formula(before.condition(), True)}.")
    declared = [c for old, new in values.items() if old in form.parameters for c in _declared(old, new)]
    if (inherited := narrowed(declared, facts_of())) is None:
        raise MeasureError("These values contradict what the symbols were declared to be.")
    return form.at(values).marked(inherited, has_float(*(new for _, new in pairs)))


def _declared(symbol: sp.Expr, value: sp.Expr) -> list[Constraint]:
    """What was declared of a symbol, as conditions on the formula that replaces it."""
    options = [
        (symbol.is_positive, positive(value)),
        (symbol.is_nonnegative, nonnegative(value)),
        (symbol.is_negative, positive(-value)),
        (symbol.is_nonpositive, nonnegative(-value)),
        (symbol.is_integer, integer(value)),
    ]
    return [constraint for holds, constraint in options if holds and value.free_symbols]


def _require_as_declared(symbol: Any, value: sp.Expr) -> None:
    declared = (name for name, holds in getattr(symbol, "assumptions0", {}).items() if holds)
    if broken := [name for name in declared if getattr(value, f"is_{name}") is False]:
        raise MeasureError(
            f"{symbol} was declared {min(broken, key=len)}, and {formula(value, True)} is not."
        )
