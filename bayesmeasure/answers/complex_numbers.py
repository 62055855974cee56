"""A complex result as the user gets it: its real and imaginary parts each follow the rule for numbers."""

import math
import sys
from typing import Any

import sympy as sp

from bayesmeasure.answers.results import approximate, present
from bayesmeasure.core import UndecidedError
from bayesmeasure.symbolic import Estimate, Numerical, numerical_parts


class ComplexEstimate(complex):
    """A complex number found numerically, whose `error` estimates its absolute error from above."""

    error: float

    def __new__(cls, value: complex, error: float) -> "ComplexEstimate":
        estimate = super().__new__(cls, value)
        estimate.error = error
        return estimate

    def __reduce__(self) -> tuple[type, tuple[complex, float]]:
        return ComplexEstimate, (complex(self), self.error)

    def __repr__(self) -> str:
        return f"{complex(self)!r} ± {self.error:.1e}"


def present_complex(expr: sp.Expr, inexact: bool = False, digits: int | None = None) -> Any:
    """Like `present`, for a result that may hold i. An imaginary part within its error of 0 is dropped."""
    is_closed = not (inexact or digits or expr.has(Numerical))
    if (
        is_closed
        or expr.free_symbols
        or not expr.has(sp.I)
        or any(p.has(sp.I) for p in numerical_parts(expr))
    ):
        return present(expr, inexact, digits)
    x, y = (approximate(part(expr, evaluate=False), digits) for part in (sp.re, sp.im))
    size, error = abs(x.centre) + abs(y.centre), x.radius + y.radius
    if not error < math.inf or (not expr.has(Numerical) and error > 1e-14 * size + 1e-300):
        raise UndecidedError("This complex number could not be found to the accuracy asked for.")
    centres = [ball.centre if abs(ball.centre) > ball.radius else 0 for ball in (x, y)]
    if digits is not None or (any(centres) and not sys.float_info.min <= size <= sys.float_info.max):
        return sp.Float(centres[0], digits or 15) + sp.I * sp.Float(centres[1], digits or 15)
    if not expr.has(Numerical):
        return complex(*centres) if centres[1] else float(centres[0])
    if centres[1]:
        return ComplexEstimate(complex(x.centre, y.centre), float(error) + 2 * math.ulp(size))
    return Estimate(float(x.centre), float(error + abs(y.centre)) + math.ulp(size))
