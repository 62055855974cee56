"""The functions of `math`, NumPy and `scipy.special` as formulas: math.exp, np.exp and sp.exp are all eˣ."""

import math
import operator
import statistics
from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key, partial
from typing import Any

import numpy as np
import sympy as sp

from bayesmeasure.callables.reading import Untraceable, ask, current, note
from bayesmeasure.regions import nonnegative, positive
from bayesmeasure.symbolic import (
    Continuous,
    build,
    cancelled_poles,
    exact,
    exp,
    meant,
    minus,
    plus,
    power,
    times,
)

Rule = Callable[..., sp.Basic]
#: SymPy takes n² steps to find nothing to simplify in the maximum of n coordinates.
_MOST_COMPARED = 4
#: A float that is within rounding of π·p/q stands for that, up to this q. A year has 365 days.
_FINEST_ANGLE = 400


def constant(value: Any) -> sp.Expr:
    """A number as a formula, in which `math.e` is e and ``2 * math.pi / 7`` is 2π/7."""
    if isinstance(value, float) and 0.001 < abs(value) < 1000 and meant(float(value)).denominator > 10**9:
        turns = Fraction(value / math.pi).limit_denominator(_FINEST_ANGLE)
        if abs(value - math.pi * turns) <= 2 * math.ulp(value):
            return sp.pi * sp.Rational(turns)
    return sp.E if value == math.e else exact(value)


def extreme(kind: type, *values: sp.Expr) -> sp.Expr:
    """The `sp.Max` or `sp.Min` of the values."""
    return kind(*values, evaluate=len(values) <= _MOST_COMPARED)


