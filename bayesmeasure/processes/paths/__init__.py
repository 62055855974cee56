"""The sample space of a Markov chain, on which a variable is a formula in entries and hitting times."""

from bayesmeasure.processes.paths.independent import first_entry
from bayesmeasure.processes.paths.space import Paths

__all__ = ["Paths", "first_entry"]
