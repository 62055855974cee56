"""The f-divergence D_f(μ‖ν) = ∫ f(p/q) dν + f(0)·ν(p = 0) + f′(∞)·μ(q = 0), with the first part over pq > 0.

Here p and q are the densities against a shared base, f′(∞) is the limit of f(t)/t, and 0·∞ = 0. The
Kullback–Leibler divergence, total variation, the Hellinger distance and Rényi's divergences each choose an f.
The entropy against a base measure is minus the Kullback–Leibler divergence from it.
"""

from collections.abc import Callable, Iterable
from functools import partial
from operator import sub

import sympy as sp

from bayesmeasure.answers import approximate, is_finite, total
from bayesmeasure.core import Rules, UndecidedError
from bayesmeasure.integration import integrate, safe_to_add
from bayesmeasure.measures.densities import Overlap, comparison, in_front, logarithm
from bayesmeasure.measures.densities.overlay import overlay
from bayesmeasure.measures.summaries.degenerate import at_every_value
from bayesmeasure.measures.terms import Form, Listed, Power, Product
from bayesmeasure.regions import (
    INFINITE,
    Case,
    Facts,
    Piece,
    few_values,
    interior,
    listed,
    nonnegative_factors,
    nonzero,
    positive,
)
from bayesmeasure.regions.branches import branches
from bayesmeasure.symbolic import Numerical, power, substitute, times
from bayesmeasure.tables import divergences as of_tables

_ONE, _HALF = sp.S.One, sp.S.Half
#: Past this many rows, a table of floats is summed in arrays and not in ball arithmetic.
FEW_ROWS = 64
#: A law with floats and at most this many points is listed, which is quicker than its formula.
_MOST_LISTED = 2000
_FEW_ATOMS, _FEW_POINTS = 4, 12

#: kl(μ, ν, facts) is ∫ log(dμ/dν) dμ.
kl = Rules[sp.Expr]()
#: entropy(μ) is −∫ log(dμ/dλ) dμ, where λ is the base of μ.
entropy = Rules[sp.Expr]()


class Generator:
    """The function f of an f-divergence. Its two limits are 0 unless a subclass says otherwise."""

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        """∫ f(p/q) q over a region where both densities are positive."""
        raise NotImplementedError

    def at_zero(self, facts: Facts) -> list[Case]:
        """The limit of f at 0."""
        return []

    def slope(self, facts: Facts) -> list[Case]:
        """The limit of f(t)/t at ∞."""
        return []


def f_divergence(f: Generator, mu: Form, nu: Form | None, facts: Facts) -> sp.Expr:
    """D_f(μ‖ν). Without ν, it is the divergence from the base of μ, for an f that is 0 at 0."""
    parts, unseen = _regions(mu, nu, facts)
    cases = []
    for part in parts:
        cases += (
            _charged(f.slope, part.region.times(part.p), facts) if part.q == 0 else f.integral(part, facts)
        )
    for piece in unseen if type(f).at_zero is not Generator.at_zero else ():
        cases += _charged(f.at_zero, piece, facts)
    return total(safe_to_add(cases, facts), facts)


def _regions(mu: Form, nu: Form | None, facts: Facts) -> tuple[Iterable[Overlap], Iterable[Piece]]:
    """The regions where p > 0, and ν where p = 0."""
    if nu is None:
        return overlay(mu, nu, facts), ()
    # Around many atoms of a table, it is quicker to subtract from the other's mass than to cut its support.
    for table, other in ((mu, nu), (nu, mu)):
        is_family = other.law is not None and other.dimension == 1 and (other.size or 0) <= _MOST_LISTED
        is_long = isinstance(table, Listed) and len(table.rows) > _FEW_ATOMS
        if is_long and is_family and not (mu.parameters or nu.parameters):
            atoms = list(overlay(table, other, facts))
            rest, rows = 1 - sp.Add(*(atom.q for atom in atoms)), other.table
            is_empty = rows is not None and sum(atom.q != 0 for atom in atoms) == len(rows.positive())
            if table is mu:
                return atoms, [] if is_empty else [Piece(weight=rest)]
            shared = [Overlap(region, p, q) for region, q, p in atoms if p != 0]
            singular = [] if is_empty else [Overlap(Piece(), rest, sp.S.Zero)]
            return shared + singular, [region.times(q) for region, q, p in atoms if p == 0]
    return overlay(mu, nu, facts), (region.times(q) for region, q, p in overlay(nu, mu, facts) if p == 0)


def _charged(limit: Callable[[Facts], list[Case]], piece: Piece, facts: Facts) -> list[Case]:
    """The piece's mass times a limit of f, which need not exist where the piece is null."""
    if not integrate(piece, sp.oo, facts):
        return []
    return [case for value, where in limit(facts) for case in integrate(piece.within(*where), value, facts)]


def _inside(region: Piece, facts: Facts) -> Facts:
    return facts.given(*interior(region.where))


