"""The classical series Σ zᵏ/k! · ∏ Γ(±k + c)^±1: exponential, binomial, Vandermonde's, Gauss's.

A polynomial factor is written in falling factorials, since k(k − 1)…(k − j + 1)/k! = 1/(k − j)! leaves
a series of the same kind. So each kind gives its j-th factorial moment.
"""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.tidy import integer_gap
from bayesmeasure.integration.closed_form.beta import beta_function
from bayesmeasure.integration.closed_form.cases import Declined, holds, is_infinite, is_whole
from bayesmeasure.integration.closed_form.registry import ELEMENTARY_SERIES, SPECIAL_SERIES
from bayesmeasure.integration.closed_form.series.summand import Line, Series
from bayesmeasure.integration.closed_form.series.telescoping import (
    diverging,
    falling_factorials,
    is_within_radius,
    leading,
)
from bayesmeasure.regions import positive, zero
from bayesmeasure.symbolic import build, exp, factored, fold, power

_ZERO, _ONE = sp.S.Zero, sp.S.One
_LONGEST_HEAD = 24


class Kind(NamedTuple):
    """What is known of a series over all k ≥ 0, given j, the order of the falling factorial in it."""

    moment: Callable[[int], sp.Expr]
    #: The share of the moment that comes from k ≥ m (`upper`) or from k < m, for m > j.
    share: Callable[[int, sp.Expr, bool], sp.Expr] | None = None


def _gamma(z: sp.Expr) -> sp.Expr:
    return build(sp.gamma, fold(z))


def _falling(n: sp.Expr, j: int) -> sp.Expr:
    return sp.Mul(*(n - i for i in range(j)))


def _beta_share(a: sp.Expr, b: sp.Expr, x: sp.Expr, upper: bool) -> sp.Expr:
    a, b = fold(a), fold(b)
    part = build(sp.betainc, a, b, 0, factored(x)) if upper else build(sp.betainc, b, a, 0, factored(1 - x))
    return part / beta_function(a, b)


def exponential(series: Series) -> Kind | sp.Expr | None:
    """Σ zᵏ/k! = eᶻ."""
    z = series.ratio

    def share(j: int, m: sp.Expr, upper: bool) -> sp.Expr:
        return build(sp.lowergamma if upper else sp.uppergamma, fold(m - j), z) / _gamma(m - j)

    return Kind(
        lambda j: series.geometric_at(sp.S(j)) * exp(z), share if series.facts.is_nonnegative(z) else None
    )


def bessel(series: Series, c: sp.Expr) -> Kind | sp.Expr | None:
    """Σ zᵏ/(k! Γ(k + c)) = z^((1−c)/2) I_(c−1)(2√z)."""
    if not holds(positive(z := series.ratio), series.facts):
        return None
    return Kind(
        lambda j: (
            series.geometric_at(sp.S(j)) * power(z, (1 - c - j) / 2) * sp.besseli(c + j - 1, 2 * sp.sqrt(z))
        )
    )


def binomial(series: Series, top: sp.Expr) -> Kind | sp.Expr | None:
    """Σ aᵏ bⁿ⁻ᵏ/(k! (n − k)!) = (a + b)ⁿ/n!, where top = n + 1."""
    n, facts = fold(top - 1), series.facts
    if not (is_whole(n, facts) and facts.is_nonnegative(n)):
        return None
    rising = [(base, line) for base, line in series.geometric if not line.slope.is_negative]
    falling = [(base, line) for base, line in series.geometric if line.slope.is_negative]
    a = sp.Mul(*(power(base, line.slope) for base, line in rising))
    b = sp.Mul(*(power(base, -line.slope) for base, line in falling))
    scale = sp.Mul(*(power(base, line.at(n)) for base, line in falling)) / _gamma(top)
    both = factored(a + b)

    def moment(j: int) -> sp.Expr:
        if not facts.is_nonnegative(n - j) and holds(zero(both), facts) and holds(positive(j - n), facts):
            return _ZERO
        start = sp.Mul(*(power(base, line.at(sp.S(j))) for base, line in rising))
        return scale * start * _falling(n, j) * power(both, fold(n - j))

    def share(j: int, m: sp.Expr, upper: bool) -> sp.Expr:
        return (
            _beta_share(m - j, top - m, a / both, upper)
            if holds(positive(top - m), facts)
            else sp.Integer(not upper)
        )

    is_a_law = facts.is_nonnegative(a) and facts.is_nonnegative(b) and facts.is_positive(both)
    return Kind(moment, share if is_a_law else None)


