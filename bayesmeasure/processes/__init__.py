"""Random variables in time: filtrations, stopping times and martingales."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.processes.filtrations import Filtration, hitting_time, is_stopping_time, stopped
from bayesmeasure.processes.martingales import (
    doob_decomposition,
    is_martingale,
    is_submartingale,
    is_supermartingale,
)

__all__ = [
    "Filtration",
    "doob_decomposition",
    "hitting_time",
    "is_martingale",
    "is_stopping_time",
    "is_submartingale",
    "is_supermartingale",
    "stopped",
]
budget_each(globals(), __all__)
