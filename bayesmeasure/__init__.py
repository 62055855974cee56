"""Measure-theoretic probability and Bayes' theorem. An answer is right, or it is an error that says why."""

from importlib import import_module
from typing import TYPE_CHECKING

from bayesmeasure.bayes.factors import bayes_factor
from bayesmeasure.bayes.model import Model
from bayesmeasure.bayes.sufficiency import is_sufficient
from bayesmeasure.calculus.allowance import budget_each, budgeted
from bayesmeasure.calculus.numbers import Estimate
from bayesmeasure.errors import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
)
from bayesmeasure.measures import families
from bayesmeasure.measures.constructors import Cantor, Counting, Dirac, Finite, Lebesgue
from bayesmeasure.measures.conversion import as_measure
from bayesmeasure.measures.derivatives import (
    kl_divergence,
    lebesgue_decomposition,
    radon_nikodym,
    total_variation,
)
from bayesmeasure.measures.families import *  # noqa: F403
from bayesmeasure.measures.functions import indicator
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.pointwise import Pointwise
from bayesmeasure.measures.products import product
from bayesmeasure.verdict import Verdict

if TYPE_CHECKING:
    from bayesmeasure import theorems
    from bayesmeasure.display import Derivation, explain, plot
    from bayesmeasure.spaces import (
        Cov,
        E,
        Event,
        Filtration,
        P,
        ProbabilitySpace,
        RandomVariable,
        SigmaAlgebra,
        Var,
        almost_surely,
        doob_decomposition,
        hitting_time,
        independent,
        is_martingale,
        is_regular_conditional,
        is_stopping_time,
        is_submartingale,
        is_supermartingale,
        is_version,
        joint,
        maximum,
        minimum,
        mutually_independent,
        sigma,
        stopped,
        vector,
    )
    from bayesmeasure.theorems.claims import assume
    from bayesmeasure.theorems.equality import equal
    from bayesmeasure.theorems.ranges import for_all
    from bayesmeasure.theorems.search import falsify

# fmt: off
__all__ = [
    "Cantor", "Counting", "Cov", "Derivation", "Dirac", "E", "Estimate", "Event", "Filtration", "Finite",
    "Kernel", "Lebesgue", "LimitError", "Measure", "MeasureError", "Model", "NotDominatedError",
    "NotIntegrableError", "NotMeasurableError", "NullSetError", "P", "ProbabilitySpace", "RandomVariable",
    "SigmaAlgebra", "UndecidedError", "Var", "Verdict", "almost_surely", "as_measure", "assume",
    "bayes_factor", "doob_decomposition", "equal", "explain", "falsify", "for_all", "hitting_time",
    "independent", "indicator", "is_martingale", "is_regular_conditional", "is_stopping_time",
    "is_submartingale", "is_sufficient", "is_supermartingale", "is_version", "joint", "kl_divergence",
    "lebesgue_decomposition", "maximum", "minimum", "mutually_independent", "plot", "product",
    "radon_nikodym", "sigma", "stopped", "theorems", "total_variation", "vector",
]
# fmt: on
__all__ += families.__all__

# Each public call has one budget of work, unless all it does is store its arguments.
# The packages that load later see to their own names.
_PLAIN = {"Estimate", "Finite", "Verdict", "indicator", *(n for n in __all__ if n.endswith("Error"))}
budget_each(globals(), [name for name in __all__ if name in globals() and name not in _PLAIN])
budgeted(Pointwise)

#: The upper layers load when first used, which keeps the import short. Names not listed here are the spaces'.
_HOMES = {
    "Derivation": ".display",
    "explain": ".display",
    "plot": ".display",
    "assume": ".theorems.claims",
    "equal": ".theorems.equality",
    "for_all": ".theorems.ranges",
    "falsify": ".theorems.search",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'bayesmeasure' has no attribute {name!r}")
    if name == "theorems":
        return import_module(".theorems", __name__)
    globals()[name] = getattr(import_module(_HOMES.get(name, ".spaces"), __name__), name)
    if name == "equal":  # a search, unlike this, gives each instance a budget of its own
        budget_each(globals(), [name])
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
