"""Random variables in time: Markov chains, filtrations, stopping times and martingales."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.processes.filtrations import Filtration, hitting_time, is_stopping_time, stopped
from bayesmeasure.processes.kernels import metropolis, transition_kernel
from bayesmeasure.processes.martingales import (
    doob_decomposition,
    is_martingale,
    is_submartingale,
    is_supermartingale,
)
from bayesmeasure.processes.trajectories import MarkovChain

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
