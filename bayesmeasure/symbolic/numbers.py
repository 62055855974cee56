"""How numbers enter expressions, and how numerical results leave them.

A float enters as the number that it stands for: 0.1 as 1/10, and the float nearest to a third as 1/3.
"""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.core import MeasureError, Provenance
from bayesmeasure.symbolic.algebra import from_fraction, substitute
from bayesmeasure.symbolic.incomplete import with_standard_functions
from bayesmeasure.symbolic.nodes import Held

#: A fraction must be three digits shorter than the decimal, or many a decimal would meet one by chance.
_MARGIN = 1000
#: A power of 2 with a larger exponent is too long to write out.
_MOST_BITS = 100_000
#: What can make a formula in real numbers complex. Roots and logarithms are required to be real.
_LEAVING = (
    sp.I, sp.loggamma, sp.asin, sp.acos, sp.asec, sp.acsc, sp.acosh, sp.atanh, sp.acoth, sp.asech, sp.Ci,
    sp.Chi, sp.li, sp.expint, sp.polylog, sp.LambertW, sp.elliptic_k, sp.besselj, sp.bessely, sp.besseli,
    sp.besselk,
)  # fmt: skip


class Estimate(float):
    """A number found numerically: a `float` whose `error` estimates its absolute error from above.

    `sampled` is true if it rests on a Python function that could only be called at some points. A feature
    of that function which lies between the points is then not in the `error`. `certified` is true if
    the `error` is a proved bound, as ``certify=True`` gives.

    Examples
    --------
    >>> model = bm.Model(bm.Cauchy(0, 1), lambda theta: bm.Normal(theta, 1))
    >>> mean = model.posterior(2).mean()
    >>> round(mean, 8), mean.error < 1e-9
    (1.2821951, True)
    """

    error: float
    sampled: bool
    certified: bool

    def __new__(
        cls, value: float, error: float, sampled: bool = False, certified: bool = False
    ) -> "Estimate":
        estimate = super().__new__(cls, value)
        object.__setattr__(estimate, "error", float(error))
        object.__setattr__(estimate, "sampled", bool(sampled))
        object.__setattr__(estimate, "certified", bool(certified))
        return estimate

    @property
    def _provenance(self) -> Provenance:
        return Provenance.SAMPLED if self.sampled else Provenance.ROUNDED

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An Estimate is immutable.")

    def __reduce__(self) -> tuple[type, tuple[float, float, bool, bool]]:
        return Estimate, (float(self), self.error, self.sampled, self.certified)

    def __repr__(self) -> str:
        if self.certified:  # a bound is rounded up
            return f"{float(self)!r} ± {1.05 * self.error:.1e} (certified)"
        return f"{float(self)!r} ± {self.error:.1e}" + (" (sampled)" if self.sampled else "")

    def __str__(self) -> str:
        return repr(float(self))  # other libraries parse the str of a float


class Estimates(np.ndarray):
    """A float array whose single entries are `Estimate`s.

    Anything computed from it is a plain array of floats.
    """

    error: np.ndarray | None = None
    sampled = False

    def __getitem__(self, index: Any) -> Any:
        value = np.asarray(self)[index]
        if self.error is None or np.ndim(value):
            return value
        return Estimate(value, self.error[index], self.sampled)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def is_number(value: object) -> bool:
    """Whether `value` is a Python, NumPy or SymPy number, or a SymPy formula for one."""
    number = isinstance(value, Real | Decimal | np.bool_ | sp.Expr) and not isinstance(value, np.timedelta64)
    return number and not getattr(value, "is_Matrix", False)


def may_be_complex(expr: sp.Expr) -> bool:
    """Whether a formula holds something that is not real at all real arguments."""
    return bool(expr.has(*_LEAVING))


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


