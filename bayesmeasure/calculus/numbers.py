"""How numbers enter expressions, at their exact value, and how numerical results leave them."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.calculus.algebra import from_fraction, substitute
from bayesmeasure.calculus.vast import with_standard_functions
from bayesmeasure.errors import MeasureError


class Estimate(float):
    """A number found numerically: a `float` whose `error` estimates its absolute error from above.

    Examples
    --------
    >>> model = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1))
    >>> mean = model.posterior(2).mean()
    >>> round(mean, 8), mean.error < 1e-9
    (1.2821951, True)
    """

    error: float

    def __new__(cls, value: float, error: float) -> "Estimate":
        estimate = super().__new__(cls, value)
        object.__setattr__(estimate, "error", float(error))
        return estimate

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An Estimate is immutable.")

    def __reduce__(self) -> tuple[type, tuple[float, float]]:
        return Estimate, (float(self), self.error)

    def __repr__(self) -> str:
        return f"{float(self)!r} ± {self.error:.1e}"

    def __str__(self) -> str:
        return repr(float(self))  # other libraries parse the str of a float


class Estimates(np.ndarray):
    """A float array whose single entries are `Estimate`s.

    Anything computed from it is a plain array of floats.
    """

    error: np.ndarray | None = None

    def __getitem__(self, index: Any) -> Any:
        value = np.asarray(self)[index]
        return Estimate(value, self.error[index]) if self.error is not None and np.ndim(value) == 0 else value

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def is_number(value: object) -> bool:
    """Whether `value` is a Python, NumPy or SymPy number, or a SymPy formula for one."""
    return isinstance(value, Real | Decimal | np.bool_ | sp.Expr) and not getattr(value, "is_Matrix", False)


def has_float(*values: object) -> bool:
    """Whether a float is among the inputs `values`, which makes the result one too."""
    for value in values:
        if isinstance(value, float | np.floating):
            if math.isfinite(value):
                return True
        elif isinstance(value, sp.Basic | sp.MatrixBase):
            if value.has(sp.Float):
                return True
        elif isinstance(value, np.ndarray):
            if value.dtype.kind == "f" or (value.dtype == object and has_float(*value.flat)):
                return True
        elif isinstance(value, list | tuple | set | frozenset) and has_float(*value):
            return True
    return False


def exact(value: Any, name: str = "The argument") -> sp.Expr:
    """A user's number or formula as an expression of exactly that value, with no float in it."""
    if isinstance(value, float) and math.isfinite(value):
        return from_fraction(Fraction(*value.as_integer_ratio()))
    if isinstance(value, sp.Expr):
        # A case that is undefined matters only if it is reached.
        if (value.has(sp.nan, sp.zoo) and not value.has(sp.Piecewise)) or (
            value.is_number and value.is_extended_real is False
        ):
            raise MeasureError(f"{name} must be a real number, not {value}.")
        return without_floats(with_standard_functions(value))
    if isinstance(value, Integral | np.bool_):
        return sp.Integer(int(value))
    if isinstance(value, Rational):
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, Decimal):
        return exact(Fraction(value) if value.is_finite() else float(value), name)
    if isinstance(value, Real):
        if math.isnan(value):
            raise MeasureError(f"{name} must be a real number, not NaN.")
        return (
            (sp.oo if float(value) > 0 else -sp.oo)
            if math.isinf(value)
            else from_fraction(Fraction(float(value)))
        )
    if hasattr(value, "formula") and hasattr(
        type(value), "number"
    ):  # a stand-in, on one path through a function
        return value.number
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return exact(value.item(), name)
    raise TypeError(f"{name} must be a number or a SymPy expression, not {type(value).__name__} {value!r}.")


def without_floats(expr: sp.Basic) -> sp.Basic:
    """`expr` with each float replaced by its exact value."""
    floats = {}
    for number in expr.atoms(sp.Float):
        rational = sp.Rational(number)
        floats[number] = from_fraction(Fraction(rational.p, rational.q))
    return substitute(expr, floats)
