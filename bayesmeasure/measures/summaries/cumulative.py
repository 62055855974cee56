"""The distribution function F(x) = μ(−∞, x]."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import present, total
from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.integration import integrate, numerically
from bayesmeasure.measures.densities.density import density as density_of
from bayesmeasure.measures.terms import (
    Form,
    Listed,
    canonical_pieces,
    for_floats,
    gathered,
    is_numerical,
    near_steps,
    of_coordinates,
    on_floats,
)
from bayesmeasure.regions import Case, Unsolved, as_condition, boxed, constant_apart, nonnegative, positive
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Label, Numerical, exact
from bayesmeasure.tables import Objects, Table, first_range

#: Up to so many entries of an array are taken one by one.
FEW = 4
#: Adding up atoms is quicker than finding a formula: up to so many exact masses, or so many in floats.
_FEW_ATOMS, _MOST_ATOMS = 100, 10_000
X = sp.Dummy("x", real=True)


def below(form: Form, x: sp.Expr, side: int = 1, by_quadrature: bool = False) -> list[Case]:
    """The cases of μ(−∞, x], or of μ(x, ∞) if `side` is −1.

    `by_quadrature` seeks no closed form for one or two continuous variables, where the rules are quick.
    """
    if any(isinstance(piece.point[0], Label) for piece in form.pieces):
        raise MeasureError("This measure lives on labels, which have no order.")
    bound = nonnegative if side > 0 else positive
    cases = []
    for piece in form.pieces:
        part = piece.within(bound(side * (x - piece.point[0])))
        if by_quadrature and [type(v) for v in piece.variables] in ([Continuous], [Continuous] * 2):
            cases += numerically(part._replace(point=(sp.S.One,)), form.facts, patient=False)
        else:
            cases += integrate(part, sp.S.One, form.facts, patient=x != X)
    return cases


def cdf(form: Form, x: sp.Expr) -> sp.Expr:
    if x.is_infinite:
        return sp.S(int(x is sp.oo))
    if isinstance(form, Listed) and not x.free_symbols and not form.rows.is_symbolic:
        return form.rows.cdf(x)
    return total(below(form, x), form.facts)


def cdf_on_floats(form: Form, x: np.ndarray) -> np.ndarray:
    """F on an array."""
    if (F := compiled_cdf(form)) is not None:
        return F(x)
    places, back = np.unique(x, return_inverse=True)
    values = np.empty(len(places))
    smooth = len(places) > FEW and on_one_axis(form) is not None
    waiting = [(0, len(places) - 1)] if len(places) else []
    at = cache(lambda i: float(present(cdf(form, exact(places[i])), True)))
    # Between two points where F is known, the density is added up. If the sum is off, the stretch is halved.
    while waiting:
        i, j = waiting.pop()
        values[i], values[j] = at(i), at(j)
        if j - i < 2 or at(i) == at(j) in (0, 1):
            values[i:j] = at(i)
            continue
        if smooth and j - i > FEW and np.isfinite(places[[i, j]]).all():
            density = quadrature.function(for_floats(density_of(form, of_coordinates([X]))), (X,))
            values[i + 1 : j + 1] = at(i) + np.cumsum(quadrature.masses_between(density, places[i : j + 1]))
            if abs(values[j] - at(j)) <= 1e-10 * at(j):
                continue
        waiting += [(i, (i + j) // 2), ((i + j) // 2, j)]
    return np.minimum(values, 1.0)[back].reshape(x.shape)


def on_one_axis(form: Form) -> tuple[sp.Expr, Axis] | None:
    """The measure as a weight on the range of one continuous variable, if it is that."""
    found = one_weight(form)
    plain = found is not None and len(found[1]) == 1 and isinstance(found[1][0].variable, Continuous)
    return (found[0], found[1][0]) if found and plain else None


def atoms_in_order(form: Form) -> Table | None:
    """The atoms in order, if the measure is a table or is quickly made one. Many get float masses."""
    size = math.inf if form.parameters or not form.size else form.size
    if isinstance(form, Listed) or size <= _FEW_ATOMS:
        return form.table.sorted()  # type: ignore[union-attr]
    piece, *others = form.pieces
    if size > _MOST_ATOMS or others or piece.point != piece.variables:
        return None
    ks = np.array(first_range(piece, form.facts))
    ks = ks[on_floats(as_condition([piece.where]), piece.variables, [ks])]
    masses = quadrature.function(piece.weight, piece.variables, checked=True)(ks)
    return Table.of(ks, masses / masses.sum()) if np.isfinite(masses).all() else None


def compiled_cdf(form: Form) -> Callable[[np.ndarray], np.ndarray] | None:
    """F as a function of arrays, if it has a closed form."""
    one_by_one = np.vectorize(cache(lambda x: float(present(cdf(form, exact(x)), True))), otypes=[float])
    if (table := atoms_in_order(form)) is not None:
        steps = np.concatenate([[0.0], np.cumsum(np.exp(table.log_weights()))])
        steps[-1], places = 1.0, table.column(0)

        def by_steps(x: np.ndarray) -> np.ndarray:
            values = np.array(np.minimum(steps[np.searchsorted(places, x, side="right")], 1.0))
            if isinstance(table.columns[0], Objects) or (places[1:] == places[:-1]).any():
                tied = np.isin(x, places)  # the float nearest to √2 is not at that atom
                values[tied] = one_by_one(x[tied])
            return values

        return by_steps
    try:
        closed = not any(piece.weight.has(Numerical) for piece in form.pieces) and not (
            formula := total(below(form, X), form.facts)
        ).has(Numerical)
    except UndecidedError:
        closed = False
    if not closed:
        return None
    compiled = quadrature.function(for_floats(formula), (X,), checked=True)

    def F(x: np.ndarray) -> np.ndarray:
        values = np.array(np.clip(compiled(x), 0.0, 1.0))
        delicate = np.isinf(x) | np.isnan(values) | near_steps(formula, (X,), [x])
        values[delicate] = one_by_one(x[delicate])
        return values

    return F


def one_weight(form: Form) -> tuple[sp.Expr, tuple[Axis, ...]] | None:
    """The measure as one weight on one cell whose first variable is the point, if it can be written so."""
    pieces = list(form.pieces)
    if len(pieces) > 1 or not (
        pieces[0].point == pieces[0].variables
        or (pieces[0].point[0] in pieces[0].variables and is_numerical(pieces[0]))
    ):
        try:
            pieces = gathered(canonical_pieces(form), form.facts)
        except UndecidedError:
            return None
    if len(pieces) != 1 or not isinstance(x := pieces[0].point[0], Continuous | Discrete):
        return None
    found = []
    with suppress(Unsolved):
        found = boxed(pieces[0], form.facts, first=x)
    if len(found) != 1:
        return None
    ((cell, indicator),), (variables, where, weight, _) = found, pieces[0]
    return constant_apart(weight, variables, form.facts.given(*where))[1] * indicator, cell.axes
