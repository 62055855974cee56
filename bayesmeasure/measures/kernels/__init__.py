"""Kernels t ↦ K(t), and the joint measures and mixtures that they make."""

from bayesmeasure.measures.kernels.binding import Bound, Branch
from bayesmeasure.measures.kernels.kernel import Kernel
from bayesmeasure.measures.kernels.whole import has_hidden, holds_matrices, matrices, may_hold_matrices

__all__ = [
    "Bound", "Branch", "Kernel", "binding", "has_hidden", "holds_matrices", "kernel", "matrices",
    "may_hold_matrices",
]  # fmt: skip
