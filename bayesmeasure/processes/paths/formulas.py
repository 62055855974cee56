"""Formulas on a path: in its entries Xₜ, in sums and extremes of those, and in the waits for a set."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from bayesmeasure.processes.passages import Target
from bayesmeasure.regions import linear
from bayesmeasure.symbolic import Entry, Prod, Ranged, Ranked, Total, new_index, outermost, written_out
from bayesmeasure.symbolic.nodes import _Leaf

#: ∞ in a comparison with a hitting time, which SymPy would decide at once for an integer.
INFINITY = sp.Dummy("∞", dummy_index=-8999, positive=True)


class _Sealed(_Leaf):
    """A set of states, and the function whose partial sums are those states, if they are such."""

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.value,)


class Wait(sp.Expr):
    """``Wait(set, base, t)`` is the number of steps from time t until the path is in the set. It may be ∞."""

    is_commutative = is_integer = is_nonnegative = True

    @classmethod
    def of(cls, condition: sp.Basic, base: sp.Symbol, start: sp.Expr, summand: Any = sp.false) -> "Wait":
        return cls(_Sealed(sp.Tuple(condition, summand)), base, start)

    @property
    def start(self) -> sp.Expr:
        return self.args[2]

    @property
    def summand(self) -> sp.Basic:
        return self.args[0].value[1]

    def target(self, width: int) -> Target:
        return Target(self.args[0].value[0], width)

    def starting(self, start: Any) -> "Wait":
        return Wait(*self.args[:2], sp.S(start))

    def _sympystr(self, printer: Any) -> str:
        return "T" if self.start == 0 else f"(T − {printer._print(self.start)})"

    _latex = _sympystr


NODES = Entry | Ranged | Wait


def nodes_of(expr: sp.Basic) -> list[Any]:
    return outermost(expr, NODES)


def rewritten(expr: Any, change: Callable[[Any], sp.Basic]) -> Any:
    """The formula with each entry and each wait changed, also inside indices and sums."""

    def new(node: Any) -> sp.Basic:
        if isinstance(node, Ranged):
            ends = (rewritten(end, change) for end in node.args[1 : node._heading])
            return type(node).of(rewritten(node.at(j := new_index()), change), j, *ends)
        return change(Entry(node.base, rewritten(node.index, change)) if isinstance(node, Entry) else node)

    return expr.xreplace({node: new(node) for node in nodes_of(expr)})


def shifted(expr: Any, by: Any) -> Any:
    """The formula for an observer whose time 0 is the time `by`."""
    return rewritten(
        expr,
        lambda node: (
            Entry(node.base, node.index - by) if isinstance(node, Entry) else node.starting(node.start - by)
        ),
    )


def _line(expr: sp.Expr) -> tuple[Wait, sp.Expr] | None:
    """The wait, and the number at which it makes the formula 0, if that is linear in it alone."""
    if len(nodes := nodes_of(expr)) != 1 or not isinstance(wait := nodes[0], Wait):
        return None
    line = linear(expr.xreplace({wait: (w := sp.Dummy())}), w)
    return (
        (wait, -line[1] / line[0])
        if line and all(part.is_number and part.is_finite for part in line)
        else None
    )


def _gaps(node: sp.Basic) -> list[sp.Expr]:
    return [a - b for i, a in enumerate(node.args) for b in node.args[:i]]


def deadlines(expr: sp.Basic) -> list[sp.Expr]:
    """The numbers with which a wait is compared."""
    lines = (
        _line(gap) for node in expr.atoms(sp.Rel, sp.Min, sp.Max) if node.has(Wait) for gap in _gaps(node)
    )
    return [line[1] for line in lines if line and line[1] >= 0]


def settled(expr: Any) -> Any:
    """The formula with each comparison made that a wait ≥ 0 decides, and with short sums written out."""

    def simpler(node: Any) -> sp.Basic:
        if isinstance(node, sp.Min | sp.Max):
            common = sp.Add(
                *(
                    term
                    for term in sp.Add.make_args(node.args[0])
                    if all(term in sp.Add.make_args(arg) for arg in node.args)
                )
            )
            return common + node.func(*(arg - common for arg in node.args))
        gap = node.lhs - node.rhs if not node.has(Entry) else None
        extreme = next((e for e in node.atoms(sp.Min, sp.Max) if e.has(Wait)), None)
        if (
            gap is not None
            and extreme is not None
            and node.rel_op not in ("==", "!=")
            and gap.coeff(extreme) in (1, -1)
        ):
            is_any = (isinstance(extreme, sp.Min) == ("<" in node.rel_op)) == (gap.coeff(extreme) == 1)
            each = (node.func(gap.xreplace({extreme: arg}), 0) for arg in extreme.args)
            return (sp.Or if is_any else sp.And)(*map(settled, each))
        if gap is None or (line := _line(gap)) is None or line[1] >= 0:
            return node if gap is None else node.func(gap, 0)
        return node.func(gap.xreplace({line[0]: 0}), 0)

    if expr.has(Wait):
        expr = expr.replace(
            lambda node: isinstance(node, sp.Rel | sp.Min | sp.Max) and node.has(Wait), simpler
        )
    return written_out(expr, 2)


def offsets(node: Ranged) -> list[sp.Expr]:
    """The times of the entries in the first term of a sum, a product or an extreme."""
    return [entry.index for entry in node.at(node.low).atoms(Entry)]


def is_extreme(node: Ranged) -> bool:
    return isinstance(node, Ranked) and node.rank in (1, node.length)


def operation_of(node: Ranged) -> Any:
    """What joins the terms of a node, or None for an order statistic in the middle."""
    if isinstance(node, Total | Prod):
        return sp.Add if isinstance(node, Total) else sp.Mul
    return (sp.Min if node.args[3] == 1 else sp.Max) if is_extreme(node) else None


def part_of(node: Ranged, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """The same sum, product or extreme over some of its terms."""
    rank = [sp.S.One if node.args[3] == 1 else high - low] if isinstance(node, Ranked) else []
    return type(node).of(node.at((j := new_index()) + low), j, 0, high - low, *rank)


def cut(node: Ranged, at: sp.Expr) -> sp.Expr:
    """The node as its terms before an index, joined with the others."""
    if at in (node.low, node.high):
        return node
    return written_out(operation_of(node)(part_of(node, node.low, at), part_of(node, at, node.high)), 3)
