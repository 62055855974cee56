"""Integrals over many independent coordinates with unequal laws, brought down to one or two dimensions.

For Xⱼ ~ N(θⱼ, 1) and Q = Σ Xⱼ², the factor exp(−tQ) turns the law of Xⱼ into N(sθⱼ, s), with s = 1/(1 + 2t).
So for a polynomial p, E[p(X) exp(−tQ)] = Σᵣ cᵣ sʳ E exp(−tQ). Each factor s adds two degrees of freedom to
the noncentral χ² law of Q, and therefore E[p(X) h(Q)] = Σᵣ cᵣ E h(χ²_{d+2r}(‖θ‖²)) for any h.
"""

from collections.abc import Callable, Sequence
from functools import cache

import sympy as sp

from bayesmeasure.answers import total
from bayesmeasure.integration import safe_to_add
from bayesmeasure.measures import families
from bayesmeasure.measures.operations import formula_cases, lumped
from bayesmeasure.measures.terms import Form, Pieces, Power, Product
from bayesmeasure.regions import Case, Piece, nonnegative, terms_in
from bayesmeasure.samples.moments import Degrees, cumulant, partitions
from bayesmeasure.samples.summary import is_bounded
from bayesmeasure.samples.sums import member
from bayesmeasure.symbolic import Discrete, build, exp, fold, power, substitute, times

#: A polynomial in more sums than this is multiplied out by other rules.
_MOST_SUMS = 6


def around_an_extreme(
    form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr
) -> list[Case] | None:
    """Coordinates that occur only in one maximum or minimum count as one."""
    fewer, kept, (shorter,) = lumped(form.expanded if isinstance(form, Power) else form, symbols, [expr])
    return formula_cases(fewer, kept, shorter) if len(kept) < len(symbols) else None


def _in_sums(expr: sp.Expr, own: set[sp.Symbol], sums: dict[sp.Expr, sp.Symbol]) -> sp.Expr | None:
    """A polynomial in sums of terms with one coordinate each. Those get their symbols in `sums`."""
    if own.isdisjoint(expr.free_symbols):
        return expr
    plain, others = sp.sift(
        sp.Add.make_args(expr), lambda term: len(term.free_symbols & own) == 1, binary=True
    )
    parts = [sums.setdefault(sp.Add(*plain), sp.Dummy("t", real=True))] if plain else []
    for term in others:
        is_polynomial = term.is_Mul or (term.is_Pow and term.exp.is_Integer and term.exp > 0)
        if not is_polynomial and not own.isdisjoint(term.free_symbols):
            return None
        if None in (args := [_in_sums(arg, own, sums) for arg in term.args]) or len(sums) > _MOST_SUMS:
            return None
        parts.append(term.func(*args) if is_polynomial else term)
    return sp.Add(*parts)


