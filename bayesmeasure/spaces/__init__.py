"""Probability spaces: σ-algebras, random variables, conditioning and independence."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.spaces import whole  # noqa: F401  (it enters a rule)
from bayesmeasure.spaces.algebras import SigmaAlgebra, sigma
from bayesmeasure.spaces.conditioning import Cov, E, P, Var, almost_surely
from bayesmeasure.spaces.extremes import maximum, minimum
from bayesmeasure.spaces.independence import independent, mutually_independent
from bayesmeasure.spaces.mutual import mutual_information
from bayesmeasure.spaces.sampled import graphs  # noqa: F401  (it enters its rule)
from bayesmeasure.spaces.space import ProbabilitySpace
from bayesmeasure.spaces.variables import Event, RandomVariable, vector
from bayesmeasure.spaces.versions import is_regular_conditional, is_version

__all__ = [
    "Cov",
    "E",
    "Event",
    "P",
    "ProbabilitySpace",
    "RandomVariable",
    "SigmaAlgebra",
    "Var",
    "almost_surely",
    "independent",
    "is_regular_conditional",
    "is_version",
    "maximum",
    "minimum",
    "mutual_information",
    "mutually_independent",
    "sigma",
    "vector",
]
budget_each(globals(), __all__)
