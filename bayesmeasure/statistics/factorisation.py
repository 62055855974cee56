"""The factorisation theorem: T is sufficient if f(x|θ) = h(x)·g(T(x), θ).

The logarithm of a likelihood is multiplied out as log h(x) + Σ aⱼ(θ)·sⱼ(x), and bounds such as
xᵢ ≤ θ are gathered into one, max xᵢ ≤ θ. Then x meets θ only through the statistics sⱼ, and T is
sufficient if it determines each of them. This can prove sufficiency, but not refute it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from fractions import Fraction
from itertools import combinations_with_replacement

import sympy as sp

from bayesmeasure.bayes.model import Model
from bayesmeasure.measures.chart import independent_factors
from bayesmeasure.measures.densities.density import collapsed, density_terms
from bayesmeasure.measures.densities.reference import layout
from bayesmeasure.measures.terms.forms import Form
from bayesmeasure.measures.terms.observations import of_coordinates
from bayesmeasure.regions.constraints import Constraint
from bayesmeasure.regions.facts import Facts, facts_of
from bayesmeasure.regions.inequalities import Linear, linear_form
from bayesmeasure.regions.pieces import Piece
from bayesmeasure.regions.shape import split_logs, terms_in
from bayesmeasure.symbolic.algebra import as_fraction
from bayesmeasure.symbolic.nodes import Numerical, Variable

#: Products of coordinates of T are multiplied out up to this many terms.
_MOST_TERMS = 20_000
_INJECTIVE = (sp.exp, sp.log, sp.atan, sp.tanh, sp.sinh, sp.asinh, sp.erf)


def _rows(
    form: Form, x: Sequence[sp.Symbol], facts: Facts
) -> Iterator[tuple[sp.Expr, tuple[Constraint, ...]]]:
    """The log-density and the support of each independent factor. Equal factors are worked out once."""
    done: dict[int, tuple[Sequence[sp.Symbol], sp.Expr, Piece]] = {}
    start = 0
    for factor in independent_factors(form):
        own, start = x[start : start + factor.dimension], start + factor.dimension
        if id(factor) not in done:
            row = collapsed(density_terms(factor, of_coordinates(own), None, facts), facts)
            logarithm = split_logs(sp.log(row.weight, evaluate=False), facts.given(*row.where))
            done[id(factor)] = own, sp.Add(*(c * t for t, c in terms_in(logarithm, *own).items())), row
        first, logarithm, row = done[id(factor)]
        moved = dict(zip(first, own, strict=True))
        yield (
            logarithm.xreplace(moved),
            tuple(Constraint(c.expr.xreplace(moved), c.relation) for c in row.where),
        )


def _without_theta(expr: sp.Basic, data: Set[sp.Symbol]) -> Iterator[sp.Expr]:
    """The largest parts of a formula that depend on the data and not on θ."""
    if expr.free_symbols.isdisjoint(data):
        return
    if isinstance(expr, sp.Expr) and not any(isinstance(s, Variable) for s in expr.free_symbols):
        yield expr
        return
    args = list(expr.args)
    if expr.is_Add or expr.is_Mul:
        alone = [arg for arg in args if not any(isinstance(s, Variable) for s in arg.free_symbols)]
        args = [expr.func(*alone), *(arg for arg in args if arg not in alone)]
    for arg in args:
        yield from _without_theta(arg, data)


def _split(term: sp.Expr, data: Set[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """A product as (a(θ), the rest). Irrational constants go with θ, and the user's symbols with the data."""
    of_theta: list[sp.Expr] = []
    rest: list[sp.Expr] = []
    for factor in sp.Mul.make_args(term):
        symbols = factor.free_symbols
        moves = any(isinstance(s, Variable) for s in symbols) or (not symbols and as_fraction(factor) is None)
        (of_theta if moves and symbols.isdisjoint(data) else rest).append(factor)
    return sp.Mul(*of_theta), sp.Mul(*rest)


def natural_statistics(model: Model, x: Sequence[sp.Symbol]) -> tuple[list[sp.Expr], list[Constraint]] | None:
    """Statistics through which alone the data meet θ, and bounds that all data obey. None if unknown."""
    branches, data = model._bound.branches, set(x)
    layouts = {layout(form) for _, form in branches}
    if len(layouts) > 1 or None in layouts:  # an atom of one P_θ may meet a density of another
        return None
    statistics, logarithms, supports = [], [], []
    for source, form in branches:
        rows = list(_rows(form, x, model._likelihood.facts.given(*source.where, *form.conditions)))
        logarithms.append([term for value, _ in rows for term in sp.Add.make_args(value)])
        constraints = [c for _, where in rows for c in where if not c.expr.free_symbols.isdisjoint(data)]
        if any(e.has(Numerical, sp.zoo, sp.nan) for e in (*logarithms[-1], *(c.expr for c in constraints))):
            return None
        supports.append(constraints)
    shared = set.intersection(*map(set, supports))
    shared = {c for c in shared if not any(isinstance(s, Variable) for s in c.expr.free_symbols)}
    log_h = [-term for term in logarithms[0] if not any(isinstance(s, Variable) for s in term.free_symbols)]
    for terms, constraints in zip(logarithms, supports, strict=True):
        groups = defaultdict(list)
        for term in (part for t in (*terms, *log_h) for part in sp.Add.make_args(sp.expand_mul(t))):
            if not term.free_symbols.isdisjoint(data):
                coefficient, rest = _split(term, data)
                groups[coefficient].append(rest)
        statistics += [s for parts in groups.values() for s in _without_theta(sp.Add(*parts), data)]
        statistics += _extremes([c for c in constraints if c not in shared], data)
    return list(dict.fromkeys(statistics)), list(shared)


