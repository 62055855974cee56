"""The mean of a formula on a design, by the first route that gives it."""

import math
from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from bayesmeasure.analysis.tidy import tidy
from bayesmeasure.answers import total
from bayesmeasure.core import NotIntegrableError, Rules
from bayesmeasure.integration import integrate
from bayesmeasure.measures import families
from bayesmeasure.regions import Case, Piece, between, linear, nonnegative, terms_in
from bayesmeasure.regions.branches import branches
from bayesmeasure.samples.cases import as_formula
from bayesmeasure.samples.conditioning import symmetrised
from bayesmeasure.samples.design import Design, Irreducible, in_cases
from bayesmeasure.samples.moments import by_moments, is_nonnegative
from bayesmeasure.samples.reduction import has_density, reduced_mean
from bayesmeasure.samples.summary import INDEX, Segment, Summary, is_bounded, summed
from bayesmeasure.samples.sums import law_of_terms
from bayesmeasure.symbolic import (
    Continuous,
    Discrete,
    Entry,
    Prod,
    Ranged,
    Ranked,
    Total,
    Vector,
    build,
    new_index,
    outermost,
    plus,
    power,
    substitute,
    times,
)

#: The chances that a sum of counts is 0, 1, 2, … are worked out up to this number.
_LARGEST_COUNT = 60
#: The families of counts whose sums have a formula.
_CLOSED = (families.Poisson, families.Binomial, families.Geometric, families.NegativeBinomial)

#: MEANS(design, formula) is its mean. A route declines with None, or with `Irreducible`, which says why.
MEANS = Rules[sp.Expr]()
MEANS.rule(10)(by_moments)
MEANS.rule(50)(reduced_mean)


def mean_of(design: Design, expr: sp.Expr) -> sp.Expr:
    """E[expr], or `Open`."""
    refusals = []
    for route in MEANS:
        try:
            if (found := route(design, expr)) is not None:
                return found
        except Irreducible as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _indicator(condition: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, condition), (0, True))


def _as_product(design: Design, condition: sp.Basic) -> sp.Expr | None:
    """The indicator of an event about extremes: the maximum is below c exactly when each term is."""
    if not (nodes := outermost(condition, Ranged)):
        return _indicator(condition)
    if isinstance(condition, sp.And | sp.Or):
        parts = [_as_product(design, part) for part in condition.args]
        if None in parts:
            return None
        return times(*parts) if isinstance(condition, sp.And) else 1 - times(*(1 - part for part in parts))  # type: ignore[operator]
    (node, *others), y = nodes, sp.Dummy(real=True)
    if others or not isinstance(node, Ranked) or not isinstance(condition, sp.Le | sp.Lt | sp.Ge | sp.Gt):
        return None
    line = linear((condition.gts - condition.lts).xreplace({node: y}), y)
    if not line or line[0].free_symbols or line[1].has(*design.plates):
        return None
    is_least, rises = design.is_same(node.rank, 1), line[0] > 0
    if not is_least and not design.is_same(node.rank, node.length):
        return None
    holds = substitute(condition, {node: node.at(INDEX)})
    everyone = Prod.of(_indicator(holds if is_least == rises else ~holds), INDEX, node.low, node.high)
    return everyone if is_least == rises else 1 - everyone


@MEANS.rule(20)
def of_an_event_about_extremes(design: Design, expr: sp.Expr) -> sp.Expr | None:
    if not isinstance(expr, sp.Piecewise) or len(expr.args) != 2 or expr.args[1] != (0, True):
        return None
    value, condition = expr.args[0]
    if not condition.has(Ranked) or (indicator := _as_product(design, condition)) is None:
        return None
    return by_moments(design, value * indicator)


