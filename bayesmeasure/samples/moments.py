"""The mean of a polynomial in sums, by the partitions π of its indices into groups that coincide:

    E[∏ⱼ h(Xⱼ) · ∏ₛ Σⱼ gₛ(Xⱼ)] = Σ_π m(m − 1)⋯(m − |π| + 1) · (E h)^(m − |π|) · ∏_{B ∈ π} E[h ∏_{s ∈ B} gₛ].

So it needs the moments of one term, and never the law of a sum. The factor h serves exp(t Σ Xⱼ), and so a
transform of a sum is a power of a transform. Terms with unequal laws add their cumulants.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import comb, factorial, prod
from typing import NamedTuple

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.core import check
from bayesmeasure.regions import INFINITE, Case, as_condition, between, split_logs, terms_in
from bayesmeasure.regions import polynomial as polynomial_in
from bayesmeasure.regions.branches import branches
from bayesmeasure.samples.design import Design, random_cases
from bayesmeasure.samples.reduction import collected, reduced_mean
from bayesmeasure.samples.summary import (
    INDEX,
    Segment,
    Summary,
    has_infinite_case,
    is_bounded,
)
from bayesmeasure.symbolic import Prod, Total, outermost, plus, power, substitute, times

Degrees = tuple[int, ...]


class _Monomial(NamedTuple):
    """∏ⱼ tilt · ∏ₛ (Σⱼ termₛ)^degreeₛ over one segment."""

    segment: Segment
    tilt: sp.Expr
    terms: tuple[sp.Expr, ...]
    degrees: Degrees


class _Infinite(Exception):
    """A moment of one term is ±∞ or undefined."""


def partitions(value: Callable[[Degrees], sp.Expr]) -> Callable[[Degrees, int], sp.Expr]:
    """(α, k) ↦ Σ ∏ value(group), over the partitions into k groups of a set with αₛ members of kind s."""

    @cache
    def into(degrees: Degrees, k: int) -> sp.Expr:
        if k == 0 or k > sum(degrees):
            return sp.S(int(k == sum(degrees)))
        check(200)
        first = next(s for s, d in enumerate(degrees) if d)
        others, terms = [d - (s == first) for s, d in enumerate(degrees)], []
        for joining in product(*(range(d + 1) for d in others)):  # those in the first member's group
            if rest := into(tuple(d - j for d, j in zip(others, joining, strict=True)), k - 1):
                group = tuple(j + (s == first) for s, j in enumerate(joining))
                terms.append(prod(map(comb, others, joining)) * value(group) * rest)
        return sp.Add(*terms)

    return into


def cumulant(into: Callable[[Degrees, int], sp.Expr], group: Degrees) -> sp.Expr:
    """A joint cumulant, from the `partitions` of the moments."""
    return sp.Add(*((-1) ** k * factorial(k) * into(group, k + 1) for k in range(sum(group))))


def _monomials(term: sp.Expr, segments: Sequence[Segment]) -> list[_Monomial] | None:
    """A product of powers and exponentials of statistics, segment by segment."""
    owners = {x: (segment, statistic) for segment in segments for statistic, x in segment.statistics.items()}
    tilts: dict[Segment, sp.Expr] = {}
    degrees: dict[sp.Symbol, int] = {}
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(term) if factor != 1):
        if base in owners and exponent.is_Integer and exponent > 0 and owners[base][1].kind is Total:
            degrees[base] = int(exponent)
        elif base in owners and owners[base][1].kind is Prod and exponent.is_integer:
            segment, statistic = owners[base]
            tilts[segment] = tilts.get(segment, 1) * power(statistic.term, exponent)
        elif base.free_symbols.isdisjoint(owners):
            for x, rate in terms_in(exponent, *owners).items():
                if x not in owners or owners[x][1].kind is not Total:
                    return None
                segment, statistic = owners[x]
                tilts[segment] = tilts.get(segment, 1) * base ** (rate * statistic.term)
        else:
            return None
    found = []
    for segment in segments:
        own = {s.term: degrees[x] for s, x in segment.statistics.items() if x in degrees}
        if own or segment in tilts:
            tilt = sp.powsimp(sp.S(tilts.get(segment, 1)), combine="exp")
            found.append(_Monomial(segment, tilt, tuple(own), tuple(own.values())))
    return found


def _polynomial(
    formula: sp.Expr, segments: Sequence[Segment]
) -> list[tuple[sp.Expr, list[_Monomial]]] | None:
    """The formula as a sum of coefficients times monomials, if it is one."""
    symbols = [x for segment in segments for x in segment.symbols]
    if any(not s.term.free_symbols.isdisjoint(symbols) for segment in segments for s in segment.statistics):
        return None
    found = []
    for term, coefficient in terms_in(formula, *symbols).items():
        constant, term = _apart_from_constants(term, symbols)
        if (monomials := _monomials(term, segments)) is None:
            return None
        found.append((coefficient * constant, monomials))
    return found


def _apart_from_constants(term: sp.Expr, symbols: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """A product as a constant and factors whose exponents have no constant term."""
    constants, factors = [], []
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if base.free_symbols.isdisjoint(symbols):
            parts = terms_in(exponent, *symbols)
            constants.append(base ** parts.pop(sp.S.One, 0))
            factor = base ** plus(*(times(x, rate) for x, rate in parts.items()))
        factors.append(factor)
    return sp.Mul(*constants), sp.Mul(*factors)


def _product_over(segment: Segment, factor: sp.Expr) -> sp.Expr:
    """∏ factor over the indices."""
    if segment.length.is_Integer:
        return times(*(substitute(factor, {INDEX: segment.low + i}) for i in range(segment.length)))
    if not segment.design.known.given(*between(segment.low, INDEX, segment.high - 1)).is_positive(factor):
        raise _Infinite
    if factor.is_rational_function(INDEX) and factor.free_symbols == {INDEX}:
        found = sp.product(factor, (INDEX, segment.low, segment.high - 1))
        if not found.has(sp.Product):
            return sp.gammasimp(found.rewrite(sp.gamma, piecewise=False))
    return sp.exp(segment.summed(split_logs(sp.log(factor), segment.row.facts)))


class _Moments:
    """Means of monomials, given the scalar variables and the single entries."""

    def __init__(self, design: Design, singles: Sequence[Segment]) -> None:
        self.design, self.of_term = design, cache(self._of_term)
        self.local = frozenset(x for segment in singles for x in segment.symbols)

    def _of_term(self, segment: Segment, term: sp.Expr) -> sp.Expr:
        """The mean of one term, in a case where it is finite or in one where it is not."""
        mean = segment.mean(term)
        if has_infinite_case(mean) and mean.has(sp.Piecewise):
            cases = list(branches(mean, mean.free_symbols, segment.row.facts))
            if any(
                c.involves(INDEX) or not c.expr.free_symbols.isdisjoint(self.local)
                for _, w in cases
                for c in w
            ):
                raise _Infinite
            mean = next(value for value, where in cases if all(map(self.design.holds, where)))
        return mean

    def finite(self, segment: Segment, term: sp.Expr) -> sp.Expr:
        if not is_bounded(mean := self.of_term(segment, term)):
            raise _Infinite
        return mean

    def mean(self, monomial: _Monomial) -> sp.Expr:
        segment, tilt, terms, degrees = monomial
        m, sizes = segment.length, range(sum(degrees) + 1)
        if self.design.is_same(m, 0):
            return sp.S(int(not degrees))

        def moment(group: Degrees) -> sp.Expr:
            return self.finite(segment, times(tilt, *map(power, terms, map(sp.S, group))))

        into, plain = partitions(moment), self.finite(segment, tilt)
        if segment.is_iid:
            sizes = range(min(sum(degrees), m) + 1) if m.is_Integer else sizes
            falling = (times(*(m - i for i in range(k)), power(plain, m - k)) for k in sizes)
            return plus(*(ways * into(degrees, k) for k, ways in zip(sizes, falling, strict=True)))
        if tilt != 1:
            if degrees:
                raise _Infinite
            return _product_over(segment, plain)

        added = partitions(cache(lambda group: segment.summed(sp.expand(cumulant(into, group)))))
        return plus(*(added(degrees, k) for k in sizes))

    def size(self, monomial: _Monomial) -> sp.Expr:
        """A bound on the mean of its absolute value, up to a constant, by Hölder's inequality."""
        segment, tilt, terms, degrees = monomial
        d, found = sum(degrees), power(segment.length, sp.S(sum(degrees)))
        if self.design.is_same(segment.length, 0):
            return sp.S.One
        if tilt != 1:
            found *= power(self.finite(segment, sp.Abs(tilt)), segment.length)
        outer = {*self.design.symbols, *self.local}
        if any(not outer.isdisjoint(e.free_symbols) for e in terms) or not outer.isdisjoint(
            segment.row.parameters
        ):
            even = [d + (d % 2 and not is_nonnegative(segment, term)) for term in terms]
            found *= 1 + plus(
                *(self.finite(segment, power(t, sp.S(e))) for t, e in zip(terms, even, strict=True))
            )
        return segment.summed(found) if INDEX in found.free_symbols else found


