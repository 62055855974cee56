"""The law of one `sympy.stats` distribution: a family, a construction from families, or density · base.

SymPy's declared supports are not believed (it puts Kumaraswamy's law on [0, ∞)), nor does it say what a
symbolic parameter must satisfy. Both are listed here. A distribution that is not listed must show its mass.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy import oo

from bayesmeasure.core import MeasureError
from bayesmeasure.measures.constructors import Counting, Finite, Lebesgue
from bayesmeasure.measures.families import bessel, bounded, discrete, extremes, line, multivariate, ratios
from bayesmeasure.measures.interop.mass import of_mass_one
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.products import product
from bayesmeasure.measures.terms import Pieces
from bayesmeasure.regions import Constraint, between, facts_of, narrowed, nonnegative, positive
from bayesmeasure.symbolic import exact, has_float

#: Our measure for each of these distributions, from SymPy's arguments.
_BUILT: dict[str, Callable[..., Measure]] = {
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
    "GaussianInverse": bessel.InverseGaussian,
    "BetaPrime": ratios.BetaPrime,
    "FDistribution": ratios.FisherF,
    "Gumbel": lambda scale, loc, least: (
        extremes.Gumbel(-loc, scale).pushforward(lambda x: -x) if least else extremes.Gumbel(loc, scale)
    ),
    "BetaNoncentral": lambda a, b, shift: (
        Kernel(lambda k: bounded.Beta(a + k, b)) @ discrete.Poisson(shift / 2)
    ),
    "UniformSum": lambda n: (bounded.Uniform(0, 1) ** n).pushforward(
        lambda terms: sum(terms) if n != 1 else terms
    ),
    "Poisson": discrete.Poisson,
    "Geometric": discrete.Geometric,
    "NegativeBinomial": discrete.NegativeBinomial,
    "Zeta": discrete.Zeta,
    "Skellam": lambda *rates: product(list(map(discrete.Poisson, rates))).pushforward(lambda j, k: j - k),
    "Hermite": lambda *rates: product(list(map(discrete.Poisson, rates))).pushforward(lambda j, k: j + 2 * k),
    "Die": lambda sides: discrete.DiscreteUniform(1, sides),
    "BetaBinomial": discrete.BetaBinomial,
    "Hypergeometric": discrete.Hypergeometric,
    "Bernoulli": lambda p, *values: _scored(discrete.Bernoulli(p), 1, *values),
    "Binomial": lambda n, p, *values: _scored(discrete.Binomial(n, p), n, *values),
    "MultivariateNormal": lambda mean, cov: multivariate.MultivariateNormal(list(mean), cov.tolist()),
    "MultivariateT": lambda loc, shape, df: multivariate.MultivariateStudentT(df, list(loc), shape.tolist()),
    "MultivariateLaplace": lambda drift, cov: (
        Kernel(lambda w: multivariate.MultivariateNormal(list(w * drift), (w * cov).tolist()))
        @ bounded.Exponential(1)
    ),
    "MultivariateBeta": lambda alphas: multivariate.Dirichlet(list(alphas)),
    "Multinomial": lambda n, ps: multivariate.Multinomial(n, list(ps)),
    "NegativeMultinomial": lambda r, ps: (
        Kernel(lambda rate: product([discrete.Poisson(rate * p / (1 - sum(ps))) for p in ps]))
        @ bounded.Gamma(r, rate=1)
    ),
    "NormalGamma": lambda mean, precision, a, b: (
        bounded.Gamma(a, rate=b) * Kernel(lambda tau: line.Normal(mean, var=1 / (precision * tau)))
    ).marginal(1, 0),
}
#: Where SymPy's density is right: the two ends of the support, and then what must be positive.
_RANGES: dict[str, Callable[..., tuple[Any, ...]]] = {
    **dict.fromkeys(
        ("Chi", "ChiNoncentral", "Dagum", "Gompertz"),
        lambda *shapes: (0, oo, *shapes),
    ),
    **dict.fromkeys(
        ("LogLogistic", "Lomax", "Maxwell", "Nakagami", "Rayleigh", "ShiftedGompertz"),
        lambda *shapes: (0, oo, *shapes),
    ),
    **dict.fromkeys(("ExGaussian", "ExponentialPower", "Moyal"), lambda _, *scales: (-oo, oo, *scales)),
    **dict.fromkeys(("Arcsin", "QuadraticU"), lambda a, b: (a, b, b - a)),
    **dict.fromkeys(("FlorySchulz", "Logarithmic"), lambda p: (1, oo, p, 1 - p)),
    "Benini": lambda alpha, beta, sigma: (sigma, oo, alpha, beta, sigma),
    "BoundedPareto": lambda alpha, a, b: (a, b, alpha, a, b - a),
    "Davis": lambda b, n, mu: (mu, oo, b, n - 1),
    "FisherZ": lambda *degrees: (-oo, oo, *degrees),
    "Frechet": lambda a, s, m: (m, oo, a, s),
    "Kumaraswamy": lambda a, b: (0, 1, a, b),
    "Levy": lambda mu, c: (mu, oo, c),
    "LogCauchy": lambda _, sigma: (0, oo, sigma),
    "LogitNormal": lambda _, s: (0, 1, s**2),
    "PowerFunction": lambda alpha, a, b: (a, b, alpha, b - a),
    "RaisedCosine": lambda mu, s: (mu - s, mu + s, s),
    "Reciprocal": lambda a, b: (a, b, a, b - a),
    "Trapezoidal": lambda a, b, c, d: (a, d, d - a, *map(nonnegative, (b - a, c - b, d - c))),
    "Triangular": lambda a, b, c: (a, b, b - a, *map(nonnegative, (c - a, b - c))),
    "VonMises": lambda _, k: (0, 2 * sp.pi, k),
    "WignerSemicircle": lambda radius: (-radius, radius, radius),
    "YuleSimon": lambda rho: (1, oo, rho),
}
_COIN = sp.symbols("H T")


def _scored(successes: Measure, n: Any, success: sp.Expr, failure: sp.Expr) -> Measure:
    """The total score of n trials, since SymPy lets a success and a failure count as anything."""
    plain = (success, failure) == (1, 0)
    return successes if plain else successes.pushforward(lambda k: k * success + (n - k) * failure)


def coin_of(distribution: Any) -> Measure | None:
    """The law of SymPy's `Coin`, whose sides are labels although SymPy writes them as symbols."""
    if type(distribution).__name__ != "BernoulliDistribution" or distribution.args[1:] != _COIN:
        return None
    return Finite({"H": distribution.p, "T": 1 - distribution.p})


