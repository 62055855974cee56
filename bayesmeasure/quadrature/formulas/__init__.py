"""From a SymPy expression to a function of arrays, in log form and with its rounding error."""
