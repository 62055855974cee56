"""Integrals, sums, maxima, quantiles and draws for expressions that have no closed form.

`formulas` turns an expression into a function of arrays. `axes` and `peaks` are the two kinds of rule
that integrate it, and a `fits.Fit` keeps those of one weight. `integrals`, `inverses`, `sampling`,
`maxima` and `precise` each answer one question with them.
"""

from typing import TYPE_CHECKING

from bayesmeasure.core import on_first_use

if TYPE_CHECKING:
    from bayesmeasure.quadrature.certified.cubature import certified_integral
    from bayesmeasure.quadrature.constants import integrate, value
    from bayesmeasure.quadrature.formulas.arrays import function, log_function
    from bayesmeasure.quadrature.formulas.roots import bisect
    from bayesmeasure.quadrature.inverses import masses_between, quantile, quantiles
    from bayesmeasure.quadrature.maxima import maximize
    from bayesmeasure.quadrature.sampling import sample

__all__ = [
    "bisect",
    "certified_integral",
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
# Exact work never waits for the numerical code.
__getattr__ = on_first_use(
    __name__,
    {
        "certified.cubature": "certified_integral",
        "constants": "integrate value",
        "formulas.arrays": "function log_function",
        "formulas.roots": "bisect",
        "maxima": "maximize",
        "inverses": "masses_between quantile quantiles",
        "sampling": "sample",
    },
)
