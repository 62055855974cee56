"""Gaussian elimination: A = LU, whose pivots are all positive exactly when a symmetric A is definite."""

import decimal
import math
from fractions import Fraction

import numpy as np
import sympy as sp

from bayesmeasure.core import check, spend
from bayesmeasure.symbolic.algebra import as_fraction, fold, from_fraction
from bayesmeasure.symbolic.nodes import Held
from bayesmeasure.symbolic.ratios import factored

#: A rounded elimination carries this many digits, and takes a pivot that has lost `_LOST` of them for 0.
_DIGITS, _LOST = 56, 36


def eliminate(matrix: sp.Matrix, right: sp.Matrix, rounded: bool = False) -> tuple[list[sp.Expr], sp.Matrix]:
    """The pivots, and matrix⁻¹ · right. A row swap shows as a pivot 0.

    Exact entries grow with each step, so a large definite matrix of floats is better `rounded`.

    Raises
    ------
    ZeroDivisionError
        If the matrix is singular.
    """
    rows = [[*a, *b] for a, b in zip(matrix.tolist(), right.tolist(), strict=True)]
    numbers = [[value for entry in row if (value := as_fraction(entry)) is not None] for row in rows]
    if all(len(found) == len(row) for found, row in zip(numbers, rows, strict=True)):
        pivots, solution = _in_decimals(numbers) if rounded else _in_integers(numbers)
        write = from_fraction if rounded or matrix.has(Held) or right.has(Held) else sp.Rational
        return list(map(write, pivots)), sp.Matrix(*right.shape, [write(e) for row in solution for e in row])
    if rounded and all(as_fraction(entry) is not None for entry in matrix):
        found, inverse = eliminate(matrix, sp.eye(len(rows)), rounded)
        return found, (inverse * right).applyfunc(fold)
    return _in_formulas(rows)


def pivots_of(matrix: sp.Matrix, rounded: bool = False) -> list[sp.Expr]:
    """The pivots, or a single 0 if the matrix is singular. For a covariance they are the variances of each
    coordinate given the earlier ones.
    """
    try:
        return eliminate(matrix, sp.zeros(matrix.rows, 0), rounded)[0]
    except ZeroDivisionError:
        return [sp.S.Zero]


def _in_formulas(rows: list[list[sp.Expr]]) -> tuple[list[sp.Expr], sp.Matrix]:
    rows, d, pivots = [[factored(entry) for entry in row] for row in rows], len(rows), []
    for i in range(d):
        if (j := next((j for j in range(i, d) if rows[j][i] != 0), None)) is None:
            raise ZeroDivisionError("The matrix is singular.")
        pivots.append(rows[i][i])
        rows[i], rows[j] = rows[j], rows[i]
        rows[i] = [factored(entry / rows[i][i]) for entry in rows[i]]
        for j, row in enumerate(rows):
            if j != i and row[i] != 0:
                pairs = zip(row, rows[i], strict=True)
                rows[j] = [a if b == 0 else factored(a - row[i] * b) for a, b in pairs]
    return pivots, sp.Matrix([row[d:] for row in rows])


def _in_integers(numbers: list[list[Fraction]]) -> tuple[list[Fraction], list[list[Fraction]]]:
    """Each entry stays a minor, so each division is exact (Bareiss)."""
    d, pivots, last = len(numbers), [], 1
    scales = [math.lcm(*(entry.denominator for entry in row)) for row in numbers]
    rows = [[int(entry * scale) for entry in row] for row, scale in zip(numbers, scales, strict=True)]
    for i in range(d):
        if (j := next((j for j in range(i, d) if rows[j][i]), None)) is None:
            raise ZeroDivisionError("The matrix is singular.")
        pivots.append(Fraction(rows[i][i], last * scales[i]))
        rows[i], rows[j] = rows[j], rows[i]
        pivot = rows[i][i]
        spend((d - i) * (len(rows[i]) - i) * (100 + pivot.bit_length() ** 1.6 / 100))
        for row in rows[i + 1 :]:
            row[i:] = [(pivot * a - row[i] * b) // last for a, b in zip(row[i:], rows[i][i:], strict=True)]
        last = pivot
    solution: list[list[int]] = [[] for _ in range(d)]  # times the determinant
    for i in reversed(range(d)):
        for c, entry in enumerate(rows[i][d:]):
            known = sum(rows[i][j] * solution[j][c] for j in range(i + 1, d))
            solution[i].append((last * entry - known) // rows[i][i])
    return pivots, [[Fraction(entry, last) for entry in row] for row in solution]


def _in_decimals(numbers: list[list[Fraction]]) -> tuple[list[Fraction], list[list[Fraction]]]:
    """A definite matrix needs no row swaps to be stable."""
    d = len(numbers)
    with decimal.localcontext(decimal.Context(prec=_DIGITS)):
        rows = np.array([[decimal.Decimal(e.numerator) / e.denominator for e in row] for row in numbers])
        least = np.abs(rows.diagonal()) * decimal.Decimal(10) ** -_LOST
        for i in range(d):
            if abs(rows[i, i]) <= least[i]:
                raise ZeroDivisionError("The matrix is singular.")
            rows[i + 1 :, i:] -= np.outer(rows[i + 1 :, i] / rows[i, i], rows[i, i:])
        solution = rows[:, d:]
        for i in reversed(range(d)):
            solution[i] /= rows[i, i]
            solution[:i] -= np.outer(rows[:i, i], solution[i])
    return list(map(Fraction, rows.diagonal())), [list(map(Fraction, row)) for row in solution]


def pivots_in_order(matrix: sp.Matrix) -> list[sp.Expr] | None:
    """The variance of each coordinate given the earlier ones, for a covariance that may be singular.

    A coordinate that the earlier ones fix has 0. None if such a coordinate still covaries with a later
    one, which shows a negative eigenvalue.
    """
    if 0 not in (pivots := pivots_of(matrix)):
        return pivots
    rows, pivots = matrix.tolist(), []
    while rows:
        (pivot, *first), *rest = rows
        pivots.append(pivot := factored(pivot))
        if pivot == 0 and any(factored(entry) != 0 for entry in first):
            return None
        check(30 * len(rows) ** 2)
        ratios = [factored(entry / pivot) if pivot != 0 else 0 for entry in first]
        rows = [[factored(a - row[0] * b) for a, b in zip(row[1:], ratios, strict=True)] for row in rest]
    return pivots
