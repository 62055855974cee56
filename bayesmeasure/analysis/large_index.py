"""Expansions in an index n → ∞, of the functions that sequences and their probabilities are made of.

Factorials go by Stirling's series and partial sums of k⁻ˢ by Euler and Maclaurin's. An integral goes by
Laplace's method. Failing that, an incomplete Beta or Gamma function is a distribution function, which lies
within O(1/√shape) of the normal one (Berry and Esseen).
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sympy as sp

from bayesmeasure.analysis.expansions import (
    LOG,
    UNIT,
    Expander,
    Monomial,
    Series,
    Split,
    Unknown,
    X,
    monomial_times,
)
from bayesmeasure.analysis.laplace import by_laplace
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.core import check, remembered
from bayesmeasure.regions import Facts, between
from bayesmeasure.symbolic import Axis, Continuous, Pending, as_fraction, build, fold

#: The logarithm of a number is split over its prime factors up to this size.
_LARGEST_PRIME = 10**4


class Fractional(sp.Dummy):
    """The part that a rounding takes off: some number in [0, 1], which changes with n."""


class BigO(sp.Function):
    """``BigO(r)`` is a sequence of which only this is known: it is at most a constant times |r|."""

    is_real = True


class Vanishing(sp.Function):
    """``Vanishing(n)`` is a sequence that tends to 0, perhaps more slowly than any formula."""

    is_real = True


def log_depth(expr: sp.Basic, n: sp.Symbol) -> int:
    """How deeply the logarithms of n may nest in an expansion."""
    if n not in expr.free_symbols:
        return 0
    inner = max((log_depth(arg, n) for arg in expr.args), default=0)
    return inner + isinstance(expr, sp.log | sp.harmonic | sp.polygamma)


@remembered(1024)
def _with_plain_logs(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The formula with each logarithm split over irreducible factors, so that equal ones cancel."""

    def split(argument: sp.Expr) -> sp.Expr:
        parts = []
        for factor in sp.Mul.make_args(sp.factor(argument) if sp.count_ops(argument) < 40 else argument):
            base, exponent = factor.as_base_exp()
            if value := as_fraction(base):
                primes = sp.factorrat(sp.Rational(abs(value)), limit=_LARGEST_PRIME)
                parts += [exponent * k * sp.log(p) for p, k in primes.items()]
            elif len(signs := facts.signs(base) - {0}) == 1:
                parts.append(exponent * sp.log(min(signs) * base))
            else:
                return sp.log(argument)
        return sp.Add(*parts)

    return fold(sp.expand_mul(expr.replace(sp.log, split)))


def _normal(z: sp.Expr) -> sp.Expr:
    return (1 + build(sp.erf, z / sp.sqrt(2))) / 2


