"""What happens as n → ∞: limits of numbers and laws, the modes of convergence, and events that recur."""

from bayesmeasure.convergence.limits import limit
from bayesmeasure.convergence.modes import converges
from bayesmeasure.convergence.recurrence import infinitely_often
from bayesmeasure.core import budget_each

__all__ = ["converges", "infinitely_often", "limit"]
budget_each(globals(), __all__)
