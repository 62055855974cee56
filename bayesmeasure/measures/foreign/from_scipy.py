"""A SciPy distribution is the law of loc + scale·Z, where Z has a standard density with shape parameters."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import fold
from bayesmeasure.calculus.constraints import between, positive
from bayesmeasure.calculus.facts import facts_of, narrowed
from bayesmeasure.calculus.nodes import Continuous, Discrete, Opaque, Payload
from bayesmeasure.calculus.numbers import exact, has_float
from bayesmeasure.calculus.pieces import Piece
from bayesmeasure.errors import MeasureError
from bayesmeasure.measures.constructors import Finite
from bayesmeasure.measures.families import bounded, discrete, line, multivariate
from bayesmeasure.measures.forms import Pieces
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.products import product

#: Families with a location and a scale, from SciPy's (shapes…, loc, scale).
_LOCATED: dict[str, Callable[..., Measure]] = {
    "norm": line.Normal,
    "cauchy": line.Cauchy,
    "laplace": line.Laplace,
    "logistic": line.Logistic,
    "t": line.StudentT,
    "uniform": lambda loc, scale: bounded.Uniform(loc, loc + scale),
    "truncnorm": lambda a, b, loc, scale: line.Normal(loc, scale).given(
        lambda x: (x >= loc + a * scale) & (x <= loc + b * scale)
    ),
    "halfnorm": lambda loc, scale: line.Normal(loc, scale).given(lambda x: x >= loc),
    "halfcauchy": lambda loc, scale: line.Cauchy(loc, scale).given(lambda x: x >= loc),
}
#: Families with a scale, from SciPy's (shapes…, scale).
_SCALED: dict[str, Callable[..., Measure]] = {
    "expon": lambda scale: bounded.Exponential(1 / scale),
    "gamma": lambda a, scale: bounded.Gamma(a, scale=scale),
    "erlang": lambda a, scale: bounded.Gamma(a, scale=scale),
    "chi2": lambda df, scale: (
        bounded.ChiSquared(df) if scale == 1 else bounded.Gamma(df / 2, scale=2 * scale)
    ),
    "invgamma": bounded.InverseGamma,
    "lognorm": lambda s, scale: bounded.LogNormal(sp.log(scale), s),
    "weibull_min": bounded.Weibull,
    "rayleigh": lambda scale: bounded.Weibull(2, sp.sqrt(2) * scale),
    "pareto": bounded.Pareto,
}
#: Families with neither, from SciPy's shapes.
_STANDARD: dict[str, Callable[..., Measure]] = {
    "beta": bounded.Beta,
    "arcsine": lambda: bounded.Beta(sp.S.Half, sp.S.Half),
    "powerlaw": lambda a: bounded.Beta(a, 1),
    "bernoulli": discrete.Bernoulli,
    "binom": discrete.Binomial,
    "poisson": discrete.Poisson,
    "geom": discrete.Geometric,
    "nbinom": discrete.NegativeBinomial,
    "betabinom": discrete.BetaBinomial,
    "hypergeom": discrete.Hypergeometric,
    "randint": lambda low, high: discrete.DiscreteUniform(low, high - 1),
    "zipf": discrete.Zeta,
}
#: Distributions that are classes of their own, by the name of the class.
_BY_CLASS: dict[str, Callable[[Any], Measure]] = {
    "Normal": lambda d: line.Normal(d.mu, d.sigma),
    "StandardNormal": lambda d: line.Normal(0, 1),
    "Uniform": lambda d: bounded.Uniform(d.a, d.b),
    "Logistic": lambda d: line.Logistic(0, 1),
    "Binomial": lambda d: discrete.Binomial(d.n, d.p),
    "Mixture": lambda d: reduce(add, map(mul, d.weights, map(_of_new_style, d.components))),
    "ShiftedScaledDistribution": lambda d: _moved(_of_new_style(d._dist), exact(d.loc), exact(d.scale)),
    "multivariate_normal_frozen": lambda d: multivariate.MultivariateNormal(d.mean, d.cov),
    "dirichlet_frozen": lambda d: multivariate.Dirichlet(d.alpha),
    "multinomial_frozen": lambda d: multivariate.Multinomial(d.n, d.p),
}


def measure_of(obj: Any) -> Measure | None:
    """The measure of a SciPy distribution, or None if `obj` is none."""
    if (stats := sys.modules.get("scipy.stats")) is None:
        return None
    generic = (stats.rv_continuous, stats.rv_discrete)
    if isinstance(obj, generic):
        if obj.numargs:
            raise TypeError(f"Give scipy.stats.{obj.name} its parameters: {obj.name}({obj.shapes}).")
        obj = obj()
    if isinstance(getattr(obj, "dist", None), generic):
        return _of_frozen(obj, stats)
    if _own_class(obj) in _BY_CLASS or (hasattr(obj, "icdf") and _own_class(obj, inherited=True)):
        return _of_new_style(obj)
    return None


def _own_class(obj: Any, inherited: bool = False) -> str | None:
    """The name of the object's class if that is SciPy's. A user's subclass may have changed the density."""
    classes = type(obj).__mro__ if inherited else [type(obj)]
    return next((c.__name__ for c in classes if c.__module__.startswith("scipy.stats")), None)


