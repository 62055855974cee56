"""Priors on probability measures: the Dirichlet process, its urn, and the models that it is a prior for."""

from bayesmeasure.core import budget_each, budgeted
from bayesmeasure.nonparametric import joint, model
from bayesmeasure.nonparametric.process import DirichletProcess, broken_sticks

__all__ = ["DirichletProcess"]
budget_each(globals(), __all__)
budgeted(model.DirichletModel)
budgeted(joint.RandomMeasure)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "broken_sticks",
]  # fmt: skip
