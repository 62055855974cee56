"""Sums, products and integrals in a term of a sequence, brought to a form that can be expanded in n."""

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.analysis.large_index import Vanishing
from bayesmeasure.answers import is_finite, total
from bayesmeasure.answers.limits import limit_of
from bayesmeasure.convergence.tails import eventually
from bayesmeasure.integration import integrate
from bayesmeasure.regions import Facts, Piece, between, nonnegative
from bayesmeasure.symbolic import Axis, Continuous, Discrete, Pending, substitute


def over(term: sp.Expr, axis: Axis, facts: Facts) -> sp.Expr:
    x, low, high = axis
    return total(integrate(Piece((x,), between(low, x, high)), term, facts), facts)


def worked_out(expr: sp.Expr, n: sp.Symbol, facts: Facts) -> sp.Expr:
    """The formula with closed forms for its sums and integrals, and else with what is known of them."""

    def visit(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Sum | sp.Integral | sp.Product) and all(len(e) == 3 for e in node.limits):
            value = visit(node.function)
            for k, low, high in node.limits:
                x = Continuous("x") if isinstance(node, sp.Integral) else Discrete("k")
                value = _one_axis(node, substitute(value, {k: x}), Axis(x, low, high), n, facts)
            node = value
        if isinstance(node, Pending):
            return _to_its_end(node, n, facts)
        if not node.has(sp.Sum, sp.Integral, sp.Product, Pending):
            return node
        return (
            node if isinstance(node, sp.Sum | sp.Integral | sp.Product) else node.func(*map(visit, node.args))
        )

    return visit(expr)


def _one_axis(node: sp.Expr, term: sp.Expr, axis: Axis, n: sp.Symbol, facts: Facts) -> sp.Expr:
    x, low, high = axis
    if not sp.Tuple(low, high).has(sp.oo, -sp.oo):
        length = high - low + int(isinstance(x, Discrete))
        if length.free_symbols.isdisjoint(node.variables) and not eventually(nonnegative(length), n, facts):
            raise Unknown  # SymPy gives a range that runs backwards a sign
    if not isinstance(node, sp.Product):
        return over(term, axis, facts)
    if not (closed := sp.Product(term, tuple(axis)).doit()).has(sp.Product):
        return closed
    if not facts.given(*between(low, x, high)).is_positive(term):
        raise Unknown
    return sp.exp(over(sp.log(term), axis, facts))


def _to_its_end(node: Pending, n: sp.Symbol, facts: Facts) -> sp.Expr:
    """A partial sum, or an integral over a growing range, as its limit and a part that vanishes."""
    if len(node.cell) != 1 or n not in node.free_symbols:
        return node
    (x, low, high), term = node.cell[0], node.weight * node.factor
    if n in term.free_symbols:
        return _as_riemann_sum(node, n, facts)
    ends = [limit_of(end, n, facts) for end in (low, high)]
    if any(
        end.free_symbols != old.free_symbols and not end.is_infinite
        for end, old in zip(ends, (low, high), strict=True)
    ):
        return node
    if ends[0] is sp.oo or ends[1] is -sp.oo:
        return node
    whole = over(term, Axis(x, *ends), facts)
    return whole + Vanishing(n) if is_finite(whole) else node


def _as_riemann_sum(node: Pending, n: sp.Symbol, facts: Facts) -> sp.Expr:
    """Σ f(k/n) is n·∫ f, but for a part that is small beside n, if f is continuous up to the ends."""
    (k, low, high), u = node.cell[0], Continuous("x")
    constant, f = substitute(node.weight * node.factor, {k: n * u}).as_independent(u, as_Add=False)
    if n in f.free_symbols:
        more, f = sp.factor(f).as_independent(u, as_Add=False)
        constant *= more
    ends = [limit_of(end / n, n, facts) for end in (low, high)]
    if not isinstance(k, Discrete) or n in f.free_symbols or sp.Tuple(*ends).has(sp.oo, -sp.oo):
        return node
    if not is_continuous(f, u, facts.given(*between(ends[0], u, ends[1]))):
        return node
    return constant * n * (over(f, Axis(u, *ends), facts) + Vanishing(n))


def is_continuous(f: sp.Expr, x: sp.Symbol, facts: Facts) -> bool:
    """Whether a formula is plainly continuous in x where the facts hold."""
    if x not in f.free_symbols or f == x:
        return True
    if f.is_Pow and not (f.exp.is_Integer and f.exp > 0):
        allowed = facts.is_nonnegative(f.base) if f.exp.is_positive else facts.is_positive(f.base)
    else:
        kinds = (sp.Add, sp.Mul, sp.Pow, sp.exp, sp.sin, sp.cos, sp.atan, sp.erf, sp.Abs, sp.Max, sp.Min)
        allowed = facts.is_positive(f.args[0]) if isinstance(f, sp.log) else isinstance(f, kinds)
    return allowed and all(is_continuous(arg, x, facts) for arg in f.args)
