"""A *leaf* is a law that is no product, written as the image of a density under a map.

Normal(m, 1) is one new variable x with its density, and the point is x. Dirac(a + b) has no new variable, and
the point is a + b. A spike and slab has two: one chooses the part, and the other is the value in the slab.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from bayesmeasure.callables import Untraceable
from bayesmeasure.domains import points
from bayesmeasure.hierarchies.factors import Support, Template, on_region
from bayesmeasure.hierarchies.reading.kernels import Cases
from bayesmeasure.measures.families import Bernoulli, MultivariateNormal, Normal
from bayesmeasure.measures.terms import Form, Law, Listed, Member, Mixture, Pieces
from bayesmeasure.regions import (
    Conjunction,
    Facts,
    Piece,
    between,
    is_constant,
    known_range,
    linear,
    terms_in,
    zero,
)
from bayesmeasure.spaces.charted import by_cases
from bayesmeasure.symbolic import Continuous, Discrete, Variable, fold, minus, power, substitute

#: A family with more points than this keeps its formula, and is not listed.
_MOST_LISTED = 32


class Leaf(NamedTuple):
    """New variables, the templates of their densities, and the point that they map to.

    A variable with `Support.keys` that stands alone in the point stands for its key.
    """

    own: dict[sp.Symbol, Support]
    templates: list[tuple[Template, tuple[sp.Symbol, ...]]]
    point: tuple[sp.Expr, ...]
    needs: Conjunction = ()
    doubts: Sequence[tuple[Any, tuple[int, ...], Exception]] = ()
    is_proper: bool = True


def symbols_of(form: Form) -> set[sp.Symbol]:
    """The symbols on which a form or its conditions depend."""
    if isinstance(form, Cases):
        return set(form.switches).union(*map(symbols_of, form.forms.values()))
    if not isinstance(form, Listed | Pieces | Mixture):
        raise Untraceable
    if isinstance(form, Member) and form.law.family.variable is not None:
        found = set().union(*(value.free_symbols for value in form.law.params.values()))
    else:
        found = set(form.parameters)
    return found.union(*(c.expr.free_symbols for c in form.conditions))


def leaf_of(form: Form, slots: list[sp.Symbol], facts: Facts) -> Leaf:
    """The leaf of a form whose `slots` are parents and covariates, about which the `facts` hold."""
    if isinstance(form, Cases):
        doubts = [(list(form.switches), codes, error) for codes, error in form.errors.items()]
        rows = {codes: _weights(case) for codes, case in form.forms.items()}
        if None in rows.values():
            return leaf_of(form.merged, slots, facts)._replace(doubts=doubts)
        needs = tuple(c for case in form.forms.values() for c in case.conditions)
        return _table(rows, form.switches, slots)._replace(needs=needs, doubts=doubts)
    if isinstance(form, Listed) and (row := _weights(form)) is not None:
        leaf = _table({(): row}, {}, slots)
    elif form.law and form.law.family is MultivariateNormal and (found := _normals(form.law, slots)):
        leaf = found
    elif form.law and form.law.family.variable is not None:
        leaf = _member(form.law, slots, facts)
    elif len(form.pieces) == 1:
        leaf = _one_piece(form.pieces[0].renamed(), slots, facts)
    else:
        leaf = _several_pieces(form.pieces, slots, facts)
    return leaf._replace(needs=form.conditions)


def _weights(form: Form) -> dict[Hashable, sp.Expr] | None:
    """The weight of each point, if they are few and fixed."""
    if form.law and form.law.family is Bernoulli:
        return {0: fold(minus(1, p := form.law.params["p"])), 1: p}
    if isinstance(form, Cases) or not (isinstance(form, Listed) or 0 < (form.size or 0) <= _MOST_LISTED):
        return None
    table: Any = form.table
    if any(column.free_symbols for column in table.columns):
        return None
    return dict(zip(table.keys(), table.weights_list(), strict=True))


def _table(rows: dict[Any, Any], switches: dict[sp.Symbol, Any], slots: list[sp.Symbol]) -> Leaf:
    """The leaf of a finite law, from its weights at each value of the finite parents, the `switches`."""
    keys = list(dict.fromkeys(key for row in rows.values() for key, weight in row.items() if weight != 0))
    if not keys:
        raise Untraceable
    if all(type(key) is int for key in keys) and max(keys) - min(keys) == len(keys) - 1:
        keys = sorted(keys)
        support = Support(Discrete, sp.Integer(keys[0]), sp.Integer(keys[-1]))
    else:
        support = Support(Discrete, sp.S.Zero, sp.Integer(len(keys) - 1), tuple(keys))
    x, origin = Discrete("k"), [support.low.p, *(v.support.low.p for v in switches.values())]
    table = np.full((len(keys), *(v.size for v in switches.values())), sp.S.Zero, dtype=object)
    for codes, row in rows.items():
        place = tuple(code - low for code, low in zip(codes, origin[1:], strict=True))
        for k, key in enumerate(keys):
            table[k, *place] = row.get(key, sp.S.Zero)
    template = Template([x, *switches], table=table, origin=origin)
    if not template.parameters.isdisjoint(slots):
        template = Template([x, *slots], template.piece)
    return Leaf({x: support}, [(template, (x,))], (x,))


def _member(law: Law, slots: list[sp.Symbol], facts: Facts) -> Leaf:
    """The leaf of a family on the line."""
    x = law.family.variable("x")
    used = set().union(*(value.free_symbols for value in law.params.values()))
    normal = None
    if law.family is Normal:
        normal = minus(x, law.params["mean"]), fold(power(law.params["sd"], 2))
    template = Template([x, *(s for s in slots if s in used)], law=law, normal=normal)
    low, high = map(sp.S, law.family.support(**law.params))
    return Leaf({x: _support(x, between(low, x, high), facts)}, [(template, (x,))], (x,))


def _normals(law: Law, slots: list[sp.Symbol]) -> Leaf | None:
    """A normal vector as p(x₁)·p(x₂ | x₁)⋯, by the LDLᵀ factorisation of its covariance."""
    mean, cov = law.params["mean"], law.params["cov"]
    if not isinstance(mean, tuple):
        return None
    xs = [Continuous("x") for _ in mean]
    means, left = list(mean), [list(row) for row in cov]
    templates: list[tuple[Template, tuple[sp.Symbol, ...]]] = []
    for k, x in enumerate(xs):
        if (variance := left[k][k]) == 0:
            return None
        own = Law(Normal, {"mean": means[k], "sd": power(variance, sp.S.Half)})
        used = means[k].free_symbols | variance.free_symbols
        normal = minus(x, means[k]), variance
        templates.append((Template([x, *(s for s in slots + xs if s in used)], law=own, normal=normal), (x,)))
        for i in (i for i in range(k + 1, len(xs)) if left[i][k] != 0):
            slope = _plain(left[i][k] / variance)
            means[i] = fold(sp.expand_mul(means[i] + slope * normal[0]))
            left[i] = [
                _plain(a - slope * b) if j > k else a
                for j, (a, b) in enumerate(zip(left[i], left[k], strict=True))
            ]
    return Leaf(dict.fromkeys(xs, Support(Continuous, -sp.oo, sp.oo)), templates, tuple(xs))


def _plain(expr: sp.Expr) -> sp.Expr:
    return fold(sp.cancel(expr) if expr.free_symbols else expr)


def _one_piece(piece: Piece, slots: list[sp.Symbol], facts: Facts) -> Leaf:
    if not all(isinstance(x, Continuous | Discrete) for x in piece.variables):
        raise Untraceable
    own = {x: _support(x, piece.where, facts) for x in piece.variables}
    density = piece._replace(variables=(), point=())
    used = density.parameters
    template = Template([*own, *(s for s in slots if s in used)], density)
    return Leaf(own, [(template, piece.variables)] * bool(own), piece.point)


def _several_pieces(pieces: Sequence[Piece], slots: list[sp.Symbol], facts: Facts) -> Leaf:
    """The leaf of a mixture.

    If its parts share a base measure, it is one variable whose density is their sum. Otherwise a second
    variable chooses the part.
    """
    kinds = {type(x) for piece in pieces for x in piece.variables}
    if len(kinds) > 1 or kinds - {Continuous, Discrete} or any(len(piece.variables) > 1 for piece in pieces):
        raise Untraceable
    x = (kinds.pop() if kinds else Discrete)("x")
    pieces = [piece.at(dict.fromkeys(piece.variables, x), *[x] * len(piece.variables)) for piece in pieces]
    if isinstance(x, Discrete):
        whole = (len(p.point) == 1 and not p.variables and facts.is_integer(p.point[0]) for p in pieces)
        pieces = [
            Piece((x,), p.where + between(p.point[0], x, p.point[0]), p.weight, (x,)) if is_whole else p
            for p, is_whole in zip(pieces, whole, strict=True)
        ]
    supports = [_support(x, piece.where, facts) for piece in pieces if piece.variables]
    own: dict[sp.Symbol, Support] = {}
    if supports:
        low, high = min(s.low for s in supports), max(s.high for s in supports)
        own[x] = Support(type(x), low, high, loose=True)
    where = between(own[x].low, x, own[x].high) if own else ()
    if all(piece.point == (x,) for piece in pieces):
        weight, point = sp.Add(*(on_region(p.weight, p.where) for p in pieces)), (x,)
    else:
        own = {(which := Discrete("k")): Support(Discrete, sp.S.Zero, sp.Integer(len(pieces) - 1))} | own
        where += between(0, which, len(pieces) - 1)
        # Under an atom, x needs some law. It keeps that of a piece that has one.
        spare = _spare_density(x, own[x]) if x in own else sp.S.One
        weights = [on_region(p.weight * (1 if p.variables else spare), p.where) for p in pieces]
        conditions = [*(sp.Eq(which, k) for k in range(len(pieces) - 1)), sp.true]
        weight = by_cases(list(zip(weights, conditions, strict=True)))
        columns = zip(*(map(points.plain, p.point) for p in pieces), strict=True)
        point = tuple(by_cases(list(zip(column, conditions, strict=True))) for column in columns)
    template = Template([*own, *(s for s in slots if weight.has(s))], Piece((), where, weight))
    return Leaf(own, [(template, tuple(own))], point)


def _spare_density(x: Variable, support: Support) -> sp.Expr:
    """Any probability density on the support."""
    kind, low, high = support[:3]
    if kind is Discrete:
        return on_region(sp.S.One, (zero(x - next((end for end in (low, high) if end.is_finite), 0)),))
    if low.is_infinite and high.is_infinite:
        return Normal.formula(x, sp.S.Zero, sp.S.One)
    return sp.exp(low - x) if high.is_infinite else sp.exp(x - high) if low.is_infinite else 1 / (high - low)


def _support(x: Variable, where: Conjunction, facts: Facts) -> Support:
    """An interval for x, from those of the constraints that are linear in it and in the other symbols."""
    ends, loose = {1: -sp.oo, -1: sp.oo}, False
    for c in (c for c in where if c.involves(x)):
        line = linear(c.expr, x) if c.relation in (">", ">=") else None
        loose |= line is None or c.expr.free_symbols != {x}
        if line is None or not is_constant(line[0]) or line[0] == 0:
            continue
        side = 1 if facts.is_positive(line[0]) else -1
        end = _extreme(fold(-line[1] / line[0]), side, facts)
        if isinstance(x, Discrete) and end.is_finite:
            end = sp.Integer(
                int((sp.ceiling if side == 1 else sp.floor)(end))
                + side * (c.relation == ">" and end.is_integer)
            )
        ends[side] = max(ends[side], end) if side == 1 else min(ends[side], end)
    return Support(type(x), ends[1], ends[-1], loose=loose)


def _extreme(expr: sp.Expr, side: int, facts: Facts) -> sp.Expr:
    """A lower bound of the formula if `side` is 1, and an upper one if it is −1."""
    if is_constant(expr):
        return expr
    if expr.is_Piecewise:
        return (min if side == 1 else max)(_extreme(value, side, facts) for value, _ in expr.args)
    terms = terms_in(expr, *expr.free_symbols)
    if all(term.is_Symbol or term == 1 for term in terms):
        ends = {s: known_range(s, facts)[bool(side * c < 0)] for s, c in terms.items() if s != 1}
        if (end := fold(substitute(expr, ends))).is_finite:
            return end
    return sp.S.Zero if facts.is_nonnegative(side * expr) else -side * sp.oo
