"""From a graph of named variables to the factors of its density.

`kernels` calls each kernel at its parents, `leaves` turns the law that comes back into densities of scalar
variables, and `graphs` does both for a whole model.
"""

from bayesmeasure.hierarchies.reading.graphs import Reading, almost_surely
from bayesmeasure.hierarchies.reading.kernels import Vector, kernel_of, traced
from bayesmeasure.hierarchies.reading.leaves import leaf_of, symbols_of

__all__ = ["Reading", "Vector", "almost_surely", "kernel_of", "leaf_of", "symbols_of", "traced"]
