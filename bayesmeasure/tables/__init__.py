"""Measures on finitely many points, held in arrays: ∫ f dμ = Σᵢ f(xᵢ) wᵢ."""

from bayesmeasure.tables.arithmetic import RELATIONS, multiply, sides, subtract
from bayesmeasure.tables.calls import numbers_from
from bayesmeasure.tables.column import Column, Floats, Objects, Ratios, column_of, constant
from bayesmeasure.tables.divergences import derivative
from bayesmeasure.tables.entries import UNKNOWN
from bayesmeasure.tables.laws import image_of, law_of
from bayesmeasure.tables.nodes import values_of
from bayesmeasure.tables.partition import Partition
from bayesmeasure.tables.reading import columns_of
from bayesmeasure.tables.rows import concatenate, level_sets, locate, rows_of, spread, where
from bayesmeasure.tables.table import Fibres, Table, require_listable
from bayesmeasure.tables.tabulation import count_of, first_range, sum_of_tables, tabulated

__all__ = ["Fibres", "Table", "image_of", "law_of"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "RELATIONS", "UNKNOWN", "Column", "Floats", "Objects", "Partition", "Ratios", "arithmetic", "calls",
    "column_of", "columns_of", "concatenate", "constant", "count_of", "derivative", "divergences",
    "first_range", "level_sets", "locate", "multiply", "nodes", "numbers_from", "require_listable", "rows_of",
    "sides", "spread", "subtract", "sum_of_tables", "tabulated", "values_of", "where",
]  # fmt: skip
