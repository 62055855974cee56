"""Proofs of f ≥ 0 as in a first course: by the signs of its factors, or by those of its derivatives.

A function that rises is at least its limit at the lower end. One that falls and then rises is at least its
value at the turn, and a concave one is at least the smaller of its two limits. Each step leaves goals with
a variable or a logarithm fewer. A goal is first tried at a few points, so that no time goes on a false one.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, permutations, product
from typing import Any

import sympy as sp
from sympy.utilities.iterables import uniq

from bayesmeasure.analysis import UNIT, Expander, Series, Split, Unknown, X, monomial_times
from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.checking.inequalities.boxes import cover
from bayesmeasure.checking.inequalities.extents import Extent, extent_of, in_cases
from bayesmeasure.core import UndecidedError, allowance, check
from bayesmeasure.regions import (
    BRANCHING,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    ROUNDING,
    Conjunction,
    Facts,
    Piece,
    Unsolved,
    between,
    facts_of,
    linear,
    nodes_in,
    nonnegative,
    polynomial,
    positive,
    split_logs,
    zero,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import Counted, Discrete, Numerical, Variable, factors_of, precision, substitute
from bayesmeasure.symbolic.programs import Program, at_points, derivative

#: The methods that a proof has used, or None if there is no proof.
Proof = frozenset[str] | None
SIGNS, MONOTONE, CONVEX, BOXES = "signs", "monotonicity", "convexity", "interval arithmetic"
_DEEPEST, _LARGEST = 6, 250
#: The steps of interval arithmetic, or of solving an equation, for one goal.
_FOR_ONE_GOAL = 6e4
_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh, sp.erf, sp.erfc)
#: Functions with an algebraic or exponential derivative, which differentiation removes once they stand alone.
_REMOVED = (sp.log, sp.atan, sp.asin, sp.acos, sp.asinh, sp.atanh, sp.erfc, sp.erf, sp.exp)


def proof_of(f: sp.Expr, extent: Extent) -> Proof:
    """A proof that f ≥ 0 wherever it is defined in the region. Whole numbers are let range over the reals."""
    if facts_of(extent.where).is_nonnegative(f):
        return frozenset({SIGNS})
    whole = {x: Counted(x.name) for x in extent.variables if isinstance(x, Discrete)}
    # A power of a negative number would be lost among the reals.
    powers = (node for node in f.atoms(sp.Pow) if node.exp.has(*whole) and whole)
    if f.has(*ROUNDING) or not all(facts_of(extent.where).is_nonnegative(node.base) for node in powers):
        return None
    where = [
        nonnegative(c.expr - 1) if c.relation == ">" and c.expr.is_integer else c
        for c in extent.where
        if c.relation in (">", ">=") and not c.expr.has(*ROUNDING)
    ]
    where = [c.at(whole) for c in where if not any(p.exp.has(*whole) for p in c.expr.atoms(sp.Pow) if whole)]
    variables = tuple(whole.get(x, x) for x in extent.variables)
    return _Prover(variables).shown(substitute(f, whole), tuple(where), _DEEPEST)


class _Prover:
    def __init__(self, variables: tuple[Variable, ...]) -> None:
        self.variables = variables
        self.known: dict[tuple[sp.Expr, Conjunction], Proof] = {}

    def extent(self, f: sp.Expr, where: Conjunction) -> Extent:
        """The region in the variables of f, and those that constraints tie to them."""
        tied = set(f.free_symbols)
        for _ in self.variables:
            tied = tied.union(*(c.expr.free_symbols for c in where if c.involves(*tied)))
        return extent_of(
            tuple(x for x in self.variables if x in tied), tuple(c for c in where if c.involves(*tied))
        )

    def seen(self, f: sp.Expr, where: Conjunction) -> set[int]:
        """The signs, other than 0, that f has at a few points."""
        extent = self.extent(f, where)
        program = Program([f], extent.variables, at_points)
        with precision(100):
            values = [program(*point)[0] for point in extent.samples]
        return {1 if value > 0 else -1 for value in values if value > 0 or value < 0}

    def all_shown(self, method: str, goals: list[tuple[sp.Expr, Conjunction]], depth: int) -> Proof:
        if any(f.has(sp.nan, sp.zoo, sp.I) or -1 in self.seen(f, where) for f, where in goals):
            return None
        methods = frozenset({method})
        for f, where in goals:
            if (proof := self.shown(f, where, depth)) is None:
                return None
            methods |= proof
        return methods

    def shown(self, f: sp.Expr, where: Conjunction, depth: int) -> Proof:
        if (f, where) not in self.known:
            self.known[f, where] = None
            self.known[f, where] = next(filter(None, self._attempts(f, where, depth)), None)
        return self.known[f, where]

    def _attempts(self, f: sp.Expr, where: Conjunction, depth: int) -> Iterator[Proof]:
        check(3000)
        facts = facts_of(where)
        if f is sp.oo or facts.is_nonnegative(f) or (not self.seen(f, where) and is_zero(f, facts)):
            yield frozenset({SIGNS})
        if not f.free_symbols or sp.count_ops(f) > _LARGEST:
            return
        if nodes_in([f], BRANCHING, f.free_symbols):
            cases = (
                Piece(self.variables, where + more, point=(g,))
                for g, more in branches(f, f.free_symbols, facts)
            )
            parts = [part for case in cases for part in in_cases(case)]
            if all(set(part.variables) <= set(self.variables) for part in parts):
                yield self.all_shown(SIGNS, [(part.point[0], part.where) for part in parts], depth)
            return
        if f.has(sp.oo, -sp.oo):
            return
        f = split_logs(f, facts)
        side, factors = _doubtful_factors(f, facts)
        for g in factors if len(factors) > 1 and depth else ():
            if g.is_polynomial() and sp.total_degree(g) == 1 and len(self.seen(g, where)) == 2:
                # Where this factor is 0, f is 0 or undefined.
                yield self.all_shown(SIGNS, [(f, (*where, positive(s * g))) for s in (1, -1)], depth - 1)
        if len(factors) != 1:
            sides = [min(self.seen(g, where), default=1) for g in factors]
            if side * sp.prod(sides) > 0:
                yield self.all_shown(
                    SIGNS, [(s * g, where) for s, g in zip(sides, factors, strict=True)], depth
                )
        core = side * factors[0] if len(factors) == 1 else f
        extent = self.extent(core, where)
        if _is_nonnegative_polynomial(core, extent):
            yield frozenset({SIGNS})
        if len(extent.variables) == 1 and cover(core, extent, _FOR_ONE_GOAL, (sp.S.Zero, sp.S.One)).is_proof:
            yield frozenset({BOXES})
        for goals in _without_a_root(core, facts) if depth else ():
            yield self.all_shown(SIGNS, [(g, where) for g in goals], depth - 1)
        moving = [x for x in self.variables if x in core.free_symbols] if depth else []
        forms = [(x, g) for x in moving for g in _forms(f, core, x, facts)]
        slopes = [(x, g, derivative(g, x)) for x, g in forms]
        for x, g, slope in sorted(slopes, key=lambda entry: _hardness(entry[2])):
            yield from self._by_derivative(g, slope, x, where, depth - 1)

    def _by_derivative(
        self, f: sp.Expr, slope: sp.Expr, x: Variable, where: Conjunction, depth: int
    ) -> Iterator[Proof]:
        for low, high, rest in _ranges(x, where):
            check(1000)
            inside = (*rest, *between(low, x, high, strict=True))
            if slope.has(sp.nan) or not _is_smooth(f, {x}, facts_of(inside)):
                continue
            seen = self.seen(slope, inside)
            if len(seen) < 2:
                side = min(seen, default=1)
                end = _limit(f, x, low if side > 0 else high, side, facts_of(rest))
                yield self.all_shown(MONOTONE, [(end, rest), (side * slope, inside)], depth)
                continue
            bend = derivative(slope, x)
            bends = self.seen(bend, inside)
            for turn in _turns(slope, x, low, high, inside, facts_of(rest)):
                least = substitute(f, {x: turn}), rest
                if bends == {1} and is_zero(substitute(slope, {x: turn}), facts_of(rest)):
                    yield self.all_shown(CONVEX, [least, (bend, inside)], depth)
                sides = [(side * slope, (*inside, positive(side * (x - turn)))) for side in (1, -1)]
                yield self.all_shown(MONOTONE, [least, *sides], depth)
            if bends == {-1}:
                ends = [
                    (_limit(f, x, end, side, facts_of(rest)), rest) for end, side in ((low, 1), (high, -1))
                ]
                yield self.all_shown(CONVEX, [*ends, (-bend, inside)], depth)


def _doubtful_factors(f: sp.Expr, facts: Facts) -> tuple[int, list[sp.Expr]]:
    """±1 and some factors, whose product has the sign of f. The others have signs that are known."""
    coefficient, factors = factors_of(f)
    side, doubtful = 1 if coefficient >= 0 else -1, []
    for factor in (factor for factor, power in factors if power % 2):
        if facts.signs(factor) <= NONPOSITIVE:
            side = -side
        elif not facts.signs(factor) <= NONNEGATIVE:
            doubtful.append(factor)
    return side, doubtful


def _is_nonnegative_polynomial(f: sp.Expr, extent: Extent) -> bool:
    """By Sturm's theorem in one variable. In several, by the coefficients once all range over (0, ∞)."""
    if (
        not f.is_polynomial(*extent.variables)
        or not (poly := sp.Poly(f, *extent.variables)).domain.is_Numerical
    ):
        return False
    if not (poly.domain.is_ZZ or poly.domain.is_QQ) or poly.total_degree() > 12:
        return False
    if len(extent.variables) == 1:
        lows, highs = (
            [b.value for b in side if b.value.is_Rational] for side in extent.bounds[extent.variables[0]]
        )
        ends: tuple[Any, Any] = max(lows, default=None), min(highs, default=None)
        odd = [factor for factor, power in poly.sqf_list()[1] if power % 2]
        inside = (g.count_roots(*ends) - sum(g.eval(e) == 0 for e in ends if e is not None) for g in odd)
        start = ends[0] if lows else ends[1] - 1 if highs else sp.S.Zero
        step = ((ends[1] if highs else start + 1) - start) / 14  # a polynomial is not 0 at all 13 points
        return not any(inside) and all(poly.eval(start + k * step) >= 0 for k in range(1, 14))
    if len(poly.terms()) * poly.total_degree() > 200:
        return False
    for x in reversed(extent.variables):
        lows, highs = ([b.value for b in side if b.value.is_polynomial()] for side in extent.bounds[x])
        if not (lows or highs):
            return False
        check(3000)
        t = sp.Dummy(positive=True)
        if lows and highs:  # x = (low + high·t)/(1 + t), without the denominator
            terms = enumerate(sp.Poly(f, x).all_coeffs())
            degree = sp.degree(f, x)
            f = sp.Add(*(c * (lows[-1] + highs[-1] * t) ** (degree - k) * (1 + t) ** k for k, c in terms))
        else:
            f = f.xreplace({x: lows[-1] + t if lows else highs[-1] - t})
    if (f := sp.expand(f)).is_nonnegative:
        return True
    # In each order t₁ ≤ t₂ ≤ …, the gaps between them range over (0, ∞) too.
    ts = sorted(f.free_symbols, key=sp.default_sort_key)
    for order in permutations(ts) if len(ts) <= 3 and len(f.args) <= 30 else [None]:
        check(20_000)
        if (
            order is None
            or not sp.expand(f.xreplace(dict(zip(order, accumulate(ts), strict=True)))).is_nonnegative
        ):
            return False
    return True


