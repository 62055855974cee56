"""The laws of ratios of independent Gamma variables, with density ∝ x^(a−1) (x + scale)^(−a−b)."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.domains import Scalar
from bayesmeasure.measures.families.family import Family, Params, Requirement, positives, read
from bayesmeasure.regions import Facts, Shape, linear
from bayesmeasure.symbolic import build, fold, power

__all__ = ["BetaPrime", "FisherF"]


class FisherF(Family):
    """The law of (X/df1)/(Y/df2) for independent χ² variables with these degrees of freedom.

    Examples
    --------
    >>> bm.FisherF(3, 8).mean()
    4/3
    """

    def __init__(self, df1: Scalar, df2: Scalar) -> None:
        self.define(df1=df1, df2=df2)

    @staticmethod
    def requirements(df1: sp.Expr, df2: sp.Expr) -> list[Requirement]:
        return positives(df1=df1, df2=df2)

    @staticmethod
    def support(df1: sp.Expr, df2: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, df1: sp.Expr, df2: sp.Expr) -> sp.Expr:
        return BetaPrime.formula(x, df1 / 2, df2 / 2, df2 / df1)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = BetaPrime.match(shape, low, high, facts)
        if not found or not is_zero(found["scale"] * found["a"] - found["b"], facts):
            return None
        return {"df1": 2 * found["a"], "df2": 2 * found["b"]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df1: Any, df2: Any) -> np.ndarray:
        return rng.f(df1, df2, size)


class BetaPrime(Family):
    """The law of scale · X/(1 − X) for X ~ Beta(a, b).

    Examples
    --------
    >>> bm.Beta(2, 5).pushforward(lambda p: p / (1 - p))
    BetaPrime(2, 5)
    """

    def __init__(self, a: Scalar, b: Scalar, scale: Scalar = 1) -> None:
        self.define(a=a, b=b, scale=scale)

    @staticmethod
    def requirements(a: sp.Expr, b: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(a=a, b=b, scale=scale)

    @staticmethod
    def support(a: sp.Expr, b: sp.Expr, scale: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, a: sp.Expr, b: sp.Expr, scale: sp.Expr) -> sp.Expr:
        constant = build(sp.gamma, a + b) / (build(sp.gamma, a) * build(sp.gamma, b))
        return constant * power(scale, b) * power(x, a - 1) * power(x + scale, -a - b)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        shifted = [base for base in shape.powers if base != shape.x]
        if (low, high) != (0, sp.oo) or len(shifted) != 1 or not (line := linear(shifted[0], shape.x)):
            return None
        if (found := read(shape, [shape.x, *shifted])) is None or not facts.is_positive(line[1] / line[0]):
            return None
        return {"a": fold(found[0] + 1), "b": fold(-found[0] - 1 - found[1]), "scale": line[1] / line[0]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, a: Any, b: Any, scale: Any) -> np.ndarray:
        return scale * rng.gamma(a, 1, size) / rng.gamma(b, 1, size)

    @staticmethod
    def shown(a: sp.Expr, b: sp.Expr, scale: sp.Expr) -> list[tuple[str, Any]]:
        return [("", a), ("", b)] + [("scale", scale)] * (scale != 1)
