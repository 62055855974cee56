"""The value of a constant expression as a ball, centre ± radius, to as many bits as asked for.

Ball arithmetic (FLINT's Arb) bounds the error of every step, and the working precision rises until the
radius is small enough. So erfc(100) − erfc(115) keeps its digits, and a sign is read off only when the
ball excludes 0. For the few functions that FLINT lacks, SymPy's `evalf` is taken at its word.
"""

import math
import operator
import threading
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import mpmath
import sympy as sp
from flint import acb, arb, ctx
from mpmath.libmp import NoConvergence, from_man_exp

from bayesmeasure.core import UndecidedError, count, remembered
from bayesmeasure.symbolic.algebra import as_fraction
from bayesmeasure.symbolic.balls import CONSTANTS, FUNCTIONS, Value, apply, precision
from bayesmeasure.symbolic.nodes import Held, Numerical, Positive

#: The most bits that are spent on cancellation, beyond those asked for.
MOST_EXTRA_BITS = 5000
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


def _exactly(number: Any) -> Value:
    """A Python or mpmath number as a ball of radius 0."""
    number = context().convert(number)
    if hasattr(number, "_mpc_"):
        return acb(_exactly(number.real), _exactly(number.imag))
    negative, mantissa, exponent, _ = number._mpf_
    if not mantissa:
        return arb(float(number))  # 0, ±∞ or NaN
    return arb((int(-mantissa if negative else mantissa), int(exponent)))


def _in_mpmath(point: Value) -> Any:
    """A real ball of radius 0 as an mpmath number."""
    if not point.is_finite():
        return context().mpf(float(point))
    return context().make_mpf(from_man_exp(*map(int, point.man_exp())))


def ball_from(value: Ball) -> Value:
    """A `Ball` as one of FLINT's."""
    centre = _exactly(value.centre)
    return centre if not value.radius else centre + arb(0, _exactly(value.radius))


def _as_ball(z: Value) -> Ball:
    """A ball on the line. It is the whole line if z is not real, or if nothing is known of it."""
    mp, x = context(), z.real
    if x.is_nan() or not x.rad().is_finite() or not (z.imag.is_finite() and z.imag.contains(0)):
        return Ball(mp.zero, mp.inf)
    radius = x.rad() if z.imag.is_zero() else (x.rad() + z.imag.abs_upper()).upper()
    return Ball(_in_mpmath(x.mid()), _in_mpmath(radius))


def _in_sympy(point: Value) -> sp.Expr:
    """The centre of a ball. A short whole number stays one, for functions such as `totient`."""
    if isinstance(point, acb):
        return _in_sympy(point.real) + sp.I * _in_sympy(point.imag)
    centre = _in_mpmath(point.mid())
    if point.is_integer() and abs(centre) < 10**4:
        return sp.Integer(int(centre))
    return sp.Float._new(centre._mpf_, max(ctx.prec, point.bits()))


def _by_sympy(node: sp.Expr, leaves: Mapping[sp.Expr, Value]) -> Value:
    """A function that FLINT lacks. The effect of a leaf's radius is estimated from the ends of its ball."""
    inside = {leaf: value for leaf, value in leaves.items() if node.has(leaf)}
    if not all(value.is_finite() for value in inside.values()):
        return arb.nan()

    def at(points: Mapping[sp.Expr, Value]) -> Value:
        count(500 + ctx.prec)
        try:
            given = node.xreplace({leaf: _in_sympy(point) for leaf, point in points.items()})
            number = (given.doit() if points else given).evalf(math.ceil(ctx.prec * math.log10(2)) + 3)
        except (ArithmeticError, NoConvergence, TypeError, ValueError):  # a pole, or outside the domain
            return arb.nan()
        if number in CONSTANTS:
            return CONSTANTS[number]()
        parts = sp.core.evalf.pure_complex(number, or_real=True)
        if parts is None or not all(part.is_Float or part.is_zero for part in parts):
            raise UndecidedError(f"{node} could not be evaluated to a number.")
        x, y = (_exactly(p) * arb(1, (1, 2 - min(p._prec, ctx.prec))) if p else arb(0) for p in parts)
        return x if y.is_zero() else acb(x, y)

    centre = result = at(inside)
    for leaf, value in inside.items():
        for step in (value.rad(), -value.rad()) if not value.is_exact() else ():
            result += arb(0, (2 * (at(inside | {leaf: value + step}) - centre)).abs_upper())
    return result


