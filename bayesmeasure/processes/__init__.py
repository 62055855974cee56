"""Random variables in time: Markov chains, filtrations, stopping times and martingales."""

from bayesmeasure.core import budget_each
from bayesmeasure.processes.filtrations import (
    Endless,
    Filtration,
    as_filtration,
    hitting_time,
    is_stopping_time,
    process_of,
    stopped,
)
from bayesmeasure.processes.kernels import metropolis, transition_kernel
from bayesmeasure.processes.martingales import (
    doob_decomposition,
    is_martingale,
    is_submartingale,
    is_supermartingale,
)
from bayesmeasure.processes.sequences import N, Process
from bayesmeasure.processes.trajectories import MarkovChain, Trajectory

__all__ = [
    "Filtration",
    "MarkovChain",
    "doob_decomposition",
    "hitting_time",
    "is_martingale",
    "is_stopping_time",
    "is_submartingale",
    "is_supermartingale",
    "metropolis",
    "stopped",
    "transition_kernel",
]
budget_each(globals(), __all__)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "Endless", "N", "Process", "Trajectory", "as_filtration", "process_of",
]  # fmt: skip
