"""The value of a constant expression as a ball, centre ± radius, to as many bits as asked for.

The radius follows rounding and cancellation through every step, and the working precision
rises until it is small enough. So erfc(100) − erfc(115) keeps its digits, and a sign is
read off only when the ball excludes 0.
"""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import mpmath
import sympy as sp
from mpmath.libmp import NoConvergence

from bayesmeasure.calculus.algebra import as_fraction
from bayesmeasure.calculus.nodes import Held, Numerical, Positive
from bayesmeasure.errors import UndecidedError

#: The most bits that are spent on cancellation, beyond those asked for.
MOST_EXTRA_BITS = 5000
#: mpmath computes these from terms like a·log x, and so loses about as many bits as its arguments have.
_LOSSY = (sp.lowergamma, sp.uppergamma, sp.betainc, sp.betainc_regularized)
_local = threading.local()


class Ball(NamedTuple):
    """A real number within `radius` of `centre`. Both are mpmath numbers, so neither can underflow."""

    centre: Any
    radius: Any


def context() -> Any:
    """This thread's own mpmath context; the global one shares its precision between threads."""
    if not hasattr(_local, "context"):
        _local.context = mpmath.mp.clone()
    return _local.context


def _incomplete_beta(mp: Any, a: Any, b: Any, low: Any, high: Any) -> Any:
    """∫ t^(a−1) (1 − t)^(b−1) dt.

    For large a and b mpmath's series takes minutes; a continued fraction does not.
    """
    if min(a, b) <= 0 or a + b < 200 or not 0 <= low <= high <= 1:
        return mp.betainc(a, b, low, high)

    def tail(a: Any, b: Any, x: Any) -> Any:
        """The integral from 0 to an x left of the peak (DLMF 8.17.22, by Lentz's method)."""
        fraction, c, d, j = mp.one, mp.one, mp.zero, 0
        while j == 0 or j % 2 or abs(c * d - 1) > 8 * mp.eps:
            j += 1
            m = j // 2
            term = (-(a + m) * (a + b + m) if j % 2 else m * (b - m)) * x / ((a + j - 1) * (a + j))
            c, d = 1 + term / c, 1 / (1 + term * d)
            fraction *= c * d
            if j > 10**5:
                raise NoConvergence
        return x**a * (1 - x) ** b / (a * fraction)

    peak = (a + 1) / (a + b + 2)
    with mp.extraprec(mp.prec + 30):
        if high <= peak:
            return tail(a, b, high) - tail(a, b, low)
        below = tail(b, a, 1 - low) if low >= peak else mp.beta(a, b) - tail(a, b, low)
        return below - tail(b, a, 1 - high)


def _incomplete_gamma(mp: Any, a: Any, x: Any, upper: bool) -> Any:
    """∫ t^(a−1) e^(−t) dt above or below x.

    For a large a and x near it mpmath's series takes hours, so the tail away from the peak is integrated.
    """
    if a < 10**4 or not a / 2 < x < 2 * a:
        return mp.gammainc(a, x) if upper else mp.gammainc(a, 0, x)
    side, width = 1 if x >= a else -1, x / (abs(x - a) + mp.sqrt(a))
    reach = 4 * mp.prec * width if side > 0 else min(4 * mp.prec * width, x)
    cuts = [0, *(width * 2**k for k in range(20) if width * 2**k < reach), reach]
    shape = mp.quad(lambda u: mp.exp((a - 1) * mp.log1p(side * u / x) - side * u), cuts)
    tail = mp.exp((a - 1) * mp.log(x) - x) * shape
    return tail if upper == (side > 0) else mp.gamma(a) - tail


@lru_cache(maxsize=64)
def _functions(mp: Any) -> dict[Any, Callable[..., Any]]:
    """The functions whose name or arguments differ between SymPy and mpmath."""
    return {
        sp.Pow: mp.power,
        sp.Abs: abs,
        sp.Max: max,
        sp.Min: min,
        sp.ceiling: mp.ceil,
        sp.Mod: lambda a, b: a % b,
        sp.lowergamma: lambda a, x: _incomplete_gamma(mp, a, x, upper=False),
        sp.uppergamma: lambda a, x: _incomplete_gamma(mp, a, x, upper=True),
        sp.polygamma: mp.psi,
        sp.Ei: mp.ei,
        sp.Si: mp.si,
        sp.Ci: mp.ci,
        sp.LambertW: mp.lambertw,
        sp.RisingFactorial: mp.rf,
        sp.FallingFactorial: mp.ff,
        sp.catalan: lambda n: mp.binomial(2 * n, n) / (n + 1),
        sp.betainc: lambda *args: _incomplete_beta(mp, *args),
        sp.betainc_regularized: lambda a, b, *ends: _incomplete_beta(mp, a, b, *ends) / mp.beta(a, b),
    }


