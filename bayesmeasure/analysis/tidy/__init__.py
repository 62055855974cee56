"""Exact manipulation with bounded work.

`tidy` writes an expression well, `shortest` finishes it for a reader, and `is_zero` proves an identity.
"""

from bayesmeasure.analysis.tidy.identities import is_zero, solved
from bayesmeasure.analysis.tidy.products import highest_of_each_class, integer_gap
from bayesmeasure.analysis.tidy.shortening import shortest
from bayesmeasure.analysis.tidy.writing import size, tidy

__all__ = ["is_zero", "shortest", "tidy"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "highest_of_each_class", "integer_gap", "size", "solved",
]  # fmt: skip
