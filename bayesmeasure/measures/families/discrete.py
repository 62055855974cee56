"""Families on the integers. Their shapes are ratios of factorials times a power cᵏ."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.domains import Scalar
from bayesmeasure.measures.families.family import Family, Params, Requirement, chance, counts, positives, read
from bayesmeasure.measures.terms import varying_part
from bayesmeasure.regions import Facts, Shape, integer, linear, nonnegative, positive
from bayesmeasure.symbolic import Discrete, build, fold, power, substitute

__all__ = [
    "Bernoulli",
    "BetaBinomial",
    "Binomial",
    "DiscreteUniform",
    "Geometric",
    "Hypergeometric",
    "NegativeBinomial",
    "Poisson",
    "Zeta",
]


class _OnIntegers(Family):
    variable = Discrete


def _factorials(
    shape: Shape, known: list[tuple[int, sp.Expr, int]]
) -> tuple[dict[int, list[Any]], sp.Expr] | None:
    """The shape as c^x times factors Γ(side·x + offset)^power, apart from the `known` (side, offset, power).

    Returns the remaining (offset, power) pairs for each side, and c.
    """
    found = {(side, fold(sp.S(offset))): 0 for side, offset, _ in known}
    parts = [(side, offset, -p) for side, offset, p in known]
    for base, p in shape.powers.items():
        line = linear(base.args[0] if isinstance(base, sp.gamma) else base, shape.x)
        if line is None or line[0] not in (1, -1) or not p.is_Integer:
            return None
        # A plain factor u is Γ(u + 1)/Γ(u).
        parts += [(*line, p)] if isinstance(base, sp.gamma) else [(line[0], line[1] + 1, p), (*line, -p)]
    for side, offset, p in parts:
        key = int(side), fold(sp.expand_mul(sp.S(offset)))
        found[key] = found.get(key, 0) + p
    if not shape.exponent.keys() <= {shape.x}:
        return None
    rest = {side: [(offset, p) for (s, offset), p in found.items() if s == side and p] for side in (1, -1)}
    return rest, sp.exp(sp.expand_mul(shape.exponent.get(shape.x, sp.S.Zero)))


def _single(pairs: list[Any], power: int) -> sp.Expr | None:
    """The offset of the one remaining factorial, if there is just one and it has this power."""
    return pairs[0][0] if len(pairs) == 1 and pairs[0][1] == power else None


class Bernoulli(_OnIntegers):
    """The law with mass p at 1 and 1 − p at 0.

    Examples
    --------
    >>> bm.Bernoulli(sp.Rational(1, 3)).mean()
    1/3
    """

    def __init__(self, p: Scalar) -> None:
        self.define(p=p)

    @staticmethod
    def requirements(p: sp.Expr) -> list[Requirement]:
        return chance(p)

    @staticmethod
    def support(p: sp.Expr) -> tuple[Any, Any]:
        return 0, 1

    @staticmethod
    def formula(x: sp.Expr, p: sp.Expr) -> sp.Expr:
        return power(p, x) * power(1 - p, 1 - x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if (low, high) != (0, 1):
            return None
        weight = varying_part(shape)
        failure, success = (substitute(weight, {shape.x: sp.Integer(k)}) for k in (0, 1))
        return (
            None if (failure + success).has(sp.nan, sp.zoo, sp.oo) else {"p": success / (failure + success)}
        )

    @staticmethod
    def draw(rng: np.random.Generator, size: int, p: Any) -> np.ndarray:
        return rng.binomial(1, p, size)

    @staticmethod
    def mean_of(p: sp.Expr) -> sp.Expr:
        return p


class DiscreteUniform(_OnIntegers):
    """The uniform law on the integers from `low` to `high`, both included.

    Examples
    --------
    >>> bm.DiscreteUniform(1, 6).mean()
    7/2
    """

    def __init__(self, low: Scalar, high: Scalar) -> None:
        self.define(low=low, high=high)

    @staticmethod
    def requirements(low: sp.Expr, high: sp.Expr) -> list[Requirement]:
        whole = [(integer(low), "low", "be an integer"), (integer(high), "high", "be an integer")]
        return [*whole, (nonnegative(high - low), "high", "be at least low")]

    @staticmethod
    def support(low: sp.Expr, high: sp.Expr) -> tuple[Any, Any]:
        return low, high

    @staticmethod
    def formula(x: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        return 1 / (high - low + 1)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        if low.is_infinite or high.is_infinite or _factorials(shape, []) != ({1: [], -1: []}, 1):
            return None
        return {"low": low, "high": high}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, low: Any, high: Any) -> np.ndarray:
        return rng.integers(np.int64(low), np.int64(high), size, endpoint=True)

    @staticmethod
    def mean_of(low: sp.Expr, high: sp.Expr) -> sp.Expr:
        return (low + high) / 2


class Binomial(_OnIntegers):
    """The number of successes in n trials.

    Examples
    --------
    >>> bm.Binomial(3, sp.Rational(1, 2))({2, 3})
    1/2
    """

    def __init__(self, n: Scalar, p: Scalar) -> None:
        self.define(n=n, p=p)

    @staticmethod
    def requirements(n: sp.Expr, p: sp.Expr) -> list[Requirement]:
        return counts(n=n) + chance(p)

    @staticmethod
    def support(n: sp.Expr, p: sp.Expr) -> tuple[Any, Any]:
        return 0, n

    @staticmethod
    def formula(x: sp.Expr, n: sp.Expr, p: sp.Expr) -> sp.Expr:
        return build(sp.binomial, n, x) * power(p, x) * power(1 - p, n - x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = low == 0 and not high.is_infinite and _factorials(shape, [(1, 1, -1), (-1, high + 1, -1)])
        return {"n": high, "p": found[1] / (1 + found[1])} if found and not any(found[0].values()) else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, n: Any, p: Any) -> np.ndarray:
        return rng.binomial(np.int64(n), p, size)

    @staticmethod
    def mean_of(n: sp.Expr, p: sp.Expr) -> sp.Expr:
        return n * p


class Poisson(_OnIntegers):
    """The Poisson law.

    Examples
    --------
    >>> bm.Poisson(2)({0})
    exp(-2)
    """

    def __init__(self, rate: Scalar) -> None:
        self.define(rate=rate)

    @staticmethod
    def requirements(rate: sp.Expr) -> list[Requirement]:
        return [(nonnegative(rate), "rate", "not be negative")]

    @staticmethod
    def support(rate: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, rate: sp.Expr) -> sp.Expr:
        return power(rate, x) * sp.exp(-rate) / sp.factorial(x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = (low, high) == (0, sp.oo) and _factorials(shape, [(1, 1, -1)])
        return {"rate": found[1]} if found and not any(found[0].values()) else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, rate: Any) -> np.ndarray:
        return rng.poisson(rate, size)

    @staticmethod
    def mean_of(rate: sp.Expr) -> sp.Expr:
        return rate


class Geometric(_OnIntegers):
    """The number of trials up to the first success, on 1, 2, …

    Examples
    --------
    >>> bm.Geometric(sp.Rational(1, 4)).mean()
    4
    """

    def __init__(self, p: Scalar) -> None:
        self.define(p=p)

    @staticmethod
    def requirements(p: sp.Expr) -> list[Requirement]:
        return chance(p, zero_allowed=False)

    @staticmethod
    def support(p: sp.Expr) -> tuple[Any, Any]:
        return 1, sp.oo

    @staticmethod
    def formula(x: sp.Expr, p: sp.Expr) -> sp.Expr:
        return p * power(1 - p, x - 1)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = (low, high) == (1, sp.oo) and _factorials(shape, [])
        return {"p": 1 - found[1]} if found and not any(found[0].values()) else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, p: Any) -> np.ndarray:
        return rng.geometric(p, size)

    @staticmethod
    def mean_of(p: sp.Expr) -> sp.Expr:
        return 1 / p


class NegativeBinomial(_OnIntegers):
    """The number of failures before the r-th success, on 0, 1, …

    Examples
    --------
    >>> bm.NegativeBinomial(3, sp.Rational(1, 2)).mean()
    3
    """

    def __init__(self, r: Scalar, p: Scalar) -> None:
        self.define(r=r, p=p)

    @staticmethod
    def requirements(r: sp.Expr, p: sp.Expr) -> list[Requirement]:
        return positives(r=r) + chance(p, zero_allowed=False)

    @staticmethod
    def support(r: sp.Expr, p: sp.Expr) -> tuple[Any, Any]:
        return 0, sp.oo

    @staticmethod
    def formula(x: sp.Expr, r: sp.Expr, p: sp.Expr) -> sp.Expr:
        return sp.gamma(x + r) / (build(sp.gamma, r) * sp.factorial(x)) * power(p, r) * power(1 - p, x)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = (low, high) == (0, sp.oo) and _factorials(shape, [(1, 1, -1)])
        if not found or found[0][-1] or (r := _single(found[0][1], 1)) is None:
            return None
        return {"r": r, "p": 1 - found[1]}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, r: Any, p: Any) -> np.ndarray:
        return rng.negative_binomial(r, p, size)

    @staticmethod
    def mean_of(r: sp.Expr, p: sp.Expr) -> sp.Expr:
        return r * (1 - p) / p


class BetaBinomial(_OnIntegers):
    """The number of successes in n trials whose common chance is Beta(a, b).

    Examples
    --------
    >>> bm.BetaBinomial(10, 2, 3)({7})
    80/1001
    """

    def __init__(self, n: Scalar, a: Scalar, b: Scalar) -> None:
        self.define(n=n, a=a, b=b)

    @staticmethod
    def requirements(n: sp.Expr, a: sp.Expr, b: sp.Expr) -> list[Requirement]:
        return counts(n=n) + positives(a=a, b=b)

    @staticmethod
    def support(n: sp.Expr, a: sp.Expr, b: sp.Expr) -> tuple[Any, Any]:
        return 0, n

    @staticmethod
    def formula(x: sp.Expr, n: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        constant = build(sp.gamma, a + b) / (
            build(sp.gamma, a) * build(sp.gamma, b) * build(sp.gamma, a + b + n)
        )
        return constant * build(sp.binomial, n, x) * sp.gamma(x + a) * sp.gamma(n - x + b)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = low == 0 and not high.is_infinite and _factorials(shape, [(1, 1, -1), (-1, high + 1, -1)])
        if not found or found[1] != 1:
            return None
        a, b = _single(found[0][1], 1), _single(found[0][-1], 1)
        return None if a is None or b is None else {"n": high, "a": a, "b": b - high}

    @staticmethod
    def draw(rng: np.random.Generator, size: int, n: Any, a: Any, b: Any) -> np.ndarray:
        return rng.binomial(np.int64(n), rng.beta(a, b, size))

    @staticmethod
    def mean_of(n: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return n * a / (a + b)


class Hypergeometric(_OnIntegers):
    """The number of marked items among `draws` taken without replacement from `total`.

    Examples
    --------
    >>> bm.Hypergeometric(10, 4, 5).mean()
    2
    """

    def __init__(self, total: Scalar, marked: Scalar, draws: Scalar) -> None:
        self.define(total=total, marked=marked, draws=draws)

    @staticmethod
    def requirements(total: sp.Expr, marked: sp.Expr, draws: sp.Expr) -> list[Requirement]:
        within = [
            (nonnegative(total - n), name, "be at most total")
            for name, n in (("marked", marked), ("draws", draws))
        ]
        return counts(total=total, marked=marked, draws=draws) + within

    @staticmethod
    def support(total: sp.Expr, marked: sp.Expr, draws: sp.Expr) -> tuple[Any, Any]:
        return sp.Max(0, draws + marked - total), sp.Min(marked, draws)

    @staticmethod
    def formula(x: sp.Expr, total: sp.Expr, marked: sp.Expr, draws: sp.Expr) -> sp.Expr:
        return (
            build(sp.binomial, marked, x)
            * build(sp.binomial, total - marked, draws - x)
            / build(sp.binomial, total, draws)
        )

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = _factorials(shape, [(1, 1, -1)])
        if not found or found[1] != 1 or (offset := _single(found[0][1], -1)) is None:
            return None
        ends = [end - 1 for end, p in found[0][-1] if p < 0 for _ in range(-p)]
        if len(ends) != 2 or any(p > 0 for _, p in found[0][-1]):
            return None
        params = {"total": offset - 1 + sum(ends), "marked": ends[0], "draws": ends[1]}
        return params if (low, high) == Hypergeometric.support(**params) else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, total: Any, marked: Any, draws: Any) -> np.ndarray:
        return rng.hypergeometric(np.int64(marked), np.int64(total - marked), np.int64(draws), size)


class Zeta(_OnIntegers):
    """The law on 1, 2, … with mass ∝ k^(−s).

    Examples
    --------
    >>> bm.Zeta(2)({1})
    6/pi**2
    """

    def __init__(self, s: Scalar) -> None:
        self.define(s=s)

    @staticmethod
    def requirements(s: sp.Expr) -> list[Requirement]:
        return [(positive(s - 1), "s", "exceed 1")]

    @staticmethod
    def support(s: sp.Expr) -> tuple[Any, Any]:
        return 1, sp.oo

    @staticmethod
    def formula(x: sp.Expr, s: sp.Expr) -> sp.Expr:
        return power(x, -s) / sp.zeta(s)

    @staticmethod
    def match(shape: Shape, low: sp.Expr, high: sp.Expr, facts: Facts) -> Params | None:
        found = (low, high) == (1, sp.oo) and read(shape, [shape.x])
        return {"s": -found[0]} if found else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, s: Any) -> np.ndarray:
        return rng.zipf(s, size)
