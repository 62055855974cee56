"""μₙ → μ weakly if ∫ f dμₙ → ∫ f dμ for every bounded continuous f.

The limit is found by ranked rules: from a family's parameters, part by part, from densities, from moments
and from distribution functions. A rule declines where it cannot tell, and raises `NoLimit` where it shows
that there is none.
"""

from collections.abc import Callable
from functools import cmp_to_key, wraps
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.analysis.large_index import IndexExpander
from bayesmeasure.analysis.tidy import is_zero, tidy
from bayesmeasure.answers.limits import Oscillates, by_signs, limit_of, period_of
from bayesmeasure.convergence.rescaling import NoLimit, by_scheffe, escaping
from bayesmeasure.convergence.tails import Index, free_of, pins
from bayesmeasure.core import (
    FOR_CLOSED_FORM,
    Exhausted,
    LimitError,
    NotIntegrableError,
    Rules,
    UndecidedError,
    allowance,
)
from bayesmeasure.domains import points
from bayesmeasure.measures.densities import comparison
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.summaries import cumulative, moments
from bayesmeasure.measures.terms import (
    Form,
    Law,
    Listed,
    Member,
    Mixture,
    Pieces,
    Power,
    Product,
    canonical_pieces,
    recognised,
)
from bayesmeasure.regions import (
    BRANCHING,
    ROUNDING,
    Facts,
    Piece,
    Unsolved,
    all_smoothed,
    between,
    nodes_in,
    slices,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Continuous, Label, Numerical, substitute
from bayesmeasure.tables import Table

#: WEAK_LIMITS(μₙ, n, facts) is the limit of probability measures. The facts are free of n.
WEAK_LIMITS = Rules[Form | None]()


def rule(rank: int, on: Any = object) -> Callable[[Callable[..., Form | None]], Callable[..., Form | None]]:
    """Enter a rule that also declines where an expansion or an integral is out of reach."""

    def enter(find: Callable[..., Form | None]) -> Callable[..., Form | None]:
        @wraps(find)
        def declining(form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
            try:
                try:
                    return find(form, n, facts)
                except Oscillates as swing:
                    return _along_subsequences(form, n, facts, swing)
            except (Unknown, Unsolved, UndecidedError, LimitError):
                return None

        return WEAK_LIMITS.rule(rank, on)(declining)

    return enter


def weak_limit(form: Form, n: sp.Symbol, facts: Facts) -> Form:
    """The limit. It may raise `NoLimit`, `Split` or `Unknown`."""
    if not form.parameters.isdisjoint(fixed := pins(facts.constraints)):
        form = form.at(fixed)
    if n not in form.parameters:
        return form.changed(conditions=free_of(n, form.conditions))
    if (found := WEAK_LIMITS(form, n, facts)) is None:
        raise Unknown
    return recognised(found.marked(facts.constraints, form.inexact))


def _along_subsequences(form: Form, n: sp.Symbol, facts: Facts, swing: Oscillates) -> Form:
    formulas = sp.Tuple(*(e for piece in form.pieces for e in piece.expressions if not isinstance(e, Label)))
    if (period := period_of(formulas, n, facts)) > 1 and not isinstance(n, _Thinned):
        k = _Thinned()
        return common_limit([weak_limit(form.at({n: period * k + r}), k, facts) for r in range(period)])
    # A point mass, or a member of a family, is told from the others by each of its parameters.
    if form.law or (isinstance(form, Listed) and len(form.rows) == 1):
        values = points.flatten(list(form.law.params.values())) if form.law else form.pieces[0].point
        is_inner = form.law is None or all(
            facts.holds(c._replace(relation=">") if c.relation == ">=" else c)
            for value in swing.values
            for c, _, _ in form.law.family.requirements(
                **{name: value if n in sp.S(v).free_symbols else v for name, v in form.law.params.items()}
            )
        )
        if is_inner and sum(n in value.free_symbols for value in values) == 1:
            raise NoLimit("There is no weak limit, since a parameter of the laws swings for ever.")
    raise Unknown


class _Thinned(Index):
    """The index of a subsequence."""


def common_limit(limits: list[Form]) -> Form:
    """The limit of a sequence whose subsequences have these limits."""
    for other in limits[1:]:
        verdict = comparison.equal(limits[0], other) if other.dimension == limits[0].dimension else None
        if verdict is None or (verdict.status == "refuted" and not other.parameters | limits[0].parameters):
            raise NoLimit("There is no weak limit, since two subsequences have different ones.")
        if verdict.status == "refuted":
            raise NoLimit("There is no weak limit for all values of the symbols: two subsequences differ.")
        if verdict.status == "undecided":
            raise Unknown
    return limits[0]


@rule(10, on=Member)
def by_parameters(form: Member, n: sp.Symbol, facts: Facts) -> Form | None:
    """A family depends continuously on its parameters, where they are valid."""

    def moved(value: Any) -> Any:
        return tuple(map(moved, value)) if isinstance(value, tuple) else limit_of(value, n, facts)

    params = {name: moved(value) for name, value in form.law.params.items()}
    if sp.Tuple(*points.flatten(list(params.values()))).has(sp.oo, -sp.oo, sp.nan, sp.zoo):
        return None
    signs = IndexExpander.of(sp.S.One, n, facts)
    needs = (c for c, _, _ in form.law.family.requirements(**params) if not facts.holds(c))
    if not all(c.relation != "integer" and signs.holds(c.condition()) for c in needs):
        return None
    return Member(Law(form.law.family, params))


@rule(10, on=Product | Power)
def factor_by_factor(form: Product | Power, n: sp.Symbol, facts: Facts) -> Form | None:
    if not isinstance(form.dimension, int) or not form.normalised:
        return None
    if isinstance(form, Power) and not form.columns:
        return Power(weak_limit(form.factor, n, facts), form.count)
    return combining.multiplied([weak_limit(factor, n, facts) for factor in form.factors])


@rule(10, on=Mixture)
def part_by_part(form: Mixture, n: sp.Symbol, facts: Facts) -> Form | None:
    """A part whose weight vanishes does not matter, wherever it goes."""
    signs, parts = IndexExpander.of(sp.S.One, n, facts), []
    for c, part in form.terms:
        if not signs.sign(weight := limit_of(c * part.mass, n, facts), only_zero=True):
            continue
        pieces = [] if part.normalised else [piece.times(1 / part.mass) for piece in part.pieces]
        whole = Pieces(pieces, part.dimension, form.conditions, normalised=True) if pieces else part
        try:
            parts.append(combining.scaled(weak_limit(whole, n, facts), weight))
        except NoLimit as failure:
            if failure.args != escaping().args:  # two parts may swing in step, and leave their sum at rest
                return None
            raise
    terms = combining.gathered_terms([term for part in parts for term in combining.terms_of(part)])
    return combining.summed([combining.scaled(part, c) for c, part in terms]).changed(normalised=True)


def _by_densities(pieces: list[Piece], form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
    known = facts.given(*form.conditions)
    found = by_scheffe(all_smoothed(pieces, known, weight=False, point=False), n, facts, known)
    return None if found is None else Pieces(found, form.dimension, facts.constraints, normalised=True)


@rule(30)
def by_densities(form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
    return _by_densities(list(form.pieces), form, n, facts)


@rule(40)
def by_chebyshev(form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
    """A law whose variance vanishes follows its mean. One whose variance is all it can be has two points."""
    if form.dimension != 1 or not is_closed(variance := searched(lambda: moments.covariance(form, 0, 0))):
        return None
    spread, mean = (limit_of(value, n, facts) for value in (variance, moments.moment(form, sp.S.One)))
    if spread == 0 and mean.is_infinite:
        raise escaping()
    if spread == 0:
        return Listed(Table.of([points.key(mean)], [1]), normalised=True)
    low, high = form.law.family.support(**form.law.params) if form.law else (-sp.oo, sp.oo)
    if sp.Tuple(low, high).has(n, sp.oo, -sp.oo) or not is_zero(spread - (mean - low) * (high - mean), facts):
        return None
    weights = [tidy(gap / (high - low), facts) for gap in (high - mean, mean - low)]
    return Listed(Table.of([points.key(low), points.key(high)], weights), normalised=True)


@rule(20, on=Member)
def by_the_moments_of_a_family(form: Member, n: sp.Symbol, facts: Facts) -> Form | None:
    """They have closed forms, so this comes before the search for a frame."""
    return by_chebyshev(form, n, facts)


def searched(find: Callable[[], sp.Expr]) -> sp.Expr:
    """A formula that is worth a search, and NaN if none is found."""
    try:
        with allowance(FOR_CLOSED_FORM):
            return find()
    except (Exhausted, NotIntegrableError):
        return sp.nan


def is_closed(expr: sp.Expr) -> bool:
    return not expr.has(Numerical, sp.nan)


class _Stretch(NamedTuple):
    low: sp.Expr
    high: sp.Expr
    value: sp.Expr


@rule(50)
def by_distribution_functions(form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
    """Fₙ → F at almost every point is enough, since they are monotone."""
    if form.dimension != 1:
        return None
    x, real = Continuous("x"), sp.Dummy(real=True)
    F = substitute(searched(lambda: cumulative.cdf(form, real)), {real: x})
    stretches = [
        _Stretch(part.low.value, part.high.value, smooth)
        for value, where in by_signs(lambda known: limit_of(F, n, known), facts, {x})
        for smooth, more in branches(value, {x}, facts.given(*where))
        for part in slices((*where, *more), x, facts)
        if all(IndexExpander.of(F, n, facts).holds(c.condition()) for c in part.where)
    ]
    if any(nodes_in([s.value], (*BRANCHING, *ROUNDING), {x}) or s.value.has(sp.nan) for s in stretches):
        return None
    return _with_distribution_function(stretches, x, facts)


def _with_distribution_function(stretches: list[_Stretch], x: Continuous, facts: Facts) -> Form:
    m = Index()
    signs = IndexExpander.of(m, m, facts)

    def order(a: _Stretch, b: _Stretch) -> int:
        return -1 if a.low is -sp.oo else 1 if b.low is -sp.oo else signs.sign(a.low - b.low)

    def near(stretch: _Stretch, end: sp.Expr, side: int) -> sp.Expr:
        place = -side * m if end.is_infinite else end + sp.S(side) / m
        return limit_of(substitute(stretch.value, {x: place}), m, facts)

    stretches = sorted(stretches, key=cmp_to_key(order))
    if not stretches or (stretches[0].low, stretches[-1].high) != (-sp.oo, sp.oo):
        raise Unknown
    if signs.sign(near(stretches[-1], sp.oo, -1) - near(stretches[0], -sp.oo, 1) - 1, only_zero=True):
        raise escaping()
    pieces = []
    for low, high, value in stretches:
        where = between(low, x, high)
        if (density := tidy(value.diff(x), facts.given(*between(low, x, high, strict=True)))) != 0:
            pieces.append(Piece((x,), where, density, (x,)))
    for left, right in pairwise(stretches):
        if signs.sign(left.high - right.low, only_zero=True):
            raise Unknown
        if signs.sign(jump := near(right, right.low, 1) - near(left, left.high, -1), only_zero=True):
            pieces.append(Piece((), (), jump, (right.low,)))
    return Pieces(pieces, 1, facts.constraints, normalised=True)


@rule(60)
def by_the_density_of_the_point(form: Form, n: sp.Symbol, facts: Facts) -> Form | None:
    if all(piece.point == piece.variables for piece in form.pieces):
        return None
    return _by_densities(canonical_pieces(form), form, n, facts)
