"""Extinction of a branching process, whose next state from z has the generating function f(s)ᶻ.

P(T ≤ n) is f(f(… f(0)))ᶻ, which rises to qᶻ for the least root q of f(s) = s.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.core import check
from bayesmeasure.measures.kernels.markov.recurrences import plain
from bayesmeasure.measures.kernels.markov.steps import Step, is_void
from bayesmeasure.measures.kernels.markov.transitions import atom
from bayesmeasure.processes.passages.passage import FROM_A_POINT, Exit, Passage, Target, unsolved
from bayesmeasure.processes.passages.walks import Stuck
from bayesmeasure.regions import ROUNDED_ONE, Case, Conjunction, Facts, Piece, narrowed, positive, zero
from bayesmeasure.symbolic import ARGUMENT, Discrete, Inverse, context

_S = sp.Dummy("s", positive=True)
#: An iterate of f is exact while its formula is shorter than this, and a series is summed to this accuracy.
_LONGEST, _NEGLIGIBLE = 2000, 1e-25


def _least_root(f: sp.Expr, facts: Facts) -> sp.Expr:
    """The root of f(s) = s in [0, 1), for a mean above 1."""
    if isinstance(f, sp.exp) and (rate := sp.cancel(f.exp / (_S - 1))).is_constant(_S) and rate.free_symbols:
        return -sp.LambertW(-rate * sp.exp(-rate)) / rate
    slope = sp.cancel((1 - f) / (1 - _S))  # which rises through 1 at the root
    if (rest := sp.numer(sp.cancel(slope - 1))).is_polynomial(_S):
        for factor, _ in sp.factor_list(rest, _S)[1]:
            for root in sp.roots(factor, _S) if sp.degree(factor, _S) <= 2 else ():
                is_only = sp.degree(rest, _S) == 1
                if is_only or (
                    facts.is_nonnegative(root) and (f.is_polynomial(_S) or facts.is_positive(1 - root))
                ):
                    return sp.factor(root)
    if f.free_symbols != {_S}:
        raise unsolved("the probability of extinction, with symbols in the law of the offspring")
    gap = sp.lambdify(_S, f - _S, "mpmath")
    beyond = next(s for k in range(1, 50) if gap(context().mpf(float(s := 1 - sp.S.Half**k))) < 0)
    return Inverse(((1 - f) / (1 - _S)).subs(_S, ARGUMENT), sp.S.One, sp.S.Zero, beyond)


class Branching(Passage):
    """The time until the lines of `start` ancestors have died out. `growth` is the sign of f′(1) − 1."""

    def __init__(self, f: sp.Expr, start: sp.Expr, growth: int, facts: Facts) -> None:
        self.f, self.start, self.growth, self.facts = f, start, growth, facts
        self.is_quick, self._iterates = growth != 0, [sp.S.Zero]

    def _extinct(self) -> sp.Expr:
        return _least_root(self.f, self.facts) ** self.start if self.growth > 0 else sp.S.One

    def by(self, n: int) -> sp.Expr:
        while len(self._iterates) <= n:
            check(500)
            last = self.f.subs(_S, self._iterates[-1])
            if not last.free_symbols and (
                last.has(sp.Float) or len(str(last)) > _LONGEST // (1 if last.is_Rational else 10)
            ):
                last = sp.N(last, 50)
            self._iterates.append(last)
        last = self._iterates[n]
        return (ROUNDED_ONE * sp.Rational(last) if last.is_Float else last) ** self.start

    def escapes(self) -> list[Case]:
        return [Case(1 - self._extinct())] if self.growth > 0 else []

    def exits(self, power: int, discount: sp.Expr) -> list[Exit]:
        if discount == 1 and not power:
            return [Exit(self._extinct(), atom(0))]
        if discount == 1 and self.growth == 0 and sp.limit(self.f.diff(_S, 2), _S, 1, "-").is_finite:
            return [Exit(sp.oo, atom(0))]  # P(T > n) falls like 1/n
        if (
            self.growth == 0
            or self.f.free_symbols != {_S}
            or not self.start.is_number
            or not (discount.is_number and 0 < discount <= 1)
        ):
            raise unsolved("this function of the time to extinction")
        now, moment, n = sp.Float(0, 50), sp.S.Zero, 0
        while True:  # the terms fall geometrically in the end
            check(500)
            n, before, now = n + 1, now, sp.N(self.f.subs(_S, now), 50)
            moment += n**power * discount**n * (now**self.start - before**self.start)
            if n ** (power + 2) * (now - before) * self.start < _NEGLIGIBLE * moment:
                return [Exit(ROUNDED_ONE * sp.Rational(moment), atom(0))]


@FROM_A_POINT.rule(30)
def of_branching(
    step: Step, start: Sequence[sp.Expr], target: Target, facts: Facts
) -> list[tuple[Conjunction, Passage]] | None:
    z = step.state[0]
    if (
        len(start) > 1
        or not isinstance(z, Discrete)
        or not step.known.is_nonnegative(z)
        or target.at([sp.S.Zero]) is not sp.true
    ):
        return None
    if not all(is_void(Piece((z,), (positive(z), *where)), facts) for where in target.cases([z], facts)):
        return None
    inside = facts.given(positive(z), positive(1 - _S))
    power = plain(step.mean(_S**z, inside))
    f = sp.powsimp(sp.factor(power.subs(z, 1)))
    if (
        power.has(sp.Piecewise)
        or f.has(sp.Piecewise)
        or not is_zero(power - f**z, inside.given(*step.region))
    ):
        return None
    if f.subs(_S, 0) == 0:
        return [((), Stuck())]
    excess = sp.factor(sp.limit(f.diff(_S), _S, 1, "-") - 1)
    if excess is sp.oo:
        excess = sp.S.One
    regimes = {1: positive(excess), 0: zero(excess), -1: positive(-excess)}
    found = ((narrowed([c], facts), growth) for growth, c in regimes.items())
    return [
        (where, Branching(f, start[0], growth, facts.given(*where)))
        for where, growth in found
        if where is not None
    ]
