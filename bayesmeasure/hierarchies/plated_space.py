"""The sample space of a model with plates of symbolic length."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy as sp

from bayesmeasure.core import LimitError
from bayesmeasure.domains import points
from bayesmeasure.hierarchies.plates import Plates
from bayesmeasure.hierarchies.space import Eliminating
from bayesmeasure.measures import Measure
from bayesmeasure.measures.terms import Form, Pieces
from bayesmeasure.spaces import RandomVariable, hierarchy, names
from bayesmeasure.spaces.charted import Charted, Formulas, Printed
from bayesmeasure.symbolic import Entry, outermost, sequence, substitute


class _Unlisted(Form):
    """A law whose number of coordinates is a symbol."""

    def __init__(self, plates: Plates) -> None:
        super().__init__(plates.conditions, plates.inexact, True)
        self.dimension = sum(level.length or len(level.symbols) for level in plates.levels.values())
        self.in_words = "their joint law" + (f" given {hierarchy.listed(plates.data)}" if plates.data else "")

    def _written_out(self) -> Any:
        raise LimitError(
            f"A law on {self.dimension} coordinates cannot be written out. Ask about a few of them."
        )

    def _size(self) -> None:
        return None


class _PlateChart(Eliminating):
    """A chart whose symbols are the scalar variables and the names of the vectors."""

    def __init__(self, plates: Plates) -> None:
        symbols = [
            s for level in plates.levels.values() for s in ([level.base] if level.base else level.symbols)
        ]
        super().__init__(Measure._of(_Unlisted(plates)), symbols)
        self.plates, self.factor_of, self.examples = plates, dict.fromkeys(symbols, 0), []

    def atoms(self, exprs: Sequence[sp.Basic]) -> list[Any]:
        """The entries and the scalar variables that the formulas mention."""
        bases = {level.base for level in self.plates.levels.values()}
        scalars = [s for s in self.symbols if s not in bases and any(expr.has(s) for expr in exprs)]
        return [*scalars, *sp.ordered({entry for expr in exprs for entry in outermost(expr, Entry)})]

    def _touched(self, exprs: Sequence[sp.Basic]) -> tuple[Form, list[sp.Symbol]]:
        atoms = self.atoms(exprs)
        return self.plates.law(atoms), atoms

    def _tables(self, exprs: Sequence[sp.Basic]) -> None:
        return None

    def integrate(self, expr: sp.Expr) -> sp.Expr:
        return self.plates.mean(expr)

    def law(self, exprs: Sequence[sp.Expr]) -> Measure:
        return Measure._of(self.plates.law(exprs))


class Plated(Charted):
    """The space of a model with plates of symbolic length."""

    chart: Any

    def __init__(self, plates: Plates) -> None:
        super().__init__(Measure._of(Pieces((), 0, plates.conditions, plates.inexact)))
        self.chart, self.plates, self.graph = _PlateChart(plates), plates, {}
        self.measure, self.coordinates = self.chart.measure, self.chart.symbols
        self.own = frozenset(self.coordinates)
        for name, level in plates.levels.items():
            start = self.coordinates.index(level.base or level.symbols[0])
            self.named[name] = slice(start, start + len(level.symbols))

    def indices_of(self, values: Formulas) -> None:
        return None

    def is_whole(self, value: sp.Expr) -> bool:
        return bool(value.is_integer)

    @cached_property
    def printed_names(self) -> dict[sp.Symbol, sp.Symbol]:
        pairs = zip(self.coordinates, self.coordinate_names(), strict=True)
        return {x: Printed(name.text, name.latex) for x, name in pairs}

    def _among_few(self, *exprs: sp.Expr) -> tuple[Charted, Formulas]:
        """The space of the entries and scalars that some formulas mention, and the formulas on it."""
        form, atoms = self.chart._touched(exprs)
        few = Charted(Measure._of(form))
        return few, tuple(substitute(expr, dict(zip(atoms, few.coordinates, strict=True))) for expr in exprs)

    def _given_scalars(self, given: Formulas, point: Any) -> Plates | None:
        name_of = {
            p.symbols[0]: name
            for name, p in self.plates.levels.items()
            if p.length is None and len(p.symbols) == 1
        }
        if not all(x in name_of for x in given):
            return None
        plates = self.plates.given(
            dict(zip(map(name_of.__getitem__, given), points.flatten(point), strict=True))
        )
        plates.require_posterior([name_of[x] for x in given])
        return plates

    def mean_at(self, value: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        if (plates := self._given_scalars(given, point)) is not None:
            return plates.mean(value)
        few, (value, *rest) = self._among_few(value, *given)
        return few.mean_at(value, tuple(rest), point)

    def covariance_at(self, a: sp.Expr, b: sp.Expr, given: Formulas, point: Any) -> sp.Expr:
        if (plates := self._given_scalars(given, point)) is not None:
            return Plated(plates).covariance(a, b)
        few, (a, b, *rest) = self._among_few(a, b, *given)
        return few.covariance_at(a, b, tuple(rest), point)


@hierarchy.variable_of.rule(20, on=Plated)
def named_plate(omega: Plated, name: str) -> RandomVariable:
    symbols, _, count, base = omega.plates.levels[name]
    return RandomVariable(omega, (sequence(base, count),) if base else symbols, names.word(name))
