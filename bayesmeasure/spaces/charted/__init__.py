"""Spaces too large to list: a function is a formula in the coordinates, and a σ-algebra its generators."""

from bayesmeasure.spaces.charted.algebras import FormulaFunction, Generated
from bayesmeasure.spaces.charted.formulas import Formulas, by_cases, equal_to, evaluated, put_in, related
from bayesmeasure.spaces.charted.functions import MOST_TABULATED, Printed
from bayesmeasure.spaces.charted.rewriting import Rewriter
from bayesmeasure.spaces.charted.space import Charted

__all__ = ["Charted"]

# What the package offers to the layers above, beside its public names.
__all__ += [
    "MOST_TABULATED", "FormulaFunction", "Formulas", "Generated", "Printed", "Rewriter", "algebras",
    "by_cases", "equal_to", "evaluated", "functions", "independence", "integrals", "put_in", "regression",
    "related",
]  # fmt: skip
