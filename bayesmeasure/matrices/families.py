"""The constructors of laws in matrix form."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import Function, Matrix, Scalar, containers
from bayesmeasure.matrices import laws
from bayesmeasure.matrices.algebra import Reader, Vector, Words, definite, floats, is_variable, shown
from bayesmeasure.matrices.forms import Whole, measure_for
from bayesmeasure.matrices.network import Network, Style, lifted
from bayesmeasure.matrices.squares import affine
from bayesmeasure.measures import OVER_COLUMNS, Measure, product
from bayesmeasure.measures.families.family import Family
from bayesmeasure.measures.families.multivariate import MultivariateNormal, MultivariateStudentT
from bayesmeasure.measures.terms import Form
from bayesmeasure.regions import Conjunction, facts_of, positive
from bayesmeasure.symbolic import is_expression

__all__ = ["InverseWishart", "MultivariateNormal", "MultivariateStudentT", "Wishart"]


def _above(df: sp.Expr, least: sp.Expr, role: str) -> Conjunction:
    if (holds := facts_of().holds(needed := positive(df - least))) is False:
        raise MeasureError(f"{role}: df must be greater than {least}, but df = {df}.")
    return () if holds else (needed,)


def _centre_and_spread(
    centre: Matrix, spread: Matrix, roles: list[str], reader: Reader
) -> tuple[Words, Words, Style]:
    column = reader.matrix(centre, roles[0])
    if column.shape[0] == 1 and not is_expression(centre):
        column = column.T
    if column.shape[1] != 1:
        raise MeasureError(f"{roles[0]} must be a column, not a {shown(column.shape)} matrix.")
    matrix = definite.covariance(spread, roles[1], column.shape[0], reader)
    named = any(
        isinstance(s, sp.MatrixSymbol) and not is_variable(s) for s in column.symbols | matrix.symbols
    )
    return column, matrix, "expression" if named or not containers.is_sequence(centre) else "tuple"


def normal(mean: Matrix, cov: Matrix) -> Measure:
    """`MultivariateNormal` for matrix expressions and large arrays."""
    reader, roles = Reader(), ["MultivariateNormal: mean", "MultivariateNormal: cov"]
    centre, spread, style = _centre_and_spread(mean, cov, roles, reader)
    conditions = definite.required(spread, roles[1], reader.inexact, singular=True)
    return measure_for(Network.of(laws.Normal(centre, spread), style, conditions, reader.inexact))


def student(df: Scalar, loc: Matrix, shape: Matrix) -> Measure:
    """`MultivariateStudentT` for matrix expressions and large arrays."""
    reader, roles = Reader(), ["MultivariateStudentT: loc", "MultivariateStudentT: shape"]
    df = reader.scalar(df, "MultivariateStudentT: df")
    centre, spread, style = _centre_and_spread(loc, shape, roles, reader)
    conditions = _above(df, sp.S.Zero, "MultivariateStudentT")
    conditions += definite.required(spread, roles[1], reader.inexact, singular=True)
    return measure_for(Network.of(laws.Student(df, centre, spread), style, conditions, reader.inexact))


def _wishart(name: str, df: Scalar, scale: Matrix, inverse: bool) -> Measure:
    reader = Reader()
    df, matrix = reader.scalar(df, f"{name}: df"), definite.covariance(scale, f"{name}: scale", None, reader)
    conditions = _above(df, matrix.shape[0] - 1, name) + definite.required(
        matrix, f"{name}: scale", reader.inexact
    )
    style: Style = "expression" if is_expression(scale) else "entries"
    return measure_for(Network.of(laws.Wishart(df, matrix, inverse), style, conditions, reader.inexact))


class Wishart(Family):
    """The law of x₁x₁ᵀ + … + x_df x_dfᵀ, for independent centred normal vectors with the covariance `scale`.

    Its point is a d × d matrix, and `df` may be any number above d − 1. The density is against Lebesgue
    measure on the entries on and above the diagonal.

    Examples
    --------
    >>> bm.Wishart(4, [[2, 1], [1, 3]]).mean().tolist()
    [[8, 4], [4, 12]]
    """

    def __new__(cls, df: Scalar, scale: Matrix) -> Measure:  # type: ignore[misc]
        return _wishart("Wishart", df, scale, inverse=False)


class InverseWishart(Family):
    """The law of W⁻¹, where W is `Wishart` with the inverse of `scale`.

    Examples
    --------
    >>> d = sp.Symbol("d", integer=True, positive=True)
    >>> bm.InverseWishart(d + 3, sp.MatrixSymbol("S", d, d)).mean()
    (1/2)*S
    """

    def __new__(cls, df: Scalar, scale: Matrix) -> Measure:  # type: ignore[misc]
        return _wishart("InverseWishart", df, scale, inverse=True)


@OVER_COLUMNS.rule(20)
def over_a_vector(f: Function, columns: Sequence[Any]) -> Form | None:
    """⊗ᵢ f(vᵢ, zᵢ, …), for one column v that is affine in the variables, such as ``X @ w``."""
    if len(places := [i for i, column in enumerate(columns) if isinstance(column, Vector)]) != 1:
        return None
    (i,), entry = places, sp.Dummy(real=True)
    vector, data = columns[i], [*columns[:i], *columns[i + 1 :]]
    if data:
        rows = product(partial(_with_entry, f.function, i, entry), *data)
    else:
        rows = f.function(entry) ** len(vector)
    if not isinstance(law := (network := lifted(rows._form)).law, laws.Normal) or entry in law.cov.symbols:
        return None
    parts = affine(law.mean, {entry})
    slope = parts.get(entry, Words.zero(len(vector)))
    if slope.symbols or np.ptp(slopes := floats.floats(slope)):
        return None  # the slope differs from row to row
    mean = vector._words * Reader().scalar(slopes[0, 0]) + parts[None]
    return Whole(
        Network.of(
            laws.Normal(mean, law.cov), "tuple", network.conditions, network.inexact or vector._inexact
        )
    )


def _with_entry(f: Any, place: int, entry: sp.Expr, *row: Any) -> Any:
    return f(*row[:place], entry, *row[place:])
