"""A proved bound |f| ≤ C ∏ yᵢ^(−pᵢ) for all yᵢ ≥ Yᵢ, and so one on the integral of f over that tail.

A formula is enclosed in a sum of monomials ∏ yᵢᵅ (log yᵢ)ᵝ whose coefficients are intervals. Exponentials and
factorials are no such sums, but their logarithms are, so the bound is found for log |f|.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import product

import sympy as sp
from flint import arb

from bayesmeasure.core import count
from bayesmeasure.symbolic import Positive, Value, as_fraction, intervals
from bayesmeasure.symbolic.intervals import CONTINUOUS, INFINITY, ONE, ZERO, Interval, around, on_boxes
from bayesmeasure.symbolic.programs import Program, ball_of, derivative

#: (α, β) for each variable. Such pairs are ordered as yᵅ (log y)ᵝ is, far out.
Order = tuple[Fraction | int, Fraction | int]
Monomial = tuple[Order, ...]
Sum = dict[Monomial, Interval]
_FLAT, _LOG, _LINEAR = (0, 0), (0, 1), (1, 0)
_NOUGHT, _UNIT = Interval(ZERO, ZERO), Interval(ONE, ONE)
_MOST_TERMS, _MOST_CASES = 40, 32
_Z = sp.Dummy("z", real=True)
#: Functions that may grow or fall faster than any power.
_FAST = (sp.exp, sp.gamma, sp.factorial, sp.erfc, sp.binomial, sp.beta, sp.cosh, sp.sinh)


@lru_cache(maxsize=1024)
def _program(exprs: tuple[sp.Basic, ...], symbols: tuple[sp.Symbol, ...]) -> Program:
    return Program(exprs, symbols, on_boxes)


@lru_cache(maxsize=256)
def _with_slope(f: sp.Expr) -> Program:
    return Program([f, derivative(f, _Z)], [_Z], on_boxes)


def _added(*sums: Sum) -> Sum:
    total: Sum = {}
    for terms in sums:
        for m, c in terms.items():
            total[m] = intervals.add(total[m], c) if m in total else c
    return {m: c for m, c in total.items() if not (c.low.is_zero() and c.high.is_zero())}


def _joined(m: Monomial, n: Monomial, power: Fraction | int = 1) -> Monomial:
    return tuple((a + power * c, b + power * d) for (a, b), (c, d) in zip(m, n, strict=True))


def _hull(sums: Sequence[Sum]) -> Sum:
    """It encloses each of the sums, and all that lies between them."""
    monomials = {m: None for terms in sums for m in terms}
    return {m: reduce(intervals.hull, (terms.get(m, _NOUGHT) for terms in sums)) for m in monomials}


def _range_of(order: Order, start: Value) -> Interval:
    """The range of yᵅ (log y)ᵝ on y ≥ start > e. It has at most one turn, at log y = −β/α."""
    if order == _FLAT:
        return _UNIT
    alpha, beta = map(ball_of, order)
    at = start.log().max(-beta / alpha) if order[0] else start.log()
    extreme = around((alpha * at + beta * at.log()).exp())
    return Interval(max(extreme.low, ZERO), INFINITY) if order > _FLAT else Interval(ZERO, extreme.high)


class _Tail:
    """Formulas on a box in which the `growing` variables have no upper end."""

    def __init__(
        self, box: Mapping[sp.Symbol, Interval], growing: Sequence[sp.Symbol], expands: bool
    ) -> None:
        self.box, self.growing, self.expands = box, growing, expands
        self.starts = [box[y].low for y in growing]
        self.one: Monomial = (_FLAT,) * len(growing)
        self._sizes: dict[sp.Expr, Sum] = {}

    def plain(self, node: sp.Basic) -> Interval:
        return _program((node,), tuple(self.box))(*self.box.values())[0]

    def single(self, i: int, order: Order) -> Monomial:
        return tuple(order if j == i else _FLAT for j in range(len(self.growing)))

    def range(self, terms: Sum, unit: Monomial | None = None) -> Interval:
        """The range of a sum, or of its ratio to a monomial."""
        count(10 + 25 * len(terms))
        total = _NOUGHT
        for m, c in terms.items():
            factors = map(_range_of, _joined(m, unit or self.one, -1), self.starts)
            total = intervals.add(total, reduce(intervals.multiply, factors, c))
        return total

    def leading(self, terms: Sum) -> tuple[Monomial, Interval]:
        """One monomial and a coefficient that enclose the sum."""
        lead = tuple(map(max, zip(*terms, strict=True))) if terms else self.one
        return lead, self.range(terms, lead)

    def times(self, a: Sum, b: Sum) -> Sum:
        count(5 * len(a) * len(b))
        terms = _added(
            *({_joined(m, n): intervals.multiply(c, d)} for m, c in a.items() for n, d in b.items())
        )
        return terms if len(terms) <= _MOST_TERMS else dict([self.leading(terms)])

    def size(self, node: sp.Expr) -> Sum:
        """A sum that encloses the formula."""
        if node not in self._sizes:
            self._sizes[node] = _added(self._size(node))
        return self._sizes[node]

    def _size(self, node: sp.Expr) -> Sum:
        moving = [i for i, y in enumerate(self.growing) if y in node.free_symbols]
        if not moving:
            return {self.one: self.plain(node)}
        if node.is_Symbol:
            return {self.single(moving[0], _LINEAR): _UNIT}
        if node.is_Add or isinstance(node, Positive):
            return _added(*map(self.size, node.args))
        if node.is_Mul:
            return reduce(self.times, map(self.size, node.args))
        power = as_fraction(node.exp) if node.is_Pow else None
        if power in (2, 3, 4):
            if power != 3 and len(moving) > 1 and not self.expands:  # (u − v)² is at least 0
                return {self.one: self.plain(node)}
            return reduce(self.times, [self.size(node.base)] * int(power))
        if (power is not None or len(node.args) == 1) and (near := self._near_a_limit(node)) is not None:
            return near
        if isinstance(node, sp.log):
            return _hull([*self.logs(node.args[0], 1), *self.logs(node.args[0], -1)])
        if isinstance(node, sp.loggamma):
            return self._stirling(node.args[0]) or {self.one: self.plain(node)}
        if power is not None or isinstance(node, sp.Abs):
            m, c = self.leading(self.size(node.args[0]))
            (image,) = _program((node.func(_Z, *node.args[1:]),), (_Z,))(c)
            return {_joined(self.one, m, 1 if power is None else power): image}
        if isinstance(node, sp.Piecewise | sp.Max | sp.Min):
            return _hull([self.size(case) for case in self._cases(node)])
        if isinstance(node, sp.floor | sp.ceiling):
            return _added(self.size(node.args[0]), {self.one: Interval(-ONE, ONE)})
        if len(node.args) == 1:
            return {self.one: _with_slope(node.func(_Z))(self.range(self.size(node.args[0])))[0]}
        return {self.one: self.plain(node)}

    def _cases(self, node: sp.Expr) -> Iterable[sp.Expr]:
        if not isinstance(node, sp.Piecewise):
            yield from node.args
            return
        for value, condition in node.args:
            if (holds := self.plain(condition)) is not False:
                yield value
            if holds:
                return

    def _near_a_limit(self, node: sp.Expr) -> Sum | None:
        """f(c + δ) = f(c) + δ·f′(ξ), for δ → 0."""
        terms = self.size(node.args[0])
        limit, small = terms.get(self.one, _NOUGHT), {m: c for m, c in terms.items() if m != self.one}
        if not small or not (whole := intervals.hull(self.range(terms), limit)).is_bounded:
            return None
        program = _with_slope(node.func(_Z, *node.args[1:]))
        value, slope = program(whole._replace(grade=CONTINUOUS))
        if value.grade != CONTINUOUS or slope.grade != CONTINUOUS or not slope.is_bounded:
            return None
        return _added({self.one: program(limit)[0]}, self.times(small, {self.one: slope}))

    def _stirling(self, u: sp.Expr) -> Sum | None:
        """log Γ(u) − (u − ½) log u + u falls from 1 to log √(2π), on u ≥ 1."""
        if not self.range(self.size(u)).low >= 1:
            return None
        rest = {self.one: Interval(arb(0.9189), ONE)}
        return _added(
            self.times(self.size(u - sp.S.Half), self.size(sp.log(u, evaluate=False))), self.size(-u), rest
        )

    def logs(self, node: sp.Expr, side: int) -> list[Sum]:
        """Sums whose maximum is above log |node|, if `side` is 1, or whose minimum is below it."""
        found = self._logs(node, side) if not node.free_symbols.isdisjoint(self.growing) else None
        if found is None:
            m, c = self.leading(self.size(node))
            logarithms = {self.single(i, _LOG): around(ball_of(alpha)) for i, (alpha, _) in enumerate(m)}
            # Where log y ≥ 1, its logarithm lies between 0 and any of its tangents.
            for i, (_, beta) in enumerate(m):
                at = self.starts[i].log()
                tangent = {self.one: around(at.log() - 1), self.single(i, _LOG): around(1 / at)}
                bound = tangent if beta * side > 0 else {self.one: around(at.log())}
                logarithms = _added(logarithms, self.times(bound, {self.one: around(ball_of(beta))}))
            size = intervals.log(intervals.absolute(c))
            if size.is_empty:
                return [{self.one: intervals.ANYTHING}]
            end = size.high if side > 0 else size.low
            if end == -INFINITY and side > 0:
                return []
            found = [_added(logarithms, {self.one: Interval(end, end) if end.is_finite() else size})]
        return found if len(found) <= _MOST_CASES else [_hull(found)]

    def _logs(self, node: sp.Expr, side: int) -> list[Sum] | None:
        u = node.args[0] if node.args else node
        if node.is_Mul:
            return reduce(self._pairs, (self.logs(factor, side) for factor in node.args))
        if isinstance(node, sp.exp):
            return [self.size(u)]
        if node.is_Pow:
            low, high, _ = self.range(exponent := self.size(node.exp))
            sides = [side] if low >= 0 else [-side] if high <= 0 else [1, -1]
            return [self.times(exponent, bound) for s in sides for bound in self.logs(u, s)]
        if isinstance(node, sp.Abs | Positive):
            return self.logs(u, side)
        if isinstance(node, sp.gamma | sp.factorial):
            stirling = self._stirling(u + int(isinstance(node, sp.factorial)))
            if stirling is None and isinstance(node, sp.gamma) and self.range(self.size(u)).low >= 0:
                return self._pairs(
                    [self._stirling(u + 1) or {self.one: intervals.ANYTHING}], self.logs(1 / u, side)
                )
            return [stirling] if stirling else None
        if isinstance(node, sp.binomial | sp.beta):
            a, b = node.args
            parts = (
                [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)]
                if node.func is sp.binomial
                else [(a, 1), (b, 1), (a + b, -1)]
            )
            return reduce(self._pairs, (self.logs(sp.gamma(z, evaluate=False) ** p, side) for z, p in parts))
        if isinstance(node, sp.erfc) and self.range(self.size(u)).low >= 0:  # 1/(2u + 2) ≤ exp(u²) erfc u ≤ 1
            return [self.size(-(u**2) - int(side < 0) * sp.log(2 * u + 2))]
        if isinstance(node, sp.cosh) or (
            isinstance(node, sp.sinh) and side > 0 and not self.plain(node).is_bounded
        ):
            return [self.size(sp.Abs(u, evaluate=False) - int(side < 0))]
        if isinstance(node, sp.Piecewise):
            return [
                bound
                for case in self._cases(node)
                if case != 0 or side < 0
                for bound in self.logs(case, side)
            ]
        return self._of_terms(node, side) if node.is_Add else None

    @staticmethod
    def _pairs(first: list[Sum], second: list[Sum]) -> list[Sum]:
        sums = [_added(a, b) for a, b in product(first, second)]
        return sums if len(sums) <= _MOST_CASES else [_hull(sums)]

    def _of_terms(self, node: sp.Add, side: int) -> list[Sum] | None:
        """A sum is at most n times its largest term. With one sign, it is at least a mean of any of them."""
        size = intervals.absolute(self.leading(self.size(node))[1])
        if size.is_bounded and (size.low > 0 or (side > 0 and not node.has(*_FAST))):
            return None
        if side > 0:
            spread = {self.one: around(arb(len(node.args)).log())}
            return [_added(bound, spread) for term in node.args for bound in self.logs(term, 1)]
        signs = [self.plain(term) for term in node.args]
        sizes = [intervals.absolute(s) for s in signs]
        for i, term in enumerate(node.args):  # one term may outweigh the rest twice over
            if sizes[i].low > 2 * sum(other.high for j, other in enumerate(sizes) if j != i):
                return [_added(bound, {self.one: around(-arb(2).log())}) for bound in self.logs(term, -1)]
        if not (all(s.low >= 0 for s in signs) or all(s.high <= 0 for s in signs)):
            return None
        bounds = sorted((_hull(self.logs(term, -1)) for term in node.args), key=lambda b: self.range(b).low)
        rising = [b for b in bounds if (r := self.range(b)).low.is_finite() and not r.high.is_finite()]
        chosen = rising or bounds[-1:]
        return [self.times(_added(*chosen), {self.one: around(1 / arb(len(chosen)))})]

    def _separated(self, terms: Sum) -> Sum:
        """An upper bound in which no term has two variables."""
        parts = []
        for m, c in terms.items():
            if sum(order != _FLAT for order in m) < 2:
                parts.append({m: c})
                continue
            first, second = (self.single(i, order) for i, order in enumerate(m))
            r, s = self.range({first: _UNIT}), self.range({second: _UNIT})
            top = Interval(c.high, c.high) if c.high.is_finite() else c
            if r.is_bounded or s.is_bounded:
                parts.append(
                    {second if r.is_bounded else first: intervals.multiply(c, r if r.is_bounded else s)}
                )
            elif c.high <= 0:  # uv ≥ (u₀v + uv₀)/2
                parts.append(
                    self.times({first: around(s.low / 2), second: around(r.low / 2)}, {self.one: top})
                )
            else:  # uv ≤ (λu² + v²/λ)/2, with the λ that suits a definite quadratic form
                squares = _joined(first, first), _joined(second, second)
                a, b = (terms.get(square, _NOUGHT).high for square in squares)
                weight = (a / b).sqrt().mid() if a < 0 and b < 0 else ONE
                halves = dict(zip(squares, (around(weight / 2), around(1 / weight / 2)), strict=True))
                parts.append(self.times(halves, {self.one: top}))
        return _added(*parts)

    def integral(self, logarithm: Sum, ends: Sequence[Value]) -> Value:
        """A bound on the integral of exp(logarithm) over yᵢ ≥ endᵢ."""
        terms = {m: c for m, c in self._separated(logarithm).items() if not c.high.is_zero()}
        bound = self.range({m: c for m, c in terms.items() if max(m) <= _FLAT}).high.exp()
        for i, end in enumerate(ends):
            lead, c = self.leading({m: c for m, c in terms.items() if m[i] > _FLAT})
            p = -intervals.multiply(c, self.range({lead: _UNIT}, self.single(i, _LOG))).high
            if not (p > 1 and p.is_finite()):
                return INFINITY
            bound *= end ** (1 - p) / (p - 1)
        return bound.upper() if bound.is_finite() else INFINITY


def tail_bound(f: sp.Expr, box: Mapping[sp.Symbol, Interval], ends: Mapping[sp.Symbol, Value]) -> Value:
    """A bound on the integral of |f| over y ≥ ends[y], for all values of the other variables in the box.

    The bound on |f| is found on the box, where each y is at least 3, and is continued down to its end.
    """
    best = INFINITY
    for expands in (True, False)[: len(ends)]:
        tail = _Tail(box, list(ends), expands)
        best = min(
            best, sum((tail.integral(case, list(ends.values())) for case in tail.logs(f, 1)), ZERO).upper()
        )
    return INFINITY if math.isnan(float(best)) else best
