"""Expressions: the few kinds that SymPy lacks, quick ways to build them, and enclosures of their values."""

from bayesmeasure.symbolic.algebra import (
    apart,
    as_fraction,
    build,
    cancelled_poles,
    exp,
    fold,
    from_fraction,
    is_plainly_positive,
    is_whole,
    minus,
    plus,
    power,
    rational_factor,
    substitute,
    times,
)
from bayesmeasure.symbolic.balls import FUNCTIONS, Value, precision
from bayesmeasure.symbolic.cancelling import cancels, with_all_digits
from bayesmeasure.symbolic.elimination import eliminate, pivots_in_order, pivots_of
from bayesmeasure.symbolic.enclosures import Ball, ball, ball_from, context, enclosure, evaluate
from bayesmeasure.symbolic.hidden import Hidden, is_expression, revealed, symbols_in
from bayesmeasure.symbolic.incomplete import evaluable
from bayesmeasure.symbolic.indexed import Indicator, Largest, Product, without_cases
from bayesmeasure.symbolic.nodes import (
    ARGUMENT,
    CANONICAL_ORDER,
    Axis,
    Continuous,
    Counted,
    Discrete,
    Held,
    Inverse,
    Label,
    Numerical,
    Opaque,
    Payload,
    Pending,
    Positive,
    RowProduct,
    Rows,
    Singular,
    Variable,
    column,
    numerical_parts,
    numerical_symbols,
    provenance_in,
    renamed,
)
from bayesmeasure.symbolic.numbers import (
    Estimate,
    Estimates,
    exact,
    has_float,
    is_number,
    may_be_complex,
    meant,
    widened,
    without_floats,
)
from bayesmeasure.symbolic.ratios import (
    Field,
    TooLarge,
    completed_squares,
    factored,
    factors_of,
    has_infinity,
    unknowns_of,
)
from bayesmeasure.symbolic.vectors import (
    Entry,
    Prod,
    Ranged,
    Ranked,
    Smallest,
    Total,
    Vector,
    by_extremes,
    entry_by_entry,
    in_order,
    listed,
    new_index,
    outermost,
    sequence,
    written_out,
)

__all__ = [
    "ARGUMENT", "CANONICAL_ORDER", "FUNCTIONS", "Axis", "Ball", "Continuous", "Counted", "Discrete", "Entry",
    "Estimate", "Estimates", "Field", "Held", "Hidden", "Indicator", "Inverse", "Label", "Largest",
    "Numerical", "Opaque", "Payload", "Pending", "Positive", "Prod", "Product", "Ranged", "Ranked",
    "RowProduct", "Rows", "Singular", "Smallest", "TooLarge", "Total", "Value", "Variable", "Vector",
    "algebra", "apart", "as_fraction", "ball", "ball_from", "build", "by_extremes", "cancelled_poles",
    "cancels", "column", "completed_squares", "context", "eliminate", "enclosure", "enclosures",
    "entry_by_entry", "evaluable", "evaluate", "exact", "exp", "factored", "factors_of", "fold",
    "from_fraction", "has_float", "has_infinity", "hidden", "in_order", "intervals", "is_expression",
    "is_number", "is_plainly_positive", "is_whole", "listed", "may_be_complex", "meant", "minus", "new_index",
    "nodes", "numerical_parts", "numerical_symbols", "outermost", "pivots_in_order", "pivots_of", "plus",
    "power", "precision", "programs", "provenance_in", "rational_factor", "renamed", "revealed", "sequence",
    "substitute", "symbols_in", "times", "unknowns_of", "widened", "with_all_digits",
    "without_cases", "without_floats", "written_out",
]  # fmt: skip
