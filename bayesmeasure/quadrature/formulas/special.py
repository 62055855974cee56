"""Special functions on arrays, and their logs where the functions themselves under- or overflow.

Each has SymPy's meaning, and is NaN where that is not a real number.
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
import scipy
import sympy as sp

from bayesmeasure.quadrature.formulas.arithmetic import (
    NORMAL,
    Array,
    Formula,
    Frame,
    Logged,
    Node,
    log_one_minus,
    logged,
)
from bayesmeasure.quadrature.formulas.foreign import by_mpmath

_UFUNCS = {
    sp.asin: "arcsin", sp.acos: "arccos", sp.atan: "arctan", sp.atan2: "arctan2", sp.asinh: "arcsinh",
    sp.acosh: "arccosh", sp.atanh: "arctanh", sp.ceiling: "ceil", sp.Mod: "mod",
    **{f: f.__name__ for f in (sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.floor, sp.sign)},
}  # fmt: skip
_SCIPY = {
    sp.besseli: "iv", sp.besselk: "kv", sp.besselj: "jv", sp.bessely: "yv", sp.Ei: "expi", sp.digamma: "psi",
    sp.loggamma: "loggamma", sp.rf: "poch", sp.legendre: "eval_legendre",
    **{f: f.__name__ for f in (sp.erf, sp.erfc, sp.erfi, sp.erfinv, sp.erfcinv, sp.gamma, sp.zeta)},
}  # fmt: skip
#: Where SciPy covers only a part of the arguments at which SymPy's function is real, that part.
_COVERED: dict[Any, Any] = {
    sp.polygamma: lambda n, z: (n >= 0) & (n == np.rint(n)),
    sp.zeta: lambda s, a=None: np.True_ if a is None else (s > 1) & (a > 0),
    sp.legendre: lambda n, z: (n == np.rint(n)) | (z > -1),
}
#: Past this shape, SciPy cuts short its series for the left tail of the incomplete gamma function.
_LARGE_SHAPE = 1e5
#: f(z) ~ slope · z at 0.
_SLOPES = dict.fromkeys((sp.sin, sp.tan, sp.sinh, sp.tanh, sp.asin, sp.atan, sp.asinh, sp.atanh), 1.0) | {
    sp.erf: 2 / math.sqrt(math.pi),
    sp.erfinv: math.sqrt(math.pi) / 2,
}


@cache
def plain(function: Any) -> Callable[..., Array] | None:
    """The array version of a SymPy function, if NumPy or SciPy has one."""
    if function in _UFUNCS:
        return getattr(np, _UFUNCS[function])
    if function in _SCIPY:
        return getattr(scipy.special, _SCIPY[function])
    others: dict[Any, Any] = {
        sp.Max: lambda *args: reduce(np.maximum, args),
        sp.Min: lambda *args: reduce(np.minimum, args),
        sp.Heaviside: lambda z, at_zero=0.5: np.heaviside(z, at_zero),
        sp.KroneckerDelta: lambda i, j: np.equal(i, j) * 1.0,
        sp.frac: lambda z: z - np.floor(z),
        sp.cot: lambda z: 1 / np.tan(z),
        sp.sec: lambda z: 1 / np.cos(z),
        sp.csc: lambda z: 1 / np.sin(z),
        sp.coth: lambda z: 1 / np.tanh(z),
        sp.acot: lambda z: np.arctan(1 / (z + 0.0)),
        sp.sinc: lambda z: np.sinc(z / np.pi),
        sp.polygamma: lambda n, z: scipy.special.polygamma(np.asarray(n, dtype=int), z),
        sp.Si: lambda z: scipy.special.sici(z)[0],
        sp.Ci: lambda z: np.where(z < 0, np.nan, scipy.special.sici(z)[1]),
        sp.LambertW: _lambert,
    }
    return others.get(function)


def _lambert(z: Array, branch: Array = 0) -> Array:
    w = scipy.special.lambertw(z, np.asarray(branch, dtype=int), tol=1e-15)
    return np.where(np.abs(w.imag) < 1e-7, w.real, np.nan)


def _stirling(z: Array) -> Array:
    """log Γ(z) − (z − ½) log z + z − log √(2π), for z ≥ 30."""
    y = 1 / (z * z)
    return (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y / 1680))) / z


def log_rising(z: Array, a: Array, log_z: Array) -> Logged:
    """Γ(z + a)/Γ(z), which for large z is no difference of two large logs."""
    special = scipy.special
    sign: Array
    log: Array
    sign, log = special.gammasgn(z + a) * special.gammasgn(z), special.gammaln(z + a) - special.gammaln(z)
    if np.any(large := (z > 30) & (z + a > 30)):
        series = (z + a - 0.5) * np.log1p(a / z) - a + _stirling(z + a) - _stirling(z)
        log = np.where(large, a * log_z + np.where(z < 1e300, series, 0.0), log)
        sign = np.where(large, 1.0, sign)
    if np.any(poles := (z <= 0) & (z == np.floor(z))):
        exact_sign, exact = logged(special.poch(z, a))
        tiny = (z == 0) & np.isfinite(log_z)
        log = np.where(tiny, special.gammaln(a) + log_z, np.where(poles, exact, log))
        sign = np.where(tiny, 1.0, np.where(poles, exact_sign, sign))
    return np.where(np.isnan(sign), 1.0, sign), log


def _log_gamma(frame: Frame, z: Node) -> Logged:
    value = z.value(frame)
    sign, log = scipy.special.gammasgn(value), np.asarray(scipy.special.gammaln(value))
    if frame.wide:
        log = np.where(np.abs(value) < 1e-300, -z.log(frame)[1], log)
    return np.where(np.isnan(sign), 1.0, sign), log


def _log_beta(frame: Frame, a: Node, b: Node) -> Logged:
    x, y = a.value(frame), b.value(frame)
    (sign_x, log_x), (sign_y, log_y) = _log_gamma(frame, a), _log_gamma(frame, b)
    larger = np.where(x > y, a.log(frame)[1], b.log(frame)[1])
    sign, log = log_rising(np.maximum(x, y), np.minimum(x, y), larger)
    return sign * np.where(x > y, sign_y, sign_x), np.where(x > y, log_y, log_x) - log


def _log_binomial(frame: Frame, top: Node, bottom: Node) -> Logged:
    n, k = top.value(frame), bottom.value(frame)
    k = np.where(n > -1, np.minimum(k, n - k), k)
    sign, log = log_rising(n - k + 1, k, np.where(n < 1e300, np.log(n - k + 1), top.log(frame)[1]))
    outside = (k < 0) & (k == np.floor(k))
    sign = np.where(outside, 1.0, sign * scipy.special.gammasgn(k + 1))
    return sign, np.where(outside, -np.inf, log - scipy.special.gammaln(k + 1))


def _continued(first: Array, term: Callable[[int], tuple[Array, Array]]) -> Array:
    """b₀ + a₁/(b₁ + a₂/(b₂ + …)) by Lentz's method, and NaN where it does not settle."""
    value, c, d = first, first, np.zeros(())
    for i in range(1, 2000):
        a, b = term(i)
        c, d = b + a / c, 1 / (b + a * d)
        value = value * c * d
        if not np.any(moving := np.abs(c * d - 1) > 1e-15):
            break
    return np.where(moving, np.nan, value)


