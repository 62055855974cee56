"""Measure-theoretic probability and Bayes' theorem. An answer is right, or it is an error that says why."""

from typing import TYPE_CHECKING

from bayesmeasure import samples  # noqa: F401  (it enters its rules)
from bayesmeasure.bayes import Model, bayes_factor
from bayesmeasure.core import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
    Verdict,
    budget_each,
    budgeted,
    on_first_use,
)
from bayesmeasure.domains import indicator
from bayesmeasure.measures import (
    Cantor,
    Counting,
    Dirac,
    Finite,
    Lebesgue,
    Measure,
    SignedMeasure,
    Stieltjes,
    f_divergence,
    families,
    hellinger,
    kl_divergence,
    lebesgue_decomposition,
    product,
    radon_nikodym,
    renyi_divergence,
    total_variation,
)
from bayesmeasure.measures.densities import Pointwise
from bayesmeasure.measures.families import *  # noqa: F403
from bayesmeasure.measures.families.family import Family
from bayesmeasure.measures.interop.conversion import as_measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.notation import latex
from bayesmeasure.symbolic import Estimate

if TYPE_CHECKING:
    from bayesmeasure import theorems
    from bayesmeasure.checking import assume, equal, falsify, for_all, less_equal
    from bayesmeasure.convergence import converges, infinitely_often, limit
    from bayesmeasure.display import Derivation, explain, in_terms_of, plot
    from bayesmeasure.hierarchies import evidence, full_conditional, given, joint, log_evidence
    from bayesmeasure.matrices import InverseWishart, Wishart
    from bayesmeasure.nonparametric import DirichletProcess
    from bayesmeasure.processes import (
        Filtration,
        MarkovChain,
        doob_decomposition,
        hitting_time,
        is_martingale,
        is_stopping_time,
        is_submartingale,
        is_supermartingale,
        metropolis,
        stopped,
        transition_kernel,
    )
    from bayesmeasure.spaces import (
        Cov,
        E,
        Event,
        P,
        ProbabilitySpace,
        RandomVariable,
        SigmaAlgebra,
        Var,
        almost_surely,
        independent,
        is_regular_conditional,
        is_version,
        maximum,
        minimum,
        mutual_information,
        mutually_independent,
        sigma,
        vector,
    )
    from bayesmeasure.statistics import (
        bayes_risk,
        bayes_rule,
        exponential_family,
        fisher_information,
        is_ancillary,
        is_complete,
        is_sufficient,
        jeffreys_prior,
        minimal_sufficient,
        risk,
    )

# fmt: off
__all__ = [
    "Cantor", "Counting", "Cov", "Derivation", "Dirac", "E", "Estimate", "Event", "Family", "Filtration",
    "Finite", "Kernel", "Lebesgue", "LimitError", "Measure", "MeasureError", "Model", "NotDominatedError",
    "NotIntegrableError", "NotMeasurableError", "NullSetError", "P", "ProbabilitySpace", "RandomVariable",
    "SigmaAlgebra", "UndecidedError", "Var", "Verdict", "almost_surely", "as_measure", "assume",
    "bayes_factor", "doob_decomposition", "equal", "explain", "falsify", "for_all", "hitting_time",
    "independent", "indicator", "is_martingale", "is_regular_conditional", "is_stopping_time",
    "is_submartingale", "is_sufficient", "is_supermartingale", "is_version", "joint", "kl_divergence",
    "lebesgue_decomposition", "less_equal", "maximum", "minimum", "mutually_independent", "plot", "product",
    "radon_nikodym", "sigma", "stopped", "theorems", "total_variation", "vector",
]
# fmt: on
__all__ += ["evidence", "full_conditional", "given", "log_evidence"]
__all__ += ["bayes_risk", "bayes_rule", "exponential_family", "fisher_information", "is_ancillary"]
__all__ += ["is_complete", "jeffreys_prior", "minimal_sufficient", "risk"]
__all__ += ["converges", "infinitely_often", "limit"]
__all__ += ["in_terms_of", "latex"]
__all__ += families.__all__
__all__ += ["MarkovChain", "metropolis", "transition_kernel"]
__all__ += ["DirichletProcess", "InverseWishart", "Wishart"]
__all__ += [
    "SignedMeasure",
    "Stieltjes",
    "f_divergence",
    "hellinger",
    "mutual_information",
    "renyi_divergence",
]

# Each public call has one budget of work, unless all it does is store its arguments.
# The packages that load later see to their own names.
_PLAIN = {"Estimate", "Finite", "Verdict", "indicator", *(n for n in __all__ if n.endswith("Error"))}
budget_each(globals(), [name for name in __all__ if name in globals() and name not in _PLAIN])
budgeted(Pointwise)

# The upper layers load when first used, which keeps the import short.
__getattr__ = on_first_use(
    __name__,
    {
        "spaces": "Cov E Event P ProbabilitySpace RandomVariable SigmaAlgebra Var almost_surely "
        "independent is_regular_conditional is_version maximum minimum "
        "mutual_information mutually_independent sigma vector",
        "hierarchies": "evidence full_conditional given joint log_evidence",
        "processes": "MarkovChain metropolis transition_kernel "
        "Filtration doob_decomposition hitting_time is_martingale is_stopping_time "
        "is_submartingale is_supermartingale stopped",
        "statistics": "bayes_risk bayes_rule exponential_family fisher_information is_ancillary is_complete "
        "is_sufficient jeffreys_prior minimal_sufficient risk",
        "checking": "assume equal falsify for_all less_equal",
        "display": "Derivation explain in_terms_of plot",
        "theorems": "theorems",
        "convergence": "converges infinitely_often limit",
        "nonparametric": "DirichletProcess",
        "matrices": "InverseWishart Wishart",
    },
)


def __dir__() -> list[str]:
    return __all__
