"""From an expression to what a user gets, and whether two expressions agree."""

from bayesmeasure.answers.certificates import certified, require_unrounded
from bayesmeasure.answers.complex_numbers import present_complex
from bayesmeasure.answers.probing import (
    TOLERANCE,
    Finding,
    agree,
    differ,
    failing_for,
    is_empty,
    is_nonnegative,
    is_value,
    real_where,
    tolerating,
    values_in,
    weakest,
)
from bayesmeasure.answers.results import (
    TRACING,
    approximate,
    decide,
    formula,
    is_finite,
    partition,
    present,
    shortened,
    sign,
    total,
    truth_of,
)
from bayesmeasure.answers.sums import Substitution, for_all_data, over_data, written_out

__all__ = [
    "TOLERANCE", "TRACING", "Finding", "Substitution", "agree", "approximate", "certified", "decide",
    "differ", "failing_for", "for_all_data", "formula", "is_empty", "is_finite", "is_nonnegative",
    "is_value", "limits", "over_data", "partition", "present", "present_complex", "real_where",
    "require_unrounded", "results", "shortened", "sign", "tolerating", "total", "truth_of", "values_in",
    "weakest", "written_out",
]  # fmt: skip
