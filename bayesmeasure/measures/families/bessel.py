"""Families whose density or normaliser is a modified Bessel function, I or K."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.domains import Scalar
from bayesmeasure.integration.closed_form import harmonic
from bayesmeasure.measures.families.bounded import ChiSquared
from bayesmeasure.measures.families.family import Family, Params, Requirement, positives, read
from bayesmeasure.regions import Facts, Piece, Shape, nonnegative
from bayesmeasure.symbolic import exp, fold, power

__all__ = ["GeneralizedInverseGaussian", "InverseGaussian", "NoncentralChiSquared", "VonMises"]

_HALF = sp.S.Half


class InverseGaussian(Family):
    """The law of the time at which a Brownian motion with drift first reaches a level.

    Its density is ∝ x^(−3/2) exp(−shape (x − mean)²/(2 mean² x)).

    Examples
    --------
    >>> bm.InverseGaussian(2, 3).variance()
    8/3
    """

    closed = False

    def __init__(self, mean: Scalar, shape: Scalar) -> None:
        self.define(mean=mean, shape=shape)

    @staticmethod
    def requirements(mean: sp.Expr, shape: sp.Expr) -> list[Requirement]:
        return positives(mean=mean, shape=shape)

    @staticmethod
    def support(mean: sp.Expr, shape: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, mean: sp.Expr, shape: sp.Expr) -> sp.Expr:
        constant = sp.sqrt(shape) / sp.sqrt(2 * sp.pi)
        return constant * power(x, -3 * _HALF) * sp.exp(-shape * (x - mean) ** 2 / (2 * mean**2 * x))

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = GeneralizedInverseGaussian.match(shape, low, high, facts)
        if not found or found["p"] != -_HALF:
            return None
        return {"mean": sp.sqrt(found["b"] / found["a"]), "shape": found["b"]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, mean: Any, shape: Any) -> np.ndarray:
        return rng.wald(mean, shape, size)

    @staticmethod
    def mean_of(mean: sp.Expr, shape: sp.Expr) -> sp.Expr:
        return mean


class GeneralizedInverseGaussian(Family):
    """The law on (0, ∞) with density ∝ x^(p−1) exp(−(ax + b/x)/2).

    Examples
    --------
    >>> bm.GeneralizedInverseGaussian(2, 1, 1).mean()
    besselk(3, 1)/besselk(2, 1)
    """

    closed = False

    def __init__(self, p: Scalar, a: Scalar, b: Scalar) -> None:
        self.define(p=p, a=a, b=b)

    @staticmethod
    def requirements(p: sp.Expr, a: sp.Expr, b: sp.Expr) -> list[Requirement]:
        return positives(a=a, b=b)

    @staticmethod
    def support(p: sp.Expr, a: sp.Expr, b: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, p: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        normaliser = 2 * power(b, p / 2) * power(a, -p / 2) * sp.besselk(p, sp.sqrt(a) * sp.sqrt(b))
        return power(x, p - 1) * sp.exp(-a * x / 2 - b / (2 * x)) / normaliser

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = read(shape, [shape.x], [shape.x, 1 / shape.x]) if (low, high) == (0, sp.oo) else None
        if not found or 0 in found[1:]:
            return None
        return {"p": fold(found[0] + 1), "a": -2 * found[1], "b": -2 * found[2]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, p: Any, a: Any, b: Any) -> np.ndarray:
        from scipy.stats import geninvgauss  # it takes long to load, and NumPy has no such generator

        return np.sqrt(b / a) * geninvgauss.rvs(p, np.sqrt(a * b), size=size, random_state=rng)


class NoncentralChiSquared(Family):
    """The law of Σ (Zᵢ + mᵢ)² for `df` standard normal variables, where Σ mᵢ² is the `noncentrality`.

    Examples
    --------
    >>> bm.Normal(3, 1).pushforward(lambda x: x**2)
    NoncentralChiSquared(1, 9)
    """

    def __init__(self, df: Scalar, noncentrality: Scalar) -> None:
        self.define(df=df, noncentrality=noncentrality)

    @staticmethod
    def requirements(df: sp.Expr, noncentrality: sp.Expr) -> list[Requirement]:
        return [*positives(df=df), (nonnegative(noncentrality), "noncentrality", "be ≥ 0")]

    @staticmethod
    def support(df: sp.Expr, noncentrality: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, df: sp.Expr, noncentrality: sp.Expr) -> sp.Expr:
        order, root = df / 2 - 1, sp.sqrt(noncentrality)
        scale = power(x, order / 2) * power(noncentrality, -order / 2) / 2
        return scale * sp.exp(-(x + noncentrality) / 2) * sp.besseli(order, root * sp.sqrt(x))

    @classmethod
    def pieces(cls, df: sp.Expr, noncentrality: sp.Expr) -> list[Piece]:
        if noncentrality == 0:
            return ChiSquared.pieces(df=df)
        if df != 1:
            return super().pieces(df=df, noncentrality=noncentrality)
        # The square of one normal variable has an elementary density.
        (piece,) = ChiSquared.pieces(df=df)
        root, m = sp.sqrt(piece.point[0]), power(noncentrality, _HALF)
        both = exp(-((root - m) ** 2) / 2) + exp(-((root + m) ** 2) / 2)
        return [piece._replace(weight=both / (2 * sp.sqrt(2 * sp.pi) * root))]

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        x, bessels = shape.x, [base for base in shape.powers if isinstance(base, sp.besseli)]
        if (low, high) != (0, sp.oo) or len(bessels) != 1 or not (found := read(shape, [x, *bessels], [x])):
            return None
        order, z = bessels[0].args
        square = tidy(z**2 / x, facts)
        if found[1:] != [1, -_HALF] or square.has(x) or not is_zero(2 * found[0] - order, facts):
            return None
        return {"df": 2 * order + 2, "noncentrality": square}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df: Any, noncentrality: Any) -> np.ndarray:
        return rng.noncentral_chisquare(df, noncentrality, size)

    @staticmethod
    def mean_of(df: sp.Expr, noncentrality: sp.Expr) -> sp.Expr:
        return df + noncentrality


class VonMises(Family):
    """The law of an angle in [−π, π] with density ∝ exp(concentration · cos(x − loc)).

    Examples
    --------
    >>> bm.VonMises(0, 2).integrate(sp.cos)
    besseli(1, 2)/besseli(0, 2)
    """

    def __init__(self, loc: Scalar, concentration: Scalar) -> None:
        self.define(loc=loc, concentration=concentration)

    @staticmethod
    def requirements(loc: sp.Expr, concentration: sp.Expr) -> list[Requirement]:
        return [(nonnegative(concentration), "concentration", "be ≥ 0")]

    @staticmethod
    def support(loc: sp.Expr, concentration: sp.Expr) -> tuple[Any, Any]:
        return -sp.pi, sp.pi

    @staticmethod
    def formula(x: sp.Expr, loc: sp.Expr, concentration: sp.Expr) -> sp.Expr:
        return sp.exp(concentration * sp.cos(x - loc)) / (2 * sp.pi * sp.besseli(0, concentration))

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (
            (low, high) != (-sp.pi, sp.pi)
            or shape.powers
            or not (found := harmonic(shape.exponent, shape.x, facts))
        ):
            return None
        return {"loc": found[1], "concentration": found[0]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, loc: Any, concentration: Any) -> np.ndarray:
        return rng.vonmises(loc, concentration, size)

    @staticmethod
    def mean_of(loc: sp.Expr, concentration: sp.Expr) -> sp.Expr | None:
        return loc if loc == 0 else None
