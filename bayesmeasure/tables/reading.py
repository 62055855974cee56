"""A user's list, array or data frame of points, read into one column for each coordinate."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesmeasure.core import MeasureError
from bayesmeasure.domains import containers, points
from bayesmeasure.tables.column import Column, column_of
from bayesmeasure.tables.partition import Partition


def _of_labels(rows: Any) -> Column | None:
    """Strings or dates, each distinct one read only once. None for anything else."""
    kind = rows.dtype.kind if isinstance(rows, np.ndarray) else "O"
    if not len(rows) or kind in "biufc":
        return None
    if kind in "USmM":
        levels = Partition.by_bytes(rows)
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


def columns_of(
    rows: Any, read: Callable[[Any], Column] = column_of, role: str = "The points"
) -> tuple[Column, ...]:
    """One column for each coordinate of some points."""
    if not containers.is_array(rows):
        rows = rows if isinstance(rows, list | range) else list(rows)
    elif (named := containers.named_columns(rows)) is not None:  # each column of a frame has its own type
        return tuple(column for _, part in named for column in columns_of(part, read, role))
    elif hasattr(rows, "factorize") and rows.ndim == 1 and rows.dtype.kind in "OmM" and rows.dtype != object:
        codes, distinct = rows.factorize()  # pandas is quick to number categories, strings and times
        if (codes < 0).any():
            raise containers.missing(role, int(codes.argmin()))
        return tuple(column.take(codes) for column in columns_of(list(distinct), read, role))
    elif (rows := containers.as_array(rows, role)).ndim == 2:
        return tuple(column for part in rows.T for column in columns_of(part, read, role))
    elif rows.ndim != 1:
        raise MeasureError(f"One row per point is needed, not an array of shape {rows.shape}.")
    if (labels := _of_labels(rows)) is not None:
        return (labels,)
    if isinstance(rows, range) or (isinstance(rows, np.ndarray) and rows.dtype != object):
        return (read(rows),)
    rows = list(rows)
    if not any(map(points.is_sequence, containers.one_of_each_type(rows))):
        return (read(rows),)
    flat = set(map(type, rows)) == {tuple} and {type(e) for row in rows for e in row} <= {int, float, str}
    rows = rows if flat else [points.flatten(row) for row in rows]
    if len(lengths := sorted(set(map(len, rows)))) > 1:
        raise MeasureError(
            f"The points must have one number of coordinates, not {lengths[0]} and {lengths[1]}."
        )
    return tuple(map(read, zip(*rows, strict=True)))
