"""Sums, products, powers and substitutions, equal to those of SymPy but without its costs.

SymPy asks about the sign and kind of every part in case something simplifies, and writes out any power or
factorial of numbers. These functions call on it only where parts can combine, and hold what is too large.
"""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from bayesmeasure.core import count
from bayesmeasure.symbolic.indexed import Indicator, Largest, Product
from bayesmeasure.symbolic.nodes import (
    CANONICAL_ORDER,
    PLAIN,
    Held,
    Pending,
    Positive,
    Variable,
    bare_call,
    bare_power,
    renamed,
)

#: Factorials and powers of numbers are written out up to this size while work is under way.
WRITTEN_OUT = 2000
_FACTORIALS = (sp.gamma, sp.factorial, sp.binomial, sp.beta, sp.loggamma, sp.rf)
_OF_COUNTS: dict[Any, Any] = {
    sp.gamma: lambda n: math.factorial(n - 1),
    sp.factorial: math.factorial,
    sp.binomial: math.comb,
}
_SPECIAL = (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)
_NOT_REAL = frozenset({sp.zoo, sp.I})
_INCOMPLETE = (sp.lowergamma, sp.uppergamma)
#: What each of these becomes once the range of its index is known.
_OVER_AN_INDEX = {sp.Sum: sp.Add, sp.Product: sp.Mul, Product: sp.Mul, Largest: sp.Max}


def from_fraction(value: Fraction) -> sp.Expr:
    """A plain rational where it is short, like 5/2 or 10⁹, and a held one otherwise."""
    if value.denominator <= 1024 and abs(value.numerator) < 2**40:
        return sp.Rational(value.numerator, value.denominator)
    return Held(value) if value.numerator > 0 else sp.Mul._from_args((sp.S.NegativeOne, Held(-value)), True)


def as_fraction(expr: sp.Expr) -> Fraction | None:
    """The value of `expr` if it is plain arithmetic on rational and held numbers."""
    if expr.is_Rational:
        return Fraction(expr.p, expr.q)
    if isinstance(expr, Held):
        return expr.value
    if expr.is_Add or expr.is_Mul:
        parts = []
        for arg in expr.args:
            if (part := as_fraction(arg)) is None:
                return None
            parts.append(part)
        return sum(parts, Fraction()) if expr.is_Add else math.prod(parts, start=Fraction(1))
    if expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) <= 64 and (base := as_fraction(expr.base)):
        return base**expr.exp.p
    return None


def _is_negative_held(expr: sp.Expr) -> bool:
    first, *others = sp.Mul.make_args(expr)
    return first is sp.S.NegativeOne and len(others) == 1 and isinstance(others[0], Held)


def fold(expr: sp.Expr) -> sp.Expr:
    """`expr` with its arithmetic on held numbers carried out, exactly."""
    if expr.is_Atom or _is_negative_held(expr) or not expr.has(Held):
        return expr
    if (value := as_fraction(expr)) is not None:
        return from_fraction(value)
    count(6 * len(expr.args))
    args = [fold(arg) for arg in expr.args]
    if expr.is_Mul:
        coefficient, rest = rational_factor(sp.Mul(*args))
        return from_fraction(coefficient) * rest
    if expr.is_Add:
        terms: dict[sp.Expr, Fraction] = {}
        for term in sp.Add.make_args(sp.Add(*args)):
            coefficient, rest = rational_factor(term)
            terms[rest] = terms.get(rest, 0) + coefficient
        return sp.Add(*(from_fraction(coefficient) * rest for rest, coefficient in terms.items()))
    return build(expr.func, *args)


def rational_factor(term: sp.Expr) -> tuple[Fraction, sp.Expr]:
    """A product as (its rational and held factors, the others)."""
    coefficient, rest = Fraction(1), []
    factors = sp.Mul.make_args(term)
    for factor in factors:
        if (value := as_fraction(factor)) is None:
            rest.append(factor)
        else:
            coefficient *= value
    return coefficient, term if len(rest) == len(factors) else sp.Mul._from_args(rest, True)


def _held(number: sp.Rational) -> sp.Expr:
    return sp.sign(number) * Held(abs(Fraction(number.p, number.q)))


