"""Normal, Student and Wishart laws in whole matrices, of fixed or symbolic size.

=====================================  ==========================================================
`algebra`                              the normal form of a matrix expression, and its value
`laws`, `network`, `forms`             densities as exponents, and a measure as a graph of them
`squares`, `inference`                 integrating variables out, and reading the shape left
`images`, `summaries`, `comparisons`   affine maps, moments, and equality of laws
`measure`, `model`, `space`            the classes that users meet
=====================================  ==========================================================
"""

from bayesmeasure.core import budget_each, budgeted
from bayesmeasure.matrices.algebra import Letter, Words
from bayesmeasure.matrices.comparisons import equal
from bayesmeasure.matrices.families import InverseWishart, Wishart, normal, student
from bayesmeasure.matrices.forms import measure_for, written_law, written_parameter
from bayesmeasure.matrices.inference import wishart_shape
from bayesmeasure.matrices.laws import Exponent, Normal, NoShape, OnTheLine, precision_of
from bayesmeasure.matrices.measure import MatrixMeasure, entropy
from bayesmeasure.matrices.model import MatrixModel, bayes_factor, composed, model_of
from bayesmeasure.matrices.network import Node, piece_of
from bayesmeasure.matrices.space import space_of

__all__ = [
    "InverseWishart",
    "Wishart",
    "bayes_factor",
    "composed",
    "entropy",
    "equal",
    "model_of",
    "normal",
    "space_of",
    "student",
]
budget_each(globals(), ["InverseWishart", "Wishart"])
budgeted(MatrixMeasure)
budgeted(MatrixModel)

# What the package offers to the layers above, beside its public names.
__all__ += [
    "Exponent", "Letter", "MatrixModel", "NoShape", "Node", "Normal", "OnTheLine", "Words", "laws",
    "measure_for", "piece_of", "precision_of", "squares", "wishart_shape", "written_law",
    "written_parameter",
]  # fmt: skip
