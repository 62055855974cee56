"""Probability spaces: σ-algebras, random variables, conditioning and independence."""

from bayesmeasure.core import budget_each
from bayesmeasure.spaces.algebras import SigmaAlgebra, sigma
from bayesmeasure.spaces.conditioning import Cov, E, P, Var, almost_surely
from bayesmeasure.spaces.extremes import maximum, minimum
from bayesmeasure.spaces.hierarchy import Graph, Node, conditioned, evidence_of, space_of, variable_of
from bayesmeasure.spaces.independence import independent, mutually_independent
from bayesmeasure.spaces.information import (
    Information,
    common_outcomes,
    is_inexact,
    measurable_together,
    pieces_of,
    region_of,
    values_of,
)
from bayesmeasure.spaces.kinds import outcomes_of
from bayesmeasure.spaces.mutual import mutual_information
from bayesmeasure.spaces.names import Name
from bayesmeasure.spaces.outcomes import Condition, Outcomes, Values, require_few_cases, weakest
from bayesmeasure.spaces.parameters import holds_for_all
from bayesmeasure.spaces.rounding import TOLERANCE
from bayesmeasure.spaces.sampled import graphs  # noqa: F401  (it enters its rule)
from bayesmeasure.spaces.space import ProbabilitySpace
from bayesmeasure.spaces.variables import Event, RandomVariable, as_variable, vector, with_event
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

# What the package offers to the layers above, beside its public names.
__all__ += [
    "TOLERANCE", "Condition", "Graph", "Information", "Name", "Node", "Outcomes", "Values", "as_variable",
    "common_outcomes", "conditioned", "evidence_of", "hierarchy", "holds_for_all", "is_inexact",
    "measurable_together", "names", "outcomes_of", "pieces_of", "region_of", "require_few_cases",
    "space_of", "values_of", "variable_of", "weakest", "with_event",
]  # fmt: skip
