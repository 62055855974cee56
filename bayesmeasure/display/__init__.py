"""Step-by-step derivations and pictures."""

from bayesmeasure.core import budget_each
from bayesmeasure.display.derivations import Derivation, explain
from bayesmeasure.display.pictures import plot
from bayesmeasure.display.rewriting import in_terms_of

__all__ = ["Derivation", "explain", "in_terms_of", "plot"]
budget_each(globals(), __all__)