@MEANS.rule(30)
def term_by_term(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """The mean of a sum whose parts need different statistics, if each part has a finite one."""
    parts: dict[frozenset[sp.Basic] | None, sp.Expr] = {}
    for term, c in terms_in(expr, *design.own).items():
        nodes = None if term == 1 else frozenset(outermost(term, Ranged))
        parts[nodes] = parts.get(nodes, 0) + c * term
    if len(parts) < 2 + (None in parts and not any(map(_shares_entries, outermost(expr, Total)))):
        return None
    with suppress(NotIntegrableError):
        means = [mean_of(design, part) for part in parts.values()]
        return total([Case(plus(*means))], design.facts) if all(map(is_bounded, means)) else None
    return None


def _shares_entries(node: Total) -> bool:
    return any(
        INDEX in inner.free_symbols and inner != Entry(inner.args[0], INDEX)
        for inner in outermost(node.at(INDEX))
    )


def _one_sum(design: Design, expr: sp.Expr) -> tuple[sp.Expr, sp.Symbol, Segment, sp.Expr] | None:
    """A formula in one sum of like terms and in the scalars: the formula, its symbol, segment and term."""
    if len(nodes := outermost(expr)) != 1 or not isinstance(nodes[0], Total):
        return None
    summary = Summary(design, [expr])
    if len(segments := summary.segments) != 1 or len(segments[0].statistics) != 1 or not segments[0].is_iid:
        return None
    ((statistic, symbol),) = segments[0].statistics.items()
    return summary.formulas[0], symbol, segments[0], statistic.term


def _eventually(formula: sp.Expr, t: sp.Symbol, design: Design) -> tuple[int, sp.Expr] | None:
    """A small whole number c such that the formula is constant for t ≥ c + 1, and that constant."""
    lines = [linear(test.lhs - test.rhs, t) for test in formula.atoms(sp.Rel) if test.has(t)]
    if not lines or not all(line and line[0].is_number and line[1].is_number for line in lines):
        return None
    last = max(0, *(math.floor(float(-line[1] / line[0]) + 0.5) for line in lines))  # type: ignore[index]
    beyond = {value for value, _ in branches(formula, {t}, design.known.given(nonnegative(t - last - 1)))}
    return None if last > _LARGEST_COUNT or len(beyond) != 1 or (far := beyond.pop()).has(t) else (last, far)


@MEANS.rule(40)
def by_generating_function(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """P(S = s) for a sum of counts is the coefficient of zˢ in G(z)ᵐ, and needs only the first s of G."""
    if not expr.has(sp.Piecewise) or (found := _one_sum(design, expr)) is None:
        return None
    formula, t, segment, term = found
    if (eventually := _eventually(formula, t, design)) is None:
        return None
    (last, far), m = eventually, segment.length
    law = law_of_terms(segment, term)
    is_count = all(p.point[0].is_integer for p in law.pieces) and is_nonnegative(segment, term)
    is_closed = (law.size or 3) < 3 or (law.law and law.law.family in _CLOSED)
    if m.is_Integer or is_closed or not is_count:
        return None
    none, *chances = (segment.mean(_indicator(sp.Eq(term, s))) for s in range(last + 1))
    gains = [substitute(formula, {t: sp.Integer(s)}) - far for s in range(last + 1)]
    row, parts = [sp.S.One, *[sp.S.Zero] * last], [far]
    for r in range(last + 1):  # the number of terms that are not 0; row is the law of their sum
        ways = (
            _indicator(sp.Eq(m, r))
            if none == 0
            else _indicator(m >= r) * build(sp.binomial, m, r) * power(none, m - r)
        )
        parts.append(ways * sp.Add(*(gain * chance for gain, chance in zip(gains, row, strict=True))))
        row = [
            sp.expand(sp.Add(*(row[s - j] * chances[j - 1] for j in range(1, s + 1))))
            for s in range(last + 1)
        ]
    return total([Case(reduced_mean(design, part)) for part in parts], design.facts)


def _with_signs(design: Design, expr: sp.Expr) -> sp.Expr:
    """The formula in statistics, with a positive symbol for each whose terms are almost surely positive."""
    summary, signed = Summary(design, [expr]), {}
    for segment in summary.segments:
        terms = segment.entries if segment.is_single else [s.term for s in segment.statistics]
        for x, term in zip(segment.symbols, terms, strict=True):
            if is_nonnegative(segment, term) and segment.mean(_indicator(sp.Eq(term, 0))) == 0:
                signed[x] = sp.Dummy(positive=True)
    return summary.formulas[0].xreplace(signed)


def _is_never_zero(design: Design, divisor: sp.Expr) -> bool:
    """Whether it is positive, or a ratio of polynomials in entries that have a density."""
    summary = Summary(design, [divisor])
    is_algebraic = summary.formulas[0].is_rational_function(*summary.symbols) and all(
        has_density(segment.row) and statistic.term.is_rational_function(*segment.entries)
        for segment in summary.segments
        for statistic in segment.statistics
    )
    return (is_algebraic and not divisor.has(*design.symbols)) or design.known.is_positive(
        _with_signs(design, divisor)
    )


@MEANS.rule(45)
def by_symmetry(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """E[X₀ / S] = E[X̄ / S] = 1/n for terms ≥ 0, whatever the law of their sum S."""
    divisors = [p.base for p in expr.atoms(sp.Pow) if p.exp.is_negative and p.base.has(Total)]
    sums = outermost(sp.Tuple(*divisors))
    if not divisors or not all(isinstance(node, Total) for node in sums):
        return None

    def averaged(formula: sp.Expr) -> sp.Expr | None:
        average, terms = symmetrised(design, formula, sums)
        average = (summary := Summary(design, [average])).restored(sp.cancel(summary.formulas[0]))
        return reduced_mean(design, average) if terms and not average.has(Ranged) else None

    def has_one_sign(formula: sp.Expr) -> bool:
        """Whether permuting the entries keeps the sign. Then the average is integrable only if it is."""
        moving = [f for f in sp.Mul.make_args(formula) if not set(outermost(f)) <= set(sums)]
        return design.known.is_nonnegative(_with_signs(design, sp.Mul(*moving)))

    def is_integrable(part: sp.Expr) -> bool:
        found = averaged(part) if not set(outermost(part)) <= set(sums) else None
        return found is not None and has_one_sign(part) and is_bounded(found)

    if (mean := averaged(expr)) is None or not all(_is_never_zero(design, divisor) for divisor in divisors):
        return None
    exists = (
        has_one_sign(expr) or is_integrable(expr**2) or all(map(is_integrable, terms_in(expr, *design.own)))
    )
    return mean if exists else None


@MEANS.rule(60)
def of_uniform_terms(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """Against the density Σₖ (−1)ᵏ C(m, k) (x − k)₊^(m−1) / (m − 1)!, for a symbolic number m of terms."""
    if expr.has(*design.symbols) or (found := _one_sum(design, expr)) is None:
        return None
    formula, t, segment, term = found
    law, m = law_of_terms(segment, term).law, segment.length
    if not law or law.family is not families.Uniform or m.is_Integer or not design.at_most(1, m):
        return None
    low, high = law.params["low"], law.params["high"]
    if (low + high).has(*design.symbols):
        return None
    k, x = Discrete("k"), Continuous("x")
    value = substitute(formula, {t: m * low + (high - low) * x})
    weight = times(power(x - k, m - 1), 1 / build(sp.factorial, m - 1))
    if (eventually := _eventually(value, x, design)) is None:
        region = (*between(0, k, m - 1), *between(k, x, m, strict=True))
        piece = Piece((k, x), region, build(sp.binomial, m, k) * weight)
        return total(integrate(piece, (-1) ** k * value, design.facts), design.facts)
    last, far = eventually
    cases = [Case(far)]
    for j in map(sp.Integer, range(last + 1)):  # the density's formula is 0 beyond m, as it should be
        piece = Piece((x,), between(j, x, last + 1, strict=True), substitute(weight, {k: j}))
        ways = (-1) ** j * sp.expand_func(sp.binomial(m, j))
        cases += [Case(ways * part, where) for part, where in integrate(piece, value - far, design.facts)]
    return total(cases, design.facts)


def one_for_all(design: Design, expr: sp.Expr, given: Sequence[sp.Expr] = ()) -> sp.Expr | None:
    """A formula with the same mean given these, in which a factor Σⱼ g(Xⱼ) has become m · g(X₀).

    That needs the rest to be symmetric in the m entries.
    """

    def single(term: sp.Expr) -> sp.Expr:
        for node in (factor for factor in sp.Mul.make_args(term) if isinstance(factor, Total)):
            within = Summary(design, [node, term / node, *given]).within(node)
            is_symmetric = len(within) == 1 and within[0].is_iid and not node.length.has(*design.own)
            if is_symmetric and is_bounded(mean_of(design, node.at(node.low))):
                return (
                    term / node * node.length * node.at(node.low)
                    if design.at_most(1, node.length)
                    else sp.S.Zero
                )
        return term

    if any(isinstance(generator, Vector) for generator in given):
        return None
    simpler = plus(*(c * single(term) for term, c in terms_in(expr, *design.own).items()))
    return simpler if simpler.count(Total) < expr.count(Total) else None


@MEANS.rule(80)
def by_one_term(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """It takes one product at a time, since parts with no mean could cancel in a sum."""
    simpler = one_for_all(design, expr) if len(terms_in(expr, *design.own).keys() - {1}) == 1 else None
    return found if simpler is not None and is_bounded(found := mean_of(design, simpler)) else None


@MEANS.rule(90)
def index_by_index(design: Design, expr: sp.Expr) -> sp.Expr | None:
    """E Σⱼ g = Σⱼ E g, for terms that may share entries."""
    scale, node = expr.as_independent(*design.own, as_Add=False)
    if not isinstance(node, Total) or node.length.has(*design.own):
        return None
    j = new_index()
    mean = in_cases(mean_of, as_formula, design.given(*between(node.low, j, node.high - 1)), node.at(j))
    return (
        tidy(scale * summed(mean, j, node.low, node.high, design), design.facts) if is_bounded(mean) else None
    )
