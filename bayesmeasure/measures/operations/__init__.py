"""New measures from old, and integrals against them."""

from bayesmeasure.measures.operations.combining import multiplied, terms_of
from bayesmeasure.measures.operations.complex_integrals import TILT, near_zero
from bayesmeasure.measures.operations.entries import integral_of_any, is_complex, is_matrix, telling_value
from bayesmeasure.measures.operations.images import image, lumped, marginal, reduced
from bayesmeasure.measures.operations.integrals import (
    OF_FORMULAS,
    OF_SETS,
    formula_cases,
    in_range,
    integral,
    measure_of,
    sides_of,
    stand_ins,
)
from bayesmeasure.measures.operations.normalising import Degenerate, normalised

__all__ = [
    "OF_FORMULAS", "OF_SETS", "TILT", "Degenerate", "combining", "complex_integrals", "components",
    "formula_cases", "image", "images", "in_range", "integral", "integral_of_any", "integrals",
    "is_complex", "is_matrix", "lumped", "marginal", "measure_of", "multiplied", "near_zero", "normalised",
    "normalising", "quadratic_forms", "reduced", "sides_of", "spheres", "stand_ins", "telling_value",
    "terms_of",
]  # fmt: skip