def factor_by_factor(mu: Form, nu: Form) -> tuple[list[tuple[Form, Form]], sp.Expr] | None:
    """Matching factors of a product of laws and another product, and the number of copies of each pair."""
    if not mu.normalised or (pairs := comparison.aligned(mu, nu, above=1)) is None:
        return None
    return pairs, mu.count if isinstance(mu, Power) and len(pairs) == 1 else _ONE


def added(parts: list[sp.Expr], copies: sp.Expr, facts: Facts) -> sp.Expr:
    if any(part.has(sp.Piecewise) for part in parts) and sp.oo not in parts:
        return copies * sp.Add(*parts)
    return total([Case(part if part in INFINITE else copies * part) for part in parts], facts)


# Kullback–Leibler and entropy


class _TLogT(Generator):
    """f(t) = ± t log t."""

    def __init__(self, side: int = 1) -> None:
        self.side = side

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        known = _inside(part.region, facts)
        gap = logarithm(part.p, known) - logarithm(part.q, known)
        return integrate(part.region.times(part.p), self.side * gap, facts)

    def slope(self, facts: Facts) -> list[Case]:
        return [Case(self.side * sp.oo)]


@kl.rule(20, on=Listed)
def kl_of_tables(mu: Listed, nu: Form, facts: Facts) -> sp.Expr | None:
    return (
        total([Case(of_tables.kl_divergence(*both))], facts) if (both := comparison.tables(mu, nu)) else None
    )


@kl.rule(30, on=Product | Power)
def kl_adds(mu: Product | Power, nu: Form, facts: Facts) -> sp.Expr | None:
    if (found := factor_by_factor(mu, nu)) is None:
        return None
    return added([kl(a, b, facts) for a, b in found[0]], found[1], facts)