def is_nonnegative(segment: Segment, term: sp.Expr) -> bool:
    """Whether that is plain of a term."""
    at_points = (
        (p, substitute(term, dict(zip(segment.entries, p.point, strict=True)))) for p in segment.row.pieces
    )
    return all(segment.row.facts.given(*piece.where).is_nonnegative(value) for piece, value in at_points)


def _is_plainly_nonnegative(
    formula: sp.Expr, polynomial: list[tuple[sp.Expr, list[_Monomial]]], design: Design
) -> bool:
    return design.known.is_nonnegative(formula) or all(
        design.known.is_nonnegative(c)
        and all(is_nonnegative(m.segment, term) for m in monomials for term in (m.tilt, *m.terms))
        for c, monomials in polynomial
    )


def _where_infinite(formula: sp.Expr, summary: Summary, moments: _Moments) -> sp.Expr | None:
    """The mean of a formula that is affine in sums, of its even power, or of an exponential."""
    design, segments = moments.design, [segment for segment in summary.segments if not segment.is_single]
    scale, rest = formula.as_independent(*summary.symbols, as_Add=False)
    is_even = rest.is_Pow and rest.exp.is_even and rest.exp > 0
    base, exponent = rest.as_base_exp() if is_even else (formula, sp.S.One)
    if not (polynomial := _polynomial(base, segments)) or (is_even and not design.known.is_positive(scale)):
        return None
    if not all(design.at_most(1, segment.length) for segment in segments):
        return None
    terms = [statistic.term for segment in segments for statistic in segment.statistics]
    rows, outer = dict.fromkeys(segments, sp.S.Zero), {*design.symbols, *moments.local}
    if any(outer & s.row.parameters for s in summary.segments) or sp.Tuple(*terms).has(*outer):
        return None
    alone = sp.Add(*(coefficient for coefficient, monomials in polynomial if not monomials))
    for coefficient, monomials in (part for part in polynomial if part[1]):
        (segment, tilt, terms, degrees), *others = monomials  # type: ignore[assignment]
        if coefficient.has(*outer) or others or tilt != 1 or degrees != (1,):
            is_one_tilt = len(polynomial) == 1 and all(not m.degrees for m in monomials) and exponent == 1
            is_plain = is_one_tilt and design.known.is_positive(coefficient)
            return sp.oo if is_plain and _is_plainly_nonnegative(formula, polynomial, design) else None
        rows[segment] += coefficient * terms[0]
    # The parts are independent, so none can make up for another.
    means = [moments.of_term(segment, power(term, exponent)) for segment, term in rows.items()]
    if not is_even and alone.has(*outer):
        if design.symbols:
            return None
        if not is_bounded(mean := reduced_mean(design, summary.restored(alone))) and mean not in INFINITE:
            return None
        means.append(mean)
    found = sp.Add(*(mean for mean in means if mean in INFINITE))
    return None if found == 0 or (found is sp.nan and design.symbols) else found


