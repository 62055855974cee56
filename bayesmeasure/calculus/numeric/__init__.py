"""Integrals, sums, maxima, quantiles and draws for expressions that have no closed form."""

from bayesmeasure.calculus.numeric import roots  # noqa: F401 (it tells the compiler about Inverse)
from bayesmeasure.calculus.numeric.arrays import function, log_function

__all__ = ["function", "log_function"]
