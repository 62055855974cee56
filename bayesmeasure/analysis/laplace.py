"""Laplace's method: as N → ∞, all of ∫ h(x) exp(N·ℓ(x)) dx comes from where ℓ is greatest.

If ℓ ≈ ℓ* − d·tᵠ and h ≈ c·tᵖ at the distance t on one side of that point, this side gives

    c · Γ((p + 1)/q) / (q · (N·d)^((p + 1)/q)) · exp(N·ℓ*).
"""

from typing import NamedTuple

import sympy as sp

from bayesmeasure.analysis.asymptotics import diverges
from bayesmeasure.analysis.expansions import LOG, UNIT, Expander, Monomial, Series, Unknown, X, monomial_times
from bayesmeasure.regions import (
    BRANCHING,
    ROUNDING,
    Facts,
    Unsolved,
    between,
    bound_of,
    nodes_in,
    shape_of,
    terms_in,
    zero,
)
from bayesmeasure.regions.solve import solve
from bayesmeasure.symbolic import Axis, Continuous, Numerical, power, substitute

#: The integral must converge at this N. It then does at every larger one.
_LARGE = 50


class Approximation(NamedTuple):
    """The integral is scale · (the sum of the terms + O(error))."""

    scale: sp.Expr
    terms: sp.Expr
    error: sp.Expr


def _split(integrand: sp.Expr, x: sp.Symbol, n: sp.Symbol, inside: Facts) -> tuple[sp.Expr, ...]:
    """(constant, h, N, ℓ), where h and ℓ are free of n."""
    shape = shape_of(integrand, x, inside)
    h, rates = sp.S.One, dict[sp.Expr, sp.Expr]()
    for is_power, parts in ((True, shape.powers), (False, shape.exponent)):
        for base, exponent in parts.items():
            if n in base.free_symbols:
                raise Unknown
            for N, c in terms_in(exponent, n).items():
                if N == 1:
                    h *= power(base, c) if is_power else sp.exp(c * base)
                elif is_power and not inside.is_positive(base):
                    raise Unknown
                else:
                    rates[N] = rates.get(N, 0) + c * (sp.log(base) if is_power else base)
    if len(rates) != 1:
        raise Unknown
    return shape.constant, h, *rates.popitem()


def _is_smooth(expr: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Whether a formula is analytic in x where the facts hold."""
    if nodes_in([expr], (*BRANCHING, *ROUNDING, sp.tan, sp.gamma), {x}) or expr.has(Numerical):
        return False
    nodes = nodes_in([expr], (sp.Pow, sp.log), {x})
    return all(
        (node.is_Pow and node.exp.is_Integer and node.exp > 0) or 0 not in facts.signs(node.args[0])
        for node in nodes
    )


def _near(place: sp.Expr, side: int, x: sp.Symbol, outer: Expander) -> Expander:
    """Expansions as x comes to a place from one side."""
    if place.is_infinite:
        return type(outer)(outer.facts, x, Series(((sp.sign(place), X),)))
    step = (sp.S(side), monomial_times(UNIT, X, -1))
    return type(outer)(outer.facts, x, Series((step,) if place == 0 else ((place, UNIT), step)))


def _order(monomial: Monomial) -> sp.Expr:
    """p, for the monomial tᵖ in the distance t = 1/X."""
    if any(key != LOG for key, _ in monomial):
        raise Unknown
    return -sp.Add(*(p for _, p in monomial))


def _summit(rate: sp.Expr, axis: Axis, inside: Facts, outer: Expander) -> tuple[sp.Expr, list[sp.Expr]]:
    """The greatest value of ℓ, and the places at which it is taken."""
    x, low, high = axis
    try:
        union = solve([zero(sp.together(rate.diff(x)).as_numer_denom()[0])], x, inside)
    except Unsolved:
        raise Unknown from None
    heights = {}
    for where in union:
        if (root := next((c for c in where if c.relation == "==" and c.involves(x)), None)) is None:
            raise Unknown
        place = bound_of(root, x)[1]
        others = (c.at({x: place}) for c in (*where, *between(low, x, high, strict=True)) if c != root)
        if all(outer.holds(c.condition()) for c in others):
            heights[place] = substitute(rate, {x: place})
    for end, side in ((low, 1), (high, -1)):
        near = _near(end, side, x, outer)
        large, level, _ = near.parts(near.expand(rate))
        if (trend := near.side(Series(tuple(large)))) > 0:
            raise Unknown
        heights |= {} if trend else {end: level}
    if not heights:
        raise Unknown
    top = next(iter(heights.values()))
    for height in heights.values():
        top = height if outer.sign(height - top) > 0 else top
    return top, [place for place, height in heights.items() if not outer.sign(height - top)]


def _at_plain_peak(h: sp.Expr, rate: sp.Expr, x: sp.Symbol, place: sp.Expr, N: sp.Expr) -> sp.Expr:
    """The first two terms, where h and ℓ are smooth on both sides and ℓ″ < 0."""
    h0, h1, h2 = (substitute(h.diff(x, k), {x: place}) for k in range(3))
    l2, l3, l4 = (substitute(rate.diff(x, k), {x: place}) for k in (2, 3, 4))
    second = -h2 / (2 * l2) + (h1 * l3 / 2 + h0 * l4 / 8) / l2**2 - 5 * h0 * l3**2 / (24 * l2**3)
    return sp.sqrt(2 * sp.pi / -l2) * (h0 + second / N) / sp.sqrt(N)


def by_laplace(integrand: sp.Expr, axis: Axis, outer: Expander) -> Approximation:
    """The integral as the expander's variable n → ∞, or `Unknown`."""
    (x, low, high), n = axis, outer.x
    if not isinstance(x, Continuous) or n in low.free_symbols | high.free_symbols:
        raise Unknown
    inside = outer.facts.given(*between(low, x, high, strict=True))
    constant, h, N, rate = _split(integrand, x, n, inside)
    if outer.growth(outer.leading(outer.expand(N))[1]) <= 0 or not _is_smooth(rate, x, inside):
        raise Unknown
    top, places = _summit(rate, axis, inside, outer)
    if any(place.is_infinite for place in places):
        raise Unknown
    if diverges(h * sp.exp(_LARGE * rate), axis, outer.facts) != []:
        raise Unknown
    terms, errors = [], []
    for place in places:
        is_inner = place not in (low, high) and _is_smooth(h, x, outer.facts.given(zero(x - place)))
        if is_inner and outer.sign(substitute(rate.diff(x, 2), {x: place})) < 0:
            terms.append(_at_plain_peak(h, rate, x, place, N))
            errors.append(N ** sp.Rational(-5, 2))
            continue
        for side in (side for side, end in ((1, high), (-1, low)) if place != end):
            near = _near(place, side, x, outer)
            (d, fall, _), (c, size, _) = (near.leading(near.expand(e)) for e in (top - rate, h))
            s = (_order(size) + 1) / (q := _order(fall))
            terms.append(c * sp.gamma(s) / (q * d**s) * N**-s)
            errors.append(N**-s / sp.log(N))
    return Approximation(constant * sp.exp(N * top), sp.Add(*terms), sp.Add(*errors))
