"""Which kind of space `joint` builds.

A small model is written out on all its coordinates, so that all of its σ-algebras can be worked with. A large
one stays a product of factors, from which each question eliminates the variables that it does not mention.
"""

import math

from bayesmeasure.callables import frozen, reaches
from bayesmeasure.hierarchies.factors import SymbolicLength, Unreadable
from bayesmeasure.hierarchies.network import Network
from bayesmeasure.hierarchies.plated_space import Plated
from bayesmeasure.hierarchies.plates import read_plates
from bayesmeasure.hierarchies.space import Graphical
from bayesmeasure.spaces import Graph, Outcomes, hierarchy

#: A model is small if it has at most this many outcomes, or this many coordinates with children.
_FEW_OUTCOMES, _FEW_PARENTS = 4096, 4


def _is_plainly_small(graph: Graph) -> bool:
    """Whether a look at the graph shows that it is better written out, or has nothing to eliminate."""
    roots = [node.law._form for node in graph.values() if not node.parents]
    if any(not form.normalised and form.mass != 1 for form in roots):
        return False
    if len(roots) == len(graph):
        return True
    if len(graph) > _FEW_PARENTS or any(form.dimension != 1 for form in roots):
        return False
    kernels = (frozen(node.law) for node in graph.values() if node.parents)
    return not any("product" in reach.names for f in kernels for reach in reaches(f))


def _is_small(network: Network, graph: Graph) -> bool:
    parents = {name for node in graph.values() for name in node.parents}
    if network.is_improper or network.has_plates:
        return False
    if all(v.size for v in network.owner):
        return math.prod(v.size or 1 for v in network.owner) <= _FEW_OUTCOMES or len(parents) <= 1 == max(
            len(network.named[name].entries) for name in parents
        )
    return sum(len(network.named[name].entries) for name in parents) <= _FEW_PARENTS


def _with_plates(graph: Graph) -> Outcomes | None:
    """The space of a model in which a plate of symbolic length is a parent, or whose prior is improper."""
    if (plates := read_plates(graph)) is None:
        return None
    is_parent = any(plates.levels[name].base for node in graph.values() for name in node.parents)
    return Plated(plates) if is_parent or plates.improper else None


@hierarchy.space_of.rule(40)
def by_its_graph(graph: Graph) -> Outcomes | None:
    """A model that is too large to write out, or whose prior is improper."""
    if _is_plainly_small(graph):
        return None
    try:
        network = Network(graph)
    except SymbolicLength:
        return _with_plates(graph)
    except Unreadable:
        if len(graph) > 4 * _FEW_PARENTS:
            raise
        return None
    return None if _is_small(network, graph) else Graphical(network)
