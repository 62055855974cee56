"""Integrals and sums in closed form, each with the condition under which it converges.

To add a rule, write a function of an `Integral` (or of a `Series`) and list it in `order`.
"""

from bayesmeasure.calculus.rules.fallback import last_resort
from bayesmeasure.calculus.rules.multivariate import gaussian_integral, quadratic_form
from bayesmeasure.calculus.rules.order import closed_form

__all__ = ["closed_form", "gaussian_integral", "last_resort", "quadratic_form"]
