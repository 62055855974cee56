"""Hierarchical models: a graph of named variables, and questions that eliminate them one by one."""

from bayesmeasure.core import budget_each
from bayesmeasure.hierarchies import by_measure, choosing, gibbs  # noqa: F401 (they enter their rules)
from bayesmeasure.hierarchies.gibbs import blankets
from bayesmeasure.hierarchies.plates import ROW
from bayesmeasure.hierarchies.questions import evidence, full_conditional, given, joint, log_evidence

__all__ = ["evidence", "full_conditional", "given", "joint", "log_evidence"]
budget_each(globals(), __all__)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "ROW", "blankets",
]  # fmt: skip