def negative_binomial(series: Series, r: sp.Expr) -> Kind | sp.Expr | None:
    """Σ Γ(k + r) zᵏ/k! = Γ(r) (1 − z)^(−r) for |z| < 1."""
    z = series.ratio
    if not series.facts.is_positive(r):
        return None
    if not is_within_radius(z, series):
        return diverging(series) if series.high is sp.oo else None
    return Kind(
        lambda j: series.geometric_at(sp.S(j)) * _gamma(r + j) * power(factored(1 - z), fold(-r - j)),
        (lambda j, m, upper: _beta_share(m - j, r + j, z, upper)) if series.facts.is_nonnegative(z) else None,
    )


def gauss(series: Series, a: sp.Expr, b: sp.Expr, c: sp.Expr) -> Kind | sp.Expr | None:
    """Σ Γ(k + a) Γ(k + b)/(k! Γ(k + c)) = Γ(a) Γ(b) Γ(c − a − b)/(Γ(c − a) Γ(c − b)) for c > a + b."""
    if not (
        series.facts.is_zero(series.ratio - 1) and series.facts.is_positive(a) and series.facts.is_positive(b)
    ):
        return None
    if not holds(positive(fold(c - a - b - leading(series)[0])), series.facts):
        return diverging(series) if series.high is sp.oo else None
    scale = series.geometric_at(_ZERO) / (_gamma(c - a) * _gamma(c - b))
    return Kind(lambda j: scale * _gamma(a + j) * _gamma(b + j) * _gamma(c - a - b - j))


def beta_binomial(series: Series, a: sp.Expr, far: sp.Expr, top: sp.Expr) -> Kind | sp.Expr | None:
    """Σ Γ(k + a) Γ(n − k + b)/(k! (n − k)!) = B(a, b) Γ(a + b + n)/n!, where top = n + 1 and far = n + b."""
    n, facts = fold(top - 1), series.facts
    b = fold(far - n)
    if not (
        facts.is_zero(series.ratio - 1) and is_whole(n, facts) and all(map(facts.is_positive, (a, b, top)))
    ):
        return None
    scale = series.geometric_at(_ZERO) * _gamma(a + far) / _gamma(top)
    return Kind(lambda j: scale * _falling(n, j) * beta_function(fold(a + j), b))


def vandermonde(series: Series, c: sp.Expr, first: sp.Expr, second: sp.Expr) -> Kind | sp.Expr | None:
    """Σ 1/(k! (m − k)! (n − k)! Γ(k + c)) = Γ(m + n + c)/(m! n! Γ(m + c) Γ(n + c))."""
    m, n, facts = fold(first - 1), fold(second - 1), series.facts
    if not (facts.is_zero(series.ratio - 1) and all(is_whole(z, facts) for z in (m, n, c))):
        return None
    sizes = [first, second, fold(m + c), fold(n + c)]
    if not all(holds(positive(z), facts) for z in sizes):
        return _ZERO
    scale = series.geometric_at(_ZERO) / sp.Mul(*map(_gamma, sizes))

    def moment(j: int) -> sp.Expr:
        if not holds(positive(fold(m + n + c - j)), facts):
            return _ZERO
        return scale * _falling(m, j) * _falling(n, j) * _gamma(m + n + c - j)

    return Kind(moment)


#: How many Γ(k + ·) are above and below the line, besides k!, and then how many Γ(· − k).
_KINDS: dict[tuple[int, ...], Callable[..., Kind | sp.Expr | None]] = {
    (0, 0, 0, 0): exponential,
    (0, 1, 0, 0): bessel,
    (0, 0, 0, 1): binomial,
    (1, 0, 0, 0): negative_binomial,
    (2, 1, 0, 0): gauss,
    (1, 0, 1, 1): beta_binomial,
    (0, 1, 0, 2): vandermonde,
}


def _vanishes_beyond(series: Series, end: sp.Expr, side: int) -> bool:
    """Whether a 1/Γ makes every term 0 above (side 1) or below (side −1) `end`."""
    if isinstance(end, sp.Min if side > 0 else sp.Max):
        return all(_vanishes_beyond(series, arg, side) for arg in end.args)
    return bool(end.is_infinite) or any(
        n < 0 and line.slope == -side and is_whole(line.offset, series.facts)
        and series.facts.is_nonnegative(-line.at(end + side))
        for line, n in series.gammas.items()
    )  # fmt: skip


def _anchored(series: Series) -> list[Series]:
    """The series with its index moved so that a factor is 1/k!, in each way; those that start at 0 first."""
    moved = [
        series.moved(fold(line.slope * (1 - line.offset)), int(line.slope))
        for line, n in series.gammas.items()
        if n < 0 and is_whole(line.offset, series.facts)
    ]
    return sorted(moved, key=lambda anchored: anchored.low != 0)