def enclosure(expr: sp.Expr, leaves: Mapping[sp.Expr, Value]) -> Value:
    """A ball of FLINT's that holds `expr` wherever the leaves lie in theirs. Call it under `precision`."""
    done = dict(leaves)

    def visit(node: sp.Expr) -> Value:
        if (known := done.get(node)) is None:
            known = done[node] = compute(node)
        return known

    def compute(node: sp.Expr) -> Value:
        if node.is_Rational:
            return arb(node.p) if node.q == 1 else arb(node.p) / node.q
        if isinstance(node, Held):
            return arb(node.value.numerator) / node.value.denominator
        if isinstance(node, Positive):
            return visit(node.args[0])
        if node.is_Add or node.is_Mul:
            if (value := as_fraction(node)) is not None:
                return arb(value.numerator) / value.denominator
            return reduce(operator.add if node.is_Add else operator.mul, map(visit, node.args))
        if (function := FUNCTIONS.get(node.func)) is not None:
            return apply(function, [visit(arg) for arg in node.args])
        if node in CONSTANTS:
            return CONSTANTS[node]()
        if isinstance(node, Numerical) or node.is_Symbol:
            raise UndecidedError(f"{node} has no value yet.")
        return _by_sympy(node, leaves)

    result = visit(expr)
    count(len(done) * (5 + (ctx.prec / 300) ** 2))
    return result


def ball(expr: sp.Expr, leaves: Mapping[sp.Expr, Ball]) -> Ball:
    """`expr` at the current precision of `context()`, given the balls of some subexpressions."""
    with precision(context().prec):
        return _as_ball(enclosure(expr, {leaf: ball_from(value) for leaf, value in leaves.items()}))


def _by_tails(expr: sp.Expr) -> sp.Expr:
    """`expr` with erf and erfc written as small tails, so that the 1s cancel exactly."""
    tails = {}
    for node in expr.atoms(sp.erf, sp.erfc):
        z = node.args[0]
        if not z.has(Numerical) and (side := sign(z)):
            erf = side * (1 - sp.erfc(side * z, evaluate=False))
            tails[node] = erf if isinstance(node, sp.erf) else 1 - erf
    return sp.expand_mul(expr.xreplace(tails)) if tails else expr


def _refined(expr: sp.Expr, bits: int, leaves: Mapping[sp.Expr, Ball]) -> Value:
    extra, last = 30, arb.nan()
    while True:
        with precision(bits + extra):
            z = enclosure(expr, {leaf: ball_from(value) for leaf, value in leaves.items()})
            stuck = leaves and z.is_finite() and z.rad() > last.rad() / 2
            accurate = not z.real.is_nan() and z.rel_accuracy_bits() >= bits
        if accurate or stuck or extra >= MOST_EXTRA_BITS:
            return z
        if extra == 120 and not leaves:
            expr = _by_tails(expr)
        extra, last = min(4 * extra, MOST_EXTRA_BITS), z


def evaluate(expr: sp.Expr, bits: int = 56, leaves: Mapping[sp.Expr, Ball] | None = None) -> Ball:
    """A ball around `expr`, of relative radius 2**-bits unless the `leaves` or an exact zero forbid it.

    A number that is not real gets an infinite radius.
    """
    return _as_ball(_refined(expr, bits + 1, leaves or {}))


@remembered(4096)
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
