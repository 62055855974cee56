"""Sets given by constraints: what follows from them, solving them, and the piece that lives on one."""

from bayesmeasure.regions.branches import BRANCHING, ROUNDING, alternatives, disjoint, nodes_in, without
from bayesmeasure.regions.constraints import (
    INFINITE,
    ROUNDED,
    ROUNDED_ONE,
    CantorSet,
    Case,
    Conjunction,
    Constraint,
    as_condition,
    at,
    between,
    indicator_of,
    integer,
    nonnegative,
    nonzero,
    one_of,
    positive,
    zero,
)
from bayesmeasure.regions.endpoints import known_range, limit
from bayesmeasure.regions.facts import (
    ALLOWED,
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Facts,
    Signs,
    facts_of,
    is_constant,
    narrowed,
)
from bayesmeasure.regions.inequalities import linear_form
from bayesmeasure.regions.pieces import (
    Piece,
    all_smoothed,
    constant_apart,
    defined,
    difficulty,
    few_values,
    interior,
    listed,
    settled,
    smoothed,
    without_null_powers,
)
from bayesmeasure.regions.shape import (
    Shape,
    linear,
    nonnegative_factors,
    polynomial,
    shape_of,
    split_logs,
    terms_in,
)
from bayesmeasure.regions.slicing import (
    End,
    Slice,
    boxed,
    cells,
    example,
    plainly,
    shadow,
    sliceable,
    slices,
    value_at,
)
from bayesmeasure.regions.solve import CLOSED_FORM, Unsolved, bound_of

__all__ = [
    "ALLOWED", "ANY", "BRANCHING", "CLOSED_FORM", "INFINITE", "NEGATIVE", "NONNEGATIVE", "NONPOSITIVE",
    "NONZERO", "POSITIVE", "ROUNDED", "ROUNDED_ONE", "ROUNDING", "ZERO", "CantorSet", "Case", "Conjunction",
    "Constraint", "End", "Facts", "Piece", "Shape", "Signs", "Slice", "Unsolved", "all_smoothed",
    "alternatives", "as_condition", "at", "between", "bound_of", "boxed", "branches", "cells",
    "constant_apart", "defined", "difficulty", "disjoint", "endpoints", "example", "facts_of", "few_values",
    "indicator_of", "integer", "interior", "is_constant", "known_range", "limit", "linear", "linear_form",
    "listed", "narrowed", "nodes_in", "nonnegative", "nonnegative_factors", "nonzero", "one_of", "plainly",
    "polynomial", "positive", "settled", "shadow", "shape_of", "sliceable", "slices", "smoothed", "solve",
    "split_logs", "terms_in", "value_at", "without", "without_null_powers", "zero",
]  # fmt: skip
