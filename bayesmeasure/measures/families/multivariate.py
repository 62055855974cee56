"""Families on tuples."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers.probing import differ
from bayesmeasure.core.errors import LimitError, MeasureError
from bayesmeasure.domains import points
from bayesmeasure.integration import closed_form
from bayesmeasure.integration.separation import factors_of
from bayesmeasure.measures.families.bounded import Beta
from bayesmeasure.measures.families.discrete import Binomial
from bayesmeasure.measures.families.family import Family, Params, Requirement, counts, without_null_powers
from bayesmeasure.measures.families.line import Normal
from bayesmeasure.measures.terms.forms import Form, Law, Member
from bayesmeasure.regions.constraints import ROUNDED, nonnegative, positive, zero
from bayesmeasure.regions.facts import Facts, facts_of
from bayesmeasure.regions.pieces import Piece
from bayesmeasure.regions.shape import terms_in
from bayesmeasure.symbolic.algebra import as_fraction, build, exp, fold, plus, power, times
from bayesmeasure.symbolic.elimination import eliminate, pivots_of
from bayesmeasure.symbolic.nodes import Continuous, Discrete, Held
from bayesmeasure.symbolic.numbers import has_float

__all__ = ["Dirichlet", "Multinomial", "MultivariateNormal"]

Vector = tuple[sp.Expr, ...]
#: The most coordinates of a normal law, and the most for which a covariance of floats is inverted exactly.
MOST_NORMAL, _MOST_EXACT = 200, 12


class _OnTuples(Family):
    variable = None

    def _vector(self, value: Any, name: str, least: int = 1) -> Vector:
        if not points.is_sequence(value):
            raise TypeError(f"{type(self).__name__}: {name} must be a sequence of numbers, not {value!r}.")
        if len(vector := self._exact(points.flatten(value), name)) < least:
            raise MeasureError(f"{type(self).__name__}: {name} must have at least {least} entries.")
        return vector


class Multinomial(_OnTuples):
    """The counts in each category after n trials with chances `ps`.

    Examples
    --------
    >>> bm.Multinomial(2, [sp.Rational(1, 2), sp.Rational(1, 4), sp.Rational(1, 4)]).density((1, 1, 0))
    1/4
    """

    def __init__(self, n: Any, ps: Any) -> None:
        chances, inexact = self._vector(ps, "ps"), has_float(n, *points.flatten(ps))
        if inexact and (total := as_fraction(sp.Add(*chances))) is not None and abs(total - 1) < 1e-12:
            chances = tuple(fold(p / sp.Add(*chances)) for p in chances)  # floats seldom add up to 1 exactly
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


class Dirichlet(_OnTuples):
    """The law on the simplex with density ∝ ∏ xᵢ^(αᵢ−1). It has one coordinate for each α.

    Examples
    --------
    >>> bm.Dirichlet([1, 2, 3]).mean()
    (1/6, 1/3, 1/2)
    """

    def __init__(self, alphas: Any) -> None:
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


def _is_large(cov: tuple[Vector, ...]) -> bool:
    """Whether it holds floats, and too many for exact arithmetic."""
    return len(cov) > _MOST_EXACT and any(entry.has(Held) for row in cov for entry in row)


class MultivariateNormal(_OnTuples):
    """The normal law on ℝᵈ, with a positive definite covariance matrix.

    Examples
    --------
    >>> bm.MultivariateNormal([1, 2], [[4, 3], [3, 9]]).marginal(1)
    Normal(2, sd=3)
    """

    def __init__(self, mean: Any, cov: Any) -> None:
        if len(centre := self._vector(mean, "mean")) > MOST_NORMAL:
            raise LimitError(f"MultivariateNormal is limited to {MOST_NORMAL} coordinates.")
        entries = self._vector(cov, "cov")
        size, inexact = len(centre), has_float(*points.flatten([mean, cov]))
        if len(entries) != size**2:
            raise MeasureError(f"MultivariateNormal: cov must be a {size} × {size} matrix.")
        rows = [entries[i * size : (i + 1) * size] for i in range(size)]
        if any(
            differ(rows[i][j], rows[j][i], inexact)
            if not (rows[i][j] - rows[j][i]).free_symbols
            else sp.expand(rows[i][j] - rows[j][i]) != 0
            for i in range(size)
            for j in range(i)
        ):
            raise MeasureError("MultivariateNormal: cov must be symmetric.")
        params = {
            "mean": centre,
            "cov": tuple(tuple(rows[max(i, j)][min(i, j)] for j in range(size)) for i in range(size)),
        }
        self._become(params, self.requirements(**params), params, inexact)
        if _is_large(params["cov"]):
            self.__dict__["_raw"] = self._raw.marked((ROUNDED,))

    @staticmethod
    def requirements(mean: Vector, cov: tuple[Vector, ...]) -> list[Requirement]:
        pivots = pivots_of(sp.Matrix(cov), _is_large(cov))
        return [(positive(pivot), "cov", "be positive definite") for pivot in pivots]

    @staticmethod
    def width(mean: Vector, cov: Any) -> int:
        return len(mean)

    @classmethod
    def pieces(cls, mean: Vector, cov: tuple[Vector, ...]) -> list[Piece]:
        x, size = tuple(Continuous() for _ in mean), len(mean)
        pivots, precision = eliminate(sp.Matrix(cov), sp.eye(size), _is_large(cov))
        d = [a - b for a, b in zip(x, mean, strict=True)]
        terms = (
            times(-sp.S.Half if i == j else sp.S.NegativeOne, entry, d[i], d[j])
            for i, row in enumerate(precision.tolist())
            for j, entry in enumerate(row[: i + 1])
        )
        volume = times(*(sp.sqrt(2 * sp.pi) * sp.sqrt(pivot) for pivot in pivots))
        return [Piece(x, (), times(exp(plus(*terms)), power(volume, -1)), x)]

    @staticmethod
    def match_piece(piece: Piece, facts: Facts) -> tuple[Any, Params] | None:
        """An affine image of a Gaussian weight on the whole space."""
        x = piece.variables
        if piece.where or len(x) < len(piece.point) or not all(isinstance(v, Continuous) for v in x):
            return None
        rows = [terms_in(entry, *x) for entry in piece.point]
        if not all(row.keys() <= {sp.S.One, *x} for row in rows) or not (
            found := closed_form.quadratic_form(piece.weight, x, facts)
        ):
            return None
        _, precision, slope = found
        if not all(map(facts.is_positive, pivots_of(precision, facts.is_rounded))):
            return None
        A = sp.Matrix([[row.get(v, 0) for v in x] for row in rows])
        moments = eliminate(precision, slope.row_join(A.T), facts.is_rounded)[1]
        moments = moments if piece.point == x else A * moments
        mean = tuple(moments[i, 0] + row.get(sp.S.One, 0) for i, row in enumerate(rows))
        if len(rows) == 1:
            return Normal, {"mean": mean[0], "var": moments[0, 1]}
        return MultivariateNormal, {"mean": mean, "cov": tuple(map(tuple, moments[:, 1:].tolist()))}

    @staticmethod
    def marginal_of(indices: tuple[int, ...], mean: Vector, cov: tuple[Vector, ...]) -> Form | None:
        if len(indices) == 1:
            return Member(
                Law(
                    Normal,
                    Normal.standard({"mean": mean[indices[0]], "var": cov[indices[0]][indices[0]]}, None),
                )
            )
        params = {
            "mean": tuple(mean[i] for i in indices),
            "cov": tuple(tuple(cov[i][j] for j in indices) for i in indices),
        }
        return Member(Law(MultivariateNormal, params)) if len(set(indices)) == len(indices) else None

    @staticmethod
    def mode_of(mean: Vector, cov: Any) -> Vector:
        return mean

    @staticmethod
    def draw(rng: np.random.Generator, size: int, mean: Any, cov: Any) -> np.ndarray:
        return rng.multivariate_normal(mean, cov, size, method="cholesky")
