"""∫ f(g(x)) |g′(x)| dx = ∫ f(u) du for a monotone g."""

from collections.abc import Callable, Iterator

import sympy as sp

from bayesmeasure.integration.closed_form.cases import Declined
from bayesmeasure.integration.closed_form.ends import is_continuous, limit
from bayesmeasure.integration.closed_form.integral import Integral
from bayesmeasure.integration.closed_form.registry import INTEGRALS
from bayesmeasure.regions import NONNEGATIVE, NONPOSITIVE, linear, shape_of
from bayesmeasure.symbolic import as_fraction, exp, fold, power, substitute

_INNER = (sp.erf, sp.erfc, sp.atan, sp.log, sp.lowergamma, sp.uppergamma, sp.tanh, sp.sin, sp.cos, sp.asin)


def _occurrences(expr: sp.Expr, x: sp.Symbol, wanted: Callable[[sp.Expr], bool]) -> Iterator[sp.Expr]:
    """The outermost wanted parts of `expr` that hold x, and x itself where it is outside those."""
    if x in expr.free_symbols:
        if expr == x or wanted(expr):
            yield expr
        else:
            for arg in expr.args:
                yield from _occurrences(arg, x, wanted)


def _parts(integral: Integral, wanted: Callable[[sp.Expr], bool], *skipped: sp.Expr) -> set[sp.Expr]:
    pieces = (piece for piece in (*integral.powers, *integral.exponent) if piece not in skipped)
    return {part for piece in pieces for part in _occurrences(piece, integral.x, wanted)}


def _common_measure(numbers: list[sp.Expr]) -> sp.Expr:
    """A c of which each of the numbers is a small integer multiple."""
    first = min(numbers, key=sp.default_sort_key)
    ratios = [as_fraction(fold(number / first)) for number in numbers]
    if any(ratio is None or max(abs(ratio.numerator), ratio.denominator) > 12 for ratio in ratios):
        raise Declined
    return fold(first * sp.gcd([sp.Rational(ratio) for ratio in ratios]))


@INTEGRALS.rule(280)
def shift(integral: Integral) -> sp.Expr | None:
    """u = ±(x − root), where that is the only linear function under a log, a root or a fraction."""
    x = integral.x
    inner = {base for base in integral.others if integral.line(base)}
    for piece in (*integral.others, *integral.exponent):
        if piece.is_Symbol or piece in inner:
            continue
        inner |= {node.args[0] for node in piece.atoms(sp.log, sp.Pow) if integral.line(node.args[0])} - {x}
    if len(inner) != 1 or (line := integral.line(*inner)) in (None, (1, 0)):
        return None
    if integral.others.keys() - inner and not any(
        piece.has(*inner) for piece in integral.others.keys() - inner
    ):
        return None
    side, root = line
    return integral.after(root + side * x, sp.S.One, *integral.range_of(side, root))


@INTEGRALS.rule(330)
def reflection(integral: Integral) -> sp.Expr | None:
    """u = −x, on the negative half-line."""
    if (integral.low, integral.high) != (-sp.oo, 0):
        return None
    return integral.after(-integral.x, sp.S.One, sp.S.Zero, sp.oo)


@INTEGRALS.rule(230)
def exponential(integral: Integral) -> sp.Expr | None:
    """u = exp(cx), where x occurs only in such exponentials and in a polynomial factor."""
    x = integral.x

    def is_exponential(node: sp.Expr) -> bool:
        return isinstance(node, sp.exp) or (node.is_Pow and x not in node.base.free_symbols)

    if x in integral.others:
        return None
    parts = _parts(integral, is_exponential, x, *integral.polynomial_bases)
    lines = {part: linear(part.exp * sp.log(part.base), x) for part in parts if part != x}
    if not parts or x in parts or not all(lines.values()):
        return None
    c = _common_measure([line[0] for line in lines.values() if line])
    if not (side := integral.sign(c)):
        return None
    if all(line and fold(line[0] / c) < 0 for line in lines.values()):
        c, side = -c, -side
    values = {part: exp(line[1]) * x ** fold(line[0] / c) for part, line in lines.items() if line}
    values[x] = sp.log(x) / c
    factors = [power(substitute(base, values), p) for base, p in integral.powers.items()]
    factors += [
        power(x, fold(b / c)) if term == x else exp(b * substitute(term, values))
        for term, b in integral.exponent.items()
    ]
    ends = [exp(side * end if end.is_infinite else fold(c * end)) for end in (integral.low, integral.high)]
    return integral.of(sp.Mul(*factors) / (side * c * x), *ends[::side])


