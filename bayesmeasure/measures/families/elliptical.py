"""What families on tuples share, and what the normal and Student ones do: a centre and a spread."""

# mypy: disable-error-code="override"

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import differ
from bayesmeasure.callables import is_reading
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import containers, points
from bayesmeasure.integration import closed_form
from bayesmeasure.measures.families.family import (
    Family,
    Requirement,
)
from bayesmeasure.measures.families.line import Normal, StudentT
from bayesmeasure.measures.terms import Form, Law, Member
from bayesmeasure.regions import ROUNDED, Facts, Piece, positive, terms_in
from bayesmeasure.symbolic import (
    Continuous,
    Held,
    as_fraction,
    eliminate,
    factored,
    fold,
    has_float,
    pivots_in_order,
    pivots_of,
    power,
    times,
)

Vector = tuple[sp.Expr, ...]
Square = tuple[Vector, ...]
#: The most coordinates for which a covariance of floats is inverted exactly.
MOST_EXACT = 12
#: What is left of a variance, as a share of it, when rounding alone keeps it from 0.
_ROUNDING = 1e-13


class OnTuples(Family):
    variable = None

    def _vector(self, value: Any, name: str, least: int = 1) -> Vector:
        if not points.is_sequence(value):
            raise TypeError(f"{type(self).__name__}: {name} must be a sequence of numbers, not {value!r}.")
        if len(vector := self._exact(points.flatten(value), name)) < least:
            raise MeasureError(f"{type(self).__name__}: {name} must have at least {least} entries.")
        return vector


def _is_large(cov: Square) -> bool:
    """Whether it holds floats, and too many for exact arithmetic."""
    return len(cov) > MOST_EXACT and any(entry.has(Held) for row in cov for entry in row)


def _pivots(cov: Square) -> list[sp.Expr] | None:
    """The variance of each coordinate given the earlier ones, or None if an eigenvalue is negative."""
    if _is_large(cov) and 0 not in (pivots := pivots_of(sp.Matrix(cov), rounded=True)):
        return pivots
    return pivots_in_order(sp.Matrix(cov))


def needs_matrices(centre: Any, spread: Any) -> bool:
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
    return as_square((rows.T * eliminate(rows[:, kept], rows)[1]).applyfunc(fold))


def as_square(matrix: sp.Matrix) -> Square:
    return tuple(map(tuple, matrix.tolist()))


class Elliptical(OnTuples):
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
        return mean, as_square(moments[:, 1:]), rise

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


def centred_draws(rng: np.random.Generator, size: int, cov: np.ndarray) -> np.ndarray:
    try:
        return rng.multivariate_normal(np.zeros(len(cov)), cov, size, method="cholesky")
    except np.linalg.LinAlgError:  # it is singular
        values, vectors = np.linalg.eigh(cov)
        values[values < _ROUNDING * values[-1]] = 0
        return rng.standard_normal((size, len(cov))) @ (vectors * np.sqrt(values)).T
