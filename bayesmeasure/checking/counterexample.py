"""A counterexample on a finite space, which prints as a table with one row for each outcome."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy as sp

from bayesmeasure.bayes.model import Model
from bayesmeasure.checking.small_spaces import Column, Table
from bayesmeasure.core.text import Typeset
from bayesmeasure.measures.measure import Measure
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import Event, RandomVariable, SigmaAlgebra, names


class Counterexample(Typeset, dict[str, Any]):
    """The parameters of a claim by name."""

    def __init__(self, objects: Mapping[str, Any], table: Table) -> None:
        super().__init__(objects)
        head, columns = [names.OMEGA], [[names.of_value(i) for i in range(table.size)]]
        if not all(isinstance(value, Measure | Model) for value in objects.values()):
            head.append(names.PROBABILITY)
            columns.append(_shares(table.columns[0]))
        elif any(isinstance(value, Model) for value in objects.values()):
            head = [names.Name("θ", r"\theta")]
        for (name, value), column in zip(objects.items(), table.columns[1:], strict=True):
            for title, cells in _displayed(name, value, column):
                head.append(title)
                columns.append(cells)
        self._table = names.table(head, list(zip(*columns, strict=True)), table.size)

    def __repr__(self) -> str:
        return self._table.text

    def _latex(self, printer: Any) -> str:
        return self._table.latex


def _shares(weights: Column) -> list[names.Name]:
    return [names.of_value(sp.Rational(weight, sum(weights))) for weight in weights]


def _atoms(labels: Column) -> list[names.Name]:
    return [names.of_value({i for i, other in enumerate(labels) if other == label}) for label in labels]


def _displayed(name: str, value: Any, column: Column) -> list[tuple[names.Name, list[names.Name]]]:
    """The headings and cells that show one object. A σ-algebra shows the atom of each outcome."""
    title = names.word(name)
    if isinstance(value, RandomVariable):
        return [(title, list(map(names.of_value, column)))]
    if isinstance(value, Event):
        marks = (names.Name("∉", r"\notin"), names.Name("∈", r"\in"))
        return [(title, [marks[inside] for inside in column])]
    if isinstance(value, SigmaAlgebra):
        return [(title, _atoms(column))]
    if isinstance(value, Filtration):
        times = enumerate(zip(*column, strict=True))
        return [(names.indexed(title, names.of_value(n)), _atoms(labels)) for n, labels in times]
    if isinstance(value, Measure):
        return [(title, _shares(column))]
    if isinstance(value, Model):
        chances = enumerate(zip(*(_shares(row[1:]) for row in column), strict=True))
        likelihoods = [(names.Name(f"P({x}|θ)", rf"P({x} \mid \theta)"), list(cells)) for x, cells in chances]
        return [(names.word(f"prior of {name}"), _shares(tuple(row[0] for row in column))), *likelihoods]
    return []
