"""Functions that take one point at a time, called on arrays."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from mpmath.libmp import NoConvergence

from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.quadrature.effort import spend
from bayesmeasure.quadrature.formulas.arithmetic import Array, Logged
from bayesmeasure.symbolic import Ball, ball, context

# The warning filters belong to the process, so one thread at a time may set them aside.
_FILTERS = threading.RLock()
#: What one call from Python costs, in operations on an array element.
CALL = 400


class Elementwise:
    """A Python function of floats. It is given whole arrays once it is seen to treat them point by point."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.broadcasts: bool | None = None

    def __call__(self, *args: Array) -> np.ndarray:
        arrays = np.broadcast_arrays(*(np.asarray(arg, dtype=float) for arg in args))
        shape = arrays[0].shape if arrays else ()
        usable = np.logical_and.reduce([np.isfinite(array) for array in arrays]) if arrays else np.True_
        columns = [array[usable] for array in arrays]
        result = np.full(shape, np.nan)
        with _FILTERS, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result[usable] = self._values(columns) if arrays else self._at()
        return result

    def _at(self, *point: float) -> float:
        try:
            value = self.function(*point)
            return np.nan if isinstance(value, complex) else float(np.asarray(value, dtype=float).item())
        except MeasureError:
            raise
        except (ArithmeticError, ValueError):  # past its range, or outside its domain
            return np.nan

    def _one_by_one(self, columns: list[np.ndarray]) -> np.ndarray:
        values = np.empty(len(columns[0]))
        for start in range(0, len(values), 256):
            block = [column[start : start + 256].tolist() for column in columns]
            spend(CALL * len(block[0]))
            values[start : start + 256] = [self._at(*point) for point in zip(*block, strict=True)]
        return values

    def _values(self, columns: list[np.ndarray]) -> np.ndarray:
        n = len(columns[0])
        if self.broadcasts is False or n < 32:
            return self._one_by_one(columns)
        try:
            values = np.asarray(self.function(*(column.copy() for column in columns)), dtype=float)
        except Exception:  # noqa: BLE001 (a user's function may refuse an array in any way)
            values = np.empty(0)  # if the fault is not that of arrays, the calls below raise it again
        if values.shape == (n,):
            # Every batch is checked, at its extremes too: max(t) or len(t) inside would show there.
            finite = np.where(np.isfinite(values), values, 0)
            spread = np.linspace(0, n - 1, 2 if self.broadcasts else 9, dtype=int)
            tried = np.unique([*spread, finite.argmax(), finite.argmin()])
            singly = self._one_by_one([column[tried] for column in columns])
            if np.all(np.isclose(values[tried], singly, rtol=1e-12, atol=0) | ~np.isfinite(singly)):
                self.broadcasts = True
                spend(20 * n)
                return values
        self.broadcasts = False
        return self._one_by_one(columns)


def by_mpmath(expr: sp.Expr, values: dict[sp.Expr, Array]) -> Logged:
    """`expr` at arrays of values for some of its subexpressions, for a function that SciPy lacks."""
    mp = context()
    arrays = np.broadcast_arrays(*values.values())
    sign, log = np.ones(arrays[0].shape), np.full(arrays[0].shape, np.nan)
    symbols = [sp.Dummy(real=True) for _ in values]
    formula = expr.xreplace(dict(zip(values, symbols, strict=True)))
    known = formula.is_Function and hasattr(mp, formula.func.__name__) and not formula.has(sp.Tuple)
    known = known or isinstance(formula, sp.uppergamma | sp.lowergamma)
    for index in np.ndindex(sign.shape):
        point = [float(array[index]) for array in arrays]
        if not all(abs(x) < 1e30 for x in point):
            continue
        spend(50 * CALL)
        if known:
            balls = {s: Ball(x, 0) for s, x in zip(symbols, point, strict=True)}
            for bits in (70, 280, 1100):  # a series may cancel, as that of E₁(30) does
                with mp.workprec(bits):
                    centre, radius = ball(formula, balls)
                if radius <= 1e-12 * abs(centre):
                    break
            else:
                continue
        else:
            exact = {
                s: sp.Integer(x) if x.is_integer() and abs(x) < 1e4 else sp.Float(x, 20)
                for s, x in zip(symbols, point, strict=True)
            }
            try:
                number = formula.xreplace(exact).doit().evalf(18)
            except (ArithmeticError, ValueError, NoConvergence):
                continue
            if not number.is_number:
                raise UndecidedError(f"{expr} cannot be evaluated numerically.")
            if not (number.is_Float or number.is_zero):
                continue
            centre = mp.make_mpf(number._mpf_) if number.is_Float else mp.zero
        sign[index], log[index] = float(mp.sign(centre)), float(mp.log(abs(centre)))
    return sign, log