def _with_tail(direct: Array, tail: Callable[..., Array], *args: Array) -> Array:
    """The log `direct`, with `tail` of the arguments in its place where it has underflowed."""
    if not np.any(direct < -NORMAL):
        return direct
    result, *args = np.broadcast_arrays(direct, *args)  # type: ignore[assignment]
    result, far = result.copy(), result < -NORMAL
    result[far] = tail(*(arg[far] for arg in args))
    return result


def _log_left_tail(a: Array, x: Array) -> Array:
    """log P(a, x), for a large a and an x some standard deviations below it."""
    step = (x - a) / a
    front = a * (np.log1p(step) - step) + np.log(a / (2 * math.pi)) / 2 - _stirling(a)
    return front - np.log(_continued(a - x, lambda i: (i * x, a - x + i)))


def log_gamma_share(frame: Frame, shape: Node, z: Node, upper: bool) -> Array:
    """log of the regularised incomplete gamma function, P or Q."""

    def lower_tail(a: Array, x: Array, log_x: Array) -> Array:
        near = (a > _LARGE_SHAPE) & (x > a / 2)
        series = np.log(scipy.special.hyp1f1(1, a + 1, np.where(near, 0, x)))
        far = a * log_x - x - scipy.special.gammaln(a + 1) + series
        return np.where(near, _log_left_tail(a, x), far) if near.any() else far

    def upper_tail(a: Array, x: Array, log_x: Array) -> Array:
        fraction = _continued(x + 1 - a, lambda i: (-i * (i - a), x + 2 * i + 1 - a))
        return np.where(x < np.inf, a * log_x - x - np.log(fraction) - scipy.special.gammaln(a), -np.inf)

    a, x = shape.value(frame), z.value(frame)
    p, q = scipy.special.gammainc(a, x), scipy.special.gammaincc(a, x)
    if np.any(cut_short := (a > _LARGE_SHAPE) & (x > a / 2) & (x < a - 4 * np.sqrt(a))):
        left = _log_left_tail(a, np.where(cut_short, x, a / 2))
        p, q = np.where(cut_short, np.exp(left), p), np.where(cut_short, -np.expm1(left), q)
    direct = (
        np.where(q < 0.5, np.log(q), np.log1p(-p)) if upper else np.where(p < 0.5, np.log(p), np.log1p(-q))
    )
    return _with_tail(direct, upper_tail if upper else lower_tail, a, x, z.log(frame)[1])


