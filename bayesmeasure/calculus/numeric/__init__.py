"""Integrals, sums, maxima, quantiles and draws for expressions that have no closed form."""

from bayesmeasure.calculus.numeric.constants import integrate, value
from bayesmeasure.calculus.numeric.formulas.arrays import function, log_function
from bayesmeasure.calculus.numeric.formulas.roots import bisect
from bayesmeasure.calculus.numeric.maxima import maximize
from bayesmeasure.calculus.numeric.quantiles import masses_between, quantile, quantiles
from bayesmeasure.calculus.numeric.sampling import sample

__all__ = [
    "bisect",
    "function",
    "integrate",
    "log_function",
    "masses_between",
    "maximize",
    "quantile",
    "quantiles",
    "sample",
    "value",
]
