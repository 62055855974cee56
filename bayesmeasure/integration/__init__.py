"""∫ f over a piece: in closed form one variable at a time, with quadrature for what is left."""

from bayesmeasure.integration.iterated import by_values, integrate, integrated_out, mass_of
from bayesmeasure.integration.remainders import numerically, safe_to_add
from bayesmeasure.integration.separation import blocks_of, factors_of

__all__ = [
    "blocks_of", "by_values", "factors_of", "integrate", "integrated_out", "mass_of", "numerically",
    "safe_to_add",
]  # fmt: skip
