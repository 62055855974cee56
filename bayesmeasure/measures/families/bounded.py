"""Families on an interval or a half-line."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.domains import Scalar
from bayesmeasure.measures.families.family import Family, Params, Requirement, positives, read
from bayesmeasure.regions import Facts, Shape, positive
from bayesmeasure.symbolic import build, fold, has_float, power

__all__ = [
    "Beta",
    "ChiSquared",
    "Exponential",
    "Gamma",
    "InverseGamma",
    "LogNormal",
    "Pareto",
    "Uniform",
    "Weibull",
]


class Uniform(Family):
    """The uniform law on [low, high].

    Examples
    --------
    >>> bm.Uniform(0, 4).density(1)
    1/4
    """

    def __init__(self, low: Scalar, high: Scalar) -> None:
        self.define(low=low, high=high)

    @staticmethod
    def requirements(low: sp.Expr, high: sp.Expr) -> list[Requirement]:
        return [(positive(high - low), "high", "exceed low")]

    @staticmethod
    def support(low: sp.Expr, high: sp.Expr) -> tuple[Any, Any]:
        return low, high

    @staticmethod
    def formula(x: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        return 1 / (high - low)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        return (
            None if low.is_infinite or high.is_infinite or read(shape) is None else {"low": low, "high": high}
        )

    @staticmethod
    def draw(rng: np.random.Generator, size: int, low: Any, high: Any) -> np.ndarray:
        return rng.uniform(low, high, size)

    @staticmethod
    def mean_of(low: sp.Expr, high: sp.Expr) -> sp.Expr:
        return (low + high) / 2


class Beta(Family):
    """The Beta law on [0, 1], with density ∝ x^(a−1) (1−x)^(b−1).

    Examples
    --------
    >>> bm.Beta(2, 3).mean()
    2/5
    """

    def __init__(self, a: Scalar, b: Scalar) -> None:
        self.define(a=a, b=b)

    @staticmethod
    def requirements(a: sp.Expr, b: sp.Expr) -> list[Requirement]:
        return positives(a=a, b=b)

    @staticmethod
    def support(a: sp.Expr, b: sp.Expr) -> tuple[Any, Any]:
        return 0, 1

    @staticmethod
    def formula(x: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return (
            power(x, a - 1)
            * power(1 - x, b - 1)
            * build(sp.gamma, a + b)
            / (build(sp.gamma, a) * build(sp.gamma, b))
        )

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, 1) or (found := read(shape, [shape.x, 1 - shape.x])) is None:
            return None
        return {"a": found[0] + 1, "b": found[1] + 1}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, a: Any, b: Any) -> np.ndarray:
        return rng.beta(a, b, size)

    @staticmethod
    def mean_of(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return a / (a + b)


class Exponential(Family):
    """The exponential law, with density rate · exp(−rate · x).

    Examples
    --------
    >>> bm.Exponential(2).mean()
    1/2
    """

    def __init__(self, rate: Scalar) -> None:
        self.define(rate=rate)

    @staticmethod
    def requirements(rate: sp.Expr) -> list[Requirement]:
        return positives(rate=rate)

    @staticmethod
    def support(rate: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, rate: sp.Expr) -> sp.Expr:
        return rate * sp.exp(-rate * x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, sp.oo) or (found := read(shape, terms=[shape.x])) is None:
            return None
        return {"rate": -found[0]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, rate: Any) -> np.ndarray:
        return rng.exponential(1 / rate, size)

    @staticmethod
    def mean_of(rate: sp.Expr) -> sp.Expr:
        return 1 / rate


class Gamma(Family):
    """The Gamma law, with density ∝ x^(shape−1) exp(−rate · x). Name either ``rate=`` or ``scale=``.

    Examples
    --------
    >>> bm.Gamma(3, scale=2)
    Gamma(3, rate=1/2)
    """

    def __init__(
        self, shape: Scalar, *unnamed: Scalar, rate: Scalar | None = None, scale: Scalar | None = None
    ) -> None:
        if unnamed or (rate is None) == (scale is None):
            raise TypeError("Gamma takes either rate= or scale=, by name, since books and SciPy disagree.")
        if scale is None:
            self.define(shape=shape, rate=rate)
        else:
            given = {"shape": self._exact(shape, "shape"), "scale": self._exact(scale, "scale")}
            params = {"shape": given["shape"], "rate": fold(1 / given["scale"])}
            self._become(params, positives(**given), given, has_float(shape, scale))

    @staticmethod
    def requirements(shape: sp.Expr, rate: sp.Expr) -> list[Requirement]:
        return positives(shape=shape, rate=rate)

    @staticmethod
    def support(shape: sp.Expr, rate: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, shape: sp.Expr, rate: sp.Expr) -> sp.Expr:
        return power(rate, shape) * power(x, shape - 1) * sp.exp(-rate * x) / build(sp.gamma, shape)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, sp.oo) or (found := read(shape, [shape.x], [shape.x])) is None:
            return None
        return {"shape": found[0] + 1, "rate": -found[1]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, shape: Any, rate: Any) -> np.ndarray:
        return rng.gamma(shape, 1 / rate, size)

    @staticmethod
    def mean_of(shape: sp.Expr, rate: sp.Expr) -> sp.Expr:
        return shape / rate

    @staticmethod
    def shown(shape: sp.Expr, rate: sp.Expr) -> list[tuple[str, Any]]:
        return [("", shape), ("rate", rate)]


class ChiSquared(Family):
    """The χ² law, which is Gamma(df/2, rate=1/2).

    Examples
    --------
    >>> bm.ChiSquared(3).mean()
    3
    """

    def __init__(self, df: Scalar) -> None:
        self.define(df=df)

    @staticmethod
    def requirements(df: sp.Expr) -> list[Requirement]:
        return positives(df=df)

    @staticmethod
    def support(df: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, df: sp.Expr) -> sp.Expr:
        return Gamma.formula(x, df / 2, sp.S.Half)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = Gamma.match(shape, low, high, facts)
        return {"df": 2 * found["shape"]} if found and found["rate"] == sp.S.Half else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df: Any) -> np.ndarray:
        return rng.chisquare(df, size)

    @staticmethod
    def mean_of(df: sp.Expr) -> sp.Expr:
        return df


class InverseGamma(Family):
    """The law of 1/X for X ~ Gamma(shape, rate=scale).

    Examples
    --------
    >>> bm.InverseGamma(3, 4).mean()
    2
    """

    closed = False

    def __init__(self, shape: Scalar, scale: Scalar) -> None:
        self.define(shape=shape, scale=scale)

    @staticmethod
    def requirements(shape: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(shape=shape, scale=scale)

    @staticmethod
    def support(shape: sp.Expr, scale: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return power(scale, shape) * power(x, -shape - 1) * sp.exp(-scale / x) / build(sp.gamma, shape)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, sp.oo) or (found := read(shape, [shape.x], [1 / shape.x])) is None:
            return None
        return {"shape": -found[0] - 1, "scale": -found[1]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, shape: Any, scale: Any) -> np.ndarray:
        return scale / rng.gamma(shape, 1, size)


class LogNormal(Family):
    """The law of exp(X) for X ~ Normal(mu, sd=sigma).

    Examples
    --------
    >>> bm.LogNormal(0, 1).mean()
    exp(1/2)
    """

    closed = False

    def __init__(self, mu: Scalar, sigma: Scalar) -> None:
        self.define(mu=mu, sigma=sigma)

    @staticmethod
    def requirements(mu: sp.Expr, sigma: sp.Expr) -> list[Requirement]:
        return positives(sigma=sigma)

    @staticmethod
    def support(mu: sp.Expr, sigma: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, mu: sp.Expr, sigma: sp.Expr) -> sp.Expr:
        return sp.exp(-((sp.log(x) - mu) ** 2) / (2 * sigma**2)) / (sp.sqrt(2 * sp.pi) * sigma * x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, sp.oo) or not (found := read(shape, [shape.x], [sp.log(shape.x) ** 2])):
            return None
        if not facts.is_positive(-found[1]):
            return None
        return {"mu": -(found[0] + 1) / (2 * found[1]), "sigma": sp.sqrt(-1 / (2 * found[1]))}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, mu: Any, sigma: Any) -> np.ndarray:
        return rng.lognormal(mu, sigma, size)


class Weibull(Family):
    """The Weibull law, with survival function exp(−(x/scale)^shape).

    Examples
    --------
    >>> bm.Weibull(2, 1).cdf(1)
    1 - exp(-1)
    """

    def __init__(self, shape: Scalar, scale: Scalar) -> None:
        self.define(shape=shape, scale=scale)

    @staticmethod
    def requirements(shape: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(shape=shape, scale=scale)

    @staticmethod
    def support(shape: sp.Expr, scale: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return (
            shape
            * power(scale, -shape)
            * power(x, shape - 1)
            * sp.exp(-power(x, shape) * power(scale, -shape))
        )

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, sp.oo) or len(shape.exponent) != 1:
            return None
        (term,) = shape.exponent
        base, k = term.as_base_exp()
        if base != shape.x or not (found := read(shape, [base], [term])) or fold(found[0] + 1 - k) != 0:
            return None
        return {"shape": k, "scale": power(-found[1], -1 / k)} if facts.is_positive(-found[1]) else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, shape: Any, scale: Any) -> np.ndarray:
        return scale * rng.weibull(shape, size)


class Pareto(Family):
    """The Pareto law on [scale, ∞), with survival function (scale/x)^shape.

    Examples
    --------
    >>> bm.Pareto(3, 2).mean()
    3
    """

    def __init__(self, shape: Scalar, scale: Scalar) -> None:
        self.define(shape=shape, scale=scale)

    @staticmethod
    def requirements(shape: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(shape=shape, scale=scale)

    @staticmethod
    def support(shape: sp.Expr, scale: sp.Expr) -> tuple[Any, Any]:
        return scale, sp.oo

    @staticmethod
    def formula(x: sp.Expr, shape: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return shape * power(scale, shape) * power(x, -shape - 1)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if low.is_infinite or high != sp.oo or (found := read(shape, [shape.x])) is None:
            return None
        return {"shape": -found[0] - 1, "scale": low}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, shape: Any, scale: Any) -> np.ndarray:
        return scale * (1 + rng.pareto(shape, size))
