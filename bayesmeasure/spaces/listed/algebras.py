"""On a finite Ω, a σ-algebra is the unions of its atoms, and measurable means constant on each atom."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_empty
from bayesmeasure.core import MeasureError, UndecidedError, Verdict
from bayesmeasure.domains import points
from bayesmeasure.regions import Piece, nonzero, zero
from bayesmeasure.spaces import names, results, rounding
from bayesmeasure.spaces.listed.functions import Columns, first_rows
from bayesmeasure.spaces.names import SHOWN, Name
from bayesmeasure.spaces.outcomes import require_few_cases, told_apart, weakest
from bayesmeasure.spaces.parameters import fails_for, first_failure
from bayesmeasure.symbolic import Label
from bayesmeasure.tables import Column, Partition, Ratios, Table, arithmetic, level_sets

if TYPE_CHECKING:
    from bayesmeasure.spaces.listed.space import Listed


_CONSTANT = Verdict("proved", "It is constant on each atom.")
#: Atoms that hold symbols are compared in pairs, up to this many.
_MOST_COMPARED = 60


class Generic(Partition):
    """The atoms of generators with symbols in them. At isolated values of those, some atoms may merge."""

    def __init__(self, atoms: Partition, generators: Columns) -> None:
        super().__init__(atoms.labels, atoms.count)
        self.generators = generators


def _has_cases(value: sp.Expr) -> bool:
    """Whether the formula can agree with another on a whole interval, as max(a, 1) does with max(a, 2)."""
    kinks = value.atoms(sp.Max, sp.Min, sp.Abs, sp.sign, sp.floor, sp.ceiling, sp.Mod, sp.Piecewise)
    return any(kink.free_symbols for kink in kinks)


def generate(omega: Listed, values: Columns) -> Partition:
    atoms = level_sets(values, omega.size)
    for value in values:
        if value.where_formula(_has_cases).any() and not _stay_distinct(omega, value):
            raise UndecidedError("The atoms of this σ-algebra depend on the symbols. Substitute numbers.")
    return Generic(atoms, values) if any(value.free_symbols for value in values) else atoms


def generators(omega: Listed, algebra: Partition) -> Columns:
    if isinstance(algebra, Generic):
        return algebra.generators
    return (Ratios(algebra.labels.astype(np.int64, copy=False)),)


def join(omega: Listed, g: Partition, h: Partition) -> Partition:
    if isinstance(g, Generic) or isinstance(h, Generic):
        return Generic(g.join(h), omega.generators(g) + omega.generators(h))
    return g.join(h)


def meet(omega: Listed, g: Partition, h: Partition) -> Partition:
    return g.meet(h)


def own_algebra(omega: Listed) -> Partition:
    return omega.coarse or Partition.discrete(omega.size)


def completion(omega: Listed, algebra: Partition) -> Partition:
    own = omega.own_algebra()
    null = np.bincount(own.labels, omega.table.charged)[own.labels] == 0
    return omega.join(algebra, Partition.by_integers(np.where(null, own.labels + 1, 0)))


def atoms(omega: Listed, algebra: Partition) -> _Blocks:
    return _Blocks(algebra.in_order())


def measurable(omega: Listed, values: Columns, algebra: Partition) -> Verdict:
    verdicts = [_constant_on(omega, omega.full(value), algebra) for value in values]
    if isinstance(algebra, Generic):
        verdicts += [_at_special_values(omega, value, algebra) for value in values]
    return weakest(verdicts, _CONSTANT)


def _constant_on(omega: Listed, value: Column, atoms: Partition) -> Verdict:
    if (pair := atoms.split_by(value.data if isinstance(value, Ratios) else value.levels().labels)) is None:
        return _CONSTANT
    if isinstance(value, rounding.Rounded):
        gaps = np.abs(value.floats() - value.floats()[atoms.leaders])
        if not (beyond := gaps > 2 * (value.noise + value.noise[atoms.leaders])).any():
            reason = "It is constant on each atom, up to rounding."
            return Verdict("checked", reason, tolerance=rounding.EPSILON)
        row = int(beyond.argmax())
    elif value.free_symbols and not value.has_labels:
        failed, found = first_failure(
            arithmetic.subtract(value, value.take(atoms.leaders)), "==", omega.measure
        )
        if failed is None:
            return _CONSTANT if found.status == "proved" else found
        row = failed
    else:
        row = pair[1]
    return told_apart(omega.outcome(int(atoms.leaders[row])), omega.outcome(row))


def _at_special_values(omega: Listed, value: Column, algebra: Generic) -> Verdict:
    """Whether the value stays measurable where atoms merge, as those of σ(aX) do at a = 0."""
    if len(value) == 1 or any(value is Y for Y in algebra.generators):
        return _CONSTANT
    rows, facts = algebra.in_order().firsts, omega.measure._form.facts
    own, *generators = (omega.full(column).take(rows) for column in (value, *algebra.generators))
    if all(map(partial(_stay_distinct, omega), generators)):
        return _CONSTANT
    if len(rows) > _MOST_COMPARED:
        return Verdict("undecided", f"Atoms with symbols are compared in pairs, up to {_MOST_COMPARED}.")
    verdict = _CONSTANT
    atoms = zip(rows.tolist(), own.exprs(), *(column.exprs() for column in generators), strict=True)
    for (first, x, *ys), (second, other, *zs) in combinations(atoms, 2):
        gaps = [y - z for y, z in zip(ys, zs, strict=True)]
        if x == other or any(gap.has(Label) for gap in gaps):
            continue
        apart = () if (x - other).has(Label) else (nonzero(x - other),)
        merged = is_empty(Piece(where=(*map(zero, gaps), *apart)), facts)
        if merged.status == "refuted":
            found = told_apart(omega.outcome(first), omega.outcome(second))
            return replace(found, reason=f"{found.reason} {fails_for(merged.values or {})}")
        if merged.status != "proved":
            verdict = Verdict("undecided", "It is not known for which values of the symbols atoms merge.")
    return verdict


def _stay_distinct(omega: Listed, column: Column) -> bool:
    """Whether the distinct values are shown to differ for all admissible values of the symbols."""
    if not column.free_symbols:
        return True
    values, facts = column.take(column.levels().firsts).exprs(), omega.measure._form.facts
    numbers = [value for value in values if not isinstance(value, Label)]
    return len(numbers) <= _MOST_COMPARED and all(
        0 not in facts.signs(sp.factor_terms(x - y)) for x, y in combinations(numbers, 2)
    )


def factor(omega: Listed, values: Columns, through: Columns, inexact: bool) -> TabledFunction:
    rows = omega.generate(through).in_order().firsts
    arguments = Table([omega.full(column).take(rows) for column in through], Ratios(np.ones(len(rows), int)))
    return TabledFunction(arguments, tuple(omega.full(value).take(rows) for value in values), inexact)


def show_algebra(omega: Listed, algebra: Partition, name: Name) -> Name:
    atoms = omega.atoms(algebra)
    shown = names.listing((omega.show_set(atoms[i]) for i in range(min(len(atoms), SHOWN))), len(atoms))
    return names.equation(name, shown.inside("σ({})", r"\sigma\left({}\right)"))


class _Blocks(Sequence[np.ndarray]):
    """The blocks of a partition as masks, each made when it is asked for."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition

    def __len__(self) -> int:
        return self.partition.count

    def __getitem__(self, i: Any) -> Any:
        return self.partition.labels == range(len(self))[i]


class TabledFunction(names.Shown):
    """A function on finitely many points."""

    def __init__(self, arguments: Table, values: Columns, inexact: bool) -> None:
        self._arguments, self._values, self._inexact = arguments, values, inexact

    def __call__(self, *point: Any) -> Any:
        entries = points.coordinates(point)
        if (row := self._arguments.index(points.key(point))) is not None:
            return results.as_value([value.expr(row) for value in self._values], self._inexact)
        if not any(entry.free_symbols for entry in entries) or len(entries) != self._arguments.dimension:
            raise MeasureError(
                f"The function is defined on the values of its variable, and {points.key(point)!r} is none."
            )
        require_few_cases(len(self._arguments))
        rows = zip(*(column.exprs() for column in self._arguments.columns), strict=True)
        where = [sp.And(*map(sp.Eq, entries, row)) for row in rows]
        formulas = [sp.Piecewise(*zip(value.exprs(), where, strict=True)) for value in self._values]
        return results.as_value(formulas, self._inexact)

    def _shown(self) -> Name:
        rows = zip(first_rows(self._arguments.columns), first_rows(self._values), strict=True)
        y = names.word("y")
        return names.table((y, names.applied(names.word("g"), y)), list(rows), len(self._arguments))
