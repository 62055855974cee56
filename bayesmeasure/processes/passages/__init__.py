"""The first passage of a chain into a set: when it happens, where, and whether it does at all."""

from bayesmeasure.processes.passages import birth_death, branching, finite, renewals, walks
from bayesmeasure.processes.passages.passage import Exit, Passage, Target, passage_of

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