def is_whole(expr: sp.Expr) -> bool:
    """Whether `expr` is plainly an integer. To find that a sum is not, SymPy would ask for its sign too."""
    if expr.is_Add or expr.is_Mul:
        return all(map(is_whole, expr.args))
    if expr.is_Symbol:
        return dict(expr._assumptions0).get("integer", False)
    return not isinstance(expr, sp.exp) and bool(expr.is_integer)


def is_plainly_positive(expr: sp.Expr) -> bool:
    """Whether `expr` is made of positive numbers and exponentials, like √π or 1 + eˣ."""
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational):
        return all(map(is_plainly_positive, expr.args[:1] if expr.is_Pow else expr.args))
    if isinstance(expr, sp.exp):
        return not expr.has(*_SPECIAL)
    return bool(expr.is_NumberSymbol or (expr.is_Rational and expr.p > 0))


def plus(*terms: sp.Expr) -> sp.Expr:
    """The sum. `sp.Add` rebuilds every term in it; this leaves that to it only where terms combine."""
    terms = tuple(term for term in terms if term is not sp.S.Zero)
    if len(terms) == 1:
        return terms[0]
    numbers, others = sp.sift((t for term in terms for t in sp.Add.make_args(term)), _is_rational, True)
    count(3 * (len(numbers) + len(others)))
    multiples = [term.as_coeff_Mul() for term in others]
    ordinary = all(c.is_Rational and not rest.is_Number and rest not in _NOT_REAL for c, rest in multiples)
    if not ordinary or len({rest for _, rest in multiples}) < len(others):
        return sp.Add(*terms)
    constant = sum(numbers[1:], numbers[0]) if numbers else sp.S.Zero
    return sp.Add._from_args([constant] * bool(constant) + sorted(others, key=CANONICAL_ORDER), True)


def minus(a: Any, b: Any) -> sp.Expr:
    """a − b."""
    return plus(sp.S(a), times(sp.S.NegativeOne, sp.S(b)))


def _is_rational(expr: sp.Expr) -> bool:
    return bool(expr.is_Rational)


def _is_inert(base: sp.Expr) -> bool:
    """Whether there is nothing that SymPy could simplify in a power of `base`."""
    if base.is_Pow:
        return isinstance(base.base, Variable) and base.exp is sp.S.NegativeOne
    plain = base.is_Add or (base.func in PLAIN and base.func is not sp.exp)
    return bool(base.is_Symbol or (plain and base.free_symbols and not base.has(*_SPECIAL)))


def _merged(group: list[sp.Expr]) -> sp.Expr:
    """The product of some numbers, or of powers of one base."""
    if len(group) == 1:
        return group[0]
    rationals, others = sp.sift(group, _is_rational, binary=True)
    if rationals and not any(factor.is_Number for factor in others) and len(others) <= 1:
        number = math.prod(rationals[1:], start=rationals[0])
        return sp.Mul._from_args([number] * (number != 1) + others, True) if number else number
    bases, exponents = zip(*(factor.as_base_exp() for factor in group), strict=True)
    return power(bases[0], plus(*exponents)) if _is_inert(bases[0]) else sp.Mul(*group)


def times(*factors: sp.Expr) -> sp.Expr:
    """The product. `sp.Mul` evaluates every power in it afresh; this does so only where factors combine."""
    factors = tuple(factor for factor in factors if factor is not sp.S.One)
    if len(factors) < 2:
        return factors[0] if factors else sp.S.One
    if sp.S.Zero in factors and not any(factor.has(*_SPECIAL) for factor in factors):
        return sp.S.Zero
    groups: dict[Any, list[sp.Expr]] = {}
    for factor in (part for whole in factors for part in sp.Mul.make_args(whole)):
        base, exponent = (factor, sp.S.One) if factor.is_Atom else factor.as_base_exp()
        like = sp.S.One if exponent.is_Number else exponent.as_coeff_Mul()[1]
        groups.setdefault(None if base.is_Number else (base, like), []).append(factor)
    count(18 * len(groups))
    parts = [part for group in groups.values() for part in sp.Mul.make_args(_merged(group))]
    numbers = [part for part in parts if part.is_Number and part is not sp.S.One]
    others = sorted((part for part in parts if not part.is_Number), key=CANONICAL_ORDER)
    ordinary = all(number.is_Rational and number for number in numbers) and _NOT_REAL.isdisjoint(others)
    if not ordinary or len(numbers) > 1:
        return sp.Mul(*parts)
    if numbers and len(others) == 1 and others[0].is_Add:  # SymPy keeps 2(x + y) as 2x + 2y
        return plus(*(times(numbers[0], term) for term in others[0].args))
    return sp.Mul._from_args(numbers + others, True)


