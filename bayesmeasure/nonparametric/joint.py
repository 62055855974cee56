"""A Dirichlet process among the variables of `joint` is integrated out.

Each variable that depends on P ~ DP(α) gets its law given the earlier draws x₁, …, xₙ from P, which is its
mixture over DP(α + δ_{x₁} + … + δ_{xₙ}).
"""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any, NoReturn

import sympy as sp

from bayesmeasure.core import MeasureError, UndecidedError
from bayesmeasure.domains import Function, points
from bayesmeasure.measures import Dirac, Finite, Measure, form_of
from bayesmeasure.measures.kernels import Kernel
from bayesmeasure.measures.terms import observed
from bayesmeasure.nonparametric.model import dominating, updated
from bayesmeasure.nonparametric.process import DirichletProcess, mixed, with_atoms
from bayesmeasure.nonparametric.realisation import Reading, count_of_draws
from bayesmeasure.spaces import (
    Graph,
    Node,
    Outcomes,
    RandomVariable,
    conditioned,
    evidence_of,
    names,
    pieces_of,
    space_of,
    values_of,
    variable_of,
)


def _process_in(graph: Graph | None) -> Node | None:
    return next((node for node in (graph or {}).values() if isinstance(node.law, DirichletProcess)), None)


def _function(node: Node) -> Function:
    return (
        node.law._function if isinstance(node.law, Kernel) else Function(node.law, f"The law of {node.name}")
    )


def _drawn(process: Node, node: Node) -> Any:
    """The form P ⊗ … ⊗ P, if the variable is some draws from P and depends on nothing else."""
    if node.parents != (process.name,):
        return None
    value = form_of(Reading(process.law._base._form, _function(node)).result)
    return None if count_of_draws(value) is None else value


def _after(process: DirichletProcess, *drawn: Any) -> DirichletProcess:
    """The law of P given some draws, which may be formulas."""
    base, entries = process._base._form, points.flatten(drawn)
    rows = [entries[i : i + base.dimension] for i in range(0, len(entries), base.dimension)]
    return with_atoms(base, Finite(rows, [1] * len(rows))._form) if rows else process


class _GivenDraws:
    """The law of a child of P, as a function of the earlier draws and of its other parents."""

    def __init__(self, process: Node, child: Node, drawn: tuple[str, ...]) -> None:
        self.process, self.child, self.drawn, self.f = process, child, drawn, _function(child)
        self.parents = tuple(dict.fromkeys((*drawn, *(p for p in child.parents if p != process.name))))
        self.calls = (self.f.function,)

    def __call__(self, *values: Any) -> Measure:
        known = dict(zip(self.parents, values, strict=True))
        base = _after(self.process.law, *(known[name] for name in self.drawn))._base._raw
        return Measure._of(mixed(Reading(base, self.f, *map(known.get, self.child.parents))))


def collapsed(graph: Graph, process: Node) -> Graph:
    """The graph of the other variables."""
    result: Graph = {}
    drawn: tuple[str, ...] = ()
    last = None
    for node in graph.values():
        if process.name in node.parents:
            if last is not None:
                raise UndecidedError(
                    f"{last} is not just some draws from {process.name}, so it must come after {node.name} "
                    f"and every other variable that depends on {process.name}."
                )
            law = _GivenDraws(process, node, drawn)
            result[node.name] = Node(node.name, law.parents, law if law.parents else law())
            drawn, last = (drawn, node.name) if _drawn(process, node) is None else ((*drawn, node.name), None)
        elif node is not process:
            result[node.name] = node
    return result


@space_of.rule(5)
def without_the_process(graph: Graph) -> Outcomes | None:
    if (process := _process_in(graph)) is None:
        return None
    rest = collapsed(graph, process)
    outcomes = space_of(rest or {process.name: Node(process.name, (), Dirac(0))})
    outcomes.named = {name: outcomes.named.get(name, slice(0)) for name in graph}
    return outcomes