def _of_frozen(frozen: Any, stats: Any) -> Measure:
    dist = frozen.dist
    shapes, loc, scale = dist._parse_args(*frozen.args, **frozen.kwds)
    given = (*shapes, loc, scale)
    if any(np.ndim(value) for value in given):  # SciPy broadcasts them to independent variables
        size = len(given) - isinstance(dist, stats.rv_discrete)
        columns = [np.ravel(column) for column in np.broadcast_arrays(*given[:size])]
        return product([_of_frozen(dist(*row), stats) for row in zip(*columns, strict=True)])
    *shapes, loc, scale = (exact(value, f"A parameter of scipy.stats.{dist.name}") for value in given)
    if (conditions := narrowed([positive(scale)], facts_of())) is None:
        raise MeasureError(f"scipy.stats.{dist.name}: scale must be positive, but scale = {given[-1]}.")
    # A distribution that a user defined may have any name.
    name = dist.name if type(dist) is type(vars(stats).get(dist.name, stats)) else ""
    if name in _LOCATED:
        measure = _LOCATED[name](*shapes, loc, scale)
    elif name in _SCALED:
        measure = _moved(_SCALED[name](*shapes, scale), loc)
    elif name in _STANDARD:
        measure = _moved(_STANDARD[name](*shapes), loc, scale)
    elif hasattr(dist, "xk"):
        measure = _moved(Finite(dist.xk, dist.pk), loc)
    elif name == "poisson_binom":  # its one parameter is a vector, which SciPy spreads into shapes
        measure = product([discrete.Bernoulli(p) for p in shapes]).pushforward(lambda *ks: loc + sum(ks))
    else:
        if not any(shape.free_symbols for shape in shapes):
            _require_valid(dist.support(*map(float, shapes)))
        kind = Discrete if isinstance(dist, stats.rv_discrete) else Continuous
        density = _Density(dist.pmf if kind is Discrete else dist.pdf, dist.name)
        # SciPy repeats the von Mises density along the whole line, but draws from one turn.
        support = (-sp.pi, sp.pi) if name == "vonmises" else (frozen.a, frozen.b)
        measure = _with_density(density, kind, support, shapes, loc, scale)
    return Measure._of(measure._form.marked(conditions, has_float(*given)))


def _of_new_style(dist: Any) -> Measure:
    if hasattr(dist, "support"):
        if np.ndim(dist.support()[0]):
            raise MeasureError("This is an array of distributions. Convert each one, and use bm.product.")
        _require_valid(dist.support())
    if (name := _own_class(dist)) in _BY_CLASS:
        measure = _BY_CLASS[name](dist)
        return Measure._of(measure._form.marked(inexact=True))
    if any(c.__name__ == "DiscreteDistribution" for c in type(dist).__mro__):
        return _with_density(_Density(dist.pmf, "pmf"), Discrete, dist.support())
    # Quadrature looks for the mass of an opaque density near 0 and at scale 1, so it is put there.
    low, loc, high = map(float, dist.icdf(np.array([0.25, 0.5, 0.75])))
    density = _Density(partial(_standardised, dist.pdf, loc, high - low), "pdf")
    ends = [end if np.isinf(end) else (exact(end) - exact(loc)) / exact(high - low) for end in dist.support()]
    return _with_density(density, Continuous, ends, (), exact(loc), exact(high - low))


def _standardised(pdf: Callable[..., Any], loc: float, scale: float, z: Any) -> Any:
    return scale * pdf(loc + scale * z)


def _require_valid(support: tuple[Any, Any]) -> None:
    if np.isnan(np.array(support, dtype=float)).any():  # SciPy's only sign of it
        raise MeasureError("The parameters of this SciPy distribution are invalid.")


def _moved(measure: Measure, loc: sp.Expr, scale: sp.Expr = sp.S.One) -> Measure:
    return measure if (loc, scale) == (0, 1) else measure.pushforward(lambda z: loc + scale * z)


def _with_density(
    density: "_Density",
    kind: Any,
    support: Sequence[Any],
    shapes: Sequence[sp.Expr] = (),
    loc: sp.Expr = sp.S.Zero,
    scale: sp.Expr = sp.S.One,
) -> Measure:
    z = kind("k" if kind is Discrete else "z")
    low, high = (fold(exact(end)) for end in support)
    piece = Piece((z,), between(low, z, high), Opaque(Payload(density), z, *shapes), (loc + scale * z,))
    return Measure._of(Pieces([piece], 1, inexact=True, normalised=True))


class _Density:
    """SciPy's density under a name to print, and silent about overflow far out in its tails."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.__name__ = function, name

    def __call__(self, z: Any, *shapes: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.function(z, *shapes)
