"""The order of integration, which Fubini's theorem leaves free, and the integrals that come apart.

A *cell* is a sequence of axes, outermost first, whose bounds may hold the earlier variables.
"""

from collections.abc import Iterator, Sequence

import sympy as sp

from bayesmeasure.core import MOST_DIMENSIONS, LimitError
from bayesmeasure.quadrature.formulas.factors import factors as factors_of
from bayesmeasure.symbolic import Axis, Discrete, Pending, substitute

Cell = tuple[Axis, ...]
Group = tuple[list[sp.Expr], list[Axis]]


def check_dimension(cell: Cell) -> None:
    if len(cell) > MOST_DIMENSIONS:
        raise LimitError(
            f"The integral has {len(cell)} dimensions without a closed form, and the limit is "
            f"{MOST_DIMENSIONS}. Use a Markov chain sampler such as PyMC or NumPyro."
        )


def is_sum(axis: Axis, most: float = float("inf")) -> bool:
    """Whether an axis is a sum with fixed ends, at `most` so far apart."""
    k, low, high = axis
    return isinstance(k, Discrete) and low.is_Integer and high.is_Integer and high.p - low.p <= most


def finite_sums_first(cell: Sequence[Axis]) -> Cell:
    """Given the variable of a sum, such as a change point, the others often come apart."""
    return tuple(sorted(cell, key=lambda axis: not is_sum(axis)))


def term_by_term(cell: Cell) -> Iterator[tuple[dict[sp.Symbol, sp.Integer], Cell]]:
    """Each value of the first variable, which is that of a sum, and the rest of the cell there."""
    (k, low, high), *rest = cell
    for j in range(low, high + 1):
        at = {k: sp.Integer(j)}
        yield at, tuple(Axis(x, substitute(a, at), substitute(b, at)) for x, a, b in rest)


def independent(factors: Sequence[sp.Expr], axes: Sequence[Axis]) -> tuple[list[sp.Expr], list[Group]]:
    """The factors that hold none of the variables, and the groups of axes that the others tie together."""
    label = {axis.variable: i for i, axis in enumerate(axes)}
    held = [factor.free_symbols & label.keys() for factor in factors]
    for tied in held + [({x} | low.free_symbols | high.free_symbols) & label.keys() for x, low, high in axes]:
        merged = {label[v] for v in tied}
        label = {v: min(merged) if i in merged else i for v, i in label.items()}
    groups = [
        (
            [factor for factor, tied in zip(factors, held, strict=True) if any(label[v] == i for v in tied)],
            [axis for axis in axes if label[axis.variable] == i],
        )
        for i in sorted(set(label.values()))
    ]
    return [factor for factor, tied in zip(factors, held, strict=True) if not tied], groups


def nesting(factors: Sequence[sp.Expr], axes: Sequence[Axis]) -> int:
    """How deep the integrals nest. A short sum does not count."""
    (k, low, high), *rest = axes
    short = isinstance(k, Discrete) and (length := high - low).is_Integer and length < 200
    return int(not short) + max((nesting(*group) for group in independent(factors, rest)[1]), default=0)


def two_levels(
    weight: sp.Expr, factor: sp.Expr, cell: Sequence[Axis]
) -> tuple[sp.Expr, sp.Expr, Cell] | None:
    """A hierarchical integral as one over one or two axes, if the others are independent given those."""
    weights, extra = factors_of(weight), factors_of(factor)
    for m in (1, 2):
        groups = independent(weights + extra, cell[m:])[1]
        if all(len(axes) == 1 for _, axes in groups):
            inner = {axis.variable for axis in cell[m:]}
            w, f = (sp.Mul(*(p for p in part if not p.free_symbols & inner)) for part in (weights, extra))
            for _, (axis,) in groups:
                own, more = (
                    sp.Mul(*(p for p in part if axis.variable in p.free_symbols)) for part in (weights, extra)
                )
                mass = Pending(own, sp.S.One, sp.Tuple(*axis))
                w, f = w * mass, f * Pending(own, more, sp.Tuple(*axis)) / mass
            return w, f, tuple(cell[:m])
    return None
