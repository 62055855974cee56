"""A counterexample on a finite space, which prints as a table with one row for each outcome."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from itertools import count
from typing import Any

import sympy as sp

from bayesmeasure.bayes import Model
from bayesmeasure.checking.small_spaces import Column, Table
from bayesmeasure.core import Typeset
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.processes import Filtration
from bayesmeasure.spaces import Event, ProbabilitySpace, RandomVariable, SigmaAlgebra, names


class Counterexample(Typeset, dict[str, Any]):
    """The parameters of a claim by name. `code` is Python that builds them, given ``bm`` and ``sp``."""

    def __init__(self, objects: Mapping[str, Any], table: Table) -> None:
        super().__init__(objects)
        head, columns = [names.OMEGA], [[names.of_value(i) for i in range(table.size)]]
        if not all(isinstance(value, Measure | Model | Kernel) for value in objects.values()):
            head.append(names.PROBABILITY)
            columns.append(_shares(table.columns[0]))
        elif any(isinstance(value, Model) for value in objects.values()):
            head = [names.Name("θ", r"\theta")]
        for (name, value), column in zip(objects.items(), table.columns[1:], strict=True):
            for title, cells in _displayed(name, value, column):
                head.append(title)
                columns.append(cells)
        self.code = _code(objects, table)
        self._table = names.table(head, list(zip(*columns, strict=True)), table.size)

    def __repr__(self) -> str:
        return self._table.text

    def __str__(self) -> str:
        return f"{self._table.text}\n{self.code}"

    def _latex(self, printer: Any) -> str:
        return self._table.latex


def _shares(weights: Column) -> list[names.Name]:
    return [names.of_value(sp.Rational(Fraction(weight, sum(weights)))) for weight in weights]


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
    if isinstance(value, Kernel):
        targets = enumerate(zip(*map(_shares, column), strict=True))
        return [
            (names.Name(f"{name}(ω,{x})", rf"{title.latex}(\omega, {x})"), list(cells))
            for x, cells in targets
        ]
    if isinstance(value, Model):
        chances = enumerate(zip(*(_shares(row[1:]) for row in column), strict=True))
        likelihoods = [(names.Name(f"P({x}|θ)", rf"P({x} \mid \theta)"), list(cells)) for x, cells in chances]
        return [(names.word(f"prior of {name}"), _shares(tuple(row[0] for row in column))), *likelihoods]
    return []


def _number(x: Fraction | int) -> str:
    return str(x) if x.denominator == 1 else f"sp.Rational({x.numerator}, {x.denominator})"


def _finite(weights: Column) -> str:
    pairs = (f"{i}: {_number(Fraction(weight, sum(weights)))}" for i, weight in enumerate(weights))
    return f"bm.Finite({{{', '.join(pairs)}}})"


def _by_point(rows: Column) -> str:
    return f"{{{', '.join(f'{i}: {_finite(row)}' for i, row in enumerate(rows))}}}"


def _source(value: Any, column: Column, space: str) -> str:
    """The expression that builds one object."""
    if isinstance(value, RandomVariable):
        return f"{space}.variable([{', '.join(map(_number, column))}])"
    if isinstance(value, Event):
        return f"{space}.event({ ({i for i, inside in enumerate(column) if inside}) })"
    if isinstance(value, SigmaAlgebra):
        return f"bm.sigma({space}.variable({list(column)}))"
    if isinstance(value, Filtration):
        algebras = (
            _source(G, labels, space) for G, labels in zip(value, zip(*column, strict=True), strict=True)
        )
        return f"bm.Filtration([{', '.join(algebras)}])"
    if isinstance(value, Model):
        prior, rows = tuple(row[0] for row in column), tuple(row[1:] for row in column)
        return f"bm.Model({_finite(prior)}, {_by_point(rows)})"
    if isinstance(value, Kernel):
        return f"bm.Kernel({_by_point(column)})"
    return _finite(column) if isinstance(value, Measure) else space


def _code(objects: Mapping[str, Any], table: Table) -> str:
    spaces = [name for name, value in objects.items() if isinstance(value, ProbabilitySpace)]
    space = spaces[0] if spaces else next(name for k in count() if (name := "S" + "_" * k) not in objects)
    pairs = zip(objects.items(), table.columns[1:], strict=True)
    lines = [f"{name} = {_source(value, column, space)}" for (name, value), column in pairs if name != space]
    if not all(isinstance(value, Measure | Model | Kernel) for value in objects.values()):
        lines.insert(0, f"{space} = bm.ProbabilitySpace({_finite(table.columns[0])})")
    return "\n".join(lines)


class Parameters(dict[str, Any]):
    """The values of a claim's parameters by name."""

    @property
    def code(self) -> str:
        """Python that assigns them, given ``sp``."""
        return "\n".join(f"{name} = {_literal(value)}" for name, value in self.items())


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, sp.Rational):
        return f"sp.Integer({value})" if value.q == 1 else f"sp.Rational({value.p}, {value.q})"
    return f"sp.S({str(value)!r})" if isinstance(value, sp.Basic) else repr(value)
