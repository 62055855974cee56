"""A SciPy distribution is the law of loc + scale·Z, where Z has a standard density with shape parameters."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import add, mul
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import formula
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.measures.constructors import Finite
from bayesmeasure.measures.families import bessel, bounded, discrete, extremes, line, multivariate, ratios
from bayesmeasure.measures.interop.mass import has_mass_one, of_mass_one
from bayesmeasure.measures.kernels import matrices
from bayesmeasure.measures.measure import Measure
from bayesmeasure.measures.products import product
from bayesmeasure.measures.terms import Pieces
from bayesmeasure.regions import Piece, between, facts_of, narrowed, nonnegative, positive
from bayesmeasure.symbolic import Continuous, Discrete, Opaque, Payload, exact, fold, has_float

_QUARTILES = np.array([0.25, 0.5, 0.75])
#: Quadrature finds a bulk whose width is within this factor of 1, and which lies within so many widths of 0.
_ORDINARY = 30
#: Families with a location and a scale, from SciPy's (shapes…, loc, scale).
_LOCATED: dict[str, Callable[..., Measure]] = {
    "norm": line.Normal,
    "cauchy": line.Cauchy,
    "laplace": line.Laplace,
    "logistic": line.Logistic,
    "t": line.StudentT,
    "gumbel_r": extremes.Gumbel,
    "gumbel_l": lambda loc, scale: extremes.Gumbel(-loc, scale).pushforward(lambda x: -x),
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
    "invgauss": lambda mu, scale: bessel.InverseGaussian(mu * scale, scale),
    "wald": lambda scale: bessel.InverseGaussian(scale, scale),
    "geninvgauss": lambda p, b, scale: bessel.GeneralizedInverseGaussian(p, b / scale, b * scale),
    "betaprime": ratios.BetaPrime,
    "lomax": lambda c, scale: ratios.BetaPrime(1, c, scale),
}
#: Families with neither, from SciPy's shapes.
_STANDARD: dict[str, Callable[..., Measure]] = {
    "beta": bounded.Beta,
    "f": ratios.FisherF,
    "ncx2": bessel.NoncentralChiSquared,
    "vonmises_line": lambda kappa: bessel.VonMises(0, kappa),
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
    "TruncatedDistribution": lambda d: _truncated(d._dist, *map(exact, d.support())),
    "FoldedDistribution": lambda d: _of_new_style(d._dist).pushforward(abs),
    "multivariate_normal_frozen": lambda d: multivariate.MultivariateNormal(d.mean, d.cov),
    "multivariate_t_frozen": lambda d: multivariate.MultivariateStudentT(d.df, d.loc, d.shape),
    "wishart_frozen": lambda d: matrices.Wishart(d.df, d.scale),
    "invwishart_frozen": lambda d: matrices.InverseWishart(d.df, d.scale),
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
        return _of_classic(obj, (), {}, stats)  # freezing would build it anew, and forget its attributes
    if isinstance(getattr(obj, "dist", None), generic):
        return _of_classic(obj.dist, obj.args, obj.kwds, stats)
    if _own_class(obj) in _BY_CLASS or (hasattr(obj, "icdf") and _own_class(obj, inherited=True)):
        return _of_new_style(obj)
    return None


def _own_class(obj: Any, inherited: bool = False) -> str | None:
    """The name of the object's class if that is SciPy's. A user's subclass may have changed the density."""
    classes = type(obj).__mro__ if inherited else [type(obj)]
    return next((c.__name__ for c in classes if c.__module__.startswith("scipy.stats")), None)


