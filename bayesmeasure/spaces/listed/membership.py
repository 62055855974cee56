"""Which rows of some columns lie in a user's set."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.measures.terms import Region
from bayesmeasure.regions import as_condition, facts_of
from bayesmeasure.tables import (
    Column,
    Objects,
    Ratios,
    Table,
    arithmetic,
    calls,
    columns_of,
    constant,
    locate,
    nodes,
)


def members_of(region: Region, columns: Sequence[Column], n: int) -> np.ndarray:
    """A mask of the n rows."""
    if region.predicate is not None:
        return calls.mask_from(region.predicate, columns, n)
    if isinstance(region.members, set | frozenset):
        if not region.keys:
            return np.zeros(n, bool)
        listed = columns_of(list(region.keys))
        if len(listed) != len(columns):
            raise MeasureError(
                f"The points here have {len(columns)} coordinates, but those of the set have {len(listed)}."
            )
        return locate(columns, listed) >= 0
    if not any(isinstance(column, Objects) for column in columns):
        symbols = tuple(sp.Dummy("x", real=True) for _ in columns)
        try:
            inside = nodes.values_of(
                as_condition(region.at(symbols, facts_of())), dict(zip(symbols, columns, strict=True))
            )
            return arithmetic.compare("!=", inside.repeated(n), constant(0))
        except UndecidedError:  # a set such as ℚ has no formula, and is asked point by point
            pass
    return calls.mask_from(region.as_function(Table(columns, Ratios(np.ones(n, int)))), columns, n)
