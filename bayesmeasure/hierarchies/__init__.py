"""Hierarchical models: a graph of named variables, and questions that eliminate them one by one."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.hierarchies import by_measure, choosing, gibbs  # noqa: F401 (they enter their rules)
from bayesmeasure.hierarchies.questions import evidence, full_conditional, given, joint, log_evidence

__all__ = ["evidence", "full_conditional", "given", "joint", "log_evidence"]
budget_each(globals(), __all__)
