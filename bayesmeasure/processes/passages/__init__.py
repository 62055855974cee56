"""The first passage of a chain into a set: when it happens, where, and whether it does at all."""

from bayesmeasure.processes.passages import birth_death, branching, finite, renewals, walks
from bayesmeasure.processes.passages.finite import split
from bayesmeasure.processes.passages.passage import (
    Exit,
    Passage,
    Target,
    by_formula,
    coordinates,
    passage_of,
    unsolved,
)

__all__ = [
    "Exit",
    "Passage",
    "Target",
    "birth_death",
    "branching",
    "finite",
    "passage_of",
    "renewals",
    "walks",
]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "by_formula", "coordinates", "split", "unsolved",
]  # fmt: skip
