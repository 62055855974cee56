"""A user's point or data, checked and copied into one array."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import truth_of
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import Coordinates, containers, points
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.measures.terms.nesting import require_shape
from bayesmeasure.symbolic import Label, Numerical, as_fraction, exact, has_float, meant, substitute

#: A longer list of plain numbers is read as an array.
_FEW = 50
_PLAIN = {int, float, bool, np.float64, np.int64}


class Observation(NamedTuple):
    """A point with its entries in an array (of numbers, or else of expressions), or an `sp.IndexedBase`."""

    entries: Any
    inexact: bool = False

    def part(self, start: int, stop: int) -> "Observation":
        return Observation(self.entries[start:stop], self.inexact)

    @property
    def coordinates(self) -> Coordinates:
        return (
            tuple(self.entries) if self.entries.dtype == object else tuple(map(exact, self.entries.tolist()))
        )

    @property
    def labels(self) -> list[Any]:
        """The entries that are no numbers."""
        if isinstance(self.entries, sp.IndexedBase) or self.entries.dtype != object:
            return []
        return [entry.value for entry in dict.fromkeys(self.entries) if isinstance(entry, Label)]

    @property
    def is_symbolic(self) -> bool:
        indexed = isinstance(self.entries, sp.IndexedBase)
        return indexed or (
            self.entries.dtype == object and any(entry.free_symbols for entry in set(self.entries))
        )


def of_coordinates(x: Sequence[sp.Expr], inexact: bool = False) -> Observation:
    return Observation(np.fromiter(x, dtype=object, count=len(x)), inexact)


def observed(x: Any, dimension: Any, role: str = "The point", forms: Sequence[Form] = ()) -> Observation:
    """A user's point or data, checked and copied. Nested data must have the shape of one of the `forms`."""
    if isinstance(x, sp.IndexedBase):
        return (
            of_coordinates([x[i] for i in range(dimension)]) if isinstance(dimension, int) else Observation(x)
        )
    if not isinstance(dimension, int):
        raise MeasureError(
            f"{role} must be an sp.IndexedBase, since the number of coordinates is the symbolic {dimension}."
        )
    if isinstance(x, set | frozenset | dict | Iterator) or (callable(x) and not isinstance(x, sp.Expr)):
        raise TypeError(
            f"{role} must be a number, a label, or a list, array or Series of these, not {type(x).__name__}."
        )
    flat: Any
    if containers.is_array(x) or isinstance(x, np.ndarray):
        flat = containers.as_array(x, role).ravel()
    else:
        flat = containers.entries_of(x) if points.is_sequence(x) else (x,)
        if len(flat) > _FEW and set(map(type, flat)) <= _PLAIN:
            x = flat = np.array(flat)
        elif len(flat) > _FEW and any(map(points.is_sequence, containers.one_of_each_type(flat))):
            flat = points.flatten(flat)
            flat = np.array(flat) if set(map(type, flat)) <= _PLAIN else flat
    kind = flat.dtype.kind if isinstance(flat, np.ndarray) else "O"
    # Integers that floats do not hold go the exact way.
    if kind in "bf" or (kind in "iu" and np.abs(flat.astype(float)).max(initial=0) < 2**53):
        if not np.isfinite(flat).all():
            bad = int(np.argmin(np.isfinite(flat)))
            value = "nan, or missing" if np.isnan(flat[bad]) else flat[bad]
            raise MeasureError(f"{role} must be finite, but the entry at position {bad} is {value}.")
        inexact = flat.dtype.kind == "f"
        whole = not inexact or bool(((flat == np.floor(flat)) & (np.abs(flat) < 2**53)).all())
        result = Observation(flat.astype(np.int64 if whole else float), inexact)
    else:
        entries = tuple(flat) if set(map(type, flat)) <= {str, np.str_} else points.flatten(flat)
        if any(map(containers.is_missing, containers.one_of_each_type(entries))):
            raise containers.missing(role)
        distinct = list({(type(entry), entry): entry for entry in entries}.values())
        converted = dict(zip(distinct, map(points.plain, points.coordinates(distinct)), strict=True))
        result = of_coordinates([converted[entry] for entry in entries], has_float(*distinct))
    if len(result.entries) != dimension:
        raise MeasureError(
            f"{role} must have {dimension} entr{'y' if dimension == 1 else 'ies'}, not {len(result.entries)}."
        )
    if forms:
        require_shape(x, forms, role)
    return result


