"""Measures, sets and formulas as a textbook writes them."""

from bayesmeasure.measures.notation.conditions import essential
from bayesmeasure.measures.notation.printers import TexPrinter, named_apart
from bayesmeasure.measures.notation.printing import (
    MOST_SHOWN,
    NOTATIONS,
    Notation,
    text,
    user_point,
    with_distinct_names,
)
from bayesmeasure.measures.notation.typesetting import latex

__all__ = [
    "MOST_SHOWN", "NOTATIONS", "Notation", "TexPrinter", "essential", "latex", "named_apart", "text",
    "user_point", "with_distinct_names",
]  # fmt: skip