class IndexExpander(Expander):
    """Expands formulas in the index `x`."""

    @classmethod
    def of(cls, term: sp.Basic, n: sp.Symbol, facts: Facts, degree: int = 2) -> "IndexExpander":
        """An expander for a term. It takes n as X, eˣ, exp(eˣ), …, so as to reach the deepest logarithm."""
        depth = log_depth(term, n) + 1 if term.has(Vanishing) else max(0, log_depth(term, n) - 1)
        index = X
        for _ in range(depth):
            index = frozenset({(index, sp.S.One)})
        expander = cls(facts, n, Series(((sp.S.One, index),)))
        expander.degree = degree
        return expander

    @property
    def logarithms(self) -> list[Monomial]:
        """n, log n, log log n, …, as far as they can be told apart."""
        chain = [self.known[self.x].terms[0][1]]
        while chain[-1] != LOG:
            chain.append(next(iter(chain[-1]))[0])
        return chain

    def formula(self, monomial: Monomial) -> sp.Expr:
        """A monomial as a formula in n."""
        chain = self.logarithms

        def factor(key: Any, c: sp.Expr) -> sp.Expr:
            if isinstance(key, str) or key in chain[1:]:
                base = self.x
                for _ in range(len(chain) - 1 if isinstance(key, str) else chain.index(key) - 1):
                    base = sp.log(base)
                return base**c
            return sp.exp(c * self.formula(key))

        return sp.Mul(*(factor(key, c) for key, c in monomial if self.sign(c, only_zero=True)))

    def sign(self, expr: sp.Expr, only_zero: bool = False) -> int:
        if expr.is_Rational:
            return int(sp.sign(expr))
        check(100)
        if expr.has(sp.log):
            expr = _with_plain_logs(expr, self.facts)
        if isinstance(expr, sp.log):
            return self.sign(expr.args[0] - 1, only_zero)
        try:
            return super().sign(expr, only_zero)
        except (Split, Unknown) as doubt:
            if not expr.has(sp.nan, sp.zoo, sp.oo, -sp.oo) and is_zero(expr, self.facts):
                return 0
            if isinstance(doubt, Split) and doubt.expr.has(Fractional):
                raise Unknown from None
            raise

    def times(self, a: Series, b: Series) -> Series:
        if len(a.terms) < 2 or len(b.terms) < 2:
            return super().times(a, b)
        # Sorting is quicker without the leading monomials, which all the terms of the product share.
        sizes = [part.terms[0][1] for part in (a, b)]
        units = (
            self.scaled(part, 1, monomial_times(UNIT, m, -1)) for part, m in zip((a, b), sizes, strict=True)
        )
        return self.scaled(super().times(*units), 1, monomial_times(*sizes))

    def exp(self, a: Series) -> Series:
        if a.remainder is None or self.growth(a.remainder) < 0:
            return super().exp(a)
        # The exponent is known only roughly, which is enough if it tends to −∞.
        c, monomial, _ = self.leading(a)
        if self.sign(c) > 0:
            raise Unknown
        return Series((), frozenset({(monomial, c / 2)}))

    def _arctangent(self, expr: sp.Expr) -> Series | None:
        side = self.trend(z := expr.args[0])
        return self.expand(side * sp.pi / 2 - sp.atan(1 / z)) if side else None

    def trend(self, z: sp.Expr) -> int:
        """1 or −1 if the formula tends to ±∞, and 0 if it tends to a number."""
        return self.side(Series(tuple(self.parts(self.expand(z))[0])))

    def within(self, value: sp.Expr, error: sp.Expr) -> Series:
        """value + O(error)."""
        terms, remainder = self.expand(error)
        return self.plus(self.expand(value), Series((), terms[0][1] if terms else remainder))

    def _expand(self, expr: sp.Expr) -> Series:
        check(200)
        if self.x in expr.free_symbols:
            for kinds, method in _METHODS:
                if isinstance(expr, kinds) and (found := method(self, expr)) is not None:
                    return found
        return super()._expand(expr)

    def _bounded(self, expr: sp.Expr) -> Series:
        if isinstance(expr, Vanishing):
            return Series((), monomial_times(UNIT, LOG, -1))
        return self.within(sp.S.Zero, expr.args[0])

    def _by_cases(self, expr: sp.Expr) -> Series:
        first, *others = expr.args
        if isinstance(expr, sp.KroneckerDelta):
            return self.expand(sp.S(int(not self.side(self.expand(first - others[0])))))
        return self.expand(expr.func(self.side(self.expand(first)), *others))

    def _rounding(self, expr: sp.Expr) -> Series:
        if isinstance(expr, sp.ceiling):
            return self.scaled(self.expand(sp.floor(-expr.args[0], evaluate=False)), -1)
        z = expr.args[0]
        if self.trend(z):
            self.facts = self.facts.given(*between(0, part := Fractional(real=True), 1))
            return self.expand(z - part)
        _, level, small = self.parts(self.expand(z))
        whole = sp.floor(level)
        if level.has(Continuous) or self.sign(level - whole, only_zero=True):  # almost everywhere
            return self.expand(whole)
        return self.expand(whole - int(self.side(small) < 0))

    def _tail(self, s: sp.Expr, z: sp.Expr) -> Series:
        """Σₖ (z + k)⁻ˢ over k ≥ 0, or for s = 1 its finite part −ψ(z)."""
        if self.x in s.free_symbols or self.trend(z) <= 0:
            raise Unknown
        head = z ** (1 - s) / (s - 1) if self.sign(s - 1, only_zero=True) else -sp.log(z)
        terms = [
            sp.bernoulli(k) * sp.rf(s, k - 1) / sp.factorial(k) * z ** (1 - s - k)
            for k in range(2, self.degree + 1, 2)
        ]
        return self.within(head + z**-s / 2 + sp.Add(*terms), z ** (-s - self.degree))

    def _partial_sum(self, expr: sp.Expr) -> Series | None:
        if isinstance(expr, sp.polygamma):
            order, z = expr.args
            return self.scaled(self._tail(order + 1, z), (-1) ** (order + 1) * sp.factorial(order))
        if isinstance(expr, sp.zeta) and len(expr.args) == 1 and self.trend(expr.args[0]) > 0:
            return self.within(sp.S.One, 2 ** -expr.args[0])
        if isinstance(expr, sp.zeta):
            return self._tail(*(*expr.args, sp.S.One)[:2])
        z, s = (*expr.args, sp.S.One)[:2]
        whole = sp.zeta(s) if self.sign(s - 1, only_zero=True) else sp.EulerGamma
        return self.plus(self.expand(whole), self.scaled(self._tail(s, z + 1), -1))

    def _stirling(self, expr: sp.Expr) -> Series | None:
        if self.trend(z := expr.args[0]) <= 0:
            return None
        orders = range(2, self.degree + 1, 2)
        small = sp.Add(*(sp.bernoulli(k) / (k * (k - 1)) * z ** (1 - k) for k in orders))
        logarithm = self.plus(
            self.times(self.expand(z - sp.S.Half), self.log(self.expand(z))),
            self.within(small - z, z ** (-1 - orders[-1])),
        )
        return self.scaled(self.exp(logarithm), sp.sqrt(2 * sp.pi))

    def _integral(self, integrand: sp.Expr, axis: Axis) -> Series:
        scale, terms, error = by_laplace(integrand, axis, self)
        return self.times(self.expand(scale), self.within(terms, error))

    def _pending(self, expr: Pending) -> Series:
        if len(expr.cell) != 1:
            raise Unknown
        return self._integral(expr.weight * expr.factor, expr.cell[0])

    def _incomplete_gamma(self, expr: sp.Expr) -> Series | None:
        (a, z), t, is_lower = expr.args, Continuous("t"), isinstance(expr, sp.lowergamma)
        if self.x not in a.free_symbols:
            return None
        if self.trend(a) <= 0:
            raise Unknown
        with suppress(Unknown):
            axis = Axis(t, sp.S.Zero, sp.S.One) if is_lower else Axis(t, sp.S.One, sp.oo)
            return self.times(self._integral(t ** (a - 1) * sp.exp(-z * t), axis), self.expand(z**a))
        chance = _normal((z - a if is_lower else a - z) / sp.sqrt(a))
        return self.times(self.expand(build(sp.gamma, a)), self.within(chance, 1 / sp.sqrt(a)))

    def _incomplete_beta(self, expr: sp.Expr) -> Series:
        (a, b, low, high), t = expr.args, Continuous("t")
        if self.x not in low.free_symbols | high.free_symbols and self.sign(high - low) > 0:
            with suppress(Unknown):
                return self._integral(t ** (a - 1) * (1 - t) ** (b - 1), Axis(t, low, high))
        if self.x not in b.free_symbols:
            a, b, low, high = b, a, 1 - high, 1 - low
        if self.trend(b) <= 0:
            raise Unknown
        if self.x not in a.free_symbols:  # b times a Beta(a, b) variable is nearly a Gamma(a) variable
            ends = [
                sp.S.Zero if x == 0 else build(sp.lowergamma, a, b * x) / sp.gamma(a) for x in (low, high)
            ]
            error = 1 / b
        elif self.trend(a) > 0:
            ends = [_normal((x * (a + b) - a) * sp.sqrt(1 / a + 1 / b)) for x in (low, high)]
            error = 1 / sp.sqrt(a) + 1 / sp.sqrt(b)
        else:
            raise Unknown
        return self.times(self.expand(build(sp.beta, a, b)), self.within(ends[1] - ends[0], error))


_METHODS: list[tuple[Any, Callable[[IndexExpander, Any], Series | None]]] = [
    (BigO | Vanishing, IndexExpander._bounded),
    (sp.KroneckerDelta | sp.Heaviside, IndexExpander._by_cases),
    (sp.floor | sp.ceiling, IndexExpander._rounding),
    (sp.zeta | sp.harmonic | sp.polygamma, IndexExpander._partial_sum),
    (sp.atan, IndexExpander._arctangent),
    (sp.gamma, IndexExpander._stirling),
    (Pending, IndexExpander._pending),
    (sp.lowergamma | sp.uppergamma, IndexExpander._incomplete_gamma),
    (sp.betainc, IndexExpander._incomplete_beta),
]
