"""Disintegration along a map f: the kernel y ↦ μ( · | f = y) with μ = ∫ μ( · | f = y) f_*μ(dy).

Slicing μ along f gives a fibre over each y, weighted by the Jacobian; normalised, it is the
conditional law. Where sheets of different dimensions meet, the lowest has all the mass, as an
atom outweighs any density. This serves conditional laws and expectations, and undominated posteriors.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import partition, total
from bayesmeasure.core import NullSetError
from bayesmeasure.domains import Coordinates, points
from bayesmeasure.integration import integrate
from bayesmeasure.measures.densities.comparison import support
from bayesmeasure.measures.densities.seams import joined
from bayesmeasure.measures.notation import Notation
from bayesmeasure.measures.operations import Degenerate, normalised
from bayesmeasure.measures.terms import Form, Listed, Pieces, Sheet, observed, position, positions, sheets_of
from bayesmeasure.regions import (
    Case,
    Conjunction,
    Constraint,
    Facts,
    Piece,
    Unsolved,
    constant_apart,
    defined,
    narrowed,
    shadow,
    slices,
    smoothed,
    without,
    zero,
)
from bayesmeasure.symbolic import Counted, Discrete, Numerical, Opaque, substitute
from bayesmeasure.tables import Fibres, Table


def _null(y: Coordinates, inexact: bool, infinite: bool = False) -> NullSetError:
    place = Notation(False, inexact).point(y)
    if infinite:
        return NullSetError(
            f"The density of the conditioning variable is infinite at {place}, so the conditional law "
            "is undefined there.",
            "Cinf",
        )
    return NullSetError(
        f"The conditioning variable does not take the value {place}: it is off the support, where any "
        "conditional law would do."
    )


class Disintegration:
    """y ↦ μ( · | f = y), for a measure given as pieces, each with the coordinates of f on it."""

    def __init__(
        self, form: Form, mapped: Sequence[tuple[Piece, Coordinates]], wrap: Callable[[Form], Any]
    ) -> None:
        self.form, self.mapped, self.wrap = form, mapped, wrap
        self.width = len(mapped[0][1]) if mapped else 1
        self.dimension = len(mapped[0][0].point) if mapped else form.dimension

    @cached_property
    def levels(self) -> list[list[Sheet]]:
        """The sheets grouped by kind, the most singular first."""
        groups: dict[Any, list[Sheet]] = {}
        for piece, values in self.mapped:
            for sheet in sheets_of(piece, values, self.form.facts):
                groups.setdefault(sheet.kinds, []).append(sheet)
        return [
            list(joined(tuple(groups[kinds]), self.form.facts))
            for kinds in sorted(groups, key=lambda kinds: (kinds.count("lebesgue"), kinds.count("cantor")))
        ]

    def fibres(self, y: Coordinates, facts: Facts) -> list[Piece]:
        """The unnormalised conditional law at a symbolic y: each sheet, off the supports of the
        more singular ones.
        """
        values, pieces = dict(zip(positions(self.width), y, strict=True)), []
        taken: list[Conjunction] = []
        for sheets in self.levels:
            for sheet in sheets:
                if (fibre := sheet.at(y, facts)) is not None:
                    pieces += [fibre._replace(where=where) for where in without([fibre.where], taken, facts)]
            if sheets is not self.levels[-1]:
                found = (
                    narrowed(defined(w, values), facts) for sheet in sheets for w in support(sheet, facts)
                )
                taken += [where for where in found if where is not None]
        return pieces

    def __call__(self, y: Any) -> Any:
        x = observed(y, self.width, "The value")
        return self.wrap(self.at(x.coordinates, x.inexact))

    def at(self, y: Coordinates, inexact: bool = False) -> Form:
        facts, inexact = self.form.facts, inexact or self.form.inexact

        def law(pieces: list[Piece]) -> Form:
            return normalised(
                Pieces([piece.renamed() for piece in pieces], self.dimension, self.form.conditions, inexact)
            )

        infinite = False
        of_map = any(Piece(piece.variables, point=values).parameters for piece, values in self.mapped)
        if any(entry.free_symbols for entry in y) or self.form.parameters or of_map:
            options = [self.fibres(y, facts)]
        else:
            options = [
                [
                    f
                    for s in _without_common_factor(_in_proportion(sheets, y, facts), facts)
                    if (f := s.at(y, facts, inexact)) is not None
                ]
                for sheets in self.levels
            ]
        for pieces in options:
            try:
                return law(pieces)
            except Degenerate as error:
                if infinite := error.infinite:
                    break
        if (corner := self._only_preimage(y)) is not None:
            return Listed(Table.of([points.key(corner)], [1]), self.form.conditions, inexact)
        raise _null(y, inexact, infinite)

    def _only_preimage(self, y: Coordinates) -> Coordinates | None:
        """The point to which the fibres shrink at an end of the support, if the closed fibre is one point."""
        found = set()
        for piece, values in self.mapped:
            closed = tuple(
                Constraint(c.expr, ">=") if c.relation == ">" and not c.expr.has(Discrete) else c
                for c in piece.where
            )
            counted = {v: Counted() for v in piece.variables if not isinstance(v, Discrete)}
            whole = Piece(
                piece.variables,
                (*closed, *(zero(a - b) for a, b in zip(values, y, strict=True))),
                point=piece.point,
            )
            waiting = [whole.at(counted, *counted.values())]
            while waiting:
                for part in smoothed(waiting.pop(), self.form.facts):
                    if not part.variables:
                        found.add(part.point)
                        continue
                    x = part.variables[-1]
                    try:
                        for where, low, high in slices(part.where, x, self.form.facts):
                            wide = Piece(
                                part.variables[:-1], (*where, Constraint(high.value - low.value, ">"))
                            )
                            if (high.value - low.value).is_infinite:
                                wide = wide._replace(where=where)
                            if any(True for _ in shadow(wide, self.form.facts)):
                                return None
                            waiting.append(part._replace(where=where).at({x: low.value}))
                    except Unsolved:
                        return None
        return found.pop() if len(found) == 1 else None

    def mean(self, y: Sequence[sp.Symbol], off_support: sp.Expr = sp.nan) -> sp.Expr:
        """The conditional mean of a one-coordinate measure, as a formula in y."""
        facts = self.form.facts
        pieces = self.fibres(tuple(y), facts)
        if len(pieces) == 1:
            variables, where, weight, _ = pieces[0]
            pieces = [pieces[0]._replace(weight=constant_apart(weight, variables, facts.given(*where))[1])]
        above = [case for piece in pieces for case in integrate(piece, piece.point[0], facts, patient=False)]
        cases = []
        for mass, where in partition(
            [case for piece in pieces for case in integrate(piece, sp.S.One, facts, patient=False)], facts
        ):
            if mass == 0 or mass is sp.oo:
                cases.append(Case(off_support, where))
            else:
                cases += [
                    Case(value / mass if value.is_finite is not False else value, where + more)
                    for value, more in partition(above, facts.given(*where))
                ]
        return total(cases, facts)


def _in_proportion(sheets: list[Sheet], y: Coordinates, facts: Facts) -> list[Sheet]:
    """Sheets of single points, each with its share of the weight if at y all vanish or one blows up."""
    if len(sheets) < 2 or any(sheet.kinds != ("lebesgue",) or sheet.fibre.variables for sheet in sheets):
        return sheets
    over = [s for s in sheets if Sheet(s.kinds, s.fibre._replace(weight=sp.S.One)).at(y, facts) is not None]
    weights = [sheet.fibre.weight for sheet in over]
    values = [substitute(weight, {position(0): y[0]}) for weight in weights]
    if any(weight.has(Numerical) for weight in weights) or not (
        set(values) == {0} or any(value.has(sp.zoo, sp.nan) for value in values)
    ):
        return sheets
    whole = sp.Add(*weights)
    return [
        Sheet(kinds, fibre._replace(weight=tidy(fibre.weight / whole, facts.given(*fibre.where))))
        for kinds, fibre in over
    ]


def _without_common_factor(sheets: list[Sheet], facts: Facts) -> list[Sheet]:
    """A lone sheet without the factors in y alone. They cancel, also where they vanish or blow up."""
    if len(sheets) != 1 or sheets[0].kinds.count("pinned") == len(sheets[0].kinds):
        return sheets
    kinds, fibre = sheets[0]
    constant, varying = constant_apart(fibre.weight, fibre.variables, facts.given(*fibre.where))
    return sheets if constant.has(sp.Piecewise, Opaque) else [Sheet(kinds, fibre._replace(weight=varying))]


class TableDisintegration:
    """y ↦ μ( · | f = y) for a table, given its fibres."""

    def __init__(self, form: Form, fibres: Fibres, wrap: Callable[[Form], Any]) -> None:
        self.form, self.fibres, self.wrap = form, fibres, wrap

    def __call__(self, y: Any) -> Any:
        point = points.coordinates(y)
        if any(entry.free_symbols for entry in point) and points.key(y) not in self.fibres:
            raise TypeError("The conditional laws of a table can be looked up at points, not at symbols.")
        fibre = self.fibres.get(points.key(y))
        if fibre is None or fibre.mass == 0:
            raise _null(point, self.form.inexact)
        return self.wrap(normalised(Listed(fibre, self.form.conditions, self.form.inexact)))
