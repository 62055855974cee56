"""Integrals and sums in closed form, each with the condition under which it converges.

To add a rule, write a function of an `Integral` (or of a `Series`) in one of the modules imported
first below, and give it a rank with ``@INTEGRALS.rule``.
"""

from bayesmeasure.calculus.rules import (  # noqa: F401  (each enters its rules)
    beta,
    gamma,
    gaussian,
    hypergeometric,
    linearity,
    parts,
    powers,
    quadratic,
    rational,
    substitution,
    telescoping,
    waves,
)
from bayesmeasure.calculus.rules.dispatch import closed_form
from bayesmeasure.calculus.rules.fallback import last_resort
from bayesmeasure.calculus.rules.multivariate import gaussian_integral, quadratic_form

__all__ = ["closed_form", "gaussian_integral", "last_resort", "quadratic_form"]
