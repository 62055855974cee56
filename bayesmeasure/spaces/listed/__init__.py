"""Finite spaces whose outcomes are listed: a function is a column, and a σ-algebra a partition."""

from bayesmeasure.spaces.listed.integrals import block_averages
from bayesmeasure.spaces.listed.space import Listed

__all__ = ["Listed"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "block_averages",
]  # fmt: skip