def for_floats(expr: sp.Basic) -> sp.Basic:
    """`expr` for use on float arrays: no float equals a label, or a number like π."""

    def unreachable(relation: sp.Basic) -> bool:
        constant = next((side for side in relation.args if side.is_number), None)
        if relation.has(Label):
            return True
        plain = any(side.is_Symbol for side in relation.args)
        return plain and constant is not None and as_fraction(constant) is None

    return expr.xreplace({r: sp.S(isinstance(r, sp.Ne)) for r in expr.atoms(sp.Eq, sp.Ne) if unreachable(r)})


def near_steps(expr: sp.Basic, symbols: Sequence[sp.Symbol], columns: Any) -> np.ndarray:
    """Where rounding may put `expr` on the wrong side of a step: in floats, 64^⅓ < 4 and 3 · 0.1 > 0.3."""
    near = np.zeros(np.shape(columns[0]), dtype=bool)
    for node in expr.atoms(sp.floor, sp.ceiling):
        if node.free_symbols <= set(symbols) and not _never_rounds(node):
            u = quadrature.function(node.args[0], tuple(symbols))(*columns)
            u = np.where(np.abs(u) < 1e11, u, 0.5)
            near |= np.abs(u - np.rint(u)) <= 1e-13 * (1 + np.abs(u))
    for test in expr.atoms(sp.Rel):
        if not set() < test.free_symbols <= set(symbols) or test.has(Label, Numerical, sp.oo, -sp.oo):
            continue
        x, end = test.args if test.lhs.is_Symbol else test.args[::-1]
        if x.is_Symbol and end.is_number:
            if as_fraction(end) != meant(float(end)):
                near |= columns[symbols.index(x)] == float(end)
        elif not (_never_rounds(x) and _never_rounds(end)):
            terms = [quadrature.function(t, tuple(symbols))(*columns) for t in sp.Add.make_args(x - end)]
            with np.errstate(invalid="ignore"):
                near |= np.abs(sum(terms)) < 1e-13 * sum(map(np.abs, terms))
    return near


def _never_rounds(expr: sp.Expr) -> bool:
    """Whether floats work it out exactly, as they do ⌊x⌋, −x and x/4."""
    if isinstance(expr, sp.floor | sp.ceiling):
        return _never_rounds(expr.args[0])
    slope, rest = expr.as_coeff_Mul()
    if slope != 1 and rest != 1:
        return bool(slope.is_Rational and abs(slope.p * slope.q).bit_count() == 1 and _never_rounds(rest))
    return bool(expr.is_Symbol or (expr.is_Integer and abs(expr) < 2**53))


def on_floats(
    condition: sp.Basic, symbols: Sequence[sp.Symbol], columns: Sequence[np.ndarray] | np.ndarray
) -> np.ndarray:
    truth = quadrature.function(for_floats(condition), tuple(symbols))(
        *(c.astype(float, copy=False) for c in columns)
    )
    truth = np.broadcast_to(truth, len(columns[0])).astype(bool)

    @cache
    def exactly(*row: float) -> bool:
        return truth_of(
            substitute(
                condition, {s: sp.Rational(meant(float(v))) for s, v in zip(symbols, row, strict=True)}
            )
        )

    for i in np.flatnonzero(near_steps(condition, symbols, columns)):
        truth[i] = exactly(*(c[i] for c in columns))
    return truth
