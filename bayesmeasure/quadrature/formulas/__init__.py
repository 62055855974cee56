"""From a SymPy expression to a function of arrays, in log form and with its rounding error."""

from bayesmeasure.quadrature.formulas import complex_values  # noqa: F401  (it enters its rules)

__all__ = [
    "arithmetic", "arrays", "bounds", "compiler", "concavity", "factors", "integrand", "intervals",
    "landmarks", "multiprecision", "roots", "smoothness", "zeros",
]  # fmt: skip
