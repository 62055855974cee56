"""Step-by-step derivations and pictures."""

from bayesmeasure.display.derivations import Derivation, explain
from bayesmeasure.display.pictures import plot

__all__ = ["Derivation", "explain", "plot"]
