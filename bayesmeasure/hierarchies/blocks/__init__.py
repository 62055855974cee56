"""The ways to integrate some variables out, at each value of the cutset.

================  =====================================================================
`base`            what every block gives: its mass, the law of its variables, and draws
`rows`            the rows of a plate, by one integral; `random_effects` does it in floats
`tables`          discrete variables, by summing tables
`normals`         jointly normal variables, by the `rotations` of Gaussian elimination
`computed`        a block's numerical result, as a node in a formula
================  =====================================================================
"""

from bayesmeasure.hierarchies.blocks.base import (
    Block,
    Draws,
    Local,
    Parameters,
    Setting,
    alike,
    checked,
    chosen_rows,
    drawn_from,
    product_of,
)
from bayesmeasure.hierarchies.blocks.computed import as_one_node
from bayesmeasure.hierarchies.blocks.normals import linear_forms, normal_block
from bayesmeasure.hierarchies.blocks.rows import Rows
from bayesmeasure.hierarchies.blocks.tables import Tables

__all__ = [
    "Block", "Draws", "Local", "Parameters", "Rows", "Setting", "Tables", "alike", "as_one_node", "checked",
    "chosen_rows", "drawn_from", "linear_forms", "normal_block", "product_of",
]  # fmt: skip
