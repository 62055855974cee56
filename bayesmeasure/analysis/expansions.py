"""The first few terms of an expression as X → ∞: c₁m₁ + c₂m₂ + … + O(m), with m₁ ≫ m₂ ≫ … ≫ m.

A monomial is exp(Σ cᵢ kᵢ), kept as the set of pairs (kᵢ, cᵢ). Each kᵢ is an unbounded monomial, or
log log X, at which the recursion ends. Of two monomials the larger is told by the sign of the
coefficient of the largest kᵢ in their quotient.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, reduce
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.core import check
from bayesmeasure.regions import Facts
from bayesmeasure.symbolic import Numerical, Positive, build, fold, power

Monomial = frozenset[tuple[Any, sp.Expr]]
Term = tuple[sp.Expr, Monomial]
_LOG_LOG = "log log X"
UNIT: Monomial = frozenset()
LOG: Monomial = frozenset({(_LOG_LOG, sp.S.One)})
X: Monomial = frozenset({(LOG, sp.S.One)})


class Unknown(Exception):
    """The expansion is out of reach."""


class Split(Exception):
    """The expansion depends on the sign of `expr`."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr


class Series(NamedTuple):
    """Terms in decreasing order, whose coefficients may be 0, and the order of the rest if there is any."""

    terms: tuple[Term, ...]
    remainder: Monomial | None = None


def monomial_times(a: Monomial, b: Monomial, p: Any = 1) -> Monomial:
    """a · bᵖ."""
    exponents = dict(a)
    for key, c in b:
        exponents[key] = fold(sp.expand_mul(exponents.get(key, 0) + c * p))
    return frozenset((key, c) for key, c in exponents.items() if c != 0)


def _constant(c: Any) -> Series:
    return Series(((sp.S(c), UNIT),) if c != 0 else ())


