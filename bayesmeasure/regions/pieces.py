"""A piece is the measure A ↦ ∫ 1[point ∈ A] · weight, over the values of its variables that meet
its constraints.

An atom has no variables; the law of (U, U) has one variable and two coordinates; a mixture has
variables that its point does not mention. So a pushforward only changes the point, a restriction
only adds constraints, and no Dirac delta ever enters a formula.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.regions import constraints
from bayesmeasure.regions.branches import BRANCHING, ROUNDING, cases_of, nodes_in, without
from bayesmeasure.regions.constraints import Conjunction, Constraint, integer, nonnegative, positive, zero
from bayesmeasure.regions.endpoints import known_range
from bayesmeasure.regions.facts import Facts, facts_of, narrowed
from bayesmeasure.regions.inequalities import linear_form
from bayesmeasure.regions.shape import linear
from bayesmeasure.regions.solve import Unsolved, bound_of, solve
from bayesmeasure.symbolic import (
    Continuous,
    Counted,
    Discrete,
    Label,
    Singular,
    Variable,
    apart,
    numerical_symbols,
    substitute,
    times,
)

_MOST_RESIDUES, _FEW_FLOORS, _FEW_BRANCHES = 360, 8, 4
#: Counts that share a bound with more others than this are too many to list, whatever the bound.
_MOST_SHARING = 12
_WAVES = (sp.sin, sp.cos, sp.tan)


class Piece(NamedTuple):
    """Variables with their base measures, constraints on them, a weight, and the point that they map to."""

    variables: tuple[Variable, ...] = ()
    where: Conjunction = ()
    weight: sp.Expr = sp.S.One
    point: tuple[sp.Expr, ...] = ()

    @property
    def expressions(self) -> tuple[sp.Expr, ...]:
        return (*(c.expr for c in self.where), self.weight, *self.point)

    @property
    def parameters(self) -> set[sp.Symbol]:
        """The free symbols other than the piece's own variables."""
        return set().union(*(e.free_symbols for e in self.expressions)) - set(self.variables)

    def at(self, values: Mapping[Any, Any], *new: Variable) -> "Piece":
        """The piece after a substitution. Variables that were replaced go, and the `new` ones come."""
        return Piece(
            (*(v for v in self.variables if v not in values), *new),
            constraints.at(self.where, values),
            substitute(self.weight, values),
            tuple(substitute(e, values) for e in self.point),
        )

    def within(self, *more: Constraint) -> "Piece":
        return self._replace(where=(*self.where, *more))

    def without(self, constraint: Constraint) -> "Piece":
        return self._replace(where=tuple(c for c in self.where if c != constraint))

    def times(self, factor: sp.Expr) -> "Piece":
        return self._replace(weight=times(self.weight, sp.S(factor)))

    def renamed(self) -> "Piece":
        """The same measure with fresh variables."""
        fresh = {v: v.fresh() for v in self.variables}
        return self.at(fresh, *fresh.values())

    def then(self, other: "Piece") -> "Piece":
        """The joint piece: `other` may depend on this one's variables."""
        if not set(self.variables).isdisjoint(other.variables):
            other = other.renamed()
        return Piece(
            self.variables + other.variables,
            self.where + other.where,
            times(self.weight, other.weight),
            self.point + other.point,
        )

    def pinned(self, x: Variable, value: sp.Expr, facts: Facts, *new: Variable) -> "Piece | None":
        """The piece with x replaced by `value`, or None if that breaks its constraints."""
        values = {x: value}
        checked = narrowed(
            chain([integer(value)] * isinstance(x, Discrete), defined(self.where, values)), facts
        )
        # The weight comes last, since it may be undefined where the constraints fail.
        return None if checked is None else self._replace(where=()).at(values, *new)._replace(where=checked)


def defined(where: Conjunction, values: Mapping[Any, Any]) -> Iterator[Constraint]:
    """The constraints after a substitution. One that has become undefined fails."""
    for constraint in where:
        after = constraint.at(values)
        yield positive(0) if after.expr.has(sp.nan, sp.zoo, sp.I) else after


def interior(where: Conjunction) -> Conjunction:
    """The region without its flat faces, which are null: x ≥ 0 becomes x > 0 for a continuous x."""

    def is_face(expr: sp.Expr) -> bool:
        monomials = linear_form(expr)
        alone = (x for x in monomials if sum(x in m.free_symbols for m in monomials) == 1)
        return any(isinstance(x, Continuous) for x in alone)

    return tuple(positive(c.expr) if c.relation == ">=" and is_face(c.expr) else c for c in where)


