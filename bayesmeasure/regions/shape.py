"""The shape of a function of x: constant · ∏ baseᵢ(x)^exponentᵢ · exp(Σ coefficientⱼ · termⱼ(x)).

A density is fixed by its x-dependent factor. Integration rules and families both recognise
theirs from this one normal form, so there is no table of conjugate pairs.
"""

import math
from dataclasses import dataclass
from itertools import permutations

import sympy as sp

from bayesmeasure.core import check
from bayesmeasure.regions.facts import NONPOSITIVE, Facts
from bayesmeasure.symbolic import Positive, apart, exp, fold, is_whole, plus, power, times

_ONE = sp.S.One


@dataclass(frozen=True)
class Shape:
    """A function of `x` in normal form.

    Attributes
    ----------
    constant
        The factors free of x.
    powers
        {base: exponent}, with x in the base. A base that is a sum has had common factors taken out, and
        a linear one is ±x + c, with the sign that makes it positive where the facts show one. Γ(·)
        stands for factorials and binomial coefficients too.
    exponent
        {term: coefficient} for the argument of exp, expanded; cˣ is here as x with coefficient log c.
    """

    x: sp.Symbol
    constant: sp.Expr
    powers: dict[sp.Expr, sp.Expr]
    exponent: dict[sp.Expr, sp.Expr]


def _is_high_power(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 8 < expr.exp <= 64)


