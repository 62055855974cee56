"""Three ways to rewrite an integral: in another order, through a map, and against another measure.

∫∫ f dν dμ = ∫∫ f dμ dν,      ∫ g∘T dμ = ∫ g d(T_*μ),      dμ/dρ = dμ/dν · dν/dρ
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp

from bayesmeasure.answers import agree, present, total, weakest
from bayesmeasure.checking import (
    Formulas,
    at_most_checked,
    charged,
    hypotheses_of,
    integral_of,
    is_table,
    nonnegative_or_integrable,
    pieces_of,
    same_integral,
    statement,
    verdict_of,
)
from bayesmeasure.core import NotIntegrableError, UndecidedError, Verdict
from bayesmeasure.domains import Coordinates, Function, indicator, is_condition, points
from bayesmeasure.integration import integrate
from bayesmeasure.measures import Measure, form_of_argument, is_sigma_finite, radon_nikodym
from bayesmeasure.measures.densities import Pointwise
from bayesmeasure.measures.operations import combining
from bayesmeasure.measures.terms import Form, Listed, Observation, Pieces, canonical_pieces, of_coordinates
from bayesmeasure.regions import Case, Facts, Piece, facts_of

#: Puts an outer and an inner point in the order that the integrand takes them.
Arrangement = Callable[[Coordinates, Coordinates], Coordinates]


def _sigma_finite(form: Form) -> Verdict:
    if is_sigma_finite(form):
        return Verdict("proved", "It is a countable sum of finite measures on disjoint sets.")
    return Verdict("refuted", "No countable family of sets of finite measure covers the space.")


def _size(f: Function, form: Form) -> Any:
    """∫ |f|."""
    return Measure._of(form).integrate(_Composition(Function(abs), f))


def _iterated(f: Formulas, outer: Form, inner: Form, arrange: Arrangement) -> Any:
    """∫ (∫ f d inner) d outer."""
    facts = facts_of(outer.conditions + inner.conditions)
    if is_table(outer) and is_table(inner):
        return _iterated_sum(f, outer, inner, arrange)
    fibres = [piece.renamed() for piece in pieces_of(inner)]

    def inside(piece: Piece) -> sp.Expr:
        section = ((fibre, f.number_at(arrange(piece.point, fibre.point))) for fibre in fibres)
        return integral_of(section, facts.given(*piece.where))

    cases = [case for piece in pieces_of(outer) for case in integrate(piece, inside(piece), facts)]
    if (value := total(cases, facts)) is sp.nan:
        raise NotIntegrableError("The inner or the outer integral is ∞ − ∞.")
    return present(value, f.inexact or outer.inexact or inner.inexact)


def _iterated_sum(f: Formulas, outer: Form, inner: Form, arrange: Arrangement) -> Any:
    """The same on two tables, with each inner sum taken in one pass."""
    inside = {}
    for piece in outer.pieces:
        fixed = tuple(points.argument(points.key(entry)) for entry in piece.point)
        section = partial(_section, f.function, arrange, fixed)
        inside[points.key(piece.point)] = Measure._of(inner).integrate(section)
    return Measure._of(outer).integrate(inside)


def _section(f: Function, arrange: Arrangement, fixed: Coordinates, *moving: Any) -> Any:
    return f.function(*f.arguments(arrange(fixed, moving)))


def fubini(f: Callable[..., Any], mu: Measure, nu: Measure) -> Verdict:
    """∫∫ f(x, y) dν(y) dμ(x) = ∫∫ f(x, y) dμ(x) dν(y), for σ-finite μ and ν, and f ≥ 0 or integrable.

    The left side integrates over the second coordinate first.

    Parameters
    ----------
    f : callable
    mu, nu : Measure
        The measures on its first and its second coordinate.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> unit = bm.Lebesgue(sp.Interval(0, 1))
    >>> verdict = bm.theorems.fubini(lambda x, y: (x**2 - y**2) / (x**2 + y**2) ** 2, unit, unit)
    >>> verdict.hypotheses.status, verdict.lhs, verdict.rhs
    ('refuted', pi/4, -pi/4)
    """
    function = Formulas(f, "The integrand")
    first, second = form_of_argument(mu, "mu"), form_of_argument(nu, "nu")
    both = combining.multiplied([first, second])
    hypotheses = {
        "μ is σ-finite": lambda: _sigma_finite(first),
        "ν is σ-finite": lambda: _sigma_finite(second),
        "f is nonnegative or integrable": lambda: nonnegative_or_integrable(function, both, "f"),
    }
    return statement(
        "∫∫ f dν dμ = ∫∫ f dμ dν",
        hypotheses_of(hypotheses),
        lambda: _iterated(function, first, second, lambda x, y: x + y),
        lambda: _iterated(function, second, first, lambda y, x: x + y),
        lambda a, b: same_integral(a, b, both.facts, lambda: _size(function.function, both)),
    )


class _Composition:
    """g∘T, as a function of the coordinates of a point."""

    def __init__(self, g: Function, T: Function) -> None:
        self.g, self.T = g, T

    @property
    def calls(self) -> tuple[Any, ...]:
        return self.g.function, self.T.function

    def __call__(self, *x: Any) -> Any:
        y = self.T.function(*self.T.arguments(x))
        return self.g.function(*self.g.arguments(tuple(map(_as_argument, points.flatten(y)))))


def _as_argument(entry: Any) -> Any:
    return indicator(entry) if is_condition(entry) else points.argument(entry)


def _by_its_density(image: Measure) -> Measure:
    """An image measure written with its own density and Jacobian, where it has one.

    As it comes from `pushforward` it is still μ beside the map, and both sides would be one computation.
    """
    form = image._raw
    try:
        return Measure._of(Pieces(canonical_pieces(form), form.dimension, form.conditions, form.inexact))
    except UndecidedError:
        return image


def change_of_variables(g: Callable[..., Any], T: Callable[..., Any], mu: Measure) -> Verdict:
    """∫ g∘T dμ = ∫ g d(T_*μ), for g ≥ 0 or g∘T integrable.

    The right side uses the density of the image measure, found branch by branch with its Jacobian.

    Parameters
    ----------
    g : callable
        The integrand, a function on the image.
    T : callable
        The map.
    mu : Measure

    Returns
    -------
    Verdict

    Examples
    --------
    >>> verdict = bm.theorems.change_of_variables(lambda y: y**2, lambda x: x**2, bm.Normal(0, 1))
    >>> verdict.status, verdict.lhs, verdict.rhs
    ('proved', 3, 3)
    """
    form, composed = form_of_argument(mu, "mu"), _Composition(Function(g, "g"), Function(T, "T"))

    def integrable() -> Verdict:
        return nonnegative_or_integrable(Formulas(composed, "g∘T"), form, "g∘T")

    def against_image() -> Any:
        image = mu.pushforward(T)
        return (image if isinstance(image._raw, Listed) else _by_its_density(image)).integrate(g)

    return statement(
        "∫ g∘T dμ = ∫ g d(T_*μ)",
        hypotheses_of({"g∘T is nonnegative or integrable": integrable}),
        lambda: mu.integrate(composed),
        against_image,
        lambda a, b: same_integral(a, b, form.facts, lambda: _size(Function(composed), form)),
    )


def _product_at(first: Pointwise, second: Pointwise, facts: Facts, x: Observation) -> sp.Expr:
    return total([Case(sp.piecewise_fold(first._value(x) * second._value(x)))], facts)


def chain_rule(mu: Measure, nu: Measure, rho: Measure) -> Verdict:
    """dμ/dρ = dμ/dν · dν/dρ, ρ-almost everywhere, for σ-finite μ ≪ ν ≪ ρ.

    Parameters
    ----------
    mu, nu, rho : Measure

    Returns
    -------
    Verdict

    Examples
    --------
    >>> verdict = bm.theorems.chain_rule(bm.Normal(2, 1), bm.Normal(1, 1), bm.Normal(0, 1))
    >>> verdict.status, verdict.lhs
    ('proved', x ↦ exp(2*x - 2))
    """
    forms = [form_of_argument(*pair) for pair in ((mu, "mu"), (nu, "nu"), (rho, "rho"))]
    facts, inexact = facts_of(c for f in forms for c in f.conditions), any(f.inexact for f in forms)

    def product() -> Pointwise:
        first, second = radon_nikodym(mu, nu), radon_nikodym(nu, rho)
        by_formula = first._by_formula and second._by_formula
        return Pointwise(
            partial(_product_at, first, second, facts), mu.dimension, inexact, by_formula=by_formula
        )

    def almost_everywhere(left: Pointwise, right: Pointwise) -> Verdict:
        places = ((region, of_coordinates(region.point)) for region in charged(forms[2]))
        findings = (agree(region, left._value(x), right._value(x), facts, inexact) for region, x in places)
        verdict = verdict_of(weakest(findings), "They agree ρ-almost everywhere", "They differ")
        return at_most_checked(verdict) if inexact else verdict

    hypotheses = {
        "μ ≪ ν": lambda: mu << nu,
        "ν ≪ ρ": lambda: nu << rho,
        "ν is σ-finite": lambda: _sigma_finite(forms[1]),
        "ρ is σ-finite": lambda: _sigma_finite(forms[2]),
    }
    return statement(
        "dμ/dρ = dμ/dν · dν/dρ",
        hypotheses_of(hypotheses),
        lambda: radon_nikodym(mu, rho),
        product,
        almost_everywhere,
    )