class Expander:
    """Expands functions of `x`, given the series of x itself."""

    #: The degree of Taylor polynomials. A series keeps twice as many terms.
    degree = 2

    def __init__(self, facts: Facts, x: sp.Symbol, variable: Series | None = None) -> None:
        self.facts, self.x = facts, x
        self.known: dict[sp.Basic, Series] = {} if variable is None else {x: variable}

    def sign(self, expr: sp.Expr, only_zero: bool = False) -> int:
        """The sign of an expression free of x, or with `only_zero` whether it is other than 0."""
        if expr.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise Unknown
        signs = self.facts.signs(expr)
        if len(signs) == 1 or (only_zero and 0 not in signs):
            return max(signs, default=0)
        if expr.is_Mul:
            return reduce(lambda side, factor: side and side * self.sign(factor, only_zero), expr.args, 1)
        if expr.is_Pow and expr.exp.is_Integer:
            return self.sign(expr.base, only_zero or expr.exp.is_even) ** abs(int(expr.exp))
        if not expr.free_symbols or expr.has(Numerical):
            raise Unknown
        raise Split(expr)

    def growth(self, m: Monomial) -> int:
        """1, 0 or −1, as the monomial tends to ∞, is 1, or tends to 0."""

        def order(a: tuple[Any, sp.Expr], b: tuple[Any, sp.Expr]) -> int:
            if _LOG_LOG in (a[0], b[0]):
                return -1 if a[0] == _LOG_LOG else 1
            return self.compare(a[0], b[0])

        pairs = sorted(m, key=cmp_to_key(order), reverse=True)
        while pairs:
            alike = [pairs[0], *(pair for pair in pairs[1:] if order(pair, pairs[0]) == 0)]
            if side := self.sign(sp.Add(*(c for _, c in alike))):
                return side
            pairs = pairs[len(alike) :]
        return 0

    def compare(self, a: Monomial, b: Monomial) -> int:
        return 0 if a == b else self.growth(monomial_times(a, b, -1))

    def collected(self, terms: Iterable[Term], remainders: Iterable[Monomial | None]) -> Series:
        key = cmp_to_key(self.compare)
        remainder = max((m for m in remainders if m is not None), key=key, default=None)
        merged: list[Term] = []
        for c, m in sorted(terms, key=lambda term: key(term[1]), reverse=True):
            if merged and self.compare(merged[-1][1], m) == 0:
                merged[-1] = (fold(sp.expand_mul(merged[-1][0] + c)), m)
                check(200 * len(sp.Add.make_args(merged[-1][0])))
            else:
                merged.append((c, m))
        kept = [(c, m) for c, m in merged if c != 0 and (remainder is None or self.compare(m, remainder) > 0)]
        most = 2 * self.degree
        return Series(tuple(kept[:most]), kept[most][1] if kept[most:] else remainder)

    def plus(self, *parts: Series) -> Series:
        return self.collected([term for part in parts for term in part.terms], [p.remainder for p in parts])

    def times(self, a: Series, b: Series) -> Series:
        remainders = []
        for u, v in ((a, b), (b, a)):
            size = v.terms[0][1] if v.terms else v.remainder
            if u.remainder is not None and size is not None:
                remainders.append(monomial_times(u.remainder, size))
        return self.collected(
            [(c * d, monomial_times(m, n)) for c, m in a.terms for d, n in b.terms], remainders
        )

    def scaled(self, a: Series, c: Any, m: Monomial = UNIT) -> Series:
        terms = tuple((c * d, monomial_times(m, n)) for d, n in a.terms if c != 0)
        return Series(terms, None if a.remainder is None else monomial_times(m, a.remainder))

    def leading(self, a: Series) -> tuple[sp.Expr, Monomial, Series]:
        """(c, m, δ) with a = c · m · (1 + δ), c ≠ 0 and δ → 0; c is 0 only if a is."""
        for i, (c, m) in enumerate(a.terms):
            if self.sign(c, only_zero=True):
                return (
                    c,
                    m,
                    self.scaled(Series(a.terms[i + 1 :], a.remainder), 1 / c, monomial_times(UNIT, m, -1)),
                )
        if a.remainder is not None:
            raise Unknown
        return sp.S.Zero, UNIT, Series(())

    def side(self, a: Series) -> int:
        return self.sign(self.leading(a)[0])

    def taylor(self, coefficients: Sequence[Any], small: Series) -> Series:
        """Σ cₖ δᵏ with the next power as remainder, for δ → 0."""
        parts, term = [_constant(coefficients[0])], small
        for c in coefficients[1:]:
            parts.append(self.scaled(Series(term.terms, term.remainder), c))
            term = self.times(term, small)
        return self.plus(*parts, Series((), term.terms[0][1] if term.terms else term.remainder))

    def power(self, a: Series, p: sp.Expr) -> Series:
        if p.is_Integer and 0 < p <= 2:
            return a if p == 1 else self.times(a, a)
        if not a.terms and a.remainder is not None and self.sign(p) > 0:
            return Series((), monomial_times(UNIT, a.remainder, p))
        c, m, small = self.leading(a)
        if c == 0:
            if self.sign(p) <= 0:
                raise Unknown
            return Series(())
        series = self.taylor([sp.ff(p, k) / sp.factorial(k) for k in range(self.degree + 1)], small)
        return self.scaled(series, power(c, p), monomial_times(UNIT, m, p))

    def log(self, a: Series) -> Series:
        c, m, small = self.leading(a)
        if c == 0 or any(key == _LOG_LOG for key, _ in m):
            raise Unknown
        coefficients = [sp.log(c), *(sp.Rational((-1) ** k, k + 1) for k in range(self.degree))]
        return self.plus(Series(tuple((p, key) for key, p in m)), self.taylor(coefficients, small))

    def parts(self, a: Series) -> tuple[list[Term], sp.Expr, Series]:
        """The unbounded terms, the constant one, and those that tend to 0."""
        if a.remainder is not None and self.growth(a.remainder) >= 0:
            raise Unknown
        large, level, small = ([t for t in a.terms if self.growth(t[1]) == side] for side in (1, 0, -1))
        return large, sp.Add(*(c for c, _ in level)), Series(tuple(small), a.remainder)

    def exp(self, a: Series) -> Series:
        large, level, small = self.parts(a)
        series = self.taylor([1 / sp.factorial(k) for k in range(self.degree + 1)], small)
        return self.scaled(series, sp.exp(level), frozenset((m, c) for c, m in large))

    def holds(self, condition: sp.Basic) -> bool:
        if condition in (sp.true, sp.false):
            return bool(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.holds, condition.args))
        if not condition.is_Relational:
            raise Unknown
        return bool(condition.func(self.side(self.expand(condition.lhs - condition.rhs)), 0))

    def expand(self, expr: sp.Expr) -> Series:
        if expr not in self.known:
            self.known[expr] = self._expand(expr)
        return self.known[expr]

    def _expand(self, expr: sp.Expr) -> Series:
        if isinstance(expr, sp.Piecewise):
            for value, condition in expr.args:
                if self.holds(condition):
                    return self.expand(value)
            raise Unknown
        if self.x not in expr.free_symbols:
            return _constant(expr)
        if expr.is_Add:
            return self.plus(*map(self.expand, expr.args))
        if expr.is_Mul:
            return reduce(self.times, map(self.expand, expr.args))
        if expr.is_Pow:
            if self.x not in expr.exp.free_symbols:
                return self.power(self.expand(expr.base), expr.exp)
            if self.side(base := self.expand(expr.base)) <= 0:
                raise Unknown
            return self.exp(self.times(self.expand(expr.exp), self.log(base)))
        if isinstance(expr, Positive | sp.exp | sp.log | sp.Abs | sp.sign):
            z = self.expand(expr.args[0])
            if isinstance(expr, sp.Abs | sp.sign):
                return self.scaled(z, self.side(z)) if isinstance(expr, sp.Abs) else _constant(self.side(z))
            return (
                z if isinstance(expr, Positive) else self.exp(z) if isinstance(expr, sp.exp) else self.log(z)
            )
        if isinstance(expr, sp.Max | sp.Min):
            better = 1 if isinstance(expr, sp.Max) else -1
            return self.expand(
                reduce(lambda a, b: a if self.side(self.expand(a - b)) == better else b, expr.args)
            )
        if expr.func in _REWRITTEN:
            return self.expand(_REWRITTEN[expr.func](*expr.args))
        if not expr.is_Function or any(self.x in arg.free_symbols for arg in expr.args[:-1]):
            raise Unknown
        return self._function(expr)

    def _function(self, expr: sp.Expr) -> Series:
        """A function whose last argument alone varies."""
        *fixed, z = expr.args
        large, level, small = self.parts(self.expand(z))
        if side := self.side(Series(tuple(large))):
            if expr.func in (sp.sin, sp.cos, sp.frac, sp.floor, sp.ceiling):
                steady = self.expand(z) if expr.func in (sp.floor, sp.ceiling) else Series(())
                return self.plus(steady, Series((), UNIT))
            forms = _AT_INFINITY.get((expr.func, side))
        elif expr.func in _AT_ZERO and not self.sign(level, only_zero=True):
            forms = _AT_ZERO[expr.func]
        elif expr.func in _ANALYTIC and (expr.func not in _AT_ZERO or self.sign(level) > 0):
            s = sp.Dummy(real=True)
            derivatives = [
                expr.func(*fixed, s).diff(s, k) / sp.factorial(k) for k in range(1, self.degree + 1)
            ]
            coefficients = [build(expr.func, *fixed, level), *(d.xreplace({s: level}) for d in derivatives)]
            if any(c.has(sp.zoo, sp.nan, sp.oo, -sp.oo) for c in coefficients):
                raise Unknown
            return self.taylor(coefficients, small)
        else:
            forms = None
        if forms is None or (
            expr.func is sp.besselk and not side and not self.sign(fixed[0], only_zero=True)
        ):
            raise Unknown
        limit, lead, error = forms(*fixed, z)
        relative = Series(((sp.S.One, UNIT),), self.leading(self.expand(error))[1])
        return self.plus(self.expand(sp.S(limit)), self.times(self.expand(lead), relative))


