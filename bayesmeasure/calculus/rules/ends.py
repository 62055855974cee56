"""What a function does at an end of an interval: f ~ c · exp(Σ aⱼ t^j) · t^p · (log t)^k as t → ∞.

At a finite end, t is one over the distance. The leading term gives the limit of f, and tells whether
∫ f converges there, even where f is a sum whose terms diverge separately.
"""

from typing import NamedTuple

import sympy as sp

from bayesmeasure.calculus.facts import Facts
from bayesmeasure.calculus.numbers import build, fold, power, substitute
from bayesmeasure.calculus.rules.cases import Declined, sign, total
from bayesmeasure.calculus.rules.integral import Integral, completed_square
from bayesmeasure.calculus.shape import terms_in

_ZERO, _ONE = sp.S.Zero, sp.S.One
_T = sp.Dummy("t", positive=True)
_BOUNDED_STEPS = {sp.erf: _ONE, sp.tanh: _ONE, sp.atan: sp.pi / 2}
_CONTINUOUS = (*_BOUNDED_STEPS, sp.erfc, sp.exp, sp.sin, sp.cos, sp.asin, sp.acos, sp.asinh, sp.sinh, sp.cosh)
_INCOMPLETE = (sp.lowergamma, sp.uppergamma, sp.expint)


class Leading(NamedTuple):
    """c · exp(e) · t^p · (log t)^k, where c ≠ 0 and e is a sum of positive powers of t."""

    c: sp.Expr
    e: sp.Expr = _ZERO
    p: sp.Expr = _ZERO
    k: sp.Expr = _ZERO

    def times(self, other: "Leading") -> "Leading":
        return Leading(self.c * other.c, self.e + other.e, fold(self.p + other.p), self.k + other.k)

    def to_the(self, n: sp.Expr | int) -> "Leading":
        return Leading(power(self.c, n), self.e * n, fold(self.p * n), self.k * n)


