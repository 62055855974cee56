"""Formulas on a probability space, written in independent entries so that the laws of large numbers apply.

A random walk is the sum of its steps. On a finite chain with one stationary law π, a sum of L terms g(Xⱼ) is
L·∫ g dπ + O(√(L log log L)), since the chain starts afresh at each return to a state.
"""

from typing import Any, NamedTuple

import sympy as sp

from bayesmeasure.analysis import Unknown
from bayesmeasure.analysis.large_index import BigO
from bayesmeasure.core import MeasureError
from bayesmeasure.domains import indicator
from bayesmeasure.measures.chart import Chart
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import Form, Power, recognised
from bayesmeasure.processes.paths import Paths
from bayesmeasure.samples.design import Design, Plate
from bayesmeasure.samples.powers import base_for
from bayesmeasure.spaces import Outcomes
from bayesmeasure.spaces.charted import Charted
from bayesmeasure.spaces.sampled import Sampled
from bayesmeasure.symbolic import Entry, Total, new_index, outermost, substitute


class View(NamedTuple):
    """A design, and a formula on it. `own` are its symbols that the user's space does not have."""

    design: Design
    formula: Any
    own: frozenset[sp.Symbol] = frozenset()


def view_of(omega: Outcomes, formula: Any, n: sp.Symbol) -> View:
    """The formula on a design, or `Unknown`."""
    if isinstance(omega, Paths):
        step = omega.course.chain.step if omega.course.chain.graph is None else None
        if step is not None and step.increment is not None and len(omega.course.bases) == 1:
            return _as_steps(omega, recognised(step.increment), formula)
        return _by_the_ergodic_theorem(omega, formula, n)
    if isinstance(omega, Sampled):
        return View(omega.design, formula)
    if isinstance(omega, Charted) and omega.measure._form.dimension == len(omega.coordinates):
        return View(Design(omega.measure._form, omega.coordinates, {}), formula)
    raise Unknown


def _is_plain(formula: sp.Basic, omega: Paths, values: dict[Any, Any]) -> bool:
    """Whether the formula depends on the path only through these nodes, none of them at a random time."""
    times = (node.index if isinstance(node, Entry) else sp.Tuple(node.low, node.high) for node in values)
    rest = substitute(formula, {node: sp.Dummy(real=True) for node in values})
    return not any(part.has(*omega.own) for part in (rest, *times))


def _as_steps(omega: Paths, increment: Form, formula: Any) -> View:
    steps, initial, j = Power(increment, sp.oo), omega.course.law, new_index()
    base, symbol = base_for("step", steps), sp.Dummy("start", real=True)
    start = initial.pieces[0].point[0] if initial.size == 1 else symbol
    entries = [node for node in outermost(formula) if isinstance(node, Entry)]
    values = {entry: start + Total.of(Entry(base, j), j, 0, entry.index) for entry in entries}
    if not _is_plain(formula, omega, values):
        raise Unknown
    design = Design(initial, [symbol], {base: Plate(steps)})
    design = design if start == symbol else Design(None, (), design.plates, design.conditions)
    return View(design, substitute(formula, values), design.own)


def _stationary_mean(omega: Paths, g: sp.Expr, time: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """∫ g dπ, for a formula g in the state at one time."""
    chain, state = omega.course.chain, omega.course.state(time)
    symbols = [sp.Dummy(real=True) for _ in state]
    g = substitute(g, dict(zip(state, symbols, strict=True)))
    if (graph := chain.graph) is None or graph.is_symbolic or g.has(n, *omega.own, *time.free_symbols):
        raise Unknown
    try:
        law = Kernel({point: chain.kernel(point) for point in graph.states}).stationary()
    except MeasureError:  # there are several
        raise Unknown from None
    return Chart(law, symbols).integrate(g)


def _by_the_ergodic_theorem(omega: Paths, formula: Any, n: sp.Symbol) -> View:
    design, nodes, j = Design(None, (), {}, omega.course.law.conditions), outermost(formula), new_index()
    times = {node.index if isinstance(node, Entry) else sp.nan for node in nodes}
    if not isinstance(formula, sp.Expr | sp.Tuple) and len(times) == 1 and (min(times) - n).is_Integer:
        # The chain visits again and again just the states that π charges.
        chance = _stationary_mean(omega, sp.S(indicator(formula)), min(times), n)
        return View(design, sp.Gt(chance, 0))
    if not all(isinstance(node, Total) and node.high.has(n) for node in nodes):
        raise Unknown
    values = {
        node: node.length * _stationary_mean(omega, node.at(j), j, n)
        + BigO(sp.sqrt(node.high * sp.log(sp.log(node.high))))
        for node in nodes
    }
    if not _is_plain(formula, omega, values):
        raise Unknown
    return View(design, substitute(formula, values))
