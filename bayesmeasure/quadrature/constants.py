"""The value of a `Numerical` node that holds no variable, in floats or to a number of digits."""

from contextlib import suppress

import numpy as np
import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.quadrature.effort import metered
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.integrand import Integrand, rows_of_data
from bayesmeasure.quadrature.integrals import total
from bayesmeasure.quadrature.precise import precisely
from bayesmeasure.quadrature.totals import Total
from bayesmeasure.symbolic import Ball, Inverse, Pending

_DIGITS_OF_A_ROOT = 12


def integrate(pending: Pending, digits: int | None = None) -> Ball:
    """∫ factor · weight over the cell; ±∞ if it diverges."""
    return total(pending).ball() if digits is None else precisely(pending, digits)


def value(node: sp.Expr, digits: int | None = None) -> Ball:
    """The value of an integral, a product over data, a root or a call of a Python function."""
    if isinstance(node, Pending) or digits is not None:
        return integrate(node, digits) if isinstance(node, Pending) else precisely(node, digits)
    if isinstance(node, Inverse):  # in floats, a root is no better than the cancellation in its equation
        with suppress(UndecidedError):
            return precisely(node, _DIGITS_OF_A_ROOT)
    with metered(rows_of_data(node)):
        result = Total.of(Integrand([node], Compiler(()))({}))
    if result.error == np.inf:
        raise UndecidedError(f"{node} has no numerical value.")
    return result.ball()