def ball(expr: sp.Expr, leaves: Mapping[sp.Expr, Ball]) -> Ball:
    """`expr` at the current precision of `context()`, given the balls of some subexpressions."""
    mp = context()
    ulp, zero, special = mp.ldexp(1, 2 - mp.prec), mp.zero, _functions(mp)
    done = {node: Ball(mp.convert(value.centre), mp.convert(value.radius)) for node, value in leaves.items()}

    def visit(node: sp.Expr) -> Ball:
        if (known := done.get(node)) is None:
            known = done[node] = compute(node)
        return known

    def rational(p: int, q: int) -> Ball:
        centre = mp.mpf(p) / q
        return Ball(centre, zero if q & (q - 1) == 0 and p.bit_length() <= mp.prec else abs(centre) * ulp)

    def compute(node: sp.Expr) -> Ball:
        if node.is_Rational:
            return rational(node.p, node.q)
        if isinstance(node, Held):
            return rational(node.value.numerator, node.value.denominator)
        if node is sp.oo or node is -sp.oo:
            return Ball(mp.inf if node is sp.oo else mp.ninf, zero)
        if isinstance(node, Positive):
            return visit(node.args[0])
        if node.is_Add:
            if (value := as_fraction(node)) is not None:
                return rational(value.numerator, value.denominator)
            centres, radii = zip(*map(visit, node.args), strict=True)
            return Ball(mp.fsum(centres), mp.fsum(radii) + mp.fsum(centres, absolute=True) * ulp)
        if node.is_Mul:
            centre, radius = mp.one, zero
            for c, r in map(visit, node.args):
                centre, radius = centre * c, abs(centre) * r + radius * (abs(c) + r)
            return Ball(centre, radius + len(node.args) * abs(centre) * ulp)
        if isinstance(node, Numerical) or node.is_Symbol:
            raise UndecidedError(f"{node} has no value yet.")
        function = special.get(node.func) or (node.is_Function and getattr(mp, node.func.__name__, None))
        if not function or not all(isinstance(arg, sp.Expr) for arg in node.args):
            value = node.evalf(mp.dps + 3)
            if not (value.is_Float or value.is_zero):
                raise UndecidedError(f"{node} could not be evaluated to a real number.")
            centre = mp.make_mpf(value._mpf_) if value.is_Float else zero
            return Ball(centre, abs(centre) * ulp)
        centres, radii = zip(*map(visit, node.args), strict=True)
        if node.func in _LOSSY:
            function = mp.extraprec(10 + max(0, *(mp.mag(c) for c in centres if mp.isfinite(c))))(function)
        centre = function(*centres)
        if mp.isinf(centre) and any(radii) and all(map(mp.isfinite, centres)):
            raise ZeroDivisionError  # only rounding may have put the argument on the pole
        radius = abs(centre) * ulp
        for i, r in enumerate(radii):
            if r:  # a discontinuous function is probed on both sides
                for step in (r, -r) if node.func in (sp.floor, sp.ceiling, sp.sign, sp.Mod) else (r,):
                    radius += 2 * abs(
                        function(*centres[:i], centres[i] + 2 * step, *centres[i + 1 :]) - centre
                    )
        return Ball(centre, radius)

    try:
        centre, radius = visit(expr)
    except (ZeroDivisionError, NoConvergence, OverflowError, TypeError, ValueError) as error:
        if isinstance(error, UndecidedError):
            raise
        return Ball(zero, mp.inf)  # a pole or a branch cut that more precision may steer clear of
    if mp.isinf(centre):
        return Ball(centre, zero)
    if mp.isnan(centre) or mp.isnan(radius):
        return Ball(zero, mp.inf)
    return Ball(mp.re(centre), radius + abs(mp.im(centre)))


def _by_tails(expr: sp.Expr) -> sp.Expr:
    """`expr` with erf and erfc written as small tails, so that the 1s cancel exactly."""
    tails = {}
    for node in expr.atoms(sp.erf, sp.erfc):
        z = node.args[0]
        if not z.has(Numerical) and (side := sign(z)):
            erf = side * (1 - sp.erfc(side * z, evaluate=False))
            tails[node] = erf if isinstance(node, sp.erf) else 1 - erf
    return sp.expand_mul(expr.xreplace(tails)) if tails else expr


def evaluate(expr: sp.Expr, bits: int = 56, leaves: Mapping[sp.Expr, Ball] | None = None) -> Ball:
    """A ball around `expr`, of relative radius 2**-bits unless the `leaves` or an exact zero forbid it."""
    mp, extra, last = context(), 30, None
    while True:
        with mp.workprec(bits + extra):
            result = ball(expr, leaves or {})
        stuck = leaves and last is not None and mp.inf > result.radius > last.radius / 2
        if result.radius <= mp.ldexp(abs(result.centre), -bits) or stuck or extra >= MOST_EXTRA_BITS:
            return result
        if extra == 120 and not leaves:
            expr = _by_tails(expr)
        extra, last = min(4 * extra, MOST_EXTRA_BITS), result


@lru_cache(maxsize=4096)
def sign(expr: sp.Expr) -> int | None:
    """The sign of a constant with a closed form, or None if it is neither told from 0 nor shown to be 0."""
    if (value := as_fraction(expr)) is not None:
        return (value > 0) - (value < 0)
    centre, radius = evaluate(expr, bits=4)
    if abs(centre) > radius:
        return 1 if centre > 0 else -1
    if radius == 0:
        return 0
    if radius == mpmath.inf:
        return None
    rational = expr.xreplace({held: sp.Rational(held.value) for held in expr.atoms(Held)})
    return 0 if sp.expand(sp.radsimp(sp.expand_log(rational, factor=True))) == 0 else None
