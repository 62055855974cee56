"""Spaces that hold a sample. A question is reduced to a few statistics, and put to a small space."""

from bayesmeasure.spaces.sampled.drawn import Drawn
from bayesmeasure.spaces.sampled.space import Sampled

__all__ = ["Drawn", "Sampled"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "graphs", "knowledge",
]  # fmt: skip