def by_cumulants(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """The mean of a polynomial in a few sums. The joint cumulants of sums of independent terms add up."""
    sums: dict[sp.Expr, sp.Symbol] = {}
    if len(form.factors) != len(symbols) or not form.normalised:
        return None
    if (formula := _in_sums(expr, set(symbols), sums)) is None or not sums:
        return None
    polynomial = sp.Poly(formula, *sums.values())
    if polynomial.total_degree() < 2 or max(len(whole.free_symbols) for whole in sums) < len(symbols) / 2:
        return None
    found: list[sp.Expr] = []

    @cache
    def moments_of(row: int) -> Callable[[Degrees, int], sp.Expr]:
        x, factor = symbols[row], form.factors[row].marked(form.conditions)
        terms = [sp.Add(*(term for term in sp.Add.make_args(whole) if term.has(x))) for whole in sums]

        @cache
        def moment(group: Degrees) -> sp.Expr:
            found.append(total(formula_cases(factor, [x], sp.Mul(*map(pow, terms, group))), form.facts))
            return found[-1]

        return partitions(moment)

    @cache
    def added(group: Degrees) -> sp.Expr:
        return fold(sp.Add(*(cumulant(moments_of(row), group) for row in range(len(symbols)))))

    into = partitions(added)
    mean = sp.Add(*(c * into(d, k) for d, c in polynomial.terms() for k in range(sum(d) + 1)))
    return [Case(fold(mean))] if all(map(is_bounded, found)) else None


def _chi_squared(df: sp.Expr, noncentrality: sp.Expr) -> Form:
    """χ² with df + 2K degrees of freedom, for K ~ Poisson(noncentrality/2)."""
    if noncentrality == 0:
        return member(families.Gamma, shape=sp.S(df) / 2, rate=sp.S.Half)
    k, rate = Discrete("k"), noncentrality / 2
    count = Piece((k,), (nonnegative(k),), times(exp(-rate), power(rate, k), 1 / build(sp.factorial, k)))
    given = member(families.Gamma, shape=sp.S(df) / 2 + k, rate=sp.S.Half)
    return Pieces([count.then(piece) for piece in given.pieces], 1, normalised=True)


def _squared_distance(expr: sp.Expr, symbols: Sequence[sp.Symbol]) -> tuple[sp.Expr, list[sp.Expr]] | None:
    """A part of the formula that is Σ cⱼ (xⱼ − aⱼ)² over all the coordinates, with each of its terms."""
    for node in sp.postorder_traversal(expr):
        if node.is_Add and len(node.args) == len(symbols) and node.free_symbols.issuperset(symbols):
            own = {x: term for term in node.args for x in term.free_symbols.intersection(symbols)}
            are_squares = (term.is_polynomial(x) and sp.degree(term, x) == 2 for x, term in own.items())
            if len(set(own.values())) == len(symbols) and all(are_squares):
                return node, [own[x] for x in symbols]
    return None


def around_a_radius(form: Product | Power, symbols: Sequence[sp.Symbol], expr: sp.Expr) -> list[Case] | None:
    """The mean of Σ p(X) h(Q), for normal coordinates and a sum Q of their squares."""
    laws = [factor.law for factor in form.factors]
    if len(laws) != len(symbols) or not all(law and law.family is families.Normal for law in laws):
        return None
    if expr.is_polynomial(*symbols) or (found := _squared_distance(expr, symbols)) is None:
        return None
    radius, squares = found
    q, s, standard, means, scales = sp.Dummy("q", real=True), sp.Dummy("s"), {}, {}, set()
    for x, law, square in zip(symbols, laws, squares, strict=True):
        a, b, c = sp.Poly(square, x).all_coeffs()
        centre, sd = fold(-b / (2 * a)), law.params["sd"]  # type: ignore[union-attr]
        if fold(sp.expand(c - a * centre**2)) != 0:
            return None
        standard[x], means[x] = centre + sd * x, fold((law.params["mean"] - centre) / sd)  # type: ignore[union-attr]
        scales.add(fold(a * sd**2))
    if len(scales) > 1:
        return None

    @cache
    def moment(x: sp.Symbol, k: int) -> sp.Expr:
        """E Yᵏ for Y ~ N(sθ, s)."""
        return (
            sp.S(int(k == 0)) if k <= 0 else s * means[x] * moment(x, k - 1) + (k - 1) * s * moment(x, k - 2)
        )

    parts: dict[sp.Expr, sp.Expr] = {}
    lowest = set()
    for term, c in terms_in(
        substitute(expr.xreplace({radius: scales.pop() * q}), standard), *symbols, q
    ).items():
        h, monomial = term.as_independent(*symbols, as_Add=False)
        if monomial.has(q) or not monomial.is_polynomial(*symbols):
            return None
        degrees = {x: int(k) for x, k in monomial.as_powers_dict().items() if x != 1}
        parts[h] = parts.get(h, 0) + c * sp.Mul(*(moment(x, k) for x, k in degrees.items()))
        lowest.add((h, sum(degrees.values())))
    size, distance = len(symbols), fold(sp.expand(sp.Add(*(mean**2 for mean in means.values()))))

    def mean(h: sp.Expr, df: int, noncentrality: sp.Expr) -> list[Case]:
        return formula_cases(_chi_squared(df, noncentrality).marked(form.conditions), [q], h)

    def are_finite(cases: list[Case]) -> bool:
        return all(is_bounded(value) for value, _ in cases)

    # Near the centre a monomial of degree k is at most Q^(k/2), and so each term is absolutely integrable.
    if not all(are_finite(mean(h, size + k, sp.S.Zero)) for h, k in lowest):
        return None
    cases = [
        Case(c * value, where)
        for h, polynomial in parts.items()
        for (r,), c in sp.Poly(sp.expand(polynomial), s).terms()
        for value, where in mean(h, size + 2 * r, distance)
    ]
    return (safe_to_add(cases, form.facts) or [Case(sp.S.Zero)]) if are_finite(cases) else None
