"""A number that a block works out from the cutset, as a node that formulas and quadrature can hold."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure import quadrature
from bayesmeasure.quadrature.formulas.arithmetic import Formula, Frame, Node
from bayesmeasure.quadrature.formulas.compiler import Compiler, rule
from bayesmeasure.symbolic import Numerical, Opaque, Payload


class Computed(Numerical):
    """``Computed(Payload(f), *arguments)`` is f(*arguments), for a smooth function of arrays."""

    is_real = True

    @property
    def cost(self) -> int:
        """The operations for one point."""
        return int(self.args[0].value.cost)

    _sympystr, _latex = Opaque._sympystr, Opaque._latex


class ComputedByLog(Computed):
    """The same for exp f(*arguments)."""

    is_nonnegative = True


class _Function:
    def __init__(self, name: str, f: Callable[..., Any], cost: float, terms: int) -> None:
        self.__name__, self.f, self.cost, self.terms = name, f, cost, terms


def computed(
    name: str, f: Callable[..., Any], symbols: Sequence[sp.Symbol], cost: float, terms: int, log: bool
) -> Computed:
    """The node for f, whose rounding error is that of a sum of so many `terms`."""
    return (ComputedByLog if log else Computed)(Payload(_Function(name, f, cost, terms)), *symbols)


def as_one_node(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> Computed:
    """A long formula, which quadrature is to evaluate but not to search for features."""
    size = sp.count_ops(expr)
    return computed("mean", partial(_evaluated, expr, symbols), symbols, size, size, log=False)


def _evaluated(expr: sp.Expr, symbols: Sequence[sp.Symbol], *arrays: np.ndarray) -> np.ndarray:
    return quadrature.function(expr, symbols)(*arrays)


@rule(Computed, ComputedByLog)
def _computed(compile: Compiler, expr: Computed) -> Node:
    function, args = expr.args[0].value, [compile(arg) for arg in expr.args[1:]]

    def value(frame: Frame) -> Any:
        arrays = np.broadcast_arrays(*(arg.value(frame) for arg in args))
        flat = [np.ravel(array).astype(float) for array in arrays]
        found = np.broadcast_to(function.f(*flat), flat[0].shape if flat else (1,))
        return found.reshape(arrays[0].shape if arrays else ())

    def log_size(frame: Frame) -> Any:
        return np.abs(node.log(frame)[1]) + 4 * function.terms

    if isinstance(expr, ComputedByLog):
        node = Formula(log=lambda frame: (1.0, value(frame)), nonnegative=True, log_size=log_size)
    else:
        node = Formula(value, log_size=lambda frame: 4.0 * function.terms)
    return node


class Recent:
    """A function of arrays that keeps its latest results: a weight and a mean ask at the same points."""

    def __init__(self, f: Callable[..., Any], most: int) -> None:
        self.f, self.most = f, most
        self.results: dict[bytes, tuple[int, Any]] = {}

    def __call__(self, *arrays: np.ndarray) -> Any:
        key = b"".join(array.tobytes() for array in arrays)
        if (found := self.results.pop(key, None)) is None:
            with np.errstate(all="ignore"):
                found = (len(arrays[0]) if arrays else 0) + 30, self.f(*arrays)
            while self.results and sum(size for size, _ in self.results.values()) > self.most:
                del self.results[next(iter(self.results))]
        self.results[key] = found
        return found[1]