@lru_cache(maxsize=4096, typed=True)
def meant(x: float) -> Fraction:
    """The number that a finite float stands for: of those that round to it, the shortest to write.

    That is the decimal that it prints as, a simple fraction, or a small multiple of a power of 2. A whole
    number is itself. Since the result rounds to x, distinct floats stay distinct and in order.

    Examples
    --------
    >>> from bayesmeasure.symbolic.numbers import meant
    >>> print(meant(0.1), meant(1 / 3), meant(0.123456789))
    1/10 1/3 123456789/1000000000
    """
    top, bottom = abs(x).as_integer_ratio()
    if bottom == 1:
        return Fraction(int(x))
    mantissa, _, exponent = float.__repr__(abs(x)).partition("e")
    whole, _, places = mantissa.partition(".")
    digits, side = int(whole + places), 1 if x > 0 else -1
    # A fraction so short that rounds to x is a convergent p/q of its continued fraction.
    a, b, p, q, earlier_p, earlier_q = top, bottom, 1, 0, 0, 1
    while p * q * _MARGIN < min(digits, top * _MARGIN):
        if q and p / q == abs(x):
            return Fraction(side * p, q)
        a, (term, b) = b, divmod(a, b)
        p, q, earlier_p, earlier_q = term * p + earlier_p, term * q + earlier_q, p, q
    if top * _MARGIN < digits:
        return Fraction(side * top, bottom)
    return Fraction(side * digits, 10 ** (len(places) - int(exponent or 0)))


def widened(values: Any) -> Any:
    """NumPy floats of any precision as float64. A short float stands for the decimal that it prints as."""
    if values.dtype.itemsize >= 8:
        return values.astype(float)
    narrow = np.atleast_1d(values)
    wide = narrow.astype(float)
    result, waiting = wide.copy(), np.isfinite(wide) & (wide != np.floor(wide))
    size = np.floor(np.log10(np.abs(wide), where=waiting, out=np.zeros(wide.shape)))
    for digits in range(np.finfo(values.dtype).precision, 10):
        scale = 10 ** np.maximum(digits - 1 - size, 0)
        decimal = np.rint(wide * scale) / scale
        found = waiting & (decimal.astype(values.dtype) == narrow)
        result[found] = decimal[found]
        waiting &= ~found
    return result.reshape(values.shape)[()]


def _held(value: Fraction) -> sp.Expr:
    if 1024 % value.denominator == 0:
        return from_fraction(value)
    return Held(value) if value > 0 else sp.Mul._from_args((sp.S.NegativeOne, Held(-value)), True)


def exact(value: Any, name: str = "The argument") -> sp.Expr:
    """A user's number or formula as an expression with no float in it."""
    if isinstance(value, float) and math.isfinite(value):
        return _held(meant(float(value)))
    if isinstance(value, sp.Expr):
        # A case that is undefined matters only if it is reached.
        if (value.has(sp.nan, sp.zoo) and not value.has(sp.Piecewise)) or (
            value.is_number and value.is_extended_real is False
        ):
            raise MeasureError(f"{name} must be a real number, not {value}.")
        return without_floats(with_standard_functions(value))
    if isinstance(value, np.timedelta64):  # which NumPy counts among the integers
        raise TypeError(f"{name} must be a number, not the duration {value}. Divide it by a unit of time.")
    if isinstance(value, Integral | np.bool_):
        return sp.Integer(int(value))
    if isinstance(value, Rational):
        return sp.Rational(value.numerator, value.denominator)
    if isinstance(value, Decimal):
        return exact(Fraction(value) if value.is_finite() else float(value), name)
    if isinstance(value, Real):
        if math.isnan(value):
            raise MeasureError(f"{name} must be a real number, not NaN.")
        if math.isinf(value):
            return sp.oo if float(value) > 0 else -sp.oo
        return exact(float(widened(value) if isinstance(value, np.floating) else value))
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return exact(value[()], name)
    raise TypeError(f"{name} must be a number or a SymPy expression, not {type(value).__name__} {value!r}.")


def _meant_by_sympy(number: sp.Float) -> Fraction:
    """What a SymPy float stands for. It may have more or fewer digits than a float, and any size."""
    binary = sp.Rational(number)
    if number._prec == 53 and 1e-307 < abs(near := float(number)) < math.inf:
        return meant(near)
    if binary.q > 1 and abs(number._mpf_[2]) < 4000:
        decimal = Fraction(str(number))
        if sp.Float(sp.Rational(decimal), precision=number._prec) == number:
            return decimal
    return Fraction(int(binary.p), int(binary.q))


def _without_float(number: sp.Float) -> sp.Expr:
    negative, mantissa, exponent, _ = number._mpf_
    if abs(exponent) > _MOST_BITS:
        return _held(Fraction(int(-mantissa if negative else mantissa))) * 2 ** Held(Fraction(int(exponent)))
    return _held(_meant_by_sympy(number))


def without_floats(expr: sp.Basic) -> sp.Basic:
    """`expr` with each float replaced by the number that it stands for."""
    return substitute(expr, {number: _without_float(number) for number in expr.atoms(sp.Float)})
