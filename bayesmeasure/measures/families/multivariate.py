"""Families on tuples."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.domains import Matrix, Scalar, points
from bayesmeasure.integration import factors_of
from bayesmeasure.measures.families.bounded import Beta
from bayesmeasure.measures.families.discrete import Binomial
from bayesmeasure.measures.families.elliptical import (
    Elliptical,
    OnTuples,
    Square,
    Vector,
    as_square,
    centred_draws,
    needs_matrices,
)
from bayesmeasure.measures.families.family import (
    Params,
    Requirement,
    counts,
    positives,
)
from bayesmeasure.measures.families.line import Normal, StudentT
from bayesmeasure.measures.kernels import matrices
from bayesmeasure.measures.summaries import divergences
from bayesmeasure.measures.terms import Form, Law, Member
from bayesmeasure.regions import Facts, Piece, facts_of, nonnegative, positive, without_null_powers, zero
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Held,
    as_fraction,
    build,
    exp,
    factored,
    fold,
    has_float,
    plus,
    power,
    substitute,
    times,
)

__all__ = ["Dirichlet", "Multinomial", "MultivariateNormal", "MultivariateStudentT"]


class Multinomial(OnTuples):
    """The counts in each category after n trials with chances `ps`.

    Examples
    --------
    >>> bm.Multinomial(2, [sp.Rational(1, 2), sp.Rational(1, 4), sp.Rational(1, 4)]).density((1, 1, 0))
    1/4
    """

    def __init__(self, n: Scalar, ps: Matrix) -> None:
        chances, inexact = self._vector(ps, "ps"), has_float(n, *points.flatten(ps))
        shares: list[Any] = [as_fraction(p) for p in chances]
        # Floats seldom add up to 1 exactly.
        if inexact and None not in shares and 0 < abs((total := sum(shares)) - 1) < 1e-12:
            chances = tuple(Held(p / total) if p else sp.S.Zero for p in shares)
        params = {"n": self._exact(n, "n"), "ps": chances}
        self._become(params, self.requirements(**params), params, inexact)

    @staticmethod
    def requirements(n: sp.Expr, ps: Vector) -> list[Requirement]:
        each = [(nonnegative(p), "ps", "not be negative") for p in ps]
        return [*counts(n=n), *each, (zero(tidy(sp.Add(*ps) - 1, facts_of())), "ps", "add up to 1")]

    @staticmethod
    def width(n: sp.Expr, ps: Vector) -> int:
        return len(ps)

    @classmethod
    def pieces(cls, n: sp.Expr, ps: Vector) -> list[Piece]:
        free = tuple(Discrete("k") for _ in ps[1:])
        point = (*free, n - sp.Add(*free))
        weight = times(
            build(sp.factorial, n),
            *map(power, ps, point),
            *(power(build(sp.factorial, k), -1) for k in point),
        )
        return [without_null_powers(Piece(free, tuple(map(nonnegative, point)), weight, point))]

    @staticmethod
    def marginal_of(indices: tuple[int, ...], n: sp.Expr, ps: Vector) -> Form | None:
        return Member(Law(Binomial, {"n": n, "p": ps[indices[0]]})) if len(indices) == 1 else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, n: Any, ps: Any) -> np.ndarray:
        return rng.multinomial(int(n), ps, size)


class Dirichlet(OnTuples):
    """The law on the simplex with density ∝ ∏ xᵢ^(αᵢ−1). It has one coordinate for each α.

    Examples
    --------
    >>> bm.Dirichlet([1, 2, 3]).mean()
    (1/6, 1/3, 1/2)
    """

    def __init__(self, alphas: Matrix) -> None:
        params = {"alphas": self._vector(alphas, "alphas", least=2)}
        self._become(params, self.requirements(**params), params, has_float(*points.flatten(alphas)))

    @staticmethod
    def requirements(alphas: Vector) -> list[Requirement]:
        return [(positive(alpha), "alphas", "be positive") for alpha in alphas]

    @staticmethod
    def width(alphas: Vector) -> int:
        return len(alphas)

    @classmethod
    def pieces(cls, alphas: Vector) -> list[Piece]:
        free = tuple(Continuous() for _ in alphas[1:])
        point = (*free, 1 - sp.Add(*free))
        factors = (power(x, a - 1) / build(sp.gamma, a) for x, a in zip(point, alphas, strict=True))
        return [
            Piece(
                free,
                tuple(map(nonnegative, point)),
                build(sp.gamma, fold(sp.Add(*alphas))) * sp.Mul(*factors),
                point,
            )
        ]

    @staticmethod
    def match_piece(piece: Piece, facts: Facts) -> tuple[Any, Params] | None:
        free, point = piece.variables, piece.point
        if not all(isinstance(v, Continuous) for v in free) or point != (*free, 1 - sp.Add(*free)):
            return None
        simplex = facts.given(*map(positive, point))
        if not all(map(simplex.holds, piece.where)) or not all(
            map(facts.given(*piece.where).is_nonnegative, point)
        ):
            return None
        alphas = dict.fromkeys(point, sp.S.One)
        for factor in factors_of(piece.weight):
            base, exponent = factor.as_base_exp()
            if not factor.free_symbols.isdisjoint(free):
                if base not in alphas or not exponent.free_symbols.isdisjoint(free):
                    return None
                alphas[base] += exponent
        return Dirichlet, {"alphas": tuple(alphas.values())}

    @staticmethod
    def marginal_of(indices: tuple[int, ...], alphas: Vector) -> Form | None:
        a = alphas[indices[0]]
        return Member(Law(Beta, {"a": a, "b": fold(sp.Add(*alphas) - a)})) if len(indices) == 1 else None

    @staticmethod
    def mode_of(alphas: Vector) -> Vector | None:
        peaked = all(facts_of().is_positive(a - 1) for a in alphas)
        return tuple((a - 1) / (sp.Add(*alphas) - len(alphas)) for a in alphas) if peaked else None

    @staticmethod
    def draw(rng: np.random.Generator, size: int, alphas: Any) -> np.ndarray:
        return rng.dirichlet(alphas, size)


class MultivariateNormal(Elliptical):
    """The normal law on ℝᵈ with this mean and covariance matrix.

    Lists and arrays give a law on tuples, and matrix expressions, of any size, a law on columns. As in
    SciPy, a number or a flat list for `cov` is its diagonal. A singular `cov` gives a law on a subspace.

    Examples
    --------
    >>> bm.MultivariateNormal([1, 2], [[4, 3], [3, 9]]).marginal(1)
    Normal(2, sd=3)
    >>> d = sp.Symbol("d", integer=True, positive=True)
    >>> m, A, C = sp.MatrixSymbol("m", d, 1), sp.MatrixSymbol("A", d, d), sp.MatrixSymbol("C", d, d)
    >>> bm.MultivariateNormal(m, C).pushforward(lambda x: A * x)
    MultivariateNormal(A*m, A*C*A.T)
    """

    names = ("mean", "cov")

    def __new__(cls, mean: Any = None, cov: Any = None) -> Any:
        return matrices.normal(mean, cov) if needs_matrices(mean, cov) else super().__new__(cls)

    def __init__(self, mean: Matrix, cov: Matrix) -> None:
        self._define_with(mean, cov)

    @classmethod
    def requirements(cls, mean: Vector, cov: Square) -> list[Requirement]:
        return cls._definite(cov)

    @classmethod
    def pieces(cls, mean: Vector, cov: Square) -> list[Piece]:
        x, point, terms, pivots = cls._chart(mean, cov)
        volume = times(*(sp.sqrt(2 * sp.pi) * sp.sqrt(pivot) for pivot in pivots))
        return [
            Piece(
                x,
                (),
                times(exp(plus(*(times(sp.S.NegativeOne, t) for t in terms))), power(volume, -1)),
                point,
            )
        ]

    @classmethod
    def match_piece(cls, piece: Piece, facts: Facts) -> tuple[Any, Params] | None:
        """An affine image of a Gaussian weight on the whole space."""
        if (found := cls._moved(piece, piece.weight, facts)) is None:
            return None
        mean, cov, _ = found
        if len(mean) == 1:
            return Normal, {"mean": mean[0], "var": cov[0][0]}
        return MultivariateNormal, {"mean": mean, "cov": cov}

    @staticmethod
    def covariance_of(mean: Vector, cov: Square) -> Square:
        return cov

    @staticmethod
    def draw(rng: np.random.Generator, size: int, mean: Any, cov: Any) -> np.ndarray:
        return mean + centred_draws(rng, size, cov)


class MultivariateStudentT(Elliptical):
    """The law of loc + Z·√(df/V), for Z normal with the covariance `shape` and V an independent χ²(df).

    It takes lists, arrays and matrix expressions as `MultivariateNormal` does.

    Examples
    --------
    >>> bm.MultivariateStudentT(4, [1, 2], [[4, 3], [3, 9]]).marginal(1)
    StudentT(4, loc=2, scale=3)
    """

    names = ("loc", "shape")

    def __new__(cls, df: Any = None, loc: Any = None, shape: Any = None) -> Any:
        return matrices.student(df, loc, shape) if needs_matrices(loc, shape) else super().__new__(cls)

    def __init__(self, df: Scalar, loc: Matrix, shape: Matrix) -> None:
        self._define_with(loc, shape, df=df)

    @classmethod
    def requirements(cls, df: sp.Expr, loc: Vector, shape: Square) -> list[Requirement]:
        return [*positives(df=df), *cls._definite(shape)]

    @classmethod
    def pieces(cls, df: sp.Expr, loc: Vector, shape: Square) -> list[Piece]:
        x, point, terms, pivots = cls._chart(loc, shape)
        volume = times(
            build(sp.gamma, fold(df / 2)), *(sp.sqrt(sp.pi) * sp.sqrt(df) * sp.sqrt(p) for p in pivots)
        )
        both = fold((df + len(x)) / 2)
        weight = times(build(sp.gamma, both), power(volume, -1), power(1 + 2 * plus(*terms) / df, -both))
        return [Piece(x, (), weight, point)]

    @classmethod
    def match_piece(cls, piece: Piece, facts: Facts) -> tuple[Any, Params] | None:
        """An affine image of a negative power of a positive quadratic."""
        x = piece.variables
        varying = [
            f.as_base_exp() for f in sp.Mul.make_args(piece.weight) if not f.free_symbols.isdisjoint(x)
        ]
        if piece.where or len(varying) != 1 or not varying[0][0].is_Add or varying[0][1].has(*x):
            return None
        ((base, exponent),) = varying
        if (found := cls._moved(piece, exp(-base / 2), facts)) is None:
            return None
        loc, cov, rise = found
        df, least = (
            fold(-2 * exponent - len(x)),
            factored(substitute(base, dict.fromkeys(x, sp.S.Zero)) - 2 * rise),
        )
        if not facts.is_positive(df) or not facts.signs(least) & {1}:
            return None
        if len(loc) == 1:
            return StudentT, {"df": df, "loc": loc[0], "scale": sp.sqrt(factored(cov[0][0] * least / df))}
        return MultivariateStudentT, {
            "df": df,
            "loc": loc,
            "shape": as_square(sp.Matrix(cov) * (least / df)),
        }

    @staticmethod
    def covariance_of(df: sp.Expr, loc: Vector, shape: Square) -> Square | None:
        if not facts_of().is_positive(df - 2):
            return None
        return tuple(tuple(factored(entry * df / (df - 2)) for entry in row) for row in shape)

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df: Any, loc: Any, shape: Any) -> np.ndarray:
        return loc + centred_draws(rng, size, shape) / np.sqrt(rng.chisquare(df, (size, 1)) / df)


@divergences.entropy.rule(15, on=Member)
def entropy_of_student(form: Member) -> sp.Expr | None:
    return matrices.entropy(form) if form.law.family is MultivariateStudentT else None
