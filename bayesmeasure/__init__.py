"""Measure-theoretic probability and Bayes' theorem. An answer is right, or it is an error that says why."""

from bayesmeasure import theorems
from bayesmeasure.bayes.factors import bayes_factor
from bayesmeasure.bayes.model import Model
from bayesmeasure.bayes.sufficiency import is_sufficient
from bayesmeasure.calculus.numbers import Estimate
from bayesmeasure.display import Derivation, explain, plot
from bayesmeasure.errors import (
    LimitError,
    MeasureError,
    NotDominatedError,
    NotIntegrableError,
    NotMeasurableError,
    NullSetError,
    UndecidedError,
)
from bayesmeasure.measures.constructors import Cantor, Counting, Dirac, Finite, Lebesgue, product
from bayesmeasure.measures.conversion import as_measure
from bayesmeasure.measures.derivatives import (
    kl_divergence,
    lebesgue_decomposition,
    radon_nikodym,
    total_variation,
)
from bayesmeasure.measures.families.bounded import (
    Beta,
    ChiSquared,
    Exponential,
    Gamma,
    InverseGamma,
    LogNormal,
    Pareto,
    Uniform,
    Weibull,
)
from bayesmeasure.measures.families.discrete import (
    Bernoulli,
    BetaBinomial,
    Binomial,
    DiscreteUniform,
    Geometric,
    Hypergeometric,
    NegativeBinomial,
    Poisson,
    Zeta,
)
from bayesmeasure.measures.families.line import Cauchy, Laplace, Logistic, Normal, StudentT
from bayesmeasure.measures.families.multivariate import Dirichlet, Multinomial, MultivariateNormal
from bayesmeasure.measures.functions import indicator
from bayesmeasure.measures.kernel import Kernel
from bayesmeasure.measures.measure import Measure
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
from bayesmeasure.verdict import Verdict
