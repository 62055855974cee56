"""Statistical experiments θ ↦ P_θ: what a statistic keeps of them, their information, and decisions."""

from bayesmeasure.core import budget_each
from bayesmeasure.statistics.ancillarity import is_ancillary
from bayesmeasure.statistics.completeness import is_complete
from bayesmeasure.statistics.decisions import bayes_risk, bayes_rule, risk
from bayesmeasure.statistics.experiment import Experiment, ExperimentLike, met
from bayesmeasure.statistics.exponential import Structure, exponential_family
from bayesmeasure.statistics.factorisation import Factorisation
from bayesmeasure.statistics.functions import Rule, Statistic, whole_or_apart
from bayesmeasure.statistics.information import Information, fisher_information, jeffreys_prior
from bayesmeasure.statistics.instances import symbols_of
from bayesmeasure.statistics.minimal import minimal_sufficient, plainly_written
from bayesmeasure.statistics.sizes import on_few
from bayesmeasure.statistics.smoothness import derivative, may_diverge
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

# What the package offers to the layers above, beside its public names.
__all__ += [
    "Experiment", "ExperimentLike", "Factorisation", "Information", "Rule", "Statistic", "Structure",
    "derivative", "instances", "may_diverge", "met", "on_few", "plainly_written", "sufficiency",
    "symbols_of", "whole_or_apart",
]  # fmt: skip
