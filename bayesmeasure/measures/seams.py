"""A density on a seam between its sheets, such as an axis after a change to polar coordinates.

A seam is null, so any value there gives a density. Users expect the continuous one: the value
that the sheets on all sides of the point tend to.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.calculus.algebra import substitute
from bayesmeasure.calculus.facts import facts_of
from bayesmeasure.calculus.pieces import defined
from bayesmeasure.calculus.probing import differ
from bayesmeasure.calculus.results import decide
from bayesmeasure.calculus.tidy import tidy
from bayesmeasure.measures.points import Coordinates
from bayesmeasure.measures.sheets import Sheet, positions

_STEP = sp.Rational(1, 10**40)
_UNDEFINED = (sp.nan, sp.zoo, sp.AccumBounds)


def across_seam(sheets: Sequence[Sheet], x: Coordinates) -> sp.Expr | None:
    """The limit of the density at a point of a seam. None if x is on none, or the sides disagree."""
    sheets = [sheet for sheet in sheets if set(sheet.kinds) == {"lebesgue"} and not sheet.fibre.variables]
    values = dict(zip(positions(len(x)), x, strict=True))
    gaps = [substitute(c.expr, values) for sheet in sheets for c in sheet.fibre.where]
    if len(sheets) < 2 or not any(gap == 0 or gap.has(*_UNDEFINED) for gap in gaps):
        return None
    limits = []
    for side in (1, -1):
        # The direction is one that no seam is likely to run along.
        near = {y: entry + side * _STEP / (2 * i + 7) for i, (y, entry) in enumerate(values.items())}
        fibres = [sheet.fibre for sheet in sheets if all(map(decide, defined(sheet.fibre.where, near)))]
        limits.append(sp.Add(*(substitute(tidy(f.weight, facts_of(f.where)), values) for f in fibres)))
    return None if sp.Tuple(*limits).has(*_UNDEFINED) or differ(limits[0], limits[1], False) else limits[0]