def _gamma(z: sp.Expr) -> sp.Expr:
    return build(sp.gamma, z)


_REWRITTEN: dict[Any, Callable[..., sp.Expr]] = {
    sp.factorial: lambda n: _gamma(n + 1),
    sp.binomial: lambda n, k: _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1)),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.rf: lambda z, a: _gamma(z + a) / _gamma(z),
    sp.loggamma: lambda z: sp.log(_gamma(z)),
    sp.sinh: lambda z: (sp.exp(z) - sp.exp(-z)) / 2,
    sp.cosh: lambda z: (sp.exp(z) + sp.exp(-z)) / 2,
    sp.tanh: lambda z: 1 - 2 / (1 + sp.exp(2 * z)),
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
}
_ANALYTIC = (
    sp.sin,
    sp.cos,
    sp.atan,
    sp.erf,
    sp.erfc,
    sp.gamma,
    sp.lowergamma,
    sp.uppergamma,
    sp.besselk,
    sp.besseli,
)


def _gaussian_tail(z: sp.Expr) -> sp.Expr:
    return sp.exp(-(z**2)) / (z * sp.sqrt(sp.pi))


# Each gives (limit, lead, error): the function is limit + lead · (1 + O(error)).
_AT_INFINITY: dict[tuple[Any, int], Callable[..., tuple[Any, ...]]] = {
    (sp.erf, 1): lambda z: (1, -_gaussian_tail(z), 1 / z),
    (sp.erf, -1): lambda z: (-1, -_gaussian_tail(z), 1 / z),
    (sp.erfc, 1): lambda z: (0, _gaussian_tail(z), 1 / z),
    (sp.erfc, -1): lambda z: (2, _gaussian_tail(z), 1 / z),
    (sp.atan, 1): lambda z: (sp.pi / 2, -1 / z, 1 / z),
    (sp.atan, -1): lambda z: (-sp.pi / 2, -1 / z, 1 / z),
    (sp.gamma, 1): lambda z: (0, sp.sqrt(2 * sp.pi) * sp.exp((z - sp.S.Half) * sp.log(z) - z), 1 / z),
    (sp.uppergamma, 1): lambda a, z: (0, z ** (a - 1) * sp.exp(-z), 1 / z),
    (sp.lowergamma, 1): lambda a, z: (_gamma(a), -(z ** (a - 1)) * sp.exp(-z), 1 / z),
    (sp.besselk, 1): lambda v, z: (0, sp.sqrt(sp.pi / (2 * z)) * sp.exp(-z), 1 / z),
    (sp.besseli, 1): lambda v, z: (0, sp.exp(z) / sp.sqrt(2 * sp.pi * z), 1 / z),
}
_AT_ZERO: dict[Any, Callable[..., tuple[Any, ...]]] = {
    sp.gamma: lambda z: (0, 1 / z, z),
    sp.lowergamma: lambda a, z: (0, z**a / a, z),
    sp.uppergamma: lambda a, z: (_gamma(a), -(z**a) / a, z),
    sp.besselk: lambda v, z: (0, _gamma(abs(v)) * (2 / z) ** abs(v) / 2, 1 / sp.log(z)),
    sp.besseli: lambda v, z: (0, (z / 2) ** v / _gamma(v + 1), z),
}