def _of_classic(dist: Any, args: Sequence[Any], keywords: Mapping[str, Any], stats: Any) -> Measure:
    shapes, loc, scale = dist._parse_args(*args, **keywords)
    given = (*shapes, loc, scale)
    if any(np.ndim(value) for value in given):  # SciPy broadcasts them to independent variables
        size = len(given) - isinstance(dist, stats.rv_discrete)
        columns = [np.ravel(column) for column in np.broadcast_arrays(*given[:size])]
        return product([_of_classic(dist, row, {}, stats) for row in zip(*columns, strict=True)])
    *shapes, loc, scale = (exact(value, f"A parameter of scipy.stats.{dist.name}") for value in given)
    if (conditions := narrowed([positive(scale)], facts_of())) is None:
        raise MeasureError(f"scipy.stats.{dist.name}: scale must be positive, but scale = {given[-1]}.")
    # A distribution that a user defined may have any name.
    name = dist.name if type(dist) is type(vars(stats).get(dist.name, stats)) else ""
    if name == "vonmises":  # SciPy repeats its density along the line, and wraps its draws to one turn
        measure = (
            bessel.VonMises(loc, *shapes) if scale == 1 else _moved(bessel.VonMises(0, *shapes), loc, scale)
        )
    elif name in _LOCATED:
        measure = _LOCATED[name](*shapes, loc, scale)
    elif name in _SCALED:
        measure = _moved(_SCALED[name](*shapes, scale), loc)
    elif name in _STANDARD:
        measure = _moved(_STANDARD[name](*shapes), loc, scale)
    elif _own_class(dist) == "rv_sample":
        measure = _moved(of_mass_one(Finite(dist.xk, dist.pk), "This rv_discrete"), loc)
    elif _own_class(dist) == "rv_histogram":
        measure = _histogram(dist._hbins, dist._hpdf[1:-1], loc, scale)
    elif name == "poisson_binom":  # its one parameter is a vector, which SciPy spreads into shapes
        measure = product([discrete.Bernoulli(p) for p in shapes]).pushforward(lambda *ks: loc + sum(ks))
    else:
        # The mass of a user's density with symbols in it is left for whoever needs it to check.
        is_law = bool(name) or not any(shape.free_symbols for shape in shapes)
        measure = _moved_pieces(_standard(dist, name, given[:-2], stats), loc, scale, is_law)
    return Measure._of(measure._form.marked(conditions, has_float(*given)))


def _of_new_style(dist: Any) -> Measure:
    if hasattr(dist, "support"):
        if np.ndim(dist.support()[0]):
            raise MeasureError("This is an array of distributions. Convert each one, and use bm.product.")
        _require_valid(dist.support())
    if (name := _own_class(dist)) in _BY_CLASS:
        measure = _BY_CLASS[name](dist)
        return measure if "wishart" in name else Measure._of(measure._form.marked(inexact=True))
    if any(c.__name__ == "DiscreteDistribution" for c in type(dist).__mro__):
        return _located(_Density(dist.pmf, "pmf"), Discrete, dist.support(), dist.icdf(_QUARTILES))
    return _located(_Density(dist.pdf, "pdf"), Continuous, dist.support(), dist.icdf(_QUARTILES))


def _truncated(dist: Any, low: sp.Expr, high: sp.Expr) -> Measure:
    return _of_new_style(dist).given(sp.Interval(formula(low, True), formula(high, True)))


def _standard(dist: Any, name: str, given: Sequence[Any], stats: Any) -> Measure:
    """The law at loc = 0 and scale = 1. Its `name` is empty unless it is one of SciPy's own."""
    shapes = [exact(shape) for shape in given]
    kind = Discrete if isinstance(dist, stats.rv_discrete) else Continuous
    density = _Density(dist.pmf if kind is Discrete else dist.pdf, dist.name)
    if any(shape.free_symbols for shape in shapes):
        return _with_density(density, kind, dist._get_support(*given), shapes)
    numbers = list(map(float, shapes))
    _require_valid(support := dist.support(*numbers))
    measure = _with_density(density, kind, support, shapes)
    with suppress(UndecidedError):  # the mass may lie where quadrature does not look
        if (name and not shapes) or (not name and has_mass_one(measure)):
            return measure
    try:
        with np.errstate(all="ignore"):
            low, middle, high = quartiles = dist.ppf(_QUARTILES, *numbers)
    except (ValueError, RuntimeError):  # SciPy's search for a level that a wrong density never reaches
        return of_mass_one(measure, "This SciPy distribution")
    width = max(high - low, kind is Discrete)
    if name and 1 / _ORDINARY < width < _ORDINARY and abs(middle) < _ORDINARY * width:
        return measure
    return _located(density, kind, support, quartiles, shapes)