def power(base: Any, exponent: Any) -> sp.Expr:
    """base**exponent, held where writing it out would take long."""
    base, exponent = sp.S(base), sp.S(exponent)
    if exponent is sp.S.One:
        return base
    count(30)
    if exponent.is_Rational and not base.is_Symbol and not (base.is_Add and base.free_symbols):
        if base not in (0, 1, -1) and (abs(exponent.p) > WRITTEN_OUT or exponent.q > 64):
            exponent = _held(exponent)
    elif base is sp.S.Zero and exponent.is_number and (value := as_fraction(exponent)) is not None:
        return base ** sp.sign(value)
    if exponent.is_Integer and base.is_Rational and base and abs(exponent.p) <= WRITTEN_OUT:
        return sp.Rational(*(Fraction(base.p, base.q) ** exponent.p).as_integer_ratio())
    if exponent.is_Integer and exponent and base.free_symbols:
        if base.is_Mul:
            return times(*(power(factor, exponent) for factor in base.args))
        if base.is_Pow:
            return power(base.base, times(base.exp, exponent))
    if base.is_Pow and base.free_symbols and base.exp.is_Integer and is_plainly_positive(base.base):
        return power(base.base, times(base.exp, exponent))
    if exponent is sp.S.Zero or not _is_inert(base) or (not exponent.is_Rational and exponent.has(*_SPECIAL)):
        return sp.Pow(base, exponent)
    return bare_power(base, exponent)


def exp(argument: Any) -> sp.Expr:
    """e to a power, without SymPy's search for multiples of πi in it."""
    return build(sp.exp, argument)


def apart(product: sp.Expr, *symbols: sp.Basic) -> tuple[sp.Expr, sp.Expr]:
    """A product as (its factors free of the symbols, the others)."""
    free, others = sp.sift(sp.Mul.make_args(product), lambda f: f.free_symbols.isdisjoint(symbols), True)
    return sp.Mul._from_args(free, True), sp.Mul._from_args(others, True)


def cancelled_poles(operands: Iterable[sp.Expr], result: sp.Basic) -> set[sp.Expr]:
    """What the operands divide by, though the result no longer does: k · (1/k) is not 1 at k = 0."""
    factors = (
        f for operand in operands for term in sp.Add.make_args(operand) for f in sp.Mul.make_args(term)
    )
    poles = {f.base for f in factors if f.is_Pow and f.exp.is_Rational and f.exp.p < 0 and f.free_symbols}
    return poles and poles - {node.base for node in result.atoms(sp.Pow) if node.exp.is_negative}


