"""From a graph of named variables to the factors of its density.

`kernels` calls each kernel at its parents, `leaves` turns the law that comes back into densities of scalar
variables, and `graphs` does both for a whole model.
"""

from bayesmeasure.hierarchies.reading.graphs import Reading
from bayesmeasure.hierarchies.reading.kernels import Vector, form_at
from bayesmeasure.hierarchies.reading.leaves import leaf_of, symbols_of

__all__ = ["Reading", "Vector", "form_at", "leaf_of", "symbols_of"]
