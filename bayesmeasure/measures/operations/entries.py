"""The integral of a function whose values are complex numbers or matrices, taken entry by entry."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.answers import is_finite, present_complex, total
from bayesmeasure.callables import Untraceable
from bayesmeasure.core import LimitError, MeasureError, NotIntegrableError
from bayesmeasure.domains import Function, points
from bayesmeasure.measures.operations.integrals import formula_cases, integral, stand_ins
from bayesmeasure.measures.terms import Form, Listed, sample_points
from bayesmeasure.symbolic import Estimate, Estimates

#: The values at this many points show whether a function is complex.
_PROBES = 6


class _Part:
    """A function under its own signature, of whose result one part is kept."""

    def __init__(self, function: Function, part: Callable[[Any], Any]) -> None:
        self.function, self.part = function, part

    @property
    def calls(self) -> tuple[Any, ...]:
        return (self.function.function,)

    def __call__(self, *point: Any) -> Any:
        return self.part(self.function.function(*self.function.arguments(point)))


def _entry(index: tuple[int, ...], value: Any) -> Any:
    return value[index]


def _real_part(value: Any) -> Any:
    return sp.re(value) if isinstance(value, sp.Expr) else value.real


def _imaginary_part(value: Any) -> Any:
    return sp.im(value) if isinstance(value, sp.Expr) else value.imag


def is_complex(value: Any) -> bool:
    return isinstance(value, complex) or (isinstance(value, sp.Expr) and value.has(sp.I))


def is_matrix(value: Any) -> bool:
    return isinstance(value, sp.MatrixBase) or (isinstance(value, np.ndarray) and value.ndim > 0)


def telling_value(form: Form, f: Function) -> Any:
    """A value of f that is a matrix or not real, if it has one at some points of the measure; or None."""
    if isinstance(form, Listed):
        atoms = form.rows.positive()
        places = atoms.take(slice(None, None, 1 + len(atoms) // 50)).keys()
    else:
        places = [
            point
            for piece in form.pieces[:_PROBES]
            for point in (
                [points.key(piece.point)] if piece.parameters else sample_points(piece, form.facts, _PROBES)
            )
        ]
    for point in places:
        try:
            value = f.function(*f.arguments(tuple(map(points.argument, points.flatten(point)))))
        except (ArithmeticError, TypeError, ValueError):  # the integral has given the better message
            continue
        # A root of a negative number is an accident, which Python reports as a complex number.
        if is_matrix(value) or (is_complex(value) and not _is_accident(f, form)):
            return value
    return None


def _is_accident(f: Function, form: Form) -> bool:
    """Whether f has a formula, and there is no i in it."""
    try:
        formula = f.traced(stand_ins(form.dimension))
    except (Untraceable, MeasureError):
        return False
    return not is_complex(formula)


def integral_of_any(form: Form, f: Function, digits: int | None) -> Any:
    """∫ f dμ as the user gets it, for a function whose values are numbers, complex numbers or matrices."""
    try:
        return present_complex(integral(form, f), form.inexact or f.inexact, digits)
    except (LimitError, NotIntegrableError):
        raise
    except (TypeError, MeasureError):
        if not isinstance(form.dimension, int) or (value := telling_value(form, f)) is None:
            raise
    if is_matrix(value):
        entries = np.empty(value.shape, dtype=object)
        for index in np.ndindex(*value.shape):
            entries[index] = integral_of_any(form, Function(_Part(f, partial(_entry, index)), f.role), digits)
        return _assembled(entries)
    return present_complex(_complex_integral(form, f), form.inexact or f.inexact, digits)


def _complex_integral(form: Form, f: Function) -> sp.Expr:
    symbols = stand_ins(form.dimension)
    with suppress(Untraceable):
        return total(formula_cases(form, symbols, f.made_exact(f.traced(symbols))), form.facts)
    parts = [Function(_Part(f, part), f.role) for part in (_real_part, _imaginary_part)]
    x, y = (integral(form, part) for part in parts)
    f.inexact |= any(part.inexact for part in parts)
    return sp.nan if False in (is_finite(x), is_finite(y)) else x + sp.I * y


def _assembled(entries: np.ndarray) -> Any:
    """A SymPy matrix if the entries are exact or hold symbols, and otherwise an array."""
    if all(isinstance(entry, sp.Basic) for entry in entries.flat) or any(
        getattr(entry, "free_symbols", None) for entry in entries.flat
    ):
        return sp.ImmutableMatrix(entries) if entries.ndim <= 2 else sp.ImmutableDenseNDimArray(entries)
    if any(map(is_complex, entries.flat)):
        return entries.astype(complex)
    if not any(isinstance(entry, Estimate) for entry in entries.flat):
        return entries.astype(float)
    result = entries.astype(float).view(Estimates)
    result.error = np.vectorize(lambda entry: getattr(entry, "error", 0.0))(entries)
    result.sampled = any(getattr(entry, "sampled", False) for entry in entries.flat)
    return result
