"""Step-by-step derivations and pictures."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.display.derivations import Derivation, explain
from bayesmeasure.display.pictures import plot

__all__ = ["Derivation", "explain", "plot"]
budget_each(globals(), __all__)
