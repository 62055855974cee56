"""Integrals, sums, maxima, quantiles and draws for expressions that have no closed form.

`formulas` turns an expression into a function of arrays. `axes` and `peaks` are the two kinds of rule
that integrate it, and a `fits.Fit` keeps those of one weight. `integrals`, `quantiles`, `sampling`,
`maxima` and `precise` each answer one question with them.
"""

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