def settled(piece: Piece, facts: Facts) -> Piece:
    """The piece without the branches of its weight that apply on a null set only."""
    inside = facts.given(*interior(piece.where))
    for node in nodes_in([piece.weight], (sp.Piecewise,), set(piece.variables))[:_FEW_BRANCHES]:
        if len(cases := cases_of(node, inside)) == 1:
            return settled(piece._replace(weight=substitute(piece.weight, {node: cases[0].value})), facts)
    return piece


def constant_apart(weight: sp.Expr, variables: Iterable[sp.Symbol], facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """A weight as constant · varying, both ≥ 0 where the facts hold: −1/x on x < 0 is 1 · (−1/x)."""
    constant, varying = apart(weight, *variables)
    for factor in (constant, varying):
        if -1 not in (signs := facts.signs(factor)):
            return constant, varying
        if 1 not in signs:
            return -constant, -varying
    return sp.S.One, weight


def few_values(piece: Piece, x: Variable, facts: Facts, most: int) -> range | None:
    """The values of a discrete variable, if its constant bounds leave it at most `most`."""
    if not isinstance(x, Discrete):
        return None
    low, high = known_range(x, facts_of(piece.where))
    if low.is_infinite or high.is_infinite:
        low, high = known_range(x, facts_of((*piece.where, *_implied_bounds(piece.where, x))))
    if low.is_infinite or high.is_infinite or float(high - low) > most:
        return None
    return range(int(sp.ceiling(low)), int(sp.floor(high)) + 1)


def _implied_bounds(where: Conjunction, x: Variable) -> Iterator[Constraint]:
    """Bounds on x from constraints that it shares: x + 2y ≤ 3 and y ≥ 0 give x ≤ 3."""
    for expr, relation in where:
        form = linear_form(expr) if relation in (">", ">=") and not expr.has(Label) else {}
        others = [m for m in form if m != x and m != 1]
        if x in form and 0 < len(others) <= _MOST_SHARING and all(isinstance(m, Discrete) for m in others):
            ends = {m: known_range(m, facts_of(where))[form[m] > 0] for m in others}
            if not any(end.is_infinite for end in ends.values()):
                yield Constraint(substitute(expr, ends), relation)


def without_null_powers(piece: Piece) -> Piece:
    """The piece with a factor 0ᵏ, which pᵏ leaves at p = 0, written as the constraint k = 0."""
    nulls = [factor for factor in sp.Mul.make_args(piece.weight) if factor.is_Pow and factor.base == 0]
    return piece.at(dict.fromkeys(nulls, sp.S.One)).within(*(zero(factor.exp) for factor in nulls))


def listed(piece: Piece, x: Variable, values: range, facts: Facts) -> list[Piece]:
    """One piece for each value of x."""
    return [part for value in values if (part := piece.pinned(x, sp.Integer(value), facts)) is not None]


def smoothed(piece: Piece, facts: Facts, *, weight: bool = True, point: bool = True) -> Iterator[Piece]:
    """The same measure in pieces whose constraints, weights and points neither branch nor round.

    Equations and integrality conditions on counted variables are used up on the way, and those
    that make a set null for Lebesgue measure discard it. `weight` and `point` can be left alone.
    """
    waiting = [piece]
    while waiting:
        piece = waiting.pop()
        where = narrowed(piece.where, facts)
        if where is None or piece.weight == 0:
            continue
        piece = piece._replace(where=where)
        watched = [*(c.expr for c in where), *([piece.weight] * weight), *(piece.point if point else ())]
        parts = _split_once(piece, watched, facts) if piece.variables else None
        if parts is None:
            yield piece
        else:
            waiting += reversed(parts)


def _split_once(piece: Piece, watched: list[sp.Expr], facts: Facts) -> list[Piece] | None:
    own = set(piece.variables)
    if nodes := nodes_in(watched, BRANCHING, own):
        node = nodes[0]
        if (where := _term_by_term(piece.where, node)) != piece.where:
            return [piece._replace(where=where)]
        settled = [c for c in piece.where if not c.expr.has(node)]
        cases = cases_of(node, facts.given(*settled))
        return [piece._replace(where=(*where, *piece.where)).at({node: value}) for value, where in cases]
    if nodes := nodes_in(watched, ROUNDING, own):
        return _without_rounding(piece, nodes[-1], facts)
    if (parts := _by_parity(piece, facts)) is not None:
        return parts
    for constraint in piece.where:
        usable = constraint.relation not in (">", ">=") and constraint.involves(*own)
        if usable and (parts := _used_up(piece, constraint, facts)) is not None:
            return parts
    return _by_periods(piece, facts)


def _term_by_term(where: Conjunction, node: sp.Expr) -> Conjunction:
    """The constraints with max(a, b) ≤ t as a ≤ t and b ≤ t, which unlike cases does not tie a to b."""
    side = -1 if isinstance(node, sp.Max) else 1 if isinstance(node, sp.Min) else 0

    def apart(c: Constraint) -> list[Constraint]:
        terms = [term.as_coeff_Mul() for term in sp.Add.make_args(c.expr) if term.has(node)]
        binds = (
            c.relation in (">", ">=") and len(terms) == 1 and terms[0][1] == node and side * terms[0][0] > 0
        )
        return [c.at({node: arg}) for arg in node.args] if binds else [c]

    return tuple(part for c in where for part in apart(c)) if side else where


def _by_parity(piece: Piece, facts: Facts) -> list[Piece] | None:
    """The piece with k = 2j and k = 2j + 1, if that settles the sign of a power uᵏ in a constraint."""
    counts = {v for v in piece.variables if isinstance(v, Discrete)}
    for node in nodes_in((c.expr for c in piece.where), (sp.Pow,), counts) if counts else ():
        if len(moving := node.exp.free_symbols & counts) != 1 or node.exp.is_even is not None:
            continue
        (k,), j = moving, Discrete("j")
        settles = all(substitute(node.exp, {k: 2 * j + r}).is_even is not None for r in (0, 1))
        if settles and node.exp.is_integer and not facts.given(*piece.where).is_nonnegative(node.base):
            return [piece.at({k: 2 * j + r}, j) for r in (0, 1)]
    return None


def _by_periods(piece: Piece, facts: Facts) -> list[Piece] | None:
    """The piece with x = period · j + u, if a constraint holds a wave in an unbounded x."""
    for wave in nodes_in((c.expr for c in piece.where), _WAVES, set(piece.variables)):
        x, *others = wave.free_symbols
        line = linear(wave.args[0], x) if isinstance(x, Continuous) and not others else None
        open_ends = sum(bool(end.is_infinite) for end in known_range(x, facts_of(piece.where)))
        # SymPy can evaluate an integral over the line that is left in the result, but no sum over ℤ.
        if line is None or not open_ends or (open_ends == 2 and piece.parameters):
            continue
        ratios = {
            node: ratio
            for node in nodes_in(piece.expressions, _WAVES, {x})
            if (ratio := node.args[0].diff(x) / line[0]).is_Rational
        }
        speed = line[0] if facts.is_positive(line[0]) else -line[0]
        period = 2 * sp.pi * math.lcm(*(ratio.q for ratio in ratios.values())) / speed
        j, u = Discrete("j"), x.fresh()
        values = {node: substitute(node, {x: u}) for node in ratios} | {x: period * j + u}
        return [piece.at(values, j, u).within(nonnegative(u), positive(period - u))]
    return None


def _residues(piece: Piece, expr: sp.Expr, facts: Facts) -> list[Piece] | None:
    """The piece split by k = m·j + r, if `expr` has a term (p/m)·k with k discrete."""
    for k in piece.variables:
        m = linear_form(expr).get(k, 1).denominator
        if isinstance(k, Discrete) and 1 < m <= _MOST_RESIDUES:
            j = k.fresh()
            return [piece.at({k: m * j + r}, j) for r in range(m)]
    return None


def _without_rounding(piece: Piece, node: sp.Expr, facts: Facts) -> list[Piece]:
    """⌊u⌋ is the integer j with j ≤ u < j + 1, and the other roundings follow from it."""
    u = node.args[0] / node.args[1] if isinstance(node, sp.Mod) else node.args[0]
    side = -1 if isinstance(node, sp.ceiling) else 1
    whole: list[sp.Expr] = []
    rest: list[sp.Expr] = []
    for term in sp.Add.make_args(sp.expand_mul(side * u)):
        (whole if term.is_integer else rest).append(term)
    fraction, j = sp.Add(*rest), Discrete("j")
    if fraction.free_symbols.isdisjoint(piece.variables):
        rounded, more = side * (sp.Add(*whole) + sp.floor(fraction)), Piece()
    elif not fraction.has(Continuous, Singular, Counted) and (parts := _residues(piece, fraction, facts)):
        return parts
    elif (
        values := _few_floors(fraction, facts.given(*(c for c in piece.where if not c.expr.has(node))))
    ) is not None:
        cases = [piece.at({node: _rounded(node, u, side * (sp.Add(*whole) + k))}) for k in values]
        return [
            part.within(nonnegative(fraction - k), positive(k + 1 - fraction))
            for part, k in zip(cases, values, strict=True)
        ]
    else:
        rounded = side * (sp.Add(*whole) + j)
        more = Piece((j,), (nonnegative(fraction - j), positive(j + 1 - fraction)))
    return [piece.at({node: _rounded(node, u, rounded)}).then(more)]


def _rounded(node: sp.Expr, u: sp.Expr, whole: sp.Expr) -> sp.Expr:
    """The value of a rounding node, given the integer that u rounds to."""
    if isinstance(node, sp.Mod | sp.frac):
        return sp.expand_mul((u - whole) * (node.args[1] if isinstance(node, sp.Mod) else 1))
    return whole


def _few_floors(u: sp.Expr, facts: Facts) -> range | None:
    """The values of ⌊u⌋, if the facts keep u within a few units of 0."""
    if not (facts.is_nonnegative(u + _FEW_FLOORS) and facts.is_nonnegative(_FEW_FLOORS - u)):
        return None
    steps = range(-_FEW_FLOORS, _FEW_FLOORS + 2)
    first = bisect_left(steps, True, key=lambda k: not facts.is_nonnegative(u - k)) - 1
    return steps[max(first, 0) : bisect_left(steps, True, key=lambda k: facts.is_positive(k - u))]


def _used_up(piece: Piece, constraint: Constraint, facts: Facts) -> list[Piece] | None:
    """The piece without a constraint that is not an inequality, or None if there is no way to remove it."""
    expr, relation = constraint
    rest = piece.without(constraint)
    involved = [v for v in reversed(piece.variables) if v in expr.free_symbols]
    counted = [v for v in involved if isinstance(v, Counted)]
    diffuse = [v for v in involved if isinstance(v, Continuous | Singular)]
    if expr.has(Label) and not counted:
        return [rest] if relation == "!=" else []
    if not numerical_symbols(expr).isdisjoint(involved):
        return None
    if relation.endswith("cantor"):
        if diffuse and not counted and (isinstance(expr, Singular) or not expr.has(Singular)):
            return [rest] if isinstance(expr, Singular) == (relation == "cantor") else []
        return None
    if relation.endswith("integer"):
        if counted and relation == "integer":
            j = Discrete("j")
            return [rest.then(Piece((j,), (zero(expr - j),)))]
        if counted:
            return None
        if diffuse:
            return [] if relation == "integer" else [rest]
        if parts := _residues(piece, expr, facts):
            return parts
        line = linear(expr, involved[0])
        if line and line[0].is_number and line[0].is_irrational and line[1].is_Rational:
            # Of the multiples of an irrational number only 0 is rational.
            hit = (integer(line[1]), zero(involved[0]))
            return [
                rest.within(*w) for w in ([hit] if relation == "integer" else without([()], [hit], facts))
            ]
        reduced = expr - sp.Add(*(t for t in sp.Add.make_args(sp.expand_mul(expr)) if t.is_integer))
        reduced = sp.expand_mul(reduced)
        return (
            [rest.within(Constraint(reduced, relation))]
            if reduced.free_symbols.isdisjoint(involved)
            else None
        )
    if relation == "!=" and not (diffuse and not counted):
        return None if expr.has(Label) else [rest.within(positive(expr)), rest.within(positive(-expr))]
    known = facts.given(*rest.where)
    for x in sorted(counted or diffuse or involved, key=lambda v: difficulty(expr, v)):
        try:
            union = solve([zero(expr)], x, known)
        except Unsolved:
            continue
        return _on_solutions(rest, union, x, relation, facts)
    return None


def difficulty(expr: sp.Expr, x: Variable) -> float:
    """How awkward it is to solve for x: best with a coefficient of ±1, worst when it is not linear."""
    line = linear(expr, x)
    return math.inf if line is None else 0 if line[0] in (1, -1) else 1 + len(line[0].free_symbols)


def _on_solutions(
    piece: Piece, union: list[Conjunction], x: Variable, relation: str, facts: Facts
) -> list[Piece]:
    """The piece on the solutions of an equation in x, or (for "!=", with x diffuse) off them."""
    roots = [next((c for c in where if c.relation == "==" and c.involves(x)), None) for where in union]
    # Where the equation does not pin x down, it holds for a whole stretch of x.
    stretches = [where for where, root in zip(union, roots, strict=True) if root is None]
    if relation == "!=":
        return [piece.within(*where) for where in without([()], stretches, facts)]
    parts: list[Piece | None] = [piece.within(*where) for where in stretches]
    if isinstance(x, Discrete | Counted):
        for where, root in zip(union, roots, strict=True):
            if root is not None:
                parts.append(piece.within(*where).without(root).pinned(x, bound_of(root, x)[1], facts))
    return [part for part in parts if part is not None]


def all_smoothed(pieces: Iterable[Piece], facts: Facts, **parts: bool) -> list[Piece]:
    return [part for piece in pieces for part in smoothed(piece, facts, **parts)]