@INTEGRALS.rule(40)
def logarithm(integral: Integral) -> sp.Expr | None:
    """u = log x, where x occurs only in log x and as a power."""
    x = integral.x
    if x in integral.exponent or not any(part.has(sp.log) for part in (*integral.powers, *integral.exponent)):
        return None
    if _parts(integral, lambda node: node == sp.log(x), x) != {sp.log(x)}:
        return None
    low = sp.log(integral.low) if integral.is_positive(integral.low) else -sp.oo
    rest = substitute(integral.without(x).integrand, {sp.log(x): x})
    return integral.of(rest * exp((integral.powers.get(x, 0) + 1) * x), low, sp.log(integral.high))


@INTEGRALS.rule(290)
def monomial(integral: Integral) -> sp.Expr | None:
    """u = xᶜ, where x occurs only in powers of xᶜ and in a factor xᵖ or log x."""
    x = integral.x
    parts = _parts(
        integral, lambda node: node.is_Pow and node.base == x and not node.exp.has(x), x, sp.log(x)
    )
    if x in integral.exponent:
        parts.add(x)
    if not parts:
        return None
    degrees = [part.as_base_exp()[1] for part in parts]
    c = _common_measure(degrees)
    if all(fold(degree / c) < 0 for degree in degrees):
        c = -c
    if c == 1 or not (side := integral.sign(c)):
        return None
    if integral.is_inside(sp.S.Zero):
        return integral.cut_at(sp.S.Zero)
    if not integral.is_nonnegative(integral.low):
        return integral.after(-x, sp.S.One, -integral.high, -integral.low)
    values = {part: x ** fold(degree / c) for part, degree in zip(parts, degrees, strict=True)}
    rest = substitute(integral.without(x).integrand, {**values, sp.log(x): sp.log(x) / c})
    near, far = (sp.S.Zero, sp.oo)[::side]
    low = power(integral.low, c) if integral.is_positive(integral.low) else near
    high = far if integral.high is sp.oo else power(integral.high, c)
    jacobian = power(x, fold((integral.powers.get(x, 0) + 1) / c - 1)) / (side * c)
    # Once is enough: a second time, the substitution would only undo itself.
    once = integral.but(rules=tuple(rule for rule in integral.rules if rule is not monomial))
    return once.of(rest * jacobian, *(low, high)[::side])


@INTEGRALS.rule(300)
def odds(integral: Integral) -> sp.Expr | None:
    """u = x/(1 − x) within (0, 1), where the exponent is a function of the odds."""
    x = integral.x
    if not integral.powers.keys() <= {x, 1 - x} or not integral.argument.has(1 - x):
        return None
    if not (integral.facts.is_positive(x) and integral.facts.is_positive(1 - x)):
        return None
    values = {1 - x: 1 / (1 + x), x: x / (1 + x)}
    low, high = (
        end / (1 - end) if integral.is_positive(1 - end) else sp.oo for end in (integral.low, integral.high)
    )
    return integral.of(substitute(integral.integrand, values) / (1 + x) ** 2, low, high)


@INTEGRALS.rule(220)
def inner_function(integral: Integral) -> sp.Expr | None:
    """u = g(x), where g′ is a factor and x occurs nowhere else but in g: Φ(x)ᵏ φ(x), for one."""
    x, facts = integral.x, integral.facts
    if len(integral.powers) > 4 or len(integral.exponent) > 3:
        return None
    pieces = [*integral.others, *integral.exponent]
    candidates = [node for piece in pieces for node in piece.atoms(*_INNER) if x in node.free_symbols]
    candidates = [g for g in candidates if g != sp.log(x)]  # that has a rule of its own
    if len({g.args[-1] for g in candidates}) > 2:
        return None
    if integral.polynomial_bases:
        candidates += [base for base in integral.others if base.is_Add and not integral.line(base)]
        candidates += [integral.argument] if len(integral.exponent) > 1 and not integral.others else []
    for g in sorted(set(candidates), key=sp.default_sort_key):
        u, slope = sp.Dummy(real=True), g.diff(x)
        twin = {sp.erf: sp.erfc, sp.erfc: sp.erf}.get(g.func)
        names = {g: u, **({twin(g.args[0]): 1 - u} if twin else {})}
        quotient = shape_of(substitute(integral.integrand, names) / slope, x, facts)
        if quotient.powers or any(fold(sp.expand_mul(c)) != 0 for c in quotient.exponent.values()):
            continue
        signs = facts.signs(slope)
        if not (signs <= NONNEGATIVE or signs <= NONPOSITIVE) or not is_continuous(g, x, facts, {}):
            continue
        side = 1 if signs <= NONNEGATIVE else -1
        ends = [limit(g, integral, end) for end in (-side, side)]
        if ends[0] == ends[1] or signs == {0}:
            continue  # g is a constant in disguise, such as (x − 1)/(1 − x)
        if not integral.is_zero(slope.as_independent(x, as_Add=False)[0]):
            return integral.of(side * substitute(quotient.constant, {u: x}), *ends)
    return None
