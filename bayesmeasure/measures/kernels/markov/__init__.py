"""Markov kernels from a space to itself: their powers, stationary laws and detailed balance."""

from typing import TYPE_CHECKING

from bayesmeasure.core import on_first_use

if TYPE_CHECKING:
    from bayesmeasure.measures.kernels.markov.balance import is_invariant, is_reversible
    from bayesmeasure.measures.kernels.markov.powers import Steps
    from bayesmeasure.measures.kernels.markov.stationary_laws import stationary
    from bayesmeasure.measures.kernels.markov.transitions import Transition

__all__ = ["Steps", "Transition", "is_invariant", "is_reversible", "stationary"]
__getattr__ = on_first_use(
    __name__,
    {
        "balance": "is_invariant is_reversible",
        "powers": "Steps",
        "stationary_laws": "stationary",
        "transitions": "Transition",
    },
)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "flows", "graphs", "powers", "recurrences", "stationary_laws", "steps", "transitions",
]  # fmt: skip