def law_of(distribution: Any, stats: Any) -> Measure:
    """The measure of a distribution whose parameters are not random."""
    title = type(distribution).__name__
    # A user's subclass may have any name.
    name = title.removesuffix("Distribution") * type(distribution).__module__.startswith("sympy.stats")
    if name in _BUILT:
        return _BUILT[name](*distribution.args)
    if isinstance(distribution, stats.frv.SingleFiniteDistribution) and not distribution.is_symbolic:
        return of_mass_one(Finite(dict(distribution.dict)), f"SymPy's {title}")
    if isinstance(distribution, stats.crv.SingleContinuousDistribution):
        base: Callable[..., Measure] = Lebesgue
    elif isinstance(distribution, stats.drv.SingleDiscreteDistribution):
        base = Counting
    else:
        raise MeasureError(f"SymPy's {title} cannot be converted.")
    x = sp.Dummy("x", real=True)
    if name not in _RANGES:
        return of_mass_one(
            base(distribution.set).weight(sp.Lambda(x, distribution.pdf(x))), f"SymPy's {title}"
        )
    return _on_its_range(distribution, name, base)


def _on_its_range(distribution: Any, name: str, base: Callable[..., Measure]) -> Measure:
    parameters = [
        exact(a, f"A parameter of {name}") if isinstance(a, sp.Expr) else a for a in distribution.args
    ]
    low, high, *needs = _RANGES[name](*parameters)
    conditions = narrowed([c if isinstance(c, Constraint) else positive(c) for c in needs], facts_of())
    if conditions is None:
        raise MeasureError(f"The parameters {distribution.args} of SymPy's {name} are invalid.")
    whole = base(sp.S.Integers if base is Counting else sp.S.Reals)._form
    (piece,) = whole.pieces
    (x,) = piece.variables
    line_part = Pieces([piece._replace(where=between(sp.S(low), x, sp.S(high)))], 1, conditions)
    density = sp.Lambda(x, type(distribution)(*parameters).pdf(x))
    form = Measure._of(line_part).weight(density)._form
    return Measure._of(
        Pieces(form.pieces, 1, form.conditions, has_float(*distribution.args), normalised=True)
    )
