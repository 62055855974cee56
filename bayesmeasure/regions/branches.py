"""Splitting by cases: |u| is u where u ≥ 0 and −u elsewhere, and likewise max, min and Piecewise.

After the split each formula is smooth on its case, which is what rules and solvers need.
"""

from collections.abc import Iterable, Iterator, Set

import sympy as sp
from sympy.core.relational import Relational

from bayesmeasure.core import UndecidedError
from bayesmeasure.regions.constraints import (
    CantorSet,
    Case,
    Conjunction,
    Constraint,
    integer,
    nonnegative,
    nonzero,
    positive,
    zero,
)
from bayesmeasure.regions.facts import Facts, narrowed
from bayesmeasure.symbolic import Numerical, Positive, substitute

BRANCHING = (sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.KroneckerDelta, sp.atan2)
ROUNDING = (sp.floor, sp.ceiling, sp.Mod, sp.frac)


def nodes_in(exprs: Iterable[sp.Basic], kinds: tuple[type, ...], symbols: Set[sp.Basic]) -> list[sp.Expr]:
    """The subexpressions of these kinds that vary with the symbols, outermost first."""
    found: dict[sp.Basic, None] = {}
    waiting, seen = list(exprs), set()
    for node in waiting:
        if not node.args or node in seen or isinstance(node, Numerical | Positive | sp.Sum | sp.Product):
            continue
        seen.add(node)
        if issubclass(type(node), kinds) and not node.free_symbols.isdisjoint(symbols):
            found[node] = None
        waiting += node.args
    return list(found)


def cases_of(node: sp.Expr, facts: Facts) -> list[Case]:
    """The disjoint cases of one `BRANCHING` node."""
    first = node.args[0]
    if isinstance(node, sp.Piecewise):
        cases: list[Case] = []
        rest: list[Conjunction] = [()]
        for value, condition in node.args:
            cases += [Case(value, where) for where in _within(rest, condition, facts)]
            rest = _within(rest, sp.Not(condition), facts)
        return cases + [Case(sp.nan, where) for where in rest]
    if isinstance(node, sp.atan2):
        y, x = node.args
        angle = sp.atan(y / x)
        parts = [(sp.sign(y) * sp.pi / 2, sp.Eq(x, 0)), (angle, x > 0), (angle + sp.pi, y >= 0)]
        return cases_of(sp.Piecewise(*parts, (angle - sp.pi, True), evaluate=False), facts)
    if isinstance(node, sp.Max | sp.Min):
        rest_of, side = node.func(*node.args[1:]), 1 if isinstance(node, sp.Max) else -1
        options = [
            (first, nonnegative(side * (first - rest_of))),
            (rest_of, positive(side * (rest_of - first))),
        ]
    elif isinstance(node, sp.Abs):
        options = [(first, nonnegative(first)), (-first, positive(-first))]
    elif isinstance(node, sp.KroneckerDelta):
        options = [(sp.S.One, zero(first - node.args[1])), (sp.S.Zero, nonzero(first - node.args[1]))]
    else:
        values = (node.func(side, *node.args[1:]) for side in (1, 0, -1))
        options = list(zip(values, (positive(first), zero(first), positive(-first)), strict=True))
    return [Case(value, where) for value, c in options if (where := narrowed([c], facts)) is not None]


def _within(union: list[Conjunction], condition: sp.Basic, facts: Facts) -> list[Conjunction]:
    return [where + more for where in union for more in alternatives(condition, facts.given(*where))]


def _constraint(relation: Relational) -> Constraint | bool:
    left, right = relation.args
    if isinstance(relation, sp.Eq | sp.Ne):
        whole = next(
            (a for a, b in ((left, right), (right, left)) if isinstance(b, sp.floor) and b.args[0] == a), None
        )
        constraint = zero(left - right) if whole is None else integer(whole)
        constraint = constraint if isinstance(relation, sp.Eq) else constraint.negated()
    else:
        constraint = Constraint(relation.gts - relation.lts, ">=" if "=" in relation.rel_op else ">")
    terms = sp.Add.make_args(constraint.expr)
    if sp.oo in terms or -sp.oo in terms:  # every symbol stands for a finite number
        return constraint.relation == "!=" or (constraint.relation != "==" and sp.oo in terms)
    return constraint


def alternatives(condition: sp.Basic, facts: Facts) -> list[Conjunction]:
    """A SymPy condition as disjoint conjunctions, without what the facts settle."""
    if condition is sp.true or condition is sp.false:
        return [()] if condition else []
    if isinstance(condition, sp.And):
        union: list[Conjunction] = [()]
        for part in sp.ordered(condition.args):
            union = _within(union, part, facts)
        return union
    if isinstance(condition, sp.Or):
        union = []
        rest: list[Conjunction] = [()]
        for part in sp.ordered(condition.args):
            union += _within(rest, part, facts)
            rest = _within(rest, sp.Not(part), facts)
        return union
    negated = isinstance(condition, sp.Not)
    atom = condition.args[0] if negated else condition
    if negated and isinstance(atom, sp.And | sp.Or):  # De Morgan; SymPy's own refuses a membership inside
        return alternatives((sp.Or if isinstance(atom, sp.And) else sp.And)(*map(sp.Not, atom.args)), facts)
    constraint: Constraint | bool
    if isinstance(atom, Relational):
        constraint = _constraint(atom)
    elif isinstance(atom, sp.Contains) and isinstance(atom.args[1], CantorSet):
        constraint = Constraint(atom.args[0], "cantor")
    else:
        plain = atom.as_set().as_relational(atom.args[0]) if isinstance(atom, sp.Contains) else atom
        plain = (sp.Not(plain) if negated else plain).to_nnf(simplify=False)
        if plain == condition:
            raise UndecidedError(f"The condition {condition} is not made of equations and inequalities.")
        return alternatives(plain, facts)
    if isinstance(constraint, bool):
        return [()] if constraint != negated else []
    where = narrowed([constraint.negated() if negated else constraint], facts)
    return [] if where is None else [where]


def branches(expr: sp.Expr, symbols: Set[sp.Basic], facts: Facts) -> Iterator[Case]:
    """`expr` as disjoint cases, in which neither value nor constraints branch on the symbols."""

    def split(value: sp.Expr, where: Conjunction) -> Iterator[Case]:
        nodes = nodes_in([*(c.expr for c in where), value], BRANCHING, symbols)
        if not nodes:
            yield Case(value, where)
            return
        settled = [c for c in where if not c.expr.has(nodes[0])]
        for branch, more in cases_of(nodes[0], facts.given(*settled)):
            values = {nodes[0]: branch}
            rest = narrowed(
                (*more, *(c.at(values) for c in where if c not in settled)), facts.given(*settled)
            )
            if rest is not None:
                yield from split(substitute(value, values), (*settled, *rest))

    return split(expr, ())


def without(union: Iterable[Conjunction], removed: Iterable[Conjunction], facts: Facts) -> list[Conjunction]:
    """The set difference of two unions. It is disjoint if the first is."""
    result = list(union)
    for hole in removed:
        pieces = []
        for where in result:
            if (needed := narrowed(hole, facts.given(*where))) is None:
                pieces.append(where)
            else:
                pieces += [(*where, *needed[:i], c.negated()) for i, c in enumerate(needed)]
        result = pieces
    return result


def disjoint(union: Iterable[Conjunction], facts: Facts) -> list[Conjunction]:
    """The same union, with no overlaps."""
    members = list(union)
    return [part for i, where in enumerate(members) for part in without([where], members[:i], facts)]
