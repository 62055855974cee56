"""The version of a density on a seam between its sheets: f(x) = the largest of its limits at x.

A seam is null, so any value there gives a density. This one is the continuous version if there is
one, the one-sided limit at an end of the support, and the same however the measure was written.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers import approximate, decide
from bayesmeasure.core import UndecidedError, remembered
from bayesmeasure.domains import Coordinates
from bayesmeasure.measures.terms import Sheet, position, positions
from bayesmeasure.regions import (
    BRANCHING,
    ROUNDING,
    ZERO,
    Case,
    Constraint,
    End,
    Facts,
    Piece,
    at,
    defined,
    facts_of,
    is_constant,
    nodes_in,
    slices,
    zero,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Continuous, Numerical, Variable, as_fraction, substitute

_STEP = sp.Rational(1, 10**40)
_UNDEFINED = (sp.nan, sp.zoo, sp.AccumBounds)
_JUMPING = (sp.Piecewise, sp.sign, sp.Heaviside)
#: A weight is split at its jumps if it branches in at most so many places, as the cases may multiply.
_FEW_BRANCHES = 6
#: A point is approached from every orthant in up to so many coordinates, and beyond that from two.
_FEW_COORDINATES = 4
_Y, _LINE = position(0), ("lebesgue",)


class _Span(NamedTuple):
    """A fibre that is smooth on an interval, with the lower end under 1 and the upper under −1."""

    fibre: Piece
    ends: dict[int, End]

    def sheet(self, closed: bool = False) -> Sheet:
        bounds = (
            Constraint(side * (_Y - end.value), ">=" if closed or end.closed else ">")
            for side, end in self.ends.items()
            if not end.value.is_infinite
        )
        return Sheet(("lebesgue",), self.fibre._replace(where=(*bounds, *self.fibre.where)))

    def limit(self, side: int, facts: Facts) -> sp.Expr | None:
        """The weight's limit at an end, or None if it is not found."""
        try:
            fibre = self.sheet(closed=True).at((self.ends[side].value,), facts.given(*self.fibre.where))
        except UndecidedError:
            return None
        return sp.S.Zero if fibre is None else fibre.weight


@remembered(256)
def joined(sheets: tuple[Sheet, ...], facts: Facts) -> tuple[Sheet, ...]:
    """Sheets on the line, with each end given to the side on which the density is larger."""
    spans: list[_Span] = []
    others = []
    for sheet in sheets:
        try:
            if sheet.kinds == _LINE and sheet.fibre.weight is not sp.oo:
                spans += list(_spans(sheet.fibre, facts))
                continue
        except UndecidedError:
            pass  # its ends are not known, so they stay as they were written
        others.append(sheet)
    seams: dict[Hashable, dict[int, list[_Span]]] = defaultdict(lambda: {1: [], -1: []})
    for span, side in product(spans, (1, -1)):
        if not (end := span.ends[side].value).is_infinite:
            seams[_place(end)][side].append(span)
    for seam in seams.values():
        others += _share_out(seam, facts)
    return (*(span.sheet() for span in spans), *others)


def _spans(fibre: Piece, facts: Facts) -> Iterator[_Span]:
    t = Continuous()
    own = tuple(c for c in fibre.where if c.involves(_Y) and not c.involves(*fibre.variables))
    rest = tuple(c for c in fibre.where if c not in own)
    nodes, cases = nodes_in([fibre.weight], BRANCHING, {_Y}), [Case(fibre.weight)]
    if not fibre.variables and len(nodes) <= _FEW_BRANCHES and any(isinstance(n, _JUMPING) for n in nodes):
        cases = list(branches(fibre.weight, {_Y}, facts.given(*fibre.where)))
    for weight, more in cases:
        for where, low, high in slices(at(own + more, {_Y: t}), t, facts.given(*rest)) if weight != 0 else ():
            yield _Span(fibre._replace(where=rest + where, weight=weight), {1: low, -1: high})


def _place(end: sp.Expr) -> Hashable:
    """A key that is the same for one number written in two ways."""
    if (fraction := as_fraction(end)) is not None:
        return fraction
    return float(approximate(end).centre) if is_constant(end) else sp.expand(end)


