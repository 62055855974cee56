"""SymPy's functions on FLINT's balls: the result holds f(x) for every x in the ball that goes in.

A value is an `arb` while it is real and an `acb` once it is not. Each entry has SymPy's meaning, with its
order of arguments and its branch cuts. Where nothing can be said, as at a pole, the result is NaN.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import methodcaller
from typing import Any

import sympy as sp
from flint import acb, arb, ctx

#: An `arb` or an `acb`.
Value = Any
#: For large parameters FLINT's real hypergeometric functions turn to quadrature, which takes milliseconds
#: at this precision and may not return at 2,000 bits.
_MOST_BITS_BY_QUADRATURE = 320
#: Past this shape, FLINT may give up on the lower incomplete gamma function.
_LARGE_SHAPE = 10**4
_LOCK = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Work at this precision. FLINT has one for the whole process, so threads take turns."""
    with _LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def real(z: Value) -> Value:
    """A ball that holds the real numbers in z, or NaN if it has none."""
    return z if isinstance(z, arb) else z.real if z.imag.contains(0) else arb.nan()


def _on_reals(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *args: function(*map(real, args))


def _on_complex(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *args: function(*map(acb, args))


def _capped(function: Callable[..., Value]) -> Callable[..., Value]:
    """A hypergeometric function. Past the cap its complex version is tried too, which only sums series."""

    def capped(*args: Value) -> Value:
        if ctx.prec <= _MOST_BITS_BY_QUADRATURE or isinstance(args[0], acb):
            return function(*args)
        by_series = function(*map(acb, args))
        if by_series.rel_accuracy_bits() > _MOST_BITS_BY_QUADRATURE:
            return by_series
        with precision(_MOST_BITS_BY_QUADRATURE):
            return function(*args)

    return capped


_beta_below = _capped(lambda a, b, x: x.beta_lower(a, b))
_gamma_below = _capped(lambda a, x: x.gamma_lower(a))
_gamma_above = _capped(lambda a, x: x.gamma_upper(a))


def _beta(a: Value, b: Value) -> Value:
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _incomplete_beta(a: Value, b: Value, low: Value, high: Value) -> Value:
    """∫ t^(a−1) (1 − t)^(b−1) dt, from the tails that lie away from the peak, so that nothing cancels."""
    if (low - high).is_zero():
        return arb(0)
    if not (isinstance(a, arb) and a > 0 and b > 0):
        return _beta_below(a, b, high) - _beta_below(a, b, low)
    peak = a / (a + b)
    tails = (_beta_below(b, a, 1 - x) if x > peak else -_beta_below(a, b, x) for x in (low, high))
    whole = int(high > peak) - int(low > peak)
    return next(tails) - next(tails) + (whole and whole * _beta(a, b))


def _lower_gamma(a: Value, x: Value) -> Value:
    if isinstance(a, arb) and x > a > 1:  # past the peak
        return a.gamma() - _gamma_above(a, x)
    if isinstance(a, arb) and a > _LARGE_SHAPE and x > 0:
        return _left_of_the_peak(a, x)
    return _gamma_below(a, x)


def _left_of_the_peak(a: Value, x: Value) -> Value:
    """γ(a, x) = xᵃ e⁻ˣ ∫₀^∞ exp(g(u)) du, with t = x e⁻ᵘ and g(u) = −a u − x (e⁻ᵘ − 1).

    Since g is concave, the integral beyond any u is below exp(g(u))/|g′(u)|.
    """
    with precision(bits := min(ctx.prec, _MOST_BITS_BY_QUADRATURE)):
        width = (1 / (abs(a - x) + a.sqrt())).mid()
        end = width

        def g(u: Value) -> Value:
            return (x - a) * u - x * u**2 * (-u).hypgeom_1f1(1, 3) / 2

        while g(end).mid() > -bits:
            end = (2 * end).mid()
        head = acb.integral(lambda v, _: g(v * width).exp(), 0, end / width, rel_tol=arb(2) ** (20 - bits))
        shape = head.real * width + arb(0, (g(end).exp() / (a - x * (-end).exp())).abs_upper())
    return (a * x.log() - x).exp() * shape


def _upper_gamma(a: Value, x: Value) -> Value:
    before_the_peak = isinstance(a, arb) and a > 1 and 0 <= x < a
    return a.gamma() - _lower_gamma(a, x) if before_the_peak else _gamma_above(a, x)


def _binomial(n: Value, k: Value) -> Value:
    if real(k).is_integer() and real(k) < 0:
        return arb(0)
    if real(k).is_integer() and real(n) <= -1:  # Γ(n + 1) may have a pole
        return _binomial(k - n - 1, k) * k.cos_pi()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _rising(z: Value, k: Value) -> Value:
    return 1 / (z + k).rising(-k) if real(k).is_integer() and real(k) < 0 else z.rising(k)


def _power(base: Value, exponent: Value) -> Value:
    result = base**exponent
    is_even = isinstance(exponent, arb) and (exponent / 2).is_integer()
    return result.nonnegative_part() if is_even and result.is_finite() else result


def _lambert(z: Value, branch: Value = 0) -> Value:
    whole = acb(branch).unique_fmpz()
    return arb.nan() if whole is None else acb(z).lambertw(int(whole))


def _harmonic(n: Value, order: Value = 1) -> Value:
    if order == 1:
        return (n + 1).digamma() + arb.const_euler()
    return acb(order).zeta() - acb(order).zeta(n + 1)


def _heaviside(x: Value, at_zero: Value) -> Value:
    return (
        at_zero if x.is_zero() else ((x.sgn() + 1) / 2).union(at_zero) if x.contains(0) else arb(int(x > 0))
    )


_SAME_NAME = (
    "exp sin cos tan cot sec csc sinc asin acos atan sinh cosh tanh coth sech csch asinh acosh atanh "
    "erf erfc erfi gamma digamma li"
)
_RENAMED = {
    sp.loggamma: "lgamma", sp.Ei: "ei", sp.Si: "si", sp.Ci: "ci", sp.Shi: "shi", sp.Chi: "chi",
    sp.fresnels: "fresnel_s", sp.fresnelc: "fresnel_c", sp.airyai: "airy_ai", sp.airybi: "airy_bi",
}  # fmt: skip
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{getattr(sp, name): methodcaller(name) for name in _SAME_NAME.split()},
    **{function: methodcaller(name) for function, name in _RENAMED.items()},
    sp.Pow: _power,
    sp.log: lambda z: arb.neg_inf() if z.is_zero() else z.log(),
    sp.Abs: abs,
    sp.re: lambda z: z.real,
    sp.im: lambda z: z.imag,
    sp.conjugate: _on_complex(acb.conjugate),
    sp.arg: _on_complex(acb.arg),
    sp.sign: methodcaller("sgn"),
    sp.floor: _on_reals(arb.floor),
    sp.ceiling: _on_reals(arb.ceil),
    sp.frac: _on_reals(lambda x: x - x.floor()),
    sp.Mod: _on_reals(lambda a, b: a - b * (a / b).floor()),
    sp.Max: _on_reals(lambda *args: reduce(arb.max, args)),
    sp.Min: _on_reals(lambda *args: reduce(arb.min, args)),
    sp.Heaviside: _on_reals(_heaviside),
    sp.atan2: _on_reals(arb.atan2),
    sp.acot: lambda z: arb.pi() / 2 if z.is_zero() else (1 / z).atan(),
    sp.asec: lambda z: (1 / z).acos(),
    sp.acsc: lambda z: (1 / z).asin(),
    sp.acoth: lambda z: (1 / z).atanh(),
    sp.asech: lambda z: (1 / z).acosh(),
    sp.acsch: lambda z: (1 / z).asinh(),
    sp.erfinv: _on_reals(arb.erfinv),
    sp.erfcinv: _on_reals(arb.erfcinv),
    sp.factorial: lambda n: (n + 1).gamma(),
    sp.binomial: _binomial,
    sp.rf: _rising,
    sp.ff: lambda z, k: _rising(z - k + 1, k),
    sp.catalan: lambda n: 4**n * (n + 0.5).gamma() * (n + 2).rgamma() / arb.const_sqrt_pi(),
    sp.beta: _beta,
    sp.betainc: _incomplete_beta,
    sp.betainc_regularized: lambda a, b, *ends: _incomplete_beta(a, b, *ends) / _beta(a, b),
    sp.lowergamma: _lower_gamma,
    sp.uppergamma: _upper_gamma,
    sp.expint: _capped(lambda n, z: z.expint(n)),
    sp.polygamma: _on_complex(lambda order, z: z.polygamma(order)),
    sp.harmonic: _harmonic,
    sp.zeta: _on_complex(acb.zeta),
    sp.polylog: _on_complex(lambda order, z: z.polylog(order)),
    sp.LambertW: _lambert,
    sp.elliptic_k: _on_complex(acb.elliptic_k),
    sp.besselj: _capped(lambda order, z: z.bessel_j(order)),
    sp.bessely: _capped(lambda order, z: z.bessel_y(order)),
    sp.besseli: _capped(lambda order, z: z.bessel_i(order)),
    sp.besselk: _capped(lambda order, z: z.bessel_k(order)),
}
CONSTANTS: dict[sp.Basic, Callable[[], Value]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.I: lambda: acb(0, 1),
    sp.oo: arb.pos_inf,
    -sp.oo: arb.neg_inf,
    sp.nan: arb.nan,
    sp.zoo: arb.nan,
}


def apply(function: Callable[..., Value], args: list[Value]) -> Value:
    """One of `FUNCTIONS`: on the real line if it is defined there, and otherwise in the plane."""
    on_the_line = all(isinstance(arg, arb) for arg in args)
    result = function(*args) if on_the_line else arb.nan()
    if isinstance(result, arb) and result.is_nan() and all(arg.is_finite() for arg in args):
        result = function(*map(acb, args))
    return result.real if isinstance(result, acb) and result.imag.is_zero() else result
