"""E[g(S)·p(Y)] for a normal vector Y with covariance σ²I, S = |Y|²/σ², and a polynomial p of degree two.

Given a Poisson count j of mean |E Y|²/2σ², S is χ² with k = d + 2j degrees of freedom. A factor Yᵢ raises k
by 2, which multiplies that density by s/k. So the risk of a shrinkage rule is a sum and one integral.
"""

from collections.abc import Sequence

import sympy as sp

from bayesmeasure.answers import is_finite
from bayesmeasure.integration import integrate
from bayesmeasure.measures.operations.integrals import OF_FORMULAS
from bayesmeasure.measures.terms import Power, Product
from bayesmeasure.regions import Case, Piece, nonnegative, positive, terms_in
from bayesmeasure.symbolic import Continuous, Discrete, Numerical, fold, substitute

#: In fewer dimensions quadrature does as well, and in more the polynomial has too many terms.
_DIMENSIONS = range(3, 61)


def _sphere(node: sp.Expr, x: Sequence[sp.Symbol]) -> tuple[list[sp.Expr], sp.Expr, sp.Expr] | None:
    """(m, c, rest) if the sum is c·|x − m|² + rest."""
    terms = terms_in(node, *x)
    c = terms.get(x[0] ** 2)
    if c is None or any(terms.get(s**2) != c for s in x) or terms.keys() - {1, *x, *(s**2 for s in x)}:
        return None
    centre = [fold(-terms.get(s, sp.S.Zero) / (2 * c)) for s in x]
    return centre, c, sp.expand(terms.get(sp.S.One, 0) - c * sum(m**2 for m in centre))


@OF_FORMULAS.rule(60, on=Product | Power)
def over_spheres(form: Product | Power, x: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    if form.dimension not in _DIMENSIONS or expr.has(Numerical) or expr.is_polynomial(*x):
        return None
    laws = [f.law.params for f in form.factors if f.law and f.law.family.__name__ == "Normal"]
    if len(laws) != len(x) or len({law["sd"] for law in laws}) > 1:
        return None
    sums = (node for node in expr.atoms(sp.Add) if node.free_symbols >= set(x) and node.is_polynomial(*x))
    spheres = {node: found for node in sp.ordered(sums) if (found := _sphere(node, x))}
    if not spheres:
        return None
    (centre, _, _), sd, s = next(iter(spheres.values())), laws[0]["sd"], Continuous("s")
    radial = {node: c * sd**2 * s + rest for node, (m, c, rest) in spheres.items() if m == centre}
    shifted = substitute(substitute(expr, radial), {y: m + sd * y for y, m in zip(x, centre, strict=True)})
    means = {y: fold((law["mean"] - m) / sd) for y, law, m in zip(x, laws, centre, strict=True)}
    terms, j = terms_in(shifted, *x), Discrete("j")
    if not all(t.is_polynomial(*x) and sp.total_degree(t, *x) <= 2 for t in terms):
        return None

    def chi_squared(k: sp.Expr) -> Piece:
        return Piece(
            (s,), (positive(s),), s ** (k / 2 - 1) * sp.exp(-s / 2) / (2 ** (k / 2) * sp.gamma(k / 2))
        )

    # Terms that cancel by symmetry must be integrable by themselves.
    for size in {
        sp.Abs(g.as_independent(s)[1]) * sp.sqrt(s) ** sp.total_degree(t, *x) for t, g in terms.items()
    }:
        if any(
            is_finite(case.value) is False for case in integrate(chi_squared(sp.S(len(x))), size, form.facts)
        ):
            return None
    rate = fold(sp.Add(*(m**2 for m in means.values())) / 2)
    k = sp.S(len(x)) if rate == 0 else len(x) + 2 * j
    raised = (sp.S.One, s / k, s**2 / (k * (k + 2)))
    integrand = sp.Add(
        *(
            g * (substitute(t, means) * raised[sp.total_degree(t, *x)] + raised[1] * int(t.is_Pow))
            for t, g in terms.items()
        )
    )
    count = (
        Piece() if rate == 0 else Piece((j,), (nonnegative(j),), sp.exp(-rate) * rate**j / sp.factorial(j))
    )
    return integrate(count.then(chi_squared(k)), sp.expand_mul(integrand), form.facts) or [Case(sp.S.Zero)]
