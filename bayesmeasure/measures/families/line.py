"""Families on the whole line, each of them a location and a scale applied to one shape."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.domains import Scalar
from bayesmeasure.measures.families.family import Family, Params, Requirement, positives, read
from bayesmeasure.regions import Facts, Shape, linear, polynomial, split_logs
from bayesmeasure.symbolic import build, fold, has_float, power

__all__ = ["Cauchy", "Laplace", "Logistic", "Normal", "StudentT"]


class Normal(Family):
    """The normal law, by its standard deviation or, with ``var=``, its variance.

    Examples
    --------
    >>> bm.Normal(1, var=4)
    Normal(1, sd=2)
    """

    def __init__(self, mean: Scalar, sd: Scalar | None = None, *, var: Scalar | None = None) -> None:
        if (sd is None) == (var is None):
            raise TypeError("Normal takes either sd or var=, and one of them is needed.")
        if var is None:
            self.define(mean=mean, sd=sd)
        else:
            given = {"mean": self._exact(mean, "mean"), "var": self._exact(var, "var")}
            self._become(self.standard(given, None), positives(var=given["var"]), given, has_float(mean, var))

    @staticmethod
    def standard(params: Params, facts: Facts | None) -> Params:
        if "var" not in params:
            return params
        sd = power(params["var"], sp.S.Half)
        return {
            "mean": params["mean"],
            "sd": sd if facts is None or (sd.is_Pow and not sd.base.is_Pow) else tidy(sd, facts),
        }

    @staticmethod
    def requirements(mean: sp.Expr, **spread: sp.Expr) -> list[Requirement]:
        return positives(**spread)

    @staticmethod
    def formula(x: sp.Expr, mean: sp.Expr, sd: sp.Expr) -> sp.Expr:
        return sp.exp(-((x - mean) ** 2) / (2 * sd**2)) / (sp.sqrt(2 * sp.pi) * sd)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (
            (low, high) != (-sp.oo, sp.oo)
            or not (found := read(shape, terms=[shape.x, shape.x**2]))
            or found[1] == 0
        ):
            return None
        slope, curvature = found
        return {"mean": -slope / (2 * curvature), "var": -1 / (2 * curvature)}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, mean: Any, sd: Any) -> np.ndarray:
        return rng.normal(mean, sd, size)

    @staticmethod
    def mean_of(mean: sp.Expr, sd: sp.Expr) -> sp.Expr:
        return mean

    @staticmethod
    def mode_of(mean: sp.Expr, sd: sp.Expr) -> tuple[sp.Expr, ...]:
        return (mean,)

    @staticmethod
    def shown(mean: sp.Expr, sd: sp.Expr) -> list[tuple[str, Any]]:
        rooted = any(factor.is_Pow and not factor.exp.is_integer for factor in sp.Mul.make_args(sd))
        return [("", mean), ("var", fold(sd**2)) if rooted else ("sd", sd)]


class Cauchy(Family):
    """The Cauchy law, with density ∝ 1/(1 + ((x − loc)/scale)²).

    Examples
    --------
    >>> bm.Cauchy(0, 1).cdf(1)
    3/4
    """

    def __init__(self, loc: Scalar, scale: Scalar) -> None:
        self.define(loc=loc, scale=scale)

    @staticmethod
    def requirements(loc: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(scale=scale)

    @staticmethod
    def formula(x: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return scale / (sp.pi * (scale**2 + (x - loc) ** 2))

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = StudentT.match(shape, low, high, facts)
        return {"loc": found["loc"], "scale": found["scale"]} if found and found["df"] == 1 else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, loc: Any, scale: Any) -> np.ndarray:
        return loc + scale * rng.standard_cauchy(size)

    @staticmethod
    def mode_of(loc: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, ...]:
        return (loc,)


class StudentT(Family):
    """Student's t law with `df` degrees of freedom.

    Examples
    --------
    >>> bm.StudentT(4).variance()
    2
    """

    def __init__(self, df: Scalar, loc: Scalar = 0, scale: Scalar = 1) -> None:
        self.define(df=df, loc=loc, scale=scale)

    @staticmethod
    def requirements(df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(df=df, scale=scale)

    @staticmethod
    def formula(x: sp.Expr, df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        constant = build(sp.gamma, (df + 1) / 2) / (
            build(sp.gamma, df / 2) * sp.sqrt(sp.pi) * sp.sqrt(df) * scale
        )
        return constant * power(1 + (x - loc) ** 2 / (df * scale**2), -(df + 1) / 2)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (-sp.oo, sp.oo) or shape.exponent or len(shape.powers) != 1:
            return None
        ((base, exponent),) = shape.powers.items()
        if (c := polynomial(base, shape.x)) is None or max(c) != 2 or exponent.has(shape.x):
            return None
        df, loc = fold(-2 * exponent - 1), -c.get(1, 0) / (2 * c[2])
        spread = tidy(c.get(0, 0) / c[2] - loc**2, facts)
        if df == 0 or not facts.signs(spread) & facts.signs(df) & {1}:
            return None
        return {"df": df, "loc": loc, "scale": sp.sqrt(spread / df)}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df: Any, loc: Any, scale: Any) -> np.ndarray:
        return loc + scale * rng.standard_t(df, size)

    @staticmethod
    def mode_of(df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, ...]:
        return (loc,)

    @staticmethod
    def shown(df: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> list[tuple[str, Any]]:
        return [("", df)] + [("loc", loc), ("scale", scale)] * ((loc, scale) != (0, 1))


class Laplace(Family):
    """The Laplace law, with density ∝ exp(−\\|x − loc\\|/scale).

    Examples
    --------
    >>> bm.Laplace(0, 1).variance()
    2
    """

    def __init__(self, loc: Scalar, scale: Scalar) -> None:
        self.define(loc=loc, scale=scale)

    @staticmethod
    def requirements(loc: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(scale=scale)

    @staticmethod
    def formula(x: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return sp.exp(-sp.Abs(x - loc) / scale) / (2 * scale)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (-sp.oo, sp.oo) or shape.powers or len(shape.exponent) != 1:
            return None
        ((term, rate),) = shape.exponent.items()
        if not isinstance(term, sp.Abs) or (line := linear(term.args[0], shape.x)) is None:
            return None
        return {"loc": -line[1] / line[0], "scale": -1 / (rate * sp.Abs(line[0]))}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, loc: Any, scale: Any) -> np.ndarray:
        return rng.laplace(loc, scale, size)

    @staticmethod
    def mean_of(loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return loc

    @staticmethod
    def mode_of(loc: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, ...]:
        return (loc,)


class Logistic(Family):
    """The logistic law, with distribution function 1/(1 + exp(−(x − loc)/scale)).

    Examples
    --------
    >>> bm.Logistic(0, 1).cdf(0)
    1/2
    """

    def __init__(self, loc: Scalar, scale: Scalar) -> None:
        self.define(loc=loc, scale=scale)

    @staticmethod
    def requirements(loc: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(scale=scale)

    @staticmethod
    def formula(x: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        tail = sp.exp(-(x - loc) / scale)
        return tail / (scale * (1 + tail) ** 2)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (-sp.oo, sp.oo) or list(shape.powers.values()) != [-2]:
            return None
        (base,) = shape.powers
        if isinstance(base, sp.cosh) and not shape.exponent and (line := linear(base.args[0], shape.x)):
            signs = facts.signs(line[0])
            params = {"loc": -line[1] / line[0], "scale": min(signs) / (2 * line[0])}
            return params if len(signs) == 1 else None
        if list(shape.exponent) != [shape.x]:
            return None
        rate = shape.exponent[shape.x]
        constant, varying = base.as_independent(shape.x, as_Add=True)
        ratio = tidy(varying * sp.exp(-rate * shape.x) / constant, facts) if constant != 0 else shape.x
        if ratio.has(shape.x) or not facts.is_positive(ratio) or len(signs := facts.signs(rate)) != 1:
            return None
        return {"loc": -split_logs(sp.log(ratio), facts) / rate, "scale": min(signs) / rate}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, loc: Any, scale: Any) -> np.ndarray:
        return rng.logistic(loc, scale, size)

    @staticmethod
    def mean_of(loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return loc

    @staticmethod
    def mode_of(loc: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, ...]:
        return (loc,)
