"""Families on tuples."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers.probing import differ
from bayesmeasure.callables import is_reading
from bayesmeasure.core.errors import MeasureError
from bayesmeasure.domains import containers, points
from bayesmeasure.integration import closed_form
from bayesmeasure.integration.separation import factors_of
from bayesmeasure.measures.families.bounded import Beta
from bayesmeasure.measures.families.discrete import Binomial
from bayesmeasure.measures.families.family import (
    Family,
    Params,
    Requirement,
    counts,
    positives,
    without_null_powers,
)
from bayesmeasure.measures.families.line import Normal, StudentT
from bayesmeasure.measures.kernels.whole import matrices
from bayesmeasure.measures.summaries import divergences
from bayesmeasure.measures.terms.forms import Form, Law, Member
from bayesmeasure.regions.constraints import ROUNDED, nonnegative, positive, zero
from bayesmeasure.regions.facts import Facts, facts_of
from bayesmeasure.regions.pieces import Piece
from bayesmeasure.regions.shape import terms_in
from bayesmeasure.symbolic.algebra import as_fraction, build, exp, fold, plus, power, substitute, times
from bayesmeasure.symbolic.elimination import eliminate, pivots_in_order, pivots_of
from bayesmeasure.symbolic.nodes import Continuous, Discrete, Held
from bayesmeasure.symbolic.numbers import has_float
from bayesmeasure.symbolic.ratios import factored

__all__ = ["Dirichlet", "Multinomial", "MultivariateNormal", "MultivariateStudentT"]

Vector = tuple[sp.Expr, ...]
Square = tuple[Vector, ...]
#: The most coordinates for which a covariance of floats is inverted exactly.
MOST_EXACT = 12
#: What is left of a variance, as a share of it, when rounding alone keeps it from 0.
_ROUNDING = 1e-13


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


def _is_large(cov: Square) -> bool:
    """Whether it holds floats, and too many for exact arithmetic."""
    return len(cov) > MOST_EXACT and any(entry.has(Held) for row in cov for entry in row)


def _pivots(cov: Square) -> list[sp.Expr] | None:
    """The variance of each coordinate given the earlier ones, or None if an eigenvalue is negative."""
    if _is_large(cov) and 0 not in (pivots := pivots_of(sp.Matrix(cov), rounded=True)):
        return pivots
    return pivots_in_order(sp.Matrix(cov))


def _needs_matrices(centre: Any, spread: Any) -> bool:
    """Whether the arguments are matrix expressions, or so many floats that they are best kept in arrays."""
    if not all(points.is_sequence(part) and not hasattr(part, "_words") for part in (centre, spread)):
        return centre is not None
    size = len(centre)
    if (
        len(spread) == size > 1
        and not isinstance(spread, sp.MatrixBase)
        and not points.is_sequence(next(iter(spread)))
    ):
        return True  # a diagonal
    if size <= MOST_EXACT:
        return False
    arrays = [
        np.asarray(part) if containers.is_array(part) else np.array(part, object) for part in (centre, spread)
    ]
    if any(array.dtype == object and any(map(_has_variable, array.flat)) for array in arrays):
        return not is_reading() and has_float(*arrays)
    return has_float(*arrays)


def _has_variable(entry: Any) -> bool:
    return isinstance(entry, sp.Basic) and bool(entry.free_symbols)


def _without_rounding(cov: Square) -> Square:
    """A covariance of floats that rounding has given a negative eigenvalue, as the singular one beside it."""
    array = np.array([[float(as_fraction(entry)) for entry in row] for row in cov])  # type: ignore[arg-type]
    kept: list[int] = []
    left = array.copy()
    for _ in cov:
        shares = np.divide(
            left.diagonal(), array.diagonal(), out=np.zeros(len(cov)), where=array.diagonal() > 0
        )
        if shares[i := int(shares.argmax())] <= _ROUNDING:
            break
        kept.append(i)
        left -= np.outer(left[i], left[i]) / left[i, i]
    if not kept or (np.abs(left) > _ROUNDING * np.sqrt(np.abs(np.outer(*[array.diagonal()] * 2)))).any():
        return cov
    rows = sp.Matrix(cov)[kept, :]
    return _as_square((rows.T * eliminate(rows[:, kept], rows)[1]).applyfunc(fold))


def _as_square(matrix: sp.Matrix) -> Square:
    return tuple(map(tuple, matrix.tolist()))


class _Elliptical(_OnTuples):
    """A law whose density is a function of (x − centre)ᵀ S⁻¹ (x − centre), for a spread S.

    If S is singular, the earliest coordinates that vary freely have such a density, and fix the others.
    """

    #: The names of the centre and the spread.
    names: tuple[str, str]

    def _define_with(self, centre: Any, spread: Any, **others: Any) -> None:
        family, (first, second) = type(self), self.names
        vector, entries = self._vector(centre, first), self._vector(spread, second)
        size, inexact = len(vector), has_float(*points.flatten([centre, spread]), *others.values())
        if len(entries) != size**2:
            raise MeasureError(f"{family.__name__}: {second} must be a {size} × {size} matrix.")
        rows = [entries[i * size : (i + 1) * size] for i in range(size)]
        if any(
            differ(rows[i][j], rows[j][i], inexact)
            if not (rows[i][j] - rows[j][i]).free_symbols
            else sp.expand(rows[i][j] - rows[j][i]) != 0
            for i in range(size)
            for j in range(i)
        ):
            raise MeasureError(f"{family.__name__}: {second} must be symmetric.")
        square = tuple(tuple(rows[max(i, j)][min(i, j)] for j in range(size)) for i in range(size))
        is_rounded = _is_large(square)
        if inexact and all(as_fraction(entry) is not None for entry in entries):
            pivots = _pivots(square)
            if pivots is None or any(as_fraction(pivot) < 0 for pivot in pivots):  # type: ignore[operator]
                square, is_rounded = _without_rounding(square), True
        params = {name: self._exact(value, name) for name, value in others.items()} | {
            first: vector,
            second: square,
        }
        self._become(params, family.requirements(**params), params, inexact)
        if is_rounded:
            self.__dict__["_raw"] = self._raw.marked((ROUNDED,))

    @classmethod
    def _definite(cls, spread: Square) -> list[Requirement]:
        pivots = _pivots(spread) or [sp.S.NegativeOne]
        return [
            (positive(pivot), cls.names[1], "have no negative eigenvalue") for pivot in pivots if pivot != 0
        ]

    @classmethod
    def width(cls, **params: Any) -> int:
        return len(params[cls.names[0]])

    @classmethod
    def mode_of(cls, **params: Any) -> Vector:
        return params[cls.names[0]]

    @staticmethod
    def _chart(
        centre: Vector, spread: Square
    ) -> tuple[tuple[Continuous, ...], Vector, list[sp.Expr], list[sp.Expr]]:
        """The free coordinates, the point, the terms of half the quadratic form, and the pivots."""
        whole, is_large = sp.Matrix(spread), _is_large(spread)
        try:
            free = list(range(len(centre)))
            pivots, precision = eliminate(whole, sp.eye(len(free)), is_large)
        except ZeroDivisionError:
            if not (free := [i for i, pivot in enumerate(_pivots(spread) or ()) if pivot != 0]):
                return (), centre, [], []
            pivots, precision = eliminate(whole[free, free], sp.eye(len(free)))
        x = tuple(Continuous() for _ in free)
        d = [a - centre[i] for a, i in zip(x, free, strict=True)]
        terms = [
            times(sp.S.Half if i == j else sp.S.One, entry, d[i], d[j])
            for i, row in enumerate(precision.tolist())
            for j, entry in enumerate(row[: i + 1])
        ]
        if len(free) == len(centre):
            return x, x, terms, pivots
        shifts = (whole[:, free] * precision).applyfunc(factored) * sp.Matrix(d)
        point = (
            x[free.index(i)] if i in free else fold(sp.expand_mul(c + shifts[i]))
            for i, c in enumerate(centre)
        )
        return x, tuple(point), terms, pivots

    @staticmethod
    def _moved(piece: Piece, weight: sp.Expr, facts: Facts) -> tuple[Vector, Square, sp.Expr] | None:
        """The mean and covariance of an affine point under a Gaussian weight, and the log of its peak."""
        x = piece.variables
        if piece.where or not all(isinstance(v, Continuous) for v in x):
            return None
        rows = [terms_in(entry, *x) for entry in piece.point]
        if not all(row.keys() <= {sp.S.One, *x} for row in rows) or not (
            found := closed_form.quadratic_form(weight, x, facts)
        ):
            return None
        _, precision, slope = found
        if not all(map(facts.is_positive, pivots_of(precision, facts.is_rounded))):
            return None
        A = sp.Matrix([[row.get(v, 0) for v in x] for row in rows])
        moments = eliminate(precision, slope.row_join(A.T), facts.is_rounded)[1]
        rise = (slope.T * moments[:, 0])[0] / 2
        moments = moments if piece.point == x else A * moments
        mean = tuple(moments[i, 0] + row.get(sp.S.One, 0) for i, row in enumerate(rows))
        return mean, _as_square(moments[:, 1:]), rise

    @classmethod
    def marginal_of(cls, indices: tuple[int, ...], **params: Any) -> Form | None:
        centre, spread = (params[name] for name in cls.names)
        if len(indices) > 1:
            kept = (
                tuple(centre[i] for i in indices),
                tuple(tuple(spread[i][j] for j in indices) for i in indices),
            )
            return Member(Law(cls, params | dict(zip(cls.names, kept, strict=True))))
        mean, variance = centre[indices[0]], spread[indices[0]][indices[0]]
        if variance == 0:
            return None
        if "df" in params:
            return Member(
                Law(StudentT, {"df": params["df"], "loc": mean, "scale": power(variance, sp.S.Half)})
            )
        return Member(Law(Normal, Normal.standard({"mean": mean, "var": variance}, None)))


def _centred_draws(rng: np.random.Generator, size: int, cov: np.ndarray) -> np.ndarray:
    try:
        return rng.multivariate_normal(np.zeros(len(cov)), cov, size, method="cholesky")
    except np.linalg.LinAlgError:  # it is singular
        values, vectors = np.linalg.eigh(cov)
        values[values < _ROUNDING * values[-1]] = 0
        return rng.standard_normal((size, len(cov))) @ (vectors * np.sqrt(values)).T


class MultivariateNormal(_Elliptical):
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
        return matrices.normal(mean, cov) if _needs_matrices(mean, cov) else super().__new__(cls)

    def __init__(self, mean: Any, cov: Any) -> None:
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
        return mean + _centred_draws(rng, size, cov)


class MultivariateStudentT(_Elliptical):
    """The law of loc + Z·√(df/V), for Z normal with the covariance `shape` and V an independent χ²(df).

    It takes lists, arrays and matrix expressions as `MultivariateNormal` does.

    Examples
    --------
    >>> bm.MultivariateStudentT(4, [1, 2], [[4, 3], [3, 9]]).marginal(1)
    StudentT(4, loc=2, scale=3)
    """

    names = ("loc", "shape")

    def __new__(cls, df: Any = None, loc: Any = None, shape: Any = None) -> Any:
        return matrices.student(df, loc, shape) if _needs_matrices(loc, shape) else super().__new__(cls)

    def __init__(self, df: Any, loc: Any, shape: Any) -> None:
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
            "shape": _as_square(sp.Matrix(cov) * (least / df)),
        }

    @staticmethod
    def covariance_of(df: sp.Expr, loc: Vector, shape: Square) -> Square | None:
        if not facts_of().is_positive(df - 2):
            return None
        return tuple(tuple(factored(entry * df / (df - 2)) for entry in row) for row in shape)

    @staticmethod
    def draw(rng: np.random.Generator, size: int, df: Any, loc: Any, shape: Any) -> np.ndarray:
        return loc + _centred_draws(rng, size, shape) / np.sqrt(rng.chisquare(df, (size, 1)) / df)


@divergences.entropy.rule(15, on=Member)
def entropy_of_student(form: Member) -> sp.Expr | None:
    return matrices.entropy(form) if form.law.family is MultivariateStudentT else None
