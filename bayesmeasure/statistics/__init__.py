"""Statistical experiments θ ↦ P_θ: what a statistic keeps of them, their information, and decisions."""

from bayesmeasure.core.budget import budget_each
from bayesmeasure.statistics.ancillarity import is_ancillary
from bayesmeasure.statistics.completeness import is_complete
from bayesmeasure.statistics.decisions import bayes_risk, bayes_rule, risk
from bayesmeasure.statistics.exponential import exponential_family
from bayesmeasure.statistics.information import fisher_information, jeffreys_prior
from bayesmeasure.statistics.minimal import minimal_sufficient
from bayesmeasure.statistics.sufficiency import is_sufficient

__all__ = [
    "bayes_risk",
    "bayes_rule",
    "exponential_family",
    "fisher_information",
    "is_ancillary",
    "is_complete",
    "is_sufficient",
    "jeffreys_prior",
    "minimal_sufficient",
    "risk",
]
budget_each(globals(), __all__)