def _has_heavy_term(formula: sp.Expr, segments: Sequence[Segment], moments: _Moments) -> bool:
    """Whether a polynomial ≥ 0, such as a sample variance, grows as xᵈ in one entry, where E|X|ᵈ = ∞."""
    (segment, *others), design = segments, moments.design
    (x, *more), sums = segment.entries, {s.term: t for s, t in segment.statistics.items() if s.kind is Total}
    if others or more or not segment.is_iid or len(sums) < len(segment.statistics):
        return False
    if not design.at_most(1, segment.length) or not design.at_most(2, segment.length):
        return False
    spread = sp.Dummy(nonnegative=True)  # Σ x² is (Σ x)²/m and this much more
    signed = formula.xreplace(
        {sums[x**2]: sums[x] ** 2 / segment.length + spread} if {x, x**2} <= set(sums) else {}
    )
    if not design.known.is_nonnegative(collected(signed, [*sums.values(), spread])):
        return False
    growth = polynomial_in(substitute(formula, {t: t + term for term, t in sums.items()}), x)
    if (
        not growth
        or (top := sp.factor(growth[max(growth)])).has(*sums.values())
        or not design.known.is_positive(top)
    ):
        return False
    return moments.of_term(segment, sp.Abs(x) ** max(growth)) is sp.oo