def _log_beta_share(a: Array, b: Array, x: Array, log_x: Array) -> Array:
    """log Iₓ(a, b)."""

    def tail(a: Array, b: Array, x: Array, log_x: Array) -> Array:
        def term(i: int) -> tuple[Array, Array]:
            m = i // 2
            top = -(a + m) * (a + b + m) if i % 2 else m * (b - m)
            return top * x / ((a + i - 1) * (a + i)), 1.0

        front = a * log_x + b * np.log1p(-x) - np.log(a) - scipy.special.betaln(a, b)
        return front - np.log(_continued(np.ones_like(x), term))

    p, q = scipy.special.betainc(a, b, x), scipy.special.betaincc(a, b, x)
    return _with_tail(np.where(p < 0.5, np.log(p), np.log1p(-q)), tail, a, b, x, log_x)


def _log_beta_between(frame: Frame, first: Node, second: Node, start: Node, end: Node) -> Logged:
    a, b, x, y = (node.value(frame) for node in (first, second, start, end))
    logs = [node.log(frame)[1] for node in (start, end)]
    below = [_log_beta_share(a, b, z, log) for z, log in zip((x, y), logs, strict=True)]
    above = [_log_beta_share(b, a, -np.expm1(log), log_one_minus(log)) for log in logs]
    right = np.minimum(*below) > -0.7
    return np.where(y >= x, 1.0, -1.0), _log_gap(
        *(np.where(right, u, v) for u, v in zip(above, below, strict=True))
    )


def _log_gap(u: Array, v: Array) -> Array:
    """log|eᵘ − eᵛ|."""
    top = np.maximum(u, v)
    return np.where(top == -np.inf, top, top + log_one_minus(-np.abs(u - v)))


def _log_erfc(z: Array) -> Array:
    return np.where(z > 0.5, np.log(scipy.special.erfcx(z)) - z * z, np.log1p(-scipy.special.erf(z)))


def erf_difference(a: Node, b: Node) -> Node:
    """erf a − erf b, as a difference of the two small tails where a and b lie on one side."""

    def log(frame: Frame) -> Logged:
        x, y = a.value(frame), b.value(frame)
        tails = _log_gap(_log_erfc(np.abs(x)), _log_erfc(np.abs(y)))
        direct = np.log(np.abs(scipy.special.erf(x) - scipy.special.erf(y)))
        far = (np.minimum(x, y) > 0.5) | (np.maximum(x, y) < -0.5)
        result = np.where(far, tails, direct)
        # Over a short step the difference cancels, and the integral of exp(−z²) does not.
        middle, half = (x + y) / 2, np.abs(x - y) / 2
        series = (
            np.log(4 * half / math.sqrt(math.pi)) - middle**2 + np.log1p((2 * middle**2 - 1) * half**2 / 3)
        )
        return np.sign(x - y), np.where(half * (1 + np.abs(middle)) < 1e-4, series, result)

    return Formula(log=log)


def _log_bessel_k(frame: Frame, order: Node, z: Node) -> Logged:
    v, x, log_x = np.abs(order.value(frame)), z.value(frame), z.log(frame)[1]
    log = np.log(scipy.special.kve(v, x)) - x
    near = np.where(v == 0, np.log(math.log(2) - np.euler_gamma - log_x), np.nan)
    power = scipy.special.gammaln(v) + (v - 1) * math.log(2) - v * log_x
    near = np.where((v > 0) & (x < 1e-7), power, near) + np.where(x < 0, np.nan, 0)
    far = (math.log(math.pi / 2) - log_x) / 2 - x + np.log1p((4 * v * v - 1) / (8 * x))
    return 1.0, np.where(x > 1e8, far, np.where(np.isfinite(log), log, near))


