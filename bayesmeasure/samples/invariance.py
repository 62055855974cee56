"""Basu's theorem for a sample: its sum is independent of all that a shift of a normal sample leaves as it is,
and of all that a change of scale of a gamma sample does. The sum is complete and sufficient for that shift or
scale, and the other is ancillary.
"""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp

from bayesmeasure.analysis.tidy import is_zero
from bayesmeasure.measures import families
from bayesmeasure.samples.design import Design
from bayesmeasure.samples.summary import INDEX, Summary
from bayesmeasure.symbolic import Entry, Ranged, Total, Vector, new_index, outermost, substitute

_SHIFT, _SCALE = sp.Dummy("c", real=True), sp.Dummy("c", positive=True)
_MOVES: dict[Any, Callable[[sp.Expr], sp.Expr]] = {
    families.Normal: lambda x: x + _SHIFT,
    **dict.fromkeys((families.Gamma, families.Exponential, families.ChiSquared), lambda x: _SCALE * x),
}


def _moved(expr: Any, move: Callable[[sp.Expr], sp.Expr]) -> Any:
    """The formula with move(Xⱼ) for each entry."""

    def of_node(node: Entry | Ranged) -> sp.Expr:
        if isinstance(node, Entry):
            return move(node)
        return node.of(_moved(node.at(j := new_index()), move), j, *node.args[1 : node._heading])

    return substitute(expr, {node: of_node(node) for node in outermost(expr)})


def _is_unmoved(design: Design, expr: sp.Expr, move: Callable[[sp.Expr], sp.Expr]) -> bool:
    before, after = Summary(design, [expr, _moved(expr, move)]).formulas
    return not isinstance(expr, Vector) and (before == after or is_zero(before - after, design.known))


def is_ancillary_beside_sum(design: Design, sums: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether the first formulas are functions of one sum of a sample, and the others are ancillary."""
    nodes = outermost(sp.Tuple(*sums))
    if (
        len(nodes) != 1
        or not isinstance(whole := nodes[0], Total)
        or not isinstance(entry := whole.at(INDEX), Entry)
    ):
        return False
    plate = design.plates[entry.base]
    law, symbols = plate.power.factor.law, sp.Tuple(*sums, *others).free_symbols
    if not law or law.family not in _MOVES or not plate.is_iid or symbols & design.own != {entry.base}:
        return False
    if not design.own.isdisjoint(plate.power.parameters):
        return False
    summary = Summary(design, [whole, *others])
    inside = set(summary.within(whole))
    if not all(inside.issuperset(summary.within(node)) for node in summary.spans):
        return False
    return all(_is_unmoved(design, other, _MOVES[law.family]) for other in others)