def _extremes(constraints: list[Constraint], data: Set[sp.Symbol]) -> Iterator[sp.Expr]:
    """The statistics in some constraints, where a(θ) + gᵢ(x) ≥ 0 for all i is a(θ) + min gᵢ(x) ≥ 0."""
    groups = defaultdict(list)
    for c in constraints:
        bound, rest = c.expr.as_independent(*(c.expr.free_symbols & data), as_Add=True)
        if c.relation in (">", ">=") and not any(isinstance(s, Variable) for s in rest.free_symbols):
            groups[bound, c.relation].append(rest)
        else:
            yield from _without_theta(c.expr, data)
    for parts in groups.values():
        if all(part.could_extract_minus_sign() for part in parts):
            yield _extreme(sp.Max, [-part for part in parts])
        else:
            yield _extreme(sp.Min, parts)


def _extreme(function: type, parts: list[sp.Expr]) -> sp.Expr:
    return parts[0] if len(parts) == 1 else function(*parts, evaluate=False)


class _Span:
    """The linear combinations of some formulas and the constants, by Gaussian elimination on monomials."""

    def __init__(self, data: Set[sp.Symbol]) -> None:
        self.data = data
        self.basis: list[tuple[sp.Expr, Linear]] = []

    def _reduced(self, expr: sp.Expr) -> Linear:
        form = linear_form(sp.expand(expr, power_exp=False, power_base=False, log=False))
        rest = {m: c for m, c in form.items() if not m.free_symbols.isdisjoint(self.data)}
        for pivot, row in self.basis:
            if times := rest.get(pivot, Fraction()) / row[pivot]:
                rest = {
                    m: c for m in rest.keys() | row.keys() if (c := rest.get(m, 0) - times * row.get(m, 0))
                }
        return rest

    def add(self, exprs: Iterable[sp.Expr]) -> None:
        for expr in exprs:
            if row := self._reduced(expr):
                self.basis.append((next(iter(row)), row))

    def __contains__(self, expr: sp.Expr) -> bool:
        return not self._reduced(expr)


def _equivalents(t: sp.Expr, data: Set[sp.Symbol], signs: dict[sp.Symbol, sp.Symbol]) -> Iterator[sp.Expr]:
    """t, and formulas that t determines because it is a one-to-one function of them."""
    yield t
    if t.is_Add or t.is_Mul:
        constant, inner = t.as_independent(*(t.free_symbols & data), as_Add=t.is_Add)
        if inner != t and (t.is_Add or constant.is_zero is False):
            yield from _equivalents(inner, data, signs)
        elif t.is_Add and (common := sp.factor_terms(t)).is_Mul and common.args[0].is_number:
            yield from _equivalents(sp.Mul(*(f for f in common.args if not f.is_number)), data, signs)
    elif isinstance(t, _INJECTIVE):
        yield from _equivalents(t.args[0], data, signs)
    elif t.is_Pow and t.exp.is_Rational and (t.exp.p % 2 or t.base.xreplace(signs).is_nonnegative):
        yield from _equivalents(t.base, data, signs)
    if len(t.free_symbols) == 1 and t.free_symbols <= data and not t.is_Symbol and t.is_polynomial():
        (x,) = t.free_symbols
        if len(facts_of().signs(t.diff(x)) - {0}) == 1:  # a monotone polynomial is one-to-one
            yield x
    if t.is_Mul and all(f.xreplace(signs).is_positive for f in t.args):
        yield sp.Add(*(exponent * sp.log(base) for base, exponent in (f.as_base_exp() for f in t.args)))


def determines(
    T: Sequence[sp.Expr], statistics: list[sp.Expr], data: Set[sp.Symbol], bounds: list[Constraint]
) -> bool:
    """Whether each statistic is shown to be a function of T, almost everywhere within the bounds."""
    # A coordinate that is never negative is positive almost everywhere, unless it counts.
    counts = {c.expr for c in bounds if c.relation == "integer"}
    signs = {
        c.expr: sp.Dummy(**{"nonnegative" if c.expr in counts else "positive": True})
        for c in bounds
        if c.expr in data and c.relation in (">", ">=")
    }
    known, span = [form for t in T for form in _equivalents(t, data, signs)], _Span(data)
    span.add(known)

    def is_known(s: sp.Expr) -> bool:
        if isinstance(s, sp.Expr) and s in span:
            return True
        if isinstance(s, sp.Abs) and s.args[0] ** 2 in span:
            return True
        if s.is_Add and len(s.args) > 1 and all(term in span for term in s.args):
            return True
        parts = (arg for arg in s.args if not arg.free_symbols.isdisjoint(data))
        return bool(s.args) and all(map(is_known, parts))

    if not (left := [s for s in statistics if not is_known(s)]):
        return True
    # Σx² follows from the mean and the variance only with the square of the mean.
    sizes = {t: len(sp.Add.make_args(t)) for t in known}
    span.add(
        a * b
        for a, b in combinations_with_replacement(known, 2)
        if sizes[a] * sizes[b] <= _MOST_TERMS and _is_linear(a) and _is_linear(b)
    )
    return all(map(is_known, left))


def _is_linear(t: sp.Expr) -> bool:
    return all(m.is_Atom or isinstance(m, sp.Abs | sp.log) for m in linear_form(t))
