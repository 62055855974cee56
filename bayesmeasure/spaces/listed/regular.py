"""The three conditions for a regular conditional distribution, checked atom by atom and value by value."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.spaces import results
from bayesmeasure.spaces.listed.checks import explained, first_difference
from bayesmeasure.spaces.listed.functions import Columns
from bayesmeasure.spaces.listed.integrals import conditioned
from bayesmeasure.spaces.outcomes import as_table
from bayesmeasure.tables import (
    Column,
    Partition,
    Ratios,
    Table,
    arithmetic,
    concatenate,
    constant,
    level_sets,
    locate,
    rows_of,
    where,
)

if TYPE_CHECKING:
    from bayesmeasure.spaces.listed.space import Listed


def regular_conditional_steps(
    omega: Listed, kernel: Kernel, values: Columns, index: Columns, algebra: Partition
) -> dict[str, Verdict]:
    levels = omega.generate(index)
    arguments = rows_of([omega.full(Y).take(levels.firsts) for Y in index], levels.count)
    masses = omega.table.weights.sum_by(levels)
    laws = [_law_at(kernel, point, null) for point, null in zip(arguments, masses.signs() == 0, strict=True)]
    atom_of = algebra.labels[levels.firsts]
    return {
        "measurable": _constant_on_atoms(omega, laws, atom_of, levels.firsts),
        "integrals": _averages_to_the_law(omega, laws, masses, atom_of, values, algebra),
        "probability": _has_mass_one(omega, laws, masses, levels),
    }


def _constant_on_atoms(
    omega: Listed, laws: list[Measure | None], atom_of: np.ndarray, rows: np.ndarray
) -> Verdict:
    first: dict[int, tuple[int, Measure]] = {}
    verdict = Verdict("proved", "The kernel is constant on each atom.")
    for row, atom, law in zip(rows.tolist(), atom_of.tolist(), laws, strict=True):
        if law is not None and (other := first.setdefault(atom, (row, law)))[1] is not law:
            same = law.equals(other[1])
            if same.status in ("refuted", "undecided"):
                pair = omega.outcome(other[0]), omega.outcome(row)
                reason = f"{pair[0]} and {pair[1]} lie in one atom. Its measures there: {same.reason}"
                return Verdict(same.status, reason, pair)
            verdict = verdict if same.status == "proved" else replace(same, reason=verdict.reason)
    return verdict


def _averages_to_the_law(
    omega: Listed,
    laws: list[Measure | None],
    masses: Column,
    atom_of: np.ndarray,
    values: Columns,
    algebra: Partition,
) -> Verdict:
    """Whether Σ_{ω ∈ C} ℙ(ω) K(ω)({x}) = ℙ({X = x} ∩ C) for each atom C and value x."""
    truth = conditioned(omega, (Ratios(algebra.labels), *values), None)
    # Outcomes of one atom that share a measure are taken together.
    alike = Partition.by_hash(zip(atom_of.tolist(), map(id, laws), strict=True))
    masses, parts = masses.sum_by(alike), []
    for k in np.flatnonzero(masses.signs()).tolist():
        law, atom = laws[alike.firsts[k]], int(atom_of[alike.firsts[k]])
        table = None if law is None else as_table(law)
        if table is None or (len(table) and table.dimension != len(values)):
            reason = f"On an atom the kernel is {law}, which charges values that are never taken."
            return Verdict("refuted", reason, algebra.labels == atom)
        if len(table):
            weights = arithmetic.multiply(table.weights, masses.take([k]))
            parts.append(Table([Ratios(np.full(len(table), atom)), *table.columns], weights))
    columns = [concatenate(c) for c in zip(*(t.columns for t in (truth, *parts)), strict=True)]
    weights = concatenate([t.weights for t in (truth, *parts)])
    if omega.coarse is not None and values is omega.coordinates:
        columns = _on_own_atoms(omega, columns)
    cells, true = level_sets(columns, len(weights)), np.arange(len(weights)) < len(truth)
    left, right = (where(side, weights, constant(0)).sum_by(cells) for side in (~true, true))
    cell, verdict = first_difference(omega, left, right)
    if cell is None:
        return explained(verdict, "Over each atom, it integrates to the probability of each value.")
    row = int(cells.firsts[cell])
    lhs, rhs = (results.shown(side.expr(cell), side.inexact) for side in (left, right))
    atom, value = algebra.labels == columns[0].key(row), Table(columns[1:], weights).key(row)
    reason = f"Over {omega.show_set(atom).text} it gives the value {value} probability {lhs}, not {rhs}."
    return explained(verdict, reason, atom)


def _on_own_atoms(omega: Listed, columns: list[Column]) -> list[Column]:
    """The rows with each outcome replaced by the first of its atom, since no event tells them apart."""
    own = omega.own_algebra()
    rows = locate(columns[1:], omega.coordinates)
    firsts = omega.table.take(own.leaders[rows]).columns
    return [
        columns[0],
        *(where(rows < 0, *pair) for pair in zip(columns[1:], firsts, strict=True)),
    ]


def _has_mass_one(omega: Listed, laws: list[Measure | None], masses: Column, levels: Partition) -> Verdict:
    charged = [(k, laws[k]) for k in np.flatnonzero(masses.signs()).tolist()]
    distinct = list({id(law): (k, law.mass) for k, law in charged if law is not None}.values())
    totals = concatenate([constant(mass) for _, mass in distinct])
    failed: int | None
    if (infinite := totals.infinite()).any():
        failed, verdict = int(infinite.argmax()), Verdict("refuted", "")
    else:
        failed, verdict = first_difference(omega, totals, constant(sp.S.One))
    if failed is None:
        return explained(verdict, "It has mass 1 at each outcome of positive probability.")
    level, mass = distinct[failed]
    return explained(verdict, f"It has mass {mass} with positive probability.", levels.labels == level)


def _law_at(kernel: Kernel, point: Any, null: bool) -> Measure | None:
    """The kernel's measure at a point. At a null one it may be left undefined."""
    try:
        return kernel(point)
    except (MeasureError, ArithmeticError, LookupError):
        if not null:
            raise
    return None