def _without_a_root(f: sp.Expr, facts: Facts) -> Iterator[list[sp.Expr]]:
    """Goals that give A + B√R ≥ 0: A ≥ 0 and A² ≥ B²R, or B ≥ 0 and B²R ≥ A²."""
    roots = [
        node for node in f.atoms(sp.Pow) if node.exp.is_Rational and node.exp.q == 2 and node.free_symbols
    ]
    if (
        not roots
        or any(node.free_symbols for node in f.atoms(sp.Function))
        or len({r.base for r in roots}) > 2
    ):
        return
    check(30_000)
    R, w = max(sp.ordered(root.base for root in roots), key=sp.count_ops), sp.Dummy(positive=True)
    top, bottom = sp.together(f.xreplace({r: w**r.exp.p for r in roots if r.base == R})).as_numer_denom()
    signs = facts.signs(bottom.xreplace({w: sp.sqrt(R)}))
    if (signs <= NONNEGATIVE or signs <= NONPOSITIVE) and (terms := polynomial(sp.expand(top), w)):
        side = 1 if signs <= NONNEGATIVE else -1
        A, B = (
            side * sp.Add(*(c * R ** (k // 2) for k, c in terms.items() if k % 2 == odd)) for odd in (0, 1)
        )
        yield [A, A**2 - B**2 * R]
        yield [B, B**2 * R - A**2]


def _forms(f: sp.Expr, core: sp.Expr, x: Variable, facts: Facts) -> list[sp.Expr]:
    """Functions with the sign of f, whose derivatives in x may be simpler."""
    forms = [f, core]
    for node in sp.ordered(node for node in core.atoms(*_REMOVED) if node.has(x)):
        t = sp.Dummy(real=True)
        line = linear(core.xreplace({node: t}), t)
        if line and line[0].has(x) and (side := facts.signs(line[0])) in (POSITIVE, NEGATIVE):
            forms.append(min(side) * (node + line[1] / line[0]))
    for g in (f, core):
        if g.is_Add and any(node.exp.has(x) or not node.exp.is_Number for node in g.atoms(sp.Pow, sp.exp)):
            above = sp.Add(*(term for term in g.args if facts.is_nonnegative(term)))
            if facts.is_positive(above) and facts.is_positive(above - g):
                forms.append(split_logs(sp.log(above) - sp.log(above - g), facts))
    return list(dict.fromkeys(forms))


def _hardness(f: sp.Expr) -> tuple[int, int]:
    roots = {node for node in f.atoms(sp.Pow) if not node.exp.is_Integer}
    return sum(bool(node.free_symbols) for node in f.atoms(sp.Function) | roots), sp.count_ops(f)


def _ranges(x: Variable, where: Conjunction) -> Iterator[tuple[sp.Expr, sp.Expr, Conjunction]]:
    """Ranges of x that hold the region, each with what is then known of the other variables."""
    facts, rest = facts_of(where), tuple(c for c in where if not c.involves(x))
    ends: dict[frozenset[int], list[tuple[sp.Expr, bool]]] = {POSITIVE: [], NEGATIVE: []}
    for c in where:
        line = linear(c.expr, x) if c.involves(x) and c.relation in (">", ">=") else None
        if line and (side := facts_of(rest).signs(line[0])) in ends:
            ends[side].append((-line[1] / line[0], c.relation == ">"))
    lows, highs = (
        [e for e in found if not any(facts.is_positive(min(side) * (o[0] - e[0])) for o in found)][::-1][:2]
        for side, found in ends.items()
    )
    gaps = ((h - l, s or t) for (l, s), (h, t) in product(*ends.values()))
    rest += tuple((positive if strict else nonnegative)(gap) for gap, strict in gaps if gap.free_symbols)
    for (low, _), (high, _) in product(lows or [(-sp.oo, True)], highs or [(sp.oo, True)]):
        yield low, high, rest


def _is_smooth(f: sp.Expr, variables: set[Variable], facts: Facts) -> bool:
    """Whether f is analytic in these variables wherever the facts hold."""
    if not f.args or f.free_symbols.isdisjoint(variables):
        return True
    if not all(_is_smooth(part, variables, facts) for part in f.args):
        return False
    u = f.args[0]
    if f.is_Pow and f.exp.is_Integer:
        return bool(f.exp > 0) or 0 not in facts.signs(u)
    if f.is_Pow or isinstance(f, sp.log | sp.gamma | sp.loggamma):
        return facts.is_positive(u)
    if isinstance(f, sp.asin | sp.acos | sp.atanh):
        return facts.is_positive(1 - u) and facts.is_positive(1 + u)
    return bool(f.is_Add or f.is_Mul or isinstance(f, _ENTIRE))


def _zeros(slope: sp.Expr, x: Variable, inside: Conjunction, facts: Facts) -> Iterator[sp.Expr]:
    """Points at which the slope is 0. Guesses come first, since solving is slow and often not needed."""
    for guess in (sp.S.Zero, sp.S.One, sp.S.Half, *sp.ordered(slope.free_symbols - {x})):
        if not (value := substitute(slope, {x: guess})).has(sp.nan, sp.zoo) and is_zero(value, facts):
            yield guess
    solved: list[Conjunction] = []
    with suppress(Unsolved, UndecidedError), allowance(_FOR_ONE_GOAL):
        solved += solve([zero(slope)], x, facts_of(inside)) if _hardness(slope)[0] <= 2 else ()
    lines = (linear(c.expr, x) for where in solved for c in where if c.relation == "==" and c.involves(x))
    yield from (-line[1] / line[0] for line in lines if line)


def _turns(
    slope: sp.Expr, x: Variable, low: sp.Expr, high: sp.Expr, inside: Conjunction, facts: Facts
) -> Iterator[sp.Expr]:
    """Points strictly inside the range at which the slope is 0, as far as they can be found."""
    return (
        turn
        for turn in uniq(_zeros(slope, x, inside, facts))
        if turn.free_symbols <= slope.free_symbols - {x}
        and not turn.has(Numerical)
        and _is_smooth(turn, turn.free_symbols, facts)
        and all(facts.is_positive(c.expr) for c in between(low, turn, high, strict=True))
    )


def _limit(f: sp.Expr, x: Variable, end: sp.Expr, side: int, facts: Facts) -> sp.Expr:
    """The limit at an end of the range, from above if `side` is 1. It is NaN if it is not found."""
    if not end.is_infinite and _is_smooth(f, {x}, facts.given(zero(x - end))):
        return substitute(f, {x: end})
    head = () if end == 0 else ((end, UNIT),)
    near = Series(
        ((sp.S(-side), X),) if end.is_infinite else (*head, (sp.S(side), monomial_times(UNIT, X, -1)))
    )
    with suppress(Unknown, Split):
        expander = Expander(facts, x, near)
        series = expander.expand(f)
        large = Series(tuple(term for term in series.terms if expander.growth(term[1]) > 0))
        return sign * sp.oo if (sign := expander.side(large)) else expander.parts(series)[1]
    return sp.nan