class _End:
    """Leading terms of functions of t."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.derivatives_left = facts, 6

    def growth(self, term: Leading) -> int:
        """1 if the term tends to ±∞, −1 if to 0, and 0 if it is constant."""
        if (top := self._top_of_exponent(term)) is not None:
            return sign(top.c, self.facts)
        return sign(term.p, self.facts) or sign(term.k, self.facts)

    def _top_of_exponent(self, term: Leading) -> Leading | None:
        parts = [
            Leading(c, p=t.as_base_exp()[1])
            for t, c in terms_in(term.e, _T).items()
            if t != 1 and sign(c, self.facts)
        ]
        return self._largest(parts)[0] if parts else None

    def _largest(self, terms: list[Leading]) -> list[Leading]:
        top = [terms[0]]
        for term in terms[1:]:
            order = self.growth(term.times(top[0].to_the(-1)))
            top = [term] if order > 0 else [*top, term] if order == 0 else top
        return top

    def limit(self, f: sp.Expr) -> sp.Expr:
        if _T not in f.free_symbols:
            return f
        if f.is_Add and (value := total([self.limit(arg) for arg in f.args])) is not sp.nan:
            return value
        constant, f = f.as_independent(_T, as_Add=False)
        if (term := self.leading(f)) is None or (growth := self.growth(term)) < 0:
            return _ZERO
        if growth == 0:
            return constant * term.c
        return side * sp.oo if (side := sign(constant * term.c, self.facts)) else _ZERO

    def leading(self, f: sp.Expr) -> Leading | None:
        """The leading term of f, or None if f is 0."""
        if _T not in f.free_symbols:
            return Leading(f) if sign(f, self.facts) else None
        if f == _T:
            return Leading(_ONE, p=_ONE)
        if f.is_Mul:
            product = Leading(_ONE)
            for factor in f.args:
                if (term := self.leading(factor)) is None:
                    return None
                product = product.times(term)
            return product
        if f.is_Add:
            return self._of_sum(f)
        if f.is_Pow and _T not in f.exp.free_symbols:
            return self._nonzero(f.base).to_the(f.exp)
        if f.is_Pow or isinstance(f, sp.exp):
            base, exponent = f.as_base_exp()
            return self._of_exp(exponent * sp.log(base))
        if isinstance(f, sp.log):
            return self._of_log(f.args[0])
        return self._of_function(f)

    def _nonzero(self, f: sp.Expr) -> Leading:
        if (term := self.leading(f)) is None:
            raise Declined
        return term

    def _of_sum(self, f: sp.Expr) -> Leading | None:
        parts = [self.leading(c * term) for term, c in terms_in(f, _T).items()]
        if not (terms := [term for term in parts if term is not None]):
            return None
        top = self._largest(terms)
        if sign(c := sp.Add(*(term.c for term in top)), self.facts):
            return top[0]._replace(c=c)
        # The leading terms cancel. Divided by their common size, f tends to 0.
        scale = top[0]._replace(c=_ONE)
        if scale.k != 0:
            raise Declined
        rest = self._vanishing(sp.expand_mul(f * sp.exp(-scale.e) * _T**-scale.p))
        return rest and rest.times(scale)

    def _vanishing(self, f: sp.Expr) -> Leading | None:
        """The leading term of an f that tends to 0, from that of f′ (l'Hôpital)."""
        self.derivatives_left -= 1
        if self.derivatives_left < 0:
            raise Declined
        if (slope := self.leading(f.diff(_T))) is None:
            return None
        if (top := self._top_of_exponent(slope)) is not None:
            return slope.times(Leading(1 / (top.c * top.p), p=1 - top.p))
        if sign(slope.p + 1, self.facts) == 0:
            raise Declined
        return slope.times(Leading(1 / (slope.p + 1), p=_ONE))

    def _of_exp(self, argument: sp.Expr) -> Leading:
        result = Leading(_ONE)
        for term, c in terms_in(argument, _T).items():
            base, degree = term.as_base_exp()
            if base == _T and _T not in degree.free_symbols and sign(degree, self.facts) > 0:
                result = result.times(Leading(_ONE, e=c * term))
            elif isinstance(term, sp.log):
                result = result.times(self._nonzero(term.args[0]).to_the(c))
            elif (value := self.limit(term)).is_infinite:
                raise Declined
            else:
                result = result.times(Leading(sp.exp(c * value)))
        return result

    def _of_log(self, argument: sp.Expr) -> Leading | None:
        term = self._nonzero(argument)
        if (top := self._top_of_exponent(term)) is not None:
            return top
        if sign(term.p, self.facts):
            return Leading(term.p, k=_ONE)
        if term.k != 0:
            raise Declined
        return Leading(sp.log(term.c)) if sign(term.c - 1, self.facts) else self.leading(argument - 1)

    def _of_function(self, f: sp.Expr) -> Leading | None:
        if f.func not in (*_CONTINUOUS, *_INCOMPLETE) or any(arg.has(_T) for arg in f.args[:-1]):
            raise Declined
        z = f.args[-1]
        end = self.limit(z)
        if isinstance(f, sp.uppergamma | sp.expint) and end == 0:
            if isinstance(f, sp.expint) and f.args[0] == 1:
                return self.leading(-sp.log(z))
            if sign(f.args[0] - int(isinstance(f, sp.expint)), self.facts) <= 0:
                raise Declined
        if not end.is_infinite:
            value = build(f.func, *f.args[:-1], end)
            return Leading(value) if sign(value, self.facts) else self._vanishing(f)
        if f.func in _BOUNDED_STEPS:
            return Leading(sp.sign(end) * _BOUNDED_STEPS[f.func])
        if isinstance(f, sp.erfc) and end is -sp.oo:
            return Leading(2 * _ONE)
        if isinstance(f, sp.lowergamma):
            return Leading(build(sp.gamma, f.args[0]))
        if isinstance(f, sp.erfc | sp.uppergamma | sp.expint):
            return self._vanishing(f)
        raise Declined


def _near(f: sp.Expr, integral: Integral, side: int) -> sp.Expr:
    """f as a function of t, near the upper (side 1) or lower (side −1) end."""
    end = integral.high if side > 0 else integral.low
    return substitute(f, {integral.x: side * _T if end.is_infinite else end - side / _T})


def limit(f: sp.Expr, integral: Integral, side: int) -> sp.Expr:
    """The limit of f at the upper (side 1) or lower (side −1) end of the interval."""
    end = integral.high if side > 0 else integral.low
    if not end.is_infinite and is_continuous(f, integral.x, integral.outer, {integral.x: end}):
        return substitute(f, {integral.x: end})
    return _End(integral.facts).limit(_near(f, integral, side))


def is_continuous(f: sp.Expr, x: sp.Symbol, facts: Facts, at: dict[sp.Expr, sp.Expr]) -> bool:
    """Whether f is shown continuous in x, at a point or (with `at` empty) wherever the facts hold."""
    if x not in f.free_symbols or f == x:
        return True
    if not all(is_continuous(arg, x, facts, at) for arg in f.args):
        return False
    if f.is_Add or f.is_Mul or isinstance(f, _CONTINUOUS) or (f.is_Pow and facts.is_positive(f.exp)):
        return True
    if isinstance(f, sp.lowergamma | sp.uppergamma) and facts.is_positive(f.args[0]):
        return True
    if f.is_Pow or f.func in (sp.log, *_INCOMPLETE):
        inner = f.base if f.is_Pow else f.args[-1]
        if 0 not in facts.signs(substitute(inner, at)):
            return True
        square = completed_square(inner, x)
        return square is not None and facts.is_positive(square[0]) and facts.is_positive(square[2])
    return False


def divergence(integral: Integral) -> sp.Expr:
    """0 if the integral converges absolutely, and otherwise its value: ∞, −∞ or ∞ − ∞."""
    f, values = integral.integrand, [_ZERO]
    if not is_continuous(f, integral.x, integral.facts, {}):
        raise Declined
    for side, end in ((-1, integral.low), (1, integral.high)):
        if not end.is_infinite and is_continuous(f, integral.x, integral.outer, {integral.x: end}):
            continue
        there = _End(integral.facts)
        term = there.leading(_near(f, integral, side) * (1 if end.is_infinite else _T**-2))
        # ∫ dt/(t log t) is the smallest of these integrals that diverges.
        if term is not None and there.growth(term.times(Leading(_ONE, p=_ONE, k=_ONE))) >= 0:
            values.append(sign(term.c, integral.facts) * sp.oo)
    return total(values)