def _with_cases_as_factors(formula: sp.Expr, symbols: Sequence[sp.Symbol]) -> sp.Expr:
    """The formula with Σ 1[case]·value for each `Piecewise` that has the symbols in its values only."""
    values = {}
    for node in outermost(formula, sp.Piecewise):
        cases = [case.cond for case in node.args]
        if node.has(*symbols) and not sp.Tuple(*cases).has(*symbols) and not node.has(*INFINITE, sp.zoo):
            first = (sp.And(case, *map(sp.Not, cases[:i])) for i, case in enumerate(cases))
            flags = (sp.Piecewise((1, case), (0, True)) for case in first)
            values[node] = plus(*(flag * case.expr for flag, case in zip(flags, node.args, strict=True)))
    return substitute(formula, values)


def _averaged(design: Design, expr: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]] | None:
    """E[expr | the scalar variables and the single entries], and what must be integrable to go on from it."""
    summary = Summary(design, [expr])
    segments, singles = sp.sift(summary.segments, lambda segment: not segment.is_single, binary=True)
    (formula,), moments = summary.formulas, _Moments(design, singles)
    formula = _with_cases_as_factors(formula, [x for segment in segments for x in segment.symbols])
    if not segments and design.where and expr.has(Total, Prod):  # a case in which they are empty
        return summary.restored(formula), []
    if not segments or (polynomial := _polynomial(formula, segments)) is None:
        return None
    try:
        mean = plus(*(times(c, *map(moments.mean, monomials)) for c, monomials in polynomial))
        is_random = moments.local or (design.symbols and design.head.size is None)
        if not is_random or _is_plainly_nonnegative(formula, polynomial, design):
            return summary.restored(mean), []
        sizes = {times(c.as_coeff_Mul()[1], *map(moments.size, monomials)) for c, monomials in polynomial}
        return summary.restored(mean), [summary.restored(size) for size in sp.ordered(sizes)]
    except _Infinite:
        if not design.symbols and not singles and _has_heavy_term(formula, segments, moments):
            return sp.oo, []
        infinite = _where_infinite(formula, summary, moments)
        return None if infinite is None else (infinite, [])


def by_moments(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """The mean of a polynomial in sums, or None for any other formula."""
    cases = random_cases(lambda narrower: _averaged(narrower, expr), design)
    if any(found is None for _, found in cases):
        return None

    def joined(values: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Piecewise(*zip(values, [*(as_condition([w]) for w, _ in cases[:-1]), True], strict=True))

    for i, (_, (_, sizes)) in enumerate(cases):  # type: ignore[misc]
        for size in sizes:
            if not is_bounded(reduced_mean(design, joined([size * int(i == j) for j in range(len(cases))]))):
                return None
    return total([Case(reduced_mean(design, joined([mean for _, (mean, _) in cases])))], design.facts)  # type: ignore[misc]
