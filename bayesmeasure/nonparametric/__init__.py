"""Priors on probability measures: the Dirichlet process, its urn, and the models that it is a prior for."""

from bayesmeasure.core.budget import budget_each, budgeted
from bayesmeasure.nonparametric import joint, model
from bayesmeasure.nonparametric.process import DirichletProcess

__all__ = ["DirichletProcess"]
budget_each(globals(), __all__)
budgeted(model.DirichletModel)
budgeted(joint.RandomMeasure)