@kl.rule(100)
def kl_by_densities(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    return at_every_value(partial(f_divergence, _TLogT()), [mu, nu], facts)


@entropy.rule(20, on=Listed)
def entropy_of_table(form: Listed) -> sp.Expr | None:
    return None if form.rows.is_symbolic else total([Case(of_tables.entropy(form.rows))], form.facts)


@entropy.rule(25)
def entropy_in_floats(form: Form) -> sp.Expr | None:
    is_listable = form.inexact and form.dimension == 1 and not form.parameters
    if not (is_listable and FEW_ROWS < (form.size or 0) <= _MOST_LISTED):
        return None
    return total([Case(of_tables.entropy(form.table))], form.facts)  # type: ignore[arg-type]


@entropy.rule(30, on=Product | Power)
def entropy_adds(form: Product | Power) -> sp.Expr | None:
    if not form.normalised:
        return None
    alike = isinstance(form, Power) and not form.columns
    factors, copies = ([form.factor], form.count) if alike else (form.factors, _ONE)  # type: ignore[union-attr]
    return added([entropy(factor) for factor in factors], copies, form.facts)


@entropy.rule(100)
def entropy_by_density(form: Form) -> sp.Expr:
    return at_every_value(lambda mu, facts: f_divergence(_TLogT(-1), mu, None, facts), [form], form.facts)


def entropy_against(form: Form, base: Form) -> sp.Expr:
    """−∫ log(dμ/dν) dμ, for μ ≪ ν."""
    found = kl(form, base, comparison.same_space(form, base))
    return sp.piecewise_fold(-found) if isinstance(found, sp.Piecewise) else -found


# Total variation


class _Excess(Generator):
    """f(t) = max(t − 1, 0), for which D_f is the largest μ(A) − ν(A). That is at A = {p > q}."""

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        whole = part.region._replace(point=(part.p, part.q))
        regions = [whole]
        # At a few points it is quicker to compare p and q than to solve p > q.
        if len(whole.variables) == 1 and (values := few_values(whole, *whole.variables, facts, _FEW_POINTS)):
            regions = listed(whole, *whole.variables, values, facts)
        return [
            Case(side * value, where)
            for region in regions
            for side, density in zip((1, -1), region.point, strict=True)
            for value, where in mass_where_positive(region.times(density), sub(*region.point), facts)
        ]

    def slope(self, facts: Facts) -> list[Case]:
        return [Case(_ONE)]


def mass_where_positive(piece: Piece, gap: sp.Expr, facts: Facts) -> list[Case]:
    """The mass where gap > 0. Quadrature cannot show a set empty, but it can weigh the rest."""
    try:
        cases = integrate(piece.within(positive(gap)), _ONE, facts)
        for case in cases:
            is_finite(case.value)
    except UndecidedError:
        rest = integrate(piece.within(positive(gap).negated()), sp.S.NegativeOne, facts)
        return integrate(piece, _ONE, facts) + rest
    return cases


def total_variation(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    """The largest |μ(A) − ν(A)|, for finite measures."""
    if both := comparison.tables(mu, nu):
        return total([Case(of_tables.total_variation(*both))], facts)
    excess, shortfall = f_divergence(_Excess(), mu, nu, facts), nu.mass - mu.mass
    if shortfall == 0:
        return excess
    return total([*cases_in(excess, facts), Case(shortfall, (positive(shortfall),))], facts)


def cases_in(value: sp.Expr, facts: Facts) -> list[Case]:
    """A result as disjoint cases again."""
    return list(branches(value, value.free_symbols, facts)) if value.has(sp.Piecewise) else [Case(value)]


# Hellinger and Rényi


def _raised(density: sp.Expr, exponent: sp.Expr, known: Facts) -> sp.Expr:
    """A power of a density, taken factor by factor so that the rules still see its shape."""
    if isinstance(density, sp.exp):
        return sp.exp(density.exp * exponent)
    if density.is_Pow and known.is_nonnegative(density.base):
        return _raised(density.base, density.exp * exponent, known)
    if density.is_Mul and (factors := nonnegative_factors(density, known)):
        return times(*(_raised(factor, exponent, known) for factor in factors))
    return power(density, exponent)


class _Power(Generator):
    """f(t) = tᵅ, for α > 0 other than 1."""

    def __init__(self, order: sp.Expr) -> None:
        self.order = order

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        known = _inside(part.region, facts)
        mean = times(_raised(part.p, self.order, known), _raised(part.q, 1 - self.order, known))
        return integrate(part.region.times(mean), _ONE, facts)

    def slope(self, facts: Facts) -> list[Case]:
        return [Case(sp.oo, (positive(self.order - 1),))]


class _SquaredGap(Generator):
    """f(t) = (√t − 1)²/2, for which D_f is the squared Hellinger distance."""

    def integral(self, part: Overlap, facts: Facts) -> list[Case]:
        known = _inside(part.region, facts)
        ratio = sp.exp((logarithm(part.p, known) - logarithm(part.q, known)) / 2)
        # The weight p + q has the mass of both, and the factor lies in [0, 1/2].
        return integrate(part.region.times(part.p + part.q), (ratio - 1) ** 2 / (2 + 2 * ratio**2), facts)

    def at_zero(self, facts: Facts) -> list[Case]:
        return [Case(_HALF)]

    slope = at_zero


def affinity(mu: Form, nu: Form, order: sp.Expr, facts: Facts) -> sp.Expr:
    """∫ pᵅ q^(1−α), which multiplies over the factors of a product."""
    if (both := comparison.tables(mu, nu)) and not order.free_symbols:
        in_floats = (mu.inexact or nu.inexact) and len(both[0]) > FEW_ROWS
        return total([Case(of_tables.affinity(*both, order, in_floats))], facts)
    if (found := factor_by_factor(mu, nu)) is None:
        value = at_every_value(partial(f_divergence, _Power(order)), [mu, nu], facts)
        if isinstance(value, sp.Piecewise) and facts.is_positive(1 - order):  # by Hölder it is at most 1
            *others, last = (case for case in value.args if case.expr is not sp.oo)
            return sp.Piecewise(*others, (last.expr, True))
        return value
    cases = [Case(_ONE)]
    for a, b in found[0]:
        factor = affinity(a, b, order, facts)
        cases = [
            Case(sp.oo if sp.oo in (value, more) else value * power(more, found[1]), where + there)
            for value, where in cases
            for more, there in cases_in(factor, facts.given(*where))
        ]
    return total(cases, facts)


def hellinger(mu: Form, nu: Form, facts: Facts) -> sp.Expr:
    """√(1 − ∫√(pq)), for probability measures."""
    if comparison.identical(mu, nu):
        return sp.S.Zero
    if (both := comparison.tables(mu, nu)) and (mu.inexact or nu.inexact):
        return sp.sqrt(of_tables.squared_hellinger(*both))
    overlap = affinity(mu, nu, _HALF, facts)
    if overlap.has(Numerical) and not overlap.free_symbols and not factor_by_factor(mu, nu):
        centre, radius = approximate(overlap)
        if radius > 1e-10 * (1 - centre):  # the digits of a small distance would be lost in 1 − ∫√(pq)
            return sp.sqrt(f_divergence(_SquaredGap(), mu, nu, facts))
    return total([Case(sp.sqrt(1 - value), where) for value, where in cases_in(overlap, facts)], facts)


def renyi(mu: Form, nu: Form, order: sp.Expr, facts: Facts) -> sp.Expr:
    """log(∫ pᵅ q^(1−α))/(α − 1), for probability measures and α > 0. At α = 1 it is its limit."""
    if facts.is_zero(order - 1):
        return kl(mu, nu, facts)
    if comparison.identical(mu, nu):
        return sp.S.Zero
    if (found := factor_by_factor(mu, nu)) is not None:
        return added([renyi(a, b, order, facts) for a, b in found[0]], found[1], facts)
    known, cases = facts.given(nonzero(order - 1)), []
    for value, where in cases_in(affinity(mu, nu, order, known), known):
        is_vast = value == 0 or is_finite(value) is False
        cases.append(Case(sp.oo if is_vast else logarithm(value, known.given(*where)) / (order - 1), where))
    result = total(cases, known)
    if 0 not in facts.signs(order - 1):
        return result
    limit = kl(mu, nu, facts)
    if (
        order.is_Symbol
        and not result.has(sp.Piecewise, Numerical)
        and substitute(result, {order: _ONE}) == limit
    ):
        return result
    return in_front(limit, sp.Eq(order, 1), result)