def choice(condition: sp.Basic, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    return sp.Piecewise((then, condition), (otherwise, True))


def _median(*values: sp.Expr) -> sp.Expr:
    ordered = sorted(values, key=cmp_to_key(lambda a, b: -1 if ask(sp.Lt(a, b)) else 1))
    return _mean(ordered[len(values) // 2], ordered[(len(values) - 1) // 2])


def _mean(*values: sp.Expr) -> sp.Expr:
    return _quotient(plus(*values), sp.Integer(len(values)))


def _variance(*values: sp.Expr, spared: int = 1) -> sp.Expr:
    mean = _mean(*values)
    return _quotient(plus(*((x - mean) ** 2 for x in values)), sp.Integer(len(values) - spared))


def _quotient(x: sp.Expr, y: sp.Expr) -> sp.Expr:
    if y == 0:
        raise ZeroDivisionError
    return times(x, power(y, -1))


def hidden_divisors(rule: Rule, operands: list[sp.Expr], result: sp.Basic) -> set[sp.Expr]:
    """What must not be 0 for a step of arithmetic to give this result. Null sets are left out."""
    if rule not in (plus, minus, times, _quotient, power):
        return set()
    if rule is _quotient:
        operands = [*operands, power(operands[1], -1)]
    return {
        divisor
        for divisor in cancelled_poles(operands, result)
        if not divisor.has(Continuous) and all(s.is_Dummy for s in divisor.free_symbols)
    }


def _truncated(x: sp.Expr) -> sp.Expr:
    return x if x.is_integer else choice(x >= 0, sp.floor(x), sp.ceiling(x))


def _rounded(x: sp.Expr, digits: Any = 0) -> sp.Expr:
    """The nearest multiple of 10^−digits. A tie goes to the even one."""
    scale = power(10, int(digits))
    if (scaled := times(x, scale)).is_integer:
        return x
    nearest = sp.floor(scaled + sp.S.Half)
    return (nearest - sp.Mod(nearest, 2) if ask(sp.Eq(nearest, scaled + sp.S.Half)) else nearest) / scale


def _of_counts(rule: Rule) -> Rule:
    """A rule for a function that Python defines on 0, 1, 2, … only."""

    def checked(*counts: sp.Expr) -> sp.Basic:
        if not all(count.is_integer for count in counts):
            raise Untraceable
        if any(count.is_negative for count in counts):
            raise ValueError
        note(map(nonnegative, counts))
        return rule(*counts)

    return checked


def _log_gamma(x: sp.Expr) -> sp.Expr:
    if x.is_nonpositive:  # there Python has log|Γ|, and SymPy a complex number
        raise Untraceable
    note([positive(x)])
    return sp.log(build(sp.gamma, x))


def _of_shapes(count: int, rule: Rule) -> Rule:
    """A rule whose first arguments must be positive."""

    def checked(*arguments: sp.Expr) -> sp.Basic:
        note(map(positive, arguments[:count]))
        return rule(*arguments)

    return checked


def _choose(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    return choice(k <= n, build(sp.binomial, n, k), sp.S.Zero)


def _if_real(answer: sp.Basic) -> Rule:
    """A test for NaN or ∞, which is settled only for a formula that is real everywhere."""

    def test(x: sp.Expr) -> sp.Basic:
        if not x.is_real:
            raise Untraceable
        return answer

    return test


def _as_float(x: sp.Expr) -> sp.Expr:
    current().inexact = True
    return x


def _as_fraction(x: sp.Expr, y: sp.Expr = sp.S.One) -> sp.Expr:
    if not (x.is_rational and y.is_rational):
        raise Untraceable
    return _quotient(x, y)


def _low_bits(k: sp.Expr, mask: sp.Expr) -> sp.Expr:
    if not (k.is_integer and mask.is_Integer and mask >= 0 and int(mask) & int(mask + 1) == 0):
        raise Untraceable
    return sp.Mod(k, mask + 1)


def _log(x: sp.Expr, base: Any = None) -> sp.Expr:
    return build(sp.log, x) if base is None else sp.log(x, base)


def _expit(x: sp.Expr) -> sp.Expr:
    return power(plus(sp.S.One, exp(minus(0, x))), -1)


def _normal_cdf(x: sp.Expr) -> sp.Expr:
    return sp.erfc(-x / sp.sqrt(2)) / 2


def _x_log_y(x: sp.Expr, y: sp.Expr) -> sp.Expr:
    return choice(sp.Eq(x, 0), sp.S.Zero, x * sp.log(y))


_SAME_NAME = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "sqrt", "erf", "erfc")
_INVERSES = ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
#: By the name of the ufunc. The operators of a stand-in use these too.
UFUNCS: dict[str, Rule] = {
    **{name: getattr(sp, name) for name in _SAME_NAME},
    **{f"arc{name}": getattr(sp, f"a{name}") for name in _INVERSES},
    "add": plus,
    "subtract": minus,
    "multiply": times,
    "divide": _quotient,
    "floor_divide": lambda x, y: sp.floor(_quotient(x, y)),
    "remainder": sp.Mod,
    "fmod": lambda x, y: x - y * _truncated(x / y),
    "power": power,
    "float_power": power,
    "negative": operator.neg,
    "positive": operator.pos,
    "conjugate": sp.conjugate,
    "reciprocal": lambda x: power(x, -1),
    "bitwise_and": _low_bits,
    "less": sp.Lt,
    "less_equal": sp.Le,
    "greater": sp.Gt,
    "greater_equal": sp.Ge,
    "equal": sp.Eq,
    "not_equal": sp.Ne,
    "isfinite": _if_real(sp.true),
    "isinf": _if_real(sp.false),
    "isnan": _if_real(sp.false),
    "absolute": sp.Abs,
    "fabs": sp.Abs,
    "sign": sp.sign,
    "copysign": lambda x, y: choice(y < 0, -sp.Abs(x), sp.Abs(x)),
    "heaviside": sp.Heaviside,
    "maximum": sp.Max,
    "minimum": sp.Min,
    "ceil": sp.ceiling,
    "trunc": _truncated,
    "rint": _rounded,
    "square": lambda x: power(x, 2),
    "cbrt": lambda x: sp.sign(x) * sp.cbrt(sp.Abs(x)),
    "hypot": lambda *xs: sp.sqrt(plus(*(x**2 for x in xs))),
    "exp": exp,
    "exp2": lambda x: power(2, x),
    "expm1": lambda x: exp(x) - 1,
    "log": _log,
    "log2": lambda x: _log(x, 2),
    "log10": lambda x: _log(x, 10),
    "log1p": lambda x: _log(1 + x),
    "logaddexp": lambda x, y: _log(exp(x) + exp(y)),
    "degrees": lambda x: 180 * x / sp.pi,
    "rad2deg": lambda x: 180 * x / sp.pi,
    "radians": lambda x: sp.pi * x / 180,
    "deg2rad": lambda x: sp.pi * x / 180,
    # scipy.special
    "expit": _expit,
    "log_expit": lambda x: -_log(1 + exp(-x)),
    "logit": lambda x: _log(x / (1 - x)),
    "ndtr": _normal_cdf,
    "log_ndtr": lambda x: _log(_normal_cdf(x)),
    "ndtri": lambda p: -sp.sqrt(2) * sp.erfcinv(2 * p),
    "erfinv": sp.erfinv,
    "erfcinv": sp.erfcinv,
    "erfcx": lambda x: exp(x**2) * sp.erfc(x),
    "xlogy": _x_log_y,
    "xlog1py": lambda x, y: _x_log_y(x, 1 + y),
    "entr": lambda x: choice(x < 0, -sp.oo, -_x_log_y(x, x)),
    "gamma": partial(build, sp.gamma),
    "rgamma": lambda x: 1 / build(sp.gamma, x),
    "gammaln": _log_gamma,
    "psi": sp.digamma,
    "beta": partial(build, sp.beta),
    "betaln": lambda a, b: _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b),
    "binom": partial(build, sp.binomial),
    "poch": partial(build, sp.rf),
    "gammainc": _of_shapes(1, lambda a, x: build(sp.lowergamma, a, x) / build(sp.gamma, a)),
    "gammaincc": _of_shapes(1, lambda a, x: build(sp.uppergamma, a, x) / build(sp.gamma, a)),
    "betainc": _of_shapes(2, lambda a, b, x: build(sp.betainc, a, b, 0, x) / build(sp.beta, a, b)),
    "exp1": lambda x: sp.expint(1, x),
    "expi": sp.Ei,
    **{f"{letter}v": getattr(sp, f"bessel{letter}") for letter in "ijk"},
    **{f"{letter}{n}": partial(getattr(sp, f"bessel{letter}"), n) for letter in "ijk" for n in (0, 1)},
}
#: These ask only whether their arguments are true.
LOGICAL: dict[str, Rule] = {
    "logical_and": sp.And,
    "logical_or": sp.Or,
    "logical_xor": sp.Xor,
    "logical_not": sp.Not,
}
_OF_MATH: dict[str, Rule] = {
    **{name: UFUNCS[name] for name in UFUNCS if hasattr(math, name) and name != "remainder"},
    **{f"a{name}": UFUNCS[f"arc{name}"] for name in _INVERSES},
    "pow": power,
    "lgamma": _log_gamma,
    "factorial": _of_counts(partial(build, sp.factorial)),
    "comb": _of_counts(_choose),
    "perm": _of_counts(lambda n, k: _choose(n, k) * build(sp.factorial, k)),
    "isqrt": _of_counts(lambda n: sp.floor(sp.sqrt(n))),
}
_FUNCTIONS: dict[Any, Rule] = {
    **{getattr(math, name): rule for name, rule in _OF_MATH.items()},
    int: _truncated,
    round: _rounded,
    float: _as_float,
    np.float64: _as_float,
    sp.Float: _as_float,
    Fraction: _as_fraction,
    sp.Rational: _as_fraction,
    sp.Integer: _truncated,
    sp.Max: partial(extreme, sp.Max),
    sp.Min: partial(extreme, sp.Min),
    np.round: _rounded,
    np.around: _rounded,
    np.where: choice,
    np.clip: lambda x, low, high: sp.Min(sp.Max(x, low), high),
    np.sinc: lambda x: choice(sp.Eq(x, 0), sp.S.One, sp.sin(sp.pi * x) / (sp.pi * x)),
}
_OF_SCIPY: dict[str, Rule] = {"factorial": _OF_MATH["factorial"], "comb": _OF_MATH["comb"]}
_WHOLE_VALUED = (math.factorial, math.comb, math.perm, math.isqrt, math.floor, math.ceil, math.trunc)
_TOTALS: dict[Any, Rule] = {
    **dict.fromkeys((sum, math.fsum, np.sum), plus),
    **dict.fromkeys((math.prod, np.prod), times),
    **dict.fromkeys((max, np.max, np.amax), partial(extreme, sp.Max)),
    **dict.fromkeys((min, np.min, np.amin), partial(extreme, sp.Min)),
    **dict.fromkeys((np.mean, statistics.mean, statistics.fmean), _mean),
    **dict.fromkeys((np.median, statistics.median), _median),
    statistics.variance: _variance,
    statistics.pvariance: partial(_variance, spared=0),
    statistics.stdev: lambda *xs: sp.sqrt(_variance(*xs)),
    np.linalg.norm: UFUNCS["hypot"],
}
_TOTALS_OF_SCIPY: dict[str, Rule] = {"logsumexp": lambda *xs: _log(plus(*map(exp, xs)))}


def _looked_up(function: Any, table: dict[Any, Rule], of_scipy: dict[str, Rule]) -> Rule | None:
    # SciPy's are known by name, so that it need not be imported.
    if str(getattr(function, "__module__", "")).startswith("scipy.special"):
        return of_scipy.get(getattr(function, "__name__", ""))
    return next((rule for known, rule in table.items() if known is function), None)


def elementwise_rule(function: Any) -> Rule | None:
    """The formula for a function of numbers, if it has one."""
    if isinstance(function, np.ufunc):
        return UFUNCS.get(function.__name__) or LOGICAL.get(function.__name__)
    return _looked_up(function, _FUNCTIONS, _OF_SCIPY)


def total_rule(function: Any) -> Rule | None:
    """The formula for a function of one sequence of numbers, in the entries of that sequence."""
    return _looked_up(function, _TOTALS, _TOTALS_OF_SCIPY)


def stays_exact(function: Any, arguments: tuple[Any, ...]) -> bool:
    """Whether a call on constants should go by its formula, as ``math.sqrt(2)`` should."""
    is_elementary = isinstance(function, np.ufunc) or getattr(function, "__module__", None) == "math"
    if not is_elementary or function in _WHOLE_VALUED or function.__name__ not in UFUNCS | _OF_MATH:
        return False
    return all(
        isinstance(x, int | sp.Expr)
        or (isinstance(x, float) and constant(x).has(sp.pi))
        or getattr(x, "dtype", None) == np.dtype(object)
        for x in arguments
    )
