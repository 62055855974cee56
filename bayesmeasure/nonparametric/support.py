"""The support of α is the set of points that have mass in every neighbourhood."""

from collections.abc import Hashable, Sequence

import sympy as sp

from bayesmeasure.answers import decide
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.measures.densities import support
from bayesmeasure.measures.terms import Form, positions
from bayesmeasure.regions import Constraint, defined, nonnegative
from bayesmeasure.symbolic import Label, Numerical


def outside_support(base: Form, keys: Sequence[Hashable]) -> Coordinates | None:
    """The first of some points that is shown to lie outside the support."""
    if base.size is not None and not base.parameters:
        table = base.table.positive()  # type: ignore[union-attr]
        places = (points.coordinates(key) for key in keys if table.index(key) is None)
        return next((point for point in places if not sp.Tuple(*point).free_symbols), None)
    x, closed = positions(base.dimension), []
    for sheet in base.sheets:
        for where in support(sheet, base.facts):
            known = [c for c in where if not c.expr.has(Numerical)]
            closed.append((sheet.kinds, known if set(sheet.kinds) == {"pinned"} else _closure(known)))
    for point in map(points.coordinates, keys):
        values = dict(zip(x, point, strict=True))
        if not any(
            all(kind == "pinned" or not isinstance(e, Label) for kind, e in zip(kinds, point, strict=True))
            and False not in map(decide, defined(tuple(where), values))
            for kinds, where in closed
        ):
            return point
    return None


def _closure(where: Sequence[Constraint]) -> list[Constraint]:
    return [
        nonnegative(c.expr) if c.relation == ">" else c
        for c in where
        if c.relation not in ("!=", "not integer")
    ]