def terms_in(expr: sp.Expr, *symbols: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """`expr` as {term in the symbols: coefficient free of them}, multiplied out only as far as needed."""
    if expr.free_symbols.isdisjoint(symbols):
        return {_ONE: expr}
    if expr.is_Symbol:
        return {expr: _ONE}
    check(15 * len(expr.args))
    if expr.is_Add:
        parts: dict[sp.Expr, list[sp.Expr]] = {}
        for arg in expr.args:
            for term, coefficient in terms_in(arg, *symbols).items():
                parts.setdefault(term, []).append(coefficient)
    elif _is_high_power(expr) and len(pair := terms_in(expr.base, *symbols)) == 2:
        # The binomial theorem. Multiplied out step by step, the coefficients would double in length at each.
        ((u, a), (v, b)), n, parts = pair.items(), int(expr.exp), {}
        for k in range(n + 1):
            number, term = apart(times(power(u, k), power(v, n - k)), *symbols)
            coefficient = times(sp.Integer(math.comb(n, k)), number, power(a, k), power(b, n - k))
            parts.setdefault(term, []).append(coefficient)
    elif expr.is_Mul or (expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 1 < expr.exp <= 64):
        constant, varying = apart(expr, *symbols)
        product = {_ONE: constant}
        for factor in sp.Mul.make_args(varying) if expr.is_Mul else [expr.base] * int(expr.exp):
            parts, terms = {}, terms_in(factor, *symbols)
            for left, a in product.items():
                for right, b in terms.items():
                    number, term = apart(times(left, right), *symbols)
                    parts.setdefault(term, []).append(times(number, a, b))
            product = {term: plus(*coefficients) for term, coefficients in parts.items()}
    elif isinstance(expr, sp.exp) and expr.exp.is_Add:
        constant, rest = expr.exp.as_independent(*symbols, as_Add=True)
        return {exp(rest): exp(constant)}
    else:
        return {expr: _ONE}
    totals = {term: fold(plus(*coefficients)) for term, coefficients in parts.items()}
    return {term: total for term, total in totals.items() if total != 0}


def polynomial(expr: sp.Expr, x: sp.Symbol) -> dict[int, sp.Expr] | None:
    """{degree: coefficient} if `expr` is a polynomial in x, else None."""
    coefficients = {}
    for term, coefficient in terms_in(expr, x).items():
        base, degree = (x, sp.S.Zero) if term is _ONE else term.as_base_exp()
        if base != x or not degree.is_Integer or degree < 0:
            return None
        coefficients[int(degree)] = coefficient
    return coefficients


def linear(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """(slope, intercept) if `expr` is of degree at most 1 in x, else None."""
    coefficients = polynomial(expr, x)
    if coefficients is None or max(coefficients, default=0) > 1:
        return None
    return coefficients.get(1, sp.S.Zero), coefficients.get(0, sp.S.Zero)


def split_logs(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """`expr` with log(ab) as log a + log b and log(aᵖ) as p log a, where the facts make that right."""

    def split(argument: sp.Expr) -> sp.Expr:
        if isinstance(argument, sp.exp):
            return argument.exp
        if argument.is_Pow and facts.is_nonnegative(argument.base):
            return argument.exp * split(argument.base)
        if argument.is_Pow and not argument.exp.is_Number and facts.is_integer(argument.exp / 2):
            return argument.exp / 2 * sp.log(argument.base**2)
        if argument.is_Mul and (factors := nonnegative_factors(argument, facts)):
            return sp.Add(*map(split, factors))
        return sp.log(argument)

    return expr.replace(sp.log, split) if expr.has(sp.log) else expr


def shape_of(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> Shape:
    """The normal form of `expr`, equal to it wherever the facts hold. They should include x's open range."""
    constants: list[sp.Expr] = []
    powers: dict[sp.Expr, sp.Expr] = {}
    exponents: list[sp.Expr] = []

    def take(base: sp.Expr, p: sp.Expr) -> None:
        if x not in base.free_symbols:
            if x in p.free_symbols and facts.is_nonnegative(base):
                offset, varying = sp.expand_mul(p, deep=False).as_independent(x, as_Add=True)
                constants.append(power(base, offset))
                exponents.append(varying * sp.log(base))
            elif x in p.free_symbols:
                powers[power(base, p)] = powers.get(power(base, p), 0) + _ONE
            else:
                constants.append(power(base, p))
        elif isinstance(base, Positive):
            take(base.args[0], p)
        elif isinstance(base, sp.exp):
            exponents.append(base.exp * p)
        elif base.is_Mul and (factors := base.args if is_whole(p) else nonnegative_factors(base, facts)):
            for factor in factors:
                take(factor, p)
        elif base.is_Pow and (is_whole(p) or facts.is_nonnegative(base.base)):
            take(base.base, base.exp * p)
        elif isinstance(base, sp.Abs) and facts.signs(base.args[0]) <= NONPOSITIVE:
            take(-base.args[0], p)
        elif isinstance(base, sp.Abs) and facts.is_nonnegative(base.args[0]):
            take(base.args[0], p)
        elif isinstance(base, sp.factorial):
            take(sp.gamma(base.args[0] + 1), p)
        elif isinstance(base, sp.binomial) and facts.is_positive(base.args[0] + 1):
            n, k = base.args
            for argument, side in ((n, 1), (k, -1), (n - k, -1)):
                take(sp.factorial(argument, evaluate=False), side * p)
        elif isinstance(base, sp.beta):
            for argument, side in ((base.args[0], 1), (base.args[1], 1), (sp.Add(*base.args), -1)):
                take(sp.gamma(argument, evaluate=False), side * p)
        elif isinstance(base, sp.RisingFactorial) and facts.is_positive(base.args[0]):
            take(sp.gamma(sp.Add(*base.args)), p)
            take(sp.gamma(base.args[0], evaluate=False), -p)
        elif base.is_Add and (parts := _parts_of_sum(base, p, x, facts)):
            for part in parts:
                take(part, p)
        else:
            powers[base] = powers[base] + p if base in powers else p

    take(expr, _ONE)
    # Γ(z + 1)/Γ(z) is z. Over the integers the ratio stays, since families are recognised by it.
    gammas = [] if is_whole(x) else [base for base in powers if isinstance(base, sp.gamma)]
    for upper, lower in permutations(gammas, 2):
        z, steps = lower.args[0], fold(upper.args[0] - lower.args[0])
        if steps.is_Integer and 0 < steps <= 32 and (p := powers[upper]) != 0 and p + powers[lower] == 0:
            powers[upper] = powers[lower] = sp.S.Zero
            for i in range(steps):
                take(z + i, p)
    exponent = terms_in(_split_varying_logs(_split_inner_powers(plus(*exponents), x, facts), x, facts), x)
    constants.append(exp(exponent.pop(_ONE, 0)))
    for term in [term for term in exponent if isinstance(term, sp.log)]:
        take(term.args[0], exponent.pop(term))
    powers = {base: p for base, total in powers.items() if (p := fold(sp.S(total))) != 0}
    return Shape(x, times(*constants), powers, exponent)


def _split_varying_logs(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    varying = {node: split_logs(node, facts) for node in expr.atoms(sp.log) if x in node.free_symbols}
    return expr.xreplace(varying)


def _split_inner_powers(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> sp.Expr:
    """`expr` with (x/s)ᵃ as xᵃ/sᵃ, so that its terms show how they depend on x."""
    split = {}
    for node in expr.atoms(sp.Pow):
        base, p = node.args
        if p.is_Integer or base == x or x not in base.free_symbols - p.free_symbols:
            continue
        shape = shape_of(node, x, facts) if base.is_Mul or base.is_Pow or linear(base, x) else None
        if shape and not shape.exponent:
            split[node] = sp.Mul(shape.constant, *(power(*pair) for pair in shape.powers.items()))
    return expr.xreplace(split)


def nonnegative_factors(product: sp.Mul, facts: Facts) -> list[sp.Expr] | None:
    """Two or more factors of a product that is ≥ 0, each of them ≥ 0, if it can be split so."""
    known, rest = [], []
    for factor in product.args:
        if facts.is_nonnegative(factor):
            known.append(factor)
        elif facts.signs(factor) <= NONPOSITIVE:
            base, n = factor.as_base_exp()
            known.append((-base) ** n if n.is_odd else -factor)
            rest.append(sp.S.NegativeOne)
        else:
            rest.append(factor)
    factors = [factor for factor in (*known, sp.Mul(*rest)) if factor != 1]
    return factors if factors and factors != [product] else None


def _parts_of_sum(base: sp.Add, p: sp.Expr, x: sp.Symbol, facts: Facts) -> list[sp.Expr] | None:
    """Simpler factors of a sum that is raised to the power p, or None if it is in normal form."""
    if (line := linear(base, x)) is not None:
        slope, intercept = line
        if slope == 0:
            return [intercept]
        signs = facts.signs(slope)
        if signs == {0}:
            return [intercept]
        if len(signs) != 1:
            return None
        flip = -1 if is_whole(p) and facts.signs(base) <= NONPOSITIVE and 1 in facts.signs(-base) else 1
        side = flip * next(iter(signs))
        monic = side * x + fold(side * intercept / slope)
        return None if monic == base else [side * slope, monic]
    if any(node.exp.is_negative and x in node.base.free_symbols for node in base.atoms(sp.Pow)):
        numerator, denominator = base.as_numer_denom()
        if x in denominator.free_symbols and not denominator.has(sp.exp):
            numerator = sp.Add(*(term * c for term, c in terms_in(numerator, x).items()))
            return [numerator / denominator] if not (numerator / denominator).is_Add else None
    if (split := _split_inner_powers(base, x, facts)) != base:
        return [split]
    opened = {node: exp(sp.expand_mul(node.exp)) for node in base.atoms(sp.exp) if linear(node.exp, x)}
    terms = terms_in(base.xreplace(opened), x)
    if _ONE not in terms and (coefficients := polynomial(base, x)):
        lowest = min(coefficients)
        return [x**lowest * sp.Add(*(c * x ** (k - lowest) for k, c in coefficients.items()))]
    if len(terms) == 1:
        ((term, coefficient),) = terms.items()
        return [coefficient * term]
    return None
