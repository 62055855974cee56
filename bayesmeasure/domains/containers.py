"""The one reader of containers: lists, views, arrays, and the series and frames of any library.

It knows them by what they can do, and imports none of those libraries. Entries are read by position.
"""

from collections.abc import Hashable, Iterable, MappingView, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError
from bayesmeasure.symbolic import widened

#: The names that pandas, polars and pyarrow give to the result of ``value_counts``.
_TALLIES = ("count", "proportion", "counts")


@cache
def _holds_entries(kind: type) -> bool:
    if issubclass(kind, str | bytes | np.generic):
        return False
    if issubclass(kind, sp.MatrixExpr):  # a matrix expression is one coordinate
        return issubclass(kind, sp.MatrixBase)
    return issubclass(kind, Sequence | MappingView | sp.Tuple | sp.MatrixBase) or hasattr(kind, "__array__")


def is_sequence(value: object) -> bool:
    """Whether `value` holds several entries in order: a tuple, list, range, view, array, series or frame."""
    kind: type = type(value)
    return _holds_entries(kind) and getattr(value, "ndim", 1) > 0


def is_array(value: object) -> bool:
    """Whether `value` is an array, a series or a frame."""
    return is_sequence(value) and hasattr(value, "__array__") and not isinstance(value, sp.MatrixBase)


def missing(role: str, position: int | None = None) -> MeasureError:
    """The error for an entry that has no value."""
    place = "" if position is None else f", but the entry at position {position} is missing"
    return MeasureError(f"{role} must have no missing values{place}. Leave them out, or fill them in.")


def is_missing(entry: object) -> bool:
    """Whether the entry is a library's mark for no value. None and NaN are not: they have other uses."""
    if isinstance(entry, np.datetime64 | np.timedelta64):
        return bool(np.isnat(entry))
    return entry is np.ma.masked or type(entry).__name__ in ("NAType", "NaTType")


def named_columns(frame: Any) -> list[tuple[Any, Any]] | None:
    """The name and the entries of each column, or None if this is no frame."""
    if hasattr(frame, "iloc"):
        return list(frame.items()) if frame.ndim == 2 else None
    if isinstance(frame, np.ndarray):
        names = frame.dtype.names
    else:
        names = getattr(frame, "column_names", None) or getattr(frame, "columns", None)
    return None if names is None else [(name, frame[name]) for name in names]


def as_array(values: Any, role: str) -> np.ndarray:
    """An array, series or frame as a plain array, perhaps without a copy. Each entry keeps its value."""
    if columns := named_columns(values):
        parts = [as_array(column, role) for _, column in columns]
        kinds = {part.dtype.kind for part in parts}
        small = all(np.abs(part).max(initial=0) < 2**53 for part in parts if part.dtype.kind in "iu")
        if not (len(kinds) == 1 or (kinds <= set("biuf") and small)):
            parts = [np.fromiter(entries_of(part), object, len(part)) for part in parts]
        return np.column_stack(parts)
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise missing(role, int(np.argmax(values.mask)))
    array = np.asarray(values)
    if array.dtype.kind == "f" and array.dtype != float:
        return np.asarray(widened(array))
    if array.dtype.kind in "mM" and np.isnat(array).any():
        raise missing(role, int(np.argmax(np.isnat(array))))
    if array.dtype.kind in "mM" and not isinstance(values, np.ndarray):  # times keep their library's type
        listed = (
            getattr(values, name) for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name)
        )
        return np.fromiter(to(), object) if (to := next(listed, None)) else array
    if array.dtype == object and not isinstance(values, np.ndarray):
        entries = array.ravel().tolist()
        types = set(map(type, entries))
        for i, entry in enumerate(() if types <= {str, int, bool} else entries):
            if entry is None or is_missing(entry) or (type(entry) is float and np.isnan(entry)):
                raise missing(role, i)
    return array


def entries_of(values: Any, role: str = "A point") -> Sequence[Any]:
    """The entries of a container. Those of a frame are its rows."""
    if not is_array(values):
        return values if isinstance(values, list | tuple | range) else list(values)
    array = as_array(values, role)
    # As Python's objects, times in nanoseconds would be plain integers.
    return list(array) if array.dtype.kind in "mM" else array.tolist()


def one_of_each_type(entries: Sequence[Any] | np.ndarray) -> Iterable[Any]:
    """An entry of each type that occurs, so that a long list is quick to look over."""
    return (
        entries[:1]
        if len(set(map(type, entries))) == 1
        else dict(zip(map(type, entries), entries, strict=True)).values()
    )


def in_order(members: Iterable[Hashable]) -> list[Any]:
    """The members of a set in an order that is the same in every run, as that of their hashes is not."""

    def rank(member: Any) -> tuple[Any, ...]:
        if isinstance(member, tuple | frozenset):
            return 2, [rank(part) for part in (member if isinstance(member, tuple) else in_order(member))]
        return (0, member) if isinstance(member, Real) else (1, type(member).__name__, str(member))

    return sorted(members, key=rank)


def holds_weights(values: Any) -> bool:
    """Whether a series or frame seems to give a weight for each label, as ``value_counts`` does."""
    if (columns := named_columns(values)) is not None:
        return len(columns) > 1 and columns[-1][0] in _TALLIES
    if not hasattr(values, "iloc") or values.dtype.kind not in "iuf":
        return False
    labels = values.index
    by_position = labels.dtype.kind == "M" or (labels.dtype.kind in "iu" and labels.name is None)
    return not by_position or (values.name in _TALLIES and type(labels).__name__ != "RangeIndex")
