"""A case is a question in source text and its independent answer. It comes out right, refused or wrong."""

import functools
import math
import numbers
import struct
import warnings
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
import sympy.stats
from scipy import special, stats

import bayesmeasure as bm

from .twins import NoAnswer


def defined(*lines):
    """The function f that these statements define, for a case that needs more than one expression."""
    names = dict(LIBRARY)
    exec("\n".join(lines), names)
    return names["f"]


def sealed(x):
    """The same number, after a passage through bytes that no reader of functions can follow."""
    (copy,) = struct.unpack("d", struct.pack("d", x))
    return copy


def entries(values):
    """The entries of a tuple, matrix or array. Taken singly, an `Estimate` keeps its error."""
    if isinstance(values, tuple):
        return list(values)
    return [values[index] for index in np.ndindex(np.shape(values))] if np.shape(values) else [values]


_FUNCTIONS = ("exp", "log", "sqrt", "sin", "cos", "atan", "tanh", "floor", "sign")
_SPECIAL = ("erf", "erfc", "factorial")
_SHARED = {"math": math, "np": np}
LIBRARY = {
    **_SHARED,
    **{name: getattr(bm, name) for name in dir(bm) if not name.startswith("_")},
    **{
        name: getattr(sp, name)
        for name in (*_FUNCTIONS, *_SPECIAL, "binomial", "Max", "Min", "Eq", "Interval", "oo", "pi")
    },
    **{f"a{i}": sp.Symbol(f"a{i}", real=True) for i in range(40)},
    **{f"n{i}": sp.Symbol(f"n{i}", integer=True) for i in range(40)},
    "N": sp.Symbol("N", integer=True, positive=True),
    "Y": sp.IndexedBase("Y"),
    "R": sp.Rational,
    "sp": sp,
    "ss": sympy.stats,
    "stats": stats,
    "special": special,
    "functools": functools,
    "numbers": numbers,
    "defined": defined,
    "sealed": sealed,
    "entries": entries,
}
NUMPY = {
    **_SHARED,
    **{name: getattr(np, name) for name in (*_FUNCTIONS, "pi")},
    **{name: getattr(special, name) for name in _SPECIAL},
    "binomial": special.binom,
    "Max": np.maximum,
    "Min": np.minimum,
    "Eq": np.equal,
    "R": lambda p, q: p / q,
    "indicator": lambda condition: 1.0 * condition,
    "oo": np.inf,
}
#: These errors state a mathematical fact, so raising one where it does not hold is a wrong answer.
_CLAIMS = (bm.NullSetError, bm.NotIntegrableError, bm.NotDominatedError)


class Case(NamedTuple):
    """`want` is one number or a list (NaN for ∞ − ∞), a bool, an error class, or a test of the answer."""

    kind: str
    source: str
    want: object
    tolerance: float = 1e-9


def _evaluated(expr):
    """A formula with the integrals and sums that were left in it worked out by mpmath."""
    if isinstance(expr, sp.Integral | sp.Sum):
        *inner, (x, low, high) = expr.limits
        body, ends = expr.func(expr.function, *inner) if inner else expr.function, (float(low), float(high))
        if body.has(sp.Integral, sp.Sum):
            raise NoAnswer
        f = sp.lambdify(x, body, [{"binomial": mpmath.binomial}, "mpmath"])
        if isinstance(expr, sp.Sum):
            terms = [f(mpmath.mpf(k)) for k in range(int(max(ends[0], -400)), int(min(ends[1], 400)) + 1)]
            if any(abs(end) > 400 and abs(terms[i]) > 1e-14 for end, i in zip(ends, (0, -1), strict=True)):
                raise NoAnswer
            return sp.sympify(mpmath.fsum(terms))
        cuts = [ends[0], *(k / 2 for k in range(-8, 17) if ends[0] < k / 2 < ends[1]), ends[1]]
        value, error = mpmath.quad(f, cuts, error=True, maxdegree=5)
        if not error <= 1e-11 * abs(value):
            raise NoAnswer
        return sp.sympify(value)
    return expr.func(*map(_evaluated, expr.args)) if expr.has(sp.Integral, sp.Sum) else expr


def _at(formula, values):
    return formula.subs({LIBRARY[name]: sp.Rational(value) for name, value in values.items()})


def _number(got, values):
    if isinstance(got, sp.Basic):
        got = complex(_evaluated(_at(got, values)))
        return got.real if abs(got.imag) <= 1e-12 * abs(got) else got
    return float(got)


def _agrees(got, want, tolerance, values):
    if isinstance(want, list):
        return len(got) == len(want) and all(
            _agrees(a, b, tolerance, values) for a, b in zip(got, want, strict=True)
        )
    if not math.isfinite(want) and isinstance(got, sp.Basic) and _at(got, values).has(sp.Integral, sp.Sum):
        raise NoAnswer  # quadrature cannot show that an integral diverges
    number = _number(got, values)
    if math.isnan(want):
        return bool(values) and number != number  # a formula is NaN where its integral is ∞ − ∞
    if math.isinf(want):
        return number == want
    return abs(number - want) <= getattr(got, "error", 0) + tolerance * (abs(want) + 1e-2)


def asked(case):
    """The library's answer, or the `MeasureError` that it raises. A warning is raised too."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            got = eval(case.source, dict(LIBRARY))
            return bool(got) if isinstance(case.want, bool) else got
    except bm.MeasureError as error:
        return error


def judged(case, got, values):
    """The outcome of an answer, with `values` for its symbols. It is unchecked if it cannot be evaluated."""
    want = case.want
    if isinstance(got, bm.MeasureError):
        expected = bm.NotIntegrableError if want != want else want if isinstance(want, type) else ()
        return "right" if isinstance(got, expected) else "wrong" if isinstance(got, _CLAIMS) else "refused"
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if isinstance(want, type | bool):
                right = got is want
            elif callable(want):
                right = want(got, lambda entry: _number(entry, values))
            else:
                right = _agrees(got, want, case.tolerance, values)
    except (NoAnswer, ZeroDivisionError):  # mpmath may land on a singular end
        return "unchecked"
    return "right" if right else "wrong"