def _polynomial_beta(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """An incomplete Beta integral with whole parameters and rational ends: a binomial tail, which
    is rational.
    """
    if not (a.is_Integer and b.is_Integer and low.is_Rational and high.is_Rational) or min(a, b) < 1:
        return None
    if (n := int(a + b) - 1) > WRITTEN_OUT or n * max(low.q, high.q).bit_length() > 10 * WRITTEN_OUT:
        return None

    def tail(x: sp.Rational) -> sp.Rational:
        return sp.Rational(
            sum(math.comb(n, j) * x.p**j * (x.q - x.p) ** (n - j) for j in range(a, n + 1)), x.q**n
        )

    return (tail(high) - tail(low)) / (a * math.comb(n, int(a)))


def build(function: Any, *args: Any) -> Any:
    """function(*args), held where writing it out would take long. Use it for Γ, factorials and the like."""
    if function is sp.Pow:
        return power(*args)
    if function is sp.Mul:
        return times(*args)
    if function is sp.Add:
        return plus(*args)
    count(100)
    if function in (sp.exp, sp.gamma, sp.factorial):
        argument = sp.S(args[0])
        if not argument.is_Number and not argument.has(sp.log, *_SPECIAL):
            return bare_call(function, argument)
    if function is sp.log and isinstance(args[0], sp.exp) and not args[0].has(*_SPECIAL):
        return args[0].exp
    if function is sp.betainc and (value := _polynomial_beta(*map(sp.S, args))) is not None:
        return value
    if function in _OVER_AN_INDEX and len(args) == 2:
        (i, first, last), whole = args[1], _OVER_AN_INDEX[function]
        if first.is_Integer and last.is_Integer and first <= last + 1 < first + WRITTEN_OUT:
            term = args[0].replace(Indicator, lambda condition: sp.Piecewise((1, condition), (0, True)))
            return whole(*(substitute(term, {i: sp.Integer(k)}) for k in range(first, last + 1)))
    if function is Positive:
        return args[0] if args[0].is_Atom and args[0].is_positive else Positive(args[0])
    if function in _FACTORIALS:
        args = tuple(sp.S(arg) for arg in args)
        if function in _OF_COUNTS and all(arg.is_Integer and 0 < arg.p <= WRITTEN_OUT for arg in args):
            return sp.Integer(_OF_COUNTS[function](*(arg.p for arg in args)))
        if not (function is sp.binomial and args[1].is_Integer and args[1] <= 64):
            args = tuple(_held(a) if a.is_Rational and abs(a) > WRITTEN_OUT else a for a in args)
        if function is sp.binomial and isinstance(args[0], Held) and args[1].is_Integer and args[1] > 4:
            args = (args[0], _held(args[1]))  # SymPy would multiply out that many factors
        if function is sp.beta and len(args) == 2 and args[0].is_Rational and args[1] == args[0] + 1:
            return build(sp.beta, *args[::-1])  # or SymPy would write it with a Catalan number
    elif function in _INCOMPLETE and sp.S(args[0]).is_Rational and abs(args[0]) > 24:
        args = (_held(sp.S(args[0])), args[1])  # SymPy would expand it into that many terms
    return function(*args)


def _is_renaming(expr: sp.Basic, values: Mapping[Any, Any]) -> bool:
    alike = all(a.is_Symbol and b.is_Symbol and a._assumptions0 == b._assumptions0 for a, b in values.items())
    new = set(values.values()) if alike else set()
    return len(new) == len(values) and not expr.has_xfree(new)


def substitute(expr: Any, values: Mapping[Any, Any]) -> Any:
    """`expr` with subexpressions replaced, like `xreplace`, but rebuilt through `build`."""
    if not values:
        return expr
    if _is_renaming(expr, values):
        return renamed(expr, values)
    done: dict[sp.Basic, sp.Basic] = dict(values)

    def visit(node: sp.Basic) -> sp.Basic:
        if (result := done.get(node)) is not None:
            return result
        if not node.args:
            return node
        count(3 * len(node.args))
        if isinstance(node, Pending) and (bound := {a.variable for a in node.cell} & values.keys()):
            return substitute(node, {old: new for old, new in values.items() if old not in bound})
        if isinstance(node, sp.Piecewise):
            result = piecewise(node)
        else:
            args = [visit(arg) for arg in node.args]
            same = all(new is old for new, old in zip(args, node.args, strict=True))
            undefined = node.is_Relational and any(arg.has(sp.I, sp.zoo, sp.nan) for arg in args)
            if undefined and ("<" in node.rel_op or ">" in node.rel_op):
                result = sp.false  # √u > 1 fails where u < 0
            else:
                result = node if same else build(node.func, *args)
        done[node] = result
        return result

    def piecewise(node: sp.Piecewise) -> sp.Basic:
        # A branch that does not apply may be undefined there, so it is never built.
        branches = []
        for value, condition in node.args:
            if (condition := visit(condition)) is not sp.false:
                branches.append((visit(value), condition))
                if condition is sp.true:
                    break
        return sp.Piecewise(*branches) if branches else sp.nan

    return visit(expr)
