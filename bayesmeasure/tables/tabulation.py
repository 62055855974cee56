"""A piece whose variables are discrete and bounded, as a table."""

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.answers import decide, present
from bayesmeasure.domains import points
from bayesmeasure.regions import Conjunction, Facts, Piece, Unsolved, cells, is_constant, listed
from bayesmeasure.symbolic import Discrete, as_fraction, fold
from bayesmeasure.tables import Table


def sum_of_tables(tables: list[Table]) -> Table:
    while len(tables) > 1:  # in pairs, so that the cost is n log n
        tables = [a.plus(b) for a, b in zip(tables[::2], tables[1::2], strict=False)] + tables[
            len(tables) // 2 * 2 :
        ]
    return tables[0]


def _as_stated(where: Conjunction, k: sp.Symbol) -> range | None:
    """The range, if the constraints are just low ≤ k and k ≤ high for two integers, as a family's are."""
    bounds = dict(c.expr.as_coeff_Add()[::-1] for c in where if c.relation == ">=")
    if len(where) != 2 or bounds.keys() != {k, -k} or not all(end.is_Integer for end in bounds.values()):
        return None
    return range(-bounds[k], max(bounds[-k] + 1, -bounds[k]))


def first_range(piece: Piece, facts: Facts) -> range | None:
    """The values of a piece's first variable, if all of its variables are discrete and this one is
    bounded.
    """
    if not all(isinstance(v, Discrete) for v in piece.variables):
        return None
    plain = tuple(c for c in piece.where if c.relation in (">", ">="))
    if len(piece.variables) == 1 and (values := _as_stated(plain, piece.variables[0])) is not None:
        return values
    try:
        found = cells(plain, piece.variables, facts)
    except Unsolved:
        return None
    ends = [end for cell in found for end in cell.axes[0][1:]]
    if not all(end.is_Integer for end in ends) or any(
        e.is_infinite for c in found for a in c.axes for e in a[1:]
    ):
        return None
    return range(min(ends), max(ends) + 1) if ends else range(0)


def count_of(piece: Piece, facts: Facts) -> int | None:
    count = 1
    for i, x in enumerate(piece.variables):
        values = first_range(
            piece._replace(variables=(x, *piece.variables[:i], *piece.variables[i + 1 :])), facts
        )
        if values is None:
            return None
        count *= values.stop - values.start
    return None if any(not c.expr.free_symbols <= set(piece.variables) for c in piece.where) else count


def tabulated(piece: Piece, facts: Facts, inexact: bool) -> Table:
    if len(piece.variables) == 1 and piece.point == piece.variables and len(piece.where) == 2:
        values = first_range(piece, facts) or range(0)
        if not piece.weight.free_symbols:
            return Table.of(values, np.ones(len(values), dtype=int)).scaled(piece.weight, inexact)
        if inexact and not piece.parameters and len(values) > 100:
            weights = quadrature.function(piece.weight, piece.variables)(
                np.arange(values.start, values.stop, dtype=float)
            )
            if weights.min() > 1e-300:
                return Table.of(values, weights)
    atoms, waiting = [], [piece]
    while waiting:
        part = waiting.pop()
        if part.variables:
            waiting += reversed(listed(part, part.variables[0], first_range(part, facts) or range(0), facts))
        elif all(map(decide, part.where)):
            atoms.append(part)
    masses = [fold(atom.weight) for atom in atoms]
    if inexact:  # the answers will be floats, and sums of formulas such as Γ(2.3)/Γ(3.3) only grow
        masses = [present(w, True) if is_constant(w) and as_fraction(w) is None else w for w in masses]
    return Table.of([points.key(atom.point) for atom in atoms], masses).scaled(sp.S.One, inexact)
