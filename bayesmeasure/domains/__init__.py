"""Points, the containers that users keep them in, and users' functions of them."""

from bayesmeasure.domains.containers import missing
from bayesmeasure.domains.functions import (
    FEW_CALLS,
    Function,
    OutOfRange,
    granted,
    indicator,
    is_condition,
    nonnegative_float,
)
from bayesmeasure.domains.numerals import HIGHEST_POWER, LONGEST_DENOMINATOR, Nearest, Whole, is_rounded_to
from bayesmeasure.domains.points import Coordinates, Index
from bayesmeasure.domains.signatures import (
    Data,
    Map,
    Matrix,
    Result,
    Results,
    Scalar,
    Seed,
    SetLike,
    SetResult,
)
from bayesmeasure.domains.vectors import AnyPoint, Point, whole_number

__all__ = [
    "FEW_CALLS", "HIGHEST_POWER", "LONGEST_DENOMINATOR", "AnyPoint", "Coordinates", "Data", "Function",
    "Index", "Map", "Matrix", "Nearest", "OutOfRange", "Point", "Result", "Results", "Scalar", "Seed",
    "SetLike", "SetResult", "Whole", "containers", "granted", "indicator", "is_condition", "is_rounded_to",
    "missing", "nonnegative_float", "points", "whole_number",
]  # fmt: skip
