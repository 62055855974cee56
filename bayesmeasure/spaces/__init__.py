"""Probability spaces: σ-algebras, random variables, conditioning and martingales."""

from bayesmeasure.calculus.allowance import budget_each
from bayesmeasure.spaces.algebras import SigmaAlgebra, sigma
from bayesmeasure.spaces.conditioning import Cov, E, P, Var, almost_surely
from bayesmeasure.spaces.extremes import maximum, minimum
from bayesmeasure.spaces.filtrations import Filtration, hitting_time, is_stopping_time, stopped
from bayesmeasure.spaces.independence import independent, mutually_independent
from bayesmeasure.spaces.martingales import (
    doob_decomposition,
    is_martingale,
    is_submartingale,
    is_supermartingale,
)
from bayesmeasure.spaces.space import ProbabilitySpace, joint
from bayesmeasure.spaces.variables import Event, RandomVariable, vector
from bayesmeasure.spaces.versions import is_regular_conditional, is_version

__all__ = [
    "Cov",
    "E",
    "Event",
    "Filtration",
    "P",
    "ProbabilitySpace",
    "RandomVariable",
    "SigmaAlgebra",
    "Var",
    "almost_surely",
    "doob_decomposition",
    "hitting_time",
    "independent",
    "is_martingale",
    "is_regular_conditional",
    "is_stopping_time",
    "is_submartingale",
    "is_supermartingale",
    "is_version",
    "joint",
    "maximum",
    "minimum",
    "mutually_independent",
    "sigma",
    "stopped",
    "vector",
]
budget_each(globals(), __all__)
