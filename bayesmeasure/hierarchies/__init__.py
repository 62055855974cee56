"""Hierarchical models: a graph of named variables, and questions that eliminate them one by one."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.hierarchies.questions import evidence, full_conditional, given, joint, log_evidence

__all__ = ["evidence", "full_conditional", "given", "joint", "log_evidence"]
budget_each(globals(), __all__)
