"""A user's list, array or data frame of points, read into one column for each coordinate."""

import math
from typing import Any

import numpy as np

from bayesmeasure.errors import MeasureError
from bayesmeasure.measures import points
from bayesmeasure.measures.finite.column import Column, column_of
from bayesmeasure.measures.finite.partition import Partition
from bayesmeasure.measures.finite.rows import concatenate


def _of_labels(rows: Any) -> Column | None:
    """Strings, dates or categories, each distinct one read only once. None for anything else."""
    kind = getattr(getattr(rows, "dtype", None), "kind", "O")
    if not len(rows) or kind in "iufc" or np.ma.is_masked(rows):
        return None
    if hasattr(rows, "factorize") and rows.dtype != object:  # pandas, whose code for a missing value is −1
        codes, distinct = rows.factorize()
        found = columns_of(np.asarray(distinct))
        if len(found) != 1:
            return None
        return (concatenate([*found, column_of([math.nan])]) if codes.min() < 0 else found[0]).take(codes)
    if kind in "USmM":
        levels = Partition.by_bytes(rows := np.asarray(rows))
        return column_of(rows[levels.firsts]).take(levels.labels)
    if type(next(iter(rows))) is not str:
        return None
    rows = rows.tolist() if hasattr(rows, "tolist") else rows
    try:
        levels = Partition.by_hash(rows)
    except TypeError:  # there is a list among them
        return None
    distinct = [rows[i] for i in levels.firsts.tolist()]
    return column_of(distinct).take(levels.labels) if set(map(type, distinct)) == {str} else None


def columns_of(rows: Any) -> tuple[Column, ...]:
    """One column for each coordinate of some points."""
    if (axes := getattr(rows, "ndim", None)) is None:
        rows = rows if isinstance(rows, list | range) else list(rows)
    elif axes == 2 and hasattr(rows, "iloc"):  # each column of a data frame has its own type
        return tuple(column for _, part in rows.items() for column in columns_of(part))
    elif axes == 2:
        array = rows if np.ma.is_masked(rows) else np.asarray(rows)
        return tuple(column for part in array.T for column in columns_of(part))
    elif axes != 1:
        raise MeasureError(f"One row per point is needed, not an array of shape {rows.shape}.")
    if (labels := _of_labels(rows)) is not None:
        return (labels,)
    if isinstance(rows, range) or getattr(getattr(rows, "dtype", None), "kind", "O") != "O":
        return (column_of(rows),)
    rows = list(rows)
    one_of_each_type = dict(zip(map(type, rows), rows, strict=True)).values()
    if not any(map(points.is_sequence, one_of_each_type)):
        return (column_of(rows),)
    flat = set(map(type, rows)) == {tuple} and {type(e) for row in rows for e in row} <= {int, float, str}
    rows = rows if flat else [points.flatten(row) for row in rows]
    if len(lengths := sorted(set(map(len, rows)))) > 1:
        raise MeasureError(
            f"The points must have one number of coordinates, not {lengths[0]} and {lengths[1]}."
        )
    return tuple(map(column_of, zip(*rows, strict=True)))
