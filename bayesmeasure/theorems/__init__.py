"""Theorems checked on instances.

Each theorem works out the two sides of its statement separately and returns a verdict on the
conclusion. The verdict on the hypotheses stands apart, as ``.hypotheses``, so one may drop a
hypothesis and watch the conclusion break.
"""

from bayesmeasure.core import budget_each
from bayesmeasure.theorems.bayes_theorem import bayes
from bayesmeasure.theorems.conditional import jensen, optional_stopping, take_out, total_variance, tower
from bayesmeasure.theorems.convergence import dominated_convergence, fatou, monotone_convergence
from bayesmeasure.theorems.estimation import basu, cramer_rao, rao_blackwell
from bayesmeasure.theorems.integration import chain_rule, change_of_variables, fubini

__all__ = [
    "basu",
    "bayes",
    "chain_rule",
    "change_of_variables",
    "cramer_rao",
    "dominated_convergence",
    "fatou",
    "fubini",
    "jensen",
    "monotone_convergence",
    "optional_stopping",
    "rao_blackwell",
    "take_out",
    "total_variance",
    "tower",
]
budget_each(globals(), __all__)
