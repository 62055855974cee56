"""A result whose error is proved: each integral in it becomes a ball, and ball arithmetic does the rest."""

import math
import sys
from typing import Any

import sympy as sp
from flint import arb

from bayesmeasure import quadrature
from bayesmeasure.answers.results import present
from bayesmeasure.core import MeasureError, Provenance, UndecidedError, paused
from bayesmeasure.symbolic import (
    FUNCTIONS,
    Estimate,
    Numerical,
    Pending,
    RowProduct,
    Value,
    column,
    enclosure,
    exact,
    numerical_parts,
    precision,
    provenance_in,
    substitute,
)

#: The relative error of a certified result, by the number of variables in its integrals.
_PROMISED = {1: 1e-8, 2: 1e-4}
#: The distinct rows of data that a certified integrand may hold as factors.
_MOST_ROWS = 2000


def require_unrounded(is_rounded: bool) -> None:
    if is_rounded:
        raise UndecidedError(
            "A sum over the data, or a matrix inverse, was rounded, so no error can be proved. "
            "Give the data as fractions."
        )


def certified(expr: sp.Expr, inexact: bool, digits: int | None = None) -> Any:
    """The result as `present` gives it if it has a closed form, and else as a certified `Estimate`."""
    if digits is not None:
        raise MeasureError("Give either digits= or certify=True, not both.")
    if Provenance.SAMPLED in provenance_in(expr):
        raise UndecidedError(
            "An opaque function can only be sampled, so its integral cannot be certified. "
            "Write it with the functions of SymPy, math or NumPy."
        )
    require_unrounded(bool(provenance_in(expr)))
    if not expr.has(Numerical):
        return present(expr, inexact)
    if expr.free_symbols:
        raise UndecidedError(
            "An integral with no closed form is certified only once its symbols have values."
        )
    expr = expr.replace(lambda node: isinstance(node, RowProduct), _written_out)
    leaves = dict.fromkeys(numerical_parts(expr))
    outside = expr.xreplace({leaf: sp.Dummy() for leaf in leaves})
    if any(node.func not in FUNCTIONS for node in outside.atoms(sp.Function)) or not all(
        isinstance(leaf, Pending) for leaf in leaves
    ):
        raise UndecidedError("The result rests on a root or a function for which no error can be proved.")
    promised = _PROMISED[min(2, max((len(leaf.cell) for leaf in leaves), default=1))]
    with paused():
        for tolerance in (promised / 4, promised / 1e3, promised / 1e6):  # the integrals may cancel
            balls = {leaf: _ball(leaf, tolerance) for leaf in leaves}
            with precision(128):
                total = enclosure(expr, balls)
                if isinstance(total, arb) and total.rad() <= 0.99 * promised * total.abs_lower():
                    return _estimate(total)
    raise UndecidedError("The parts of this result cancel, so that no small relative error can be proved.")


def _written_out(node: RowProduct) -> sp.Expr:
    columns, counts = node.args[1].value
    if len(columns[0]) > _MOST_ROWS:
        raise UndecidedError(f"An integral is certified for up to {_MOST_ROWS:,} distinct rows of data.")
    rows = ({column(j): exact(float(x)) for j, x in enumerate(row)} for row in zip(*columns, strict=True))
    return sp.Mul(
        *(
            substitute(node.args[0], r) ** (1 if counts is None else int(counts[i]))
            for i, r in enumerate(rows)
        )
    )


def _ball(integral: Pending, tolerance: float) -> Value:
    f = integral.weight * integral.factor
    if sp.Tuple(f, *integral.args[2:]).has(Numerical):
        raise UndecidedError(
            "The integrand holds an integral or a root with no closed form, so it is not certified."
        )
    if unknown := [node.func for node in f.atoms(sp.Function) if node.func not in (*FUNCTIONS, sp.Piecewise)]:
        raise UndecidedError(f"No error can be proved for the function {unknown[0]}.")
    return quadrature.certified_integral(f, integral.cell, tolerance)


def _estimate(total: Value) -> Estimate:
    if total.is_zero():
        return Estimate(0.0, 0.0, certified=True)
    if not sys.float_info.min / sys.float_info.epsilon <= abs(value := float(total)) <= sys.float_info.max:
        raise UndecidedError(
            f"The value {total.str(9)} is beyond the range of floats. Certify its logarithm."
        )
    return Estimate(value, math.nextafter(float((total - value).abs_upper()), math.inf), certified=True)