def _share_out(seam: dict[int, list[_Span]], facts: Facts) -> list[Sheet]:
    """Close the spans on one side of a seam, and open the others.

    Where the parameters decide which side is larger, the result is a sheet that makes up the difference.
    """
    if not all(seam.values()):
        side = 1 if seam[1] else -1
        reached = any(span.ends[side].closed for span in seam[side])
        for span in seam[side]:
            if reached or span.limit(side, facts) not in (0, None):
                span.ends[side] = span.ends[side]._replace(closed=True)
        return []
    spans = seam[1] + seam[-1]
    cases = {frozenset(c for c in s.fibre.where if not c.involves(*s.fibre.variables)) for s in spans}
    if len(cases) > 1:
        return []  # they belong to different values of the parameters, and may never meet
    known, place = facts.given(*cases.pop()), seam[1][0].ends[1].value
    drop = sp.S.Zero if any(span.fibre.variables for span in spans) else _drop(seam, known)
    signs = known.signs(drop)
    if {1, -1} <= signs and is_zero(drop, known):  # the density is continuous there
        signs = ZERO
    larger = -1 if 1 in signs and -1 not in signs else 1
    for side, meeting in seam.items():
        for span in meeting:
            span.ends[side] = span.ends[side]._replace(closed=side == larger)
    if not {1, -1} <= signs or place.has(Variable) or spans[0].fibre.point:
        return []
    return [Sheet(("lebesgue",), Piece((), (zero(_Y - place), *spans[0].fibre.where), sp.Max(drop, 0)))]


def _drop(seam: dict[int, list[_Span]], facts: Facts) -> sp.Expr:
    """The limit from the left less that from the right, or for a number anything of the same sign."""
    limits = {side: [span.limit(side, facts) for span in spans] for side, spans in seam.items()}
    if None in limits[1] + limits[-1] or sp.oo in limits[1]:
        return sp.S.Zero
    if sp.oo in limits[-1]:
        return sp.S.One
    drop = sp.Add(*limits[-1]) - sp.Add(*limits[1])
    if drop.has(Numerical) and not drop.free_symbols:
        centre, radius = approximate(drop)
        return sp.S(int(centre > radius))
    return sp.S.Zero if drop.has(sp.oo) else tidy(drop, facts)


def across_seam(sheets: Sequence[Sheet], x: Coordinates) -> sp.Expr | None:
    """The largest limit of a density at one point. None if x is on no seam, or a limit is not found.

    This serves where the seams cannot be listed: in several coordinates, and at the steps of ⌊·⌋.
    """
    if any(set(sheet.kinds) != {"lebesgue"} or sheet.fibre.variables for sheet in sheets):
        return None
    values = dict(zip(positions(len(x)), x, strict=True))
    roundings = nodes_in([e for sheet in sheets for e in sheet.fibre.expressions], ROUNDING, set(values))
    gaps = (substitute(c.expr, values) for sheet in sheets for c in sheet.fibre.where)
    on_face = (len(x) > 1 or roundings) and any(gap == 0 or gap.has(*_UNDEFINED) for gap in gaps)
    if not on_face and not any(facts_of().is_integer(substitute(_rounded(n), values)) for n in roundings):
        return None
    # The directions are ones that no seam is likely to run along.
    sides = product((1, -1), repeat=len(x)) if len(x) <= _FEW_COORDINATES else [(1,) * len(x), (-1,) * len(x)]
    steps = [_STEP / (2 * i + 7) for i in range(len(x))]
    limits = set()
    for signs, lengths in product(sides, (steps, steps[::-1])):
        near = {y: values[y] + sign * step for y, sign, step in zip(values, signs, lengths, strict=True)}
        fibres = [sheet.fibre for sheet in sheets if all(map(decide, defined(sheet.fibre.where, near)))]
        smooth = {node: _continued(node, near) for node in roundings}
        weights = (tidy(substitute(fibre.weight, smooth), facts_of(fibre.where)) for fibre in fibres)
        if fibres:
            limits.add(sp.Add(*(substitute(weight, values) for weight in weights)))
    if not limits or sp.Tuple(*limits).has(*_UNDEFINED):
        return None
    return max(sp.ordered(limits), key=lambda limit: approximate(limit).centre)


def _rounded(node: sp.Expr) -> sp.Expr:
    """What a rounding node rounds."""
    return node.args[0] / node.args[1] if isinstance(node, sp.Mod) else node.args[0]


def _continued(node: sp.Expr, near: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The smooth formula that a rounding node has around a point."""
    slope = node.args[0] if isinstance(node, sp.Mod | sp.frac) else sp.S.Zero
    return slope + substitute(node - slope, near)
