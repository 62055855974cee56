"""Columns side by side make rows, as the coordinates of points do. Rows are equal by exact value."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from itertools import accumulate, chain
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.symbolic import substitute
from bayesmeasure.tables.column import (
    WHOLE_FLOAT,
    Column,
    Floats,
    Mixed,
    Ratios,
    Truths,
    as_written,
    column_of,
)
from bayesmeasure.tables.partition import Partition


def rows_of(columns: Sequence[Column], n: int) -> list[Hashable]:
    """The n rows as `points.key` writes them."""
    if len(columns) == 1:
        return columns[0].keys()
    return list(zip(*(column.keys() for column in columns), strict=True)) if columns else [()] * n


def length(*columns: Column) -> int:
    """The length of a result, once constants are stretched."""
    return next((len(column) for column in columns if len(column) != 1), 1)


def level_sets(columns: Sequence[Column], n: int) -> Partition:
    """The partition of n rows into those on which all the columns agree."""
    parts = [column.repeated(n).levels() for column in columns]
    return reduce(Partition.join, parts) if parts else Partition.whole(n)


def row_by_row(function: Callable[..., Any], *columns: Column) -> Column:
    """function(*keys) for each row, worked out once for each distinct row."""
    n = length(*columns)
    rows = level_sets(columns, n)
    distinct = zip(*(column.repeated(n).take(rows.firsts).keys() for column in columns), strict=True)
    found = column_of([function(*row) for row in distinct], any(column.inexact for column in columns))
    return found.take(rows.labels)


def substituted(column: Column, values: Mapping[Any, sp.Expr], inexact: bool = False) -> Column:
    """The column with values for some of its symbols."""
    if column.free_symbols.isdisjoint(values):
        return column
    copies = column.copies()
    found = [substitute(value, values) for value in column.take(copies.firsts).exprs()]
    return column_of(found, column.inexact or inexact).take(copies.labels)


def is_float64(a: Column) -> bool:
    """Whether float64 holds each value exactly."""
    if isinstance(a, Ratios):
        return a.bound <= WHOLE_FLOAT and a.denominator.bit_count() == 1 and a.denominator < 2**900
    return isinstance(a, Floats) and a.exponents is None


def concatenate(columns: Sequence[Column]) -> Column:
    """The columns one after another, with every value kept exactly."""
    inexact = any(column.inexact for column in columns)
    ratios = [column for column in columns if isinstance(column, Ratios)]
    truths = [isinstance(column, Truths) for column in columns if len(column)]
    if truths and all(truths):
        return Truths(np.concatenate([column.data for column in columns]).astype(np.int64))
    if len(ratios) == len(columns) and not any(truths):
        denominator = math.lcm(*(column.denominator for column in ratios))
        return Ratios(np.concatenate([c.over(denominator).data for c in ratios]), denominator, inexact)
    if all(map(is_float64, columns)) and not any(truths):
        whole = any(isinstance(column, Ratios | Mixed) for column in columns)
        return (Mixed if whole else Floats)(np.concatenate([column.floats() for column in columns]))
    parts = [column.split() for column in columns if isinstance(column, Floats)]
    if len(parts) == len(columns):
        return Floats.scaled(*map(np.concatenate, zip(*parts, strict=True)))
    copies = [column.copies() for column in columns]  # each value is read once, however often it occurs
    values = [column.take(same.firsts).keys() for column, same in zip(columns, copies, strict=True)]
    starts = accumulate(map(len, values), initial=0)
    codes = np.concatenate([same.labels + start for same, start in zip(copies, starts, strict=False)])
    return as_written(chain.from_iterable(values), inexact).take(codes)


def where(mask: np.ndarray, a: Column, b: Column) -> Column:
    """a where the mask holds, and b elsewhere."""
    if mask.all() or not mask.any():
        return (a if mask.all() else b).repeated(len(mask))
    rows = np.arange(len(mask))
    return concatenate([a, b]).take(np.where(mask, rows % len(a), len(a) + rows % len(b)))


def spread(values: Column, mask: np.ndarray, otherwise: Column) -> Column:
    """The values in turn where the mask holds, and one other value elsewhere."""
    return concatenate([otherwise, values]).take(np.where(mask, np.cumsum(mask), 0))


def locate(wanted: Sequence[Column], among: Sequence[Column]) -> np.ndarray:
    """For each wanted row, the index of the first equal row among some others, or −1."""
    n, m = len(among[0]), len(wanted[0])
    both = level_sets([concatenate(pair) for pair in zip(among, wanted, strict=True)], n + m)
    first = both.firsts[both.labels[n:]]
    return np.where(first < n, first, -1)
