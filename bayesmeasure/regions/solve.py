"""Solving a constraint for x: the preimage of a half-line or a point, as bounds on x.

The result is a disjoint union in which x appears only as ±x + b. Products split by the signs of
their factors, and each elementary function knows its own inverse. Nothing here can hang.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache, partial

import sympy as sp

from bayesmeasure.core import UndecidedError
from bayesmeasure.regions.branches import BRANCHING, ROUNDING, nodes_in
from bayesmeasure.regions.constraints import Conjunction, Constraint, Relation, nonnegative, positive, zero
from bayesmeasure.regions.endpoints import known_range, limit
from bayesmeasure.regions.facts import ALLOWED, NEGATIVE, NONZERO, POSITIVE, Facts, is_constant, narrowed
from bayesmeasure.regions.shape import linear, polynomial, terms_in
from bayesmeasure.symbolic import ARGUMENT, Held, Inverse, Numerical, fold, power, substitute

Union = list[Conjunction]
_Step = Callable[[Facts], Union]
_BY_SIGN = {1: positive, 0: zero, -1: lambda expr: positive(-expr)}
_MOST_HALF_PERIODS = 64
#: The expressions that are being solved, each with its variable.
_OPEN: ContextVar[tuple[tuple[sp.Expr, sp.Symbol], ...]] = ContextVar("open", default=())
#: function: (direction, inverse, the ends of its range)
_MONOTONE = {
    sp.exp: (1, sp.log, 0, sp.oo),
    sp.log: (1, sp.exp, -sp.oo, sp.oo),
    sp.atan: (1, sp.tan, -sp.pi / 2, sp.pi / 2),
    sp.tanh: (1, sp.atanh, -1, 1),
    sp.atanh: (1, sp.tanh, -sp.oo, sp.oo),
    sp.sinh: (1, sp.asinh, -sp.oo, sp.oo),
    sp.asinh: (1, sp.sinh, -sp.oo, sp.oo),
    sp.asin: (1, sp.sin, -sp.pi / 2, sp.pi / 2),
    sp.acos: (-1, sp.cos, 0, sp.pi),
    sp.erf: (1, sp.erfinv, -1, 1),
    sp.erfc: (-1, lambda y: sp.erfinv(1 - y), 0, 2),
    sp.erfinv: (1, sp.erf, -sp.oo, sp.oo),
}
#: Others, such as tan, may jump where the signs of their slopes do not show it.
_CONTINUOUS = (*_MONOTONE, sp.sin, sp.cos, sp.cosh, sp.acosh, sp.lowergamma, sp.uppergamma)


class Unsolved(UndecidedError):
    """No method here isolates the variable."""

    def __str__(self) -> str:
        return "The inequalities that describe this region could not be solved."


def solve(constraints: Iterable[Constraint], x: sp.Symbol, facts: Facts) -> Union:
    """A conjunction of equations and inequalities with x isolated in each, or `Unsolved`."""
    # Plain bounds go first: they tell the harder constraints where x lies.
    ordered = sorted(constraints, key=lambda c: linear(c.expr, x) is None)
    return _in_turn([partial(_solve, c.expr, c.relation, x) for c in ordered], facts)


def bound_of(constraint: Constraint, x: sp.Symbol) -> tuple[int, sp.Expr]:
    """(1, b) for a solved constraint on x − b, and (−1, b) for one on b − x."""
    slope, intercept = linear(constraint.expr, x)  # type: ignore[misc]
    return (1, -intercept) if slope == 1 else (-1, intercept)


def _in_turn(steps: Sequence[_Step], facts: Facts) -> Union:
    union: Union = [()]
    for step in steps:
        union = [where + more for where in union for more in step(facts.given(*where))]
    return union


def _by_sign(expr: sp.Expr, x: sp.Symbol, facts: Facts, then: Callable[[int, Facts], Union]) -> Union:
    """The union, over the signs that `expr` may have, of what `then` finds for each."""
    union = []
    for side in sorted(facts.signs(expr), reverse=True):
        for where in _solve(*_BY_SIGN[side](expr), x, facts):
            union += [where + more for more in then(side, facts.given(*where))]
    return union


def _if(side: int, relation: Relation) -> Union:
    return [()] if side in ALLOWED[relation] else []


def _solve(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    where = narrowed([Constraint(expr, relation)], facts)
    if not where or x not in expr.free_symbols:
        return [] if where is None else [where]
    if relation not in ALLOWED or nodes_in([expr], BRANCHING + ROUNDING, {x}):
        raise Unsolved
    if (line := linear(expr, x)) is not None:
        slope, intercept = line

        def isolated(side: int, known: Facts) -> Union:
            if side == 0:
                return _solve(intercept, relation, x, known)
            bound = narrowed([Constraint(side * x + fold(side * intercept / slope), relation)], known)
            return [] if bound is None else [bound]

        return _by_sign(slope, x, facts, isolated)
    if expr.is_Mul and ((-expr).is_Mul or (-expr).is_Pow):
        return _product(expr.args, relation, x, facts)
    if expr.is_Pow and x not in expr.exp.free_symbols:
        return _product([expr], relation, x, facts)
    numerator, denominator = expr.as_numer_denom()
    if (
        x in denominator.free_symbols
        and not denominator.has(sp.exp)
        and len(terms_in(expr, x).keys() - {1}) > 1
    ):
        return _product([numerator, denominator**-1], relation, x, facts)
    return _by_some_method(expr, relation, x, facts)


def _by_some_method(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    open_now = _OPEN.get()
    if (expr, x) in open_now:  # one method has undone the work of another
        raise Unsolved
    token = _OPEN.set((*open_now, (expr, x)))
    try:
        for method in _METHODS:
            with suppress(Unsolved):
                return method(expr, relation, x, facts)
    finally:
        _OPEN.reset(token)
    raise Unsolved


def _product(
    factors: Sequence[sp.Expr], relation: Relation, x: sp.Symbol, facts: Facts, side: int = 1
) -> Union:
    """side · ∏ factors stands in `relation` to 0."""
    if not factors:
        return _if(side, relation)
    first, *rest = sorted(factors, key=lambda factor: len(facts.signs(factor)))
    base, exponent = first.args if first.is_Pow and len(facts.signs(first)) > 1 else (first, sp.S.One)
    if not rest and exponent == 1 and x in base.free_symbols:
        return _solve(side * base, relation, x, facts)
    if not (exponent.is_Integer or (facts.signs(exponent) <= NONZERO and len(facts.signs(exponent)) == 1)):
        raise Unsolved

    def then(sign: int, known: Facts) -> Union:
        if sign == 0:
            return _if(0, relation) if facts.is_positive(exponent) else []
        of_power = 1 if sign > 0 else _sign_below_zero(exponent, known)
        return _product(rest, relation, x, known, side * of_power) if of_power else []

    return _by_sign(base, x, facts, then)


def _sign_below_zero(exponent: sp.Expr, facts: Facts) -> int:
    """The sign of uᵖ for u < 0, or 0 where p is not whole, so that the power is undefined."""
    if exponent.is_odd or exponent.is_even:
        return -1 if exponent.is_odd else 1
    if exponent.is_integer or facts.is_integer(exponent):
        raise Unsolved  # it alternates
    return 0


@lru_cache(maxsize=1024)
def _factors(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """The factors of an expression that is small enough for SymPy to find them quickly."""
    short = all(max(abs(number.p), number.q) < 10**30 for number in expr.atoms(sp.Rational))
    low = all(abs(node.exp.p) <= 24 for node in expr.atoms(sp.Pow) if node.exp.is_Rational)
    return sp.Mul.make_args(sp.factor(expr)) if short and low and sp.count_ops(expr) < 150 else (expr,)


def _square_root(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """√expr for expr > 0, with squares of known sign taken out."""
    outside, inside = sp.S.One, sp.S.One
    for factor in _factors(expr):
        base, exponent = factor.as_base_exp()
        if exponent.is_even and (facts.is_nonnegative(base) or facts.is_nonnegative(-base)):
            outside *= (base if facts.is_nonnegative(base) else -base) ** (exponent / 2)
        else:
            inside *= factor
    return outside * sp.sqrt(inside)


def _as_polynomial(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    if (coefficients := polynomial(expr, x)) is None or (degree := max(coefficients)) > 24:
        raise Unsolved
    if sum(x in factor.free_symbols for factor in _factors(expr)) > 1 or any(
        f.is_Pow and f.has(x) for f in _factors(expr)
    ):
        return _product(_factors(expr), relation, x, facts)
    if degree == 2:
        a, b, c = (coefficients.get(k, sp.S.Zero) for k in (2, 1, 0))

        def quadratic(side: int, known: Facts) -> Union:
            if side == 0:
                return _solve(b * x + c, relation, x, known)
            centre = fold(-b / (2 * a))
            spread = fold(sp.together(centre**2 - c / a))

            def roots(kind: int, known: Facts) -> Union:
                if kind < 0:
                    return _if(side, relation)
                if kind == 0:
                    return _product([(x - centre) ** 2], relation, x, known, side)
                half = _square_root(spread, known)
                return _product([x - centre - half, x - centre + half], relation, x, known, side)

            return _by_sign(spread, x, known, roots)

        return _by_sign(a, x, facts, quadratic)
    rational = expr.xreplace({held: sp.Rational(held.value) for held in expr.atoms(Held)})
    if (
        len(coefficients.keys() - {0}) == 1
        or not (poly := sp.Poly(rational, x)).domain.is_QQ | poly.domain.is_ZZ
    ):
        raise Unsolved
    roots = [(x - root) ** times for root, times in poly.real_roots(multiple=False, radicals=False)]
    return _product([poly.LC(), *roots], relation, x, facts)


def _as_function_of_one_term(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """a · g(x) + b, for a g that has an inverse."""
    constant, varying = expr.as_independent(x, as_Add=True)
    slope, g = varying.as_independent(x, as_Add=False)
    if g.is_Add:
        terms = terms_in(expr, x)
        constant = terms.pop(sp.S.One, sp.S.Zero)
        if len(terms) != 1:
            raise Unsolved
        ((g, slope),) = terms.items()

    def inverted(side: int, known: Facts) -> Union:
        if side == 0:
            return _solve(constant, relation, x, known)
        return _invert(g, fold(-constant / slope), side, relation, x, known)

    return _by_sign(slope, x, facts, inverted)


def _invert(g: sp.Expr, y: sp.Expr, side: int, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """side · (g − y) stands in `relation` to 0."""

    def branch(
        u: sp.Expr, direction: int, inverse: Callable[..., sp.Expr], low: sp.Expr, high: sp.Expr
    ) -> _Step:
        """Where g is monotone in u, with range from low to high."""

        def step(known: Facts) -> Union:
            union: Union = []
            for end, outward in ((sp.S(low), -1), (sp.S(high), 1)):
                if end.is_finite is not False:
                    inner = inverse(end)
                    reached = not inner.has(sp.oo, -sp.oo, sp.zoo, sp.nan)
                    beyond = Constraint(outward * (y - end), ">" if reached else ">=")
                    if _if(-outward * side, relation):
                        union += [(*inside, *where) for where in _solve(*beyond, x, known.given(*inside))]
                    if (within := narrowed([beyond.negated()], known.given(*inside))) is None:
                        return union
                    inside.extend(within)
            found = _solve(side * direction * (u - inverse(y)), relation, x, known.given(*inside))
            return union + [(*inside, *where) for where in found]

        inside: list[Constraint] = []
        return step

    if g.func in _MONOTONE:
        return branch(g.args[0], *_MONOTONE[g.func])(facts)
    if isinstance(g, Inverse) and x not in g.args[0].free_symbols:
        slope = facts.given(*_open_range(ARGUMENT, *g.args[2:])).signs(g.args[0].diff(ARGUMENT)) - {0}
        if len(slope) == 1:
            return branch(g.args[1], min(slope), lambda s: substitute(g.args[0], {ARGUMENT: s}), *g.args[2:])(
                facts
            )
    if g.is_Pow and x not in g.base.free_symbols and facts.is_positive(g.base):
        return _invert(sp.exp(g.exp * sp.log(g.base), evaluate=False), y, side, relation, x, facts)
    if g.is_Pow and g.exp.is_Integer and g.exp < 0:
        return _product([1 - y * g**-1, g], relation, x, facts, side)
    if g.is_Pow and x not in g.exp.free_symbols and len(rising := facts.signs(g.exp)) == 1:
        u, p = g.args

        def half(sign: int, known: Facts) -> Union:
            if sign == 0:
                return _solve(-side * y, relation, x, known) if 1 in rising else []
            if sign < 0 and (below := _sign_below_zero(p, known)) != 1:
                return branch(-u, -min(rising), lambda v: power(-v, 1 / p), -sp.oo, 0)(known) if below else []
            return branch(sign * u, min(rising), lambda v: power(v, 1 / p), 0, sp.oo)(known)

        return _by_sign(u, x, facts, half)
    if isinstance(g, sp.cosh):
        u = g.args[0]
        halves = ((nonnegative(u), u), (positive(-u), -u))
        steps: list[list[_Step]] = [
            [partial(_solve, c.expr, c.relation, x), branch(v, 1, sp.acosh, 1, sp.oo)] for c, v in halves
        ]
        return [where for half in steps for where in _in_turn(half, facts)]
    if isinstance(g, sp.sin | sp.cos | sp.tan):
        union = []
        for where, u, direction in _half_periods(g, x, facts):
            ends = (
                (sp.atan, -sp.oo, sp.oo)
                if isinstance(g, sp.tan)
                else (lambda v, d=direction: d * sp.asin(v), -1, 1)
            )
            union += [where + more for more in branch(u, direction, *ends)(facts.given(*where))]
        return union
    raise Unsolved


def _half_periods(g: sp.Expr, x: sp.Symbol, facts: Facts) -> Iterable[tuple[Conjunction, sp.Expr, int]]:
    """The stretches on which g is tan u or ±sin u with |u| ≤ π/2, each with its u and that sign."""
    angle = g.args[0] + (sp.pi / 2 if isinstance(g, sp.cos) else 0)
    ends = [substitute(angle, {x: end}) / sp.pi for end in known_range(x, facts)]
    if linear(angle, x) is None or not all(is_constant(end) and end.is_finite for end in ends):
        raise Unsolved
    first, last = sorted(round(float(end)) for end in ends)
    if last - first > _MOST_HALF_PERIODS:
        raise Unsolved
    for k in range(first - 1, last + 2):
        u = angle - k * sp.pi
        for where in solve([nonnegative(u + sp.pi / 2), positive(sp.pi / 2 - u)], x, facts):
            yield where, u, 1 if isinstance(g, sp.tan) or k % 2 == 0 else -1


def _by_logarithms(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """A sum of logarithms is the logarithm of a product, and a difference of two positives is a ratio."""
    terms = terms_in(expr, x)
    constant = terms.get(sp.S.One, sp.S.Zero)
    logs = {term: c for term, c in terms.items() if isinstance(term, sp.log)}
    if len(logs) > 1 and len(logs) == len(terms.keys() - {1}):
        unit = next(iter(logs.values()))
        if len(signs := facts.signs(unit)) == 1 and all((c / unit).is_Integer for c in logs.values()):
            product = sp.Mul(*(term.args[0] ** (c / unit) for term, c in logs.items()))
            numerator, denominator = (product - sp.exp(-constant / unit)).as_numer_denom()
            return _product([numerator, denominator**-1], relation, x, facts, min(signs))
    if len(terms) == 2 and constant == 0:
        (first, a), (second, b) = terms.items()
        if facts.is_positive(first) and facts.is_positive(second):
            ratio = sp.powsimp(first / second)
            powers = [factor.as_base_exp() for factor in sp.Mul.make_args(ratio)]
            if ratio.is_Mul and all(is_constant(base) and facts.is_positive(base) for base, _ in powers):
                ratio = sp.exp(sp.Add(*(p * sp.log(base) for base, p in powers)), evaluate=False)
            # Clearing the denominator of a product would only lead back here.
            return (_by_monotony if ratio.is_Mul and x in sp.denom(ratio).free_symbols else _solve)(
                a * ratio + b, relation, x, facts
            )
    raise Unsolved


def _through_inner_function(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """f(g(x)): solve for z = g(x), then for x."""
    z = sp.Dummy("z", real=True)
    inner = [
        g
        for g in expr.atoms(sp.Function, sp.Pow)
        if x in g.free_symbols and not (g.is_Pow and g.exp.is_Integer)
    ]
    for g in sorted(inner, key=sp.default_sort_key):
        outer = expr.subs(g, z)
        if g.is_Pow and g.base == x and g.exp.is_Rational and g.exp.p == 1:
            outer = outer.subs(x, z**g.exp.q)
        if x not in outer.free_symbols and linear(outer, z) is None:
            sign = (
                [positive(z)] if facts.is_positive(g) else [nonnegative(z)] if facts.is_nonnegative(g) else []
            )
            union = _solve(outer, relation, z, facts.given(*sign))
            return [w for where in union for w in solve([c.at({z: g}) for c in where], x, facts)]
    numerator, denominator = expr.as_numer_denom()
    if x in denominator.free_symbols and not denominator.has(sp.exp):
        return _product([numerator, denominator**-1], relation, x, facts)
    raise Unsolved


def _by_factoring(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """eˣ − xeˣ is (1 − x)eˣ."""
    factors = sp.Mul.make_args(sp.factor_terms(expr)) if sp.count_ops(expr) < 30 else ()
    if sum(x in f.free_symbols for f in factors) < 2 or max(map(sp.count_ops, factors)) >= sp.count_ops(expr):
        raise Unsolved
    return _product(factors, relation, x, facts)


def _by_squaring(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """Where a√u and v differ in sign, a√u + v has the sign of a · (a²u − v²)."""
    roots = [p for p in expr.atoms(sp.Pow) if x in p.free_symbols and not p.exp.is_Integer]
    if len(roots) != 1 or roots[0].exp != sp.S.Half or sp.count_ops(expr) > 40:
        raise Unsolved
    u, z = roots[0].base, sp.Dummy()
    if (line := linear(expr.xreplace({roots[0]: z}), z)) is None or x in line[0].free_symbols:
        raise Unsolved
    a, v = line
    if (side := {POSITIVE: 1, NEGATIVE: -1}.get(facts.signs(a))) is None or not v.is_polynomial(x):
        raise Unsolved

    def then(sign: int, known: Facts) -> Union:
        return (
            _if(side, relation)
            if sign == side
            else _solve(side * sp.expand(a**2 * u - v**2), relation, x, known)
        )

    return _in_turn(
        [lambda known: _solve(u, ">=", x, known), lambda known: _by_sign(v, x, known, then)], facts
    )


def _open_range(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> list[Constraint]:
    return [positive(gap) for gap, end in ((x - low, low), (high - x, high)) if not end.is_infinite]


def _by_monotony(expr: sp.Expr, relation: Relation, x: sp.Symbol, facts: Facts) -> Union:
    """g(x) = y, where g has no inverse in closed form: between its turning points it has a numerical one."""
    constant, g = expr.as_independent(x, as_Add=True)
    if g.free_symbols != {x} or g.has(Numerical) or CLOSED_FORM in facts.constraints:
        raise Unsolved
    if not all(isinstance(f, _CONTINUOUS) for f in g.atoms(sp.Function) if x in f.free_symbols):
        raise Unsolved
    if not all(facts.is_nonnegative(p.base) for p in g.atoms(sp.Pow) if x in p.exp.free_symbols):
        raise Unsolved  # (−½)ˣ alternates, and has no slope
    if x.is_integer and is_constant(constant) and all(end.is_finite for end in known_range(x, facts)):
        raise Unsolved  # trying each integer is exact, also where one of them is the root
    y, slope, union = -constant, g.diff(x), []
    for direction, rising in ((1, nonnegative(slope)), (-1, positive(-slope))):
        for stretch in _solve(*rising, x, facts.given(CLOSED_FORM)):
            known = facts.given(*stretch)
            if pinned := [c for c in stretch if c.relation == "==" and c.involves(x)]:
                value = substitute(expr, {x: bound_of(pinned[0], x)[1]})
                union += [stretch + where for where in _solve(value, relation, x, known)]
                continue
            low, high = known_range(x, known)
            bottom, top = (limit(g, x, low, 1), limit(g, x, high, -1))[::direction]
            if sp.nan in (bottom, top):
                raise Unsolved
            if bottom.is_finite and top.is_finite and not known.is_positive(top - bottom):  # g is constant
                union += [stretch + where for where in _solve(bottom - y, relation, x, known)]
                continue
            # A limit at an infinite end of the stretch is approached, and not attained.
            ends = zip((y - bottom, top - y), (bottom, top), (low, high)[::direction], (1, -1), strict=True)
            limits = [
                (Constraint(gap, ">" if place.is_infinite else ">="), beyond)
                for gap, value, place, beyond in ends
                if not value.is_infinite
            ]
            inside = [within for within, _ in limits]
            root = Inverse(g.xreplace({x: ARGUMENT}), y, low, high)
            options = [(*inside, Constraint(direction * (x - root), relation))]
            options += [(within.negated(),) for within, beyond in limits if beyond in ALLOWED[relation]]
            union += [stretch + where for option in options if (where := narrowed(option, known)) is not None]
    return union


_METHODS = (
    _as_polynomial,
    _as_function_of_one_term,
    _by_logarithms,
    _through_inner_function,
    _by_squaring,
    _by_factoring,
    _by_monotony,
)
#: Among the facts, this rules out numerical inverses.
CLOSED_FORM = positive(sp.Dummy("closed form"))
