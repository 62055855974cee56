"""An expression as a function of NumPy arrays."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.quadrature.formulas import likelihood, roots, sums  # noqa: F401 (they add their rules to the compiler)
from bayesmeasure.quadrature.formulas.arithmetic import BLOCK, Coordinate, Frame
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.factors import factors


def function(expr: sp.Basic, symbols: Sequence[sp.Symbol]) -> Callable[..., np.ndarray]:
    """`expr` as a broadcasting function of the symbols: float64, or bool for a condition."""
    return _compiled(sp.S(expr), tuple(symbols), False)


def log_function(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> Callable[..., np.ndarray]:
    """log|expr| as a broadcasting function of the symbols, right also where `expr` under- or overflows."""
    return _compiled(sp.S(expr), tuple(symbols), True)


@lru_cache(maxsize=128)
def _compiled(expr: sp.Basic, symbols: tuple[sp.Symbol, ...], log: bool) -> Callable[..., np.ndarray]:
    # Γ(x + a)/Γ(x) keeps its digits at large x only as one factor.
    ratios = (m for m in expr.atoms(sp.Mul) if any(isinstance(f, sp.gamma | sp.factorial) for f in m.args))
    node = Compiler(symbols)(expr.xreplace({m: sp.Mul(*factors(m), evaluate=False) for m in ratios}))

    def evaluate(*args: Any) -> np.ndarray:
        arrays = np.broadcast_arrays(*(np.asarray(arg, dtype=float) for arg in args))
        result = np.empty(arrays[0].shape if arrays else (), float if isinstance(expr, sp.Expr) else bool)
        flat, columns = result.reshape(-1), [array.reshape(-1) for array in arrays]
        with np.errstate(all="ignore"):
            for start in range(0, flat.size, BLOCK):
                block = slice(start, start + BLOCK)
                frame = Frame({s: Coordinate(c[block]) for s, c in zip(symbols, columns, strict=True)})
                flat[block] = node.log(frame)[1] if log else node.value(frame)
        return result

    return evaluate
