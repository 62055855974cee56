"""Interval arithmetic, rounded outward: the result holds f(x) for each x of the box at which f is defined.

Unlike a ball, an interval may be unbounded, and keeps its sign however wide it is. Its ends are exact
numbers of FLINT's, which neither overflow nor underflow.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from bayesmeasure.symbolic.balls import FUNCTIONS, Value
from bayesmeasure.symbolic.programs import Step, cases, constant, is_constant, logic, only_real

INFINITY, ZERO, ONE = arb.pos_inf(), arb(0), arb(1)
#: What is known of a function on a box: nothing, that it is defined throughout, that it is continuous too.
PARTIAL, DEFINED, CONTINUOUS = range(3)


class Interval(NamedTuple):
    low: Value
    high: Value
    grade: int = CONTINUOUS

    @property
    def is_bounded(self) -> bool:
        return bool(self.low.is_finite() and self.high.is_finite())

    @property
    def is_empty(self) -> bool:
        return bool(self.low > self.high)

    @property
    def ball(self) -> Value:
        return self.low.union(self.high) if self.is_bounded else arb(0, INFINITY)


ANYTHING, EMPTY = Interval(-INFINITY, INFINITY, PARTIAL), Interval(INFINITY, -INFINITY, PARTIAL)


def between(low: Value, high: Value, grade: int = CONTINUOUS) -> Interval:
    """The interval from the bottom of one ball to the top of another."""
    low, high = low.lower(), high.upper()
    return Interval(-INFINITY if low.is_nan() else low, INFINITY if high.is_nan() else high, grade)


def around(x: Value, grade: int = CONTINUOUS) -> Interval:
    return (
        between(x, x, grade) if x.is_finite() else Interval(x, x, PARTIAL) if abs(x) == INFINITY else ANYTHING
    )


def hull(a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), max(a.high, b.high), min(a.grade, b.grade))


def add(a: Interval, b: Interval) -> Interval:
    return between(a.low + b.low, a.high + b.high, min(a.grade, b.grade))


def negative(a: Interval) -> Interval:
    return between(-a.high, -a.low, a.grade)


def _times(x: Value, y: Value) -> Value:
    """An infinite end is never reached, so 0 · ∞ is 0."""
    if x.is_finite() and y.is_finite():
        return x * y
    return ZERO if x.is_zero() or y.is_zero() else INFINITY if (x > 0) == (y > 0) else -INFINITY


def multiply(a: Interval, b: Interval) -> Interval:
    (p, q, first), (r, s, second) = a, b
    grade = min(first, second)
    if p >= 0:
        return between(_times(p if r >= 0 else q, r), _times(q if s >= 0 else p, s), grade)
    if q <= 0:
        return between(_times(p if s >= 0 else q, s), _times(q if r >= 0 else p, r), grade)
    if r >= 0 or s <= 0:
        return multiply(b, a)
    low, high = (
        min(_times(p, s).lower(), _times(q, r).lower()),
        max(_times(p, r).upper(), _times(q, s).upper()),
    )
    return Interval(low, high, grade)


def absolute(a: Interval) -> Interval:
    return (
        a
        if a.low >= 0
        else negative(a)
        if a.high <= 0
        else hull(Interval(ZERO, a.high), negative(a._replace(high=ZERO)))
    )


def reciprocal(a: Interval) -> Interval:
    if a.low < 0:
        return negative(reciprocal(negative(a))) if a.high <= 0 else ANYTHING
    if a.high.is_zero():
        return EMPTY
    low = 1 / a.high if a.high.is_finite() else ZERO
    if a.low.is_zero():
        return between(low, INFINITY, PARTIAL)
    return between(low, 1 / a.low if a.low.is_finite() else ZERO, a.grade)


def whole_power(a: Interval, n: int) -> Interval:
    if n < 0:
        return reciprocal(whole_power(a, -n))
    low, high, grade = a if n % 2 else absolute(a)
    low, high = (x**n if x.is_finite() else x for x in (low, high))
    return between(low, high, grade) if n else Interval(ONE, ONE, grade)


def _monotone(
    f: Callable[[Value], Value],
    domain: tuple[float, float],
    limits: tuple[float, float],
    grade: int = CONTINUOUS,
) -> Callable[[Interval], Interval]:
    """A monotone function, given its limits at the two ends of its domain. It may have none beyond them."""
    start, end, first, last = map(arb, (*domain, *limits))
    least, most = sorted((first, last))

    def image(a: Interval) -> Interval:
        if a.high < start or a.low > end:
            return EMPTY
        ends = [first if x <= start else last if x >= end else only_real(f(x)) for x in a[:2]]
        inside = (a.low > start or not start.is_finite() or (a.low == start and first.is_finite())) and (
            a.high < end or not end.is_finite() or (a.high == end and last.is_finite())
        )
        low, high, _ = between(ends[0], ends[1]) if first < last else between(ends[1], ends[0])
        return Interval(max(low, least), min(high, most), min(a.grade, grade) if inside else PARTIAL)

    return image


_oo = float("inf")
_LINE, _RIGHT = (-_oo, _oo), (0, _oo)
exp, log = _monotone(arb.exp, _LINE, _RIGHT), _monotone(arb.log, _RIGHT, _LINE)
_sqrt, _cosh = _monotone(arb.sqrt, _RIGHT, _RIGHT), _monotone(arb.cosh, _RIGHT, (1, _oo))


def power(base: Interval, exponent: Interval) -> Interval:
    """base ** exponent, for a base that must be ≥ 0."""
    if (logarithm := log(base)).is_empty:
        return EMPTY
    result = exp(multiply(logarithm, exponent))
    is_regular = base.low > 0 or (base.low >= 0 and exponent.low > 0)
    return result._replace(grade=min(base.grade, exponent.grade) if is_regular else PARTIAL)


def _any_power(base: Interval, exponent: Interval) -> Interval:
    """base ** exponent, for an exponent that is a whole number."""
    if exponent.low == exponent.high and exponent.low.is_integer():
        return whole_power(base, int(exponent.low.unique_fmpz()))
    if base.low >= 0:
        return power(base, exponent)
    size = power(absolute(base), exponent).high
    return between(-size, size, PARTIAL)


def _on_a_ball(function: Callable[..., Value], *parts: Interval, grade: int = CONTINUOUS) -> Interval:
    if not all(part.is_bounded for part in parts):
        return ANYTHING
    value = only_real(function(*(part.ball for part in parts)))
    return around(value, min(grade, *(part.grade for part in parts))) if value.is_finite() else ANYTHING


def _wave(f: Callable[[Value], Value], a: Interval) -> Interval:
    low, high, _ = _on_a_ball(f, a)
    return Interval(max(low, -ONE), min(high, ONE), a.grade)


def _log_gamma(a: Interval) -> Interval:
    """On x > 0 it falls to its least value, −0.12149 at 1.46163, and then rises."""
    if a.low < 0 or a.high <= 0:
        return ANYTHING
    left, right = (x.lgamma() if x > 0 and x.is_finite() else INFINITY for x in a[:2])
    low = right if a.high < 1.4616 else left if a.low > 1.4617 else arb(-0.1215)
    return between(low, max(around(left).high, around(right).high), a.grade if a.low > 0 else PARTIAL)


def _gamma(a: Interval) -> Interval:
    return exp(_log_gamma(a)) if a.low >= 0 else _on_a_ball(arb.gamma, a)


def _steps(image: Callable[[Interval], Interval]) -> Callable[[Interval], Interval]:
    """A step function is continuous only where it is constant."""
    return lambda a: b if (b := image(a)).low == b.high else b._replace(grade=min(b.grade, DEFINED))


def _power_times_log(a: Interval, c: Interval) -> Interval:
    """uᶜ log u for a constant c > 0. It falls from 0 to −1/(ce), and then rises."""
    if a.high <= 0:
        return EMPTY
    turn = (-1 / c.ball).exp()
    values = [ZERO if x <= 0 else x**c.ball * x.log() if x.is_finite() else x for x in a[:2]]
    values += [] if a.high < turn or a.low > turn else [-1 / (c.ball * arb.const_e())]
    return reduce(hull, map(around, values))._replace(grade=a.grade if a.low > 0 else PARTIAL)


_sign = _steps(_monotone(arb.sgn, _LINE, (-1, 1)))
_atan = _monotone(lambda x: x.atan() / arb.pi(), _LINE, (-0.5, 0.5))
_asin = _monotone(lambda x: x.asin() / arb.pi(), (-1, 1), (-0.5, 0.5))
_acos = _monotone(lambda x: x.acos() / arb.pi(), (-1, 1), (1, 0))
IMAGES: dict[Any, Callable[..., Interval]] = {
    sp.exp: exp,
    sp.log: log,
    sp.Abs: absolute,
    sp.erf: _monotone(arb.erf, _LINE, (-1, 1)),
    sp.erfc: _monotone(arb.erfc, _LINE, (2, 0)),
    sp.tanh: _monotone(arb.tanh, _LINE, (-1, 1)),
    sp.sinh: _monotone(arb.sinh, _LINE, _LINE),
    sp.asinh: _monotone(arb.asinh, _LINE, _LINE),
    sp.atanh: _monotone(arb.atanh, (-1, 1), _LINE),
    sp.erfinv: _monotone(arb.erfinv, (-1, 1), _LINE),
    sp.erfcinv: _monotone(arb.erfcinv, (0, 2), (_oo, -_oo)),
    sp.acosh: _monotone(arb.acosh, (1, _oo), _RIGHT),
    # These three are taken in units of π, in which their limits are exact.
    sp.atan: lambda a: multiply(_atan(a), around(arb.pi())),
    sp.asin: lambda a: multiply(_asin(a), around(arb.pi())),
    sp.acos: lambda a: multiply(_acos(a), around(arb.pi())),
    sp.cosh: lambda a: _cosh(absolute(a)),
    sp.sin: partial(_wave, arb.sin),
    sp.cos: partial(_wave, arb.cos),
    sp.gamma: _gamma,
    sp.loggamma: _log_gamma,
    sp.factorial: lambda a: _gamma(add(a, Interval(ONE, ONE))),
    sp.floor: _steps(_monotone(arb.floor, _LINE, _LINE)),
    sp.ceiling: _steps(_monotone(arb.ceil, _LINE, _LINE)),
    sp.sign: _sign,
    sp.Max: lambda *parts: Interval(
        max(p.low for p in parts), max(p.high for p in parts), min(p.grade for p in parts)
    ),
    sp.Min: lambda *parts: Interval(*map(min, *parts)),
}
#: The other functions that may jump while their balls stay finite.
_JUMPING = (sp.Heaviside, sp.frac, sp.Mod, sp.atan2, sp.arg, sp.acot)


def _signs(a: Interval, b: Interval) -> set[int]:
    if PARTIAL in (a.grade, b.grade) and (a.is_empty or b.is_empty):
        return {-1, 0, 1}
    possible = {-1: a.low < b.high, 0: a.low <= b.high and b.low <= a.high, 1: a.high > b.low}
    return {side for side, may_be in possible.items() if may_be}


def _any_case(*parts: Any) -> Interval:
    result, is_first = EMPTY, True
    for value, holds in zip(parts[::2], parts[1::2], strict=True):
        if holds and is_first:
            return value
        if holds is not False:
            result, is_first = value if is_first else hull(result, value), False
        if holds:
            return result._replace(grade=min(result.grade, DEFINED))
    return result._replace(grade=PARTIAL)


def _product(node: sp.Mul) -> Step:
    """A factor uᶜ is taken together with log u, since their product stays bounded as u → 0."""
    for logarithm in node.args:
        for factor in node.args if isinstance(logarithm, sp.log) else ():
            (base, c), u = factor.as_base_exp(), logarithm.args[0]
            if base == u and c.is_Rational and c > 0 and u.free_symbols:
                rest = [part for part in node.args if part not in (logarithm, factor)]
                return lambda u, c, *rest: _of_parts(_all, _power_times_log(u, c), *rest), [u, c, *rest]
    return _all, node.args


def _all(*factors: Interval) -> Interval:
    return reduce(multiply, factors)


def _of_parts(function: Callable[..., Interval], *parts: Interval) -> Interval:
    """A formula is undefined wherever a part of it is."""
    for part in parts:
        if part.grade == PARTIAL and part.is_empty:
            return EMPTY
    return function(*parts)


def _step(node: sp.Expr) -> Step:
    if node.is_Add:
        return lambda *terms: reduce(add, terms), node.args
    if node.is_Mul:
        return _product(node)
    if node.is_Pow:
        base, exponent = node.args
        if exponent.is_Integer:
            return partial(whole_power, n=int(exponent)), [base]
        if exponent.is_Rational and exponent.q == 2:
            return lambda a: _of_parts(partial(whole_power, n=int(exponent.p)), _sqrt(a)), [base]
        if not exponent.is_integer and base in sp.Mul.make_args(exponent):  # uᵘ stays bounded as u → 0
            return exp, [exponent * sp.log(base)]
        return _any_power if exponent.is_integer else power, node.args
    if node.func in IMAGES:
        return IMAGES[node.func], node.args
    if node.func in FUNCTIONS:
        grade = DEFINED if node.func in _JUMPING else CONTINUOUS
        return partial(_on_a_ball, FUNCTIONS[node.func], grade=grade), node.args
    return lambda: ANYTHING, ()


def on_boxes(node: sp.Basic) -> Step:
    """The arithmetic of intervals, for a `Program`."""
    if step := logic(node, _signs):
        return step
    if isinstance(node, sp.Piecewise):
        return _any_case, cases(node)
    if is_constant(node):
        return constant(node, around)
    function, parts = _step(node)
    return partial(_of_parts, function), parts
