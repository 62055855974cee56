"""A graph that may have a vector or matrix as one variable is offered to the package that knows matrices."""

from bayesmeasure.measures.kernels import matrices, may_hold_matrices
from bayesmeasure.spaces.hierarchy import Graph, space_of
from bayesmeasure.spaces.outcomes import Outcomes


@space_of.rule(10)
def in_matrices(graph: Graph) -> Outcomes | None:
    return matrices.space_of(graph) if may_hold_matrices(*(node.law for node in graph.values())) else None