def _log_bessel_i(frame: Frame, order: Node, z: Node) -> Logged:
    v, x, log_x = order.value(frame), z.value(frame), z.log(frame)[1]
    sign, log = logged(scipy.special.ive(v, x))
    unused = (log > -NORMAL) | (np.abs(x) > 1e8)  # there SciPy may print an error of its own for v = 0
    series = np.log(scipy.special.hyp0f1(v + 1, np.where(unused, 0.0, x * x / 4)))
    near = v * (log_x - math.log(2)) - scipy.special.gammaln(v + 1) + series
    far = np.abs(x) - (math.log(2 * math.pi) + log_x) / 2 + np.log1p((1 - 4 * v * v) / (8 * np.abs(x)))
    log = np.where(np.abs(x) > 1e8, far, np.where(log > -NORMAL, log + np.abs(x), near))
    sign = np.where(x >= 0, np.where(sign < 0, sign, 1.0), np.power(-1.0, v))
    return sign, np.where(np.isnan(sign), np.nan, log)


def _log_cosh(frame: Frame, z: Node) -> Logged:
    x = np.abs(z.value(frame))
    return 1.0, np.where(x < 1, np.log1p(2 * np.sinh(x / 2) ** 2), x + np.log1p(np.exp(-2 * x)) - math.log(2))


def _log_sinh(frame: Frame, z: Node) -> Logged:
    x = z.value(frame)
    return np.sign(x), np.abs(x) + log_one_minus(-2 * np.abs(x)) - math.log(2)


def _log_cos(frame: Frame, z: Node) -> Logged:
    x = z.value(frame)
    sign, log = logged(np.cos(x))
    return sign, np.where(np.abs(x) < 1, np.log1p(-2 * np.sin(x / 2) ** 2), log)


def _log_extreme(side: int) -> Callable[..., Logged]:
    def log(frame: Frame, *args: Node) -> Logged:
        sign, size = args[0].log(frame)
        for other_sign, other in (arg.log(frame) for arg in args[1:]):
            u, v = np.where(size > -np.inf, sign, 0), np.where(other > -np.inf, other_sign, 0)
            better = np.where(u == v, side * u * (other - size) > 0, side * (v - u) > 0)
            sign, size = np.where(better, other_sign, sign), np.where(better, other, size)
        return sign, size

    return log


LOGS: dict[Any, Callable[..., Logged]] = {
    sp.gamma: _log_gamma,
    sp.beta: _log_beta,
    sp.binomial: _log_binomial,
    sp.rf: lambda frame, z, a: log_rising(z.value(frame), a.value(frame), z.log(frame)[1]),
    sp.erfc: lambda frame, z: (1.0, _log_erfc(z.value(frame))),
    sp.betainc_regularized: _log_beta_between,
    sp.besselk: _log_bessel_k,
    sp.besseli: _log_bessel_i,
    sp.cosh: _log_cosh,
    sp.sinh: _log_sinh,
    sp.cos: _log_cos,
    sp.Max: _log_extreme(1),
    sp.Min: _log_extreme(-1),
}
_NONNEGATIVE = (sp.erfc, sp.cosh, sp.besselk, sp.Heaviside, sp.KroneckerDelta, sp.frac)


def _with_the_rest(function: Any, values: Array, args: list[Array]) -> Array:
    """SciPy's values, with FLINT's in their place at the arguments that SciPy does not cover."""
    values, covered, *args = np.broadcast_arrays(values, _COVERED[function](*args), *args)
    if covered.all():
        return values
    symbols, result = [sp.Dummy() for _ in args], values.copy()
    points = {symbol: arg[~covered] for symbol, arg in zip(symbols, args, strict=True)}
    sign, log = by_mpmath(function(*symbols), points)
    result[~covered] = sign * np.exp(log)
    return result


def apply(function: Any, args: list[Node]) -> Node | None:
    """The node for function(*args), or None if there is no array version."""
    direct, careful = plain(function), LOGS.get(function)
    if direct is None and careful is None:
        return None

    def value(frame: Frame) -> Array:
        if direct is not None:
            result = direct(*(values := [arg.value(frame) for arg in args]))
            return _with_the_rest(function, result, values) if function in _COVERED else result
        sign, size = node.log(frame)
        result = sign * np.exp(size)
        if function is sp.binomial:  # whole numbers stay whole
            n, k = (arg.value(frame) for arg in args)
            return np.where((n == np.rint(n)) & (k == np.rint(k)) & (size < 28), np.rint(result), result)
        return result

    def log(frame: Frame) -> Logged:
        sign, size = careful(frame, *args) if careful else logged(node.value(frame))
        if function in _SLOPES and np.any(lost := size < -NORMAL):
            inner_sign, inner = args[0].log(frame)
            lost = lost & (inner < -NORMAL / 2)
            return np.where(lost, inner_sign, sign), np.where(lost, inner + math.log(_SLOPES[function]), size)
        return sign, size

    node = Formula(value, log, function in _NONNEGATIVE)
    return node