def _kind_of(series: Series) -> Kind | sp.Expr | None:
    gammas = dict(series.gammas)
    gammas[Line(_ONE, _ONE)] += 1
    groups = [
        [line.offset for line, n in gammas.items() if line.slope == slope for _ in range(side * n)]
        for slope in (1, -1)
        for side in (1, -1)
    ]
    kind = _KINDS.get(tuple(map(len, groups)))
    return kind(series, *(offset for group in groups for offset in group)) if kind else None


def _left_out(series: Series) -> list[sp.Expr] | None:
    """The k ≥ 0 outside the range whose terms may not be 0, if they are few."""
    ks: list[sp.Expr] = []
    if not _vanishes_beyond(series, series.low, -1):
        if not (series.low.is_Integer and series.low <= _LONGEST_HEAD):
            return None
        ks += map(sp.Integer, range(series.low))
    if not _vanishes_beyond(series, series.high, 1):
        ends = (line for line, n in series.gammas.items() if n < 0 and line.slope == -1)
        gaps = [gap for line in ends if (gap := integer_gap(line.offset - 1, series.high)) is not None]
        if not gaps or min(gaps) > _LONGEST_HEAD:
            return None
        ks += [series.high + 1 + i for i in range(min(gaps))]
    return ks


def _summed(series: Series, *, in_part: bool) -> sp.Expr | None:
    if series.lines or not all(line.slope in (1, -1) for line in series.gammas):
        return None
    for anchored in _anchored(series):
        left_out = _left_out(anchored)
        if (left_out is None) != in_part or (kind := _kind_of(anchored)) is None:
            continue
        if not isinstance(kind, Kind):
            return kind
        moments = falling_factorials(anchored.polynomial).items()
        if left_out is not None:
            return sp.Add(*(c * kind.moment(j) for j, c in moments), *(-anchored.at(k) for k in left_out))
        if kind.share:
            return sp.Add(
                *(c * kind.moment(j) * _share_of_range(anchored, kind.share, j) for j, c in moments)
            )
    return None


def _share_of_range(series: Series, share: Callable[[int, sp.Expr, bool], sp.Expr], j: int) -> sp.Expr:
    def beyond(m: sp.Expr, upper: bool) -> sp.Expr:
        return share(j, m, upper) if holds(positive(m - j), series.facts) else sp.Integer(upper)

    if _vanishes_beyond(series, series.high, 1):
        return beyond(series.low, True)
    below = _ZERO if _vanishes_beyond(series, series.low, -1) else beyond(series.low, False)
    return beyond(series.high + 1, False) - below


@ELEMENTARY_SERIES.rule(20)
def complete(series: Series) -> sp.Expr | None:
    """A whole series, or all but a few of its terms."""
    return _summed(series, in_part=False)


@SPECIAL_SERIES.rule(20)
def incomplete(series: Series) -> sp.Expr | None:
    """A head or a tail, by incomplete Gamma and Beta functions."""
    return _summed(series, in_part=True)


@SPECIAL_SERIES.rule(30)
def every_other_term(series: Series) -> sp.Expr | None:
    """Σ f(2k + c) = ½ Σ (1 + (−1)^(m−c)) f(m), which gives cosh and sinh."""
    if series.lines or not series.gammas or not all(line.slope in (2, -2) for line in series.gammas):
        return None
    if not all(series.facts.is_nonnegative(base) for base, _ in series.geometric):
        return None
    half, last = sp.S.Half, 2 * series.high
    # Up to ⌊n/2⌋, m may run up to n: if that adds a term, it is one of those that cancel.
    exact = 2 * series.high.replace(sp.floor, lambda u: u).replace(sp.ceiling, lambda u: u)
    is_floor = exact != last and series.high in (sp.floor(exact / 2), -sp.ceiling(-exact / 2))
    if is_floor and series.facts.is_integer(exact):
        last = exact
    every = series.but(
        polynomial={k: c * half**k for k, c in series.polynomial.items()},
        geometric=tuple((base, Line(line.slope * half, line.offset)) for base, line in series.geometric),
        gammas={Line(line.slope * half, line.offset): n for line, n in series.gammas.items()},
        low=2 * series.low,
        high=last,
    )
    parts = [complete(every), complete(every.but(geometric=(*every.geometric, (-_ONE, Line(_ONE, _ZERO)))))]
    if any(part is None or is_infinite(part) for part in parts):
        raise Declined
    return sp.Add(*parts) / 2
