"""On a finite Ω, a function is a column with one entry per outcome, and a set is a mask."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, Verdict
from bayesmeasure.domains import Function, points
from bayesmeasure.measures.terms import Region
from bayesmeasure.spaces import names, results, rounding
from bayesmeasure.spaces.listed.membership import members_of
from bayesmeasure.spaces.names import SHOWN, Name
from bayesmeasure.tables import (
    Column,
    Objects,
    arithmetic,
    calls,
    columns_of,
    constant,
    level_sets,
    spread,
    where,
)

if TYPE_CHECKING:
    from bayesmeasure.spaces.listed.space import Listed


Columns = tuple[Column, ...]
_OPERATIONS = {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "//": arithmetic.floor_divide,
    "%": arithmetic.modulo,
    "**": arithmetic.power,
    "max": arithmetic.maximum,
    "min": arithmetic.minimum,
}


def full(omega: Listed, column: Column) -> Column:
    """A column with one entry per outcome. That of a constant has one in all."""
    return column.repeated(omega.size)


def outcome(omega: Listed, row: int) -> Any:
    entries = tuple(results.shown(column.expr(row), column.inexact) for column in omega.coordinates)
    return entries[0] if len(entries) == 1 else entries


def constant_on(omega: Listed, value: Any) -> Column:
    column = constant(value)
    if column.undefined().any():
        raise MeasureError("A constant must be a real number or a label, not NaN.")
    return column


def operate(omega: Listed, operator: str, a: Column, b: Column) -> Column:
    return rounding.after_arithmetic(operator, a, b, arithmetic.decimally(_OPERATIONS[operator])(a, b))


def absolute(omega: Listed, a: Column) -> Column:
    return rounding.after_choice(omega.whole[: len(a)], a, a, arithmetic.absolute(a))


def _where_defined(omega: Listed, values: Columns, work: Callable[[Columns, int], Columns]) -> Columns:
    """The work at each outcome or, if a function fails at a null one, at all the others."""
    values = tuple(map(omega.full, values))
    rows = np.all([omega.whole, *(~value.undefined() for value in values)], axis=0)
    try:
        if rows.all():
            return work(values, omega.size)
    except (ValueError, ArithmeticError, LookupError):
        if (rows := omega.table.charged).all():
            raise
    done = work(tuple(value.take(rows) for value in values), int(rows.sum()))
    return tuple(spread(column, rows, constant(sp.nan)) for column in done)


def call(omega: Listed, f: Function, values: Columns) -> Columns:
    def work(columns: Columns, n: int) -> Columns:
        # The function is called once for each distinct argument.
        rows = level_sets(columns, n) if values is not omega.coordinates else None
        if rows is None or rows.count == n:
            return calls.call(f, columns, n)
        distinct = calls.call(f, [column.take(rows.firsts) for column in columns], rows.count)
        return tuple(column.take(rows.labels) for column in distinct)

    found = _where_defined(omega, values, work)
    return found if f.is_table else tuple(map(rounding.after_call, found))


def from_array(omega: Listed, array: Any) -> Columns:
    if len(array) != omega.size:
        raise MeasureError(f"The space has {omega.size} outcomes, but {len(array)} values were given.")
    columns = columns_of(array)
    missing = any(value is None for c in columns if isinstance(c, Objects) for value in c.occurring)
    if missing or any(column.undefined().any() for column in columns):
        raise MeasureError("A value of a random variable must not be NaN or None.")
    return columns


def compare(omega: Listed, relation: str, a: Column, b: Column) -> np.ndarray:
    defined = ~(a.undefined() | b.undefined()) & omega.whole
    if defined.all():
        return arithmetic.compare(relation, a, b) & omega.whole
    # An undefined value, such as that of 1/X where X = 0, is equal to nothing and in no order.
    holds = np.full(omega.size, relation == "!=")
    holds[defined] = arithmetic.compare(relation, omega.full(a).take(defined), omega.full(b).take(defined))
    return holds


def preimage(omega: Listed, values: Columns, region: Region) -> np.ndarray:
    def work(columns: Columns, n: int) -> Columns:
        return (arithmetic.indicator(members_of(region, columns, n)),)

    (inside,) = _where_defined(omega, values, work)
    return omega.compare("==", inside, constant(1))


def cases(omega: Listed, branches: Sequence[tuple[Column, np.ndarray]], otherwise: Column) -> Column:
    for value, mask in reversed(branches):
        otherwise = rounding.after_choice(mask, value, otherwise, where(mask, value, otherwise))
    return otherwise


def indicator(omega: Listed, condition: np.ndarray) -> Column:
    return arithmetic.indicator(condition)


def row_of(omega: Listed, outcome: Any) -> int:
    if (row := omega.table.index(point := points.key(outcome))) is None:
        raise MeasureError(f"{point!r} is not an outcome of this space.")
    return row


def at(omega: Listed, values: Columns, outcome: Any) -> tuple[sp.Expr, ...]:
    row = omega.row_of(outcome)
    return tuple(value.expr(row % len(value)) for value in values)


def array(omega: Listed, values: Columns, inexact: bool) -> np.ndarray:
    return results.as_array(tuple(map(omega.full, values)), inexact)


def members(omega: Listed, condition: np.ndarray) -> frozenset[Hashable]:
    return frozenset(omega.table.take(condition).keys())


def everywhere(omega: Listed, condition: np.ndarray) -> Verdict:
    if condition.all():
        return Verdict("proved", "It holds at each outcome.")
    outcome = omega.outcome(int(condition.argmin()))
    return Verdict("refuted", f"It fails at the outcome {outcome}.", outcome)


# Printing


def show_values(omega: Listed, values: Columns, name: Name, inexact: bool) -> Name:
    shown = (omega.coordinates, [omega.table.weights], list(map(omega.full, values)))
    head = (names.OMEGA, names.PROBABILITY, name)
    return names.table(head, list(zip(*map(first_rows, shown), strict=True)), omega.size)


def show_set(omega: Listed, condition: np.ndarray) -> Name:
    rows = np.flatnonzero(condition)
    return names.set_of(first_rows(omega.table.take(rows[:SHOWN]).columns), len(rows))


def first_rows(columns: Iterable[Column]) -> list[Name]:
    """The rows that are printed."""
    heads = [column.take(slice(SHOWN)) for column in columns]
    entries = [[results.shown(e, head.inexact) for e in head.exprs()] for head in heads]
    rows = zip(*entries, strict=True) if heads else [()]
    return [names.of_value(row[0] if len(row) == 1 else row) for row in rows]
