"""A hierarchical model names each variable's law given the earlier ones: ℙ = μ ⊗ K₁ ⊗ K₂ ⊗ ….

The model is kept as a `Graph`. Ranked rules choose its kind of sample space, and answer the questions that
name its variables. The last resort is to write ℙ out on all the coordinates.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from bayesmeasure.callables import frozen, signature_of
from bayesmeasure.core import MeasureError, Rules
from bayesmeasure.measures import Measure
from bayesmeasure.measures.kernels import Kernel, matrices, may_hold_matrices
from bayesmeasure.spaces.kinds import outcomes_of
from bayesmeasure.spaces.outcomes import Outcomes
from bayesmeasure.spaces.variables import RandomVariable, vector


class Node(NamedTuple):
    """A named variable. Without parents its `law` is a measure; with them it takes one argument for each."""

    name: str
    parents: tuple[str, ...]
    law: Any

    def at(self, *values: Any) -> Measure:
        """The law where the parents have these values."""
        law = self.law(*values) if self.parents else self.law
        if not isinstance(law, Measure):
            raise _not_a_law(self.name)
        return law


#: The nodes by name. Parents come before their children.
Graph = dict[str, Node]

#: graph ↦ its sample space, whose `named` has the graph's names as its keys.
space_of: Rules[Outcomes] = Rules()
#: (space, name) ↦ the random variable of that name.
variable_of: Rules[RandomVariable] = Rules()
#: (space, {name: value}) ↦ the space conditioned on those values.
conditioned: Rules[Outcomes] = Rules()
#: (space, {name: value}, whether to take the logarithm) ↦ the density there, as the user gets it.
evidence_of: Rules[Any] = Rules()
#: (space, random variable) ↦ its law given all else.
full_conditional_of: Rules[Measure] = Rules()


def _not_a_law(name: str) -> TypeError:
    return TypeError(f"{name} must be a measure, or a function of earlier variables that returns one.")


def _named_in(kernel: Callable[..., Any], earlier: Graph) -> tuple[str, ...]:
    """The variables that a function's parameters name."""
    parameters = signature_of(kernel).parameters.values()
    wanted = tuple(p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is p.empty)
    return tuple(earlier) if not wanted and any(p.kind == p.VAR_POSITIONAL for p in parameters) else wanted


def _node(name: str, law: Any, earlier: Graph, kernels: dict[int, Kernel]) -> Node:
    """The node for an argument of `joint`. A dict that many share becomes one of the `kernels` once."""
    parents: Any = None
    if isinstance(law, tuple) and len(law) == 2 and isinstance(law[0], str | tuple | list):
        parents, law = (law[0],) if isinstance(law[0], str) else tuple(law[0]), law[1]
    if isinstance(law, Measure):
        if parents:
            raise TypeError(f"{name} has parents, so its law is a function of them, not one measure.")
        return Node(name, (), law)
    if isinstance(law, Mapping | Kernel):
        if isinstance(law, Mapping):
            law = kernels.get(id(law)) or kernels.setdefault(id(law), Kernel(law))
        if not (parents := tuple(earlier) if parents is None else parents):
            raise _not_a_law(name)
    elif not callable(law) or (isinstance(law, type) and parents is None):
        raise _not_a_law(name)
    elif parents is None:
        parents = _named_in(law, earlier)
    return Node(name, parents, law) if parents else Node(name, (), Node(name, (), law()).at())


def _cycle(name: str, variables: Mapping[str, Any]) -> list[str] | None:
    """A path from a variable through its ancestors back to itself."""
    paths, seen = [[name]], set()
    for path in paths:
        for parent in _node(path[-1], variables[path[-1]], {}, {}).parents:
            if parent == name:
                return [*path, name]
            if parent in variables and parent not in seen:
                seen.add(parent)
                paths.append([*path, parent])
    return None


def graph_of(variables: Mapping[str, Any]) -> Graph:
    """The graph of the arguments of `joint`."""
    graph: Graph = {}
    kernels: dict[int, Kernel] = {}
    for name, law in variables.items():
        node = _node(name, law, graph, kernels)
        for parent in (parent for parent in node.parents if parent not in graph):
            later = {key: law for key, law in variables.items() if not isinstance(law, Mapping | Kernel)}
            if parent in later and (cycle := _cycle(name, later)):
                raise MeasureError(
                    f"The variables depend on each other in a cycle, {' ← '.join(cycle)}. "
                    "Each law may depend only on earlier variables."
                )
            raise MeasureError(
                f"The law of {name} depends on {parent}, which is not an earlier variable. "
                f"Those are: {listed(graph) or 'none'}."
            )
        graph[name] = node
    return graph


def as_it_stands(graph: Graph) -> Graph:
    """The graph, with functions that will keep the meaning that they have now."""
    return {
        name: node._replace(law=frozen(node.law)) if node.parents else node for name, node in graph.items()
    }


#: A message lists at most this many names.
_MOST_NAMED = 12


def listed(names: Any) -> str:
    """Some names for a message. Of many, the middle ones are left out."""
    names = list(names)
    return ", ".join(names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 2], "…", names[-1]])


def _at_named(kernel: Callable[..., Any], parts: list[slice], *point: Any) -> Any:
    """A kernel of some named variables, as a kernel of all the coordinates."""
    return kernel(*(point[part][0] if part.stop - part.start == 1 else point[part] for part in parts))


def joint_measure(graph: Graph) -> tuple[Measure, dict[str, slice]]:
    """μ ⊗ K₁ ⊗ K₂ ⊗ …, and where each named variable lies among its coordinates."""
    measure: Any = None
    parts: dict[str, slice] = {}
    for name, parents, law in graph.values():
        if parents and not (isinstance(law, Kernel) and parents == tuple(parts)):
            law = Kernel(partial(_at_named, law, [parts[parent] for parent in parents]))
        start = 0 if measure is None else measure._form.dimension
        measure = law if measure is None else measure * law
        parts[name] = slice(start, measure._form.dimension)
    return measure, parts


@space_of.rule(100)
def written_out(graph: Graph) -> Outcomes:
    """The space of ℙ as one measure on all the coordinates."""
    measure, parts = joint_measure(graph)
    outcomes = outcomes_of(measure)
    outcomes.named = parts
    return outcomes


@variable_of.rule(100)
def among_the_coordinates(outcomes: Outcomes, name: str) -> RandomVariable:
    part = outcomes.named[name]
    pairs = zip(outcomes.coordinates[part], outcomes.coordinate_names()[part], strict=True)
    entries = (RandomVariable(outcomes, (v,), shown, getattr(v, "inexact", False)) for v, shown in pairs)
    return vector(*entries).named(name)


@space_of.rule(10)
def in_matrices(graph: Graph) -> Outcomes | None:
    """A graph that may have a vector or matrix as one variable goes to the package that knows matrices."""
    return matrices.space_of(graph) if may_hold_matrices(*(node.law for node in graph.values())) else None
