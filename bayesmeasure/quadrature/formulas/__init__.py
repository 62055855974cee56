"""From a SymPy expression to a function of arrays, in log form and with its rounding error."""

from bayesmeasure.quadrature.formulas import complex_values  # noqa: F401  (it enters its rules)