class RandomMeasure(RandomVariable):
    """The variable P. It has a law, also given its draws, but no numbers for values."""

    def __init__(self, outcomes: Outcomes, graph: Graph, name: str) -> None:
        self._outcomes, self._graph, self._process = outcomes, graph, graph[name]
        self._name, self._inexact = names.word(name), False

    @property
    def _values(self) -> NoReturn:  # type: ignore[override]
        name = self._process.name
        raise UndecidedError(
            f"The values of {name} are measures, so it has only {name}.law(). To work with a share, make it "
            f"the last variable of joint, as in share=lambda {name}: bm.Dirac({name}(A))."
        )

    def law(self, given: Any = None) -> Measure | Kernel:
        """The Dirichlet process, or given some of its draws the kernel to the posterior."""
        if given is None:
            return self._process.law
        omega = self._outcomes
        draws = [name for name, node in self._graph.items() if _drawn(self._process, node) is not None]
        known = {id(value) for name in draws for value in variable_of(omega, name)._values}
        seen = list(map(id, values_of(pieces_of(given))))
        width = self._process.law._base.dimension
        if len(set(seen)) < len(seen) or not known.issuperset(seen) or width != 1:
            raise UndecidedError(f"The law of {self.name} is known only given single draws from it.")
        return Kernel(partial(_given_numbers, self._process.law, len(seen)))

    def _shown(self) -> names.Name:
        return self._name


def _given_numbers(process: DirichletProcess, count: int, x: Any) -> Measure:
    return updated(process, observed(x, count, "The data"), sp.Integer(count))


def _seen(outcomes: Outcomes) -> dict[str, Any]:
    """The values on which the space has been conditioned."""
    return vars(outcomes).get("seen_of_process", {})


def _updated(graph: Graph, process: Node, values: Mapping[str, Any]) -> tuple[Graph, dict[str, Any]]:
    """The graph given those of the values that are draws from P, and the other values."""
    if process.name in values:
        raise UndecidedError(f"To fix the measure {process.name}, build the space with it in its place.")
    graph, law, others = dict(graph), process.law, {}
    for name, value in values.items():
        if (form := _drawn(process, graph[name])) is None:
            others[name] = value
            continue
        data = observed(value, form.dimension, f"The value of {name}", [form])
        law = updated(law, data, count_of_draws(form))
        graph[name] = Node(name, (), Measure._of(Dirac(data.coordinates)._raw.marked(inexact=data.inexact)))
    return graph | {process.name: process._replace(law=law)}, others


def _of_the_rest(graph: Graph, name: str, values: Mapping[str, Any]) -> Outcomes:
    """The space of the variables other than the process of this name, given some values."""
    rest = space_of(graph := collapsed(graph, graph[name]))
    rest.graph = graph
    return conditioned(rest, values) if values else rest


@variable_of.rule(5)
def the_process(outcomes: Outcomes, name: str) -> RandomVariable | None:
    node = (outcomes.graph or {}).get(name)
    if node is None or not isinstance(node.law, DirichletProcess):
        return None
    graph, others = _updated(outcomes.graph, node, _seen(outcomes))
    if others:
        raise UndecidedError(f"The law of {name} is known only given draws from it.")
    return RandomMeasure(outcomes, graph, name)


@conditioned.rule(5)
def given_draws(outcomes: Outcomes, values: Mapping[str, Any]) -> Outcomes | None:
    if (process := _process_in(outcomes.graph)) is None:
        return None
    if repeated := _seen(outcomes).keys() & values.keys():
        raise MeasureError(f"The space has been conditioned on {min(repeated)} already.")
    graph, others = _updated(outcomes.graph, process, seen := _seen(outcomes) | dict(values))
    result = _of_the_rest(graph, process.name, others)
    result.named = {name: result.named.get(name, slice(0)) for name in graph}
    vars(result)["seen_of_process"] = deepcopy(seen)
    return result


@evidence_of.rule(5)
def evidence_of_the_rest(outcomes: Outcomes, values: Mapping[str, Any], log: bool) -> Any:
    if (process := _process_in(outcomes.graph)) is None:
        return None
    graph, others = _updated(outcomes.graph, process, _seen(outcomes))
    if any(_drawn(process, graph[name]) is not None for name in values):
        dominating(graph[process.name].law)
    return evidence_of(_of_the_rest(graph, process.name, others), values, log)
