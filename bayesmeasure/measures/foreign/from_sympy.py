"""The law of a formula g(X₁, …, Xₙ) in `sympy.stats` variables is the image under g of their joint law.

Only each variable's own distribution is read from SymPy. Its integration and conditioning are not used.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.constructors import Counting, Finite, Lebesgue
from bayesmeasure.measures.families import bounded, discrete, line, multivariate
from bayesmeasure.measures.measure import Measure

#: Our family for each of SymPy's, from SymPy's arguments.
_FAMILIES: dict[str, Callable[..., Measure]] = {
    "Normal": line.Normal,
    "Cauchy": line.Cauchy,
    "Laplace": line.Laplace,
    "Logistic": line.Logistic,
    "StudentT": line.StudentT,
    "Uniform": bounded.Uniform,
    "Beta": bounded.Beta,
    "Exponential": bounded.Exponential,
    "Gamma": lambda k, theta: bounded.Gamma(k, scale=theta),
    "GammaInverse": bounded.InverseGamma,
    "ChiSquared": bounded.ChiSquared,
    "LogNormal": bounded.LogNormal,
    "Weibull": lambda scale, shape: bounded.Weibull(shape, scale),
    "Pareto": lambda scale, shape: bounded.Pareto(shape, scale),
    "Poisson": discrete.Poisson,
    "Geometric": discrete.Geometric,
    "Zeta": discrete.Zeta,
    "Die": lambda sides: discrete.DiscreteUniform(1, sides),
    "BetaBinomial": discrete.BetaBinomial,
    "Hypergeometric": discrete.Hypergeometric,
    "Bernoulli": lambda p, *values: _scored(discrete.Bernoulli(p), 1, *values),
    "Binomial": lambda n, p, *values: _scored(discrete.Binomial(n, p), n, *values),
    "MultivariateNormal": lambda mean, cov: multivariate.MultivariateNormal(list(mean), cov.tolist()),
    "MultivariateBeta": lambda alphas: multivariate.Dirichlet(list(alphas)),
    "Multinomial": lambda n, ps: multivariate.Multinomial(n, list(ps)),
}


def _scored(successes: Measure, n: Any, success: sp.Expr, failure: sp.Expr) -> Measure:
    """The total score of n trials, since SymPy lets a success and a failure count as anything."""
    plain = (success, failure) == (1, 0)
    return successes if plain else successes.pushforward(lambda k: k * success + (n - k) * failure)


def measure_of(obj: Any) -> Measure | None:
    """The law of a formula in `sympy.stats` variables, or None if `obj` is none."""
    stats = sys.modules.get("sympy.stats")
    if stats is None or not isinstance(obj, sp.Basic) or not (variables := _in_order(obj, stats)):
        return None
    joint = _law(variables[0], stats)
    if obj == variables[0]:
        return joint
    for i, X in enumerate(variables[1:], start=1):
        dependent = _in_order(_distribution(X), stats)
        joint *= partial(_law_given, X, variables[:i], stats) if dependent else _law(X, stats)
    if joint.dimension != len(variables):
        raise MeasureError("Convert a random vector of sympy.stats by itself, and then use pushforward.")
    return joint.pushforward(lambda *values: obj.xreplace(_matched(variables, values)))


def _matched(variables: list[Any], values: tuple[Any, ...]) -> dict[Any, sp.Expr]:
    return dict(zip(variables, map(sp.S, values), strict=True))


def _distribution(X: Any) -> Any:
    if (distribution := getattr(X.pspace, "distribution", None)) is None:
        raise MeasureError(
            f"{X} has no distribution of its own in sympy.stats. "
            "If it is conditioned, convert the plain variable and use .given."
        )
    return distribution.args[0] if type(distribution).__name__ == "CompoundDistribution" else distribution


def _in_order(expr: sp.Basic, stats: Any) -> list[Any]:
    """The random variables in an expression, each after those that its parameters mention."""
    if isinstance(expr, stats.rv.RandomSymbol):
        return [*_in_order(_distribution(expr), stats), expr]
    return list(dict.fromkeys(X for arg in getattr(expr, "args", ()) for X in _in_order(arg, stats)))


def _law_given(X: Any, earlier: list[Any], stats: Any, *values: Any) -> Measure:
    return _law(X, stats, _matched(earlier, values))


def _law(X: Any, stats: Any, known: dict[Any, sp.Expr] | None = None) -> Measure:
    """The distribution of X, at known values of the variables in its parameters."""
    distribution = _distribution(X).xreplace(known) if known else _distribution(X)
    if (family := _FAMILIES.get(type(distribution).__name__.removesuffix("Distribution"))) is not None:
        return family(*distribution.args)
    if isinstance(distribution, stats.frv.SingleFiniteDistribution) and not distribution.is_symbolic:
        return Finite(dict(distribution.dict))
    if isinstance(distribution, stats.crv.SingleContinuousDistribution):
        base = Lebesgue(distribution.set)
    elif isinstance(distribution, stats.drv.SingleDiscreteDistribution):
        base = Counting(distribution.set)
    else:
        raise MeasureError(f"SymPy's {type(distribution).__name__} cannot be converted.")
    x = sp.Dummy("x", real=True)
    return base.weight(sp.Lambda(x, distribution.pdf(x)))
