"""The law that the largest of many light-tailed variables approaches."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.domains import Scalar
from bayesmeasure.measures.families.family import Family, Params, Requirement, positives
from bayesmeasure.regions import Facts, Shape, linear, split_logs

__all__ = ["Gumbel"]


class Gumbel(Family):
    """The Gumbel law, with distribution function exp(−exp(−(x − loc)/scale)).

    Examples
    --------
    >>> bm.Exponential(1).pushforward(lambda x: -sp.log(x))
    Gumbel(0, 1)
    """

    def __init__(self, loc: Scalar, scale: Scalar) -> None:
        self.define(loc=loc, scale=scale)

    @staticmethod
    def requirements(loc: sp.Expr, scale: sp.Expr) -> list[Requirement]:
        return positives(scale=scale)

    @staticmethod
    def formula(x: sp.Expr, loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return sp.exp(-(x - loc) / scale - sp.exp(-(x - loc) / scale)) / scale

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        slope = shape.exponent.get(shape.x)
        if (low, high) != (-sp.oo, sp.oo) or shape.powers or slope is None or not facts.is_positive(-slope):
            return None
        height = sp.S.Zero
        for term in shape.exponent.keys() - {shape.x}:
            line = linear(term.exp, shape.x) if isinstance(term, sp.exp) else None
            if line is None or not is_zero(line[0] - slope, facts):
                return None
            height -= shape.exponent[term] * sp.exp(line[1])
        if not facts.is_positive(height):
            return None
        return {"loc": -split_logs(sp.log(height), facts) / slope, "scale": -1 / slope}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, loc: Any, scale: Any) -> np.ndarray:
        return rng.gumbel(loc, scale, size)

    @staticmethod
    def mean_of(loc: sp.Expr, scale: sp.Expr) -> sp.Expr:
        return loc + sp.EulerGamma * scale

    @staticmethod
    def mode_of(loc: sp.Expr, scale: sp.Expr) -> tuple[sp.Expr, ...]:
        return (loc,)