def _located(
    density: "_Density", kind: Any, support: Sequence[Any], quartiles: Any, shapes: Sequence[sp.Expr] = ()
) -> Measure:
    """density · base, once its mass is found to be 1.

    Quadrature looks for the mass of an opaque density near 0 and at scale 1, so it is put there. Where the
    mass reaches a finite end of the support, that end is put at 0, where floats can resolve a pole.
    """
    low, loc, high = map(float, quartiles)
    if not np.isfinite([low, loc, high]).all():
        raise MeasureError(
            "SciPy cannot find the quartiles of this distribution, so its mass cannot be found."
        )
    scale = 1.0 if kind is Discrete else 2.0 ** np.frexp(high - low)[1]
    loc = next((end for end in map(float, support) if abs(end - loc) < _ORDINARY * scale), loc)
    moved = _Density(partial(_standardised, density, loc, scale), density.__name__)
    ends = [end if end.is_infinite else (end - exact(loc)) / exact(scale) for end in map(exact, support)]
    measure = of_mass_one(_with_density(moved, kind, ends, shapes), "This SciPy distribution")
    return _moved_pieces(measure, exact(loc), exact(scale))


def _standardised(density: Callable[..., Any], loc: float, scale: float, z: Any, *shapes: Any) -> Any:
    return scale * density(loc + scale * z, *shapes)


def _histogram(edges: np.ndarray, heights: np.ndarray, loc: sp.Expr, scale: sp.Expr) -> Measure:
    """A step density, one piece for each bin. As in SciPy, a bin holds its left edge."""
    if not (np.isfinite(heights).all() and (heights >= 0).all() and (np.diff(edges) > 0).all()):
        raise MeasureError("A histogram needs rising edges, and counts ≥ 0 that are not all 0.")
    z, ends = Continuous("z"), [exact(float(edge)) for edge in edges]
    pieces = [
        Piece((z,), (nonnegative(z - ends[j]), positive(ends[j + 1] - z)), exact(float(heights[j])), (z,))
        for j in np.flatnonzero(heights)
    ]
    return _moved_pieces(Measure._of(Pieces(pieces, 1, inexact=True, normalised=True)), loc, scale)


def _require_valid(support: tuple[Any, Any]) -> None:
    if np.isnan(np.array(support, dtype=float)).any():  # SciPy's only sign of it
        raise MeasureError("The parameters of this SciPy distribution are invalid.")


def _moved(measure: Measure, loc: sp.Expr, scale: sp.Expr = sp.S.One) -> Measure:
    return measure if (loc, scale) == (0, 1) else measure.pushforward(lambda z: loc + scale * z)


def _moved_pieces(measure: Measure, loc: sp.Expr, scale: sp.Expr, is_law: bool = True) -> Measure:
    """The image of a measure under z ↦ loc + scale·z, with its density left where it is."""
    pieces = [piece._replace(point=(loc + scale * piece.point[0],)) for piece in measure._form.pieces]
    return Measure._of(Pieces(pieces, 1, inexact=True, normalised=is_law))


def _with_density(
    density: "_Density", kind: Any, support: Sequence[Any], shapes: Sequence[sp.Expr]
) -> Measure:
    z = kind("k" if kind is Discrete else "z")
    low, high = (fold(exact(end)) for end in support)
    piece = Piece((z,), between(low, z, high), Opaque(Payload(density), z, *shapes), (z,))
    return Measure._of(Pieces([piece], 1, inexact=True))


class _Density:
    """SciPy's density under a name to print, and silent about overflow far out in its tails."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.__name__ = function, name

    def __call__(self, z: Any, *shapes: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.function(z, *shapes)
