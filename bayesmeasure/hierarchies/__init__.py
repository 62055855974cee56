"""Hierarchical models: a graph of named variables, and questions that eliminate them one by one.

    p(x₁, …, xₙ) = ∏ᵢ p(xᵢ | the parents of xᵢ)

==============================  ====================================================================
`factors`, `reading`            that product, and how it is read from the user's functions
`ordering`, `blocks`            which variables are integrated out together, and how
`elimination`, `tonelli`        a mean or a law from the blocks, and whether the mean exists
`network`, `space`              a model whose lengths are numbers, and its sample space
`plates`, `plated_space`        the same where a length is a symbol
`observing`, `gibbs`            posteriors and evidences, and full conditionals
`choosing`, `questions`         which kind of space a model gets, and the calls that users make
==============================  ====================================================================
"""

from bayesmeasure.core import budget_each
from bayesmeasure.hierarchies import choosing, gibbs, observing  # noqa: F401 (they enter their rules)
from bayesmeasure.hierarchies.gibbs import blankets
from bayesmeasure.hierarchies.plates import ROW
from bayesmeasure.hierarchies.questions import evidence, full_conditional, given, joint, log_evidence

__all__ = ["evidence", "full_conditional", "given", "joint", "log_evidence"]
budget_each(globals(), __all__)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "ROW", "blankets",
]  # fmt: skip
