"""Statistical experiments θ ↦ P_θ, and what a statistic keeps of them."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.statistics.sufficiency import is_sufficient

__all__ = ["is_sufficient"]
budget_each(globals(), __all__)
