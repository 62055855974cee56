"""Integrals, sums, maxima, quantiles and draws for expressions that have no closed form."""

from bayesmeasure.calculus.numeric.arrays import function, log_function
from bayesmeasure.calculus.numeric.integrals import integrate, value

__all__ = ["function", "integrate", "log_function", "value"]
