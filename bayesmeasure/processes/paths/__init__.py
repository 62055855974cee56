"""The sample space of a Markov chain, on which a variable is a formula in entries and hitting times."""

from bayesmeasure.processes.paths.formulas import Wait, settled
from bayesmeasure.processes.paths.growth import dies_out
from bayesmeasure.processes.paths.independent import first_entry
from bayesmeasure.processes.paths.space import Paths

__all__ = ["Paths", "first_entry"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "Wait", "dies_out", "settled",
]  # fmt: skip
