"""What every layer needs: errors, verdicts, provenance, ranked rules, the budget of work, and text."""

from bayesmeasure.core.budget import (
    FOR_CLOSED_FORM,
    OPERATIONS,
    QUICK,
    Exhausted,
    Memo,
    allowance,
    budget_each,
    budgeted,
    can_search,
    check,
    count,
    paused,
    remembered,
    rest_on,
    spend,
    spent,
)
from bayesmeasure.core.deferred import Deferred, on_first_use
from bayesmeasure.core.errors import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
)
from bayesmeasure.core.limits import (
    MOST_BITS,
    MOST_CASES,
    MOST_COORDINATES,
    MOST_DIGITS,
    MOST_DIGITS_FOUND,
    MOST_DIMENSIONS,
    MOST_DRAWN,
    MOST_ENTRIES,
    MOST_IN_NULL_SETS,
    MOST_IN_RECURRENCE,
    MOST_OPAQUE,
    MOST_OUTCOMES,
    MOST_PICTURED,
    MOST_PIECES,
    MOST_POINTS,
    MOST_SHARES,
    MOST_STATES,
    MOST_TIED,
    MOST_VARIABLES,
)
from bayesmeasure.core.provenance import Provenance, provenance_of
from bayesmeasure.core.rules import Rules
from bayesmeasure.core.text import Typeset, in_ascii, latex_symbols, latex_text, printable, quoted
from bayesmeasure.core.verdict import TOLERANCE, Status, Verdict, all_of

__all__ = [
    "FOR_CLOSED_FORM", "MOST_BITS", "MOST_CASES", "MOST_COORDINATES", "MOST_DIGITS", "MOST_DIGITS_FOUND",
    "MOST_DIMENSIONS", "MOST_DRAWN", "MOST_ENTRIES", "MOST_IN_NULL_SETS", "MOST_IN_RECURRENCE",
    "MOST_OPAQUE", "MOST_OUTCOMES", "MOST_PICTURED", "MOST_PIECES", "MOST_POINTS", "MOST_SHARES",
    "MOST_STATES", "MOST_TIED", "MOST_VARIABLES", "OPERATIONS", "QUICK", "TOLERANCE", "Deferred",
    "Exhausted", "LimitError", "MeasureError", "Memo", "NotDominatedError", "NotIntegrableError",
    "NotMeasurableError", "NullSetError", "Provenance", "Rules", "Status", "Typeset", "UndecidedError",
    "Verdict", "all_of", "allowance", "budget", "budget_each", "budgeted", "can_search", "check", "count",
    "in_ascii", "latex_symbols", "latex_text", "on_first_use", "paused", "printable", "provenance_of",
    "quoted", "remembered", "rest_on", "spend", "spent",
]  # fmt: skip
