"""Integrals and sums in closed form, each with the condition under which it converges.

To add a rule, write a function of an `Integral` in one of the modules imported
first below, and give it a rank with ``@INTEGRALS.rule``. The rules for sums are in `series`.
"""

from bayesmeasure.integration.closed_form import (  # noqa: F401
    bessel,
    beta,
    gamma,
    gaussian,
    linearity,
    parts,
    powers,
    quadratic,
    rational,
    substitution,
    waves,
)
from bayesmeasure.integration.closed_form.bessel import harmonic
from bayesmeasure.integration.closed_form.dispatch import closed_form
from bayesmeasure.integration.closed_form.fallback import last_resort
from bayesmeasure.integration.closed_form.multivariate import gaussian_integral, quadratic_form

__all__ = ["closed_form", "gaussian_integral", "last_resort", "quadratic_form"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "harmonic",
]  # fmt: skip
