"""A formula as a list of steps, to be run many times in one arithmetic: balls, intervals or complex discs.

Here a formula is a real function. It is undefined wherever one of its roots or logarithms is not real.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq
from sympy.core.function import ArgumentIndexError

from bayesmeasure.core import count
from bayesmeasure.symbolic.balls import FUNCTIONS, Value
from bayesmeasure.symbolic.enclosures import enclosure
from bayesmeasure.symbolic.nodes import Numerical, Positive

#: A function, and the subexpressions whose values it takes.
Step = tuple[Callable[..., Any], Sequence[sp.Basic]]
NAN = arb.nan()
#: The signs of left − right under which each relation holds.
_SIGNS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}


class Program:
    """Some formulas in some symbols. Call it under `precision`, with one value for each symbol.

    `arithmetic` gives the `Step` for each node. What the formulas share is worked out once.
    """

    def __init__(
        self, exprs: Sequence[sp.Basic], symbols: Sequence[sp.Basic], arithmetic: Callable[[Any], Step]
    ) -> None:
        places = {symbol: i for i, symbol in enumerate(symbols)}
        self._steps: list[tuple[Callable[..., Any], list[int]]] = []

        def place(node: sp.Basic) -> int:
            if node not in places:
                function, parts = (lambda x: x, node.args) if isinstance(node, Positive) else arithmetic(node)
                arguments = [place(part) for part in parts]
                self._steps.append((function, arguments))
                places[node] = len(symbols) + len(self._steps) - 1
            return places[node]

        self._results = [place(expr) for expr in exprs]

    def __len__(self) -> int:
        return len(self._steps)

    def __call__(self, *point: Any) -> list[Any]:
        count(len(self._steps) * (2 + (ctx.prec / 300) ** 2))
        values = list(point)
        for function, arguments in self._steps:
            values.append(function(*[values[i] for i in arguments]))
        return [values[i] for i in self._results]


def is_constant(node: sp.Basic) -> bool:
    return isinstance(node, sp.Expr) and not node.free_symbols and not node.has(Numerical, sp.Piecewise)


def constant(node: sp.Expr, convert: Callable[[Value], Any] = lambda x: x) -> Step:
    """The step for a constant, which is worked out once for each precision."""
    known: dict[int, Any] = {}

    def value() -> Any:
        if (bits := ctx.prec) not in known:
            known[bits] = convert(only_real(enclosure(node, {})))
        return known[bits]

    return value, ()


def only_real(z: Value) -> Value:
    return z if isinstance(z, arb) else z.real if z.imag.is_zero() else NAN


def ball_of(number: Fraction | int) -> Value:
    return arb(fmpq(number.numerator, number.denominator))


def fraction_of(x: Value) -> Fraction:
    """The centre of a finite ball."""
    mantissa, exponent = map(int, x.mid().man_exp())
    return mantissa * Fraction(2) ** exponent


def log_size(x: Value) -> float:
    """log |x| at the centre of a ball, as a float. It orders numbers that floats cannot hold."""
    return -math.inf if x.mid().is_zero() else float(abs(x.mid()).log())


def logic(node: sp.Basic, signs: Callable[[Any, Any], set[int]]) -> Step | None:
    """The step for a condition, whose value is True, False or None. `signs` are those that a − b may have."""
    if isinstance(node, sp.Rel):
        allowed = _SIGNS[node.rel_op]
        return (
            lambda a, b: True if (s := signs(a, b)) <= allowed else None if s & allowed else False,
            node.args,
        )
    if isinstance(node, sp.And):
        return lambda *parts: False if False in parts else None if None in parts else True, node.args
    if isinstance(node, sp.Or):
        return lambda *parts: True if True in parts else None if None in parts else False, node.args
    if isinstance(node, sp.Not):
        return lambda part: None if part is None else not part, node.args
    if isinstance(node, sp.ITE):
        return logic(node.to_nnf(simplify=False), signs)
    if not isinstance(node, sp.Expr):
        return lambda: bool(node) if node in (sp.true, sp.false) else None, ()
    return None


def _signs(a: Value, b: Value) -> set[int]:
    return {1} if a > b else {-1} if a < b else {0} if a == b else {-1, 0, 1}


def _first_case(*parts: Any) -> Value:
    for value, holds in zip(parts[::2], parts[1::2], strict=True):
        if holds is not False:
            return value if holds else NAN
    return NAN


def cases(node: sp.Piecewise) -> list[sp.Basic]:
    """The values and conditions of a `Piecewise`, in turn."""
    return [part for pair in node.args for part in pair.args]


def _shared(node: sp.Basic) -> Step | None:
    """The steps that real and complex balls take alike."""
    if is_constant(node):
        return constant(node)
    if node.is_Add or node.is_Mul:
        combine = operator.add if node.is_Add else operator.mul
        return combine if len(node.args) == 2 else lambda *parts: reduce(combine, parts), node.args
    if node.is_Pow and node.exp.is_Integer:
        power = int(node.exp)
        return lambda x: _whole_power(x, power), [node.base]
    return (_first_case, cases(node)) if isinstance(node, sp.Piecewise) else None


def _whole_power(x: Value, power: int) -> Value:
    return x * x if power == 2 else x**power


def at_points(node: sp.Basic) -> Step:
    """The arithmetic of real balls. NaN means that the formula is undefined, or that precision is short."""
    if step := logic(node, _signs) or _shared(node):
        return step
    if isinstance(node, sp.log):
        return arb.log, node.args
    if node.is_Pow:
        return lambda x, y: arb(0) if x.is_zero() and y > 0 else x**y, node.args
    if (function := FUNCTIONS.get(node.func)) is not None:
        return (
            lambda *parts: NAN if any(x.is_nan() for x in parts) else only_real(function(*parts)),
            node.args,
        )
    symbols = sorted(node.free_symbols, key=sp.default_sort_key)
    return lambda *parts: only_real(enclosure(node, dict(zip(symbols, parts, strict=True)))), symbols


#: Functions whose only singularities are poles, at which their balls are not finite.
_MEROMORPHIC = (
    sp.exp, sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc, sp.sinc, sp.sinh, sp.cosh, sp.tanh, sp.coth,
    sp.sech, sp.csch, sp.erf, sp.erfc, sp.erfi, sp.gamma, sp.factorial, sp.beta, sp.Si, sp.Shi, sp.airyai,
    sp.airybi, sp.fresnels, sp.fresnelc,
)  # fmt: skip
#: Functions that are analytic wherever their last argument has a positive real part.
_ON_THE_RIGHT = (
    sp.loggamma, sp.Ei, sp.Ci, sp.expint, sp.lowergamma, sp.uppergamma, sp.besselj, sp.bessely, sp.besseli,
    sp.besselk, sp.polygamma,
)  # fmt: skip
#: For the inverse functions, a test that keeps clear of their branch cuts.
_OFF_THE_CUTS: dict[Any, Callable[[Value], bool]] = {
    **dict.fromkeys((sp.atan, sp.asinh), lambda z: abs(z.imag) < 1 or not z.real.contains(0)),
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh), lambda z: abs(z.real) < 1),
    **dict.fromkeys((sp.acosh, sp.zeta), lambda z: z.real > 1),
    sp.LambertW: lambda z: 3 * z.real > -1,
}


def _real_signs(a: Value, b: Value) -> set[int]:
    return _signs(a.real, b.real)


def _larger(a: Value, b: Value) -> Value:
    return a if a.real > b.real else b if b.real > a.real else NAN


def _locally_constant(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *parts: value if (value := function(*(z.real for z in parts))).is_exact() else NAN


def analytically(node: sp.Basic) -> Step:
    """The arithmetic of complex balls. A finite result shows that the formula is analytic on them."""
    if step := logic(node, _real_signs) or _shared(node):
        return step
    function, kind = FUNCTIONS.get(node.func), node.func

    def where(is_safe: Callable[..., bool], f: Any = function) -> Step:
        def guarded(*parts: Value) -> Value:
            zs = [acb(z) for z in parts]
            return f(*zs) if all(z.is_finite() for z in zs) and is_safe(*zs) else NAN

        return guarded, node.args

    if kind in (sp.log, sp.Pow):
        return where(lambda z, *_: z.real > 0, acb.log if kind is sp.log else operator.pow)
    if kind in _MEROMORPHIC:
        return where(lambda *_: True)
    if kind is sp.binomial:
        return where(lambda *_: True, lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma())
    if kind in _ON_THE_RIGHT and not any(part.free_symbols for part in node.args[:-1]):
        return where(lambda *zs: zs[-1].real > 0)
    if kind in _OFF_THE_CUTS and len(node.args) == 1:
        return where(_OFF_THE_CUTS[kind])
    if kind is sp.Abs:
        return where(lambda _: True, lambda z: _larger(z, -z))
    if kind in (sp.Max, sp.Min):
        side = 1 if kind is sp.Max else -1
        return where(lambda *_: True, lambda *zs: side * reduce(_larger, (side * z for z in zs)))
    if kind in (sp.floor, sp.ceiling, sp.sign, sp.Heaviside):
        return where(lambda *_: True, _locally_constant(FUNCTIONS[kind]))
    return lambda: NAN, ()


def derivative(expr: sp.Expr, x: sp.Basic) -> sp.Expr:
    """The derivative of a real function, between its kinks and jumps. It is NaN if it has no formula."""
    if expr == x or x not in expr.free_symbols:
        return sp.S.One if expr == x else sp.S.Zero
    count(60)
    parts = expr.args
    if expr.is_Add or isinstance(expr, Positive):
        return sp.Add(*(derivative(term, x) for term in parts))
    if expr.is_Mul:
        return sp.Add(*(sp.Mul(*parts[:i], derivative(f, x), *parts[i + 1 :]) for i, f in enumerate(parts)))
    if expr.is_Pow:
        base, power = parts
        slope = power * base ** (power - 1) * derivative(base, x)
        return slope + expr * sp.log(base) * derivative(power, x) if x in power.free_symbols else slope
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((derivative(value, x), when) for value, when in parts), evaluate=False)
    if isinstance(expr, sp.Abs):
        return sp.sign(parts[0], evaluate=False) * derivative(parts[0], x)
    if not isinstance(expr, sp.Function | sp.Max | sp.Min):
        return sp.nan
    try:
        slopes = [expr.fdiff(i + 1) * derivative(u, x) for i, u in enumerate(parts) if x in u.free_symbols]
    except ArgumentIndexError:
        return sp.nan
    return sp.nan if sp.Tuple(*slopes).has(sp.Derivative, sp.DiracDelta, sp.meijerg) else sp.Add(*slopes)
