"""Densities against a base measure, and what rests on them: ≪, equality and disintegration."""

from bayesmeasure.measures.densities.comparison import SPECIAL_EQUALITIES, support
from bayesmeasure.measures.densities.data import over_rows, require_digits
from bayesmeasure.measures.densities.density import collapsed, density_terms, product_of_terms
from bayesmeasure.measures.densities.disintegration import Disintegration, TableDisintegration
from bayesmeasure.measures.densities.jordan import excess, hahn_set, split_by_sign
from bayesmeasure.measures.densities.overlay import (
    Overlap,
    in_front,
    is_sigma_finite,
    require_derivative,
    with_ends_apart,
)
from bayesmeasure.measures.densities.pointwise import Pointwise, logarithm, many_points
from bayesmeasure.measures.densities.reference import Reference, layout, leaves
from bayesmeasure.measures.densities.rows import Indexed, Numbers, column_facts, columns_in_use
from bayesmeasure.measures.densities.witnesses import Box, at_parameters, exact_value

__all__ = [
    "SPECIAL_EQUALITIES", "Box", "Disintegration", "Indexed", "Numbers", "Overlap", "Pointwise",
    "Reference", "TableDisintegration", "at_parameters", "bases", "collapsed", "column_facts",
    "columns_in_use", "comparison", "density", "density_terms", "exact_value", "excess", "hahn_set",
    "in_front", "is_sigma_finite", "layout", "leaves", "logarithm", "many_points", "over_rows", "overlay",
    "product_of_terms", "require_derivative", "require_digits", "split_by_sign", "support",
    "with_ends_apart",
]  # fmt: skip
