"""A rational function as c · ∏ pᵢ^eᵢ, with polynomials pᵢ and integers eᵢ of either sign.

Whatever is not a sum, a product or an integer power counts as an unknown of its own. Products
stay factored, so only sums cost anything, and the size of those is capped.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import repeat
from typing import NamedTuple

import sympy as sp
from sympy.polys.polyerrors import HeuristicGCDFailed
from sympy.polys.rings import PolyElement, PolyRing

from bayesmeasure.core import check, count, remembered
from bayesmeasure.symbolic.algebra import fold, plus, power, times
from bayesmeasure.symbolic.nodes import Numerical

_INFINITIES = (sp.oo, -sp.oo, sp.nan, sp.zoo)
_MOST_UNKNOWNS = 40
_MOST_PRODUCTS = 30_000  # of two terms, in all the multiplications of one field


class TooLarge(Exception):
    """Multiplying out would take too long."""


class Ratio(NamedTuple):
    """coefficient · ∏ factor^exponent, for primitive polynomials with positive leading coefficient."""

    coefficient: Fraction
    factors: dict[PolyElement, int]


@cache
def _ring_of(generators: tuple[sp.Symbol | str, ...]) -> PolyRing:
    return PolyRing(generators, sp.ZZ)


def has_infinity(expr: sp.Basic) -> bool:
    """Whether ±∞ or NaN occurs in `expr` other than as a limit of an integral or a sum."""
    if not expr.has(*_INFINITIES) or isinstance(expr, Numerical | sp.Sum | sp.Product | sp.Integral):
        return False
    return expr in _INFINITIES or any(map(has_infinity, expr.args))


def unknowns_of(expr: sp.Expr) -> set[sp.Expr]:
    """The parts of `expr` in which it is a rational function."""
    if expr.is_Rational:
        return set()
    if expr.is_Add or expr.is_Mul:
        return set().union(*map(unknowns_of, expr.args))
    return unknowns_of(expr.base) if expr.is_Pow and expr.exp.is_Integer else {expr}


class Field:
    """The rational functions of some unknowns. With `splitting`, sums are factored as they are formed."""

    def __init__(self, unknowns: Iterable[sp.Expr], *, splitting: bool = True) -> None:
        self.unknowns = sorted(unknowns, key=sp.default_sort_key)
        if len(self.unknowns) > _MOST_UNKNOWNS:
            raise TooLarge
        self.ring = _ring_of(tuple(f"g{i}" for i in range(max(1, len(self.unknowns)))))
        self.splitting, self._products = splitting, 0
        self._known = {
            unknown: Ratio(Fraction(1), {generator: 1})
            for unknown, generator in zip(self.unknowns, self.ring.gens, strict=False)
        }

    def ratio(self, expr: sp.Expr) -> Ratio:
        """`expr` in lowest terms. Raises `ZeroDivisionError` if a denominator vanishes identically."""
        if expr.is_Rational:
            return Ratio(Fraction(expr.p, expr.q), {})
        if expr not in self._known:
            check(20 * len(expr.args))
            if expr.is_Add:
                self._known[expr] = self._sum([self.ratio(term) for term in expr.args])
            else:
                parts = [(arg, 1) for arg in expr.args] if expr.is_Mul else [(expr.base, int(expr.exp))]
                self._known[expr] = self._product([(self.ratio(base), n) for base, n in parts])
        return self._known[expr]

    @staticmethod
    def _product(parts: list[tuple[Ratio, int]]) -> Ratio:
        coefficient, factors = Fraction(1), Counter[PolyElement]()
        for part, n in parts:
            if abs(n) > 2000 and abs(part.coefficient) != 1:
                raise TooLarge
            coefficient *= part.coefficient**n
            factors.update({factor: e * n for factor, e in part.factors.items()})
        return Ratio(coefficient, {factor: e for factor, e in factors.items() if e and coefficient})

    def _sum(self, terms: list[Ratio]) -> Ratio:
        seen = dict.fromkeys(factor for term in terms for factor in term.factors)
        common = {factor: min(term.factors.get(factor, 0) for term in terms) for factor in seen}
        denominator = math.lcm(*(term.coefficient.denominator for term in terms))
        total = self.ring.zero
        for coefficient, factors in terms:
            rest = ((factor, factors.get(factor, 0) - least) for factor, least in common.items())
            total += self.multiplied(rest) * int(coefficient * denominator)
        if not total:
            return Ratio(Fraction(0), {})
        content, total = total.primitive()
        if total.LC < 0:
            content, total = -content, -total
        lowest = tuple(map(min, zip(*total, strict=True)))
        total = total.quo_term((lowest, 1))
        found = Counter(dict(zip(self.ring.gens, lowest, strict=True)))
        found.update(common)
        for factor in seen if self.splitting and len(total) <= 200 else ():
            while (quotient := _quotient(total, factor)) is not None:
                total = quotient
                found[factor] += 1
        if total != 1:
            found.update(_split(total) if self.splitting else [total])
        return Ratio(Fraction(int(content), denominator), {factor: e for factor, e in found.items() if e})

    def multiplied(self, factors: Iterable[tuple[PolyElement, int]]) -> PolyElement:
        """∏ factor^exponent, multiplied out."""
        product = self.ring.one
        for factor, exponent in factors:
            for step in [factor**exponent] if len(factor) == 1 else repeat(factor, exponent):
                self._products += len(product) * len(step)
                if self._products > _MOST_PRODUCTS:
                    raise TooLarge
                count(len(product) * len(step))
                product *= step
        return product

    def expression(self, polynomial: PolyElement) -> sp.Expr:
        """A polynomial of this field as an expression."""
        terms = []
        for monomial, c in polynomial.items():
            powers = (power(unknown, e) for unknown, e in zip(self.unknowns, monomial, strict=False) if e)
            terms.append(times(sp.Integer(c), *powers))
        return plus(*terms)


def _quotient(p: PolyElement, factor: PolyElement) -> PolyElement | None:
    """p/factor, if both are sums and that is a polynomial.

    Dividing by hand stops at the first term that does not go; SymPy would work out the whole remainder.
    """
    if len(p) < 2 or len(factor) < 2:
        return None
    quotient = p.ring.zero
    while p:
        check(len(p))
        monomial = p.ring.monomial_div(p.LM, factor.LM)
        if monomial is None or p.LC % factor.LC or len(quotient) > 200:
            return None
        term = (monomial, p.LC // factor.LC)
        quotient, p = quotient + p.ring.one.mul_term(term), p - factor.mul_term(term)
    return quotient


@remembered(2048)
def _split(p: PolyElement) -> tuple[PolyElement, ...]:
    """Factors of a primitive polynomial with no monomial factor, as far as they come cheaply."""
    degrees = {i: degree for i, degree in enumerate(p.degrees()) if degree}
    if len(p) > 60 or max(degrees.values()) > 12 or max(map(abs, p.values())) > 10**30:
        return (p,)
    if len(p) == 2 and (min(p.values()) > 0 and max(degrees.values()) <= 2):
        return (p,)  # such as a² + b²
    count(10 * len(p) * len(degrees))
    try:
        for i, degree in sorted(degrees.items(), key=lambda item: item[1]):
            divisor, *others = sorted(filter(None, (p.coeff_wrt(i, k) for k in range(degree + 1))), key=len)
            for other in others:
                divisor = divisor.gcd(other) if len(divisor) > 1 else divisor
            if len(divisor) > 1:
                return _split_by(p, divisor)
            if degree == 1:
                return (p,)  # Ax + B with A and B coprime
        if len(repeated := p.gcd(p.diff(p.ring.gens[next(iter(degrees))]))) > 1:
            return _split_by(p, repeated)
    except HeuristicGCDFailed:
        return (p,)
    if len(degrees) == 1 or (len(degrees) <= 3 and len(p) <= 12 and max(map(sum, p)) <= 4):
        small = _ring_of(tuple(p.ring.symbols[i] for i in degrees))
        factors = [f.set_ring(p.ring) for f, e in p.set_ring(small).factor_list()[1] for _ in range(e)]
        if sum(map(len, set(factors))) <= 2 * len(p):  # 1 − x⁵ reads better whole
            return tuple(f if f.LC > 0 else -f for f in factors)
    return (p,)


def _split_by(p: PolyElement, divisor: PolyElement) -> tuple[PolyElement, ...]:
    divisor = divisor.primitive()[1] * (1 if divisor.LC > 0 else -1)
    return _split(divisor) + _split(p.exquo(divisor))


@remembered(4096)
def factors_of(expr: sp.Expr) -> tuple[sp.Rational, tuple[tuple[sp.Expr, int], ...]]:
    """`expr` in lowest terms, as a number and (factor, exponent) pairs; itself, if that is too much work."""
    try:
        field = Field(unknowns_of(expr))
        coefficient, factors = field.ratio(expr)
    except (TooLarge, ZeroDivisionError):
        return sp.S.One, ((expr, 1),)
    if sum(map(len, factors)) > 300:
        return sp.S.One, ((expr, 1),)
    return sp.Rational(coefficient), tuple((fold(field.expression(f)), e) for f, e in factors.items())


def factored(expr: sp.Expr) -> sp.Expr:
    """`expr` over one denominator, cancelled and factored."""
    if not expr.has(sp.Add) or not expr.free_symbols or has_infinity(expr):
        return fold(expr)
    coefficient, factors = factors_of(expr)
    return fold(times(coefficient, *(power(factor, e) for factor, e in factors)))


def completed_squares(total: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """(A, w, R) with total = Aw² + R and w = v + B/2A, for each unknown v in which it is Av² + Bv + C."""
    if not total.is_Add or not 3 <= len(total.args) <= 40 or has_infinity(total):
        return
    unknowns = unknowns_of(total)
    terms = [dict(factor.as_base_exp() for factor in sp.Mul.make_args(term)) for term in total.args]
    if not all(base.is_Rational or (base in unknowns and not base.is_Add) for term in terms for base in term):
        return
    for v in sorted((v for v in unknowns if v.free_symbols), key=sp.default_sort_key):
        degrees = [term.get(v, 0) for term in terms]
        if {1, 2} <= set(degrees) <= {0, 1, 2}:
            c, b, a = (
                sp.Add(*(arg / v**k for arg, degree in zip(total.args, degrees, strict=True) if degree == k))
                for k in range(3)
            )
            yield a, v + b / (2 * a), c - b**2 / (4 * a)
