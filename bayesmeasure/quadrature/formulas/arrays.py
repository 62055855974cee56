"""An expression as a function of NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas import likelihood, roots, sums  # noqa: F401 (they add their rules to the compiler)
from bayesmeasure.quadrature.formulas.arithmetic import BLOCK, EPS, Coordinate, Frame, Node, select
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.factors import factors

#: A checked value has at most this relative error from rounding. Below this log, a float is 0.
_TOLERATED, _UNDERFLOW = 1e-7, -746


def function(
    expr: sp.Basic, symbols: Sequence[sp.Symbol], checked: bool = False
) -> Callable[..., np.ndarray]:
    """`expr` as a broadcasting function of the symbols: float64, or bool for a condition.

    If `checked`, it is NaN where rounding may have spoilt it, so that the caller can work that point exactly.
    """
    return _compiled(sp.S(expr), tuple(symbols), False, checked)


def log_function(
    expr: sp.Expr, symbols: Sequence[sp.Symbol], checked: bool = False
) -> Callable[..., np.ndarray]:
    """log|expr| as a broadcasting function of the symbols, right also where `expr` under- or overflows."""
    return _compiled(sp.S(expr), tuple(symbols), True, checked)


def _rounding(node: Node, frame: Frame, of_log: bool) -> np.ndarray:
    """The relative error that rounding may leave in the value, or in its log."""
    log = node.log(frame)[1]
    error = EPS * node.log_size(frame)
    if of_log:
        return np.broadcast_to(error / np.clip(np.abs(log), 1, 1e300), frame.shape)
    return np.broadcast_to(np.where(log + error < _UNDERFLOW, 0, error), frame.shape)


def _spoilt(node: Node, frame: Frame, values: np.ndarray, of_log: bool) -> Any:
    """Where the error is too large. It grows towards far points and small values, so those go first."""
    if len(values) > 256:
        columns = [np.abs(values), *(coordinate.offset for coordinate in frame.points.values())]
        ends = [pick(column) for column in columns for pick in (np.argmin, np.argmax)]
        few = Frame(select(frame.points, np.array([*ends, *range(0, len(values), len(values) // 64)])))
        if not (_rounding(node, few, of_log) > _TOLERATED / 100).any():
            return False
    return _rounding(node, frame, of_log) > _TOLERATED


@lru_cache(maxsize=128)
def _compiled(
    expr: sp.Basic, symbols: tuple[sp.Symbol, ...], log: bool, checked: bool
) -> Callable[..., np.ndarray]:
    # Γ(x + a)/Γ(x) keeps its digits at large x only as one factor.
    ratios = (m for m in expr.atoms(sp.Mul) if any(isinstance(f, sp.gamma | sp.factorial) for f in m.args))
    node = Compiler(symbols)(expr.xreplace({m: sp.Mul(*factors(m), evaluate=False) for m in ratios}))

    def evaluate(*args: Any) -> np.ndarray:
        arrays = np.broadcast_arrays(*(np.asarray(arg, dtype=float) for arg in args))
        if len(arrays) == 1 and arrays[0].size > BLOCK and len(np.unique(arrays[0].flat[:256])) < 128:
            places, back = np.unique(arrays[0], return_inverse=True)  # counts repeat
            return at(places)[back].reshape(arrays[0].shape)
        return at(*arrays)

    def at(*arrays: np.ndarray) -> np.ndarray:
        result = np.empty(arrays[0].shape if arrays else (), float if isinstance(expr, sp.Expr) else bool)
        flat, columns = result.reshape(-1), [array.reshape(-1) for array in arrays]
        with np.errstate(all="ignore"):
            for start in range(0, flat.size, BLOCK):
                block = slice(start, start + BLOCK)
                frame = Frame({s: Coordinate(c[block]) for s, c in zip(symbols, columns, strict=True)})
                flat[block] = node.log(frame)[1] if log else node.value(frame)
                if checked:
                    flat[block][_spoilt(node, frame, flat[block], log)] = np.nan
        return result

    return evaluate
